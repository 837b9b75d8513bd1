"""`ioparse live -d` shows a real device, and leaves nothing behind in the kernel."""
import re

import pytest

scenario = pytest.mark.scenario


@scenario("live")
def test_the_screen_shows_the_device_its_reader_and_the_waits(result):
    screen = (result / "parties.screen").read_text()
    reads, writes = re.search(r"^nullb0 +(\S+) +(\S+)", screen, re.M).groups()
    assert 0 < float(reads) <= 201 and writes == "0"  # One read at a time takes 5 ms or more.
    assert "nullb0 latency" in screen
    assert re.search(r"^dd .* read ", (result / "waits.screen").read_text(), re.M)
    assert (result / "screen.status").read_text() == "0\n"
    assert (result / "instances.screen").read_text() == ""


@scenario("live")
def test_blocks_end_by_themselves(result):
    assert len(re.findall(r"^nullb0 ", (result / "blocks.out").read_text(), re.M)) == 2
    assert [(result / name).read_text() for name in ("blocks.status", "blocks.err", "instances.blocks")] == [
        "0\n", "", ""]


@scenario("live")
def test_a_failure_of_iocap_is_shown(result):
    assert (result / "missing.status").read_text() == "1\n"
    assert re.match(r"iocap: .*/dev/missing", (result / "missing.err").read_text())
