"""Builds captures with a side stream, from a story of threads, sleeps and requests."""
import collections

from . import side_stream as stream
from .traces import META, READ, S, WRITE, Trace, device_number

Thread = collections.namedtuple("Thread", "pid name cgroup is_kernel", defaults=("/", False))
INTERRUPT = Thread(0, "", None)
DISK = device_number((8, 0))
ALL_FEATURES = 1023
START = S  # on the trace's own clock; the story counts from there

SLEEP = "__schedule schedule "
STACKS = {
    "commit": SLEEP + "jbd2_log_wait_commit ext4_sync_file do_fsync",
    "page": SLEEP + "io_schedule folio_wait_bit_common folio_wait_writeback ext4_sync_file do_fsync",
    "ordered": SLEEP + "io_schedule folio_wait_bit_common folio_wait_writeback jbd2_journal_commit_transaction",
    "direct": SLEEP + "schedule_timeout io_schedule_timeout __iomap_dio_rw ext4_file_read_iter vfs_read",
    "frozen": SLEEP + "percpu_rwsem_wait __percpu_down_read vfs_write",
    "lock": SLEEP + "rwsem_down_write_slowpath down_write chmod_common",
    "dirty": SLEEP + "schedule_timeout io_schedule_timeout balance_dirty_pages generic_perform_write",
    "idle": SLEEP + "schedule_timeout xfsaild kthread",
}


class Story:
    END = stream.event("end", 1)

    def __init__(self, features=ALL_FEATURES):
        self.trace, self.events = Trace(), []
        self.add(0, "start", INTERRUPT, features, 0, 1)

    def add(self, time, kind, thread, *body, flags=0, text="", cpu=0):
        """A string in the body stands for a cgroup, and a list for a stack."""
        flags |= stream.IN_INTERRUPT if thread is INTERRUPT and kind == "wake" else 0
        self.events.append((START + time, kind, thread, body, flags, text, cpu))

    def sleep(self, start, end, thread, stack, waker=INTERRUPT, **wake):
        """It never ends if `end` is None."""
        self.add(start, "sleep", thread, STACKS.get(stack, stack).split() if stack else 0)
        if end is not None:
            self.add(end, "wake", waker, thread.pid, **wake)

    def request(self, time, queue, service, thread, sector, rwbs="W", sectors=8, file=None, held=0, queuer=None):
        """Returns when it completed. `file` is an inode's number and its name."""
        inode, name = file or (0, "")
        bits = (WRITE if "W" in rwbs else READ) | (META if "M" in rwbs else 0)
        self.add(time - 1, "bio", thread, DISK, sector, sectors * 512, bits, inode, DISK, DISK, thread.cgroup,
                 flags=stream.TRACED, text=name)
        queuer = queuer or thread
        self.trace.process(queuer.pid, queuer.name, time=START + time + held)
        return self.trace.request(START + time + held, queue, service, rwbs, sector, sectors, pid=queuer.pid) - START

    def dirty(self, time, thread, file):
        self.add(time, "dirty_page", thread, file[0], 0, DISK, 0)

    def encode(self):
        parts, names, stacks, threads, last = [stream.header()], {}, {}, {}, 0

        def number(value):
            if isinstance(value, list):
                frames = tuple(map(number, value))
                if frames not in stacks:
                    parts.append(stream.record(stream.STACK, *frames))
                return stacks.setdefault(frames, len(stacks) + 1)
            if isinstance(value, str) and value not in names:
                parts.append(stream.record(stream.NAME, text=value.encode(errors="surrogateescape")))
            return names.setdefault(value, len(names) + 1) if isinstance(value, str) else value or 0

        for time, kind, thread, body, flags, text, cpu in sorted(self.events, key=lambda event: event[0]):
            if thread.pid and threads.get(thread.pid % 1024) != thread:
                threads[thread.pid % 1024] = thread
                parts.append(stream.record(stream.THREAD, thread.pid, thread.pid, thread.is_kernel,
                                           number(thread.cgroup), text=thread.name.encode(errors="surrogateescape")))
            if text:
                parts.append(stream.record(stream.TEXT, 0, text=text.encode(errors="surrogateescape")))
            parts.append(stream.event(kind, time - last, *map(number, body), cpu=cpu, pid=thread.pid, flags=flags,
                                      text=bool(text)))
            last = time
        return b"".join(parts)

    def save(self, folder, end=None):
        latest = max([event[0] for event in self.events] + [record[0] for record in self.trace.records]) - START
        self.add(end or latest + 1, "end", INTERRUPT)
        self.trace.clock(1_700_000_000)
        self.trace.save(folder, "trace.blktrace.0")
        (folder / "trace.events.0").write_bytes(self.encode())
        return folder / "trace"
