"""Runs the files of examples/sql on DuckDB, and compares with counts of the raw records."""

import math
import operator
import random
from itertools import pairwise

import duckdb
import polars as pl
import pytest

import thresholdtrace
from tests.support.serving import ROOT

THRESHOLDS = [0.6, 0.8, 0.9]
RULES = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
SEGMENTS = ["de", "tr", None]
OPTIONS = {"group": "segment", "audited_at_random": True}
POLICY = {"min_coverage": 0.05, "max_error_rate": 0.4, "max_error_increase": 0, "per_group": True}

parametrize_query = pytest.mark.parametrize("query_name", ["by_score", "by_threshold"])
parametrize_rule = pytest.mark.parametrize("rule", RULES)


def generate_rows():
    """Return rows whose scores include each threshold, its adjacent floats, null and NaN."""
    rng = random.Random(0)
    edges = [
        math.nextafter(threshold, direction)
        for threshold in THRESHOLDS
        for direction in (0, threshold, 1)
    ]
    rows = []
    for _ in range(20_000):
        score = rng.choice([rng.random(), rng.choice([*edges, None, math.nan])])
        correct = rng.choices([True, False, None], [7, 1, 2])[0]
        rows.append((score, correct, rng.choice(SEGMENTS)))
    return rows


ROWS = generate_rows()


@pytest.fixture(scope="module")
def raw_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("raw") / "answers.parquet"
    pl.DataFrame(ROWS, ["score", "correct", "segment"], orient="row").write_parquet(file)
    return file


def read_query(query_name):
    return (ROOT / "examples" / "sql" / f"{query_name}.sql").read_text()


def aggregate_file(sql, source, output, score="score"):
    with duckdb.connect() as database:
        database.read_parquet(str(source)).select(
            f"{score} AS score, correct, segment"
        ).create_view("answers")
        database.execute(f"COPY ({sql}) TO '{output}'")
    return output


@pytest.fixture
def aggregate_raw(raw_file, tmp_path):
    """A function that runs the named query on `raw_file` and returns the output path."""
    return lambda name: aggregate_file(read_query(name), raw_file, tmp_path / "aggregated.parquet")


def select_rows(rows, rule, threshold):
    return [row for row in rows if row[0] is not None and RULES[rule](row[0], threshold)]


def count_labels(rows):
    labels = [correct for _, correct, _ in rows]
    return labels.count(True), labels.count(False)


def run_trace(file, **options):
    return thresholdtrace.trace(file, thresholds=THRESHOLDS, list_ids="none", **OPTIONS, **options)


@parametrize_query
@parametrize_rule
@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_matches_direct_count_after_aggregation(raw_file, tmp_path, query_name, rule, extension):
    result = run_trace(
        aggregate_file(read_query(query_name), raw_file, tmp_path / f"aggregated.{extension}"),
        rule=rule,
    )

    assert result["dataset"]["records"] == len(ROWS)
    assert result["dataset"]["unscored"] == sum(s is None or math.isnan(s) for s, _, _ in ROWS)
    assert result["dataset"]["unlabelled"] == sum(correct is None for _, correct, _ in ROWS)
    for transition, thresholds in zip(result["transitions"], pairwise(THRESHOLDS), strict=True):
        assert [part["group"] for part in transition["groups"]] == SEGMENTS
        by_group = [
            (part, [r for r in ROWS if r[2] == part["group"]]) for part in transition["groups"]
        ]
        for part, rows in [(transition, ROWS), *by_group]:
            for side, threshold in zip(("before", "after"), thresholds, strict=True):
                answered = select_rows(rows, rule, threshold)
                assert (part[side]["correct"], part[side]["wrong"]) == count_labels(answered)
                assert part[side]["coverage"] == len(answered) / len(rows)


@parametrize_query
@parametrize_rule
def test_preserves_gate_result(raw_file, aggregate_raw, query_name, rule):
    request = {"threshold": 0.9, "baseline_threshold": 0.8, "policy": POLICY, "rule": rule}
    aggregated, expected = (
        thresholdtrace.gate(file, list_ids="none", **request, **OPTIONS)
        for file in (aggregate_raw(query_name), raw_file)
    )
    for field in ("verdict", "selection", "checks", "transition"):
        assert aggregated[field] == expected[field]


