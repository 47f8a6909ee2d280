"""Tests for xlsx workbooks: sheets, merged cells, formulas and size limits."""

import io

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from tests.support.cases import EXAMPLE_RECORDS
from tests.support.files import (
    capture_bytes,
    capture_error,
    get_error_text,
    matches_example,
    read,
    read_fingerprint,
    to_rows,
)
from thresholdtrace.execution.limits import SizeLimits

ENGINES = ["openpyxl", "xlsxwriter"]


def build_workbook(rows, *merges):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for merge in merges:
        workbook.active.merge_cells(merge)
    return workbook


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_reads_and_reports_first_visible_sheet(state):
    workbook = build_workbook(to_rows(EXAMPLE_RECORDS))
    hidden_sheet = workbook.create_sheet("Old", 0)
    hidden_sheet.append(["score", "correct"])
    hidden_sheet.append([1, True])
    hidden_sheet.sheet_state, workbook.active = state, 1
    file = capture_bytes(workbook.save)
    assert matches_example(file) and read(file)["source"]["sheet"] == "Sheet"
    assert read(file, sheet="Old")["dataset"]["records"] == 1


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("margin", [0, 2])
def test_reads_merged_pandas_index_like_csv(engine, margin):
    frame = pd.DataFrame(EXAMPLE_RECORDS).assign(group=list("aaabbbbc")).set_index(["group", "id"])
    file = capture_bytes(frame.to_excel, engine=engine, startrow=margin, startcol=margin)
    assert read_fingerprint(file) == read_fingerprint(frame.to_csv())


def test_reads_header_merged_over_two_rows():
    rows = [["id", "Model", None], [None, "score", "correct"], *to_rows(EXAMPLE_RECORDS)[1:]]
    assert matches_example(capture_bytes(build_workbook(rows, "A1:A2", "B1:C1").save))
    rows = [
        ["id", "score", "correct", "Notes"],
        [None, None, None, "first"],
        *to_rows(EXAMPLE_RECORDS)[1:],
    ]
    assert matches_example(capture_bytes(build_workbook(rows, "A1:A2", "B1:B2", "C1:C2").save))


@pytest.mark.parametrize("merges", [["A2:B2"], ["A2:A3", "B2:B3"]])
def test_rejects_merges_across_columns_or_whole_records(merges):
    rows = [["score", "correct", "note"], [1, 1, "a"], [None, None, "b"]]
    assert "Row 2 has merged cells" in get_error_text(
        capture_bytes(build_workbook(rows, *merges).save)
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_rejects_uncalculated_formulas_only_in_used_columns(engine):
    frame = pd.DataFrame(EXAMPLE_RECORDS).assign(bad=[f"=NOT(C{row})" for row in range(2, 10)])
    file = capture_bytes(frame.to_excel, engine=engine, index=False)
    (detail,) = capture_error(file, wrong="bad").details
    assert (detail.code, detail.count) == ("uncalculated_formula", 8)
    assert 'Row 2, column "bad"' in detail.problem
    assert matches_example(file)


def write_workbook(write_cells):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("C1", "=TODAY()")
        for number, row in enumerate(to_rows(EXAMPLE_RECORDS), 1):
            sheet.write_row(number, 0, row[:2] if number > 1 else row)
        write_cells(sheet)
    return file.getvalue()


def test_reads_formulas_with_cached_values():
    def write_cells(sheet):
        for row, record in enumerate(EXAMPLE_RECORDS, 2):
            sheet.write_formula(row, 2, "=D1", None, int(record["correct"]))

    assert matches_example(write_workbook(write_cells))


def test_rejects_uncalculated_array_formula():
    file = write_workbook(lambda sheet: sheet.write_array_formula("C3:C10", "{=B3:B10>0}"))
    assert "never been calculated" in get_error_text(file)


def test_rejects_far_cell_in_sheet_without_dimension():
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in [*to_rows(EXAMPLE_RECORDS), *[[]] * 2_000, [None] * 9_999 + [1]]:
        sheet.append(row)
    assert "extends to NTP2010" in get_error_text(capture_bytes(workbook.save))


def test_enforces_cell_limit_only_with_size_limits(monkeypatch):
    monkeypatch.setattr("thresholdtrace.readers.formats.workbook.MAX_CELLS", 26)
    file = capture_bytes(build_workbook(to_rows(EXAMPLE_RECORDS)).save)
    assert "at most 26 cells; got 27" in get_error_text(
        file, limits=SizeLimits(max_unpacked_bytes=10**6)
    )
    assert matches_example(file)


def test_generates_column_names_from_first_filled_column():
    file = capture_bytes(
        pd.DataFrame(EXAMPLE_RECORDS).to_excel, header=False, index=False, startcol=2, startrow=1
    )
    assert matches_example(file, no_header=True, id="1", score="2", correct="3")
