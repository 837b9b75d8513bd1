"""blktrace's network protocol, in both directions."""
import pytest

import captures
import support
from support import attachments

scenario = pytest.mark.scenario


@scenario("to_blktrace")
def test_iocap_delivers_to_blktrace(result):
    (folder,) = (result / "received").iterdir()
    support.assert_agrees_with_kernel(result, folder)
    assert captures.summary(result) == (len(captures.events(folder, "*")), 0)
    assert "takes only block events" in captures.text(result, "iocap.err")
    assert {path.name.split(".")[0] for path in folder.iterdir()} == {"vda", "sda"}
    assert attachments.PID not in {record.pid for record in captures.records(folder, "*")}


@scenario("from_blktrace")
def test_blktrace_delivers_to_iocap(result):
    (folder,) = (result / "received").iterdir()
    assert folder.name.startswith("127.0.0.1-")
    assert support.only_device(folder)["counters"]["writes"] == 30
    assert "dropped a connection" not in captures.text(result, "listener.err")


@scenario("server_goes_away")
def test_a_server_that_goes_away_is_a_clear_error(result):
    assert captures.status(result, "iocap_wait") == 1 and "lost the server" in captures.text(result, "iocap.err")
    assert captures.text(result, "instances") == ""
    (folder,) = (result / "received").iterdir()
    assert support.only_device(folder)["counters"]["reads"] >= 25
