"""`ioparse live` where its output is no terminal, and its figures beside those of the other views."""
import os
import re
import shutil
import subprocess

import pytest

import support
from support.contexts import Context
from support.traces import MS, S, US, Trace

SAMPLES = support.ROOT / "samples"
UNITS = {"": 1, "%": 0.01, "ns": 1, "us": US, "ms": MS, "s": S, "B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def blocks(*arguments, **options):
    text = support.ioparse("live", "--limit", 0, *arguments, **options).stdout
    return re.split(r"^== .* ==\n", text if isinstance(text, str) else text.decode(), flags=re.M)[1:]


def rows(block, heading):
    """The rows of the block's table that has this heading."""
    for table in block.split("\n\n"):
        lines = [re.split(r"  +", line.strip()) for line in table.splitlines() if "  " in line]
        if lines and heading in lines[0]:
            return [dict(zip(lines[0], line)) for line in lines[1:]]
    return []


def assert_shows(text, value):
    """The text is the value, rounded to its last digit."""
    if value is None or text == "-":
        assert (text, value) == ("-", None)
        return
    bound, digits, unit = re.fullmatch(r"([<>]?)([\d.]+) ?(.*)", text.replace(",", "")).groups()
    last_digit = 10 ** -len(digits.partition(".")[2])
    assert abs(float(digits) - value / UNITS[unit]) <= last_digit * (1 if bound else 0.501), (text, value)


def on_edges(folder):
    """Requests end exactly where intervals do, and several intervals are silent."""
    trace = Trace()
    trace.process(100, "reader")
    for index, start in enumerate([0, 90, 100, 190, 200, 690, 700]):
        trace.request(start * MS, 4 * MS, 6 * MS, sector=800 * index)
    return trace.save(folder)


@pytest.fixture(params=["incident", "stack", "edges", "filtered"])
def selection(request, tmp_path):
    if request.param == "edges":
        return on_edges(tmp_path), "--interval", "100ms"
    if request.param == "filtered":
        return SAMPLES / "incident", "--interval", "300ms", "--start", "3s", "--end", "5s", "--op", "read"
    return SAMPLES / request.param, "--interval", "500ms"


def test_devices_have_the_figures_of_iostat(selection):
    expected = support.view_json("iostat", *selection)["intervals"]
    shown = [row for block in blocks(*selection) for row in rows(block, "DEVICE")]
    assert len(shown) == len(expected) > 3
    for row, other in zip(shown, expected):
        assert row["DEVICE"] == (other["device_name"] or other["device"])
        for heading, key, factor in [("R/s", "r/s", 1), ("W/s", "w/s", 1), ("READ/s", "rkB/s", 1024),
                                     ("WRITE/s", "wkB/s", 1024), ("QUEUE", "queue_ns", 1), ("SERVICE", "service_ns", 1),
                                     ("DEPTH", "aqu-sz", 1), ("BUSY", "%util", 0.01), ("P99", "p99_ns", 1),
                                     ("FLUSH/s", "f/s", 1), ("DISCARD/s", "dkB/s", 1024)]:
            assert_shows(row[heading], other[key] and other[key] * factor)


def assert_same_tally(row, other):
    seconds = (other["end_ns"] - other["start_ns"]) / S
    assert_shows(row["READ/s"], other["disk_read_bytes"] / seconds)
    assert_shows(row["WRITE/s"], other["disk_write_bytes"] / seconds)
    for heading, key in ("IOPS", "iops"), ("MEAN", "mean_ns"), ("P99", "p99_ns"), ("MAX", "max_ns"):
        assert_shows(row[heading], other[key])


def test_parties_have_the_figures_of_top(selection):
    expected = [row for row in support.view_json("top", "--by", "name", "--sort", "wait", *selection)["processes"]
                if row["wait_ns"]]
    shown = [row for block in blocks(*selection) for row in rows(block, "IO%") if row["IO%"] != "0%"]
    assert len(shown) == len(expected) > 3
    for row, other in zip(shown, expected):
        assert row["WHO"].startswith(other["process"])
        assert_same_tally(row, other)
        for heading, key in ("IO%", "wait_percent"), ("DEV%", "device_percent"):
            assert_shows(row[heading], other[key] and other[key] / 100)


def test_files_have_the_figures_of_files():
    expected = support.view_json("files", SAMPLES / "incident", "--interval", "1s")["files"]
    shown = [row for block in blocks(SAMPLES / "incident") for row in rows(block, "FILE")]
    assert [row["FILE"] for row in shown] == [row["title"] for row in expected] != []
    for row, other in zip(shown, expected):
        assert_same_tally(row, other)


def test_waits_have_the_figures_of_waits():
    (block,) = blocks(SAMPLES / "waits", "--interval", "1h")
    expected = support.view_json("waits", SAMPLES / "waits", "--totals")["totals"]
    shown = rows(block, "REASON")
    assert [(row["WHO"], row["REASON"]) for row in shown] == [(row["title"], row["reason"]) for row in expected] != []
    for row, other in zip(shown, expected):
        for heading, key in ("WAITED", "total_ns"), ("WAITS", "count"), ("LONGEST", "max_ns"):
            assert_shows(row[heading], other[key])


def test_a_side_stream_alone_names_files_and_cgroups(tmp_path):
    shutil.copytree(SAMPLES / "waits", tmp_path / "waits", ignore=shutil.ignore_patterns("*.jsonl"))
    (block,) = blocks(tmp_path / "waits", "--interval", "1h")
    assert {"dump.tar", "orders.db-wal"} <= {row["FILE"] for row in rows(block, "FILE")}
    assert "sqlite3 (orders.service)" in [row["WHO"] for row in rows(block, "IO%")]


def test_samples_beyond_the_last_event_do_not_inflate_a_rate(tmp_path):
    trace, context = Trace(), Context(seconds=2)
    trace.process(100, "writer")
    trace.request(0, 0, MS)
    trace.request(S, 0, 10 * MS)
    context.task(100, "writer")
    for second in range(2):
        context.sample(second, {100: dict(write_bytes=100 * 2**20)})
    assert [rows(block, "IO%")[0]["DIRTIED/s"] for block in blocks(context.save(tmp_path, trace))] == ["100 MiB"] * 2


def test_a_finding_is_printed_once_while_it_happens():
    (finding,) = support.report(SAMPLES / "incident")["findings"]
    (second,) = [at for at, block in enumerate(blocks(SAMPLES / "incident")) if "noisy-neighbour" in block]
    assert finding["start_ns"] < (second + 1) * S < finding["end_ns"]


def steady(seconds, errors=()):
    trace = Trace()
    trace.process(100, "reader")
    for index in range(seconds * 5):
        trace.request(index * 200 * MS, 10 * US, MS, sector=index * 800, error=-5 * (index / 5 in errors))
    return trace


def test_a_hang_is_told_before_it_ends(tmp_path):
    trace = steady(2)
    trace.request(2500 * MS, 0, 5 * S, "W")
    shown = blocks(trace.save(tmp_path))
    assert [at for at, block in enumerate(shown) if "overdue" in block] == [3]
    assert "1 request on 8,0 has not completed after 1.50 s." in shown[3]
    assert rows(shown[5], "IO%")[0]["IO%"] == "100%"


def test_old_trouble_does_not_hide_new(tmp_path):
    shown = blocks(steady(900, errors=(15, 805)).save(tmp_path), "--interval", "10s")
    assert [at for at, block in enumerate(shown) if "io-errors" in block] == [1, 80]


def test_lost_events_do_not_read_as_an_idle_disk():
    trace = support.DATA / "drivers/overrun"
    expected = [row["r/s"] is None for row in support.view_json("iostat", trace, "--interval", "100ms")["intervals"]]
    shown = blocks(trace, "--interval", "100ms")
    assert ["figures are unknown" in block for block in shown] == expected and any(expected)
    assert [rows(block, "DEVICE")[0]["R/s"] == "-" for block in shown] == expected


def test_a_damaged_time_does_not_print_for_ever(tmp_path):
    trace = steady(1)
    trace.request(10**7 * S + 5 * MS, 0, MS)
    assert len(blocks(trace.save(tmp_path))) == 3


def test_a_pipe_gives_each_block_as_its_interval_ends():
    with subprocess.Popen([support.IOPARSE, "live", "-", "-n", "2"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as live:
        live.stdin.write(steady(3).encode())
        live.stdin.flush()
        assert re.findall(rb"^== (.*) ==", live.stdout.read(), re.M) == [b"1.000 s", b"2.000 s"]
        assert live.wait() == 0


@pytest.mark.parametrize("arguments, message", [
    ([], "name what to watch"), (["-d", "x", "trace"], "not both"), (["trace", "--waits"], "go with -d"),
    (["trace", "--speed", "0"], "not a number from"), (["trace", "--interval", "0"], "1ms or more")])
def test_mistakes_are_named(arguments, message):
    assert message in support.ioparse("live", *arguments, status=2).stderr


def with_stand_in(folder, script):
    """Returns a copy of ioparse, beside a script that takes iocap's place."""
    shutil.copy(support.IOPARSE, folder)
    (folder / "iocap").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "iocap").chmod(0o755)
    return folder / "ioparse"


def test_the_capture_gets_its_flags_and_is_stopped(tmp_path):
    steady(3).save(tmp_path)
    ioparse = with_stand_in(tmp_path, 'trap "exit 0" TERM; echo $$ "$@" >started; cat trace.bin\n'
                                      "while :; do sleep 0.05; done")
    done = support.run(ioparse, "live", "-d", "one", "-d", "two", "--waits", "-n", 1, cwd=tmp_path)
    pid, *flags = (tmp_path / "started").read_text().split()
    assert flags == "-o - -d one -d two --waits".split()
    assert "reader" in done.stdout and not done.stderr and not os.path.exists(f"/proc/{pid}")


def test_a_failure_of_the_capture_is_shown(tmp_path):
    ioparse = with_stand_in(tmp_path, "echo iocap: it needs root >&2; exit 1")
    assert support.run(ioparse, "live", "-d", "one", status=1).stderr == (
        "iocap: it needs root\nioparse: the capture failed\n")
