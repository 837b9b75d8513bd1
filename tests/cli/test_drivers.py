"""Drivers and old kernels whose events depart from the usual ones. tests/kernel/test_drivers.py records them live."""
import functools

import pytest

import support
from support.contexts import Context, diskstats
from support.traces import MS, S, US, Trace

DRIVERS = support.DATA / "drivers"
SDA, SDA1, MD, CRYPT, LOOP = (8, 0), (8, 1), (9, 0), (253, 0), (7, 0)


def alarms(report):
    return {(found["kind"], found["severity"]) for found in report["findings"] if found["severity"] != "info"}


def device_of(report, number):
    return next(device for device in report["devices"] if device["device"] == number)


@pytest.mark.parametrize("name, number, values", [
    ("raid0-uncloned.txt.gz", "9,0", {"counters.reads": 200, "operations.read.latency_ns.total.max": 206 * US}),
    ("nvme-failover.txt.gz", "259,0", {"counters.reads": 51, "counters.sectors_read": 50 * 8}),
    ("nvme-failover.txt.gz", "259,1", {"counters.reads": 200, "latency_ns.total.max": 356 * US}),
    ("zone-append-emulated.txt.gz", "8,0", {"latency_ns.total.count": 200, "latency_ns.total.max": 206 * US}),
    ("zone-append-v8.bin.gz", "259,0", {"counters.writes": 200, "latency_ns.total.mean": 902 * US}),
    ("bcache-hit.txt.gz", "252,0", {"counters.reads": 200, "latency_ns.total.mean": 210 * US}),
    ("dm-multipath-postflush.txt.gz", "253,0", {"latency_ns.total.mean": 10225 * US}),
    ("old-flush.txt.gz", "8,32", {"counters.writes": 6, "counters.flushes": 12, "latency_ns.total.mean": 16 * MS}),
    ("skew-first", "8,32", {"counters.writes": 3, "reordered": 1})])
def test_every_bio_ends_when_it_really_did(name, number, values):
    report = support.report(DRIVERS / name)
    assert {path: functools.reduce(dict.get, path.split("."), device_of(report, number)) for path in values} == values
    assert all(device["requests"]["completed"] == device["requests"]["seen"] for device in report["devices"])
    assert not report["warnings"] and not alarms(report) - {("flush-bound", "warning")}


def test_bcaches_completions_do_not_make_its_backing_disk_look_traced():
    assert {device["device"] for device in support.report(DRIVERS / "bcache-hit.txt.gz")["devices"]} == {
        "252,0", "259,0"}


def test_a_bio_that_md_splits_ends_with_its_slowest_piece(tmp_path):
    trace = Trace()
    trace.event(0, "Q", "R", 120, 16, device=MD)
    trace.remap(1 * US, "R", MD, 120, SDA, 2168)
    trace.request(2 * US, 0, 5 * MS, "R", 2168)
    trace.remap(3 * US, "R", MD, 128, (8, 16), 2048)
    for time, action in (4 * US, "G"), (4 * US, "D"), (1 * MS, "C"):
        trace.event(time, action, "R", 2048, device=(8, 16))
    array = device_of(support.report(trace.save(tmp_path)), "9,0")
    assert (array["counters"]["sectors_read"], array["latency_ns"]["total"]["max"]) == (16, 5 * MS + 2 * US)


def test_an_array_that_passes_bios_to_untraced_disks_has_not_hung(tmp_path):
    trace = Trace(MD)
    trace.event(0, "Q", "FWS", 0, 0)
    trace.event(MS, "bio C", "FWS", 0, 0)
    for step in range(1, 100):
        trace.event(step * 100 * MS, "Q", "W", 8 * step)
    report = support.report(trace.save(tmp_path))
    assert not alarms(report) and support.warning_kinds(report) == {"untraced-completions"}


def reads_until(seconds):
    trace = Trace()
    for step in range(int(seconds * 20)):
        trace.request(step * 50 * MS, 0, MS, "R", 8 * step)
    return trace


