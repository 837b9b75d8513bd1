"""Attachments as docs/context-files.md describes them, written and read without the programs' help."""
import struct

from . import records
from .traces import NOTIFY

SIGNATURE = b"iocap-file-1".ljust(16, b"\0")
PID = 0xffffffff


def part(suffix, offset, data, is_last=False):
    return SIGNATURE + struct.pack(">QB", offset, is_last) + suffix.encode() + b"\0" + data


def parts(suffix, data, size=1000):
    return [part(suffix, at, data[at:at + size], suffix == ".meta.json" and at + size >= len(data))
            for at in range(0, len(data), size)]


def note(payload, beside):
    """The record that carries a part through a pipe, at the time of the record `beside` it."""
    return beside._replace(sequence=0, sector=0, size=0, action=NOTIFY << 16, pid=PID, cpu=0, error=0, payload=payload)


def unpack(data):
    """The files attached to a pipe, by suffix, and its other records."""
    files, others = {}, []
    for record in records.decode(data):
        if record.pid != PID:
            others.append(record)
            continue
        assert record.payload.startswith(SIGNATURE)
        (offset,) = struct.unpack_from(">Q", record.payload, 16)
        suffix, content = record.payload[25:].split(b"\0", 1)
        before = files.get(suffix.decode(), b"") if offset else b""
        assert len(before) == offset
        files[suffix.decode()] = before + content
    return files, others
