"""The mixture test against direct summation and exact probabilities, up to 10**15 records."""

import math
from decimal import Decimal, localcontext
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from tests.support.simulation import DEFAULT, SINGLE_LOOK, compute_stopping_cdf
from thresholdtrace.engine.inference import mixture_test
from thresholdtrace.engine.inference.evidence import (
    TestSettings,
    compute_log_critical_value,
    compute_log_e_value,
    compute_min_label_count,
    evaluate_selections,
)

pytestmark = pytest.mark.filterwarnings("error")

CRITICAL_VALUE = math.log(20)


def compute_reference_value(correct, wrong, limit):
    """Evaluate the documented formula to 60 digits."""
    with localcontext(prec=60, Emax=10**17, Emin=-(10**17)):
        a, total = Decimal(limit), 0
        for step, weight in zip(mixture_test.STEPS, mixture_test.WEIGHTS, strict=True):
            b = max(a - Decimal(step) * (a * (1 - a)) ** Decimal("0.75"), a / 2**53)
            total += Decimal(weight) * ((1 - b) / (1 - a)) ** correct * (b / a) ** wrong
        return float(total.ln())


def compute_value(correct, wrong, limit):
    return compute_log_e_value(np.array(correct, float), np.array(wrong, float), limit)


def compute_bounds(successes, failures, critical_value=CRITICAL_VALUE):
    bounds = mixture_test.compute_rate_bounds(
        *np.array([[successes], [failures], [critical_value]], float)
    )
    return tuple(bound[0] for bound in bounds)


@pytest.mark.parametrize("limit", [1e-6, 0.05, 0.5, 0.99])
@pytest.mark.parametrize("count", [1, 7, 100, 10**4, 10**8, 10**12, 10**15])
def test_matches_direct_summation(count, limit):
    for z in -2, 0, 4:
        wrong = round(count * limit - z * math.sqrt(count * limit * (1 - limit)))
        wrong = min(max(wrong, 0), count)
        expected = compute_reference_value(count - wrong, wrong, limit)
        assert compute_value(count - wrong, wrong, limit) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("limit", [0.001, 0.05, 0.7])
@pytest.mark.parametrize("count", [0, 1, 30, 2_000])
def test_has_mean_e_value_of_one_at_limit(count, limit):
    wrong = np.arange(count + 1)
    terms = stats.binom.logpmf(wrong, count, limit) + compute_value(count - wrong, wrong, limit)
    assert special.logsumexp(terms) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("successes", "failures"),
    [(0, 1), (1, 0), (1, 1), (0, 92), (3, 97), (1_000, 9_000), (1, 10**15), (5 * 10**13, 10**15)],
)
def test_places_bounds_at_critical_value(successes, failures):
    lower, upper = compute_bounds(successes, failures)
    assert (lower == 0, upper == 1) == (successes == 0, failures == 0)
    if failures:
        assert compute_reference_value(failures, successes, upper) == pytest.approx(
            CRITICAL_VALUE, abs=1e-6
        )
    if successes:
        assert compute_reference_value(successes, failures, 1 - Decimal(lower)) == pytest.approx(
            CRITICAL_VALUE, abs=1e-6
        )


COUNTS = st.one_of(st.integers(0, 5), st.integers(0, 3_000), st.integers(0, 5 * 10**14))


@given(COUNTS, COUNTS, st.floats(0.7, 40), st.sampled_from([1, 3.7, 1_000]))
def test_contains_observed_rate_and_exact_bound(successes, failures, critical_value, design_effect):
    successes, failures = successes / design_effect, failures / design_effect
    lower, upper = compute_bounds(successes, failures, critical_value)
    assert 0 <= lower <= successes / (successes + failures or 1) <= upper <= 1
    if failures >= 1 and upper < 1 - 1e-9:
        assert compute_value(failures, successes, upper) == pytest.approx(critical_value, abs=1e-4)
        assert (
            special.betaincc(successes + 1, failures, upper) <= math.exp(-critical_value) * 1.0001
        )


