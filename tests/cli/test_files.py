"""ioparse files, the file column of `requests`, and the report's files."""
import pytest

import support
from support.contexts import Context
from support.traces import MS, S, Trace

SDA, SDA1, VOLUME = (8, 0), (8, 1), (253, 0)


def files(*arguments):
    return {row["title"]: row for row in support.view_json("files", *arguments)["files"]}


def bytes_read(*arguments):
    return {title: row["disk_read_bytes"] for title, row in files(*arguments).items()}


@pytest.fixture
def capture(tmp_path):
    context, trace = Context(), Trace()
    context.file(1, "/db/table", [1000, 100], [5000, 100])
    context.file(2, "/db2/log", [1100, 100], deleted=True)
    context.file(3, "/db/idle", [9000, 8])
    context.holder(1, 10, "/usr/bin/postgres -D /db", "5u", "postgres")
    context.holder(1, 11, "postgres: checkpointer", "mem", "postgres")
    context.holder(1, 12, "cat", "3r")
    context.files.append(dict(type="note", text="A note."))
    trace.request(0, 0, 2 * MS, "R", 5000, 96)
    trace.request(10 * MS, 0, 4 * MS, "R", 1092, 24)
    trace.request(20 * MS, 0, 8 * MS, "W", 1196, 8, pid=7)
    trace.request(S, 0, MS, "WM", 1000, 8)
    trace.event(S + 2 * MS, "Q", "FWS", 0, 0)
    trace.event(S + 2 * MS, "G", "FWS", 0, 0)
    trace.event(S + 3 * MS, "C", "WS", 0, 0)
    return context.save(tmp_path, trace)


