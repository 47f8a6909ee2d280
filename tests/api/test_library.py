"""The Python library: type hints, signatures, and side effects on the host process."""

import inspect
import json
import shutil
import subprocess
import sys

import pytest
from marshmallow import ValidationError, missing, validate, validates

import thresholdtrace
from tests.support.cases import (
    EXAMPLE_FILE,
    EXAMPLE_RECORDS,
    EXAMPLES,
    collect_errors,
    run_command_line,
)
from tests.support.serving import ROOT
from thresholdtrace.execution.executor import execute
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.reports import get_formats
from thresholdtrace_schemas.fields import Float, Nested, StrictSchema
from thresholdtrace_schemas.records import RecordList, ScoredRecord

SAVED_DIRECTORY = ROOT / "tests" / "saved"
CALLER_SOURCE = """\
import thresholdtrace

result = thresholdtrace.gate("a.csv", {"tr": 0.9}, "policy.yaml", baseline_threshold=0.8, id=["a"])
passed: bool = result["passed"]
transition = thresholdtrace.trace([{"score": 1}], [0, 1])["transitions"][0]
rate: float | None = transition["after"]["error_rate"]
text: str = thresholdtrace.report(result, "html")
thresholdtrace.gate("a.csv", 0.9, {}, baseline_treshold=0.8)  # wrong
print(result["pased"])  # wrong
print(result["checks"][0]["uper"])  # wrong
thresholdtrace.curve("a.csv", rule=">")  # wrong
thresholdtrace.trace("a.csv", [0, 1], scor="p")  # wrong
thresholdtrace.trace("a.csv", [0, 1], no_header="yes")  # wrong
thresholdtrace.gaet  # wrong
"""


