"""The HTML pages as text. tests/browser shows them in browsers."""
import html.parser
import json
import random
import re

import pytest

from support import CASES, CORPUS, ROOT, diskstats_change, ioparse, report, view_json, warning_kinds
from support.contexts import Context, diskstats
from support.pages import HOSTILE_NAMES, hostile, page_of, two_phases
from support.traces import MS, S, US, Trace

TRACES = [folder for parent in (CORPUS, CASES, ROOT / "samples") for folder in sorted(parent.iterdir())
          if folder.is_dir() and folder.name not in ("version-8", "four-recorders")]


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.source = path.read_text()
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, **dict(attributes)})

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.text += data + " "

    def having(self, attribute):
        return [element[attribute] for element in self.elements if attribute in element]

    def of_class(self, name):
        return [element for element in self.elements if name in element.get("class", "").split()]

    def series(self, chart, colour):
        """For each device and level, a list of (the column's length in seconds, its value)."""
        found = []
        for element in self.elements:
            if element.get("id") == "timeline":
                span = int(element["data-end"]) - int(element["data-start"])
            elif "data-width" in element:
                width, count = int(element["data-width"]), int(element["data-columns"])
                lengths = [width / S] * (count - 1) + [(span - width * (count - 1)) / S]
            elif element["tag"] == "figure":
                figure = element["class"]
            elif element.get("class") == f"key {colour}" and figure == f"chart {chart}":
                values = [float(value or "nan") for value in element["data-values"].split(",")[:-1]]
                found.append(list(zip(lengths, values, strict=True)))
        assert found
        return found

    def integrals(self, chart, colour):
        return [sum(length * value for length, value in series) for series in self.series(chart, colour)]

    def slices(self):
        return json.loads(re.search(r'id="slices">(.*)</script>', self.source)[1])

    def assert_is_inert(self):
        tags = [element["tag"] for element in self.elements]
        assert [element["type"] for element in self.elements if element["tag"] == "script"] in (
            ["module"], ["application/json", "module"])
        assert not {"img", "iframe", "object"} & set(tags)
        assert not [name for element in self.elements for name in element if name.startswith(("on", "src"))]
        assert set(self.having("href")) <= {"data:,"} | {f"#{name}" for name in self.having("id")}


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.name)
def test_every_recording_makes_a_sound_page(tmp_path, trace):
    page, document = Page(page_of(tmp_path, trace)), report(trace)
    page.assert_is_inert()
    assert not re.search(r"url\(|@import|https?:", page.source)
    assert not re.search(r"\b(nan|inf|null)\b", page.source.split("<body>")[1].split("<script")[0])
    assert len(set(page.having("id"))) == len(page.having("id"))
    assert document["trust"]["summary"] in page.text
    for finding in document["findings"]:
        assert finding["summary"] in page.text and finding["command"] in page.text
    assert ("a gap or a dip" in page.text) == ("event-loss" in warning_kinds(document) and bool(document["devices"]))
    assert len(page.of_class("device")) == len(document["devices"]) + bool(page.of_class("blocked"))


def test_the_parts_come_in_order(tmp_path):
    page = Page(page_of(tmp_path, CORPUS / "noisy-neighbour"))
    assert [element["id"] for element in page.elements if element["tag"] == "section"] == [
        "findings", "overview", "timeline", "stages", "histograms", "merges", "seeks", "processes", "delays",
        "slowest", "cache", "accounting", "explanations"]
    assert [chart["class"].split()[1] for chart in page.of_class("chart")[:7]] == [
        "iops", "throughput", "heat", "times", "depth", "places", "seeks"]


@pytest.mark.parametrize("name", ["nvme-random", "merges", "ext4-fsync"])
def test_the_charts_add_up_to_what_the_kernel_counted(tmp_path, name):
    page, (counted,) = Page(page_of(tmp_path, CORPUS / name)), diskstats_change(CORPUS / name).values()
    for chart, colour, expected in [("iops", "read", counted[0]), ("iops", "write", counted[4]),
                                    ("throughput", "write", counted[6] * 512)]:
        assert all(area == pytest.approx(expected, rel=0.001) for area in page.integrals(chart, colour))
    for counts in page.having("data-counts"):
        assert sum(map(int, re.findall(r"\d+", counts))) == counted[0] + counted[4]


def test_depth_and_seeks(tmp_path):
    page = Page(page_of(tmp_path, two_phases(tmp_path)))
    assert page.integrals("depth", "service") == pytest.approx([4000 * 0.002 + 2000 * 0.009] * 2, rel=0.001)
    assert page.integrals("depth", "queue") == pytest.approx([4000 * 0.001 + 2000 * 0.003] * 2, rel=0.001)
    assert page.integrals("seeks", "total") == pytest.approx([4000] * 2, rel=0.001)


