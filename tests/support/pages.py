"""Traces for the tests of the HTML pages, and a way to make the pages."""
from support import ioparse
from support.traces import MS, S, Trace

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
