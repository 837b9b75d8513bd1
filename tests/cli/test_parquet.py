"""The Parquet export, as DuckDB reads it."""
import datetime
import json
import random
import shutil
import subprocess

import pytest

import support
from support import CASES, CORPUS, ROOT, fleets, ioparse
from support.traces import MS, US, Trace

INCIDENT = ROOT / "samples/incident"
TABLES = "requests", "waits", "findings", "devices"


def query(text, folder=None):
    done = support.run(support.need("duckdb"), "-jsonlines", "-c", text, cwd=folder)
    return [json.loads(line) for line in done.stdout.splitlines() if line.strip("{ ")]


def as_in_csv(value):
    return "" if value is None else json.dumps(value) if isinstance(value, bool) else str(value)


def microseconds(text):
    since = datetime.datetime.fromisoformat(text) - datetime.datetime.fromtimestamp(0, datetime.timezone.utc)
    return since // datetime.timedelta(microseconds=1)


def assert_equals_csv(trace, folder, *flags):
    ioparse("export", trace, *flags, "--format", "parquet", "-o", folder / "one.parquet")
    rows = query("SELECT * EXCLUDE (host, capture_id) REPLACE (epoch_us(time_of_day) AS time_of_day) "
                 "FROM 'one.parquet'", folder)
    expected = support.view_csv("requests", trace, *flags)
    for row in expected:
        row["time_of_day"] = row["time_of_day"] and str(microseconds(row["time_of_day"]))
    assert [{key: as_in_csv(value) for key, value in row.items()} for row in rows] == expected


@pytest.mark.parametrize("trace", [INCIDENT, ROOT / "samples/stack", CORPUS / "errors-requeues", CASES / "unfinished",
                                   CASES / "issue-complete-only", CASES / "no-events"], ids=lambda path: path.name)
def test_every_value_equals_the_csvs(trace, tmp_path):
    assert_equals_csv(trace, tmp_path)


def test_filters_select_the_same_rows(tmp_path):
    assert_equals_csv(INCIDENT, tmp_path, "--process", "postgres", "--start", "4s")


def test_wide_values_many_names_and_several_row_groups(tmp_path):
    rng, trace, rows = random.Random(1), Trace(), 66000
    for pid in range(1, 400):
        trace.process(pid, f"名{pid}")
    sectors = [rng.getrandbits(rng.choice([8, 40, 62])) for _ in range(rows)]
    pids = [rng.randrange(1, 400) for _ in range(rows)]
    for i, (sector, pid) in enumerate(zip(sectors, pids)):
        trace.event(i * MS, "Q", "R", sector, pid=pid)
        trace.event(i * MS + i % 900 * US, "bio C", "R", sector, error=-5 * (i % 1000 == 0))
    ioparse("export", trace.save(tmp_path), "--format", "parquet", "-o", tmp_path / "big.parquet")
    assert query("SELECT sector, process, total_ns, error_name FROM 'big.parquet'", tmp_path) == [
        dict(sector=sector, process=f"名{pid}", total_ns=i % 900 * US, error_name=None if i % 1000 else "EIO")
        for i, (sector, pid) in enumerate(zip(sectors, pids))]
    groups = query("SELECT compression, stats_min_value::BIGINT low, stats_max_value::BIGINT high, stats_null_count n "
                   "FROM parquet_metadata('big.parquet') WHERE path_in_schema = 'sector'", tmp_path)
    assert groups == [dict(compression="ZSTD", low=min(part), high=max(part), n=0)
                      for part in (sectors[:65536], sectors[65536:])]


