"""Events come out in time order, with ties as blkparse has them, from sets, dumps and live pipes."""
import os
import random
import select
import signal
import struct
import subprocess
import time

import pytest

from support import CASES, CORPUS, IOPARSE, assert_agrees_with_kernel, ioparse, need, report, run, warning_kinds
from support.records import byte_order, decode, encode, encode_wide, listed, record, save_set
from support.traces import MS, NOTIFY, S, US

EXT4 = CORPUS / "ext4-fsync"
FIELDS = "%t %m %c %s"
PROCESS_NOTE = dict(action=NOTIFY << 16, payload=bytes(16))


def by_blkparse(*arguments, **options):
    output = run(need("blkparse"), "-q", "-f", FIELDS + r"\n", *arguments, text=False, **options).stdout
    return [line for line in output.decode().splitlines() if not line.startswith("Input file")]


def dump_by_blkparse(folder, *arguments):
    run(need("blkparse"), "-O", "-d", folder / "dump", *arguments)
    return folder / "dump"


@pytest.mark.parametrize("seed", range(25))
def test_ties_between_files_go_as_in_blkparse(tmp_path, seed):
    chance = random.Random(seed)
    for minor, name in enumerate("ab"):
        for cpu in range(chance.randint(1, 5)):
            records = []
            for number, moment in enumerate(sorted(chance.choices(range(5, 12), k=chance.randint(0, 9))), 1):
                if chance.random() < 0.3:
                    earlier = records[-1].time if records else chance.randint(1, 5)
                    records.append(record(chance.choice([earlier, moment]), cpu, **PROCESS_NOTE))
                records.append(record(moment, cpu, number, device=8 << 20 | minor))
            (tmp_path / f"{name}.blktrace.{cpu}").write_bytes(encode(records))
    names = "-i", "a", "-i", "b"
    assert listed(*names, fields=FIELDS, cwd=tmp_path)[0] == by_blkparse(*names, cwd=tmp_path)


@pytest.mark.parametrize("notes", [1, 2000])
def test_late_notes_at_the_top_do_not_hold_a_file_back(tmp_path, notes):
    save_set(tmp_path, "t", [[10, 12], [11, 13]])
    path = tmp_path / "t.blktrace.1"
    path.write_bytes(encode([record(99, 1, **PROCESS_NOTE)] * notes) + path.read_bytes())
    assert [int(line) for line in listed("-i", path, fields="%t")[0]] == [0, 1, 2, 3]


def test_ties_in_a_pipe_go_as_in_blkparse():
    data = encode([record(1, 0, 1), record(2, 0, 2), record(5, 0, 3), record(5, 0, 1, device=7 << 20),
                   record(3, 1, 1), record(5, 1, 2)])
    assert listed("-i", "-", fields=FIELDS, input=data)[0] == by_blkparse("-i", "-", input=data)


def test_whole_files_one_after_another_are_sorted(tmp_path):
    (tmp_path / "all").write_bytes(b"".join(path.read_bytes() for path in sorted(EXT4.glob("sda.blktrace.*"))))
    assert_agrees_with_kernel(EXT4, tmp_path / "all")
    assert sorted(ioparse("-q", "-i", tmp_path / "all").stdout.splitlines()) == sorted(
        ioparse("-q", "-i", EXT4).stdout.splitlines())


def times_of(folder, records):
    (folder / "stream").write_bytes(encode(records))
    errors = ioparse("-i", folder / "stream", "-O", "-d", folder / "dump").stderr
    dump = (folder / "dump").read_bytes()
    return [when for when, in struct.iter_unpack(byte_order(dump) + "8xQ32x", dump)], errors


@pytest.fixture(scope="module")
def long_trace():
    """More events than are held at first, on two CPUs in turn."""
    first = record(0)
    return [(*first[:2], 10 * US * number, *first[3:8], number % 2, 0, b"") for number in range(300_000)]


def test_a_long_stream_of_chunks_is_sorted(tmp_path, long_trace):
    chunks = [item for at in range(0, 300_000, 40_000) for cpu in (1, 0) for item in long_trace[at + cpu:at + 40_000:2]]
    assert times_of(tmp_path, chunks) == ([item[2] for item in long_trace], "")


@pytest.mark.parametrize("chunk", [60_000, 300_000])
def test_a_large_file_is_sorted_however_late_its_chunks(tmp_path, long_trace, chunk):
    late = [item[:8] + (2, 0, b"note") for item in long_trace[:5]]
    chunks = [item for at in range(0, 300_000, chunk) for cpu in (0, 1) for item in long_trace[at + cpu:at + chunk:2]]
    head = encode(chunks[:200_000])
    (tmp_path / "all").write_bytes(head + b"junk" + encode(chunks[200_000:] + late))
    errors = ioparse("-i", tmp_path / "all", "-O", "-d", tmp_path / "dump").stderr
    assert [item.time for item in decode((tmp_path / "dump").read_bytes())] == sorted(
        item[2] for item in long_trace + late)
    assert errors.count("\n") == 1 and f"skipped 4 bytes at offset {len(head)} " in errors


def test_what_comes_too_late_is_kept_and_reported(tmp_path, long_trace):
    times, errors = times_of(tmp_path, [*long_trace, long_trace[1]])
    assert len(times) == 300_001 and "out-of-order" in errors and "CPU 1" in errors


