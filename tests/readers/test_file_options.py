"""The file options that select, filter and map columns."""

import numpy as np
import pandas as pd
import pytest

from tests.support.cases import collect_errors
from tests.support.files import (
    WRITERS,
    capture_bytes,
    capture_error,
    compute_list_fingerprint,
    get_error_text,
    get_suggestions,
    read,
    read_fingerprint,
)

COMPARISON = {"predicted": "p", "expected": "e"}


def build_file(file_format="csv", **columns):
    rows = zip(*columns.values(), strict=True)
    return WRITERS[file_format]([dict(zip(columns, row, strict=True)) for row in rows])


def read_transition(file, **options):
    return read(file, **options)["transitions"][0]


def read_wrong_ids(file, **options):
    return read_transition(file, **options)["kept"]["wrong_ids"]


@pytest.mark.parametrize(
    ("true", "false"),
    [("TRUE", "false"), ("1", "0"), ("1.0", "0.0"), ("Yes", "NO"), ("y", "N"), ("doğru", "Yanlış")],  # noqa: RUF001
)
def test_inverts_booleans_in_wrong_column(true, false):
    text = f"score,x\n1,{true}\n1,{false}\n"
    assert (read_wrong_ids(text, correct="x"), read_wrong_ids(text, wrong="x")) == ([2], [1])


@pytest.mark.parametrize("option", ["correct", "wrong"])
def test_preserves_grade_words_and_mapped_words_in_either_label_option(option):
    text = "score,x\n1,Correct\n1,incorrect\n1,WRONG\n1,pass\n1,fail\n1,ok\n1,Refused\n"
    assert read_wrong_ids(text, treat=["ok=correct", "refused=wrong"], **{option: "x"}) == [
        2,
        3,
        5,
        7,
    ]


@pytest.mark.parametrize("blank", ["", "NA", "n/a", "NaN", "null", "None", "?"])
def test_reads_missing_markers_as_blank(blank):
    dataset = read(f"id,score,correct\na,1,1\nb,{blank},{blank}\n", treat="?=blank")["dataset"]
    assert (dataset["records"], dataset["unscored"], dataset["unlabelled"]) == (2, 1, 1)


@pytest.mark.parametrize(
    ("predicted", "expected", "correct"),
    [
        (" cat", "cat ", 1),
        ("Cat", "cat", 0),
        ("7.0", "7", 1),
        ("1e2", "100", 0),
        ("00417", "417", 0),
        ("12E3", "12000", 0),
        ("+49", "49", 0),
        (".5", "0.50", 1),
        ("None", "None", 1),
        ("True", "1", 1),
        ("false", "0.0", 1),
        ("TRUE", "0", 0),
        ("-0", "0", 1),
        ("NA", "cat", 0),
        ("", "cat", 0),
        ("9007199254740993", "9007199254740992", 0),
    ],
)
def test_compares_predicted_with_expected(predicted, expected, correct):
    kept = read_transition(f"score,p,e\n1,{predicted},{expected}\n0,a,a", **COMPARISON)["kept"]
    assert (kept["count"], kept["correct"]) == (1, correct)


def test_reports_empty_expected_cell_as_unlabelled():
    assert 'Row 2, column "e"' in get_error_text("score,p,e\n1,cat,\n", predicted="p", expected="e")


def test_preserves_id_text_and_joins_id_columns():
    text = "id,set,score,correct\n007,a,1,0\n7,a,1,0\n1e3,b,1,0\n"
    assert read_wrong_ids(text) == ["007", "7", "1e3"]
    assert read_wrong_ids(text, id=["set", "id"]) == ["a/007", "a/7", "b/1e3"]


