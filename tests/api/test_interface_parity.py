"""A table gives the same outcome in every file format and through every interface."""

import gzip
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.support.cases import run_command_line
from tests.support.files import THRESHOLDS, capture_bytes, read
from tests.support.reference import omit_keys
from thresholdtrace import InvalidInput, trace

pytestmark = pytest.mark.filterwarnings("error")

COLUMN_NAMES = ["p (self)", "Güven", "a,b", 'say "x"', "two\nlines", "x>=1", "a.b", "答え", "k;v"]
CLASSES = ["cat", "None", "007", "é", "e\N{COMBINING ACUTE ACCENT}", "a b", "0.5", "Cat"]
GROUPS = ["tr", "no", "NA", "ü", "u\N{COMBINING DIAERESIS}", "x,y", None]

EXACT_WRITERS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "mapping": lambda frame: {name: list(frame[name].to_numpy()) for name in frame},
    "csv": lambda frame: frame.to_csv(),
    "tsv": lambda frame: frame.to_csv(sep="\t", index=False),
    "semicolons": lambda frame: frame.to_csv(sep=";", decimal=",").encode("utf-8-sig"),
    "parquet": lambda frame: frame.to_parquet(),
}
# pandas widens float32 when it writes these formats, so the file lacks the original decimals.
WIDENING_WRITERS = {
    **{
        orient: lambda frame, orient=orient: frame.to_json(orient=orient)
        for orient in ("records", "columns", "split", "table")
    },
    "jsonl": lambda frame: frame.to_json(orient="records", lines=True),
    "gzip": lambda frame: gzip.compress(frame.to_csv(quoting=1).encode("utf-16")),
    "openpyxl": lambda frame: capture_bytes(frame.to_excel, engine="openpyxl"),
    "xlsxwriter": lambda frame: capture_bytes(frame.to_excel, engine="xlsxwriter", index=False),
}


def generate_case(seed):
    """Return a frame, its file options, and the equivalent records (None if a cell is invalid)."""
    rng = np.random.default_rng(seed)
    row_count = int(rng.integers(4, 12))

    def sample_column(values):
        return [values[index] for index in rng.integers(len(values), size=row_count)]

    score, label, truth = map(str, rng.choice(COLUMN_NAMES, 3, replace=False))
    scores = sample_column([0.6, 0.7, 0.8, 0.9, 0.95, 0.123, None])
    columns = {
        "id": [f"r{n}" for n in rng.permutation(row_count)],
        score: pd.Series(scores, dtype=["float64", "float32", "Float32"][seed % 3]),
        "group": sample_column(GROUPS),
        "unused": sample_column(['5" disk', "😀", "a\nb", "NaN", None]),
        "when": pd.date_range("2026-01-01", periods=row_count).astype(str),
    }
    if seed % 2:
        labels = sample_column([True, False, None])
        columns[label] = pd.Series(labels, dtype=["boolean", "object", "float"][seed // 2 % 3])
        options = {"correct": label}
    else:
        columns[label], columns[truth] = (
            sample_column([*CLASSES, None]),
            sample_column([*CLASSES, None]),
        )
        columns[label][0] = columns[truth][0] = "cat"
        nfc_forms = {CLASSES[4]: CLASSES[3]}
        labels = [
            expected and nfc_forms.get(predicted, predicted) == nfc_forms.get(expected, expected)
            for predicted, expected in zip(columns[label], columns[truth], strict=True)
        ]
        options = {"predicted": label, "expected": truth}
    rows = zip(columns["id"], scores, labels, columns["group"], strict=True)
    records = [dict(zip(("id", "score", "correct", "group"), row, strict=True)) for row in rows]
    if seed % 8 == 0:
        columns[truth][1], records = "NA", None
    return pd.DataFrame(columns), options | {"score": score}, records


def get_outcome(function, *arguments, **options):
    try:
        result = function(*arguments, audited_at_random=True, **options)
    except InvalidInput as error:
        return [(detail.code, detail.path, detail.options) for detail in error.details]
    return omit_keys(result, "source", "request")


@pytest.mark.parametrize("seed", range(24))
def test_gives_same_outcome_for_every_format(seed):
    frame, options, records = generate_case(seed)
    if records:
        expected = get_outcome(trace, records, THRESHOLDS)
    else:
        expected = get_outcome(read, frame, **options)
    assert isinstance(expected, dict) == bool(records)
    score_column = options["score"]
    float64_frame = frame.assign(**{score_column: frame[score_column].astype(float).round(3)})
    files = {name: write(frame) for name, write in EXACT_WRITERS.items()}
    files |= {name: write(float64_frame) for name, write in WIDENING_WRITERS.items()}
    for format_name, file in files.items():
        assert get_outcome(read, file, **options) == expected, format_name


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_gives_same_result_for_json_body_upload_and_command_line(seed, service):
    frame, options, records = generate_case(seed)
    file = frame.to_parquet() if seed % 3 else frame.to_csv().encode()
    options |= {"thresholds": "0.6,0.8,0.9"}
    upload = service.upload("/trace", file, audited_at_random="true", **options)
    flags = [f"--{name}={value}" for name, value in options.items()]
    exit_code, stdout, _ = run_command_line(
        "trace", "-", *flags, "--audited-at-random", "--format=json", stdin=file
    )
    if records is None:
        assert (upload.status, exit_code) == (422, 2)
        return
    body = {"records": records, "thresholds": THRESHOLDS, "audited_at_random": True}
    expected = omit_keys(service.post("/trace", body).json(), "source")
    assert omit_keys(upload.json(), "source") == omit_keys(json.loads(stdout), "source") == expected
