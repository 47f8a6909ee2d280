"""The options `probabilities` and `logits`."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit, softmax

from tests.support.files import (
    WRITERS,
    capture_bytes,
    compute_list_fingerprint,
    get_error_text,
    get_suggestions,
    read_fingerprint,
    to_source,
)
from thresholdtrace.readers import read_records
from thresholdtrace_schemas.file_options import FILE_OPTIONS

pytestmark = pytest.mark.filterwarnings("error")

MATRIX = [[0.1, 0.7, 0.2], [0.4, 0.4, 0.2], [None, 0.3, 0.6], [None, None, None]]
TRUE_CLASSES = [1, 1, 2, 0]
EXPECTED_FINGERPRINT = compute_list_fingerprint([0.7, 0.4, 0.6, None], [1, 0, 1, 0])


def read_scores(file, **options):
    return read_records(to_source(file), FILE_OPTIONS.load(options)).columns["score"]


@pytest.mark.parametrize("file_format", WRITERS)
@pytest.mark.parametrize(
    ("names", "true_classes"),
    [
        (["a", "b", "c"], TRUE_CLASSES),
        (["a", "b", "c"], ["b", "b", "c", "a"]),
        (["2", "0", "1"], [0.0, 0.0, 1.0, 2.0]),
        (["p.a", "p.b", "p.c"], ["b", "b", "c", "a"]),
    ],
)
def test_reads_one_column_per_class(file_format, names, true_classes):
    rows = [
        dict(zip(names, row, strict=True), y=y) for row, y in zip(MATRIX, true_classes, strict=True)
    ]
    file = WRITERS[file_format](rows)
    assert read_fingerprint(file, probabilities=names, expected="y") == EXPECTED_FINGERPRINT


ARRAY = np.array(MATRIX, float)
FRAME = pd.DataFrame({"p": [*MATRIX[:3], None], "y": TRUE_CLASSES})
LIST_SOURCES = {
    "lists": FRAME,
    "arrays": FRAME.assign(p=list(ARRAY.astype(np.float32))),
    "matrix": {"p": ARRAY.astype(np.float16), "y": TRUE_CLASSES},
    "Arrow": pa.Table.from_pandas(FRAME),
    "polars": pl.from_pandas(FRAME).cast({"p": pl.Array(pl.Float32, 3)}),
    "npz": capture_bytes(np.savez, p=ARRAY.astype(np.float32), y=TRUE_CLASSES),
    "parquet": FRAME.to_parquet(),
    "json": FRAME.to_json(),
    "split": FRAME.to_json(orient="split"),
    "jsonl": FRAME.to_json(orient="records", lines=True),
    "csv of lists": FRAME.to_csv(),
    "csv of arrays": FRAME.assign(p=list(ARRAY)).to_csv(),
    "csv of scalars": FRAME.assign(p=list(map(list, ARRAY))).to_csv(),
    "csv with NA": FRAME.to_csv(na_rep="NA"),
    "xlsx": capture_bytes(FRAME.to_excel),
}


@pytest.mark.parametrize("file_format", LIST_SOURCES)
def test_reads_one_column_of_lists(file_format):
    source = LIST_SOURCES[file_format]
    assert read_fingerprint(source, probabilities="p", expected="y") == EXPECTED_FINGERPRINT


@pytest.mark.parametrize("file_format", ["jsonl", "parquet", "columns"])
def test_expands_wildcard_to_every_list_item(file_format):
    rows = [
        {"r": [{"p": [p]} for p in row], "y": y}
        for row, y in zip(MATRIX, TRUE_CLASSES, strict=True)
    ]
    file = WRITERS[file_format](rows)
    for name in ("r.*.p.0", "r.*.p.*"):
        assert read_fingerprint(file, probabilities=name, expected="y") == EXPECTED_FINGERPRINT
    assert "is read by probabilities" in get_error_text(file, score="r.*.p.0", correct="y=1")


def test_reads_lists_whose_item_type_changes_late_in_file():
    rows = [{"p": [0, 1], "y": 1}] * 20_000 + [{"p": None, "y": 1}] * 30_000
    rows += [{"p": [0.5, 0.25], "y": 0}] * 20_000 + [{"p": ["0.125", None], "y": 0}]
    scores = read_scores(WRITERS["jsonl"](rows), probabilities="p", expected="y")
    np.testing.assert_equal(scores[[0, 20_000, 50_000, -1]], [1, np.nan, 0.5, 0.125])


def test_computes_binary_probability_complement_in_decimal():
    columns = {"p": [0.07, 0.5, 0.49, 1.0000001, None], "y": [False, True, True, True, True]}
    fingerprint = compute_list_fingerprint([0.93, 0.5, 0.51, 1, None], [1, 1, 0, 1, 0])
    assert read_fingerprint(columns, probabilities="p", expected="y") == fingerprint
    lists = columns | {"p": [[p] for p in columns["p"]]}
    assert read_fingerprint(lists, probabilities="p", expected="y") == fingerprint
    probabilities = np.random.default_rng(0).random(2_000) ** 8
    exact_scores = [float(max(p, 1 - p)) for p in map(Decimal, map(str, probabilities))]
    scores = read_scores({"p": probabilities, "y": [0] * 2_000}, probabilities="p", expected="y")
    assert scores.tolist() == exact_scores


def test_matches_scipy_softmax_and_sigmoid():
    logits = np.random.default_rng(0).normal(0, 300, (50, 4)) / np.arange(1, 51)[:, None]
    scores = read_scores({"z": logits, "y": [0] * 50}, logits="z", expected="y")
    assert scores == pytest.approx(softmax(logits, 1).max(1), abs=1e-15)
    scores = read_scores({"z": logits[:, 0], "y": [0] * 50}, logits="z", expected="y")
    assert scores == pytest.approx(expit(abs(logits[:, 0])), abs=1e-15)


def test_reads_blank_logit_as_minus_infinity():
    rows = [[-3, None, -3], [-np.inf, -9, None], [None, -np.inf, None]]
    file = json.dumps([{"z": row, "y": 1} for row in rows])
    fingerprint = read_fingerprint(file, logits="z", expected="y")
    assert fingerprint == compute_list_fingerprint([0.5, 1, None], [0, 1, 0])


def test_prefers_predicted_column_to_argmax():
    columns = {"p": [[0.9, 0.1]], "guess": ["dog"], "y": ["dog"]}
    fingerprint = read_fingerprint(columns, probabilities="p", predicted="guess", expected="y")
    assert fingerprint == compute_list_fingerprint([0.9], [1])


@pytest.mark.parametrize("file_format", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    ("p", "y", "expected_text"),
    [
        ([0.5, 0.3, 0.2], 0, 'column "p": Expected a list of 2 numbers'),
        ([0.5], 0, "got 1"),
        ([1.01, 0.0], 0, 'from 0 to 1; got "1.01"'),
        ([-0.2, 0.5], 0, "go in logits"),
        ([0.5, 0.5], 2, 'column "y": Expected a class from 0 to 1'),
        ([0.5, 0.5], -1, "Expected a class"),
    ],
)
def test_rejects_invalid_row_with_its_location(file_format, p, y, expected_text):
    file = WRITERS[file_format]([{"p": [0.5, 0.5], "y": 0}] * 2 + [{"p": p, "y": y}])
    message = get_error_text(file, probabilities="p", expected="y")
    assert expected_text in message
    assert {"csv": "Row 4", "jsonl": "Row 3", "parquet": "Record 3"}[file_format] in message


def test_rejects_mixed_class_names_and_indices_and_repeated_class_column():
    file = "a,b,y\n0.9,0.1,a\n0.9,0.1,1\n"
    assert "same form in all rows" in get_error_text(file, probabilities=["a", "b"], expected="y")
    assert "named twice" in get_error_text(file, probabilities=["a", "A"], expected="y")


def test_requires_treat_rule_for_record_without_list():
    file = '{"p": [0.9, 0.1], "y": 0}\n{"y": 0}\n'
    ((_, treat),) = get_suggestions(file, probabilities="p", expected="y")
    fingerprint = read_fingerprint(file, probabilities="p", expected="y", treat=treat)
    assert fingerprint == compute_list_fingerprint([0.9, None], [1, 0])
