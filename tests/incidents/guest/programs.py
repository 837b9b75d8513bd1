"""The applications that recipes run. A client prints each operation's start, duration and outcome."""
import mmap
import os
import random
import sqlite3
import sys
import threading
import time


def serve(operation, pause_s):
    while True:
        start, outcome = time.time(), "ok"
        try:
            operation()
        except (OSError, sqlite3.Error):
            outcome = "failed"
        print(f"{start:.6f} {time.time() - start:.6f} {outcome}", flush=True)
        time.sleep(pause_s)


def commit(path, journal_mode, row_bytes="300"):
    """A client that commits one row at a time to SQLite."""
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(f"pragma journal_mode={journal_mode}; pragma synchronous=full; create table rows(value)")
    serve(lambda: database.execute("insert into rows values(zeroblob(?))", (int(row_bytes),)), 0.03)


def random_reader(path, size):
    """Reads past the page cache, as a database with a cache of its own does."""
    file, buffer = os.open(path, os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, size)
    blocks = os.fstat(file).st_size // size
    return lambda: os.preadv(file, [buffer], random.randrange(blocks) * size)


def lookup(path, kib="16"):
    """A client that reads one random page at a time."""
    serve(random_reader(path, int(kib) << 10), 0.015)


def touch(mib, hot_mib=None):
    """A client that keeps its data in memory, and uses only the first `hot_mib` of it."""
    data, hot_bytes = bytearray(b"x") * (int(mib) << 20), int(hot_mib or mib) << 20

    def request():
        for _ in range(6):
            data[random.randrange(hot_bytes)] = 1
    serve(request, 0.015)


def scan(path, threads, seconds):
    """A batch job that reads with many threads, as fast as it can."""
    def work():
        read = random_reader(path, 128 << 10)
        while time.time() < end:
            read()
    end = time.time() + float(seconds)
    for _ in range(int(threads)):
        threading.Thread(target=work).start()


random.seed(1)
{program.__name__: program for program in (commit, lookup, touch, scan)}[sys.argv[1]](*sys.argv[2:])
