"""Times `compare` on two differently ordered files against `trace` and a pandas merge."""

import tempfile
from pathlib import Path

from benchmarks.performance.files import make_baseline_process, make_trace_process
from benchmarks.performance.timing import TimedProcess, measure_medians, print_header, print_row
from tests.support.serving import COMMAND
from tests.support.synthetic import generate_frame


def main(size=1_000_000):
    with tempfile.TemporaryDirectory() as directory:
        candidate, baseline = Path(directory, "candidate.csv"), Path(directory, "baseline.csv")
        generate_frame(size).write_csv(candidate)
        generate_frame(size, seed=1).sample(fraction=1, shuffle=True, seed=1).write_csv(baseline)
        flags = "--baseline-records", baseline, "--baseline-threshold", 0.8, "--threshold", 0.8
        functions = {
            "compare": TimedProcess(*COMMAND, "compare", candidate, *flags),
            "trace": make_trace_process(candidate),
            "pandas": make_baseline_process("pandas_merge", candidate, baseline, 0.8),
        }
        compare, trace, pandas = measure_medians(functions, min_seconds=5).values()
        assert set(functions["pandas"].output.split()) <= set(functions["compare"].output.split())
    headings = "compare | one trace | pandas | compare / trace | pandas / compare"
    print_header("Two versions, ms", headings)
    print_row(compare, trace, pandas, compare / trace, pandas / compare)
