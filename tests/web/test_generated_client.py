"""A client that openapi-python-client generates from openapi.yaml, against the real service."""

import csv
import importlib
import io
import json
import subprocess
import sys

import pytest

from tests.support.serving import ROOT
from thresholdtrace.operations import OPERATIONS
from thresholdtrace_schemas import __version__

CSV = (ROOT / "examples" / "k1-k8.csv").read_text()


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("generated")
    (directory / "config.yaml").write_text("post_hooks: []")  # formatting, which needs ruff on PATH
    command = "openapi_python_client generate --meta none --config config.yaml --fail-on-warning"
    paths = ["--path", ROOT / "openapi.yaml", "--output-path", "generated_client"]
    subprocess.run([sys.executable, "-m", *command.split(), *paths], cwd=directory, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory)
        yield importlib.import_module("generated_client")


@pytest.fixture(scope="module")
def models(package):
    return importlib.import_module(f"{package.__name__}.models")


@pytest.fixture(scope="module")
def call_api(package, service):
    """A function that returns the status and the parsed result, and checks its round trip."""

    def call_endpoint(operation, body, **query):
        endpoint = importlib.import_module(f"{package.__name__}.api.default.{operation}")
        response = endpoint.sync_detailed(client=client, body=body, **query)
        assert response.parsed.to_dict() == json.loads(response.content)
        return response.status_code, response.parsed

    with package.Client(service.url, httpx_args={"trust_env": False}) as client:
        yield call_endpoint


@pytest.fixture
def records(models):
    return [
        models.ScoredRecord(id=row["id"], score=float(row["score"]), correct=row["correct"] == "1")
        for row in csv.DictReader(io.StringIO(CSV))
    ]


def test_distinguishes_null_rate_from_zero_in_trace(call_api, models, records):
    status, result = call_api("trace", models.TraceRequest(records, thresholds=[0.8, 0.9, 1.0]))
    rising, emptying = result.transitions
    assert status == 200
    assert rising.direction == models.TransitionDirection.RISES
    assert rising.removed.ids == ["K3", "K4"]
    assert (rising.removed.error_rate, rising.added.error_rate) == (0, None)
    assert (emptying.after.error_rate, emptying.error_rate_change) == (None, None)


@pytest.mark.parametrize(
    ("threshold", "status", "verdict", "rate"),
    [(0.8, 200, "pass", 0.25), (0.9, 409, "fail", 0.5), (1.0, 409, "inconclusive", None)],
)
def test_parses_409_as_gate_result(call_api, models, records, threshold, status, verdict, rate):
    policy = models.Policy(min_coverage=0, max_error_rate=0.3, observed_only=True)
    actual_status, result = call_api(
        "gate", models.GateRequest(records, threshold=threshold, policy=policy)
    )
    assert isinstance(result, models.GateResult)
    assert (actual_status, result.verdict, result.passed) == (status, verdict, status == 200)
    assert (result.selection.error_rate, result.transition) == (rate, None)


def test_changes_only_status_with_fail_status(call_api, models, records):
    request = models.GateRequest(records, threshold=0.9, policy=models.Policy(0.9, 0.05))
    status, result = call_api("gate", request, fail_status=models.GateFailStatus("200"))
    assert (status, result.passed) == (200, False)


def test_distinguishes_null_rate_from_zero_in_claim(call_api, models, records):
    def verify_rate(rate):
        before, after = models.ClaimedSelection(0.9), models.ClaimedSelection(1.0, error_rate=rate)
        claim = models.Claim(transitions=[models.ClaimedTransition(before, after)])
        return call_api("verify", models.VerifyRequest(records, claim=claim))

    status, result = verify_rate(None)
    assert (status, result.passed, result.findings) == (200, True, [])
    status, result = verify_rate(0)
    (finding,) = result.findings
    assert (status, finding.claimed, finding.actual) == (409, 0, None)


def test_verifies_trace_result_as_claim(call_api, models, records):
    _, trace = call_api("trace", models.TraceRequest(records, thresholds=[0.6, 0.9, 1.0]))
    claim = models.Claim.from_dict(trace.to_dict())
    status, result = call_api("verify", models.VerifyRequest(records, claim=claim))
    assert (status, result.passed) == (200, True)


