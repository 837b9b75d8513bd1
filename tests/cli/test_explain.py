"""ioparse explain."""
import errno
import json

import pytest

from support import CASES, CORPUS, ioparse, view_csv, view_json
from support.storage import Disk, commit, steady, through_volume
from support.traces import MS, S, US, Trace


def explain(*arguments):
    (request,) = view_json("explain", *arguments)["requests"]
    return request


def slowest(*arguments):
    return explain("--slowest", 1, *arguments)


def timeline(request):
    return [(step["event"], step["time_ns"] - request["start_ns"], step["then"]) for step in request["timeline"]]


def neighbours(request):
    return {row["process"] or row["kind"]: (row["ahead"], row["overtook"], row["wait_ns"])
            for row in request["neighbours"]}


def test_the_slowest_postgres_read_names_rsync():
    arguments = CORPUS / "noisy-neighbour", "--process", "postgres", "--op", "read"
    request = slowest(*arguments)
    assert (request["where"], request["culprit"]) == ("queue", "rsync")
    assert "rsync" in request["verdict"]
    assert request["process_median_ns"] == pytest.approx(3 * MS, rel=0.2)
    assert "does not prove" in ioparse("explain", "--slowest", 1, *arguments).stdout


def test_a_timeout_blames_the_device_and_shows_the_retry():
    request = slowest(CORPUS / "timeout-retry")
    assert request["where"] == "device" and "retry" in request["verdict"]
    assert [event for event, _, _ in timeline(request)][-4:] == ["issued", "requeued", "reissued", "completed"]
    assert "sent again" in ioparse("explain", CORPUS / "timeout-retry", request["id"]).stdout


def test_who_was_ahead_and_who_overtook(tmp_path):
    trace = Trace()
    for pid, name in enumerate(["early", "db", "pushy", "patient"], 1):
        trace.process(pid, name)
    trace.request(0, 0, 11 * MS, sector=800, pid=1)
    trace.request(MS, 40 * MS, 2 * MS, sector=1600, pid=2)
    trace.request(2 * MS, 9 * MS, 30 * MS, "D", sector=2400, pid=3)
    trace.request(3 * MS, 40 * MS, MS, sector=3200, pid=4)
    request = explain(trace.save(tmp_path), 2)
    assert neighbours(request) == {"pushy": (0, 1, 30 * MS), "early": (1, 0, 10 * MS)}
    assert (request["queued_on_arrival"], request["in_device_on_arrival"], request["culprit"]) == (0, 1, "pushy")
    assert [(row["kind"], row["count"], row["id"]) for row in request["overlaps"]] == [("discard", 1, 3)]
    assert timeline(request) == [("queued", 0, "queue"), ("allocated", 0, "queue"), ("issued", 40 * MS, "device"),
                                 ("completed", 42 * MS, None)]


def test_a_commit_waits_for_its_flush(tmp_path):
    trace = Trace()
    commit(trace, 0, 20 * MS)
    trace.request(MS, 19 * MS, 50 * US, sector=800)
    path = trace.save(tmp_path)
    request = explain(path, 1)
    assert request["where"] == "flush" and request["overlaps"][0]["kind"] == "flush"
    assert ("preflushed", 20 * MS + US, "queue") in timeline(request)
    assert "cache flushes" in slowest(path, "--op", "read")["verdict"]
    assert "Cache flushes: 1" in ioparse("explain", path, 1).stdout


def test_a_merged_id_leads_to_its_request(tmp_path):
    trace = Trace()
    for time, action, sector, sectors in [(0, "Q", 16, 8), (0, "G", 16, 8), (MS, "Q", 24, 8), (MS, "M", 24, 8),
                                          (2 * MS, "Q", 8, 8), (2 * MS, "F", 8, 8), (3 * MS, "D", 8, 24),
                                          (4 * MS, "C", 8, 24)]:
        trace.event(time, action, "W", sector, sectors)
    path = trace.save(tmp_path)
    request = explain(path, 2)
    assert (request["id"], request["merged_id"], request["merges"]) == (1, 2, 2)
    assert {(bio["sector"], bio["joined"], bio["merged_ns"]) for bio in request["bios"]} == {
        (16, "first", None), (24, "back", MS), (8, "front", 2 * MS)}
    assert "mostly idle" in request["verdict"]
    assert "front merge" in ioparse("explain", path, 2).stdout


def test_the_way_through_a_mirror():
    top = slowest(CORPUS / "stacked", "--device", "252,0", "--op", "write")
    assert [layer["level"] for layer in top["stack"]] == [0, 1, 2, 2]
    assert top["stack"][1]["sector"] == top["sector"] + 4096
    bottom = explain(CORPUS / "stacked", top["stack"][3]["id"])
    assert bottom["stack"] == [top["stack"][index] for index in (0, 1, 3)]
    assert "Through the stack" in ioparse("explain", CORPUS / "stacked", top["id"]).stdout


