"""blktrace's records in each layout and packing, sound and damaged, and trace.dat."""
import gzip
import io
import lzma
import random
import struct
import tarfile

import pytest

from support import (CASES, CORPUS, assert_agrees_with_kernel, ioparse, need, only_device, report, run,
                     warning_kinds)
from support.records import decode, encode, encode_wide, listed, record, save_set
from support.traces import NOTIFY, S, Trace

EXT4 = CORPUS / "ext4-fsync"
TRACE_DAT = CORPUS / "four-recorders/trace.dat"
EVENTS = [record(1000 * number, sequence=number) for number in range(1, 3001)]


def zstd(data):
    return run(need("zstd"), input=data, text=False).stdout


PACKERS = {"zst": zstd, "gz": gzip.compress}


def sequences(folder, data, name="t.blktrace.0"):
    (folder / name).write_bytes(data)
    lines, errors = listed("-i", folder / name, fields="%s")
    return [int(line) for line in lines], errors


def without(*numbers):
    return [number for number in range(1, 3001) if number not in numbers]


@pytest.mark.parametrize("case", ["big-endian", "version-8", "wide-dump"])
def test_other_layouts_hold_the_same_events(case):
    assert_agrees_with_kernel(EXT4, CASES / case)
    assert sorted(listed("-i", CASES / case)[0]) == sorted(listed("-i", EXT4)[0])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("version", [7, 8])
@pytest.mark.parametrize("count", [1, 3, 3000])
def test_wide_headers_are_found_however_few(tmp_path, order, version, count):
    assert sequences(tmp_path, encode_wide(EVENTS[:count], order, version)) == (without()[:count], "")


def test_the_layout_may_change_within_a_file(tmp_path):
    assert sequences(tmp_path, encode(EVENTS[:5]) + encode_wide(EVENTS[5:], ">")) == (without(), "")


def test_a_cgroup_id_precedes_the_payload(tmp_path):
    split = record(1, action=0x1010d, payload=struct.pack("<Q", 77) + struct.pack(">Q", 4242))
    (tmp_path / "t").write_bytes(encode([split]))
    assert "X   R 8 / 4242" in ioparse("-i", tmp_path / "t").stdout
    assert_agrees_with_kernel(CORPUS / "cgroup-ids")


def test_the_largest_payloads_survive_the_merge(tmp_path):
    save_set(tmp_path, "t", [[1, 3, 5], [2, 4, 6]], payload=bytes(range(255)) * 257)
    ioparse("-i", tmp_path / "t", "-O", "-d", tmp_path / "dump")
    assert [item.payload for item in decode((tmp_path / "dump").read_bytes())] == [bytes(range(255)) * 257] * 6


def test_a_loss_message_is_a_loss(tmp_path):
    trace = Trace()
    trace.message(trace.request(0, 10, 100) + 1, "iocap: lost 12 events")
    (warning,) = report(trace.save(tmp_path))["warnings"]
    assert warning["kind"] == "event-loss" and "12" in warning["message"]


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_sets_in_several_frames(tmp_path, suffix):
    for path in EXT4.glob("sda.blktrace.*"):
        data = path.read_bytes()
        (tmp_path / f"{path.name}.{suffix}").write_bytes(PACKERS[suffix](data[:1001]) + PACKERS[suffix](data[1001:]))
    assert listed("-i", tmp_path / "sda") == listed("-i", EXT4)


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_pipes(suffix):
    lines, errors = listed("-i", "-", input=PACKERS[suffix](encode(EVENTS)))
    assert len(lines) == 3000 and not errors


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_data_cut_short(tmp_path, suffix):
    found, errors = sequences(tmp_path, PACKERS[suffix](encode(EVENTS))[:-20])
    assert len(found) > 2700 and found == without()[:len(found)] and "truncated" in errors


@pytest.mark.parametrize("suffix", PACKERS)
def test_reading_goes_on_at_the_frame_after_a_damaged_one(tmp_path, suffix):
    first, second, third = (PACKERS[suffix](encode(EVENTS[at:at + 1000])) for at in (0, 1000, 2000))
    found, errors = sequences(tmp_path, first + second[:10] + b"\xff" * (len(second) - 10) + third)
    assert found == without(*range(1001, 2001)) and "damaged" in errors


@pytest.mark.parametrize("case, writes, kind", [("cut-tail", 1, "truncated"), ("payload-past-end", 1, "truncated"),
                                                ("junk-inside", 2, "damaged")])
