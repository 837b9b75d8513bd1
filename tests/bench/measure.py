"""Times a command and takes its peak memory."""
import collections
import subprocess
import sys
import tempfile
import time

Cost = collections.namedtuple("Cost", "seconds cpu_seconds megabytes")


def run_once(command, folder):
    """GNU time starts the command, because a child of Python's would inherit its peak memory."""
    with tempfile.NamedTemporaryFile("r") as usage:
        started = time.perf_counter()
        done = subprocess.run(["time", "-f", "%U %S %M", "-o", usage.name, *map(str, command)], cwd=folder, check=False,
                              stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(f"bench: {' '.join(map(str, command))} failed: {done.stderr.decode(errors='replace')[-400:]}")
        user, system, kibibytes = map(float, usage.read().split())
    return Cost(seconds, user + system, kibibytes * 1024 / 1e6)


def measure_each(command, folders, runs):
    """The median run by time in each folder. They take turns, so that a slow spell of the machine hits all alike."""
    print(" ", *command, file=sys.stderr, flush=True)
    rounds = [[run_once(command, folder) for folder in folders] for _ in range(runs)]
    return [sorted(costs)[runs // 2] for costs in zip(*rounds)]


def measure(command, folder, runs=1):
    return measure_each(command, [folder], runs)[0]


def in_turn(*costs):
    return Cost(sum(cost.seconds for cost in costs), sum(cost.cpu_seconds for cost in costs),
                max(cost.megabytes for cost in costs))
