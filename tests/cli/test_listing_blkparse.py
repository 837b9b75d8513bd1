"""The listing and its dump against the installed blkparse, and the tools that read dumps."""
import random
import re
import struct

import pytest

from support import CORPUS, ioparse, need, run
from support.peers import HAS_CGROUP, blkparse, btt, fio_replay, records, save_set, set_files
from support.traces import NOTIFY, PC, S, Trace, device_number

SETS = [path.with_name(path.name.removesuffix(".blktrace.0")) for path in sorted(CORPUS.glob("*/*.blktrace.0"))
        if path.parent.name != "cgroup-ids"]
EXT4, MERGES = CORPUS / "ext4-fsync/sda", CORPUS / "merges/sdb"
EVERY_FIELD = (r"%a %c %C %d %D %e %m %M %n %N %p %P %s %S %t %T|%5a|%-5c|%20C|%40C|%-40C|%-6d|%9D|%4e|%-4m|"
               r"%5M|%7n|%-9N|%7p|%9s|%-12S|%12t|%-12t|%3t|%4T|%-4T|%%|%y\t\r\b\n")
FLAGS = [
    ["-q"], ["-s"], ["-s", "-h"], ["-O"], ["-v", "-M"], ["-b", "7"], ["-w", "0.05"], ["-s", "-w", "0.01:0.4"],
    ["-w", "900:1000"], ["-a", "write"], ["-a", "SYNC", "-a", "discard"], ["-s", "-a", "pc"], ["-A", "c0"],
    ["-f", EVERY_FIELD], ["-F", r"U,%a %U\n", "-F", r"A,%D %S\n", "-f", r"%a\n"],
    ["-f", r"%a\n", "-f", r"%S\n"], ["-w", "0.01:0.02", "-w", "0.4"],
    ["--quiet", "--per-program-stats", "--hash-by-name", "--act-mask=issue", "--stopwatch=0:2", "--batch=9",
     r"--format-spec=D,%S\n"],
]


def name(value):
    return " ".join(value)[:24] if isinstance(value, list) else f"{value.parent.name}/{value.name}"


def listing(*arguments, **options):
    return ioparse(*arguments, text=False, **options).stdout.split(b"\n")


def assert_same(*arguments, **options):
    wanted = blkparse(*arguments, **options)
    assert listing(*arguments, **options) == wanted
    return wanted


def merged(base):
    """As `blktrace -o -` would send it, were it in order."""
    everything = [record for path in set_files(base) for record in records(path.read_bytes())]
    return b"".join(record.raw for record in sorted(everything, key=lambda record: record.time))


def random_set(base, device, seed):
    """Every action with any flags, and numbers that overflow their columns."""
    trace, choose = Trace(device), random.Random(seed)
    for number, process in enumerate(["a", "two words", "a", "x" * 15, "kworker/1:2H"]):
        trace.process(100 + number, process)
    for step in range(1500):
        code, categories, payload = choose.randrange(1, 16), choose.getrandbits(16) & ~(NOTIFY | PC | 0x4000), b""
        if choose.random() < 0.15:
            categories |= PC
            payload = choose.choice([b"", b"\x12\0\0\0\x24\0", bytes(6), b"\1\2", b"\1\0", b"\1\0\0"])
        elif code in (10, 11, 13):
            payload = struct.pack(">Q", choose.getrandbits(choose.choice([3, 31, 32, 40])))
        elif code == 15:
            target = choose.choice([device_number(device), choose.getrandbits(28)])
            payload = struct.pack(">IIQ", choose.getrandbits(28), target, choose.getrandbits(choose.choice([8, 64])))
        trace.record(step * 100 * S + choose.randrange(1, S), categories << 16 | code,
                     choose.getrandbits(choose.choice([1, 20, 40, 64])),
                     choose.choice([0, 100, 512, 1536, 4096, choose.getrandbits(31)]), choose.randrange(100, 107),
                     cpu=choose.choice([0, 1, 2]), error=choose.choice([0, 0, -5, 2]), payload=payload)
        if step % 100 == 1:
            trace.message(step * 100 * S - seed, f"mark {step}", cpu=1, pid=101)
    return save_set(trace.encode(), base)


@pytest.mark.parametrize("base", SETS, ids=name)
def test_every_recording(base):
    assert len(assert_same("-s", "-i", base)) > 100


@pytest.mark.parametrize("flags", FLAGS, ids=name)
def test_flags(flags):
    for base in EXT4, CORPUS / "discard-zeroes/sdb", CORPUS / "errors-requeues/sdb":
        assert_same(*flags, "-i", base)
    assert_same(*flags, "-i", "-", input=merged(EXT4))


@pytest.mark.parametrize("flags", [[], ["-s"], ["-s", "-h"], ["-f", EVERY_FIELD]], ids=name)
def test_unusual_events(tmp_path, flags):
    assert_same(*flags, "-i", random_set(tmp_path / "odd", (259, 1234), seed=1))


