"""Fuzz tests: for any input, the parsers return a result or raise `InvalidInput`.

FUZZ_EXAMPLES=20000 runs more examples, with a random seed.
"""

import copy
import json
import os
from contextlib import suppress

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cases import EXAMPLE_FILE, EXAMPLE_RECORDS, EXAMPLES
from tests.support.files import WRITERS, read, to_delimited
from thresholdtrace import InvalidInput, report, trace
from thresholdtrace.execution.executor import execute
from thresholdtrace.execution.inputs import UnreadSource
from thresholdtrace.files import to_memory_file
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.parsing.arguments import parse_arguments
from thresholdtrace.parsing.json_body import parse_json_body
from thresholdtrace.parsing.json_text import InvalidJson

EXAMPLE_COUNT = int(os.environ.get("FUZZ_EXAMPLES", 0))
fuzz_settings = settings(max_examples=EXAMPLE_COUNT or 100, derandomize=not EXAMPLE_COUNT)

TOKENS = [
    *"01,;:\t \r\n\"'.%-+e=/#{}[]&*!|>\\\0\x1b\xa0ğ٣²",
    *(
        "0.5",
        "1e999",
        "1e-999",
        "9" * 30,
        "nan",
        "inf",
        "null",
        "true",
        "NA",
        '""',
        "sep=",
        "total",
    ),
    *("id", "score", "correct", "group", "repeats", "=blank", "=wrong", "utf-16", "1.0", "\\ud800"),
]
texts = st.lists(st.sampled_from(TOKENS), max_size=8).map("".join)
boundary_values = st.sampled_from(
    [0, 1, -1, 10**15, 2**63, 10**400, 5e-324, 1 - 2**-53, 1e308, "\ud800"]
)
json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.floats(0, 1) | boundary_values | texts,
    lambda child: st.lists(child, max_size=3) | st.dictionaries(texts, child, max_size=2),
    max_leaves=4,
)
GROUPED_RECORDS = [
    record | {"group": "ab"[n % 2], "repeats": n + 1} for n, record in enumerate(EXAMPLE_RECORDS)
]
POLICY = {"min_coverage": 0.1, "max_error_rate": 0.5, "max_error_increase": 0.1, "confidence": 0.9}
TRACE, GATE = OPERATIONS["trace"], OPERATIONS["gate"]
TABLE = {"default": 0.6, "a": 0.9, "b": None}
REQUESTS = {
    "trace": {"thresholds": [0.6, TABLE], "rule": ">", "audited_at_random": True},
    "gate": {"threshold": 0.9, "baseline_threshold": 0.6, "policy": POLICY | {"per_group": True}},
    "verify": {"claim": trace(GROUPED_RECORDS[:3], [0.6, 0.9]), "tolerance": 0.1},
    "curve": {"error_rates": [0.3], "coverages": [0.5], "min_coverage": 0.1, "max_points": 2},
    "certify": {"max_error_rate": 0.5, "confidence": 0.9, "min_coverage": 0.1, "candidates": [0.6]},
    "compare": {
        "baseline_records": GROUPED_RECORDS[1:4],
        "baseline_threshold": 0.9,
        "threshold": TABLE,
        "unmatched": "unanswered",
    },
}


def assert_result_or_invalid_input(run_operation):
    try:
        document = run_operation()
    except InvalidInput as error:
        assert error.errors and str(error).replace("\n", "").isprintable()
        msgspec.json.encode(error.errors)
        return
    json.dumps(document, allow_nan=False)
    for output_format in ("json", "text", "markdown", "html"):
        report(document, output_format)


@st.composite
def corrupt_bytes(draw, original):
    data = original.encode() if isinstance(original, str) else original
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        patch = draw(texts.map(str.encode) | st.binary(max_size=2))
        data = data[:start] + patch + data[start + draw(st.sampled_from([0, len(patch), 9])) :]
    return data


