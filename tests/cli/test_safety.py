"""No command harms its inputs, outstays a signal, or mistakes input that it passed over for silence."""
import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from support import CORPUS, IOPARSE, assert_agrees_with_kernel, ioparse, need, report, run, warning_kinds

RECORDING = CORPUS / "ext4-fsync"
SIDE_FILES = ["t.meta.json", "t.samples.jsonl", "t.files.jsonl", "t.events.0"]
WRITERS = [["-o"], ["-O", "-d"], ["report", "-o"], ["requests", "-o"], ["iostat", "-o"], ["top", "-o"], ["files", "-o"],
           ["explain", "--slowest", "1", "-o"], ["export", "--format", "blktrace", "-o"]]


def copy_capture(folder, name, recording=RECORDING):
    for path in recording.glob("*.blktrace.*"):
        shutil.copyfile(path, folder / f"{name}.blktrace{path.suffix}")
    return folder / name


@pytest.fixture
def capture(tmp_path):
    for name in SIDE_FILES:
        (tmp_path / name).write_text("precious\n")
    return copy_capture(tmp_path, "t")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_refused(folder, *arguments, **options):
    before = contents(folder)
    assert "part of the trace being read" in ioparse(*arguments, status=1, **options).stderr
    assert contents(folder) == before


@pytest.mark.parametrize("writer", WRITERS, ids=" ".join)
def test_no_output_replaces_a_file_of_the_capture(tmp_path, capture, writer):
    for name in [*SIDE_FILES, "t.blktrace.0", "t.blktrace.7", "t.events.1"]:
        assert_refused(tmp_path, *writer, tmp_path / name, capture)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_guard_sees_through_links(tmp_path, capture, link):
    link(tmp_path / "t.meta.json", tmp_path / "out")
    assert_refused(tmp_path, "-o", tmp_path / "out", capture)


def test_the_guard_covers_every_capture_that_is_named(tmp_path, capture):
    other, meta = CORPUS / "merges", tmp_path / "t.meta.json"
    assert_refused(tmp_path, "-o", meta, other, capture)
    assert_refused(tmp_path, "report", "-o", meta, other, capture)
    assert_refused(tmp_path, "diff", "-o", meta, other, capture)
    copy_capture(tmp_path, "u.sda")
    copy_capture(tmp_path, "u.sdb", other)
    assert_refused(tmp_path, "-o", tmp_path / "u.sda.blktrace.0", tmp_path / "u.sdb")


def test_the_guard_covers_appending_and_a_saved_report_on_standard_input(tmp_path, capture):
    ioparse("report", "--format", "json", "-o", tmp_path / "t.json", capture)
    before = contents(tmp_path)
    for command in '"$0" -i t >>t.blktrace.0', '"$0" diff - t -o t.json <t.json':
        assert "part of the trace" in run("sh", "-c", command, IOPARSE, cwd=tmp_path, status=1).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["t.txt", "t.bin", "t.cut.blktrace.0", "t2.meta.json"])
def test_other_names_beside_the_capture_may_be_written(tmp_path, capture, name):
    ioparse("-O", "-d", tmp_path / name, capture)
    assert (tmp_path / name).stat().st_size


@pytest.mark.parametrize("names, second", [(["t-20250101-030000", "t-20250101-031500-2"], "nvme-random"),
                                           (["after", "before"], "ext4-fsync")])
def test_a_folder_of_several_captures_is_listed(tmp_path, names, second):
    copy_capture(tmp_path, names[0])
    copy_capture(tmp_path, names[1], CORPUS / second)
    for command in "report", "-i":
        assert f"holds 2 captures; name one of them: {', '.join(names)}" in ioparse(command, tmp_path, status=1).stderr
    assert_agrees_with_kernel(RECORDING, tmp_path / names[0])


def test_a_folder_of_different_devices_is_still_one_trace(tmp_path):
    copy_capture(tmp_path, "sda")
    copy_capture(tmp_path, "nvme0n1", CORPUS / "nvme-random")
    assert len(report(tmp_path)["devices"]) == 2


def test_dumps_that_are_named_together_get_a_warning(tmp_path):
    dumps = [copy_capture(tmp_path, f"t-20250101-03000{n}") for n in (1, 2)]
    assert "several-captures" in warning_kinds(report(*dumps))


