"""Tests the comparison of two model versions on the same questions."""

import json
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import reference
from tests.support.cases import EXAMPLE_RECORDS, collect_errors, parse_records, run_command_line
from tests.support.real_data import LLM11, OPTIONS, needs_data
from tests.support.reference import omit_keys
from thresholdtrace import compare, gate, report, trace

BASELINE = parse_records("A(9,1) B(9,0) C(9,1) D(8,0) E(1,1) F(1,0)")
CANDIDATE = parse_records("A(.9,1) B(.8,1) C(.7,0) D(.1,0) E(.6,1) F(.2,0)")
POLICY = {"min_coverage": 0, "max_error_rate": 0.9, "max_error_increase": 0.01}


def test_decomposes_change_into_removal_answer_and_addition():
    result = compare(CANDIDATE, BASELINE, 8)
    transition = result["transition"]
    assert [transition[part]["ids"] for part in ("removed", "fixed", "broken", "added")] == [
        ["D"],
        ["B"],
        ["C"],
        ["E"],
    ]
    effects = [transition[f"{name}_effect"] for name in ("removal", "answer", "addition")]
    assert (effects, transition["error_rate_change"]) == ([-1 / 6, 0, -1 / 12], -1 / 4)
    assert (transition["reason"], result["request"]["threshold"]) == ("answers_changed", 0.6)
    assert (result["same_coverage"]["threshold"], result["same_error_rate"]["threshold"]) == (
        0.6,
        0.1,
    )
    assert result["lower"] < -1 / 4 < 0 < result["upper"]


@st.composite
def version_pairs(draw, labels=(True, False, None)):
    candidate = [
        *draw(reference.record_list_fields(labels=labels)),
        {"id": "x", "score": 0.5, "correct": True, "group": "z"},
    ]
    baseline = [
        record
        | {
            "score": draw(reference.values | st.none()),
            "correct": record["correct"] if record["correct"] is None else draw(st.booleans()),
        }
        for record in candidate
    ]
    return candidate, baseline


thresholds = reference.values | reference.tables


@settings(max_examples=200)
@given(version_pairs(), thresholds, thresholds, reference.rules)
def test_matches_reference_transition(pair, start, end, rule):
    candidate, baseline = pair
    transition = compare(
        candidate, baseline, start, end, rule=rule, list_ids="all", audited_at_random=True
    )["transition"]
    groups, mix = reference.build_groups(candidate, rule, start, end, baseline)
    assert (transition.pop("groups"), transition.pop("mix_effect")) == (
        groups,
        pytest.approx(mix, abs=1e-14),
    )
    assert omit_keys(transition, "explanation", "within_effect") == reference.build_transition(
        candidate, rule, start, end, baseline
    )
    assert ("went from wrong to right and" in transition["explanation"]) == (
        transition["reason"] == "answers_changed"
    )


@given(version_pairs(labels=(True, False)), reference.values, reference.rules)
def test_matches_reference_alternative_selections(pair, start, rule):
    candidate, baseline = pair
    result = compare(candidate, baseline, start, 0, rule=rule)
    baseline_selection = reference.select_records(baseline, rule, start)
    scores = {row["score"] for row in candidate} - {None}
    selections = sorted(
        (reference.select_records(candidate, rule[0] + "=", score) for score in scores), key=len
    )
    same_coverage = [
        selection
        for selection in selections
        if reference.count_records(selection) >= reference.count_records(baseline_selection)
    ] or selections[-1:]
    same_error_rate = [
        selection
        for selection in selections
        if baseline_selection
        and reference.compute_rate(selection) <= reference.compute_rate(baseline_selection)
    ]
    for name, expected in (
        ("same_coverage", same_coverage[:1]),
        ("same_error_rate", same_error_rate[-1:]),
    ):
        assert (
            [reference.select_records(candidate, rule, result[name]["threshold"])]
            if result[name]
            else []
        ) == expected


@given(version_pairs(), thresholds, thresholds, st.randoms())
def test_is_invariant_to_row_order(pair, start, end, random):
    def compare_without_ids(candidate, baseline):
        result = compare(candidate, baseline, start, end, audited_at_random=True, list_ids="none")
        return omit_keys(result, "fingerprint")

    assert compare_without_ids(
        *(random.sample(rows, len(rows)) for rows in pair)
    ) == compare_without_ids(*pair)


@given(version_pairs(), thresholds, thresholds)
def test_matches_trace_for_identical_versions(pair, start, end):
    rows, options = pair[0], {"audited_at_random": True, "list_ids": "all"}
    result, (traced,) = (
        compare(rows, rows, start, end, **options),
        trace(rows, [start, end], **options)["transitions"],
    )
    excluded_keys = "explanation", "fixed", "broken", "answer_effect", "mix_effect", "within_effect"
    assert omit_keys(result["transition"], *excluded_keys) == omit_keys(traced, *excluded_keys)
    if start == end and traced["before"]["count"]:
        assert (result["lower"], result["upper"]) == (0, 0)


