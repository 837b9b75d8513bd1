"""ioparse iostat against sysstat's, over a steady load on a disk that takes 5 ms."""
import json

import pytest

import support
from support.traces import S

pytestmark = pytest.mark.scenario("iostat")


def real_iostat(result, flags):
    """The second report; the first is of the time since boot."""
    document = json.loads((result / f"iostat-{flags}.json").read_text())
    return document["sysstat"]["hosts"][0]["statistics"][1]["disk"][0]


@pytest.fixture
def both(result):
    """iostat does not say how long its interval was, but its rate and its total do."""
    (ours,) = support.view_json("iostat", "--interval", "1h", result)["intervals"]
    theirs, totals = real_iostat(result, "dkx"), real_iostat(result, "dk")
    assert (ours["sectors_read"], ours["sectors_written"]) == (2 * totals["kB_read"], 2 * totals["kB_wrtn"])
    return ours, theirs, totals["kB_read"] / theirs["rkB/s"]


def test_counts_sizes_and_merges_are_exact(both):
    ours, theirs, seconds = both
    for count, rate in dict(reads="r/s", writes="w/s", reads_merged="rrqm/s", writes_merged="wrqm/s").items():
        assert ours[count] == round(theirs[rate] * seconds) > 0
    for key, their_key in {"rareq-sz": "rareq-sz", "wareq-sz": "wareq-sz", "%rrqm": "rrqm", "%wrqm": "wrqm"}.items():
        assert ours[key] == pytest.approx(theirs[their_key], abs=0.0051)


def test_await_and_queue_size_agree(both):
    ours, theirs, seconds = both
    for key in "r_await", "w_await":
        assert ours[key] == pytest.approx(theirs[key], rel=0.1)
    # iostat's interval also holds the idle time around the run.
    assert ours["aqu-sz"] * ours["end_ns"] / S == pytest.approx(theirs["aqu-sz"] * seconds, rel=0.1)


def test_iowait_is_shown(result):
    shares = [row["%iowait"] for row in support.view_json("iostat", result)["intervals"]]
    assert len(shares) >= 2 and all(0 <= share <= 100 for share in shares)
