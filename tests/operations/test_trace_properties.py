"""Tests transitions of random records against the reference implementation and invariants."""

from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import reference
from tests.support.reference import omit_keys, record_list_fields, rules, threshold_lists
from thresholdtrace import curve, trace, verify


def run_trace(records, thresholds, rule):
    return trace(records, thresholds, rule=rule, audited_at_random=True)


@settings(max_examples=300)
@given(record_list_fields(), threshold_lists, rules)
def test_matches_reference_transitions(records, thresholds, rule):
    transitions = run_trace(records, thresholds, rule)["transitions"]
    expected = [reference.build_transition(records, rule, *pair) for pair in pairwise(thresholds)]
    assert (
        omit_keys(transitions, "explanation", "groups", "mix_effect", "within_effect") == expected
    )


@given(record_list_fields(), threshold_lists, rules)
def test_partitions_selections_and_conserves_counts(records, thresholds, rule):
    for transition in run_trace(records, thresholds, rule)["transitions"]:
        for selection_key, part_name in (("before", "removed"), ("after", "added")):
            selected = reference.filter_labelled(
                reference.select_records(records, rule, transition[selection_key]["threshold"])
            )
            assert sorted(transition["kept"]["ids"] + transition[part_name]["ids"]) == sorted(
                record["id"] for record in selected
            )
            for count in ("correct", "wrong"):
                assert (
                    transition["kept"][count] + transition[part_name][count]
                    == transition[selection_key][count]
                )


@given(record_list_fields(), threshold_lists, rules)
def test_reports_rise_iff_removed_rate_is_lower(records, thresholds, rule):
    for transition in run_trace(records, thresholds, rule)["transitions"]:
        before, removed = transition["before"], transition["removed"]
        if 0 < removed["count"] < before["count"]:
            rate_difference = Fraction(removed["wrong"], removed["count"]) - Fraction(
                before["wrong"], before["count"]
            )
            assert transition["direction"] == (
                "rises" if rate_difference < 0 else "falls" if rate_difference else "unchanged"
            )


@settings(max_examples=300)
@given(
    record_list_fields(),
    st.lists(reference.values | reference.tables, min_size=2, max_size=4),
    rules,
)
def test_matches_reference_groups_and_sums_effects(records, thresholds, rule):
    records = [*records, {"id": "x", "score": 0.5, "correct": True, "group": "z"}]
    result = run_trace(records, thresholds, rule)
    for transition, pair in zip(result["transitions"], pairwise(thresholds), strict=True):
        groups, mix = reference.build_groups(records, rule, *pair)
        group_fields = {
            key: transition.pop(key) for key in ("groups", "mix_effect", "within_effect")
        }
        assert omit_keys(transition, "explanation") == reference.build_transition(
            records, rule, *pair
        )
        assert (group_fields["groups"], group_fields["mix_effect"]) == (
            groups,
            pytest.approx(mix, abs=1e-14),
        )
        change = pytest.approx(transition["error_rate_change"], abs=1e-14)
        assert mix is None or group_fields["mix_effect"] + group_fields["within_effect"] == change
        assert (
            not transition["kept"]["count"]
            or transition["removal_effect"] + transition["addition_effect"] == change
        )
    assert verify(records, run_trace(records, thresholds, rule), audited_at_random=True)["passed"]


@given(record_list_fields(most_repeats=4), threshold_lists, rules, st.randoms())
def test_is_invariant_to_row_order_and_repeats(records, thresholds, rule, random):
    expanded = [
        omit_keys(record, "id", "repeats")
        for record in records
        for _ in range(record.get("repeats", 1))
    ]
    random.shuffle(expanded)

    def compute_metrics(rows):
        results = [run_trace(rows, thresholds, rule), curve(rows, audited_at_random=True)]
        return omit_keys(results, "ids", "wrong_ids", "fingerprint")

    assert compute_metrics(expanded) == compute_metrics(records)