@pytest.mark.parametrize("file_format", WRITERS)
def test_keeps_row_numbers_and_skips_cells_excluded_by_where(file_format):
    rows = [("a", 1, "junk"), ("b", 1, "0"), ("b", 2, "junk"), ("b", 1, "0")]
    file = WRITERS[file_format](
        [{"model": m, "run": r, "score": 1, "correct": c} for m, r, c in rows]
    )
    result = read(file, where=["Model=b", "run=1"])
    assert result["transitions"][0]["kept"]["ids"] == [2, 4]
    assert result["source"] == {
        "rows": 4,
        "files": [],
        "sheet": "Sheet1" if file_format == "xlsx" else None,
        "columns": {"score": "score", "correct": "correct"},
        "where": ["Model=b", "run=1"],
        "treat": [],
    } | ({"records_at": "results"} if file_format == "wrapped" else {})


def test_reads_group_and_repeats_by_default():
    groups = read_transition("score,correct,Group,repeats\n1,0,tr,1000\n1,1,,3\n")["groups"]
    assert [(g["group"], g["after"]["count"]) for g in groups] == [("tr", 1000), (None, 3)]


@pytest.mark.parametrize("cell", ["1.000", "1e3", "2.0", "", "0", "-1", "1 000"])
def test_rejects_repeats_other_than_positive_plain_digits(cell):
    assert 'Row 2, column "repeats"' in get_error_text(f"score,correct,repeats\n1,1,{cell}\n")


@pytest.mark.parametrize(
    ("header", "options", "pointer", "expected_text"),
    [
        ("score,confidence,correct", {}, "#/score", 'score="score" or score="confidence"'),
        ("p,q,correct", {}, "#/score", 'The columns are "p", "q", "correct"'),
        ("score,p,q", {}, "#/correct", "Name the label"),
        ("score,correct,is_correct", {}, "#/correct", "could each be"),
        ("p,p,correct", {"score": "p"}, "#/score", "2 columns are named"),
        ("score,correct,x", {"group": "y"}, "#/group", 'No column is named "y"'),
        ("score,correct,x", {"wrong": ""}, "#/wrong", 'No column is named ""'),
        ("score,correct,x", {"where": "x=2"}, "#/where", 'It holds "1"'),
        ("score,correct,x", {"where": "x"}, "#/where/0", "COLUMN=VALUE"),
        ("score,correct,x", {"treat": "a=right"}, "#/treat", "Expected correct, wrong, blank"),
        ("score,correct,x", {"treat": "1=blank"}, "#/treat", "would change both"),
        ("score,correct,x", {"treat": ["a=blank", "A=wrong"]}, "#/treat", "two meanings"),
        ("score,correct,x", {"treat": "x:1=blank"}, "#/treat", "not a score or label"),
        ("score,correct,x", {"treat": "scroe:1=blank"}, "#/treat", "not a score or label"),
        ("score,correct,x", {"treat": "score:1=wrong"}, "#/treat", "only be a number"),
        ("score,correct,x", {"treat": "yes=yes"}, "#/treat", "Expected correct"),
        ("score,correct,x", {"predicted": "x", "expected": "X"}, "#/expected", "named twice"),
        ("score,correct,x", {"correct": "score"}, "#/correct", "named twice"),
        ("score,correct,x", {"score": "scores"}, "#/score", 'Did you mean score="score"'),
        ("score,correct,x", {"where": "x>high"}, "#/where", "Expected a number"),
        ("score,correct,x", {"where": "x>1"}, "#/where", "No row meets"),
        ("score,correct,x", {"where": ["x=1", "x=2"]}, "#/where", 'No row has "2"'),
        ("score,correct,x", {"wrong": "x="}, "#/wrong", "lacks a value"),
        ("score,correct,x", {"wrong": "x=>1"}, "#/wrong", 'No row has ">1"'),
        ("score,correct,x", {"predicted": "x"}, "#/expected", "is compared with"),
        ("score,correct,x", {"correct": "x", "wrong": "x"}, "#/wrong", "not both"),
    ],
)
def test_rejects_invalid_options_with_explanation(header, options, pointer, expected_text):
    assert expected_text in collect_errors(read, f"{header}\n1,1,1\n", **options)[pointer]


