"""Each kind of device can be traced, however it is named."""
import pytest

import captures
import support

scenario = pytest.mark.scenario


@pytest.mark.parametrize("_", [pytest.param(name, marks=scenario(name)) for name in (
    "mirror_under_volume", "volume_on_partition", "striped_volume", "raid0", "loop_and_zram", "nvme_multipath")])
def test_every_layer_agrees_with_the_kernel(result, _):
    changes = support.diskstats_change(result)
    report = support.report(result / "trace")
    counters = {device["device"]: device["counters"] for device in report["devices"]}
    assert not report["warnings"]
    assert any(map(any, changes.values()))
    for number, counted in changes.items():
        if any(counted):
            assert {name: counters[number][name] for name in support.COUNTERS} == {
                name: counted[field] for name, field in support.COUNTERS.items()}
    for device in report["devices"]:
        assert device["bios"]["completed"] == device["bios"]["queued"]


@scenario("mirror_under_volume")
def test_stack_adds_every_device_beneath(result):
    assert sorted(captures.traced_devices(result, "stack")) == ["dm-0", "md0", "nvme0n1", "vda"]


@scenario("volume_on_partition")
def test_a_partition_beneath_a_volume_has_all_of_its_events(result):
    assert captures.traced_devices(result, "stack") == ["dm-0", "sda"]
    assert (captures.letters(captures.events(result / "partition", "sda2"))
            == captures.letters(captures.events(result, "trace.sda")))
    assert not support.report(result / "partition")["warnings"]


@scenario("nvme_multipath")
def test_a_multipath_namespace_brings_its_paths(result):
    head, *paths = captures.traced_devices(result, "iocap")
    assert head == captures.text(result, "namespace").strip() and len(paths) == 2
    assert captures.letters(captures.events(result))["D"] >= 80


@scenario("nvme_multipath")
def test_paths_that_the_kernel_lists_without_numbers_are_traced(result):
    issues = [event for event in captures.events(result, "unnumbered") if captures.letter(event) == "D"]
    assert [event.sector for event in sorted(issues, key=lambda event: event.time)] == list(range(0, 160, 8))
    assert not support.report(result / "unnumbered")["warnings"]


@scenario("partitions")
def test_a_partition_has_only_its_own_io(result):
    support.assert_agrees_with_kernel(result, result / "trace")
    events = captures.events(result)
    assert captures.letters(events)["Q"] == captures.letters(events)["A"] == 17
    assert (min(event.sector for event in events), max(event.sector for event in events)) == (10240, 18432 - 8)


@scenario("partitions")
def test_a_disk_takes_the_place_of_its_partitions(result):
    assert captures.traced_devices(result, "with_disk") == ["sda"]


@scenario("loop_and_zram")
@pytest.mark.parametrize("name, devices", [
    ("mount_point", ["vda"]), ("file", ["vda"]), ("loop_stack", ["loop0", "vda"]), ("list", ["sda", "nvme0n1", "vda"])])
def test_ways_to_name_a_device(result, name, devices):
    assert captures.traced_devices(result, name) == devices


@scenario("loop_and_zram")
def test_output_on_a_traced_device_is_warned_of(result):
    assert "output lies on vda" in captures.text(result, "feedback.err")
    assert "output lies" not in captures.text(result, "mount_point.err")


@scenario("offline_cpu")
def test_a_cpu_records_while_it_is_online(result):
    support.assert_agrees_with_kernel(result, result / "trace")
    assert sum(event.cpu == 1 and captures.letter(event) == "Q" for event in captures.events(result)) == 20
