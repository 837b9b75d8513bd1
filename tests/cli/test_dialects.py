"""Text from tools other than blkparse's and ftrace's defaults. The samples are the fuzzer's seeds."""
import csv
import io
import random
import textwrap

import pytest

from support import (CORPUS, ROOT, assert_agrees_with_kernel, ioparse, need, only_device, report, run, view_csv,
                     warning_kinds)

SEEDS = ROOT / "tests/fuzz/seeds/text"
RECORDERS = CORPUS / "four-recorders"
# Each sample holds these three requests: operation, sector, sectors and service time in ns.
REQUESTS = [("write", "4096", "8", "300000"), ("write", "8192", "16", "500000"), ("read", "640", "8", "700000")]
LIMITED = {"input-limits"}
SAMPLES = {
    "both-tracers": {"duplicate-events"}, "folded": set(), "cgroup-ids": set(), "remarks": set(),
    "systrace-string": set(), "systrace-script": set(), "latency-format": set(), "raw-fields": set(),
    "perf-trace": LIMITED, "biosnoop": LIMITED, "biosnoop-queued": LIMITED, "iosnoop": LIMITED,
    "iosnoop-no-times": {*LIMITED, "no-times"}, "msr": LIMITED, "alibaba": LIMITED,
}


def sample(name):
    return (SEEDS / name).read_text()


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "text").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "text"
    return save


def requests(trace, *keys):
    keys = keys or ("op", "sector", "sectors", "service_ns")
    return [tuple(row[key] for key in keys) for row in view_csv("requests", trace)]


def listing(trace):
    done = ioparse("-q", "-i", "-", input=trace.read_bytes(), text=False)
    return done.stdout, done.stderr


def message(trace, kind):
    (found,) = (item["message"] for item in report(trace)["warnings"] if item["kind"] == kind)
    return found


@pytest.mark.parametrize("name", SAMPLES)
def test_each_dialect_gives_the_same_requests(name):
    assert requests(SEEDS / name) == [(*row[:3], "" if name == "alibaba" else row[3]) for row in REQUESTS]
    document = report(SEEDS / name)
    assert warning_kinds(document) == SAMPLES[name] and not document["findings"]
    assert [document["devices"][0]["counters"][key] for key in ("reads", "writes", "sectors_written")] == [1, 2, 24]


def as_cells(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


WINDOWS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "notepad": lambda text: text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "a cell for each line": lambda text: as_cells([line] for line in text.splitlines()),
}


@pytest.mark.parametrize("way", WINDOWS)
@pytest.mark.parametrize("name", SAMPLES)
def test_a_dialect_reads_the_same_after_windows_saved_it(saved, name, way):
    assert listing(saved(WINDOWS[way](sample(name)))) == listing(SEEDS / name)


SPREADSHEET = {
    "commas": as_cells,
    "quoted": lambda rows: as_cells(rows, quoting=csv.QUOTE_ALL),
    "semicolons and decimal commas": lambda rows: as_cells(([cell.replace(".", ",") for cell in row] for row in rows),
                                                           delimiter=";"),
    "unicode text": lambda rows: as_cells(rows, delimiter="\t").encode("utf-16"),
    "a title and padding": lambda rows: as_cells([["Monday", "", ""], [""] * 12, *(row + ["", ""] for row in rows)]),
    "columns moved": lambda rows: as_cells(row[::-1] for row in rows),
    "rows sorted": lambda rows: as_cells([rows[0], *reversed(rows[1:])]),
}


@pytest.mark.parametrize("way", SPREADSHEET)
@pytest.mark.parametrize("name", ["biosnoop", "biosnoop-queued", "iosnoop", "msr", "alibaba"])
def test_a_table_reads_the_same_after_a_spreadsheet_saved_it(saved, name, way):
    separator = "," if name in ("msr", "alibaba") else None
    rows = [line.split(separator) for line in sample(name).splitlines() if "Ctrl-C" not in line]
    assert listing(saved(SPREADSHEET[way](rows))) == listing(SEEDS / name)


