"""Counts the instructions that iocap and blktrace add to an I/O, their readers included.

    PYTHONPATH=tests python3 -m bench.capture_cost [KERNEL...]
"""
import json
import pathlib
import shutil
import subprocess
import sys
import tempfile

import support

MAX_TIMES_BLKTRACE = 1.35
ROWS = {"blktrace": "blktrace", "iocap": "iocap", "filtered": "iocap, once a busy neighbour has switched the filter on"}


def instructions_per_io(folder, name):
    """Under instruction counting a nanosecond is an instruction."""
    return 1e9 / json.loads((folder / f"{name}.json").read_text())["jobs"][0]["read"]["iops"]


def measure(kernel):
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        (folder / "bin").mkdir()
        shutil.copy(support.IOCAP, folder / "bin")
        subprocess.run([support.ROOT / "tests/kernel/guest/boot", "-i", "-k", kernel, "-t", "1200", folder,
                        pathlib.Path(__file__).with_suffix(".sh")], stdout=sys.stderr, check=True)
        for run in "iocap", "filtered":
            if "were lost" in (folder / f"{run}.err").read_text():
                sys.exit("iocap lost events, so its cost is not that of a whole capture")
        untraced = instructions_per_io(folder, "untraced")
        return untraced, {name: instructions_per_io(folder, name) - untraced for name in ROWS}


def main():
    print("| Kernel | Tracer | Instructions added to an I/O | Times blktrace's |\n|---|---|---|---|")
    is_too_dear = False
    for kernel in sys.argv[1:] or ["6.12"]:
        untraced, added = measure(kernel)
        print(f"| {kernel} | none: the I/O itself takes {untraced:,.0f} | 0 | |")
        for name, title in ROWS.items():
            print(f"| {kernel} | {title} | {added[name]:,.0f} | {added[name] / added['blktrace']:.2f} |")
        is_too_dear |= added["iocap"] > MAX_TIMES_BLKTRACE * added["blktrace"]
    if is_too_dear:
        sys.exit(f"iocap costs more than {MAX_TIMES_BLKTRACE} times what blktrace does")


if __name__ == "__main__":
    main()
