"""Stages every reason for a wait. It takes minutes, so only `make test-waits` names this file."""
import pytest

from support import staged_waits


def each(scenarios):
    return pytest.mark.parametrize("scenario", [pytest.param(name, marks=pytest.mark.scenario(name))
                                                for name in scenarios])


@each(staged_waits.REASONS)
def test_reason_and_length_agree_with_the_program(result, scenario):
    staged_waits.judge_reason(result, scenario)


@each(staged_waits.STORMS)
def test_a_storm_leads_to_the_dirtier(result, scenario):
    assert result.name == scenario
    staged_waits.judge_storm(result)
