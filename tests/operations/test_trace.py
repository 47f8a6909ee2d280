"""Tests transitions on small cases with known results."""

import re
import subprocess
import sys

import numpy as np
import pytest

from tests.support.cases import (
    EXAMPLE_RECORDS,
    build_repeated_records,
    collect_errors,
    get_notice_codes,
    parse_records,
)
from thresholdtrace import trace


def trace_transition(rows, start, end, **options):
    return trace(rows, [start, end], **options)["transitions"][0]


def test_returns_complete_transition_for_reversal():
    transition = trace_transition(EXAMPLE_RECORDS, 0.8, 0.9)
    assert "0 of 2 wrong" in transition.pop("explanation")
    one_of_two = {"count": 2, "correct": 1, "wrong": 1, "error_rate": 0.5}
    one_of_four = {"count": 4, "correct": 3, "wrong": 1, "error_rate": 0.25}
    none_of_two = {"count": 2, "correct": 2, "wrong": 0, "error_rate": 0.0}
    empty = {"count": 0, "correct": 0, "wrong": 0, "error_rate": None}
    assert transition == {
        "before": one_of_four | {"threshold": 0.8, "coverage": 0.5},
        "after": one_of_two | {"threshold": 0.9, "coverage": 0.25},
        "kept": one_of_two | {"ids": ["K1", "K2"], "wrong_ids": ["K2"]},
        "removed": none_of_two | {"ids": ["K3", "K4"], "wrong_ids": []},
        "added": empty | {"ids": [], "wrong_ids": []},
        "error_rate_change": 0.25,
        "direction": "rises",
        "reason": "removed_cleaner",
        "removal_effect": 0.25,
        "addition_effect": 0.0,
    }


@pytest.mark.parametrize(
    ("start", "end", "reason", "direction", "expected_text"),
    [
        (1.0, 0.9, "empty_before", "undefined", "no error rate to start from"),
        (1.0, 2.0, "empty_before", "undefined", "nor does 2.0"),
        (0.9, 1.0, "empty_after", "undefined", "undefined, not zero"),
        (0.8, 0.8, "nothing_moved", "unchanged", "stays at 4"),
        (0.8, 0.9, "removed_cleaner", "rises", "rises from 25% to 50%"),
        (0.6, 0.8, "removed_dirtier", "falls", "falls from 37.5% to 25%"),
        (0.7, 0.85, "removed_equal", "unchanged", "stays at 33.33%"),
        (0.9, 0.8, "added_cleaner", "falls", "adds 2 answers"),
        (0.8, 0.6, "added_dirtier", "rises", "dirtier than the starting set"),
        (0.85, 0.7, "added_equal", "unchanged", "stays at 33.33%"),
    ],
)
def test_explains_each_reason(start, end, reason, direction, expected_text):
    transition = trace_transition(EXAMPLE_RECORDS, start, end)
    assert (transition["reason"], transition["direction"]) == (reason, direction)
    assert expected_text in transition["explanation"]


@pytest.mark.parametrize(
    ("rule", "ids"), [(">=", "K1 K2"), (">", "K1"), ("<=", "K2 K3 K4"), ("<", "K3 K4")]
)
def test_applies_rule_to_score_equal_to_threshold(rule, ids):
    assert trace_transition(EXAMPLE_RECORDS[:4], 0.9, 0.9, rule=rule)["kept"]["ids"] == ids.split()


def test_explains_reversal_by_comparing_removed_with_before():
    transition = trace_transition(parse_records("A(.9,0) B(.8,1) C(.7,1)"), 0.7, 0.8)
    assert (transition["before"]["error_rate"], transition["after"]["error_rate"]) == (1 / 3, 1 / 2)
    assert re.search("0 of 1 wrong.*cleaner.*1 of 3 wrong", transition["explanation"])


def test_returns_null_rate_for_empty_selection():
    transition = trace_transition(parse_records("A(.9,1) B(.6,0)"), 0.5, 1.0)
    assert (transition["after"]["error_rate"], transition["after"]["coverage"]) == (None, 0)
    assert (transition["removed"]["error_rate"], transition["error_rate_change"]) == (0.5, None)


def test_supports_lower_is_better_rule():
    transition = trace_transition(parse_records("A(.1,1) B(.2,0) C(.9,0)"), 1, 0.2, rule="<=")
    assert transition["removed"]["ids"] == ["C"]
    assert (transition["before"]["error_rate"], transition["after"]["error_rate"]) == (2 / 3, 1 / 2)


