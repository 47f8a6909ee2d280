"""Bounded load and limit tests of the service with default settings, on loopback. Linux only."""

import gzip
import io
import os
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import msgspec
import polars as pl
import xlsxwriter
from prometheus_client.parser import text_string_to_metric_families

import thresholdtrace
from tests.support.serving import (
    JSON,
    MULTIPART,
    encode_multipart,
    read_memory_mib,
    send_raw_request,
    serve,
)
from tests.support.synthetic import THRESHOLDS, generate_body, generate_frame

POLICY = {"min_coverage": 0, "max_error_rate": 0.5}
TRANSITION = {"before": {"threshold": 0.6}, "after": {"threshold": 0.9}, "direction": "falls"}
FIELDS = {
    "trace": {"thresholds": THRESHOLDS},
    "gate": {"threshold": 0.9, "baseline_threshold": 0.8, "policy": POLICY},
    "verify": {"claim": {"transitions": [TRANSITION]}},
    "curve": {},
    "certify": {"max_error_rate": 0.1},
    "compare": {"baseline_threshold": 0.8},
}
SMALL_REQUEST = generate_body(generate_frame(8), **FIELDS["trace"])


def build_request(operation, records, **fields):
    """Return a JSON body. For `compare`, `records` is also the default baseline."""
    if operation == "compare":
        fields = {"baseline_records": msgspec.Raw(records.write_json())} | fields
    return generate_body(records, **FIELDS[operation] | fields)


def measure_total_mib(server):
    return sum(map(read_memory_mib, server.list_processes()))


@contextmanager
def monitor_health(server, title):
    """Assert that health checks and small traces take under 1 s, and memory stays under 2 GiB."""
    stop_event, started = threading.Event(), time.perf_counter()
    calls = lambda: server.get("/healthz"), lambda: server.post("/trace", SMALL_REQUEST)

    def poll_health():
        max_latency = peak_mib = round_count = 0
        while not stop_event.wait(0.02):
            for call in calls:
                call_started = time.perf_counter()
                assert call().status == 200
                max_latency = max(max_latency, time.perf_counter() - call_started)
            peak_mib, round_count = max(peak_mib, measure_total_mib(server)), round_count + 1
        return max_latency, peak_mib, round_count

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(poll_health)
        try:
            yield
        finally:
            stop_event.set()
    max_latency, peak_mib, round_count = future.result()
    print(
        f"{title}: {time.perf_counter() - started:.1f} s, peak {peak_mib:,.0f} MiB; the slowest of "
        f"{round_count} health checks and small traces took {1000 * max_latency:.0f} ms"
    )
    assert max_latency < 1 and peak_mib < 2048


def send_large_requests(server):
    records = generate_frame(1_000_000, groups=20)
    baseline = generate_frame(1_000_000, seed=1).with_columns(records["group"])
    versions = {"baseline_records": msgspec.Raw(baseline.write_json())}
    requests = 2 * [("compare", versions)] + [
        ("certify", {"table": True}),
        ("certify", {"per_group": True}),
        ("gate", versions),
        ("gate", {"threshold": {"default": 0.9, "g1": 0.8}}),
        ("trace", {}),
        ("curve", {}),
    ]
    bodies = [(f"/{name}", build_request(name, records, **fields)) for name, fields in requests]
    with ThreadPoolExecutor(8) as pool:
        # Start the small request executors first, so that their memory is included.
        assert set(pool.map(send_small_upload, [server] * 99)) == {200}
        with monitor_health(server, "Eight requests of a million records"):
            responses = list(pool.map(lambda request: server.post(*request), bodies))
    print("  statuses:", dict(Counter(response.status for response in responses)))
    for (name, fields), response in zip(requests, responses, strict=True):
        options = {"baseline_records": baseline} if fields is versions else fields
        expected = getattr(thresholdtrace, name)(records, **FIELDS[name] | options)
        expected |= {key: None for key in expected if key.endswith("source")}
        assert response.json() == expected


def send_small_upload(server):
    return server.upload(
        "/trace", generate_frame(8).write_csv().encode(), thresholds="0.8,0.9"
    ).status


