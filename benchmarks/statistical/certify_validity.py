"""Measure how often `certify` returns a threshold whose true error rate exceeds the limit:
`python -m benchmarks.statistical.certify_validity`.

The populations are synthetic. Exits 1 if a rate is significantly above the guarantee.
"""

import argparse

import numpy as np

from tests.support.populations import (
    build_adversarial_populations,
    simulate_certification,
    simulate_clusters,
    simulate_reruns,
)
from tests.support.simulation import LOOK_SIZES, is_above_alpha

SIZES = (100, 1_000, 10_000)
REQUESTS = (
    {"min_coverage": 0},
    {"min_coverage": 0.5},
    {"candidates": [step / 20 for step in range(1, 20)]},
)
COLUMNS = "default", "single_look", "500 clusters", "the same, undeclared", "30 runs"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000)
    trial_count = parser.parse_args().runs
    rng, guaranteed_rates = np.random.default_rng(0), []
    print(f"Share of {trial_count:,} trials; a quarter as many for the last column\n")
    print("| population |", " | ".join(COLUMNS), "|")
    print("|---" * (len(COLUMNS) + 1) + "|")
    for population in build_adversarial_populations():
        default_rates, single_look_rates = (
            [
                simulate_certification(
                    population, size, trial_count, rng, single_look=single_look, **request
                )
                for size in SIZES
                for request in REQUESTS
            ]
            for single_look in (False, True)
        )
        declared_rate, undeclared_rate = (
            simulate_clusters(population, 500, trial_count, rng, is_declared=is_declared)
            for is_declared in (True, False)
        )
        rerun_rate = simulate_reruns(population, LOOK_SIZES, trial_count // 4, rng)
        max_rates = max(default_rates), max(single_look_rates)
        cells = (f"{rate:.1%}" for rate in (*max_rates, declared_rate, undeclared_rate, rerun_rate))
        print(f"| {population.name} |", " | ".join(cells), "|", flush=True)
        guaranteed_rates += [*default_rates, *single_look_rates, declared_rate]
    is_violated = is_above_alpha(guaranteed_rates, trial_count)
    print(
        f"\nThe worst is {'beyond' if is_violated else 'within'} sampling error of the guarantee."
    )
    return int(is_violated)


if __name__ == "__main__":
    raise SystemExit(main())
