"""The size of the HTML report, and how long its script takes to show another window."""
import pathlib
import random
import statistics
import tempfile

from bench.measure import measure
from support import IOPARSE
from support.chromium import Chromium
from support.traces import US, Trace

WINDOWS = 15
# The second frame begins once the first, which has the new window, has been laid out and painted.
CHANGE_WINDOW = """new Promise(done => {
    const began = performance.now();
    history.pushState(null, "", "#start=%f&end=%f");
    dispatchEvent(new HashChangeEvent("hashchange"));
    requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now() - began)));
})"""


def scattered(devices, processes=12, requests=50_000):
    """The worst case for a page: every process does everything everywhere, in from 1 us to 10 ms."""
    trace, chance = Trace(), random.Random(1)
    for pid in range(1, processes + 1):
        trace.process(pid, f"worker-{chr(96 + pid)}")
    for number in range(requests):
        # A trace is repeated by CPU, so each device keeps to one, or its sequence numbers would skip.
        disk = chance.randrange(devices)
        trace.request(number * 20 * US, int(2 ** chance.uniform(8, 20)), int(10 ** chance.uniform(3, 7)),
                      chance.choice("RW"), chance.randrange(1 << 28) * 8, 8 << chance.randrange(6),
                      pid=chance.randint(1, processes), device=(259, disk), cpu=disk)
    return trace.encode()


def busy_ms(browser):
    metrics = browser.call("Performance.getMetrics")["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def change_windows(path):
    """For each random window, the milliseconds until it shows, and those of CPU that the page's thread took."""
    chance, costs = random.Random(1), []
    with tempfile.TemporaryDirectory() as profile:
        browser = Chromium(pathlib.Path(profile))
        browser.open(path)
        browser.call("Performance.enable", timeDomain="threadTicks")
        browser.point(".heat .area")
        seconds = browser.evaluate("document.getElementById('timeline').dataset.end / 1e9")
        for _ in range(WINDOWS):
            before_ms = busy_ms(browser)
            elapsed_ms = browser.evaluate(CHANGE_WINDOW % tuple(sorted(chance.uniform(0, seconds) for _ in "ab")))
            costs.append((elapsed_ms, busy_ms(browser) - before_ms))
        slices = browser.evaluate("JSON.parse(document.getElementById('slices').textContent).edges_ns.length - 1")
        browser.close()
    return slices, *zip(*costs)


def page_cells(folder, trace):
    cost = measure([IOPARSE, "report", "--format", "html", "-o", "page.html", trace], folder)
    slices, elapsed_ms, cpu_ms = change_windows((folder / "page.html").resolve())
    return (f"{cost.cpu_seconds:.1f}", f"{cost.megabytes:.0f}", f"{(folder / 'page.html').stat().st_size / 1e6:.2f}",
            str(slices), f"{statistics.median(elapsed_ms):.0f}", f"{statistics.median(cpu_ms):.0f}",
            f"{max(cpu_ms):.0f}")
