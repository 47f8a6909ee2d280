"""Tests that every format gives the same result for the same records."""

import bz2
import gzip
import io
import json
import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cases import EXAMPLE_RECORDS, get_notice_codes
from tests.support.files import (
    THRESHOLDS,
    WRITERS,
    build_named_file,
    capture_bytes,
    capture_error,
    get_error_text,
    matches_example,
    read,
    to_npy,
    to_parquet,
    to_rows,
    to_source,
    to_workbook,
)
from tests.support.reference import omit_keys
from thresholdtrace import trace
from thresholdtrace.execution.limits import SizeLimits
from thresholdtrace.readers import build_preview
from thresholdtrace_schemas.file_options import FILE_OPTIONS

name_strategy = st.text("ab07 ,;\"'\nğ😀", min_size=1, max_size=6).filter(
    lambda text: text == text.strip()
)
record_strategy = st.fixed_dictionaries(
    {
        "id": name_strategy,
        "score": st.none() | st.integers(-(10**15), 10**15).map(lambda n: n / 10**15),
        "correct": st.sampled_from([True, False, None]),
        "group": st.none() | name_strategy,
        "repeats": st.integers(1, 10**12),
    }
)


def build_zip(*members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for member in members:
            archive.writestr(member, "{}")
    return file.getvalue()


@pytest.mark.parametrize("file_format", WRITERS)
def test_reads_example_in_every_format(file_format):
    assert matches_example(WRITERS[file_format](EXAMPLE_RECORDS))


@pytest.mark.parametrize("file_format", WRITERS)
@settings(max_examples=20)
@given(st.lists(record_strategy, min_size=1, max_size=8, unique_by=lambda record: record["id"]))
def test_round_trips_random_records(file_format, records):
    expected = trace(records, THRESHOLDS, audited_at_random=True)
    result = read(WRITERS[file_format](records), audited_at_random=True)
    assert omit_keys(result, "source") == omit_keys(expected, "source")


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(EXAMPLE_RECORDS),
        pd.DataFrame(EXAMPLE_RECORDS).convert_dtypes(),
        pd.DataFrame(EXAMPLE_RECORDS).set_index("id"),
        pd.DataFrame(EXAMPLE_RECORDS).astype(
            {"score": "float32", "id": "category", "correct": "int8"}
        ),
        pd.DataFrame(EXAMPLE_RECORDS).astype({"score": "Float32", "correct": object}),
        pl.DataFrame(EXAMPLE_RECORDS)
        .cast({"score": pl.Decimal(4, 2), "id": pl.Categorical})
        .lazy(),
        pa.Table.from_pylist(EXAMPLE_RECORDS),
        pa.RecordBatch.from_pylist(EXAMPLE_RECORDS),
        pd.DataFrame(EXAMPLE_RECORDS).convert_dtypes(dtype_backend="pyarrow"),
        {
            name: np.array([record[name] for record in EXAMPLE_RECORDS])
            for name in EXAMPLE_RECORDS[0]
        },
    ],
)
def test_reads_data_frames(frame):
    assert trace(frame, THRESHOLDS)["dataset"] == trace(EXAMPLE_RECORDS, THRESHOLDS)["dataset"]


@pytest.mark.parametrize(
    "score",
    [
        [0.9, None],
        [0.9, np.nan],
        pd.array([0.9, None]),
        np.ma.array([0.9, 1], mask=[0, 1]),
        [0.9, "NA"],
        [0.9, pd.NA],
        [np.float32(0.9), np.ma.masked],
        pa.array([0.9, None]),
    ],
)
def test_reads_every_null_type_as_blank(score):
    assert read({"score": score, "correct": [1, 0]})["dataset"]["unscored"] == 1


def test_reads_float32_as_shortest_decimal():
    frame = {"score": np.float32([0.7, 0.9]), "correct": [True, False]}
    narrow = read(to_parquet(frame), thresholds=[0.5, 0.7])
    assert (narrow["transitions"][0]["removed"]["count"], get_notice_codes(narrow)) == (0, [])
    wide = read(frame | {"score": frame["score"].astype(float)}, thresholds=[0.5, 0.7])
    assert (wide["transitions"][0]["removed"]["ids"], get_notice_codes(wide)) == (
        [1],
        ["near_threshold"],
    )


