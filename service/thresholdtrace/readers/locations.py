"""Add the file, row and column to an error message."""

from collections.abc import Sequence
from typing import NamedTuple

from thresholdtrace_schemas.errors import ErrorDetail, format_value

MAX_REPORTED_ROWS = 5


class CellLocation(NamedTuple):
    file: str | None
    row: str
    """Such as "row 7" or "record 7"."""


def add_file_name(detail: ErrorDetail, name: str | None) -> ErrorDetail:
    return detail.replace(problem=f"{format_value(name)}: {detail.problem}") if name else detail


def add_cell_locations(
    detail: ErrorDetail, locations: Sequence[CellLocation], columns: Sequence[str]
) -> ErrorDetail:
    """Add `locations` to `detail`, which describes the first location and counts all of them."""
    first, *rest = locations[:MAX_REPORTED_ROWS]
    others = [row if file == first.file else f"{row} of {format_value(file)}" for file, row in rest]
    column = f", column {' and '.join(map(format_value, columns[:3]))}" if columns else ""
    problem = f"{first.row.capitalize()}{column}: {detail.problem}"
    problem += format_other_rows(others, detail.count)
    return add_file_name(detail.replace(problem=problem), first.file)


def format_other_rows(others: Sequence[str], count: int) -> str:
    if count == 1:
        return ""
    ending = ", ..." if count > len(others) + 1 else "."
    suffix = f": also {', '.join(others)}{ending}" if others else "."
    return f" {count:,} rows have this error{suffix}"
