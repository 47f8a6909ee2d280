import itertools
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import reference
from tests.support.cases import EXAMPLE_RECORDS, build_repeated_records, parse_records
from tests.support.real_data import HALUEVAL, IMAGENET, LLM11, needs_data
from thresholdtrace import curve, trace

AREAS = ("aurc", "excess_aurc", "augrc", "auroc")


def test_computes_curve_of_example_records():
    result = curve(EXAMPLE_RECORDS)
    assert [result[area] for area in AREAS] == pytest.approx(
        [2201 / 6720, 251 / 1120, 23 / 128, 8 / 15]
    )
    assert (
        result["worst_reversal"]
        == trace(EXAMPLE_RECORDS, [0.8, 0.9], list_ids="none")["transitions"][0]
    )
    assert [point["wrong"] for point in result["points"]] == [0, 1, 1, 1, 2, 2, 3, 3]


def test_merges_tied_scores_in_any_order():
    for rows in itertools.permutations(parse_records("A(.9,1) B(.9,1) C(.9,0) D(.9,0)")):
        result = curve(rows)
        assert (len(result["points"]), result["aurc"], result["auroc"]) == (1, 0.5, 0.5)


def test_keeps_endpoints_and_metrics_when_downsampling():
    downsampled, full = curve(EXAMPLE_RECORDS, max_points=3), curve(EXAMPLE_RECORDS)
    assert [point["threshold"] for point in downsampled.pop("points")] == [0.95, 0.8, 0.6]
    assert reference.omit_keys(downsampled, "request") == reference.omit_keys(
        full, "points", "request"
    )


def test_returns_undefined_metrics_without_scores():
    result = curve(parse_records("A(-,1)"), error_rates=[1], coverages=[0])
    assert result["points"] == [] and [result[area] for area in AREAS] == [None] * 4
    lookups = result["coverage_at_error_rate"] + result["error_rate_at_coverage"]
    assert [lookup["selection"] for lookup in lookups] == [None, None]


def test_reads_target_as_shortest_decimal():
    targets = [0.3333333333333333, 0.33333333333333337]
    lookups = curve(build_repeated_records(1, 2, 1), error_rates=targets)["coverage_at_error_rate"]
    assert [lookup["selection"] is not None for lookup in lookups] == [False, True]


def test_finds_reversal_below_float_precision():
    rows = build_repeated_records(0.9, 10**14, 10**14 + 1) + build_repeated_records(0.5, 1, 1)
    assert curve(rows)["worst_reversal"]["direction"] == "rises"


@pytest.mark.parametrize(("correct", "wrong"), [(3, 5000), (5000, 3), (200_000, 300_000)])
def test_computes_optimal_aurc_for_large_counts(correct, wrong):
    optimal_aurc = np.mean(
        np.maximum(np.arange(1 - correct, wrong + 1), 0) / np.arange(1, correct + wrong + 1)
    )
    result = curve(build_repeated_records(1, correct, wrong))
    assert result["aurc"] - result["excess_aurc"] == pytest.approx(optimal_aurc, abs=1e-13)


proportions = st.sampled_from([0, 0.05, 0.25, 1 / 3, 0.5, 0.7, 1])


