"""Traces for the tests of the HTML pages, and a way to make the pages."""
import urllib.parse

from support import ioparse
from support.contexts import Context
from support.storage import Disk, slow_between
from support.traces import MS, S, US, Trace

# The kernel keeps 15 bytes of a name.
HOSTILE_NAMES = ["</script><img", "<img onerror=x>", '"><svg onload=x', "' onfocus='x()", "<!--&amp;`<b>`", "%s%n"]


def page_of(folder, *arguments, view="report"):
    ioparse(view, "--format", "html", "-o", folder / "page.html", *arguments)
    return folder / "page.html"


def two_phases(folder):
    """From 03:00:00 UTC, db reads 4 KiB 1,000 times a second, in 1 + 2 ms. After 4 s, log writes
    64 KiB 500 times a second for 4 s, in 3 + 9 ms, far up the disk."""
    trace = Trace()
    trace.clock(3 * 3600)
    trace.process(1, "db")
    trace.process(2, "log")
    for i in range(4000):
        trace.request(i * MS, MS, 2 * MS, "R", i * 7919 % 4000 * 256, pid=1)
    for i in range(2000):
        trace.request(4 * S + i * 2 * MS, 3 * MS, 9 * MS, "W", 1_500_000 + i * 128, 128, pid=2)
    return trace.save(folder)


def hostile(folder):
    """Each name fails a request and stalls, so that it reaches the findings too."""
    trace, time = Trace(), 0
    for pid, name in enumerate(HOSTILE_NAMES, 1):
        trace.process(pid, name)
        for i in range(200):
            time = trace.request(time, MS, 3 * S if i == 150 else MS, sector=pid * 10**5 + i * 64, pid=pid,
                                 error=-5 * (i == 100))
    return trace.save(folder, "<img src=x onerror=alert(1)>\"'.bin")


def crowded(folder):
    """Twenty disks with long names, from 23:59:50 to 00:00:10. One has a noisy neighbour across midnight,
    and others stall, slow down, fail and hang."""
    trace, context = Trace(), Context(seconds=20)
    context.meta.update(host="orders-primary-07.eu-central.internal.example.com", devices=[])
    context.meta["start"]["wall_ns"] = (20000 * 86400 - 10) * S
    trace.clock(20000 * 86400 - 10)
    services = {1: slow_between(3 * S, 3 * S + 30 * MS, 2 * S), 2: slow_between(14 * S, 16 * S, 60 * MS)}
    for number in range(20):
        device = (259, number)
        context.meta["devices"].append({**context.sda, "device": f"259,{number}", "diskstats": None,
                                        "name": f"vg_orders_production-lv_tablespace_{number:02}"})
        disk = Disk(services.get(number, MS), trace=trace, device=device, jitter=0.3, seed=number)
        disk.program("postgres", end=20 * S, think=(10 if number < 3 else 150) * MS)
        disk.program("postgres-walwrit", end=20 * S, every=400 * MS, rwbs="WS", sectors=16)
        if not number:
            disk.program("pgbackrest-local", 8 * S, 12 * S, depth=64, sectors=256,
                         places=iter(range(0, 1 << 29, 256)))
        disk.run()
    for i in range(5):
        trace.request(17 * S + i * 50 * MS, 10 * US, MS, "W", 4096 + 64 * i, error=-5, device=(259, 3), pid=101)
    for action in "QGD":
        trace.event(6 * S, action, "W", 8, device=(259, 4), pid=101)
    unit = "/kubepods.slice/kubepods-burstable.slice/orders-database-primary-with-a-long-name.service"
    context.task(100, "postgres", cgroup=unit, command="postgres: parallel worker")
    context.task(101, "postgres-walwrit", cgroup=unit)
    context.task(102, "pgbackrest-local", cgroup="/system.slice/nightly-full-backup-of-every-tablespace.service")
    context.sample(0)
    for number in range(4):
        path = f"/var/lib/postgresql/16/main/pg_tblspc/16385/PG_16_202307071/orders_by_customer/2460{number}"
        context.file(number, path, [number << 27, 1 << 27], device="259,0")
        context.holder(number, 100, "postgres", f"{7 + number}u")
    return context.save(folder, trace)


def state_of(browser):
    return dict(urllib.parse.parse_qsl(browser.fragment()))


def window_of(browser):
    return [float(state_of(browser)[key]) for key in ("start", "end")]


def tooltip_of(browser):
    return dict(browser.each(".tooltip div:not(.group)", "[...e.children].map(c => c.textContent)"))