def test_a_dump_keeps_its_names_and_its_wall_clock(tmp_path):
    dump = dump_by_blkparse(tmp_path, "-i", EXT4 / "sda")
    assert ioparse("requests", "--format", "csv", dump).stdout.count("fio") == ioparse(
        "requests", "--format", "csv", EXT4).stdout.count("fio") > 0
    assert_agrees_with_kernel(EXT4, dump)
    assert not report(dump)["warnings"]
    (ours, *_), (original, *_) = (listed("-i", trace, fields="%z")[0] for trace in (dump, EXT4))
    assert ours[:11] == original[:11]


def test_times_from_before_zero_in_a_dump(tmp_path):
    (tmp_path / "dump").write_bytes(encode(record(moment % 2**64, sequence=number) for number, moment in
                                           enumerate([0, 7, -30 * MS, -20 * MS, 9], 1)))
    lines, errors = listed("-i", tmp_path / "dump", fields="%t")
    assert [int(line) for line in lines] == [0, 7, 7, 7, 9] and "2 events too late" in errors


def test_a_set_dumped_once_for_each_file_is_counted_once(tmp_path):
    files = sorted(EXT4.glob("sda.blktrace.*"))
    dump = dump_by_blkparse(tmp_path, *files)
    (tmp_path / "text").write_text(run("blkparse", *files).stdout)
    for trace in dump, tmp_path / "text":
        assert_agrees_with_kernel(EXT4, trace)
        assert warning_kinds(report(trace)) == {"duplicate-events"}
    assert len(listed("-i", dump)[0]) == 4 * len(listed("-i", EXT4)[0])


def test_a_set_named_with_its_own_dump_or_text_is_reported(tmp_path):
    (tmp_path / "text").write_text(run(need("blkparse"), EXT4 / "sda").stdout)
    for copy in dump_by_blkparse(tmp_path, EXT4 / "sda"), tmp_path / "text":
        (message,) = (item["message"] for item in report(EXT4, copy)["warnings"] if item["kind"] == "duplicate-events")
        assert str(copy) in message and "sda.blktrace." in message
    assert "duplicate-events" not in warning_kinds(report(EXT4, CORPUS / "merges"))


def test_equal_events_without_sequence_numbers_are_not_duplicates(tmp_path):
    (tmp_path / "t").write_bytes(encode([record(5, sequence=0, sector=8)] * 2))
    assert report(tmp_path / "t")["devices"][0]["bios"]["queued"] == 2


def test_a_set_and_a_merged_file_are_merged(tmp_path):
    (tmp_path / "dump").write_bytes(encode([record(11, 3), record(14, 3, 2)]))
    lines, _ = listed("-i", save_set(tmp_path, "t", [[10, 13], [12]]), "-i", tmp_path / "dump", fields="%t")
    assert [int(line) for line in lines] == [0, 1, 2, 3, 4]


@pytest.fixture
def live():
    with subprocess.Popen([IOPARSE, "-q", "-f", r"%c %s\n", "-i", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, bufsize=0) as process:
        yield process
        process.kill()


def next_lines(process, count):
    """The pipe stays open, so a reader that waited for more would time out."""
    lines = []
    while len(lines) < count:
        assert select.select([process.stdout], [], [], 30)[0]
        lines.append(process.stdout.readline().decode().strip())
    return lines


def test_a_live_pipe_is_sorted_while_a_cpu_is_idle(live):
    live.stdin.write(encode([record(5 * S + 20, 0, 1), record(5 * S + 40, 0, 2)]))
    time.sleep(0.05)
    live.stdin.write(encode([record(5 * S + 10, 1, 1), record(5 * S + 30, 1, 2)]))
    assert next_lines(live, 4) == ["1 1", "0 1", "1 2", "0 2"]
    live.stdin.write(encode([record(7 * S, 0, 3)]))
    assert next_lines(live, 1) == ["0 3"]


def test_records_may_arrive_a_few_bytes_at_a_time(live):
    data = encode_wide([record(number, 0, number, payload=b"abc") for number in (1, 2, 3)], version=7)
    for at in range(0, len(data), 7):
        live.stdin.write(data[at:at + 7])
        time.sleep(0.005)
    assert live.communicate() == (b"0 1\n0 2\n0 3\n", b"")


def test_live_text_is_not_held(live):
    live.stdin.write(b"8,0 2 1 0.0 7 Q R 8 + 8 [a]\n8,0 2 2 0.")
    assert next_lines(live, 1) == ["2 1"]


def test_an_interrupt_ends_a_quiet_pipe(live):
    live.stdin.write(encode([record(1)]))
    assert next_lines(live, 1) == ["0 1"]
    live.stdin.write(encode([record(2, 0, 2), record(3, 0, 3)])[:-10])
    live.send_signal(signal.SIGINT)
    live.wait(30)
    assert (live.stdout.read(), live.stderr.read()) == (b"0 2\n", b"")


def test_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    records = decode((CASES / "flushed-write/t.blktrace.0").read_bytes())
    with subprocess.Popen([IOPARSE, "-q", "-i", tmp_path / "fifo"], stdout=subprocess.PIPE, text=True) as process:
        (tmp_path / "fifo").write_bytes(encode(records))
        assert process.communicate(timeout=30)[0] == ioparse("-q", "-i", CASES / "flushed-write").stdout
