"""Drivers whose events depart from the usual ones are counted as /proc/diskstats counts them."""
import pytest

import support

scenario = pytest.mark.scenario


def agreed_report(result, but=()):
    """Every bio ends, and each device that is not named has the kernel's counts."""
    report, changes = support.report(result / "trace"), support.diskstats_change(result)
    compared = [device for device in report["devices"] if device["name"] not in but and device["device"] in changes]
    assert compared and not report["warnings"]
    for device in compared:
        assert {name: device["counters"][name] for name in support.COUNTERS} == {
            name: changes[device["device"]][field] for name, field in support.COUNTERS.items()}
    for device in report["devices"]:
        assert device["bios"]["completed"] == device["bios"]["queued"] > 0
    assert "unfinished" not in {finding["kind"] for finding in report["findings"]}
    return report


def named(report, name):
    return next(device for device in report["devices"] if device["name"] == name)


@scenario("md_linear")
def test_md_passes_bios_down(result):
    """Linux 6.1 keeps no counts for a linear array, so its disks' counts stand in."""
    report = agreed_report(result, but=["md0"])
    for key in "sectors_read", "sectors_written":
        on_disks = sum(named(report, disk)["counters"][key] for disk in ("vda", "nvme0n1"))
        assert named(report, "md0")["counters"][key] == report["totals"][key] == on_disks


@scenario("zone_append")
def test_zone_append(result):
    agreed_report(result)
    support.assert_agrees_with_kernel(result, result / "trace")


@scenario("bcache")
def test_bcache(result):
    report = agreed_report(result)
    assert (report["totals"]["reads"], named(report, "sda")["counters"]["reads"]) == (40, 20)


@scenario("dm_multipath")
def test_dm_multipath_waits_for_the_flush_after_a_write(result):
    report = agreed_report(result, but=["vda"])
    assert named(report, "vda")["reconciliation"]["status"] == "close"
    rows = support.view_json("requests", "--device", "paths", result / "trace")["requests"]
    writes = [row for row in rows if row["op"] == "write" and row["sectors"]]
    flushes = [row["service_ns"] for row in rows if row["op"] == "flush"]
    assert len(writes) == 10 and min(row["flush_ns"] for row in writes) >= min(flushes)


@scenario("loop_on_a_disk")
def test_a_loop_device_is_counted_once(result):
    totals = agreed_report(result)["totals"]
    assert (totals["reads"], totals["writes"]) == (10, 20)


@scenario("nvme_failover")
def test_nvme_fails_over(result):
    report = agreed_report(result)
    assert sum(counted[0] for counted in support.diskstats_change(result).values()) > report["totals"]["reads"] == 20
