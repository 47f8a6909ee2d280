"""The guarantee of `certify`: exactly in the worst case, and by simulation."""

from functools import partial

import numpy as np
import pytest

from tests.support.certify_baselines import run_sgr
from tests.support.populations import (
    build_adversarial_populations,
    build_certifiable_populations,
    build_records,
    certify_sample,
    simulate_certification,
    simulate_clusters,
)
from tests.support.simulation import DEFAULT, SINGLE_LOOK, compute_stopping_cdf, is_above_alpha
from thresholdtrace.engine.certification.single_threshold import certify_threshold
from thresholdtrace.engine.inference.evidence import evaluate_selections

POPULATIONS = {population.name: population for population in build_adversarial_populations()}


@pytest.mark.parametrize("single_look", [False, True])
def test_bounds_false_certificate_rate(single_look):
    rng, request = np.random.default_rng(0), {"min_coverage": 0, "single_look": single_look}
    rates = [
        simulate_certification(population, 400, 250, rng, **request)
        for population in POPULATIONS.values()
    ]
    assert not is_above_alpha(rates, 250)
    assert max(rates) > 0.02


def test_keeps_guarantee_only_if_clusters_are_declared():
    rng, population = np.random.default_rng(0), POPULATIONS["just above everywhere"]
    assert simulate_clusters(population, 300, 300, rng) < 0.05
    assert simulate_clusters(population, 300, 300, rng, is_declared=False) > 0.1


@pytest.mark.parametrize("size", [100, 400, 2_000])
def test_uses_almost_all_of_alpha_in_single_look_at_limit(size):
    # Distinct scores with no signal are the worst case. The last selection tunes the test.
    def is_passing(correct, wrong):
        correct, wrong = np.append(correct, size), np.append(wrong, 0)
        return evaluate_selections(correct, wrong, 0.1, SINGLE_LOOK)[:-1]

    assert 0.04 < compute_stopping_cdf(is_passing, 0.1, size)[-1] <= 0.05


@pytest.mark.parametrize("settings", [DEFAULT, SINGLE_LOOK])
@pytest.mark.parametrize("size", [30, 200])
@pytest.mark.parametrize("tied", [False, True])
def test_bounds_false_fail_rate_near_min_coverage(settings, size, tied):
    rng, fail_count = np.random.default_rng(0), 0
    request = {"max_error_rate": 0.1, "min_coverage": 0.05, "candidates": None}
    for _ in range(200):
        score = rng.random(size)
        is_correct = score > 0.945
        records = build_records(is_correct * 1.0 if tied else score, is_correct)
        certificate = certify_threshold(records, ">=", settings=settings, **request)
        fail_count += certificate.verdict == "fail"
    assert fail_count <= 10


@pytest.mark.parametrize(
    ("method", "min_ratio"),
    [(certify_sample, 1.1), (partial(certify_sample, single_look=True), 1.15)],
)
def test_reaches_higher_coverage_than_sgr(method, min_ratio):
    rng, totals = np.random.default_rng(0), np.zeros(2)
    for population in build_certifiable_populations():
        samples = [population.draw(rng, 500) for _ in range(30)]
        for index, certify in enumerate((method, run_sgr)):
            thresholds = [certify(*sample, population.limit) for sample in samples]
            coverage, exceeds_limit = population.evaluate(thresholds)
            totals[index] += coverage[~exceeds_limit].sum()
    assert totals[0] > min_ratio * totals[1] > 0