@pytest.mark.parametrize("checker", ["mypy", "pyright"])
def test_reports_type_errors_only_on_invalid_lines(checker, tmp_path):
    (tmp_path / "caller.py").write_text(CALLER_SOURCE)
    if checker == "mypy":
        arguments = [
            "--cache-dir",
            ROOT / ".mypy_cache",
            "--no-error-summary",
            "--follow-imports=silent",
        ]
    elif shutil.which("node"):
        arguments = ["--pythonpath", sys.executable]
    else:
        pytest.skip("pyright needs Node.js")
    process = subprocess.run(
        [sys.executable, "-m", checker, *arguments, tmp_path / "caller.py"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    errors = [
        line for line in process.stdout.splitlines() if "caller.py:" in line and " error:" in line
    ]
    error_lines = {int(line.partition("caller.py:")[2].split(":")[0]) for line in errors}
    expected_lines = {
        number for number, line in enumerate(CALLER_SOURCE.splitlines(), 1) if "# wrong" in line
    }
    assert error_lines == expected_lines, process.stdout


@pytest.mark.parametrize("name", OPERATIONS)
def test_matches_signature_and_defaults_to_operation_fields(name):
    function, fields = getattr(thresholdtrace, name), OPERATIONS[name].fields
    parameters = inspect.signature(function).parameters
    assert parameters.keys() == fields.keys()
    for key, field in OPERATIONS[name].schema.fields.items():
        assert field.load_default in (missing, parameters[key].default)
    assert all(f"{key}: {field.description}" in function.__doc__ for key, field in fields.items())


def test_accepts_paths_for_policy_and_claim():
    policy_path, claim_path = EXAMPLES / "policy.yaml", str(EXAMPLES / "claim.json")
    assert thresholdtrace.gate(EXAMPLE_RECORDS, 0.8, policy_path, baseline_threshold=0.6)["passed"]
    assert thresholdtrace.verify(EXAMPLE_RECORDS, claim_path)["findings_total"] > 0
    errors = collect_errors(thresholdtrace.gate, EXAMPLE_RECORDS, 0.8, "absent.yaml")
    assert list(errors) == ["#/policy"]


@pytest.mark.parametrize(
    "records",
    [
        5,
        b"a.csv",
        {1, 2},
        iter(EXAMPLE_RECORDS),
        object(),
        [EXAMPLE_FILE, 5],
        "\0",
        {"score": object()},
    ],
    ids=lambda _: "",
)
def test_raises_invalid_input_for_unsupported_records(records):
    assert collect_errors(thresholdtrace.trace, records, [0, 1])


def test_formats_errors_with_option_names_of_each_interface(service, tmp_path):
    (tmp_path / "records").write_text("score,correct\n1,\n")
    (python_message,) = collect_errors(thresholdtrace.curve, tmp_path / "records").values()
    (http_error,) = service.upload("/curve", b"score,correct\n1,\n").json()["errors"]
    assert "set audited_at_random." in python_message and python_message == http_error["detail"]
    assert "set --audited-at-random." in run_command_line("curve", tmp_path / "records")[2]
    assert http_error["code"] == "unlabelled"
    assert http_error["options"][0]["field"] == "audited_at_random"


def test_supports_marshmallow_validators_on_records_and_fields():
    class ProbabilityRecord(ScoredRecord):
        @validates("score")
        def _validate_max_score(self, score, **_):
            if score.max() > 1:
                raise ValidationError("Above one.")

    class ProbabilityRequest(StrictSchema):
        records = RecordList("")
        records.inner = Nested(ProbabilityRecord)
        size = Float(validate=validate.OneOf([1]))

    assert ProbabilityRecord().validate({"score": 0.5, "correct": True}).keys() == {
        "score",
        "correct",
    }
    assert (
        ProbabilityRequest()
        .load({"records": EXAMPLE_RECORDS, "size": 1})["records"]
        .count_records()
        == 8
    )
    errors = collect_errors(
        ProbabilityRequest().load_request, {"records": [{"score": 2, "correct": 1}], "size": 2}
    )
    assert errors == {"#/records/score": "Above one.", "#/size": "Must be one of: 1."}


def test_preserves_global_state_of_host_process():
    script = f"""
import gc, os, warnings, numpy, polars, scipy.special
before = dict(os.environ), list(warnings.filters), gc.isenabled(), numpy.geterr()
import thresholdtrace
thresholdtrace.report(thresholdtrace.certify({str(EXAMPLE_FILE)!r}, 0.1), "html")
assert before == (dict(os.environ), list(warnings.filters), gc.isenabled(), numpy.geterr())
"""
    assert subprocess.run([sys.executable, "-W", "error", "-c", script]).returncode == 0


@pytest.mark.parametrize("name", OPERATIONS)
def test_round_trips_request_and_saved_result(name, tmp_path):
    operation = OPERATIONS[name]
    result = execute(operation, {**operation.example, "records": EXAMPLE_RECORDS})
    omitted_fields = {
        key: operation.example[key]
        for key in ("claim", "baseline_records")
        if key in operation.example
    }
    request = result["request"] | omitted_fields | {"records": EXAMPLE_RECORDS}
    assert execute(operation, request) == result
    assert result["version"] == thresholdtrace.__version__
    saved_path = tmp_path / "saved.json"
    saved_path.write_text(thresholdtrace.report(result, "json"))
    for output_format in get_formats(name):
        expected = thresholdtrace.report(result, output_format)
        assert thresholdtrace.report(saved_path, output_format) == expected
    assert run_command_line("report", saved_path)[:2] == (0, thresholdtrace.report(result))


@pytest.mark.parametrize("output_format", ["text", "markdown", "html", "csv"])
def test_renders_trace_saved_by_first_release(output_format):
    saved = json.loads((SAVED_DIRECTORY / "trace-0.1.json").read_text())
    transitions = saved["transitions"]
    selections = [transitions[0]["before"], *(transition["after"] for transition in transitions)]
    current_result = thresholdtrace.trace(
        SAVED_DIRECTORY / "records.csv",
        [selection["threshold"] for selection in selections],
        rule=saved["rule"],
        audited_at_random=True,
    )
    saved_lines = thresholdtrace.report(saved, output_format).splitlines()
    current_lines = thresholdtrace.report(current_result, output_format).splitlines()
    assert len(set(saved_lines) - set(current_lines)) <= len(saved_lines) // 10 < len(saved_lines)


@pytest.mark.parametrize(
    ("result", "output_format", "pointer"),
    [
        ({}, "text", "#/result"),
        (EXAMPLES / "claim.json", "text", "#/result"),
        (thresholdtrace.curve(EXAMPLE_RECORDS), "junit", "#/format"),
        (thresholdtrace.curve(EXAMPLE_RECORDS), "../x", "#/format"),
    ],
)
def test_rejects_invalid_result_or_format_in_report(result, output_format, pointer):
    assert list(collect_errors(thresholdtrace.report, result, output_format)) == [pointer]
