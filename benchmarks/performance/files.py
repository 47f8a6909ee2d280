"""Times the command, including process startup, against pandas scripts on synthetic records."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.performance.timing import TimedProcess, measure_medians, print_header, print_row
from tests.support.serving import COMMAND
from tests.support.synthetic import generate_frame

THRESHOLDS = "0.6,0.8,0.9"
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda records, path: records.write_csv(path, separator="\t"),
    "json": pl.DataFrame.write_json,
    "jsonl": pl.DataFrame.write_ndjson,
    "parquet": pl.DataFrame.write_parquet,
    "xlsx": pl.DataFrame.write_excel,
}
CASES = [
    *(("csv", size, 0) for size in (1_000, 1_000_000, 10_000_000)),
    *((file_format, 1_000_000, 0) for file_format in ("tsv", "json", "jsonl", "parquet")),
    ("xlsx", 200_000, 0),
    *((file_format, 200_000, 40) for file_format in ("csv", "json", "jsonl", "parquet")),
    ("xlsx", 20_000, 40),
]


def add_unused_columns(records, count):
    """Add `count` columns: half numeric, and half text that needs CSV quoting."""
    return records.with_columns(
        (pl.col("score") * n if n % 2 else pl.format("note {}, again", "id")).alias(f"extra{n}")
        for n in range(count)
    )


def make_trace_process(*arguments):
    return TimedProcess(*COMMAND, "trace", *arguments, "--thresholds", THRESHOLDS)


def make_baseline_process(name, *arguments):
    script = Path(__file__).parent / "baselines" / f"{name}.py"
    return TimedProcess(sys.executable, script, *arguments)


def main(cases=CASES):
    benchmark_formats(cases)
    benchmark_many_files()
    benchmark_probabilities()


def benchmark_many_files(file_count=100, size=10_000):
    records = generate_frame(file_count * size)
    print_header("One CSV and its rows in many, ms", "files | rows each | one | many | many / one")
    with tempfile.TemporaryDirectory() as directory:
        single_file, parts = Path(directory, "single.csv"), Path(directory, "parts")
        records.write_csv(single_file)
        parts.mkdir()
        for number, part in enumerate(records.iter_slices(size)):
            part.write_csv(parts / f"{number:04}.csv")
        functions = {path: make_trace_process(path) for path in (single_file, parts)}
        single_ms, many_ms = measure_medians(functions, min_seconds=5).values()
    print_row(file_count, size, single_ms, many_ms, many_ms / single_ms)


def benchmark_probabilities(size=1_000_000, class_count=10):
    print_header("A CSV of probabilities, ms", "rows | classes | ours | pandas | pandas / ours")
    rng = np.random.default_rng(0)
    names = [f"p{n}" for n in range(class_count)]
    probabilities = pl.DataFrame(rng.dirichlet([0.1] * class_count, size).round(6), names)
    flags = [f"--probabilities={name}" for name in names]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "records.csv")
        probabilities.with_columns(label=rng.integers(class_count, size=size)).write_csv(path)
        command = make_trace_process(path, *flags, "--expected=label")
        script = make_baseline_process("pandas_probabilities", path, THRESHOLDS)
        times = measure_medians({"ours": command, "pandas": script}, min_seconds=5)
    assert set(script.output.split()[1::3]) <= set(command.output.split())
    print_row(size, class_count, times["ours"], times["pandas"], times["pandas"] / times["ours"])


def benchmark_formats(cases):
    headings = "format | rows | unused columns | ours | pandas | pandas with pyarrow"
    print_header("The command, ms", f"{headings} | best / ours | our MiB")
    for file_format, size, unused_count in cases:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, f"records.{file_format}")
            WRITERS[file_format](add_unused_columns(generate_frame(size), unused_count), path)
            command = make_trace_process(path)
            script = make_baseline_process("pandas_script", path, THRESHOLDS)
            functions = {"ours": command, "pyarrow": script}
            if file_format != "parquet":
                functions["plain"] = TimedProcess(*script.command, "--without-pyarrow")
            times = measure_medians(functions, min_seconds=5)
        assert set(script.output.split()[1::3]) <= set(command.output.split())
        our_ms = times.pop("ours")
        cells = our_ms, times.get("plain", "cannot"), times["pyarrow"], min(times.values()) / our_ms
        print_row(file_format, size, unused_count, *cells, command.peak_mib)