def test_names_group_that_opposes_total():
    rows = parse_records("A(.9,0) B(.6,1)", group="tr")
    rows += parse_records("C(.9,1) D(.9,1) E(.6,0) F(.6,0)", group="en")
    transition = trace_transition(rows, 0.5, 0.8)
    assert [(group["group"], group["direction"]) for group in transition["groups"]] == [
        ("en", "falls"),
        ("tr", "rises"),
    ]
    assert '"tr", from 50% to 100%' in transition["explanation"]
    assert (transition["mix_effect"], transition["within_effect"]) == pytest.approx((0, -1 / 6))


def test_detects_simpsons_paradox():
    rows = build_repeated_records(0.9, 1, 0, group="easy") + build_repeated_records(
        0.5, 90, 9, group="easy"
    )
    rows += build_repeated_records(0.9, 6, 4, group="hard") + build_repeated_records(
        0.5, 0, 1, group="hard"
    )
    transition = trace_transition(rows, 0.5, 0.9)
    assert [transition["direction"], *(group["direction"] for group in transition["groups"])] == [
        "rises",
        "falls",
        "falls",
    ]
    assert transition["within_effect"] < 0 < transition["mix_effect"]
    assert 'in 2 groups. The largest is "easy"' in transition["explanation"]


def test_computes_direction_from_exact_counts():
    count = 10**14
    transition = trace_transition(
        build_repeated_records(0.9, count, count + 1) + build_repeated_records(0.5, 1, 1), 0.5, 0.9
    )
    assert transition["before"]["error_rate"] == transition["after"]["error_rate"]
    assert transition["direction"] == "rises" and transition["error_rate_change"] > 0
    before_rate, after_rate = re.search(
        r"from (\S+)% to (\S+)%", transition["explanation"]
    ).groups()
    assert before_rate != after_rate


def test_does_not_round_small_rate_to_zero():
    assert (
        "0.0001%"
        in trace_transition(build_repeated_records(0.9, 999_999, 1), 0.5, 0.5)["explanation"]
    )


@pytest.mark.parametrize(
    ("list_ids", "expected_parts"),
    [("all", "kept removed added"), ("moved", "removed added"), ("none", "")],
)
def test_lists_ids_of_requested_parts(list_ids, expected_parts):
    transition = trace_transition(EXAMPLE_RECORDS, 0.8, 0.9, list_ids=list_ids)
    assert [
        part for part in ("kept", "removed", "added") if "ids" in transition[part]
    ] == expected_parts.split()


def test_returns_original_ids_or_row_numbers():
    ids = [7, "08", 2**70, "ğ\0"]
    rows = [{"id": record_id, "score": 1, "correct": 1} for record_id in ids]
    assert trace_transition(rows, 0, 0)["kept"]["ids"] == ids
    assert trace_transition([{"score": 1, "correct": 0}] * 2, 0, 0)["kept"]["wrong_ids"] == [1, 2]


def test_converts_numpy_values_to_builtin_types():
    rows = [
        {"id": np.int64(5), "score": np.float64(0.5), "correct": np.False_, "group": np.str_("a")}
    ]
    plain = [{"id": 5, "score": 0.5, "correct": False, "group": "a"}]
    assert repr(trace(rows, np.array([0.0, 1.0]))) == repr(trace(plain, [0, 1]))
    assert type(trace_transition([rows[0] | {"id": np.str_("a")}], 0, 0)["kept"]["ids"][0]) is str


def test_counts_unscored_records_in_coverage_denominator():
    result = trace(parse_records("A(.9,1) B(-,0) C(-,-)"), [0, 0.9])
    assert result["transitions"][0]["before"]["coverage"] == 1 / 3
    assert (result["dataset"]["unscored"], result["dataset"]["unlabelled"]) == (2, 1)
    assert get_notice_codes(result) == ["unscored", "unlabelled"]


def test_returns_null_score_range_without_scores():
    dataset = trace(parse_records("A(-,1)"), [0, 1])["dataset"]
    assert (dataset["min_score"], dataset["max_score"]) == (None, None)


@pytest.mark.parametrize("audited", [False, True])
def test_counts_unlabelled_records_in_coverage(audited):
    rows = build_repeated_records(0.9, 30) + build_repeated_records(0.3, unlabelled=70)
    assert trace_transition(rows, 0.5, 0.8, audited_at_random=audited)["after"]["coverage"] == 0.3


