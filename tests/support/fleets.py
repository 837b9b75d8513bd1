"""A made-up fleet with planted answers, and the queries that docs/fleet.md gives for it."""
import json
import re

import support
from support.traces import MS, S, US, Trace

HOSTS, SLOW_HOST, READS = 200, 137, 100
KERNELS = {"6.1.0": 1 * MS, "6.12.0": 2 * MS}
NOISY_HOSTS = range(0, 3)
BLOCKS = re.findall(r"^```sql ?(\w*)\n(.*?)^```", (support.ROOT / "docs/fleet.md").read_text(), re.M | re.S)
OPENINGS = {engine: text for engine, text in BLOCKS if engine}
QUERIES = [text.rstrip().rstrip(";") for engine, text in BLOCKS if not engine]


def describe(folder, host, **keys):
    meta = dict(format="iocap-meta", version=1, capture_id=f"id-{folder.name}", host=host,
                start=dict(clock_ns=0, wall_ns=0), end=dict(clock_ns=3600 * S, wall_ns=3600 * S))
    (folder / "trace.meta.json").write_text(json.dumps({**meta, **keys}))


def add_backup(trace):
    """From 1 s on, each read of db finds 20 of backup's in the queue before it."""
    trace.process(200, "backup")
    for turn in range(20):
        start = S + turn * 50 * MS
        for i in range(20):
            trace.request(start + i * US, i * 2 * MS, 2 * MS - US, sector=10**6 + (20 * turn + i) * 64, pid=200)
        trace.request(start + 30 * US, 40 * MS, 1 * MS, sector=8 * turn)


def make_host(folder, number):
    """The other model is ten times as slow everywhere, so only a comparison within a model finds the slow disk."""
    kernel = list(KERNELS)[number >= HOSTS // 2]
    model, queue = ("HDD-9", 0) if number % 50 == 49 else ("SSD-1", KERNELS[kernel] - 100 * US)
    service = {"HDD-9": 1000 * US, "SSD-1": 100 * US}[model] * (5 if number == SLOW_HOST else 1)
    trace = Trace()
    trace.process(100, "db")
    for i in range(READS):
        trace.request(i * 10 * MS, queue, service, sector=i * 800)
    folder.mkdir(parents=True)
    if number in NOISY_HOSTS:
        add_backup(trace)
        model = "SSD-2"
    trace.save(folder, "trace.blktrace.0")
    describe(folder, f"db{number}", kernel=kernel, devices=[dict(device="8,0", name="sda", model=model, traced=True)])
    return folder


def export_fleet(folder):
    captures = [make_host(folder / "captures" / str(number), number) for number in range(HOSTS)]
    support.ioparse("export", *captures, "--format", "parquet", "-o", f"{folder}/fleet/")


def assert_planted_answers(slowest, culprits, kernels, waits):
    """Each is the rows of one of QUERIES, as dictionaries."""
    assert slowest[0]["host"] == f"db{SLOW_HOST}"
    assert float(slowest[0]["times_usual"]) > 4.9 > 1.1 > float(slowest[1]["times_usual"])
    assert [(row["culprit"], row["hosts"]) for row in culprits] == [("backup", len(NOISY_HOSTS))]
    assert [row["kernel"] for row in kernels] == sorted(KERNELS)
    assert kernels[0]["requests"] == HOSTS // 2 * READS + 420 * len(NOISY_HOSTS)
    assert kernels[1]["requests"] == HOSTS // 2 * READS
    assert 2 <= float(kernels[1]["p99_ms"]) <= 2.4
    assert waits == []
