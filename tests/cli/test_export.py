"""`ioparse export`: an export must mean to its reader what the selected part of the trace means to us."""
import collections
import json
import os

import pytest

from support import CASES, CORPUS, assert_agrees_with_kernel, diskstats_change, ioparse, report, view_csv, warning_kinds
from support.peers import blkparse, btt, fio_replay, records
from support.traces import MS, S, US, Trace

EXT4, NOISY = CORPUS / "ext4-fsync", CORPUS / "noisy-neighbour"
RECORDINGS = [CORPUS / name for name in ("ext4-fsync", "merges", "xfs-bfq-splits", "stacked", "errors-requeues",
                                         "discard-ranges", "discard-zeroes", "timeout-retry")]


def export(folder, *arguments, form="blktrace", **options):
    ioparse("export", "--format", form, "-o", folder / form, *arguments, **options)
    return folder / form


def requests(*arguments):
    """All that a request is, apart from its id and when it came."""
    columns = "device op sector sectors pid process queue_ns service_ns flush_ns total_ns error state".split()
    return collections.Counter(tuple(row[column] for column in columns) for row in view_csv("requests", *arguments))


def middle_third(trace):
    ends = sorted(int(row["queued_ns"]) + int(row["total_ns"])
                  for row in view_csv("requests", trace) if row["total_ns"])
    return "--start", f"{ends[len(ends) // 3]}ns", "--end", f"{ends[2 * len(ends) // 3]}ns"


@pytest.mark.parametrize("trace", [EXT4, CASES / "big-endian", CASES / "version-8"], ids=lambda path: path.name)
def test_whole_export_is_a_standard_trace(tmp_path, trace):
    exported = export(tmp_path, trace)
    assert_agrees_with_kernel(EXT4, exported)
    blkparse("-O", "-d", tmp_path / "theirs", EXT4 / "sda")
    assert btt(exported) == btt(tmp_path / "theirs")


@pytest.mark.parametrize("name", ["ftrace.txt", "perf-script.txt"])
def test_text_becomes_a_standard_trace(tmp_path, name):
    exported = export(tmp_path, CORPUS / "four-recorders" / name)
    assert_agrees_with_kernel(CORPUS / "four-recorders", exported)
    assert "Q2C" in btt(exported)


@pytest.mark.parametrize("name", ["ext4-fsync", "merges", "stacked", "xfs-bfq-splits"])
def test_blkparse_text_becomes_a_standard_trace(tmp_path, name):
    (tmp_path / "text").write_text(ioparse(CORPUS / name).stdout)
    assert_agrees_with_kernel(CORPUS / name, export(tmp_path, tmp_path / "text"))
    assert report(tmp_path / "blktrace")["devices"][0]["merges"] == report(CORPUS / name)["devices"][0]["merges"]


@pytest.mark.parametrize("trace", RECORDINGS, ids=lambda path: path.name)
def test_a_selection_keeps_whole_lifecycles(tmp_path, trace):
    everything = requests(trace)
    for selection in middle_third(trace), ("--op", "read"), ("--op", "write", "--op", "discard"):
        exported, selected = export(tmp_path, trace, *selection), requests(trace, *selection)
        if not selected:
            continue
        assert selected <= requests(exported) <= everything
        assert requests(exported).total() < everything.total() or selected.total() > everything.total() / 2
        document = report(exported)
        assert "event-loss" not in warning_kinds(document)
        assert all(device["bios"]["completed"] == device["bios"]["queued"] for device in document["devices"])


def test_one_process_and_one_device(tmp_path):
    for trace, *selection in (NOISY, "--process", "postgres"), (CORPUS / "stacked", "--device", "254,0"):
        exported = export(tmp_path, trace, *selection)
        assert requests(exported) == requests(trace, *selection) != requests(trace)
        assert blkparse("-i", "-", input=exported.read_bytes())[-2].startswith(b"Skips: 0 ")


def test_a_window_keeps_the_time_of_day_and_its_losses(tmp_path):
    trace = Trace()
    trace.clock(3600)
    for second in 1, 5, 9:
        trace.request(second * S, US, US, sector=second)
        trace.message(second * S + MS, f"iocap: lost {second} events")
    exported = export(tmp_path, trace.save(tmp_path), "--start", "3s", "--end", "6s")
    *events, loss = ioparse("-q", "-f", r"%z %S\n", exported, env={**os.environ, "TZ": "UTC"}).stdout.splitlines()
    assert (events[0], len(events)) == ("01:00:05.000000 5", 4) and loss.endswith("lost 5 events")


