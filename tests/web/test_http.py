"""The HTTP routes, on real gunicorn."""

import gzip
import json

import pytest

from tests.support.cases import EXAMPLE_FILE, EXAMPLE_RECORDS, EXAMPLES, build_repeated_records
from tests.support.serving import JSON, MULTIPART, NamedFile, encode_multipart, serve
from thresholdtrace import trace
from thresholdtrace_schemas import __version__

TRACE_REQUEST = {"records": EXAMPLE_RECORDS, "thresholds": [0.8, 0.9]}
POLICY = {"min_coverage": 0, "max_error_rate": 0.05, "single_look": True}
CSV_BYTES = EXAMPLE_FILE.read_bytes()
GZIP = {"Content-Encoding": "gzip"}


def assert_problem(reply, status):
    assert (reply.status, reply.headers["Content-Type"]) == (status, "application/problem+json")
    assert reply.json()["status"] == status and reply.headers["X-Request-ID"]
    return reply.json()


def get_error_pointers(reply):
    return [error["pointer"] for error in assert_problem(reply, 422)["errors"]]


@pytest.mark.parametrize(
    ("thresholds", "removed", "counts", "rates", "direction"),
    [
        ([0.6, 0.8], "K5 K6 K7 K8", (8, 3, 4, 2), (3 / 8, 1 / 4), "falls"),
        ([0.8, 0.9], "K3 K4", (4, 1, 2, 0), (1 / 4, 1 / 2), "rises"),
        ([0.9, 1.0], "K1 K2", (2, 1, 2, 1), (1 / 2, None), "undefined"),
        ([0.8, 0.85], "K4", (4, 1, 1, 0), (1 / 4, 1 / 3), "rises"),
    ],
)
def test_traces_example_records(service, thresholds, removed, counts, rates, direction):
    reply = service.post("/trace", TRACE_REQUEST | {"thresholds": thresholds})
    (transition,) = reply.json()["transitions"]
    assert (transition["removed"]["ids"], transition["direction"]) == (removed.split(), direction)
    before, removal = transition["before"], transition["removed"]
    assert (before["count"], before["wrong"], removal["count"], removal["wrong"]) == counts
    assert (transition["before"]["error_rate"], transition["after"]["error_rate"]) == rates


@pytest.mark.parametrize("size", [8, 40_000])
@pytest.mark.parametrize("chunked", [False, True])
def test_matches_library_result_for_small_and_large_bodies(service, size, chunked):
    records = [
        {"id": 2**64 + index, "score": index / size, "correct": index % 3 > 0}
        for index in range(size)
    ]
    body = json.dumps(TRACE_REQUEST | {"records": records}).encode()
    reply = service.request(
        "POST", "/trace", iter([body[:99], body[99:]]) if chunked else body, JSON
    )
    assert reply.json() == trace(records, [0.8, 0.9])


@pytest.mark.parametrize("size", [8, 40_000])
def test_accepts_valid_gzip_body_and_rejects_corrupt_one(service, size):
    records = [{"score": index / size, "correct": index % 3 > 0} for index in range(size)]
    body = json.dumps(TRACE_REQUEST | {"records": records}).encode()
    single_member = gzip.compress(body)
    two_members = gzip.compress(body[:99]) + gzip.compress(body[99:])
    for compressed in (single_member, two_members):
        assert service.post("/trace", compressed, GZIP).json() == trace(records, [0.8, 0.9])
    bad_checksum = single_member[:-8] + bytes(4) + single_member[-4:]
    for corrupt_body in (
        body,
        single_member[:-1],
        bad_checksum,
        single_member + b"more",
        single_member[:10] + b"\xff" * 99,
    ):
        assert "gzip" in assert_problem(service.post("/trace", corrupt_body, GZIP), 400)["detail"]


def test_accepts_gzip_upload(service):
    compressed = gzip.compress(encode_multipart(CSV_BYTES, thresholds="0.8,0.9"))
    reply = service.request("POST", "/trace", compressed, MULTIPART | GZIP)
    assert reply.json()["source"]["rows"] == 8


def test_accepts_utf8_bom_and_utf16_bodies(service):
    for encoding in ("utf-8-sig", "utf-16"):
        reply = service.post("/trace", json.dumps(TRACE_REQUEST).encode(encoding))
        assert reply.json() == trace(EXAMPLE_RECORDS, [0.8, 0.9])


