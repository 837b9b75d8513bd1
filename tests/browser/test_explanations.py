"""A click on a request or a wait says why it was slow."""
import math
import re

from support import ROOT, report, view_json
from support.pages import state_of

INCIDENT = ROOT / "samples/incident"


def assert_explains(browser, request):
    (explained,) = view_json("explain", INCIDENT, request)["requests"]
    (text,) = browser.texts("dialog")
    assert state_of(browser)["request"] == str(request) and explained["verdict"] in text
    assert len(browser.rows("dialog .scroll:first-of-type")) == len(explained["timeline"])
    return explained


def test_from_a_table_a_finding_and_a_link(browser, incident):
    document = report(INCIDENT)
    browser.open(incident)
    browser.click_on("#slowest td a")
    assert_explains(browser, document["devices"][0]["slowest"][0]["id"])
    assert sum(box["width"] for box in browser.boxes("dialog .bar .queue")) > 150
    browser.press("Escape")
    assert not browser.texts("dialog") and not state_of(browser)
    browser.until_hash_changes("history.back()")
    browser.click_on("dialog button", "Close")

    browser.click_on("#finding-1 dd a")
    browser.reload()
    explained = assert_explains(browser, document["findings"][0]["request_id"])
    browser.click_on("dialog button", "Show on the timeline")
    start, end = (float(state_of(browser)[key]) * 1e9 for key in ("start", "end"))
    assert start < explained["start_ns"] < explained["end_ns"] < end < start + 3 * explained["total_ns"]

    browser.go("start=4.06&end=7.1&party=postgres")
    for row in browser.rows("#slowest")[:3]:
        browser.click_on("#slowest td a", row["ID"])
        assert_explains(browser, row["ID"])
        browser.press("Escape")
    assert state_of(browser) == dict(start="4.06", end="7.1", party="postgres")


def test_from_the_heat_map(browser, incident):
    slowest = report(INCIDENT)["devices"][0]["slowest"][0]
    browser.open(incident, "start=4&end=8")
    ((low, high),) = browser.each(".heat .area", "[+e.dataset.low, +e.dataset.high]")
    up = math.log(slowest["total_ns"] / low) / math.log(high / low)
    browser.click(browser.point(".heat .area", (slowest["end_ns"] / 1e9 - 4) / 4, up))
    assert assert_explains(browser, state_of(browser)["request"])["total_ns"] > 0.95 * slowest["total_ns"]


def test_a_request_with_no_explanation_still_says_what_is_known(browser, incident):
    browser.open(incident, "start=1&end=1.1")
    explained = browser.evaluate("[...document.querySelectorAll('article')].map(e => e.id)")
    row = next(row for row in browser.rows("#slowest") if f"request={row['ID']}" not in explained)
    browser.click_on("#slowest td a", row["ID"])
    (text,) = browser.texts("dialog")
    assert row["Total"] in text and row["Process"] in text
    assert re.search(rf"ioparse explain \S+incident {row['ID']}", text)
