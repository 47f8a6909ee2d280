"""Measure the gate's false verdict rates and required sample sizes on synthetic records.

`python -m benchmarks.statistical.gate_simulation [PART ...]` prints the tables of
docs/methods/bounds.md, and exits 1 if a rate is significantly above its guarantee.
"""

import argparse
import math
from functools import partial
from itertools import compress

import numpy as np
from scipy.stats import binom

from tests.support import simulation
from tests.support.simulation import (
    CLUSTERINGS,
    DEFAULT,
    ERROR_RATE,
    INCREASE,
    LIMIT_NAMES,
    LOOK_SIZES,
    LOOSEN,
    SINGLE_LOOK,
    SWAP,
    TIGHTEN,
    UNCLUSTERED,
    build_change,
    build_table,
    compute_metric,
    is_above_alpha,
)
from thresholdtrace.engine.gate import Limit, compute_change_bounds, evaluate_policy
from thresholdtrace.engine.inference.evidence import evaluate_selections

SETTINGS = {"default": DEFAULT, "single_look": SINGLE_LOOK}
CHANGES = {
    "tighten: 20% removed, 20% wrong": (build_table((480, 1_920), removed=(120, 480)), TIGHTEN),
    "tighten: 20% removed, 5% wrong": (build_table((120, 2_280), removed=(30, 570)), TIGHTEN),
    "loosen: 20% added, 20% wrong": (build_table((480, 1_920), added=(120, 480)), LOOSEN),
    "loosen: 20% added, 5% wrong": (build_table((120, 2_280), added=(30, 570)), LOOSEN),
    "swap: 10% removed, 10% added, 3% fixed, 3% broken": (
        build_table((390, 1_830), (60, 240), (60, 240), 90, 90),
        SWAP,
    ),
    "swap: 2% removed, 2% added, 0.5% fixed, 0.5% broken": (
        build_table((561, 2_289), (12, 48), (12, 48), 15, 15),
        SWAP,
    ),
}
FREE_ENTRY_RULES = {
    "one": lambda enabled_count: 1,
    "one, and the log of the ways to choose": lambda enabled_count: (
        1 + math.ceil(math.log(math.comb(100, enabled_count)))
    ),
}