def test_solves_each_bound_independently():
    successes, failures = np.array([[0, 3, 40, 10**12], [1, 97, 2, 10**14]], float)
    vectorized = mixture_test.compute_rate_bounds(successes, failures, np.full(4, CRITICAL_VALUE))
    assert list(zip(*vectorized, strict=True)) == list(
        map(compute_bounds, successes, failures, strict=True)
    )


@pytest.mark.parametrize(("correct", "wrong"), [(1, 0), (5, 5), (300, 0), (950, 50), (3, 400)])
def test_increases_e_value_with_limit(correct, wrong):
    log_e_values = [
        compute_value(correct, wrong, limit) for limit in special.expit(np.linspace(-15, 15, 300))
    ]
    assert (np.diff(log_e_values) > 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_gives_same_verdicts_with_block_evaluation(seed):
    rng, count = np.random.default_rng(seed), np.arange(1, 30_001)
    wrong = (rng.random(len(count)) < 0.044 + 0.012 * np.sin(count / 900)).cumsum()
    # Cluster-adjusted counts need not increase as the threshold loosens.
    correct, wrong = np.array([count - wrong, wrong]) / (1 + seed * rng.random(len(count)))
    expected = compute_log_e_value(correct, wrong, 0.05) >= CRITICAL_VALUE
    assert np.count_nonzero(np.diff(expected)) > 5
    assert (evaluate_selections(correct, wrong, 0.05, DEFAULT) == expected).all()


def test_divides_alpha_by_test_count():
    evaluate = partial(evaluate_selections, np.arange(300.0), np.zeros(300), 0.05)
    for single_look in False, True:
        corrected = evaluate(TestSettings(0.95, single_look), test_count=10)
        assert corrected.argmax() > evaluate(TestSettings(0.95, single_look)).argmax()
        assert (corrected == evaluate(TestSettings(0.995, single_look))).all()


@pytest.mark.parametrize("limit", [1e-9, 0.001, 0.05, 0.3, 0.999999])
@pytest.mark.parametrize("confidence", [0.6, 0.95, 0.999999])
def test_passes_at_min_label_count_and_not_below(limit, confidence):
    settings = TestSettings(confidence, False)
    min_count = compute_min_label_count(limit, settings)
    passes = evaluate_selections(np.array([min_count - 1, min_count]), np.zeros(2), limit, settings)
    assert passes.tolist() == [False, True]


def test_requires_documented_label_counts_at_five_percent():
    assert compute_min_label_count(0.05, DEFAULT) == 92
    assert compute_min_label_count(0.05, SINGLE_LOOK) == 59
    predicate = partial(evaluate_selections, limit=0.05, settings=DEFAULT)
    medians = [
        1 + compute_stopping_cdf(predicate, rate, 500).searchsorted(0.5) for rate in (0.02, 0.03)
    ]
    assert medians == [241, 490]


@pytest.mark.parametrize("limit", [0.05, 0.5])
def test_uses_most_of_alpha_when_testing_after_every_record(limit):
    predicate = partial(evaluate_selections, limit=limit, settings=DEFAULT)
    assert 0.04 < compute_stopping_cdf(predicate, limit, 2_000)[-1] <= 0.05


@pytest.mark.parametrize("free_entries", [1, 2, 20, 1_000, 19_999])
@pytest.mark.parametrize("alpha", [0.4999, 0.05, 1e-20])
def test_uses_gamma_quantile_for_free_entries(alpha, free_entries):
    assert compute_log_critical_value(alpha, free_entries) == pytest.approx(
        special.gammainccinv(free_entries, alpha)
    )


@pytest.mark.parametrize("critical_value", [2.89, CRITICAL_VALUE, 30, 10_000])
def test_converges_at_kink_where_alternative_leaves_zero(critical_value):
    successes, failures = np.reshape(
        np.meshgrid([1.0, 2, 54], np.geomspace(10**4, 10**14, 400)), (2, -1)
    )
    upper = mixture_test.compute_rate_bounds(
        successes, failures, np.full(len(successes), critical_value)
    )[1]
    below, above = (
        list(map(compute_value, failures, successes, upper * (1 + offset), strict=True))
        for offset in (-1e-7, 1e-7)
    )
    assert max(below) < critical_value < min(above)
