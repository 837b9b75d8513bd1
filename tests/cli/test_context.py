"""What the report makes of NAME.meta.json and the side files, and how it does without them."""
import json

import pytest

import support
from support.contexts import Context, diskstats
from support.traces import MS, S, Trace


def reads(count, start_ns=0):
    trace = Trace()
    for i in range(count):
        trace.request(start_ns + i * MS, 0, MS // 2, sector=8 * i)
    return trace


@pytest.fixture
def context():
    """Of ten reads."""
    context = Context()
    context.sda["diskstats"].update(start=diskstats(reads=5, sectors_read=40),
                                    end=diskstats(reads=15, sectors_read=120))
    return context


def kinds_of_findings(*arguments):
    return [finding["kind"] for finding in support.report(*arguments)["findings"]]


def test_the_machine_the_settings_and_the_writers(tmp_path, context):
    context.sda["model"] = "Spinner"
    for pid in range(1, 9):
        context.task(pid, f"writer{pid}")
    context.sample(0, {pid: dict(write_bytes=pid << 20) for pid in range(1, 9)}, cpu_ticks=[10, 0, 10, 55, 25])
    name = context.save(tmp_path, reads(10))
    report = support.report(name)
    assert report["capture"].items() >= dict(host="db1", cpus=4, finished=True, iowait_share=0.25).items()
    assert report["devices"][0].items() >= dict(name="sda", settings=context.sda["queue"]).items()
    assert [row["write_bytes"] >> 20 for row in report["dirtiers"]] == [8, 7, 6, 5, 4]
    assert [row["process"] for row in support.report(name, "--pid", 2)["dirtiers"]] == ["writer2"]
    text = support.ioparse("report", name).stdout
    for words in "db1, Linux 6.1.0, 4 CPUs", "the same 10 requests on sda", "Spinner, 1 GiB, scheduler none", "writer8":
        assert words in text


def test_times_of_day_are_the_captured_machines(tmp_path, context):
    trace = reads(10)
    trace.clock(3600)
    context.meta.update(utc_offset_s=7200, start=dict(clock_ns=0, wall_ns=3600 * S))
    assert "1970-01-01 03:00:00 +0200" in support.ioparse("report", context.save(tmp_path, trace)).stdout


def test_diff_shows_the_settings_that_differ(tmp_path, context):
    names = []
    for scheduler in "kyber", "bfq":
        (tmp_path / scheduler[0]).mkdir()
        context.sda["queue"]["scheduler"] = scheduler
        names.append(context.save(tmp_path / scheduler[0], reads(10)))
    text = support.ioparse("diff", *names).stdout
    assert "kyber" in text and "bfq" in text and "nr_requests" not in text


@pytest.mark.parametrize("count, switching, status, warned", [
    (10, 0, "equal", False), (8, 2, "close", False), (7, 2, "differs", True), (12, 0, "differs", False)])
def test_reconciliation(tmp_path, context, count, switching, status, warned):
    context.sda["diskstats"]["completed_while_switching"] = switching
    report = support.report(context.save(tmp_path, reads(count)))
    assert report["capture"]["reconciliation"]["status"] == status
    assert report["devices"][0]["reconciliation"]["kernel"]["reads"] == 10
    assert ("counts-differ" in support.warning_kinds(report)) == warned


@pytest.mark.parametrize("sectors, status", [(8, "close"), (16, "differs")])
def test_a_volume_may_count_a_flushed_write_twice(tmp_path, sectors, status):
    context, trace = Context(), Trace()
    context.sda["diskstats"]["end"] = diskstats(writes=2, sectors_written=sectors)
    trace.event(0, "Q", "FWS")
    trace.event(MS, "bio C", "WS")
    assert support.report(context.save(tmp_path, trace))["capture"]["reconciliation"]["status"] == status


def test_a_partition_gets_the_empty_flushes_of_its_disk(tmp_path, context):
    context.sda["partition_of"] = "8,16"
    trace = reads(10)
    for action, rwbs in ("Q", "FWS"), ("G", "FWS"), ("C", "WS"):
        trace.event(S, action, rwbs, 0, 0)
    assert support.report(context.save(tmp_path, trace))["capture"]["reconciliation"]["status"] == "close"


def test_reconciliation_covers_partitions_and_idle_disks(tmp_path, context):
    context.meta["devices"] += [dict(context.sda, device="8,1", name="sda1", partition_of="8,0"),
                                dict(Context().sda, device="8,16", name="sdb")]
    context.sda.update(traced=False, diskstats={})
    assert "same 10 requests on these 2 devices" in support.report(
        context.save(tmp_path, reads(10)))["capture"]["reconciliation"]["summary"]


@pytest.mark.parametrize("meta, counters, flags, reason", [
    (dict(end=None), {}, (), "killed"), (dict(masked=True), {}, (), "some kinds"),
    (dict(recorded_until_ns=MS), {}, (), "cut short"),
    (dict(dump_reason="signal"), {}, (), "dump"), ({}, {}, ("--op", "read"), "filter"),
    ({}, dict(end=None), (), "went away"), ({}, dict(start=diskstats(), end=diskstats()), (), "no counts")])
def test_counts_that_cannot_be_compared_are_not(tmp_path, context, meta, counters, flags, reason):
    context.meta.update(meta)
    context.sda["diskstats"].update(counters)
    report = support.report(context.save(tmp_path, reads(3)), *flags)
    assert report["capture"]["reconciliation"]["status"] == "unknown" and not report["warnings"]
    assert reason in report["capture"]["reconciliation"]["summary"]


def test_a_disk_that_hung_before_the_capture(tmp_path):
    context = Context()
    context.sda["diskstats"].update(start=diskstats(in_flight=3), end=diskstats(in_flight=3))
    name = context.save(tmp_path, Trace())
    report = support.report(name)
    assert "3 in flight, and none completed in the whole 10" in report["findings"][0]["summary"]
    assert report["verdict"]["where"] == "device"
    assert kinds_of_findings(name, "--device", "sda") == ["hung"] and not kinds_of_findings(name, "--device", "sdb")
    for form in "text", "html":
        text = support.ioparse("report", name, "--format", form).stdout
        assert "sda had hung" in text and "--unfinished" in text


@pytest.mark.parametrize("has_counters", [True, False])
@pytest.mark.parametrize("seconds_stuck, found", [(0, False), (4, True)])
def test_samples_tell_a_hang_that_ended_from_a_busy_disk(tmp_path, context, has_counters, seconds_stuck, found):
    context.sda["diskstats"]["start"]["in_flight"] = context.sda["diskstats"]["end"]["in_flight"] = 1
    if not has_counters:
        context.sda["diskstats"] = {}
    for second in range(8):
        completed = 5 if second < seconds_stuck else 6 + second
        context.sample(second, disks=[dict(device="8,0", in_flight=1, completed=completed)])
    assert ("hung" in kinds_of_findings(context.save(tmp_path, reads(10, 5 * S)))) == found


@pytest.mark.parametrize("meta, tail, age_ns", [
    ({}, b"", 9 * S), (dict(masked=True), b"", 0), (dict(recorded_until_ns=None), b"", 0), ({}, b"\x07tae", 0)])
def test_a_request_ages_through_the_silence_at_the_end_of_a_whole_trace(tmp_path, context, meta, tail, age_ns):
    trace = reads(10)
    for action in "QGD":
        trace.event(S, action)
    context.meta.update({"recorded_until_ns": 10 * S, **meta})
    name = context.save(tmp_path, trace)
    name.with_suffix(".blktrace.0").write_bytes(trace.encode() + tail)
    assert [row["age_ns"] for row in support.only_device(name)["unfinished"]] == [age_ns]


@pytest.mark.parametrize("masked", [False, True])
def test_a_disk_that_completes_nothing_has_hung_unless_there_was_a_mask(tmp_path, context, masked):
    trace = Trace()
    for action in "QGD":
        trace.event(0, action)
    trace.event(5 * S, "Q", sector=800)
    context.meta.update(recorded_until_ns=10 * S, masked=masked)
    context.sda["diskstats"]["end"] = context.sda["diskstats"]["start"]
    name = context.save(tmp_path, trace)
    report = support.report(name)
    assert report["trust"]["level"] == ("partial" if masked else "full")
    assert report["findings"][0]["severity"] == ("warning" if masked else "critical")
    assert ("mask" in support.ioparse("report", name).stdout) == masked


def replace(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


DAMAGE = {
    "missing": (lambda path: path.unlink(), set()),
    "empty": (lambda path: path.write_text(""), {"context-damaged"}),
    "junk": (lambda path: path.write_bytes(b"\xff\0{" * 999), {"context-damaged"}),
    "folder": (lambda path: (path.unlink(), path.mkdir()), {"context-damaged"}),
    "foreign": (replace("iocap-", "other-"), {"context-damaged"}),
    "newer": (replace('"version": 1', '"version": 2'), {"context-version"}),
    "stale": (replace('"capture_id": "1"', '"capture_id": "2"'), {"context-stale"}),
}


@pytest.fixture
def whole(tmp_path, context):
    context.task(100, "db")
    context.sample(0, {100: dict(write_bytes=4096)})
    context.file(1, "/table", [0, 80])
    return context.save(tmp_path, reads(10))


@pytest.mark.parametrize("suffix", [".meta.json", ".samples.jsonl", ".files.jsonl"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_no_side_file_stops_a_report(whole, suffix, damage):
    spoil, kinds = DAMAGE[damage]
    spoil(whole.with_suffix(suffix))
    report = support.report(whole)
    assert report["devices"][0]["counters"]["reads"] == 10
    assert support.warning_kinds(report) == kinds


@pytest.mark.parametrize("suffix, line", [
    (".samples.jsonl", "[1"), (".samples.jsonl", '{"type":"sample","from_ns":9,"to_ns":1}'),
    (".files.jsonl", '{"type":"claim","file":9}'), (".files.jsonl", "x" * 300000)], ids=lambda text: text[:20])
def test_a_bad_line_is_skipped_and_a_cut_last_line_is_normal(whole, suffix, line):
    heading, *records = whole.with_suffix(suffix).read_text().splitlines()
    whole.with_suffix(suffix).write_text("\n".join([heading, line, '{"type":"later"}', *records, '{"ty']))
    report = support.report(whole)
    (warning,) = report["warnings"]
    assert "line 2" in warning["message"]
    assert report["dirtiers"][0]["write_bytes"] == 4096 and report["files"]["count"] == 1


def test_values_of_the_wrong_type_are_unknown(whole):
    meta = json.loads(whole.with_suffix(".meta.json").read_text())
    meta.update(host=1, cpus="x", command_line=[1, "iocap"], utc_offset_s=10**9)
    meta["devices"][0].update(queue={"scheduler": [], "nr_requests": 1}, diskstats=7)
    meta["devices"] += [None, {"device": "x"}, {"device": "9999999,0"}]
    whole.with_suffix(".meta.json").write_text(json.dumps(meta))
    report = support.report(whole)
    assert report["capture"].items() >= dict(host=None, cpus=None, command_line=["iocap"]).items()
    assert report["devices"][0]["settings"] == {"nr_requests": 1}
    assert "unnamed" in support.ioparse("report", whole).stdout


def test_the_files_of_an_earlier_capture_are_ignored(tmp_path, context):
    report = support.report(context.save(tmp_path, reads(10, 60 * S)))
    assert report["capture"] is None and support.warning_kinds(report) == {"context-stale"}


def test_version_1_stays_readable():
    folder = support.DATA / "context-v1"
    report = support.report(folder)
    assert not report["warnings"] and report["capture"]["reconciliation"]["status"] == "equal"
    assert report["devices"][0]["settings"]["scheduler"] == "none"
    by_fio = {"/mnt/old": 23 << 16, "/mnt/direct": 22 << 16, "/mnt/buffered": 23 << 16}
    assert {row["path"]: row["disk_read_bytes"] + row["disk_write_bytes"]
            for row in report["files"]["top"] if row["path"]} == by_fio
    assert (report["dirtiers"][0]["process"], report["dirtiers"][0]["write_bytes"]) == (
        "fio", pytest.approx(by_fio["/mnt/direct"] + by_fio["/mnt/buffered"], rel=0.02))


def test_a_pipe_takes_its_context_by_name(whole):
    trace = whole.with_suffix(".blktrace.0").read_bytes()
    assert b"/table" in support.ioparse("files", "-", "--context", whole, input=trace, text=False).stdout


@pytest.mark.parametrize("cgroup_v2", [True, False])
def test_limits_are_a_blind_spot_without_cgroup_v2(tmp_path, context, cgroup_v2):
    context.meta.update(vm={}, cgroup_v2=cgroup_v2)
    context.sample(0)
    spots = support.report(context.save(tmp_path, reads(10)))["blind_spots"]
    assert any("blkio.throttle" in spot["message"] for spot in spots) != cgroup_v2
