import copy
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.cases import EXAMPLE_RECORDS, build_repeated_records, collect_errors
from thresholdtrace import trace, verify


def build_claim(start=0.8, end=0.9, **fields):
    for key, threshold in (("before", start), ("after", end)):
        fields[key] = {"threshold": threshold, **fields.get(key, {})}
    return {"transitions": [fields]}


def collect_findings(claim, records=EXAMPLE_RECORDS, **options):
    result = verify(records, claim, **options)
    assert result["passed"] == (result["verdict"] == "pass") == (not result["findings"])
    return {
        (finding["code"], finding["pointer"].removeprefix("#/transitions/0"))
        for finding in result["findings"]
    }


def test_detects_wrong_ids_with_correct_rates():
    result = verify(
        EXAMPLE_RECORDS, build_claim(removed={"count": 2, "error_rate": 0, "ids": ["K1", "K4"]})
    )
    (finding,) = result["findings"]
    assert (finding["code"], finding["pointer"]) == ("ids_differ", "#/transitions/0/removed/ids")
    assert (finding["missing"], finding["unexpected"], result["checked"]) == (["K3"], ["K1"], 3)


def test_detects_wrongly_removed_record_at_threshold():
    claim = build_claim(kept={"ids": ["K1"]}, removed={"ids": ["K2", "K3", "K4"]})
    assert collect_findings(claim) == {("ids_differ", "/kept/ids"), ("ids_differ", "/removed/ids")}


def test_distinguishes_zero_from_null_at_any_tolerance():
    (finding,) = verify(
        EXAMPLE_RECORDS, build_claim(0.9, 1, after={"error_rate": 0}), tolerance=0.9
    )["findings"]
    assert (finding["code"], finding["claimed"], finding["actual"]) == ("value_differs", 0, None)
    assert collect_findings(build_claim(removed={"error_rate": None})) == {
        ("value_differs", "/removed/error_rate")
    }


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"before": {"wrong": 1}, "kept": {"wrong": 1}, "removed": {"wrong": 1}}, ""),
        ({"before": {"correct": 3}, "after": {"correct": 2}, "removed": {"correct": 2}}, ""),
        ({"after": {"count": 2, "correct": 2, "wrong": 1}}, "/after"),
    ],
)
def test_detects_inconsistent_counts(fields, pointer):
    assert ("not_conserved", pointer) in collect_findings(build_claim(**fields))


def test_reports_only_value_differs_for_consistent_counts():
    claim = build_claim(before={"wrong": 2}, kept={"wrong": 1}, removed={"wrong": 1})
    assert {code for code, _ in collect_findings(claim)} == {"value_differs"}


@pytest.mark.parametrize(
    ("kept", "removed"), [("K1 K2 K3", "K3 K4"), ("K1 K2", "K3 K4 K4"), ("K1 K2", "K3")]
)
def test_detects_id_lists_that_are_not_a_partition(kept, removed):
    claim = build_claim(kept={"ids": kept.split()}, removed={"ids": removed.split()})
    assert ("not_a_partition", "/removed/ids") in collect_findings(claim)


def test_ignores_id_order_and_type():
    assert not collect_findings(
        build_claim(0, 2, removed={"ids": ["2", 1]}), build_repeated_records(1, 1, 1)
    )


@pytest.mark.parametrize(
    ("rate", "passes"), [(0.2505, True), (0.2495, True), (0.25050000000000006, False), (25, False)]
)
def test_applies_tolerance_inclusively_in_exact_decimals(rate, passes):
    assert verify(EXAMPLE_RECORDS, build_claim(before={"error_rate": rate}))["passed"] == passes


def test_applies_tolerance_only_to_rates():
    assert collect_findings(build_claim(before={"count": 4.0001}), tolerance=0.5) == {
        ("value_differs", "/before/count")
    }


