"""`waits`, `explain --wait` and the report, on stories whose times and causes are known by construction."""
import json
import random

import pytest

from support import CORPUS, ioparse, report, side_stream, view_csv, view_json
from support.traces import MS, S, US
from support.waits import DISK, INTERRUPT, SLEEP, STACKS, START, Story, Thread

APP, BACKUP = Thread(100, "orders", "/orders.service"), Thread(200, "backup", "/backup")
JBD2, WORKER = Thread(50, "jbd2/sda-8", is_kernel=True), Thread(60, "kworker/u8:1", is_kernel=True)
DATABASE, DUMP = (12, "orders.db"), (13, "dump.tar")


def waits(*arguments):
    return view_json("waits", *arguments)["waits"]


def explained(trace, process="orders"):
    (slowest,) = waits(trace, "--slowest", 1, "--process", process)
    return view_json("explain", trace, "--wait", slowest["id"])["waits"][0]


def serious(trace):
    return [finding for finding in report(trace)["findings"] if finding["severity"] != "info"]


def pick(row, keys):
    return [row[key] for key in keys.split()]


def flood(story, start, dirtier=BACKUP, count=100):
    """A worker writes the dirtier's pages, one request in 10 ms. Returns when the last is done."""
    story.dirty(start - MS, dirtier, DUMP)
    return [story.request(start + i, i * 10 * MS, 10 * MS, WORKER, 10**6 + 256 * i, sectors=256, file=DUMP)
            for i in range(0, count)][-1]


def commit_behind_backup():
    story = Story()
    story.request(2 * MS, 0, MS, APP, 8, file=DATABASE)
    done = flood(story, 10 * MS)
    story.add(4 * MS, "exit", BACKUP)
    story.add(19 * MS, "fsync_begin", APP, DATABASE[0], DISK, DISK)
    story.add(20 * MS, "commit_begin", JBD2, 11, DISK, DISK)
    story.add(21 * MS, "page_wait", JBD2, DUMP[0], 0, DISK, 7)
    story.sleep(21 * MS, done + US, JBD2, "ordered")
    story.add(done + MS, "commit_end", JBD2, 11, DISK, DISK)
    story.sleep(20 * MS, done + 2 * MS, APP, "commit", JBD2)
    return story, done + 2 * MS - 20 * MS


def test_a_wait_has_the_promised_keys(tmp_path):
    story, duration = commit_behind_backup()
    (wait,) = waits(story.save(tmp_path), "--process", "orders")
    assert pick(wait, "id pid process cgroup start_ns duration_ns reason function file waker finished commit") == [
        1, 100, "orders", "/orders.service", 20 * MS, duration, "journal", "jbd2_log_wait_commit", "orders.db",
        "jbd2/sda-8", True, 11]
    assert list(view_csv("waits", tmp_path / "trace")[0]) == list(wait)


def test_the_chain_goes_from_the_fsync_to_the_dirtier(tmp_path):
    trace = commit_behind_backup()[0].save(tmp_path)
    wait = explained(trace)
    assert [pick(link, "kind basis process file") for link in wait["chain"]] == [
        ["thread", "woken-by", "jbd2/sda-8", None], ["wait", "woken-by", "jbd2/sda-8", "dump.tar"],
        ["request", "woken-by", "backup", "dump.tar"], ["neighbour", "overlap", "backup", "dump.tar"]]
    assert wait["chain"][2]["request_ids"] == [view_json("requests", trace)["requests"][-1]["id"]]
    assert pick(wait, "culprit culprit_cgroup culprit_basis") == ["backup", "/backup", "woken-by"]
    text = " ".join(ioparse("explain", trace, "--wait", 1).stdout.split())
    assert "for commit 11 of the journal" in text and "backup, in /backup, dirtied them" in text


