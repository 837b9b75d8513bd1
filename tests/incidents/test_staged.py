"""Stages each incident afresh, with the iocap that was just built."""
import os

import pytest

import incidents
import support


@pytest.mark.parametrize("case", incidents.CASES, ids=lambda case: case.name)
def test_staged_incident(case):
    support.need("qemu-system-x86_64")
    result = incidents.stage(case, os.environ.get("IOCAP_FLAGS", ""))
    incidents.assert_harm_is_as_planned(case, result)
    if os.environ.get("STORE"):
        incidents.store(result, case)
    miss = incidents.miss(case, result)
    if miss and case.name in incidents.KNOWN_MISSES:
        pytest.xfail(miss)
    assert not miss
