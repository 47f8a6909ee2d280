"""Tests the gate's verdicts and input validation through the public API."""

import tempfile
from pathlib import Path

import pytest

from tests.support.cases import (
    EXAMPLE_FILE,
    EXAMPLE_RECORDS,
    EXAMPLES,
    build_repeated_records,
    collect_errors,
    parse_records,
)
from thresholdtrace import certify, gate, trace

POLICY = {"min_coverage": 0, "max_error_rate": 0.05}
NO_INCREASE = {
    "min_coverage": 0,
    "max_error_rate": 0.9,
    "max_error_increase": 0,
    "observed_only": True,
}


def test_passes_first_tightening_and_fails_second():
    assert gate(EXAMPLE_RECORDS, 0.8, NO_INCREASE, baseline_threshold=0.6)["passed"]
    blocked = gate(EXAMPLE_RECORDS, 0.9, NO_INCREASE, baseline_threshold=0.8)
    assert [check["verdict"] for check in blocked["checks"]] == ["pass", "pass", "fail"]
    assert (
        blocked["transition"]
        == trace(EXAMPLE_RECORDS, [0.8, 0.9], list_ids="moved")["transitions"][0]
    )


def test_applies_increase_limit_when_loosening():
    assert gate(EXAMPLE_RECORDS, 0.6, NO_INCREASE, baseline_threshold=0.8)["verdict"] == "fail"
    assert gate(EXAMPLE_RECORDS, 0.8, NO_INCREASE, baseline_threshold=0.9)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("wrong", "count", "verdict"), [(0, 59, "inconclusive"), (0, 100, "pass"), (20, 61, "fail")]
)
def test_distinguishes_inconclusive_from_fail(wrong, count, verdict):
    result = gate(build_repeated_records(1, count - wrong, wrong), 0.5, POLICY)
    assert (result["verdict"], result["passed"]) == (verdict, verdict == "pass")


@pytest.mark.parametrize("observed_only", [False, True])
def test_does_not_pass_empty_selection(observed_only):
    result = gate(parse_records("A(.9,1) B(.6,0)"), 1.0, POLICY | {"observed_only": observed_only})
    assert (result["verdict"], result["selection"]["error_rate"]) == ("inconclusive", None)


def test_accepts_zero_threshold():
    rows = parse_records("A(0,0) B(-1,1)")
    result = gate(rows, 0, POLICY, baseline_threshold=-1)
    assert (result["selection"]["count"], result["selection"]["error_rate"]) == (1, 1)
    assert gate(rows, -1, POLICY, baseline_threshold=0)["transition"]["added"]["ids"] == ["B"]


def test_fills_policy_defaults():
    result = gate(EXAMPLE_RECORDS, 0.8, POLICY)
    assert result["policy"] == POLICY | {
        "confidence": 0.95,
        "observed_only": False,
        "single_look": False,
        "per_group": False,
    }
    assert result["transition"] is None


def test_is_inconclusive_for_small_group():
    rows = build_repeated_records(1, 1000, group="en") + build_repeated_records(1, 3)
    assert gate(rows, 0.5, POLICY)["passed"]
    result = gate(rows, 0.5, POLICY | {"per_group": True})
    unmet_checks = [
        (check["scope"], check["group"]) for check in result["checks"] if check["verdict"] != "pass"
    ]
    assert (result["verdict"], unmet_checks) == ("inconclusive", [("group", None)])


@pytest.mark.parametrize(
    "rows",
    [
        build_repeated_records(0.9, 300) + build_repeated_records(0.3, unlabelled=3000),
        build_repeated_records(0.9, 300, group="en")
        + build_repeated_records(0.9, unlabelled=300, group="tr"),
    ],
)
def test_rejects_uneven_audit(rows):
    assert list(collect_errors(gate, rows, 0.2, POLICY, audited_at_random=True)) == [
        "#/audited_at_random"
    ]
    assert list(collect_errors(certify, rows, 0.05, audited_at_random=True)) == [
        "#/audited_at_random"
    ]


def test_passes_even_audit_with_full_coverage():
    rows = build_repeated_records(0.9, 100, unlabelled=900) + build_repeated_records(
        0.3, 100, unlabelled=900
    )
    result = gate(rows, 0.2, POLICY | {"min_coverage": 0.9}, audited_at_random=True)
    assert result["passed"] and result["selection"]["count"] == 200


def test_rejects_fingerprint_mismatch():
    pinned = POLICY | {"fingerprint": trace(EXAMPLE_RECORDS, [0, 1])["dataset"]["fingerprint"]}
    assert gate(EXAMPLE_FILE, 0.8, pinned)["selection"]["count"] == 4
    assert list(collect_errors(gate, EXAMPLE_RECORDS[1:], 0.8, pinned)) == ["#/policy/fingerprint"]


@pytest.mark.parametrize(
    "overrides",
    [
        {"max_error_increse": 0},
        {"max_error_increase": None},
        {"max_error_increase": 0},  # without a baseline
        {"max_error_rate": 0},
        {"max_error_rate": 1},
        {"max_error_rate": "0.05"},
        {"min_coverage": 1},
        {"confidence": 0.5},
        {"per_group": True},
        {"observed_only": "false"},
        {"single_look": True, "observed_only": True},
        {"per_group": ["max_error_increase"]},
        {"per_group": "max_error_rate"},
        {"fingerprint": ""},
    ],
)
def test_rejects_invalid_policy(overrides):
    assert list(collect_errors(gate, EXAMPLE_RECORDS, 0.8, POLICY | overrides)) == [
        f"#/policy/{next(iter(overrides))}"
    ]


