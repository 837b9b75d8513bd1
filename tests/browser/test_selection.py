"""A selection drives every table and histogram, and they then say what ioparse says of it."""
import json
import random
import urllib.parse

import pytest

from support import CORPUS, ROOT, report
from support.pages import page_of, state_of

# This reads each table that the script fills: its section, device, source and rows of unrounded figures.
READ_TABLES = """[...document.querySelectorAll('table[data-source]')].filter(t => !t.closest('[hidden]')).map(t => ({
    section: t.closest('section').id, device: t.closest('[data-device]')?.dataset.device, source: t.dataset.source,
    rows: [...t.tBodies[0].rows].filter(r => !r.matches('.none')).map(r => ({
        path: r.dataset.path, label: r.querySelector('[data-choice]')?.dataset.choice ?? r.cells[0].textContent,
        texts: Object.fromEntries([...r.cells].filter(c => !c.hidden).map(c =>
            [t.rows[0].cells[c.cellIndex].textContent, c.textContent.trim()])),
        values: Object.fromEntries([...r.cells].filter(c => !c.hidden && t.rows[0].cells[c.cellIndex].dataset.unit)
            .map(c => [t.rows[0].cells[c.cellIndex].dataset.key, c.dataset.value ? +c.dataset.value : null]))}))}))"""
READ_BARS = """[...document.querySelectorAll('.histogram g')].filter(g => !g.closest('[hidden]')).map(g => [
    g.closest('[data-device]').dataset.device, g.dataset.path,
    [...g.children].map(bar => +bar.textContent.match(/: ([\\d,]+)/)[1].replaceAll(',', ''))])"""


def at(figures, path):
    for key in path.split(".") if path else ():
        figures = figures and figures[key]
    return figures


def expected_rows(document, table):
    """The report's objects for a table, by the label or the path of their rows."""
    devices = {device["device"]: device for device in document["devices"]}
    for device in devices.values():
        spans = device["latency_ns"]
        device["latency"] = spans["total"] if spans["total"]["count"] else spans["service"]
    if table["source"] == "device":
        return {row.get("path") or row["label"]: at(devices[table["device"]], row.get("path")) for row in table["rows"]}
    return dict(devices=lambda: devices,
                stack=lambda: {layer["device"]: layer for layer in document["stack"] if layer["traced"]},
                files=lambda: {file["title"]: file for file in document["files"]["top"]},
                parties=lambda: {row["party"]: row for row in devices[table["device"]]["parties"]},
                slowest=lambda: {str(row["id"]): row for row in devices[table["device"]]["slowest"]})[table["source"]]()


def compare_seeks(row, expected):
    """The page also knows the seek into the window's first I/O, which a report that starts there cannot see."""
    for key in "distance_sectors.count", "backward_sectors.count":
        assert row["values"][key] - (at(expected, key) or 0) in (0, 1)


def compare_tables(browser, document, is_filtered):
    compared = 0
    for table in browser.evaluate(READ_TABLES):
        rows = {row["texts"].get("ID") or row.get("path") or row["label"]: row for row in table["rows"]}
        if is_filtered and table["section"] == "seeks" or is_filtered and table["source"] == "stack":
            continue
        for name, expected in expected_rows(document, table).items():
            if table["section"] == "seeks":
                compare_seeks(rows[name], expected)
                continue
            assert rows[name]["values"] == {key: pytest.approx(at(expected, key), rel=1e-9)
                                            for key in rows[name]["values"]}, (table["section"], name)
            compared += len(rows[name]["values"])
    return compared


def compare_histograms(browser, document):
    devices = {device["device"]: device for device in document["devices"]}
    for label, path, counts in browser.evaluate(READ_BARS):
        if not path.startswith("seeks"):
            key = path.replace("latency_ns", "histograms_ns") if "." in path else f"size_histograms.{path}"
            rows = at(devices[label], key)
            assert counts == [row["count"] for row in rows if row["count"]], path


@pytest.mark.parametrize("trace", [ROOT / "samples/incident", CORPUS / "stacked", CORPUS / "ext4-fsync",
                                   CORPUS / "errors-requeues", CORPUS / "discard-ranges"], ids=lambda path: path.name)
def test_random_windows_equal_the_report(browser, tmp_path, trace):
    browser.open(page_of(tmp_path, trace))
    slices = json.loads(browser.evaluate("document.getElementById('slices').textContent"))
    chance, compared = random.Random(trace.name), 0
    for attempt in range(6):
        start, end = (f"{edge / 1e9:.9f}" for edge in sorted(chance.sample(slices["edges_ns"], 2)))
        row = chance.choice(slices["rows"])
        filters = [{}, {}, {}, dict(op=row["op"]), dict(device=row["device"]),
                   dict(party=slices["parties"][1]["name"])][attempt]
        browser.go(urllib.parse.urlencode(dict(start=start, end=end, **filters)))
        flags = [f"--{name.replace('party', 'process')}={value}" for name, value in filters.items()]
        document = report(trace, "--start", start, "--end", end, *flags)
        compared += compare_tables(browser, document, bool(filters))
        compare_histograms(browser, document)
    assert compared > 100


