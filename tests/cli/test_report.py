"""The report's figures, against arithmetic on made-up traces and against the kernel's own."""
import json
import math
import random

import pytest

from support import CASES, CORPUS, diskstats_change, only_device, report, view_csv, view_json
from support.traces import MS, S, US, Trace

DM, DISK, MIRROR = (253, 0), (8, 0), (8, 16)


def reads_at(tmp_path, sectors):
    trace = Trace()
    for number, sector in enumerate(sectors):
        trace.request(number * MS, US, 100 * US, sector=sector)
    return only_device(trace.save(tmp_path))


def assert_summarizes(summary, values):
    values = sorted(values)
    assert (summary["count"], summary["min"], summary["max"]) == (len(values), values[0], values[-1])
    assert summary["mean"] == pytest.approx(sum(values) / len(values), abs=0.5)
    for key, thousandths in ("p50", 500), ("p90", 900), ("p99", 990), ("p999", 999):
        assert summary[key] == pytest.approx(values[math.ceil(len(values) * thousandths / 1000) - 1], rel=0.01)


def test_distributions_overall_and_by_operation(tmp_path):
    chance, trace, now, made = random.Random(1), Trace(), 0, []
    for number in range(3000):
        op, sectors = chance.choice("RW"), chance.choice([8, 8, 8, 24, 250])
        queue, service = (int(chance.lognormvariate(mean, 1.5)) + 1 for mean in (10, 12))
        now = trace.request(now, queue, service, op, number * 1000, sectors)
        made.append((op, queue, service, sectors * 512))
    device = only_device(trace.save(tmp_path))
    for owner, ops in (device, "RW"), (device["operations"]["read"], "R"), (device["operations"]["write"], "W"):
        _, queues, services, sizes = zip(*(row for row in made if row[0] in ops))
        totals = [queue + service for queue, service in zip(queues, services)]
        for span, values in dict(queue=queues, g2d=queues, service=services, d2c=services, total=totals,
                                 q2c=totals).items():
            assert_summarizes(owner["latency_ns"][span], values)
        assert_summarizes(owner["request_bytes"], sizes)
        assert_summarizes(owner["bio_bytes"], sizes)
    assert device["latency_ns"]["flush"] == dict.fromkeys("min mean p50 p90 p99 p999 max".split()) | {"count": 0}
    assert device["time_shares"]["queue"] == pytest.approx(sum(row[1] for row in made) / now)
    assert sum(row["count"] for row in device["histograms_ns"]["service"]) == len(made)
    for row in device["histograms_ns"]["service"]:
        assert row["count"] == sum(row["from"] <= service < row["to"] for _, _, service, _ in made)
    assert [row["total_ns"] for row in device["slowest"]] == sorted((row[1] + row[2] for row in made))[:-11:-1]


def test_stages_and_merges(tmp_path):
    trace = Trace()
    for time, action, sector, sectors in [(0, "Q", 16, 8), (2, "G", 16, 8), (5, "I", 16, 8), (10, "Q", 24, 8),
                                          (11, "M", 24, 8), (20, "Q", 8, 8), (23, "F", 8, 8), (50, "D", 8, 24),
                                          (150, "C", 8, 24)]:
        trace.event(time * US, action, "W", sector, sectors)
    device = only_device(trace.save(tmp_path))
    for span, values in dict(q2g=[2], g2i=[3], i2d=[45], d2c=[100], q2m=[1, 3], m2d=[39, 27],
                             q2c=[150, 140, 130], total=[150]).items():
        assert_summarizes(device["latency_ns"][span], [value * US for value in values])
    assert [device["merges"][key] for key in ("back", "front", "request", "bios_per_request")] == [1, 1, 0, 3]
    assert (device["bio_bytes"]["mean"], device["request_bytes"]["mean"]) == (4096, 12288)


@pytest.mark.parametrize("name", ["merges", "discard-ranges", "ext4-fsync"])
def test_kinds_of_merge_add_up_to_the_kernels(name):
    (counted,) = diskstats_change(CORPUS / name).values()
    merges = only_device(CORPUS / name)["merges"]
    assert sum(merges[kind] for kind in ("back", "front", "request", "silent")) == sum(counted[i] for i in (1, 5, 12))


@pytest.mark.parametrize("name", ["known-latency", "same-sector"])
def test_mean_latency_is_a_little_below_fios(name):
    measured = json.loads((CORPUS / name / "fio.json").read_text())["jobs"][0]["read"]["lat_ns"]["mean"]
    assert 0.8 * measured < only_device(CORPUS / name)["latency_ns"]["total"]["mean"] <= measured


