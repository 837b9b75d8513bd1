"""Includes point one way; docs/architecture.md has the picture."""
import collections
import graphlib
import re

import pytest

from support import ROOT, need, run

MAY_USE = {
    "base": set(),
    "formats": {"base"},
    "render": {"base"},
    "analyze": {"base", "formats", "render"},
    "capture": {"base", "formats", "analyze"},
    "parse": {"base", "formats", "render", "analyze"},
}


def includes(*folders):
    found = {(str(path.relative_to(ROOT)), header) for folder in folders for path in (ROOT / folder).rglob("*.[ch]")
             for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)}
    assert found
    return sorted(found)


def siblings(path, header):
    """The two folders, side by side, at which the paths part. A folder's own files count as its child `.`."""
    ours, theirs = ([*name.split("/")[:-1], "."] for name in (path, header))
    for depth, (one, other) in enumerate(zip(ours, theirs), 1):
        if one != other:
            return "/".join(ours[:depth]), "/".join(theirs[:depth])
    return None


@pytest.mark.parametrize("layer", MAY_USE)
def test_a_layer_includes_only_those_beneath_it(layer):
    assert [pair for pair in includes(layer) if pair[1].split("/")[0] not in MAY_USE[layer] | {layer}] == []


@pytest.mark.parametrize("layer", MAY_USE)
def test_no_folders_include_each_other_at_any_depth(layer):
    uses = collections.defaultdict(set)
    for ours, theirs in filter(None, (siblings(*pair) for pair in includes(layer))):
        uses[ours].add(theirs)
    try:
        graphlib.TopologicalSorter(uses).prepare()
        cycle = None
    except graphlib.CycleError as error:
        cycle = error.args[1]
    assert cycle is None


def test_views_read_only_what_trackers_emit():
    assert [(path, header) for path, header in includes("analyze/views", "analyze/stats")
            if re.match(r"analyze/track/(?!records\.h|lifecycle\.h)", header)] == []


def test_trackers_know_nothing_of_output():
    assert [(path, header) for path, header in includes("analyze/track") if header.startswith("render/")] == []


def test_all_headers_compile_together():
    headers = sorted(path.relative_to(ROOT) for layer in MAY_USE for path in (ROOT / layer).rglob("*.h"))
    flags = run("pkg-config", "--cflags", "libtracefs", "libtraceevent", "smartcols").stdout.split()
    done = run(need("gcc"), "-fsyntax-only", "-Werror", "-D_GNU_SOURCE", f"-I{ROOT}", *flags, "-xc", "-",
               input="".join(f'#include "{header}"\n' for header in headers), status=None)
    assert done.stderr == ""
