"""Runs blktrace's tools and fio, and takes records apart, for tests that compare with them."""
import collections
import json

from support import need, records as stored, run
from support.traces import NOTIFY

HAS_CGROUP = 0x100


class Record(stored.Record):
    @property
    def raw(self):
        return stored.encode([self])

    @property
    def is_note(self):
        return bool(self.action >> 16 & NOTIFY)

    @property
    def is_message(self):
        return self.is_note and self.action & 0xff == 2


def records(data):
    return map(Record._make, stored.decode(data))


def set_files(base):
    return sorted(base.parent.glob(f"{base.name}.blktrace.*"))


def save_set(data, base):
    """Deals a merged file's records out to a file for each CPU."""
    cpus = collections.defaultdict(list)
    for record in records(data):
        cpus[record.cpu].append(record.raw)
    for cpu in range(max(cpus) + 1):
        base.with_name(f"{base.name}.blktrace.{cpu}").write_bytes(b"".join(cpus[cpu]))
    return base


def blkparse(*arguments, **options):
    """Its lines, less those that name the input files."""
    output = run(need("blkparse"), *arguments, text=False, **options).stdout
    return [line for line in output.split(b"\n") if not line.startswith(b"Input file")]


def btt(dump):
    return run(need("btt"), "-i", dump, cwd=dump.parent).stdout


def fio_replay(log, *arguments):
    """What fio did with the log, as its JSON describes the job."""
    output = run(need("fio"), "--name=replay", f"--read_iolog={log}", "--output-format=json", *arguments,
                 cwd=log.parent).stdout
    (job,) = json.loads(output[output.index("{"):])["jobs"]
    assert job["error"] == 0
    return job
