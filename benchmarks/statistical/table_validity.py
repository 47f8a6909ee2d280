"""Measure how often a table that exceeds the limit is certified or passes the gate:
`python -m benchmarks.statistical.table_validity`.

The populations are synthetic. A flat one is just above the limit under every table.
"""

import argparse
from functools import cache
from itertools import product

import numpy as np

from tests.support.populations import CONFIDENCE
from tests.support.table_populations import (
    Population,
    build_flat_population,
    build_ranked_population,
    build_records,
    certify_common_threshold,
    certify_table,
    fit_table_in_sample,
    run_certification,
)
from thresholdtrace.engine.certification import certify_per_group, certify_total, is_certified
from thresholdtrace.engine.counting.thresholds import count_free_entries
from thresholdtrace.engine.inference.evidence import TestSettings, compute_log_critical_value

GROUP_COUNTS = 2, 5, 20, 100
SAMPLE_SIZE = 2_000
MODES = {"table": certify_total, "per group": certify_per_group}
CANDIDATES = [tenth / 10 for tenth in range(10)]


def build_certification_trial(draw, **request):
    def run_trial(group_count, rng):
        population = build_flat_population(group_count)
        records = draw(population, rng, SAMPLE_SIZE)

        def is_passing(mode, single_look):
            options = {"single_look": single_look, "min_coverage": 0, **request}
            return run_certification(mode, records, population.limit, **options).verdict == "pass"

        return {
            name + (", one look" if single_look else ""): is_passing(mode, single_look)
            for (name, mode), single_look in product(MODES.items(), (False, True))
        }

    return run_trial


def run_gate_trial(group_count, rng):
    """Return whether an overfitted table passes the gate's widened bound, or revalidation."""
    population, outcomes = build_flat_population(group_count), {}
    records = population.draw(rng, SAMPLE_SIZE)
    names = [str(name) for name in records.group.values]
    for label, may_disable in ("all on", False), ("some off", True):
        table, log_e_value = fit_table_in_sample(records, population.limit, may_disable=may_disable)
        free_entries = count_free_entries(None, dict(zip(names, table, strict=True)), names)
        passes_bound = log_e_value >= compute_log_critical_value(1 - CONFIDENCE, free_entries)
        is_revalidated = is_certified(
            records, ">=", table, population.limit, TestSettings(CONFIDENCE, False)
        )
        outcomes[f"{label}, by the bound"] = passes_bound
        outcomes[f"{label}, by either"] = passes_bound or is_revalidated
    return outcomes


def run_rerun_trial(group_count, rng):
    """Return whether any of ten runs, one per 300 new records, certifies a table over the limit."""
    outcomes = {}
    for label, population in (
        ("flat", build_flat_population(group_count)),
        ("ranked", _build_ranked_population(group_count)),
    ):
        records = population.draw(rng, 3_000)
        group = np.array(records.group.values)[records.group.codes]
        samples = [
            build_records(group[:size], records.score[:size], records.label[:size])
            for size in range(300, 3_001, 300)
        ]
        for name, method in ("table", certify_table), ("one threshold", certify_common_threshold):
            outcomes[f"{label}, {name}"] = any(
                _is_false_certificate(method, population, sample) for sample in samples
            )
    return outcomes


@cache
def _build_ranked_population(group_count):
    return build_ranked_population("ranked", 0.1, np.ones(group_count), seed=0, offset_std=0.5)


def _is_false_certificate(method, population, records):
    answered, wrong = np.sum(population.evaluate(records, *method(records, population.limit)), 1)
    return wrong > population.limit * answered


STUDIES = {
    "independent": (build_certification_trial(Population.draw), 1_000),
    "candidates": (build_certification_trial(Population.draw, candidates=CANDIDATES), 1_000),
    "copies": (build_certification_trial(Population.draw_copies), 500),
    "lumps": (build_certification_trial(Population.draw_skewed_clusters), 500),
    "fitted": (run_gate_trial, 1_000),
    "reruns": (run_rerun_trial, 200),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    run_trial, trial_count = STUDIES[arguments.study]
    trial_count, rng = arguments.runs or trial_count, np.random.default_rng(0)
    cells = [
        [run_trial(group_count, rng) for _ in range(trial_count)] for group_count in GROUP_COUNTS
    ]
    print(f"{trial_count} runs each\n\n| groups |", " | ".join(map(str, GROUP_COUNTS)), "|")
    print("|---" * (len(GROUP_COUNTS) + 1) + "|")
    for name in cells[0][0]:
        shares = (np.mean([trial[name] for trial in cell]) for cell in cells)
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|")


if __name__ == "__main__":
    main()
