"""A long capture with waits: many threads that each append to a file and sync it, as on ext4."""
from bench.workloads import split_by_cpu, write_repeats
from support.traces import MS, US
from support.waits import DISK, Story, Thread

THREADS = 100
PERIOD = THREADS * MS
JOURNAL = Thread(50, "jbd2/sda-8", is_kernel=True)


def commits(rounds):
    story = Story()
    for number in range(rounds * THREADS):
        time, index = (number + 1) * MS, number % THREADS
        thread, file = Thread(1000 + index, "postgres", f"/db{index % 4}.service"), (100 + index, f"table{index}")
        story.dirty(time - 20 * US, thread, file)
        story.add(time - 10 * US, "fsync_begin", thread, file[0], DISK, DISK)
        story.add(time + US, "page_wait", thread, file[0], 0, DISK, 0)
        story.sleep(time + 2 * US, story.request(time, US, 200 * US, thread, 8 * index, file=file) + US, thread, "page")
        story.add(time + 310 * US, "commit_begin", JOURNAL, 1, DISK, DISK)
        done = story.request(time + 320 * US, US, 200 * US, JOURNAL, 10**6, "WM")
        story.sleep(time + 330 * US, done + US, JOURNAL, "__schedule io_schedule jbd2_journal_commit_transaction")
        story.add(done + 10 * US, "commit_end", JOURNAL, 1, DISK, DISK)
        story.sleep(time + 300 * US, done + 20 * US, thread, "commit", JOURNAL)
        story.add(done + 30 * US, "fsync_end", thread, file[0], DISK, DISK, 0)
    return story


def write_commits(folder, wanted):
    """Writes at least `wanted` side events, and returns how many. Their times are deltas, so a round just repeats."""
    one, two = commits(1), commits(2)
    in_round = len(two.events) - len(one.events)
    rounds = -(-wanted // in_round)
    first = one.encode()
    (folder / "trace.events.0").write_bytes(first + two.encode()[len(first):] * (rounds - 1) + Story.END)
    with open(folder / "trace.blktrace.0", "wb") as file:
        file.write(one.trace.encode())
        write_repeats(file, split_by_cpu(one.trace.encode())[0][1], rounds - 1, PERIOD)
    return rounds * in_round