@pytest.mark.parametrize("file_format", ["json", "jsonl", "parquet", "polars", "columns"])
def test_resolves_dotted_paths_in_objects_and_lists(file_format):
    nested = [
        {"Doc": {"id": r["id"]}, "resps": [[r["score"]]], "a.b": r["correct"]}
        for r in EXAMPLE_RECORDS
    ]
    assert matches_example(
        WRITERS[file_format](nested), id="doc.ID", score="resps.0.0", correct="a.b"
    )
    assert {"Doc.id", "resps.0.0", "a.b"} <= set(
        capture_error(WRITERS[file_format](nested)).columns
    )


def test_reads_json_field_absent_from_first_batch():
    records = [{"score": 1, "correct": True}] * 9000 + [
        {"score": 1, "correct": False, "group": "x"}
    ]
    for file_format in ("json", "jsonl"):
        assert (
            read(WRITERS[file_format](records))["dataset"] == trace(records, THRESHOLDS)["dataset"]
        )


def test_reads_json_nan_as_blank():
    result = read(
        json.dumps([{"id": "NaN", "score": 1, "correct": 1}, {"id": "b", "score": np.nan}])
    )
    assert (result["dataset"]["unscored"], result["transitions"][0]["kept"]["ids"]) == (1, ["NaN"])


def test_requires_treat_for_missing_score_key():
    lines = '{"score": 0.9, "correct": true}\n\n{"scroe": 0.9, "correct": false}\n'
    assert "Row 3" in get_error_text(lines) and 'treat="(missing)=blank"' in get_error_text(lines)
    assert read(lines, treat="(missing)=blank")["dataset"]["unscored"] == 1


def test_reads_workbook_with_title_margins_and_empty_rows():
    rows = [[None, *row] for row in to_rows(EXAMPLE_RECORDS)]
    sheet = [["Pilot results"], [], *rows[:4], [], [" "], *rows[4:]]
    assert matches_example(to_workbook([["notes"]], sheet), sheet="Sheet2")
    sheet[7 + 1][2] = "high"
    assert 'Row 9, column "score"' in get_error_text(to_workbook(sheet))


