"""The record schema. Rows are transposed into columns, and each field validates one column."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import Any, ClassVar
from unicodedata import is_normalized, normalize

import msgspec
import numpy as np
from marshmallow import ValidationError, post_load

from thresholdtrace_schemas.columns import CategoricalColumn, Records
from thresholdtrace_schemas.errors import (
    MAX_ERROR_DETAILS,
    ErrorDetail,
    build_unknown_field_error,
    flatten_errors,
    format_expected,
)
from thresholdtrace_schemas.fields import List, Nested, StrictSchema
from thresholdtrace_schemas.fields.columns import ColumnField, LabelCodes, Scores, UniqueIds
from thresholdtrace_schemas.fingerprint import compute_fingerprint
from thresholdtrace_schemas.record_fields import RECORD_FIELDS


class ScoredRecord(StrictSchema):
    """One answer. Either all records have an id, or none does and ids are positions from 1."""

    # The schema loads all records at once, so each field receives a whole column.
    fields: dict[str, ColumnField]  # type: ignore[assignment]

    score = Scores("A rank, not a probability. Null means that no answer was produced.")
    correct = LabelCodes("Whether the answer is correct. Null means unlabelled.", attribute="label")
    id = UniqueIds('Unique, and returned as sent. 7 and "7" are the same id.', required=False)

    class Meta:
        include: ClassVar = {name: field.column for name, field in RECORD_FIELDS.items()}

    @post_load
    def _build_records(self, columns: dict[str, Any], **_: Any) -> Records:
        records = Records(**columns)
        merged_columns: Any = {
            name: _merge_equivalent_names(column)
            for name, column in columns.items()
            if isinstance(column, CategoricalColumn)
        }
        return records._replace(fingerprint=compute_fingerprint(records), **merged_columns)


_FIELDS = ScoredRecord().fields


def _build_row_type(field_count: int) -> Any:
    """Return an unvalidated struct of the first `field_count` record fields.

    It is smaller than a dict, and decodes twice as fast.
    """
    struct_fields: list[Any] = [
        (name, Any) if field.required else (name, Any, field.absent_value)
        for name, field in islice(_FIELDS.items(), field_count)
    ]
    return msgspec.defstruct("Row", struct_fields, gc=False, forbid_unknown_fields=True)


ROW_TYPES = [_build_row_type(field_count) for field_count in (3, 4, len(_FIELDS))]
"""Tried narrowest first, because fields that no record has would take a third of the time."""


class DecodedColumns(dict[str, Any]):
    """Equal-length columns from a decoder, by record field. No JSON value has this type."""

    score_type: type[np.floating[Any]] = np.float64
    """The input dtype of the scores, before widening via their shortest decimal form."""


class RecordList(List):
    """Loads as `Records`, from a list of records or from `DecodedColumns`."""

    inner: Nested
    metavar = "PATH"

    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(Nested(ScoredRecord), description, min_length=1, **options)
        self.expected = "a list of one or more records"

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Records:
        details: list[ErrorDetail] = []
        if isinstance(value, DecodedColumns):
            columns = value
        elif isinstance(value, list | tuple) and value:
            columns = to_columns(_convert_to_rows(value, details))
        else:
            raise self.build_error(value)
        try:
            records: Records = self.inner.schema.load(columns)
        except ValidationError as error:
            reported_paths = {detail.path for detail in details}
            for detail in flatten_errors(error.messages):
                path = detail.path[::-1]  # (field, row) to (row, field)
                if path[:1] not in reported_paths:
                    details.append(detail.replace(path=path))
        if details:
            raise ValidationError(sorted(details, key=_get_row_index))
        return records._replace(score_type=columns.score_type)


def to_columns(rows: list[Any]) -> DecodedColumns:
    """Transpose `rows`, a non-empty list of instances of one of `ROW_TYPES`."""
    # Every row type has these three fields, and direct attribute access halves the time.
    columns = DecodedColumns(
        score=[row.score for row in rows],
        correct=[row.correct for row in rows],
        id=[row.id for row in rows],
    )
    for name in rows[0].__struct_fields__[len(columns) :]:
        columns[name] = list(map(attrgetter(name), rows))
    return columns


def _get_row_index(detail: ErrorDetail) -> Any:
    return detail.path[0] if isinstance(detail.path[0], int) else -1


def _convert_to_rows(records: Iterable[Any], details: list[ErrorDetail]) -> list[Any]:
    """Return `records` as structs. Report malformed ones in `details`, and fill in defaults."""
    for row_type in ROW_TYPES:
        with suppress(msgspec.ValidationError, UnicodeEncodeError):
            return msgspec.convert(records, list[row_type])  # type: ignore[valid-type]
    widest_type, rows = ROW_TYPES[-1], []
    for index, record in enumerate(records):
        if not isinstance(record, widest_type):
            details += [detail.prefix_path(index) for detail in _find_structure_errors(record)]
            values = record if isinstance(record, Mapping) else {}
            record = widest_type(
                *(values.get(name, field.absent_value) for name, field in _FIELDS.items())
            )
        rows.append(record)
        if len(details) >= MAX_ERROR_DETAILS:
            break
    return rows


def _find_structure_errors(record: Any) -> list[ErrorDetail]:
    if not isinstance(record, Mapping):
        problem = format_expected("an object with score and correct", record)
        return [ErrorDetail("bad_value", problem)]
    unknown_keys = islice((key for key in record if key not in _FIELDS), MAX_ERROR_DETAILS)
    return [build_unknown_field_error(key, _FIELDS).prefix_path(key) for key in unknown_keys] + [
        ErrorDetail("required", f"Required: expected {field.expected}.", path=(name,))
        for name, field in _FIELDS.items()
        if field.required and name not in record
    ]


def _merge_equivalent_names(column: CategoricalColumn) -> CategoricalColumn:
    """Normalize the names in `column` to NFC, but only if that merges two of them."""
    if is_normalized("NFC", "\0".join(filter(None, column.values))):
        return column
    normalized = [name and normalize("NFC", name) for name in column.values]
    names = sorted(set(normalized), key=lambda name: (name is None, name))
    if len(names) == len(normalized):
        return column
    codes = {name: code for code, name in enumerate(names)}
    return CategoricalColumn(names, np.array([codes[name] for name in normalized])[column.codes])