def test_matches_gate_bounds_and_transition():
    gate_result, compare_result = (
        gate(CANDIDATE, 0.6, POLICY, baseline_threshold=8, baseline_records=BASELINE),
        compare(CANDIDATE, BASELINE, 8),
    )
    assert gate_result["transition"] == compare_result["transition"]
    assert (gate_result["checks"][2]["lower"], gate_result["checks"][2]["upper"]) == (
        compare_result["lower"],
        compare_result["upper"],
    )


def test_keeps_positive_upper_bound_if_only_scores_differ():
    rescored = [row | {"score": row["score"] + 0.001} for row in EXAMPLE_RECORDS]
    assert (
        compare(rescored, EXAMPLE_RECORDS, 0.6, 0.6)["upper"]
        > 0
        == compare(EXAMPLE_RECORDS[::-1], EXAMPLE_RECORDS, 0.6, 0.6)["upper"]
    )


def test_handles_unmatched_ids():
    baseline, candidate = BASELINE[:5], CANDIDATE[2:]
    message = collect_errors(compare, candidate, baseline, 8)["#/unmatched"]
    assert re.search(
        '2 ids only in the baseline.*"A", "B".*1 id only in the new.*"F".*unanswered', message
    )
    for unmatched, record_count, removed_ids in (
        ("unanswered", 6, ["D", "A", "B"]),
        ("drop", 3, ["D"]),
    ):
        result = compare(candidate, baseline, 8, 0.2, unmatched=unmatched)
        assert result["unmatched"] == {"baseline_only": 2, "new_only": 1}
        assert (result["dataset"]["records"], result["transition"]["removed"]["ids"]) == (
            record_count,
            removed_ids,
        )


def test_fails_gate_if_candidate_omits_hard_questions():
    baseline = [{"id": index, "score": 1, "correct": index < 500} for index in range(1000)]
    policy, options = (
        POLICY | {"min_coverage": 0.9},
        {"baseline_threshold": 0, "baseline_records": baseline},
    )
    for unmatched in ("refuse", "drop"):
        assert list(
            collect_errors(gate, baseline[:500], 0, policy, unmatched=unmatched, **options)
        ) == ["#/unmatched"]
    result = gate(baseline[:500], 0, policy, unmatched="unanswered", **options)
    assert (result["verdict"], result["selection"]["coverage"]) == ("fail", 0.5)


