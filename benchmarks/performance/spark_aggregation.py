"""Aggregates synthetic records on local Spark with examples/sql, and compares with raw counts.

Needs Java and pyspark, which the project does not otherwise use; see docs/scale.md.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from pyspark.sql import SparkSession

import thresholdtrace

SQL_DIRECTORY = Path(__file__).parents[2] / "examples" / "sql"
THRESHOLDS = (0.6, 0.8, 0.9)
RULES = (">=", ">", "<=", "<")

# Four decimals put thousands of records exactly on each threshold, where the rules differ.
SYNTHETIC_QUERY = """
SELECT
    CASE WHEN draw < 0.01 THEN NULL WHEN draw < 0.011 THEN DOUBLE('NaN') ELSE score END AS score,
    CASE WHEN audit < 0.9 THEN noise < 0.5 + score / 2 END AS correct,
    CASE id % 4 WHEN 0 THEN 'de' WHEN 1 THEN 'en' WHEN 2 THEN 'tr' END AS segment
FROM (
    SELECT id, FLOOR(RAND(1) * 10000) / 1e4 AS score, RAND(2) AS draw, RAND(3) AS audit,
        RAND(4) AS noise
    FROM RANGE(0, {rows}, 1, 8)
)
"""


def start_spark(directory):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.local.dir": str(directory / "scratch"),
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.warehouse.dir": str(directory / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


@contextmanager
def print_duration(label):
    start = time.perf_counter()
    yield
    print(f"{label}: {time.perf_counter() - start:.2f} s", flush=True)


def count_raw_rows(spark):
    """Return (count, wrong, coverage) by (rule, threshold, scope), without aggregating first."""
    cases = list(product(RULES, THRESHOLDS))
    columns = [
        f"COUNT_IF(NOT ISNAN(score) AND score {rule} {threshold}e0 AND {label})"
        for rule, threshold in cases
        for label in ("correct IS NOT NULL", "NOT correct", "TRUE")
    ]
    query = f"SELECT segment, COUNT(*), {', '.join(columns)} FROM answers GROUP BY segment"
    totals = {("group", segment): counts for segment, *counts in spark.sql(query).collect()}
    totals["all"] = [sum(column) for column in zip(*totals.values(), strict=True)]
    statistics = {}
    for scope, (records, *counts) in totals.items():
        for index, case in enumerate(cases):
            count, wrong, answered = counts[3 * index : 3 * index + 3]
            statistics[*case, scope] = count, wrong, answered / records
    return statistics


def count_with_trace(file):
    """Return the statistics of `count_raw_rows`, from a trace of the aggregated `file`."""
    statistics = {}
    for rule in RULES:
        result = thresholdtrace.trace(
            file,
            thresholds=list(THRESHOLDS),
            rule=rule,
            group="segment",
            audited_at_random=True,
            list_ids="none",
        )
        for transition in result["transitions"]:
            parts = {("group", part["group"]): part for part in transition["groups"]}
            parts["all"] = transition
            for (scope, part), side in product(parts.items(), ("before", "after")):
                selection = part[side]
                key = rule, selection["threshold"], scope
                statistics[key] = selection["count"], selection["wrong"], selection["coverage"]
    return statistics


def compare_counts(spark, directory, row_count):
    print(f"Spark {spark.version}, {row_count:,} synthetic rows")
    with print_duration("write them as Parquet"):
        spark.sql(SYNTHETIC_QUERY.format(rows=row_count)).write.parquet(str(directory / "answers"))
    spark.read.parquet(str(directory / "answers")).createOrReplaceTempView("answers")
    with print_duration("direct count"):
        expected = count_raw_rows(spark)
    for rule, threshold in product(RULES, THRESHOLDS):
        count, wrong, coverage = expected[rule, threshold, "all"]
        print(f"  {rule:2} {threshold}: {wrong:,} wrong of {count:,}, coverage {coverage:.4%}")
    all_equal = True
    for query_file in (SQL_DIRECTORY / "by_score.sql", SQL_DIRECTORY / "by_threshold.sql"):
        output = directory / query_file.stem
        with print_duration(f"{query_file.name}: aggregate"):
            spark.sql(query_file.read_text()).coalesce(1).write.parquet(str(output))
        (file,) = output.glob("*.parquet")
        print(f"  {spark.read.parquet(str(file)).count():,} rows, {file.stat().st_size:,} bytes")
        actual = count_with_trace(file)
        equal_count = sum(actual.get(key) == statistics for key, statistics in expected.items())
        print(f"  {equal_count} of {len(expected)} selections equal the direct count")
        all_equal &= actual == expected
    return all_equal


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    row_count = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as directory, start_spark(Path(directory)) as spark:
        return 0 if compare_counts(spark, Path(directory), row_count) else 1


if __name__ == "__main__":
    sys.exit(main())