def test_parses_curve_result(call_api, models, records):
    status, result = call_api("curve", models.CurveRequest(records, error_rates=[0.25]))
    assert (status, len(result.points)) == (200, 8)
    assert result.aurc == pytest.approx(2201 / 6720)
    assert result.worst_reversal.after.threshold == 0.9
    assert result.coverage_at_error_rate[0].selection.threshold == 0.8


def test_parses_certify_result_with_and_without_threshold(call_api, models, records):
    repeated_records = [
        models.ScoredRecord(0.9, True, repeats=1000),
        models.ScoredRecord(0.5, False, repeats=1000),
    ]
    status, result = call_api(
        "certify", models.CertifyRequest(repeated_records, max_error_rate=0.05)
    )
    assert (status, result.threshold, result.selection.coverage) == (200, 0.9, 0.5)
    status, result = call_api("certify", models.CertifyRequest(records, max_error_rate=0.05))
    assert (status, result.passed, result.threshold, result.selection) == (409, False, None, None)


def test_parses_compare_result(call_api, models, records):
    corrected_records = [
        models.ScoredRecord(record.score, correct=True, id=record.id) for record in records
    ]
    request = models.CompareRequest(
        corrected_records, baseline_records=records, baseline_threshold=0.8
    )
    status, result = call_api("compare", request)
    assert (status, result.transition.fixed.ids, result.transition.broken.count) == (200, ["K2"], 0)


def test_passes_certified_table_to_gate_and_trace(call_api, models):
    records = [
        models.ScoredRecord(0.9, correct=group == "en", group=group, repeats=1000)
        for group in ("en", "tr")
    ]
    status, result = call_api(
        "certify", models.CertifyRequest(records, max_error_rate=0.05, table=True)
    )
    table = result.threshold.to_dict()
    assert (status, table["en"], table["tr"]) == (200, 0.9, None)
    threshold, policy = models.ThresholdTable.from_dict(table), models.Policy(0.4, 0.05)
    status, result = call_api(
        "gate", models.GateRequest(records, threshold=threshold, policy=policy)
    )
    assert (status, result.selection.threshold.to_dict()) == (200, table)
    status, result = call_api("trace", models.TraceRequest(records, thresholds=[0.9, threshold]))
    assert (status, result.transitions[0].removed.wrong) == (200, 1000)


@pytest.fixture
def make_file(package):
    return lambda text, name="k1-k8.csv": package.types.File(io.BytesIO(text.encode()), name)


def test_uploads_file_to_every_operation(call_api, models, make_file):
    policy, claim = (
        (ROOT / "examples" / name).read_text() for name in ("policy.yaml", "claim.json")
    )
    uploads = {
        "trace": models.TraceUpload([make_file(CSV)], thresholds="0.8,0.9"),
        "gate": models.GateUpload([make_file(CSV)], "0.9", policy, baseline_threshold="0.8"),
        "compare": models.CompareUpload([make_file(CSV)], "0.8", baseline_records=[make_file(CSV)]),
        "curve": models.CurveUpload([make_file(CSV)], max_points=2),
        "certify": models.CertifyUpload([make_file(CSV)], max_error_rate=0.05),
        "verify": models.VerifyUpload([make_file(CSV)], claim=claim),
    }
    assert list(uploads) == list(OPERATIONS)
    assert {call_api(*pair)[1].source.rows for pair in uploads.items()} == {8}


def test_uploads_multiple_files_with_labels(call_api, models, make_file):
    upload = models.CurveUpload(
        [make_file("n,p\n1,0.9\n2,0.1\n", "en.csv"), make_file("n,p\n3,0.8\n", "tr.csv")],
        labels=make_file("n,correct\n3,0\n2,1\n1,1\n", "labels.csv"),
        id=["n"],
        score="p",
        where=["p>0.5", "p<1"],
    )
    status, result = call_api("curve", upload)
    assert (status, result.source.files) == (200, ["en.csv", "tr.csv"])
    assert [(point.count, point.wrong) for point in result.points] == [(1, 0), (2, 1)]


def test_parses_health_response(package, service):
    health = importlib.import_module(f"{package.__name__}.api.default.health")
    with package.Client(service.url, httpx_args={"trust_env": False}) as client:
        assert health.sync(client=client).version == __version__


def test_parses_422_as_problem(call_api, models, records):
    status, problem = call_api("trace", models.TraceRequest(records, thresholds=[0.8]))
    assert isinstance(problem, models.Problem)
    assert (status, problem.errors[0].pointer) == (422, "#/thresholds")