def iter_locations(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from iter_locations(child)


@fuzz_settings
@given(st.sampled_from(list(REQUESTS)), st.data())
def test_handles_arbitrary_value_in_request(operation, data):
    request = copy.deepcopy(REQUESTS[operation] | {"records": GROUPED_RECORDS[:3]})
    for _ in range(data.draw(st.integers(1, 2))):
        locations = list(iter_locations(request))
        container, key = locations[data.draw(st.integers(0, len(locations) - 1))]
        container[key] = data.draw(json_values)
    operation = OPERATIONS[operation]
    assert_result_or_invalid_input(lambda: execute(operation, request))
    body = json.dumps(request).encode()
    with suppress(InvalidJson):
        assert_result_or_invalid_input(
            lambda: execute(operation, parse_json_body(body, operation.record_list_fields))
        )


@fuzz_settings
@given(st.sampled_from(sorted(TRACE.fields.keys() - {"records", "labels"})), texts)
def test_handles_arbitrary_flag_values(name, text):
    def run_operation():
        arguments = {"thresholds": [b"0:1:0.5"], name: [text.encode()]}
        return execute(
            TRACE,
            parse_arguments(TRACE.fields, arguments)
            | {"records": UnreadSource([to_memory_file(EXAMPLE_FILE.read_bytes())])},
        )

    assert_result_or_invalid_input(run_operation)


@fuzz_settings
@given(corrupt_bytes((EXAMPLES / "policy.yaml").read_bytes()) | corrupt_bytes(json.dumps(POLICY)))
def test_handles_corrupt_policy_file(policy):
    def run_operation():
        fields = parse_arguments(GATE.fields, {"policy": [policy]})
        return execute(GATE, REQUESTS["gate"] | fields | {"records": EXAMPLE_RECORDS})

    assert_result_or_invalid_input(run_operation)


@fuzz_settings
@given(
    corrupt_bytes("default: 0.6\na: 0.9\nb: off\n")
    | corrupt_bytes("default=0.6,a=0.9,b=off")
    | corrupt_bytes(json.dumps(TABLE))
)
def test_handles_corrupt_threshold_table(table):
    assert_result_or_invalid_input(
        lambda: execute(
            TRACE,
            parse_arguments(TRACE.fields, {"thresholds": [b"0", table]})
            | {"records": GROUPED_RECORDS},
        )
    )


SAVED_RESULTS = [
    execute(OPERATIONS[name], fields | {"records": GROUPED_RECORDS[:3]})
    for name, fields in REQUESTS.items()
]


@fuzz_settings
@given(
    st.sampled_from(SAVED_RESULTS),
    st.sampled_from(["text", "markdown", "html", "junit", "csv", "json"]),
    st.data(),
)
def test_handles_arbitrary_value_in_saved_result(saved, output_format, data):
    result = copy.deepcopy(saved)
    container, key = data.draw(st.sampled_from(list(iter_locations(result))))
    container[key] = data.draw(json_values)
    with suppress(InvalidInput):
        assert report(result, output_format)


FILES = [
    WRITERS[file_format](GROUPED_RECORDS[:3])
    for file_format in ("csv", "quoted", "json", "wrapped", "jsonl")
]
FILES += [FILES[0].replace(",", separator) for separator in "\t "]


@fuzz_settings
@given(st.sampled_from(FILES).flatmap(corrupt_bytes) | texts)
def test_handles_corrupt_text_file(file):
    assert_result_or_invalid_input(lambda: read(file))


@fuzz_settings
@given(
    st.sampled_from(
        [WRITERS["parquet"](EXAMPLE_RECORDS), WRITERS["xlsx"](EXAMPLE_RECORDS)]
    ).flatmap(corrupt_bytes)
)
def test_handles_corrupt_binary_file(service, file):
    """Upload to the service, because a corrupt length field can abort the parsing process."""
    assert service.upload("/trace", file, thresholds="0,1").status in (200, 413, 422), (
        service.log.read_text()[-400:]
    )


@fuzz_settings
@given(
    st.sampled_from(list(GROUPED_RECORDS[0])),
    st.lists(json_values, min_size=2, max_size=2),
    st.booleans(),
)
def test_handles_arbitrary_cell_values(column, cells, has_expected):
    records = [
        record | {column: cell} for record, cell in zip(GROUPED_RECORDS, cells, strict=False)
    ]
    options = {"predicted": "correct", "expected": "group"} if has_expected else {}
    for file_format in ("columns", "json"):
        assert_result_or_invalid_input(
            lambda file_format=file_format: read(WRITERS[file_format](records), **options)
        )


@fuzz_settings
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4), st.sampled_from(",;"))
def test_ignores_arbitrary_text_in_unused_columns(notes, separator):
    rows = [[before, f"r{n}", 1, 0, after] for n, (before, after) in enumerate(notes)]
    file = to_delimited([["a", "id", "score", "correct", "b"], *rows], separator)
    if not notes[-1][0].strip().startswith("total"):
        assert read(file)["transitions"][0]["kept"]["wrong_ids"] == [row[1] for row in rows]
