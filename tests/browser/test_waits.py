"""A capture with waits: blocked time on the time axis, the chains and the flame graph."""
import json
import random

import pytest

from support import ROOT, report, view_json
from support.pages import page_of, state_of

STORM = ROOT / "samples/waits"


@pytest.fixture(scope="session")
def storm(tmp_path_factory):
    return page_of(tmp_path_factory.mktemp("storm"), STORM)


def test_a_window_drives_the_tables_of_waits(browser, storm):
    browser.open(storm)
    edges = json.loads(browser.evaluate("document.getElementById('slices').textContent"))["edges_ns"]
    chance, compared = random.Random(1), 0
    for flags in {}, {}, dict(op="write"):
        start, end = (f"{edge / 1e9:.9f}" for edge in sorted(chance.sample(edges, 2)))
        selection = dict(start=start, end=end, **flags)
        browser.go("&".join(f"{key}={value}" for key, value in selection.items()))
        waits = report(STORM, *(f"--{key}={value}" for key, value in selection.items()))["waits"]
        shown = browser.each("#waits tbody tr:not(.none)", "[...e.cells].map(c => +c.dataset.value || c.textContent)")
        assert sorted(shown) == sorted([row["title"], row["reason"], row["count"], row["total_ns"],
                                        pytest.approx(row["share"]), row["max_ns"], row["slowest_id"]]
                                       for row in waits["totals"])
        assert browser.texts("#longest td a[href^='#wait']") == [str(wait["id"]) for wait in waits["slowest"]]
        compared += len(shown)
    assert compared > 5


def test_a_chain_leads_to_its_culprit(browser, storm):
    document = report(STORM)
    finding = next(finding for finding in document["findings"] if "wait_id" in finding)
    (wait,) = view_json("explain", STORM, "--wait", finding["wait_id"])["waits"]
    browser.open(storm)
    assert all(link["text"] in browser.texts(".chain")[0] for link in wait["chain"]) and wait["culprit"]
    browser.click_on(".finding a[href^='#wait']")
    assert all(link["text"] in browser.texts("dialog")[0] for link in wait["chain"])
    browser.press("Escape")

    middle = (wait["start_ns"] + wait["duration_ns"] / 2) / document["trace"]["end_ns"]
    browser.hover(browser.point(".blocked .area", middle))
    blocked = dict(browser.each(".tooltip .pointed div", "[...e.children].map(c => c.textContent)"))
    assert blocked[wait["reason"]] == "1"
    browser.click(browser.point(".blocked .area", middle))
    assert state_of(browser) == dict(wait=str(wait["id"]))
    browser.press("Escape")
    browser.drag(browser.point(".blocked .area", 0.2), browser.point(".blocked .area", 0.6))
    assert len({ticks for ticks in browser.texts("#timeline .chart .ticks")}) == 1 and "start" in state_of(browser)

    whole = browser.boxes(".flame")[0]["width"]
    browser.click_on(".flame > div > .callees > div:last-child > span")
    assert browser.evaluate("document.activeElement.getBoundingClientRect().width") == pytest.approx(whole, abs=2)
    assert browser.accessibility_faults() == []