def test_outputs_one_row_per_bucket_label_and_segment(aggregate_raw):
    aggregated = pl.read_parquet(aggregate_raw("by_threshold"))
    assert len(aggregated) == (2 * len(THRESHOLDS) + 2) * 3 * len(SEGMENTS)


def test_preserves_uniform_label_rate_in_buckets(raw_file, tmp_path):
    # Without the tied scores, the minimum score in a bucket differs for each label.
    untied = tmp_path / "untied.parquet"
    pl.read_parquet(raw_file).filter(pl.col("score").is_unique()).write_parquet(untied)
    result = run_trace(
        aggregate_file(read_query("by_threshold"), untied, tmp_path / "aggregated.parquet")
    )
    assert [notice["code"] for notice in result["notices"]] == ["unlabelled"]


def test_preserves_curve_when_aggregating_by_score(raw_file, aggregate_raw):
    aggregated = thresholdtrace.curve(aggregate_raw("by_score"), **OPTIONS)
    expected = thresholdtrace.curve(raw_file, **OPTIONS)
    for field in ("points", "worst_reversal"):
        assert aggregated[field] == expected[field]
    for field in ("aurc", "excess_aurc", "augrc", "auroc"):
        assert aggregated[field] == pytest.approx(expected[field], rel=1e-12)


@pytest.mark.parametrize(("rule", "sql_function"), [(">=", "MIN("), ("<=", "MAX(")])
def test_computes_exact_curve_points_from_buckets(raw_file, tmp_path, rule, sql_function):
    file = aggregate_file(
        read_query("by_threshold").replace("MIN(", sql_function),
        raw_file,
        tmp_path / "aggregated.parquet",
    )
    points = thresholdtrace.curve(file, rule=rule, **OPTIONS)["points"]
    assert len(points) == 2 * len(THRESHOLDS) + 1
    for point in points:
        answered = select_rows(ROWS, rule, point["threshold"])
        assert (point["correct"], point["wrong"]) == count_labels(answered)


@parametrize_query
def test_preserves_certify_result_for_fixed_candidates(raw_file, aggregate_raw, query_name):
    aggregated, expected = (
        thresholdtrace.certify(file, max_error_rate=0.15, candidates=THRESHOLDS, **OPTIONS)
        for file in (aggregate_raw(query_name), raw_file)
    )
    assert expected["passed"]
    assert aggregated["selection"] == expected["selection"]


@parametrize_query
def test_preserves_float32_decimals_only_when_cast_to_string(tmp_path, query_name):
    source = tmp_path / "float32.parquet"
    columns = {"score": pl.Series([0.9], dtype=pl.Float32), "correct": [True], "segment": ["de"]}
    pl.DataFrame(columns).write_parquet(source)
    widened = aggregate_file(read_query(query_name), source, tmp_path / "widened.parquet")
    via_text = aggregate_file(
        read_query(query_name), source, tmp_path / "via_text.parquet", "CAST(score AS STRING)"
    )

    counts = [
        run_trace(file)["transitions"][1]["after"]["count"] for file in (source, via_text, widened)
    ]

    assert counts == [1, 1, 0]


@pytest.mark.parametrize("query_name", ["by_score", "by_table"])
@parametrize_rule
def test_preserves_gate_result_for_threshold_tables(raw_file, aggregate_raw, query_name, rule):
    request = {
        "baseline_threshold": {"default": 0.8, "de": 0.8, "tr": 0.9},
        "threshold": {"default": 0.8, "de": 0.9, "tr": 0.6},
    }
    aggregated, expected = (
        thresholdtrace.gate(file, policy=POLICY, rule=rule, list_ids="none", **request, **OPTIONS)
        for file in (aggregate_raw(query_name), raw_file)
    )
    assert expected["transition"]["reason"] == "removed_and_added"
    for field in ("verdict", "selection", "checks", "transition"):
        assert aggregated[field] == expected[field]
