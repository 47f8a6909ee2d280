"""Convert JSON objects to columns in batches, so that unused fields are freed early."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import polars as pl

from thresholdtrace.readers.formats.nested import extract_paths, iter_paths
from thresholdtrace.readers.names import NameSet
from thresholdtrace.readers.raw_table import (
    SAMPLE_COLUMNS,
    SAMPLE_ROWS,
    RawTable,
    ReadContext,
    build_error,
    build_no_records_error,
    format_record_number,
)
from thresholdtrace.readers.series import build_column_series, concatenate_series, to_series
from thresholdtrace_schemas.errors import format_expected
from thresholdtrace_schemas.file_options import CLASS_OPTIONS

_MISSING_SCORE = "(missing)"
"""Marks a record with no score key. Unlike null it may be a typo, so it requires `treat`."""

_MAX_LISTED_RECORDS = 10


def build_table(
    batches: Iterable[list[Any]],
    context: ReadContext,
    locate_row: Callable[[int], str] = format_record_number,
) -> RawTable:
    chunks: dict[str, list[pl.Series]] = {}
    paths: list[str] = []
    row_count = 0
    for batch in filter(None, batches):
        _reject_non_objects(batch, row_count, locate_row)
        paths = paths or list(dict.fromkeys(islice(_iter_names(batch), 10 * SAMPLE_COLUMNS)))
        batch = batch[:SAMPLE_ROWS] if context.is_sample else batch
        columns = dict(_iter_columns(batch, context.get_required_names(paths), context))
        for name in dict.fromkeys([*chunks, *columns]):
            if name not in chunks:
                chunks[name] = [to_series([_get_default_cell(name, context)] * row_count)]
            if name not in columns:
                columns[name] = to_series([_get_default_cell(name, context)] * len(batch))
            chunks[name].append(columns[name])
        row_count += len(batch)
        if context.is_sample:
            break
        context.budget.check_row_count(row_count)
    if not row_count:
        raise build_no_records_error()
    names = list(dict.fromkeys([*paths, *chunks]))
    merged = {names.index(name): concatenate_series(chunks.pop(name)) for name in list(chunks)}
    return RawTable(names, merged, locate_row)


def _reject_non_objects(batch: list[Any], offset: int, locate_row: Callable[[int], str]) -> None:
    if set(map(type, batch)) != {dict}:
        index = next(index for index, record in enumerate(batch) if type(record) is not dict)
        location = locate_row(offset + index).capitalize()
        raise build_error("bad_value", f"{location}: {format_expected('an object', batch[index])}")


def _iter_names(batch: list[dict[str, Any]]) -> Iterator[str]:
    for record in batch[:_MAX_LISTED_RECORDS]:
        for field, value in record.items():
            yield from iter_paths(value, field)


def _iter_columns(
    batch: list[dict[str, Any]], required_names: NameSet, context: ReadContext
) -> Iterator[tuple[str, pl.Series]]:
    for field in filter(required_names.has_prefix, sorted(set().union(*batch))):
        default = _get_default_cell(field, context)
        values = [record.get(field, default) for record in batch]
        for name, cells in extract_paths(values, field, required_names):
            yield name, build_column_series(name, cells, context)


def _get_default_cell(name: str, context: ReadContext) -> str | None:
    # A failed answer may lack a nested score or one class's column, so those default to null.
    has_class_columns = any(len(context.options[option]) > 1 for option in CLASS_OPTIONS)
    is_score = name in context.scores and "." not in name and not has_class_columns
    return _MISSING_SCORE if is_score and not context.is_sample else None
