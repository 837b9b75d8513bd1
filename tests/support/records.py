"""Takes version 7 files apart and puts them together again, for tests of the readers."""
import collections
import struct

from . import ioparse
from .traces import HEADER, MAGIC

Record = collections.namedtuple("Record", "magic sequence time sector size action pid device cpu error payload")
QUEUE_READ = 0x110001


def record(time, cpu=0, sequence=1, **fields):
    return Record(MAGIC, sequence, time, 8 * sequence, 4096, QUEUE_READ, 1, 8 << 20, cpu, 0, b"")._replace(**fields)


def byte_order(data):
    """Of records or a network message, for `struct`. The programs write in their machine's, which may be emulated."""
    return ">" if data.startswith(b"eat") else "<"


def decode(data):
    header = struct.Struct(byte_order(data) + HEADER.format[1:])
    records, at = [], 0
    while at < len(data):
        *fields, length = header.unpack_from(data, at)
        at += HEADER.size + length
        records.append(Record(*fields, data[at - length:at]))
    return records


def encode(records):
    return b"".join(HEADER.pack(*item[:-1], len(item[-1])) + item[-1] for item in records)


def encode_wide(records, order="<", version=8):
    """64-byte headers. Payloads are left in the byte order that they have."""
    return b"".join(struct.pack(f"{order}IIQQIIQIIHH12x", MAGIC & ~0xff | version, r.sequence, r.time, r.sector, r.size,
                                r.pid, r.action, r.device, r.cpu, r.error, len(r.payload)) + r.payload for r in records)


def save_set(folder, name, times_by_cpu, pattern="{name}.blktrace.{cpu}", **fields):
    for cpu, times in enumerate(times_by_cpu):
        (folder / pattern.format(name=name, cpu=cpu)).write_bytes(
            encode(record(time, cpu, number, **fields) for number, time in enumerate(times, 1)))
    return folder / name


def listed(*arguments, fields="%T.%9t %D %c %s %a %d %S %N %e %p", **options):
    """The events that ioparse reads, a line each, and what it says on standard error."""
    done = ioparse("-q", "-f", fields + r"\n", *arguments, **{"text": False, **options})
    return done.stdout.decode().splitlines(), done.stderr.decode()