@pytest.mark.parametrize(
    ("wrong", "count", "verdict"), [(0, 59, "pass"), (0, 58, "inconclusive"), (20, 61, "fail")]
)
def test_returns_200_only_for_pass_verdict(service, wrong, count, verdict):
    request = {
        "records": build_repeated_records(1, count - wrong, wrong),
        "threshold": 1,
        "policy": POLICY,
    }
    status = 200 if verdict == "pass" else 409
    reply = service.post("/gate", request)
    overridden_reply = service.post("/gate?fail_status=200", request)
    assert (reply.status, reply.json()["verdict"]) == (status, verdict)
    assert (overridden_reply.status, overridden_reply.body) == (200, reply.body)
    for output_format, media_type in (
        ("text", "text/plain"),
        ("html", "text/html"),
        ("junit", "application/xml"),
    ):
        reply = service.post(f"/gate?format={output_format}", request)
        assert (reply.status, reply.headers.get_content_type()) == (status, media_type)


def test_accepts_upload_for_every_operation(service):
    policy, claim = ((EXAMPLES / name).read_bytes() for name in ("policy.yaml", "claim.json"))
    replies = [
        service.upload("/gate", CSV_BYTES, threshold=0.8, baseline_threshold=0.6, policy=policy),
        service.upload("/verify", CSV_BYTES, claim=claim),
        service.upload("/curve", CSV_BYTES, max_points=2, coverages="0.5,1"),
        service.upload("/certify", CSV_BYTES, max_error_rate=0.05),
        service.upload("/compare", CSV_BYTES, baseline_records=CSV_BYTES, baseline_threshold=0.8),
    ]
    assert [reply.status for reply in replies] == [200, 409, 200, 409, 200]
    assert {reply.json()["source"]["rows"] for reply in replies} == {8}


def test_accepts_multiple_files_with_labels_and_threshold_table(service):
    files = [NamedFile("en.csv", b"id,score\na,0.9\n"), NamedFile("tr.csv", b"id,score\nb,0.9\n")]
    labels, table = b"id,correct\nb,0\na,1\n", NamedFile("next.yaml", b"default: 0.8\ntr: off\n")
    reply = service.upload("/trace", files, labels=labels, group="_file", thresholds=[0.8, table])
    (transition,) = reply.json()["transitions"]
    assert transition["after"]["threshold"] == {"default": 0.8, "tr": None}
    assert transition["removed"]["wrong_ids"] == ["b"]


def test_lists_columns_when_rejecting_upload(service):
    reply = service.upload("/trace", b"p,ok\n1,1\n", thresholds="0,1")
    assert get_error_pointers(reply) == ["#/score", "#/correct"]
    assert reply.json()["columns"] == ["p", "ok"]


def test_validates_form_fields_as_strictly_as_json(service):
    reply = service.upload("/trace", CSV_BYTES, thresholds="0,1", rul="<=")
    assert get_error_pointers(reply) == ["#/rul"]
    reply = service.upload("/trace", CSV_BYTES, thresholds="0,1", rule=[">=", "<="])
    assert get_error_pointers(reply) == ["#/rule"]
    reply = service.upload("/curve", CSV_BYTES, max_points="")
    assert get_error_pointers(reply) == ["#/max_points"]
    assert get_error_pointers(service.upload("/curve", [], max_points=2)) == ["#/records"]


def test_never_opens_path_from_request(service):
    reply = service.post("/trace", TRACE_REQUEST | {"records": str(EXAMPLE_FILE)})
    assert get_error_pointers(reply) == ["#/records"]
    reply = service.upload("/trace", bytes(EXAMPLE_FILE), thresholds="0,1")
    assert "No column" in reply.json()["detail"]
    reply = service.upload("/verify", CSV_BYTES, claim=EXAMPLES / "claim.json")
    assert get_error_pointers(reply) == ["#/claim"]


@pytest.mark.parametrize(
    ("old", "new", "pointer"),
    [
        ("0.85", "NaN", "#/records/2/score"),
        ("0.85", "1e999", "#/records/2/score"),
        ("0.85", '"0.85"', "#/records/2/score"),
        ('"K2"', r'"\ud800"', "#/records/1/id"),
        ("[0.8,", "[NaN,", "#/thresholds/0"),
        ('"thresholds"', r'"\ud800": 1, "thresholds"', "#/%3F"),
    ],
)
def test_rejects_values_that_lenient_json_parsers_accept(service, old, new, pointer):
    reply = service.post("/trace", json.dumps(TRACE_REQUEST).replace(old, new).encode())
    assert get_error_pointers(reply) == [pointer]


