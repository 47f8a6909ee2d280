"""Read in-memory tables: pandas, polars, Arrow, and mappings of columns."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from thresholdtrace.readers.formats import nested
from thresholdtrace.readers.raw_table import (
    SAMPLE_COLUMNS,
    SAMPLE_ROWS,
    RawTable,
    ReadContext,
    build_error,
)
from thresholdtrace.readers.series import build_column_series, convert_array
from thresholdtrace_schemas.errors import format_expected, format_value


def read_frame(source: Any, context: ReadContext) -> RawTable:
    if isinstance(source, pl.LazyFrame):
        return read_lazy_frame(source, context)
    return read_columns([(str(name), column) for name, column in _list_columns(source)], context)


def read_lazy_frame(frame: pl.LazyFrame, context: ReadContext) -> RawTable:
    names = frame.collect_schema().names()
    required_names = context.get_required_names(names)
    indices = [index for index, name in enumerate(names) if required_names.has_prefix(name)]
    frame = frame.head(SAMPLE_ROWS) if context.is_sample else frame
    columns = frame.select(pl.nth(indices)).collect().to_dict()
    return read_columns([(name, columns.get(name)) for name in names], context)


def read_columns(named_columns: Sequence[tuple[str, Any]], context: ReadContext) -> RawTable:
    """Convert the required columns of `named_columns`. The others may contain anything."""
    required_names = context.get_required_names([name for name, _ in named_columns])
    _reject_reordered_indexes(
        [item for item in named_columns if required_names.has_prefix(item[0])]
    )
    names: list[str] = []
    columns: dict[int, pl.Series] = {}
    for name, column in named_columns:
        is_required = required_names.has_prefix(name)
        expanded = _expand_column(name, column, context) if is_required else {name: None}
        for path, cells in expanded.items():
            columns |= {} if cells is None else {len(names): cells}
            names.append(path)
    table = RawTable(names, columns)
    if not context.is_sample:
        _reject_unequal_lengths(table)
        context.budget.check_row_count(table.row_count)
    return table


def _list_columns(source: Any) -> list[tuple[Any, Any]]:
    if isinstance(source, Mapping):
        return list(source.items())
    if isinstance(source, pl.DataFrame):
        return list(source.to_dict().items())
    if hasattr(source, "iloc"):  # pandas: a named index is a column too
        frame = source.to_frame() if source.ndim == 1 else source
        levels = [(n, name) for n, name in enumerate(frame.index.names) if name is not None]
        index = [(name, frame.index.get_level_values(n)) for n, name in levels if name not in frame]
        return [*frame.items(), *index]
    if hasattr(
        source, "itercolumns"
    ):  # pyarrow, whose unused columns may have types that polars lacks
        return list(zip(source.column_names, source.itercolumns(), strict=True))
    if isinstance(source, np.ndarray) and source.dtype.names:
        return [(name, source[name]) for name in source.dtype.names]
    if hasattr(source, "__arrow_c_stream__"):
        with suppress(pl.exceptions.PolarsError, TypeError, ValueError):
            return _list_columns(pl.DataFrame(source))
    problem = format_expected("a file, a table or a mapping of columns", source)
    raise build_error("bad_value", problem)


def _expand_column(name: str, column: Any, context: ReadContext) -> dict[str, pl.Series | None]:
    """Return `column` or its nested columns by path, with None for paths that are not required."""
    cells = _convert_column(column)
    if cells is None:
        if context.is_sample:
            return {name: None}
        problem = format_expected("a list, an array or a matrix", column)
        raise build_error("bad_value", f"Column {format_value(name)}: {problem}")
    cells = cells[:SAMPLE_ROWS] if context.is_sample else cells
    if isinstance(cells, pl.Series):
        example = nested.build_example_value(cells.dtype)
    else:
        example = next((cell for cell in cells if cell is not None), None)
    listed_paths = list(islice(nested.iter_paths(example, name), SAMPLE_COLUMNS))
    paths = context.get_required_names(listed_paths)
    columns: dict[str, pl.Series | None] = dict.fromkeys(listed_paths)
    if isinstance(cells, pl.Series):
        for path, expr in nested.extract_typed_paths(pl.first(), cells.dtype, name, paths):
            columns[path] = cells if path == name else cells.to_frame().select(expr).to_series()
    else:
        for path, values in nested.extract_paths(cells, name, paths):
            columns[path] = build_column_series(path, values, context)
    return columns


def _convert_column(column: Any) -> pl.Series | list[Any] | None:
    """Return `column` as a Series or a list of Python objects, or None if it is not a column."""
    if isinstance(column, pl.Series):
        return column
    if hasattr(column, "isna") and column.ndim == 1:
        column = _convert_pandas(column)
    if hasattr(column, "to_pylist"):
        return _convert_arrow(column)
    if hasattr(column, "__array__"):
        array = np.asanyarray(column)
        array = np.asarray(array) if isinstance(array, np.matrix) else array
        if array.ndim not in (1, 2):
            return None
        return array.tolist() if array.dtype == object else convert_array(array)
    is_list = isinstance(column, Sequence) and not isinstance(column, str | bytes)
    return list(column) if is_list else None


def _convert_arrow(column: Any) -> pl.Series | list[Any]:
    """Return `column` as a Series, or as a list if polars rejects or warns about its type."""
    if not hasattr(column.type, "extension_name"):
        with suppress(pl.exceptions.PolarsError, TypeError, ValueError):
            return pl.Series(column)
    return list(column.to_pylist())


def _convert_pandas(column: Any) -> Any:
    """Return `column` as an array with standard nulls, without widening float16 or float32."""
    dtype = column.dtype
    if getattr(dtype, "storage", None) == "pyarrow":
        return sys.modules["pyarrow"].array(column)
    if hasattr(dtype, "categories"):
        dtype = dtype.categories.dtype
    dtype = getattr(dtype, "subtype", dtype) if hasattr(dtype, "fill_value") else dtype
    numpy_dtype, is_null = getattr(dtype, "numpy_dtype", dtype), np.asarray(column.isna())
    if isinstance(numpy_dtype, np.dtype) and numpy_dtype.kind == "f":
        return column.to_numpy(numpy_dtype, na_value=np.nan)
    if isinstance(numpy_dtype, np.dtype) and numpy_dtype.kind in "biu" and not is_null.any():
        return column.to_numpy(numpy_dtype)
    return np.where(is_null, np.array(None), column.astype(object))


def _reject_unequal_lengths(table: RawTable) -> None:
    lengths = {len(column): table.names[index] for index, column in table.columns.items()}
    if len(lengths) > 1:
        actual = ", ".join(f"{size:,} in {format_value(name)}" for size, name in lengths.items())
        raise build_error("unequal_columns", f"Expected columns of one length; got {actual}.")


def has_reordered_index(left: Any, right: Any) -> bool:
    """Return whether both are pandas objects with the same index labels in different orders."""
    if not (hasattr(left, "iloc") and hasattr(right, "iloc")) or len(left) != len(right):
        return False
    return not left.index.equals(right.index) and bool(left.index.isin(right.index).all())


def _reject_reordered_indexes(columns: Sequence[tuple[str, Any]]) -> None:
    # pandas aligns Series by index, whereas a mapping of columns is aligned by position.
    indexed = [(name, column) for name, column in columns if hasattr(column, "iloc")]
    for name, column in indexed[1:]:
        first_name, first_column = indexed[0]
        if has_reordered_index(column, first_column):
            raise build_error(
                "unequal_columns",
                f"The columns {format_value(first_name)} and {format_value(name)} have the same "
                "index labels in different orders.",
                "Combine them in a DataFrame to align them by index, or pass their values.",
            )
