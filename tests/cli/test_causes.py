"""The first finding names the planted cause, across variations of each kind of incident."""
import itertools
import re

import pytest

from support import ioparse, report, view_json
from support.contexts import Context, diskstats
from support.storage import Array, Disk, commit, slow_between
from support.traces import MS, S, US, Trace

MIB = 1 << 20
DOCKER = "/system.slice/docker-" + "3f2a9c1b7d4e" + "0" * 52 + ".scope"


@pytest.fixture(name="analyze")
def analyze_fixture(tmp_path):
    def analyze(trace, context=None, *flags):
        found = report(context.save(tmp_path, trace) if context else trace.save(tmp_path), *flags)["findings"]
        for finding in found:
            assert finding["summary"] and finding["evidence"] and finding["advice"]
            assert 0 <= finding["start_ns"] <= finding["end_ns"]
        return found
    return analyze


def alarms(found):
    return [finding for finding in found if finding["severity"] != "info"]


def the_alarm(found, **expected):
    """One incident is one warning, and it comes first."""
    assert [finding["summary"] for finding in alarms(found)] == [found[0]["summary"]]
    assert {key: found[0].get(key) for key in expected} == expected
    return found[0]


def words(finding):
    return " ".join([finding["summary"], *finding["evidence"], finding["advice"]])


def stream(first=1 << 24, sectors=1024):
    return {"sectors": sectors, "places": itertools.count(first, sectors)}


def by_size(base):
    """A seek, and then 200 MB/s."""
    return lambda now, io: base + io.sectors * 512 * 5


def with_tasks(*tasks):
    """Describes the programs of a simulated disk, whose pids count from 100."""
    context = Context()
    for pid, (name, fields) in enumerate(tasks, 100):
        context.task(pid, name, **fields)
    return context


def flood(victim="db", culprit="scan", service=2 * MS, slots=1, depth=32, rwbs="R", start=2 * S, end=3 * S, **fields):
    disk = Disk(by_size(service), slots, jitter=0.1).program(victim, end=4 * S, think=10 * MS, rwbs=rwbs)
    return disk.program(culprit, start, end, depth, **{**stream(), **fields})


# Who

@pytest.mark.parametrize("mine, theirs, title", [
    ({"cgroup": "/shop.scope"}, {"cgroup": DOCKER}, "java (docker 3f2a9c1b7d4e)"),
    ({"cgroup": "/a"}, {"cgroup": "/kubepods/burstable/pod1a2b3c4d-0000/" + "c" * 64}, "(pod 1a2b3c4d/cccccccccccc)"),
    ({"cgroup": "/a"}, {"cgroup": r"/system.slice/nightly\x2dscan.service/main"}, "(nightly-scan.service/main)"),
    ({"command": "java: backend"}, {"command": "java: checkpointer"}, "While java: checkpointer kept")])
def test_namesakes_are_told_apart(analyze, tmp_path, mine, theirs, title):
    found = analyze(flood("java", "java").run(), with_tasks(("java", mine), ("java", theirs)))
    finding = the_alarm(found, kind="noisy-neighbour", victim="java", culprit="java",
                        **{f"victim_{key}": value for key, value in mine.items()},
                        **{f"culprit_{key}": value for key, value in theirs.items()})
    assert title in finding["summary"]
    (request,) = view_json("explain", tmp_path / "trace", finding["request_id"])["requests"]
    assert {key: request[f"culprit_{key}"] for key in theirs} == theirs
    delay = next(row for row in report(tmp_path / "trace")["delays"] if row["share"] > 0.5 and all(
        row[f"victim_{key}"] == value for key, value in mine.items()))
    assert {key: delay[f"culprit_{key}"] for key in theirs} == theirs


def test_a_thread_is_named_by_its_process(analyze):
    context = with_tasks(("pool-1-thread-7", {"tgid": 50}), ("scan", {}))
    context.task(50, "kafka")
    the_alarm(analyze(flood("pool-1-thread-7").run(), context), victim="kafka", culprit="scan")


