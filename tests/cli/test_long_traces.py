"""Traces long enough to be read ahead on a second thread."""
import os
import pty
import re
import subprocess
import time
import tty

import pytest

import support
from support.traces import MS, US, Trace

REQUESTS = 12_000


@pytest.fixture(scope="module")
def records():
    """Writes through a partition, whose remaps have payloads, among messages that fill a batch quickly."""
    trace = Trace()
    for index in range(REQUESTS):
        trace.remap(index * MS, "W", (8, 1), 8 * index, (8, 0), 2048 + 8 * index)
        trace.request(index * MS, 10 * US, 100 * US, "W", 2048 + 8 * index)
        if index % 1000 < 100:
            trace.message(index * MS, "x" * 2000)
    return trace.encode()


def one_cpu():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def test_two_threads_give_what_one_does(records, tmp_path):
    (tmp_path / "t.blktrace.0").write_bytes(records)
    command = "requests", "--format", "csv", "--device", "8,1", tmp_path / "t"
    rows = support.ioparse(*command).stdout
    assert rows.count("completed") == REQUESTS
    assert rows == support.ioparse(*command, preexec_fn=one_cpu).stdout


def test_damage_late_in_the_file_is_still_reported(records, tmp_path):
    (tmp_path / "t.blktrace.0").write_bytes(records[:-10])
    document = support.report(tmp_path / "t")
    assert support.warning_kinds(document) == {"truncated"}
    assert document["devices"][0]["counters"]["writes"] == REQUESTS - 1


def test_a_failed_write_stops_both_threads(records, tmp_path):
    (tmp_path / "t.blktrace.0").write_bytes(records)
    assert "space" in support.ioparse("requests", "-o", "/dev/full", tmp_path / "t", status=1).stderr


def with_pager():
    screen, terminal = pty.openpty()
    tty.setcbreak(terminal)
    return screen, terminal


@pytest.mark.parametrize("command, channel, has_bar", [
    ("-d fifo -i t >file", pty.openpty, True),
    ("requests -o fifo t", pty.openpty, True),
    ("requests -o fifo t", os.pipe, False),
    ("-i t >fifo", pty.openpty, True),
    ("requests t >fifo", pty.openpty, True),
    ("-i t >fifo", with_pager, False),
    ("requests t >fifo", with_pager, False),
])
def test_long_work_shows_a_bar_on_a_terminal_but_not_over_a_pager(records, tmp_path, command, channel, has_bar):
    (tmp_path / "t.blktrace.0").write_bytes(records)
    os.mkfifo(tmp_path / "fifo")
    screen, stderr = channel()
    with subprocess.Popen(["sh", "-c", f'"$0" {command}', support.IOPARSE], cwd=tmp_path, stderr=stderr,
                          preexec_fn=one_cpu) as process, (tmp_path / "fifo").open("rb") as fifo:
        fifo.read(1)
        time.sleep(1.1)  # the full pipe holds the work up
        fifo.read()
    os.write(stderr, b"$")
    shown = b""
    while not shown.endswith(b"$"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(stderr)
    drawn_and_erased = rb"(\r\[#* *\] +\d+%\r?)+\r +\r"
    assert process.returncode == 0 and re.fullmatch((drawn_and_erased if has_bar else b"") + rb"\$", shown), shown