def test_rates_depth_and_busy_time(tmp_path):
    trace = Trace()
    trace.request(0, 1 * MS, 3 * MS, sector=0)
    trace.request(0, 2 * MS, 3 * MS, "W", sector=100)
    trace.request(8 * MS, 1 * MS, 1 * MS, "D", sector=200, sectors=2048)
    path = trace.save(tmp_path)
    device = only_device(path)
    assert (device["iops"], device["bytes_per_second"], device["busy_ns"]) == (300, 819200, 5 * MS)
    assert device["depth"]["queue"] == {"mean": 0.4, "max": 2}
    assert device["depth"]["device"] == {"mean": 0.7, "max": 2}
    window = only_device(path, "--start", "3ms", "--end", "4.5ms")
    assert (window["totals"]["requests"], window["busy_share"]) == (1, 1)
    assert window["depth"]["device"]["mean"] == pytest.approx(2.5 / 1.5)


def test_busy_time_stays_exact_beside_a_request_that_waits_throughout(tmp_path):
    trace = Trace()
    trace.request(0, 2500 * MS + 500 * US, 500 * MS, sector=1)
    for number in range(5000):
        trace.request(number * MS, US, 100 * US, sector=8 * number + 100)
    assert only_device(trace.save(tmp_path))["busy_ns"] == 500 * MS + 4500 * 100 * US


def test_one_sequential_stream(tmp_path):
    seeks = reads_at(tmp_path, range(0, 800, 8))["seeks"]
    for order in seeks["queued"], seeks["issued"]:
        assert (order["pattern"], order["contiguous_share"], order["streams"]) == ("sequential", 1, 1)
        assert (order["distance_sectors"]["count"], order["run_ios"]["max"]) == (0, 100)


@pytest.mark.parametrize("streams", [2, 5, 64])
def test_interleaved_streams_are_not_random(tmp_path, streams):
    order = reads_at(tmp_path, [stream * 10**6 + step * 8 for step in range(50) for stream in range(streams)])[
        "seeks"]["issued"]
    assert (order["pattern"], order["streams"], order["contiguous_share"]) == ("interleaved", streams, 0)
    assert (order["run_ios"]["count"], order["run_bytes"]["mean"]) == (streams, 50 * 4096)


def test_random_seeks_and_the_hottest_region(tmp_path):
    chance = random.Random(2)
    sectors = [8 * (chance.randrange(2**27) if number % 4 else chance.randrange(200)) for number in range(2000)]
    order = reads_at(tmp_path, sectors)["seeks"]["issued"]
    steps = [to - (start + 8) for start, to in zip(sectors, sectors[1:])]
    assert order["pattern"] == "random"
    assert_summarizes(order["forward_sectors"], [step for step in steps if step > 0])
    assert_summarizes(order["backward_sectors"], [-step for step in steps if step < 0])
    hottest = order["hottest"][0]
    assert (hottest["sector"], hottest["ios"]) == (0, sum(sector < hottest["sectors"] for sector in sectors))


def test_a_scheduler_that_sorts_shows_in_issue_order(tmp_path):
    trace = Trace()
    for number in range(20):
        trace.request(number * US, S - number * (MS + US), US, sector=8 * (20 - number))
    seeks = only_device(trace.save(tmp_path))["seeks"]
    assert (seeks["queued"]["contiguous_share"], seeks["issued"]["contiguous_share"]) == (0, 1)


@pytest.fixture
def two_programs(tmp_path):
    trace = Trace()
    for pid, name in (1, "db"), (2, "db"), (3, "backup"):
        trace.process(pid, name)
    for number in range(9):
        trace.request(number * S, MS, MS, sector=number * 100, pid=1 + number % 2)
    trace.request(9 * S, MS, 9 * MS, "W", sector=5000, sectors=2048, pid=3)
    trace.request(10 * S, MS, MS, sector=0, pid=3, device=MIRROR)
    return trace.save(tmp_path)


def test_processes_group_threads_and_rank_by_requests_or_bytes(two_programs):
    rows = only_device(two_programs, "--device", "8,0")["processes"]
    assert [(row["process"], row["threads"], row["requests"], row["mean_ns"]) for row in rows] == [
        ("backup", 1, 1, 10 * MS), ("db", 2, 9, 2 * MS)]


@pytest.mark.parametrize("flags, requests", [
    ("", 11), ("--device 8,16", 1), ("--pid 2", 4), ("--process db", 9), ("--op write", 1),
    ("--start 2s --end 4.5s", 3), ("--process backup --op read", 1)])
def test_filters(two_programs, flags, requests):
    document = report(two_programs, *flags.split())
    assert document["trace"]["filtered"] == bool(flags)
    assert document["totals"]["reads"] + document["totals"]["writes"] == requests
    assert sum(device["latency_ns"]["total"]["count"] for device in document["devices"]) == requests


