"""Boots each kernel once, side by side, for all the scenarios that the selected tests name."""
import os
import pathlib
import shutil
import subprocess

import pytest

import support

HERE = pathlib.Path(__file__).parent
KERNELS = os.environ.get("KERNELS", "6.1 6.12").split()
UNAVAILABLE = 77
BOOT_LIMIT_S = 1500
# These test iocap's own logic, not the kernel's events. The guests share them out, unless KERNELS is set.
ONLY_ON = {
    "6.1": {"slower_device", "repeated_hangs", "keep_and_full_disk", "metrics", "command", "replacing", "stopping",
            "terminal", "started_together"},
    "6.12": {"live", "long_wait", "three_ways", "systemd_unit", "noisy_neighbour", "output_fails",
             "compress_and_limit"},
}


def pytest_configure(config):
    config.addinivalue_line("markers", "scenario(name, last=0): the guest's function that the test judges")


def runs_on_another_kernel(item):
    mark = item.get_closest_marker("scenario")
    return mark and any(mark.args[0] in names and kernel != item.callspec.params["kernel"]
                        for kernel, names in ONLY_ON.items())


def pytest_collection_modifyitems(config, items):
    if "KERNELS" not in os.environ:
        config.hook.pytest_deselected(items=list(filter(runs_on_another_kernel, items)))
        items[:] = [item for item in items if not runs_on_another_kernel(item)]


def selected_scenarios(items, kernel):
    """Those that leave the kernel unfit for others, marked `last`, come after the rest, in the order of that number."""
    marks = [item.get_closest_marker("scenario") for item in items
             if hasattr(item, "callspec") and item.callspec.params.get("kernel") == kernel]
    ordered = sorted(filter(None, marks), key=lambda mark: mark.kwargs.get("last", 0))
    return list(dict.fromkeys(mark.args[0] for mark in ordered))


class Guest:
    def __init__(self, kernel, scenarios):
        self.folder = support.BUILD / "kernel" / kernel
        self.process = None
        if not os.environ.get("REUSE_RESULTS"):
            self.stage(scenarios)
            with open(self.folder / "boot.log", "w") as log:
                self.process = subprocess.Popen(
                    [HERE / "guest/boot", "-k", kernel, "-t", str(BOOT_LIMIT_S), self.folder,
                     HERE / "guest/run-scenarios"], stdout=log, stderr=log)

    def stage(self, scenarios):
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(HERE / "scenarios", self.folder / "scenarios")
        shutil.copy(support.ROOT / "packaging/systemd/iocap@.service.in", self.folder / "scenarios")
        (self.folder / "bin").mkdir()
        for program in filter(pathlib.Path.exists, (support.IOCAP, support.IOPARSE)):
            shutil.copy(program, self.folder / "bin")
        (self.folder / "selected").write_text("".join(f"{name}\n" for name in scenarios))

    def result(self, name):
        status = self.process.wait() if self.process else 0
        log, folder = (self.folder / "boot.log").read_text(), self.folder / "results" / name
        if status == UNAVAILABLE:
            support.unavailable(log.strip())
        if not (folder / "scenario.status").exists():
            pytest.fail(f"the guest did not finish {name}:\n{log}", pytrace=False)
        if int((folder / "scenario.status").read_text()):
            pytest.fail(f"{folder} failed in the guest:\n{(folder / 'scenario.log').read_text()}", pytrace=False)
        return folder


@pytest.fixture(scope="session")
def guests(request):
    for program in "fio", "blktrace":
        support.need(program)
    wanted = {kernel: selected_scenarios(request.session.items, kernel) for kernel in KERNELS}
    return {kernel: Guest(kernel, scenarios) for kernel, scenarios in wanted.items() if scenarios}


@pytest.fixture(params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture
def result(request, guests, kernel):
    """The folder that the test's scenario left."""
    return guests[kernel].result(request.node.get_closest_marker("scenario").args[0])
