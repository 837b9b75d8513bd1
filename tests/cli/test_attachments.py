"""A pipe from iocap has the capture's other files attached, and reads as those files do."""
import json
import os
import re
import signal
import subprocess
import time

import pytest

import support
from support import attachments, peers, records

BASE = support.DATA / "context-v1/trace"
SUFFIXES = ".samples.jsonl", ".files.jsonl"


def content(suffix):
    return BASE.with_name(BASE.name + suffix).read_bytes()


def events():
    return sorted((record for cpu in (0, 1) for record in records.decode(content(f".blktrace.{cpu}"))),
                  key=lambda record: record.time)


def first_meta():
    meta = json.loads(content(".meta.json"))
    for key in "end", "recorded_until_ns", "lost_events_by_cpu":
        meta.pop(key, None)
    for device in meta["devices"]:
        device["diskstats"] = {"start": device["diskstats"]["start"]}
    return json.dumps(meta).encode()


def sections(keep=lambda payload: True):
    """The start, and the rest. As in iocap's, the side files come after the events that they describe."""
    found = events()
    first = [attachments.part(suffix, 0, b"") for suffix in SUFFIXES] + attachments.parts(".meta.json", first_meta())
    last = [part for suffix in (*SUFFIXES, ".meta.json") for part in attachments.parts(suffix, content(suffix))]
    return (records.encode([attachments.note(part, found[0]) for part in first] + found),
            records.encode(attachments.note(part, found[-1]) for part in last if keep(part)))


def run(*arguments, **options):
    done = support.ioparse(*arguments, text=False, **options)
    return done.stdout.decode(), done.stderr.decode()


def comparable(output):
    """All but the trace's name, and the commands that quote it."""
    return json.loads(re.sub(r'"ioparse [^"]*"|"(-|standard input|[^"]*/(saved|context-v1/trace))"', "null", output))


@pytest.fixture(params=["pipe", "saved", "redirected", "compressed pipe", "compressed file"])
def read(request, tmp_path):
    data = b"".join(sections())
    if "compressed" in request.param:
        data = support.run(support.need("zstd"), input=data, text=False).stdout
    (tmp_path / "saved").write_bytes(data)

    def command(*arguments):
        if "pipe" in request.param:
            return run(*arguments, "-", input=data)
        with open(tmp_path / "saved") as saved:
            return run(*arguments, "-", stdin=saved) if request.param == "redirected" else run(*arguments, saved.name)
    return command


@pytest.mark.parametrize("command", ["report", "files", "top --by cgroup"])
def test_a_pipe_gives_what_the_files_give(read, command):
    output, warnings = read(*command.split(), "--format", "json")
    assert comparable(output) == comparable(run(*command.split(), "--format", "json", BASE)[0])
    assert not warnings


def test_other_readers_see_only_the_events():
    with_them, without = b"".join(sections()), records.encode(events())
    for parser in support.need("blkparse"), support.IOPARSE:
        shown = [support.run(parser, "-i", "-", input=data, text=False) for data in (with_them, without)]
        assert shown[0].stdout == shown[1].stdout and b" C " in shown[0].stdout and not shown[0].stderr


def test_a_dump_or_an_export_passes_on_no_attachment(tmp_path):
    for arguments in ("-O", "-d", tmp_path / "out", "-i"), ("export", "--format", "blktrace", "-o", tmp_path / "out"):
        run(*arguments, "-", input=b"".join(sections()))
        written = (tmp_path / "out").read_bytes()
        assert peers.records(written) and attachments.SIGNATURE not in written


@pytest.mark.parametrize("command", ["requests", "iostat", "top --interval 1ms"])
def test_streaming_commands_print_before_the_pipe_ends_and_take_the_final_meta(command):
    start, rest = sections()
    with subprocess.Popen([support.IOPARSE, *command.split(), *["--interval", "1ms"] * (command == "iostat"), "-"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(start)
        process.stdin.flush()
        assert os.read(process.stdout.fileno(), 1)
        assert not process.communicate(rest)[1] and process.returncode == 0


def test_after_ctrl_c_the_final_meta_is_awaited():
    start, rest = sections()
    with subprocess.Popen([support.IOPARSE, "report", "--format", "json", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        # A pipe holds at most 1 MiB, so ioparse has started reading by the time that this is written.
        filler = attachments.note(attachments.part(".unknown", 0, bytes(30000)), events()[-1])
        process.stdin.write(start + records.encode([filler] * 40))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.8)
        assert json.loads(process.communicate(rest)[0])["capture"]["finished"]


def test_a_pipe_that_was_cut_is_not_finished():
    assert not json.loads(run("report", "--format", "json", "-", input=sections()[0])[0])["capture"]["finished"]
    assert "cut-short" in run("iostat", "-", input=sections()[0])[1]


def test_a_missing_part_is_a_warning():
    lost = attachments.parts(".samples.jsonl", content(".samples.jsonl"))[3]
    warnings = run("report", "-", input=b"".join(sections(lambda part: part != lost)))[1]
    assert "the .samples.jsonl in standard input lacks a part at byte 3000" in warnings


def test_damage_between_records_costs_no_attachment():
    start, rest = sections()
    report = json.loads(run("report", "--format", "json", "-", input=start + b"junk" * 25 + rest)[0])
    assert report["capture"]["finished"] and report["files"] == support.report(BASE)["files"]


def test_a_saved_pipe_that_cannot_be_unpacked_is_still_read(tmp_path):
    (tmp_path / "saved").write_bytes(b"".join(sections()))
    output, warnings = run("report", "--format", "json", tmp_path / "saved", env={"TMPDIR": str(tmp_path / "none")})
    assert "set TMPDIR" in warnings
    assert json.loads(output)["devices"][0]["counters"] == support.report(BASE)["devices"][0]["counters"]


@pytest.fixture
def unpacked(tmp_path):
    """A pipe that iocap wrote, and the name of the same capture as files."""
    data = support.run(support.need("zstd"), "-dc", support.DATA / "attachments-v1/pipe.zst", text=False).stdout
    files, others = attachments.unpack(data)
    for cpu in 0, 1:
        files[f".blktrace.{cpu}"] = records.encode(record for record in others if record.cpu == cpu)
    for suffix in files:
        (tmp_path / f"saved{suffix}").write_bytes(files[suffix])
    return data, tmp_path / "saved"


@pytest.mark.parametrize("command", ["report", "waits"])
def test_waits_through_a_pipe_are_those_of_the_files(unpacked, command):
    data, name = unpacked
    output = run(command, "--format", "json", "-", input=data)[0]
    assert '"frozen"' in output
    assert comparable(output) == comparable(run(command, "--format", "json", name)[0])


def test_the_side_stream_is_merged_while_a_pipe_streams(unpacked):
    """With --context nothing is read ahead. Small writes make the side stream run dry between its parts."""
    data, name = unpacked
    with subprocess.Popen([support.IOPARSE, "waits", "--format", "json", "--context", name, "-"], bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for at in range(0, len(data), 2000):
            process.stdin.write(data[at:at + 2000])
            time.sleep(0.01)
        assert json.loads(process.communicate()[0])["waits"] == support.view_json("waits", name)["waits"]