def test_the_script_writes_figures_as_ioparse_does(browser, incident, tmp_path):
    def texts():
        return {(table["section"], row.get("path"), row["label"], row["texts"].get("ID"), heading): text
                for table in browser.evaluate(READ_TABLES) if table["section"] != "seeks"
                for row in table["rows"] for heading, text in row["texts"].items()}

    browser.open(page_of(tmp_path, ROOT / "samples/incident", "--start", "4.06s", "--end", "7.1s"))
    written = texts()
    browser.open(incident, "start=4.06&end=7.10")
    drawn = texts()
    assert len(drawn) > 250 and drawn.items() - written.items() == set()


def test_the_window_of_the_incident(browser, incident):
    def postgres():
        rows = browser.rows("#processes")
        return [(row["Requests"], row["Mean time"]) for row in rows if row["Process"] == "postgres"]

    browser.open(incident)
    assert postgres() == [("1,346", "7.42 ms")] and not browser.texts(".scope")
    browser.go("start=4.06&end=7.10")
    assert postgres() == [("61", "121 ms")]
    assert browser.texts("#processes .scope, #delays .scope") == ["4.06 to 7.1 s", "whole trace"]
    browser.go("start=4.0612&end=7.0991")
    assert "Tables are rounded to whole slices: 4.06 to 7.1 s" in browser.texts(".selection")[0]
    for fragment, complaint in [("start=soon", "not a number"), ("start=7&end=4", "must start before"),
                                ("start=99", "must start before"), ("device=sdz", "no device"),
                                ("party=nobody", "does not tell"), ("op=sing", "no operation")]:
        browser.go(fragment)
        assert complaint in browser.texts(".selection strong")[0]
    browser.click_on(".selection .reset")
    assert postgres() == [("1,346", "7.42 ms")] and "PID" in browser.rows("#processes")[0]


def test_a_click_filters_and_a_click_sorts(browser, incident):
    browser.open(incident)
    browser.click_on("#processes td a", "postgres")
    assert {row["Process"] for row in browser.rows("#processes") + browser.rows("#slowest")} == {"postgres"}
    assert browser.rows("#overview")[0]["Requests"] == "1,346"
    assert browser.each(".places .key.left-out", "e.dataset.party") == ["backup", "jbd2/sdb-8"]
    browser.click_on(".iops .key a", "writes")
    assert state_of(browser) == dict(party="postgres", op="write")
    assert {row["Op"] for row in browser.rows("#slowest")} == {"write"}
    browser.click_on("#processes td a", "postgres")
    assert state_of(browser) == dict(op="write")

    def column(heading):
        return [row[heading] for row in browser.rows("#processes")]

    browser.go("")
    usual = column("Process")
    browser.click_on("#processes th button", "Max")
    longest_first = browser.each("#processes td:last-child", "+e.dataset.value")
    assert longest_first == sorted(longest_first, reverse=True)
    browser.click_on("#processes th button", "Max")
    browser.reload()
    assert browser.each("#processes td:last-child", "+e.dataset.value") == longest_first[::-1]
    assert browser.each("#processes [aria-sort]", "e.ariaSort") == ["ascending"]
    browser.click_on("#processes th button", "Max")
    assert column("Process") == usual and not state_of(browser)
    browser.go("start=4&end=8")
    browser.click_on("#processes th button", "Process")
    assert column("Process") == ["backup", "jbd2/sdb-8", "postgres"]


def test_many_devices_across_midnight(browser, crowd):
    browser.open(crowd, "start=9&end=11")
    assert "23:59:59.000 to 00:00:01.000 the next day" in browser.texts(".selection")[0]
    assert len(browser.rows("#overview")) == 20
    browser.click_on("#processes [data-device='259,5'] summary")
    browser.settle()
    reads = browser.rows("#processes [data-device='259,5']")[0]["Requests"]
    assert reads in ("13", "14"), "a read comes every 151 ms"
    browser.click_on("#overview td a", "vg_orders_production-lv_tablespace_02 (259,2)")
    assert len(browser.rows("#overview")) == 1
    assert browser.each(".device", "[e.dataset.device, e.open]") == [["259,2", True]]
    browser.go("device=259,19")
    assert browser.rows("#overview")[0]["Requests"] != "0"
    assert "no charts of this device" in browser.texts("#timeline")[0]
    browser.go("device=259,0&sort=slowest_id:began")
    began = browser.each("#slowest td:nth-child(2)", "+e.dataset.value")
    assert began == sorted(began) and browser.rows("#slowest")[0]["Began"].startswith("23:59")
