"""Holds the instructions that an event costs to a budget. The counts are exact, so a busy host does not matter."""
import platform
import re

import pytest

from bench.workloads import WORKLOADS, tile
from support import IOPARSE, need, run, unavailable

EVENTS = 150_000
# These are for Debian 12's gcc at -O2 on x86-64. docs/performance.md has the current figures.
BUDGETS = {
    "nvme-random": {"-i": 575, "report": 615},
    "merges": {"-i": 585, "report": 615},
    "xfs-bfq-splits": {"-i": 340, "report": 345},
    "sqlite-6.1": {"-i": 565, "report": 705},
}


def count(command, trace):
    done = run(need("valgrind"), "--tool=callgrind", "--callgrind-out-file=/dev/null", IOPARSE, command, trace,
               "--threads", 1, "-o", "/dev/null")
    return int(re.search(r"Collected : (\d+)", done.stderr)[1])


@pytest.mark.parametrize("workload", BUDGETS)
def test_an_event_stays_within_its_budget(workload, tmp_path):
    """The difference between two lengths leaves out the start and the final text."""
    if platform.machine() != "x86_64":
        unavailable("the budgets are for x86-64")
    data, traces = WORKLOADS[workload](), (tmp_path / "short", tmp_path / "long")
    events = tile(data, traces[1], 2 * EVENTS) - tile(data, traces[0], EVENTS)
    costs = {command: round((count(command, traces[1]) - count(command, traces[0])) / events)
             for command in BUDGETS[workload]}
    print(workload, costs)
    assert all(0 < costs[command] <= budget for command, budget in BUDGETS[workload].items()), costs