@pytest.mark.parametrize("name", ["biosnoop", "biosnoop-queued", "iosnoop", "msr", "alibaba"])
def test_a_table_needs_no_header(saved, name):
    assert listing(saved("".join(sample(name).splitlines(True)[-3:]))) == listing(SEEDS / name)


@pytest.mark.parametrize("text, cause", [
    ("1.3E+17,box,2,Write,2097152,4096,3000\n", "spreadsheet"),
    ("device_id,opcode,offset,length,timestamp\n0,W,512,4096,1.57781E+15\n", "spreadsheet"),
    ("device_id;opcode;offset;length;timestamp\n0;W;512;4.096;1577808000000046\n", "without separators"),
    ("TIME(ms)     DISK    COMM             PID    LAT(ms)\n611 nvme0n1 bash 4179 10\n", "SECTOR and BYTES"),
    ("0.000000000, ledger, Q, W, 4096, 8\nEvents (sda): 1 entries\n", "-f"),
    ("611,W,4096,8,12\nInput file sda.blktrace.0 added\n", "-f"),
    ("Q W\nEvents (sda): 1 entries\n", "-f"),
    ("611,W,4096,8,12\n", "-f"),
])
def test_what_cannot_be_read_is_refused_with_its_cause(text, cause):
    errors = ioparse("report", "-", input=text, status=1).stderr
    assert cause in errors and "idle" not in errors and errors.count("\n") == 1


@pytest.mark.parametrize("flags", [(), ("-q",)])
def test_blkparse_f_is_refused_by_name(saved, flags):
    text = run(need("blkparse"), *flags, "-f", r"%T.%9t, %C, %a, %d, %S, %n\n", RECORDERS / "sda").stdout
    assert "blkparse -f" in ioparse("report", saved(text), status=1).stderr


def test_a_format_for_one_action_is_not_passed_over_in_silence(saved):
    text = run(need("blkparse"), "-F", r"C,done %S\n", RECORDERS / "sda").stdout
    assert "-F" in message(saved(text), "damaged")


def test_raw_fields_agree_with_the_kernel_and_with_the_plain_report(saved):
    raw, plain = (run(need("trace-cmd"), "report", "-t", *flags, "-i", RECORDERS / "trace.dat").stdout
                  for flags in (["-R"], []))
    assert_agrees_with_kernel(RECORDERS, saved(raw))
    assert listing(saved(raw)) == listing(saved(plain))


@pytest.mark.parametrize("width", [40, 52, 60, 72, 78])
@pytest.mark.parametrize("name", ["ftrace.txt", "perf-script.txt"])
def test_a_recording_folded_at_any_width_reads_the_same(saved, name, width):
    lines = [line for line in (RECORDERS / name).read_text().splitlines() if not line.startswith("#")]
    folded = (textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in lines)
    assert listing(saved("".join(textwrap.indent(line, "> ") + "\n" for line in folded))) == listing(RECORDERS / name)


def test_either_tracer_may_come_first_or_stop(saved):
    lines = sample("both-tracers").splitlines(True)[1:]
    swapped = [lines[index ^ 1] for index in range(8)] + lines[8:16:2] + lines[17::2]
    assert requests(saved("".join(swapped))) == REQUESTS


def test_two_equal_events_from_one_tracer_are_both_kept(saved):
    assert listing(saved("x-7 [000] 1.0: block_rq_issue: 8,0 R 4096 () 8 + 8 [x]\n" * 2))[0].count(b"\n") == 2


def test_two_events_on_one_line_are_not_taken_for_a_remark(saved):
    line = "8,0 0 1 0.000001000 7 C R 8 + 8 [0]"
    assert b"damaged" in listing(saved(f"{line}\n{line} {line}\n"))[1]


