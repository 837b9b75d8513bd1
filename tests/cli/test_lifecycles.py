"""What the tracker makes of each thing that the block layer does."""
import json
import random

import pytest

import support
from support.traces import MS, S, US, Trace

RECORDINGS = sorted(path.parent for path in support.CORPUS.glob("*/diskstats.after"))
TIMES = "queue_ns", "service_ns", "flush_ns", "total_ns"
DISK, PARTITION, OTHER_DISK, VOLUME = (8, 0), (8, 1), (8, 16), (253, 0)


@pytest.fixture
def trace():
    return Trace()


@pytest.fixture
def follow(trace, tmp_path):
    """Gives the requests of `trace`, which must raise just the named warnings."""
    def requests(*warnings):
        document = support.view_json("requests", trace.save(tmp_path))
        assert support.warning_kinds(document) == set(warnings)
        return document["requests"]
    return requests


def play(trace, script, **fields):
    """Each line is: microseconds, action, rwbs, sector, sectors. An underscore stands for a space."""
    for line in script.strip().splitlines():
        time, action, rwbs, sector, sectors = line.split()
        trace.event(int(time) * US, action.replace("_", " "), rwbs, int(sector), int(sectors), **fields)


def microseconds(request):
    return tuple(None if request[name] is None else request[name] // US for name in TIMES)


def steady_reads(trace, start, count):
    for index in range(count):
        trace.request(start + index * MS, 10 * US, 100 * US, sector=10**6 + 64 * index)


@pytest.mark.parametrize("folder", [path for path in RECORDINGS if path.name != "dropped-events"],
                         ids=lambda path: path.name)
def test_recordings_agree_with_the_kernel(folder):
    support.assert_agrees_with_kernel(folder)
    assert not support.report(folder)["warnings"]


@pytest.mark.parametrize("folder", RECORDINGS, ids=lambda path: path.name)
def test_times_add_up_and_every_bio_is_accounted_for(folder):
    for request in support.view_json("requests", folder)["requests"]:
        if request["queue_ns"] is not None:
            assert sum(request[name] or 0 for name in TIMES[:3]) == request["total_ns"]
    for device in support.report(folder)["devices"]:
        bios = device["bios"]
        assert bios["completed"] + bios["unfinished"] + bios["lost"] == bios["queued"]


def test_unmarked_loss_invents_no_latency():
    folder = support.CORPUS / "dropped-events"
    slowest = json.loads((folder / "fio.json").read_text())["jobs"][0]["read"]["lat_ns"]["max"]
    document = support.report(folder)
    assert 0 < document["devices"][0]["latency_ns"]["total"]["max"] <= slowest
    assert "event-loss" in support.warning_kinds(document)


def test_a_read_never_takes_the_completion_of_a_write():
    document = support.report(support.CASES / "false-match")
    assert document["devices"][0]["latency_ns"]["total"]["count"] == 0
    assert document["devices"][0]["bios"]["lost"] == 1
    assert "event-loss" in support.warning_kinds(document)


def test_the_second_sector_of_a_split_is_free_for_reuse():
    device = support.only_device(support.CASES / "split-then-reuse")
    assert (device["counters"]["writes"], device["bios"]["completed"]) == (3, 2)
    assert device["latency_ns"]["total"]["max"] == 900 * US


def test_a_merged_request_belongs_to_its_earliest_bio(trace, follow):
    play(trace, "0 Q W 16 8\n1 G W 16 8", pid=1)
    play(trace, """10 Q W 24 8
                   11 M W 24 8
                   20 Q W 0 8
                   21 G W 0 8
                   30 Q W 8 8
                   31 F W 8 8
                   32 request_M W 8 24
                   50 D W 0 32
                   150 C W 0 32""", pid=2)
    (request,) = follow()
    assert (request["pid"], request["bios"], microseconds(request)) == (1, 4, (50, 100, None, 150))


def test_a_merge_that_two_requests_could_have_taken(trace, tmp_path):
    play(trace, """0 Q W 40 8
                   0 G W 40 8
                   10 Q W 24 24
                   10 G W 24 24
                   15 Q W 48 8
                   20 Q W 48 32
                   20 M W 48 32
                   30 D W 40 40
                   40 D W 24 24
                   50 G W 48 8
                   50 D W 48 8
                   130 C W 40 40
                   140 C W 24 24
                   150 C W 48 8""")
    device = support.only_device(trace.save(tmp_path))
    assert (device["counters"]["writes_merged"], device["bios"]["completed"]) == (1, 4)
    assert device["latency_ns"]["total"]["count"] == 3


def churn(trace, chance):
    """Bios of mixed sizes on a few sectors, each merging with any neighbour. Returns how many did."""
    waiting, merges = [], 0
    for now in range(0, 600 * 10 * US, 10 * US):
        sector, sectors = 8 * chance.randrange(24), 8 * chance.randint(1, 4)
        trace.event(now, "Q", "W", sector, sectors)
        neighbours = [span for span in waiting if sector == span[1] or sector + sectors == span[0]]
        if neighbours:
            span = chance.choice(neighbours)
            trace.event(now, "M" if sector == span[1] else "F", "W", sector, sectors)
            span[:] = min(span[0], sector), max(span[1], sector + sectors)
            merges += 1
        else:
            trace.event(now, "G", "W", sector, sectors)
            waiting.append([sector, sector + sectors])
        while len(waiting) > (12 if now < 599 * 10 * US else 0):
            start, end = waiting.pop(chance.randrange(len(waiting)))
            trace.event(now + US, "D", "W", start, end - start)
            trace.event(now + 500 * US, "C", "W", start, end - start)
    return merges


@pytest.mark.parametrize("seed", range(10))
def test_merges_among_overlapping_requests_are_counted_exactly(trace, tmp_path, seed):
    merges = churn(trace, random.Random(seed))
    device = support.only_device("--strict", trace.save(tmp_path))
    assert (device["counters"]["writes_merged"], device["bios"]["completed"]) == (merges, 600)
    assert device["counters"]["writes"] == device["latency_ns"]["total"]["count"] == 600 - merges


def test_a_requeued_request_that_is_cut_has_no_negative_time(trace, follow):
    play(trace, """0 Q W 0 8
                   0 G W 0 8
                   10 D W 0 8
                   500 R W 0 8
                   510 Q W 8 8
                   510 M W 8 8
                   520 D W 0 8
                   520 D W 8 8
                   530 C W 0 8
                   530 C W 8 8""")
    assert min(request["queue_ns"] for request in follow()) >= 0


def test_an_empty_flush_from_dm_has_a_sector(trace, follow, tmp_path):
    play(trace, "0 Q FWS 0 0\n0 G FWS 0 0\n5 Q FWFS 800 0\n5 G FWFS 800 0\n10 D FN 0 0\n50 C FN 0 0\n"
                "51 C WFS 800 0\n52 C WS 0 0")
    assert [request["total_ns"] for request in follow()] == [None, 46 * US, 52 * US]
    text = support.run(support.need("blkparse"), "-i", "-", input=trace.encode(), text=False).stdout
    (tmp_path / "listing").write_bytes(text)
    assert support.only_device(tmp_path / "listing")["bios"]["completed"] == 2


def test_flushes_before_and_after_the_data(trace, follow):
    play(trace, """0 Q FWFS 800 8
                   10 G FWFS 800 8
                   20 D FN 0 0
                   1010 C FN 0 0
                   1050 D WS 800 8
                   1250 C WS 800 8
                   1260 D FN 0 0
                   4240 C FN 0 0
                   4250 C WS 800 0""")
    assert [microseconds(request) for request in follow()] == [
        (None, 990, None, None), (None, 2980, None, None), (50, 200, 1000 + 3000, 4250)]


def test_one_flush_serves_many(trace, follow):
    play(trace, "0 Q FWS 0 0\n300 G FWS 0 0", pid=1)
    play(trace, "100 Q FWS 0 0\n110 G FWS 0 0", pid=2)
    play(trace, "400 D FN 0 0\n900 C FN 0 0\n910 C WS 0 0\n920 C WS 0 0")
    _, first, second = follow()
    assert (first["pid"], microseconds(first)) == (2, (10, None, 800, 810))
    assert (second["pid"], microseconds(second)) == (1, (300, None, 620, 920))


def test_time_after_a_requeue_is_queue_time(trace, follow):
    play(trace, """0 Q R 0 16
                   0 G R 0 16
                   10 D R 0 16
                   110 C R 0 8
                   120 R R 8 8
                   121 I R 8 8
                   520 D R 8 8
                   620 C R 8 8""")
    (request,) = follow()
    assert (request["requeues"], microseconds(request)) == (1, (410, 210, None, 620))


def test_each_of_equal_ranges_gets_its_own_insert(trace, tmp_path):
    play(trace, """0 Q R 0 8
                   0 G R 0 8
                   10 I R 0 8
                   20 Q R 0 8
                   20 G R 0 8
                   30 I R 0 8
                   100 D R 0 8
                   120 D R 0 8
                   200 C R 0 8
                   220 C R 0 8""")
    inserted = support.only_device(trace.save(tmp_path))["latency_ns"]["g2i"]
    assert (inserted["count"], inserted["max"]) == (2, 10 * US)


def test_a_zone_append_completes_where_it_was_written(trace, follow):
    zone = 3 << 19
    play(trace, f"0 Q W {zone} 8\n0 G W {zone} 8\n10 D W {zone} 8\n110 C W {zone + 4000} 8")
    assert [microseconds(request) for request in follow()] == [(10, 100, None, 110)]


def test_a_request_that_fails_in_the_queue_has_no_service_time(trace, follow):
    trace.request(0, 10 * US, 100 * US)
    play(trace, "1000 Q W 64 8\n1001 G W 64 8")
    play(trace, "1500 C W 64 8", error=-19)
    failed = follow()[1]
    assert (failed["error_name"], microseconds(failed)) == ("ENODEV", (500, None, None, 500))


def test_a_bio_refused_before_its_request_is_counted(trace, follow):
    trace.request(0, 10 * US, 100 * US)
    play(trace, "1000 Q W 64 8")
    play(trace, "1005 bio_C W 64 8", error=-11)
    failed = follow()[1]
    assert (failed["error_name"], failed["total_ns"]) == ("EAGAIN", 5 * US)


def test_a_trace_of_issues_alone_has_no_times(trace, follow):
    play(trace, "0 D R 0 8\n100 D W 64 8")
    assert [(request["state"], microseconds(request)) for request in follow()] == [("unfinished", (None,) * 4)] * 2


def test_an_empty_flush_is_no_orphan_in_a_trace_without_bios(trace, follow):
    for start in 0, 10**6:
        play(trace, f"{start} D FN 0 0\n{start + 50} C FN 0 0\n{start + 51} C WS 0 0\n"
                    f"{start + 60} D W 8 8\n{start + 70} C W 8 8")
    assert [request["op"] for request in follow()] == ["flush", "write", "write"] * 2


def test_a_masked_requeue_is_no_hang(trace, follow):
    play(trace, """0 D W 8 8
                   50 D W 8 8
                   70 D W 8 8
                   150 C W 8 8
                   2000000 D W 64 8
                   2000100 C W 64 8
                   3000000 D W 96 8
                   3000100 C W 96 8""")
    assert [request["state"] for request in follow()] == ["completed", "completed", "lost", "lost", "completed"]


def test_a_hung_request_is_a_result(trace, follow):
    play(trace, "0 Q W 8 8\n0 G W 8 8\n10 D W 8 8")
    steady_reads(trace, 30 * S, 3)
    hung = follow()[-1]
    assert (hung["state"], hung["stage"], hung["age_ns"]) == ("unfinished", "in-device", 30 * S + 2110 * US)


def test_clock_notes_in_a_silence_age_a_hung_request(trace, follow):
    trace.clock(1000)
    play(trace, "1 Q W 8 8\n1 G W 8 8\n10 D W 8 8")
    for second in 1, 2, 3, 600:
        trace.clock(1000 + second, second * S)
    assert follow()[0]["age_ns"] == 3 * S - US


def test_a_slow_request_is_not_mistaken_for_a_lost_one(trace, follow):
    steady_reads(trace, 0, 100)
    trace.request(50 * MS, 10 * US, 30 * S, "W")
    assert follow()[-1]["service_ns"] == 30 * S


def test_a_fresh_request_takes_the_completion_from_a_stale_one(trace, follow):
    steady_reads(trace, 0, 100)
    play(trace, "50000 Q W 8 8\n50000 G W 8 8\n50010 D W 8 8")
    trace.request(5 * S, 10 * US, 100 * US, "W", 8)
    stale, fresh = follow("event-loss")[-2:]
    assert (stale["state"], stale["total_ns"], fresh["total_ns"]) == ("lost", None, 110 * US)


def test_a_slowdown_after_a_loss_is_still_timed(trace, follow):
    steady_reads(trace, 0, 1000)
    play(trace, "990000 C R 8 8")
    for index in range(1000):
        trace.request(1 * S + index * MS, 10 * US, 50 * MS, sector=64 * index)
    assert [request["service_ns"] for request in follow("event-loss")[-600:]] == [50 * MS] * 600


@pytest.mark.parametrize("old_one_ends", [False, True])
def test_an_overtaken_request_waits_behind_a_fresh_twin(trace, follow, old_one_ends):
    """After a latency of 30 ms, 100 ms is not yet overdue."""
    trace.request(0, 10 * US, 30 * MS)
    steady_reads(trace, 40 * MS, 200)
    play(trace, "50000 Q W 8 8\n50000 G W 8 8")
    trace.request(150 * MS, 10 * US, 100 * US, "W", 8)
    if old_one_ends:
        play(trace, "200000 D W 8 8\n200100 C W 8 8")
    steady_reads(trace, 2 * S, 1)
    requests = follow() if old_one_ends else follow("event-loss")
    assert [request["total_ns"] for request in requests if request["op"] == "write"] == [
        110 * US, 150_100 * US if old_one_ends else None]


def test_a_completion_from_before_the_trace_leaves_a_waiting_twin_alone(trace, follow):
    play(trace, """0 D R 64 8
                   5 Q R 0 8
                   6 G R 0 8
                   50 C R 0 8
                   60 D R 0 8
                   70 C R 64 8
                   160 C R 0 8""")
    assert [request["total_ns"] for request in follow()] == [None, None, 155 * US]


def test_a_completion_stamped_before_its_issue(trace, follow):
    steady_reads(trace, 0, 200)
    play(trace, "300000 Q W 8 8\n300001 G W 8 8\n300020 D W 8 8", cpu=0)
    play(trace, "300015 C W 8 8", cpu=1)
    assert microseconds(follow()[-1]) == (None, None, None, 15)


def test_an_issue_stamped_before_its_bio_leaves_nothing_to_pair_with(trace, follow):
    steady_reads(trace, 0, 10)
    for start in 20_000, 5_000_000:
        play(trace, f"{start} D W 8 8\n{start + 100} C W 8 8", cpu=1)
        play(trace, f"{start + 2} Q W 8 8\n{start + 3} G W 8 8", cpu=0)
    assert max(request["total_ns"] or 0 for request in follow("event-loss")) == 110 * US


def test_gaps_in_the_sequence_may_be_a_filter(tmp_path):
    first = next((support.CORPUS / "known-latency").glob("*.blktrace.0"))
    support.run(support.need("blkparse"), "-O", "-a", "issue", "-a", "complete", "-d", tmp_path / "dump.bin",
                "-i", str(first).removesuffix(".blktrace.0"))
    (warning,) = support.report(tmp_path / "dump.bin")["warnings"]
    assert warning["kind"] == "event-loss" and "filtered" in warning["message"]


def test_a_striped_bio_is_charged_to_its_submitter_on_each_disk(trace, follow):
    """dm traces a split with the remainder's sector twice, and completes only the last piece."""
    trace.event(0, "Q", "W", 0, 16, pid=1, device=VOLUME)
    for start, disk, sector in (10, DISK, 0), (20, OTHER_DISK, 8):
        trace.remap(start * US, "W", VOLUME, sector, disk, 4096, pid=2)
        trace.request((start + 1) * US, 9 * US, start * 10 * US, "W", 4096, pid=2, device=disk)
    trace.split(15 * US, "W", 8, 8, pid=2, device=VOLUME)
    trace.event(240 * US, "bio C", "W", 8, 8, device=VOLUME)
    requests = follow()
    assert [(request["device"], request["pid"], request["total_ns"] // US) for request in requests] == [
        ("8,0", 1, 109), ("8,16", 1, 209), ("253,0", 1, 240), ("253,0", 1, 240)]
    assert [request["upper_id"] for request in requests[:2]] == [request["id"] for request in requests[2:]]


def test_a_volume_on_a_partition_is_followed_through_both_remaps(trace, tmp_path):
    trace.event(0, "Q", "R", 0, 8, pid=1, device=VOLUME)
    trace.remap(1 * US, "R", VOLUME, 0, DISK, 384, pid=2)
    trace.remap(2 * US, "R", PARTITION, 384, DISK, 2432, pid=2)
    trace.request(3 * US, 7 * US, 100 * US, "R", 2432, pid=2)
    trace.event(120 * US, "bio C", "R", 0, 8, device=VOLUME)
    (lower,) = support.view_json("requests", "--device", "8,1", trace.save(tmp_path))["requests"]
    assert (lower["device"], lower["pid"], lower["upper_id"]) == ("8,0", 1, 1)


def test_an_nvme_multipath_head_completes_with_its_path(trace, follow, tmp_path):
    head, path = (259, 1), (259, 0)
    trace.event(0, "Q", "R", 64, 8, device=head)
    trace.remap(5 * US, "R", head, 64, path, 64)
    play(trace, "10 G R 64 8\n20 D R 64 8\n120 C R 64 8", device=path)
    assert [(request["device"], microseconds(request)) for request in follow()] == [
        ("259,0", (15, 100, None, 115)), ("259,1", (None, None, None, 120))]
    document = support.report(trace.save(tmp_path))
    assert document["trust"]["level"] == "full" and all(device["iops"] for device in document["devices"])
