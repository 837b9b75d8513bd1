"""A file over 4 GiB, which a 32-bit machine can get wrong. Most of it is holes."""
import tempfile

import support
from support import traces

PAYLOAD = 0xffff
STRIDE = traces.HEADER.size + PAYLOAD
DRIVER_DATA = 1 << 30 | 17
FAR_SECTOR = 2**40


def encoded_request(time, sector):
    trace = traces.Trace()
    trace.request(time, queue=traces.MS, service=2 * traces.MS, sector=sector, cpu=int(time > 0))
    return trace.encode()


def write_large_trace(file):
    """A request, 4 GiB of padding, some junk and another request. Returns where the junk is."""
    start = file.write(encoded_request(0, 0))
    for index in range(2**32 // STRIDE + 1):
        file.write(traces.HEADER.pack(traces.MAGIC, 5 + index, traces.S + index, 0, 0, DRIVER_DATA, 0,
                                      traces.device_number((8, 0)), 0, 0, PAYLOAD))
        file.seek(start + (index + 1) * STRIDE)
    damage = file.tell()
    file.write(b"\xaa" * 100 + encoded_request(5000 * traces.S, FAR_SECTOR))
    file.flush()
    return damage


def test_events_and_damage_beyond_4_gib():
    # 256 MiB in 65,000 pieces: a disk's file system can take minutes over that.
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        damage = write_large_trace(file)
        report = support.report(file.name)
    assert damage > 2**32
    (device,) = report["devices"]
    assert device["counters"]["reads"] == 2
    assert device["latency_ns"]["service"]["max"] == 2 * traces.MS
    assert {request["sector"] for request in device["slowest"]} == {0, FAR_SECTOR}
    assert report["trace"]["duration_ns"] == 5000 * traces.S + 3 * traces.MS
    (warning,) = (warning for warning in report["warnings"] if warning["kind"] == "damaged")
    assert str(damage) in warning["message"].replace(",", "")
