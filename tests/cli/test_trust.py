"""What was not recorded is never shown as something that did not happen."""
import pytest

import support
from support.contexts import Context, diskstats
from support.traces import MS, S, Trace

OVERRUN = support.DATA / "drivers/overrun"


def reads(steps, **fields):
    trace = Trace()
    for step in steps:
        trace.request(step * 100 * MS, 0, MS, "R", 8 * step, **fields)
    return trace


def with_loss(trace, cpu=0):
    """One read in 100 ms on this CPU, but for those from 2 s to 5 s."""
    for step in [*range(20), *range(50, 70)]:
        trace.request(step * 100 * MS + MS, 0, MS, "W", 8 * step, cpu=cpu)
    for action in "QGD":
        trace.event(2 * S - MS, action, "W", 5000, cpu=cpu)
    trace.message(5 * S, "iocap: lost 120 events", cpu=cpu)
    return trace


def test_a_capture_with_no_end_is_not_fully_trusted(tmp_path):
    context = Context()
    del context.meta["end"]
    report = support.report(context.save(tmp_path, reads(range(10))))
    assert report["trust"]["level"] == "partial" and support.warning_kinds(report) == {"cut-short"}


def test_the_kernels_counters_say_how_much_is_missing(tmp_path):
    context = Context()
    context.sda["diskstats"]["end"] = diskstats(reads=2000, sectors_read=16000)
    trust = support.report(context.save(tmp_path, reads(range(63))))["trust"]
    assert trust["level"] == "low" and "at least 1,937 of the 2,000" in trust["summary"]


def test_without_them_a_loss_is_a_lower_bound(tmp_path):
    trace = reads(range(50))
    trace.event(4 * S, "C", "R", 9000)
    assert "at least" in support.report(trace.save(tmp_path))["trust"]["summary"]


@pytest.mark.parametrize("view, key, figure", [("iostat", "intervals", "%util"), ("top", "processes", "iops")])
@pytest.mark.parametrize("other_cpu_goes_on", [False, True])
def test_rows_inside_a_loss_are_unknown(tmp_path, view, key, figure, other_cpu_goes_on):
    if other_cpu_goes_on:
        context = Context()
        context.meta["lost_events_by_cpu"] = [0, 120]
        capture = context.save(tmp_path, with_loss(reads(range(70)), cpu=1))
    else:
        capture = with_loss(reads([0])).save(tmp_path)
    shown = support.view_json(view, "--interval", "1s", capture)
    assert [(row[figure] is None, row["lost_ns"] // (10 * MS)) for row in shown[key]] == [
        (second in (2, 3, 4), 100 * (second in (2, 3, 4))) for second in range(7)]
    assert "Events were lost for 3.00 s" in support.ioparse(view, "--interval", "1s", capture).stdout


def test_a_real_overrun_never_looks_like_a_hung_disk():
    """iocap was stopped for 3 s while the disk served 9,000 IOPS."""
    rows = support.view_json("iostat", "--style", "short", "--interval", "500ms", OVERRUN)["intervals"]
    assert sum(row["tps"] is None for row in rows) >= 5 and not any(row["tps"] == 0 and row["%util"] for row in rows)
    assert "of the 79,827 requests" in support.report(OVERRUN)["trust"]["summary"]


def test_top_says_when_it_joins_empty_intervals(tmp_path):
    shown = support.view_json("top", "--interval", "1ms", reads([0, 2000]).save(tmp_path))
    assert support.warning_kinds(shown) == {"intervals-skipped"}


def test_a_trace_without_allocations_says_so_and_is_still_trusted(tmp_path):
    trace = Trace()
    for time, action in enumerate("QDC"):
        trace.event(time * MS, action)
    report = support.report(trace.save(tmp_path))
    assert "(G)" in report["devices"][0]["limits"] and report["trust"]["level"] == "full"