@pytest.mark.parametrize("above, below, where, words", [
    (US, 30 * MS, "below", "as request 2 on 8,0"), (30 * MS, MS, None, "mostly above 8,0")])
def test_which_layer_took_the_time(tmp_path, above, below, where, words):
    trace = Trace()
    through_volume(trace, 0, above, below, 800)
    request = explain(trace.save(tmp_path), 1)
    assert request["where"] == where and words in request["verdict"]


@pytest.mark.parametrize("disk, words", [
    (lambda: Disk(30 * MS).program("db", end=S), "nothing else to do"),
    (lambda: Disk(MS).program("db", end=S // 10), "not unusually slow"),
    (lambda: Disk(10 * MS, 9, jitter=0.2).program("db", end=S, depth=9), "alongside 8 others"),
    (lambda: Disk(lambda now, io: S - now if S // 2 < now < S else MS, 2).program("db", end=S, depth=2),
     "completed nothing for"),
    (lambda: Disk(10 * MS).program("db", end=S, depth=4), "db itself"),
])
def test_verdicts(tmp_path, disk, words):
    assert words in slowest(disk().run().save(tmp_path))["verdict"]


def test_many_programs_are_summed_up(tmp_path):
    disk = Disk(MS)
    for index in range(40):
        disk.program(f"job{index}", index, index + 1)
    request = slowest(disk.run().save(tmp_path))
    assert "several programs" in request["verdict"] and request["culprit"] is None
    assert sum(ahead for ahead, _, _ in neighbours(request).values()) == 39


def test_requests_that_did_not_end_well(tmp_path):
    assert "still in the device" in explain(CASES / "unfinished", 2)["verdict"]
    assert explain(CASES / "false-match", 1)["state"] == "lost"
    trace = steady(5)
    trace.request(S, 0, 40 * MS, sector=16, error=-errno.EIO)
    assert slowest(trace.save(tmp_path))["verdict"].startswith("It failed with EIO")
    assert "handed it back" in slowest(CORPUS / "errors-requeues", "--process", "fio", "--start", "1s")["verdict"]


def test_a_long_wait_is_counted_whole_from_a_pipe():
    """More requests overtake it than explain can remember at once."""
    count, trace = 70000, Trace()
    trace.process(1, "db")
    trace.process(100, "flood")
    for time, action in (0, "Q"), (S, "D"), (S + MS, "C"):
        trace.event(time, action, sector=8, pid=1)
    for index in range(count):
        for action in "QD":
            trace.event((index + 1) * 10 * US, action, sector=16 + index * 16)
        trace.event((index + 2) * 10 * US - 1, "C", sector=16 + index * 16)
    done = ioparse("explain", "-", "--slowest", 1, "--format", "json", input=trace.encode(), text=False)
    (request,) = json.loads(done.stdout)["requests"]
    assert [row["overtook"] for row in request["neighbours"]] == [count] and not request["partial"]


def test_slowest_agrees_with_requests():
    explained, listed = (view_csv(view, CORPUS / "merges", "--slowest", 7) for view in ("explain", "requests"))
    keys = "id", "sector", "total_ns", "queue_ns", "service_ns"
    assert len(explained) == 7
    assert [[row[key] for key in keys] for row in explained] == [[row[key] for key in keys] for row in listed]


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "--slowest 1"), (["0"], 2, "--slowest 1"), (["3", "--slowest", "1"], 2, "not both"),
    (["--slowest", "0"], 2, "from 1 to"), (["999999"], 1, "no request 999999")])
def test_mistakes(arguments, status, words):
    assert words in ioparse("explain", CORPUS / "merges", *arguments, status=status).stderr


def test_an_empty_trace():
    assert "no timed request" in ioparse("explain", CASES / "no-events", "--slowest", 1).stdout


def test_an_untraced_layer_has_no_figures(tmp_path):
    trace = Trace()
    trace.remap(0, "R", (253, 0), 0, trace.device, 2048)
    trace.request(0, US, MS, sector=2048)
    rows = [line.split() for line in ioparse("explain", trace.save(tmp_path), "--slowest", 1).stdout.splitlines()]
    assert ["253,0", "-", "-", "-", "-", "-"] in rows


def test_the_wait_on_a_volume_is_unknown_not_zero(tmp_path):
    trace = Trace()
    trace.process(100, "db")
    for time, length, sector in (0, MS, 800), (10 * US, 5 * MS, 1600):
        trace.event(time, "Q", sector=sector)
        trace.event(time + length, "bio C", sector=sector)
    path = trace.save(tmp_path)
    assert neighbours(slowest(path)) == {"db": (1, 0, None)}
    assert "--stack" in ioparse("explain", path, "--slowest", 1).stdout
