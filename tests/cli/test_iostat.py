"""ioparse iostat, against the kernel's counters and against arithmetic."""
import collections
import json
import random
import select
import subprocess

import pytest

from support import CASES, CORPUS, COUNTERS, IOPARSE, diskstats_change, ioparse, view_csv, view_json, warning_kinds
from support.contexts import Context
from support.traces import MS, S, US, Trace

RECORDINGS = ["nvme-random", "known-latency", "merges", "ext4-fsync", "xfs-bfq-splits", "stacked", "errors-requeues",
              "discard-zeroes", "discard-ranges", "same-sector", "noisy-neighbour", "timeout-retry"]


def intervals(*arguments):
    return view_json("iostat", *arguments)["intervals"]


def some(row, expected):
    assert {key: row[key] for key in expected} == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("name", RECORDINGS)
def test_intervals_add_up_to_what_the_kernel_counted(name):
    sums = collections.defaultdict(collections.Counter)
    for row in intervals("--interval", "7ms", CORPUS / name):
        sums[row["device"]].update({key: row[key] for key in COUNTERS})
    changes = diskstats_change(CORPUS / name)
    assert changes
    for number, counted in changes.items():
        assert dict(sums[number]) == {key: counted[field] for key, field in COUNTERS.items()}


@pytest.mark.parametrize("name", ["known-latency", "noisy-neighbour", "timeout-retry"])
def test_await_and_queue_size_are_the_kernels(name):
    (row,) = intervals("--interval", "1h", CORPUS / name)
    counted = diskstats_change(CORPUS / name)[row["device"]]
    assert row["r_await"] == pytest.approx(counted[3] / counted[0], rel=0.03)
    assert row["aqu-sz"] * row["end_ns"] / MS == pytest.approx(counted[10], rel=0.03)


@pytest.fixture
def mixed(tmp_path):
    """One second of every kind of request, an idle second, and a read that ends at 2.5 s."""
    trace = Trace()
    trace.process(100, "db")
    trace.process(200, "backup")
    for offset, action in (0, "Q"), (10, "G"), (30, "D"), (110, "C"):
        trace.event(offset * MS, action, "R", 0, 8)
    trace.request(60 * MS, 40 * MS, 160 * MS, "R", 1000, 24)
    for offset, action, sector, sectors in [(0, "Q", 5000, 8), (0, "G", 5000, 8), (1, "Q", 5008, 8), (1, "M", 5008, 8),
                                            (20, "D", 5000, 16), (50, "C", 5000, 16)]:
        trace.event((400 + offset) * MS, action, "W", sector, sectors, pid=200)
    trace.request(500 * MS, 0, 30 * MS, "D", 9000, 2048)
    trace.event(600 * MS, "D", "FN", 0, 0)
    trace.event(620 * MS, "C", "FN", 0, 0)
    trace.event(700 * MS, "D", "N", 0, 1)
    trace.event(800 * MS, "C", "N", 0, 1)
    trace.request(2400 * MS, 0, 100 * MS, "R", 0, 8)
    return trace.save(tmp_path)


def test_extended_columns(mixed):
    busy, idle, last = intervals(mixed)
    some(busy, {"r/s": 2, "rkB/s": 16, "rrqm/s": 0, "%rrqm": 0, "r_await": 150, "rareq-sz": 8,
                "w/s": 1, "wkB/s": 8, "wrqm/s": 1, "%wrqm": 50, "w_await": 50, "wareq-sz": 8,
                "d/s": 1, "dkB/s": 1024, "drqm/s": 0, "%drqm": 0, "d_await": 30, "dareq-sz": 1024,
                "f/s": 1, "f_await": 20, "aqu-sz": 0.4, "%util": 35,
                "queue_ns": 22500 * US, "service_ns": 75 * MS})
    assert busy["p99_ns"] == pytest.approx(200 * MS, rel=0.01)
    assert "%iowait" not in busy
    some(idle, {"start_ns": S, "end_ns": 2 * S, "r/s": 0, "r_await": 0, "%util": 0, "queue_ns": None, "p99_ns": None})
    some(last, {"end_ns": 2500 * MS, "r/s": 2, "%util": 20})


@pytest.mark.parametrize("style, expected", [
    ("short", {"tps": 4, "kB/s": 1048, "rqm/s": 1, "await": 95, "areq-sz": 262, "aqu-sz": 0.4, "%util": 35}),
    ("classic", {"rsec/s": 32, "wsec/s": 16, "avgrq-sz": 16, "avgqu-sz": 0.4, "await": 95, "svctm": 87.5}),
    ("sar", {"tps": 4, "rkB/s": 16, "wkB/s": 8, "dkB/s": 1024, "areq-sz": 262, "await": 95, "%util": 35}),
    ("vmstat", {"reads": 2, "sectors_read": 32, "read_ms": 300, "writes_merged": 1, "sec": 0.35, "bi": 16, "bo": 8}),
])
def test_styles(mixed, style, expected):
    some(intervals("--style", style, mixed)[0], expected)


