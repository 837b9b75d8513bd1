"""iocap's captures of the block layer's harder cases agree with /proc/diskstats."""
import json

import pytest

import captures
import support
from support.traces import MS, S

scenario = pytest.mark.scenario


def agreed_device(result):
    support.assert_agrees_with_kernel(result, result / "trace")
    report = support.report(result / "trace")
    assert not report["warnings"]
    (device,) = report["devices"]
    return device


@scenario("known_latency")
def test_five_milliseconds_of_service_and_seven_times_that_in_the_queue(result):
    times = agreed_device(result)["latency_ns"]
    fio = json.loads(captures.text(result, "fio.json"))["jobs"][0]["read"]
    # A busy host delays the guest's timers and fio alike, which leaves medians and ratios.
    assert 5 * MS <= times["service"]["min"] <= 5.5 * MS
    assert 5 <= times["queue"]["mean"] / times["service"]["mean"] <= 8.6
    assert 0.8 <= times["total"]["mean"] / fio["lat_ns"]["mean"] <= 1


@scenario("merges")
def test_merges(result):
    counters = agreed_device(result)["counters"]
    assert counters["reads_merged"] and counters["writes_merged"]
    assert captures.letters(captures.events(result))["F"]
    captures.assert_same_as_blktrace(result)


@scenario("xfs_bfq_splits")
def test_splits_under_bfq(result):
    assert agreed_device(result)["splits"] >= 56
    captures.assert_same_as_blktrace(result)


@scenario("errors_requeues")
def test_errors_and_requeues(result):
    device = agreed_device(result)
    assert device["errors"] == 1 and device["requeues"]
    captures.assert_same_as_blktrace(result)


@scenario("discard_zeroes")
def test_discards_write_zeroes_and_passthrough(result):
    counters = agreed_device(result)["counters"]
    assert counters["discards"] >= 21 and counters["sectors_written"] == 8 * 2048
    assert any(captures.has(event, captures.traces.PC) for event in captures.events(result))
    captures.assert_same_as_blktrace(result)


@scenario("discard_ranges")
def test_discards_that_merge_with_no_event(result):
    assert agreed_device(result)["counters"]["discards_merged"]


@scenario("same_sector")
def test_equal_ranges_pair_oldest_first(result):
    assert agreed_device(result)["latency_ns"]["total"]["min"] >= 2 * MS


@scenario("timeout_retry")
def test_a_timeout_is_service_time(result):
    device = agreed_device(result)
    assert device["requeues"] and device["latency_ns"]["service"]["max"] >= 2 * S


@scenario("noisy_neighbour")
def test_a_noisy_neighbour_is_named(result):
    agreed_device(result)
    findings = support.report(result / "trace")["findings"]
    assert [(finding["culprit"], finding["victim"]) for finding in findings
            if finding["kind"] == "noisy-neighbour"] == [("rsync", "postgres")]


@scenario("zoned")
def test_zone_operations(result):
    assert agreed_device(result)["counters"]["sectors_written"] == 40 * 8


@scenario("busy_throughout")
def test_a_capture_in_the_middle_of_a_workload_raises_no_warning(result):
    assert "warning" not in captures.text(result, "iocap.err")
    report = support.report("--strict", result / "trace")
    bios = report["devices"][0]["bios"]
    assert not report["warnings"] and bios["completed"] and not bios["lost"]
