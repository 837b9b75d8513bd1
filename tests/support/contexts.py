"""Builds the files that iocap stores beside a trace. docs/context-files.md has the formats."""
import json

from support.traces import S


def diskstats(**counters):
    names = "reads sectors_read writes sectors_written in_flight discards sectors_discarded flushes".split()
    return {**dict.fromkeys(names, 0), **counters}


class Context:
    """Of a capture of sda that began at 0 on the trace's clock."""

    def __init__(self, seconds=10):
        self.sda = {"device": "8,0", "name": "sda", "traced": True, "sectors": 1 << 21,
                    "queue": {"scheduler": "none", "nr_requests": 64},
                    "diskstats": {"start": diskstats(), "end": diskstats(), "completed_while_switching": 0}}
        self.meta = {"start": {"clock_ns": 0, "wall_ns": 0}, "end": {"clock_ns": seconds * S}, "utc_offset_s": 0,
                     "host": "db1", "kernel": "6.1.0", "cpus": 4, "devices": [self.sda]}
        self.samples, self.files = [], []

    def task(self, pid, name, tgid=None, since_ns=0, **fields):
        self.samples.append(dict(type="task", pid=pid, tgid=tgid or pid, since_ns=since_ns, name=name, **fields))

    def sample(self, second, io=(), **fields):
        """`io` maps each pid to what it did in that second."""
        self.samples += [dict(type="io", pid=pid, **counters) for pid, counters in dict(io).items()]
        self.samples.append(dict(type="sample", from_ns=second * S, to_ns=(second + 1) * S, **fields))

    def file(self, number, path, *extents, device="8,0", since_ns=0, **fields):
        self.files.append(dict(type="file", file=number, path=path, device=device, inode=number, size=4096, **fields))
        self.files.append(dict(type="claim", file=number, since_ns=since_ns, extents=extents))

    def holder(self, number, pid, command, descriptor, user="root"):
        self.files.append(dict(type="process", pid=pid, user=user, command=command))
        self.files.append(dict(type="holder", file=number, pid=pid, descriptor=descriptor))

    def save(self, folder, trace):
        """Saves both, and returns the capture's name."""
        heading = {"version": 1, "capture_id": "1"}
        trace.save(folder, "trace.blktrace.0")
        (folder / "trace.meta.json").write_text(json.dumps({"format": "iocap-meta", **heading, **self.meta}))
        for kind, records in ("samples", self.samples), ("files", self.files):
            if records:
                lines = [{"format": f"iocap-{kind}", **heading}, *records]
                (folder / f"trace.{kind}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return folder / "trace"
