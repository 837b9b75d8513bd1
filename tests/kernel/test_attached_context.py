"""A capture through a pipe or over the network has all that a capture to files has."""
import json

import pytest

import support
from support import attachments

scenario = pytest.mark.scenario


def essence(report):
    """The three captures saw the same events, but each stamped them itself."""
    return dict(
        devices={device["name"]: (device["counters"], device["settings"], device["reconciliation"]["status"])
                 for device in report["devices"]},
        finished=report["capture"]["finished"], warnings=report["warnings"],
        frozen=[wait["process"] for wait in report["waits"]["slowest"] if wait["reason"] == "frozen"],
        files={row["path"]: row["disk_write_bytes"] for row in report["files"]["top"]})


@scenario("three_ways")
def test_a_pipe_and_loopback_give_the_report_that_files_give(result):
    (received,) = (result / "received").iterdir()
    piped = support.ioparse("report", "--format", "json", "-", input=(result / "pipe.zst").read_bytes(), text=False)
    expected = essence(support.report(result / "trace"))
    assert expected["finished"] and expected["files"]["/mnt/table"] == 51 * 4096
    assert expected["frozen"] == ["dd"]
    for report in json.loads(piped.stdout), support.report(result / "pipe.zst"), support.report(received):
        assert essence(report) == expected


@scenario("three_ways")
def test_a_pipe_holds_whole_files_that_blkparse_does_not_show(result):
    data = support.run("zstd", "-dc", result / "pipe.zst", text=False).stdout
    files, others = attachments.unpack(data)
    assert json.loads(files[".meta.json"])["end"]
    for suffix in ".samples.jsonl", ".files.jsonl":
        assert len([json.loads(line) for line in files[suffix].splitlines()]) > 1
    shown = [support.run(support.need("blkparse"), "-i", "-", input=stream, text=False)
             for stream in (data, support.records.encode(others))]
    assert shown[0].stdout == shown[1].stdout and not shown[0].stderr
