"""Read comma-, semicolon-, tab-, pipe- and space-separated text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from thresholdtrace.readers.formats import header
from thresholdtrace.readers.formats.row_widths import MeasuredText, measure_rows
from thresholdtrace.readers.locations import MAX_REPORTED_ROWS, format_other_rows
from thresholdtrace.readers.raw_table import (
    SAMPLE_ROWS,
    RawTable,
    ReadContext,
    build_error,
    build_no_records_error,
)
from thresholdtrace_schemas.columns import Integers
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput

_SEPARATORS = "\t;,| "  # in order of preference: a semicolon file may have commas in its numbers
_PADDING = _SEPARATORS + '"\r\n'
_SEP_LINE = re.compile(r'"?sep=([ !#-~\t])"?[,;\t]*\s*', re.IGNORECASE)
_MAX_LINE_BYTES = 2**20
_MAX_SHEET_ROWS = 2**20
_LONG_ROW_REMEDY = (
    "Quote any cell that contains the separator, or name every column, including row names."
)
_SHORT_ROW_REMEDY = "If the file is truncated, fetch it again; if this is not a record, delete it."


class _Header(NamedTuple):
    line_index: int
    separator: str
    names: list[str]
    next_row_width: int
    is_r_quoted: bool
    """Whether the header and the next row both start with a quote, as in R's output."""
    may_have_row_names: bool