def test_sectors_are_shared_out_and_never_guessed(capture):
    rows = files(capture)
    assert [(title, row["requests"], row["disk_read_bytes"] // 512, row["disk_write_bytes"] // 512)
            for title, row in rows.items()] == [
        ("/db/table", 2, 104, 0), ("/db2/log (deleted)", 2, 16, 4), ("(metadata)", 1, 0, 8),
        ("(no known file)", 1, 0, 4), ("(cache flushes)", 1, 0, 0)]
    assert rows["/db/table"].items() >= dict(kind="file", path="/db/table", mean_ns=3 * MS, inode=1, deleted=0,
                                             holders="postgres[10] 5u, postgres[11] mem and 1 more").items()
    assert rows["(metadata)"]["path"] is None
    assert "A note." in support.ioparse("files", capture).stdout


def test_narrowing_and_sorting(capture):
    assert list(files(capture, "--under", "/db/")) == ["/db/table"]
    assert list(files(capture, "--under", "/db", "--all")) == ["/db/table", "/db/idle"]
    assert list(files(capture, "--under", "/", "--sort", "latency")) == ["/db2/log (deleted)", "/db/table"]
    assert set(files(capture, "--pid", 7)) == {"/db2/log (deleted)", "(no known file)"}
    assert support.warning_kinds(support.view_json("files", capture, "--under", "/d")) == {"no-match"}
    assert "absolute" in support.ioparse("files", capture, "--under", "db", status=2).stderr
    rows = support.view_csv("files", capture, "--interval", "1s", "--limit", 1)
    assert [(row["start_ns"], row["kind"]) for row in rows] == [("0", "file"), (str(S), "metadata")]


def test_holders(capture):
    rows = support.view_json("files", capture, "--holders")["holders"]
    assert [[row[key] for key in ("path", "pid", "user", "descriptor", "command")] for row in rows[:4]] == [
        ["/db/table", 10, "postgres", "5u", "/usr/bin/postgres -D /db"],
        ["/db/table", 11, "postgres", "mem", "postgres: checkpointer"],
        ["/db/table", 12, "root", "3r", "cat"], ["/db2/log", None, None, None, None]]


def test_requests_name_the_file_that_holds_most_of_them(capture):
    assert [row["file"] for row in support.view_csv("requests", capture)] == [
        "/db/table", "/db2/log", "/db2/log", "", ""]


def test_the_report_lists_files(capture):
    section = support.report(capture)["files"]
    assert (section["count"], section["notes"]) == (2, ["A note."])
    assert section["top"][0].items() >= dict(path="/db/table", disk_read_bytes=104 * 512).items()
    assert "/db/table" in support.ioparse("report", capture).stdout


def test_a_long_path_keeps_its_end_and_cannot_steer_a_terminal(tmp_path):
    context, trace = Context(), Trace()
    context.file(1, "/" + "é" * 60 + "\033[2Jend", [0, 8])
    trace.request(0, 0, MS)
    for view in "report", "files", "requests":
        assert "é?[2Jend" in support.ioparse(view, context.save(tmp_path, trace), env={"LC_ALL": "C.UTF-8"}).stdout


def test_sectors_change_hands(tmp_path):
    context, trace = Context(), Trace()
    context.file(1, "/first", [0, 64])
    context.files.append(dict(type="release", file=1, until_ns=3 * S, extents=[[0, 64]]))
    context.file(2, "/second", [0, 64], since_ns=2 * S)
    for time, sectors in (S, 8), (2500 * MS, 16), (4 * S, 32):
        trace.request(time, 0, MS, sectors=sectors)
    assert bytes_read(context.save(tmp_path, trace)) == {"/first": 4096, "(no known file)": 8192, "/second": 16384}


@pytest.mark.parametrize("volume_is_traced", [False, True])
def test_extents_are_followed_through_a_partition_and_a_volume(tmp_path, volume_is_traced):
    context, trace = Context(), Trace()
    context.meta["devices"] += [dict(device="8,1", name="sda1", partition_of="8,0", start_sector=2048),
                                dict(device="253,0", name="dm-0")]
    context.file(1, "/on-partition", [16, 8], device="8,1")
    context.file(2, "/on-volume", [16, 16], device="253,0")
    trace.remap(0, "R", SDA1, 16, SDA, 2064)
    trace.request(0, 0, MS, sector=2064)
    if volume_is_traced:
        trace.event(S, "Q", "R", 16, 16, device=VOLUME)
        trace.event(S + 2 * MS, "bio C", "R", 16, 16, device=VOLUME)
    trace.remap(S, "R", VOLUME, 16, SDA, 70000, 16)
    trace.request(S, 0, MS, sector=70000, sectors=16)
    assert bytes_read(context.save(tmp_path, trace)) == {"/on-partition": 4096, "/on-volume": 8192}


def test_a_capture_without_files_says_how_to_get_them():
    assert "iocap --files" in support.ioparse("files", support.CORPUS / "merges", status=1).stderr
    assert support.report(support.CORPUS / "merges")["files"] is None


def test_a_pipe_gives_the_intervals_that_the_files_do():
    trace = support.ROOT / "tests/data/context-v1/trace"
    flags = "files", "--format", "csv", "--interval", "500ms"
    records = b"".join(path.read_bytes() for path in trace.parent.glob("trace.blktrace.*"))
    piped = support.ioparse(*flags, "--context", trace, "-", input=records, text=False).stdout.decode()
    assert "/mnt/old" in piped and piped.splitlines() == support.ioparse(*flags, trace).stdout.splitlines()


def test_a_file_that_is_deleted_and_created_again_is_one_row(tmp_path):
    context, trace = Context(), Trace()
    context.file(100, "/db/main", [5000, 8])
    for turn in range(20):
        # Each claim reaches back into the life of the journal before it, as between two scans.
        context.file(turn, "/db/main-journal", [1000, 8], since_ns=max(turn - 1, 0) * 100 * MS)
        context.holder(turn, 10, "sqlite3", "4u")
        context.files.append(dict(type="release", file=turn, until_ns=(turn + 1) * 100 * MS, extents=[[1000, 8]]))
        trace.request(turn * 100 * MS, 0, MS, "W", 1000)
    context.file(101, "/db/other", [6000, 8])
    trace.request(3 * S, 0, MS, "W", 6000)
    rows = support.view_json("files", context.save(tmp_path, trace))["files"]
    assert [(row["path"], row["writes"], row["holders"]) for row in rows] == [
        ("/db/main-journal", 20, "sqlite3[10] 4u"), ("/db/other", 1, None)]


def test_files_that_share_a_path_and_both_exist_stay_apart(tmp_path):
    context, trace = Context(), Trace()
    for number in 1, 2:
        context.file(number, "/data/db", [1000 * number, 8])
        trace.request(number * MS, 0, MS, "W", 1000 * number)
    assert [row["inode"] for row in support.view_json("files", context.save(tmp_path, trace))["files"]] == [1, 2]


def test_blocks_that_are_reused_belong_to_the_owner_of_the_moment(tmp_path):
    context, trace = Context(seconds=100), Trace()
    for turn in range(300):
        extent, since_ns = [1000 + turn % 7, 16], turn * turn * MS
        context.file(turn, f"/tmp/{turn}", extent, since_ns=since_ns)
        context.files.append(dict(type="release", file=turn, until_ns=since_ns + 2 * turn * MS, extents=[extent]))
        trace.request(since_ns + turn * MS, 0, 0, "R", 1008)
    assert bytes_read("--limit", "0", context.save(tmp_path, trace)) == {f"/tmp/{turn}": 4096 for turn in range(300)}


@pytest.mark.parametrize("known, notes", [(2, ["80% of the data is in no known file"]), (10, [])])
def test_knowing_only_some_files_is_pointed_out(tmp_path, known, notes):
    context, trace = Context(), Trace()
    for number in range(10):
        trace.request(number * MS, 0, MS, "R", 8 * number)
    for number in range(known):
        context.file(number, f"/data/{number}", [8 * number, 8])
    capture = context.save(tmp_path, trace)
    for said in support.view_json("files", capture)["notes"], support.report(capture)["files"]["notes"]:
        assert [note.split(":")[0] for note in said] == notes