def test_formats_agree(mixed):
    headings, *lines = ioparse("iostat", mixed).stdout.splitlines()
    assert headings.split() == (
        "Time Device r/s rkB/s rrqm/s %rrqm r_await rareq-sz w/s wkB/s wrqm/s %wrqm w_await wareq-sz "
        "d/s dkB/s drqm/s %drqm d_await dareq-sz f/s f_await aqu-sz %util queue service p99").split()
    assert [line.split()[0] for line in lines] == ["1.000", "2.000", "2.500"]
    for line, in_csv, in_json in zip(lines, view_csv("iostat", mixed), intervals(mixed), strict=True):
        assert list(in_csv) == list(in_json)
        for key, text in list(zip(headings.split(), line.split()))[2:-3]:
            assert float(text) == pytest.approx(in_json[key], abs=0.006) == float(in_csv[key])


def test_sar_ends_with_averages(mixed):
    assert ioparse("iostat", "--style", "sar", mixed).stdout.splitlines()[-1].split()[:3] == ["Average:", "8,0", "2.00"]


def test_vmstat_counts_from_the_start_and_sums_the_machine(mixed):
    assert [row["reads"] for row in intervals("--style", "vmstat", mixed)] == [2, 2, 3]
    lines = [" ".join(line.split()) for line in ioparse("iostat", "--style", "vmstat", mixed).stdout.splitlines()]
    assert {"1 disks", "3 total reads", "400 milli reading", "16 written sectors", "450 milli spent IO"} <= set(lines)


def test_bi_counts_stacked_io_once():
    rows = intervals("--style", "vmstat", "--interval", "1h", CORPUS / "stacked")
    top = diskstats_change(CORPUS / "stacked")["252,0"]
    assert rows[-1]["device"] == "all"
    assert rows[-1]["bi"] * rows[-1]["end_ns"] / S == pytest.approx(top[2] / 2, rel=0.001)


