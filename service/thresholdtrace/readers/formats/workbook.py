"""Read xlsx workbooks with the cell values that Excel displays."""

import io
import posixpath
from array import array
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any
from zipfile import ZipFile

import polars as pl
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from thresholdtrace.readers.formats import header
from thresholdtrace.readers.formats.sheet_xml import CellRange, SheetMetadata, get_sheet_path
from thresholdtrace.readers.locations import MAX_REPORTED_ROWS, CellLocation, add_cell_locations
from thresholdtrace.readers.names import format_names
from thresholdtrace.readers.raw_table import (
    SAMPLE_ROWS,
    RawTable,
    ReadContext,
    build_damaged_error,
    build_error,
    format_alternatives,
)
from thresholdtrace.readers.series import to_series, to_text
from thresholdtrace_schemas.errors import (
    ErrorDetail,
    InvalidInput,
    SuggestedOption,
    format_expected,
    format_value,
)

NumberedRows = Iterator[tuple[int, list[Any]]]

MAX_CELLS = 5_000_000
"""The service's limit. calamine allocates 32 bytes per cell of the bounding box, even if empty."""
_MAX_AREA_PER_FILLED_CELL = 20


def read_workbook(data: bytes, archive: ZipFile, context: ReadContext) -> RawTable:
    sheet, metadata, other_sheets = _open_sheet(data, archive, context)
    rows = _fill_merged_cells(_iter_filled_rows(sheet), metadata.merges)
    head = list(islice(rows, header.MAX_SEARCHED_ROWS))
    alternatives = [SuggestedOption("sheet", name) for name in other_sheets]
    if not head:
        options = alternatives[:10]
        remedy = f"Select another sheet: {format_alternatives(options)}." if options else ""
        problem = f"The sheet {format_value(sheet.name)} is empty, so there are no records."
        raise build_error("no_records", problem, remedy, *options)
    settings: dict[str, Any] = {"sheet": sheet.name}
    if context.options["no_header"]:
        margin = len(head[0][1]) - sheet.width
        names, title_count, start = [""] * margin + header.generate_column_names(sheet.width), 0, 0
        settings["no_header"] = True
    else:
        names, title_count, start = _find_header(dict(head), context)
    table = RawTable(
        names,
        {},
        settings=settings,
        alternative_sources=alternatives,
        is_editable=True,
        skipped_row_count=title_count,
    )
    rows = chain(head[start:], rows)
    if context.is_sample:
        return _load_rows(table, islice(rows, SAMPLE_ROWS), context)
    if not (indices := context.get_required_indices(names)):
        return table  # column resolution rejects it and lists `names`
    header_row = head[start - 1][0] if start else head[0][0] - 1
    _reject_uncalculated_formulas(metadata, {index: names[index] for index in indices}, header_row)
    _reject_ambiguous_merges(metadata.merges, indices, header_row)
    return _load_rows(table, _iter_records(rows, names, header_row, context), context)


def _open_sheet(
    data: bytes, archive: ZipFile, context: ReadContext
) -> tuple[CalamineSheet, SheetMetadata, list[str]]:
    """Return the selected sheet, its metadata, and the names of the other visible sheets."""
    shared = (part for part in archive.infolist() if _is_shared_part(part.filename))
    context.budget.consume_bytes(sum(part.file_size for part in shared))
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, other_sheets = _choose_sheet(workbook, context.options.get("sheet"))
        part = get_sheet_path(archive, workbook.sheet_names.index(name))
        context.budget.consume_bytes(archive.getinfo(part).file_size)
        metadata = SheetMetadata(archive, part)
        _check_sheet_size(metadata, is_limited=context.budget.max_bytes is not None)
        return workbook.get_sheet_by_name(name, load_merged_cells=False), metadata, other_sheets
    except InvalidInput, MemoryError:
        raise
    except Exception:  # a corrupt workbook raises many exceptions with no common base class
        raise build_damaged_error("workbook") from None


def _is_shared_part(part: str) -> bool:
    """Return whether `part` is extracted for every sheet, as shared strings and styles are."""
    return posixpath.dirname(part) in ("xl", "xl/_rels") and part.endswith((".xml", ".rels"))


def _choose_sheet(workbook: CalamineWorkbook, name: str | None) -> tuple[str, list[str]]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    name = next(iter(visible), "") if name is None else name
    if name not in names:
        problem = format_expected(f"one of {format_names(names)}", name)
        raise build_error("not_found", problem, field="sheet")
    return name, [other for other in visible if other != name]


def _check_sheet_size(metadata: SheetMetadata, is_limited: bool) -> None:
    area = metadata.width * metadata.height
    if area > max(MAX_CELLS, _MAX_AREA_PER_FILLED_CELL * metadata.cell_count):
        references = " and ".join(dict.fromkeys([metadata.bottom_cell, metadata.rightmost_cell]))
        problem = f"The sheet is nearly empty, but its used range extends to {references}."
        raise build_error("far_cell", problem, "Clear the cells that are far from the table.")
    if is_limited and area > MAX_CELLS:
        problem = f"Expected a sheet of at most {MAX_CELLS:,} cells; got {area:,}."
        raise build_error("too_large", problem, "Save it as CSV, or use the command line.")


def _iter_filled_rows(sheet: CalamineSheet) -> NumberedRows:
    """Return the non-empty rows, each padded to start at column A."""
    margin = [None] * sheet.start[1] if sheet.start else []
    rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.height else iter(())
    return ((number, margin + row) for number, row in enumerate(rows, 1) if not _is_empty(row))


