"""Read JSON Lines, and locate the records in a JSON document."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import polars as pl
from msgspec import Raw

from thresholdtrace.readers.formats.json_records import build_table
from thresholdtrace.readers.formats.json_values import (
    MultipleValuesError,
    decode_container,
    decode_document,
    decode_lines,
    is_container,
)
from thresholdtrace.readers.formats.nested import WILDCARD, extract_paths
from thresholdtrace.readers.names import NameSet, find_column_indices, format_names, normalize_name
from thresholdtrace.readers.raw_table import (
    RawTable,
    ReadContext,
    build_error,
    build_no_records_error,
    format_alternatives,
)
from thresholdtrace_schemas.errors import InvalidInput, SuggestedOption, format_value
from thresholdtrace_schemas.file_options import GROUND_TRUTH_OPTIONS

RawObject = dict[str, Raw]

_BATCH_BYTES = 2**18
_MAX_SEARCH_DEPTH, _MAX_SEARCH_FIELDS = 5, 100
_MAX_SUGGESTIONS = 10


def read_json(data: bytes, context: ReadContext) -> RawTable:
    try:
        try:
            document = decode_document(data)
        except MultipleValuesError:
            return _read_lines(data, context)
        if (path := context.options.get("records_at")) is None:
            return _read_value(document, context)
        if (value := _resolve_path(document, path)) is None:
            problem = f"The document has no list or object at {format_value(path)}."
            raise _build_records_path_error(problem, document)
        return _read_value(value, context)._replace(settings={"records_at": path})
    except RecursionError:
        raise build_error("not_json", "The JSON is nested too deeply.") from None


def _read_lines(data: bytes, context: ReadContext) -> RawTable:
    line_numbers = array("I")

    def iter_batches() -> Iterator[list[Any]]:
        start = offset = 0
        while start < len(data):
            end = data.find(b"\n{", start + _BATCH_BYTES) + 1 or len(data)
            text = data[start:end]
            records, line_count = decode_lines(text, offset), text.count(b"\n")
            line_numbers.extend(_find_line_numbers(text, offset + 1, line_count, len(records)))
            yield records
            start, offset = end, offset + line_count

    return build_table(iter_batches(), context, lambda index: f"row {line_numbers[index]}")


def _find_line_numbers(text: bytes, first: int, line_count: int, count: int) -> Iterable[int]:
    """Return the line number of each of the `count` records in `text`, counting from `first`."""
    if line_count == count:
        return range(first, first + count)
    # Some lines are blank, or a record is indented over several lines, as jq writes it.
    starts = [n for n, line in enumerate(text.split(b"\n"), first) if line[:1].strip(b" \t\r}]")]
    return starts if len(starts) == count else range(first, first + count)


def _read_value(value: list[Raw] | RawObject, context: ReadContext) -> RawTable:
    if isinstance(value, list):
        return build_table(_iter_batches(value), context)
    if _is_split_orient(value):
        return _read_split_orient(value, context)
    if _is_record(value, context):
        alternatives = _suggest_paths(_find_record_lists(value))
        return _read_record(value, context)._replace(alternative_sources=alternatives)
    required = [names for names in (context.scores, context.labels) if names.keys]
    if all(
        any(names.has_prefix(n) and is_container(value[n]) for n in value) for names in required
    ):
        return _read_columns(value, context)
    if lists := _find_record_lists(value):
        return _read_single_list(lists, value, context)
    if not value or not all(map(is_container, value.values())):
        return _read_record(value, context)
    first = decode_container(next(iter(value.values())))
    if isinstance(first, dict) and not all(map(str.isdecimal, islice(first, 100))):
        is_index_orient = any(map(required[0].has_prefix, first)) or all(map(str.isdecimal, value))
        if is_index_orient:
            return build_table(_iter_batches(value.values()), context)
    return _read_columns(value, context)


def _iter_batches(values: Iterable[Raw]) -> Iterator[list[Any]]:
    batch, size = [], 0
    for value in values:
        batch.append(value)
        if (size := size + len(value) + 1) > _BATCH_BYTES:
            yield _decode_values(batch)
            batch, size = [], 0
    yield _decode_values(batch)


def _decode_values(values: Iterable[Raw]) -> list[Any]:
    return decode_lines(b"\n".join(values))


def _is_record(value: RawObject, context: ReadContext) -> bool:
    """Return whether `value` itself has the required columns, like one line of JSON Lines."""

    def has_column(names: NameSet) -> bool:
        return any(
            _is_record_cell(name, cell, context)
            for field in filter(names.has_prefix, value)
            if len(value[field]) < _BATCH_BYTES
            for name, (cell,) in extract_paths(_decode_values([value[field]]), field, names)
        )

    return all(has_column(names) for names in (context.scores, context.labels) if names.keys)


def _is_record_cell(name: str, cell: Any, context: ReadContext) -> bool:
    if isinstance(cell, list) and name in context.scores and context.has_class_scores(name):
        return not any(isinstance(item, dict | list) for item in cell)
    is_default_label = name in context.labels and not context.options.keys() & GROUND_TRUTH_OPTIONS
    is_count = is_default_label and isinstance(cell, int) and cell > 1  # a summary's `correct`
    return not is_count and not isinstance(cell, dict | list)


def _read_record(value: RawObject, context: ReadContext) -> RawTable:
    return build_table([[dict(zip(value, _decode_values(value.values()), strict=True))]], context)


def _is_split_orient(value: RawObject) -> bool:
    """Return whether `value` has pandas' orient="split", in which MLflow logs a table."""
    columns, data = (_get_prefix(value.get(key, Raw())) for key in ("columns", "data"))
    return columns.startswith(b"[") and data.startswith((b"[[", b"[]"))