def test_defaults_to_rule_of_claim():
    claim = trace(EXAMPLE_RECORDS, [0.8, 0.9], rule=">")
    assert not collect_findings(claim)
    assert ("value_differs", "#/rule") in collect_findings(claim, rule=">=")


def test_detects_fingerprint_mismatch_with_equal_counts():
    assert collect_findings(trace(EXAMPLE_RECORDS, [0.8, 0.9]), EXAMPLE_RECORDS[::-1]) == {
        ("different_records", "#/dataset/fingerprint")
    }


def test_detects_unknown_group():
    claim = build_claim(groups=[{"group": "tr", "direction": "rises"}])
    assert collect_findings(claim) == {("value_differs", "/groups/0/group")}


@pytest.mark.parametrize(
    ("claim", "pointer"),
    [
        (build_claim(), "#/claim"),
        (build_claim(explanation="It rises.", kept={}, groups=[]), "#/claim"),
        ({"transitions": []}, "#/claim/transitions"),
        (
            {"transitions": build_claim(direction="rises")["transitions"] * 1001},
            "#/claim/transitions",
        ),
        ({"transitions": [{"before": {"threshold": 1}}]}, "#/claim/transitions/0/after"),
        (build_claim(None, direction="rises"), "#/claim/transitions/0/before/threshold"),
        (build_claim(removed={"idz": []}), "#/claim/transitions/0/removed/idz"),
        (build_claim(removed={"count": "2"}), "#/claim/transitions/0/removed/count"),
        (build_claim(removed={"wrong": False}), "#/claim/transitions/0/removed/wrong"),
        (build_claim(removed={"ids": ["K3", 1.5]}), "#/claim/transitions/0/removed/ids/1"),
        (build_claim(direction="rises") | {"passed": True}, "#/claim/passed"),
    ],
)
def test_rejects_malformed_or_empty_claim(claim, pointer):
    assert list(collect_errors(verify, EXAMPLE_RECORDS, claim)) == [pointer]


def test_truncates_findings_and_id_lists():
    transitions = build_claim(0, 2, removed={"ids": [], "count": 0})["transitions"]
    result = verify([{"score": 1, "correct": 1}] * 1001, {"transitions": transitions * 501})
    assert (len(result["findings"]), result["findings_total"]) == (1000, 1002)
    finding = result["findings"][0]
    assert (len(finding["missing"]), finding["missing_total"]) == (1000, 1001)


def test_verifies_trace_saved_by_first_release():
    saved = json.loads((Path(__file__).parents[1] / "saved" / "trace-0.1.json").read_text())
    result = verify(Path(__file__).parents[1] / "saved" / "records.csv", saved)
    assert result["passed"] and result["checked"] > 100


def iter_checked_fields(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        if key in ("operation", "request", "version"):
            continue
        if isinstance(child, dict) or key in ("transitions", "groups"):
            yield from iter_checked_fields(child)
        elif key not in ("threshold", "explanation", "group", "rule", "source", "notices"):
            yield value, key


@given(reference.record_list_fields(), reference.threshold_lists, reference.rules, st.data())
def test_verifies_own_trace_and_detects_any_mutation(records, thresholds, rule, data):
    claim = trace(records, thresholds, rule=rule, audited_at_random=True)
    result = verify(records, claim, tolerance=0, audited_at_random=True)
    assert result["passed"] and result["checked"] == len(list(iter_checked_fields(claim)))
    for index in data.draw(st.sets(st.integers(0, result["checked"] - 1), min_size=5, max_size=5)):
        changed = copy.deepcopy(claim)
        container, key = list(iter_checked_fields(changed))[index]
        value = container[key]
        if isinstance(value, list):
            container[key] = value[1:] if value else ["r0"]
        else:
            container[key] = value + "x" if isinstance(value, str) else (value or 0) + 1
        findings = verify(records, changed, audited_at_random=True)["findings"]
        assert any(finding["pointer"].endswith(f"/{key}") for finding in findings)