def test_the_report_leads_with_that_stall(tmp_path):
    trace = commit_behind_backup()[0].save(tmp_path)
    (finding,) = serious(trace)
    assert pick(finding, "victim culprit culprit_cgroup file reason wait_id") == [
        "orders", "backup", "/backup", "dump.tar", "journal", 1]
    text = ioparse("report", trace).stdout
    assert text.index("orders (orders.service) was blocked") < text.index("Queue or device?")


@pytest.mark.parametrize("frames, reason, limit", [
    ("io_schedule folio_wait_bit_common filemap_fault handle_mm_fault", "read", None),
    ("io_schedule_timeout submit_bio_wait blkdev_issue_flush ext4_sync_file", "flush", None),
    ("xlog_wait_on_iclog xfs_log_force_seq xfs_file_fsync", "journal", None),
    ("wait_transaction_locked.isra.0 add_transaction_credits", "journal", None),
    ("io_schedule rq_qos_wait wbt_wait blk_mq_submit_bio btrfs_sync_log", "throttled", "wbt"),
    ("io_schedule blk_mq_get_tag submit_bio_wait blkdev_issue_flush", "no-tag", None),
    ("schedule_timeout reclaim_throttle shrink_node try_to_free_pages do_swap_page", "reclaim", None),
    ("reclaim_throttle shrink_node reclaim_high mem_cgroup_handle_over_high", "reclaim", "memory.high"),
    ("percpu_rwsem_wait __percpu_down_read mnt_want_write", "frozen", None),
    ("percpu_rwsem_wait __percpu_down_read cgroup_can_fork copy_process", "lock", None),
    ("percpu_rwsem_wait __percpu_down_read ext4_writepages do_writepages vfs_fsync_range", "lock", None),
    ("schedule_preempt_disabled __mutex_lock.constprop.0 btrfs_sync_log", "lock", None),
    ("p9_client_rpc v9fs_file_read_iter vfs_read", "other", None),
])
def test_the_innermost_cause_is_the_reason(tmp_path, frames, reason, limit):
    story = Story()
    story.sleep(MS, 2 * MS, APP, SLEEP + frames)
    assert [pick(wait, "reason limit") for wait in waits(story.save(tmp_path))] == [[reason, limit]]


def test_without_stacks_the_events_give_the_reason(tmp_path):
    story = Story()
    story.sleep(2 * MS, story.request(MS, 0, 5 * MS, APP, 8, "R") + US, APP, None)
    story.add(10 * MS, "dirty_pause", APP, DISK, MS, 1, 1)
    story.sleep(10 * MS, 11 * MS, APP, "? ? ?")
    story.sleep(20 * MS, 21 * MS, APP, None)
    assert [wait["reason"] for wait in waits(story.save(tmp_path))] == ["read", "dirty-limit", "other"]


def test_an_interrupt_leads_to_the_sleepers_own_request(tmp_path):
    story = Story()
    story.request(MS, 0, 4 * MS, BACKUP, 800, "R")
    story.sleep(2 * MS + US, story.request(2 * MS, 0, 5 * MS, APP, 8, "R") + US, APP, "direct")
    trace = story.save(tmp_path)
    (wait,), (_, own) = waits(trace), view_json("requests", trace)["requests"]
    assert pick(wait, "waker request_id") == [None, own["id"]]
    assert explained(trace)["chain"][0]["basis"] == "woken-by"


@pytest.mark.parametrize("stack, untraced", [("dirty", False), ("direct", True)])
def test_a_strangers_completion_is_not_taken_for_a_timer_or_another_disk(tmp_path, stack, untraced):
    story = Story()
    if untraced:
        story.add(MS, "bio", APP, DISK + 16, 8, 4096, 1)
    story.sleep(2 * MS, story.request(MS, 0, 4 * MS, BACKUP, 800, "R") + US, APP, stack)
    assert [wait["request_id"] for wait in waits(story.save(tmp_path))] == [None]