def test_a_retry_is_in_the_device_for_as_long_as_it_took(tmp_path):
    trace = Trace()
    for time, action in (0, "Q"), (0, "G"), (10, "D"), (510, "R"), (900, "D"), (1000, "C"):
        trace.event(time * MS, action)
    assert Page(page_of(tmp_path, trace.save(tmp_path))).integrals("depth", "service")[0] == pytest.approx(0.6, 0.001)


def test_filters_narrow_the_charts(tmp_path):
    trace = two_phases(tmp_path)
    page = Page(page_of(tmp_path, trace, "--start", "5s", "--end", "6s"))
    assert page.having("data-start")[0] == str(5 * S) and "Filtered" in page.text
    assert page.integrals("iops", "write")[0] == pytest.approx(500, abs=1.5)
    page = Page(page_of(tmp_path, trace, "--process", "db"))
    assert page.having("data-party") == ["db"] * 2


def test_names_stay_text(tmp_path):
    trace = hostile(tmp_path)
    page = Page(page_of(tmp_path, trace))
    page.assert_is_inert()
    assert set(page.having("data-party")) == set(HOSTILE_NAMES) and trace.name in page.text


def test_extreme_sectors_and_times(tmp_path):
    trace = Trace()
    for time, sector in (0, 0), (S, 2**64 - 1), (2**40, 2**64 - 9), (2**61, 2**63):
        trace.request(time, 0, 0 if sector else 2**39, sector=sector, pid=0)
    page = Page(page_of(tmp_path, trace.save(tmp_path)))
    assert page.integrals("iops", "read")[0] == pytest.approx(4, rel=0.01) and "(unknown)" in page.having("data-party")


def test_diff(tmp_path):
    sides = CORPUS / "nvme-random", CORPUS / "timeout-retry"
    page, document = Page(page_of(tmp_path, *sides, view="diff")), view_json("diff", *sides)
    page.assert_is_inert()
    assert document["verdict"]["summary"] in page.text
    assert document["findings"]["new"][0]["summary"] in page.text
    assert all(figure["label"] in page.text for figure in document["devices"][0]["figures"])
    assert {"fill before", "fill after"} <= set(page.having("class"))
    assert "a regression" in ioparse("diff", "--format", "html", "--fail-over", "20%", *sides, status=4).stdout


def test_a_saved_report_brings_no_markup_into_a_diff(tmp_path):
    saved, attack = report(CORPUS / "timeout-retry"), "\"></script><img src=x onerror=alert(1)>"
    saved["findings"][0].update(summary=attack, severity=attack, advice=f"`{attack}`", evidence=[attack, 1])
    saved["devices"][0]["name"] = attack
    saved["devices"][0]["histograms_ns"]["total"] += [{"from": 1e300, "count": 1}, {"from": -1, "count": "x"}, None]
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    page = Page(page_of(tmp_path, CORPUS / "known-latency", tmp_path / "saved.json", view="diff"))
    page.assert_is_inert()
    assert attack in page.text


def test_what_iocap_recorded_beside_the_trace(tmp_path):
    attack, trace, context = "</script><img onerror=alert(1) src=x>", Trace(), Context()
    trace.process(100, "db")
    trace.request(0, MS, MS, "R", 1000, 64)
    trace.request(S, MS, MS, "W", 1000, 24)
    context.meta["host"] = context.sda["model"] = context.sda["queue"]["scheduler"] = attack
    context.sda["diskstats"]["end"] = diskstats(reads=1, sectors_read=64, writes=1, sectors_written=24)
    context.task(100, "db")
    context.sample(0, {100: dict(write_bytes=5 << 20, cancelled_write_bytes=2 << 20)})
    context.file(1, f"/srv/{attack}", [1000, 64])
    context.holder(1, 100, attack, "7u")
    page = Page(page_of(tmp_path, context.save(tmp_path, trace)))
    page.assert_is_inert()
    text = " ".join(page.text.split())
    for expected in (f"{attack}, Linux 6.1.0", f"/srv/{attack} 2 32 KiB 12 KiB 2 ms", "db 5 MiB 2 MiB",
                     f"scheduler {attack}", "nr_requests 64", "/proc/diskstats counted the same 2 requests"):
        assert expected in text


def test_a_finding_with_no_events_behind_it(tmp_path):
    context = Context()
    context.sda["diskstats"].update(start=diskstats(in_flight=3), end=diskstats(in_flight=3))
    page = Page(page_of(tmp_path, context.save(tmp_path, Trace())))
    page.assert_is_inert()
    assert "1. hung" in page.text


def scatter(trace, requests, **fields):
    """The worst case for size: every square of both maps is filled, and differs from its neighbour."""
    chance = random.Random(1)
    for i in range(requests):
        trace.request(i * 32 * S // requests, chance.randrange(9 * US), int(2 ** chance.uniform(9, 30)),
                      chance.choice("RW"), chance.randrange(1 << 32), pid=chance.randrange(1, 7), **fields)


