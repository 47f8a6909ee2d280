"""No failure produces a result or stops the service. Runs real gunicorn on loopback."""

import errno
import gzip
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cases import EXAMPLE_FILE, EXAMPLE_RECORDS
from tests.support.files import to_parquet, to_rows, to_workbook
from tests.support.serving import (
    COMMAND,
    JSON,
    MULTIPART,
    encode_multipart,
    run_server,
    serve,
    wait_until,
)
from tests.support.synthetic import generate_body, generate_frame
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.web.routes import WORKBENCH_HANDLERS
from thresholdtrace.web.server.spool import MAX_IN_MEMORY_BYTES
from thresholdtrace_schemas import __version__

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and memory caps")

SMALL_BODY = json.dumps({"records": EXAMPLE_RECORDS, "thresholds": [0.8, 0.9]}).encode()
CSV_BYTES = EXAMPLE_FILE.read_bytes()
UPLOAD_BODY = encode_multipart(CSV_BYTES, thresholds="0.8,0.9")
LARGE_BODY = SMALL_BODY.ljust(2**21)
MAX_BODY_BYTES = 2_000_000
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(scope="module")
def limited_server():
    limits = {
        "max_body_bytes": MAX_BODY_BYTES,
        "max_records": 8,
        "max_listed_ids": 6,
        "max_waiting": 0,
    }
    with serve(workers=1, stall_seconds=1, memory_bytes=2**29, **limits) as server:
        yield server


def start_request(server, content, length, headers=JSON, path="/trace"):
    """Send the request headers and `content`, and return the open socket."""
    client = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    framing = {"Transfer-Encoding": "chunked"} if length is None else {"Content-Length": length}
    header_lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | framing).items())
    client.sendall(
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{header_lines}\r\n".encode() + content
    )
    return client


def read_status(client):
    with client, http.client.HTTPResponse(client) as response:
        response.begin()
        return response.status


def count_spooled_bodies(server):
    """Return the number of unlinked temporary files that the only worker has open."""
    (worker,) = server.list_workers()
    links = []
    for entry in Path(f"/proc/{worker}/fd").iterdir():
        with suppress(OSError):
            links.append(entry.readlink())
    return sum(link.parent == server.temporary for link in links)


def get_logged_statuses(server):
    return [line["status"] for line in server.log_lines() if "status" in line]


@contextmanager
def suspend_large_request_sandbox(server):
    """Pause the sandbox with SIGSTOP to simulate a slow task. No other may exist yet."""
    assert server.post("/trace", LARGE_BODY).status == 200
    (sandbox,) = server.list_sandboxes()
    os.kill(sandbox, signal.SIGSTOP)
    try:
        yield sandbox
    finally:
        with suppress(ProcessLookupError):
            os.kill(sandbox, signal.SIGCONT)


def can_serve_small_requests(server):
    replies = [
        server.get("/healthz"),
        server.get("/metrics"),
        server.post("/trace", SMALL_BODY),
        server.post("/curve?format=text", {"records": EXAMPLE_RECORDS}),
        server.upload("/trace", CSV_BYTES, thresholds="0.8,0.9"),
    ]
    return {reply.status for reply in replies} == {200}


def restart_workers(server):
    workers = server.list_workers()
    for worker in workers:
        os.kill(worker, signal.SIGKILL)
    wait_until(lambda: len(set(server.list_workers()) - set(workers)) == len(workers))


def is_connection_refused(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) == errno.ECONNREFUSED


def fetch_metrics(server):
    families = text_string_to_metric_families(server.get("/metrics").body.decode())
    samples = [sample for family in families for sample in family.samples]
    return {
        (name.removeprefix("thresholdtrace_"), *map(labels.get, sorted(labels))): value
        for name, labels, value, *_ in samples
    }


@pytest.mark.parametrize("chunked", [False, True])
def test_rejects_body_over_limit_without_truncating(limited_server, chunked):
    for size, status in ((MAX_BODY_BYTES, 200), (MAX_BODY_BYTES + 1, 413)):
        content = SMALL_BODY.ljust(size)  # still valid JSON if the padding is truncated
        for payload, headers in ((content, JSON), (gzip.compress(content), JSON | GZIP)):
            reply = limited_server.request(
                "POST", "/trace", iter([payload]) if chunked else payload, headers
            )
            assert reply.status == status


