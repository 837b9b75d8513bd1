"""Runs each cmocka test as a test of its own, so that one selector and one summary serve every kind."""
import os
import re

import pytest

from support import BUILD, ROOT, run

TESTS = [(source.relative_to(ROOT).with_suffix(""), name) for source in sorted(ROOT.glob("tests/unit/**/test_*.c"))
         for name in re.findall(r"\bvoid\s+(\w+)\(void \*\*state\)", source.read_text())]


@pytest.mark.parametrize(("program", "name"), TESTS, ids=[f"{program.name}.{name}" for program, name in TESTS])
def test_unit(program, name):
    done = run(BUILD / program, cwd=ROOT, env={**os.environ, "UNIT_TEST": name}, errors="replace")
    assert f"[       OK ] {name}\n" in done.stdout
