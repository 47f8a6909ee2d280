"""Times POST /trace against FastAPI and decode-only Flask, and other requests against a trace."""

import gzip
import sys
from contextlib import ExitStack

import msgspec

from benchmarks.performance.timing import make_post_call, measure_medians, print_header, print_row
from tests.support.serving import JSON, read_memory_mib, run_server, serve
from tests.support.synthetic import MANY_THRESHOLDS, THRESHOLDS, generate_body, generate_frame

FASTAPI = (
    "uvicorn benchmarks.performance.baselines.fastapi_service:app --port {port} --no-access-log"
)
FLOOR = (
    "gunicorn benchmarks.performance.baselines.floor:app "
    "--bind 127.0.0.1:{port} --threads 8 --no-control-socket"
)
POLICY = {"min_coverage": 0.05, "max_error_rate": 0.05, "max_error_increase": 0.01}


def benchmark_baselines(sizes=(8, 1_000, 10_000, 100_000)):
    headings = "records | ours | FastAPI | floor | FastAPI / ours | ours / floor"
    print_header("POST /trace, ms", headings)
    with ExitStack() as stack:
        servers = {
            "ours": serve(workers=1),
            "FastAPI": run_server([sys.executable, "-m", *FASTAPI.split()]),
            "floor": run_server([sys.executable, "-m", *FLOOR.split()]),
        }
        servers = {name: stack.enter_context(server) for name, server in servers.items()}
        for size in sizes:
            request = generate_body(generate_frame(size), thresholds=THRESHOLDS)
            functions = {
                name: make_post_call(server.connect(), "/trace", request)
                for name, server in servers.items()
            }
            results = [functions[name]().json()["transitions"] for name in ("ours", "FastAPI")]
            for actual, expected in zip(*results, strict=True):
                assert actual.items() >= expected.items()
            service, fastapi, floor = measure_medians(functions, min_seconds=5).values()
            print_row(size, service, fastapi, floor, fastapi / service, service / floor)


def benchmark_operations():
    print_header("Other requests over HTTP", "request | ms | times the first row")
    plain = generate_frame(100_000)
    with_100_groups, with_1000_groups = (
        generate_frame(100_000, groups=100),
        generate_frame(100_000, groups=1000),
    )
    baseline = msgspec.Raw(generate_frame(100_000, seed=1).write_json())
    gate_fields = {"baseline_threshold": 0.8, "threshold": 0.9}
    with serve(workers=1) as server:
        connection = server.connect()

        def make_call(path, records, **fields):
            return make_post_call(connection, path, generate_body(records, **fields))

        trace = make_call("/trace", plain, thresholds=THRESHOLDS)
        gzip_body = gzip.compress(generate_body(plain, thresholds=THRESHOLDS))
        gzip_headers = JSON | {"Content-Encoding": "gzip"}
        functions = {
            "trace, 100,000 records": trace,
            "1,000 thresholds, moved ids": make_call(
                "/trace", plain, thresholds=MANY_THRESHOLDS, list_ids="moved"
            ),
            "100 groups": make_call("/trace", with_100_groups, thresholds=THRESHOLDS),
            "gate": make_call("/gate", plain, policy=POLICY, **gate_fields),
            "gate, 1,000 groups": make_call(
                "/gate", with_1000_groups, policy=POLICY | {"per_group": True}, **gate_fields
            ),
            "verify the full trace": make_call("/verify", plain, claim=msgspec.Raw(trace().body)),
            "curve": make_call("/curve", plain),
            "certify": make_call("/certify", plain, max_error_rate=0.05),
            "certify a table, 100 groups": make_call(
                "/certify", with_100_groups, max_error_rate=0.05, table=True
            ),
            "compare": make_call(
                "/compare", plain, baseline_records=baseline, baseline_threshold=0.8
            ),
            "trace, in gzip": make_post_call(connection, "/trace", gzip_body, gzip_headers),
            "trace, 1,000,000 records": make_call(
                "/trace", generate_frame(10**6), thresholds=THRESHOLDS
            ),
        }
        times = measure_medians(functions, min_rounds=15)
        for name, milliseconds in times.items():
            print_row(name, milliseconds, milliseconds / next(iter(times.values())))
        peaks = [read_memory_mib(process, "VmHWM") for process in server.list_processes()]
        print(f"\nPeak memory of all the service's processes, summed: {sum(peaks):.0f} MiB.")


def main():
    benchmark_baselines()
    benchmark_operations()
