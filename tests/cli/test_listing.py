"""Where the listing goes beyond blkparse: its faults, 1.3's flags, pipes, failures and mistakes."""
import os
import pty
import resource
import select
import signal
import struct
import subprocess

import pytest

from support import CASES, CORPUS, IOPARSE, ioparse
from support.peers import HAS_CGROUP, records, save_set
from support.traces import MS, NOTIFY, S, US, Trace

NVME, BFQ = CORPUS / "nvme-random/nvme0n1", CORPUS / "xfs-bfq-splits/vda"


def lines(*arguments, **options):
    return ioparse("-q", *arguments, **options).stdout.splitlines()


def start(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([IOPARSE, *map(str, arguments)], bufsize=0, **options)


def test_help_names_commands_and_flags():
    text = ioparse("--help").stdout
    assert all(word in text for word in ("report TRACE", "export TRACE", "--dump-binary", "Examples:"))
    assert max(map(len, text.splitlines())) <= 100
    assert ioparse("-V").stdout.startswith("ioparse version ")


@pytest.mark.parametrize("flags, advice", [
    (["-q"], "name a trace"), (["-a", "compelte"], "did you mean 'complete'"), (["-A", "xyz"], "hexadecimal"),
    (["-w", "soon"], "START:END"), (["-w", "3:2"], "must end after"), (["-b", "many"], "number of events"),
    (["-S", "x"], "NQRWC"), (["-F", "%S"], "and a comma"), (["-f", r"\q"], "escapes"), (["-f", "%5"], "within a field"),
    (["-f", "%99999S"], "at most"), (["-f", "%u", "t"], "needs -t"), (["-o", "x", "-d", "x", "t"], "same file"),
    (["-o", "x", "-d", "./x", "t"], "same file"), (["--trak-ios"], "did you mean '--track-ios'"),
])
def test_mistakes_get_advice(flags, advice):
    assert advice in ioparse(*flags, status=2).stderr


def test_window_takes_units():
    assert lines("-w", "125ms:250ms", NVME) == lines("-w", "0.125:0.25", NVME) != []


def test_placeholder_messages_are_counted_and_can_be_shown():
    stored = sum(record.is_message for path in BFQ.parent.glob("vda.*") for record in records(path.read_bytes()))
    default = ioparse("-q", BFQ)
    assert " m " not in default.stdout
    assert f"left out {stored} " in default.stderr and "--all-messages" in default.stderr
    for flags in ["--all-messages"], ["-a", "notify"]:
        shown = ioparse("-q", *flags, BFQ)
        assert shown.stdout.count("  m   N ") == stored and not shown.stderr
    assert not ioparse("-a", "complete", BFQ).stderr


def test_real_cgroup_ids(tmp_path):
    trace, cgroup = Trace(), struct.pack("<Q", 0x2_0000_00ab)
    trace.record(1, 0x11 << 16 | HAS_CGROUP | 1, size=512, payload=cgroup)
    trace.record(2, NOTIFY << 16 | HAS_CGROUP | 2, payload=cgroup + b"throttled")
    trace.event(3, "Q")
    first, message, last = lines("-f", r"%g\n", trace.save(tmp_path))
    assert (first, last) == ("ab,2", "0,0") and message.endswith("m   N throttled")


def test_dump_keeps_messages_unless_told(tmp_path):
    for flags, kept in ([], True), (["-M"], False):
        dump = ioparse(*flags, "-d", "-", BFQ, text=False).stdout
        assert any(record.is_message for record in records(dump)) == kept


def test_wall_clock_from_files_and_from_a_dump(tmp_path):
    ioparse("-O", "-d", tmp_path / "dump", CASES / "wall-clock/t")
    for trace in CASES / "wall-clock/t", tmp_path / "dump":
        assert lines("-f", r"%z\n", trace, env={**os.environ, "TZ": "UTC"})[0] == "22:13:30.000000"


def test_direct_issue_is_timed_from_allocation(tmp_path):
    trace = Trace()
    trace.request(1, queue=7 * US, service=90 * US)
    trace.event(MS, "C", sector=64)
    assert lines("-t", "-f", r"%a %u\n", trace.save(tmp_path)) == ["Q -", "G -", "D 7", "C 90", "C -"]
    assert "no request for 1 events" in ioparse("-t", "-v", trace.save(tmp_path)).stderr


def test_tracking_forgets_only_old_requests(tmp_path):
    trace, count = Trace(), 140_000
    for number in range(count):
        trace.event(number * US, "I", sector=8 * number)
    for number in 0, count - 1000:
        trace.event(count * US, "D", sector=8 * number)
    assert lines("-t", "-f", "", "-F", r"D,%u\n", trace.save(tmp_path)) == ["-", "1000"]


@pytest.mark.parametrize("key, order", [("N", "abc"), ("Q", "cba"), ("q", "bac"), ("R", "cab"), ("r", "acb"),
                                        ("W", "bac"), ("w", "bac"), ("C", "cba"), ("c", "bac")])
def test_sorting_processes(tmp_path, key, order):
    trace = Trace()
    for pid, (name, rwbs, count, sectors) in enumerate([("c", "R", 1, 800), ("a", "R", 2, 8), ("b", "W", 3, 16)], 1):
        trace.process(pid, name)
        for number in range(count):
            trace.request(pid * MS + number * 10, 1, 1, rwbs, sectors=sectors, pid=pid)
    assert "".join(line[0] for line in lines("-S", key, "-f", "", trace.save(tmp_path)) if "(" in line) == order


def test_lost_and_unknown_events_are_reported(tmp_path):
    trace = Trace()
    trace.message(1, "iocap: lost 12 events")
    trace.record(2, 0x11 << 16 | 25)
    done = ioparse("-q", trace.save(tmp_path))
    assert done.stdout.endswith("m   N iocap: lost 12 events\n")
    assert "event-loss" in done.stderr and "unknown-action" in done.stderr


def test_an_empty_trace_is_pointed_out():
    assert "no-events" in ioparse(CASES / "no-events/t").stderr


def test_names_and_messages_cannot_steer_a_terminal(tmp_path):
    trace = Trace()
    trace.process(100, b"\x1b[2J\x9b\xc2\x9b\r\n\xc3\xa9")
    trace.request(1, 1, 1)
    trace.message(9, "\x1b]0;title\x07\nforged")
    base = save_set(trace.encode(), tmp_path / "\x1bset")
    for flags in ["-s"], ["-f", r"%C\n"]:
        text = ioparse(*flags, base).stdout
        assert "?[2J" in text and "é" in text and "\nforged" not in text
        assert all(character.isprintable() or character in "\t\n" for character in text)


def test_every_byte_is_screened_wherever_it_is_in_a_message(tmp_path):
    trace, wanted = Trace(), []
    for byte in range(1, 256):
        for place in 0, 7, 8, 10:
            trace.record(1 + len(wanted), NOTIFY << 16 | 2, payload=b"~" * place + bytes([byte]) + b" " * (10 - place))
            shown = chr(byte) if 32 <= byte < 127 else "" if (byte, place) == (10, 10) else "?"
            wanted.append("~" * place + shown + " " * (10 - place))
    assert [line.partition(" N ")[2] for line in lines(trace.save(tmp_path)) if line] == wanted


def test_live_lines_appear_and_interrupt_gives_the_summary():
    trace = Trace()
    trace.request(S, 10, 10, cpu=1)
    with start("-i", "-", stdin=subprocess.PIPE) as process:
        process.stdin.write(trace.encode())
        for action in b"QGDC":
            assert select.select([process.stdout], [], [], 30)[0], "the line waits for more input"
            assert process.stdout.readline().split()[5] == bytes([action])
        process.send_signal(signal.SIGINT)
        assert b"Events (8,0): 4 entries" in process.stdout.read()
    assert process.returncode == 0


def test_closed_pipe_is_quiet_and_the_dump_is_still_whole(tmp_path):
    for flags in [], ["-d", tmp_path / "dump"]:
        with start(*flags, NVME) as process:
            process.stdout.readline()
            process.stdout.close()
            assert process.stderr.read() == b""
        assert process.returncode == 0
    assert (tmp_path / "dump").read_bytes() == ioparse("-d", "-", NVME, text=False).stdout


@pytest.mark.parametrize("flag", ["-o", "-d"])
def test_failed_write_is_an_error_and_keeps_the_old_file(tmp_path, flag):
    assert "No space left" in ioparse(flag, "/dev/full", NVME, status=1).stderr
    (tmp_path / "out").write_text("old")
    done = ioparse(flag, tmp_path / "out", NVME, status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert f"cannot write {tmp_path}/out" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("flag", ["-o", "-d"])
def test_an_input_is_never_overwritten(tmp_path, flag):
    trace = Trace()
    trace.request(1, 1, 1)
    base = save_set(trace.encode(), tmp_path / "t")
    assert "part of the trace" in ioparse(flag, f"{base}.blktrace.0", base, status=1).stderr
    assert (tmp_path / "t.blktrace.0").read_bytes() == trace.encode()


@pytest.mark.parametrize("arguments", [["-d", "-", NVME], ["export", NVME]])
def test_binary_is_not_sent_to_a_terminal(arguments):
    controller, terminal = pty.openpty()
    with start(*arguments, stdout=terminal) as process:
        assert b"binary" in process.stderr.read()
    os.close(controller)
    os.close(terminal)
    assert process.returncode == 2
