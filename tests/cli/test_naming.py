"""Every way of naming a trace means the whole capture, read once."""
import bz2
import gzip
import os
import resource
import shutil

import pytest

from support import CASES, CORPUS, ioparse, only_device, report, warning_kinds
from support.records import encode, listed, record, save_set

TWO_CPUS = CASES / "two-cpus"


def queued(*names):
    return {device["device"]: device["bios"]["queued"] for device in report(*names)["devices"]}


def refusal(*names):
    done = ioparse("report", *names, status=1)
    assert done.stdout == "" and done.stderr.count("\n") == 1
    return done.stderr


@pytest.mark.parametrize("names", ["t", "t.0", "t.blktrace.1", "t.blktrace.0 t.blktrace.1", "t.blktrace.*", ".",
                                   "t.blktrace.", "t t.1 . ../two-cpus/t"])
def test_each_name_reads_the_set_once(names):
    assert only_device(*(f"{TWO_CPUS}/{name}" for name in names.split()))["counters"]["writes"] == 2


def test_names_are_relative_to_the_working_or_the_input_folder():
    whole, _ = listed("-i", TWO_CPUS / "t")
    assert listed("-i", "t.0", cwd=TWO_CPUS)[0] == listed("-D", TWO_CPUS, "-i", "t")[0] == whole


@pytest.mark.parametrize("name", ["trace", "trace.0", "trace.1", "."])
def test_files_really_named_by_number(tmp_path, name):
    save_set(tmp_path, "trace", [[1, 3], [2], []], pattern="{name}.{cpu}")
    assert queued(tmp_path / name) == {"8,0": 3}


def test_numbered_dumps_are_not_a_set(tmp_path):
    for number in 0, 1:
        (tmp_path / f"run.{number}").write_bytes(encode([record(1, cpu=0), record(2, cpu=1)]))
    assert queued(tmp_path / "run.1") == {"8,0": 2}
    assert "holds 2 traces; name one of them: run.0, run.1" in refusal(tmp_path)


@pytest.fixture
def two_devices(tmp_path):
    save_set(tmp_path, "trace.sda", [[1], [2]])
    save_set(tmp_path, "trace.nvme0n1", [[3], []], device=259 << 20)
    for side_file in "trace.meta.json", "trace.samples.jsonl":
        (tmp_path / side_file).write_text("{}\n")
    return tmp_path


@pytest.mark.parametrize("name", ["trace", "trace.0", "trace.sda.blktrace.1", "trace.*", "trace.meta.json", "."])
def test_a_capture_of_several_devices(two_devices, name):
    assert queued(two_devices / name) == {"8,0": 2, "259,0": 1}


def test_one_device_of_a_capture_and_its_name(two_devices):
    assert queued(two_devices / "trace.sda") == {"8,0": 2}
    assert "nvme0n1" in ioparse("requests", "--unfinished", two_devices / "trace").stdout


def test_a_dot_does_not_join_separate_captures(tmp_path):
    save_set(tmp_path, "run.before", [[1]])
    save_set(tmp_path, "run.after", [[2, 3]])
    assert queued(tmp_path / "run.before.blktrace.0") == {"8,0": 1}
    assert "no such trace" in refusal(tmp_path / "run")


def test_a_folder_without_a_set_means_its_one_trace(tmp_path):
    (tmp_path / "notes.txt").write_text("It stalled at 03:00.\n")
    (tmp_path / "empty").touch()
    (tmp_path / "old").mkdir()
    os.mkfifo(tmp_path / "fifo")
    assert "there is no trace in the folder" in refusal(tmp_path)
    shutil.copy(CORPUS / "four-recorders/ftrace.txt", tmp_path)
    assert queued(tmp_path) == queued(tmp_path / "ftrace.txt")


def test_a_compressed_copy_beside_a_file_is_not_read_too(tmp_path):
    save_set(tmp_path, "t", [[1], [2]])
    for cpu in 0, 1:
        (tmp_path / f"t.blktrace.{cpu}.gz").write_bytes(gzip.compress((tmp_path / f"t.blktrace.{cpu}").read_bytes()))
    (tmp_path / "t.blktrace.1").unlink()
    assert queued(tmp_path / "t*") == {"8,0": 2}


def test_missing_cpus_are_named_once(tmp_path):
    save_set(tmp_path, "t", [[1]] * 6)
    for cpu in 0, 2, 3, 4:
        (tmp_path / f"t.blktrace.{cpu}").unlink()
    document = report(tmp_path / "t", tmp_path)
    first, second = (warning["message"] for warning in document["warnings"] if warning["kind"] == "missing-cpu")
    assert "t.blktrace.0" in first and "CPUs 2 to 4" in second
    assert document["devices"][0]["bios"]["queued"] == 2
    assert "missing-cpu" in warning_kinds(report(CASES / "missing-cpu"))


def test_wrong_names_get_a_cure(tmp_path):
    save_set(tmp_path, "nvme0n1", [[1]])
    (tmp_path / "gone.meta.json").write_text("{}\n")
    assert f"did you mean {tmp_path}/nvme0n1?" in refusal(tmp_path / "nvme0n2")
    assert "no such trace" in refusal(tmp_path / "nowhere/t")
    assert "Not a directory" in refusal(tmp_path / "gone.meta.json/t")
    assert "only describes a capture" in refusal(tmp_path / "gone.meta.json")
    assert "is empty" in refusal("")
    assert "too long" in refusal("x" * 5000)


@pytest.mark.parametrize("limit", [1024, 32])
def test_a_thousand_files_under_a_descriptor_limit(tmp_path, limit):
    """Each file is longer than its buffer, so those that share a descriptor are opened again."""
    save_set(tmp_path, "t", [range(cpu, 100_000, 1000) for cpu in range(1000)])
    lines, errors = listed("-i", tmp_path / "t", fields="%t",
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    assert [int(line) for line in lines] == list(range(100_000)) and not errors


def test_a_pattern_in_a_folder_that_is_named_like_one(tmp_path):
    shutil.copytree(TWO_CPUS, tmp_path / "run[1]")
    assert len(listed("-D", tmp_path / "run[1]", "t.blktrace.*")[0]) == len(listed(TWO_CPUS)[0]) > 0


def test_a_missing_file_of_a_set_suggests_the_set():
    assert refusal(TWO_CPUS / "t.blktrace.9").endswith(f"did you mean {TWO_CPUS}/t?\n")
    assert refusal(TWO_CPUS / "elsewhere.blktrace.*").endswith(": no such trace\n")


def test_bzip2_is_known_at_any_level(tmp_path):
    (tmp_path / "t").write_bytes(bz2.compress(encode([record(1)]), 1))
    assert "bzcat" in refusal(tmp_path / "t")