@settings(max_examples=300)
@given(reference.record_list_fields(), st.sampled_from([">=", "<="]), proportions, proportions)
def test_matches_brute_force_points_lookups_and_reversal(rows, rule, target, min_coverage):
    options = {"error_rates": [target], "coverages": [target], "min_coverage": min_coverage}
    result = curve(rows, rule=rule, audited_at_random=True, **options)
    scores = sorted({row["score"] for row in rows} - {None}, reverse=rule == ">=")
    rate = {
        score: reference.compute_rate(reference.select_records(rows, rule, score))
        for score in scores
    }
    coverage = {
        score: Fraction(
            reference.count_records(reference.select_records(rows, rule, score)),
            reference.count_records(rows),
        )
        for score in scores
    }
    assert result["points"] == [reference.build_selection(rows, rule, score) for score in scores]

    within = [
        score
        for score in scores
        if rate[score] is not None and rate[score] <= Fraction(str(target))
    ]
    covering = [score for score in scores if coverage[score] >= Fraction(str(target))]
    for name, matching_scores in (
        ("coverage_at_error_rate", within[::-1]),
        ("error_rate_at_coverage", covering),
    ):
        expected = (
            reference.build_selection(rows, rule, matching_scores[0]) if matching_scores else None
        )
        assert result[name] == [{"target": target, "selection": expected}]

    eligible_scores = [
        score
        for score in scores
        if rate[score] is not None and coverage[score] >= Fraction(str(min_coverage))
    ]
    reversals = [
        (rate[strict] - rate[loose], coverage[loose], coverage[strict], loose, strict)
        for strict, loose in itertools.combinations(eligible_scores, 2)
        if rate[strict] > rate[loose]
    ]
    reversal = result["worst_reversal"]
    assert (reversal and (reversal["before"]["threshold"], reversal["after"]["threshold"])) == (
        max(reversals)[3:] if reversals else None
    )


@given(reference.record_list_fields(most_repeats=3))
def test_matches_brute_force_areas(rows):
    result = curve(rows, audited_at_random=True)
    rows = reference.filter_labelled(reference.select_records(rows, ">=", -9))
    rows = [row | {"repeats": 1} for row in rows for _ in range(row.get("repeats", 1))]
    if not rows:
        assert result["aurc"] is None
        return
    wrong_rows, total = reference.filter_wrong(rows), len(rows)
    correct_rows = [row for row in rows if row["correct"]]
    aurc = (
        sum(
            reference.compute_rate(reference.select_records(rows, ">=", row["score"]))
            for row in rows
        )
        / total
    )
    optimal_aurc = (
        sum(Fraction(max(count - len(correct_rows), 0), count) for count in range(1, total + 1))
        / total
    )
    selections = [
        reference.select_records(rows, ">=", score)
        for score in sorted({9, *(row["score"] for row in rows)})
    ][::-1]
    augrc = np.trapezoid(
        [len(reference.filter_wrong(selection)) / total for selection in selections],
        [len(selection) / total for selection in selections],
    )
    pair_ranks = [
        (correct["score"] > wrong["score"]) + (correct["score"] == wrong["score"]) / 2
        for correct in correct_rows
        for wrong in wrong_rows
    ]
    expected = [
        float(aurc),
        float(aurc - optimal_aurc),
        augrc,
        np.mean(pair_ranks) if pair_ranks else None,
    ]
    assert [result[area] for area in AREAS] == pytest.approx(expected)


@needs_data
@pytest.mark.parametrize(
    ("path", "score", "correct"),
    [
        (IMAGENET, pl.col("confidence"), pl.col("true_label") == pl.col("pred_label")),
        (LLM11, pl.col("stated_confidence"), pl.col("correct")),
        (HALUEVAL, -pl.col("mean_entropy"), pl.col("is_hallucination") == 0),
    ],
    ids=["imagenet", "llm11", "halueval"],
)
def test_matches_scikit_learn_on_real_data(path, score, correct):
    from sklearn.metrics import confusion_matrix_at_thresholds, roc_auc_score

    frame = pl.read_csv(path, infer_schema_length=None, null_values="NA")
    frame = frame.select(score=score, correct=correct).drop_nulls()
    columns = frame["correct"].to_numpy(), frame["score"].to_numpy()
    _, false_positives, _, true_positives, thresholds = confusion_matrix_at_thresholds(*columns)
    expected_counts = dict(
        zip(
            thresholds,
            zip(false_positives, true_positives + false_positives, strict=True),
            strict=True,
        )
    )
    result = curve(frame, max_points=1000)
    assert len(result["points"]) == min(len(expected_counts), 1000)
    assert all(
        (point["wrong"], point["count"]) == expected_counts[point["threshold"]]
        for point in result["points"]
    )
    assert result["auroc"] == pytest.approx(roc_auc_score(*columns), abs=1e-12)
