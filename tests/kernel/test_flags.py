"""blktrace's flags, iocap's conveniences, and the cost of a capture."""
import json
import re

import pytest

import captures
import support
from captures import letters, status, text
from support import traces

scenario = pytest.mark.scenario


@scenario("masks")
def test_a_mask_switches_tracepoints_off_in_the_kernel(result):
    assert set(text(result, "issue.events").split()) == {
        "block:block_rq_issue", "block:block_rq_complete", "block:block_bio_complete"}
    assert letters(captures.events(result, "issue")) == {"D": 8, "C": 8}


@scenario("masks")
def test_a_mask_of_flags_keeps_every_event_that_has_one(result):
    events = captures.events(result, "write")
    assert letters(events)["Q"] == letters(events)["C"] == 3
    assert all(captures.has(event, traces.WRITE) for event in events)


@scenario("masks")
def test_each_cpu_has_the_buffers_asked_for(result):
    assert 64 * 8 <= int(text(result, "issue.kib")) <= 64 * 8 + 64


@scenario("long_forms")
def test_long_forms_do_what_the_letters_do(result):
    assert letters(captures.events(result / "out", "long"))["C"] == 3
    assert 32 * 4 <= int(text(result, "buffer.kib")) <= 32 * 4 + 32
    assert "Stopped 1 running iocap" in text(result, "kill.err")


@scenario("stopping")
@pytest.mark.parametrize("signal", ["INT", "HUP"])
def test_a_signal_stops_it_with_everything_written(result, signal):
    assert letters(captures.events(result, signal))["C"] == 5
    assert text(result, "end.instances") == ""


@scenario("stopping")
def test_files_are_named_after_their_devices_by_default(result):
    assert sorted(path.name for path in result.glob("new/*.blktrace.*")) == [
        "sda.blktrace.0", "sda.blktrace.1", "vda.blktrace.0", "vda.blktrace.1"]
    assert "no events were recorded" in text(result, "stopwatch.err")
    assert text(result, "stopwatch.err").endswith("ioparse report new/vda new/sda\n")


@scenario("stopping")
def test_kill_stops_the_capture_of_that_device_alone(result):
    assert "Stopped 1 running iocap" in text(result, "kill.err")
    assert "switched off from outside" in text(result, "killed.err")
    assert re.fullmatch(r"iocap-\d+-0\+sda\n", text(result, "after_kill.instances"))


@scenario("command")
def test_a_command_is_traced_and_its_status_passed_on(result):
    assert letters(captures.events(result))["C"] == 6
    assert status(result, "failing") == 7
    assert status(result, "signalled_wait") == 128 + 15


@scenario("command")
def test_a_command_outlives_the_capture(result):
    assert (status(result, "outlasting"), text(result, "outlasting.out")) == (0, "finished\n")


@scenario("command")
def test_a_pipe_gets_records_in_time_order_and_nothing_else(result):
    data = (result / "pipe.out").read_bytes()
    records = captures.parse(data)
    assert letters(records)["C"] == 6
    assert [record.time for record in records] == sorted(record.time for record in records)
    assert "chatter" in text(result, "pipe.err")
    for parser in support.need("blkparse"), support.IOPARSE:
        assert support.run(parser, "-q", "-i", "-", input=data, text=False).stdout.count(b" C ") == 6


@scenario("command")
def test_a_silent_pipe_carries_the_time(result):
    data = (result / "silent.out").read_bytes()
    times = [record.time for record in captures.parse(data) if record.action == captures.CLOCK_NOTE]
    assert len(set(times)) >= 3 and times == sorted(times)
    theirs, ours = (support.run(parser, "-q", "-i", "-", input=data, text=False)
                    for parser in (support.need("blkparse"), support.IOPARSE))
    assert theirs.stdout == ours.stdout and theirs.stdout.count(b" C ") == 2 and not theirs.stderr


@scenario("compress_and_limit")
def test_compressed_files_hold_everything(result):
    support.assert_agrees_with_kernel(result, result / "trace")
    events = captures.events(result)
    assert letters(events)["C"] == 2000
    assert sum(path.stat().st_size for path in result.glob("trace.blktrace.*.zst")) < len(events) * 48 / 3


@scenario("compress_and_limit")
def test_max_size_cuts_every_cpu_at_one_moment(result):
    assert 0 <= 100 * 1024 - sum(path.stat().st_size for path in result.glob("limited.blktrace.*")) < 64
    assert "Stopped at --max-size" in text(result, "limited.err")
    assert captures.summary(result, "limited") == (len(captures.events(result, "limited")), 0)
    assert not support.report(result / "limited")["warnings"]


@scenario("terminal")
def test_a_terminal_gets_a_status_line_and_no_binary(result):
    screen = (result / "screen").read_bytes().decode()
    assert re.search(r"\r\x1b\[K0:00:\d\d  0 events  \d+ B  0 lost\r", screen)
    assert "-o - writes binary records" in screen


@scenario("busy_neighbour_disk")
def test_the_kernel_filters_once_another_disk_is_busy(result):
    support.assert_agrees_with_kernel(result, result / "trace")
    assert len({event.device for event in captures.events(result)}) == 1


@scenario("idle")
def test_an_idle_capture_wakes_a_few_times_a_second(result):
    (first, began), (last, ended) = (map(float, line.split()) for line in text(result, "wakes").splitlines())
    assert 0 < (last - first) / (ended - began) <= 8


@scenario("full_speed")
def test_fio_at_full_speed_loses_nothing(result):
    reads = json.loads(text(result, "fio.json"))["jobs"][0]["read"]["total_ios"]
    events, lost = captures.summary(result)
    assert lost == captures.kernel_losses(result) == 0
    assert events >= 4 * reads > 0


@scenario("light")
def test_a_light_capture_lacks_only_g(result):
    counts = captures.letters(captures.records(result))
    assert not counts["G"] and counts["M"] and counts["D"] >= 50
    support.assert_agrees_with_kernel(result, result / "trace")
    assert "No allocations (G)" in support.only_device(result / "trace")["limits"]
    for name, reads in ("trace", 50), ("killed", 19):
        listing = support.run(support.need("blkparse"), "-q", "-i", name, cwd=result).stdout
        assert len(re.findall(r" C +R", listing)) >= reads