@pytest.fixture(scope="module")
def long_wait(tmp_path_factory):
    """More events pass during one write than memory holds, with remaps that lead nowhere among them."""
    trace = Trace()
    trace.request(0, US, S, "W", sector=1 << 30, pid=1)
    for number in range(1, 25_000):
        trace.request(number * 10 * US, US, US, sector=8 * number, pid=number % 2 + 1)
        trace.remap(number * 10 * US + 5 * US, "R", (8, 0), 8 * number, (8, 16), 8 * number, device=(8, 0))
    return trace.save(tmp_path_factory.mktemp("long-wait"))


def test_events_wait_on_disk_behind_a_slow_request(tmp_path, long_wait):
    exported = export(tmp_path, long_wait, "--pid", "1", env={**os.environ, "TMPDIR": str(tmp_path)})
    kept = list(records(exported.read_bytes()))
    assert [record.time for record in kept] == sorted(record.time for record in kept)
    assert len(kept) == 4 * 12_500 and {record.pid for record in kept} == {1}
    assert list(tmp_path.iterdir()) == [exported]


def test_no_room_to_wait_is_an_error(tmp_path, long_wait):
    done = ioparse("export", long_wait, "--pid", "1", "-o", tmp_path / "out", status=1,
                   env={**os.environ, "TMPDIR": str(tmp_path / "absent")})
    assert "set TMPDIR" in done.stderr and not list(tmp_path.iterdir())


def logged(log):
    """Each I/O, without its time."""
    return [tuple(line.split()[1:]) for line in log.read_text().splitlines()[1:] if len(line.split()) == 5]


@pytest.mark.parametrize("trace", [EXT4, CORPUS / "merges", CORPUS / "xfs-bfq-splits"], ids=lambda path: path.name)
def test_fio_moves_what_the_device_moved(tmp_path, trace):
    job = fio_replay(export(tmp_path, trace, form="fio"), "--ioengine=null", "--replay_no_stall=1")
    counters = report(trace)["devices"][0]["counters"]
    assert [job[direction]["io_bytes"] for direction in ("read", "write")] == [
        512 * counters[name] for name in ("sectors_read", "sectors_written")]


def test_discards_are_logged_with_a_caution(tmp_path):
    done = ioparse("export", "--format", "fio", CORPUS / "discard-ranges", "-o", tmp_path / "log")
    (counted,) = diskstats_change(CORPUS / "discard-ranges").values()
    assert sum(int(size) for _, action, _, size in logged(tmp_path / "log") if action == "trim") == 512 * counted[13]
    assert "60 discards" in done.stderr


def test_fio_writes_the_same_places_at_the_same_pace(tmp_path):
    trace = Trace()
    trace.request(S, US, US, "W", sector=16)
    trace.request(S + 100 * MS, US, US, "FWS", sector=32)
    trace.request(S + 300 * MS, US, US, "R", sector=0)
    disk = tmp_path / "replay-8-0.img"
    disk.write_bytes(bytes(6 * 4096))
    log = export(tmp_path, trace.save(tmp_path), form="fio")
    assert fio_replay(log, "--buffer_pattern=0xff")["job_runtime"] >= 190
    assert disk.read_bytes() == b"".join(bytes([0xff if block in (2, 4) else 0]) * 4096 for block in range(6))
    assert [action for _, action, *_ in logged(log)] == ["write", "sync", "write", "read"]


def test_fio_log_of_a_stack_holds_each_io_once(tmp_path):
    def log(*selection):
        return logged(export(tmp_path, CORPUS / "stacked", *selection, form="fio"))

    everything = log()
    assert [io for io in everything if io[0] == "replay-252-0.img"] == log("--device", "252,0")
    assert not [io for io in everything if io[0] != "replay-252-0.img" and io[3] == "16384"]
    assert ("replay-254-0.img", "write", "16384") in {(file, action, size) for file, action, _, size in
                                                      log("--device", "254,0")}


@pytest.mark.parametrize("actions", ["QDC", "DC", "C"])
def test_fio_window_goes_by_completion_and_log_by_submission(tmp_path, actions):
    trace = Trace()
    for sector, (submitted, completed) in enumerate([(0, 1), (2, 12), (4, 11), (13, 30)]):
        for action in actions:
            trace.event((completed if action == "C" else submitted) * MS, action, sector=8 * sector)
    log = export(tmp_path, trace.save(tmp_path), "--start", "5ms", "--end", "20ms", form="fio")
    assert [int(offset) for _, _, offset, _ in logged(log)] == ([8192, 4096] if actions == "C" else [4096, 8192])