def print_header(title, *columns):
    print(f"\n{title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def format_percents(rates, digits=1):
    return [f"{rate:.{digits}%}" for rate in rates]


def measure_reuse(rng, trial_count=3_000):
    """Print the false pass rates of repeated runs, of threshold searches, and of both."""
    columns = (
        "30 runs",
        "20 thresholds",
        "200 thresholds",
        "8 thresholds, 30 runs",
        "false fail, 30 runs",
    )
    print_header(f"False passes in {trial_count:,} trials", "check", "clusters", *columns)
    guaranteed_rates = []
    cases = [(name, clustering, DEFAULT) for name in LIMIT_NAMES for clustering in CLUSTERINGS]
    for name, clustering, settings in [*cases, (ERROR_RATE, "none", SINGLE_LOOK)]:
        simulate = partial(
            simulation.simulate_reuse,
            rng,
            name,
            CLUSTERINGS[clustering],
            trial_count,
            settings=settings,
        )
        rerun_rate, fail_rate = simulate(LOOK_SIZES, 1)
        combined_rate = simulate(LOOK_SIZES, 8)[0]
        search_rates = simulate([1_000], 20)[0], simulate([3_000], 200)[0]
        label = f"{name}, single_look" if settings.single_look else name
        rates = rerun_rate, *search_rates, combined_rate, fail_rate
        print_row(label, clustering, *format_percents(rates))
        guaranteed_rates += [] if settings.single_look else [rerun_rate, *search_rates, fail_rate]
    return is_above_alpha(guaranteed_rates, trial_count)


def measure_search_with_reruns(rng, trial_count=50_000):
    """Print the worst case more precisely: 8 thresholds on the error rate at each of 30 runs."""
    rate = simulation.simulate_reuse(rng, ERROR_RATE, UNCLUSTERED, trial_count, LOOK_SIZES, 8)[0]
    print(f"\nFalse passes with 8 thresholds at 30 runs, in {trial_count:,} trials: {rate:.2%}")
    return is_above_alpha([rate], trial_count, 0.1)


def measure_cost(rng):
    """Print the label counts that a 5% limit requires, and the margin on an increase."""
    sizes, rates = (200, 1_000, 10_000, 10**6), (0.01, 0.02, 0.03)
    columns = [f"errors in {size:,}" for size in sizes] + [f"labels at {r:.0%}" for r in rates]
    print_header("A 5% limit", "", "flawless", *columns)
    counts = np.arange(1, 701)
    for name, settings in SETTINGS.items():
        max_errors = _find_max_errors(counts, settings)
        if settings.single_look:
            label_counts = [counts[binom.cdf(max_errors, counts, rate) >= 0.8][0] for rate in rates]
        else:
            predicate = partial(evaluate_selections, limit=0.05, settings=settings)
            cdfs = (simulation.compute_stopping_cdf(predicate, rate, len(counts)) for rate in rates)
            label_counts = [counts[cdf.searchsorted(0.5)] for cdf in cdfs]
        error_cells = (f"{count:,}" for count in _find_max_errors(np.array(sizes), settings))
        print_row(name, counts[max_errors >= 0][0], *error_cells, *label_counts)

    print_header("The upper margin at 3,000 records, in standard errors", "change", *SETTINGS)
    for name, (table, change_type) in CHANGES.items():
        samples = simulation.draw_samples(rng, table / 3_000, 200_000, [3_000])
        standard_error = compute_metric(INCREASE, samples).std()
        change, observed = build_change(table, change_type), compute_metric(INCREASE, table)
        bounds = (compute_change_bounds(change, settings) for settings in SETTINGS.values())
        print_row(name, *(f"{(upper - observed) / standard_error:.2f}" for _, upper in bounds))


def _find_max_errors(sizes, settings):
    """Return, by bisection, the maximum error count that passes a 5% limit; -1 if none does."""
    low, high = np.full(len(sizes), -1), sizes
    while (high - low > 1).any():
        middle = np.maximum((low + high) // 2, 0)
        samples = np.array(
            [[build_table(kept)] for kept in zip(middle, sizes - middle, strict=True)]
        )
        passes = simulation.compute_bounds(ERROR_RATE, samples, settings)[1] <= 0.05
        low, high = np.where(passes, middle, low), np.where(passes, high, middle)
    return low


def measure_tables(rng, trial_count=1_000):
    """Print false pass rates of overfitted tables, at the worst of three group sizes."""
    group_counts, guaranteed_rates = (2, 5, 20, 100), []
    title = f"Fitted tables, {trial_count:,} trials"
    print_header(title, "check", "entries counted", *group_counts)

    def compute_max_rate(name, group_count, free_entries, baseline=1.0):
        simulate = partial(simulation.simulate_fitted_tables, rng, name, group_count, trial_count)
        return max(simulate(size, free_entries, baseline) for size in (100, 1_000, 10_000))

    for name, baseline in *((name, 1) for name in LIMIT_NAMES), (INCREASE, 0.5):
        rates = [compute_max_rate(name, count, count, baseline) for count in group_counts]
        guaranteed_rates += rates
        label = name if baseline == 1 else f"{name}, moving both ways"
        print_row(label, "each group's", *format_percents(rates))
    rates = [compute_max_rate(ERROR_RATE, count, 1) for count in group_counts]
    print_row(ERROR_RATE, "one", *format_percents(rates))

    enabled_counts = 1, 5, 50, 99
    title = f"The luckiest of 100 groups kept on, {trial_count:,} trials"
    print_header(title, "entries counted", *enabled_counts)
    for label, count_entries in FREE_ENTRY_RULES.items():
        rates = [
            simulation.simulate_group_selection(
                rng, 100, count, trial_count, 500, count_entries(count)
            )
            for count in enabled_counts
        ]
        print_row(label, *format_percents(rates))
    return is_above_alpha(np.repeat(guaranteed_rates, 3), trial_count)


def measure_changes(rng, change_count=100, trial_count=1_000):
    """Print the false pass rates of random changes, and paired and unpaired sample sizes."""
    sizes, guaranteed_rates = (10, 30, 100, 300, 3_000), []
    title = f"The worst of {change_count} random changes, {trial_count:,} trials each"
    print_header(title, "bounds", "clusters", *(f"{size:,}" for size in sizes), "30 runs")
    for name, settings in SETTINGS.items():
        for label, clustering in CLUSTERINGS.items():
            simulate = partial(simulation.simulate_random_change, rng, clustering, trial_count)
            rates = [[simulate([size], settings) for _ in range(change_count)] for size in sizes]
            if not settings.single_look:
                rates.append([simulate(LOOK_SIZES, settings) for _ in range(change_count // 4)])
                # The guarantee assumes that the sample contains the largest clusters.
                is_sampled = (1 - clustering.shares[-1]) ** np.array([*sizes, LOOK_SIZES[0]]) < 0.01
                guaranteed_rates += np.concatenate(list(compress(rates, is_sampled))).tolist()
            print_row(name, label, *format_percents(map(max, rates)), *[""] * (6 - len(rates)))

    print_header("Records to show a rise of at most 2 points", "change", "paired", "apart", "ratio")
    for name, (table, change_type) in CHANGES.items():
        paired = _find_min_size(table / 3_000, change_type, _compute_paired_bound)
        unpaired = _find_min_size(table / 3_000, change_type, _compute_unpaired_bound)
        print_row(name, f"{paired:,}", f"{unpaired:,}", f"{unpaired / paired:.0f}")
    return is_above_alpha(guaranteed_rates, trial_count)


def _compute_paired_bound(table, change_type):
    return compute_change_bounds(build_change(table, change_type), DEFAULT)[1]


def _compute_unpaired_bound(table, change_type):
    """Return the candidate's upper bound minus the baseline's lower bound, each at full alpha."""
    (candidate,) = evaluate_policy(build_change(table), [Limit(ERROR_RATE, 0.5)], DEFAULT)
    (baseline,) = evaluate_policy(build_change(table.T), [Limit(ERROR_RATE, 0.5)], DEFAULT)
    return candidate.upper - baseline.lower


def _find_min_size(probabilities, change_type, compute_bound):
    """Return the first size, in steps of 2%, at which the expected counts pass a limit of 0.02."""
    return next(
        size
        for size in (round(100 * 1.02**step) for step in range(1_000))
        if compute_bound((probabilities * size).round().astype(int), change_type) <= 0.02
    )


def measure_power(rng, pilot_count=1_000, trial_count=500):
    """Print how often a sample of `records_needed` passes."""
    columns = "bounds", "check", "pilots", "lowest", "5th percentile", "median", "95th percentile"
    print_header(f"Pass rates of {trial_count} samples of records_needed", *columns)
    for label, settings in SETTINGS.items():
        rates_by_limit = simulation.simulate_power(rng, pilot_count, trial_count, settings)
        for name, rates in rates_by_limit.items():
            quantiles = np.quantile(rates, [0, 0.05, 0.5, 0.95])
            print_row(label, name, len(rates), *format_percents(quantiles, 0))


def measure_audits(rng, trial_count=20_000):
    """Print the audit test's false positive rate on even audits, and its power on uneven ones."""
    title = f"False alarms in {trial_count:,} audits"
    print_header(title, "units", "labelled", "groups", "turns", "alarms")
    false_positive_rates = []
    for size, label_rate, score_count, group_count, cluster_size in [
        (20, 0.5, None, 2, 1),
        (200, 0.02, None, 20, 1),
        (200, 0.98, 5, 20, 1),
        (2_000, 0.1, None, 10, 1),
        (2_000, 0.5, 20, 200, 1),
        (10_000, 0.3, None, 10, 1),
        (200, 0.2, None, 10, 10),
    ]:
        rate = simulation.simulate_audits(
            rng, trial_count, np.full(size, label_rate), score_count, group_count, cluster_size
        )
        false_positive_rates.append(rate)
        print_row(f"{size:,}", f"{label_rate:.0%}", group_count, cluster_size, f"{rate:.3%}")

    sizes = (500, 1_000, 2_000, 5_000)
    print_header("Caught in 1,000 uneven audits, about 10% labelled", "audit", *sizes)
    for name in simulation.build_uneven_designs(1):
        designs = (simulation.build_uneven_designs(size)[name] for size in sizes)
        rates = [
            simulation.simulate_audits(rng, 1_000, label_rates, group_count=group_count)
            for label_rates, group_count in designs
        ]
        print_row(name, *format_percents(rates, 0))
    return is_above_alpha(false_positive_rates, trial_count, 0.001)


PARTS = {
    "reuse": measure_reuse,
    "both": measure_search_with_reruns,
    "cost": measure_cost,
    "tables": measure_tables,
    "changes": measure_changes,
    "needed": measure_power,
    "audit": measure_audits,
}
"""Each function returns true if a guarantee is violated."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: {', '.join(PARTS)}")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    names = options.parts or PARTS
    violations = [PARTS[name](np.random.default_rng(options.seed)) for name in names]
    return int(any(violations))


if __name__ == "__main__":
    raise SystemExit(main())
