"""ioparse top."""
import json
import random
import subprocess

import pytest

import support
from support.contexts import Context
from support.traces import MS, S, Trace

MIB = 1 << 20


def top(*arguments):
    return support.view_json("top", *arguments)["processes"]


def column(rows, key):
    return [row[key] for row in rows]


def two_programs():
    """Over a second, `db` reads at random two at a time, and `backup` writes in order."""
    trace = Trace()
    trace.process(10, "db")
    trace.process(20, "backup")
    for i in range(10):
        trace.request(i * 100 * MS, 1 * MS, 1 * MS, "R", 1000 * i, pid=10)
        trace.request(i * 100 * MS + MS, 0, 2 * MS, "R", 1000 * i + 500, pid=10)
        trace.request(i * 100 * MS + 90 * MS, 1 * MS, 9 * MS, "W", 50000 + 128 * i, 128, pid=20)
    return trace


@pytest.fixture
def plain(tmp_path):
    return two_programs().save(tmp_path)


@pytest.fixture
def sampled(tmp_path):
    context = Context()
    context.task(9, "mysqld", user="mysql", cgroup="/db", io_priority="be/0")
    context.task(10, "db", 9, user="mysql", cgroup="/db")
    context.task(20, "backup", user="root", cgroup="/jobs")
    context.task(30, "logger", user="root", cgroup="/jobs")
    context.task(40, "sshd", user="root", cgroup="/")
    context.sample(0, {10: dict(rchar=4 * MIB, read_bytes=MIB), 30: dict(write_bytes=8 * MIB), 40: dict(wchar=90)})
    context.sample(1, {9: dict(syscw=3), 30: dict(write_bytes=4 * MIB, cancelled_write_bytes=MIB)}, exits_missed=True)
    return context.save(tmp_path, two_programs())


def test_each_figure(plain):
    backup, db = top(plain)
    assert db.items() >= dict(pid=10, process="db", reads=20, iops=20, disk_read_bytes=20 * 4096, mean_ns=2 * MS,
                              device_percent=25, wait_ns=30 * MS, wait_percent=3, sequential_percent=0,
                              user=None, write_bytes=None, cache_percent=None).items()
    assert backup.items() >= dict(writes=10, disk_write_bytes=10 * 65536, max_ns=10 * MS, device_percent=75,
                                  wait_ns=100 * MS, sequential_percent=90).items()


@pytest.mark.parametrize("key, first", [("bytes", 20), ("iops", 10), ("read", 10), ("write", 20), ("latency", 20),
                                        ("max", 20), ("device", 20), ("wait", 20)])
def test_sorting(plain, key, first):
    assert column(top(plain, "--sort", key, "--limit", 1), "pid") == [first]


def test_filters_keep_the_share_of_the_whole_device(plain):
    for flags in ("--process", "db"), ("--pid", 10), ("--op", "read"):
        assert column(top(plain, *flags), "device_percent") == [25]
    backup, db = top(plain, "--start", "195ms", "--end", "395ms")
    assert (db["requests"], backup["requests"], backup["wait_ns"]) == (4, 2, 20 * MS)


def test_a_stuck_process_shows_in_every_interval(tmp_path):
    trace = Trace()
    trace.request(0, 0, 3500 * MS)
    rows = top(trace.save(tmp_path), "--interval", "1s")
    assert column(rows, "start_ns") == [0, S, 2 * S, 3 * S]
    assert column(rows, "wait_percent") == [100] * 4
    assert column(rows, "requests") == [0, 0, 0, 1]


