"""The screen of `ioparse live`, in a real terminal."""
import json
import os
import re
import signal

import pytest

import support
from support import attachments, records
from support.contexts import Context
from support.terminal import Terminal
from support.traces import MS, S, US, Trace

INCIDENT = support.ROOT / "samples/incident"


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.close()


def two_parties(seconds=4, names=("reader", "writer")):
    """In second N, one makes 10 N reads of 2 ms in all, and the other makes 2 writes of 200 ms."""
    trace = Trace()
    trace.process(1, names[0])
    trace.process(2, names[1])
    for second in range(seconds):
        for index in range(10 * (second + 1)):
            trace.request(second * S + index * 5 * MS, 500 * US, 1500 * US, sector=index * 800, pid=1)
        for index in range(2):
            trace.request(second * S + (300 + 300 * index) * MS, 0, 200 * MS, "W", 10**6 + index * 800, 512, pid=2)
    return trace


def test_figures_and_the_heat_map_step_by_interval(terminal, tmp_path):
    terminal.start(two_parties().save(tmp_path), "--paused")
    terminal.shows(r"1\.000 s  every 1.* paused$",
                   r"^8,0 +10 +2 +40 KiB +512 KiB +417 us +34\.6 ms +0\.42 +42% +200 ms$",
                   r"^writer +40% +0 B +512 KiB +2 +96% +200 ms", r"^reader +2% +40 KiB +0 B +10 +4% +2 ms",
                   r"<300 ms\| +▒$", r"<3 ms\| +█$", r"^h Help .* q Quit$")
    terminal.press("s", "s").shows(r"3\.000 s .* paused$", r"^8,0 +30 +2 ", r"<300 ms\| +░░░$", r"<3 ms\| +▓██$")
    terminal.press(*"++++++", "Space").shows(r"ended$", r"<300 ms\| +░{4}$")
    assert terminal.press("q").ends() == 0


def test_the_screen_has_the_figures_of_iostat_and_top(terminal):
    window = INCIDENT, "--start", "5s", "--end", "6s", "--interval", "1s"
    (device,) = support.view_json("iostat", *window)["intervals"]
    patterns = [rf"^sdb +{device['r/s']:.0f} +{device['w/s']:.0f} +{device['rkB/s'] / 1024:.1f} MiB .* "
                rf"{device['queue_ns'] / MS:.0f} ms +{device['service_ns'] / MS:.2f} ms +{device['aqu-sz']:.1f} "]
    patterns += [rf"^{row['process']} +{row['wait_percent']:.0f}% .* {row['iops']:.0f} +{row['device_percent']:.0f}% +"
                 rf"{row['mean_ns'] / MS:.0f} ms"
                 for row in support.view_json("top", "--by", "name", "--limit", 2, *window)["processes"]]
    terminal.start(*window).shows(*patterns)


def test_rows_are_sorted_and_filtered(terminal, tmp_path):
    terminal.start(two_parties().save(tmp_path), "--paused").shows(r"IO%>.*\nwriter.*\nreader")
    terminal.press("Right").shows(r"READ/s>.*\nreader.*\nwriter")
    terminal.press("r").shows(r"READ/s<.*\nwriter.*\nreader")
    terminal.press("I", "<", "Left").shows(r"^WHO<.*\nreader.*\nwriter")
    terminal.press("Left").shows(r"THREADS>$")
    terminal.press("/", "wrq", "BSpace", "Enter").shows('only "wr"', r"THREADS>\nwriter.*\n\n")
    terminal.press("Escape").shows("^reader")
    terminal.press("Tab").shows(r"\[2 Files\]", "record with iocap --files")
    terminal.press("3").shows(r"\[3 Waits\]", "has no waits")
    terminal.press("F1").shows("reverse the order")
    assert terminal.press("q", "F10").ends() == 0


def test_a_finding_appears_and_enter_explains_it(terminal):
    (finding,) = support.report(INCIDENT)["findings"]
    terminal.start(INCIDENT, "--paused", "--speed", 1000).shows("^postgres", r"Findings \(0\)")
    terminal.press("Space").shows("ended$", "warning: While backup kept sdb busy")
    screen = " ".join(terminal.press("Enter").shows("noisy-neighbour", r"^\$ ioparse").split())
    for sentence in finding["summary"], *finding["evidence"], finding["advice"]:
        assert sentence in screen
    terminal.press("q", "2").shows("^/srv/db/orders")


