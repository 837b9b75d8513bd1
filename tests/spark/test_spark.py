"""Runs the queries of docs/fleet.md on a local Spark."""
import json
import os
import pathlib

import support
from support import fleets

DRIVER = """
import json, sys
from pyspark.sql import SparkSession
opening, queries = json.load(sys.stdin)
spark = (SparkSession.builder.master("local[1]").config("spark.ui.enabled", False)
         .config("spark.driver.host", "127.0.0.1").config("spark.sql.shuffle.partitions", 1).getOrCreate())
for statement in opening.split(";")[:-1]:
    spark.sql(statement)
print(json.dumps([[row.asDict() for row in spark.sql(query).collect()] for query in queries], default=str))
"""
SUMS = "SELECT count(*) n, sum(sector) sectors, sum(total_ns) ns, count(time_of_day) times FROM real"


def test_the_manuals_queries_run_on_spark(tmp_path):
    prefix = pathlib.Path(os.environ["SPARK_PREFIX"])
    fleets.export_fleet(tmp_path)
    sample = support.ROOT / "samples/incident"
    support.ioparse("export", sample, "--format", "parquet", "-o", tmp_path / "real.parquet")
    opening = fleets.OPENINGS["spark"] + "CREATE TEMPORARY VIEW real USING parquet OPTIONS (path 'real.parquet');"
    done = support.run(prefix / "bin/python", "-c", DRIVER, input=json.dumps([opening, [*fleets.QUERIES, SUMS]]),
                       env={**os.environ, "JAVA_HOME": str(prefix / "lib/jvm"), "SPARK_LOCAL_IP": "127.0.0.1"},
                       cwd=tmp_path, timeout=1800)
    *answers, (sums,) = json.loads(done.stdout.splitlines()[-1])
    fleets.assert_planted_answers(*answers)
    rows = support.view_json("requests", sample)["requests"]
    assert sums == dict(n=len(rows), times=len(rows), sectors=sum(row["sector"] for row in rows),
                        ns=sum(row["total_ns"] or 0 for row in rows))
