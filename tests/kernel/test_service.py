"""The flight recorder, left running: incidents, --keep, --on-dump, --metrics and the systemd unit."""
import json
import pathlib
import re

import pytest

import captures
import support

scenario = pytest.mark.scenario


def dumps(result, log="iocap.err"):
    return [pathlib.Path(name) for name in re.findall(r"^Wrote .* report (.*)", captures.text(result, log), re.M)]


def metrics(result, name="metrics.prom"):
    """Each series' value, without the label `recorder`. promtool must have no complaint."""
    text = captures.text(result, name)
    support.run(support.promtool(), "check", "metrics", input=text)
    series = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {re.sub(r'recorder="(\\.|[^"])*",?', "", name).removesuffix("{}"): float(value) for name, value in series}


@scenario("repeated_hangs")
def test_each_hang_gives_its_start_and_its_end(result):
    names = dumps(result)
    assert [name.name.endswith("-end") for name in names] == [False, True] * 2
    assert captures.text(result, "hooks").splitlines() == [
        f"{kind} latency {name}" for kind, name in zip(["start", "end"] * 2, names)]
    bios = [support.only_device(result / "copies" / name.name)["bios"] for name in names]
    assert bios[0] == dict(queued=11, completed=10, unfinished=1, lost=0)
    assert bios[1] == dict(queued=15, completed=15, unfinished=0, lost=0)
    # The second incident's dumps leave out the first.
    assert [(count["queued"], count["unfinished"]) for count in bios[2:]] == [(1, 1), (5, 0)]
    assert {path.name.removesuffix(".meta.json") for path in result.glob("dumps/*.meta.json")} == {
        name.name for name in names[1:]}


@scenario("repeated_hangs")
def test_metrics_count_incidents_and_dumps(result):
    final = metrics(result)
    assert (final["iocap_incidents_total"], final["iocap_dumps_total"], final["iocap_incident_open"]) == (2, 4, 0)
    slow = 'iocap_latency_seconds_bucket{device="dm-0",op="write",le="%s"}'
    assert final[slow % "+Inf"] == 10 and final[slow % "1"] <= 8


@scenario("long_wait")
def test_a_long_wait_triggers_while_it_lasts(result):
    assert re.search(r"Triggered: dd \(pid \d+\) is still waiting after", captures.text(result, "iocap.err"))
    start, end = dumps(result)
    assert end.name == f"{start.name}-end"
    assert support.report(result / start)["capture"]["dump_reason"] == "wait"
    assert (result / f"{end}.events.0").stat().st_size


@scenario("keep_and_full_disk")
def test_keep_removes_only_its_own_dumps_even_after_a_restart(result):
    left = set(captures.text(result, "at_end").split())
    earlier, newest = dumps(result, "first_run.err"), dumps(result)
    assert len(earlier) == len(newest) == 2
    assert left == {*captures.text(result, "not_its_own").split(), f"{earlier[0].name}.txt", *(
        f"{name.name}.{suffix}" for name in newest
        for suffix in ("blktrace.0", "blktrace.1", "meta.json", "samples.jsonl"))}


@scenario("keep_and_full_disk")
def test_a_full_disk_or_a_bad_command_costs_nothing_else(result):
    messages = captures.text(result, "iocap.err")
    assert re.search("a dump is lost.*No space left", messages)
    assert captures.text(result, "before_full") == captures.text(result, "after_full")
    assert "failed with status 3" in messages and "Leaving an --on-dump command running" in messages
    final = metrics(result)
    assert [final[f"iocap_{name}_total"] for name in ("dumps", "dump_failures", "on_dump_failures")] == [2, 1, 1]


@scenario("metrics")
def test_metrics_agree_with_the_kernel(result):
    (kernel,) = support.diskstats_change(result).values()
    final = metrics(result)
    for op, field in ("read", 0), ("write", 4):
        labels = f'{{device="sdb",op="{op}"}}'
        for span in "queue", "service", "latency":
            assert final[f"iocap_{span}_seconds_count{labels}"] == kernel[field] > 0
        assert final[f"iocap_request_errors_total{labels}"] == (op == "read")
        assert final[f"iocap_latency_seconds_sum{labels}"] == pytest.approx(
            final[f"iocap_queue_seconds_sum{labels}"] + final[f"iocap_service_seconds_sum{labels}"], rel=0.01)
    assert metrics(result, "running.prom")["iocap_up"] == 1
    assert final["iocap_up"] == final["iocap_lost_events_total"] == 0


@scenario("systemd_unit", last=1)
def test_the_unit_gives_iocap_enough_and_no_more(result):
    def beside(suffix):
        return (result / "dumps" / f"{dump.name}.{suffix}").read_text()

    (dump,) = dumps(result)
    # Only the test's own pid namespace may cost anything.
    for warning in re.findall("^iocap: warning: (.*)", captures.text(result, "iocap.err"), re.M):
        assert "pid namespace" in warning and "; and" not in warning
    # DAC_READ_SEARCH, NET_ADMIN, SYS_PTRACE, SYSLOG and CHECKPOINT_RESTORE.
    assert beside("status").split()[1::2] == [f"{sum(1 << bit for bit in (2, 12, 19, 34, 40)):016x}", "1", "2"]
    assert "not permitted" in beside("disk")
    report = json.loads(beside("report"))
    assert report["devices"][0]["counters"]["writes"] >= 20
    assert "/mnt/table" in [row["path"] for row in report["files"]["top"]]
    assert '"user":"nobody"' in beside("samples.jsonl")
    assert metrics(result)["iocap_up"] == 1