def _fill_merged_cells(rows: NumberedRows, merges: Sequence[CellRange]) -> NumberedRows:
    """Copy the value of each vertical merge in `merges` into every row that it spans."""
    pending = deque(sorted(merge for merge in merges if merge.bottom > merge.top))
    active: dict[int, tuple[int, Any]] = {}
    for number, row in rows:
        while pending and pending[0].top <= number:
            top, left, bottom, _ = pending.popleft()
            if top == number and left < len(row):
                active[left] = bottom, row[left]
        for column, (bottom, value) in active.items():
            if number <= bottom:
                row[column] = value
        yield number, row


def _find_header(rows: dict[int, list[Any]], context: ReadContext) -> tuple[list[str], int, int]:
    """Return the column names, the number of title rows, and the index of the first record."""
    row_numbers, texts = list(rows), list(map(_to_texts, rows.values()))
    ranks = [header.rank_header(_strip_margins(row), context) for row in texts]
    first = ranks.index(max(ranks)) if max(ranks)[0] else header.find_header_by_shape(texts)
    if not context.is_sample:
        rows_above = list(zip(row_numbers, texts[:first], strict=False))
        header.reject_records_above(texts[first], row_numbers[first], rows_above, context)
    last, indices = first, context.get_required_indices(texts[first]) if max(ranks)[0] else []
    # Vertically merged column names are repeated in the next row.
    for row in texts[first + 1 :] if indices else ():
        if any(row[index] != texts[first][index] for index in indices):
            break
        last += 1
    return texts[last], first, last + 1


def _reject_uncalculated_formulas(
    metadata: SheetMetadata, names: dict[int, str], header_row: int
) -> None:
    for index, name in names.items():
        if rows := metadata.find_uncalculated_rows(index, header_row):
            detail = ErrorDetail(
                "uncalculated_formula",
                "The formula has never been calculated, so the file lacks its value.",
                "Open the workbook in a spreadsheet program, recalculate it, and save it.",
                path=("records",),
                count=len(rows),
            )
            locations = [CellLocation(None, f"row {row}") for row in rows[:MAX_REPORTED_ROWS]]
            raise InvalidInput(add_cell_locations(detail, locations, [name]))


def _reject_ambiguous_merges(
    merges: Sequence[CellRange], indices: list[int], header_row: int
) -> None:
    """Raise if a merge extends into a column in `indices`, or all are merged across rows."""
    bottom_rows: dict[int, int] = defaultdict(int)
    for top, left, bottom, right in sorted(merge for merge in merges if merge.top > header_row):
        bottom_rows[left] = bottom
        spans_columns = any(left < index <= right for index in indices)
        if spans_columns or all(bottom_rows[index] > top for index in indices):
            problem = f"Row {top} has merged cells that span columns or whole records."
            raise build_error("merged_cells", problem, "Unmerge them, and fill in each cell.")


def _iter_records(
    rows: NumberedRows, names: Sequence[str], header_row: int, context: ReadContext
) -> NumberedRows:
    width = max(number for number, name in enumerate(names, 1) if name)
    keeps_empty_rows = header.is_empty_row_a_record(context) or sum(map(bool, names)) == 1
    rejects_empty_rows = header.is_empty_row_ambiguous(names, context)
    previous = header_row
    for number, row in rows:
        if row[0] is None and _is_empty(row[:width]):
            problem = f"Row {number} has cells only beyond the last column."
            raise build_error("ragged_row", problem, "Delete them.")
        if number > previous + 1 and keeps_empty_rows:
            yield from ((n, [None] * len(row)) for n in range(previous + 1, number))
        elif number > previous + 1 and rejects_empty_rows:
            raise header.build_empty_row_error(previous + 1)
        yield number, row
        previous = number


def _load_rows(table: RawTable, rows: NumberedRows, context: ReadContext) -> RawTable:
    cells: dict[int, list[Any]] = {index: [] for index in context.get_required_indices(table.names)}
    row_numbers = array("I")
    last_rows: deque[list[Any]] = deque(maxlen=header.TRAILING_ROW_COUNT)
    for number, row in rows:
        for index, column in cells.items():
            column.append(row[index])
        row_numbers.append(number)
        last_rows.append(row)
    if not context.is_sample:
        context.budget.check_row_count(len(row_numbers))
    return table._replace(
        columns={index: _build_series(column) for index, column in cells.items()},
        locate_row=lambda index: f"row {row_numbers[index]}",
        trailing_first_cells=[header.get_first_filled_cell(_to_texts(row)) for row in last_rows],
    )


def _is_empty(row: list[Any]) -> bool:
    for cell in row:  # noqa: SIM110 - a generator here doubles the time for each row
        if cell is not None and (type(cell) is not str or cell.strip()):
            return False
    return True


def _to_texts(row: list[Any]) -> list[str]:
    return [to_text(_unwrap_error(cell)) or "" for cell in row]


def _unwrap_error(cell: Any) -> Any:
    return cell.value if type(cell) is CellError else cell


def _strip_margins(cells: list[str]) -> list[str]:
    filled = [index for index, cell in enumerate(cells) if cell.strip()]
    return cells[filled[0] : filled[-1] + 1] if filled else []


def _build_series(cells: list[Any]) -> pl.Series:
    column = to_series(list(map(_unwrap_error, cells)))
    return column.str.strip_chars().replace("", None) if column.dtype == pl.String else column
