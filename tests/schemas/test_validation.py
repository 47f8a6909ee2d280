"""Validation is strict, and every error has a JSON Pointer."""

import math
import pickle

import pytest

from tests.support.cases import EXAMPLE_RECORDS, build_repeated_records, collect_errors
from thresholdtrace import InvalidInput, certify, curve, trace

VALID_RECORD = {"id": "a", "score": 0.5, "correct": True}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[
            ("score", v)
            for v in ("0.5", "1_0", True, math.nan, math.inf, 10**400, [0.5], {}, "\ud800")
        ],
        *[("correct", v) for v in ("false", "0", "yes", 2, 0.5, -1, 256, [], math.nan)],
        *[("id", v) for v in (1.5, 7.0, True, None, [], "x" * 257, 10**256, "\ud800")],
        *[("group", v) for v in (7, True, [], "x" * 257, "\ud800")],
        *[("repeats", v) for v in (0, -1, 1.9, "2", True, None, 10**15 + 1, math.nan)],
        ("confidence", 0.5),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_rejects_invalid_record_value_with_pointer(field, value):
    errors = collect_errors(trace, [VALID_RECORD, VALID_RECORD | {"id": "b", field: value}], [0, 1])
    assert list(errors) == [f"#/records/1/{field}"]
    assert len(errors[f"#/records/1/{field}"].encode()) < 250


@pytest.mark.parametrize(
    ("options", "pointer"),
    [
        *[({"thresholds": v}, "#/thresholds") for v in ([1], "0.8,0.9", None, [0] * 1001, {})],
        *[({"thresholds": [0, v]}, "#/thresholds/1") for v in ("1", math.nan, True, None, 10**400)],
        ({"rule": "=>"}, "#/rule"),
        ({"rule": None}, "#/rule"),
        ({"list_ids": ["all"]}, "#/list_ids"),
        ({"audited_at_random": "yes"}, "#/audited_at_random"),
        ({"audited_at_random": 1}, "#/audited_at_random"),
        ({"score": "confidence"}, "#/score"),
        ({"a/b c": 1}, "#/a~1b%20c"),
        *[({"records": v}, "#/records") for v in ([], None, 5)],
        ({"records": [VALID_RECORD, 5]}, "#/records/1"),
        ({"records": [{"correct": True}]}, "#/records/0/score"),
        ({"records": [{"score": 1}]}, "#/records/0/correct"),
        ({"records": [VALID_RECORD, {"score": 1, "correct": 1}]}, "#/records/1/id"),
        ({"records": [{"score": 1, "correct": 1}, VALID_RECORD]}, "#/records/0/id"),
        ({"records": [VALID_RECORD | {"id": 7}, VALID_RECORD | {"id": "7"}]}, "#/records/1/id"),
        ({"records": build_repeated_records(1, 10**15, 1)}, "#/records/1/repeats"),
    ],
)
def test_rejects_invalid_request_with_pointer(options, pointer):
    request = {"records": EXAMPLE_RECORDS, "thresholds": [0, 1]} | options
    assert list(collect_errors(trace, **request)) == [pointer]


def test_accepts_values_at_size_limits():
    record = {"id": "ğ" * 256, "group": "😀" * 256, "score": 1e308, "correct": 0, "repeats": 10**15}
    result = trace([record], [0] * 1000)
    assert (result["dataset"]["records"], len(result["transitions"])) == (10**15, 999)


def test_reports_all_errors_with_actual_values():
    errors = collect_errors(trace, [{"score": "high", "correct": 2, "note": ""}], [0.5], rule="!")
    assert len(errors) == 5
    expected = 'Expected a finite number, or null for no answer; got "high".'
    assert errors["#/records/0/score"] == expected


@pytest.mark.parametrize("record", [{}, {"score": "x", "correct": "y"}])
def test_reports_only_first_twenty_errors(record):
    errors = collect_errors(trace, [record] * 5000, [0, 1])
    assert (len(errors), list(errors)[-1]) == (20, "#/records/9/correct")


def test_limits_group_count_times_transition_count():
    records = [{"score": 1, "correct": 1, "group": str(n)} for n in range(101)]
    assert "101 times 991" in collect_errors(trace, records, [0] * 992)["#/records"]


@pytest.mark.parametrize(
    ("operation", "options"), [(curve, {}), (certify, {"max_error_rate": 0.1})]
)
def test_requires_inclusive_rule_and_all_labels_for_curve_and_certify(operation, options):
    assert list(collect_errors(operation, EXAMPLE_RECORDS, rule=">", **options)) == ["#/rule"]
    records = build_repeated_records(0.9, 5) + build_repeated_records(-1e308, unlabelled=1)
    assert list(collect_errors(operation, records, **options)) == ["#/records/1/correct"]


def test_raises_printable_and_picklable_value_error():
    with pytest.raises(ValueError, match=r"^#/rule: Expected one of") as exc_info:
        trace(EXAMPLE_RECORDS, [0, 1], rule="\x1b[2J\n\u202e")
    assert str(exc_info.value).isprintable()
    unpickled = pickle.loads(pickle.dumps(exc_info.value))
    assert isinstance(unpickled, InvalidInput) and unpickled.errors == exc_info.value.errors
