"""`ioparse diff`, on pairs of traces whose difference is known by construction."""
import json

import pytest

from support import CASES, CORPUS, DATA, ioparse, report, view_csv, view_json, warning_kinds
from support.traces import MS, US, Trace

SAVED = DATA / "saved/report-schema-1.json"


@pytest.fixture
def make(tmp_path):
    """Saves a trace of requests that follow each other at once, so that the device is never idle."""
    def save(name, queue=US, service=MS, count=50, devices=((8, 0),), tail=1, **fields):
        trace, now = Trace(), 0
        for number in range(count):
            taken = service * (tail if number < count // 50 else 1)
            for device in devices:
                trace.request(now, queue, taken, sector=number * 1000, device=device, **fields)
            now += taken
        return trace.save(tmp_path, name)
    return save


@pytest.fixture
def save_report(tmp_path):
    def save(name, document):
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name
    return save


def diff(*arguments):
    return view_json("diff", *arguments)


def figures(document):
    return {row["key"]: row for row in document["devices"][0]["figures"]}


@pytest.mark.parametrize("name", ["stacked", "merges"])
def test_a_trace_differs_neither_from_itself_nor_from_its_saved_report(tmp_path, name):
    ioparse("report", CORPUS / name, "--format", "json", "-o", tmp_path / "saved")
    for before in CORPUS / name, tmp_path / "saved":
        document = diff(before, CORPUS / name, "--fail-over", "0%")
        assert document["identical"] and document["verdict"]["direction"] == "same"
        assert {row["change"] for device in document["devices"] for row in device["figures"]} == {0}
        assert "No difference" in ioparse("diff", before, CORPUS / name).stdout


@pytest.mark.parametrize("before, after, where", [
    ({}, dict(service=5 * MS), "device"),
    (dict(queue=7 * MS), dict(queue=35 * MS, service=5 * MS), "device"),
    ({}, dict(queue=7 * MS), "queue"),
    (dict(count=1000), dict(count=1000, tail=4), "device")])
def test_the_verdict_names_the_cause_in_both_directions(make, before, after, where):
    fast, slow = make("fast", **before), make("slow", **after)
    for pair, direction in ((fast, slow), "slower"), ((slow, fast), "faster"):
        verdict = diff(*pair)["verdict"]
        assert (verdict["direction"], verdict["where"]) == (direction, where)


def test_slower_flushes_are_named(tmp_path):
    for flush in MS, 9 * MS:
        trace = Trace()
        now = 100 * US
        for time, action, rwbs in (0, "Q", "WF"), (0, "G", "WF"), (US, "D", "W"), (now, "C", "W"):
            trace.event(time, action, rwbs, 8)
        trace.event(now + US, "D", "FN", 0, 0)
        trace.event(now + flush, "C", "FN", 0, 0)
        trace.event(now + flush + US, "C", "W", 8, 0)
        trace.save(tmp_path, str(flush))
    assert diff(tmp_path / str(MS), tmp_path / str(9 * MS))["verdict"]["where"] == "flush"


def test_larger_requests_are_offered_as_the_reason(make):
    summary = diff(make("a"), make("b", service=5 * MS, sectors=256))["verdict"]["summary"]
    assert "from 4 KiB to 128 KiB" in summary


def test_figures_come_largest_change_first(make):
    document = diff(make("a", queue=MS), make("b", queue=8 * MS, service=2 * MS, rwbs="W"))
    rows = figures(document)
    assert next(iter(rows)) == "latency_ns.queue.mean"
    assert [rows["latency_ns.total.mean"][key] for key in ("before", "after", "change")] == [2 * MS, 10 * MS, 4]
    assert (rows["read_share"]["change"], rows["write_share"]["change"]) == (-1, 1)
    assert not rows["request_bytes.mean"]["notable"]
    notable = [row["notable"] for row in rows.values()]
    assert notable == sorted(notable, reverse=True)


@pytest.mark.parametrize("after, limit, status", [
    (dict(service=1200 * US), "20%", 0), (dict(service=1210 * US), "20%", 4), (dict(service=1210 * US), "25", 0),
    (dict(service=100 * US), "0%", 0), (dict(tail=2), "20%", 4)])
def test_fail_over(make, after, limit, status):
    text = ioparse("diff", make("a", queue=0), make("b", queue=0, **after), "--fail-over", limit, status=status).stdout
    assert ("Failed" if status else "Passed") in text
    assert max(len(line) for line in text.splitlines()[4:]) <= 100


def test_a_gate_does_not_pass_on_an_empty_capture(make):
    assert "nothing to judge" in ioparse("diff", make("a"), CASES / "no-events", "--fail-over", "9%", status=1).stderr
    assert diff(make("a"), CASES / "no-events")["verdict"]["direction"] is None


def test_service_time_stands_in_where_there_is_no_total(make):
    document = json.loads(ioparse("diff", CASES / "issue-complete-only", make("b"), "--fail-over", "20%", "--format",
                                  "json", status=4).stdout)
    assert (document["devices"][0]["span"], figures(document)["latency_ns.service.mean"]["change"]) == ("service", 9)


def test_few_samples_draw_a_caution(make):
    assert "Samples are few" in diff(make("a", count=1000), make("b", count=999))["cautions"][0]
    assert not diff(make("a", count=1000), make("b", count=1000, service=2 * MS))["cautions"]


def test_devices_pair_by_name_then_number_then_as_the_last_left(make, save_report):
    three = report(make("a", devices=[(8, 0), (8, 16), (8, 32)]))
    other = report(make("b", devices=[(8, 0), (8, 16), (259, 0)]))
    three["devices"][0]["name"] = other["devices"][2]["name"] = "data"
    document = diff(save_report("three", three), save_report("other", other))
    assert [(row["before"]["device"], row["after"]["device"]) for row in document["devices"]] == [
        ("8,0", "259,0"), ("8,16", "8,16"), ("8,32", "8,0")]
    assert "8,16 is only in" in diff(make("c"), make("d", devices=[(8, 0), (8, 16)]))["cautions"][0]
    assert len(diff(save_report("three", three), make("b", devices=[(8, 16)]), "--device", "8,16")["devices"]) == 1


def test_settings_and_findings_that_differ(make, save_report):
    before, after = report(make("a")), report(make("a"))
    before["devices"][0]["settings"] = dict(scheduler="none", nr_requests=64, rotational=0)
    after["devices"][0]["settings"] = dict(scheduler="bfq", nr_requests=256, rotational=0, fua=1)
    before["capture"], after["capture"] = dict(kernel="6.1.0"), dict(kernel="6.12.0")
    after["findings"] = [dict(kind="stall", severity="critical", summary="It stood still.")]
    pair = save_report("before", before), save_report("after", after)
    assert [(row["key"], row["before"], row["after"]) for row in view_csv("diff", *pair) if row["group"] == "settings"
            ] == [("kernel", "6.1.0", "6.12.0"), ("scheduler", "none", "bfq"), ("nr_requests", "64", "256")]
    words = " ".join(ioparse("diff", *pair).stdout.split())
    assert "scheduler none bfq" in words and "New stall: It stood still." in words


def test_csv(make):
    rows = {row["key"]: row for row in view_csv("diff", make("a"), make("b", service=3 * MS))}
    row = rows["latency_ns.service.mean"]
    assert (row["before"], row["after"], float(row["change"]), row["notable"]) == ("1000000", "3000000", 2, "1")


def test_a_report_saved_with_schema_1_is_still_read():
    rows = figures(diff(SAVED, CORPUS / "known-latency", "--fail-over", "1%"))
    assert 5 * MS < rows["latency_ns.service.mean"]["before"] < 5.5 * MS


def test_every_key_of_schema_1_is_still_written():
    def keys(node, path=""):
        if isinstance(node, list):
            return keys(node[0], path) if node else set()
        return {found for key in node for found in keys(node[key], f"{path}.{key}") | {f"{path}.{key}"}
                } if isinstance(node, dict) else set()
    assert keys(json.loads(SAVED.read_text())) <= keys(report(CORPUS / "known-latency"))


def test_either_kind_of_input_may_come_from_a_pipe(make):
    trace = make("a")
    for piped in trace.read_bytes(), json.dumps(report(trace)).encode():
        assert b"No difference" in ioparse("diff", "-", trace, input=piped, text=False).stdout


def test_a_saved_report_takes_only_the_filter_that_it_was_made_with(make, save_report):
    trace = make("a")
    filtered = save_report("filtered", report(trace, "--op", "read"))
    assert diff(filtered, trace, "--op", "read")["identical"]
    assert "filtered differently" in diff(filtered, trace)["cautions"][-1]
    assert "saved report" in ioparse("diff", filtered, trace, "--pid", "100", status=1).stderr
    assert "matches nothing" in ioparse("diff", filtered, trace, "--device", "sdz", status=1).stderr


def test_warnings_say_which_side_and_count_for_strict():
    document = diff(CASES / "two-cpus", CASES / "false-match")
    assert warning_kinds(document) == {"event-loss"} and document["warnings"][0]["message"].startswith("after: ")
    ioparse("diff", CASES / "two-cpus", CASES / "false-match", "--strict", status=3)


@pytest.mark.parametrize("content, complaint", [
    ('{"schema": 1, "devices": [', "line 1"), ('{"schema": 2, "devices": []}', "newer"),
    ('{"schema": 1, "requests": []}', "not a report"), ('{"schema": 1, "devices": [7]}', "not a report")])
def test_a_bad_saved_report_is_named(tmp_path, content, complaint):
    (tmp_path / "bad.json").write_text(content)
    message = ioparse("diff", tmp_path / "bad.json", SAVED, status=1).stderr
    assert "bad.json" in message and complaint in message


@pytest.mark.parametrize("value", [None, "text", -1, 0, 2**63 - 1, 1e308, [], {}], ids=repr)
def test_a_saved_report_with_wrong_values_is_survived(save_report, value):
    def spoil(node):
        if isinstance(node, dict):
            return {key: item if key in ("schema", "device") else spoil(item) for key, item in node.items()}
        return [spoil(item) for item in node] if isinstance(node, list) else value
    spoilt = save_report("spoilt", spoil(json.loads(SAVED.read_text())))
    for pair in (spoilt, SAVED), (SAVED, spoilt):
        for form, word in ("text", "Verdict"), ("html", "</html>"), ("csv", "before_device"):
            assert word in ioparse("diff", *pair, "--format", form).stdout


@pytest.mark.parametrize("arguments", ["a", "a b c", "- -", "a b --fail-over lots", "a b --fail-over -5%"])
def test_wrong_usage(arguments):
    ioparse("diff", *arguments.split(), status=2)


def test_output_never_replaces_an_input(save_report):
    saved = save_report("saved", json.loads(SAVED.read_text()))
    ioparse("diff", saved, SAVED, "-o", saved, status=1)
    assert json.loads(saved.read_text()) == json.loads(SAVED.read_text())


def test_one_point_is_singular(tmp_path):
    paths = []
    for writes in 0, 1:
        trace = Trace()
        for index in range(100):
            trace.request(index * MS, US, 100 * US, "W" if index < writes else "R", index * 800)
        paths.append(trace.save(tmp_path, f"{writes}.bin"))
    assert "+1 point\n" in ioparse("diff", *paths).stdout
