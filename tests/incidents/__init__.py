"""Incidents whose cause is known: how one is staged, stored and judged. See README.md."""
import json
import pathlib
import re
import shutil
import statistics
import subprocess
import tarfile

import support

HERE = pathlib.Path(__file__).resolve().parent
CASES = sorted(path.parent for path in HERE.glob("cases/*/truth.json"))
KNOWN_MISSES = set()
STORED = "capture.tar.xz"
BOOT_LIMIT_S = 1200
# A client is harmed if its operations fail, or take both this many times as long and this much more.
MIN_SLOWDOWN, MIN_DELAY_MS = 2, 2
WARM_UP_OPERATIONS = 5


def truth(case):
    return json.loads((case / "truth.json").read_text())


def stage(case, iocap_flags=""):
    """Runs the recipe in a guest, and returns the folder that holds its result."""
    work = support.BUILD / "incidents" / case.name
    shutil.rmtree(work, ignore_errors=True)
    (work / "bin").mkdir(parents=True)
    shutil.copy(support.IOCAP, work / "bin")
    for file in case / "recipe.sh", HERE / "guest/programs.py":
        shutil.copy(file, work)
    (work / "flags").write_text(iocap_flags + "\n")
    with open(work / "boot.log", "w") as log:
        status = subprocess.call([HERE.parent / "kernel/guest/boot", "-i", "-k", truth(case)["kernel"],
                                  "-t", str(BOOT_LIMIT_S), work, HERE / "guest/stage"], stdout=log, stderr=log)
    if status:
        raise RuntimeError(f"{case.name} failed in the guest:\n{(work / 'boot.log').read_text()}")
    return work / "result"


def store(result, case):
    with tarfile.open(case / STORED, "w:xz") as archive:
        for file in sorted(result.iterdir()):
            archive.add(file, file.name)


def unpack(case, folder):
    shutil.unpack_archive(case / STORED, folder)
    return folder


def harm(result):
    """Whether the client was harmed by its own clock, and a phrase that says how."""
    if not (result / "client.log").exists():
        return False, "no client"
    begin, end, *_ = [*map(float, (result / "cause.log").read_text().split()), float("inf")]
    # The client is still running when its log is copied, so the last line may be cut.
    lines = [line.split() for line in (result / "client.log").read_text().splitlines()[WARM_UP_OPERATIONS:-1]]
    operations = [(float(start), float(took), outcome) for start, took, outcome in lines]
    before_ms = 1e3 * statistics.mean(took for start, took, _ in operations if start + took < begin)
    during = [(took, outcome) for start, took, outcome in operations if start + took >= begin and start < end]
    during_ms = 1e3 * statistics.mean(took for took, _ in during)
    if failed := sum(outcome != "ok" for _, outcome in during):
        return True, f"{failed} of {len(during)} operations failed"
    return (during_ms >= max(MIN_SLOWDOWN * before_ms, before_ms + MIN_DELAY_MS),
            f"from {before_ms:.1f} to {during_ms:.1f} ms")


def assert_harm_is_as_planned(case, result):
    harmed, how = harm(result)
    assert harmed == bool(truth(case)["expect"]), f"the recipe did not stage its cause: {how}"


def miss(case, result):
    """Says how the report differs from the truth, or returns None if it is right."""
    expected, findings = truth(case)["expect"], support.report(result / "trace")["findings"]
    alarms = [finding for finding in findings if finding["severity"] != "info"]
    summaries = [f"{finding['kind']}: {finding['summary']}" for finding in alarms]
    for wanted in expected:
        if not any(all(re.search(pattern, finding.get(key) or "") for key, pattern in wanted.items())
                   for finding in alarms[:len(expected)]):
            return f"no leading warning has {wanted}; there are {summaries}"
    if len(alarms) > (len(expected) + 1 if expected else 0):
        return f"too many warnings: {summaries}"
    return None
