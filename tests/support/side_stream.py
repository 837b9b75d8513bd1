"""Reads and writes the side stream as docs/side-stream.md describes it, without the product's code."""
import subprocess
from types import SimpleNamespace

INODE = "inode device disk"
SCSI = "disk status sense opcode sector bytes"
KINDS = {
    "start": "features missing cpu_count", "end": "", "lost": "count until_ns",
    "sleep": "stack earlier_ns", "wake": "woken",
    "bio": "bio_device sector bytes categories inode device disk charged",
    "submission": "bio_device sector bytes stack weight",
    "fsync_begin": INODE, "fsync_end": INODE + " error",
    "commit_begin": "number device disk", "commit_end": "number device disk", "log_force": "number device disk",
    "writeback_pass": INODE + " charged", "writeback_begin": INODE + " charged",
    "writeback_end": INODE + " charged pages", "page_wait": INODE + " page", "dirty_inode": INODE,
    "dirty_page": INODE + " page", "dirty_pause": "disk pause_ns dirty_pages limit_pages charged",
    "fork": "other", "exec": "", "exit": "", "cgroup_move": "other",
    "scsi_timeout": SCSI, "scsi_refused": SCSI, "scsi_result": SCSI, "nvme_status": "disk status retries",
    "message": "",
}
HEADER, NAME, STACK, THREAD, TEXT, FIRST_EVENT = 0, 1, 2, 3, 4, 16
IN_INTERRUPT, ALREADY_ASLEEP, AFTER_LOSS, TRACED, ANONYMOUS, DATASYNC = (1 << bit for bit in range(6))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def record(*numbers, text=b""):
    body = b"".join(map(varint, numbers)) + text
    return varint(len(body)) + body


def header(version=1):
    return record(HEADER, version, text=b"iocap-events")


def event(kind, delta_ns, *body, cpu=0, pid=0, flags=0, text=0):
    return record(FIRST_EVENT + list(KINDS).index(kind), delta_ns, cpu, pid, flags, text, *body)


class Bytes:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def number(self):
        number = shift = 0
        while self:
            byte = self.data[self.at]
            number, shift, self.at = number | (byte & 127) << shift, shift + 7, self.at + 1
            if byte < 128:
                break
        return number

    def take(self, length):
        self.at += length
        return self.data[self.at - length:self.at]

    def text(self):
        return self.data[self.at:].decode(errors="replace")


def records(path):
    data = subprocess.check_output(["zstd", "-qdc", path]) if path.suffix == ".zst" else path.read_bytes()
    stream = Bytes(data)
    while stream:
        body = Bytes(stream.take(stream.number()))
        yield body.number(), body


def read_file(path):
    kinds = list(KINDS.items())
    for code, body in records(path):
        if code == HEADER:
            assert (body.number(), body.text()) == (1, "iocap-events")
            time_ns, names, stacks, threads, texts = 0, [None], [None], {}, {-1: ""}
        elif code == NAME:
            names.append(body.text())
        elif code == STACK:
            stacks.append(tuple(names[number] for number in iter(body.number, 0)))
        elif code == THREAD:
            pid = body.number()
            threads[pid] = dict(tgid=body.number(), is_kernel=body.number(), cgroup=names[body.number()],
                                name=body.text())
        elif code == TEXT:
            slot = body.number()
            texts[slot] = body.text()
        else:
            kind, fields = kinds[code - FIRST_EVENT]
            time_ns += body.number()
            found = dict(kind=kind, time_ns=time_ns, cpu=body.number(), pid=body.number(), flags=body.number(),
                         text=texts[body.number() - 1])
            found |= threads.get(found["pid"], dict(tgid=0, is_kernel=0, cgroup=None, name=""))
            for field in fields.split():
                number = body.number()
                found[field] = stacks[number] if field == "stack" else names[number] if field == "charged" else number
            yield SimpleNamespace(**found)


def read(base):
    """All the events of the capture `base`, in time order."""
    paths = sorted(base.parent.glob(base.name + ".events.*"))
    return sorted((found for path in paths for found in read_file(path)), key=lambda found: found.time_ns)


def sleeps(events):
    """Each sleep, with its `wake` and `duration_ns`, which are None if it never ended."""
    found, asleep = [], {}
    for one in events:
        if one.kind == "sleep":
            one.wake = one.duration_ns = None
            found.append(one)
            asleep[one.pid] = one
        elif one.kind == "wake" and (sleep := asleep.pop(one.woken, None)):
            sleep.wake, sleep.duration_ns = one, one.time_ns - sleep.time_ns + sleep.earlier_ns
    return found