def test_known_damage(case, writes, kind):
    assert only_device(CASES / case)["counters"]["writes"] == writes
    assert kind in warning_kinds(report(CASES / case))
    ioparse("report", "--strict", CASES / case, status=3)


@pytest.mark.parametrize("before", [0, 1, 1365, 3000])
@pytest.mark.parametrize("junk", [b"x", b"\x07tae", b"\x07t\x07tae" * 50 + b"!", bytes(70_000)], ids=len)
def test_junk_is_skipped_and_placed(tmp_path, before, junk):
    found, errors = sequences(tmp_path, encode(EVENTS[:before]) + junk + encode(EVENTS[before:]))
    assert found == without()
    assert f"offset {48 * before}" in errors and "t.blktrace.0" in errors
    assert f"skipped {len(junk)} bytes" in errors or before == 3000


@pytest.mark.parametrize("damage", [
    lambda item: encode([item])[:20],
    lambda item: encode([item])[:-2] + b"\xff\xff",
    lambda item: encode([item])[:36] + bytes(4000),
    lambda item: encode([item._replace(action=0x1100ee)]),
    lambda item: encode([item._replace(action=NOTIFY << 16 | 9)]),
    lambda item: encode([item._replace(action=0x110101)]),
    lambda item: encode([item._replace(cpu=1 << 30)]),
    lambda item: encode([item._replace(time=1 << 55)]),
], ids="cut length zeroed action note cgroup cpu time".split())
@pytest.mark.parametrize("number", [500, 2990])
def test_a_damaged_record_costs_only_itself(tmp_path, damage, number):
    data = encode(EVENTS[:number - 1]) + damage(EVENTS[number - 1]) + encode(EVENTS[number:])
    found, errors = sequences(tmp_path, data)
    assert found == without(number) and f"offset {48 * (number - 1)}" in errors


def test_a_long_idle_spell_is_not_damage(tmp_path):
    assert sequences(tmp_path, encode([record(S), record(90_000 * S, sequence=2)])) == ([1, 2], "")


def test_one_foreign_file_does_not_spoil_a_set(tmp_path):
    save_set(tmp_path, "t", [[1, 2]])
    (tmp_path / "t.blktrace.1").write_bytes(bytes(100))
    lines, errors = listed("-i", tmp_path / "t")
    assert len(lines) == 2 and "t.blktrace.1: skipped 100 bytes" in errors


def test_empty_files_hold_no_events(tmp_path):
    (tmp_path / "empty").touch()
    for trace in CASES / "no-events", tmp_path / "empty", "-":
        assert warning_kinds(report(trace)) == {"no-events"}


def archive():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.add(CASES / "two-cpus", "two-cpus")
    return packed.getvalue()


@pytest.mark.parametrize("name", ["file", "t.blktrace.0"])
@pytest.mark.parametrize("content, words", [
    (lambda: b"Dear team,\nthe disk was slow at 03:00: see above.\n", "is not a trace"),
    (lambda: b"hi", "is not a trace"),
    (lambda: random.Random(1).randbytes(1_200_000), "is not a trace"),
    (lambda: b"PERFILE2" + bytes(100), "perf script"),
    (lambda: lzma.compress(encode(EVENTS)), "xzcat"),
    (lambda: encode([record(1, magic=0x65617406)]), "version 6"),
    (archive, "tar archive"),
])
def test_what_is_no_trace_gets_one_line(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content())
    done = ioparse("report", tmp_path / name, status=1)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and words in done.stderr and name in done.stderr


def test_trace_dat_holds_what_trace_cmd_prints(tmp_path):
    (tmp_path / "report.txt").write_text(run(need("trace-cmd"), "report", "-t", TRACE_DAT).stdout)
    assert ioparse("-q", "-i", TRACE_DAT).stdout == ioparse("-q", "-i", tmp_path / "report.txt").stdout
    assert_agrees_with_kernel(TRACE_DAT.parent, TRACE_DAT)


def test_trace_dat_compressed_and_piped():
    assert listed("-i", "-", input=gzip.compress(TRACE_DAT.read_bytes(), 1)) == listed("-i", TRACE_DAT)


@pytest.mark.parametrize("length", [12, 3000, 100_000])
def test_a_damaged_trace_dat_is_a_clear_error(tmp_path, length):
    (tmp_path / "trace.dat").write_bytes(TRACE_DAT.read_bytes()[:length])
    done = ioparse("report", tmp_path / "trace.dat", status=1)
    assert done.stderr.count("\n") == 1 and "damaged, cut short" in done.stderr