def test_rejects_duplicate_key_in_policy(service):
    body = json.dumps({"records": EXAMPLE_RECORDS, "threshold": 1, "policy": POLICY})
    body = body.replace("0.05", '0.05, "max_error_rate": 0.9').encode()
    assert get_error_pointers(service.post("/gate", body)) == ["#/policy/max_error_rate"]


parametrize_encodings = pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])


@parametrize_encodings
@pytest.mark.parametrize("key", ["policy", "records"])
def test_rejects_duplicate_top_level_key(service, key, encoding):
    request = {"records": EXAMPLE_RECORDS, "threshold": 1, "policy": POLICY}
    body = f'{json.dumps(request)[:-1]}, "{key}": {json.dumps(request[key])}}}'
    assert get_error_pointers(service.post("/gate", body.encode(encoding))) == [f"#/{key}"]


@parametrize_encodings
def test_rejects_duplicate_key_in_claim(service, encoding):
    transition = (
        '{"before": {"threshold": 0.8, "count": 9, "count": 4}, "after": {"threshold": 0.9}}'
    )
    claim = f'{{"transitions": [{transition}]}}'
    body = f'{{"records": {json.dumps(EXAMPLE_RECORDS)}, "claim": {claim}}}'
    for reply in (
        service.post("/verify", body.encode(encoding)),
        service.upload("/verify", CSV_BYTES, claim=claim.encode(encoding)),
    ):
        assert get_error_pointers(reply) == ["#/claim/transitions/0/before/count"]


@parametrize_encodings
@pytest.mark.parametrize("first_value", ["0.1", '"text"', "NaN", "1e999", r'"\ud800"'])
def test_uses_last_duplicate_key_in_record(service, first_value, encoding):
    body = json.dumps(TRACE_REQUEST).replace('"score"', f'"score": {first_value}, "score"')
    reply = service.post("/trace", body.encode(encoding))
    assert reply.json() == trace(EXAMPLE_RECORDS, [0.8, 0.9])


def test_uses_last_duplicate_key_throughout_large_body(service):
    record = json.dumps({"score": 0.5, "correct": True})
    batch = ",".join([record] * 3999 + ['{"score": NaN, ' + record[1:]])
    body = f'{{"records": [{",".join([batch] * 25)}]}}'
    assert service.post("/curve", body.encode()).json()["dataset"]["records"] == 100_000


@pytest.fixture(scope="module")
def min_memory_server():
    with serve(workers=1, memory_bytes=2**29) as server:
        yield server


@pytest.mark.parametrize(
    ("old", "new", "replacement_count", "pointer"),
    [
        (b"0.25", b"NaN", 1, "#/records/999999/score"),
        (b"0.25", b'0.25,"note":1', 1, "#/records/999999/note"),
        (b'"correct"', b'"note":1,"correct"', -1, "#/records/0/note"),
        (b'"records"', b'"rows"', 1, "#/rows"),
    ],
    ids=["one NaN", "one unknown field", "an unknown field in each", "records by another name"],
)
def test_locates_error_in_large_body_within_memory_limit(
    min_memory_server, old, new, replacement_count, pointer
):
    """Send half of the default max_records, with just over half of the default memory_bytes."""
    records = b"".join(
        b'{"id":"q%d","score":0.5,"correct":true},' % index for index in range(999_999)
    )
    body = '\ufeff{"records":[%b{"id":"🙂","score":0.25,"correct":true}]}'.encode() % records
    reply = min_memory_server.post("/curve", body.replace(old, new, replacement_count))
    assert get_error_pointers(reply)[0] == pointer


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"records",
        b"\xff\xfe\xfd",
        json.dumps(TRACE_REQUEST).encode()[:-1],
        b"[" * 50_000,
        b'{"rule":' + b"9" * 5000 + b"}",
    ],
    ids=lambda body: ascii(body[:8]),
)
def test_returns_400_for_invalid_json(service, body):
    assert "not JSON" in assert_problem(service.post("/trace", body), 400)["detail"]


@pytest.mark.parametrize(
    ("path", "pointer"),
    [
        ("/trace?format=junit", "#/format"),
        ("/trace?rule=%3C%3D", "#/rule"),
        ("/gate?fail_status=204", "#/fail_status"),
        ("/gate?fail_status=200&format=text", "#/fail_status"),
    ],
)
def test_rejects_invalid_query_parameters(service, path, pointer):
    assert get_error_pointers(service.post(path, TRACE_REQUEST)) == [pointer]