@pytest.mark.parametrize(
    ("baseline", "options", "pointer", "expected_message"),
    [
        (omit_keys(BASELINE, "id"), {}, "#/baseline_records", "paired by id"),
        ([*BASELINE, BASELINE[0]], {}, "#/baseline_records/6/id", "unique"),
        (
            [row | {"id": row["id"] + "!"} for row in BASELINE],
            {"unmatched": "unanswered"},
            "#/baseline_records",
            "No id is in both",
        ),
        (
            [BASELINE[0] | {"group": "x"}, *BASELINE[1:]],
            {},
            "#/baseline_records",
            '1 of the pairs have a different group in each version, such as "A"',
        ),
        (
            [BASELINE[0] | {"repeats": 2}, *BASELINE[1:]],
            {},
            "#/baseline_records",
            "a different repeats",
        ),
        (
            [row | {"cluster": 1} for row in BASELINE],
            {},
            "#/baseline_records",
            "6 of the pairs have a different cluster",
        ),
        (
            [*BASELINE[1:], BASELINE[0] | {"correct": None}],
            {},
            "#/baseline_records/5/correct",
            "unlabelled",
        ),
        (
            [*BASELINE[1:], BASELINE[0] | {"correct": None}],
            {"audited_at_random": True},
            "#/baseline_records",
            "labelled in only one",
        ),
        (BASELINE, {"rule": ">"}, "#/threshold", "Required"),
        (BASELINE, {"baseline_score": "x"}, "#/baseline_score", "a list"),
        (None, {}, "#/baseline_records", "Required"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rejects_versions_that_cannot_be_paired(baseline, options, pointer, expected_message):
    assert expected_message in collect_errors(compare, CANDIDATE, baseline, 8, **options)[pointer]


def test_returns_same_result_for_all_layouts_and_interfaces(tmp_path, service):
    def strip_sources(result):
        return omit_keys(result, "source", "baseline_source")

    baseline, candidate = pd.DataFrame(BASELINE), pd.DataFrame(CANDIDATE)
    expected = strip_sources(compare(CANDIDATE, BASELINE, 8))
    long_table = pd.concat(
        [
            baseline.assign(llm="a", run=1),
            candidate.assign(llm="b", run=1),
            baseline.assign(llm="a", run=2),
        ]
    )
    assert (
        strip_sources(
            compare(long_table, None, 8, where=["llm=b", "run=1"], baseline_where="LLM=a")
        )
        == expected
    )
    wide_table = candidate.assign(previous=baseline["score"], failed=~baseline["correct"])
    assert (
        strip_sources(
            compare(wide_table, None, 8, baseline_score="previous", baseline_wrong="failed")
        )
        == expected
    )
    baseline.to_csv(tmp_path / "baseline")
    candidate.to_csv(tmp_path / "candidate")
    flags = (
        "--baseline-records",
        tmp_path / "baseline",
        "--baseline-threshold",
        8,
        "--format",
        "json",
    )
    assert (
        strip_sources(json.loads(run_command_line("compare", tmp_path / "candidate", *flags)[1]))
        == expected
    )
    upload_response = service.upload(
        "/compare",
        candidate.to_csv().encode(),
        baseline_records=baseline.to_csv(),
        baseline_threshold=8,
    )
    json_response = service.post(
        "/compare", {"records": CANDIDATE, "baseline_records": BASELINE, "baseline_threshold": 8}
    )
    assert strip_sources(upload_response.json()) == strip_sources(json_response.json()) == expected


def test_pairs_by_row_number_only_within_one_table():
    table = {"score": [1, 0], "other": [0, 1], "correct": [True, False]}
    assert compare(table, None, 1, baseline_score="other")["transition"]["removed"]["ids"] == [2]
    assert "paired by id" in collect_errors(compare, table, dict(table), 1)["#/baseline_records"]


def test_inherits_label_file_only_with_expected_option():
    baseline, candidate = (
        {"id": [1, 2], "score": [1, 1], "prediction": predictions}
        for predictions in (["a", "a"], ["a", "b"])
    )
    labels = {"id": [2, 1], "truth": ["b", "a"], "correct": [True, True]}
    result = compare(
        candidate, baseline, 0, labels=labels, predicted="prediction", expected="truth"
    )
    assert result["transition"]["fixed"]["ids"] == [2]
    assert (
        "In the baseline"
        in collect_errors(compare, candidate, baseline, 0, labels=labels)["#/baseline_correct"]
    )


def test_locates_baseline_error_by_row(tmp_path):
    (tmp_path / "baseline").write_text("id,score,correct\nA,9,\n")
    (tmp_path / "candidate").write_text("id,score,correct\nA,9,1\n")
    flags = "--baseline-records", tmp_path / "baseline", "--baseline-threshold", 8
    assert re.search(
        "In the baseline: .*[Rr]ow 2",
        run_command_line("compare", tmp_path / "candidate", *flags)[2],
    )


@pytest.mark.parametrize("output_format", ["text", "markdown", "html"])
def test_reports_contingency_table_and_newly_wrong_first(output_format):
    baseline, candidate = (
        [row | {"group": "hard" if row["id"] in "AC" else "easy"} for row in rows]
        for rows in (BASELINE, CANDIDATE)
    )
    text = " ".join(
        re.sub(
            r"<style>.*?</style>|<[^>]*>|[|*`]",
            " ",
            report(compare(candidate, baseline, 8), output_format),
            flags=re.S,
        ).split()
    )
    assert "was right 1 1 0 was wrong 1 0 1 was withheld 1 0 1" in text
    assert "66.7% of records against 66.7%" in text and "worse in 1 group" in text
    assert text.index("1 newly wrong") < min(text.index("Added:"), text.index("Removed:"))
    assert "observed, not guaranteed" in text


def test_writes_csv_row_for_each_moved_record():
    rows = report(compare(CANDIDATE, BASELINE, 8), "csv").splitlines()
    assert rows == [
        "step,part,id,label",
        "1,removed,D,wrong",
        "1,added,E,correct",
        "1,broken,C,wrong",
        "1,fixed,B,correct",
    ]


@needs_data
def test_compares_gpt_4o_with_o3():
    options = OPTIONS[LLM11] | {"where": "llm=o3-2025-04-16", "baseline_where": "llm=gpt-4o"}
    result = compare(LLM11, None, 0.95, 0.83, unmatched="unanswered", **options)
    transition = result["transition"]
    counts = [
        (transition[part]["wrong"], transition[part]["count"])
        for part in ("before", "after", "removed", "added")
    ]
    assert counts == [(381, 3549), (223, 3363), (193, 819), (71, 633)]
    assert [transition[part]["count"] for part in ("kept", "fixed", "broken")] == [2730, 41, 5]
    assert (result["dataset"]["records"], round(transition["removal_effect"], 4)) == (6700, -0.0385)
    assert result["unmatched"] == {"baseline_only": 241, "new_only": 17}


def test_accepts_treat_for_column_of_one_version():
    table = {"score": [1, 1], "previous": [1, -1], "correct": [True, False]}
    result = compare(table, None, -5, 0, baseline_score="previous", treat="previous:-1=blank")
    assert result["transition"]["added"]["ids"] == [2]
