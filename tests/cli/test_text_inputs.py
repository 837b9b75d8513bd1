"""The text of blkparse, ftrace, trace-cmd report and perf script, as people save it."""
import functools
import gzip
import operator
import re

import pytest

from support import CORPUS, assert_agrees_with_kernel, ioparse, need, report, run, view_csv, warning_kinds

RECORDERS = CORPUS / "four-recorders"
ISSUE = "block_rq_issue: 8,0 WS 4096 () 64 + 8 [my app]"
# blkparse 1.2.0 drops records that have a cgroup id.
RECORDINGS = sorted(path.parent.name for path in CORPUS.glob("*/diskstats.after") if path.parent.name != "cgroup-ids")


@functools.cache
def blkparse_text(recording, *flags):
    sets = [str(path).removesuffix(".blktrace.0") for path in sorted((CORPUS / recording).glob("*.blktrace.0"))]
    return run(need("blkparse"), *flags, *sets).stdout


def listing(text, *flags):
    done = ioparse("-q", *flags, "-i", "-", input=text if isinstance(text, bytes) else text.encode(), text=False)
    return done.stdout.decode(), done.stderr.decode()


def words(text):
    output, errors = listing(text)
    assert not errors
    return [" ".join(line.split()) for line in output.splitlines()]


def figures(trace):
    keys = "counters", "latency_ns", "bios", "splits", "requeues", "errors", "orphans"
    return {device["device"]: {key: device[key] for key in keys} for device in report(trace)["devices"]}


@pytest.mark.parametrize("recording", RECORDINGS)
def test_a_trace_and_its_blkparse_text_give_the_same_figures(tmp_path, recording):
    (tmp_path / "text").write_text(blkparse_text(recording))
    assert figures(tmp_path / "text") == figures(CORPUS / recording)
    assert warning_kinds(report(tmp_path / "text")) == warning_kinds(report(CORPUS / recording))


@pytest.mark.parametrize("recording", ["ext4-fsync", "errors-requeues", "discard-zeroes", "merges"])
@pytest.mark.parametrize("flags", [(), ("-t",)])
def test_blkparse_text_is_listed_as_it_was(recording, flags):
    wanted = [line for line in blkparse_text(recording).splitlines() if re.match(r" *\d+,\d", line)]
    output, errors = listing(blkparse_text(recording, *flags))
    # The text gives no length for a passthrough completion, and blkparse writes N for a read of none.
    assert output.splitlines() == [line.replace("C   R [", "C   N [") for line in wanted] and not errors


@pytest.mark.parametrize("line", [
    "8,0 0 1 0.000000000 39 D R 36 (12 00 00 00 24 00 ..) [scsi_eh_0]",
    "8,0 0 1 0.000000000 39 D N 0 [scsi_eh_0]",
    "8,0 0 1 0.000000000 39 C N (12 34) [65531]",
    "8,0 0 1 0.000000000 39 Q W 18446744073709551000 + 8 [a [b] 1 + 2]]",
    "8,0 0 1 0.000000000 39 Q R 8 + 8 [(null)]",
    "8,0 0 1 0.000000000 39 UT N [x] 3",
    "8,0 0 1 0.000000000 39 X W 8 / 16 [x]",
    "8,0 0 0 0.000000000 0 m N cfq39 insert_request: 1.5: x",
])
def test_rare_blkparse_lines(line):
    assert words(line) == [line]


@pytest.mark.parametrize("seconds", ["1266874889", "18446744073"])
def test_times_that_blkparse_wrapped_are_not_forty_years_late(seconds):
    output, errors = listing("".join(f"8,0 0 {number} {moment} 1 C W 8 + 8 [0]\n" for number, moment in
                                     enumerate(["0.0", "0.5", f"{seconds}.670423170", "0.7"], 1)), "-f", r"%T.%t ")
    assert output.split() == ["0.000000000", "0.500000000", "0.500000000", "0.700000000"] and "before zero" in errors