@pytest.mark.parametrize("interval_ms", [3, 10**6])
def test_util_is_the_union_of_the_requests(tmp_path, interval_ms):
    """The long requests bridge hundreds of short ones, which have been folded together by then."""
    chance, trace, busy = random.Random(1), Trace(), set()
    for i in range(3000):
        start = i * 100 + (chance.randrange(50) if i else 0)
        length = 70000 if i % 1100 == 300 else chance.randrange(1, 90)
        trace.request(start * US, 0, length * US, sector=i * 8)
        busy.update(range(start, start + length))
    expected = collections.Counter(us // (interval_ms * 1000) for us in busy)
    rows = intervals("--interval", f"{interval_ms}ms", trace.save(tmp_path))
    assert len(rows) == len(expected)
    for index, row in enumerate(rows):
        some(row, {"%util": 100 * expected[index] * US / (row["end_ns"] - row["start_ns"])})


def test_a_stall_is_busy_while_it_lasts():
    stalled = [row for row in intervals("--interval", "100ms", CORPUS / "timeout-retry") if not row["reads"]]
    assert len(stalled) >= 18
    assert all(row["%util"] == 100 and row["aqu-sz"] >= 1 for row in stalled)


def test_lost_completions_do_not_pin_the_queue():
    rows = intervals("--interval", "10ms", CORPUS / "dropped-events")
    counted = diskstats_change(CORPUS / "dropped-events")[rows[0]["device"]]
    assert sum(row["aqu-sz"] * (row["end_ns"] - row["start_ns"]) for row in rows) / MS < 1.5 * counted[10]


def test_filters(mixed):
    some(intervals("--process", "backup", mixed)[0], {"reads": 0, "writes": 1, "%util": 5})
    some(intervals("--op", "read", mixed)[0], {"reads": 2, "writes": 0, "%util": 25})
    first, second = intervals("--start", "100ms", "--end", "300ms", "--interval", "100ms", mixed)
    some(first, {"start_ns": 100 * MS, "reads": 1, "r_await": 100, "aqu-sz": 1.1, "%util": 100})
    some(second, {"end_ns": 300 * MS, "reads": 1, "r_await": 200, "%util": 60})
    assert {row["device"] for row in intervals("--device", "9,0", CORPUS / "stacked")} == {"9,0"}


def test_a_window_past_the_end_says_so(mixed):
    document = view_json("iostat", "--start", "1m", mixed)
    assert not document["intervals"] and "no-match" in warning_kinds(document)


def test_a_device_that_starts_late_was_idle_until_then(tmp_path):
    trace = Trace()
    trace.request(0, 0, MS)
    trace.request(2500 * MS, 0, MS, device=(8, 16))
    assert [row["reads"] for row in intervals("--device", "8,16", trace.save(tmp_path))] == [0, 0, 1]


def test_partitions(tmp_path):
    trace = Trace()
    for i, minor in enumerate([2, 1, 2, 2]):
        trace.remap(i * 10 * MS, "R", (8, minor), i * 8, (8, 0), minor * 2048 + i * 8)
        trace.request(i * 10 * MS, 0, 5 * MS, sector=minor * 2048 + i * 8)
    trace.request(45 * MS, 0, 5 * MS, sector=0)
    path = trace.save(tmp_path)
    assert [(row["device"], row["partition_of"], row["reads"], row["%util"]) for row in intervals(
        "--partitions", path)] == [("8,0", None, 5, 50), ("8,1", "8,0", 1, 10), ("8,2", "8,0", 3, 30)]
    assert [row["device"] for row in intervals(path)] == ["8,0"]
    assert "no I/O through a partition" in ioparse("iostat", "--partitions", CORPUS / "merges").stdout


def test_iowait_comes_from_the_samples(tmp_path):
    trace, context = Trace(), Context()
    trace.request(0, 0, 2 * S)
    for second, waited in enumerate([20, 100]):
        context.sample(second, cpu_ticks=[50, 0, 50, 100 - waited, waited, 0, 0, 0])
    path = context.save(tmp_path, trace)
    assert [row["%iowait"] for row in intervals("--interval", "500ms", path)] == [10, 10, 50, 50]
    assert [row["%iowait"] for row in intervals("--interval", "2s", "--style", "vmstat", path)] == [30]


def test_what_was_not_recorded_is_absent():
    row = intervals(CASES / "issue-complete-only")[0]
    assert row["service_ns"] and row["%util"]
    assert row["rrqm/s"] is row["queue_ns"] is row["p99_ns"] is None
    assert intervals(CASES / "no-events") == []


def test_time_of_day(tmp_path, mixed):
    assert "does not record the time of day" in ioparse("iostat", "-t", mixed).stdout
    trace = Trace()
    trace.clock(3 * 3600 + 15)
    trace.request(0, 0, 250 * MS)
    text = ioparse("iostat", "-t", trace.save(tmp_path), env={"TZ": "UTC"}).stdout
    assert text.splitlines()[1].startswith("03:00:15.250 ")


def test_an_absurd_silence_is_skipped_with_a_warning(tmp_path):
    trace = Trace()
    trace.request(0, 0, 100 * US)
    trace.request(3000 * S, 0, 100 * US)
    document = view_json("iostat", "--interval", "1ms", trace.save(tmp_path))
    assert len(document["intervals"]) < 5 and sum(row["reads"] for row in document["intervals"]) == 2
    assert "intervals-skipped" in warning_kinds(document)


def test_rows_come_while_the_pipe_is_open():
    trace = Trace()
    for i in range(500):
        trace.request(i * 10 * MS, 0, MS, sector=i * 8)
    with subprocess.Popen([IOPARSE, "iostat", "--format", "json", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(trace.encode())
        assert select.select([process.stdout], [], [], 60)[0]
        early = process.stdout.readline() + process.stdout.readline()
        assert json.loads(early.splitlines()[1])["reads"] == 100
        rest, _ = process.communicate(timeout=60)
    assert [row["reads"] for row in json.loads(early + rest)["intervals"]] == [100] * 5


@pytest.mark.parametrize("flag, value, cure", [("--interval", "500us", "1ms or more"), ("--interval", "soon", "100ms"),
                                               ("--style", "top", "vmstat"), ("--format", "html", "csv")])
def test_wrong_flags(mixed, flag, value, cure):
    assert cure in ioparse("iostat", flag, value, mixed, status=2).stderr


def trace_of_only(action, folder):
    trace = Trace()
    for index in range(11):
        trace.event(index * 100 * MS, action, sector=index * 800)
    return trace.save(folder)


def test_completions_alone_give_no_depth_or_busy_time(tmp_path):
    (row,) = intervals(trace_of_only("C", tmp_path))
    assert (row["reads"], row["aqu-sz"], row["%util"], row["r_await"]) == (11, None, None, None)


def test_a_trace_without_completions_says_so(tmp_path):
    assert "8,0 has no completion (C)" in ioparse("iostat", trace_of_only("D", tmp_path)).stdout
