"""The gate's guarantee under repeated runs, threshold searches and fitted tables."""

import numpy as np
import pytest

from tests.support import simulation
from tests.support.simulation import (
    CLUSTERINGS,
    DEFAULT,
    ERROR_RATE,
    INCREASE,
    LIMIT_NAMES,
    LOOK_SIZES,
    UNCLUSTERED,
)
from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.gate import Limit, evaluate_policy
from thresholdtrace_schemas.columns import CategoricalColumn

CLUSTERING_NAMES = ["none", "1 to 16, harm in the largest"]
both_settings = pytest.mark.parametrize("settings", [DEFAULT, simulation.SINGLE_LOOK])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@both_settings
@pytest.mark.parametrize("name", LIMIT_NAMES)
def test_matches_gate_bounds_in_simulation(name, settings, rng):
    sizes = np.array([1, 3, 8])
    for _ in range(10):
        probabilities, change_type = simulation.draw_change(rng)
        sample = rng.poisson(
            np.multiply.outer([60, 20, 5], probabilities + simulation.build_table(withheld=0.2))
        )
        size, before, after = np.repeat(sample.nonzero(), sample[sample > 0], 1)
        unclustered, clusters = (
            simulation.build_change(sample.sum(0), change_type),
            np.arange(len(size)),
        )
        records = unclustered.records._replace(
            repeats=sizes[size], cluster=CategoricalColumn(clusters, clusters)
        )
        change = Change(
            records,
            before,
            after,
            unclustered.may_remove,
            unclustered.may_add,
            unclustered.may_alter,
        )
        (check,) = evaluate_policy(change, [Limit(name, 0.1)], settings, 3)
        expected = simulation.compute_bounds(name, sample, settings, change_type, sizes, 3)
        assert (check.lower, check.upper) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("clustering", CLUSTERING_NAMES)
@pytest.mark.parametrize("name", LIMIT_NAMES)
def test_bounds_false_verdict_rates_over_repeated_runs(name, clustering, rng):
    pass_rate, fail_rate = simulation.simulate_reuse(
        rng, name, CLUSTERINGS[clustering], 500, LOOK_SIZES, 1
    )
    assert 0 < pass_rate < 0.05
    assert 0 < fail_rate < 0.05


@pytest.mark.parametrize("clustering", CLUSTERING_NAMES)
@pytest.mark.parametrize("name", [ERROR_RATE, INCREASE])
def test_bounds_false_pass_rate_over_threshold_search(name, clustering, rng):
    assert (
        0
        < simulation.simulate_reuse(rng, name, CLUSTERINGS[clustering], 500, [3_000], 60)[0]
        < 0.05
    )


def test_exceeds_alpha_when_single_look_is_repeated(rng):
    assert (
        simulation.simulate_reuse(
            rng, ERROR_RATE, UNCLUSTERED, 300, LOOK_SIZES, 1, simulation.SINGLE_LOOK
        )[0]
        > 0.15
    )


def test_stays_within_twice_alpha_for_search_with_repeated_runs(rng):
    rate = simulation.simulate_reuse(rng, ERROR_RATE, UNCLUSTERED, 600, LOOK_SIZES, 8)[0]
    assert not simulation.is_above_alpha([rate], 600, 0.1)


@pytest.mark.parametrize("group_count", [2, 20])
@pytest.mark.parametrize("name", LIMIT_NAMES)
def test_bounds_false_pass_rate_only_if_free_entries_are_counted(name, group_count, rng):
    corrected_rate, uncorrected_rate = (
        simulation.simulate_fitted_tables(
            rng, name, group_count, 300, 1_000, free_entries, baseline=0.5
        )
        for free_entries in (group_count, 1)
    )
    assert corrected_rate < 0.05 < uncorrected_rate


@both_settings
@pytest.mark.parametrize("size", [15, 100, 1_000])
def test_bounds_false_pass_rate_for_random_changes(size, settings, rng):
    rates = [
        simulation.simulate_random_change(rng, UNCLUSTERED, 500, [size], settings)
        for _ in range(40)
    ]
    assert not simulation.is_above_alpha(rates, 500)
    assert size < 1_000 or max(rates) > 0


@pytest.mark.parametrize("size", [5, 30, 300])
@pytest.mark.parametrize("expected_count", [2.9, 3.1, 4.8])
def test_bounds_false_pass_rate_for_rare_broken_answers(size, expected_count, rng):
    probabilities = simulation.build_table((0, size - expected_count), broken=expected_count) / size
    samples = simulation.draw_samples(rng, probabilities[None], 4_000, [size])
    change_type = simulation.ChangeType(may_alter=True)
    passes = simulation.detect_false_verdicts(
        INCREASE, samples, expected_count / size, simulation.SINGLE_LOOK, change_type
    )[0]
    assert not simulation.is_above_alpha([passes.mean()], 4_000)


@both_settings
def test_reaches_80_percent_power_at_records_needed(settings, rng):
    for rates in simulation.simulate_power(rng, 150, 200, settings).values():
        first_decile, median = np.quantile(rates, [0.1, 0.5])
        assert first_decile > 0.7
        assert 0.77 < median < 0.93
