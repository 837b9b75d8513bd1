"""Runs ioparse and its peers on the same files, and prints Markdown tables. See docs/performance.md."""
import argparse
import contextlib
import os
import pathlib
import platform
import re
import shutil
import subprocess
import sys
import tempfile

from bench.measure import in_turn, measure, measure_each
from bench.page import page_cells, scattered
from bench.waits import write_commits
from bench.workloads import WORKLOADS, backlog, describe_files, reused_blocks, steady, tile
from support import BUILD, IOPARSE

TRACE = "trace"
BYTES_PER_EVENT = 52
GROWTH = 10
# How many times as fast as its peer a command must be, by command or by command and workload.
MUST_REACH = {"ioparse -i": 50, "ioparse report": 30, ("ioparse report", "128-cpus"): 20}
# Each of these does the work of the one before it, and one stage more.
STAGES = {"ioparse report": {"Read": ["-O", "-i"], "Track": ["requests", "--end", "0s"], "Views": ["report"]},
          "ioparse -i": {"Read": ["-O", "-i"], "Count": ["--all-messages", "-f", "", "-i"],
                         "Format": ["--all-messages", "-i"]}}
VIEWS = [["-i"], ["-O", "-d", "/dev/null", "-i"], ["report"], ["report", "--format", "html"], ["requests"],
         ["iostat"], ["top"], ["files", "--context", "open"], ["explain", "--slowest", "1"], ["diff", "before.json"],
         ["export", "--op", "write"], ["export", "--format", "fio"], ["export", "--format", "perfetto"],
         ["export", "--format", "parquet"], ["workload"]]


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def table(*titles, words):
    """The first `words` columns are text, and the rest figures."""
    print()
    row(*titles)
    row(*("---" if column < words else "---:" for column in range(len(titles))))


@contextlib.contextmanager
def tiled(data, events, scratch):
    """A folder with the trace. It is written back first, so that the disk is quiet and the cache is full."""
    if shutil.disk_usage(scratch).free < events * BYTES_PER_EVENT * 1.2:
        sys.exit(f"bench: {scratch} has no room for {events:,} events; use --scratch or --events")
    with tempfile.TemporaryDirectory(prefix="bench-", dir=scratch) as name:
        folder = pathlib.Path(name)
        print(f"{tile(data, folder / TRACE, events):,} events", file=sys.stderr)
        for path in folder.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        yield folder


def contests(folder, runs):
    """Our command, the peer's, and what each cost. Dumps go to /dev/null unless btt needs them."""
    def ours(*arguments):
        return measure([IOPARSE, *arguments, TRACE], folder, runs)

    def theirs(*arguments):
        return measure(["blkparse", *arguments, "-i", TRACE], folder)

    yield "ioparse -i", "blkparse", ours("--all-messages", "-i"), theirs()
    yield "ioparse -O -d", "blkparse -O -d", ours("-O", "-d", "/dev/null", "-i"), theirs("-O", "-d", "/dev/null")
    yield "ioparse report", "blkparse -O -d; btt", ours("report"), in_turn(
        theirs("-O", "-d", "dump"), measure(["btt", "-i", "dump"], folder))


def speed(options):
    table("Workload", "Command", "Peer", "Seconds", "CPU seconds", "Peer's seconds", "Times as fast",
          "Must reach", "MB", "Peer's MB", words=3)
    for workload in options.workload or WORKLOADS:
        with tiled(WORKLOADS[workload](), options.events, options.scratch) as folder:
            for command, peer, ours, theirs in contests(folder, options.runs):
                ratio = theirs.seconds / ours.seconds
                must = MUST_REACH.get((command, workload), MUST_REACH.get(command))
                row(workload, f"`{command}`", f"`{peer}`", f"{ours.seconds:.2f}", f"{ours.cpu_seconds:.2f}",
                    f"{theirs.seconds:.1f}", f"{ratio:.1f}", f"{must}{', missed' * (ratio < must)}" if must else "",
                    f"{ours.megabytes:.1f}", f"{theirs.megabytes:.1f}")


def stages(options):
    """With a CPU for each stage, a command would take as long as its slowest. That is the estimate."""
    table("Workload", "Command", "Stages, ns an event", "One thread", "These CPUs", "Estimate with three", words=3)
    for workload in options.workload or WORKLOADS:
        with tiled(WORKLOADS[workload](), options.events, options.scratch) as folder:
            def cost(*arguments):
                return measure([IOPARSE, *arguments], folder, options.runs).seconds * 1e9 / options.events

            for command, steps in STAGES.items():
                sums = [cost(*arguments, TRACE, "--threads", 1) for arguments in steps.values()]
                own = [max(now - before, 0) for before, now in zip([0, *sums], sums)]
                row(workload, f"`{command}`", ", ".join(f"{name} {ns:.0f}" for name, ns in zip(steps, own)),
                    f"{sums[-1]:.0f}", f"{cost(*[*steps.values()][-1], TRACE):.0f}", f"{max(own):.0f}")


@contextlib.contextmanager
def ready_for_views(options, events):
    workload = (options.workload or list(WORKLOADS))[0]
    with tiled(WORKLOADS[workload](), events, options.scratch) as folder:
        describe_files(WORKLOADS[workload](), folder / "open")
        measure([IOPARSE, "report", "--format", "json", "-o", "before.json", TRACE], folder)
        yield folder