def test_a_resize_shows_more_or_less(terminal):
    terminal.start(support.ROOT / "samples/stack", "--paused").shows("md0 latency", "P99$")
    terminal.press("d", "d").shows("^vda latency.*nvme0n1 latency")
    terminal.resize(170, 50).shows("DISCARD/s$", "md0 latency.*nvme0n1 latency", r"\A(.*\n){49}h Help")
    for size in (20, 6), (2, 2), (45, 12):
        terminal.resize(*size).press("h", "End", "q", "Tab", "End").shows(rf"\A(.*\n){{{size[1] - 1}}}h")
    terminal.resize(80, 24).shows(r"\A(.*\n){23}h Help.*Quit$", "^DEVICE.*P99$")
    assert terminal.press("q").ends() == 0


HOSTILE = b"\x1b[2J\x1b]0;x\x07%n\xff", "数据库\u202e\n"


def test_hostile_names_stay_text(terminal, tmp_path):
    terminal.start(two_parties(names=HOSTILE).save(tmp_path), "--paused")
    terminal.shows(r"^\?\[2J\?\]0;x\?%n\? +2% ", r"^数据库\?{4} {18}40% ", "^DEVICE")
    assert re.search(r"\x1b\[[\d;]*4[26]m", terminal.screen("-e"))


@pytest.mark.parametrize("environment", [dict(NO_COLOR=1), dict(TERM="vt100")])
def test_ascii_without_colour(terminal, tmp_path, environment):
    terminal.start(two_parties(names=HOSTILE).save(tmp_path), "--paused", LC_ALL="C", **environment)
    assert terminal.shows(r"^\?{7} +40% ", r"<3 ms\| +#$", "Quit").isascii()
    assert not re.search(r"\x1b\[([\d;]*;)?[34][0-7][;m]", terminal.screen("-e"))


def test_a_pipe_is_read_while_keys_come_from_the_terminal(terminal, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    first, whole = two_parties(2).encode(), two_parties(4).encode()
    with open(tmp_path / "pipe", "r+b", buffering=0) as pipe:
        terminal.start("-", stdin="pipe")
        pipe.write(first)
        terminal.shows(r"1\.000 s .* live$", "Cgroups need --waits")
        terminal.press("Space").shows("paused$")
        pipe.write(whole[len(first):])
        terminal.press("2").shows(r"1\.000 s .* paused$", "files need a capture with --waits")
        terminal.press("Space").shows(r"3\.000 s .* live$", r"<300 ms\| +░░░$")
        assert terminal.press("q").ends() == 0
    assert terminal.screen().split() == ["FINISHED"]


def test_a_capture_that_starts_slowly_keeps_its_context(terminal, tmp_path):
    trace, meta = Trace(), Context().meta
    trace.clock(8, time=8 * S)
    for second in range(8, 11):
        trace.request(second * S, 0, MS)
    del meta["end"]
    meta.update(format="iocap-meta", version=1, capture_id="1", command_line=["iocap", "--waits"])
    events = records.decode(trace.encode())
    notes = [attachments.note(part, events[0]) for part in attachments.parts(".meta.json", json.dumps(meta).encode())]
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "pipe", "r+b", buffering=0) as pipe:
        pipe.write(records.encode(notes + events))
        terminal.start("-", stdin="pipe").shows("^sda ", "have not come from iocap yet")


def test_it_says_when_it_falls_behind(terminal, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    trace = Trace()
    for index in range(2):
        trace.request(index * 15 * MS, 0, MS)
    first = trace.encode()
    trace.request(25 * MS, 0, MS)
    with open(tmp_path / "pipe", "r+b", buffering=0) as pipe:
        terminal.start("-", "--interval", "10ms", stdin="pipe")
        pipe.write(first)
        terminal.shows("The next interval is \\d+ s late")
        pipe.write(trace.encode()[len(first):])
        terminal.shows(r"Cannot keep up: [\d.]+ s behind")


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0),
                                            (signal.SIGABRT, 128 + signal.SIGABRT)])
def test_a_signal_leaves_the_terminal_as_it_was(terminal, tmp_path, number, status):
    terminal.start(two_parties().save(tmp_path), "--paused").shows("^reader")
    os.kill(terminal.pid(), number)
    assert terminal.ends() == status


def test_an_unknown_terminal_is_named(terminal):
    assert terminal.start(INCIDENT, TERM="no-such-terminal").ends() == 1
    terminal.shows("TERM")
