"""A simulated disk with a first-in, first-out queue, and programs that use it."""
import collections
import heapq
import itertools
import random

from support.traces import MS, S, US, Trace

Io = collections.namedtuple("Io", "pid rwbs sector sectors done")


class Disk:
    """Serves `slots` requests at once. `service` is a time, or a function of the moment and the Io."""

    def __init__(self, service=MS, slots=1, trace=None, device=(8, 0), jitter=0.0, seed=1):
        self.service = service if callable(service) else lambda now, io: service
        self.free, self.device, self.jitter = slots, device, jitter
        self.trace = trace or Trace(device)
        self.random = random.Random(seed)
        self.waiting, self.agenda, self.order = collections.deque(), [], itertools.count()
        self.pids = itertools.count(100)

    def at(self, time, action):
        heapq.heappush(self.agenda, (time, next(self.order), action))

    def event(self, now, action, io):
        self.trace.event(now, action, io.rwbs, io.sector, io.sectors, io.pid, device=self.device)

    def submit(self, now, io):
        self.event(now, "Q", io)
        self.event(now, "G", io)
        self.waiting.append(io)
        self.dispatch(now)

    def dispatch(self, now):
        while self.free and self.waiting:
            self.free -= 1
            io = self.waiting.popleft()
            self.event(now, "D", io)
            service = self.service(now, io) * self.random.lognormvariate(0, self.jitter)
            self.at(now + int(service), lambda later, io=io: self.complete(later, io))

    def complete(self, now, io):
        self.event(now, "C", io)
        self.free += 1
        self.dispatch(now)
        io.done(now)

    def program(self, name, start=0, end=3 * S, depth=1, think=10 * US, every=None, rwbs="R", sectors=8, places=None):
        """Keeps `depth` requests outstanding or, with `every`, submits at that pace whatever happens."""
        pid = next(self.pids)
        places = places or iter(lambda: self.random.randrange(1 << 26) * 8, None)
        self.trace.process(pid, name)

        def submit(now):
            if now < end:
                self.submit(now, Io(pid, rwbs, next(places), sectors, done))

        def done(now):
            if not every:
                self.at(now + think, submit)

        for time in range(start, end, every) if every else range(start, start + depth):
            self.at(time, submit)
        return self

    def run(self):
        while self.agenda:
            time, _, action = heapq.heappop(self.agenda)
            action(time)
        return self.trace


class Array(Disk):
    """An md or dm device that writes `copies` of each block to its disks in turn, and reads one."""

    def __init__(self, disks, copies, device=(9, 0)):
        super().__init__(device=device)
        self.disks, self.copies = disks, copies
        for disk in disks:
            disk.trace, disk.agenda, disk.order, disk.pids = self.trace, self.agenda, self.order, self.pids

    def submit(self, now, io):
        first = io.sector // 8 % (len(self.disks) // self.copies) * self.copies
        left = self.disks[first:first + (1 if io.rwbs == "R" else self.copies)]

        def done(later):
            left.pop()
            if not left:
                self.event(later, "bio C", io)
                io.done(later)

        self.event(now, "Q", io)
        for disk in list(left):
            self.trace.remap(now, io.rwbs, self.device, io.sector, disk.device, io.sector, io.sectors, pid=io.pid)
            disk.submit(now, io._replace(done=done))


def slow_between(start, end, slow, usual=MS):
    return lambda now, io: slow if start <= now < end else usual


def steady(count=200, period=5 * MS, **fields):
    """A healthy trace of scattered 1 ms reads, to plant a fault in."""
    trace = Trace()
    trace.process(100, "app")
    for index in range(count):
        trace.request(index * period, 10 * US, MS, sector=8 + index * 7919 % count * 1024, **fields)
    return trace


def commit(trace, time, flush, sector=1 << 20, **fields):
    """A journal commit: a cache flush of that length, then 100 us of data. Returns when it ended."""
    for action in "QG":
        trace.event(time, action, "FWS", sector, **fields)
    trace.event(time + US, "D", "FN", 0, 0, **fields)
    trace.event(time + US + flush, "C", "FN", 0, 0, **fields)
    trace.event(time + 2 * US + flush, "D", "WS", sector, **fields)
    end = time + 102 * US + flush
    trace.event(end, "C", "WS", sector, **fields)
    trace.event(end, "C", "WS", sector, 0, **fields)
    return end


def through_volume(trace, time, above, service, sector, volume=(253, 0)):
    """A read that spends `above` in a dm device and then `service` in the disk beneath."""
    trace.event(time, "Q", sector=sector, device=volume)
    trace.remap(time + above, "R", volume, sector, trace.device, sector + 2048)
    end = trace.request(time + above, 10 * US, service, sector=sector + 2048)
    trace.event(end + US, "bio C", sector=sector, device=volume)
    return end + US
