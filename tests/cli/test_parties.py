"""Processes are told apart by cgroup and by role, and --cgroup selects them."""
import json

import pytest

from support import ioparse
from support.contexts import Context
from support.traces import MS, Trace

DOCKER = "3f2a9c1b7d4e" + "0" * 52
POD = "1a2b3c4d_0000_4000_8000_000000000000"
CGROUPS = {
    1: "/system.slice/orders.service",
    2: "/system.slice/orders.service/workers",
    3: f"/system.slice/docker-{DOCKER}.scope",
    4: f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{POD}.slice/cri-containerd-{'b' * 64}.scope",
    5: "/system.slice/orders.service2",
    6: "/",
}


@pytest.fixture(name="capture")
def capture_fixture(tmp_path):
    trace, context = Trace(), Context()
    for pid, cgroup in CGROUPS.items():
        trace.process(pid, "java")
        trace.request(pid * 10 * MS, 0, MS, sector=pid * 800, pid=pid)
        context.task(pid, "java", cgroup=cgroup)
    return context.save(tmp_path, trace)


@pytest.mark.parametrize("pattern, pids", [
    ("/system.slice/orders.service", [1, 2]), ("orders.service", [1, 2]), ("orders*", [1, 2, 5]), ("workers", [2]),
    ("system.slice", [1, 2, 3, 5]), (DOCKER[:12], [3]), (DOCKER, [3]), ("docker 3f2a*", [3]), ("pod 1a2b3c4d", [4]),
    ("/", list(CGROUPS))])
def test_cgroup_selects_a_subtree(capture, pattern, pids):
    rows = json.loads(ioparse("requests", capture, "--cgroup", pattern, "--format", "json").stdout)["requests"]
    assert [row["pid"] for row in rows] == pids


def test_a_cgroup_that_matches_nothing_says_why(capture, tmp_path):
    assert "top --by cgroup" in ioparse("requests", capture, "--cgroup", "orders").stderr
    for name in "meta.json", "samples.jsonl":
        (tmp_path / f"trace.{name}").unlink()
    assert ".samples.jsonl" in ioparse("requests", capture, "--cgroup", "/").stderr
