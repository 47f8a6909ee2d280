"""Times the Python API against scikit-learn and MAPIE, at two sizes, and with threshold tables."""

from functools import partial

import numpy as np
from sklearn.metrics import confusion_matrix_at_thresholds, roc_auc_score

import thresholdtrace
from benchmarks.performance.http import POLICY
from benchmarks.performance.timing import measure_medians, print_header, print_row
from tests.support.synthetic import generate_frame

OPERATIONS = {
    "curve": thresholdtrace.curve,
    "certify": partial(thresholdtrace.certify, max_error_rate=0.05),
}


def generate_columns(size):
    rng = np.random.default_rng(0)
    score = rng.random(size)
    return {"score": score, "correct": rng.random(size) < 0.5 + score / 2}


def benchmark_baselines():
    columns = generate_columns(1_000_000)
    score, correct = columns.values()

    def run_scikit_learn():
        return confusion_matrix_at_thresholds(correct, score), roc_auc_score(correct, score)

    def run_mapie():
        run_mapie(
            score, correct, 0.05
        )  # not returned: measure_medians would take a float as seconds

    headings = "operation | ours | peer | peer's | peer / ours"
    print_header("In Python, a million records, ms", headings)
    for name, library, baseline in (
        ("curve", "scikit-learn", run_scikit_learn),
        ("certify", "MAPIE", run_mapie),
    ):
        functions = {"ours": partial(OPERATIONS[name], columns), library: baseline}
        our_ms, baseline_ms = measure_medians(functions).values()
        print_row(name, our_ms, library, baseline_ms, baseline_ms / our_ms)


def benchmark_growth():
    print_header("Growth in Python, ms", "operation | 500,000 | 5,000,000 | ratio")
    for name, operation in OPERATIONS.items():
        functions = {n: partial(operation, generate_columns(n)) for n in (500_000, 5_000_000)}
        small_ms, large_ms = measure_medians(functions).values()
        print_row(name, small_ms, large_ms, large_ms / small_ms)


def benchmark_tables():
    records = generate_frame(1_000_000, groups=1_000)
    threshold_table = {f"g{index}": 0.85 + index / 10_000 for index in range(1_000)}
    headings = "operation | one threshold | a table | ratio"
    print_header("A million records in 1,000 groups, ms", headings)

    def run_gate(limit, verdict, threshold):
        """Run a gate. An inconclusive one also checks whether `certify` proves its table."""
        policy = POLICY | {"max_error_rate": limit}
        result = thresholdtrace.gate(records, threshold, policy, baseline_threshold=0.8)
        assert threshold is not threshold_table or result["verdict"] == verdict

    for name, call in {
        "trace": lambda threshold: thresholdtrace.trace(records, [0.8, threshold]),
        "gate, decided": partial(run_gate, 0.1, "pass"),
        "gate, inconclusive": partial(run_gate, 0.05, "inconclusive"),
        "certify": lambda threshold: thresholdtrace.certify(
            records, 0.05, table=threshold is threshold_table
        ),
    }.items():
        functions = {"scalar": partial(call, 0.9), "table": partial(call, threshold_table)}
        scalar_ms, table_ms = measure_medians(functions).values()
        print_row(name, scalar_ms, table_ms, table_ms / scalar_ms)


def main():
    benchmark_baselines()
    benchmark_growth()
    benchmark_tables()
