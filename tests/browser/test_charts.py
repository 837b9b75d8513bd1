"""The charts, used with a mouse."""
import re

import pytest

from support import CORPUS, ROOT, report
from support.pages import HOSTILE_NAMES, hostile, page_of, state_of, tooltip_of, window_of
from support.traces import MS, Trace


def test_hover_shows_the_values_under_the_pointer(browser, phases):
    browser.open(phases)
    browser.hover(browser.point(".iops .area", 0.25))
    values = tooltip_of(browser)
    assert float(values["reads"].replace(",", "")) == pytest.approx(1000, rel=0.04)
    assert [values[key] for key in ("writes", "queue", "service", "in the device")] == ["0", "1 ms", "2 ms", "2"]
    browser.hover(browser.point(".depth .area", 0.75))
    values = tooltip_of(browser)
    assert [values[key] for key in ("reads", "queue", "service")] == ["0", "3 ms", "9 ms"]
    assert float(values["written"].removesuffix(" MiB/s")) == pytest.approx(31.25, rel=0.06)
    browser.hover(dict(x=2, y=2))
    assert not tooltip_of(browser)

    browser.point(".heat .area")
    marks = max(browser.boxes(".heat path"), key=lambda box: box["width"] * (box["top"] > 0) * (box["left"] < 300))
    browser.hover(dict(x=round(marks["left"] + 100), y=round(marks["top"] + marks["height"] / 2)))
    (label, count), = [item for item in tooltip_of(browser).items() if item[1].endswith("requests")]
    low, high = (float(figure) for figure in re.findall(r"([\d.]+) ms", label))
    assert low <= 3 < high and int(count.split()[0]) in (33, 34)
    browser.hover(browser.point(".places path.write"))
    low, high = map(int, re.findall(r"\d+", tooltip_of(browser)["log writes"]))
    assert (low + high) / 2 == pytest.approx(1_628_000, rel=0.01)


def test_a_drag_zooms_every_chart_and_the_url_keeps_it(browser, phases):
    browser.open(phases)
    whole = browser.texts(".seeks .ticks span")
    coarse = browser.each(".level", "+e.dataset.width")
    browser.drag(browser.point(".iops .area", 0.75), browser.point(".iops .area", 0.375))
    assert window_of(browser) == pytest.approx([3, 6], abs=0.03)
    assert browser.each(".level", "+e.dataset.width") < coarse
    assert all("4.0 s" in ticks and "2.0 s" not in ticks for ticks in browser.texts("#timeline .chart .ticks"))
    browser.hover(browser.point(".iops .area", 0.4))
    assert tooltip_of(browser)["service"] == "9 ms"
    browser.hover(browser.point(".iops .area", 0.3))
    assert tooltip_of(browser)["service"] == "2 ms"

    zoomed = browser.texts(".seeks .ticks span"), browser.rows("#processes")
    browser.until_hash_changes("history.back()")
    assert browser.texts(".seeks .ticks span") == whole
    browser.until_hash_changes("history.forward()")
    assert (browser.texts(".seeks .ticks span"), browser.rows("#processes")) == zoomed
    browser.reload()
    assert (browser.texts(".seeks .ticks span"), browser.rows("#processes")) == zoomed

    for leave in (lambda: browser.click_on(".selection .reset"), lambda: browser.press("Escape"),
                  lambda: browser.click(browser.point(".depth .area"), clicks=2)):
        browser.go("start=1&end=2")
        leave()
        assert browser.texts(".seeks .ticks span") == whole and not state_of(browser)


def test_a_finding_leads_to_its_own_window(browser, incident):
    finding = report(ROOT / "samples/incident")["findings"][0]
    browser.open(incident, height=600)
    browser.click_on("#finding-1 a[data-start]")
    start, end = window_of(browser)
    assert 0 <= finding["start_ns"] / 1e9 - start <= 0.001 and 0 <= end - finding["end_ns"] / 1e9 <= 0.001
    assert "rounded" not in browser.texts(".selection")[0]
    assert browser.boxes(".selection")[0]["bottom"] <= browser.boxes("#place-1")[0]["top"] < 300
    area, band = browser.boxes(".iops .area")[0], browser.boxes(".iops .band")[0]
    assert (band["left"], band["right"]) == pytest.approx((area["left"], area["right"]), abs=2)
    browser.click_on("nav a", "Processes")
    assert window_of(browser) == [start, end] and 0 < browser.boxes("#processes")[0]["top"] < 200


def test_no_two_series_share_a_colour(browser, tmp_path):
    trace = Trace()
    for pid, rwbs in enumerate("RRWDWRRD", 1):
        trace.process(pid, f"p{pid}")
        for i in range(40 - pid):
            trace.request(i * MS, MS, MS, rwbs, pid * 10**6 + i * 8, pid=pid)
    path = page_of(tmp_path, trace.save(tmp_path))
    for scheme in "light", "dark":
        browser.open(path, scheme=scheme)
        keys = browser.each(".iops .key, .places .key",
                            "[e.textContent, getComputedStyle(e, '::before').backgroundColor]")
        colours = dict(keys)
        assert len({colour for name, colour in keys if name[0] == "p"}) == 8
        assert [name for name, colour in keys if colour == colours["discards"]] == ["discards", "p4 discards"]


def test_names_stay_text(browser, tmp_path):
    browser.open(page_of(tmp_path, hostile(tmp_path)), "start=0.001")
    assert sorted(browser.each(".places .key", "e.textContent")) == sorted(f"{name} reads" for name in HOSTILE_NAMES)
    assert sorted(browser.texts("#processes td:first-child")) == sorted(HOSTILE_NAMES)
    for name in HOSTILE_NAMES[::2]:
        browser.click_on("#processes td a", name)
        assert state_of(browser)["party"] == name and f"process {name}" in browser.texts(".selection p")[0]
        browser.click_on("#slowest td a")
        assert name in browser.texts("dialog")[0]
        browser.go("start=0.001")
    browser.go("party=%3Cimg%20src%3Dx%3E&request=%3Cimg%20src%3Dx%3E&sort=%3Cb%3E")
    assert "Request <img src=x>" in browser.texts("dialog")[0]
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 2]


def test_diff(browser, tmp_path):
    browser.open(page_of(tmp_path, CORPUS / "nvme-random", CORPUS / "known-latency", view="diff"))
    before, after = (max(browser.boxes(f".histogram:first-child .{side} rect"), key=lambda box: box["height"])
                     for side in ("before", "after"))
    assert before["right"] < after["left"]
    rows = len(browser.texts("tr"))
    browser.click_on("section > details > summary")
    assert len(browser.texts("tr")) > rows
    assert browser.accessibility_faults() == []
