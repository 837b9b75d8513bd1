"""`ioparse workload`, against exact computation."""
import bisect
import collections
import itertools
import random

import pytest

import support
from support import CASES, CORPUS, ROOT, ioparse
from support.traces import MS, S, Trace

BLOCK = 4096


def save(folder, requests, gap=MS):
    """A trace of completions alone, from (is_write, first block, blocks)."""
    trace = Trace()
    for i, (is_write, block, blocks) in enumerate(requests):
        trace.event(i * gap, "C", "W" if is_write else "R", 8 * block, 8 * blocks)
    return trace.save(folder)


def workload(*arguments):
    return support.view_json("workload", *arguments)["devices"]


def reuse_distances(blocks):
    """How many other blocks were used between each use of a block and the next."""
    last_use, uses, distances = {}, [], []
    for now, block in enumerate(blocks):
        if block in last_use:
            place = bisect.bisect_left(uses, last_use[block])
            distances.append(len(uses) - place - 1)
            del uses[place]
        last_use[block] = now
        uses.append(now)
    return sorted(distances)


def assert_curve_is_exact(curve, blocks):
    distances = reuse_distances(blocks)
    assert curve[0]["cache_bytes"] <= 5 << 20 and curve[-1]["cache_bytes"] >= len(set(blocks)) * BLOCK
    for point in curve:
        hits = bisect.bisect_left(distances, point["cache_bytes"] // BLOCK)
        assert point["miss_ratio"] == pytest.approx(1 - hits / len(blocks), abs=0.02), point


def assert_is_exact(device, requests):
    accesses = [(is_write, block) for is_write, first, count in requests for block in range(first, first + count)]
    blocks = [block for _, block in accesses]
    reads, writes = ([block for is_write, block in accesses if is_write == wanted] for wanted in (False, True))
    for key, own in ("", blocks), ("read_", reads), ("written_", writes):
        assert device[f"{key}working_set_bytes"] == pytest.approx(len(set(own)) * BLOCK, rel=0.02)
    assert_curve_is_exact(device["miss_ratio_curve"], blocks)
    if reads:
        assert_curve_is_exact(device["read_miss_ratio_curve"], reads)
    counts = sorted(collections.Counter(blocks).values(), reverse=True)
    for percent in (1, 10) if len(counts) >= 1000 else ():
        assert device[f"hottest_{percent}_percent_share"] == pytest.approx(
            sum(counts[:len(counts) * percent // 100]) / len(blocks), abs=0.02)


def uniform(rng):
    return [(rng.random() < 0.3, rng.randrange(80000), 4) for _ in range(40000)]


def skewed(rng):
    places = [rng.getrandbits(34) for _ in range(100000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(places) + 1)))
    return [(rng.random() < 0.3, place, 3) for place in rng.choices(places, cum_weights=weights, k=60000)]


def looping(_):
    """The loop is exactly as long as one of the usual cache sizes."""
    return [(False, block, 64) for _ in range(3) for block in range(0, 40960, 64)]


def strided(rng):
    return [(False, 256 * rng.randrange(50000), 1) for _ in range(80000)]


@pytest.mark.parametrize("make", [uniform, skewed, looping, strided])
def test_made_traces_against_an_exact_lru(make, tmp_path):
    requests = make(random.Random(1))
    (device,) = workload(save(tmp_path, requests))
    assert_is_exact(device, requests)


@pytest.mark.parametrize("trace", [ROOT / "samples/incident", CORPUS / "merges", CORPUS / "xfs-bfq-splits",
                                   CORPUS / "stacked", CASES / "issue-complete-only"], ids=lambda path: path.name)
def test_real_traces_against_an_exact_lru(trace):
    rows = [row for row in support.view_json("requests", trace)["requests"]
            if row["op"] in ("read", "write") and row["sectors"]]
    devices = workload(trace)
    assert {device["device"] for device in devices} == {row["device"] for row in rows}
    for device in devices:
        assert_is_exact(device, [
            (row["op"] == "write", row["sector"] // 8, (row["sector"] % 8 + row["sectors"] + 7) // 8)
            for row in rows if row["device"] == device["device"]])


def test_huge_requests_are_sampled_sparsely_and_rightly(tmp_path):
    """Four passes over 16 GiB miss always in a smaller cache, and only on the first in a larger one."""
    (device,) = workload(save(tmp_path, [(False, block, 4096) for _ in range(4) for block in range(0, 1 << 22, 4096)]))
    assert device["working_set_bytes"] == pytest.approx(16 << 30, rel=0.02)
    for point in device["miss_ratio_curve"]:
        assert point["miss_ratio"] == pytest.approx(0.25 if point["cache_bytes"] >= 16 << 30 else 1, abs=0.02)


def test_overwrites_sizes_mix_and_growth(tmp_path):
    """Each of 1,000 blocks is written every 20 s for 200 s, and a new one is read between writes."""
    requests = [request for i in range(10000) for request in ((True, 7 * (i % 1000), 1), (False, 10**6 + 2 * i, 2))]
    (device,) = workload(save(tmp_path, requests, gap=10 * MS))
    assert device["overwritten_share"] == pytest.approx(0.9, abs=0.01)
    assert {row["within_ns"]: row["share"] for row in device["overwritten"]} == pytest.approx(
        {S: 0, 30 * S: 0.9}, abs=0.01)
    assert (device["reads"]["p50_bytes"], device["writes"]["mean_bytes"], device["read_share"]) == (8192, 4096, 0.5)
    assert device["sequential_share"] == pytest.approx(0.5, abs=0.01)
    for row in device["working_set_over_time"]:
        assert row["read_working_set_bytes"] == pytest.approx(row["end_ns"] / (10 * MS) * BLOCK, rel=0.02)
    assert device["too_short"] and "last quarter" in device["summary"][-1]
    assert "hardly have helped" in device["summary"][0]


def test_bursts(tmp_path):
    """Ten requests a second for 200 s, and 500 more within one millisecond."""
    trace = Trace()
    for time in [*range(0, 200 * S + 1, 100 * MS), *(70 * S + 50 * MS + i for i in range(500))]:
        trace.event(time, "C", "R", 8 * (time % 7))
    (device,) = workload(trace.save(tmp_path))
    assert [row["peak_iops"] for row in device["burstiness"]] == pytest.approx([50000, 510, 1100 / 60])
    assert device["burstiness"][1]["peak_to_mean"] == pytest.approx(510 / (2501 / 200))


def test_it_leads_with_a_size_to_buy(tmp_path):
    """Twenty passes over 24 MiB: all but the first hit once it fits."""
    trace = save(tmp_path, [(False, block, 16) for _ in range(20) for block in range(0, 6144, 16)], gap=10 * MS)
    text = " ".join(ioparse("workload", trace).stdout.split())
    assert "A cache of 24 MiB would have served 95% of reads." in text
    assert "page cache has already taken its share" in text and "too short" not in text
    assert "too short" in ioparse("workload", trace, "--end", "10s").stdout


def test_filters_and_formats_agree():
    trace = ROOT / "samples/incident"
    (device,) = workload(trace, "--process", "postgres")
    assert device["requests"] == len(support.view_csv("requests", trace, "--process", "postgres"))
    rows = support.view_csv("workload", trace, "--process", "postgres")
    assert [(int(row["cache_bytes"]), float(row["miss_ratio"])) for row in rows if row["accesses"] == "all"] == [
        (point["cache_bytes"], pytest.approx(point["miss_ratio"], abs=1e-6)) for point in device["miss_ratio_curve"]]
    for command in "workload", "report":
        assert "Misses by size of cache" in ioparse(command, trace, "--format", "html").stdout


def test_a_trace_with_no_io():
    assert workload(CASES / "no-events") == []
    assert "no read or write" in ioparse("workload", CASES / "no-events").stdout