def test_requires_min_coverage_and_max_error_rate():
    assert list(collect_errors(gate, EXAMPLE_RECORDS, 0.8, {})) == [
        "#/policy/min_coverage",
        "#/policy/max_error_rate",
    ]


def run_gate_with_policy_file(content):
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "policy").write_bytes(content)
        return gate(EXAMPLE_FILE, 0.8, Path(directory, "policy"), baseline_threshold=0.6)


@pytest.mark.parametrize(
    "text",
    [
        b"min_coverage: .5\nmax_error_rate: 1e-3  # a comment\n",
        b"\xef\xbb\xbf---\r\nmin_coverage: 0.5\r\nmax_error_rate: 0.001\r\n",
        b'{\n\t"min_coverage": 0.5,\n\t"max_error_rate": 1e-3\n}',
        "min_coverage: 0.5\nmax_error_rate: 0.001".encode("utf-16"),
    ],
)
def test_reads_policy_file_formats_and_encodings(text):
    assert (
        run_gate_with_policy_file(text)["policy"].items()
        >= {"min_coverage": 0.5, "max_error_rate": 0.001}.items()
    )


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (b"min_coverage: 0\nmax_error_rate: 0.1\nmax_error_rate: 0.9", "more than once"),
        (b'{"min_coverage": 0, "max_error_rate": 0.1, "max_error_rate": 0.9}', "more than once"),
        (b"min_coverage: 0\nmax_error_rate: 0.1\nmax_error_increase:", "got null"),
        (b"min_coverage: 0\nmax_error_rate: 5%", 'got "5%"'),
        (b"min_coverage: 0\nmax_error_rate: '0.1'", 'got "0.1"'),
        (b"min_coverage: 0\nmax_error_rate: 0.1\n---\nmax_error_rate: 0.9", "line 3"),
        (b"", "is empty"),
        (b"[" * 20_000, "YAML or JSON"),
    ],
    ids=lambda value: value[-20:],
)
def test_rejects_invalid_policy_file(text, expected_message):
    assert expected_message in " ".join(collect_errors(run_gate_with_policy_file, text).values())


def test_reads_policy_saved_by_first_release():
    policy = run_gate_with_policy_file(
        (EXAMPLES.parent / "tests" / "saved" / "policy-0.1.yaml").read_bytes()
    )["policy"]
    assert list(policy.values())[:7] == [0.4, 0.3, 0, 0.9, True, False, False]
    assert policy["fingerprint"]


@pytest.mark.parametrize(("count", "verdict"), [(58, "inconclusive"), (59, "pass")])
def test_uses_exact_binomial_bound_with_single_look(count, verdict):
    result = gate(build_repeated_records(1, count), 0.5, POLICY | {"single_look": True})
    assert result["checks"][1]["upper"] == pytest.approx(1 - 0.05 ** (1 / count))
    assert result["verdict"] == verdict and "the only run" in result["explanation"]


def test_reports_labels_needed_when_inconclusive():
    rows = build_repeated_records(0.9, 98, 2) + build_repeated_records(0.1, unlabelled=9900)
    check = gate(rows, 0.5, POLICY)["checks"][1]
    assert 100 < check["labels_needed"] < 1000 and check["records_needed"] > 20_000
    assert f"about {check['labels_needed']:,} more labelled answers" in check["explanation"]


def test_reduces_effective_count_for_clusters():
    turns = [{"score": 1, "correct": True, "cluster": index // 5} for index in range(100)]
    clustered = gate(turns, 0.5, POLICY)
    assert gate([{"score": 1, "correct": True}] * 100, 0.5, POLICY)["passed"]
    assert (clustered["verdict"], clustered["checks"][1]["effective_count"]) == ("inconclusive", 20)
    assert clustered["selection"]["count"] == 100 and "clusters" in clustered["explanation"]


def test_treats_repeats_in_single_record_cluster_as_weight():
    weighted = [
        {"score": 1, "correct": index > 1, "repeats": 50, "cluster": index} for index in range(200)
    ]
    weighted_check, unweighted_check = (
        gate(rows, 0.5, POLICY)["checks"][1]
        for rows in (weighted, build_repeated_records(1, 198, 2))
    )
    assert weighted_check["upper"] == pytest.approx(unweighted_check["upper"])
    uneven = build_repeated_records(0.9, 300) + build_repeated_records(0.3, unlabelled=3000)
    (detail,) = collect_errors(gate, uneven, 0.2, POLICY, audited_at_random=True).values()
    assert "as repeats and in a cluster of its own" in detail


@pytest.mark.parametrize(
    "field",
    [{"list_ids": "all"}, {"unmatched": "unanswered"}, {"baseline_records": EXAMPLE_RECORDS}],
)
def test_rejects_inapplicable_field(field):
    assert list(collect_errors(gate, EXAMPLE_RECORDS, 0.8, POLICY, **field)) == [
        f"#/{next(iter(field))}"
    ]
