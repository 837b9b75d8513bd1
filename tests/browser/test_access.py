"""The page by keyboard, by touch, on a phone, with a screen reader, in the dark, on paper and without its script."""
import itertools
import re

import pytest

from support import CORPUS, need, run
from support.pages import page_of, state_of, tooltip_of, window_of


def spoken(browser):
    return browser.evaluate("document.activeElement.getAttribute('aria-valuetext')")


def test_the_keyboard_reads_zooms_and_opens(browser, phases):
    browser.open(phases)
    browser.focus(".iops .area")
    browser.press("Home", "PageDown")
    assert tooltip_of(browser)["service"] == "2 ms"
    assert re.match(r"0\.\d+ to 0\.\d+ s: reads (9\d\d|1,0\d\d), writes 0", spoken(browser))
    assert browser.texts("#key-help")
    browser.press("End", "PageUp")
    assert tooltip_of(browser)["service"] == "9 ms" and "reads 0" in spoken(browser)
    browser.press("Shift+PageUp", "Shift+PageUp", "Shift+ArrowLeft", "Enter")
    start, end = window_of(browser)
    assert (start, end) == pytest.approx((8.01 - 31 * 0.0336, 8.01 - 10 * 0.0336), abs=0.03)
    browser.press("+")
    assert window_of(browser)[1] - window_of(browser)[0] == pytest.approx((end - start) / 2, rel=0.1)
    browser.press("Enter")
    assert "by log" in browser.texts("dialog")[0]
    browser.press("Escape")
    assert "request" not in state_of(browser) and "start" in state_of(browser) and "writes" in spoken(browser)
    browser.press(*"------")
    assert not state_of(browser)

    browser.focus(".heat .area")
    heights = set()
    for _ in range(3):
        browser.press("ArrowUp")
        heights.add(re.search(r"s: (.*? to .*?s) ", spoken(browser))[1])
    assert len(heights) == 3
    browser.focus(".selection [name=start]")
    browser.press("2", "Tab", "3", "Enter")
    assert window_of(browser) == [2, 3]
    browser.focus("#processes td a")
    browser.press("Enter")
    assert state_of(browser)["party"] == browser.evaluate("document.activeElement.textContent") == "db"


def assert_fits(browser, width):
    """Nothing is wider than the screen, no two labels of an axis overlap, and no stage's name is broken."""
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    rows = browser.each(".device .ticks", "[...e.children].filter(c => c.checkVisibility())"
                                          ".map(c => c.getBoundingClientRect()).map(box => [box.left, box.right])")
    assert rows and all(len(row) >= 2 for row in rows)
    assert all(one[1] < other[0] for row in rows for one, other in itertools.pairwise(row))
    assert max(box["height"] for box in browser.boxes("#stages td:first-child")) < 35


def test_a_phone(browser, incident):
    browser.open(incident, width=390, height=800)
    assert_fits(browser, 390)
    browser.tap(browser.point(".times .area", 0.2))
    assert tooltip_of(browser)["service"].endswith(" ms") and browser.boxes(".tooltip")[0]["right"] <= 390
    browser.swipe(browser.point(".iops .area", 0.4), browser.point(".iops .area", 0.7))
    assert window_of(browser) == pytest.approx([4, 7], abs=0.1)
    assert_fits(browser, 390)
    browser.tap(browser.point(".selection .unfold"))
    assert len(browser.boxes(".selection select")) == 3
    assert_fits(browser, 390)
    browser.tap(browser.point("#slowest td a"))
    assert browser.boxes("dialog")[0]["right"] <= 390
    assert browser.accessibility_faults() == []


@pytest.mark.parametrize("width, media", [(390, "screen"), (1280, "screen"), (700, "print")])
def test_long_names_fit(browser, crowd, width, media):
    browser.open(crowd, "start=7&end=13&device=259,0", width=width, media=media)
    assert_fits(browser, width)


def brightness(browser, style):
    colour = browser.evaluate(f"getComputedStyle(document.body).{style}")
    return sum(map(int, re.findall(r"\d+", colour))) / 3


@pytest.mark.parametrize("scheme, fragment", [("light", ""), ("dark", "start=4.06&end=7.1&party=postgres")])
def test_axe_finds_nothing_serious_in_light_or_dark(browser, incident, scheme, fragment):
    browser.open(incident, fragment, scheme=scheme)
    contrast = brightness(browser, "backgroundColor") - brightness(browser, "color")
    assert (contrast if scheme == "light" else -contrast) > 180
    assert browser.accessibility_faults() == []


def test_paper_says_that_it_is_zoomed_and_unfolds_the_evidence(browser, tmp_path):
    path = page_of(tmp_path, CORPUS / "timeout-retry")
    browser.open(path, "start=0.5&end=1.5", scheme="dark", media="print")
    assert brightness(browser, "backgroundColor") == 255 and not browser.texts("nav, select")
    browser.open(path, "start=0.5&end=1.5")
    evidence = browser.texts("#finding-1 li")[0]
    browser.click_on("#finding-1 summary")
    assert not browser.texts("#finding-1 li")
    (tmp_path / "page.pdf").write_bytes(browser.pdf())
    printed = run(need("pdftotext"), tmp_path / "page.pdf", "-").stdout
    sheets = [" ".join(sheet.split()) for sheet in printed.split("\f")]
    assert "Only 0.5 to 1.5 s" in sheets[0] and evidence[:30] in sheets[0]
    assert "0.5 to 1.5 s" in sheets[1]


def test_the_whole_trace_reads_without_the_script(browser, incident):
    browser.open(incident, "request=2646", width=390, scripts=False)
    assert len(browser.boxes("#timeline .chart")) == 7 and not browser.texts(".selection")
    assert all(box["width"] > 200 for box in browser.boxes(".iops path"))
    assert ["postgres", "1,346"] in [[row["Process"], row["Requests"]] for row in browser.rows("#processes")]
    assert "waited in the queue" in browser.texts("article:target")[0]
    assert_fits(browser, 390)