def test_a_bio_that_a_worker_queues_late_was_held_by_io_max(tmp_path):
    story = Story()
    for start in range(MS, 2 * S, 101 * MS):
        done = story.request(start, 0, 100 * US, APP, 8, "R", held=100 * MS, queuer=WORKER)
        story.sleep(start + US, done + US, APP, "direct")
    trace = story.save(tmp_path)
    assert {tuple(pick(wait, "reason limit")) for wait in waits(trace)} == {("throttled", "io.max")}
    assert [pick(finding, "kind victim_cgroup limit") for finding in serious(trace)] == [
        ["throttled", "/orders.service", "io.max"]]


def test_a_freeze_shows_without_a_single_block_event(tmp_path):
    story, freezer = Story(), Thread(300, "snapshot")
    story.sleep(S, 5 * S, APP, "frozen", freezer)
    story.sleep(2 * S, 5 * S, BACKUP, "frozen", freezer)
    trace = story.save(tmp_path)
    (finding,) = serious(trace)
    assert pick(finding, "kind victim culprit reason start_ns end_ns device") == [
        "blocked", "orders", "snapshot", "frozen", S, 5 * S, None]
    assert "backup" in " ".join(finding["evidence"])
    assert "thawed" in ioparse("report", trace, "--format", "html").stdout


def test_a_wait_that_never_ends_lasts_until_the_capture_does(tmp_path):
    story = Story()
    story.sleep(S, None, APP, "frozen")
    trace = story.save(tmp_path, end=20 * S)
    assert [pick(wait, "duration_ns finished waker") for wait in waits(trace)] == [[19 * S, False, None]]
    assert [pick(finding, "severity reason") for finding in serious(trace)] == [["critical", "frozen"]]


def test_a_sleep_from_before_a_dump_keeps_its_length(tmp_path):
    story = Story()
    story.add(0, "sleep", APP, ["__schedule", "vfs_write"], 3 * S, flags=side_stream.ALREADY_ASLEEP)
    story.add(S, "wake", INTERRUPT, APP.pid)
    assert [pick(wait, "start_ns duration_ns") for wait in waits(story.save(tmp_path))] == [[0, 4 * S]]


def test_an_idle_kernel_thread_and_a_lone_writer_are_no_warning(tmp_path):
    story = Story()
    story.sleep(0, 9 * S, Thread(70, "xfsaild/sda", is_kernel=True), "idle")
    done = flood(story, 10 * MS, APP, count=400)
    for start in range(10 * MS, done, 10 * MS):  # A reader dirties nothing, however much it moves.
        story.request(start, 0, MS, BACKUP, 8, "R", 2048)
    for start in range(20 * MS, done - 200 * MS, 200 * MS):
        story.add(start, "dirty_pause", APP, DISK, 199 * MS, 1, 1)
        story.sleep(start, start + 199 * MS, APP, "dirty")
    trace = story.save(tmp_path)
    assert serious(trace) == []
    assert {wait["process"] for wait in waits(trace, "--slowest", 100)} == {"orders"}
    assert [wait["process"] for wait in waits(trace, "--slowest", 1, "--reason", "other")] == ["xfsaild/sda"]


def test_a_small_writer_at_the_dirty_limit_blames_the_large_one(tmp_path):
    story = Story()
    done = flood(story, 10 * MS, count=400)
    for start in range(S, done - 200 * MS, 200 * MS):
        story.add(start, "dirty_pause", APP, DISK, 199 * MS, 1, 1)
        story.sleep(start, start + 199 * MS, APP, "dirty")
    assert [pick(finding, "victim culprit reason") for finding in serious(story.save(tmp_path))] == [
        ["orders", "backup", "dirty-limit"]]


@pytest.mark.parametrize("stack, culprits", [("direct", ["backup"]), (SLEEP + "rpc_wait_bit_killable", [])])
def test_a_locks_holder_is_blamed_only_if_it_waited_for_storage(tmp_path, stack, culprits):
    story = Story()
    story.sleep(MS, 2 * S, BACKUP, stack)
    story.sleep(2 * MS, 2 * S + MS, APP, "lock", BACKUP)
    assert [finding["culprit"] for finding in serious(story.save(tmp_path))] == culprits


