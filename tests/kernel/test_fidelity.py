"""iocap records what blktrace records, in files that blktrace's tools read."""
import pytest

import captures
import support

scenario = pytest.mark.scenario


@scenario("three_drivers")
def test_virtio_nvme_and_scsi_have_blktraces_events(result):
    captures.assert_same_as_blktrace(result)
    events = captures.events(result)
    assert len({event.device for event in events}) == 3
    assert {event.cpu for event in events} == {0, 1}


@scenario("three_drivers")
def test_virtio_nvme_and_scsi_agree_with_the_kernel(result):
    support.assert_agrees_with_kernel(result, result / "trace")


@scenario("three_drivers")
def test_each_file_is_one_cpus_in_order_and_numbered(result):
    paths = sorted(result.glob("trace.*.blktrace.*"))
    assert [path.name for path in paths] == [
        f"trace.{device}.blktrace.{cpu}" for device in ("nvme0n1", "sda", "vda") for cpu in (0, 1)]
    for path in paths:
        records = captures.parse(path.read_bytes())
        assert records[0].action == captures.CLOCK_NOTE
        assert {record.cpu for record in records} == {int(path.suffix[1:])}
        assert [record.time for record in records] == sorted(record.time for record in records)
        sequences = [record.sequence for record in records if captures.letter(record)]
        assert sequences == list(range(1, len(sequences) + 1))
    assert captures.summary(result) == (len(captures.events(result)), 0)
    assert captures.text(result, "iocap.err").endswith("ioparse report trace\n")


@scenario("ext4_fsync")
def test_ext4_with_fsync_has_blktraces_events_and_agrees_with_the_kernel(result):
    captures.assert_same_as_blktrace(result)
    support.assert_agrees_with_kernel(result, result / "trace")
    assert support.only_device(result / "trace")["counters"]["flushes"] > 0


@scenario("ext4_fsync")
def test_blkparse_prints_what_ioparse_prints(result):
    theirs = support.run(support.need("blkparse"), "-q", "-i", "trace", cwd=result)
    ours = support.ioparse("-q", "-i", "trace.0", cwd=result)

    def lines(done):
        return [line for line in done.stdout.splitlines() if not line.startswith("Input file")]

    assert theirs.stderr == ours.stderr == ""
    assert lines(ours) == lines(theirs)
    assert len(lines(theirs)) == len(captures.events(result))
    assert "[fio]" in theirs.stdout and "(null)" not in theirs.stdout


@scenario("known_latency")
def test_btt_reads_blkparses_dump(result, tmp_path):
    support.run(support.need("blkparse"), "-O", "-d", tmp_path / "dump", "-i", "trace", cwd=result)
    lines = support.run(support.need("btt"), "-i", "dump", cwd=tmp_path).stdout.splitlines()
    assert next(line for line in lines if line.startswith("Q2C")).split()[-1] == "300"


@scenario("plugs")
def test_plugs_go_to_the_device_that_blktrace_gives_them(result):
    ours, theirs = (captures.letters(captures.events(folder, name))
                    for folder, name in ((result, "trace"), (result / "peer", "vda")))
    assert ours["P"] >= 5 and (result / "getrq.filter").read_text() == "none\n"
    captures.assert_same_as_blktrace(result, "QGDCPU")