def test_a_systrace_page_may_have_megabytes_of_script_first(saved, tmp_path):
    script = "var x = 'block_rq_issue: 1';\n" * 50_000 + "y=1;" * 500_000 + "\n"
    page = saved(sample("systrace-script").replace("var viewer", script))
    assert requests(page) == REQUESTS and not report(page)["warnings"]
    (tmp_path / "other.html").write_text(f"<html><script>{script}</script></html>")
    assert "no ftrace text" in ioparse("report", tmp_path / "other.html", status=1).stderr
    assert requests(tmp_path) == REQUESTS


def test_perf_trace_is_sorted_and_its_losses_are_told(saved):
    lines = sample("perf-trace").splitlines(True)
    assert requests(saved("".join(lines[1::2] + lines[::2]))) == REQUESTS
    assert "12" in message(saved("".join([*lines[:2], "LOST 12 events!\n", *lines[2:]])), "event-loss")


@pytest.mark.parametrize("name, missing", [("biosnoop", "never completed"), ("iosnoop", "never completed"),
                                           ("msr", "processes"), ("alibaba", "latency"), ("perf-trace", "CPUs")])
def test_the_report_says_what_the_input_cannot_show(name, missing):
    assert missing in message(SEEDS / name, "input-limits")
    assert missing in " ".join(ioparse("report", SEEDS / name).stdout.split())


def test_biosnoop_gives_processes_queue_time_flushes_and_disk_names(saved):
    assert requests(SEEDS / "biosnoop-queued", "process", "pid", "queue_ns") == [("ledger", "611", "10000")] * 3
    text = saved(sample("biosnoop") + "0.01 ?  0  R -1 8 1.09\n0.02 Web Content 9 sdc R 0 0 2.00\n"
                 "0.03 Web Content 9 sdd W 8 512 1.00\n")
    assert requests(text, "process", "op")[2:] == [("ledger", "read"), ("Web Content", "flush"),
                                                   ("Web Content", "write")]
    assert [device["name"] for device in report(text)["devices"]] == ["sdc", "sdd"]
    assert warning_kinds(report(text)) == LIMITED


def test_rows_in_order_of_completion_keep_their_latency(saved):
    generator = random.Random(1)
    rows = sorted((start + (latency := generator.choice([1, 5, 90, 300_000])), latency, start) for start in range(3000))
    text = "".join(f"{end / 1e4:.6f} fio 7 sda R {start * 8} 4096 {latency / 10:.2f}\n" for end, latency, start in rows)
    wanted = [(str(start * 8), str(latency * 100_000)) for _, latency, start in rows]
    assert sorted(requests(saved(text), "sector", "service_ns")) == sorted(wanted)


def test_two_runs_of_biosnoop_in_one_file_are_pointed_out(saved):
    assert "steps back" in message(saved(sample("biosnoop") * 2), "out-of-order")


def test_data_sets_have_their_date_and_keep_their_disks_apart(tmp_path):
    assert "2012-12-14 23:06:40" in ioparse("report", SEEDS / "msr", env={"TZ": "UTC"}).stdout
    assert "2019-12-31 16:00:00" in ioparse("report", SEEDS / "alibaba", env={"TZ": "UTC"}).stdout
    (tmp_path / "other").write_text(sample("msr").replace("box", "web").replace("2097152", "512"))
    assert [device["name"] for device in report(SEEDS / "msr", tmp_path / "other")["devices"]] == ["box_2", "web_2"]


def test_a_row_that_lost_digits_of_its_time_is_not_decades_early(saved):
    document = report(saved(sample("alibaba")[:-4]))
    assert "truncated" in warning_kinds(document) and document["trace"]["duration_ns"] == 1_000_000


def test_iosnoop_without_times_gives_no_rates_and_no_findings(saved):
    text = saved(sample("iosnoop-no-times") + "ledger 611 W 8,32 64 4096 9000.00\n")
    document = report(text)
    assert document["trust"]["level"] == "low" and not document["findings"]
    assert only_device(text)["busy_share"] is None
    assert only_device(SEEDS / "iosnoop")["busy_share"] == pytest.approx(1500 / 2700, abs=0.001)
