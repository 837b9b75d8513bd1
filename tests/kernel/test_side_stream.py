"""The side stream says what happened, and recording it does no harm."""
import collections

import pytest

import captures
import support
from captures import status, text
from support import side_stream

scenario = pytest.mark.scenario
EACH_FILE_SYSTEM = pytest.mark.parametrize("file_system", [
    pytest.param(name, marks=scenario(f"side_{name}")) for name in ("ext4", "xfs", "btrfs")])


def of_kind(events, kind, **fields):
    return [event for event in events if event.kind == kind and fields.items() <= vars(event).items()]


def traced_bios(events):
    return [bio for bio in of_kind(events, "bio") if bio.flags & side_stream.TRACED]


def queued(folder, name="trace"):
    return [record for record in captures.events(folder, name) if captures.letter(record) == "Q"]


def disk(folder, name="disk"):
    major, minor = map(int, text(folder, name).split(":"))
    return major << 20 | minor


@EACH_FILE_SYSTEM
def test_every_queued_bio_has_its_owner_and_its_stack(result, file_system):
    events = side_stream.read(result / "trace")
    expected = collections.Counter((record.device, record.sector, record.size) for record in queued(result))
    for found in traced_bios(events), of_kind(events, "submission"):
        assert collections.Counter((bio.bio_device, bio.sector, bio.bytes) for bio in found) == expected
    data = of_kind(events, "bio", inode=int(text(result, "inode")))
    assert sum(bio.bytes for bio in data) == 8 * 65536
    assert {(bio.text, bio.charged, bio.disk) for bio in data} == {
        ("orders.db", "/shop", 0 if file_system == "btrfs" else disk(result))}
    assert len([bio for bio in of_kind(events, "bio", inode=0, name="dd") if bio.flags & side_stream.ANONYMOUS]) == 5
    stacks = [submission.stack for submission in of_kind(events, "submission")]
    assert sum("iomap_dio_bio_iter" in stack for stack in stacks) == 5
    assert all(stack[0].startswith("submit_bio") for stack in stacks)
    assert events[0].text == "" and text(result, "left") == ""
    assert support.report(result / "trace")["trust"]["level"] == "full"


@EACH_FILE_SYSTEM
def test_a_short_lived_process_sleeps_within_its_fsync(result, file_system):
    events = side_stream.read(result / "trace")
    (begin,), (end,) = of_kind(events, "fsync_begin"), of_kind(events, "fsync_end")
    assert (begin.name, begin.cgroup, begin.tgid, begin.inode) == ("dd", "/shop", end.pid, int(text(result, "inode")))
    life = [event for event in events
            if event.pid == begin.pid and event.kind in ("fork", "cgroup_move", "exec", "exit")]
    assert [(event.kind, event.name, event.cgroup) for event in life] == [
        ("fork", "bash", "/"), ("cgroup_move", "bash", "/shop"), ("exec", "dd", "/shop"), ("exit", "dd", "/shop")]
    sleeps = [sleep for sleep in side_stream.sleeps(events)
              if sleep.pid == begin.pid and begin.time_ns < sleep.time_ns < end.time_ns]
    function = dict(ext4="ext4_sync_file", xfs="xfs_file_fsync", btrfs="btrfs_sync_file")[file_system]
    assert sleeps and all(function in sleep.stack and sleep.wake.time_ns < end.time_ns for sleep in sleeps)
    assert of_kind(events, "dirty_page", pid=begin.pid, inode=begin.inode, page=64)
    assert of_kind(events, "message", text="the last words")
    wakes = of_kind(events, "wake")
    assert {wake.pid for wake in wakes if wake.flags & side_stream.IN_INTERRUPT} == {0}


@scenario("side_throttled")
def test_a_throttled_bio_keeps_its_true_submitter(result):
    bios = traced_bios(side_stream.read(result / "trace"))
    assert [(bio.name, bio.charged) for bio in bios] == [("dd", "/slow")] * 6
    late = [(bio, record) for bio, record in zip(bios, sorted(queued(result), key=lambda record: record.time))
            if record.pid != bio.pid]
    assert late and all(record.sector == bio.sector and record.time > bio.time_ns for bio, record in late)


