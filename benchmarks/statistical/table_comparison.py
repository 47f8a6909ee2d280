"""Compare the coverage of certified tables with baseline methods:
`python -m benchmarks.statistical.table_comparison`.

All methods use the same samples. Each value is the mean true coverage of the returned table (0 for
none), over samples of 500, 2,000 and 10,000 records.
"""

import argparse
from functools import partial

import numpy as np

from tests.support.real_data import DATA
from tests.support.table_baselines import run_logistic_mapie, run_sgr_per_group, run_sgr_pooled
from tests.support.table_populations import (
    build_held_out_populations,
    build_random_group_populations,
    certify_common_threshold,
    certify_table,
    load_public_populations,
)
from thresholdtrace.engine.certification import certify_per_group

SIZES = 500, 2_000, 10_000
POPULATION_SETS = {
    "public": load_public_populations,
    "held-out": build_held_out_populations,
    "meaningless": build_random_group_populations,
}


METHODS = {
    "table": certify_table,
    "table, rounded": partial(certify_table, candidates=(np.arange(-500, 500) / 100).tolist()),
    "one threshold": certify_common_threshold,
    "SGR": run_sgr_pooled,
    "per group": partial(certify_table, mode=certify_per_group),
    "SGR in each": run_sgr_per_group,
    "table, one look": partial(certify_table, single_look=True),
    "one threshold, one look": partial(certify_common_threshold, single_look=True),
    "model and MAPIE": run_logistic_mapie,
}
RATIOS = [
    ("table", "SGR"),
    ("table", "SGR in each"),
    ("table", "one threshold"),
    ("table, one look", "one threshold, one look"),
    ("table, one look", "model and MAPIE"),
]


def run_trial(population, size, rng):
    """Return, by method, the true coverage on one sample and whether the limit is exceeded."""
    records = population.draw(rng, size)
    tables = (method(records, population.limit) for method in METHODS.values())
    answered, wrong = np.array([population.evaluate(records, *table) for table in tables]).sum(2).T
    return answered, wrong > population.limit * answered


def compare_methods(populations, trial_count):
    rng, cells = np.random.default_rng(0), []
    print("| population | limit |", " | ".join(METHODS), "|")
    print("|---" * (len(METHODS) + 2) + "|")
    for population in populations:
        row = np.array(
            [[run_trial(population, size, rng) for _ in range(trial_count)] for size in SIZES]
        )
        means = " | ".join(f"{mean:.2f}" for mean in row[:, :, 0].mean((0, 1)))
        print(f"| {population.name} | {population.limit} | {means} |", flush=True)
        cells.extend(row)
    coverage, exceeds_limit = np.mean(cells, 0).transpose(1, 0, 2)
    print("| mean | |", " | ".join(f"{mean:.3f}" for mean in coverage.mean(0)), "|")
    print(
        "| over the limit | |", " | ".join(f"{share:.1%}" for share in exceeds_limit.mean(0)), "|\n"
    )
    standard_error = coverage.std(0).max() / trial_count**0.5
    print(f"{trial_count} runs each; standard errors to {standard_error:.3f}")
    mean = dict(zip(METHODS, coverage.mean(0), strict=True))
    for method, baseline in RATIOS:
        print(f"{method} / {baseline}: {mean[method] / mean[baseline]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("populations", choices=POPULATION_SETS)
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.populations == "public" and not DATA.is_dir():
        parser.error("set THRESHOLDTRACE_DATA to the directory of public result files")
    compare_methods(POPULATION_SETS[arguments.populations](), arguments.runs)


if __name__ == "__main__":
    main()