def read_delimited(data: bytes, context: ReadContext) -> RawTable:
    if data.find(b"\n", 0, _MAX_LINE_BYTES) < 0:
        data = data.replace(b"\r", b"\n")  # Excel for Mac ends lines with CR
    raw_lines = list(islice(_iter_raw_lines(data), header.MAX_SEARCHED_ROWS))
    lines = list(map(_decode_line, raw_lines))
    line_index, separator, names, _, is_r_quoted, may_have_row_names = _find_header(lines, context)
    data = data[sum(map(len, raw_lines[:line_index])) :]
    settings = {}
    if context.options["no_header"]:
        names, settings = header.generate_column_names(len(names)), {"no_header": True}
    elif may_have_row_names:
        _, *rows = (cells for _, cells in _iter_rows(lines[line_index:], separator))
        if header.has_row_names(names, rows, is_r_quoted, context):
            names, settings = ["", *names], {"row_names": True}
            data = b'""' + separator.encode() + data
    title_count = sum(
        bool(line.strip(_PADDING)) and not _SEP_LINE.fullmatch(line) for line in lines[:line_index]
    )
    table = RawTable(
        names,
        {},
        settings=settings,
        is_editable=True,
        has_decimal_comma=separator == ";",
        skipped_row_count=title_count,
    )
    if context.is_sample:
        return _load_sample(table, data, separator, context)
    required_names = context.scores if context.field == "records" else context.labels
    if not any(name in required_names for name in names):
        return table  # column resolution rejects it and lists `names`

    def check_row_count(row_count: int) -> None:
        # Every second row may be empty, and a spreadsheet may append a full sheet of empty rows.
        context.budget.check_row_count((row_count - _MAX_SHEET_ROWS) // 2)

    text = measure_rows(data, separator.encode(), len(names), line_index + 1, check_row_count)
    return _load_rows(table, text, context)


def _load_rows(table: RawTable, text: MeasuredText, context: ReadContext) -> RawTable:
    width, first_row = len(table.names), int(not context.options["no_header"])
    indices = context.get_required_indices(table.names)
    frame = _parse_columns(text, {index: table.names[index] for index in indices}, context)
    skipped = _find_skipped_rows(text, frame, table.names, context)
    # polars pads a short row and truncates a long one, so widths are checked here.
    is_ragged = text.widths != width
    is_ragged[skipped] = False
    if is_ragged.any():
        raise InvalidInput(_iter_ragged_row_errors(text, np.flatnonzero(is_ragged), width))
    rows = np.delete(np.arange(len(is_ragged)), skipped)[first_row:] if len(skipped) else None
    frame = frame if rows is None else frame[rows - first_row]
    context.budget.check_row_count(len(frame))
    line_map = text._replace(data=b"")  # `locate_row` must not keep `data` alive

    def get_row(index: int) -> int:
        return index + first_row if rows is None else int(rows[index])

    tail_start = max(len(frame) - header.TRAILING_ROW_COUNT, 0)
    return table._replace(
        columns=dict(zip(indices, frame.get_columns(), strict=True)),
        locate_row=lambda index: f"row {line_map.get_line_number(get_row(index))}",
        trailing_first_cells=_get_first_cells(text, get_row(tail_start)) if len(frame) else (),
    )


def _load_sample(table: RawTable, data: bytes, separator: str, context: ReadContext) -> RawTable:
    rows = (cells for _, cells in _iter_rows(map(_decode_line, _iter_raw_lines(data)), separator))
    sample = list(islice(rows, int(not context.options["no_header"]), SAMPLE_ROWS))
    columns = {
        index: pl.Series([row[index] if row[index:] else None for row in sample], dtype=pl.String)
        for index in context.get_required_indices(table.names)
    }
    return table._replace(columns=columns)


def _iter_raw_lines(data: bytes) -> Iterator[bytes]:
    stream = io.BytesIO(data)
    return iter(lambda: stream.readline(_MAX_LINE_BYTES), b"")


def _decode_line(line: bytes) -> str:
    return line.decode(errors="ignore")  # _MAX_LINE_BYTES can split a character


def _iter_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (index of its first line, cells) for each non-empty row."""
    lines = map(str.strip, lines) if separator == " " else lines
    reader, line_index = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    with suppress(csv.Error, ValueError):  # such as a cell above csv.field_size_limit()
        for cells in reader:
            if header.get_first_filled_cell(cells):
                yield line_index, cells
            line_index = reader.line_num


def _find_header(lines: list[str], context: ReadContext) -> _Header:
    separators, no_header = _SEPARATORS, context.options["no_header"]
    if lines and (declaration := _SEP_LINE.fullmatch(lines[0])):
        separators, lines = declaration[1], ["", *lines[1:]]
    indices = [index for index, line in enumerate(lines) if line.strip(_PADDING)]
    if not indices:
        raise build_no_records_error()
    if no_header or not (best := _find_header_by_names(lines, indices, separators, context)):
        return _find_header_by_shape(lines, indices[0], separators, no_header)
    if not context.is_sample:
        rows_above = [
            (index + 1, cells)
            for index in indices[: indices.index(best.line_index)]
            for _, cells in _iter_rows([lines[index]], best.separator)
        ]
        header.reject_records_above(best.names, best.line_index + 1, rows_above, context)
    return best


def _find_header_by_names(
    lines: list[str], line_indices: list[int], separators: str, context: ReadContext
) -> _Header | None:
    """Return the first line and separator that match the most required column names."""
    best, best_rank = None, (0, True, True, True)
    for line_index in line_indices:
        for separator in separators:
            candidate = _parse_header(lines, line_index, separator)
            match_count, is_complete = header.rank_header(candidate.names, context)
            width = len(candidate.names)
            is_aligned = candidate.may_have_row_names or candidate.next_row_width in (0, width)
            if separator == " ":  # spaces also split any title, so they rank lower
                match_count = match_count if is_aligned else match_count // 2
                rank = match_count, False, width > 1, is_complete
            else:
                rank = match_count, width > 1, is_complete, width > 1 and is_aligned
            if rank > best_rank:
                best, best_rank = candidate, rank
        if best_rank[:2] == (2, True):
            break
    return best


def _find_header_by_shape(
    lines: list[str], start: int, separators: str, no_header: bool
) -> _Header:
    """Return the header whose separator gives the largest fraction of rows the header's width."""
    best, best_fraction = _parse_header(lines, start, separators[0]), 0.0
    for separator in separators:
        if rows := list(_iter_rows(lines[start:], separator)):
            index = 0 if no_header else header.find_header_by_shape([cells for _, cells in rows])
            candidate = _parse_header(lines, start + rows[index][0], separator)
            width = len(candidate.names) + (candidate.may_have_row_names and not no_header)
            matches = [len(cells) == width for _, cells in rows[index + 1 :]] or [True]
            fraction = sum(matches) / len(matches) if width > 1 else 0
            if fraction > max(best_fraction, 0.9 if separator == " " else 0):
                best, best_fraction = candidate, fraction
    return best


def _parse_header(lines: list[str], line_index: int, separator: str) -> _Header:
    rows = _iter_rows(lines[line_index:], separator)
    (_, names), (offset, cells) = next(rows, (0, [])), next(rows, (0, []))
    next_line = lines[line_index + offset]
    is_r_quoted = lines[line_index].startswith('"') and next_line.startswith('"')
    # A trailing separator or a decimal comma also adds a cell, so the former is excluded and,
    # where the latter is possible, a row name must be both quoted and numeric.
    combine = all if separator == "," and "." not in next_line else any
    has_extra_cell = len(cells) == len(names) + 1 and bool(cells[-1].strip())
    may_have_row_names = has_extra_cell and combine((is_r_quoted, cells[0].isdecimal()))
    return _Header(line_index, separator, names, len(cells), is_r_quoted, may_have_row_names)


def _parse_columns(text: MeasuredText, names: dict[int, str], context: ReadContext) -> pl.DataFrame:
    """Parse the columns in `names`, keyed by index. Text is trimmed, and an empty cell is null.

    String columns are slow and large, so labels are parsed as categoricals, and scores as floats
    unless one is not a number or `treat` needs the original text.
    """
    has_header, data = not context.options["no_header"], text.data
    keys = header.generate_column_names(int(text.widths[0]))
    has_grades = context.field == "records" and "expected" not in context.options
    label_dtypes: dict[str, Any] = {}
    score_dtypes: dict[str, Any] = {}
    for index, name in names.items():
        if index >= len(keys) or name in context.other_columns:
            continue
        if name not in context.scores and has_grades:
            label_dtypes[keys[index]] = context.categorical_dtype
        elif name not in context.labels and not context.options["treat"]:
            score_dtypes[keys[index]] = pl.Float64
    spaces = b" \t".replace(text.separator, b"")
    needs_trim = text.is_quoted or not data.isascii() or any(space in data for space in spaces)
    for dtypes in (label_dtypes | score_dtypes, label_dtypes):
        query = pl.scan_csv(
            data,
            has_header=has_header,
            separator=text.separator.decode(),
            quote_char='"' if text.is_quoted else None,
            new_columns=keys,
            schema_overrides=dtypes,
            infer_schema=False,
            truncate_ragged_lines=True,
        ).select(pl.nth(list(names)))
        if needs_trim:
            query = query.with_columns(pl.col(pl.String).str.strip_chars())
            query = query.with_columns(pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)))
        with suppress(pl.exceptions.PolarsError):
            if len(frame := query.collect()) == len(text.widths) - has_header:
                return frame
    problem = "The file could not be split into rows."
    raise build_error("damaged", problem, "Save it again as CSV, in UTF-8.")


