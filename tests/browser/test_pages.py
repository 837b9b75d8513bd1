"""The HTML pages in Chromium, used with a real pointer."""
import re

import pytest

from support import CORPUS, report
from support.browser import Browser
from support.pages import HOSTILE_NAMES, hostile, page_of, two_phases


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    """Whatever a test does, the page must raise no error and fetch nothing."""
    yield chromium
    chromium.evaluate("0")
    assert chromium.complaints() == []
    fetched = [event["request"]["url"] for event in chromium.heard("Network.requestWillBeSent")]
    assert all(url.endswith("/page.html") or url == "data:," for url in fetched)


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phases")
    return page_of(folder, two_phases(folder))


def tooltip(browser):
    return {label: value for label, value in browser.each(".tooltip div", "[...e.children].map(c => c.textContent)")}


def shown_window(browser):
    (flags,) = browser.texts(".zoom code")
    return [float(seconds) for seconds in re.fullmatch(r"--start ([\d.]+)s --end ([\d.]+)s", flags).groups()]


def test_hover_shows_the_values_under_the_pointer(browser, phases):
    browser.open(phases)
    browser.hover(browser.point(".iops .area", 0.25))
    values = tooltip(browser)
    assert float(values["reads"].replace(",", "")) == pytest.approx(1000, rel=0.04)
    assert [values[key] for key in ("writes", "queue", "service", "in the device")] == ["0", "1 ms", "2 ms", "2"]
    browser.hover(browser.point(".depth .area", 0.75))
    values = tooltip(browser)
    assert [values[key] for key in ("reads", "queue", "service")] == ["0", "3 ms", "9 ms"]
    assert float(values["written"].removesuffix(" MiB/s")) == pytest.approx(31.25, rel=0.06)
    browser.hover(dict(x=2, y=2))
    assert not tooltip(browser)


def test_the_maps_answer_for_the_square_under_the_pointer(browser, phases):
    browser.open(phases)
    browser.point(".heat .area")
    marks = max(browser.boxes(".heat path"), key=lambda box: box["width"] * (box["top"] > 0) * (box["left"] < 300))
    browser.hover(dict(x=marks["left"] + 100, y=marks["bottom"] - 2))
    (label, count), = [item for item in tooltip(browser).items() if item[1].endswith("requests")]
    low, high = (float(figure) for figure in re.findall(r"([\d.]+) ms", label))
    assert low <= 3 < high and int(count.split()[0]) in (33, 34)
    browser.hover(browser.point(".places path.write"))
    low, high = map(int, re.findall(r"\d+", tooltip(browser)["log writes"]))
    assert (low + high) / 2 == pytest.approx(1_628_000, rel=0.01)


def test_a_drag_zooms_every_chart(browser, phases):
    browser.open(phases)
    whole = browser.texts(".seeks .ticks span")
    coarse = browser.each(".level", "+e.dataset.width")
    browser.drag(browser.point(".iops .area", 0.75), browser.point(".iops .area", 0.375))
    assert shown_window(browser) == pytest.approx([3, 6], abs=0.03)
    assert browser.each(".level", "+e.dataset.width") < coarse
    assert all("4.0 s" in ticks and "2.0 s" not in ticks for ticks in browser.texts("#timeline .chart .ticks"))
    # The writes, which began half way along, now begin at a third.
    area = browser.boxes(".iops .area")[0]
    assert browser.boxes(".places path.write")[0]["left"] == pytest.approx(area["left"] + area["width"] / 3, abs=12)
    browser.hover(browser.point(".iops .area", 0.4))
    assert tooltip(browser)["service"] == "9 ms"
    browser.click(browser.point(".zoom button"))
    assert browser.texts(".seeks .ticks span") == whole and not browser.texts(".zoom code")