def _get_prefix(value: Raw) -> bytes:
    return bytes(memoryview(value)[:256]).translate(None, b" \t\r\n")


def _read_split_orient(value: RawObject, context: ReadContext) -> RawTable:
    names = [str(name) for name in _decode_values([value["columns"]])[0]]
    for index in [] if context.is_sample else context.get_required_indices(names):
        if names.count(names[index]) > 1:
            problem = f"{names.count(names[index])} columns are named {format_value(names[index])}."
            raise build_error("ambiguous_column", problem, "Rename one.")

    def iter_batches() -> Iterator[list[Any]]:
        offset = 0
        for batch in _iter_batches(decode_container(value["data"])):
            for number, row in enumerate(batch, offset + 1):
                if type(row) is not list or len(row) != len(names):
                    problem = f"expected {len(names):,} cells; got {format_value(row)}."
                    raise build_error("ragged_row", f"Record {number}: {problem}")
            yield [dict(zip(names, row, strict=True)) for row in batch]
            offset += len(batch)

    return build_table(iter_batches(), context)


def _read_columns(value: RawObject, context: ReadContext) -> RawTable:
    """Read columns that are lists or, as in pandas' default orient, objects keyed by row."""
    fields = [field for field in value if is_container(value[field])]
    required_names, index = context.get_required_names(fields), _RowIndex()
    names: list[str] = []
    columns: dict[int, pl.Series] = {}
    for field in fields:
        is_required = required_names.has_prefix(field)
        cells = index.align_cells(field, decode_container(value[field])) if is_required else []
        if not cells:
            names.append(field)
            continue
        batches = ([{field: cell} for cell in batch] for batch in _iter_batches(cells))
        table = build_table(batches, context)
        columns |= {len(names) + offset: column for offset, column in table.columns.items()}
        names += table.names
        del cells, batches  # free them before the next column is decoded
    if index.row_count == 0:
        raise build_no_records_error()
    return RawTable(names, columns)