def never_complete(trace, times, rwbs="D", pid=200):
    for number, time in enumerate(times):
        for action in "QGD":
            trace.event(time, action, rwbs, 100_000 + 64 * number, pid=pid)


def test_a_kind_that_never_completes_while_its_submitter_goes_on_is_a_gap(tmp_path):
    trace = reads_until(20)
    never_complete(trace, range(0, 10 * S, S))
    report = support.report(trace.save(tmp_path))
    assert not alarms(report) and support.warning_kinds(report) == {"untraced-completions"}
    assert report["trust"]["level"] == "partial" and not report["devices"][0]["requests"]["unfinished"]
    assert support.view_json("iostat", trace.save(tmp_path))["intervals"][15]["%util"] == pytest.approx(2)


def test_a_burst_that_never_completes_has_hung(tmp_path):
    trace = reads_until(20)
    never_complete(trace, range(S, S + 32 * US, US), "W")
    assert ("unfinished", "critical") in alarms(support.report(trace.save(tmp_path)))


def test_writes_that_pile_up_on_a_silent_disk_have_hung(tmp_path):
    trace = reads_until(2)
    never_complete(trace, range(3 * S, 20 * S, S), "W")
    report = support.report(trace.save(tmp_path))
    assert "critical" in dict(alarms(report)).values() and not report["warnings"]


def test_what_the_kernel_still_counts_in_flight_has_hung(tmp_path):
    context, trace = Context(seconds=20), reads_until(20)
    never_complete(trace, range(0, 10 * S, S), "W")
    context.sda["diskstats"]["end"] = diskstats(reads=400, sectors_read=3200, in_flight=10)
    assert ("unfinished", "critical") in alarms(support.report(context.save(tmp_path, trace)))


def test_a_gap_in_one_kind_does_not_hide_a_hang_of_another(tmp_path):
    trace = reads_until(20)
    never_complete(trace, range(0, 10 * S, S))
    never_complete(trace, [12 * S + 7 * MS], "R", pid=300)
    report = support.report(trace.save(tmp_path))
    assert ("unfinished", "critical") in alarms(report) and report["devices"][0]["requests"]["unfinished"] == 1


@pytest.mark.parametrize("upper, lower", [(CRYPT, SDA), (CRYPT, SDA1), (LOOP, SDA), (LOOP, SDA1)])
def test_a_stack_with_no_remap_is_counted_once(tmp_path, upper, lower):
    context, trace = Context(), Trace()
    context.meta["devices"] += [{"device": "8,1", "partition_of": "8,0", "start_sector": 2048},
                                {"device": "%d,%d" % upper, "traced": True, "beneath": ["%d,%d" % lower]}]
    for step in range(10):
        time, sector = step * 10 * MS, 8 * step
        trace.event(time, "Q", "W", sector, device=upper)
        if lower == SDA1:
            trace.remap(time + US, "W", SDA1, 4096 + sector, SDA, 6144 + sector)
        trace.request(time + US, 0, MS, "W", 6144 + sector, pid=7)
        trace.event(time + 2 * MS, "bio C", "W", sector, device=upper)
    trace.request(S, 0, MS, "R", 900_000)
    capture = context.save(tmp_path, trace)
    totals = support.report(capture)["totals"]
    assert (totals["writes"], totals["sectors_written"], totals["reads"]) == (10, 80, 1)
    assert support.report("--device", "8,0", capture)["totals"]["writes"] == 10


def test_a_passthroughs_status_is_no_errno(tmp_path):
    trace = Trace()
    for time, error in (0, 2), (S, -5):
        trace.event(time, "D", "N", 0, 0)
        trace.event(time + MS, "C", "N", 0, 0, error=error)
    rows = support.view_csv("requests", trace.save(tmp_path))
    assert [row["error_name"] for row in rows] == ["SCSI CHECK CONDITION", "EIO"]
    told = support.ioparse("explain", trace.save(tmp_path), rows[0]["id"]).stdout
    assert "CHECK CONDITION" in told and "ENOENT" not in told
