"""Table certification: small examples, reference implementations, invariants and simulation."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import binom

from tests.support.real_data import needs_data
from tests.support.table_baselines import run_sgr_per_group, run_sgr_pooled
from tests.support.table_populations import (
    build_flat_population,
    build_ranked_population,
    certify_common_threshold,
    certify_table,
    fit_table_in_sample,
    load_public_populations,
    run_certification,
)
from thresholdtrace.engine.certification import (
    TableCounts,
    certify_per_group,
    certify_total,
    is_certified,
    logistic_model,
)
from thresholdtrace.engine.certification.certificate import build_table_request
from thresholdtrace.engine.certification.data_split import split_records
from thresholdtrace.engine.certification.held_out_test import evaluate_fitted_tables
from thresholdtrace.engine.certification.single_threshold import certify_threshold
from thresholdtrace.engine.certification.sort_keys import encode_scores
from thresholdtrace.engine.certification.table_family import fit_family
from thresholdtrace.engine.inference.evidence import TestSettings, compute_log_critical_value
from thresholdtrace_schemas.columns import CategoricalColumn, Records
from thresholdtrace_schemas.types import CORRECT, UNLABELLED, WRONG

pytestmark = pytest.mark.filterwarnings("error")
both_modes = pytest.mark.parametrize("mode", [certify_total, certify_per_group])
both_settings = pytest.mark.parametrize("single_look", [False, True])

DEFAULT = TestSettings(0.95, False)
LIMIT = 0.08
SMOOTH = build_ranked_population("smooth", LIMIT, np.ones(4), seed=7)
TIED = build_ranked_population("tied", LIMIT, np.ones(4), seed=7, score_count=6)


def build_records(*ties):
    """Each of `ties` is (group, score, correct, wrong), with an optional unlabelled count."""
    rows = [
        (group, score, label, count)
        for group, score, *counts in ties
        for label, count in zip((CORRECT, WRONG, UNLABELLED), counts, strict=False)
        if count
    ]
    group, score, label, repeats = zip(*rows, strict=True)
    names = sorted(set(group), key=lambda name: (name is None, name))
    groups = CategoricalColumn(names, np.array([names.index(name) for name in group]))
    return Records(np.array(score, float), np.array(label, np.uint8), np.array(repeats), groups)


def add_clusters(records, codes):
    return records._replace(cluster=CategoricalColumn(range(codes.max() + 1), codes))


def count_selected(records, thresholds):
    selected = records.score >= np.array(thresholds, float)[records.group.codes]
    masks = selected, selected & (records.label != UNLABELLED), selected & (records.label == WRONG)
    return TableCounts(*map(records.count_records, masks))


def draw_sample(population, seed, size=1_500):
    return population.draw(np.random.default_rng(seed), size)


# Small examples

LOW_AND_HIGH_ERROR_GROUPS = build_records(
    ("clean", 0.9, 1_000, 0),
    ("clean", 0.5, 1_000, 0),
    ("dirty", 0.9, 850, 150),
    ("dirty", 0.5, 300, 700),
)


@both_settings
def test_enables_group_above_limit_if_total_is_within_limit(single_look):
    certificate = run_certification(
        certify_total, LOW_AND_HIGH_ERROR_GROUPS, 0.1, single_look=single_look
    )
    assert (certificate.verdict, certificate.cause, certificate.thresholds) == (
        "pass",
        "certified",
        [0.5, 0.9],
    )
    assert certificate.nearest == (3_000, 3_000, 150)


@both_settings
def test_disables_group_above_limit_in_per_group_mode(single_look):
    certificate = run_certification(
        certify_per_group, LOW_AND_HIGH_ERROR_GROUPS, 0.1, single_look=single_look
    )
    assert (certificate.thresholds, certificate.default) == ([0.5, None], None)
    assert certificate.nearest == (2_000, 2_000, 0)


@pytest.mark.parametrize(("size", "expected"), [(71, [None, 0.5]), (72, [0.5, 0.5])])
def test_divides_alpha_between_two_groups(size, expected):
    # 0.95 ** 72 is the first power below 0.025.
    records = build_records(("a", 0.5, size, 0), ("b", 0.5, 1_000, 0))
    assert (
        run_certification(certify_per_group, records, 0.05, single_look=True).thresholds == expected
    )


def test_excludes_untestable_groups_from_alpha_correction():
    records = build_records(
        ("a", 0.5, 59, 0), *((f"small {index}", 0.5, 58, 0) for index in range(9))
    )
    certificate = run_certification(certify_per_group, records, 0.05, single_look=True)
    assert certificate.thresholds == [0.5] + [None] * 9


@both_modes
def test_uses_null_group_threshold_as_default(mode):
    records = build_records(("a", 0.9, 500, 500), (None, 0.7, 1_000, 0), (None, 0.2, 0, 1_000))
    certificate = run_certification(mode, records, 0.1)
    assert certificate.thresholds == [None, 0.7]
    assert certificate.default == 0.7


def test_applies_default_to_group_without_labels():
    records = build_records(
        ("a", 0.9, 500, 500), ("new", 0.8, 0, 0, 5), (None, 0.7, 1_000, 0), (None, 0.2, 0, 1_000)
    )
    certificate = run_certification(certify_total, records, 0.1)
    assert (certificate.thresholds, certificate.nearest) == ([None, 0.7, 0.7], (1_005, 1_000, 0))


@both_modes
@pytest.mark.parametrize(
    ("min_coverage", "verdict"), [(0.49, "pass"), (0.5, "pass"), (0.5001, "inconclusive")]
)
def test_includes_unscored_and_unlabelled_records_in_coverage(mode, min_coverage, verdict):
    records = build_records(("a", 0.9, 400, 0, 600), ("b", np.nan, 0, 0, 1_000))
    certificate = run_certification(mode, records, 0.1, min_coverage=min_coverage)
    assert (certificate.verdict, certificate.nearest) == (verdict, (1_000, 400, 0))
    if verdict != "pass":
        assert (certificate.cause, certificate.without_min_coverage) == (
            "coverage_unreached",
            (1_000, 400, 0),
        )


@both_modes
@both_settings
@pytest.mark.parametrize(
    ("ties", "min_coverage", "verdict", "cause"),
    [
        ([("a", np.nan, 0, 0, 500)], 0, "inconclusive", "no_scores"),
        ([("a", np.nan, 0, 0, 500)], 0.5, "fail", "no_scores"),
        ([("a", 0.9, 100, 0), ("b", np.nan, 0, 0, 900)], 0.5, "fail", "coverage_too_low"),
        ([("a", 0.9, 0, 0, 500)], 0, "inconclusive", "too_few_labels"),
        ([("a", 0.9, 10, 0), ("b", 0.9, 10, 0)], 0, "inconclusive", "too_few_labels"),
        ([("a", 0.9, 88, 12), ("b", 0.9, 88, 12)], 0.5, "inconclusive", "too_few_labels"),
        ([("a", 0.9, 700, 300), ("b", 0.9, 700, 300)], 0.05, "fail", "errors_too_high"),
        ([("a", 0.9, 500, 500), ("b", 0.9, 1_000, 0)], 0.8, "fail", "errors_too_high"),
        # Every single threshold is significantly above the limit, but b alone may not be.
        ([("a", 0.9, 500, 500), ("b", 0.9, 180, 20)], 0.05, "inconclusive", "too_few_labels"),
    ],
)
def test_reports_cause_when_nothing_is_certified(
    mode, single_look, ties, min_coverage, verdict, cause
):
    certificate = run_certification(
        mode, build_records(*ties), 0.1, min_coverage=min_coverage, single_look=single_look
    )
    assert (certificate.verdict, certificate.cause, certificate.thresholds) == (
        verdict,
        cause,
        None,
    )


@both_modes
def test_does_not_pass_on_clusters_of_copies(mode):
    records = build_records(("a", 0.9, 1_000, 0), ("b", 0.9, 1_000, 0))
    assert run_certification(mode, records, 0.1).verdict == "pass"
    assert (
        run_certification(mode, add_clusters(records, np.arange(2)), 0.1).verdict == "inconclusive"
    )


@both_modes
def test_does_not_fail_on_clusters_of_copies(mode):
    records = build_records(("a", 0.9, 0, 1_000), ("b", 0.9, 0, 1_000))
    assert run_certification(mode, records, 0.5).verdict == "fail"
    assert (
        run_certification(mode, add_clusters(records, np.arange(2)), 0.5).verdict == "inconclusive"
    )


@both_modes
@both_settings
def test_passes_at_min_label_count_with_zero_errors(mode, single_look):
    min_count = run_certification(
        mode, build_records(("a", 0.9, 1, 0)), 0.05, single_look=single_look
    ).min_label_count
    for size, verdict in (min_count, "pass"), (min_count // 2, "inconclusive"):
        records = build_records(("a", 0.9, size, 0))
        assert run_certification(mode, records, 0.05, single_look=single_look).verdict == verdict


@both_modes
def test_estimates_sufficient_and_moderate_labels_needed(mode):
    def build_scaled_records(scale):
        return build_records(
            ("a", 0.9, 186 * scale, 14 * scale), ("b", 0.9, 100 * scale, 100 * scale)
        )

    certificate = run_certification(mode, build_scaled_records(1), 0.1)
    assert certificate.nearest == (200, 200, 14)
    assert 200 < certificate.labels_needed < 10_000
    assert (
        run_certification(
            mode, build_scaled_records(1 + certificate.labels_needed // 200), 0.1
        ).verdict
        == "pass"
    )


@both_modes
def test_supports_repeats_totalling_one_quadrillion(mode):
    count = 10**15 // 4
    records = build_records(
        ("a", 0.9, count, 0),
        ("a", 0.1, 0, count),
        ("b", 0.9, count, count // 10),
        ("c", 0.9, 0, count // 2),
    )
    assert run_certification(mode, records, 0.1).nearest == (2 * count + count // 10,) * 2 + (
        count // 10,
    )


# Reference implementations


@both_settings
def test_matches_single_threshold_per_group_at_corrected_alpha(single_look):
    records = draw_sample(SMOOTH, 0, 8_000)
    options = {"max_error_rate": LIMIT, "min_coverage": 0, "candidates": None}
    expected = [
        certify_threshold(
            records.take(records.group.codes == group),
            ">=",
            settings=TestSettings(1 - 0.05 / 4, single_look),
            **options,
        )
        for group in range(4)
    ]
    certificate = run_certification(certify_per_group, records, LIMIT, single_look=single_look)
    assert certificate.thresholds == [single.threshold for single in expected]
    assert len(set(certificate.thresholds)) > 2


@pytest.mark.parametrize(
    ("population", "seed"),
    list(product([SMOOTH, TIED], range(3))),
    ids=lambda value: getattr(value, "name", value),
)
def test_builds_nested_tables_that_pass_in_fixed_sequence(population, seed):
    request = build_table_request(
        draw_sample(population, seed, 400), ">=", 0.2, TestSettings(0.95, True), 0, None
    )
    records = request.records
    training, held_out = split_records(records)
    family = fit_family(training, records.group)
    tested = evaluate_fitted_tables(request, family, training, held_out)
    selections = np.array(
        [
            records.score <= family.build_table(cutoff)[records.group.codes]
            for cutoff in tested.thresholds
        ]
    )
    assert (selections[:-1] <= selections[1:]).all()
    assert selections.sum(1).tolist() == tested.answered.tolist()

    def run_binomial_test(counts, alpha):
        wrong = selections @ (counts * (records.label == WRONG))
        return binom.cdf(wrong, selections @ counts, 0.2) < alpha

    on_held_out = run_binomial_test(held_out, 0.04)
    on_all = run_binomial_test(np.ones_like(held_out), 0.05)
    first = np.flatnonzero(tested.passes)[0]
    in_sequence = np.logical_and.accumulate(on_held_out[first:])
    assert tested.passes[first:].tolist() == (in_sequence & on_all[first:]).tolist()


def test_stops_fixed_sequence_at_first_failure():
    records = encode_scores(
        build_records(("a", 0.9, 1_000, 0), ("a", 0.5, 0, 200), ("a", 0.1, 2_000, 0)), ">="
    )
    request = build_table_request(records, "<=", 0.1, DEFAULT, 0, None)
    training, held_out = split_records(records)
    # A model that predicts no errors at the best score, and only errors at the others.
    family = fit_family(training._replace(wrong=training.sort_key > -0.9), records.group)
    tested = evaluate_fitted_tables(request, family, training, held_out)
    assert tested.passes.tolist() == [True, False, False]


def test_converges_to_per_group_regression_for_large_samples():
    rng = np.random.default_rng(0)
    group, x = rng.integers(3, size=6_000), rng.standard_normal(6_000)
    wrong = rng.random(6_000) < logistic_model.compute_sigmoid(group - 1.5 + (0.5 + group / 2) * x)
    fitted = logistic_model.fit_logistic_model(group, x, wrong, np.full(6_000, 1e3), 3)

    def compute_loss(coefficients, rows):
        log_odds = coefficients[0] + coefficients[1] * x[rows]
        return (np.logaddexp(0, log_odds) - wrong[rows] * log_odds).mean()

    expected = [minimize(compute_loss, [0, 0], (group == code,)).x for code in range(3)]
    assert np.transpose(fitted) == pytest.approx(np.array(expected), abs=0.01)


@both_modes
def test_does_not_fail_if_any_table_is_observed_within_limit(mode):
    rng, fail_count = np.random.default_rng(0), 0
    for _ in range(60):
        cells = list(product("abc", (0.9, 0.5)))
        wrong = rng.binomial(400, rng.uniform(0.02, 0.4, 6))
        records = build_records(
            *((*cell, 400 - errors, errors) for cell, errors in zip(cells, wrong, strict=True))
        )
        if run_certification(mode, records, 0.1, min_coverage=0.3).verdict != "fail":
            continue
        fail_count += 1
        for table in product((None, 0.9, 0.5), repeat=3):
            parts = [table] if mode is certify_total else np.where(np.eye(3), table, None)
            exceeds_limit = any(
                counts.wrong > 0.1 * counts.labelled
                for counts in (count_selected(records, part) for part in parts)
            )
            assert exceeds_limit or count_selected(records, table).answered < 0.3 * 2_400
    assert fail_count >= 10


# Invariants


@both_modes
@pytest.mark.parametrize("has_clusters", [False, True])
@pytest.mark.parametrize("population", [SMOOTH, TIED], ids=lambda population: population.name)
def test_ignores_row_order_and_cluster_names(mode, population, has_clusters):
    rng, records = np.random.default_rng(1), draw_sample(population, 1, 3_000)
    renamed = records
    if has_clusters:
        codes = rng.integers(2_500, size=3_000)
        records, renamed = add_clusters(records, codes), add_clusters(records, 2_499 - codes)
    certificate = run_certification(mode, records, LIMIT)
    assert certificate.nearest == count_selected(records, certificate.thresholds)
    assert run_certification(mode, renamed.take(rng.permutation(3_000)), LIMIT) == certificate


def test_keeps_split_after_aggregation_or_singleton_clusters():
    records = draw_sample(TIED, 2)
    columns = np.column_stack([records.score, records.label, records.group.codes])
    _, first_rows, repeats = np.unique(columns, axis=0, return_index=True, return_counts=True)
    aggregated = records.take(first_rows)._replace(repeats=repeats)
    for variant in aggregated, add_clusters(records, np.arange(1_500)):
        np.testing.assert_equal(split_records(variant)[0], split_records(records)[0])
        for mode in certify_total, certify_per_group:
            assert run_certification(mode, variant, LIMIT) == run_certification(
                mode, records, LIMIT
            )


@both_modes
def test_depends_only_on_score_order(mode):
    records = draw_sample(SMOOTH, 3, 8_000)
    certificate = run_certification(mode, records, LIMIT)
    assert len(set(certificate.thresholds)) > 2
    transformed = run_certification(
        mode, records._replace(score=np.exp(-records.score)), LIMIT, rule="<="
    )
    assert transformed.nearest == certificate.nearest
    expected = np.exp(-np.array(certificate.thresholds, float))
    np.testing.assert_allclose(np.array(transformed.thresholds, float), expected)


def test_keeps_each_cluster_in_one_partition():
    codes = np.random.default_rng(4).integers(300, size=1_500)
    held_out = split_records(add_clusters(draw_sample(TIED, 4), codes))[1]
    share = np.bincount(codes, held_out)[codes] / np.bincount(codes)[codes]
    assert set(share) == {0, 1}


def test_splits_tie_binomially():
    sizes = np.arange(1_000, 1_400)
    held_out = np.array(
        [split_records(build_records(("a", 0.5, size, 100)))[1][1] for size in sizes]
    )
    assert (held_out.mean(), held_out.var()) == pytest.approx((70, 21), abs=3)


def test_draws_same_split_on_every_platform():
    # A gate must draw the split that certify drew, perhaps under another release of NumPy.
    records = build_records(("a", 0.9, 10**12, 1_000), ("b", 0.5, 40, 3))
    assert split_records(records)[1].tolist() == [700_000_736_347, 692, 26, 3]


# Revalidation by the gate


@both_modes
@both_settings
@pytest.mark.parametrize("candidates", [None, [0.8], [-1, 0, 0.3, 0.7, 0.9, 1, 2]], ids=str)
def test_revalidates_every_certified_table(mode, single_look, candidates):
    pass_count = 0
    for seed, population in enumerate([SMOOTH, TIED] * 3):
        records = draw_sample(population, seed, 8_000)
        if seed >= 4:
            records = add_clusters(records, np.arange(8_000) * 2 // 3)
        options = {"single_look": single_look, "candidates": candidates, "min_coverage": seed / 50}
        certificate = run_certification(mode, records, LIMIT, **options)
        if certificate.verdict == "pass":
            pass_count += 1
            assert set(certificate.thresholds) <= {None, *(candidates or records.score)}
            assert certificate.nearest == count_selected(records, certificate.thresholds)
            assert is_certified(
                records, ">=", certificate.thresholds, LIMIT, TestSettings(0.95, single_look)
            )
    assert pass_count >= 3


@both_modes
def test_allows_unlabelled_records_that_no_candidate_selects(mode):
    records = draw_sample(SMOOTH, 5, 3_000)
    records = records._replace(label=np.where(records.score < 0, UNLABELLED, records.label))
    certificate = run_certification(mode, records, LIMIT, candidates=[0, 0.5, 1, 1.5])
    assert certificate.nearest.labelled == certificate.nearest.answered > 500
    assert is_certified(records, ">=", certificate.thresholds, LIMIT, DEFAULT)


def test_rejects_other_tables_and_settings_on_revalidation():
    records = draw_sample(SMOOTH, 6, 3_000)
    table = run_certification(certify_total, records, LIMIT).thresholds
    assert not is_certified(records, ">=", table, 0.9 * LIMIT, DEFAULT)
    assert not is_certified(records, ">=", table, LIMIT, TestSettings(0.9999, False))
    assert not is_certified(records, ">", table, LIMIT, DEFAULT)
    assert not is_certified(records, ">=", table[::-1], LIMIT, DEFAULT)
    assert not is_certified(records, ">=", [None] * 4, LIMIT, DEFAULT)


# Simulation


@both_modes
@pytest.mark.parametrize("group_count", [2, 30])
def test_bounds_false_certificate_rate(mode, group_count):
    # An alpha of 0.2 reveals an excess in fewer trials, and a single look uses the most of it.
    rng, population, trial_count = (
        np.random.default_rng(0),
        build_flat_population(group_count, 0.3),
        200,
    )
    options = {
        "max_error_rate": 0.3,
        "settings": TestSettings(0.8, True),
        "min_coverage": 0,
        "candidates": None,
    }
    verdicts = [
        mode(population.draw(rng, 600), ">=", **options).verdict for _ in range(trial_count)
    ]
    assert 0 < verdicts.count("pass") <= binom.ppf(0.95, trial_count, 0.2)


@pytest.mark.parametrize("group_count", [2, 3, 10])
def test_rejects_almost_all_overfitted_tables(group_count):
    rng, population, borderline_count, accepted_count = (
        np.random.default_rng(0),
        build_flat_population(group_count),
        0,
        0,
    )
    for _ in range(200):
        records = population.draw(rng, 2_000)
        table, log_e_value = fit_table_in_sample(records, 0.1, may_disable=False)
        if (
            compute_log_critical_value(0.05)
            <= log_e_value
            < compute_log_critical_value(0.05, group_count)
        ):
            borderline_count += 1
            accepted_count += is_certified(records, ">=", table, 0.1, DEFAULT)
    assert borderline_count >= 15
    assert accepted_count <= 1


def compute_mean_coverage(population, method):
    samples = (draw_sample(population, seed, 2_000) for seed in range(15))
    return np.mean(
        [
            population.evaluate(records, *method(records, population.limit))[0].sum()
            for records in samples
        ]
    )


def test_loses_little_coverage_with_random_groups():
    population = build_ranked_population("random groups", 0.15, np.ones(20), seed=8, offset_std=0)
    assert compute_mean_coverage(population, certify_table) > 0.9 * compute_mean_coverage(
        population, certify_common_threshold
    )


@needs_data
def test_reaches_higher_coverage_than_sgr_on_public_files():
    coverage, *baseline_coverages = (
        np.mean(
            [compute_mean_coverage(population, method) for population in load_public_populations()]
        )
        for method in (certify_table, run_sgr_pooled, run_sgr_per_group)
    )
    assert coverage > 1.7 * max(baseline_coverages)
