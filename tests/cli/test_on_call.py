"""--brief, --fail-on, -t and --anonymize."""
import json
import re
import shutil

import pytest

import support
from support import CORPUS, ROOT, ioparse
from support.traces import MS, Trace

INCIDENT = ROOT / "samples/incident"
WITH_WAITS = next(ROOT.glob("samples/*/*.events.0*")).parent


def test_brief_is_a_few_lines_that_lead_with_the_finding():
    lines = ioparse("report", INCIDENT, "--brief").stdout.splitlines()
    report = support.report(INCIDENT)
    first = report["findings"][0]
    assert len(lines) <= 6 and report["capture"]["host"] in lines[0]
    assert lines[1].startswith(f"{first['severity']}: {first['kind']}") and lines[1].endswith(first["summary"])
    assert lines[2] == f"Try: {first['advice']}"


def test_brief_keeps_the_caution_and_says_what_it_could_not_see():
    assert "Caution: " in ioparse("report", CORPUS / "dropped-events", "--brief").stdout
    text = ioparse("report", CORPUS / "nvme-random", "--brief").stdout
    assert "No findings. " in text and "Not seen: " in text and "--waits" in text
    assert "text" in ioparse("report", INCIDENT, "--brief", "--format", "json", status=2).stderr


@pytest.mark.parametrize(("trace", "statuses"), [(CORPUS / "nvme-random", [0, 0, 0]), (INCIDENT, [5, 5, 0]),
                                                 (CORPUS / "errors-requeues", [5, 5, 5])])
def test_fail_on(trace, statuses):
    for severity, status in zip(["info", "warning", "critical"], statuses):
        assert ioparse("report", trace, "--fail-on", severity, status=status).stdout == ioparse("report", trace).stdout


def test_fail_on_names_its_choices_and_yields_to_a_failure(tmp_path):
    assert "info, warning, critical" in ioparse("report", INCIDENT, "--fail-on", "high", status=2).stderr
    ioparse("report", tmp_path / "absent", "--fail-on", "info", status=1)


@pytest.mark.parametrize("command", [["requests"], ["top", "--interval", "1s"], ["iostat"]], ids=lambda words: words[0])
def test_time_of_day_across_midnight(command, tmp_path):
    trace = Trace()
    trace.clock(86400 - 1)
    for time in 0, 1500 * MS, 2500 * MS:
        trace.request(time, 0, 250 * MS)
    text = ioparse(*command, "-t", trace.save(tmp_path), env={"TZ": "UTC"}).stdout
    expected = {"requests": ["23:59:59.250000", "00:00:00.750000", "00:00:01.750000"],
                "top": ["23:59:59.000000", "00:00:00.000000", "00:00:01.000000"],
                "iostat": ["00:00:00.000", "00:00:01.000", "00:00:01.750"]}
    assert re.findall(r"\d\d:\d\d:\d\d\.\d+", text) == expected[command[0]] and "(s)" not in text


def test_time_of_day_in_files_and_waits_and_without_a_clock(tmp_path):
    for command in ["files", INCIDENT, "--interval", "1s"], ["waits", WITH_WAITS]:
        assert re.search(r"\d\d:\d\d:\d\d\.\d{6}", ioparse(*command, "-t").stdout)
    trace = Trace()
    trace.request(0, 0, 250 * MS)
    text = ioparse("requests", "-t", trace.save(tmp_path)).stdout
    assert " 0.250000 " in text and "does not record the time of day" in text


def private_words(trace):
    """The host, and each program, cgroup and part of a path that the plain outputs name."""
    names = {support.report(trace)["capture"]["host"]}
    rows = support.view_json("requests", trace)["requests"]
    if trace == WITH_WAITS:
        rows += support.view_json("waits", trace)["waits"]
    for row in rows:
        if row["process"] and not re.match(r"kworker|jbd2|sync$", row["process"]):
            names.add(row["process"])
        names.update(f"{row['cgroup'] or ''}/{row['file'] or ''}".split("/"))
    return {name for name in names if len(name) > 4}


@pytest.mark.parametrize("trace", [INCIDENT, WITH_WAITS], ids=lambda path: path.name)
def test_no_name_gets_past_anonymize(trace, tmp_path):
    copy = shutil.copytree(trace, tmp_path / "secret-customer")
    with open(copy / "trace.samples.jsonl", "a") as samples:
        samples.write("damage\n")
    words = private_words(trace) | {"secret-customer"}
    own_words = ioparse("report", CORPUS / "known-latency", "--format", "html").stdout
    words -= set(re.findall(r"\w+", own_words))
    assert len(words) >= 3
    commands = [["report", "--format", name] for name in ("text", "json", "csv", "html")]
    commands += [["export", "--format", name] for name in ("blktrace", "fio", "perfetto")]
    commands += [["requests", "--format", "csv"], ["top", "--format", "csv"], ["explain", "--slowest", "3"]]
    commands += [["waits", "--format", "csv"]] if trace == WITH_WAITS else [["files", "--holders", "--all"]]
    for command in commands:
        done = ioparse(*command, "--anonymize", copy, errors="replace")
        assert {word for word in words if re.search(rf"\b{re.escape(word)}\b", done.stdout)} == set(), command


@pytest.mark.parametrize("trace", [INCIDENT, WITH_WAITS], ids=lambda path: path.name)
def test_anonymize_changes_no_figure_and_no_judgement(trace):
    plain, hidden = support.report(trace), support.report(trace, "--anonymize")
    for key in "counters", "latency_ns":
        assert [device[key] for device in hidden["devices"]] == [device[key] for device in plain["devices"]]
    keys = "kind", "severity", "start_ns", "end_ns"
    assert [[finding[key] for key in keys] for finding in hidden["findings"]] == [
        [finding[key] for key in keys] for finding in plain["findings"]]


def test_stand_ins_are_stable_and_filters_take_real_names(tmp_path):
    victim = support.report(INCIDENT, "--anonymize")["findings"][0]["victim"]
    ioparse("export", INCIDENT, "--anonymize", "-o", tmp_path / "for-vendor")
    for arguments in ([ROOT / "samples/throttled", "--anonymize", "--process", "postgres"],
                      [tmp_path / "for-vendor", "--process", victim]):
        assert {row["process"] for row in support.view_csv("requests", *arguments)} == {victim}
    assert "in full" in ioparse("report", INCIDENT, "--anonymize", "--process", "post*", status=1).stderr


def test_diff_refuses_to_anonymize(tmp_path):
    (tmp_path / "saved.json").write_text(json.dumps(support.report(INCIDENT)))
    assert "report --anonymize" in ioparse("diff", tmp_path / "saved.json", INCIDENT, "--anonymize", status=2).stderr