class _RowIndex:
    """The row keys of the first column, which every other column must also have."""

    def __init__(self) -> None:
        self.row_count: int | None = None
        self._field, self._keys = "", b""

    def align_cells(self, field: str, cells: list[Raw] | RawObject) -> list[Raw]:
        keys = "\0".join(cells).encode() if isinstance(cells, dict) else b""
        if self.row_count is None:
            self.row_count, self._field, self._keys = len(cells), field, keys
        if len(cells) == self.row_count and keys == self._keys:
            return list(cells.values()) if isinstance(cells, dict) else cells
        order = self._keys.decode().split("\0")
        if isinstance(cells, dict) and cells.keys() == set(order):
            return [cells[row] for row in order]
        suffix = " others" if len(cells) == self.row_count else ""
        raise build_error(
            "unequal_columns",
            f"Expected columns with the same rows; {format_value(self._field)} has "
            f"{self.row_count:,} and {format_value(field)} has {len(cells):,}{suffix}.",
        )


def _find_record_lists(value: Any, prefix: str = "", depth: int = 0) -> dict[str, Raw]:
    """Return the lists of objects in `value`, keyed by path."""
    lists: dict[str, Raw] = {}
    fields = value.items() if isinstance(value, dict) else ()
    for field, raw in islice(fields, _MAX_SEARCH_FIELDS if depth else None):
        if (start := _get_prefix(raw)).startswith(b"[{"):
            lists[prefix + field] = raw
        elif start.startswith(b"{") and depth < _MAX_SEARCH_DEPTH:
            lists |= _find_record_lists(decode_container(raw), f"{prefix}{field}.", depth + 1)
    return lists


def _read_single_list(lists: RawObject, document: RawObject, context: ReadContext) -> RawTable:
    """Read the only candidate in `lists`. Beside a top-level list, a nested one needs scores."""
    candidates = [path for path in lists if path in document]
    if candidates:
        nested_paths = (path for path in lists if path not in document)
        candidates += [path for path in nested_paths if _has_scores(lists[path], context)]
    path, *others = candidates or lists
    if others:
        raise _build_records_path_error("The document has several lists of records.", document)
    table = build_table(_iter_batches(decode_container(lists[path])), context)
    alternatives = _suggest_paths(other for other in lists if other != path)
    return table._replace(settings={"records_at": path}, alternative_sources=alternatives)


def _has_scores(records: Raw, context: ReadContext) -> bool:
    return any(map(context.scores.has_prefix, decode_container(decode_container(records)[0])))


def _resolve_path(value: Any, path: str) -> Any:
    """Return the list or object at `path` in `value`, or None. A key may itself contain dots."""
    if isinstance(value, dict):
        fields, parts = list(value), path.split(".", _MAX_SEARCH_FIELDS)
        for depth in range(len(parts), 0, -1):
            if len(indices := find_column_indices(".".join(parts[:depth]), fields)) == 1:
                child = decode_container(value[fields[indices[0]]])
                return _resolve_path(child, ".".join(parts[depth:])) if parts[depth:] else child
    elif isinstance(value, list):
        segment, _, rest = normalize_name(path).partition(".")
        if segment.isdecimal() and len(segment) < 10 and int(segment) < len(value):
            child = decode_container(value[int(segment)])
            return _resolve_path(child, rest) if rest else child
        if segment == WILDCARD:
            children = map(decode_container, value)
            lists = [_resolve_path(child, rest) if rest else child for child in children]
            if all(isinstance(item, list) for item in lists):
                return list(chain.from_iterable(lists))
    return None


def _suggest_paths(paths: Iterable[str]) -> list[SuggestedOption]:
    return [SuggestedOption("records_at", path) for path in islice(paths, _MAX_SUGGESTIONS)]


def _build_records_path_error(problem: str, document: Any) -> InvalidInput:
    lists = _find_record_lists(document)
    longest_first = sorted(lists, key=lambda path: -len(lists[path]))
    if suggestions := _suggest_paths(longest_first):
        remedy = f"Select the list of records: {format_alternatives(suggestions)}."
    elif isinstance(document, dict):
        problem, remedy = f"{problem} Its keys are {format_names(list(document))}.", ""
    else:
        remedy, suggestions = "It is a list itself, so omit {}.", [SuggestedOption("records_at")]
    return build_error("which_list", problem, remedy, *suggestions, field="records_at")
