"""The side stream is found beside its trace, and whatever is wrong with it costs no block event."""
import shutil

import pytest

import support
from support import side_stream
from support.side_stream import event, header, record

FIXTURE = support.DATA / "side-stream-v1"


@pytest.fixture
def capture(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "capture")


def warnings(trace):
    report = support.report(trace)
    assert report["devices"][0]["counters"] == support.report(FIXTURE / "trace")["devices"][0]["counters"]
    assert (report["trust"]["level"] == "full") == (not report["warnings"])
    return " ".join(f"{warning['kind']}: {warning['message']}" for warning in report["warnings"])


def append(path, *records):
    """Puts the records before the file's end."""
    path.write_bytes(path.read_bytes() + b"".join(records) + event("end", 0))


def test_version_1_opens_whole_under_any_of_its_names(capture):
    for name in "trace", "trace.events.1", ".":
        assert warnings(capture / name) == ""
    assert support.ioparse("report", *sorted(capture.iterdir())).stdout


def test_the_listing_does_not_show_it(capture):
    with_it = support.ioparse("-i", capture / "trace")
    for path in capture.glob("trace.events.*"):
        path.unlink()
    without = support.ioparse("-i", capture / "trace")
    assert (with_it.stdout, with_it.stderr) == (without.stdout, without.stderr) and " Q " in with_it.stdout


def test_unknown_kinds_and_fields_are_skipped(capture):
    append(capture / "trace.events.0", record(9, 1, 2), record(200, 5, 0, 0, text=b"x" * 300),
           event("wake", 1, 7, 8, 9))
    assert warnings(capture / "trace") == ""


@pytest.mark.parametrize("packer", [("zstd", "-q", "--rm"), ("zstd", "-q"), ("gzip",)])
def test_loss_is_found_in_a_compressed_file_once(capture, packer):
    append(capture / "trace.events.1", event("lost", 0, 1234, 0))
    support.run(*packer, capture / "trace.events.1")
    assert "side-stream-loss: the side stream lost 1,234 events in 1 gap" in warnings(capture / "trace")


@pytest.mark.parametrize("change, says", [
    (lambda data: data[:-1], "trace.events.1 is cut short at byte"),
    (lambda data: data + event("sleep", 0, 10**6), "trace.events.1 is damaged at byte"),
    (lambda data: data + event("exit", 0), "trace.events.1 has no end"),
    (lambda data: b"", "trace.events.1 has no end"),
    (lambda data: b"<html>" * 100, "trace.events.1 is damaged at byte 0"),
    (lambda data: header(2) + data, "trace.events.1 is in a newer format")])
def test_a_faulty_file_is_named_and_lowers_trust(capture, change, says):
    path = capture / "trace.events.1"
    path.write_bytes(change(path.read_bytes()))
    assert says in warnings(capture / "trace")


def test_a_missing_file_is_noticed(capture):
    (capture / "trace.events.1").unlink()
    assert "only 1 of the capture's 2 .events files" in warnings(capture / "trace")


def test_what_the_kernel_could_not_record_is_repeated(capture):
    for cpu in 0, 1:
        start = record(side_stream.TEXT, 0, text=b"the capture lacks waits") + event(
            "start", side_stream.read(FIXTURE / "trace")[0].time_ns, 0, 1, 2, text=1)
        (capture / f"trace.events.{cpu}").write_bytes(header() + start + event("end", 0))
    assert warnings(capture / "trace") == "side-stream-partial: the capture lacks waits"


def test_output_never_replaces_it(capture):
    before = (capture / "trace.events.0").read_bytes()
    assert support.ioparse("report", capture / "trace", "-o", capture / "trace.events.0", status=None).returncode
    assert (capture / "trace.events.0").read_bytes() == before