def _find_skipped_rows(
    text: MeasuredText, frame: pl.DataFrame, names: header.Row, context: ReadContext
) -> Integers:
    """Return the indices of the empty rows that are not records."""
    columns = [column for column in frame if not isinstance(column.dtype, pl.Categorical)]
    if not all(column.has_nulls() for column in columns):
        return np.zeros(0, np.int64)
    is_null = np.logical_and.reduce([column.is_null().to_numpy() for column in columns])
    empty_rows = text.select_empty_rows(np.flatnonzero(is_null) + len(text.widths) - len(frame))
    has_full_width = text.widths[empty_rows] == len(names)
    if header.is_empty_row_a_record(context):
        return empty_rows.compress(~has_full_width)
    if len(names) == 1:  # it is joined by position, so a wrong row count is detected there
        trailing = re.search(rb"\n([\r\n]*)\Z", text.data[-256:])
        return empty_rows[len(empty_rows) - (trailing[1].count(b"\n") if trailing else 0) :]
    if has_full_width.any() and header.is_empty_row_ambiguous(names, context):
        raise header.build_empty_row_error(text.get_line_number(empty_rows[has_full_width][0]))
    return empty_rows


def _get_first_cells(text: MeasuredText, start_row: int) -> list[str]:
    tail = text.get_tail(start_row)
    lines = map(_decode_line, _iter_raw_lines(tail if text.is_quoted else tail.replace(b'"', b"")))
    rows = _iter_rows(lines, text.separator.decode())
    return [header.get_first_filled_cell(cells) for _, cells in rows]


def _iter_ragged_row_errors(
    text: MeasuredText, ragged_rows: Integers, width: int
) -> Iterator[ErrorDetail]:
    """Yield one error for the long rows and one for the short rows, in file order."""
    is_long = text.widths[ragged_rows] > width
    for rows in ragged_rows[is_long == is_long[0]], ragged_rows[is_long != is_long[0]]:
        if len(rows):
            first, *rest = (f"row {text.get_line_number(row)}" for row in rows[:MAX_REPORTED_ROWS])
            actual_width = text.widths[rows[0]]
            problem = f"{first.capitalize()}: expected {width:,} cells; got {actual_width:,}."
            problem += format_other_rows(rest, len(rows))
            remedy = _LONG_ROW_REMEDY if actual_width > width else _SHORT_ROW_REMEDY
            yield ErrorDetail("ragged_row", problem, remedy, path=("records",), count=len(rows))
