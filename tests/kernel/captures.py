"""Reads what scenarios leave behind, without the help of ioparse."""
import collections
import re

import support
from support import traces

Record = collections.namedtuple("Record", "sequence time sector size action pid device cpu error payload")
LETTERS = dict(zip((1, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 15), "QMFGRDCPUUIXA"))
CLOCK_NOTE, MESSAGE_NOTE = traces.NOTIFY << 16 | 1, traces.NOTIFY << 16 | 2


def parse(data):
    """Every record, which must all be whole."""
    found, at = [], 0
    while at < len(data):
        magic, *fields, length = traces.HEADER.unpack_from(data, at)
        at += traces.HEADER.size + length
        assert magic == traces.MAGIC and at <= len(data)
        found.append(Record(*fields, data[at - length:at]))
    return found


def records(folder, name="trace"):
    paths = sorted(folder.glob(f"{name}.*blktrace.*"))
    assert paths
    return [record for path in paths for record in parse(
        support.run("zstd", "-dc", path, text=False).stdout if path.suffix == ".zst" else path.read_bytes())]


def has(record, category):
    return bool(record.action >> 16 & category)


def letter(record):
    return None if has(record, traces.NOTIFY) else LETTERS.get(record.action & 0xff)


def events(folder, name="trace"):
    return [record for record in records(folder, name) if letter(record)]


def letters(found):
    return collections.Counter(filter(None, map(letter, found)))


def text(folder, name):
    return (folder / name).read_text()


def status(folder, name):
    return int(text(folder, f"{name}.status"))


def traced_devices(folder, name):
    return re.split(", | and ", re.search(r"^Tracing (.*?)( for |\. )", text(folder, f"{name}.err"), re.M)[1])


def summary(folder, name="iocap"):
    """The events and the losses of the summary's last row."""
    words = re.search(r"^ *Total .*", text(folder, f"{name}.err"), re.M)[0].replace(",", "").split()
    return int(words[1]), int(words[-1])


def kernel_losses(folder):
    return sum(map(int, re.findall(r"(?:overrun|dropped events): (\d+)", text(folder, "kernel.stats"))))


def assert_same_as_blktrace(folder, letters_compared="QMFGRDCIXA"):
    """blktrace starts first, so its events count from iocap's clock note on."""
    def essence(found):
        return collections.Counter(
            (record.action, record.device, record.sector, record.size, record.error, record.payload,
             record.pid if letter(record) == "Q" else None) for record in found
            if (letter(record) or "-") in letters_compared and not has(record, traces.PC))

    ours = records(folder)
    start = min(record.time for record in ours)
    theirs = essence(record for record in records(folder / "peer", "*") if record.time >= start)
    assert theirs and not essence(ours) - theirs and not theirs - essence(ours), (
        essence(ours) - theirs, theirs - essence(ours))
