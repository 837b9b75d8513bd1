"""Judges waits that were staged in real kernels and copied out. tests/data/README.md has the recipe."""
import tarfile

import pytest

from support import DATA, staged_waits


def stored():
    for path in sorted((DATA / "waits").glob("*.tar.xz")):
        with tarfile.open(path) as archive:
            for scenario in sorted({name.split("/")[0] for name in archive.getnames()}):
                yield pytest.param(path, scenario, id=f"{path.name.removesuffix('.tar.xz')}-{scenario}")


STORED = list(stored())


def test_every_scenario_is_stored():
    assert {case.values[1] for case in STORED} == {*staged_waits.REASONS, *staged_waits.STORMS}


@pytest.mark.parametrize("path, scenario", STORED)
def test_waits_agree_with_what_was_staged(tmp_path, path, scenario):
    with tarfile.open(path) as archive:
        archive.extractall(tmp_path, [member for member in archive if member.name.startswith(scenario + "/")])
    if scenario in staged_waits.STORMS:
        staged_waits.judge_storm(tmp_path / scenario)
    else:
        staged_waits.judge_reason(tmp_path / scenario, scenario)