def send_expensive_small_requests(server):
    records, thresholds = generate_frame(7000, groups=1000), [index / 100 for index in range(100)]
    requests = [
        ("/trace", build_request("trace", records, thresholds=thresholds, list_ids="none")),
        ("/certify", build_request("certify", records, table=True)),
        ("/certify", build_request("certify", records, per_group=True)),
        ("/gate", build_request("gate", records, policy=POLICY | {"per_group": True})),
        ("/compare", build_request("compare", records)),
    ]
    title = "40 small requests with 1,000 groups"
    with monitor_health(server, title), ThreadPoolExecutor(40) as pool:
        responses = list(pool.map(lambda request: server.post(*request), 8 * requests))
    assert {response.status for response in responses} <= {200, 409}


def send_concurrent_uploads(server):
    with monitor_health(server, "1,000 small uploads, 20 clients"), ThreadPoolExecutor(20) as pool:
        assert set(pool.map(send_small_upload, [server] * 1000)) == {200}


def simulate_disconnects(server):
    request = build_request("trace", generate_frame(1_000_000))
    with monitor_health(server, "Ten clients that send a million records and disconnect"):
        for _ in range(10):
            with closing(server.connect()) as connection:
                connection.request("POST", "/trace", request, JSON)
        disconnected_at = time.perf_counter()
        assert server.post("/trace", SMALL_REQUEST.ljust(2**21)).status == 200
        print(f"  the next large request took {time.perf_counter() - disconnected_at:.1f} s")


def simulate_stalled_clients(server):
    headers = b"POST /trace HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with monitor_health(server, "80 clients stalled in the headers or body"), ExitStack() as stack:
        clients = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 30))
            for _ in range(80)
        ]
        for number, client in enumerate(clients):
            client.sendall(headers + b"Content-Length: 99\r\n\r\n{" * (number % 2))
        assert {client.recv(12) for client in clients} == {b"", b"HTTP/1.1 408"}
        time.sleep(3)  # the clients keep their sockets open


def build_expanding_files():
    xlsx, many_rows, long_ids = io.BytesIO(), io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(xlsx) as workbook:
        worksheet = workbook.add_worksheet()
        worksheet.write_row("A1", ["score", "correct"])
        worksheet.write("AZ1048576", 1)
    constant = {"score": pl.repeat(0.5, 200_000_000), "correct": True}
    pl.LazyFrame().select(**constant).sink_parquet(many_rows)
    constant = {"id": pl.repeat("x" * 50_000, 200_000), "score": 0.5, "correct": True}
    pl.LazyFrame().select(**constant).sink_parquet(long_ids)
    return {
        "a workbook with a far cell": xlsx.getvalue(),
        "Parquet of 200 million rows": many_rows.getvalue(),
        "Parquet of 10 GB of ids": long_ids.getvalue(),
        "a gigabyte of text in gzip": gzip.compress(b"score,correct\n" + b"1,1\n" * 2**28, 1),
        "100 million empty rows": b"score,correct" + b"\n" * 10**8,
    }


def send_expanding_files(server):
    requests = {
        name: (encode_multipart(file, thresholds="0,1"), MULTIPART)
        for name, file in build_expanding_files().items()
    }
    requests["40 million empty records"] = b'{"records":[' + b"{}," * 40_000_000 + b"{}]}", JSON
    bomb = gzip.compress(b" " * 2**26) * 1000
    requests["a body in gzip of 64 GiB"] = bomb, JSON | {"Content-Encoding": "gzip"}
    with monitor_health(server, "Files that expand"):
        for name, (request, headers) in requests.items():
            started = time.perf_counter()
            response = server.request("POST", "/trace", request, headers)
            seconds, detail = time.perf_counter() - started, response.json()["detail"]
            print(f"  {name}: {response.status} in {seconds:.1f} s. {detail[:70]}")
            assert response.status in (413, 422) and seconds < 15


