"""`ioparse requests`, and through it what all views share: filters, -o, --strict and pipes."""
import os
import resource
import shutil
import signal
import subprocess

import pytest

import support
from support.traces import MS, S, US, Trace

PROMISED_COLUMNS = "id,device,op,sector,sectors,pid,process,queued_ns,queue_ns,service_ns,flush_ns,total_ns,error,state"
THREE_AM = 20_000 * 86400 + 3 * 3600


@pytest.fixture
def saved(tmp_path):
    """Requests 1 to 4 start a second apart and take 3, 1, 4 and 2 ms in the device; 5 never ends."""
    trace = Trace()
    trace.clock(THREE_AM)
    trace.process(10, "postgres")
    trace.process(20, "a-name-that-is-longer"[:15])
    trace.request(0, 10 * US, 3 * MS, "R", 100, pid=10)
    trace.request(1 * S, 10 * US, 1 * MS, "W", 200, pid=20)
    trace.request(2 * S, 10 * US, 4 * MS, "W", 300, pid=10, error=-5)
    trace.request(3 * S, 10 * US, 2 * MS, "D", 400, pid=20, device=(8, 16))
    trace.event(3 * S + 1500 * US, "Q", "R", 500, pid=10)
    return trace.save(tmp_path)


def ids(*arguments, **options):
    lines = support.ioparse("requests", "--format", "csv", *arguments, **options).stdout.splitlines()
    return [int(line.split(",")[0]) for line in lines[1:]]


def test_csv_has_the_promised_columns(saved):
    row = support.view_csv("requests", saved)[2]
    assert [row[name] for name in PROMISED_COLUMNS.split(",")] == [
        "3", "8,0", "write", "300", "8", "10", "postgres", str(2 * S), "10000", "4000000", "", "4010000", "5",
        "completed"]


def test_text_names_the_error_and_has_units(saved):
    row = support.ioparse("requests", saved).stdout.splitlines()[3]
    assert row.split() == "3 2.004010 postgres 10 8,0 W 300 4096 10 us 4 ms - 4.01 ms 1 EIO completed".split()


@pytest.mark.parametrize("flags, wanted", [
    ("", [1, 2, 3, 4, 5]),
    ("--slowest 2", [3, 1]),
    ("--slowest 99", [3, 1, 4, 2, 5]),
    ("--min-latency 2.5ms", [1, 3]),
    ("--unfinished", [5]),
    ("--device 8,16", [4]),
    ("--device 8:16 --device 8,0", [1, 2, 3, 4, 5]),
    ("--pid 20", [2, 4]),
    ("--pid 10,20 --op discard,write", [2, 3, 4]),
    ("--process post*", [1, 3, 5]),
    ("--process a-name-that-is-longer", [2, 4]),
    ("--start 1002ms --end 2.5s", [3]),
    ("--start 03:00:01 --end 03:00:02.5", [2, 3]),
    ("--start 02:59 --end 03:00:01", [1]),
])
def test_ids_are_the_same_under_every_filter(saved, flags, wanted):
    assert ids(saved, *flags.split(), env={**os.environ, "TZ": "UTC"}) == wanted


def test_unfinished_requests_show_their_stage_and_age(saved):
    heading, row = support.ioparse("requests", "--unfinished", saved).stdout.splitlines()
    assert heading.split()[-2:] == ["STAGE", "AGE"] and row.split()[-3:] == ["submitted", "510", "us"]


@pytest.mark.parametrize("flags, cure", [
    ("--device sdz", "8,0 8,16"), ("--process nobody", "ioparse top"), ("--start 1h", "lasts 3")])
def test_a_filter_that_matches_nothing_says_so(saved, flags, cure):
    done = support.ioparse("requests", "--strict", saved, *flags.split(), status=3)
    assert "no-match" in done.stderr and cure in done.stderr


@pytest.mark.parametrize("flags, cure", [
    ("--slowset 3", "--slowest"), ("--slowest 0", "from 1 to"), ("--min-latency fast", "10ms"),
    ("--format xml", "json"), ("--op wirte", "write"), ("--pid postgres", "--process"),
    ("--start 25:00", "03:00:15"), ("--start 2s --end 1s", "later than"), ("--pid " + "1," * 99 + "1", "at most"),
])
def test_wrong_usage_names_the_cure(saved, flags, cure):
    done = support.ioparse("requests", saved, *flags.split(), status=2)
    assert cure in done.stderr and not done.stdout


def test_a_mistyped_command_gets_the_nearest(saved):
    assert "'requests'" in support.ioparse("reqests", saved, status=2).stderr


def test_a_time_of_day_needs_a_clock(tmp_path):
    trace = Trace()
    trace.request(0, US, US)
    assert "wall clock" in support.ioparse("requests", "--start", "03:00", trace.save(tmp_path), status=1).stderr


def test_a_missing_context_is_an_error(saved):
    assert "nowhere.meta.json" in support.ioparse("requests", "--context", "nowhere", saved, status=1).stderr


def test_strict_passes_a_sound_trace_and_fails_a_lossy_one(saved):
    assert not support.ioparse("requests", "--strict", saved).stderr
    assert "event-loss" in support.ioparse("requests", "--strict", support.CASES / "false-match", status=3).stderr


@pytest.mark.parametrize("name", ["t.blktrace.1", "t.meta.json", "link"])
def test_output_never_replaces_an_input(tmp_path, name):
    folder = shutil.copytree(support.CASES / "two-cpus", tmp_path / "copy")
    (folder / "t.meta.json").write_text("{}")
    (folder / "link").symlink_to("t.blktrace.0")
    before = (folder / name).read_bytes()
    assert "another name" in support.ioparse("requests", folder / "t", "-o", folder / name, status=1).stderr
    assert (folder / name).read_bytes() == before


def test_a_failed_write_keeps_the_earlier_file_and_leaves_nothing_else(tmp_path):
    (tmp_path / "rows").write_text("earlier")
    done = support.ioparse("requests", support.CORPUS / "merges", "-o", tmp_path / "rows", status=1,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "rows" in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("rows", "earlier")]


def test_a_closed_pipe_ends_it_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([support.IOPARSE, "requests", support.CORPUS / "merges"], stdout=writing,
                          stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_rows_stream_from_an_open_pipe_and_interrupt_prints_the_rest(saved):
    with subprocess.Popen([support.IOPARSE, "requests", "--format", "csv", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as view:
        view.stdin.write(saved.read_bytes())
        view.stdin.flush()
        assert [view.stdout.readline()[:2] for _ in range(5)] == [b"id", b"1,", b"2,", b"3,", b"4,"]
        view.send_signal(signal.SIGINT)
        assert b"unfinished" in view.stdout.read()
        assert view.wait() == 0