def test_rejects_gzip_bomb_before_upload_completes(limited_server):
    bomb = gzip.compress(b" " * 2**24) * 100
    client = start_request(limited_server, bomb[: len(bomb) // 2], len(bomb), JSON | GZIP)
    assert read_status(client) == 413


def test_limits_compressed_size_of_gzip_body(limited_server):
    padded = gzip.compress(SMALL_BODY) + bytes(MAX_BODY_BYTES)
    assert limited_server.request("POST", "/trace", iter([padded]), JSON | GZIP).status == 413


def test_rejects_oversized_content_length_before_reading_body(limited_server):
    assert read_status(start_request(limited_server, b"", 10**12)) == 413


@pytest.mark.parametrize(
    ("content", "length", "headers"),
    [
        (SMALL_BODY, len(SMALL_BODY) + 1, JSON),
        (UPLOAD_BODY, len(UPLOAD_BODY) + 1, MULTIPART),
        (b"%x\r\n%b\r\n" % (len(SMALL_BODY), SMALL_BODY), None, JSON),
        (b"%x\r\n%b" % (len(SMALL_BODY) + 1, SMALL_BODY), None, JSON),
    ],
    ids=["json", "upload", "no last chunk", "within a chunk"],
)
def test_rejects_truncated_body(limited_server, content, length, headers):
    client = start_request(limited_server, content, length, headers)
    client.shutdown(socket.SHUT_WR)
    assert read_status(client) == 400


def test_times_out_stalled_uploads_while_serving_others(limited_server):
    stalled = [start_request(limited_server, SMALL_BODY[:9], len(SMALL_BODY)) for _ in range(10)]
    assert limited_server.post("/trace", SMALL_BODY).status == 200
    assert set(map(read_status, stalled)) == {408}


def test_enforces_max_records(limited_server):
    records = [*EXAMPLE_RECORDS, EXAMPLE_RECORDS[0] | {"id": "K9"}]
    replies = [limited_server.post("/trace", {"records": records, "thresholds": [0.8, 0.9]})]
    for file in (
        CSV_BYTES + b"K9,1,1",
        json.dumps(records).encode(),
        to_parquet(records),
        to_workbook(to_rows(records)),
    ):
        replies.append(limited_server.upload("/trace", file, thresholds="0.8,0.9"))
    assert all("Expected at most 8 records;" in reply.json()["detail"] for reply in replies)
    with_blank_rows = CSV_BYTES + b",,\n\n"
    assert limited_server.upload("/trace", with_blank_rows, thresholds="0.8,0.9").status == 200


def test_counts_both_versions_and_all_files_against_max_records(limited_server):
    def post_compare(records):
        versions = {"records": records, "baseline_records": records}
        file = json.dumps(records).encode()
        return [
            limited_server.post("/compare", versions | {"baseline_threshold": 1}),
            limited_server.upload("/compare", file, baseline_records=file, baseline_threshold=1),
        ]

    def upload_in_two_files(records):
        halves = [json.dumps(half).encode() for half in (records[:4], records[4:])]
        return limited_server.upload("/curve", halves)

    accepted_replies = *post_compare(EXAMPLE_RECORDS[:4]), upload_in_two_files(EXAMPLE_RECORDS)
    assert {reply.status for reply in accepted_replies} == {200}
    rejected_replies = (
        *post_compare(EXAMPLE_RECORDS[:5]),
        upload_in_two_files([*EXAMPLE_RECORDS, EXAMPLE_RECORDS[0] | {"id": "K9"}]),
    )
    assert {reply.json()["errors"][0]["code"] for reply in rejected_replies} == {"too_many_records"}


def test_counts_all_decompressed_files_against_max_body_bytes(limited_server):
    def build_gzip_file(fraction):
        content = json.dumps(EXAMPLE_RECORDS[:4]).encode()
        return gzip.compress(content.ljust(int(fraction * MAX_BODY_BYTES)))

    def post_compare(file):
        return limited_server.upload("/compare", file, baseline_records=file, baseline_threshold=1)

    assert post_compare(build_gzip_file(0.4)).status == 200
    assert post_compare(build_gzip_file(0.6)).status == 422


def test_counts_wrong_ids_against_max_listed_ids_and_suggests_list_ids(limited_server):
    def post_trace(threshold, **options):
        request = {"records": EXAMPLE_RECORDS, "thresholds": [threshold, 0.9], **options}
        return limited_server.post("/trace", request)

    assert post_trace(0.8).status == 200  # 5 ids
    detail = post_trace(0.75).json()["detail"]  # 7 ids
    assert "at most 6 ids" in detail and "list_ids" in detail
    assert post_trace(0.75, list_ids="moved").status == 200
    transition = {"before": {"threshold": 0}, "after": {"threshold": 1}, "removed": {"ids": []}}
    request = {"records": EXAMPLE_RECORDS, "claim": {"transitions": [transition]}}
    assert limited_server.post("/verify", request).status == 422


def test_bounds_memory_for_many_records_and_thresholds(service):
    request = {
        "records": [{"score": index / 100_000, "correct": True} for index in range(100_000)],
        "thresholds": [index / 1000 for index in range(1000)],
    }
    assert service.post("/trace", request).json()["errors"][0]["pointer"] == "#/list_ids"
    assert service.post("/trace?format=text", request).status == 200
    transitions = service.post("/trace", request | {"list_ids": "moved"}).json()["transitions"]
    assert sum(len(transition["removed"]["ids"]) for transition in transitions) == 99_900


def test_enforces_max_listed_bytes_for_small_body_with_long_ids(service):
    records = [{"id": f"{index:0256}", "score": 1, "correct": True} for index in range(2000)]
    reply = service.post("/trace", {"records": records, "thresholds": [0] * 1000})
    assert reply.status == 422 and "268,435,456 bytes of ids" in reply.json()["detail"]


def test_isolates_request_that_exceeds_memory_limit(tmp_path):
    """The id is stored once and expands to 4 GB, which only the memory limit can detect."""
    ids = pa.DictionaryArray.from_arrays([0] * 200_000, ["x" * 20_000])
    columns = {"id": ids, "score": [0.5] * len(ids), "correct": [True] * len(ids)}
    pq.write_table(pa.table(columns), tmp_path / "file", store_schema=False)
    with serve(workers=1, memory_bytes=2**29) as server:
        reply = server.upload("/trace", (tmp_path / "file").read_bytes(), thresholds="0,1")
        assert reply.status == 413 and "memory" in reply.json()["detail"]
        assert can_serve_small_requests(server)


def test_retries_small_upload_that_exceeds_small_request_limits():
    file = gzip.compress(b"score,correct,note\n" + b"0.7,1,%b\n" % (b"x" * 93) * 1_300_000, 6)
    assert len(file) < MAX_IN_MEMORY_BYTES
    with serve(workers=1) as server:
        assert server.upload("/curve", file).json()["dataset"]["records"] == 1_300_000


def test_isolates_request_that_exceeds_work_timeout():
    with serve(workers=1, work_seconds=1) as server:
        records = b'{"score":NaN,"correct":1},' * 4_000_000  # many seconds of decoding
        reply = server.post("/curve", b'{"records":[%b{}]}' % records)
        assert reply.status == 413 and "1 seconds" in reply.json()["detail"]
        assert server.post("/trace", LARGE_BODY).status == 200


def test_returns_503_for_large_requests_and_serves_small_ones_when_queue_is_full():
    with serve(workers=1, max_waiting=1) as server, ThreadPoolExecutor(20) as pool:
        with suspend_large_request_sandbox(server):
            futures = [pool.submit(server.post, "/trace", LARGE_BODY) for _ in range(3)]
            (rejected_reply,) = wait_until(
                lambda: [future.result() for future in futures if future.done()]
            )
            assert rejected_reply.status == 503 and int(rejected_reply.headers["Retry-After"]) > 0
            assert can_serve_small_requests(server)
        assert sorted(future.result().status for future in futures) == [200, 200, 503]


def test_serves_twenty_concurrent_small_uploads():
    with serve(workers=1, max_waiting=0) as server, ThreadPoolExecutor(20) as pool:
        replies = pool.map(
            lambda _: server.request("POST", "/trace", UPLOAD_BODY, MULTIPART), range(100)
        )
        assert {reply.status for reply in replies} == {200}


def test_serves_requests_during_slow_uploads():
    with serve(workers=1, max_waiting=0, stall_seconds=60) as server, ExitStack() as stack:
        for size in 12 * [99, len(LARGE_BODY) - 1]:
            stack.enter_context(
                start_request(server, LARGE_BODY[:size], len(LARGE_BODY), MULTIPART)
            )
        wait_until(lambda: count_spooled_bodies(server) == 12)
        assert can_serve_small_requests(server)
        assert server.post("/trace", LARGE_BODY).status == 200


def test_enforces_spool_quota():
    limits = {"max_waiting": 0, "max_body_bytes": len(LARGE_BODY)}
    with serve(workers=1, stall_seconds=60, **limits) as server:
        client = start_request(server, LARGE_BODY[:-1], len(LARGE_BODY))
        wait_until(lambda: count_spooled_bodies(server))
        assert "Temporary storage" in server.post("/trace", LARGE_BODY).json()["detail"]
        client.sendall(LARGE_BODY[-1:])
        assert read_status(client) == server.post("/trace", LARGE_BODY).status == 200


def test_cancels_tasks_of_disconnected_clients():
    with serve(workers=1) as server, suspend_large_request_sandbox(server) as sandbox:
        clients = [start_request(server, LARGE_BODY, len(LARGE_BODY)) for _ in range(9)]
        wait_until(lambda: count_spooled_bodies(server) == 9)
        for client in clients:
            client.close()
        wait_until(lambda: len(get_logged_statuses(server)) == 10)
        assert get_logged_statuses(server) == [200] + 9 * [499]
        assert server.post("/trace", LARGE_BODY).status == 200
        assert sandbox not in server.list_sandboxes() and not count_spooled_bodies(server)
        assert fetch_metrics(server)["records_total", "trace"] == 2 * len(EXAMPLE_RECORDS)


def test_serves_small_request_after_client_half_close(service):
    client = start_request(service, SMALL_BODY, len(SMALL_BODY))
    client.shutdown(socket.SHUT_WR)
    assert read_status(client) == 200


def test_serves_cheap_requests_while_expensive_small_requests_wait():
    thresholds = [index / 1000 for index in range(1000)]
    expensive_body = generate_body(
        generate_frame(2000, groups=100), thresholds=thresholds, list_ids="none"
    )
    with serve(workers=1, max_waiting=0) as server, ThreadPoolExecutor(2) as pool:
        with suspend_large_request_sandbox(server):
            futures = [pool.submit(server.post, "/trace", expensive_body) for _ in range(2)]
            wait_until(lambda: len(server.list_sandboxes()) == 2)
            for _ in range(3):
                assert can_serve_small_requests(server)
            assert not any(future.done() for future in futures)
        assert [len(future.result().json()["transitions"]) for future in futures] == [999, 999]


def test_drops_client_that_stops_reading_and_shuts_down():
    records = [{"id": f"{index:0256}", "score": 1, "correct": True} for index in range(2000)]
    request = json.dumps({"records": records, "thresholds": [0] * 60}).encode()  # a 30 MB result
    with (
        serve(workers=1, stall_seconds=1) as server,
        start_request(server, request, len(request)) as client,
    ):
        wait_until(lambda: get_logged_statuses(server) == [200])
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert "stalled" in server.log_lines()[-1]["message"]
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response = http.client.HTTPResponse(client)
            response.begin()
            response.read()


@pytest.fixture
def small_disk_server():
    """A server whose temporary directory is an 8 MiB tmpfs in a private mount namespace."""
    mount_script = 'mount -t tmpfs -o size=8m,nr_inodes=16 none "${TMPDIR:-/tmp}" && exec "$@"'
    unshare_command = [
        "unshare",
        "--user",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        mount_script,
        "sh",
    ]
    if not shutil.which("unshare") or subprocess.run([*unshare_command, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    command = [*unshare_command, *COMMAND, "serve", "--port", "{port}", "--workers", 1]
    with run_server(command) as server:
        yield server, Path(f"/proc/{server.process.pid}/root{server.temporary}")


def test_fails_only_spooled_requests_when_disk_is_full(small_disk_server):
    server, directory = small_disk_server
    records = [{"id": f"{index:0256}", "score": 1, "correct": True} for index in range(2000)]
    large_result = {"records": records, "thresholds": [0] * 8}
    assert server.post("/trace", large_result | {"thresholds": [0] * 30}).status == 503
    for name in range(16):  # the first file uses all bytes, and the others all inodes
        with suppress(OSError):
            (directory / str(name)).write_bytes(bytes(2**23))
    workers = server.list_workers()
    for request in (LARGE_BODY, large_result):
        reply = server.post("/trace", request)
        assert (reply.status, "Retry-After" in reply.headers) == (503, True)
    assert server.request("PATCH", "/a/new/series").status == 404
    assert can_serve_small_requests(server) and server.list_workers() == workers
    restart_workers(server)
    assert can_serve_small_requests(server)
    for file in directory.iterdir():
        file.unlink()
    assert server.post("/trace", LARGE_BODY).status == 200
    assert server.post("/trace", large_result).status == 200


def test_recreates_deleted_temporary_directory():
    with serve(workers=1) as server:
        assert server.post("/trace", LARGE_BODY).status == 200
        server.temporary.rmdir()  # fails unless the directory is empty
        assert server.post("/trace", LARGE_BODY).status == 200
        server.temporary.rmdir()
        restart_workers(server)
        assert can_serve_small_requests(server)
        assert fetch_metrics(server)["requests_total", "POST", "/trace", "200"] == 4


def test_finishes_accepted_requests_and_removes_files_on_sigterm():
    with serve(workers=1) as server:
        client = start_request(server, LARGE_BODY[:-1], len(LARGE_BODY))
        wait_until(lambda: count_spooled_bodies(server))
        server.process.terminate()
        wait_until(lambda: is_connection_refused(server))
        client.sendall(LARGE_BODY[-1:])
        assert read_status(client) == 200
        assert server.process.wait(30) == 0 and not list(server.temporary.iterdir())


def test_sums_counters_across_running_and_killed_workers():
    with serve(workers=2) as server:
        with ThreadPoolExecutor(4) as pool:
            statuses = pool.map(lambda _: server.post("/trace", SMALL_BODY).status, range(40))
            assert set(statuses) == {200}
        server.upload(
            "/gate", CSV_BYTES, threshold=0.8, policy="{min_coverage: 0, max_error_rate: 0.5}"
        )
        server.request("BREW", "/some/path")
        wait_until(lambda: len(server.list_workers()) == 2)
        for _ in range(4):  # starts more workers than the metrics table has rows
            restart_workers(server)
        assert server.post("/trace", SMALL_BODY).status == 200
        metrics = fetch_metrics(server)
    assert metrics["requests_total", "POST", "/trace", "200"] == 41
    assert metrics["request_duration_seconds_count", "/trace"] == 41
    assert metrics["requests_total", "other", "unmatched", "404"] == 1
    assert (metrics["records_total", "trace"], metrics["records_total", "gate"]) == (41 * 8, 8)
    assert metrics["transitions_total", "rises"] == 41
    assert metrics["transitions_total", "falls"] == 0
    assert metrics["verdicts_total", "gate", "inconclusive"] == 1


def test_replaces_killed_sandbox_without_failing_requests(limited_server):
    def post_to_both_executors():
        large_reply = limited_server.post("/trace", SMALL_BODY.ljust(MAX_BODY_BYTES))
        small_reply = limited_server.upload("/trace", CSV_BYTES, thresholds="0.8,0.9")
        return large_reply.status, small_reply.status

    assert post_to_both_executors() == (200, 200)
    for sandbox in limited_server.list_sandboxes():
        os.kill(sandbox, signal.SIGKILL)
    assert post_to_both_executors() == (200, 200)


def test_requires_token_on_every_post_route_before_reading_body(tmp_path):
    (tmp_path / "tokens").write_text("second\n")
    with serve(workers=1, tokens="first", tokens_file=tmp_path / "tokens") as server:
        for route in (*(f"/{operation}" for operation in OPERATIONS), *WORKBENCH_HANDLERS):
            assert read_status(start_request(server, b"", 999, path=route)) == 401
        for headers, error in (
            (("", "Bearer", "Basic first"), ""),
            (("Bearer firs", "Bearer first,second", "Bearer ÿ"), ', error="invalid_token"'),
        ):
            for header in headers:
                reply = server.post("/trace", SMALL_BODY, {"Authorization": header})
                challenge = f'Bearer realm="thresholdtrace"{error}'
                assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, challenge)
        for header in ("Bearer first", "bearer second"):
            assert server.post("/trace", SMALL_BODY, {"Authorization": header}).status == 200
        assert server.get("/healthz").status == server.get("/metrics").status == 200


def test_logs_only_json_without_client_data():
    with serve(workers=1, tokens="secret", service_port=80) as server:
        assert server.get("/healthz").status == server.get("/metrics").status == 200
        assert read_status(start_request(server, b"", 0, {"Bearer secret": "secret"})) == 400
        restart_workers(server)
        assert server.get("/secret").status == 404
        server.process.terminate()
        server.process.wait(30)
        startup_line, *other_lines = server.log_lines()
        assert "secret" not in server.log.read_text()
    assert server.url in startup_line["message"] and startup_line["version"] == __version__
    assert startup_line["tokens"] == "on"
    assert startup_line["ignored"] == ["THRESHOLDTRACE_SERVICE_PORT"]
    assert [line["status"] for line in other_lines if "status" in line] == [400, 404]
    assert any("SIGKILL" in line.get("message", "") for line in other_lines)


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_serves_requests_when_log_is_unwritable(redirection):
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    with run_server([*shell, *COMMAND, "serve", "--port", "{port}", "--workers", 1]) as server:
        assert can_serve_small_requests(server)
    policy = ["--min-coverage", "0", "--max-error-rate", "0.5", "--observed-only"]
    gate_command = [*shell, *COMMAND, "gate", EXAMPLE_FILE, "--threshold", "0.8", *policy]
    assert subprocess.run(gate_command, stdout=subprocess.DEVNULL).returncode == 0
