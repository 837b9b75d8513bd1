"""Large traces for the benchmark, made by repeating a short one so that every lifecycle stays whole."""
import collections
import random
import struct

from support import CORPUS
from support.peers import records
from support.traces import NOTIFY, US, Trace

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


def recording(name):
    return b"".join(path.read_bytes() for path in sorted((CORPUS / name).glob("*.blktrace.*")))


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


WORKLOADS = {
    "nvme-random": lambda: recording("nvme-random"),
    "merges": lambda: recording("merges"),
    "xfs-bfq-splits": lambda: recording("xfs-bfq-splits"),
    "128-cpus": wide,
}
