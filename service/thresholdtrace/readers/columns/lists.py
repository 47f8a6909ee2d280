"""Flattens a column of lists that have one item for each class."""

import numpy as np
import polars as pl

from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.series import concatenate_series, flatten_lists
from thresholdtrace_schemas.errors import ErrorDetail

_LIST_START_PATTERN = r"^\s*[\[(]"
_NUMPY_SCALAR_PATTERN = r"np\.float\d+"
_ITEM_PATTERN = r"""[^\s,\[\]()'"]+"""
_BLOCK_ROWS = 2**13


def flatten_list_column(column: Column) -> Column:
    """Flatten typed lists, or text lists as pandas writes them. Return other columns unchanged."""
    lists = column.cells
    if lists.dtype == pl.String and lists.str.contains(_LIST_START_PATTERN).any():
        return _flatten_text_lists(column)
    if not isinstance(lists.dtype, pl.List | pl.Array):
        return column
    lengths = lists.list.len() if lists.dtype == pl.List else lists.arr.len()
    width = _require_equal_lengths(column, lengths)
    items = flatten_lists(lists.drop_nulls())
    if lists.has_nulls():
        has_list = np.repeat(lists.is_not_null().to_numpy(), width)
        items = items.gather(pl.Series(has_list.cumsum() - 1).set(pl.Series(~has_list), None))
    return column._replace(cells=items, width=width)


def _flatten_text_lists(column: Column) -> Column:
    """Flatten text lists in blocks, and cast each all-numeric block at once to save memory."""
    texts = column.cells
    blocks = [texts[start : start + _BLOCK_ROWS] for start in range(0, len(texts), _BLOCK_ROWS)]
    lengths = [_normalize_list_texts(block).str.count_matches(_ITEM_PATTERN) for block in blocks]
    width = _require_equal_lengths(column, pl.concat(lengths))
    parts = []
    for block in blocks:
        lists = _normalize_list_texts(block).str.extract_all(_ITEM_PATTERN)
        if lists.has_nulls():  # repeat a single word or blank for every class
            words = block.to_frame().select(pl.first().repeat_by(width)).to_series()
            lists = lists.zip_with(lists.is_not_null(), words)
        items = flatten_lists(lists)
        numbers = items.cast(pl.Float64, strict=False)
        parts.append(numbers if numbers.null_count() == items.null_count() else items)
    return column._replace(cells=concatenate_series(parts), width=width)


def _normalize_list_texts(texts: pl.Series) -> pl.Series:
    """Return `texts` with null for a single word or blank. A single number is a one-item list."""
    is_number = texts.cast(pl.Float64, strict=False).is_finite()
    is_word = ~(texts.str.contains(_LIST_START_PATTERN) | is_number).fill_null(False)
    return texts.set(is_word, None).str.replace_all(_NUMPY_SCALAR_PATTERN, "")


def _require_equal_lengths(column: Column, lengths: pl.Series) -> int:
    width = max(lengths.filter(lengths > 0).mode().to_list(), default=1)
    column.replace_cells(lengths).reject_cells(
        lengths != width,
        lambda length: ErrorDetail(
            "ragged_list",
            f"Expected a list of {width:,} numbers, as other records have; got {length}.",
            "Give each list one item for each class, with null for a missing number.",
        ),
    )
    return int(width)