def iter_limit_cases(operation):
    """Yield (limit name, function that builds a request exceeding the limit by `excess`)."""
    build = partial(build_request, operation)
    sample, groups = generate_frame(8), pl.int_range(pl.len()).cast(str)
    version_count = 2 if operation == "compare" else 1

    def build_long_text(column, excess):
        return build(sample[:1].with_columns(pl.lit("ğ" * (256 + excess)).alias(column)))

    def build_repeats(excess):
        return build(sample[:2].with_columns(repeats=pl.Series([10**15 - 1, 1 + excess])))

    def build_groups(max_groups, excess, **fields):
        return build(generate_frame(max_groups + excess).with_columns(group=groups), **fields)

    yield "body", lambda excess: build(sample).ljust(128 * 2**20 + excess)
    yield "records", lambda excess: build(generate_frame(2_000_000 // version_count + excess))
    for name in ("id", "group"):
        yield name, partial(build_long_text, name)
    yield "repeats", build_repeats
    if operation != "certify":
        max_groups = 50_000 if operation == "trace" else 100_000
        yield "groups times transitions", partial(build_groups, max_groups)
    if operation == "trace":
        correct = generate_frame(1_000_001).with_columns(correct=True)
        yield "ids", lambda excess: build(correct[: 10**6 + excess], thresholds=[0] * 11)
        long_ids = correct[:2048].with_columns(pl.col("id").str.pad_end(253, "x"))
        yield "bytes of ids", lambda excess: build(long_ids[: 2047 + excess], thresholds=[0] * 513)
    if operation == "gate":
        yield "per_group", partial(build_groups, 1000, policy=POLICY | {"per_group": True})
    if operation == "verify":
        claims = [{"transitions": [TRANSITION] * count} for count in (1000, 1001)]
        yield "transitions", lambda excess: build(sample, claim=claims[excess])
    if operation == "curve":
        yield "points", lambda excess: build(generate_frame(2000), max_points=1000 + excess)
    list_fields = {
        "trace": ["thresholds"],
        "curve": ["error_rates", "coverages"],
        "certify": ["candidates"],
    }
    for name in list_fields.get(operation, ()):
        yield name, lambda excess, name=name: build(sample, **{name: [0.5] * (1000 + excess)})


def check_limit_boundaries(server):
    for operation in FIELDS:
        with monitor_health(server, f"Limit boundaries of {operation}"):
            for name, build in iter_limit_cases(operation):
                response = server.post(f"/{operation}", build(excess=0))
                assert response.status in (200, 409), (name, response.body)
                response = server.post(f"/{operation}", build(excess=1))
                expected_status = 413 if name == "body" else 422
                assert response.status == expected_status, (name, response.body[:300])


def send_mixed_requests(total=100_000, client_count=4):
    records = generate_frame(200, groups=3)
    mix = [(f"/{name}", build_request(name, records), JSON) for name in FIELDS] * 2
    mix += [("/trace", SMALL_REQUEST, JSON)] * 3 + [("/trace?format=markdown", SMALL_REQUEST, JSON)]
    mix += [("/trace", b"{", JSON), ("/gate", SMALL_REQUEST, JSON)]
    mix += [("/trace", encode_multipart(records.write_csv().encode(), thresholds="0,1"), MULTIPART)]
    mix += [("/curve", encode_multipart(b"no,such\ncolumns,here"), MULTIPART)]

    def send_batch(server):
        counts = Counter()
        for _ in range(total // 5 // client_count // len(mix)):
            with closing(server.connect()) as connection:  # reconnect to reach both workers
                for path, request, headers in mix:
                    response = send_raw_request(connection, "POST", path, request, headers)
                    counts[path.partition("?")[0], response.status] += 1
        return counts

    with serve() as server, ThreadPoolExecutor(client_count) as pool:
        sent, memory, started = Counter(), [], time.perf_counter()
        for _ in range(5):
            sent += sum(pool.map(send_batch, [server] * client_count), Counter())
            memory.append(round(measure_total_mib(server)))
        families = text_string_to_metric_families(server.get("/metrics").body.decode())
        metric_counts = {
            (sample.labels["route"], int(sample.labels["status"])): sample.value
            for family in families
            for sample in family.samples
            if sample.labels.get("method") == "POST" and sample.value
        }
        leftover_files = list(server.temporary.iterdir())
        fd_counts = [len(os.listdir(f"/proc/{process}/fd")) for process in server.list_processes()]  # noqa: PTH208
    print(
        f"{sent.total():,} mixed requests: {time.perf_counter() - started:.0f} s; MiB in all "
        f"after each fifth {memory}; open files {fd_counts}"
    )
    assert metric_counts == sent and sent.total() == total
    assert max(status for _, status in sent) < 500
    assert memory[-1] <= 1.05 * memory[1] and not leftover_files and max(fd_counts) < 50


def main():
    with serve() as server:
        send_large_requests(server)
        send_expensive_small_requests(server)
        send_concurrent_uploads(server)
        simulate_disconnects(server)
        simulate_stalled_clients(server)
        send_expanding_files(server)
        check_limit_boundaries(server)
    send_mixed_requests()
    print("All load tests passed.")


if __name__ == "__main__":
    main()
