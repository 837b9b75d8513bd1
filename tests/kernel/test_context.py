"""What iocap records beside the events, and what `top`, `files` and the report make of it."""
import json

import pytest

import support

MIB = 1 << 20
FIO_FILES = {"/mnt/old": ("reader", "read"), "/mnt/direct": ("writer", "write"), "/mnt/buffered": ("buffered", "write")}


def top(result, *flags, key="process"):
    return {row[key]: row for row in support.view_json("top", result / "trace", *flags)["processes"]}


def assert_files_match_fio(result, trace):
    text = (result / "fio.json").read_text()
    jobs = {job["jobname"]: job for job in json.loads(text[text.index("{"):])["jobs"]}
    rows = {row["path"]: row for row in support.view_json("files", result / trace)["files"]}
    for path, (job, op) in FIO_FILES.items():
        assert rows[path][f"disk_{op}_bytes"] == pytest.approx(jobs[job][op]["io_bytes"], rel=0.02)
        assert jobs[job][op]["io_bytes"] and "fio[" in rows[path]["holders"]
    return rows


@pytest.mark.scenario("page_cache")
def test_top_names_who_dirtied_the_pages(result):
    rows = top(result, "--by", "name")
    assert rows["heavy"]["write_bytes"] == pytest.approx(12 * MIB, rel=0.02)
    assert rows["heavy"]["write_bytes"] / rows["light"]["write_bytes"] == pytest.approx(3, rel=0.02)
    assert rows["heavy"]["disk_write_bytes"] == rows["light"]["disk_write_bytes"] == 0
    assert sum(row["disk_write_bytes"] for row in rows.values()) >= 16 * MIB
    assert [row["process"] for row in support.report(result / "trace")["dirtiers"][:2]] == ["heavy", "light"]


@pytest.mark.scenario("page_cache")
def test_a_file_deleted_before_writeback_shows_as_cancelled(result):
    rows = top(result, "--by", "name")
    assert rows["doomed"]["write_bytes"] == pytest.approx(2 * MIB, rel=0.02)
    assert rows["rm"]["cancelled_write_bytes"] == 2 * MIB


@pytest.mark.scenario("page_cache")
def test_a_parent_is_not_charged_for_the_children_that_it_reaps(result):
    inherited = dict(line.split(": ") for line in (result / "reaper.io").read_text().splitlines())
    assert int(inherited["write_bytes"]) >= 12 * MIB
    assert top(result, "--by", "name").get("reaper", {"write_bytes": 0})["write_bytes"] == 0


@pytest.mark.scenario("page_cache")
def test_top_shows_the_cache_the_user_the_priority_and_the_cgroup(result):
    rows = top(result)
    assert rows["cached"]["rchar"] >= 12 * MIB and rows["cached"]["cache_percent"] > 98
    assert [rows["light"][key] for key in ("user", "io_priority", "cgroup")] == ["nobody", "be/6", "/batch"]
    assert top(result, "--by", "cgroup", key="cgroup")["/batch"]["write_bytes"] == rows["light"]["write_bytes"]


@pytest.mark.scenario("page_cache")
def test_the_report_reconciles_its_counts_and_knows_the_machine(result, kernel):
    report = support.report(result / "trace")
    (device,), (counted,) = report["devices"], support.diskstats_change(result).values()
    assert report["capture"]["kernel"].startswith(f"{kernel}.") and report["capture"]["finished"]
    assert (device["name"], device["sectors"]) == ("vda", 2 * MIB)
    assert device["settings"]["scheduler"] in ("none", "mq-deadline")
    assert device["reconciliation"]["status"] == "equal"
    assert device["reconciliation"]["kernel"]["writes"] == counted[support.COUNTERS["writes"]]
    assert "/proc/diskstats counted the same" in support.ioparse("report", result / "trace").stdout
    assert "hung" not in [finding["kind"] for finding in report["findings"]]


@pytest.mark.scenario("files_on_ext4_partition")
@pytest.mark.parametrize("trace", ["trace", "partition"])
def test_files_on_ext4_in_a_partition(result, trace):
    rows = assert_files_match_fio(result, trace)
    for path, inode, size in map(str.split, (result / "inodes").read_text().splitlines()):
        assert (rows[path]["inode"], rows[path]["size"]) == (int(inode), int(size))
    requests = support.view_csv("requests", result / trace, "--op", "read")
    named_bytes = sum(int(row["bytes"]) for row in requests if row["file"] == "/mnt/old")
    assert named_bytes == rows["/mnt/old"]["disk_read_bytes"]
    assert support.report(result / trace)["capture"]["reconciliation"]["status"] == "equal"


@pytest.mark.scenario("files_on_xfs")
def test_files_on_xfs(result):
    assert_files_match_fio(result, "trace")
    assert "metadata" in [row["kind"] for row in support.view_json("files", result / "trace")["files"]]


@pytest.mark.scenario("files_on_volume")
@pytest.mark.parametrize("trace", ["trace", "stack"])
def test_files_on_a_striped_volume(result, trace):
    assert_files_match_fio(result, trace)
    report = support.report(result / trace)
    assert not report["warnings"] and report["capture"]["reconciliation"]["status"] in ("equal", "close")


@pytest.mark.scenario("files_on_btrfs")
def test_btrfs_brings_all_its_disks_and_no_sector_is_guessed(result):
    assert {device["name"] for device in support.report(result / "trace")["devices"]} == {"vda", "nvme0n1"}
    rows = support.view_json("files", "--all", result / "trace")["files"]
    assert [row["disk_read_bytes"] or 0 for row in rows if row["path"] == "/mnt/held"] == [0]
    assert sum(row["disk_read_bytes"] or 0 for row in rows) >= 2 * MIB
    assert "btrfs" in support.ioparse("files", result / "trace").stdout


@pytest.mark.scenario("hung_disk")
def test_the_report_tells_of_a_disk_that_hung_before_the_capture(result):
    report = support.report(result / "trace")
    assert report["trace"]["events"] == 0
    (finding,) = report["findings"]
    assert [finding[key] for key in ("kind", "device_name", "in_flight")] == ["hung", "loop0", 1]
    assert "loop0 had hung before the capture began" in support.ioparse("report", result / "trace").stdout


@pytest.mark.scenario("hung_disk")
def test_a_request_that_hangs_during_the_capture_has_its_true_age(result):
    report = support.report(result / "during")
    (request,) = report["devices"][0]["unfinished"]
    assert request["age_ns"] >= 3 * 10**9
    assert [(finding["kind"], finding["also"]) for finding in report["findings"]] == [("stall", ["unfinished"])]


@pytest.mark.scenario("hung_file_system")
def test_a_hung_file_system_does_not_hold_up_the_capture(result):
    assert ".files.jsonl file ends early" in (result / "iocap.err").read_text()
    assert (result / "instances").read_text() == ""
    report = support.report(result / "trace")
    assert report["capture"]["finished"]
    assert {device["name"]: device["counters"]["reads"] for device in report["devices"]}["sda"] == 20
