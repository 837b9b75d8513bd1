"""iocap does no harm, and hides no loss."""
import json
import re

import pytest

import captures
import support
from captures import letters, status, text
from support import side_stream

scenario = pytest.mark.scenario


@scenario("refusals")
@pytest.mark.parametrize("name, cause, cure", [
    ("no_root", "needs root", "sudo"),
    ("no_tracefs", "tracefs is not mounted", "mount -t tracefs"),
    ("no_device", "/dev/sdz: no such device", "lsblk"),
    ("not_block", "/dev/null is not a block device", "lsblk"),
    ("not_on_block", "/tmp is not a block device", "lsblk"),
    ("no_folder", "cannot write in missing", "create the folder"),
    ("no_memory", "half of this machine's memory", "-b"),
    ("no_server", "Connection refused", "iocap -l")])
def test_a_refusal_is_one_line_and_leaves_nothing(result, name, cause, cure):
    (line,) = text(result, f"{name}.err").splitlines()
    assert status(result, name) == 1 and cause in line and cure in line
    assert not list((result / "out").iterdir()) and text(result, "instances") == ""


@scenario("overrun")
def test_losses_add_up_to_the_kernels_count(result):
    marks = [re.fullmatch(rb"iocap: lost (?:(\d+) )?events", record.payload)
             for record in captures.records(result) if record.action == captures.MESSAGE_NOTE]
    lost, kept = captures.kernel_losses(result), len(captures.events(result))
    assert len(marks) >= 2 and sum(int(mark[1] or 0) for mark in marks) == lost
    assert captures.summary(result) == (kept, lost)
    assert kept + lost == 2000 * 4
    assert "were lost" in text(result, "iocap.err")


@scenario("overrun")
def test_a_loss_is_marked_at_its_place(result):
    """Reads are sequential, so only a mark may part two that are not."""
    marked, last = False, {}
    for record in captures.records(result):
        marked |= record.action == captures.MESSAGE_NOTE
        if captures.letter(record) == "Q":
            assert marked or record.sector == (last.get(record.cpu, -8) + 8) % 8000
            marked, last[record.cpu] = False, record.sector
    assert last


@scenario("overrun")
def test_the_trace_files_alone_show_the_loss(result):
    assert "event-loss" in support.warning_kinds(support.report(result / "alone"))


@scenario("sigkill")
def test_sigkill_stops_tracing_and_leaves_readable_files(result):
    assert int(text(result, "stale.kib")) < 64
    assert support.only_device(result / "trace")["counters"]["reads"] == 50
    assert json.loads(text(result, "trace.meta.json"))


@scenario("sigkill")
def test_the_next_run_removes_the_stale_instance_and_no_other(result):
    assert "Cleaned up after 1 killed iocap" in text(result, "next.err")
    assert sorted(re.sub(r"\d+", "N", text(result, "instances")).split()) == ["iocap-N-N+sda", "iocap-notes"]
    assert letters(captures.events(result, "live"))["C"] == 5


@scenario("output_fails")
@pytest.mark.parametrize("name, cause", [
    ("full", "No space left on device"), ("closed", "has closed it"), ("stuck", "gave up on the output")])
def test_a_failed_output_is_a_clear_error(result, name, cause):
    assert status(result, f"{name}_wait") == 1 and cause in text(result, f"{name}.err")
    assert text(result, "instances") == ""


@scenario("output_fails")
def test_a_full_disk_leaves_whole_records(result):
    assert letters(captures.events(result, "full"))["C"] > 100
    assert "truncated" not in support.warning_kinds(support.report(result / "full"))


@scenario("device_removed")
def test_a_device_that_disappears_ends_the_capture(result):
    assert "sdb has disappeared" in text(result, "iocap.err") and text(result, "instances") == ""
    bios = support.only_device(result / "trace")["bios"]
    assert bios["completed"] >= 8


@scenario("company")
def test_other_tracers_are_not_disturbed(result):
    captures.assert_same_as_blktrace(result)
    support.assert_agrees_with_kernel(result, result / "trace")
    assert support.only_device(result / "second")["counters"]["writes"] == 40
    assert text(result, "top.before") == text(result, "top.after")
    assert len(re.findall(r"block_rq_issue: 25\d,0 W", text(result, "top.trace"))) == 40


@scenario("replacing")
def test_a_failed_start_leaves_the_earlier_capture(result):
    assert status(result, "bad_command") == 127 and "cannot run no-such-program" in text(result, "bad_command.err")
    assert sorted(text(result, "after_failure").split()) == sorted(re.findall(r"out/(.*)", text(result, "sums")))


@scenario("replacing")
def test_a_start_replaces_all_of_it_with_private_files(result):
    ours = ["trace.blktrace.0", "trace.blktrace.1", "trace.meta.json", "trace.samples.jsonl"]
    assert sorted(text(result, "everything").split()) == sorted(ours + ["trace.old.blktrace.0", "trace.txt"])
    for name in ours:
        assert f"{name} 600 1234 5678 regular file\n" in text(result, "after_success")
    assert text(result, "victim") == "precious\n"


@scenario("replacing")
def test_a_running_capture_keeps_its_name(result):
    assert status(result, "same_name") == 1 and "another iocap is writing" in text(result, "same_name.err")


@scenario("lockdown", last=2)
def test_lockdown_stops_blktrace_but_not_iocap(result):
    assert "not permitted" in text(result, "blktrace.err")
    support.assert_agrees_with_kernel(result, result / "trace")
    assert "lacks" not in text(result, "iocap.err")
    assert sum(event.kind == "bio" for event in side_stream.read(result / "trace")) >= 10
    assert status(result, "confidential") == 1 and "lockdown" in text(result, "confidential.err")


@pytest.mark.scenario("started_together")
def test_iocaps_that_start_and_stop_together_do_not_take_each_other_for_killed(result):
    messages = (result / "all.err").read_text()
    assert messages.count("Tracing") == 12 and "Cleaned up" not in messages
    assert (result / "instances").read_text() == ""
