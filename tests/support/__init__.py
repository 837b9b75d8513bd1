"""Where things are, and how tests run the programs."""
import csv
import io
import json
import os
import pathlib
import shutil
import subprocess
import tempfile

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("IOCAP_BUILD", ROOT / "build"))
IOPARSE, IOCAP = BUILD / "ioparse", BUILD / "iocap"
DATA = ROOT / "tests/data"
CORPUS, CASES = DATA / "corpus", DATA / "cases"

# The fields of /proc/diskstats, after the name, that the report's counters must equal.
COUNTERS = dict(reads=0, reads_merged=1, sectors_read=2, writes=4, writes_merged=5, sectors_written=6,
                discards=11, discards_merged=12, sectors_discarded=13, flushes=15)


def run(*command, status=0, **options):
    """Runs a command and, unless `status` is None, checks how it exits."""
    options = {"text": True, "timeout": 120, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, check=False, **options)
    assert status is None or done.returncode == status, done.stderr
    return done


def ioparse(*arguments, **options):
    return run(IOPARSE, *arguments, **options)


def view_json(view, *arguments):
    return json.loads(ioparse(view, "--format", "json", *arguments).stdout)


def view_csv(view, *arguments):
    return list(csv.DictReader(io.StringIO(ioparse(view, "--format", "csv", *arguments).stdout)))


def report(*arguments):
    return view_json("report", *arguments)


def only_device(*arguments):
    (device,) = report(*arguments)["devices"]
    return device


def warning_kinds(document):
    return {warning["kind"] for warning in document["warnings"]}


def diskstats_change(folder):
    """What the kernel counted between diskstats.before and diskstats.after, by device number."""
    before, after = ([line.split() for line in (folder / f"diskstats.{when}").read_text().splitlines()]
                     for when in ("before", "after"))
    return {f"{old[0]},{old[1]}": [int(b) - int(a) for a, b in zip(old[3:], new[3:])]
            for old, new in zip(before, after)}


def assert_agrees_with_kernel(folder, trace=None):
    """The report counts what the kernel counted, times every request and completes every bio."""
    devices = {device["device"]: device for device in report(trace or folder)["devices"]}
    changes = diskstats_change(folder)
    assert changes
    for number, counted in changes.items():
        device = devices[number]
        assert {name: device["counters"][name] for name in COUNTERS} == {
            name: counted[field] for name, field in COUNTERS.items()}
        assert device["latency_ns"]["total"]["count"] == counted[0] + counted[4] + counted[11]
        assert device["bios"]["completed"] == device["bios"]["queued"]


def unavailable(reason):
    """Skips visibly; in CI a skip is a failure."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def need(program):
    return shutil.which(program) or unavailable(f"{program} is not installed: run `make deps`")


def promtool():
    """Debian 12 has it only in the server's package, which starts the server. So that is unpacked, not installed."""
    cache = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache")) / "iocap-promtool"
    found = shutil.which("promtool") or shutil.which(cache / "promtool")
    if found:
        return found
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        if run(need("apt-get"), "-qq", "download", "prometheus", cwd=scratch, status=None).returncode:
            unavailable("promtool is not installed, and the package prometheus could not be downloaded")
        run("dpkg", "-x", *pathlib.Path(scratch).glob("*.deb"), scratch)
        return pathlib.Path(scratch, "usr/bin/promtool").rename(cache / "promtool")
