"""Measures the size and render time of each report format on synthetic records."""

import pickle
import statistics
import subprocess
import sys

import thresholdtrace
from benchmarks.performance.timing import format_cell, print_header, print_row
from tests.support.synthetic import generate_frame
from thresholdtrace.reports import get_formats

RECORD_COUNT, GROUP_COUNT, RUN_COUNT = 1_000_000, 1_000, 5
FORMATS = "text", "markdown", "html", "junit"
POLICY = {"min_coverage": 0.3, "max_error_rate": 0.2, "max_error_increase": 0, "per_group": True}
TEN_THRESHOLDS = [index / 20 for index in range(10, 20)]
CASES = {
    "trace, 1 step": ("trace", {"thresholds": [0.5, 0.6]}),
    "trace, 9 steps": ("trace", {"thresholds": TEN_THRESHOLDS, "list_ids": "moved"}),
    "gate, 3,003 checks": ("gate", {"threshold": 0.6, "baseline_threshold": 0.5, "policy": POLICY}),
    "curve": ("curve", {}),
}

# Each run is a new process, to include the imports and template compilation that a command does.
_RENDER_SCRIPT = """
import pickle, sys, time
import thresholdtrace.api
from thresholdtrace.reports import render
result = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
size = len(render(sys.argv[2], result, sys.argv[1]))
print(size, time.perf_counter() - start)
"""


def measure_render(result, output_format, operation):
    command = [sys.executable, "-c", _RENDER_SCRIPT, output_format, operation]
    stdin = pickle.dumps(result)
    runs = [subprocess.check_output(command, input=stdin).split() for _ in range(RUN_COUNT)]
    seconds = statistics.median(float(seconds) for _, seconds in runs)
    return f"{format_cell(int(runs[0][0]) / 1000)} kB, {seconds * 1000:.0f} ms"


def main():
    records = generate_frame(RECORD_COUNT, groups=GROUP_COUNT)
    print_header("Reports on a million records in 1,000 groups", " | ".join(["result", *FORMATS]))
    for name, (operation, fields) in CASES.items():
        result = getattr(thresholdtrace, operation)(records, **fields)
        supported = get_formats(operation)
        cells = (measure_render(result, f, operation) if f in supported else "" for f in FORMATS)
        print_row(name, *cells)