def test_requires_label_unless_audited_at_random():
    rows = parse_records("A(.9,1) B(.6,-)")
    assert '"B" is selected' in collect_errors(trace, rows, [0.9, 0.5])["#/records/1/correct"]
    transition = trace_transition(rows, 0.9, 0.5, audited_at_random=True)
    assert (
        transition["after"]["count"],
        transition["after"]["coverage"],
        transition["added"]["ids"],
    ) == (
        1,
        1,
        [],
    )
    assert "no labelled answers" in transition["explanation"]


def test_reports_uneven_audit():
    rows = build_repeated_records(0.9, 300) + build_repeated_records(0.3, unlabelled=3000)
    assert "uneven_audit" in get_notice_codes(trace(rows, [0.2, 0.8], audited_at_random=True))
    assert "uneven_audit" not in get_notice_codes(trace(rows, [0.5, 0.8], audited_at_random=True))


@pytest.mark.parametrize(
    ("score", "thresholds", "rule", "expects_notice"),
    [
        (0.699999988079071, [0.5, 0.7], ">=", True),
        (0.3, [0.1, 0.30000000000000004], ">=", True),
        (0.30000001192092896, [0.9, 0.3], "<=", True),
        (0.3, [0.3, 0.30000000000000004], ">", True),
        (0.7, [0.5, 0.699999988079071], ">=", False),  # near, but selected
        (0.7, [0.5, 0.7], ">", False),  # not selected, but equal
        (1e200, [0, 1e300], ">=", False),  # both overflow float32
    ],
)
def test_reports_near_threshold(score, thresholds, rule, expects_notice):
    result = trace([{"score": score, "correct": True}], thresholds, rule=rule)
    assert ("near_threshold" in get_notice_codes(result)) == expects_notice


@pytest.mark.parametrize(
    ("thresholds", "expects_notice"),
    [([80, 90], True), ([0.1, 0.2], True), ([0.1, 90], False), ([0.95, 1], False)],
)
def test_reports_outside_scores(thresholds, expects_notice):
    assert (
        get_notice_codes(trace(EXAMPLE_RECORDS, thresholds)) == ["outside_scores"] * expects_notice
    )


@pytest.mark.parametrize(
    ("scores", "thresholds", "expects_notice"),
    [
        ([0.6, 0.95], [0.5, 0.5], False),  # one threshold just below the minimum score
        ([0.93], [0.9, 0.9], False),
        ([17, 25], [2, 2], True),
        ([0, 60, 95], [0.8, 0.9], True),  # percentages, with one zero among them
        ([0, 0.6, 1.01], [0.8, 0.9], False),
    ],
)
def test_distinguishes_scale_mismatch_from_filtered_scores(scores, thresholds, expects_notice):
    rows = [{"score": score, "correct": True} for score in scores]
    assert ("outside_scores" in get_notice_codes(trace(rows, thresholds))) == expects_notice


def test_compares_each_threshold_with_baseline():
    transitions = trace(EXAMPLE_RECORDS, [0.9, 0.6], baseline_threshold=0.8)["transitions"]
    assert transitions == [
        trace_transition(EXAMPLE_RECORDS, 0.8, 0.9),
        trace_transition(EXAMPLE_RECORDS, 0.8, 0.6),
    ]
    assert trace(EXAMPLE_RECORDS, [0.9], baseline_threshold=0.8)["transitions"] == transitions[:1]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_reads_narrow_float_as_shortest_decimal(dtype):
    score, correct = np.array([0.8] * 20 + [0.9] * 100, dtype), [False] * 20 + [True] * 100
    rows = [{"score": value, "correct": label} for value, label in zip(score, correct, strict=True)]
    columns = {"score": score, "correct": correct}
    for records, threshold in (
        (rows, score.min()),
        (columns, score.min()),
        (columns, float(score.min())),
    ):
        assert trace_transition(records, threshold, 0.9)["before"]["count"] == 120
    assert trace(rows, score[[0, -1]])["request"]["thresholds"] == [0.8, 0.9]


def test_normalizes_unicode_group_names():
    composed, decomposed = "é", "e\N{COMBINING ACUTE ACCENT}"
    rows = build_repeated_records(1, 1, group=composed) + build_repeated_records(
        1, 0, 1, group=decomposed
    )
    (group,) = trace_transition(rows, {decomposed: 0}, {composed: 0})["groups"]
    assert (group["group"], group["after"]["count"]) == (composed, 2)


def test_imports_no_web_or_table_library():
    call = f"thresholdtrace.trace({EXAMPLE_RECORDS}, [0.8, 0.9])"
    script = f"import sys, thresholdtrace; {call}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numpy" in loaded and not loaded & {"flask", "werkzeug", "polars", "scipy", "pandas"}