def test_ways_back_from_a_zoom(browser, phases):
    browser.open(phases)
    clock = browser.texts(".clock span")
    for leave in (lambda: browser.click(browser.point(".heat .area"), clicks=2),
                  lambda: browser.call("Input.dispatchKeyEvent", type="keyDown", key="Escape")):
        browser.drag(browser.point(".heat .area", 0.1), browser.point(".heat .area", 0.2))
        assert browser.texts(".clock span") != clock
        leave()
        assert browser.texts(".clock span") == clock


def test_a_finding_leads_to_its_place(browser, tmp_path):
    finding = report(CORPUS / "noisy-neighbour")["findings"][0]
    browser.open(page_of(tmp_path, CORPUS / "noisy-neighbour"), height=500)
    browser.click(browser.point("#finding-1 a"))
    start, end = shown_window(browser)
    assert 0 < start < finding["start_ns"] / 1e9 < finding["end_ns"] / 1e9 < end
    assert 0 <= browser.boxes("#place-1")[0]["top"] < 200
    area, band = browser.boxes(".iops .area")[0], browser.boxes(".iops .band")[0]
    assert start + (end - start) * (band["left"] - area["left"]) / area["width"] == pytest.approx(
        finding["start_ns"] / 1e9, abs=0.02)


def test_names_stay_text(browser, tmp_path):
    browser.open(page_of(tmp_path, hostile(tmp_path)))
    assert sorted(browser.texts(".places .key")) == sorted(f"{name} reads" for name in HOSTILE_NAMES)
    assert sorted(browser.texts("#processes td:first-child")) == sorted(HOSTILE_NAMES)
    browser.point(".places .area")
    for mark, name in zip(browser.boxes(".places path:not(.others)"), browser.texts(".places .key"), strict=True):
        browser.hover(dict(x=mark["left"] + 2, y=mark["bottom"] - 2))
        assert name in tooltip(browser)
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 1]


def brightness(browser, style):
    colour = browser.evaluate(f"getComputedStyle(document.body).{style}")
    return sum(map(int, re.findall(r"\d+", colour))) / 3


@pytest.mark.parametrize("scheme, media, is_dark", [("light", "screen", False), ("dark", "screen", True),
                                                    ("dark", "print", False)])
def test_light_dark_and_paper(browser, phases, scheme, media, is_dark):
    browser.open(phases, scheme=scheme, media=media)
    paper, ink = brightness(browser, "backgroundColor"), brightness(browser, "color")
    assert (ink - paper if is_dark else paper - ink) > 180
    assert bool(browser.texts(".zoom")) == (media == "screen")


def test_printing_unfolds_the_evidence(browser, tmp_path):
    browser.open(page_of(tmp_path, CORPUS / "timeout-retry"))
    browser.click(browser.point("#finding-1 .badge"))
    assert not browser.texts("#finding-1 li")
    assert browser.pdf().startswith(b"%PDF")
    assert browser.texts("#finding-1 li")


@pytest.mark.parametrize("width, media", [(400, "screen"), (1280, "screen"), (700, "print")])
def test_nothing_overflows(browser, tmp_path, width, media):
    browser.open(page_of(tmp_path, CORPUS / "ext4-fsync"), width=width, media=media)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width


def test_diff(browser, tmp_path):
    browser.open(page_of(tmp_path, CORPUS / "nvme-random", CORPUS / "known-latency", view="diff"))
    before, after = (max(browser.boxes(f".histogram:first-child rect.{side}"), key=lambda box: box["height"])
                     for side in ("before", "after"))
    assert before["right"] < after["left"]
    rows = len(browser.texts("tr"))
    browser.click(browser.point("section > details:not(.finding) summary"))
    assert len(browser.texts("tr")) > rows


def test_the_charts_need_no_script(browser, phases):
    browser.open(phases, scripts=False)
    assert len(browser.boxes("#timeline .chart")) == 7 and not browser.texts(".zoom")
    assert all(box["width"] > 400 for box in browser.boxes(".iops path"))
