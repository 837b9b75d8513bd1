"""Each kind of finding: a planted fault that it finds, and healthy traces on which it is silent."""
import errno
import itertools
import os

import pytest

from support import BUILD, CASES, CORPUS, ioparse, report, run
from support.storage import Disk, commit, slow_between, steady, through_volume
from support.traces import MS, S, US, Trace


@pytest.fixture(name="findings")
def findings_fixture(tmp_path):
    """Reports on a trace, under a name that needs quoting, and runs every command that is suggested."""
    def find(trace, *flags):
        path = trace.save(tmp_path, "it's a $trace") if isinstance(trace, Trace) else trace
        found = report(path, *flags)["findings"]
        for finding in found:
            assert finding["summary"].endswith(".") and finding["evidence"] and finding["advice"]
            assert 0 <= finding["start_ns"] <= finding["end_ns"]
            shown = run("bash", "-c", finding["command"], env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
            assert len(shown.stdout.splitlines()) > 1 and "matches nothing" not in shown.stderr
        return found
    return find


def kinds(found):
    return [(finding["kind"], finding["severity"]) for finding in found]


def only(found, kind, severity="warning"):
    assert kinds(found) == [(kind, severity)]
    return found[0]


def words(finding):
    return " ".join([finding["summary"], *finding["evidence"], finding["advice"]])


def assert_window(finding, start, end, slack=100 * MS):
    assert (finding["start_ns"], finding["end_ns"]) == pytest.approx((start, end), abs=slack)


def by_size(_, io):
    return 4 * MS + io.sectors * 512 * 7


HEALTHY = {
    "busy flash": lambda: Disk(300 * US, 32, jitter=0.5).program("db", end=S // 8, depth=32),
    "flash with a short queue": lambda: Disk(500 * US, 2, jitter=0.3).program("db", end=S, depth=8),
    "spinning disk": lambda: Disk(8 * MS, jitter=0.5).program("db", end=30 * S),
    "disk streaming": lambda: Disk(by_size).program("tar", depth=2, sectors=2048, places=itertools.count(0, 2048)),
    "equal neighbours": lambda: Disk(MS, 2, jitter=0.3).program("a", end=S, depth=4).program("b", end=S, depth=4),
    "neighbour with room": lambda: Disk(MS, 64).program("db", think=5 * MS).program("cp", S, S + S // 4, depth=16),
    "idle gaps": lambda: Disk(5 * MS, jitter=0.3).program("cron", end=900 * S, think=20 * S),
    "slow discards": lambda: Disk(2 * S).program("fstrim", end=30 * S, rwbs="D", sectors=1 << 21),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_workloads_are_silent(findings, name):
    assert findings(HEALTHY[name]().run()) == []


@pytest.mark.parametrize("trace", [
    *(CORPUS / name for name in ("nvme-random", "cgroup-ids", "stacked", "same-sector", "dropped-events",
                                 "discard-ranges", "discard-zeroes", "ext4-fsync")),
    *(CASES / name for name in ("unfinished", "false-match", "issue-complete-only", "no-events", "missing-cpu")),
], ids=lambda path: path.name)
def test_healthy_recordings_are_silent(findings, trace):
    assert findings(trace) == []


def test_recorded_incidents(findings):
    only(findings(CORPUS / "known-latency"), "queue-bound")
    assert "sent it again" in words(only(findings(CORPUS / "timeout-retry"), "stall", "critical"))
    noisy = only(findings(CORPUS / "noisy-neighbour"), "noisy-neighbour")
    assert (noisy["culprit"], noisy["victim"]) == ("rsync", "postgres")
    error, requeues = findings(CORPUS / "errors-requeues")
    assert (error["errno"], requeues["kind"]) == ("ENODATA", "requeues")
    assert 0 <= 4660 - error["ranges"][0]["sector"] < error["ranges"][0]["sectors"]
    only(findings(CORPUS / "xfs-bfq-splits"), "heavy-splitting", "info")


def test_queue_bound(findings):
    finding = only(findings(Disk(5 * MS).program("db", depth=10).run()), "queue-bound")
    assert "90% of it waiting in the queue" in finding["summary"]
    only(findings(Disk(2 * MS).program("db", depth=8).run()), "queue-bound", "info")


def test_a_throttled_queue_is_not_blamed_on_the_device(findings):
    trace = Trace()
    for index in range(50):
        trace.request(index * 50 * MS, 45 * MS, MS, sector=index * 800)
    assert "io.max" in only(findings(trace), "queue-bound")["advice"]


def test_a_queue_of_writeback_is_only_a_remark(findings):
    only(findings(Disk(10 * MS).program("kworker/u8:1", depth=64, rwbs="W").run()), "queue-bound", "info")


@pytest.mark.parametrize("depth, advice", [(1, "little to do"), (32, "inside the device")])
def test_device_bound(findings, depth, advice):
    finding = only(findings(Disk(40 * MS, 32).program("db", depth=depth).run()), "device-bound")
    assert "took 40 ms" in finding["summary"] and advice in finding["advice"]


def test_stall_of_the_whole_device(findings):
    disk = Disk(lambda now, io: 2500 * MS - now if S <= now < 2500 * MS else MS, 4)
    finding = only(findings(disk.program("db", end=4 * S, every=4 * MS).run()), "stall", "critical")
    assert "completed nothing for 1.50 s" in finding["summary"]
    assert finding["start_ns"] == pytest.approx(S, abs=10 * MS)


@pytest.mark.parametrize("queue, service, severity, place", [
    (0, 150 * MS, "info", "in the device"), (0, 400 * MS, "warning", "in the device"),
    (1200 * MS, MS, "critical", "in the queue")])
def test_stall_of_one_request(findings, queue, service, severity, place):
    trace = steady(400)
    end = trace.request(301 * MS, queue, service, sector=16)
    finding = only(findings(trace), "stall", severity)
    assert (finding["start_ns"], finding["end_ns"]) == (301 * MS, end)
    assert "while other requests completed" in finding["summary"] and place in finding["evidence"][0]


def test_stall_in_a_flush(findings):
    trace = Trace()
    for index in range(20):
        commit(trace, index * S, 600 * MS if index == 10 else MS)
    assert "cache" in only(findings(trace), "stall")["advice"]


def test_repeated_stalls_are_one_finding(findings):
    trace = steady(4000)
    for index in range(1, 20):
        trace.request(index * S + MS, 0, (300 + index) * MS, sector=16)
    finding = only(findings(trace), "stall")
    assert "319 ms" in finding["summary"] and "of at least 19" in words(finding)


def test_lost_events_make_no_stall(findings):
    trace = steady(100)
    for action in "QGD":
        trace.event(500 * MS, action, sector=16)
    trace.event(1300 * MS, "C", sector=24)
    trace.event(1301 * MS, "C", sector=16)
    assert findings(trace) == []


def test_one_lost_event_does_not_make_later_requests_stall(findings):
    trace = steady(800)
    hang(trace, 101 * MS, actions="QG")
    trace.event(302 * MS, "C", sector=24)
    for index in range(1, 8):
        trace.request(index * 500 * MS + MS, 10 * US, MS, sector=16)
    assert {finding["severity"] for finding in findings(trace)} <= {"info"}


def test_small_discards_can_stall(findings):
    disk = Disk(slow_between(S, S + 10 * MS, 5 * S, 5 * MS)).program("rm", end=8 * S, rwbs="D", sectors=4096)
    only(findings(disk.run()), "stall", "critical")


def test_a_standstill_shows_even_on_a_slow_device(findings):
    disk = Disk(slow_between(5 * S, 5 * S + 10 * MS, 1500 * MS, 10 * MS)).program("db", end=10 * S, depth=10)
    found = findings(disk.run())
    assert kinds(found) == [("stall", "critical"), ("queue-bound", "warning")]
    assert "smartctl" in found[0]["advice"]


def test_a_ripple_on_lasting_slowness_is_no_spike(findings):
    disk = Disk(lambda now, io: [20, 50, 50, 70, 50, 20][now // S % 6] * MS).program("db", end=6 * S)
    assert only(findings(disk.run()), "device-bound")["also"] == ["latency-spike"]


def hang(trace, time, sector=16, actions="QGD"):
    for action in actions:
        trace.event(time, action, sector=sector)


def test_a_device_that_hangs_until_the_end(findings):
    trace = steady()
    for index in range(4):
        hang(trace, (1 + index) * S, 16 + 16 * index)
    finding = only(findings(trace), "stall", "critical")
    assert "last 3 s" in finding["summary"] and finding["also"] == ["unfinished"]


@pytest.mark.parametrize("lost_before, length", [(True, 2 * S), (False, 800 * MS)])
def test_a_loss_that_runs_to_the_end_is_no_hang(findings, lost_before, length):
    trace = steady()
    if lost_before:
        trace.event(302 * MS, "C", sector=24)
    hang(trace, S)
    hang(trace, S + length, 32)
    only(findings(trace), "stall", "info")


@pytest.mark.parametrize("actions, severity", [("QGD", "critical"), ("QG", "critical"), ("Q", "info")])
def test_unfinished(findings, actions, severity):
    trace = steady(400)
    hang(trace, 101 * MS, actions=actions)
    assert "sector 16" in words(only(findings(trace), "unfinished", severity))


def test_an_idle_time_does_not_make_an_old_request_a_stall(findings):
    trace = steady(400)
    hang(trace, 101 * MS)
    trace.request(9 * S, 0, MS, device=(8, 16))
    only(findings(trace), "unfinished", "critical")


@pytest.mark.parametrize("actions, expected", [("D", []), ("Q", []), ("QGD", [("unfinished", "warning")])])
def test_a_trace_without_completions(findings, actions, expected):
    trace = Trace()
    for index in range(5):
        hang(trace, index * S, index * 800, actions)
    assert kinds(findings(trace)) == expected


def test_a_cut_file_is_no_hang(findings, tmp_path):
    trace = steady(400)
    hang(trace, 101 * MS)
    (tmp_path / "cut").write_bytes(trace.encode()[:-20])
    assert "capture is missing" in words(only(findings(tmp_path / "cut"), "unfinished", "info"))


SPIKES = {
    "device": lambda: Disk(slow_between(S, 2 * S, 20 * MS), 4, jitter=0.2).program("db", depth=2, think=MS),
    "load": lambda: Disk(MS).program("db", every=10 * MS).program("db", S, 2 * S, depth=30),
    "mix": lambda: Disk(lambda now, io: MS if io.sectors == 8 else 12 * MS).program("db", end=S).program(
        "db", S, 2 * S, sectors=128).program("db", 2 * S),
    "queueing": lambda: Disk(MS).program("db", depth=2).program("db", S, 2 * S, depth=30),
}


@pytest.mark.parametrize("cause", SPIKES)
def test_latency_spike_says_what_changed(findings, cause):
    finding = only(findings(SPIKES[cause]().run()), "latency-spike")
    assert finding["cause"] == cause
    assert_window(finding, S, 2 * S)


def test_spike_of_flushes(findings):
    trace, time = Trace(), 0
    while time < 4 * S:
        time = commit(trace, time, 30 * MS if S <= time < 2 * S else MS) + 5 * MS
    assert only(findings(trace), "latency-spike")["cause"] == "flush"


def test_a_short_spike_keeps_its_edges_in_a_long_trace(findings):
    disk = Disk(slow_between(200 * S, 200 * S + 500 * MS, 30 * MS), jitter=0.2)
    finding = only(findings(disk.program("db", end=400 * S, think=20 * MS).run()), "latency-spike")
    assert_window(finding, 200 * S, 200 * S + 500 * MS, 200 * MS)


def test_filters_narrow_the_findings(findings):
    assert findings(SPIKES["device"]().run(), "--end", "900ms") == []
    assert only(findings(CORPUS / "noisy-neighbour", "--process", "postgres"), "noisy-neighbour")["culprit"] == "rsync"


def shared_bandwidth(now, _):
    return 30 * MS if S <= now < 2 * S else MS


@pytest.mark.parametrize("disk, culprit, start, end", [
    (lambda: Disk(2 * MS), "backup", S, 2 * S),
    (lambda: Disk(shared_bandwidth, 128), "backup", S, 2 * S),
    (lambda: Disk(2 * MS), "kworker/u8:3", S, 2 * S),
    (lambda: Disk(2 * MS), "backup", 0, 4 * S),
], ids=["in the queue", "in the device", "writeback", "never alone"])
def test_noisy_neighbour(findings, disk, culprit, start, end):
    trace = disk().program(culprit, start, end, 32, rwbs="W", sectors=128).program("db", MS, 4 * S, think=5 * MS).run()
    finding = findings(trace)[0]
    assert (finding["kind"], finding["severity"]) == ("noisy-neighbour", "warning")
    assert (finding["culprit"], finding["victim"]) == (culprit.split("/")[0], "db")
    assert "does not prove" in words(finding)
    assert_window(finding, start, end)


def test_a_slow_device_is_not_blamed_on_its_busiest_user(findings):
    disk = Disk(slow_between(S, 2 * S, 20 * MS), 16).program("etl", depth=8, think=MS).program("db", think=5 * MS)
    assert only(findings(disk.run()), "latency-spike")["cause"] == "device"


@pytest.mark.parametrize("flush, expected", [(20 * MS, ["warning"]), (4 * MS, ["info"]), (300 * US, [])])
def test_flush_bound(findings, flush, expected):
    trace, time = Trace(), 0
    for _ in range(50):
        time = commit(trace, time, flush) + MS
    assert kinds(findings(trace)) == [("flush-bound", severity) for severity in expected]


def test_io_errors_by_errno(findings):
    trace = steady()
    for index, sector in enumerate([16, 24, 400]):
        trace.request((index + 1) * 101 * MS, 0, MS, "W", sector, error=-errno.EIO)
    trace.request(502 * MS, 0, MS, "D", 4000, error=-errno.EOPNOTSUPP)
    trace.event(602 * MS, "D", "N", 0, 0)
    trace.event(603 * MS, "C", "N", 0, 0, error=-errno.ETIMEDOUT)
    failed, unsupported = findings(trace)
    assert kinds([failed, unsupported]) == [("io-errors", "critical"), ("io-errors", "info")]
    assert (failed["errno"], failed["requests"], unsupported["errno"]) == ("EIO", 3, "EOPNOTSUPP")
    assert failed["ranges"] == [{"sector": 16, "sectors": 16}, {"sector": 400, "sectors": 8}]


@pytest.mark.parametrize("count, expected", [(2, []), (10, ["info"]), (40, ["warning"])])
def test_requeues(findings, count, expected):
    trace = steady()
    for index in range(count):
        for step, action in enumerate("QGDRDC"):
            trace.event(index * 20 * MS + 2 * MS + step * 100 * US, action, sector=16)
    assert kinds(findings(trace)) == [("requeues", severity) for severity in expected]


@pytest.mark.parametrize("pieces, sectors, expected", [(8, 32, ["warning"]), (8, 256, ["info"]), (2, 1024, [])])
def test_heavy_splitting(findings, pieces, sectors, expected):
    trace = Trace()
    for index in range(20):
        time, first = index * 10 * MS, index * 8192
        trace.event(time, "Q", "W", first, pieces * sectors)
        for piece in range(pieces):
            sector = first + piece * sectors
            if piece + 1 < pieces:
                trace.split(time, "W", sector, sector + sectors)
            for delay, action in (0, "G"), (US, "D"), (MS, "C"):
                trace.event(time + delay, action, "W", sector, sectors)
    found = findings(trace)
    assert kinds(found) == [("heavy-splitting", severity) for severity in expected]
    assert all("20 bios" in finding["summary"] and "160 requests" in finding["summary"] for finding in found)


@pytest.mark.parametrize("depth, severity, advice", [(8, "warning", "nomerges"), (1, "info", "larger")])
def test_unmerged_sequential(findings, depth, severity, advice):
    trace = Disk(MS).program("dd", end=S, depth=depth, rwbs="WS", places=itertools.count(8, 8)).run()
    assert advice in only(findings(trace), "unmerged-sequential", severity)["advice"]


def test_a_log_is_sequential_on_purpose(findings):
    trace = Trace()
    for index in range(200):
        commit(trace, trace.request(index * 2 * MS, 0, 200 * US, "WS", 8 + index * 8), 200 * US)
    assert findings(trace) == []


@pytest.mark.parametrize("rwbs, step, severity, advice", [
    ("WS", 800, "warning", "partition"), ("R", 801, "info", "application")])
def test_misaligned(findings, rwbs, step, severity, advice):
    trace = Disk(MS).program("db", end=S // 4, rwbs=rwbs, places=itertools.count(63, step)).run()
    assert advice in only(findings(trace), "misaligned", severity)["advice"]


@pytest.mark.parametrize("slow_layer, device, others", [("disk", "8,0", ["253,0"]), ("volume", "253,0", [])])
def test_a_stack_tells_an_incident_once(findings, slow_layer, device, others):
    trace, time = Trace(), 0
    for index in range(600):
        delay = 30 * MS if 200 <= index < 230 else MS
        above, below = (delay, MS) if slow_layer == "volume" else (US, delay)
        time = through_volume(trace, time, above, below, index * 800) + MS
    finding = only(findings(trace), "latency-spike")
    assert (finding["device"], finding["other_devices"]) == (device, others)


@pytest.mark.parametrize("recorded, advice", [
    ("both layers", "how much of the time this layer added"), ("the volume", "trace any disks beneath"),
    ("Q and C", "Without D events")])
def test_advice_without_a_service_time_fits_what_was_recorded(findings, recorded, advice):
    trace = Trace()
    for index in range(50):
        time, sector = index * 100 * MS, index * 800
        if recorded == "both layers":
            through_volume(trace, time, 80 * MS, MS, sector)
        else:
            trace.event(time, "Q", sector=sector)
            trace.event(time + 80 * MS, "C" if recorded == "Q and C" else "bio C", sector=sector)
    assert advice in only(findings(trace), "device-bound")["advice"]


def test_splitting_by_a_volume_is_no_alarm(findings):
    trace = Trace((253, 0))
    for index in range(20):
        time, first = index * 10 * MS, index * 8192
        trace.event(time, "Q", "W", first, 8 * 32)
        for sector in range(first, first + 8 * 32, 32):
            if sector < first + 7 * 32:
                trace.split(time, "W", sector, sector + 32)
            trace.event(time + MS, "bio C", "W", sector, 32)
    assert "chunk size" in only(findings(trace), "heavy-splitting", "info")["advice"]


def delays(path):
    return {(row["victim"], row["culprit"]): row for row in report(path)["delays"]}


def test_a_wait_is_shared_by_service_time(tmp_path):
    trace = Trace()
    for pid, name in enumerate(["big", "small", "db"], 1):
        trace.process(pid, name)
    trace.request(0, 0, 30 * MS, sector=800, pid=1)
    trace.request(0, 30 * MS, 10 * MS, sector=1600, pid=2)
    trace.request(0, 50 * MS, MS, sector=2400, pid=3)
    found = delays(trace.save(tmp_path))
    assert {pair: row["wait_ns"] for pair, row in found.items()} == {
        ("small", "big"): 30 * MS, ("db", "big"): 30 * MS, ("db", "small"): 10 * MS}
    assert found["db", "big"]["share"] == pytest.approx(0.6)


def test_shares_hold_behind_a_deep_queue(tmp_path):
    disk = Disk(100 * US, jitter=0.1)
    for name, every in ("heavy", 40 * US), ("light", 120 * US), ("db", MS):
        disk.program(name, end=S // 2, every=every)
    found = delays(disk.run().save(tmp_path))
    assert found["db", "heavy"]["share"] == pytest.approx(25 / 34.3, abs=0.05)
    assert found["db", "light"]["share"] == pytest.approx(8.3 / 34.3, abs=0.05)


def test_the_largest_pair_survives_thousands_of_programs(findings):
    disk = Disk(200 * US).program("backup", 0, S // 2, 128, sectors=128).program("db", think=5 * MS)
    for index in range(6000):
        disk.program(f"job{index}", S + index // 10 * 3 * MS, S + index // 10 * 3 * MS + 1)
    finding = findings(disk.run())[0]
    assert (finding["culprit"], finding["victim"]) == ("backup", "db")


def test_text_leads_with_the_findings():
    text = ioparse("report", CORPUS / "noisy-neighbour").stdout
    assert text.index("warning: noisy-neighbour") < text.index("$ ioparse explain") < text.index("Who delayed whom")
    assert ["postgres", "rsync"] in [line.split()[:2] for line in text.splitlines()]
    assert "None: " in ioparse("report", CORPUS / "nvme-random").stdout
    assert "without timed requests" in ioparse("report", CASES / "false-match").stdout


def test_a_stall_behind_a_discard_is_not_blamed_on_the_kernel(findings):
    disk = Disk(lambda now, io: 300 * MS if io.rwbs == "D" else 300 * US).program("db", end=2 * S, think=2 * MS)
    finding = only(findings(disk.program("fstrim", S, S + 1, rwbs="D", sectors=1 << 20).run()), "stall")
    assert "A discard was in the device" in words(finding) and "fstrim" in finding["advice"]


def test_a_figure_that_did_not_change_is_said_once(findings):
    disk = Disk(lambda now, io: 20 * MS if 4 * S <= now < 6 * S else MS).program("db", end=10 * S, every=25 * MS)
    assert "their size stayed at 4 KiB" in words(only(findings(disk.run()), "latency-spike"))
