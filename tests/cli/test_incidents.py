"""The report names the known cause of each stored incident in tests/incidents, and is quiet on the healthy runs."""
import pytest

import incidents


@pytest.mark.parametrize("case", incidents.CASES, ids=lambda case: case.name)
def test_stored_incident(case, tmp_path):
    result = incidents.unpack(case, tmp_path)
    incidents.assert_harm_is_as_planned(case, result)
    miss = incidents.miss(case, result)
    if case.name in incidents.KNOWN_MISSES:
        assert miss, "this is no longer a miss: update KNOWN_MISSES and the score in docs/accuracy.md"
    else:
        assert not miss
