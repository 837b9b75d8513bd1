"""Counts the instructions that iocap and blktrace add to an I/O, with all that their readers do.

    PYTHONPATH=tests python3 -m bench.capture_cost [KERNEL...]
"""
import pathlib
import shutil
import subprocess
import sys
import tempfile

import support

# These limits hold on 6.12. On 6.1, blktrace is much cheaper.
MAX_TIMES_BLKTRACE = {"iocap": 1.35, "light": 1.05}
TITLES = {"blktrace": "blktrace", "iocap": "iocap", "light": "`iocap --light`", "waits": "`iocap --waits`",
          "stacks": "`iocap --call-stacks`", "filtered": "iocap, once a busy neighbour has switched the filter on"}


def measure(kernel):
    """Gives {(what, load or buffer size): {tracer: figure}}. The guest fails if a costed run loses events."""
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        (folder / "bin").mkdir()
        shutil.copy(support.IOCAP, folder / "bin")
        subprocess.run([support.ROOT / "tests/kernel/guest/boot", "-i", "-k", kernel, "-t", "1800", folder,
                        pathlib.Path(__file__).with_suffix(".sh")], stdout=sys.stderr, check=True)
        results = {}
        for what, case, tracer, figure in map(str.split, (folder / "results").read_text().splitlines()):
            results.setdefault((what, case), {})[tracer] = float(figure)
        return results


def added(costs):
    return {tracer: cost - costs["untraced"] for tracer, cost in costs.items() if tracer != "untraced"}


def print_costs(results, load, operation, comparison, compare):
    print(f"| Kernel | Tracer | Instructions added to {operation} | {comparison} |\n|---|---|---:|---:|")
    for kernel, found in results.items():
        costs = found["cost", load]
        print(f"| {kernel} | none: it takes {costs['untraced']:,.0f} by itself | 0 | |")
        for tracer, cost in added(costs).items():
            print(f"| {kernel} | {TITLES[tracer]} | {cost:,.0f} | {compare(cost, costs)} |")
    print()


def print_rates(results):
    print("| Kernel | Buffers | blktrace | iocap | `iocap --light` |\n|---|---|---:|---:|---:|")
    for kernel, found in results.items():
        for (what, kib), rates in found.items():
            if what == "rate":
                print(f"| {kernel} | `-b {kib} -n 4` |", " | ".join(f"{rate:,.0f}" for rate in rates.values()), "|")


def main():
    results = {kernel: measure(kernel) for kernel in sys.argv[1:] or ["6.12", "6.1"]}
    print_costs(results, "read", "a read", "Times blktrace's",
                lambda cost, costs: f"{cost / added(costs)['blktrace']:.2f}")
    print_costs(results, "fsync", "a 4 KiB append and fsync", "Share added",
                lambda cost, costs: f"{cost / costs['untraced']:.0%}")
    print_rates(results)
    if "6.12" in results:
        costs = added(results["6.12"]["cost", "read"])
        for tracer, limit in MAX_TIMES_BLKTRACE.items():
            if costs[tracer] > limit * costs["blktrace"]:
                sys.exit(f"{TITLES[tracer]} costs more than {limit} times what blktrace does")


if __name__ == "__main__":
    main()