@pytest.mark.parametrize("variation", [
    {}, {"rwbs": "WS"}, {"service": 100 * US, "depth": 8}, {"service": 8 * MS, "depth": 4}, {"slots": 4},
    {"start": 0, "end": 4 * S}, {"start": 0, "end": 2 * S}, {"end": 2 * S + 400 * MS}, {"start": 3 * S, "end": 4 * S},
    {"sectors": 8, "places": None}], ids=str)
def test_a_flood_in_many_shapes(analyze, variation):
    the_alarm(analyze(flood(**variation).run()), kind="noisy-neighbour", victim="db", culprit="scan")


def test_a_victim_that_reads_large_blocks_one_at_a_time(analyze):
    disk = Disk(by_size(2 * MS)).program("video", end=4 * S, think=20 * MS, sectors=512)
    the_alarm(analyze(disk.program("scan", 2 * S, 3 * S, 6, **stream()).run()), victim="video", culprit="scan")


def test_figures_hold_where_requests_are_sampled(analyze):
    """The victim's 50,000 requests take 100 us alone, and 3.2 ms in the device with the culprit."""
    disk = Disk(slow_between(3 * S, 5 * S, 3200 * US, 100 * US), 4).program("db", end=6 * S, depth=2, think=40 * US)
    finding = the_alarm(analyze(disk.program("scan", 3 * S, 5 * S, 2, **stream()).run()), victim="db", culprit="scan")
    assert "against 100 us" in finding["summary"] and re.search(r"took 3\.[0-2]\d ms", finding["summary"])


def test_several_victims_are_one_finding(analyze):
    disk = flood().program("web", end=4 * S, think=15 * MS).program("log", end=4 * S, think=20 * MS, rwbs="WS")
    text = words(the_alarm(analyze(disk.run()), culprit="scan"))
    assert all(f"requests of {victim}" in text for victim in ("db", "web", "log"))


def test_several_culprits_at_once_are_one_finding(analyze):
    text = words(the_alarm(analyze(flood().program("dump", 2 * S, 3 * S, 24, **stream(1 << 27)).run()), culprit="scan"))
    assert "dump added a similar load" in text


def test_culprits_in_turn_are_a_finding_each(analyze):
    disk = Disk(by_size(2 * MS)).program("db", end=8 * S, think=10 * MS)
    disk.program("a", S, 3 * S, 16, **stream()).program("b", 5 * S, 7 * S, 16, **stream(1 << 27))
    assert sorted(finding["culprit"] or "" for finding in alarms(analyze(disk.run()))) == ["a", "b"]


def test_a_timeout_that_comes_again_is_one_finding(analyze):
    disks = members(MS, lambda now, io: 3 * S if now > S and now % (4 * S) < 12 * MS else MS)
    found = analyze(Array(disks, 2).program("db", end=12 * S, think=10 * MS, rwbs="WS").run())
    assert len(the_alarm(found, kind="stall", device="8,16", victim="db")["episodes"]) == 2


def test_the_newcomer_is_blamed_and_not_the_steady_user(analyze):
    the_alarm(analyze(flood().program("etl", end=4 * S, **stream(1 << 26, 256)).run()), victim="db", culprit="scan")


def test_a_neighbour_that_slows_only_the_flushes(analyze):
    trace, time = Trace(), 0
    trace.process(100, "db")
    trace.process(200, "restore")
    while time < 6 * S:
        time = commit(trace, time, 80 * MS if 2 * S <= time < 4 * S else 2 * MS) + 10 * MS
    for index in range(200):
        trace.request(2 * S + index * 10 * MS, 0, 300 * US, "WS", (1 << 24) + index * 2048, 2048, pid=200)
    the_alarm(analyze(trace), kind="noisy-neighbour", victim="db", culprit="restore")


def test_a_trim_is_named_with_its_own_advice(analyze):
    disk = Disk(lambda now, io: 60 * MS if io.rwbs == "D" else 500 * US).program("db", end=4 * S, think=5 * MS)
    disk.program("fstrim", S, 3 * S, rwbs="D", sectors=1 << 18)
    assert "discard" in the_alarm(analyze(disk.run()), victim="db", culprit="fstrim")["advice"]