@pytest.mark.parametrize("name", ["ftrace.txt", "perf-script.txt", "trace-cmd-report.txt"])
def test_tracepoint_text_agrees_with_the_kernel_and_with_blktrace(name):
    assert_agrees_with_kernel(RECORDERS, RECORDERS / name)
    assert not report(RECORDERS / name)["warnings"]
    key = operator.itemgetter("op", "sector", "sectors", "pid")
    ours, blktraces = (sorted(map(key, view_csv("requests", RECORDERS / trace))) for trace in (name, "sda"))
    assert ours == blktraces


@pytest.mark.parametrize("line", [
    f"my app-201 [003] ..... 23.225651: {ISSUE}",
    f"my app-201 [003] 23.225651: {ISSUE}",
    f"my app-201 (  200) [003] d..1 23.225651: {ISSUE}",
    f"<...>-201 (-----) [003] d..1 23.225651123: {ISSUE}",
    f"[1] 2.5: a-1-201 [003] d..1 23.225651: {ISSUE}",
    f"instance: my app-201 [003] 23.225651: {ISSUE}",
    f"my app-201 3d..1. 23.225651: {ISSUE}",
    f"my app 201 [003] 23.225651: block:{ISSUE}",
    f"my app 200/201 [003] 23.225651: 1 block:{ISSUE} ffffffff8150c2a1 blk_mq_start_request",
    "my app-201 [003] 23.225651: block_rq_issue: 8,0 WS 0 () 64 + 8 be,0,4 [my app]",
    "my app-201 [003] ..... 23.225651:   8,0    D  WS 64 + 8 [my app]",
])
def test_each_form_of_a_tracepoint_line(line):
    assert words(line) == ["8,0 3 1 0.000000000 201 D WS 64 + 8 [my app]"]


@pytest.mark.parametrize("body, wanted", [
    ("block_split: 8,0 W 8 / 24 [x]", "X W 8 / 24 [x]"),
    ("block_rq_remap: 8,0 R 8 + 8 <- (253,0) 16 1", "A R 8 + 8 <- (253,0) 16"),
    ("block_rq_requeue: 8,0 R () 8 + 8 [0]", "R R 8 + 8 [0]"),
    ("block_rq_complete: 8,0 R () 8 + 8 [-5]", "C R 8 + 8 [65531]"),
    ("block_bio_complete: 8,0 W 8 + 8 [0]", "C W 8 + 8 [0]"),
    ("block_rq_issue: 8,0 R 36 (12 00 00) 0 + 0 [x]", "D R 36 [x]"),
])
def test_rare_tracepoints(body, wanted):
    assert words(f"x-7 [000] 1.0: {body}") == [f"8,0 0 1 0.000000000 7 {wanted}"]


def test_other_events_and_plugs_of_unknown_devices_are_passed_over():
    assert len(words("x-7 [000] 1.0: sched_wakeup: comm=x pid=8\nx-7 [000] 1.1: block_plug: [x]\n"
                     f"x-7 [000] 1.2: block_io_start: 8,0 R 4096 () 8 + 8 [x]\nx 7 1.3: block:{ISSUE}\n")) == 1


@pytest.mark.parametrize("mark, count", [
    ("CPU:1 [LOST 12 EVENTS]", "12"), ("CPU:1 [12 EVENTS DROPPED]", "12"), ("CPU:1 [LOST EVENTS]", ""),
    ("x 7 [001] 1.5: PERF_RECORD_LOST lost 12", "12"), ("##### CPU 1 buffer started ####", ""),
    ("# entries-in-buffer/entries-written: 30/42   #P:2", "12"), ("CPU:1 [LOST 5 EVENTS]\nCPU:1 [LOST 7 EVENTS]", "12"),
])
@pytest.mark.parametrize("after", ["", f"x-7 [001] 2.0: {ISSUE}\n"], ids=["last", "inside"])
def test_marks_of_loss(tmp_path, mark, count, after):
    (tmp_path / "text").write_text(f"x-7 [000] 1.0: {ISSUE}\n{mark}\n{after}")
    (message,) = (item["message"] for item in report(tmp_path / "text")["warnings"] if item["kind"] == "event-loss")
    assert count in message


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian, unmarked": lambda text: text.encode("utf-16-be"),
    "utf-16 in gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "no last newline": str.rstrip,
    "title and prompt": lambda text: f"Stall \U0001f622\n$ perf record -e block:block_rq_issue -a\n\n{text}$ exit\n",
    "a long preamble": lambda text: "nothing to see\n" * 9000 + text,
    "comments and blanks": each_line(lambda line: f"{line}  \n\n# 8,0 was slow"),
    "tabs": each_line(lambda line: "\t".join(line.split())),
    "collapsed": each_line(lambda line: " ".join(line.split())),
    "no-break spaces": lambda text: text.replace("  ", "\xa0 "),
    "quoted in a mail": each_line(lambda line: f"> > {line}"),
    "coloured by grep": lambda text: text.replace("fio", "\33[01;31m\33[Kfio\33[m\33[K"),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("sample", [lambda: blkparse_text("four-recorders"), (RECORDERS / "perf-script.txt").read_text],
                         ids=["blkparse", "perf"])