def test_types_keys_and_size(tmp_path):
    ioparse("export", INCIDENT, "--format", "parquet", "-o", tmp_path / "one.parquet")
    meta = json.loads((INCIDENT / "trace.meta.json").read_text())
    assert query("SELECT DISTINCT host, capture_id FROM 'one.parquet'", tmp_path) == [
        dict(host=meta["host"], capture_id=meta["capture_id"])]
    types = {row["column_name"]: row["column_type"] for row in query("FROM (DESCRIBE 'one.parquet')", tmp_path)}
    assert [types[key].split()[0] for key in ("process", "total_ns", "sequential", "time_of_day")] == [
        "VARCHAR", "BIGINT", "BOOLEAN", "TIMESTAMP"]
    assert (tmp_path / "one.parquet").stat().st_size < len(ioparse("requests", INCIDENT, "--format=csv").stdout) / 5


def test_the_manuals_queries_find_what_was_planted(tmp_path):
    support.need("duckdb")
    fleets.export_fleet(tmp_path)
    fleets.assert_planted_answers(*(query(fleets.OPENINGS["duckdb"] + text, tmp_path) for text in fleets.QUERIES))


def test_the_manual_names_every_column(tmp_path):
    ioparse("export", INCIDENT, "--format", "parquet", "-o", f"{tmp_path}/")
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("fleet.md", "requests.md", "waits.md"))
    names = {row["column_name"].replace("queue_", "total_").replace("service_", "total_")
             for table in TABLES for row in query(f"FROM (DESCRIBE '{table}/*/*.parquet')", tmp_path)}
    assert {name for name in names if f"`{name}`" not in manual} == set()


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_a_bad_trace_is_named_and_the_rest_are_exported(tmp_path):
    (tmp_path / "junk").write_text("not a trace\n")
    done = ioparse("export", tmp_path / "junk", INCIDENT, tmp_path / "absent", CORPUS / "merges",
                   "--format", "parquet", "-o", f"{tmp_path}/fleet/", status=1)
    assert "junk was not exported" in done.stderr and "absent was not exported" in done.stderr
    assert len(files_in(tmp_path / "fleet")) == 2 * len(TABLES)
    host = json.loads((INCIDENT / "trace.meta.json").read_text())["host"]
    assert query("SELECT host FROM 'fleet/devices/*/*.parquet' ORDER BY host", tmp_path) == [
        dict(host=host), dict(host=None)]


def test_exports_side_by_side_replace_a_capture_and_its_copy(tmp_path):
    copy = shutil.copytree(CORPUS / "merges", tmp_path / "copy")
    traces = [CORPUS / "merges", copy, CORPUS / "known-latency", INCIDENT, INCIDENT]
    runs = [subprocess.Popen([support.IOPARSE, "export", trace, "--format", "parquet", "-o", f"{tmp_path}/fleet/"])
            for trace in traces]
    assert [run.wait() for run in runs] == [0] * len(traces)
    assert len(files_in(tmp_path / "fleet")) == 3 * len(TABLES)
    assert query("SELECT count(*) n FROM 'fleet/requests/*/*.parquet'", tmp_path) == [
        dict(n=sum(len(support.view_csv("requests", trace)) for trace in traces[1:4]))]


def test_a_hostile_name_stays_in_the_folder_and_stays_text(tmp_path):
    capture = fleets.make_host(tmp_path / "capture", 5)
    fleets.describe(capture, "../../a b=%", capture_id="../_x")
    ioparse("export", capture, "--format", "parquet", "-o", f"{tmp_path}/fleet/")
    assert [name.count("/") for name in files_in(tmp_path / "fleet")] == [2] * len(TABLES)
    assert query("SELECT host, capture_id FROM 'fleet/devices/*/*.parquet'", tmp_path) == [
        dict(host="../../a b=%", capture_id="../_x")]


def test_a_failed_write_leaves_the_earlier_export(tmp_path):
    command = f"{support.IOPARSE} export {INCIDENT} --format parquet -o {tmp_path}/"
    support.run("bash", "-c", command)
    before = {name: (tmp_path / name).read_bytes() for name in files_in(tmp_path)}
    assert "File too large" in support.run("bash", "-c", f"ulimit -f 8; {command} --op read", status=1).stderr
    assert {name: (tmp_path / name).read_bytes() for name in files_in(tmp_path)} == before