@pytest.mark.parametrize("devices, requests", [(1, 60000), (14, 5000), (600, 20)])
def test_the_page_stays_under_3_mb(tmp_path, devices, requests):
    trace = Trace()
    for device in range(devices):
        scatter(trace, requests, device=(8, device))
    path = page_of(tmp_path, trace.save(tmp_path))
    assert path.stat().st_size < 3_000_000
    page = Page(path)
    assert len(page.of_class("device")) == min(devices, 12)
    assert devices == 1 or f"12 of the {devices} devices" in page.text
    assert "others" in page.text or devices == 600


def text_of(*arguments):
    return ioparse("report", "--format", "html", *arguments).stdout


def test_the_page_says_what_the_text_says():
    assert "The slowest took 2." in text_of(CORPUS / "timeout-retry")
    assert "without timed requests" in text_of(CASES / "false-match")
    assert "only process postgres<" in text_of(CORPUS / "noisy-neighbour", "--process", "postgres")


def test_the_device_of_the_verdict_is_drawn_first(tmp_path):
    trace = Trace()
    for minor, service in (0, MS), (16, 9 * MS), (32, MS):
        trace.request(0, US, service, device=(8, minor))
    page = text_of(trace.save(tmp_path))
    assert re.findall(r"<h3>.*?(8,\d+)", page[page.index('id="timeline"'):])[:6] == ["8,16", "8,0", "8,32"] * 2


def test_a_stack_that_splits_explains_its_times(tmp_path):
    trace, volume = Trace(), (253, 0)
    trace.event(0, "Q", sector=0, sectors=16, device=volume)
    trace.split(US, "R", 0, 8, device=volume)
    for sector in 0, 8:
        trace.remap(2 * US, "R", volume, sector, trace.device, sector + 2048)
        end = trace.request(2 * US, US, MS, sector=sector + 2048)
        trace.event(end + US, "bio C", sector=sector, device=volume)
    path = trace.save(tmp_path)
    assert "over their pieces" in text_of(path) and "over their pieces" in ioparse("report", path).stdout


def test_a_stack_is_listed_from_the_top_and_its_counts_are_explained(tmp_path):
    text = Page(page_of(tmp_path, CORPUS / "stacked")).text
    names = re.findall(r"(\S+) \(\d+,\d+\)", text[text.index("Where the time went"):])
    assert names[:8] == ["dm-0", "md0", "vda", "nvme0n1"] * 2
    assert '"Added here" is a layer' in text and "vda also had 2 requests sent to it directly" in text


def test_the_heat_map_leaves_out_a_request_that_began_before_the_trace(tmp_path):
    trace = Trace()
    trace.event(0, "D", sector=800)
    trace.event(MS, "C", sector=800)
    for i in range(5):
        trace.request(i * MS, MS, MS, sector=i * 8)
    levels = Page(page_of(tmp_path, trace.save(tmp_path))).having("data-counts")
    assert {sum(map(int, re.findall(r"\d+", counts))) for counts in levels} == {5}


def test_a_warning_shows_although_trust_is_full(tmp_path):
    assert "--device matches nothing" in Page(page_of(tmp_path, CORPUS / "merges", "--device", "sdz")).text


def test_explanations_are_those_of_explain_and_come_from_a_pipe_too(tmp_path):
    path = two_phases(tmp_path)
    (slowest,) = view_json("explain", path, "--slowest", "1")["requests"]
    ioparse("report", "-", "--format", "html", "-o", tmp_path / "piped.html", input=path.read_bytes(), text=False)
    for page in Page(page_of(tmp_path, path)), Page(tmp_path / "piped.html"):
        assert f"request={slowest['id']}" in page.having("id") and slowest["verdict"] in page.text


def test_slices_are_finer_around_a_finding(tmp_path):
    (finding,) = report(ROOT / "samples/incident")["findings"]
    edges = Page(page_of(tmp_path, ROOT / "samples/incident")).slices()["edges_ns"]
    within, outside = (max(b - a for a, b in zip(edges, edges[1:]) if start < a < end)
                       for start, end in ((finding["start_ns"], finding["end_ns"]), (0, finding["start_ns"])))
    assert 2 * within <= outside


def test_the_charts_of_blocked_threads_add_up_to_the_waits(tmp_path):
    page, totals = Page(page_of(tmp_path, ROOT / "samples/waits")), report(ROOT / "samples/waits")["waits"]["totals"]
    for reason in "journal", "write":
        assert sum(page.integrals("blocked", reason)) == pytest.approx(
            sum(row["total_ns"] for row in totals if row["reason"] == reason) / S, rel=0.002)


def test_no_real_name_reaches_an_anonymized_page(tmp_path):
    names = r"sqlite3|orders|backup|/srv|db1\b"
    plain, anonymized = (re.sub(r'"text":"[^"]*"', "", Page(page_of(tmp_path, ROOT / "samples/waits", *flags)).source)
                         for flags in ([], ["--anonymize"]))
    assert len(set(re.findall(names, plain))) == 5 and 'id="wait=' in anonymized
    assert re.findall(names, anonymized) == []