def test_a_bulk_job_under_its_limit_is_only_information(tmp_path):
    story = Story()
    for start in range(MS, 2 * S, 101 * MS):
        done = story.request(start, 0, 100 * US, BACKUP, 8, "R", 1024, held=100 * MS, queuer=WORKER)
        story.sleep(start + US, done + US, BACKUP, "direct")
    assert [pick(finding, "kind severity reason") for finding in report(story.save(tmp_path))["findings"]] == [
        ["throttled", "info", "throttled"]]


def test_a_disk_that_stands_still_is_not_the_neighbours_fault(tmp_path):
    story = Story()
    for i in range(32):
        story.request(MS + i, 0, 3 * S + i * US, BACKUP, 10**6 + 256 * i, "R", 256)
    story.sleep(3 * MS, story.request(2 * MS, 0, 3 * S, APP, 8, "R") + US, APP, "direct")
    story.add(2 * S, "scsi_timeout", INTERRUPT, DISK, 0, 0, 0x28, 8, 4096)
    wait = explained(story.save(tmp_path))
    assert wait["culprit"] is None
    assert "A SCSI read at sector 8 timed out" in wait["chain"][-1]["text"]


def test_a_timeout_is_evidence_for_the_stall_that_held_the_application(tmp_path):
    story = Story()
    for start in range(MS, S, 10 * MS):
        story.request(start, 0, MS, APP, 800, "R")
    story.sleep(S + MS, story.request(S, 0, 3 * S, APP, 8, "R") + US, APP, "direct")
    story.add(3 * S, "scsi_timeout", INTERRUPT, DISK, 0, 0, 0x28, 8, 4096)
    (finding,) = serious(story.save(tmp_path))
    assert pick(finding, "kind victim reason") == ["stall", "orders", "read"]
    assert "the driver said: A SCSI read at sector 8 timed out" in " ".join(finding["evidence"])


def test_lost_events_make_a_wait_uncertain_and_lower_trust(tmp_path):
    story = Story()
    story.request(MS, 0, MS, APP, 8)
    story.add(S + 100 * MS, "lost", INTERRUPT, 500, START + 4 * S)
    story.sleep(S, 5 * S, APP, "frozen", flags=side_stream.AFTER_LOSS)
    trace = story.save(tmp_path)
    assert [pick(wait, "duration_ns certain_ns") for wait in waits(trace)] == [[4 * S, 100 * MS]]
    assert serious(trace) == []
    assert report(trace)["trust"]["level"] != "full"


def test_totals_part_threads_by_cgroup_as_they_move(tmp_path):
    story = Story()
    for start, thread in enumerate([APP, APP, APP._replace(cgroup="/batch")]):
        story.sleep(start * S, start * S + (start + 1) * 10 * MS, thread, "lock", BACKUP)
    totals = view_json("waits", story.save(tmp_path), "--totals")["totals"]
    assert [pick(row, "cgroup count total_ns max_ns") for row in totals] == [
        ["/orders.service", 2, 30 * MS, 20 * MS], ["/batch", 1, 30 * MS, 30 * MS]]
    assert len(waits(tmp_path / "trace", "--cgroup", "batch")) == 1
    assert len(waits(tmp_path / "trace", "--min-latency", "15ms")) == 2


def test_names_from_the_kernel_stay_text(tmp_path):
    story, hostile = Story(), Thread(7, "<b>\x1b[2J\udcff", "/a;b\n")
    story.sleep(MS, 2 * S, hostile, SLEEP + "percpu_rwsem_wait vfs_write <script>\udcfe", hostile._replace(pid=8))
    trace = story.save(tmp_path)
    for command in ["waits"], ["explain", "--wait", 1], ["report"], ["stacks"], ["stacks", "--format", "folded"]:
        assert "\x1b" not in ioparse(*command, trace).stdout
    for command in "stacks", "report":
        assert "<b>?" not in ioparse(command, trace, "--format", "html").stdout
    assert json.loads(ioparse("export", "--format", "perfetto", trace).stdout)["traceEvents"]


