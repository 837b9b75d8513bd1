"""The guest is the machine that the other tests assume."""
import pytest


@pytest.mark.scenario("machine")
def test_guest_has_the_kernel_two_cpus_and_three_kinds_of_disk(result, kernel):
    assert (result / "release").read_text().startswith(f"{kernel}.")
    assert int((result / "cpus").read_text()) >= 2
    assert {line.split()[2] for line in (result / "disks").read_text().splitlines()} == {"vda", "nvme0n1", "sda"}