def test_normalizes_unicode_in_names_and_values():
    nfc, nfd = "é", "e\N{COMBINING ACUTE ACCENT}"
    text = f"score,p,{nfc},group\n1,{nfc},{nfd},{nfc}\n1,{nfd},{nfc},{nfd}\n"
    (group,) = read_transition(text, predicted="p", expected=nfd, where=f"p={nfd}")["groups"]
    assert (group["group"], group["after"]["correct"]) == (nfc, 2)


@pytest.mark.parametrize("marker", ["NA", "NaN", "null", "<NA>", "nan", "N/A", "undefined"])
def test_requires_treat_rule_for_missing_marker_in_expected(marker):
    file = build_file(score=[1, 1, 1], p=["a", "a", marker], e=["a", "b", marker])
    assert get_suggestions(file, **COMPARISON) == [
        ("treat", f"{marker}=blank"),
        ("treat", f"{marker}={marker}"),
    ]
    fingerprint = read_fingerprint(file, **COMPARISON, treat=f"{marker}=blank")
    assert fingerprint == compute_list_fingerprint([1, 1, None], [1, 0, None])
    fingerprint = read_fingerprint(file, **COMPARISON, treat=f"{marker}={marker}")
    assert fingerprint == compute_list_fingerprint([1, 1, 1], [1, 0, 1])
    file = build_file(score=[1], p=["a"], e=[marker])
    assert "may be a missing value" in get_error_text(file, **COMPARISON)


@pytest.mark.parametrize("null", [None, np.nan, pd.NA])
@pytest.mark.parametrize("treat", [[], ["NaN=NaN"]])
def test_reads_typed_null_as_blank(null, treat):
    columns = {"score": [1, 1], "p": ["a", null], "e": ["a", null]}
    for source in (columns, pd.DataFrame(columns)):
        fingerprint = read_fingerprint(source, **COMPARISON, treat=treat)
        assert fingerprint == compute_list_fingerprint([1, 1], [1, None])


def test_rejects_columns_with_no_common_value():
    file = build_file(score=[1, 1], p=["yes", "no"], e=[1, 1])
    assert "no value in common" in get_error_text(file, **COMPARISON)
    fingerprint = read_fingerprint(file, **COMPARISON, treat=["yes=1", "no=0"])
    assert fingerprint == compute_list_fingerprint([1, 1], [1, 0])
    assert read_wrong_ids(build_file(score=[1, 1], p="ab", e="bb"), **COMPARISON, where="p=a") == [
        1
    ]


@pytest.mark.parametrize("file_format", ["csv", "parquet", "xlsx"])
def test_rejects_one_as_boolean_on_grade_scale(file_format):
    file = build_file(file_format, score=[1] * 5, grade=[1, 2, 3, 4, 5])
    assert ("correct", "grade>=4") in get_suggestions(file, correct="grade")
    rules = ["2=wrong", "3=wrong", "4=correct", "5=correct"]
    assert ("treat", "1=wrong") in get_suggestions(file, correct="grade", treat=rules)
    assert "grades up to 5" in get_error_text(
        build_file(score=[1], g=[1]), correct="g", treat=rules
    )
    assert read_wrong_ids(file, correct="grade", treat=[*rules, "1=wrong"]) == [1, 2, 3]


@pytest.mark.parametrize("file_format", WRITERS)
def test_applies_treat_to_numeric_scores_and_predictions(file_format):
    file = build_file(file_format, score=[0.1, -1.0, 0.9], p=["a", "a", "fallback"], e="aaa")
    fingerprint = read_fingerprint(file, **COMPARISON, treat=["-1=blank", "Fallback=blank"])
    assert fingerprint == compute_list_fingerprint([0.1, None, None], [1, 1, 0])


