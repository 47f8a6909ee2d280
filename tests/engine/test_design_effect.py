"""Clusters affect only the bounds, and do so equally in the gate and in `certify`."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.simulation import COVERAGE, DEFAULT, ERROR_RATE, INCREASE, SINGLE_LOOK
from thresholdtrace.engine.certification.single_threshold import (
    certify_threshold,
    compute_effective_counts,
)
from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.counting.cumulative_counts import compute_cumulative_counts
from thresholdtrace.engine.gate import Limit, evaluate_policy
from thresholdtrace_schemas.columns import CategoricalColumn, Records
from thresholdtrace_schemas.types import CORRECT, UNLABELLED, WITHHELD, WRONG

pytestmark = pytest.mark.filterwarnings("error")

LIMITS = [Limit(COVERAGE, 0.3, [0, 1]), Limit(ERROR_RATE, 0.3, [1]), Limit(INCREASE, 0.05, [0, 1])]
SETTINGS = st.sampled_from([DEFAULT, SINGLE_LOOK])
ROWS = st.lists(
    st.tuples(
        st.integers(0, 4),
        st.sampled_from([CORRECT] * 6 + [WRONG, UNLABELLED]),
        st.integers(1, 4),
        st.integers(0, 1),
        st.integers(0, 40),
    ),
    min_size=1,
    max_size=80,
)
"""Each row is (score, label, repeats, group, cluster)."""


def build_records(rows):
    score, label, repeats, group, cluster = np.array(rows).T
    clusters = CategoricalColumn(*np.unique(cluster, return_inverse=True))
    return Records(
        score * 1.0, label.astype(np.uint8), repeats, CategoricalColumn("ab", group), clusters
    )


def run_gate(records, settings=DEFAULT, limits=LIMITS, threshold=2):
    before, after = (
        np.where(records.score >= value, records.label, WITHHELD) for value in (1, threshold)
    )
    change = Change(records, before, after, np.ones(2, bool), np.zeros(2, bool), False)
    return evaluate_policy(change, limits, settings)


def run_certify(records, settings=DEFAULT, limit=0.5, counts=None):
    request = {
        "max_error_rate": limit,
        "min_coverage": 0.1,
        "candidates": None,
        "cumulative_counts": counts,
    }
    return certify_threshold(records, ">=", settings=settings, **request)


def test_counts_equal_sized_clusters_as_one_record_each():
    records = build_records([(3, CORRECT, 5, 0, cluster) for cluster in range(20)])
    (clustered,) = run_gate(records, limits=[Limit(ERROR_RATE, 0.05)])
    (unclustered,) = run_gate(records._replace(cluster=None), limits=[Limit(ERROR_RATE, 0.05)])
    assert (unclustered.verdict, unclustered.denominator, unclustered.effective_count) == (
        "pass",
        100,
        None,
    )
    assert (clustered.verdict, clustered.denominator) == ("inconclusive", 100)
    assert clustered.effective_count == 20
    assert clustered.labels_needed == pytest.approx((92 - 20) * 5, abs=4)
    assert run_certify(records, limit=0.05).labels_needed == clustered.labels_needed


def test_applies_sampling_weight_to_rate_but_not_effective_count():
    unweighted = [(3, WRONG if index < 20 else CORRECT, 1, 0, index) for index in range(100)]
    weighted = [(4, CORRECT, 19, 0, 100 + index) for index in range(100)]
    (check,) = run_gate(build_records(unweighted + weighted), limits=[Limit(ERROR_RATE, 0.05)])
    assert check.observed == 20 / 2_000
    assert 100 < check.effective_count < 200


@given(ROWS, SETTINGS)
def test_treats_singleton_clusters_as_unclustered(rows, settings):
    records = build_records([(*row[:2], 1, row[3], index) for index, row in enumerate(rows)])
    unclustered = records._replace(cluster=None)
    outcomes = [outcome._replace(effective_count=None) for outcome in run_gate(records, settings)]
    assert outcomes == run_gate(unclustered, settings)
    assert run_certify(records, settings) == run_certify(unclustered, settings)


@given(ROWS, SETTINGS, st.sampled_from([2, 7, 10**12]))
def test_ignores_copies_within_cluster(rows, settings, copy_count):
    original, copied = (
        build_records([(*row[:2], repeats, row[3], index) for index, row in enumerate(rows)])
        for repeats in (1, copy_count)
    )
    for expected, check in zip(
        run_gate(original, settings), run_gate(copied, settings), strict=True
    ):
        if expected.observed is not None and (
            expected.baseline_denominator or expected.name != INCREASE
        ):
            assert (check.lower, check.upper) == pytest.approx((expected.lower, expected.upper))
    assert run_certify(copied, settings)[:3] == run_certify(original, settings)[:3]


@given(ROWS, SETTINGS)
def test_ignores_row_order_and_aggregation(rows, settings):
    expanded_rows = [(*row[:2], 1, *row[3:]) for row in rows for _ in range(row[2])]
    np.random.default_rng(0).shuffle(expanded_rows)
    aggregated, expanded = build_records(rows), build_records(expanded_rows)._replace(repeats=None)
    assert run_gate(expanded, settings) == run_gate(aggregated, settings)
    assert run_certify(expanded, settings) == run_certify(aggregated, settings)


@given(ROWS)
def test_returns_same_certificate_with_precomputed_counts(rows):
    for records in build_records(rows), build_records(rows)._replace(cluster=None):
        counts = compute_cumulative_counts(records, ">=")
        assert run_certify(records, counts=counts) == run_certify(records)


def compute_reference_effective_count(rows):
    """Apply the documented formula to the labelled `rows`."""
    sizes = Counter()
    for _, _, repeats, _, cluster in rows:
        sizes[cluster] += repeats
    total, max_size = sum(sizes.values()), max(sizes.values())

    def compute_design_effect(label):
        record_sizes = [sizes[row[4]] for row in rows if row[1] == label for _ in range(row[2])]
        smoothed = record_sizes + [max_size] * (3 * max_size)
        return max(np.mean(smoothed), sum(size**2 for size in sizes.values()) / total)

    rate = sum(row[2] for row in rows if row[1] == WRONG) / total
    return total / (
        (1 - rate) * compute_design_effect(WRONG) + rate * compute_design_effect(CORRECT)
    )


@given(ROWS)
def test_matches_reference_effective_count(rows):
    records = build_records(rows)
    counts, correct, wrong = compute_effective_counts(records, ">=")
    for threshold, effective_count in zip(counts.thresholds, correct + wrong, strict=True):
        labelled_rows = [row for row in rows if row[0] >= threshold and row[1] != UNLABELLED]
        total, in_group = run_gate(records, limits=LIMITS[1:2], threshold=threshold)
        assert effective_count == (total.effective_count or 0)
        for check, scope_rows in (
            (total, labelled_rows),
            (in_group, [row for row in labelled_rows if row[3] == 1]),
        ):
            if scope_rows:
                assert check.effective_count == pytest.approx(
                    compute_reference_effective_count(scope_rows)
                )
                assert check.effective_count <= len({row[4] for row in scope_rows}) + 1e-9


@pytest.mark.parametrize("settings", [DEFAULT, SINGLE_LOOK])
@pytest.mark.parametrize("has_clusters", [False, True])
def test_passes_gate_with_certified_threshold(settings, has_clusters):
    rng, certified_count = np.random.default_rng(0), 0
    for _ in range(60):
        score = rng.random(1_000)
        label = (rng.random(1_000) > 0.3 * (1 - score) ** 2).astype(np.uint8)
        cluster = (
            CategoricalColumn(range(2_000), rng.integers(2_000, size=1_000))
            if has_clusters
            else None
        )
        records = Records(score, label, cluster=cluster)
        if (threshold := run_certify(records, settings, 0.08).threshold) is not None:
            certified_count += 1
            assert (
                run_gate(records, settings, [Limit(ERROR_RATE, 0.08)], threshold)[0].verdict
                == "pass"
            )
    assert certified_count > 30
