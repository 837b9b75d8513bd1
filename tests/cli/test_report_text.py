"""How the text report reads."""
import os
import pty
import subprocess

import pytest

from support import CASES, CORPUS, IOPARSE, ioparse
from support.traces import MS, S, Trace

RECORDINGS = sorted(path for folder in (CORPUS, CASES) for path in folder.iterdir() if path.is_dir())


def text_of(trace, *flags):
    return ioparse("report", trace.name, *flags, cwd=trace.parent).stdout


def words_of(trace, *flags):
    return " ".join(text_of(trace, *flags).split())


def on_a_terminal(trace, **environment):
    ours, theirs = pty.openpty()
    inherited = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    with subprocess.Popen([IOPARSE, "report", trace], stdout=theirs, env=inherited | {"TERM": "xterm"} | environment):
        shown = b""
        while b"orphans" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    return shown


@pytest.mark.parametrize("trace", RECORDINGS, ids=lambda path: path.name)
def test_fits_100_columns_and_answers_on_the_first_screen(trace):
    lines = text_of(trace).splitlines()
    assert max(map(len, lines)) <= 100
    assert "Queue or device?" in lines[:12]
    assert not [line for line in lines if "\033" in line or "(null)" in line or "nan" in line.split()]


def test_known_figures_are_shown_with_units(tmp_path):
    trace = Trace()
    trace.process(100, "reader")
    for number in range(4):
        trace.request(number * 40 * MS, 35 * MS, 5 * MS, sector=number * 8)
    words = words_of(trace.save(tmp_path))
    assert "The queue: requests on 8,0 took 40 ms on average, 88% in the queue and 12% in the device." in words
    assert "read 4 25 16 KiB 100 KiB/s 4 KiB 0" in words
    assert "reader 100 4 100% 16 KiB 0 B 40 ms 40 ms" in words


def test_the_filter_is_stated():
    assert "Only process postgres, pid 1 or 2, operation read Trust" in words_of(
        CORPUS / "noisy-neighbour", "--process", "postgres", "--pid", "1,2", "--op", "read")
    assert "Only operation write, from 0.002 s to 0.009 s" in words_of(
        CASES / "flushed-write", "--op", "write", "--start", "2ms", "--end", "9ms")


def test_an_empty_trace_has_no_length():
    assert "no-events: no events Trust" in words_of(CASES / "no-events")


def test_peak_depths_are_not_given_for_a_part_of_the_load():
    assert "(peak " in words_of(CORPUS / "noisy-neighbour")
    assert "(peak " not in words_of(CORPUS / "noisy-neighbour", "--process", "postgres")


def test_a_saved_report_keeps_its_warnings():
    assert "Warnings event-loss:" in words_of(CASES / "false-match")


def test_many_processes_and_unfinished_requests_are_cut_short(tmp_path):
    trace = Trace()
    for pid in range(1, 13):
        trace.process(pid, f"\033[2J{pid}")
        trace.request(pid * MS, 0, MS, sector=pid * 100, pid=pid)
        for action in "QG":
            trace.event(S + pid * MS, action, sector=pid * 100, pid=pid)
    words = words_of(trace.save(tmp_path))
    assert "And 4 more" in words and "And 2 younger" in words and "\033" not in words


def test_young_requests_at_the_end_are_called_normal(tmp_path):
    trace = Trace()
    trace.request(0, 0, S)
    for number in range(1, 6):
        for action in "QGD":
            trace.event(S - MS, action, sector=number * 100)
    words = words_of(trace.save(tmp_path))
    assert "And 2 younger" in words and "as is normal" in words


def test_colour_only_on_a_terminal_that_wants_it():
    assert b"\033[1m" in on_a_terminal(CASES / "two-cpus")
    assert b"\033" not in on_a_terminal(CASES / "two-cpus", NO_COLOR="1")


def test_a_window_inside_a_stall_is_not_called_idle(tmp_path):
    trace = Trace()
    trace.request(0, 0, 3 * S)
    trace.request(6 * S, 0, MS)
    path = trace.save(tmp_path)
    assert "though it had work for 100% of it" in words_of(path, "--start", "1s", "--end", "2s")
    assert "There is no request" in words_of(path, "--start", "4s", "--end", "5s")


@pytest.mark.parametrize("command", [["report"], ["requests"], ["top"], ["explain", "--slowest", "3"]], ids=" ".join)
def test_a_wide_name_takes_the_room_of_an_ascii_name_of_its_width(tmp_path, command):
    def shown(name):
        trace = Trace()
        trace.process(100, name)
        trace.process(200, "other")
        for number in range(4):
            trace.request(number * MS, 9 * MS * number, 9 * MS, sector=number * 100, pid=200 if number % 2 else 100)
        return ioparse(*command, trace.save(tmp_path), env=os.environ | {"LC_ALL": "C.UTF-8"}).stdout
    wide, narrow = "数据库进程", "ten-column"
    assert wide in shown(wide)
    assert shown(wide).replace(wide, narrow) == shown(narrow)