def test_returns_problem_document_for_other_http_errors(service):
    assert get_error_pointers(service.post("/trace", [])) == ["#"]
    assert_problem(service.post("/trace", TRACE_REQUEST, {"Content-Type": "text/csv"}), 415)
    brotli = service.post("/trace", TRACE_REQUEST, {"Content-Encoding": "br"})
    assert assert_problem(brotli, 415) and brotli.headers["Accept-Encoding"] == "gzip"
    no_boundary = {"Content-Type": "multipart/form-data"}
    assert_problem(service.post("/trace", TRACE_REQUEST, no_boundary), 400)
    truncated_body = encode_multipart(CSV_BYTES, thresholds="0,1")[:-30]
    assert_problem(service.request("POST", "/trace", truncated_body, MULTIPART), 400)
    assert_problem(service.post("/gate/", TRACE_REQUEST), 404)
    assert_problem(service.get("/trace"), 405)
    assert "POST" in service.get("/trace").headers["Allow"]
    assert_problem(service.request("GET", "/healthz", headers={"X-Long": "x" * 10_000}), 431)


def test_reports_version_in_health_check_and_metrics(service):
    assert service.get("/healthz").json() == {"status": "ok", "version": __version__}
    metric = f'thresholdtrace_build_info{{version="{__version__}"}} 1.0'
    assert metric in service.get("/metrics").body.decode().splitlines()


def test_disables_cors_by_default(service):
    reply = service.request("OPTIONS", "/trace", headers={"Origin": "https://pilot.example"})
    assert not [name for name in reply.headers if name.startswith("Access-Control")]
    assert service.log_lines()[0]["tokens"] == "off"


def test_allows_configured_origin_to_preflight_and_read_errors():
    with serve(workers=1, tokens="secret", cors_origins="https://pilot.example") as server:
        allowed_origin = {"Origin": "https://pilot.example"}
        other_origin = {"Origin": "https://pilot.example.test"}
        preflight_reply = server.request("OPTIONS", "/gate", headers=allowed_origin)
        assert preflight_reply.status == 200
        assert "POST" in preflight_reply.headers["Access-Control-Allow-Methods"]
        assert "Authorization" in preflight_reply.headers["Access-Control-Allow-Headers"]
        unauthorized_reply = server.post("/trace", TRACE_REQUEST, allowed_origin)
        assert unauthorized_reply.status == 401
        assert "X-Request-ID" in unauthorized_reply.headers["Access-Control-Expose-Headers"]
        for reply in preflight_reply, unauthorized_reply:
            assert reply.headers["Access-Control-Allow-Origin"] == allowed_origin["Origin"]
        reply = server.post(
            "/trace", TRACE_REQUEST, other_origin | {"Authorization": "Bearer secret"}
        )
        assert "Access-Control-Allow-Origin" not in reply.headers
        assert reply.headers["Vary"] == "Origin"


def test_logs_one_line_per_request_without_records_or_tokens(service):
    headers = {"X-Request-ID": "client-1", "Authorization": "Bearer secret"}
    reply = service.post("/trace?secret", {"records": [{"id": "secret"}]}, headers)
    assert reply.headers["X-Request-ID"] == "client-1"
    reply = service.post("/secret", {}, {"X-Request-ID": 'secret"'})
    assert reply.headers["X-Request-ID"].isalnum()
    log = service.log.read_text()
    (line,) = [json.loads(line) for line in log.splitlines() if "client-1" in line]
    assert (line["route"], line["method"], line["status"]) == ("/trace", "POST", 422)
    assert "secret" not in log


@pytest.mark.parametrize("operation", ["trace", "verify"])
def test_rejects_result_that_would_repeat_large_table(service, operation):
    table = {"default": 0.5} | {f"{index:0>250}": 0.5 for index in range(3_900)}
    request = {
        "records": [{"score": 0.9, "correct": True, "group": f"g{index}"} for index in range(999)]
    }
    if operation == "trace":
        request["records"] = request["records"][:1]
        request |= {
            "thresholds": [index / 1000 for index in range(1000)],
            "baseline_threshold": table,
        }
    else:
        groups = [{"group": f"g{index}", "before": {"count": 7}} for index in range(999)]
        transition = {"before": {"threshold": table}, "after": {"threshold": 0.5}, "groups": groups}
        request["claim"] = {"transitions": [transition]}
    reply = service.post(f"/{operation}", json.dumps(request).encode())
    assert (reply.status, reply.json()["errors"][0]["code"]) == (422, "too_large")