def says_idle(trace):
    (message,) = (item["message"] for item in report(trace)["warnings"] if item["kind"] == "no-events")
    return "idle" in message


@pytest.mark.parametrize("files, idle", [
    ({"t.blktrace.0": b""}, True),
    ({"text": b"$ blkparse nvme0n1\nEvents (sda): 0 entries\nSkips: 0 forward (0 -   0.0%)\n"}, True),
    ({"t.blktrace.1": b""}, False),
    ({"t.blktrace.0": b"\x07tae" + bytes(20)}, False),
    ({"t.blktrace.0": b"", "text": b"8,0 0 1 0.0 7 Q R 8 + 8 [a]\n"}, False),
    ({"text": b"# tracer: nop\nx-7 [000] 1.0: sched_wakeup: comm=x pid=8\n"}, False),
    ({"text": b"# tracer: function\nx-7 [000] 1.0: submit_bio <-submit_bh\n"}, False),
    ({"text": b"# tracer: nop\nCPU:1 [LOST 12 EVENTS]\n"}, False),
])
def test_the_device_is_called_idle_only_if_nothing_was_passed_over(tmp_path, files, idle):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert says_idle(tmp_path) == idle


def test_zstd_long_is_read(tmp_path):
    for path in RECORDING.glob("*.blktrace.*"):
        compressed = run(need("zstd"), "--long=28", input=path.read_bytes(), text=False).stdout
        (tmp_path / f"{path.name}.zst").write_bytes(compressed)
    assert_agrees_with_kernel(RECORDING, tmp_path)


def test_a_zstd_window_past_the_limit_is_named():
    frame = b"\x28\xb5\x2f\xfd\x00\xb8\x09\x00\x00x"  # The window descriptor asks for 8 GiB.
    errors = ioparse("report", "-", input=frame, text=False, status=1).stderr.decode()
    assert "window" in errors and "2 GiB" in errors and "damaged" not in errors


@pytest.fixture
def endless(tmp_path):
    """Starts a command that would print a row for each millisecond of a week, and waits for its first rows."""
    (tmp_path / "week").write_text("".join(f"8,0 0 {n + 1} {n * 99}.0 7 C R 8 + 8 [0]\n" for n in range(6110)))
    started = []

    def start(*output, **options):
        process = subprocess.Popen([IOPARSE, "iostat", "--interval", "1ms", "week", *output], cwd=tmp_path,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        started.append(process)
        if not output:
            assert process.stdout.read(1)
        while output and not any(path.stat().st_size for path in tmp_path.glob("out*")):
            assert process.poll() is None
            time.sleep(0.005)
        return process
    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("number, status", [(signal.SIGTERM, 1), (signal.SIGINT, 1), (signal.SIGHUP, -signal.SIGHUP)])
def test_a_signal_stops_a_long_loop_and_leaves_no_file(tmp_path, endless, number, status):
    process = endless("-o", "out", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    process.send_signal(number)
    assert process.wait(timeout=20) == status
    assert os.listdir(tmp_path) == ["week"]


def test_sigterm_stops_a_write_that_nobody_reads(endless):
    process = endless()
    process.terminate()
    assert process.wait(timeout=20) == 1 and b"interrupted" in process.stderr.read()


def test_nohup_is_respected(endless):
    process = endless(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    process.send_signal(signal.SIGHUP)
    assert len(process.stdout.read(2_000_000)) == 2_000_000


def test_diff_reads_only_the_start_of_junk_json():
    with subprocess.Popen([IOPARSE, "diff", "-", RECORDING], stdin=subprocess.PIPE, stderr=subprocess.PIPE,
                          bufsize=0) as process:
        with pytest.raises(BrokenPipeError):
            process.stdin.write(b'{"schema": 1, "devices": [')
            for _ in range(20):
                process.stdin.write(b"12345,{}," * 100_000)
        assert b"not a report" in process.stderr.read() and process.wait() == 1


def test_diff_takes_a_large_report(tmp_path):
    document = report(RECORDING)
    document["devices"] = [{**document["devices"][0], "device": f"8,{minor}", "name": f"d{minor}"}
                           for minor in range(400)]
    (tmp_path / "large").write_text(json.dumps(document, indent=4, sort_keys=True))
    assert (tmp_path / "large").stat().st_size > 5_000_000
    ioparse("diff", tmp_path / "large", RECORDING)