def test_several_inputs(tmp_path):
    random_set(tmp_path / "one", (8, 0), seed=1)
    random_set(tmp_path / "two", (8, 16), seed=2)
    assert_same("-D", tmp_path, "-i", "two", "one")
    assert_same("-s", "-D", CORPUS / "stacked", "dm-0", "md0", "nvme0n1", "vda")


def test_events_of_equal_time(tmp_path):
    trace = Trace()
    for step, cpus in enumerate([(0,), (0, 1, 2), (2, 1, 0), (1,), (0, 1, 2), (2,), (0, 0, 1, 1, 2, 2), (0, 1, 2)]):
        for cpu in cpus:
            trace.event(100 + step, "Q", sector=step, cpu=cpu)
    assert_same("-i", save_set(trace.encode(), tmp_path / "ties"))


def test_gaps_in_a_stream_are_skips():
    kept = [record.raw for record in records(merged(MERGES)) if record.is_note or record.sequence % 100 not in (7, 8)]
    assert not assert_same("-b", "100000", "-i", "-", input=b"".join(kept))[-2].startswith(b"Skips: 0 ")


def test_driver_data_is_only_mentioned(tmp_path):
    trace = Trace()
    trace.request(1, 10, 10)
    trace.record(50, 0x4000 << 16 | 17, payload=b"opaque")
    assert b"driver specific data" in assert_same("-i", save_set(trace.encode(), tmp_path / "t"))[-2]


def test_output_file(tmp_path):
    blkparse("-i", EXT4, "-o", tmp_path / "theirs")
    assert not ioparse("-i", EXT4, "-o", tmp_path / "ours").stdout
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


@pytest.mark.parametrize("base", [CORPUS / "known-latency/nullb0", CORPUS / "noisy-neighbour/nullb0"], ids=name)
def test_elapsed_times(base):
    assert re.search(rb" C .*\( *\d+\) \[0\]", b"\n".join(assert_same("-t", "-s", "-i", base)))
    assert_same("-t", "-q", "-F", r"C,%u %8u\n", "-i", base)


def test_elapsed_times_follow_front_merges():
    """blkparse's time for a D without an I is whatever its memory held, so those lines are left out."""
    ours, theirs = ([line for line in lines if b"  D " not in line]
                    for lines in (listing("-t", "-i", MERGES), blkparse("-t", "-i", MERGES)))
    assert ours == theirs


def test_records_with_a_cgroup_id_read_as_those_without(tmp_path):
    def plain(record):
        payload = record.payload[8:] if record.action & HAS_CGROUP else record.payload
        return record._replace(action=record.action & ~HAS_CGROUP, payload=payload).raw

    for base in CORPUS / "cgroup-ids/nvme0n1", CORPUS / "xfs-bfq-splits/vda":
        for path in set_files(base):
            (tmp_path / path.name).write_bytes(b"".join(map(plain, records(path.read_bytes()))))
        assert listing("--all-messages", "-i", base) == blkparse("-i", tmp_path / base.name)


def dumps(folder, *arguments):
    blkparse("-O", "-d", folder / "theirs.bin", *arguments)
    ioparse("-O", "-d", folder / "ours.bin", *arguments)
    return folder / "ours.bin", folder / "theirs.bin"


@pytest.mark.parametrize("flags", [[], ["-a", "complete", "-w", "0.1:0.4"], ["-M"]], ids=name)
def test_dump_holds_the_same_events(tmp_path, flags):
    ours, theirs = ([record.raw for record in records(path.read_bytes()) if not record.is_note]
                    for path in dumps(tmp_path, "-i", EXT4, *flags))
    assert ours and ours == theirs


@pytest.mark.parametrize("base", [EXT4, MERGES, CORPUS / "xfs-bfq-splits/vda"], ids=name)
def test_btt_reads_the_dump(tmp_path, base):
    ours, theirs = map(btt, dumps(tmp_path, "-i", base))
    assert "Q2C" in ours and ours == theirs


def test_iowatcher_reads_the_dump(tmp_path):
    pictures = []
    for dump in dumps(tmp_path, "-i", MERGES):
        run(need("iowatcher"), "-t", dump, "-l", "trace", "-o", dump.with_suffix(".svg"), cwd=tmp_path)
        pictures.append(dump.with_suffix(".svg").read_text())
    assert "Throughput" in pictures[0] and pictures[0] == pictures[1]


def test_fio_replays_the_dump(tmp_path):
    flags = "--ioengine=null", f"--replay_redirect={tmp_path}/disk", "--replay_no_stall=1"
    ours, theirs = ([fio_replay(dump, *flags)[direction]["io_bytes"] for direction in ("read", "write")]
                    for dump in dumps(tmp_path, "-i", MERGES))
    assert all(ours) and ours == theirs
