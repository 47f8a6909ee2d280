"""openapi.yaml matches the behaviour of the service."""

import subprocess
import sys

import jsonschema_rs
import pytest
import yaml

from tests.support.cases import EXAMPLE_FILE
from tests.support.serving import ROOT, NamedFile
from tests.support.synthetic import generate_frame
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.reports import get_formats

OPENAPI_TEXT = (ROOT / "openapi.yaml").read_text()
SPECIFICATION = yaml.safe_load(OPENAPI_TEXT)
SCHEMAS = SPECIFICATION["components"]["schemas"]
parametrize_operations = pytest.mark.parametrize("operation", OPERATIONS)

GROUPED_RECORDS = generate_frame(400, groups=3).to_dicts()
CLUSTERED_RECORDS = [
    record | {"cluster": index // 2} for index, record in enumerate(GROUPED_RECORDS)
]
BASELINE_RECORDS = [
    record | {"correct": index % 3 > 0} for index, record in enumerate(GROUPED_RECORDS[1:])
]
TABLE = {"default": 0.5, "g1": 0.9, "g2": None, "absent": 0.1}
POLICY = {"min_coverage": 0.1, "max_error_rate": 0.3, "max_error_increase": 0.1}
BASELINE_FIELDS = {
    "baseline_records": BASELINE_RECORDS,
    "unmatched": "unanswered",
    "baseline_threshold": 0.6,
}
INCORRECT_TRANSITION = {
    "before": {"threshold": TABLE, "count": 1},
    "after": {"threshold": 0.9},
    "removed": {"ids": ["q0"]},
    "groups": [{"group": "g0", "removed": {"count": 0}}],
}
FULL_REQUESTS = [
    ("trace", {"thresholds": [TABLE, 1], "baseline_threshold": 0.6}),
    ("gate", {"threshold": TABLE, "baseline_threshold": 0.6, "policy": POLICY}),
    ("gate", {"threshold": 0.9, "policy": POLICY | {"per_group": True}, **BASELINE_FIELDS}),
    (
        "gate",
        {
            "threshold": 0.9,
            "baseline_threshold": 0.6,
            "policy": POLICY,
            "records": CLUSTERED_RECORDS,
        },
    ),
    ("compare", BASELINE_FIELDS),
    ("compare", BASELINE_FIELDS | {"threshold": TABLE, "list_ids": "all"}),
    ("curve", {"error_rates": [0, 0.2], "coverages": [0.5]}),
    ("certify", {"max_error_rate": 0.4}),
    ("certify", {"max_error_rate": 0.1}),
    ("certify", {"max_error_rate": 0.4, "table": True}),
    ("certify", {"max_error_rate": 0.4, "per_group": True}),
    ("verify", {"claim": {"transitions": [INCORRECT_TRANSITION]}}),
]


def forbid_extra_properties(schema):
    """Return `schema` with additionalProperties: false, so that undocumented fields fail."""
    if isinstance(schema, list):
        return list(map(forbid_extra_properties, schema))
    if not isinstance(schema, dict):
        return schema
    constraint = {"additionalProperties": False} if "properties" in schema else {}
    return constraint | {key: forbid_extra_properties(value) for key, value in schema.items()}


def validate_document(name, document):
    schema = {
        "$ref": f"#/components/schemas/{name}",
        "components": {"schemas": forbid_extra_properties(SCHEMAS)},
    }
    jsonschema_rs.validate(schema, document)


def get_operation_spec(operation):
    return SPECIFICATION["paths"][f"/{operation}"]["post"]


def post_and_validate(service, operation, request):
    validate_document(f"{operation.capitalize()}Request", request)
    reply = service.post(f"/{operation}", request)
    assert reply.status in (200, 409), reply.body
    validate_document(f"{operation.capitalize()}Result", reply.json())
    return reply


def test_serves_committed_openapi_document(service):
    assert service.get("/openapi.yaml").body.decode() == OPENAPI_TEXT, "stale: run `make openapi`"


@parametrize_operations
def test_accepts_example_request_in_every_format(service, operation):
    request = get_operation_spec(operation)["requestBody"]["content"]["application/json"]["example"]
    assert post_and_validate(service, operation, request).status == 200
    content = get_operation_spec(operation)["responses"]["200"]["content"]
    validate_document(f"{operation.capitalize()}Result", content["application/json"]["example"])
    query = {
        parameter["name"]: parameter["schema"]
        for parameter in get_operation_spec(operation)["parameters"][:-1]
    }
    assert query["format"]["enum"] == get_formats(operation)
    defaults = "".join(f"&{name}={query[name]['default']}" for name in query if name != "format")
    for output_format in query["format"]["enum"]:
        reply = service.post(f"/{operation}?format={output_format}{defaults}", request)
        assert reply.status == 200 and reply.headers.get_content_type() in content


@pytest.mark.parametrize(
    ("operation", "fields"), FULL_REQUESTS, ids=[name for name, _ in FULL_REQUESTS]
)
def test_documents_every_result_field(service, operation, fields):
    post_and_validate(service, operation, {"records": GROUPED_RECORDS} | fields)


def test_documents_every_source_and_problem_field(service):
    file = NamedFile("k1-k8.csv", EXAMPLE_FILE.read_bytes())
    options = {"labels": file, "where": "score>0", "treat": "x=blank"}
    result = service.upload("/compare", file, baseline_records=file, baseline_threshold=0.8)
    validate_document("CompareResult", result.json())
    validate_document("CurveResult", service.upload("/curve", file, **options).json())
    validate_document("Problem", service.upload("/curve", b"p,ok\n1,1\n").json())


@parametrize_operations
def test_documents_every_upload_field_and_file_option(operation):
    parts = SCHEMAS[f"{operation.capitalize()}Upload"]["properties"]
    assert list(parts) == list(OPERATIONS[operation].fields)
    assert parts["records"]["items"]["format"] == parts["labels"]["format"] == "binary"
    assert {"431", "500"} < set(get_operation_spec(operation)["responses"])


def test_rejects_misspelled_policy_field():
    validator = jsonschema_rs.validator_for(SCHEMAS["Policy"])
    assert validator.is_valid(POLICY) and not validator.is_valid(POLICY | {"per_grup": True})


def test_avoids_component_names_that_shadow_typescript_types():
    assert not {"Record", "Request", "Response", "Error", "File"} & set(SCHEMAS)


def test_passes_schemathesis_checks(service, tmp_path):
    # Cross-field rules (unique ids, labels, a baseline) reject some input that the schema allows.
    options = "--seed 1 --max-examples 15 --checks all --exclude-checks positive_data_acceptance"
    arguments = [*options.split(), "--phases", "examples,fuzzing", f"{service.url}/openapi.yaml"]
    # A list that is too long for its field can also exceed the limit on form fields, which is 413.
    settings = '[checks.negative_data_rejection]\nexpected-statuses = ["4xx"]\n'
    (tmp_path / "schemathesis.toml").write_text(settings)
    process = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0 and "Test cases" in process.stdout, (
        process.stdout + process.stderr
    )
