"""Builds version 7 traces from events written as blkparse shows them."""
import collections
import struct

US, MS, S = 10**3, 10**6, 10**9
HEADER = struct.Struct("<IIQQIIIIIHH")
MAGIC = 0x65617407
READ, WRITE, FLUSH, SYNC, QUEUE, REQUEUE, ISSUE, COMPLETE, FS, PC, NOTIFY, AHEAD, META, DISCARD, _, FUA = (
    1 << bit for bit in range(16))
ACTIONS = {"Q": (1, QUEUE), "M": (2, QUEUE), "F": (3, QUEUE), "G": (4, QUEUE), "S": (5, QUEUE),
           "R": (6, REQUEUE | FS), "D": (7, ISSUE | FS), "C": (8, COMPLETE | FS), "P": (9, QUEUE), "U": (10, QUEUE),
           "I": (12, QUEUE | FS), "X": (13, 0), "A": (15, QUEUE),
           "request M": (2, QUEUE | FS), "bio C": (8, COMPLETE), "request A": (15, QUEUE | FS)}


def device_number(device):
    return device[0] << 20 | device[1]


def categories(rwbs):
    """The bits of a string such as FWFS. FN is a device flush and N a passthrough command."""
    if rwbs == "N":
        return READ | PC
    bits = FLUSH if rwbs[0] == "F" else 0
    operation, *flags = rwbs[bool(bits):]
    bits |= {"R": READ, "N": READ, "W": WRITE, "D": WRITE | DISCARD}[operation]
    return bits | sum({"F": FUA, "A": AHEAD, "S": SYNC, "M": META}[flag] for flag in flags)


class Trace:
    """Collects events in any order, and saves them in time order as one merged file."""

    def __init__(self, device=(8, 0)):
        self.device = device
        self.records = []

    def record(self, time, action, sector=0, size=0, pid=0, device=None, cpu=0, error=0, payload=b""):
        self.records.append((time, sector, size, action, pid, device_number(device or self.device), cpu,
                             error & 0xffff, payload))

    def process(self, pid, name, time=0):
        name = name if isinstance(name, bytes) else name.encode()
        self.record(time, NOTIFY << 16, pid=pid, payload=name.ljust(16, b"\0")[:16])

    def clock(self, seconds, time=0):
        self.record(time, NOTIFY << 16 | 1, payload=struct.pack("<II", seconds, 0))

    def message(self, time, text, **fields):
        self.record(time, NOTIFY << 16 | 2, payload=text.encode(), **fields)

    def event(self, time, action, rwbs="R", sector=0, sectors=8, pid=100, **fields):
        code, bits = ACTIONS[action]
        bits |= categories(rwbs)
        self.record(time, (bits & ~FS if bits & PC else bits) << 16 | code, sector, sectors * 512, pid, **fields)

    def split(self, time, rwbs, sector, remainder, **fields):
        self.event(time, "X", rwbs, sector, remainder - sector, payload=struct.pack(">Q", remainder), **fields)

    def remap(self, time, rwbs, source, source_sector, target, sector, sectors=8, action="A", **fields):
        payload = struct.pack(">IIQ", device_number(source), device_number(target), source_sector)
        self.event(time, action, rwbs, sector, sectors, payload=payload, **{"device": target, **fields})

    def request(self, time, queue, service, rwbs="R", sector=0, sectors=8, error=0, **fields):
        """A plain Q G D C. Returns when it completed."""
        for offset, action in (0, "Q"), (0, "G"), (queue, "D"):
            self.event(time + offset, action, rwbs, sector, sectors, **fields)
        self.event(time + queue + service, "C", rwbs, sector, sectors, error=error, **fields)
        return time + queue + service

    def encode(self):
        sequences, parts = collections.Counter(), []
        for time, sector, size, action, pid, device, cpu, error, payload in sorted(self.records, key=lambda r: r[0]):
            is_note = bool(action >> 16 & NOTIFY)
            sequences[device, cpu] += not is_note
            parts += HEADER.pack(MAGIC, 0 if is_note else sequences[device, cpu], time, sector, size, action, pid,
                                 device, cpu, error, len(payload)), payload
        return b"".join(parts)

    def save(self, folder, name="trace.bin"):
        (folder / name).write_bytes(self.encode())
        return folder / name