@pytest.mark.parametrize("queue, service, where", [(7, 1, "queue"), (1, 7, "device"), (4, 4, "mixed")])
def test_verdict(tmp_path, queue, service, where):
    trace = Trace()
    trace.request(0, queue * MS, service * MS)
    verdict = report(trace.save(tmp_path))["verdict"]
    assert (verdict["where"], verdict["exception"]) == (where, None)
    assert "8 ms" in verdict["summary"]


def test_verdict_on_flushes_alone():
    assert "8.79 ms in the device" in report(CASES / "flushed-write", "--op", "flush")["verdict"]["summary"]


def test_verdict_tells_what_the_mean_hides():
    assert "mostly in the device" in report(CORPUS / "timeout-retry")["verdict"]["exception"]


def test_a_hung_request_is_listed_with_its_age_and_stage(tmp_path):
    trace = Trace()
    trace.request(0, US, MS)
    for action in "QGD":
        trace.event(S, action, "W", 200)
    trace.request(5 * S, 0, MS, sector=300)
    document = report(trace.save(tmp_path))
    (row,) = document["devices"][0]["unfinished"]
    assert (row["sector"], row["age_ns"], row["stage"]) == (200, 4 * S + MS, "in-device")
    assert "unfinished after 4.00 s" in document["verdict"]["exception"]


def mirrored_write(tmp_path, delay):
    """The layer holds a write for `delay`, and its copies take 1 ms and 3 ms."""
    trace = Trace()
    trace.event(0, "Q", "W", 0, device=DM)
    for disk, service in (DISK, MS), (MIRROR, 3 * MS):
        trace.remap(delay, "W", DM, 0, disk, 2048)
        trace.request(delay, 0, service, "W", 2048, device=disk)
    trace.event(delay + 3 * MS + US, "bio C", "W", 0, device=DM)
    return trace.save(tmp_path, f"delay-{delay}")


def test_stack_shows_what_each_layer_added_and_counts_once(tmp_path):
    path = mirrored_write(tmp_path, 99 * US)
    document = report(path)
    assert [(row["depth"], row["device"], row["added_ns"]) for row in document["stack"]] == [
        (0, "253,0", 100 * US), (1, "8,0", MS), (1, "8,16", 3 * MS)]
    assert (document["totals"]["writes"], document["totals"]["sectors_written"]) == (1, 8)
    assert (document["verdict"]["device"], document["trust"]["level"]) == ("8,16", "full")
    assert report(path, "--device", "8,0")["totals"]["writes"] == 1


def test_a_slow_layer_is_not_blamed_on_the_disks(tmp_path):
    verdict = report(mirrored_write(tmp_path, 50 * MS))["verdict"]
    assert (verdict["device"], verdict["where"]) == ("253,0", "layer")
    verdict = view_json("diff", mirrored_write(tmp_path, US), mirrored_write(tmp_path, 50 * MS))["verdict"]
    assert (verdict["device"], verdict["direction"], verdict["where"]) == ("253,0", "slower", "layer")


@pytest.mark.parametrize("letters, times, order, rate", [
    ("DC", {"service": 3 * MS}, "issued", True), ("QC", {"total": 4 * MS}, "queued", True),
    ("D", {}, "issued", False), ("C", {}, "completed", True)])
def test_partial_traces_give_what_can_be_known(tmp_path, letters, times, order, rate):
    trace = Trace()
    for number in range(10):
        for letter in letters:
            trace.event((10 * number + dict(Q=0, D=1, C=4)[letter]) * MS, letter, "R", 8 * number)
    document = report(trace.save(tmp_path))
    (device,) = document["devices"]
    for span in "total", "queue", "service":
        assert device["latency_ns"][span]["mean"] == times.get(span)
    assert (device["totals"]["seen"], device["request_bytes"]["mean"]) == (10, 4096)
    assert device["seeks"][order]["pattern"] == "sequential"
    assert (device["iops"] is not None) == rate
    assert device["limits"] and document["trust"]["level"] == "partial"
    assert (document["verdict"]["where"], document["verdict"]["exception"]) == (None, None)


def test_trust_follows_loss():
    assert report(CORPUS / "nvme-random")["trust"]["level"] == "full"
    assert report(CORPUS / "dropped-events")["trust"]["level"] != "full"


def test_csv_has_a_row_for_each_device_and_operation(two_programs):
    rows = view_csv("report", two_programs)
    assert [(row["device"], row["op"], row["requests"], row["total_max_ns"]) for row in rows] == [
        ("8,0", "all", "10", "10000000"), ("8,0", "read", "9", "2000000"), ("8,0", "write", "1", "10000000"),
        ("8,16", "all", "1", "2000000"), ("8,16", "read", "1", "2000000")]
    assert {row["flush_mean_ns"] for row in rows} == {""}
