"""Tests per-group threshold tables in every operation and interface."""

import json
import re

import numpy as np
import pytest
import yaml

from tests.support.cases import (
    build_repeated_records,
    collect_errors,
    get_notice_codes,
    parse_records,
    run_command_line,
)
from tests.support.real_data import LLM11, OPTIONS, needs_data
from thresholdtrace import certify, curve, gate, report, trace, verify

ROWS = parse_records("A(.9,1) B(.7,0) C(.6,1)", group="en") + parse_records(
    "D(.9,0) E(.7,1)", group="no"
)
CSV = "id,score,correct,group\n" + "".join(
    f"{row['id']},{row['score']},{row['correct']},{row['group']}\n" for row in ROWS
)
TABLE = {"default": 0.6, "no": None}
POLICY = {"min_coverage": 0, "max_error_rate": 0.05}
GPT_4O = OPTIONS[LLM11] | {"where": "llm=gpt-4o"}


def get_checks_by_key(result):
    return {(check["name"], check["group"]): check for check in result["checks"]}


def build_passing_records(*groups, correct_count=2000):
    return [
        row
        for group in groups
        for row in build_repeated_records(0.9, correct_count, 10, group=group)
    ]


def test_explains_removal_before_addition():
    (transition,) = trace(ROWS, [0.7, {"en": 0.6, "no": 0.9}])["transitions"]
    assert (transition["removed"]["ids"], transition["added"]["ids"]) == (["E"], ["C"])
    assert (transition["reason"], transition["direction"]) == ("removed_and_added", "unchanged")
    assert (transition["removal_effect"], transition["addition_effect"]) == (1 / 6, -1 / 6)
    assert [group["after"]["threshold"] for group in transition["groups"]] == [0.6, 0.9]
    assert re.search(
        "removed.*cleaner.*added.*cleaner than the kept.*stays at 50%", transition["explanation"]
    )


def test_counts_disabled_group_in_coverage_denominator():
    (transition,) = trace(ROWS, [0, TABLE])["transitions"]
    assert (transition["after"]["threshold"], transition["after"]["coverage"]) == (TABLE, 3 / 5)
    assert transition["groups"][1]["after"]["threshold"] is None


@pytest.mark.parametrize(
    "text",
    [
        "default=0.6,no=off",
        " default = 60%, no = null",
        '{"default": 0.6, "no": null}',
        "default: 0.6\nno: off\n",
        "\ufeff# thresholds\r\ndefault: 6e-1  # a=b\r\nno: null\r\n",
    ],
)
def test_parses_table_text_and_file_in_all_interfaces(text, tmp_path, service):
    records_path, table_path = tmp_path / "records", tmp_path / "table"
    records_path.write_text(CSV)
    table_path.write_text(text)
    expected = trace(records_path, [0.8, TABLE])
    assert (
        trace(records_path, [0.8, table_path])
        == trace(records_path, [0.8, str(table_path)])
        == expected
    )
    assert service.upload("/trace", CSV.encode(), thresholds=["0.8", text]).json() == expected
    argument = table_path if "\n" in text else text
    _, stdout, _ = run_command_line(
        "trace", records_path, "--thresholds", 0.8, "--thresholds", argument, "--format", "json"
    )
    assert json.loads(stdout) == expected


