"""Text that has been through a terminal, a log, a mail or a web page, or that someone has marked up."""
import functools
import html
import textwrap

import pytest

from support import CORPUS, need, run
from support.records import listed

RECORDERS = CORPUS / "four-recorders"
FIRST, SECOND = "8,0 0 1 0.0 7 Q R 8 + 8 [app]", "8,0 0 2 0.1 7 Q R 16 + 8 [app]"
CHANGES = {
    "interrupted": lambda line: "^C" + line,
    "form feed": lambda line: "\f" + line,
    "grep -n": lambda line: "12:" + line,
    "grep -H": lambda line: "a,b.txt:" + line,
    "cat -n": lambda line: "    12\t" + line,
    "log": lambda line: "2025-01-01 03:00:01,123 db1 blkparse[12]: " + line,
    "arrow": lambda line: line + "   <--- slow",
    "remark": lambda line: line + " # 3 s",
    "web page": lambda line: html.escape(line).replace(" ", "&nbsp;"),
    "Latin-1": lambda line: line.replace(" ", "\xa0"),
    "folded": lambda line: textwrap.fill(line, 72, break_on_hyphens=False),
}


@functools.cache
def original(tool):
    if tool == "ftrace":
        return (RECORDERS / "ftrace.txt").read_text()
    return run(need("blkparse"), "-q", RECORDERS / "sda").stdout


def events(text, **options):
    return listed("-i", "-", input=text.encode("latin-1"), **options)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("tool", ["blkparse", "ftrace"])
def test_every_event_is_still_read(tool, change):
    lines = [line for line in original(tool).splitlines() if not line.startswith("#")]
    wanted, _ = events(original(tool))
    assert len(wanted) > 500
    assert events("".join(CHANGES[change](line) + "\n" for line in lines)) == (wanted, "")


def test_an_event_that_is_commented_out_stays_out():
    assert events(f"# {FIRST}\n{SECOND}\n", fields="%S") == (["16"], "")


def test_a_name_in_utf8_keeps_its_a0_byte():
    assert listed("-i", "-", fields="%C", input=FIRST.replace("app", "voilà").encode()) == (["voilà"], "")


def test_two_lines_run_together_are_not_one_long_name():
    lines, errors = events(f"{FIRST}\n{FIRST} {SECOND}\n")
    assert len(lines) == 1 and "skipped 1 line" in errors


def test_a_cut_line_is_reported_after_a_folded_one():
    lines, errors = events(FIRST.replace(" [", "\n[") + f"\n8,0 0 2 0.1 7 Q\nRegards\n{SECOND}\n")
    assert len(lines) == 2 and 'skipped 1 line' in errors and 'line 3: "8,0 0 2 0.1 7 Q"' in errors
