"""No output depends on --threads. A count that is given is used even on one CPU. ThreadSanitizer runs these too."""
import gzip
import os
import re
import shutil
import signal
import subprocess
import tarfile
import time

import pytest

from bench.workloads import recording, tile
from support import CORPUS, IOPARSE, ROOT, ioparse

EVENTS = 60_000  # several times what the stages hold between them
TIME = ["--interval", "50ms"]
COMMANDS = [
    ["-i"], ["-t", "-s", "-i"], ["-f", r"%z %a %C %S\n", "-i"], ["-w", "0.1:0.9", "-i"], ["-d", "-", "-i"],
    ["report", "--format", "json"], ["report", "--format", "html"], ["requests"], ["iostat", *TIME], ["top", *TIME],
    ["files"], ["explain", "--slowest", "3"], ["diff", CORPUS / "merges"], ["export"],
    ["export", "--format", "fio"], ["export", "--format", "perfetto"], ["export", "--format", "parquet"],
    ["report", "--anonymize"],
]
# Any other command runs with no flags. The screen of `live` depends on when it is drawn.
COMMANDS += [[name] for name in re.findall(r"^  (\w+) ", ioparse("--help").stdout.split("Commands")[1].split("\n\n")[0],
                                           re.M) if name not in ["live"] + [command[0] for command in COMMANDS]]


def stacked(folder):
    """Remaps with payloads, on four devices."""
    tile(recording("stacked"), folder / "t", EVENTS)


def damaged_and_packed(folder):
    """Events were lost, and each file is then damaged in two ways, so the order of the warnings counts."""
    tile(recording("dropped-events"), folder / "t", EVENTS)
    for path in sorted(folder.iterdir()):
        data = path.read_bytes()
        packed = gzip.compress(data[:len(data) // 2] + b"junk" + data[len(data) // 2:], 1)
        path.with_name(path.name + ".gz").write_bytes(packed[:-20])
        path.unlink()


def text(folder):
    tile(recording("merges"), folder / "t", EVENTS)
    listing = ioparse("-i", folder / "t").stdout
    for path in list(folder.iterdir()):
        path.unlink()
    (folder / "t").write_text(listing)


def with_context(folder):
    """Views and the tracker both read its samples and its list of files."""
    with tarfile.open(ROOT / "tests/incidents/cases/healthy-sqlite/capture.tar.xz") as archive:
        for member in archive:
            if member.isfile() and (name := os.path.basename(member.name)).startswith("trace."):
                (folder / name).write_bytes(archive.extractfile(member).read())


def with_waits(folder):
    shutil.copytree(ROOT / "samples/waits", folder, dirs_exist_ok=True)


@pytest.fixture(scope="module", params=[stacked, damaged_and_packed, text, with_context, with_waits])
def trace(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    request.param(folder)
    return folder / "t" if (folder / "t").exists() else folder


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(map(str, command))[:24])
def test_output_is_the_same_at_any_count(trace, command):
    one, *others = (ioparse(*command, trace, "--threads", count, text=False, status=None) for count in (1, 2, 4))
    assert one.stdout or (one.returncode == 1 and one.stderr.startswith(b"ioparse: ")), one.stderr
    assert one.stdout or command[0] not in ("-i", "report", "requests")
    for other in others:
        assert (other.returncode, other.stderr) == (one.returncode, one.stderr)
        assert other.stdout == one.stdout


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    base = tmp_path_factory.mktemp("threads") / "t"
    tile(recording("nvme-random"), base, 3 * EVENTS)
    return base


def start_blocked(*arguments):
    """The command has begun to write, and its output is far larger than the pipe."""
    process = subprocess.Popen([IOPARSE, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.read(1)
    return process


@pytest.mark.parametrize("command", ["-i", "requests"])
def test_the_count_is_used(plain, command):
    found = {}
    for count in 1, 2:
        with start_blocked(command, plain, "--threads", count) as process:
            found[count] = len(os.listdir(f"/proc/{process.pid}/task"))
            process.stdout.close()
            assert process.wait(60) == 0 and not process.stderr.read()
    # ThreadSanitizer adds a thread of its own to the program's second.
    assert found[1] == 1 and found[2] in (2, 3)


@pytest.mark.parametrize("command", ["-i", "requests"])
def test_a_signal_ends_a_thread_that_waits_to_write(plain, command):
    with start_blocked(command, plain, "--threads", 4) as process:
        time.sleep(0.2)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 1 and b"interrupted" in process.stderr.read()


@pytest.mark.parametrize("command", ["-i", "requests"])
def test_a_failed_write_is_reported(plain, command):
    assert "space" in ioparse(command, plain, "--threads", 4, "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("command", ["-i", "report"])
@pytest.mark.parametrize("count", ["0", "-1", "two", "1025"])
def test_a_wrong_count_is_refused(command, count):
    assert "from 1 to 1024" in ioparse(command, CORPUS / "merges", "--threads", count, status=2).stderr
