"""`ioparse stacks`, on stories whose counts are known by construction."""
import re

import pytest

from support import ioparse, view_csv, view_json
from support.traces import MS
from support.waits import DISK, Story, Thread

APP = Thread(100, "orders")
ORIGINS = {
    "read": "read_pages filemap_read vfs_read", "page-fault": "read_pages filemap_fault handle_mm_fault",
    "fsync": "ext4_writepages ext4_sync_file", "writeback": "ext4_writepages wb_workfn",
    "journal": "xlog_state_release_iclog xfs_file_fsync", "swap": "swap_read_folio do_swap_page handle_mm_fault",
    "direct": "__iomap_dio_rw ext4_file_write_iter vfs_write", "other": "raid1d md_thread",
}


@pytest.fixture
def trace(tmp_path):
    """The nth origin has n bios, each of which stands for 4. A stack comes before its Q or after it."""
    story, time = Story(), 0
    for count, frames in enumerate(ORIGINS.values(), 1):
        for _ in range(count):
            time += MS
            story.request(time, 0, 1000, APP, time // 1000)
            story.add(time + (-1, 1)[count % 2], "submission", APP, DISK, time // 1000, 4096,
                      ["submit_bio", *frames.split()], 4)
    story.sleep(100 * MS, 130 * MS, APP, "lock")
    story.sleep(200 * MS, 210 * MS, APP, "frozen")
    story.sleep(300 * MS, 360 * MS, APP, "lock")
    return story.save(tmp_path)


def test_requests_are_counted_by_origin(trace):
    document = view_json("stacks", trace)
    assert {row["origin"]: (row["count"], row["bytes"]) for row in document["stacks"]} == {
        origin: (4 * count, 4 * count * 4096) for count, origin in enumerate(ORIGINS, 1)}
    assert document["is_estimate"] and "estimates" in ioparse("stacks", trace).stdout
    assert sum(int(row["count"]) for row in view_csv("stacks", trace, "--end", "3.5ms")) == 12


def test_each_request_has_its_origin(trace):
    assert [row["origin"] for row in view_csv("requests", trace)] == [
        origin for count, origin in enumerate(ORIGINS, 1) for _ in range(count)]


def test_folded_waits_are_microseconds_from_the_outermost_frame(trace):
    assert ioparse("stacks", trace, "--of", "waits", "--format", "folded").stdout.splitlines() == [
        "orders;chmod_common;down_write;rwsem_down_write_slowpath;schedule;__schedule 90000",
        "orders;vfs_write;__percpu_down_read;percpu_rwsem_wait;schedule;__schedule 10000"]


def test_a_flame_is_as_wide_as_its_time(trace):
    page = ioparse("stacks", trace, "--of", "waits", "--format", "html").stdout
    widths = {name: float(width) for width, name in re.findall(r'flex:0 0 ([\d.]+)%"><span [^>]*>([^<]*)<', page)}
    assert [widths[name] for name in ("all", "orders", "chmod_common", "vfs_write")] == [100, 100, 90, 10]


def test_stacks_of_requests_need_their_flag(tmp_path):
    story = Story(features=3)
    story.sleep(MS, 2 * MS, APP, "lock")
    trace = story.save(tmp_path)
    assert view_json("stacks", trace)["of"] == "waits"
    assert "iocap --call-stacks" in ioparse("stacks", trace, "--of", "requests", status=1).stderr