@scenario("side_sampling")
def test_sampling_keeps_its_share_of_small_and_of_aligned_io(result):
    events = side_stream.read(result / "trace")
    kept = collections.Counter((event.bytes, event.weight) for event in of_kind(events, "submission") if event.sector)
    assert kept == {(4096, 16): 1024 // 16 - 1, (1 << 20, 16): 128 // 16 - 1}
    assert not of_kind(events, "sleep")


@scenario("side_drivers")
def test_drivers_tell_of_errors_and_timeouts(result):
    events = side_stream.read(result / "trace")
    assert of_kind(events, "scsi_result", disk=disk(result), sector=0x1234 // 8 * 8, bytes=4096)
    assert of_kind(events, "scsi_timeout", disk=disk(result), sector=800, bytes=4096)
    assert [event.status & 0xff for event in of_kind(events, "nvme_status", disk=disk(result, "nvme"))] == [1]
    assert any("medium error" in message.text for message in of_kind(events, "message"))


@scenario("side_without")
@pytest.mark.parametrize("name, cause, lacks", [
    ("btf", "/sys/kernel/btf/vmlinux is absent", "bio"), ("kprobes", "refuses a kprobe", "bio"),
    ("kallsyms", "/proc/kallsyms is absent", "stack"), ("event", "has no event sched_waking", "sleep")])
def test_capture_goes_on_and_says_what_is_missing(result, name, cause, lacks):
    events = side_stream.read(result / name)
    has = dict(bio=of_kind(events, "bio"), sleep=of_kind(events, "sleep"),
               stack=[sleep for sleep in of_kind(events, "sleep") if sleep.stack])
    assert {part for part, found in has.items() if not found} == {lacks} | ({"stack"} if lacks == "sleep" else set())
    assert status(result, name) == 0 and len(queued(result, name)) == 20
    assert cause in text(result, f"{name}.err") and cause in events[0].text


@scenario("side_sigkill")
def test_the_next_run_removes_only_a_killed_iocaps_probes(result):
    live, killed = text(result, "pids").split()
    between = text(result, "probes.between")
    assert f"iocap_{live}_" in between and f"iocap_{killed}_" not in between
    assert text(result, "stale.on").split() == ["0", "0"] and "after 1 killed iocap." in text(result, "next.err")
    assert text(result, "left") == "p:users/own vfs_read\n"
    assert "no end" in str(support.report(result / "trace")["warnings"])


@scenario("side_flood")
def test_a_flood_of_sleeps_is_marked_and_costs_no_block_event(result):
    marks = of_kind(side_stream.read(result / "trace"), "lost")
    assert sum(mark.count for mark in marks) >= captures.kernel_losses(result) > 0
    assert len(queued(result)) == 50 and captures.summary(result)[1] == 0
    report = support.report(result / "trace")
    assert support.warning_kinds(report) == {"side-stream-loss"} and report["trust"]["level"] != "full"
    assert "side stream lost" in text(result, "iocap.err")


@scenario("side_ring")
def test_a_dump_stands_alone_with_the_sleeps_that_began_before_it(result):
    (meta,) = result.glob("trace-*.meta.json")
    name = meta.name.removesuffix(".meta.json")
    events = side_stream.read(result / name)
    hung = {sleep.name: sleep for sleep in side_stream.sleeps(events) if "percpu_rwsem_wait" in (sleep.stack or ())}
    assert set(hung) == {"mkdir", "touch"} and hung["mkdir"].earlier_ns > hung["touch"].earlier_ns > 0
    assert all(sleep.flags & side_stream.ALREADY_ASLEEP and not sleep.wake for sleep in hung.values())
    bios = traced_bios(events)
    assert len(bios) < 8000 and abs(len(bios) - len(queued(result, name))) <= 1
    assert not of_kind(events, "lost") and (result / f"{name}.events.0.zst").exists()
