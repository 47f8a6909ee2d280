"""Times functions round-robin, so that a change in system load affects all of them equally."""

import json
import subprocess
import sys
import time
from statistics import median

from tests.support.serving import JSON, send_raw_request

_SLICE_SECONDS = 0.05

# The launcher is minimal, because a child's peak RSS starts at that of its parent.
_LAUNCHER_SCRIPT = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
metrics = [time.perf_counter() - started, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status)]
print(metrics, file=sys.stderr)
"""


def measure_medians(functions, min_seconds=3.0, min_rounds=5):
    """Return each function's median ms after a warm-up. A returned float is its time in seconds."""
    times = {name: [] for name in functions}
    round_count, deadline = 0, time.perf_counter() + min_seconds
    while round_count <= min_rounds or time.perf_counter() < deadline:
        for name, function in functions.items():
            slice_end = time.perf_counter() + _SLICE_SECONDS
            while (started := time.perf_counter()) < slice_end:
                elapsed = function()
                if not isinstance(elapsed, float):
                    elapsed = time.perf_counter() - started
                if round_count:
                    times[name].append(elapsed)
        round_count += 1
    return {name: 1000 * median(samples) for name, samples in times.items()}


def make_post_call(connection, path, body, headers=JSON):
    def post():
        response = send_raw_request(connection, "POST", path, body, headers)
        assert response.status in (200, 409), response.body[:500]
        return response

    return post


class TimedProcess:
    """Calling it runs `command` and returns the seconds taken. Stores stdout and peak memory."""

    def __init__(self, *command):
        self.command, self.output, self.peak_mib = list(map(str, command)), "", 0

    def __call__(self):
        launcher = [sys.executable, "-S", "-c", _LAUNCHER_SCRIPT]
        process = subprocess.run(launcher + self.command, capture_output=True, text=True)
        seconds, self.peak_mib, exit_code = json.loads(process.stderr.splitlines()[-1])
        assert exit_code in (0, 1, 3) and "Traceback" not in process.stderr, process.stderr
        self.output = process.stdout
        return seconds


def print_header(title, headings):
    """Start a Markdown table. `headings` separates the columns with " | "."""
    print(f"\n### {title}\n\n| {headings} |")
    print_row(*["---"] * len(headings.split(" | ")))


def print_row(*cells):
    print("|", " | ".join(map(format_cell, cells)), "|", flush=True)


def format_cell(cell):
    if isinstance(cell, float):
        return f"{cell:,.{0 if cell >= 100 else 1 if cell >= 10 else 2}f}"
    return f"{cell:,}" if isinstance(cell, int) else cell
