"""Compare the coverage of `certify` with SGR and MAPIE:
`python -m benchmarks.statistical.certify_comparison`.

All methods use the same samples. Each value is the mean true coverage of the returned threshold (0
for none), relative to the maximum coverage of any threshold within the limit.
"""

import argparse
from functools import partial

import numpy as np

from tests.support.certify_baselines import run_mapie, run_mapie_fixed_sequence, run_sgr
from tests.support.populations import (
    build_certifiable_populations,
    certify_sample,
    load_public_populations,
)
from tests.support.real_data import DATA

METHODS = {
    "certify": certify_sample,
    "single_look": partial(certify_sample, single_look=True),
    "SGR": run_sgr,
    "MAPIE": run_mapie,
    "MAPIE's fixed sequence": run_mapie_fixed_sequence,
}


def measure_coverage(population, size, trial_count, rng):
    """Return, by [method, trial], the relative coverage and whether the limit is exceeded."""
    samples = [population.draw(rng, size) for _ in range(trial_count)]
    thresholds = [
        [method(*sample, population.limit) for sample in samples] for method in METHODS.values()
    ]
    coverage, exceeds_limit = zip(*map(population.evaluate, thresholds), strict=True)
    return np.array(coverage) / population.compute_max_coverage(), np.array(exceeds_limit)


def compare_methods(title, populations, sizes, trial_count, rng):
    print(f"\n{title}; {trial_count} runs each; {' / '.join(METHODS)}\n")
    print("| population | limit |", " | ".join(f"{size:,}" for size in sizes), "|")
    print("|---" * (len(sizes) + 2) + "|")
    cells = []
    for population in populations:
        row = [measure_coverage(population, size, trial_count, rng) for size in sizes]
        texts = (" / ".join(f"{mean:.2f}" for mean in coverage.mean(1)) for coverage, _ in row)
        print(f"| {population.name} | {population.limit} |", " | ".join(texts), "|", flush=True)
        cells += row
    coverage, exceeds_limit = (np.array(column) for column in zip(*cells, strict=True))
    standard_error = coverage.mean(0).std(1) / np.sqrt(trial_count)
    print()
    for index, name in enumerate(METHODS):
        print(
            f"{name}: mean {coverage[:, index].mean():.3f} "
            f"(standard error {standard_error[index]:.3f}); "
            f"{(coverage * ~exceeds_limit)[:, index].mean():.3f} with bad thresholds as 0; "
            f"bad in {exceeds_limit[:, index].mean():.2%} of runs"
        )


PARTS = {
    "public": ("Public files", load_public_populations, (500, 2_000, 10_000)),
    "small": ("Public files, small samples", load_public_populations, (100, 200, 300)),
    "synthetic": ("Synthetic", build_certifiable_populations, (100, 200, 500, 2_000)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--runs", type=int, default=400)
    options = parser.parse_args()
    for part in [options.only] if options.only else PARTS:
        title, build_populations, sizes = PARTS[part]
        if build_populations is load_public_populations and not DATA.is_dir():
            print(f"Skipping {part}: set THRESHOLDTRACE_DATA to the directory of public files.")
        else:
            compare_methods(
                title, build_populations(), sizes, options.runs, np.random.default_rng(0)
            )


if __name__ == "__main__":
    main()
