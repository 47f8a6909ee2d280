"""Convert Python values and NumPy arrays to polars Series, and Series to text.

A column of mixed types becomes text, so that no cell is coerced to a different value.
"""

import json
from collections.abc import Sequence
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from thresholdtrace.readers.raw_table import ReadContext, build_error
from thresholdtrace_schemas.columns import Floats

LIST_TYPES = (list, tuple, np.ndarray)

_DTYPES: dict[frozenset[type], type[pl.DataType]] = {
    frozenset(): pl.Null,
    frozenset([str]): pl.String,
    frozenset([bool]): pl.Boolean,
    frozenset([int]): pl.Int64,
    frozenset([float]): pl.Float64,
}
_NULL_TYPE_NAMES = ("NAType", "NaTType", "MaskedConstant")  # from pandas and NumPy
_EXACT_INTEGER_LIMIT = 2**53
_BLOCK_SIZE = 2**20
_UUID_BYTES = 16
"""polars reads Parquet's UUID type as binary cells of this size."""


def build_column_series(name: str, cells: list[Any], context: ReadContext) -> pl.Series:
    if context.has_class_scores(name):
        return _build_list_series(cells)
    return to_series(cells, is_numeric=name in context.scores)


def to_series(cells: list[Any], is_numeric: bool = False) -> pl.Series:
    """Convert `cells`. With `is_numeric`, ints may mix with floats: JavaScript writes 1.0 as 1."""
    types = frozenset(map(type, cells)) - {NoneType}
    types = frozenset([float]) if is_numeric and types == {int, float} else types
    if len(types) == 1 and issubclass(cell_type := next(iter(types)), np.floating):
        return convert_array(np.array(cells, cell_type))
    try:
        if types in _DTYPES:
            return pl.Series(cells, dtype=_DTYPES[types])
    except OverflowError, TypeError, UnicodeEncodeError:  # over 64 bits, or a lone surrogate
        pass
    try:
        return pl.Series(list(map(to_text, cells)), dtype=pl.String)
    except ValueError, TypeError:
        problem = (
            "A cell has invalid Unicode, a number with too many digits, or an unsupported type."
        )
        raise build_error("bad_value", problem) from None


def _build_list_series(cells: list[Any]) -> pl.Series:
    """Convert lists of equal length to a matrix, in which a string or None fills its whole row."""
    lists = [cell for cell in cells if not isinstance(cell, str | None)]
    if not all(issubclass(cell_type, LIST_TYPES) for cell_type in set(map(type, lists))):
        return to_series(cells, is_numeric=True)
    widths = set(map(len, lists))
    if len(widths) > 1 and not any(isinstance(cell, str) for cell in cells):
        texts = [cell if cell is None else list(map(to_text, cell)) for cell in cells]
        return pl.Series(texts, dtype=pl.List(pl.String))
    if len(widths) != 1 or not (width := widths.pop()):
        return to_series(cells)
    rows = ([cell] * width if isinstance(cell, str | None) else cell for cell in cells)
    return to_series(list(chain.from_iterable(rows)), is_numeric=True).reshape((-1, width))


def convert_array(array: NDArray[Any]) -> pl.Series:
    """Convert `array` to a Series. A matrix with several columns gives a Series of arrays."""
    if array.ndim > 1:
        cells = convert_array(array.reshape(-1))
        return cells.reshape(array.shape) if len(cells) > len(array) else cells.head(len(array))
    if isinstance(array, np.ma.MaskedArray):
        return convert_array(array.data).scatter(np.flatnonzero(np.ma.getmaskarray(array)), None)
    if array.dtype.kind in "biuf":
        dtype = array.dtype.newbyteorder("=") if array.itemsize <= 8 else np.float64
        return pl.Series(np.asarray(array, dtype))
    return to_series(array.astype(str).tolist() if array.dtype.kind == "M" else array.tolist())


def concatenate_series(parts: Sequence[pl.Series]) -> pl.Series:
    non_null = [part for part in parts if part.null_count() < len(part)] or parts[:1]
    if len({part.dtype for part in non_null}) > 1:
        parts = non_null = _unify_dtypes(parts, non_null)
    dtype = non_null[0].dtype
    nulls = pl.Series(dtype=dtype)
    chunks = [part if part.dtype == dtype else nulls.clear(len(part)) for part in parts]
    return pl.concat(chunks, rechunk=False)


def _unify_dtypes(parts: Sequence[pl.Series], non_null: Sequence[pl.Series]) -> list[pl.Series]:
    widths = {part.dtype.size if isinstance(part.dtype, pl.Array) else 0 for part in non_null}
    if len(widths) == 1 and (width := widths.pop()):
        items = [
            flatten_lists(part) if part.dtype == pl.Array else pl.Series().clear(len(part) * width)
            for part in parts
        ]
        return [concatenate_series(items).reshape((-1, width))]
    if all(isinstance(part.dtype, pl.List | pl.Array) for part in non_null):
        return list(map(_to_text_lists, parts))
    if all(part.dtype in (pl.Int64, pl.Float64) and _is_exact_as_float(part) for part in non_null):
        return [part.cast(pl.Float64, strict=False) for part in parts]
    return list(map(to_text_series, parts))


def _to_text_lists(lists: pl.Series) -> pl.Series:
    inner = getattr(lists.dtype, "inner", None)
    if inner is None:
        return pl.Series(dtype=pl.List(pl.String)).clear(len(lists))
    if inner == pl.Float16 or inner.is_nested():
        texts = [row if row is None else to_text_series(row) for row in lists]
        return pl.Series(texts, dtype=pl.List(pl.String))
    return lists.cast(pl.List(inner)).cast(pl.List(pl.String))


def _is_exact_as_float(numbers: pl.Series) -> bool:
    magnitudes = numbers.cast(pl.Float64).abs()
    return not (magnitudes.is_finite() & (magnitudes >= _EXACT_INTEGER_LIMIT)).any()


def flatten_lists(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=True)


def to_float64(numbers: NDArray[Any]) -> Floats:
    """Widen `numbers` via their shortest decimal form, so that float32 0.7 stays 0.7."""
    if numbers.dtype == np.float16:
        distinct, codes = np.unique(numbers, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[codes].reshape(numbers.shape)
    if numbers.dtype != np.float32:
        return np.asarray(numbers, np.float64)
    blocks = np.array_split(numbers.reshape(-1), numbers.size // _BLOCK_SIZE + 1)
    widened = [pl.Series(block).cast(pl.String).cast(pl.Float64).to_numpy() for block in blocks]
    return np.concatenate(widened).reshape(numbers.shape)


def to_text_series(cells: pl.Series) -> pl.Series:
    """Convert `cells` to strings, with floats in their shortest decimal form and NaN as null."""
    if cells.dtype == pl.Float16:
        cells = pl.Series(to_float64(cells.to_numpy()))
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        if not cells.dtype.is_nested():
            return cells.cast(pl.String)
    except pl.exceptions.PolarsError:  # durations, Python objects, and non-UTF-8 bytes
        if cells.dtype == pl.Binary and (cells.bin.size() == _UUID_BYTES).all():
            return cells.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    return to_series(list(map(to_text, cells.to_list()))).cast(pl.String)


def to_text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        return None if cell != cell else str(cell).removesuffix(".0")
    if type(cell).__name__ in _NULL_TYPE_NAMES:
        return None
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, dict | list | np.ndarray):
        return json.dumps(cell, ensure_ascii=False, default=_to_serializable)
    return str(cell)


def _to_serializable(value: Any) -> Any:
    return list(value) if isinstance(value, np.ndarray) else to_text(value)
