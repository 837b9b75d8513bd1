"""One staged wait, from the sleep to the request. `make test-waits` runs every reason."""
import pytest

import support
from support import staged_waits


@pytest.mark.scenario("wait_lock")
def test_a_lock_leads_through_its_holder_to_the_request(result):
    staged_waits.judge_reason(result, "wait_lock")
    (wait,) = support.view_json("waits", result / "trace", "--slowest", 1, "--reason", "lock")["waits"]
    chain = support.view_json("explain", result / "trace", "--wait", wait["id"])["waits"][0]["chain"]
    assert [(link["kind"], link["process"]) for link in chain[:2]] == [("thread", "holder"), ("wait", "holder")]
    assert "request" in [link["kind"] for link in chain]
