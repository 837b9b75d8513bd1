"""Judges what the scenarios of tests/kernel/scenarios/waits.sh leave, live or stored."""
import json

from . import report, side_stream, view_json

# A scenario's reason, its limit, and the least share of the blocked time that it must hold.
REASONS = {
    "wait_read": ("read", None, 0.9), "wait_write": ("write", None, 0.9), "wait_flush": ("flush", None, 0.9),
    "wait_journal_ext4": ("journal", None, 0.9), "wait_journal_xfs": ("journal", None, 0.9),
    "wait_journal_btrfs": ("journal", None, 0.3),  # wbt holds the log's other blocks
    "wait_dirty_limit": ("dirty-limit", None, 0.8), "wait_io_max": ("throttled", "io.max", 0.9),
    "wait_iocost": ("throttled", "iocost", 0.9), "wait_wbt": ("throttled", "wbt", 0.5),
    "wait_no_tag": ("no-tag", None, 0.9), "wait_swap": ("swap", None, 0.9),
    "wait_reclaim": ("reclaim", "memory.high", 0.9), "wait_lock": ("lock", None, 0.9),
    "wait_frozen": ("frozen", None, 0.9), "wait_other": ("other", None, 0.9),
}
STORMS = ["storm_ext4", "storm_xfs", "storm_btrfs"]


def timed_waits(folder):
    """The program's own account, and its waits within the time that this covers."""
    clock = json.loads((folder / "clock.json").read_text())
    waits = [wait for wait in view_json("waits", folder / "trace")["waits"] if wait["pid"] == clock["pid"]]
    sleeps = [sleep for sleep in side_stream.sleeps(side_stream.read(folder / "trace")) if sleep.pid == clock["pid"]]
    assert len(waits) == len(sleeps)
    return clock, [wait for wait, sleep in zip(waits, sleeps) if clock["start_ns"] <= sleep.time_ns <= clock["end_ns"]]


def judge_reason(folder, scenario):
    reason, limit, share = REASONS[scenario]
    clock, waits = timed_waits(folder)
    total = sum(wait["duration_ns"] for wait in waits)
    staged = sum(wait["duration_ns"] for wait in waits if (wait["reason"], wait["limit"]) == (reason, limit))
    assert abs(total - clock["blocked_ns"]) <= clock["blocked_ns"] / 10
    assert staged >= share * total


def judge_storm(folder):
    """`backup` has exited, and is known only as the one who dirtied dump.tar."""
    longest = sorted(timed_waits(folder)[1], key=lambda wait: -wait["duration_ns"])[:5]
    explained = [view_json("explain", folder / "trace", "--wait", wait["id"])["waits"][0] for wait in longest]
    assert {(wait["culprit"], wait["culprit_cgroup"], wait["culprit_file"]) for wait in explained} - {
        (None, None, None)} == {("backup", "/backup", "dump.tar")}
    assert any((finding["victim"], finding["culprit"]) == ("app", "backup")
               for finding in report(folder / "trace")["findings"])
