"""Times each operation through each interface, for three sizes and each dataset shape."""

import tempfile
from functools import partial
from pathlib import Path

import msgspec
import polars as pl

import thresholdtrace
from benchmarks.performance import timing
from benchmarks.performance.http import POLICY
from tests.support.serving import COMMAND, MULTIPART, encode_multipart, read_memory_mib, serve
from tests.support.synthetic import (
    MANY_THRESHOLDS,
    SHAPES,
    THRESHOLDS,
    generate_body,
    generate_frame,
)

SIZES = 1_000, 100_000, 1_000_000
INTERFACES = "JSON", "upload", "command", "Python"
_RECORD_SHAPES = {"1,000 thresholds": "plain", "a table": "1,000 groups"}


def build_requests(records, shape):
    if shape == "1,000 thresholds":
        return {"trace": {"thresholds": MANY_THRESHOLDS, "list_ids": "moved"}}
    if shape == "a table":
        groups = records["group"].unique().sort()
        threshold_table = {name: 0.85 + index / 10_000 for index, name in enumerate(groups)}
        return {
            "trace": {"thresholds": [0.8, threshold_table]},
            "gate": {"threshold": threshold_table, "baseline_threshold": 0.8, "policy": POLICY},
            "certify": {"max_error_rate": 0.1, "table": True},
        }
    baseline = records.with_columns(pl.col("score", "correct").reverse()).reverse()
    return {
        "compare": {"baseline_records": baseline, "baseline_threshold": 0.8},
        "trace": {"thresholds": THRESHOLDS},
        "gate": {"threshold": 0.9, "baseline_threshold": 0.8, "policy": POLICY},
        "verify": {"claim": thresholdtrace.trace(records, THRESHOLDS[1:])},
        "curve": {},
        "certify": {"max_error_rate": 0.05},
    }


def measure_interfaces(records, operation, fields, directory, server):
    """Return the milliseconds through each interface, and the command's peak memory in MiB."""
    file, form_fields, json_fields, flags = Path(directory, "records.csv"), {}, {}, []
    for name, value in fields.items():
        is_frame = isinstance(value, pl.DataFrame)
        form_fields[name] = (
            value.write_csv().encode() if is_frame else msgspec.json.encode(value).strip(b'"')
        )
        json_fields[name] = msgspec.Raw(value.write_json()) if is_frame else value
        flags.append("--" + name.replace("_", "-"))
        if is_frame or isinstance(value, dict):
            Path(directory, name).write_bytes(form_fields[name])
            flags.append(Path(directory, name))
        elif value is not True:
            flags.append(form_fields[name].decode())
    path, connection = f"/{operation}", server.connect()
    command = timing.TimedProcess(*COMMAND, operation, file, *flags)
    upload = encode_multipart(file.read_bytes(), **form_fields)
    functions = {
        "JSON": timing.make_post_call(connection, path, generate_body(records, **json_fields)),
        "upload": timing.make_post_call(connection, path, upload, MULTIPART),
        "command": command,
        "Python": partial(getattr(thresholdtrace, operation), records, **fields),
    }
    return timing.measure_medians(functions, min_seconds=0, min_rounds=3), command.peak_mib


def main(shapes=(*SHAPES, "1,000 thresholds", "a table")):
    headings = "shape", "operation", *INTERFACES, "command MiB", "service MiB", "worst growth"
    timing.print_header("Ms at 1,000 / 100,000 / 1,000,000 records", " | ".join(headings))
    for shape in shapes:
        timings = {}
        with (
            serve(workers=1, max_body_bytes=2**28, memory_bytes=2**31) as server,
            tempfile.TemporaryDirectory() as directory,
        ):
            for size in SIZES:
                records = generate_frame(size, _RECORD_SHAPES.get(shape, shape), seed=size)
                records.write_csv(Path(directory, "records.csv"))
                for operation, fields in build_requests(records, shape).items():
                    measurement = measure_interfaces(records, operation, fields, directory, server)
                    timings.setdefault(operation, []).append(measurement)
            peak_mib = sum(read_memory_mib(process, "VmHWM") for process in server.list_processes())
        for operation, by_size in timings.items():
            series = [[times[interface] for times, _ in by_size] for interface in INTERFACES]
            growth = max(large / middle for _, middle, large in series)
            cells = (" / ".join(map(timing.format_cell, times)) for times in series)
            timing.print_row(shape, operation, *cells, by_size[-1][1], peak_mib, growth)
