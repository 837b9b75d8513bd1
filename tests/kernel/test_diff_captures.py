"""`ioparse diff` on two real captures."""
import pytest

import support


@pytest.mark.scenario("slower_device")
def test_diff_points_at_the_device(result):
    document = support.view_json("diff", result / "1ms", result / "5ms")
    assert (document["verdict"]["direction"], document["verdict"]["where"]) == ("slower", "device")
    assert document["devices"][0]["settings"] == [{"name": "nr_requests", "before": "64", "after": "32"}]
    support.ioparse("diff", result / "1ms", result / "5ms", "--fail-over", "20%", status=4)
