"""The flight recorder."""
import re

import pytest

import captures
import support

scenario = pytest.mark.scenario


def dumps(result):
    names = re.findall(r"^Wrote .* ioparse report (.*)", captures.text(result, "iocap.err"), re.M)
    return [result / name for name in names]


@scenario("ring_signal")
def test_a_signal_writes_the_latest_events_and_recording_carries_on(result):
    assert "ring" not in captures.text(result, "before_signal")
    first, second = dumps(result)
    assert re.fullmatch(r"ring-\d{8}-\d{6}", first.name)
    for dump, writes in (first, 0), (second, 3):
        size = sum(48 + len(record.payload) for record in captures.records(result, dump.name))
        assert 0.9 <= size / 2**20 <= 1.001
        report = support.report(dump)
        assert not report["warnings"] and report["devices"][0]["counters"]["writes"] == writes
    assert "Stopped at --max-dumps" in captures.text(result, "iocap.err")


@scenario("ring_signal")
def test_a_dump_names_processes_whose_notes_were_dropped(result):
    assert {row["process"] for row in support.view_csv("requests", dumps(result)[0]) if row["queued_ns"]} == {"dd"}


@scenario("ring_hang")
def test_a_hanging_request_gives_one_dump_as_it_hangs_and_one_of_its_end(result):
    assert "a write on dm-0 is still waiting after" in captures.text(result, "iocap.err")
    start, end = dumps(result)
    assert support.only_device(start)["bios"] == dict(queued=11, completed=10, unfinished=1, lost=0)
    assert support.only_device(end)["bios"] == dict(queued=11, completed=11, unfinished=0, lost=0)


@scenario("ring_error")
def test_an_error_triggers_and_stopping_writes_the_dump(result):
    assert "a read on sdb failed" in captures.text(result, "iocap.err")
    (dump,) = dumps(result)
    device = support.only_device(dump)
    assert device["errors"] == 1 and device["counters"]["writes"] == 5
    for suffix in "meta.json", "samples.jsonl", "files.jsonl":
        assert (dump.parent / f"{dump.name}.{suffix}").stat().st_size