@pytest.mark.parametrize(
    ("file", "options", "expected_message"),
    [
        (
            to_workbook([*to_rows(EXAMPLE_RECORDS), ["K9", "#DIV/0!", True]]),
            {},
            'Row 10, column "score"',
        ),
        (to_workbook([*to_rows(EXAMPLE_RECORDS), ["K9", 0.1, "#N/A"]]), {}, '"#N/A"'),
        (to_workbook([*to_rows(EXAMPLE_RECORDS), ["#REF!", 0.1, True]]), {}, 'the error "#REF!"'),
        (to_workbook([*to_rows(EXAMPLE_RECORDS), ["Average", 0.775, None]]), {}, "totals row"),
        (
            to_workbook([*to_rows(EXAMPLE_RECORDS), [None] * 5 + ["note"]]),
            {},
            "Row 10 has cells only beyond",
        ),
        (
            to_workbook(
                dict(enumerate(to_rows(EXAMPLE_RECORDS))) | {2**20 - 1: [None] * 999 + [1]}
            ),
            {},
            "ALL1048576",
        ),
        (to_workbook(to_rows(EXAMPLE_RECORDS)), {"sheet": "Data"}, '"Sheet1"'),
        (to_workbook(to_rows(EXAMPLE_RECORDS)[:1]), {}, "no records"),
        (to_workbook([]), {}, "no records"),
        (to_workbook([["notes"]], to_rows(EXAMPLE_RECORDS)), {}, 'sheet="Sheet2"'),
        (to_workbook(to_rows(EXAMPLE_RECORDS)[::-1]), {}, "Row 1 looks like a record"),
        (f"```json\n{json.dumps(EXAMPLE_RECORDS)}\n```", {}, "Row 1 is not JSON"),
        (to_workbook(to_rows(EXAMPLE_RECORDS))[:-200], {}, "corrupt or truncated"),
        (
            re.sub(rb"(sheet1.xml)..", rb"\1\a\a", to_workbook(to_rows(EXAMPLE_RECORDS)), count=1),
            {},
            "corrupt",
        ),
        (to_parquet(EXAMPLE_RECORDS)[:-9], {}, "corrupt or truncated"),
        (to_parquet({"score": [True], "correct": [1]}), {}, 'got "true"'),
        (to_parquet({"score": [np.inf], "correct": [1]}), {}, 'Record 1, column "score"'),
        (to_parquet(pl.DataFrame(EXAMPLE_RECORDS).head(0)), {}, "no records"),
        (to_parquet(EXAMPLE_RECORDS) * 3, {}, "concatenation of several Parquet files"),
        (
            to_parquet(EXAMPLE_RECORDS[:5]) + to_parquet(EXAMPLE_RECORDS[5:]),
            {},
            "concatenation of several Parquet files",
        ),
        (to_workbook(to_rows(EXAMPLE_RECORDS)) * 2, {}, "a concatenation of"),
        (to_npy([0.5]) * 2, {}, "a concatenation of"),
        (gzip.compress(json.dumps(EXAMPLE_RECORDS).encode())[:-4], {}, "gzip file is corrupt"),
        (bz2.compress(b"score,correct\n1,1\n"), {}, "compressed"),
        (pickle.dumps(EXAMPLE_RECORDS), {}, "a Python pickle"),
        (capture_bytes(pd.DataFrame(EXAMPLE_RECORDS).to_feather), {}, "Feather"),
        (build_zip("header.json", "samples/1.json"), {}, "an Inspect log. Export it with"),
        (build_zip("model/data.pkl"), {}, "a PyTorch file"),
        (build_zip("results.csv"), {}, 'a zip archive of "results.csv". Extract it'),
        (to_npy(np.array([{}], object)), {}, "pickled Python objects"),
        (capture_bytes(np.savez, score=np.array([{}]), correct=[1]), {}, '"score" holds pickled'),
        (to_npy(np.zeros(9))[:-8], {}, "corrupt or truncated"),
        (to_npy(np.zeros((2, 2, 2))), {}, "3 dimensions"),
        (capture_bytes(np.savez, score=[1, 1], correct=[1])[:-30], {}, "corrupt or truncated"),
        (capture_bytes(np.savez, score=[1, 1], correct=[1]), {}, "columns of one length"),
        ('{"score": {"0": 1, "1": 1}, "correct": {"0": 1, "2": 1}}', {}, "the same rows"),
        ('{"columns": ["score", "correct"], "data": [[1, 1], [1]]}', {}, "Record 2: expected 2"),
        ('{"score": -Infinity, "correct": 1}', {}, "Expected a finite number"),
        (json.dumps({"a": EXAMPLE_RECORDS}), {"records_at": "b"}, 'records_at="a"'),
        (
            json.dumps({"failed": EXAMPLE_RECORDS[:1], "all": {"rows": EXAMPLE_RECORDS}}),
            {},
            'records_at="all.rows"',
        ),
        (b"score,correct\n1,1\n", {"sheet": "x"}, "Only a workbook"),
        (json.dumps(EXAMPLE_RECORDS, indent=0)[:-20], {}, "not JSON"),
        ('{"score": 1, "correct": 1}\n{"score": 1, "correct": 1}\n{"score": 1,,}', {}, "Row 3"),
        ('[{"score": 1, "correct": 1}, {"score": 1e999}]', {}, "Record 2"),
        ('[{"score": 1, "correct": 1}, 5]', {}, "Record 2: Expected an object"),
        (
            json.dumps({"a": EXAMPLE_RECORDS, "b": EXAMPLE_RECORDS}),
            {},
            'records_at="a" or records_at="b"',
        ),
        (f'{{"rows": {json.dumps(EXAMPLE_RECORDS)}, "rows": []}}', {}, 'the key "rows" twice'),
        ("[]", {}, "no records"),
        ("[" * 50_000, {}, "nested too deeply"),
        ('{"a": ' * 5_000, {}, "nested too deeply"),
        ("[" * 500_000 + "]" * 500_000, {}, "nested too deeply"),
        ({"score": [1, 2], "correct": [1]}, {}, "columns of one length"),
        ({"score": 1, "correct": 1}, {}, "Expected a list"),
        ({}, {}, "No column"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_rejects_invalid_file_with_cause(file, options, expected_message):
    assert expected_message in get_error_text(file, **options)


def test_omits_absent_boolean_group():
    (transition, _) = read({"score": [1], "correct": [True], "group": [True]})["transitions"]
    assert [group["group"] for group in transition["groups"]] == ["true"]


CONTAINERS = {
    "array": lambda array: array,
    "scalars": list,
    "objects": lambda array: np.array(list(array), object),
    "masked": np.ma.array,
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "column vector": lambda array: array[:, None],
    "pandas": pd.Series,
    "sparse": lambda array: pd.Series(pd.arrays.SparseArray(array)),
    "pandas on Arrow": lambda array: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(array))),
    "Arrow": pa.array,
    "polars": pl.Series,
    "categorical": lambda array: pd.Series(
        array.astype(np.float32) if array.itemsize > 2 else array.astype(str)
    ).astype("category"),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("container", CONTAINERS)
def test_reads_narrow_float_as_shortest_decimal_in_any_container(container, dtype):
    score = CONTAINERS[container](np.array([0.8] * 20 + [0.9] * 100, dtype))
    dataset = read({"score": score, "correct": [False] * 20 + [True] * 100})["dataset"]
    assert (dataset["min_score"], dataset["max_score"]) == (0.8, 0.9)


def test_concatenates_files_with_different_float_dtypes():
    files = [
        build_named_file(
            f"{dtype}.parquet", to_parquet({"score": np.array([0.8], dtype), "correct": [1]})
        )
        for dtype in ("float16", "float32", "float64")
    ]
    dataset = read(files)["dataset"]
    assert (dataset["records"], dataset["min_score"], dataset["max_score"]) == (3, 0.8, 0.8)


@pytest.mark.parametrize("file_format", ["csv", "json", "jsonl"])
def test_reads_multi_member_gzip(file_format):
    data = WRITERS[file_format](EXAMPLE_RECORDS).encode()
    assert matches_example(gzip.compress(data[:30]) + gzip.compress(data[30:]))


def test_reads_npy_and_npz():
    columns = {
        name: np.array([record[name] for record in EXAMPLE_RECORDS]) for name in EXAMPLE_RECORDS[0]
    }
    assert matches_example(
        capture_bytes(np.savez_compressed, **columns, unused=np.array([{}]), seed=1)
    )
    assert matches_example(to_npy(np.rec.fromarrays(list(columns.values()), names=list(columns))))
    matrix = np.asfortranarray([[0.9, 1], [0.7, 0]])
    result = read([build_named_file("m.npy", to_npy(matrix))], score="m.0", correct="m.1")
    assert result["transitions"][0]["removed"]["wrong_ids"] == [2]


FRAME = pd.DataFrame(EXAMPLE_RECORDS)
DOCUMENTS = {
    **{
        orient: (FRAME.to_json(orient=orient), {})
        for orient in ("columns", "split", "table", "index")
    },
    "lists": (json.dumps({"model": "m"} | FRAME.to_dict("list")), {}),
    "rows in another order": (json.dumps(FRAME.to_dict() | FRAME[::-1][["correct"]].to_dict()), {}),
    "a summary called score": (json.dumps({"score": {"mean": 1}, "rows": EXAMPLE_RECORDS}), {}),
    "a summary that counts": (
        json.dumps({"score": 0.8, "correct": 5, "rows": EXAMPLE_RECORDS}),
        {},
    ),
    "columns of objects": (
        FRAME.assign(score=[{"p": p} for p in FRAME.score]).to_json(),
        {"score": "score.p"},
    ),
    "one deep list": (json.dumps({"run": {"rows": EXAMPLE_RECORDS}}), {}),
    "a path": (
        json.dumps({"a": EXAMPLE_RECORDS[:1], "b": {"c.d": [EXAMPLE_RECORDS]}}),
        {"records_at": "b.c.d.0"},
    ),
    "every run": (
        json.dumps([{"s": EXAMPLE_RECORDS[:3]}, {"s": EXAMPLE_RECORDS[3:]}]),
        {"records_at": "*.s"},
    ),
    "a path to a frame": (f'{{"df": {FRAME.to_json(orient="split")}}}', {"records_at": "df"}),
    "jq": ("\n".join(json.dumps(record, indent=2) for record in EXAMPLE_RECORDS), {}),
}


@pytest.mark.parametrize("layout", DOCUMENTS)
def test_reads_json_layouts(layout):
    text, options = DOCUMENTS[layout]
    assert matches_example(text, **options)


def test_reads_object_with_required_columns_as_one_record():
    line = json.dumps({"score": 0.9, "correct": False, "steps": EXAMPLE_RECORDS})
    assert read(line)["dataset"]["records"] == 1
    assert matches_example(line, records_at="steps")


@pytest.mark.parametrize("file_format", ["json", "wrapped", "jsonl"])
@pytest.mark.parametrize("value", [-np.inf, np.nan, "cut \ud83d", 10**400], ids=ascii)
@pytest.mark.parametrize("row", [0, 7])
def test_ignores_nonstandard_value_in_unused_field(file_format, value, row):
    assert matches_example(
        WRITERS[file_format](
            [r | {"x": [value]} if r is EXAMPLE_RECORDS[row] else r for r in EXAMPLE_RECORDS]
        )
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "value",
    [
        pd.date_range("2026-01-01", periods=8, tz="+05:30"),
        pd.period_range("2026-01", periods=8, freq="M"),
        pd.to_timedelta(range(8), unit="s"),
        [b"\xff"] * 8,
    ],
    ids=["offset", "period", "duration", "bytes"],
)
def test_ignores_unsupported_dtype_in_unused_column(value, capfd):
    frame = FRAME.assign(x=value)
    for table in (frame, frame.to_parquet(), pa.Table.from_pandas(frame)):
        assert matches_example(table)
        assert "x" in capture_error(table, score="other").columns
    assert capfd.readouterr().err == ""


def test_rejects_series_with_reordered_index():
    assert "different orders" in get_error_text(
        {"score": FRAME.score, "correct": FRAME.correct[::-1]}
    )


FORMAT_OPTIONS = {
    "sheet": ("Sheet1", {"xlsx"}),
    "records_at": ("results", {"wrapped"}),
    "encoding": ("cp1252", {"csv", "quoted", "json", "wrapped", "jsonl"}),
}


@pytest.mark.parametrize("file_format", WRITERS)
@pytest.mark.parametrize("option", FORMAT_OPTIONS)
def test_applies_or_rejects_format_option(option, file_format):
    value, file_formats = FORMAT_OPTIONS[option]
    file = WRITERS[file_format](EXAMPLE_RECORDS)
    if file_format in file_formats:
        assert read(file, **{option: value})["source"][option] == value
    else:
        assert capture_error(file, **{option: value}).details[0].path == (option,)


@pytest.mark.parametrize("file_format", ["json", "jsonl", "parquet", "polars"])
def test_rejects_no_header_for_formats_without_header_row(file_format):
    error = capture_error(WRITERS[file_format](EXAMPLE_RECORDS), no_header=True)
    assert error.details[0].path == ("no_header",)


def test_strips_byte_order_mark_from_first_column_name():
    result = read("\ufeffid,score,correct\na,1,1", encoding="cp1252")
    assert result["source"]["columns"]["id"] == ["id"]


@pytest.mark.parametrize(
    "file",
    [
        gzip.compress(b"score,correct\n" + b"1,1\n" * 100_000),
        capture_bytes(np.savez_compressed, score=np.zeros(50_000), correct=np.zeros(50_000)),
        to_workbook([["score", "correct"], *[[1, 1]] * 4_000]),
    ],
    ids=["gzip", "npz", "xlsx"],
)
def test_limits_uncompressed_bytes_and_total_rows(file):
    assert len(file) < 100_000
    assert (
        capture_error(file, limits=SizeLimits(max_unpacked_bytes=100_000)).details[0].code
        == "too_large"
    )
    rows = read(file, list_ids="none")["source"]["rows"]
    files = [build_named_file("a", file), build_named_file("b", file)]
    assert (
        capture_error(files, limits=SizeLimits(max_records=2 * rows - 1)).details[0].code
        == "too_many_records"
    )


@pytest.mark.parametrize("file_format", WRITERS)
def test_builds_preview_without_score_column(file_format):
    file = WRITERS[file_format](
        [{"id": r["id"], "p": r["score"], "ok": "y"} for r in EXAMPLE_RECORDS]
    )
    result = build_preview(to_source(file), FILE_OPTIONS.load({"wrong": "OK", "group": "other"}))
    assert result["columns"] == ["id", "p", "ok"]
    assert (len(result["rows"]), result["rows"][0]) == (5, ["K1", "0.95", "y"])
    assert result["meanings"] == {"wrong": "ok", "id": ["id"]}
    assert result["sheets"] == (["Sheet1"] if file_format == "xlsx" else [])