def test_an_empty_fio_log_is_pointed_out():
    assert "nothing to replay" in ioparse("export", "--format", "fio", "--op", "discard", NOISY).stderr


def timeline(*arguments):
    """The events by type, with times in nanoseconds."""
    text = ioparse("export", "--format", "perfetto", *arguments).stdout
    by_type = collections.defaultdict(list)
    for event in json.loads(text, parse_float=lambda number: int(number.replace(".", "")))["traceEvents"]:
        by_type[event["ph"]].append(event)
    return by_type


@pytest.mark.parametrize("trace", RECORDINGS, ids=lambda path: path.name)
def test_slices_add_up_to_each_request_and_never_overlap(trace):
    events = timeline(trace)
    sums, reached = collections.defaultdict(collections.Counter), {}
    for event in sorted(events["X"], key=lambda event: event["ts"]):
        assert event["ts"] >= reached.get((event["pid"], event["tid"]), 0)
        reached[event["pid"], event["tid"]] = event["ts"] + event["dur"]
        sums[event["args"]["id"]][event["name"]] += event["dur"]
    assert set(reached) == {(event["pid"], event["tid"]) for event in events["M"] if event["name"] == "thread_name"}
    for row in view_csv("requests", trace):
        names = [name for name in ("queue", "service", "flush") if row[f"{name}_ns"]] or ["total"]
        assert sums[int(row["id"])] == collections.Counter({name: int(row[f"{name}_ns"] or 0) for name in names})


def test_depth_and_lanes_of_eight_reads_on_a_device_that_takes_one():
    events = timeline(CORPUS / "known-latency")
    depths = [event["args"] for event in events["C"]]
    assert max(depth["in_device"] for depth in depths) == 1 and depths[-1] == {"queued": 0, "in_device": 0}
    assert max(depth["queued"] + depth["in_device"] for depth in depths) == 8
    assert 8 <= len({event["tid"] for event in events["X"]}) <= 10
    assert events["M"][0]["args"]["name"] == "nullb0 (253,0)"


def test_a_window_that_opens_on_a_stall_shows_its_depth(tmp_path):
    trace = Trace()
    trace.request(0, US, 2 * S)
    depths = timeline(trace.save(tmp_path), "--start", "1s")["C"]
    assert [(event["ts"], event["args"]["in_device"]) for event in depths] == [(S, 1), (2 * S + US, 0)]


def test_timeline_of_a_selection_with_odd_names_errors_and_no_end(tmp_path):
    trace = Trace()
    trace.process(100, b'"\\\x1b\xff')
    trace.request(0, US, US, error=-5)
    trace.request(10 * US, US, US, sector=8, pid=200)
    for action in "QGD":
        trace.event(5 * US, action, sector=16)
    slices = timeline(trace.save(tmp_path), "--pid", "100")["X"]
    assert [(event["name"], event["dur"], event["args"].get("error")) for event in slices] == [
        ("queue", US, -5), ("service", US, -5), ("unfinished", 7 * US, None)]
    assert slices[0]["args"]["process"] == '"\\??'


@pytest.mark.parametrize("form", ["blktrace", "fio"])
def test_whatever_fio_can_replay_comes_with_a_caution(tmp_path, form):
    said = ioparse("export", "--strict", "--format", form, "-o", tmp_path / "out", EXT4).stderr
    for text in said, ioparse("export", "--help").stdout:
        assert "overwrites" in text and "--replay_redirect" in text
    assert not ioparse("export", "--format", "perfetto", "-o", tmp_path / "out", EXT4).stderr


def test_fio_keeps_the_first_pause(tmp_path):
    trace = Trace()
    trace.request(S, US, US)
    trace.request(S + 300 * MS, US, US)
    assert fio_replay(export(tmp_path, trace.save(tmp_path), form="fio"), "--ioengine=null")["job_runtime"] >= 290


def test_a_deep_queue_needs_no_more_lanes_than_its_depth(tmp_path):
    trace = Trace()
    for number in range(3000):
        trace.request(number * US, 0, 300 * US, sector=8 * number)
    assert len({event["tid"] for event in timeline(trace.save(tmp_path))["X"]}) == 300


def test_a_queue_too_deep_for_memory_is_filtered_exactly(tmp_path):
    trace = Trace()
    for number in range(70_000):
        trace.request(number * US, 0, (70_000 + number * 7919 % 1000) * US, "RW"[number % 3 == 0], 8 * number)
    kept = records(export(tmp_path, trace.save(tmp_path), "--op", "write").read_bytes())
    assert collections.Counter(record.sector for record in kept) == {8 * number: 4 for number in range(0, 70_000, 3)}
