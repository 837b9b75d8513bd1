"""The benchmark's traces are sound and its tables come out. Nothing here is timed."""
import os
import sys

from bench.waits import write_commits
from bench.workloads import describe_files, recording, tile, wide
from support import CORPUS, ROOT, need, only_device, report, run, view_csv


def test_tiling_multiplies_the_recording(tmp_path):
    once = only_device(CORPUS / "merges")
    tile(recording("merges"), tmp_path / "t", 3 * tile(recording("merges"), tmp_path / "t", 1))
    assert not report(tmp_path / "t")["warnings"]
    thrice = only_device(tmp_path / "t")
    assert thrice["counters"] == {name: 3 * count for name, count in once["counters"].items()}
    assert thrice["latency_ns"]["total"]["mean"] == once["latency_ns"]["total"]["mean"]


def test_the_wide_workload_has_its_cpus_and_depth(tmp_path):
    tile(wide(cpus=16, depth=100, requests=2000), tmp_path / "t", 1)
    assert len(list(tmp_path.iterdir())) == 16
    # One request begins each microsecond, so the depth is the mean time in microseconds.
    assert 95_000 < only_device(tmp_path / "t")["latency_ns"]["service"]["mean"] < 105_000


def test_the_described_files_take_the_io(tmp_path):
    describe_files(recording("nvme-random"), tmp_path / "open", count=10)
    paths = {row["path"] for row in view_csv("files", "--context", tmp_path / "open", CORPUS / "nvme-random")}
    assert paths - {""} == {f"/data/{file}" for file in range(10)}


def test_repeated_commits_keep_their_requests(tmp_path):
    fsyncs = write_commits(tmp_path, 3000) // 14
    rows = view_csv("waits", tmp_path / "trace")
    assert (len(rows), sum(bool(row["request_id"]) for row in rows)) == (3 * fsyncs, 2 * fsyncs)


def test_a_small_run_prints_every_row(tmp_path):
    need("time")
    need("btt")
    tables = run(sys.executable, "-m", "bench", "--part=speed", "--part=growth", "--workload=merges", "--events=1",
                 "--part=scaling", "--part=stages", "--runs=1", f"--scratch={tmp_path}",
                 env={**os.environ, "PYTHONPATH": str(ROOT / "tests")}).stdout
    assert tables.count("| merges |") == 5 and "| `ioparse export --format perfetto` |" in tables
    assert "| Must reach |" in tables and ", Track " in tables
    assert tables.count("| requests in flight |") == 2
    assert not list(tmp_path.iterdir())