def test_a_leap_in_time_does_not_print_for_ever(tmp_path):
    trace = Trace()
    trace.request(0, 0, MS // 2)
    trace.request(10**8 * S, 0, MS // 2)
    assert column(top(trace.save(tmp_path), "--interval", "1ms"), "start_ns") == [0, 10**8 * S]


def test_wait_is_the_union_of_the_requests_lives(tmp_path):
    trace, chance, waiting = Trace(), random.Random(1), set()
    for i in range(3000):
        length = chance.choice([0, 1, 2, 3] * 150 + [900])
        trace.request(4 * i * 1000, 0, length * 1000, sector=8 * i)
        waiting.update(range(4 * i, 4 * i + length))
    assert column(top(trace.save(tmp_path)), "wait_ns") == [len(waiting) * 1000]


def test_a_trace_without_completions_shows_what_was_submitted(tmp_path):
    trace = Trace()
    for i in range(3):
        trace.event(i * MS, "Q", sector=8 * i)
    document = support.view_json("top", trace.save(tmp_path))
    assert document["processes"][0].items() >= dict(requests=3, disk_read_bytes=12288, wait_ns=None).items()
    assert "No completion was recorded" in document["notes"][-1]


@pytest.mark.parametrize("name", ["nvme-random", "merges", "xfs-bfq-splits", "discard-zeroes"])
def test_the_rows_add_up_to_the_kernels_counts(name):
    rows, (counted,) = top(support.CORPUS / name), support.diskstats_change(support.CORPUS / name).values()
    assert [sum(column(rows, key)) for key in ("reads", "writes", "discards")] == [counted[i] for i in (0, 4, 11)]
    assert sum(column(rows, "disk_write_bytes")) == counted[6] * 512
    assert sum(column(top(support.CORPUS / name, "--interval", "7ms"), "wait_ns")) == sum(column(rows, "wait_ns"))


def test_io_through_a_stack_counts_once():
    (job,) = json.loads((support.CORPUS / "stacked/fio.json").read_text())["jobs"]
    (row,) = top(support.CORPUS / "stacked", "--process", "fio")
    assert (row["disk_read_bytes"], row["disk_write_bytes"]) == (job["read"]["io_bytes"], job["write"]["io_bytes"])


def test_samples_name_the_writer_and_join_threads(sampled):
    logger, mysqld, backup = top(sampled)
    assert logger.items() >= dict(process="logger", requests=0, write_bytes=12 * MIB, cancelled_write_bytes=MIB).items()
    assert mysqld.items() >= dict(pid=9, process="mysqld", user="mysql", io_priority="be/0", threads=2, reads=20,
                                  syscw=3, cache_percent=75).items()
    assert backup["write_bytes"] == 0
    assert column(top(sampled, "--pid", 9, "--by", "thread"), "process") == ["db"]
    text = support.ioparse("top", sampled).stdout
    assert "DIRTIED" in text and "all devices" in text and "every exit" in text


@pytest.mark.parametrize("key, first", [("rchar", 9), ("dirtied", 30), ("cancelled", 30), ("wchar", 9)])
def test_sorting_by_samples(sampled, key, first):
    assert top(sampled, "--sort", key)[0]["pid"] == first


@pytest.mark.parametrize("key, values", [("user", ["root", "mysql"]), ("cgroup", ["/jobs", "/db"])])
def test_grouping(sampled, key, values):
    rows = top(sampled, "--by", key)
    assert column(rows, key) == values
    assert (rows[0]["pid"], rows[0]["writes"], rows[0]["write_bytes"]) == (None, 10, 12 * MIB)
    assert values[0].lstrip("/") in support.ioparse("top", sampled, "--by", key).stdout


def test_a_window_takes_its_share_of_a_sample(sampled):
    flags = sampled, "--process", "logger"
    assert column(top(*flags, "--start", "250ms", "--end", "1500ms"), "write_bytes") == [8 * MIB]
    assert column(top(*flags, "--interval", "400ms", "--end", "800ms"), "write_bytes") == pytest.approx(
        [3.2 * MIB] * 2)


def test_a_dump_leaves_out_the_samples_from_before_its_events(tmp_path):
    context, trace = Context(), Trace()
    context.meta.update(dump_reason="signal", start=dict(clock_ns=3 * S))
    for second in range(5):
        context.sample(second, {100: dict(write_bytes=MIB)})
    trace.request(3 * S, 0, MS)
    assert column(top(context.save(tmp_path, trace)), "write_bytes") == [2 * MIB]


def test_text_leaves_out_what_a_plain_trace_cannot_fill(plain):
    assert support.ioparse("top", plain).stdout.split("\n")[0].split() == (
        "PID COMMAND IOPS DISK READ DISK WRITE DISCARD MEAN P99 MAX DEV% IO% SEQ%".split())
    assert "Rows left out: 1" in support.ioparse("top", plain, "--limit", 1).stdout
    assert column(support.view_csv("top", plain), "write_bytes") == ["", ""]


@pytest.mark.parametrize("flags, status, words", [
    (("--by", "user"), 1, "samples.jsonl"), (("--sort", "dirtied"), 1, "samples.jsonl"), (("--by", "x"), 2, "cgroup"),
    (("--sort", "x"), 2, "latency"), (("--interval", "1us"), 2, "1ms"), (("--limit", "x"), 2, "number")])
def test_mistakes(plain, flags, status, words):
    assert words in support.ioparse("top", plain, *flags, status=status).stderr


def test_intervals_come_out_while_the_pipe_is_open():
    with subprocess.Popen(["timeout", "-sKILL", "30", support.IOPARSE, "top", "-", "--interval", "100ms",
                           "--format", "csv"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(two_programs().encode())
        process.stdin.flush()
        assert process.stdout.readline().startswith(b"start_ns,")
        assert process.stdout.readline().startswith(b"0,100000000,10,")
        process.stdin.close()
        process.stdout.read()
    assert process.returncode == 0


def test_text_shows_discards(tmp_path):
    trace = Trace()
    trace.request(0, 0, MS, "D", 0, 6144)
    heading, row = support.ioparse("top", trace.save(tmp_path)).stdout.splitlines()[:2]
    assert row[:heading.index("DISCARD") + len("DISCARD")].endswith("3 MiB")


def test_one_name_in_two_cgroups_or_roles_is_two_parties(tmp_path):
    context, trace = Context(), Trace()
    for pid, name, unit, role in ((1, "java", "shop", {}), (2, "java", "shop", {}), (3, "java", "batch", {}),
                                  (4, "postgres", "db", {}),
                                  (5, "postgres", "db", {"command": "postgres: checkpointer"})):
        context.task(pid, name, cgroup=f"/system.slice/{unit}.service", **role)
        trace.process(pid, name)
        trace.request(pid * MS, 0, MS, "R", 8 * pid, pid=pid)
    context.sample(0)
    capture = context.save(tmp_path, trace)
    rows = support.view_json("top", "--by", "name", capture)["processes"]
    assert [(row["process"], row["cgroup"], row["command"], row["reads"]) for row in rows] == [
        ("java", "/system.slice/shop.service", None, 2), ("java", "/system.slice/batch.service", None, 1),
        ("postgres", "/system.slice/db.service", None, 1),
        ("postgres", "/system.slice/db.service", "postgres: checkpointer", 1)]
    text = support.ioparse("top", capture).stdout
    assert "java (batch.service)" in text and "postgres: checkpointer" in text
    by_cgroup = support.ioparse("top", "--by", "cgroup", capture).stdout
    assert "shop.service" in by_cgroup and "system.slice" not in by_cgroup
