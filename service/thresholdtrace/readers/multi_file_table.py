"""Combine the files of a request into one table, matching their columns by name."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import polars as pl

from thresholdtrace.files import File
from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.formats import read_file
from thresholdtrace.readers.formats.frames import read_frame
from thresholdtrace.readers.locations import CellLocation, add_file_name
from thresholdtrace.readers.names import (
    FILE_COLUMN,
    Options,
    find_column_indices,
    format_names,
    normalize_name,
)
from thresholdtrace.readers.raw_table import RawTable, ReadBudget, ReadContext, build_error
from thresholdtrace.readers.series import concatenate_series
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_value


class MultiFileTable:
    """The concatenated rows of `source`, which is a list of `File` or one in-memory table."""

    def __init__(self, source: Any, context: ReadContext) -> None:
        self.source, self.context = source, context
        files = source if is_file_list(source) else []
        self.files: list[str | None] = [file.name for file in files] or [None]
        try:
            self.tables = list(_read_files(files, context)) or [read_frame(source, context)]
        except InvalidInput as error:
            raise InvalidInput(
                detail.replace(path=(context.field,)) if detail.path == ("records",) else detail
                for detail in error.details
            ) from None
        *self.starts, self.size = accumulate((table.row_count for table in self.tables), initial=0)
        self.headings = _merge_column_names(self.tables)
        has_file_column = FILE_COLUMN in map(normalize_name, self.headings)
        self._adds_file_column = None not in self.files and not has_file_column
        self.names = [*self.headings, FILE_COLUMN] if self._adds_file_column else self.headings

    def get_column(self, name: str) -> Column:
        """Return the column `name`, which must be in `names`."""
        if name == FILE_COLUMN and self._adds_file_column:
            stems = pl.Series([_get_stem(file) for file in self.files])
            row_counts = (table.row_count for table in self.tables)
            parts = [stems.new_from_index(index, count) for index, count in enumerate(row_counts)]
        else:
            parts = [self._get_file_column(index, name) for index in range(len(self.tables))]
        return Column(
            name,
            concatenate_series(parts),
            self.locate_row,
            self.context.field,
            is_editable=any(table.is_editable for table in self.tables),
            has_decimal_comma=all(table.has_decimal_comma for table in self.tables),
        )

    def reread(self, extra_names: Sequence[str]) -> MultiFileTable:
        """Read the same source again, with the columns `extra_names` too."""
        context = self.context
        budget = ReadBudget(context.budget.max_rows, context.budget.max_bytes)
        return MultiFileTable(
            self.source, ReadContext(context.options, budget, context.field, False, extra_names)
        )

    def locate_row(self, row: int) -> CellLocation:
        file_index = bisect_right(self.starts, row) - 1
        location = self.tables[file_index].locate_row(row - self.starts[file_index])
        return CellLocation(self.files[file_index], location)

    def get_setting(self, option: str) -> list[Any]:
        """Return the distinct values of `option` in the files to which it applied."""
        values = (table.settings[option] for table in self.tables if option in table.settings)
        return list(dict.fromkeys(values))

    def release(self) -> None:
        """Free the cell data. Column names and row locations remain available."""
        self.source = None
        for table in self.tables:
            table.columns.clear()

    def _get_file_column(self, file_index: int, name: str) -> pl.Series:
        table = self.tables[file_index]
        indices = find_column_indices(name, table.names)
        if len(indices) == 1:
            # A file that lacks the required columns has not been read past its header.
            return table.columns.get(indices[0], pl.Series())
        if indices:
            code = "ambiguous_column"
            problem = f"{len(indices)} columns are named {format_value(name)}."
        else:
            code = "missing_column"
            problem = f"No column is named {format_value(name)}, though another file has one."
            problem += f" The columns are {format_names(table.names)}."
        remedy = "Include that column exactly once in each file."
        detail = ErrorDetail(code, problem, remedy, path=(self.context.field,))
        raise InvalidInput(
            add_file_name(detail, self.files[file_index] or f"file {file_index + 1}")
        )


def read_sample(source: Any, options: Options, field: str, max_bytes: int | None) -> MultiFileTable:
    """Read the first rows of every column of the first file in `source`."""
    first = source[:1] if is_file_list(source) else source
    context = ReadContext(options, ReadBudget(None, max_bytes), field, is_sample=True)
    return MultiFileTable(first, context)


def is_file_list(source: Any) -> bool:
    return isinstance(source, list) and all(isinstance(file, File) for file in source)


def _get_stem(name: str | None) -> str | None:
    """Return `name` without its extension and any .gz suffix after that."""
    if name is None:
        return None
    name = name[:-3] if name.lower().endswith(".gz") else name
    return name.rpartition(".")[0] or name


def _read_files(files: Sequence[File], context: ReadContext) -> Iterator[RawTable]:
    name_counts = Counter(file.name for file in files)
    seen: set[tuple[str | None, int]] = set()
    for file in files:
        try:
            if file.name and name_counts[file.name] > 1:
                _reject_duplicate_file(file, seen)
            table = read_file(file.read(), _get_stem(file.name), context)
        except InvalidInput as error:
            raise InvalidInput(
                detail if detail.code == "unreadable" else add_file_name(detail, file.name)
                for detail in error.details
            ) from None
        context.budget.rows += table.row_count
        yield table


def _reject_duplicate_file(file: File, seen: set[tuple[str | None, int]]) -> None:
    # Without an id column, no other check detects that the records are counted twice.
    if (key := (file.name, hash(file.read()))) in seen:
        raise build_error("repeated_file", "This file is given twice.", "Pass it once.")
    seen.add(key)


def _merge_column_names(tables: Sequence[RawTable]) -> list[str]:
    names = list(tables[0].names)
    for table in tables[1:]:
        if table.names != names:
            known_names = set(map(normalize_name, names))
            names += [name for name in table.names if normalize_name(name) not in known_names]
    return names
