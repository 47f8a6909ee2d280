"""Tests `certify_threshold` with small cases, a reference implementation and invariants."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from thresholdtrace.engine.certification.single_threshold import SelectionCounts, certify_threshold
from thresholdtrace.engine.inference.evidence import TestSettings, compute_log_e_value
from thresholdtrace_schemas.columns import Records
from thresholdtrace_schemas.types import CORRECT, UNLABELLED, WRONG

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module", params=[False, True], ids=["default", "single_look"])
def certify(request):
    return partial(certify_rows, single_look=request.param)


def build_tie(score, correct=0, wrong=0, unlabelled=0):
    counts = {CORRECT: correct, WRONG: wrong, UNLABELLED: unlabelled}
    return [(score, label, count) for label, count in counts.items() if count]


def build_distinct_rows(labels):
    """Return one row for each of `labels`, with scores from len(labels) down to 1."""
    return [(len(labels) - index, label, 1) for index, label in enumerate(labels)]


def certify_rows(rows, limit=0.05, *, rule=">=", confidence=0.95, single_look=False, **overrides):
    score, label, repeats = zip(*rows, strict=True)
    records = Records(np.array(score, float), np.array(label, np.uint8), np.array(repeats))
    parameters = {"min_coverage": 0.05, "candidates": None} | overrides
    settings = TestSettings(confidence, single_look)
    return certify_threshold(records, rule, max_error_rate=limit, settings=settings, **parameters)


@pytest.mark.parametrize("count", [92, 100, 200, 5_000])
def test_selects_all_records_with_zero_errors(certify, count):
    assert certify(build_tie(0.9, count))[:4] == (
        "pass",
        0.9,
        "certified",
        SelectionCounts(0.9, count, count, 0),
    )
    assert certify(build_distinct_rows([CORRECT] * count)).nearest == SelectionCounts(
        1, count, count, 0
    )


@pytest.mark.parametrize(("limit", "confidence"), [(0.05, 0.95), (0.01, 0.99), (0.3, 0.8)])
def test_is_inconclusive_one_label_below_min_label_count(certify, limit, confidence):
    min_label_count = certify(build_tie(1, 1), limit, confidence=confidence).min_label_count
    assert certify(build_tie(1, min_label_count), limit, confidence=confidence).verdict == "pass"
    certificate = certify(build_tie(1, min_label_count - 1), limit, confidence=confidence)
    assert certificate[:3] == ("inconclusive", None, "too_few_labels")


@pytest.mark.parametrize("seed", range(4))
def test_does_not_split_tied_scores(certify, seed):
    rows = [(0.9, CORRECT, 1)] * 100 + [(0.9, WRONG, 1)] * 100
    if seed:
        np.random.default_rng(seed).shuffle(rows)
    assert certify(rows, 0.1)[:4] == (
        "fail",
        None,
        "errors_too_high",
        SelectionCounts(0.9, 200, 200, 100),
    )


def test_passes_looser_threshold_despite_top_scoring_errors(certify):
    certificate = certify(build_tie(3, wrong=10) + build_tie(2, 1_000) + build_tie(1, 100, 200))
    assert (certificate.threshold, certificate.nearest) == (2, SelectionCounts(2, 1_010, 1_010, 10))


def test_returns_loosest_passing_threshold_beyond_failing_range(certify):
    assert (
        certify(
            build_tie(4, 500)
            + build_tie(3, wrong=40)
            + build_tie(2, 2_000)
            + build_tie(1, wrong=500)
        ).threshold
        == 2
    )


@pytest.mark.parametrize(("wrong", "has_estimate"), [(4, True), (5, False), (9, False)])
def test_estimates_labels_needed_only_below_limit(certify, wrong, has_estimate):
    certificate = certify(build_tie(1, 100 - wrong, wrong))
    assert certificate.cause == "too_few_labels"
    assert (
        (certificate.labels_needed is not None)
        == (certificate.records_needed is not None)
        == has_estimate
    )


@pytest.mark.parametrize(("correct", "wrong"), [(99, 1), (291, 9), (1_920, 80)])
def test_estimates_labels_needed_for_80_percent_power(correct, wrong):
    certificate = certify_rows(build_tie(2, correct, wrong) + build_tie(1, 500, 500))
    extra_count, rng = certificate.labels_needed, np.random.default_rng(0)
    extra_wrong = rng.binomial(extra_count, wrong / (correct + wrong), 5_000)
    passes = compute_log_e_value(
        correct + extra_count - extra_wrong, wrong + extra_wrong, 0.05
    ) >= math.log(20)
    assert certificate.nearest.threshold == 2
    assert 0.7 < passes.mean() < 0.9


def test_fails_only_if_lower_bound_exceeds_limit():
    # The lower bounds are 5.53% and 4.78%.
    assert certify_rows(build_tie(1, 90, 10), single_look=True).verdict == "fail"
    assert certify_rows(build_tie(1, 91, 9), single_look=True).verdict == "inconclusive"


def test_compares_coverage_exactly(certify):
    rows = build_tie(2, 7_000) + build_tie(1, wrong=93_000)
    assert 0.07 * 100_000 > 7_000
    assert certify(rows, min_coverage=0.07, candidates=[2]).threshold == 2
    assert certify(rows, min_coverage=0.07000000000000002, candidates=[2]).threshold is None


@pytest.mark.parametrize(
    ("min_coverage", "verdict", "cause"),
    [(0.31, "inconclusive", "coverage_unreached"), (0.4, "fail", "coverage_too_low")],
)
def test_counts_unscored_records_in_coverage(certify, min_coverage, verdict, cause):
    rows, loosest = (
        build_tie(1, 300) + build_tie(math.nan, wrong=700),
        SelectionCounts(1, 300, 300, 0),
    )
    assert certify(rows, min_coverage=0.3).verdict == "pass"
    certificate = certify(rows, min_coverage=min_coverage)
    assert (*certificate[:4], certificate.without_min_coverage) == (
        verdict,
        None,
        cause,
        loosest,
        loosest,
    )


@pytest.mark.parametrize(("min_coverage", "verdict"), [(0.31, "inconclusive"), (0.4, "fail")])
def test_reports_selection_blocked_only_by_min_coverage(certify, min_coverage, verdict):
    certificate = certify(build_tie(2, 300) + build_tie(1, wrong=700), min_coverage=min_coverage)
    assert (certificate.verdict, certificate.without_min_coverage) == (
        verdict,
        SelectionCounts(2, 300, 300, 0),
    )
    assert certificate.nearest == SelectionCounts(1, 1_000, 1_000, 700)


def test_is_inconclusive_if_unobserved_selection_could_pass(certify):
    assert certify(build_tie(1, wrong=20)).verdict == "inconclusive"
    assert certify(build_tie(1, wrong=20), candidates=[2, 1]).verdict == "inconclusive"
    assert certify(build_tie(1, wrong=20), candidates=[1]).verdict == "fail"
    assert certify(build_tie(1, wrong=20), min_coverage=0.5).verdict == "fail"


def test_counts_unlabelled_records_only_in_coverage(certify):
    assert certify(build_tie(1, 92, unlabelled=908), min_coverage=1).nearest == SelectionCounts(
        1, 1_000, 92, 0
    )
    assert certify(build_tie(1, 58, unlabelled=942)).verdict == "inconclusive"
    certificate = certify(build_tie(1, unlabelled=1_000))
    assert (certificate.cause, certificate.labels_needed) == ("too_few_labels", None)


@pytest.mark.parametrize(
    ("count", "min_coverage", "verdict"),
    [(1_000, 0.05, "fail"), (10, 0.05, "inconclusive"), (1_000, 0, "inconclusive")],
)
def test_does_not_pass_empty_selection(certify, count, min_coverage, verdict):
    expected = verdict, None, "no_scores", None
    assert certify(build_tie(math.nan, count), min_coverage=min_coverage)[:4] == expected
    assert certify(build_tie(1, count), min_coverage=min_coverage, candidates=[2])[:4] == expected


@pytest.mark.parametrize(("rule", "sign"), [(">=", 1), ("<=", -1)])
def test_returns_loosest_passing_candidate(certify, rule, sign):
    rows = (
        build_tie(sign * 0.9, 200) + build_tie(sign * 0.7, 200) + build_tie(sign * 0.5, wrong=200)
    )

    def certify_candidates(*candidates):
        certificate = certify(
            rows, rule=rule, candidates=[sign * candidate for candidate in candidates]
        )
        return certificate.verdict, certificate.threshold, certificate.nearest.answered

    assert certify_candidates(0.6, 1.0, 0.5, 0.7, 0.6) == ("pass", sign * 0.6, 400)
    assert certify_candidates(0.7) == ("pass", sign * 0.7, 400)
    assert certify_candidates(0.8, 0.1) == ("pass", sign * 0.8, 200)
    assert certify_candidates(0.5, 1.0) == ("fail", None, 600)


@pytest.mark.parametrize("wrong", [0, 8, 60])
def test_ignores_labels_of_unselected_records(certify, wrong):
    selected = build_tie(0.9, 200 - wrong, wrong)
    unselected_variants = (
        build_tie(0.1, unlabelled=900),
        build_tie(0.1, 900),
        build_tie(0.1, wrong=900),
    )
    assert (
        len(
            {
                certify(selected + unselected, candidates=[0.5, 0.8])
                for unselected in unselected_variants
            }
        )
        == 1
    )


def test_needs_candidates_for_small_selection_only_with_single_look():
    rows = build_tie(2, 100) + build_tie(1, 50_000, 50_000)
    assert certify_rows(rows, min_coverage=0).verdict == "pass"
    assert certify_rows(rows, min_coverage=0, single_look=True).verdict == "inconclusive"
    assert certify_rows(rows, min_coverage=0, single_look=True, candidates=[2]).verdict == "pass"


def test_normalizes_negative_zero_threshold(certify):
    assert repr(certify(build_tie(-0.0, 100)).threshold) == "0.0"
    assert repr(certify(build_tie(1, 100), candidates=[-0.0]).threshold) == "0.0"


@pytest.mark.parametrize(
    ("single_look", "standard_errors", "verdict"),
    [
        (True, -3, "pass"),
        (True, -2, "inconclusive"),
        (True, 1.6, "inconclusive"),
        (True, 1.7, "fail"),
        (False, -5.5, "pass"),
        (False, -4, "inconclusive"),
        (False, 4, "inconclusive"),
        (False, 5.5, "fail"),
    ],
)
def test_returns_exact_verdict_at_maximum_count(single_look, standard_errors, verdict):
    count = 10**15
    wrong = count // 20 + round(standard_errors * math.sqrt(count * 0.05 * 0.95))
    certificate = certify_rows(
        build_tie(1, count - wrong, wrong), single_look=single_look, min_coverage=0
    )
    assert certificate.verdict == verdict


@pytest.mark.parametrize("confidence", [0.5000000000000001, 1 - 2**-53])
@pytest.mark.parametrize(("limit", "verdict"), [(5e-324, "fail"), (1 - 2**-53, "pass")])
def test_handles_extreme_limits(certify, limit, verdict, confidence):
    assert certify(build_tie(1, 10**14, 10**14), limit, confidence=confidence).verdict == verdict
    assert certify(build_tie(1, 10**15), 5e-324, confidence=confidence).verdict == "inconclusive"


@pytest.mark.parametrize("plausible_index", [0, 1, 1_023, 1_024, 3_333, 4_999])
def test_does_not_fail_if_one_threshold_is_plausible(plausible_index):
    count = 1_000 * np.arange(1, 5_001)
    wrong = stats.binom.isf(0.05, count, 0.05).astype(int) + 1  # minimum count that fails

    def get_verdict():
        wrong_increments = np.diff(wrong, prepend=0).tolist()
        rows = [
            row
            for index, wrong_count in enumerate(wrong_increments)
            for row in build_tie(-index, 1_000 - wrong_count, wrong_count)
        ]
        return certify_rows(rows, min_coverage=0, single_look=True).verdict

    assert get_verdict() == "fail"
    wrong[plausible_index] -= 1
    assert get_verdict() == "inconclusive"


TIES = st.lists(st.tuples(st.integers(1, 150), st.integers(0, 25)), min_size=1, max_size=8)
LIMITS = st.sampled_from([0.03, 0.1, 0.2, 0.6])


def to_rows(ties):
    return [row for index, counts in enumerate(ties) for row in build_tie(-index, *counts)]


def compute_log_likelihood_ratio(wrong, count, limit, min_answered):
    min_label_count = next(size for size in range(999) if (1 - limit) ** size <= 0.05)
    size = min(math.sqrt(max(min_label_count, min_answered, count[-1] / 10) * count[-1]), count[-1])

    def compute_excess_evidence(rate):
        return size * stats.entropy([rate, 1 - rate], [limit, 1 - limit]) - math.log(20)

    alternative_rate = (
        optimize.brentq(compute_excess_evidence, 0, limit) if compute_excess_evidence(0) > 0 else 0
    )
    return stats.binom.logpmf(wrong, count, alternative_rate) - stats.binom.logpmf(
        wrong, count, limit
    )


def compute_reference_verdict(ties, limit, min_coverage, single_look):
    """Apply the documented method to each threshold, starting with an empty selection."""
    correct, wrong = np.cumsum([(0, 0), *ties], 0).T
    count = correct + wrong
    min_answered = math.ceil(min_coverage * count[-1])
    if single_look:
        log_e_values = compute_log_likelihood_ratio(wrong, count, limit, min_answered)
    else:
        log_e_values = compute_log_e_value(correct, wrong, limit)
    if len(
        passing_indices := np.flatnonzero((log_e_values >= math.log(20)) & (count >= min_answered))
    ):
        return "pass", 1 - passing_indices[-1]

    def is_significantly_below(successes, trials, rate, alpha):
        if single_look or rate == 1:
            return stats.binom.cdf(successes, trials, rate) < alpha
        return compute_log_e_value(trials - successes, successes, rate) >= -math.log(alpha)

    if min_coverage:
        is_rejected = is_significantly_below(
            count, count[-1], min_coverage, 0.01
        ) | is_significantly_below(correct, count, 1 - limit, 0.04)
    else:
        is_rejected = is_significantly_below(correct, count, 1 - limit, 0.05)[1:]
    return "fail" if is_rejected.all() else "inconclusive", None


@given(TIES, LIMITS, st.sampled_from([0, 0.25, 0.5, 1]), st.booleans())
def test_matches_reference_implementation(ties, limit, min_coverage, single_look):
    certificate = certify_rows(
        to_rows(ties), limit, min_coverage=min_coverage, single_look=single_look
    )
    assert certificate[:2] == compute_reference_verdict(ties, limit, min_coverage, single_look)


@given(TIES, LIMITS)
def test_is_invariant_to_row_order_repeats_and_score_scale(certify, ties, limit):
    rows = to_rows(ties)
    certificate = certify(rows, limit)
    expanded = [(score, label, 1) for score, label, count in rows for _ in range(count)]
    np.random.default_rng(0).shuffle(expanded)
    assert certify(expanded, limit) == certificate
    flipped = certify([(2.0**-score, *fields) for score, *fields in rows], limit, rule="<=")
    assert (flipped.cause, flipped.nearest[1:]) == (certificate.cause, certificate.nearest[1:])


@given(TIES, LIMITS)
def test_keeps_certified_coverage_after_correcting_errors(certify, ties, limit):
    corrected = [(correct + bool(wrong), wrong - bool(wrong)) for correct, wrong in ties]
    before, after = (certify(to_rows(variant), limit).threshold for variant in (ties, corrected))
    assert before is None or after <= before
