"""Traces long enough to be read ahead on a second thread."""
import os

import pytest

import support
from support.traces import MS, US, Trace

REQUESTS = 12_000


@pytest.fixture(scope="module")
def records():
    """Writes through a partition, whose remaps have payloads, among messages that fill a batch quickly."""
    trace = Trace()
    for index in range(REQUESTS):
        trace.remap(index * MS, "W", (8, 1), 8 * index, (8, 0), 2048 + 8 * index)
        trace.request(index * MS, 10 * US, 100 * US, "W", 2048 + 8 * index)
        if index % 1000 < 100:
            trace.message(index * MS, "x" * 2000)
    return trace.encode()


def one_cpu():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def test_two_threads_give_what_one_does(records, tmp_path):
    (tmp_path / "t.blktrace.0").write_bytes(records)
    command = "requests", "--format", "csv", "--device", "8,1", tmp_path / "t"
    rows = support.ioparse(*command).stdout
    assert rows.count("completed") == REQUESTS
    assert rows == support.ioparse(*command, preexec_fn=one_cpu).stdout


def test_damage_late_in_the_file_is_still_reported(records, tmp_path):
    (tmp_path / "t.blktrace.0").write_bytes(records[:-10])
    document = support.report(tmp_path / "t")
    assert support.warning_kinds(document) == {"truncated"}
    assert document["devices"][0]["counters"]["writes"] == REQUESTS - 1


def test_a_failed_write_stops_both_threads(records, tmp_path):
    (tmp_path / "t.blktrace.0").write_bytes(records)
    assert "space" in support.ioparse("requests", "-o", "/dev/full", tmp_path / "t", status=1).stderr