@pytest.mark.parametrize(
    ("score", "correct", "treat", "scores", "labels"),
    [
        (["high", "Low", "0.5"], [1, 0, 1], ["high=0.9", "low=0.1"], [0.9, 0.1, 0.5], [1, 0, 1]),
        ([0, 0.9], [1, 0], ["score:0=blank"], [None, 0.9], [1, 0]),
        ([0, 0.9], [True, False], ["0=blank"], [None, 0.9], [1, 0]),
        ([0, 0.9], [1, 0], ["correct:0=blank"], [0, 0.9], [1, None]),
        ([-1, 0.9], [-1, 0], ["-1=blank"], [None, 0.9], [None, 0]),
        (["NA", 1], [1, "NA"], ["score:NA=0", "NA=wrong"], [0, 1], [1, 0]),
        ([1, 1], [1, None], ["=wrong"], [1, 1], [1, 0]),
        ([1, 1], [1, "error: late"], ["error: late=wrong"], [1, 1], [1, 0]),
        ([1, 1], [1, 0], ["never seen=blank"], [1, 1], [1, 0]),
    ],
)
@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
def test_applies_treat_rules(file_format, score, correct, treat, scores, labels):
    file = build_file(file_format, score=score, correct=correct)
    assert read_fingerprint(file, treat=treat) == compute_list_fingerprint(scores, labels)


def test_rejects_unscoped_rule_that_blanks_every_wrong_label():
    file = build_file(score=[0.9, 0.8], correct=[1, 0])
    scoped = [("treat", "score:0=blank"), ("treat", "correct:0=blank")]
    assert get_suggestions(file, treat="0=blank") == scoped
    classes = build_file(score=[0.9, 0.8], p=[0, 1], e=[1, 0])
    assert "would change both" in get_error_text(classes, **COMPARISON, treat="0=blank")


def test_overrides_comparison_for_mapped_prediction():
    file = build_file(score=[1, 1, 1], p=["refused", "close", "a"], e=["refused", "a", "a"])
    assert read_wrong_ids(file, **COMPARISON, treat=["refused=wrong", "close=correct"]) == [1]


@pytest.mark.parametrize("word", ["WAHR", "VRAI", "VERDADERO"])
def test_suggests_every_meaning_for_unknown_label(word):
    meanings = "correct", "wrong", "blank"
    suggestions = get_suggestions(build_file(score=[1], correct=[word]))
    assert suggestions == [("treat", f"{word}={meaning}") for meaning in meanings]


@pytest.mark.parametrize(
    ("condition", "matches"),
    [
        ("g>=4", [0, 1, 1]),
        ("g > 4", [0, 0, 1]),
        ("g<4", [1, 0, 0]),
        ("g<=4", [1, 1, 0]),
        ("g=4.0", [0, 1, 0]),
        ("g==4", [0, 1, 0]),
        ("g!=4", [1, 0, 1]),
        ("w=b", [0, 1, 0]),
        ("flag=TRUE", [1, 0, 0]),
        ("p<.05", [0, 0, 1]),
        ("p<.05=no", [1, 1, 0]),
        ("day>2026-01-31", [0, 1, 1]),
    ],
)
@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_evaluates_conditions(file_format, condition, matches):
    columns = {
        "score": [1, 1, 1, 0],
        "g": [3.0, 4.0, 10.0, None],
        "w": ["a", "b", "c", None],
        "flag": [True, False, False, None],
        "p": [0.01] * 4,
        "p<.05": ["no", "no", "1", None],
        "day": ["2026-01-31 23:00", "2026-02-01", "2027-01-01", None],
    }
    file, scores = build_file(file_format, **columns), columns["score"]
    fingerprint = read_fingerprint(file, correct=condition)
    assert fingerprint == compute_list_fingerprint(scores, [*matches, None])
    fingerprint = read_fingerprint(file, wrong=condition)
    assert fingerprint == compute_list_fingerprint(scores, [*(1 - m for m in matches), None])
    kept = read_transition(file, correct="flag", where=condition)["kept"]["ids"]
    assert kept == [row for row, is_match in enumerate(matches, 1) if is_match]


