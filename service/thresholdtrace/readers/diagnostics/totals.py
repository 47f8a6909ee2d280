"""Rejects a totals row below the records, which would otherwise be read as a record."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.locations import add_file_name
from thresholdtrace.readers.multi_file_table import MultiFileTable
from thresholdtrace.readers.names import normalize_name
from thresholdtrace.readers.series import to_text_series
from thresholdtrace_schemas.columns import Floats
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_value

_TOTAL_PATTERN = r"(grand |sub|genel )?(totals?|toplam)|gesamt(ergebnis)?|summe"
_STATISTICS_BY_PATTERN: dict[str, list[Callable[[Floats], Any]]] = {
    rf"{_TOTAL_PATTERN}|overall|all|summary": [np.sum, np.mean, len],
    "sum": [np.sum],
    "average|avg|mean|ortalama|mittelwert|moyenne|promedio": [np.mean],
    "count|n|anzahl": [len],
    "median": [np.median],
    "min(imum)?": [np.min],
    "max(imum)?": [np.max],
    "std(ev)?": [np.std, partial(np.std, ddof=1)],
    "accuracy": [],
}
_KEYWORD_PATTERN = re.compile(rf"({'|'.join(_STATISTICS_BY_PATTERN)})( ?\(.*\))?:?")
_AMBIGUOUS_PATTERN = re.compile("sum|mean|median|count|n|min(imum)?|max(imum)?|std(ev)?")
"""Keywords that may also name an unlabelled record, so that a blank label is no evidence."""


def reject_totals_rows(
    records: MultiFileTable, columns: list[Column], selected_rows: pl.Series | None
) -> None:
    """Scan each file upwards to its last complete record. `columns` starts with the score."""
    columns = [column for column in columns if column.source == "records"]
    for table, start in zip(records.tables, records.starts, strict=True):
        texts, rows = table.trailing_first_cells, range(start, start + table.row_count)
        for row, text in zip(reversed(rows), reversed(texts), strict=False):
            match = texts.count(text) == 1 and _KEYWORD_PATTERN.fullmatch(normalize_name(text))
            cells = [to_text_series(column.cells.slice(row, 1))[0] or "" for column in columns]
            is_blank = [not cell.strip() for cell in cells]
            if not (match or any(is_blank)):
                break
            if not match or (selected_rows is not None and row not in selected_rows):
                continue
            # A record may be named "sum", so a keyword needs a second piece of evidence.
            if (
                (is_blank[0] if _AMBIGUOUS_PATTERN.fullmatch(match[1]) else any(is_blank))
                or text.rstrip().endswith((":", ")"))
                or (text[0].isupper() and re.fullmatch(_TOTAL_PATTERN, match[0]))
                or _is_last_score_aggregate(columns[0].cells[start : row + 1], match[1])
            ):
                file, row_name = records.locate_row(row)
                problem = f"{row_name.capitalize()} begins with {format_value(text)}, "
                problem += "so it looks like a totals row."
                remedy = "Delete it or, if it is a record, move it up."
                detail = ErrorDetail("totals_row", problem, remedy, path=("records",))
                raise InvalidInput(add_file_name(detail, file))


def _is_last_score_aggregate(scores: pl.Series, keyword: str) -> bool:
    """Return whether the last of `scores` is the rounded `keyword` statistic of the others."""
    texts = to_text_series(scores).str.replace(",", ".", literal=True)
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    previous, last = numbers[:-1][np.isfinite(numbers[:-1])], numbers[-1]
    if len(previous) < 2 or (previous == last).all():
        return False
    tolerance = 0.51 * 10.0 ** -min(max(len(texts[-1].partition(".")[2]), 2), 9)
    pattern = next(pattern for pattern in _STATISTICS_BY_PATTERN if re.fullmatch(pattern, keyword))
    with np.errstate(all="ignore"):
        results = [statistic(previous) for statistic in _STATISTICS_BY_PATTERN[pattern]]
        return any(abs(result - last) <= tolerance for result in results)
