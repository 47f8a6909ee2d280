"""Detection of labels that were not sampled at one rate."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import hypergeom

from tests.support import simulation
from thresholdtrace.engine.inference.label_sampling import (
    LabelRateDeviation,
    _compute_log_p_values,
    detect_uneven_sampling,
)
from thresholdtrace_schemas.columns import CategoricalColumn, Records
from thresholdtrace_schemas.types import CORRECT, UNLABELLED, WRONG

pytestmark = pytest.mark.filterwarnings("error")


def build_records(parts):
    """Each of `parts` is (score, group code, labelled count, selected count)."""
    rows = [
        (score, group, label, repeats)
        for score, group, labelled, selected in parts
        for label, repeats in ((WRONG, labelled), (UNLABELLED, selected - labelled))
        if repeats
    ]
    score, group, label, repeats = np.array(rows, object).reshape(-1, 4).T
    groups = CategoricalColumn("abcd", group.astype(np.int64))
    return Records(score.astype(float), label.astype(np.uint8), repeats.astype(np.int64), groups)


def detect_in_records(records, rule=">="):
    return detect_uneven_sampling(records, rule, np.ones(len(records.score), bool))


def detect_in_scores(scores, rule=">="):
    """`scores` maps each score to its labelled and selected counts."""
    parts = [(score, 0, *counts) for score, counts in scores.items()]
    return detect_in_records(build_records(parts)._replace(group=None), rule)


@pytest.mark.parametrize(
    "scores",
    [
        {},
        {0.9: (0, 500), 0.3: (0, 500)},
        {0.9: (500, 500), 0.3: (500, 500)},
        {0.9: (30, 3_000)},
        {0.9: (30, 300), 0.3: (280, 3_000)},
        {0.9: (3, 3), 0.3: (0, 3)},
        {0.9: (10**13, 10**14), 0.3: (9 * 10**13 + 10**7, 9 * 10**14)},
        {0.9: (10**14, 10**14), 0.3: (9 * 10**14 - 1, 9 * 10**14)},
    ],
)
def test_accepts_labels_without_significant_deviation(scores):
    assert detect_in_scores(scores) is None


def test_reports_unlabelled_range_with_counts():
    deviation = detect_in_scores({0.9: (300, 300), 0.4: (0, 1_000), 0.3: (0, 2_000)})
    assert deviation == LabelRateDeviation(None, (0.3, 0.4), 0, 3_000, 300, 300)


def test_detects_narrow_gap_in_large_audit():
    scores = {0.9: (4_300, 43_000), 0.5: (0, 300), 0.1: (5_700, 57_000)}
    assert detect_in_scores(scores)[:4] == (None, (0.5, 0.5), 0, 300)


def test_orders_range_ascending_when_lower_scores_are_better():
    assert detect_in_scores({1.0: (50, 100), 2.0: (0, 100), 3.0: (0, 100)}, "<=").scores == (2, 3)


def test_ignores_unselected_records():
    records = build_records([(0.9, 0, 30, 300), (0.3, 1, 0, 3_000)])
    assert detect_in_records(records)
    assert detect_uneven_sampling(records, ">=", records.score > 0.5) is None


def test_keeps_precision_at_huge_counts():
    assert detect_in_scores({0.9: (10**13, 10**14), 0.3: (9 * 10**13 + 2 * 10**8, 9 * 10**14)})


def test_reports_unlabelled_group_and_ignores_unselected_group():
    audited = [(0.9, 1, 100, 500), (0.9, 2, 100, 500)]
    assert detect_in_records(build_records([*audited, (0.9, 3, 0, 200)])) == (
        3,
        None,
        0,
        200,
        200,
        1_000,
    )
    assert detect_in_records(build_records([*audited, (0.9, 3, 40, 200)])) is None


def test_counts_sampling_weight_once():
    label = np.tile([CORRECT, UNLABELLED], 200).astype(np.uint8)
    repeats = np.where((np.arange(400) < 200) & (label == CORRECT), 50, 1)
    records = Records(np.arange(400.0), label, repeats)
    assert detect_in_records(records)
    clustered = records._replace(cluster=CategoricalColumn(range(400), np.arange(400)))
    assert detect_in_records(clustered) is None


def test_rejects_cluster_audits_only_if_uneven():
    rng = np.random.default_rng(0)
    assert (
        simulation.simulate_audits(rng, 500, np.full(100, 0.2), group_count=4, cluster_size=10)
        <= 0.004
    )
    assert simulation.simulate_audits(rng, 20, np.repeat([0.8, 0], 50), cluster_size=10) == 1


def test_ignores_row_order_and_aggregation_with_clusters():
    rng = np.random.default_rng(0)
    score, group, cluster, repeats = rng.integers([0, 0, 0, 1], [3, 2, 400, 4], (2_000, 4)).T
    label = np.where(rng.random(2_000) < 0.2 + 0.3 * score, CORRECT, UNLABELLED).astype(np.uint8)

    def detect_in_rows(rows, repeats):
        groups = CategoricalColumn("ab", group[rows])
        clusters = CategoricalColumn(range(400), cluster[rows])
        return detect_in_records(Records(score[rows] * 1.0, label[rows], repeats, groups, clusters))

    deviation = detect_in_rows(slice(None), repeats)
    assert deviation.selected + deviation.selected_elsewhere == len(set(cluster))
    assert detect_in_rows(rng.permutation(np.arange(2_000).repeat(repeats)), None) == deviation


@pytest.mark.parametrize(("record_count", "label_count"), [(12, 5), (60, 1), (60, 58), (400, 90)])
def test_approximates_exact_hypergeometric_tail(record_count, label_count):
    sizes, observed = np.mgrid[: record_count + 1, : label_count + 1].reshape(2, -1)
    is_possible = (observed <= sizes) & (label_count - observed <= record_count - sizes)
    sizes, observed = sizes[is_possible][::7], observed[is_possible][::7]
    distribution = hypergeom(record_count, label_count, sizes)
    exact = np.minimum(distribution.cdf(observed), distribution.sf(observed - 1))
    ratio = np.exp(_compute_log_p_values(observed, sizes, label_count, record_count)) / exact
    assert ratio.min() > 0.98
    assert ratio[exact < 0.001].max(initial=1) < 1.1


def test_bounds_false_positive_rate_over_all_label_assignments():
    record_count, label_count = 42, 3
    score, rejections = np.arange(record_count) * -1.0, 0
    group = CategoricalColumn(range(9), np.arange(record_count) % 9)
    for labelled_rows in itertools.combinations(range(record_count), label_count):
        label = np.full(record_count, UNLABELLED, np.uint8)
        label[list(labelled_rows)] = CORRECT
        rejections += detect_in_records(Records(score, label, None, group)) is not None
    assert 0 < rejections <= 0.001 * math.comb(record_count, label_count)


@pytest.mark.parametrize(("rate", "score_count", "group_count"), [(0.02, None, 50), (0.5, 7, 3)])
def test_bounds_false_positive_rate_for_even_audits(rate, score_count, group_count):
    rng = np.random.default_rng(0)
    assert (
        simulation.simulate_audits(rng, 2_000, np.full(500, rate), score_count, group_count)
        <= 0.003
    )


@pytest.mark.parametrize("name", simulation.build_uneven_designs(1))
def test_detects_uneven_audits(name):
    label_rates, group_count = simulation.build_uneven_designs(5_000)[name]
    assert (
        simulation.simulate_audits(
            np.random.default_rng(0), 50, label_rates, group_count=group_count
        )
        >= 0.9
    )
