"""The equivalents of btt's files and averages that docs/migrating.md gives, against btt."""
import json
import re

import pytest

import support
from support import CORPUS, ioparse
from support.traces import MS, S, Trace

TRACE = CORPUS / "nvme-random"


@pytest.fixture(scope="module")
def btt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("btt")
    ioparse("-i", TRACE, "-O", "-d", folder / "dump")
    done = support.run(support.need("btt"), *"-i dump -a -s s -m m -Q Q -B B -z z".split(), cwd=folder)
    files = {re.sub(r"_?\d+,\d+", "", path.stem): [line.split() for line in path.read_text().splitlines()]
             for path in folder.glob("*.dat")}
    return {**files, "summary": done.stdout}


@pytest.fixture(scope="module")
def rows():
    return sorted(support.view_json("requests", TRACE)["requests"], key=lambda row: row["issued_ns"])


def test_block_numbers(btt, rows):
    assert [(round(float(time) * S), int(start), int(end)) for time, start, end in btt["B_c"]] == [
        (row["issued_ns"], row["sector"], row["sector"] + row["sectors"]) for row in rows]


def test_seeks(btt, rows):
    assert [None] + [int(line[1]) for line in btt["s_d2d_c"][1:]] == [row["seek_sectors"] for row in rows]


def test_seeks_per_second(btt, rows):
    ((_, rate),) = btt["m"]
    seconds = (rows[-1]["issued_ns"] - rows[0]["issued_ns"]) / S
    assert sum(row["seek_sectors"] != 0 for row in rows) / seconds == pytest.approx(float(rate), rel=0.01)


def test_active_queue_depth(btt, rows):
    depths = [int(line[1]) for line in btt["Q_aqd"]]
    assert [after for before, after in zip(depths[::2], depths[1::2]) if after > before] == [
        row["in_device_on_issue"] for row in rows]


def test_q2d(btt, rows):
    assert sorted(float(line[1]) for line in btt["z_q2d"]) == pytest.approx(
        sorted((row["issued_ns"] - row["queued_ns"]) / S for row in rows), abs=1e-6)


@pytest.mark.parametrize("stage", ["Q2G", "D2C", "Q2C"])
def test_averages(btt, stage):
    low, mean, high, count = re.search(rf"^{stage} +(\S+) +(\S+) +(\S+) +(\d+)", btt["summary"], re.M).groups()
    ours = support.only_device(TRACE)["latency_ns"][stage.lower()]
    assert [ours[key] for key in ("min", "mean", "max", "count")] == pytest.approx(
        [float(low) * S, float(mean) * S, float(high) * S, int(count)], abs=1.5)


def test_the_other_added_columns(tmp_path):
    trace = Trace()
    trace.clock(86400 + 3 * 3600)
    for i, sector in enumerate([1000, 1008, 500]):
        trace.remap(i * MS, "R", (8, 1), sector - 100, (8, 0), sector)
        trace.request(i * MS, 0, 10 * MS, sector=sector)
    done = ioparse("requests", trace.save(tmp_path), "--format", "json", env={"TZ": "XYZ+1:30"})
    keys = "time_of_day", "partition", "seek_sectors", "sequential", "queued_on_arrival", "in_device_on_arrival"
    assert [[row[key] for key in keys] for row in json.loads(done.stdout)["requests"]] == [
        [f"1970-01-02T01:30:00.01{i}000-01:30", "8,1", seek, sequential, 0, i]
        for i, (seek, sequential) in enumerate([(None, None), (0, True), (-516, False)])]
