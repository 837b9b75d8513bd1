"""make deps, on a PATH where apt, dpkg and sudo are stand-ins that only keep a log."""
import shutil

import pytest

import support
from project import Project

TABLE = (support.ROOT / "packaging/packages.txt").read_text().splitlines()
PACKAGES = {line.split()[0] for line in TABLE if not line.startswith("#")}


class Machine:
    def __init__(self, folder):
        self.folder, self.log = folder, folder / "log"
        self.log.touch()
        for name in "make", "awk", "sed", "grep", "tr", "dirname", "env", "find", "mkdir", "touch", "sleep":
            (folder / name).symlink_to(shutil.which(name))
        self.provide("id", "echo 0")

    def provide(self, name, script):
        (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / name).chmod(0o755)

    def debian(self, missing, status=0):
        self.provide("dpkg-query", "\n".join(
            f"echo {'config-files' if name in missing else 'installed'} {name}" for name in PACKAGES))
        self.provide("apt-get", f'sleep 0.1; echo "$DEBIAN_FRONTEND apt-get $*" >>{self.log}; exit {status}')

    def make(self, *goals, **options):
        """`work` is a goal that only says that it ran."""
        project = Project(support.ROOT, f"BUILD={self.folder}/build", f"--eval=work: ; @echo work >>{self.log}",
                          PATH=str(self.folder))
        return project.make(*goals, **options)

    def calls(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_nothing_missing_leaves_apt_alone(machine):
    machine.debian(missing=())
    machine.make("deps")
    assert machine.calls() == []


def test_other_goals_wait_and_get_only_what_they_need(machine):
    machine.debian(missing={"zlib1g-dev", "chromium"})
    machine.make("-j4", "work", "deps")
    update, install, work = machine.calls()
    assert update.endswith(" update") and work == "work"
    assert install.startswith("noninteractive") and " -y " in install and "Lock::Timeout" in install
    assert set(install.split()) & PACKAGES == {"zlib1g-dev"}


def test_alone_it_installs_for_tests_and_linters_too(machine):
    missing = {"gcc", "chromium", "shellcheck"}
    machine.debian(missing)
    machine.make("deps")
    assert set(machine.calls()[-1].split()) & PACKAGES == missing


def test_failure_of_apt_stops_the_other_goals(machine):
    machine.debian(missing={"gcc"}, status=100)
    machine.make("deps", "work", status=2)
    assert "work" not in machine.calls()


def test_dry_run_installs_nothing(machine):
    machine.debian(missing={"gcc"})
    machine.make("-n", "deps", "work")
    assert machine.calls() == []


def test_user_goes_through_sudo_or_is_told_what_to_ask_for(machine):
    machine.debian(missing={"gcc"})
    machine.provide("id", "echo 1000")
    assert "Run as root: apt-get install gcc" in machine.make("deps", status=2).stderr
    machine.provide("sudo", f'echo sudo >>{machine.log}; exec "$@"')
    machine.make("deps")
    assert machine.calls()[::2] == ["sudo", "sudo"]


def test_another_distribution_is_told_the_packages(machine):
    named = set(machine.make("deps", "work").stdout.split())
    assert {"libtracefs-dev", "libjansson-dev"} <= named and "chromium" not in named
    assert machine.calls() == ["work"]
