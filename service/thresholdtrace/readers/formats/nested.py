"""Resolve dotted paths in nested Python values and in polars structs and lists."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from thresholdtrace.readers.names import NameSet
from thresholdtrace.readers.series import LIST_TYPES

WILDCARD = "*"

_MAX_LISTED_DEPTH = 8


def iter_paths(value: Any, name: str, depth: int = 0) -> Iterator[str]:
    """Yield the paths to list for a column called `name` whose cells are shaped like `value`."""
    if depth < _MAX_LISTED_DEPTH and isinstance(value, dict) and value:
        for field, child in value.items():
            yield from iter_paths(child, f"{name}.{field}", depth + 1)
    elif depth < _MAX_LISTED_DEPTH and isinstance(value, LIST_TYPES) and len(value):
        if not isinstance(value[0], (dict, *LIST_TYPES)):
            yield name
        elif len(value) > 1:
            yield from iter_paths(value[0], f"{name}.{WILDCARD}", depth + 1)
        for index, child in enumerate(value[:2]):
            yield from iter_paths(child, f"{name}.{index}", depth + 1)
    else:
        yield name


def build_example_value(dtype: Any) -> Any:
    """Return a Python value with the same nesting as `dtype`."""
    if isinstance(dtype, pl.Struct):
        return {field.name: build_example_value(field.dtype) for field in dtype.fields}
    return [build_example_value(dtype.inner)] * 2 if isinstance(dtype, pl.List | pl.Array) else None


def extract_paths(values: list[Any], name: str, paths: NameSet) -> Iterator[tuple[str, list[Any]]]:
    """Yield (path, cells) for each of `paths` at or below `name`. A missing item is None."""
    if name in paths:
        yield name, values
    if not (segments := paths.get_child_segments(name)):
        return
    objects = [value if isinstance(value, dict) else {} for value in values]
    for field in dict.fromkeys(chain.from_iterable(objects)):
        if paths.has_prefix(path := f"{name}.{field}"):
            yield from extract_paths([mapping.get(field) for mapping in objects], path, paths)
    lists = [value if isinstance(value, LIST_TYPES) else () for value in values]
    max_length = max(map(len, lists), default=0)
    for index in (index for index in _parse_indices(segments) if index < max_length):
        items = [row[index] if index < len(row) else None for row in lists]
        yield from extract_paths(items, f"{name}.{index}", paths)
    if WILDCARD in segments and max_length:
        yield from _extract_wildcard_paths(lists, f"{name}.{WILDCARD}", paths)


def _extract_wildcard_paths(
    lists: list[Any], name: str, paths: NameSet
) -> Iterator[tuple[str, list[Any]]]:
    for path, items in extract_paths(list(chain.from_iterable(lists)), name, paths):
        iterator = iter(items)
        rows = [list(islice(iterator, len(row))) for row in lists]
        if _has_nested_wildcard(path, name):
            rows = [list(chain.from_iterable(filter(None, row))) for row in rows]
        yield path, [row or None for row in rows]


def extract_typed_paths(
    cells: pl.Expr, dtype: Any, name: str, paths: NameSet
) -> Iterator[tuple[str, pl.Expr]]:
    """Yield the same paths as `extract_paths`, as expressions on a polars column of `dtype`."""
    if name in paths:
        yield name, cells
    segments = paths.get_child_segments(name)
    if segments and isinstance(dtype, pl.Struct):
        for index, field in enumerate(dtype.fields):
            path = f"{name}.{field.name}"
            yield from extract_typed_paths(cells.struct[index], field.dtype, path, paths)
    elif segments and isinstance(dtype, pl.List | pl.Array):
        lists = cells.cast(pl.List(dtype.inner))
        for index in _parse_indices(segments):
            item = lists.list.get(index, null_on_oob=True)
            yield from extract_typed_paths(item, dtype.inner, f"{name}.{index}", paths)
        wildcard_path = f"{name}.{WILDCARD}"
        for path, item in extract_typed_paths(pl.element(), dtype.inner, wildcard_path, paths):
            if _has_nested_wildcard(path, wildcard_path):
                item = item.explode(empty_as_null=False, keep_nulls=False)
            yield path, lists.list.eval(item)


def _parse_indices(segments: set[str]) -> list[int]:
    return sorted({int(text) for text in segments if text.isdecimal() and len(text) < 10})


def _has_nested_wildcard(path: str, name: str) -> bool:
    return WILDCARD in path.removeprefix(name).split(".")