def growth(options):
    sizes = options.events, GROWTH * options.events
    with ready_for_views(options, sizes[0]) as short, ready_for_views(options, sizes[1]) as long:
        costs = [measure_each([IOPARSE, *view, TRACE], (short, long), options.runs) for view in VIEWS]
    small, large = (f"{size / 1e6:g}M" for size in sizes)
    table("Command", f"Seconds at {small}", f"at {large}", "Ratio", f"MB at {small}", f"at {large}", "Ratio", words=1)
    for view, (few, many) in zip(VIEWS, costs):
        row(f"`ioparse {' '.join(view)}`", f"{few.seconds:.2f}", f"{many.seconds:.2f}",
            f"{many.seconds / few.seconds:.1f}", f"{few.megabytes:.1f}", f"{many.megabytes:.1f}",
            f"{many.megabytes / few.megabytes:.2f}")


def depth(options):
    depths = 1_000, 10_000, 100_000
    table("Report, ns an event", *(f"{count:,} in flight" for count in depths), "MB at the last", words=1)
    for title, stride in ("At one sector", 0), ("At many sectors", 64):
        costs = []
        for count in depths:
            with tiled(backlog(count, stride), options.events, options.scratch) as folder:
                costs.append(measure([IOPARSE, "report", TRACE], folder, options.runs))
        row(title, *(f"{cost.seconds * 1e9 / options.events:.0f}" for cost in costs), f"{costs[-1].megabytes:.0f}")


def scaling(options):
    """Jobs that are ten times as large in a way other than length: depth, or reuse of the same blocks."""
    def deep(folder, size):
        tile(steady(size, 10 * size), folder / TRACE, 1)

    sizes = [factor * max(options.events // 1000, 10) for factor in (1, GROWTH)]
    table("Command", "Size is", *(f"Seconds at {size:,}" for size in sizes), "Ratio", words=2)
    for make, meaning, views in ((reused_blocks, "files on the same blocks", [["files"]]), (
            deep, "requests in flight", [["export", "--op", "write"], ["export", "--format", "perfetto"]])):
        with tempfile.TemporaryDirectory(prefix="bench-", dir=options.scratch) as name:
            folders = [pathlib.Path(name, str(size)) for size in sizes]
            for folder, size in zip(folders, sizes):
                folder.mkdir()
                make(folder, size)
            for view in views:
                few, many = measure_each([IOPARSE, *view, TRACE], folders, options.runs)
                row(f"`ioparse {' '.join(view)}`", meaning, f"{few.seconds:.2f}", f"{many.seconds:.2f}",
                    f"{many.seconds / few.seconds:.1f}")


def waits(options):
    """Each fsync has 14 side events and 8 block events, and the time of both is charged to the first."""
    views = ["report"], ["waits"], ["stacks"], ["explain", "--wait", "1"]
    with tempfile.TemporaryDirectory(prefix="bench-", dir=options.scratch) as name:
        folders = [pathlib.Path(name, size) for size in ("short", "long")]
        for folder in folders:
            folder.mkdir()
        write_commits(folders[0], max(options.events // GROWTH, 1))
        count = write_commits(folders[1], options.events)
        table("Command", "Million side events a second", "a CPU second", "MB", "MB at a tenth", words=1)
        for view in views:
            few, many = measure_each([IOPARSE, *view, TRACE], folders, options.runs)
            row(f"`ioparse {' '.join(view)}`", f"{count / many.seconds / 1e6:.1f}",
                f"{count / max(many.cpu_seconds, 0.01) / 1e6:.1f}", f"{many.megabytes:.1f}", f"{few.megabytes:.1f}")


def page(options):
    table("Page of", "CPU seconds", "MB of memory", "MB of page", "Slices", "Median ms a window", "of CPU", "at most",
          words=1)
    workloads = {name: WORKLOADS[name] for name in options.workload or ["nvme-random"]}
    for title, make in {**workloads, "20 devices, 12 processes": lambda: scattered(20)}.items():
        with tiled(make(), options.events, options.scratch) as folder:
            row(title, *page_cells(folder, TRACE))


def capture(_):
    print(flush=True)
    if subprocess.run([sys.executable, "-m", "bench.capture_cost"], check=False).returncode:
        sys.exit("bench: the cost of capture could not be measured")


PARTS = {part.__name__: part for part in (speed, stages, growth, depth, scaling, waits, page, capture)}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make bench BENCH_FLAGS=...", description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="only this table; may be repeated")
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="only this one; may be repeated")
    parser.add_argument("--events", type=lambda text: int(float(text)), default=10**7,
                        help=f"in each trace (1e7); growth also takes {GROWTH} times as many")
    parser.add_argument("--runs", type=int, default=5, help="of each of our commands, for a median (5)")
    parser.add_argument("--scratch", type=pathlib.Path, default=BUILD, help="where the traces are made (build)")
    options = parser.parse_args()
    if options.events < 1 or options.runs < 1 or not options.scratch.is_dir():
        parser.error("--events and --runs must be at least 1, and --scratch must be a folder")
    return options


def describe_machine():
    model = re.search(r"^model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    peer = subprocess.run(["blkparse", "-V"], capture_output=True, text=True, check=False).stdout.strip()
    return f"{len(os.sched_getaffinity(0))} CPUs of {model[1] if model else platform.machine()}; {peer}"


def main():
    options = parse_arguments()
    if missing := [program for program in ("time", "blkparse", "btt") if not shutil.which(program)]:
        sys.exit(f"bench: {', '.join(missing)} not installed: run `make deps`")
    print(f"{describe_machine()}; {options.events:,} events.")
    for part in options.part or PARTS:
        PARTS[part](options)


if __name__ == "__main__":
    main()
