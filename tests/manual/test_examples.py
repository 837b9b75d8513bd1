"""Runs the commands of each `console` block of the manual, and looks for the output that it shows."""
import re

import pytest

import shells
import support

PAGES = [page for page in [*support.ROOT.glob("README.md"), *sorted(support.ROOT.glob("docs/*.md"))]
         if "```console" in page.read_text()]


def examples(page):
    """Each command, which a backslash continues, with the lines shown beneath it."""
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S):
        for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
            command, *shown = example.splitlines()
            yield command, shown


def is_shown_in(line, output):
    """`...` stands for whatever was left out."""
    pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
    return re.search(rf"^\s*{pattern}\s*$", output, re.M)


@pytest.fixture
def scratch(tmp_path):
    """Looks like the project's root, and takes whatever the examples write."""
    (tmp_path / "tests").mkdir()
    for name in "samples", "tests/data":
        (tmp_path / name).symlink_to(support.ROOT / name)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/ioparse").symlink_to(support.IOPARSE)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_work_as_shown(page, scratch):
    for command, shown in examples(page):
        assert not re.search(r"\b(sudo|make|iocap(?! --(help|version)))\s", command), "belongs in an `sh` block"
        done = support.run("bash", "-o", "pipefail", "-c", command, status=None, cwd=scratch,
                           env={**shells.ENVIRONMENT, "TZ": "UTC", "LC_ALL": "C.UTF-8"})
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        stale = [line for line in shown if line.strip() and not is_shown_in(line, done.stdout + done.stderr)]
        assert not stale, f"`{command}` does not print:\n" + "\n".join(stale)