@pytest.mark.parametrize(
    ("table", "pointer", "expected_message"),
    [
        ({"en": 0.5}, "#/thresholds/1", 'no entry for "no", and no default'),
        ({"default": "0.5"}, "#/thresholds/1/default", 'got "0.5"'),
        ({"default": 0.5, "no": False}, "#/thresholds/1/no", "got false"),
        ({"default": 0.5, False: 0.5}, "#/thresholds/1/False", "a group's name"),
        ({}, "#/thresholds/1", "1 to 10,000 entries"),
        (dict.fromkeys(map(str, range(10_001))), "#/thresholds/1", "got 10,001"),
        ("default=0.5,no=", "#/thresholds/1/no", 'got ""'),
        ("default=0.5,no=1,no=0", "#/thresholds/1/no", "more than once"),
        ("default=0.5 no=1", "#/thresholds", "a comma between entries"),
        ("{default: 0.5, no: }", "#/thresholds/1/no", 'got ""'),
        ("absent.yaml", "#/thresholds", "Cannot read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_rejects_invalid_table_at_entry(table, pointer, expected_message):
    assert expected_message in collect_errors(trace, ROWS, [0, table])[pointer]


def test_rejects_table_without_groups_or_with_reserved_name():
    assert (
        "no record has a group"
        in collect_errors(trace, build_repeated_records(1, 1), [0, TABLE])["#/thresholds/1"]
    )
    assert list(
        collect_errors(gate, build_repeated_records(1, 1, group="default"), TABLE, POLICY)
    ) == ["#/threshold/default"]
    assert list(collect_errors(certify, ROWS, 0.5, candidates=[TABLE])) == ["#/candidates/0"]


def test_verifies_effects_and_names_transition_and_group():
    claim = trace(ROWS, [0.7, {"en": 0.6, "no": 0.9}])
    claim["transitions"][0]["removal_effect"] = 0.5
    claim["transitions"][0]["groups"][1]["after"]["error_rate"] = 0.5
    text = " ".join(report(verify(ROWS, claim)).split())
    assert "removal_effect as 0.5" in text and "The tolerance is 0.0005" in text
    assert 'In the step 0.7 -> en 0.6, no 0.9, in group "no".' in text


@pytest.mark.parametrize(
    ("baseline", "threshold", "lacks_evidence"),
    [
        (0.5, {"default": 0.5, "fi": 0.4}, True),
        (None, {"default": 0.5, "fi": 0.4}, True),
        ({"default": 0.5, "fi": None}, 0.5, True),  # removing the entry enables the group
        (0.5, {"default": 0.5, "mute": 0.4}, True),  # it has records, but no scores
        (0.5, {"default": 0.5, "fi": None}, False),
        ({"default": 0.5, "fi": 0.4}, {"default": 0.6, "fi": 0.4}, False),
    ],
)
def test_blocks_change_to_group_without_scored_records(baseline, threshold, lacks_evidence):
    rows = build_passing_records("en") + build_repeated_records(None, 1, group="mute")
    result = gate(rows, threshold, POLICY, baseline_threshold=baseline)
    assert "absent_group" in get_notice_codes(result)
    assert result["verdict"] == ("inconclusive" if lacks_evidence else "pass")
    assert (result["checks"][-1]["name"] == "group_present") == lacks_evidence


@pytest.mark.parametrize(
    ("before", "after", "rule", "expected_verdict"),
    [
        (0.5, 0.1, ">=", "inconclusive"),
        (None, 0.9, ">=", "inconclusive"),
        (0.5, 0.5, ">=", "pass"),
        (0.5, 0.9, ">=", "pass"),
        (0.5, None, ">=", "pass"),
        (0.5, 0.9, "<=", "inconclusive"),
    ],
)
def test_requires_records_to_loosen_default(before, after, rule, expected_verdict):
    group_threshold = 0.5 if rule == ">=" else 1
    baseline, table = ({"default": default, "en": group_threshold} for default in (before, after))
    result = gate(
        build_passing_records("en"), table, POLICY, baseline_threshold=baseline, rule=rule
    )
    assert result["verdict"] == expected_verdict
    blocking = [
        (check["name"], check["group"]) for check in result["checks"] if check["verdict"] != "pass"
    ]
    assert blocking == [("group_present", "default")] * (expected_verdict != "pass")


def test_widens_bounds_with_free_entry_count():
    rows = [row for name in "abcd" for row in build_repeated_records(0.9, 960, 40, group=name)]

    def get_upper_bound(threshold, baseline=None, group=None, **policy):
        policy = POLICY | {"max_error_rate": 0.01, "per_group": True} | policy
        result = gate(rows, threshold, policy, baseline_threshold=baseline)
        return get_checks_by_key(result)["max_error_rate", group]["upper"]

    table = dict.fromkeys("abcd", 0.5)
    assert (
        get_upper_bound(0.5)
        == get_upper_bound({"default": 0.5})
        == get_upper_bound(table, table | {"a": 0.4})
    )
    assert (
        get_upper_bound(0.5)
        < get_upper_bound(table, table | {"a": 0.4, "b": 0.4})
        < get_upper_bound(table)
        == get_upper_bound(table, 0.4)
    )
    assert get_upper_bound(table, group="a") == get_upper_bound(0.5, group="a")
    assert get_upper_bound(table, single_look=True) == get_upper_bound(0.5, single_look=True)
    assert get_upper_bound({"default": 0.5, "a": None, "b": None, "c": None}) == get_upper_bound(
        0.5, group="d"
    )


@pytest.mark.parametrize(
    ("group_count", "enabled_count"),
    [(5, 1), (5, 2), (10, 1), (100, 1), (100, 5), (40, 20), (40, 39)],
)
def test_controls_false_pass_rate_when_best_groups_are_enabled(group_count, enabled_count):
    random, pass_count = np.random.default_rng(0), 0
    for _ in range(100):
        wrong_counts = np.sort(random.binomial(1000, 0.0501, group_count)).tolist()
        rows = [
            row
            for index, wrong_count in enumerate(wrong_counts)
            for row in build_repeated_records(1, 1000 - wrong_count, wrong_count, group=str(index))
        ]
        table = {"default": 0.5} | dict.fromkeys(map(str, range(enabled_count, group_count)))
        pass_count += gate(rows, table, POLICY)["passed"]
    assert pass_count <= 10


def test_omits_inapplicable_group_checks():
    policy = POLICY | {"max_error_increase": 0.1, "per_group": True}
    start, end = {"default": 0.5, "new": None}, {"default": 0.5, "off": None}
    checks = get_checks_by_key(
        gate(build_passing_records("new", "off", "on"), end, policy, baseline_threshold=start)
    )
    assert [group for name, group in checks if name == "min_coverage"] == [None, "new", "off", "on"]
    assert [group for name, group in checks if name == "max_error_rate"] == [None, "new", "on"]
    assert [group for name, group in checks if name == "max_error_increase"] == [None, "on"]
    error_rate_checks = get_checks_by_key(
        gate(build_passing_records("a"), 0.5, POLICY | {"per_group": ["max_error_rate"]})
    )
    assert [name for name, group in error_rate_checks if group] == ["max_error_rate"]


def test_computes_curve_per_group():
    targets = {"error_rates": [0.4], "coverages": [0.5]}
    for group in curve(ROWS, **targets)["groups"]:
        expected = curve([row for row in ROWS if row["group"] == group["group"]], **targets)
        assert (group.pop("records"), len(group)) == (expected["dataset"]["records"], 7)
        assert all(expected[key] == value for key, value in group.items() if key != "group")


def generate_uneven_groups(seed):
    random = np.random.default_rng(seed)
    score, group = random.random(3000), random.integers(4, size=3000)
    wrong = random.random(3000) < np.array([0.05, 0.15, 0.4, 2])[group] * (1.05 - score)
    return {"score": score, "correct": ~wrong, "group": np.array(["a", "b", "no", "1"])[group]}


@pytest.mark.parametrize("mode", ["table", "per_group"])
@pytest.mark.parametrize("single_look", [False, True])
@pytest.mark.parametrize("candidates", [None, [index / 10 for index in range(10)]])
def test_passes_gate_with_certified_table(mode, single_look, candidates):
    for columns in map(generate_uneven_groups, range(3)):
        certificate = certify(
            columns, 0.1, single_look=single_look, candidates=candidates, **{mode: True}
        )
        assert set(certificate["threshold"]) == {"default", "a", "b", "no", "1"}
        policy = {"min_coverage": 0, "max_error_rate": 0.1, "single_look": single_look}
        gate_result = gate(columns, certificate["threshold"], policy)
        assert gate_result["passed"] and gate_result["selection"] == certificate["selection"]
        assert gate_result["checks"][1]["upper"] <= 0.1
        assert ("for the total" in certificate["explanation"]) == (mode == "table")


@pytest.mark.parametrize(("name", "load"), [("t.json", json.loads), ("t.yaml", yaml.safe_load)])
@pytest.mark.parametrize("mode", [(), ("--table",)])
def test_round_trips_saved_threshold(name, load, mode, tmp_path):
    records_path, threshold_path = tmp_path / "records.json", tmp_path / "new" / name
    columns = {key: column.tolist() for key, column in generate_uneven_groups(0).items()}
    records_path.write_text(
        json.dumps(
            [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        )
    )
    arguments = (
        "certify",
        records_path,
        *mode,
        "--save-threshold",
        threshold_path,
        "--format",
        "json",
    )
    assert (
        run_command_line(*arguments, "--max-error-rate", 1e-4)[0] != 0
        and not threshold_path.exists()
    )
    certificate = json.loads(run_command_line(*arguments, "--max-error-rate", 0.2)[1])
    assert load(threshold_path.read_text()) == certificate["threshold"]
    assert gate(records_path, threshold_path, POLICY)["selection"] == certificate["selection"]


def test_rejects_conflicting_table_modes_and_missing_groups():
    assert list(collect_errors(certify, ROWS, 0.5, table=True, per_group=True)) == ["#/per_group"]
    assert list(collect_errors(certify, build_repeated_records(1, 1), 0.5, table=True)) == [
        "#/table"
    ]
    assert certify(ROWS, 0.01)["groups"] == [
        {"group": name, "selection": None} for name in ("en", "no")
    ]


@needs_data
def test_blocks_change_that_passes_only_within_its_group():
    table, policy = (
        {"default": 0.8, "sciq_test": 0.99},
        {"min_coverage": 0.3, "max_error_rate": 0.21},
    )
    result = gate(LLM11, table, policy, baseline_threshold=0.8, **GPT_4O)
    transition = result["transition"]
    assert [
        (transition[key]["wrong"], transition[key]["count"]) for key in ("before", "after")
    ] == [
        (1157, 5843),
        (1141, 5372),
    ]
    task_options = GPT_4O | {"where": ["llm=gpt-4o", "qset=sciq_test"]}
    assert gate(LLM11, 0.99, policy, **task_options)["passed"] and not result["passed"]
    text = report(trace(LLM11, [0.8, table], **GPT_4O))
    assert text.startswith(
        "0.8 -> default 0.8, sciq_test 0.99: 8% fewer answers, "
        "and the error rate rises from 19.80% to 21.24%"
    )
    assert "4 groups are unchanged." in text


@needs_data
def test_certifies_table_where_single_threshold_fails():
    assert not certify(LLM11, 0.1, **GPT_4O)["passed"]
    text = report(certify(LLM11, 0.1, table=True, **GPT_4O))
    assert "a total error rate of at most 10%" in text and "Only the total is guaranteed" in text
    assert re.search(r"lsat_ar_test +off", text)
