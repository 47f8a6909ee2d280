"""Previews the first rows of a file, which the workbench shows before any column is selected."""

from contextlib import suppress
from itertools import zip_longest
from typing import Annotated, Any, TypedDict

from thresholdtrace.readers.columns.resolution import format_resolved_columns, resolve_columns
from thresholdtrace.readers.multi_file_table import is_file_list, read_sample
from thresholdtrace.readers.names import Options
from thresholdtrace.readers.raw_table import SAMPLE_COLUMNS, RawTable
from thresholdtrace.readers.series import to_text_series
from thresholdtrace_schemas.errors import InvalidInput
from thresholdtrace_schemas.results import build_description

_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL_LENGTH = 5, 50, 256


class Preview(TypedDict):
    files: list[str]
    sheet: str | None
    sheets: Annotated[
        list[str], build_description("`sheet`, followed by the other visible sheets.")
    ]
    columns: Annotated[
        list[str], build_description("The first 1,000 column names of the first file.")
    ]
    rows: Annotated[list[list[str]], build_description("The first 5 rows of the first 50 columns.")]
    meanings: Annotated[
        dict[str, str | list[str]],
        build_description("The columns of each option that could be resolved."),
    ]


def build_preview(source: Any, options: Options, *, max_bytes: int | None = None) -> Preview:
    """Preview `source`, with no row limit. Only an unreadable first file raises InvalidInput."""
    sample = read_sample(source, options, "records", max_bytes)
    (table,) = sample.tables
    label_names: list[str] | None = None
    if "labels" in options:
        label_names = []
        with suppress(InvalidInput):
            label_names = read_sample(options["labels"], options, "labels", max_bytes).names
    resolved, _ = resolve_columns(options, sample.names, label_names)
    sheet = table.settings.get("sheet")
    other_sheets = [str(name) for option, name in table.alternative_sources if option == "sheet"]
    return Preview(
        files=[file.name for file in source if file.name] if is_file_list(source) else [],
        sheet=sheet,
        sheets=[sheet, *other_sheets] if sheet else [],
        columns=[name[:_MAX_CELL_LENGTH] for name in table.names[:SAMPLE_COLUMNS]],
        rows=_format_first_rows(table),
        meanings=format_resolved_columns(resolved),
    )


def _format_first_rows(table: RawTable) -> list[list[str]]:
    columns = [
        [] if cells is None else to_text_series(cells.head(_MAX_ROWS)).to_list()
        for cells in map(table.columns.get, range(min(len(table.names), _MAX_COLUMNS)))
    ]
    return [[(cell or "")[:_MAX_CELL_LENGTH] for cell in row] for row in zip_longest(*columns)]