def test_rejects_typo_in_label_condition():
    file = build_file(score=[1, 1], v=["pass", "fail"])
    assert "Case matters" in get_error_text(file, wrong="v=Fail")
    assert 'It holds "pass", "fail"' in get_error_text(file, wrong="v=failed")
    assert read_wrong_ids(build_file(score=[1, 1], v=["pass", "pass"]), wrong="v=fail") == []


def test_requires_treat_rule_for_word_among_numeric_grades():
    file = build_file(score=[1, 1], g=[5, "refused"])
    assert 'Row 3, column "g"' in get_error_text(file, correct="g>=4")
    assert read_wrong_ids(file, wrong="g<4", treat="refused=wrong") == [2]


def test_filters_by_numeric_value_and_by_alternatives():
    file = build_file(score=[1] * 4, correct=[0] * 4, t=["0", "0.0", "0.5", "0"], llm="abac")
    assert read_wrong_ids(file, where="t=0") == [1, 2, 4]
    assert read_wrong_ids(file, where=["llm=a", "llm=b", "t=0"]) == [1, 2]


def test_rejects_class_probability_as_score():
    scores = np.linspace(0.01, 0.99, 40).round(2)
    file = build_file(score=scores, p=scores >= 0.5, e=[0, 1] * 20)
    assert ("probabilities", "score") in get_suggestions(file, **COMPARISON)
    assert read(build_file(score=scores, p=[0, 1] * 20, e=[0, 1] * 20), **COMPARISON)


def test_suggests_cluster_for_repeated_ids():
    file = build_file(id="aab", score=[1, 1, 1], correct=[1, 1, 0])
    (detail,) = capture_error(file).details
    assert [option.field for option in detail.options] == ["id", "where", "cluster"]
    assert "compare" in detail.remedy
    fingerprint = read_fingerprint(file, cluster="id")
    assert fingerprint == compute_list_fingerprint([1, 1, 1], [1, 1, 0], cluster="aab")


def test_requires_treat_rule_for_empty_row_that_may_be_record():
    frame = pd.DataFrame({"score": [0.9, None, 0.8], "correct": [True, None, False]})
    for file in (frame.to_csv(index=False), capture_bytes(frame.to_excel, index=False)):
        (suggestion,) = get_suggestions(file)
        assert read_fingerprint(file, treat=suggestion[1]) == read_fingerprint(frame)
    assert read_fingerprint(frame.to_csv()) == read_fingerprint(frame)


@pytest.mark.parametrize("error", ["#N/A", "#¡VALOR!", "Err:502", "[object Object]"])
def test_rejects_error_value_in_compared_columns(error):
    assert "got the error" in get_error_text(
        build_file(score=[1], p=[error], e=[error]), **COMPARISON
    )


@pytest.mark.parametrize("marker", ["-", "?", "Missing"])
def test_rejects_placeholder_in_both_compared_columns(marker):
    text = f"score,p,e\n1,a,a\n1,{marker},{marker}\n"
    assert f'treat="{marker}=blank"' in get_error_text(text, **COMPARISON)
    assert read_transition(text, treat=f"{marker}={marker}", **COMPARISON)["kept"]["correct"] == 2
    assert read_transition(f"score,p,e\n1,a,a\n1,{marker},a\n", **COMPARISON)["kept"]["wrong"] == 1


def test_rejects_default_score_column_equal_to_label():
    text = "score,correct\n" + "1,true\n0,false\n" * 10
    assert "looks like the grade" in get_error_text(text)
    assert read(text, score="score")["dataset"]["records"] == 20
    assert read(text + "1,false\n")["dataset"]["records"] == 21