def test_no_window_begins_before_its_first_request(analyze):
    disk = Disk(10 * MS).program("log", end=4 * S, think=900 * MS, rwbs="WS").program("db", 1500 * MS, 4 * S, 8)
    assert min(finding["start_ns"] for finding in analyze(disk.run())) >= 1500 * MS


# Work that the kernel does for others

def writeback(worker="kworker/u8:2", rwbs="W", dirtied=200 * MIB):
    disk = Disk(by_size(2 * MS), jitter=0.1).program("db", end=4 * S, think=10 * MS, rwbs="WS")
    disk.program(worker, 2 * S, 3 * S, 32, rwbs=rwbs, **stream())
    context = with_tasks(("db", {}), (worker, {}), ("tar", {"cgroup": "/backup.service"}), ("logger", {}))
    for second in range(5):
        context.sample(second, {100: {"write_bytes": 80 * 4096}, 103: {"write_bytes": 8192},
                                102: {"write_bytes": dirtied * (second == 1)}})
    return disk.run(), context


@pytest.mark.parametrize("worker, rwbs", [
    ("kworker/u8:2", "W"), ("dmcrypt_write/2", "W"), ("jbd2/sda1-8", "WS"), ("sync", "WS"), ("flush-8:0", "W")])
def test_writeback_is_followed_to_a_dirtier_that_has_exited(analyze, worker, rwbs):
    finding = the_alarm(analyze(*writeback(worker, rwbs)), victim="db", culprit="tar",
                        culprit_cgroup="/backup.service", attribution="inferred")
    assert "inferred" in words(finding) and "wbps" in finding["advice"]


def test_the_holder_of_the_file_is_seen(analyze, tmp_path):
    trace, context = writeback()
    context.task(104, "bash")
    context.file(1, "/srv/dump.tar", [1 << 24, 1 << 22])
    context.holder(1, 104, "bash", "1w")
    context.holder(1, 102, "tar", "1w")
    the_alarm(analyze(trace, context), culprit="tar", attribution="seen", file="/srv/dump.tar")
    (request,) = view_json("explain", tmp_path / "trace", "--slowest", 1, "--process", "kworker*")["requests"]
    assert (request["owner"], request["attribution"]) == ("tar", "seen")


def test_a_larger_writer_to_another_disk_is_passed_over(analyze):
    trace, context = writeback()
    context.task(104, "archiver", cgroup="/archive.service")
    for index, record in reversed(list(enumerate(context.samples))):
        if record["type"] == "sample":
            context.samples[index:index] = [
                {"type": "io", "pid": 104, "write_bytes": 900 * MIB},
                {"type": "cgroup", "path": "/backup.service", "io": [{"device": "8,0", "wbytes": 50 * MIB}]}]
    the_alarm(analyze(trace, context), culprit="tar")


def test_pages_that_are_written_back_half_a_minute_later(analyze):
    disk = Disk(by_size(2 * MS)).program("db", end=34 * S, think=50 * MS, rwbs="WS")
    disk.program("kworker/u8:2", 31 * S, 33 * S, 32, rwbs="W", **stream())
    context = with_tasks(("db", {}), ("kworker/u8:2", {}), ("tar", {}))
    for second in range(34):
        context.sample(second, {102: {"write_bytes": 240 * MIB}} if not second else {})
    assert "kworker kept" not in words(the_alarm(analyze(disk.run(), context), victim="db", culprit="tar"))


def test_older_dirty_pages_do_not_fall_to_a_small_writer(analyze):
    assert "--files" in the_alarm(analyze(*writeback(dirtied=0)), culprit="kworker")["advice"]


