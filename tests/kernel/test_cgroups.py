"""What a capture records of cgroups agrees with the kernel's own files."""
import json
import re

import pytest

pytestmark = pytest.mark.scenario("cgroup_limits")


def records(result, **wanted):
    lines = map(json.loads, (result / "trace.samples.jsonl").read_text().splitlines())
    return [record for record in lines if record.items() >= wanted.items()]


def first_number(file, key):
    return int(re.search(rf"{key}=(\d+)", file.read_text())[1])


def test_the_samples_of_a_cgroup_add_up_to_its_totals(result):
    samples = records(result, type="cgroup", path="/tenant/db")
    reads = sum(entry.get("rios", 0) for sample in samples for entry in sample.get("io", []))
    assert reads == first_number(result / "io.stat", "rios") > 0
    stalled_us = sum(sample["counters"].get("io_some_us", 0) for sample in samples)
    assert stalled_us == pytest.approx(first_number(result / "io.pressure", "total"), rel=0.05)


def test_limits_are_recorded_where_they_are_set(result):
    assert {sample["io"][0]["riops"] for sample in records(result, path="/tenant") if "io" in sample} == {100}
    assert records(result, path="/tenant/db")[-1]["limits"] == {"memory.high": 200 << 20}


def test_a_swap_partition_is_recorded(result):
    (swap,) = json.loads((result / "trace.meta.json").read_text())["swaps"]
    assert swap.items() >= dict(path="/dev/sda1", type="partition", device="8,1").items()


def test_a_role_is_recorded_without_its_arguments(result):
    assert records(result, type="task", name="dd", command="db: writer", cgroup="/tenant/db")
    assert not [file for file in result.glob("trace.*") if b"hunter2" in file.read_bytes()]
