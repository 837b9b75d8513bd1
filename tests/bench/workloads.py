"""Large traces for the benchmark, made by repeating a short one so that every lifecycle stays whole."""
import collections
import json
import random
import struct
import tarfile

from support import CORPUS, ROOT
from support.contexts import Context
from support.peers import records
from support.traces import NOTIFY, S, US, Trace

GAP = 100 * US


def split_by_cpu(data):
    """Each CPU's process and clock notes, and its other records."""
    cpus = collections.defaultdict(lambda: ([], []))
    for record in records(data):
        cpus[record.cpu][not record.is_note or record.is_message].append(record)
    return cpus


def write_repeats(file, events, repeats, period):
    """Reads the records as one long integer, so that one addition moves every time and sequence number on."""
    numbered = sum(not event.is_note for event in events)
    steps = b"".join(struct.pack("<4xIQ", 0 if event.is_note else numbered, period).ljust(len(event.raw), b"\0")
                     for event in events)
    body, step = (int.from_bytes(data, "little") for data in (b"".join(event.raw for event in events), steps))
    for _ in range(repeats):
        body += step
        file.write(body.to_bytes(len(steps), "little"))


def tile(data, base, wanted):
    """Writes at least `wanted` events as the set `base`, and returns how many."""
    cpus = split_by_cpu(data)
    times = [event.time for _, events in cpus.values() for event in events]
    period = max(times) - min(times) + GAP
    repeats = -(-wanted // len(times))
    for cpu in range(max(cpus) + 1):
        notes, events = cpus[cpu]
        with open(f"{base}.blktrace.{cpu}", "wb") as file:
            file.write(b"".join(record.raw for record in sorted(notes + events, key=lambda record: record.time)))
            write_repeats(file, events, repeats - 1, period)
    return repeats * len(times)


def describe_files(data, base, count=1000):
    """Context for `ioparse files`: the sectors that the trace touches are shared out among that many files."""
    last = max((record for record in records(data) if record.size and not record.is_note),
               key=lambda record: record.sector)
    device, sectors = f"{last.device >> 20},{last.device & 0xfffff}", last.sector // count + 1
    heading = {"version": 1, "capture_id": "bench", "end": {"clock_ns": 2**62}}
    for record in records(data):
        if record.is_note and record.action & 0xff == 1:
            seconds, nanoseconds = struct.unpack("<II", record.payload)
            heading["start"] = {"clock_ns": record.time, "wall_ns": seconds * S + nanoseconds}
    lines = [{"format": "iocap-files", **heading}]
    for file in range(count):
        lines += [{"type": "file", "file": file, "device": device, "inode": 100 + file, "path": f"/data/{file}"},
                  {"type": "claim", "file": file, "since_ns": 0, "extents": [[file * sectors, sectors]]}]
    base.with_suffix(".meta.json").write_text(json.dumps({"format": "iocap-meta", **heading}))
    base.with_suffix(".files.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def recording(name):
    return b"".join(path.read_bytes() for path in sorted((CORPUS / name).glob("*.blktrace.*")))


def incident(name):
    with tarfile.open(ROOT / "tests/incidents/cases" / name / "capture.tar.xz") as archive:
        return b"".join(archive.extractfile(member).read() for member in archive if ".blktrace." in member.name)


def wide(cpus=128, depth=10_000, requests=100_000):
    """Random reads from a thread on each CPU, with `depth` of them in flight but for the ramps at either end."""
    trace, choose = Trace((259, 0)), random.Random(1)
    for cpu in range(cpus):
        trace.record(0, NOTIFY << 16, pid=1000 + cpu, cpu=cpu, payload=f"worker{cpu}".encode().ljust(16, b"\0"))
    for number, block in enumerate(choose.sample(range(1 << 28), requests)):
        cpu = choose.randrange(cpus)
        service = choose.randrange(depth * US // 2, depth * US * 3 // 2)
        for offset, action in (0, "Q"), (150, "G"), (600, "D"), (600 + service, "C"):
            trace.event((1 + number) * US + offset, action, "R", block * 8, cpu=cpu, pid=1000 + cpu)
    return trace.encode()


def backlog(depth, stride):
    """`depth` reads that are all queued, then all issued, then all completed. A stride of 0 is one sector."""
    trace = Trace()
    for number in range(depth):
        for phase, action in (0, "Q"), (0, "G"), (1, "D"), (2, "C"):
            trace.event((phase * depth + number) * US, action, "R", number * stride)
    return trace.encode()


def steady(depth, requests):
    """Reads and writes in turn, a flush now and then, and `depth` in flight. They complete out of order."""
    trace, choose = Trace(), random.Random(1)
    for number in range(requests):
        trace.request(number * US, 0, choose.randrange(depth * US // 2, depth * US * 3 // 2), "RW"[number % 2],
                      8 * number)
        if number % 100 == 0:
            trace.event(number * US, "D", "FN", 0, 0)
            trace.event((number + 50) * US, "C", "FN", 0, 0)
    return trace.encode()


def reused_blocks(folder, files):
    """A capture in which so many files own the same blocks in turn, and each is written ten times."""
    context, trace = Context(seconds=files), Trace()
    for file in range(files):
        context.file(file, f"/tmp/{file}", [file % 8, 128], since_ns=file * S)
        context.files.append(dict(type="release", file=file, until_ns=(file + 1) * S - 1, extents=[[file % 8, 128]]))
        for write in range(10):
            trace.request(file * S + write * US, 0, US, "W", 8 + 8 * write)
    context.save(folder, trace)


WORKLOADS = {
    "nvme-random": lambda: recording("nvme-random"),
    "merges": lambda: recording("merges"),
    "xfs-bfq-splits": lambda: recording("xfs-bfq-splits"),
    "sqlite-6.1": lambda: incident("healthy-sqlite"),
    "128-cpus": wide,
}
