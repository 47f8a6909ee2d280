"""Tests for records in multiple files, and for separate label files."""

import gzip
import json

import pandas as pd
import pytest

from tests.support.cases import EXAMPLE_RECORDS
from tests.support.files import (
    THRESHOLDS,
    WRITERS,
    build_named_file,
    capture_error,
    compute_list_fingerprint,
    get_error_text,
    get_suggestions,
    matches_example,
    read,
    read_fingerprint,
    to_npy,
    to_rows,
    to_workbook,
)
from thresholdtrace import trace

FILE_FORMATS = ["csv", "quoted", "json", "jsonl", "parquet", "xlsx"]
SCORES = [{"id": r["id"], "score": r["score"]} for r in EXAMPLE_RECORDS]
LABELS = [{"id": r["id"], "correct": r["correct"]} for r in EXAMPLE_RECORDS]
to_csv = WRITERS["csv"]


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_matches_columns_by_name_across_formats(file_format):
    reordered = [
        {"note": "x"} | {key.upper(): r[key] for key in reversed(r)} for r in EXAMPLE_RECORDS[3:]
    ]
    files = [
        build_named_file("b", to_csv(EXAMPLE_RECORDS[:3])),
        build_named_file("c", "id,score,correct\n"),
        build_named_file("a", WRITERS[file_format](reordered)),
    ]
    assert matches_example(files)
    assert read(files)["source"]["files"] == ["b", "c", "a"]


def test_reads_directory_in_name_order_without_hidden_files(tmp_path):
    for name, text in {
        "2.csv": to_csv(EXAMPLE_RECORDS[4:]),
        "1.csv": to_csv(EXAMPLE_RECORDS[:4]),
        ".crc": "x",
        "_SUCCESS": "",
    }.items():
        (tmp_path / name).write_text(text)
    assert trace(tmp_path, THRESHOLDS)["dataset"] == trace(EXAMPLE_RECORDS, THRESHOLDS)["dataset"]


def test_adds_file_name_column():
    text = to_csv(EXAMPLE_RECORDS[:1])
    files = [
        build_named_file("en.v1.csv", text),
        build_named_file("tr.csv.gz", gzip.compress(text.encode())),
    ]
    assert get_suggestions(files) == [("id", "_file"), ("id", "id")]
    assert '"tr.csv.gz": Row 2, column "id"' in get_error_text(files)
    transition = read(files, id=["_file", "id"], group="_file")["transitions"][0]
    assert transition["kept"]["ids"] == ["en.v1/K1", "tr/K1"]
    assert [group["group"] for group in transition["groups"]] == ["en.v1", "tr"]
    assert read(files, where="_file=tr")["dataset"]["records"] == 1


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("id,score\nb,1\n", '"b.csv": No column is named "correct"'),
        ("id,correct\nb,1\n", '"b.csv": No column is named "score"'),
        ("score,correct\n1,1\n", '"b.csv": No column is named "id"'),
        ("id,score,correct,group\nb,1,1,x\n", '"a.csv": No column is named "group"'),
        ("id,score,correct\nb,1,1\nc,high,1\n", '"b.csv": Row 3, column "score"'),
        ("id,score,correct\nb,1,1\nc,1,\n", '"b.csv": Row 3, column "correct"'),
        ("id,score,correct\nb,1\n", '"b.csv": Row 2: expected 3 cells'),
        ("", '"b.csv": There are no records'),
    ],
)
def test_reports_file_name_in_error(text, expected_message, order):
    assert expected_message in get_error_text(
        [build_named_file("a.csv", to_csv(EXAMPLE_RECORDS)), build_named_file("b.csv", text)][
            ::order
        ]
    )


def test_rejects_duplicate_file():
    file = build_named_file("a.csv", "score,correct\n1,1\n")
    assert "given twice" in get_error_text([file, file])
    assert (
        read([file, build_named_file("a.csv", "score,correct\n1,0\n")])["dataset"]["records"] == 2
    )


@pytest.mark.parametrize("file_format", WRITERS)
def test_joins_labels_by_id(file_format):
    assert matches_example(to_csv(SCORES), labels=WRITERS[file_format](LABELS[::-1]))