def test_text_as_people_save_it(way, sample):
    assert listing(SAVED[way](sample())) == (listing(sample())[0], "")


def test_half_a_surrogate_pair_spoils_only_its_name():
    lines = [f"8,0 0 {n} 0.00000000{n - 1} {n} Q R 8 + 8 [a{name}b]" for n, name in ((1, "\ud83d"), (2, "\U0001f600"))]
    assert words("\n".join(lines).encode("utf-16", "surrogatepass")) == [lines[0].replace("\ud83d", "?"), lines[1]]


def test_names_survive_utf16():
    line = "8,0 0 1 0.000000000 39 Q R 8 + 8 [\xe9€\U0001f600]"
    assert words(line.encode("utf-16")) == [line]


GOOD = "8,0 0 1 0.0 7 Q R 8 + 8 [a]"


@pytest.mark.parametrize("bad", [
    "8,0 0 2 0.1 7 Q R 8 + [a]", "8,0 0 2 0.1 7 Y R 8 + 8 [a]", "8,0 0 2 0.1 7 Q R 8 + 8 [a", "8,0 0 2",
    "8,0 0 2 0.1 7 Q R 99999999999999999999 + 8 [a]", "8,0 9999 2 0.1 7 Q R 8 + 8 [a]",
    "x-7 [000] 1.0: block_rq_issue: 8,0 WS 4096 () 64 +", "x-7 [000] 123456: block_plug: [x]",
])
def test_unreadable_events_are_counted_and_the_first_is_quoted(bad):
    output, errors = listing(f"{GOOD}\r\n\r\n{bad}\r\n8,0 1\r\n{GOOD}\r\n")
    assert output.count("\n") == 2
    assert "damaged" in errors and "2 lines" in errors and f'line 3: "{bad}"' in errors


def test_a_cut_last_line_is_truncation():
    assert "truncated: standard input: the last line, 2," in listing(f"{GOOD}\n{GOOD[:-5]}")[1]


def test_a_line_past_the_limit_is_refused():
    output, errors = listing(f"{GOOD}\n{'x' * 100_000}{GOOD}\n{GOOD}\n")
    assert output.count("\n") == 2 and "line 2 is longer than the limit of 8192 bytes" in errors


def test_two_captures_in_one_text_are_pointed_out():
    assert "steps back by 5 s at line 2" in listing(f"{GOOD.replace('0.0', '5.0')}\n{GOOD}\n")[1].replace(".00", "")


def test_a_format_of_ones_own_is_refused_with_its_line():
    errors = ioparse("report", "-", input="title\n  8,0 0.000001 Q 4096\n", status=1).stderr
    assert errors.count("\n") == 1 and 'line 2 is "8,0 0.000001 Q 4096"' in errors


@pytest.mark.parametrize("text", ["# tracer: nop\n#\n", "Input file sda.blktrace.0 added\n"])
def test_text_of_an_idle_disk_has_no_events(tmp_path, text):
    (tmp_path / "text").write_text(text)
    assert warning_kinds(report(tmp_path / "text")) == {"no-events"}