@pytest.mark.parametrize("seed", range(5))
def test_events_in_any_order_are_survived_and_add_up(tmp_path, seed):
    choose, story = random.Random(seed), Story()
    for _ in range(600):
        time, (thread, other) = choose.randrange(1, 20 * S), choose.choices([APP, BACKUP, JBD2, WORKER, INTERRUPT], k=2)
        kind = choose.choice([*list(side_stream.KINDS)[3:], *["sleep", "request"] * 8])
        if kind == "sleep":
            story.sleep(time, time + choose.randrange(S), thread, choose.choice([*STACKS, None]), other)
        elif kind == "request":
            story.request(time, choose.randrange(S), MS, thread, 8 * choose.randrange(4),
                          choose.choice(["R", "W", "WM"]), file=choose.choice([DUMP, None]),
                          held=choose.choice([0, S]), queuer=other)
        elif kind != "submission":
            story.add(time, kind, thread, *(None if field == "charged" else choose.choice([0, 13, 100, DISK, 2**32 - 1])
                                            for field in side_stream.KINDS[kind].split()))
    trace = story.save(tmp_path)
    listed = waits(trace)
    assert len({wait["id"] for wait in listed}) == len(listed) > 10
    assert sum(row["total_ns"] for row in view_json("stacks", trace, "--of", "waits")["stacks"]) == sum(
        wait["duration_ns"] for wait in listed)
    assert {link["basis"] for wait in report(trace)["waits"]["slowest"] for link in wait["chain"]} <= {
        "woken-by", "overlap"}
    assert ioparse("report", trace, "--format", "html").stdout


def test_a_freeze_has_no_device_in_any_format(tmp_path):
    story = Story()
    story.request(MS, 0, MS, APP, 8)
    story.sleep(S, 5 * S, APP, "frozen", BACKUP)
    for form in "text", "html":
        assert "thawed" in ioparse("report", story.save(tmp_path), "--format", form).stdout


def test_perfetto_has_flows_from_wakers_and_requests(tmp_path):
    trace = commit_behind_backup()[0].save(tmp_path)
    events = json.loads(ioparse("export", "--format", "perfetto", trace).stdout)["traceEvents"]

    def slice_around(point):
        return [event["name"] for event in events if event["ph"] == "X" and event["tid"] == point["tid"]
                and event["ts"] <= point["ts"] < event["ts"] + event["dur"]]

    ends = {event["id"]: event for event in events if event["ph"] == "f"}
    assert [(slice_around(event), slice_around(ends[event["id"]])) for event in events if event["ph"] == "s"] == [
        (["service"], ["write"]), (["wake-up"], ["journal"])]


@pytest.mark.parametrize("command, flag", [(["waits"], "--waits"), (["waits", "--format", "json"], "--waits"),
                                           (["explain", "--wait", 1], "--waits"), (["stacks"], "--call-stacks")])
def test_a_capture_without_waits_gets_one_line_with_the_flag(command, flag):
    done = ioparse(*command, CORPUS / "merges", status=1)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1) and flag in done.stderr


@pytest.mark.parametrize("arguments, status, words", [
    (["explain", "--wait", 99], 1, "no wait 99"), (["explain", "--wait", "x"], 2, "is no ID"),
    (["explain", "--wait", 1, "--slowest", 1], 2, "not both"), (["waits", "--reason", "journl"], 2, "journal"),
    (["waits", "--totals", "--slowest", 1], 2, "not both")])
def test_mistakes_name_the_cure(tmp_path, arguments, status, words):
    assert words in ioparse(*arguments, commit_behind_backup()[0].save(tmp_path), status=status).stderr