@pytest.mark.parametrize("journal", ["jbd2/sda1-8", "kworker/u4:1"])
def test_a_slow_journal_harms_the_party_that_commits(analyze, journal):
    trace = Trace()
    for pid, name in (1, "db"), (2, journal), (3, "scan"):
        trace.process(pid, name)
    for time in range(0, 6 * S, 100 * MS):
        done = trace.request(time, 0, MS, "WS", time // MS * 8 + 8, pid=1)
        trace.request(done, 60 * MS if 2 * S <= time < 4 * S else 0, MS, "WSM", 1 << 22, pid=2)
    for index in range(400):
        trace.request(2 * S + index * 5 * MS, 0, 5 * MS, "R", (1 << 24) + index * 1024, 1024, pid=3)
    the_alarm(analyze(trace), victim="db", culprit="scan")


@pytest.mark.parametrize("queue, rwbs, held_by", [
    ({"wbt_lat_usec": 2000}, "WS", "wbt"), ({"wbt_lat_usec": 2000}, "R", None), ({"wbt_lat_usec": 0}, "WS", None),
    ({"io_cost_qos": "enable=1"}, "R", "iocost")])
def test_what_held_a_request_before_it_was_allocated(analyze, tmp_path, queue, rwbs, held_by):
    trace, context = Trace(), Context()
    context.sda["queue"].update(queue)
    for index in range(40):
        for offset, action in (0, "Q"), (45, "G"), (45, "D"), (46, "C"):
            trace.event((index * 50 + offset) * MS, action, rwbs, index * 800)
    the_alarm(analyze(trace, context), kind="throttled" if held_by == "iocost" else "queue-bound", held_by=held_by)
    assert view_json("explain", tmp_path / "trace", 5)["requests"][0]["held_by"] == held_by


def test_iocost_holding_back_an_application_is_throttling(analyze):
    trace, context = Trace(), Context()
    context.sda["queue"]["io_cost_qos"] = "enable=1"
    trace.process(7, "db")
    for index in range(120):
        held = 45 * MS if index >= 60 else 0
        for offset, action in (0, "Q"), (held, "G"), (held, "D"), (held + MS, "C"):
            trace.event(index * 50 * MS + offset, action, "R", index * 800, pid=7)
    finding = the_alarm(analyze(trace, context), kind="throttled", limit="iocost", victim="db", culprit=None)
    assert "latency-spike" in finding["also"] and "io.cost.model" in finding["advice"]


# Stacks

def members(*services, slots=1):
    return [Disk(service, slots, device=(8, 16 * index), jitter=0.1) for index, service in enumerate(services)]


@pytest.mark.parametrize("services, copies, rwbs, slow", [
    ([200 * US, 20 * MS], 2, "WS", "8,16"), ([30 * MS, 5 * MS], 2, "WS", "8,0"), ([100 * US, 4 * MS], 2, "WS", "8,16"),
    ([MS, MS, 15 * MS, MS], 1, "R", "8,32"), ([MS, MS, MS, 15 * MS], 2, "WS", "8,48"),
    ([MS, slow_between(2 * S, 3 * S, 40 * MS)], 2, "WS", "8,16"),
    ([MS, lambda now, io: 150 * MS if io.sector % 80 == 0 else MS], 2, "WS", "8,16")],
    ids=["mirror", "disks", "flash", "stripe", "raid10", "for a while", "now and then"])
@pytest.mark.parametrize("number", [(9, 0), (253, 0)], ids=["md", "dm"])
def test_a_slow_member(analyze, services, copies, rwbs, slow, number):
    array = Array(members(*services), copies, number).program("db", end=4 * S, think=5 * MS, rwbs=rwbs)
    finding = the_alarm(analyze(array.run()), kind="slow-member", device=slow, victim="db")
    assert "%d,%d" % number in finding["other_devices"]


def test_explain_compares_the_members_of_a_mirror(tmp_path):
    path = Array(members(200 * US, 20 * MS), 2).program("db", end=S, rwbs="WS").run().save(tmp_path)
    verdict = view_json("explain", path, "--slowest", 1, "--device", "9,0")["requests"][0]["verdict"]
    assert "on 8,16" in verdict and "Its part on 8,0 took only" in verdict and "not unusually" not in verdict


def test_members_that_slow_down_together_are_no_slow_member(analyze):
    array = Array(members(*[slow_between(S, 2 * S, 30 * MS)] * 2), 2).program("db", think=5 * MS, rwbs="WS")
    assert {finding["kind"] for finding in analyze(array.run())} == {"latency-spike"}


def test_a_member_with_another_user_is_busy_and_not_slow(analyze):
    disks = members(by_size(2 * MS), by_size(2 * MS))
    array = Array(disks, 2).program("db", end=4 * S, think=10 * MS, rwbs="WS")
    disks[1].program("scan", 2 * S, 3 * S, 32, **stream())
    the_alarm(analyze(array.run()), kind="noisy-neighbour", victim="db", culprit="scan")


def array_context(**counters):
    """Only md0 is traced. `counters` gives each member's time for 100 writes."""
    context = Context()
    context.meta["vm"] = {}
    context.meta["devices"] = [{"device": "9,0", "name": "md0", "traced": True, "beneath": ["8,0", "8,16"]}] + [
        {"device": f"8,{16 * index}", "name": name,
         "diskstats": {"start": diskstats(), "end": diskstats(writes=100, sectors_written=800, write_ms=ms)}}
        for index, (name, ms) in enumerate(counters.items())]
    return context


def only_the_top(latency):
    trace, time = Trace((9, 0)), 0
    trace.process(100, "db")
    while time < 5 * S:
        trace.event(time, "Q", "WS", time // US * 8)
        trace.event(time + latency(time, None), "bio C", "WS", time // US * 8)
        time += latency(time, None) + 10 * MS
    return trace


def test_untraced_members_are_compared_by_their_counters(analyze):
    found = analyze(only_the_top(lambda now, io: 40 * MS), array_context(sda=100, sdb=4000))
    assert "--stack" in the_alarm(found, kind="slow-member", device_name="sdb", victim="db")["advice"]


def test_the_top_of_a_stack_alone_suggests_the_rest(analyze):
    found = analyze(only_the_top(slow_between(2 * S, 4 * S, 60 * MS)), array_context(sda=900, sdb=1000))
    assert "--stack" in the_alarm(found, kind="latency-spike", culprit=None)["advice"]


def test_a_resync_beneath_an_array_is_known_from_the_samples(analyze):
    context = array_context(sda=900, sdb=1000)
    for second in range(5):
        context.sample(second, arrays=[{"device": "9,0", "sync_action": "check"}] * (second in (2, 3)))
    finding = the_alarm(analyze(only_the_top(slow_between(2 * S, 4 * S, 60 * MS)), context),
                        victim="db", culprit="md0_resync")
    assert "/sys/block/md0/md/sync_speed_max" in finding["advice"]


def resync(threads, start=2 * S, user="db"):
    disks = members(*[by_size(2 * MS)] * len(threads))
    array = Array(disks, len(disks), (9, 127))
    if user:
        array.program(user, end=4 * S, think=10 * MS, rwbs="WS")
    for disk, (thread, rwbs) in zip(disks, threads):
        disk.program(thread, start, 4 * S, 24, rwbs=rwbs, **stream(sectors=128))
    return array.run()


@pytest.mark.parametrize("threads, start, culprit", [
    ([("md127_resync", "R")] * 2, 2 * S, "md127_resync"), ([("md127_resync", "R")] * 2, 0, "md127_resync"),
    ([("md127_resync", "R"), ("md127_raid1", "W")], 2 * S, "md127_resync"),
    ([("md127_raid5", "R")] * 3, 2 * S, "md127_raid5")], ids=["check", "throughout", "rebuild", "parity"])
def test_a_resync_is_one_finding_for_all_members(analyze, threads, start, culprit):
    finding = the_alarm(analyze(resync(threads, start)), kind="noisy-neighbour", victim="db", culprit=culprit)
    assert "/sys/block/md127/md/sync_speed_max" in finding["advice"]


def test_a_resync_that_never_pauses_and_a_victim_that_gets_little_through(analyze):
    """With parity, the members' requests all come from the array's thread."""
    disks = members(*[6 * MS] * 3)
    array = Array(disks, 1)
    for disk in disks:
        disk.program("md0_resync", 0, 2 * S, 64, **stream(sectors=256))
        array.trace.remap(0, "R", array.device, 0, disk.device, 1 << 24, 256)
    array.trace.process(7, "db")
    for index in range(2):
        array.trace.event(100 * MS + index * 800 * MS, "Q", sector=800, pid=7, device=array.device)
        array.trace.event(800 * MS + index * 800 * MS, "bio C", sector=800, device=array.device)
    the_alarm(analyze(array.run()), victim="db", culprit="md0_resync")


def test_explain_follows_a_request_down_to_the_queue(tmp_path):
    path = resync([("md127_resync", "R")] * 2).save(tmp_path)
    (request,) = view_json("explain", path, "--slowest", 1, "--device", "9,127")["requests"]
    assert (request["where"], request["culprit"]) == ("below", "md127_resync")
    assert request["neighbours_device"] != "9,127" and request["neighbours"][0]["ahead"] >= 20
    assert "Nothing was ahead" not in ioparse("explain", path, request["id"]).stdout


# Nobody is harmed

HEALTHY = {
    "a copy": lambda: Disk(by_size(4 * MS)).program("cp", depth=16, **stream()),
    "a copy, queued in the device": lambda: Disk(lambda now, io: 80 * MS, 32).program("cp", depth=32, **stream()),
    "a copy and its writeback": lambda: Disk(by_size(4 * MS)).program("cp", depth=2, **stream()).program(
        "kworker/u8:1", S, 2 * S, 32, rwbs="W", **stream(1 << 26)),
    "a copy and a rare commit": lambda: Disk(by_size(4 * MS)).program(
        "cp", end=12 * S, depth=16, rwbs="WS", **stream()).program("jbd2/sda-8", end=12 * S, think=3 * S, rwbs="WSM"),
    "two copies": lambda: Disk(by_size(4 * MS)).program("cp", depth=4, **stream()).program(
        "rsync", S, 2 * S, 8, **stream(1 << 26)),
    "a gentle neighbour": lambda: flood(depth=1, sectors=128),
    "a burst that spares the rest": lambda: Disk(lambda now, io: 40 * MS if io.pid == 101 else MS, 64).program(
        "db", think=5 * MS, rwbs="WS").program("checkpoint", S, 2 * S, 32, rwbs="WS"),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_no_alarm_when_nobody_is_harmed(analyze, name):
    assert alarms(analyze(HEALTHY[name]().run())) == []


def test_pieces_of_an_aligned_bio_are_not_misaligned(analyze):
    trace = Trace()
    for index in range(30):
        time, first = index * 10 * MS, index * 8192
        trace.event(time, "Q", "W", first, 512)
        for sector, sectors in (first, 255), (first + 255, 255), (first + 510, 2):
            if sectors == 255:
                trace.split(time, "W", sector, sector + sectors)
            for delay, action in (0, "G"), (US, "D"), (MS, "C"):
                trace.event(time + delay, action, "W", sector, sectors)
    assert analyze(trace) == []


def test_a_brief_and_mild_rise_is_no_alarm(analyze):
    (finding,) = analyze(Disk(slow_between(S, 1500 * MS, 8 * MS, 300 * US)).program("db", think=2 * MS).run())
    assert (finding["kind"], finding["severity"]) == ("latency-spike", "info")


def test_a_copy_that_an_array_cuts_into_pages_is_still_bulk(analyze):
    trace = Trace()
    trace.process(100, "cp")
    for index in range(40):
        time, first = index * 100 * MS, index * 2048
        trace.event(time, "Q", "WS", first, 2048, device=(9, 0))
        for page in range(32):
            trace.remap(time, "WS", (9, 0), first + page * 64, (8, 0), first + page * 64)
            trace.request(time, page * 3 * MS, 3 * MS, "WS", first + page * 64)
        trace.event(time + 97 * MS, "bio C", "WS", first, 2048, device=(9, 0))
    assert [finding["kind"] for finding in alarms(analyze(trace)) if finding["device"] == "8,0"] == []


def test_a_volume_that_slows_under_a_lone_copy_is_an_alarm(analyze):
    trace, time = Trace((253, 0)), 0
    while time < 6 * S:
        length = 24 * MS if 2 * S <= time < 4 * S else 2 * MS
        trace.event(time, "Q", "R", time // MS * 256, 256)
        trace.event(time + length, "bio C", "R", time // MS * 256, 256)
        trace.event(time, "Q", "R", (1 << 30) + time // MS * 256, 256)
        trace.event(time + length, "bio C", "R", (1 << 30) + time // MS * 256, 256)
        time += length
    the_alarm(analyze(trace), kind="latency-spike")


def test_a_resync_on_an_idle_array_is_no_alarm(analyze):
    assert alarms(analyze(resync([("md127_resync", "R")] * 2, 0, None))) == []


def test_a_copy_on_a_sick_disk_is_an_alarm(analyze):
    the_alarm(analyze(Disk(200 * MS).program("cp", end=5 * S, **stream()).run()), kind="device-bound")


def test_a_quiet_report_says_what_it_could_not_see(tmp_path):
    path = array_context(sda=100, sdb=100).save(tmp_path, only_the_top(lambda now, io: MS))
    assert [spot["kind"] for spot in report(path)["blind_spots"]] == ["stack", "context", "waits"]
    assert "iocap --stack" in ioparse("report", path).stdout


# Limits

def quiet_disk(*others):
    disk = Disk(500 * US).program("db", end=6 * S, think=100 * MS, rwbs="WS")
    for name in others:
        disk.program(name, end=6 * S, think=20 * MS)
    return disk.run()


def with_cgroups(cgroups, *tasks, io=None, **fields):
    """`cgroups` and each of `fields` are functions of the second."""
    context = with_tasks(*tasks)
    context.meta.update(vm={}, swaps=[{"path": "/dev/sda", "device": "8,0"}])
    for second in range(6):
        root = {"path": "/", "counters": fields.get("counters", lambda _: {})(second)}
        context.samples += [{"type": "cgroup", **cgroup} for cgroup in [root, *cgroups(second)]]
        context.sample(second, io or {}, **{key: value(second) for key, value in fields.items()})
    return context


def limited(path, stall_ms=0, **io):
    return {"path": path, "counters": {"io_some_us": stall_ms * 1000}, "io": [{"device": "8,0", **io}]}


@pytest.mark.parametrize("io, stall_ms, limit", [
    (lambda _: {"wios": 10, "wiops": 10, "wbps": 1 << 30, "wbytes": 40960}, 800, "wiops"),
    (lambda _: {"rbytes": MIB, "rios": 256, "rbps": MIB}, 0, "rbps"),
    (lambda _: {"wios": 30, "wiops": 50}, 500, "wiops"),
    (lambda _: {"wios": 15, "wiops": 20}, 120, "wiops"),
    (lambda second: {"wbytes": 3 * MIB * (second % 3 == 0), "wios": 1, "wbps": MIB}, 900, "wbps"),
    (lambda second: {"wios": 10, "wiops": 10} if second == 5 else {"wios": 90}, 900, "wiops")],
    ids=["pinned", "no pressure", "bursts", "near the limit", "large bios", "one sample"])
def test_throttled(analyze, io, stall_ms, limit):
    context = with_cgroups(lambda second: [limited("/db.service", stall_ms, **io(second))],
                           ("db", {"cgroup": "/db.service"}), io={100: {"write_bytes": 40960, "read_bytes": MIB}})
    finding = the_alarm(analyze(quiet_disk(), context), kind="throttled", victim="db", victim_cgroup="/db.service",
                        limit=limit, device="8,0")
    assert "/sys/fs/cgroup/db.service/io.max" in finding["advice"]


def test_a_limit_that_a_sibling_uses_up(analyze):
    context = with_cgroups(
        lambda _: [limited("/app.slice", 900, wbytes=8 * MIB, wios=40, wbps=8 * MIB)],
        ("db", {"cgroup": "/app.slice/db.service"}), ("dump", {"cgroup": "/app.slice/dump.service"}),
        io={100: {"write_bytes": 40960}, 101: {"write_bytes": 8 * MIB}})
    the_alarm(analyze(quiet_disk(), context), kind="throttled", victim="db", culprit="dump", cgroup="/app.slice")


@pytest.mark.parametrize("io, stall_ms", [({"wios": 10, "wiops": 500}, 900), ({"wios": 10, "wiops": 20}, 20),
                                          ({"wios": 10}, 900)])
def test_a_limit_that_is_not_reached(analyze, io, stall_ms):
    context = with_cgroups(lambda _: [limited("/db.service", stall_ms, **io)], ("db", {"cgroup": "/db.service"}))
    assert analyze(quiet_disk(), context) == []


def test_a_limit_that_keeps_a_backup_in_check_is_no_alarm(analyze):
    context = with_cgroups(lambda _: [limited("/backup.service", 900, rbytes=8 * MIB, rios=16, rbps=8 * MIB)],
                           ("db", {"cgroup": "/db.service"}), ("tar", {"cgroup": "/backup.service"}),
                           io={101: {"read_bytes": 8 * MIB}})
    assert [(finding["kind"], finding["severity"]) for finding in analyze(quiet_disk(), context)] == [
        ("throttled", "info")]


def memory(path, used, stall_ms=300, **limits):
    return {"path": path, "counters": {"io_some_us": stall_ms * 1000}, "levels": {"memory_bytes": used},
            "limits": {f"memory.{key}": value for key, value in limits.items()}}


FAULTS = {100: {"major_faults": 200, "swap_bytes": 30 * MIB}}


def swap_traffic(_):
    return {"swap_in_pages": 200, "swap_out_pages": 300, "io_some_us": 300000}


@pytest.mark.parametrize("cgroups, cgroup, limit", [
    ([memory("/a", 40 * MIB), memory("/a/db", 40 * MIB, max=40 * MIB)], "/a/db", "memory.max"),
    ([memory("/a", 40 * MIB, high=41 * MIB, max=90 * MIB), memory("/a/db", 20 * MIB, max=80 * MIB)],
     "/a", "memory.high"),
    ([memory("/a", 40 * MIB), memory("/a/db", 40 * MIB)], None, None)])
def test_swapping(analyze, cgroups, cgroup, limit):
    context = with_cgroups(lambda _: cgroups, ("db", {"cgroup": "/a/db"}), io=FAULTS, counters=swap_traffic)
    the_alarm(analyze(quiet_disk(), context), kind="swapping", victim="db", cgroup=cgroup, limit=limit, device="8,0")


def test_swapping_names_the_process_that_grew(analyze):
    context = with_cgroups(lambda _: [{"type": "growth", "pid": 101, "growth_bytes": 50 * MIB}],
                           ("db", {"cgroup": "/"}), ("leak", {"cgroup": "/"}), io=FAULTS,
                           counters=swap_traffic)
    the_alarm(analyze(quiet_disk(), context), kind="swapping", victim="db", culprit="leak")


@pytest.mark.parametrize("io, counters", [
    ({}, {"swap_out_pages": 5000}), ({100: {"major_faults": 200}}, {"major_faults": 200, "io_some_us": 300000})],
    ids=["idle pages go out", "a mapped file is read"])
def test_what_is_not_swapping(analyze, io, counters):
    context = with_cgroups(lambda _: [], ("db", {"cgroup": "/"}), io=io, counters=lambda _: counters)
    assert analyze(quiet_disk(), context) == []


def test_pages_that_come_back_once_are_no_alarm(analyze):
    context = with_cgroups(lambda _: [], ("db", {"cgroup": "/"}), io=FAULTS, counters=lambda second: {
        "swap_in_pages": 300, "swap_out_pages": 4000, "io_some_us": 130000} if second == 2 else {})
    assert [(finding["kind"], finding["severity"]) for finding in analyze(quiet_disk(), context)] == [
        ("swapping", "info")]
