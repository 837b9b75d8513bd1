"""Includes point one way; docs/architecture.md has the picture."""
import re

import pytest

from support import ROOT

MAY_USE = {
    "base": set(),
    "formats": {"base"},
    "analyze": {"base", "formats"},
    "capture": {"base", "formats", "analyze"},
    "parse": {"base", "formats", "analyze"},
}
TRACKER_INTERFACE = {"analyze/tracker/lifecycle.h", "analyze/tracker/tracker.h"}


def includes(folder):
    found = {(str(path.relative_to(ROOT)), header) for path in (ROOT / folder).rglob("*.[ch]")
             for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)}
    assert found
    return sorted(found)


@pytest.mark.parametrize("layer", MAY_USE)
def test_a_layer_includes_only_those_beneath_it(layer):
    assert [pair for pair in includes(layer) if pair[1].split("/")[0] not in MAY_USE[layer] | {layer}] == []


def test_the_tracker_keeps_its_state_to_itself():
    assert [(path, header) for layer in MAY_USE for path, header in includes(layer)
            if header.startswith("analyze/tracker/") and header not in TRACKER_INTERFACE
            and not path.startswith("analyze/tracker/")] == []


def test_what_computes_does_not_print():
    assert [(path, header) for path, header in includes("analyze")
            if header.startswith("analyze/render/") and not path.startswith("analyze/render/")] == []