def test_ignores_record_labels_with_labels_file():
    all_correct = to_csv([r | {"correct": True} for r in EXAMPLE_RECORDS])
    assert matches_example(all_correct, labels=to_csv(LABELS))
    assert capture_error(all_correct, labels=to_csv(SCORES)).details[0].path == ("correct",)


def test_joins_partial_labels_before_where():
    records = "m,set,n,score,y\na,x,1,1,cat\nb,x,1,1,dog\nb,x,2,1,dog\na,z,1,1,cat\n"
    options = {"id": ["set", "n"], "predicted": "y", "expected": "y"}
    labels = pd.DataFrame({"set": ["z", "x"], "n": [1, 1], "y": ["cat", "dog"], "hard": [1, 0]})
    fingerprint = read_fingerprint(records, labels=labels, where="m=b", **options)
    assert fingerprint == compute_list_fingerprint([1, 1], [1, None], id=["x/1", "x/2"])
    assert read_fingerprint(
        records, labels=labels, where="hard=1", **options
    ) == compute_list_fingerprint([1], [1], id=["z/1"])


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ("correct\n1\n\n0\n\n", {}),
        (pd.DataFrame({"correct": [True, None, False]}).to_csv(index=False), {}),
        ("grade\ncorrect\nNA\nwrong\n", {"correct": "grade"}),
        (to_workbook([["correct"], [1], [], [0]]), {}),
        ([build_named_file("y.npy", to_npy([1, float("nan"), 0]))], {"correct": "y"}),
        (json.dumps({"correct": [1, None, 0]}), {}),
    ],
    ids=["blank line", "pandas", "words", "xlsx", "npy", "json"],
)
def test_joins_labels_by_position_without_ids(labels, options):
    fingerprint = read_fingerprint("score\n0.9\n0.8\n0.7\n", labels=labels, **options)
    assert fingerprint == compute_list_fingerprint([0.9, 0.8, 0.7], [1, None, 0])


def test_applies_sheet_and_records_at_to_each_matching_file():
    records = to_workbook([["notes"]], to_rows(SCORES))
    for labels in (
        to_workbook(to_rows(LABELS)),
        to_workbook([["notes"]], to_rows(LABELS)),
        to_csv(LABELS),
    ):
        assert matches_example(records, labels=labels, sheet="Sheet2")
    document = json.dumps({"a": SCORES, "b": SCORES})
    assert matches_example(document, labels=json.dumps(LABELS), records_at="a")
    assert capture_error(to_csv(SCORES), labels=records, sheet="Data").details[0].path == ("sheet",)


@pytest.mark.parametrize(
    ("records", "labels", "expected_message"),
    [
        (
            to_csv(SCORES),
            to_csv(LABELS) + "K9,1\n",
            'Row 10, column "id": No record has the id "K9"',
        ),
        (to_csv(SCORES), to_csv(LABELS) + "K2,1\n", 'Row 10, column "id": An earlier row also'),
        (to_csv(SCORES), to_csv(LABELS) + ",1\n", "Expected an id"),
        (to_csv(SCORES), "id,correct\nK8,1\nK1,maybe\n", '"l.csv": Row 3, column "correct"'),
        (to_csv(SCORES), "correct\n" + "1\n" * 8, 'cannot be joined on "id"'),
        ("score\n" + "1\n" * 8, to_csv(LABELS), "the records have none"),
        ("score\n1\n1\n", "correct\n1\n", "2 records and 1 rows"),
        (to_csv(SCORES), to_csv(LABELS) + "K", "Row 10: expected 2 cells"),
    ],
    ids=range(8),
)
def test_rejects_mismatched_labels(records, labels, expected_message):
    (detail,) = capture_error(records, labels=[build_named_file("l.csv", labels)]).details
    assert expected_message in detail.problem and detail.path[0] == "labels"


def test_locates_missing_label_in_labels_or_records_file():
    records, labels_csv = [build_named_file("r.csv", to_csv(SCORES[:2]))], "id,correct\nK2,1\n"
    assert '"l.csv": Row 3' in get_error_text(
        records, labels=[build_named_file("l.csv", labels_csv + "K1,\n")]
    )
    assert '"r.csv": Row 2' in get_error_text(
        records, labels=[build_named_file("l.csv", labels_csv)]
    )
