"""Fields that each validate a whole column of records.

A column is a list of Python values, or a reader's output: a numeric array with NaN for a blank
cell, a `CategoricalColumn`, or `Ids`. Errors are keyed by row index.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from types import NoneType
from typing import Any

import msgspec
import numpy as np
from marshmallow import ValidationError
from msgspec import UNSET

from thresholdtrace_schemas.columns import CategoricalColumn, Floats, Integers
from thresholdtrace_schemas.errors import (
    MAX_ERROR_DETAILS,
    ErrorDetail,
    format_expected,
    format_value,
)
from thresholdtrace_schemas.fields.base import JsonSchema, StrictField
from thresholdtrace_schemas.fields.scalars import is_valid_string, to_python_scalar
from thresholdtrace_schemas.ids import Ids
from thresholdtrace_schemas.size_limits import MAX_NAME_CHARACTERS, MAX_REPEATS
from thresholdtrace_schemas.types import CORRECT, UNLABELLED, WRONG

_LABEL_CODES = {False: WRONG, True: CORRECT, None: UNLABELLED}  # 0 and 1 equal False and True
_INVALID_LABEL = 255
_FLOAT_LIST_TYPE = list[float | None]


def _build_row_errors(
    rows: Sequence[int] | Integers, build_detail: Callable[[int], ErrorDetail]
) -> ValidationError:
    """Return the errors of the first `MAX_ERROR_DETAILS` of `rows`, each with the total count."""
    first_rows = map(int, rows[:MAX_ERROR_DETAILS])
    return ValidationError({row: build_detail(row).replace(count=len(rows)) for row in first_rows})


class ColumnField(StrictField):
    absent_value: Any = None
    """The cell value of a record that omits this field."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(value, list | np.ndarray | CategoricalColumn | Ids) or not len(value):
            problem = format_expected("a column of one or more cells", value)
            raise ErrorDetail("bad_value", problem).to_validation_error()
        return self.load_column(value)

    def load_column(self, cells: Any, /) -> Any:
        raise NotImplementedError

    def _build_cell_errors(self, cells: Any, rows: Sequence[int] | Integers) -> ValidationError:
        def build_detail(row: int) -> ErrorDetail:
            is_categorical = isinstance(cells, CategoricalColumn)
            cell = cells.values[cells.codes[row]] if is_categorical else cells[row]
            if cell is self.absent_value:
                problem = f"Required: other records have this field, so expected {self.expected}."
                return ErrorDetail("required", problem)
            return ErrorDetail("bad_value", format_expected(self.expected, to_python_scalar(cell)))

        return _build_row_errors(rows, build_detail)


class Scores(ColumnField):
    """Loads as 64-bit floats, with NaN for null and 0.0 for -0.0."""

    expected = "a finite number, or null for no answer"

    def load_column(self, value: Any) -> Floats:
        score = _to_floats(value) + 0.0
        is_finite = np.isfinite(score)
        if np.count_nonzero(is_finite) < len(score):
            nonfinite_rows = np.flatnonzero(~is_finite)
            if isinstance(value, list):
                invalid_rows = [row for row in nonfinite_rows.tolist() if value[row] is not None]
            else:
                invalid_rows = nonfinite_rows[np.isinf(score[nonfinite_rows])].tolist()
            if invalid_rows:
                raise self._build_cell_errors(value, invalid_rows)
            score[nonfinite_rows] = np.nan  # a canonical bit pattern, for the fingerprint
        return score

    def to_json_schema(self) -> JsonSchema:
        return {"type": ["number", "null"]}


class Repeats(ColumnField):
    """Loads as integers, or as None when all are 1."""

    expected = f"a whole number from 1 to {MAX_REPEATS:,}"
    absent_value = 1

    def load_column(self, value: Any) -> Integers | None:
        repeats = _to_floats(value)
        is_valid = (repeats >= 1) & (repeats <= MAX_REPEATS) & (repeats == np.floor(repeats))
        if not is_valid.all():
            raise self._build_cell_errors(value, np.flatnonzero(~is_valid))
        # Float sums are exact up to 2**53, which exceeds MAX_REPEATS.
        total = repeats.sum()
        if total > MAX_REPEATS:
            row = int(np.argmax(repeats.cumsum() > MAX_REPEATS))
            problem = f"Expected repeats that add up to at most {MAX_REPEATS:,}; got more."
            raise ValidationError({row: ErrorDetail("too_many_repeats", problem)})
        return None if total == len(repeats) else repeats.astype(np.int64)

    def to_json_schema(self) -> JsonSchema:
        return {"type": "integer", "minimum": 1, "maximum": MAX_REPEATS}


class LabelCodes(ColumnField):
    """Loads as `WRONG`, `CORRECT` and `UNLABELLED`."""

    expected = "true, false, 1, 0, or null for not checked"

    def load_column(self, value: Any) -> Any:
        values, codes = _encode_binary(value) or _encode_categorical(value)
        label_codes = [_LABEL_CODES.get(label, _INVALID_LABEL) for label in values]
        label = np.array(label_codes, np.uint8).take(codes)
        if _INVALID_LABEL in label_codes:
            raise self._build_cell_errors(value, np.flatnonzero(label == _INVALID_LABEL))
        return label

    def to_json_schema(self) -> JsonSchema:
        return {"anyOf": [{"type": ["boolean", "null"]}, {"type": "integer", "enum": [0, 1]}]}


class GroupNames(ColumnField):
    """Loads as a `CategoricalColumn`, sorted with None last, or as None if all cells are null."""

    expected = f"text of at most {MAX_NAME_CHARACTERS} characters, or null"

    def load_column(self, value: Any) -> CategoricalColumn | None:
        names, codes = _encode_categorical(value)
        named_codes = [code for code, name in enumerate(names) if name is not None]
        if not named_codes:
            return None
        if not _is_name_list([names[code] for code in named_codes]):
            invalid_codes = [code for code in named_codes if not _is_name_list([names[code]])]
            raise self._build_cell_errors(value, np.flatnonzero(np.isin(codes, invalid_codes)))
        order = sorted(named_codes, key=names.__getitem__)
        ranks = np.full(len(names), len(order))
        ranks[order] = np.arange(len(order))
        sorted_names = [str(names[code]) for code in order]
        return CategoricalColumn(
            sorted_names if len(order) == len(names) else [*sorted_names, None], ranks[codes]
        )

    def to_json_schema(self) -> JsonSchema:
        return {"type": ["string", "null"], "maxLength": MAX_NAME_CHARACTERS}


class ClusterNames(GroupNames):
    """Like `GroupNames`, but integers become strings, and either all cells or none are null."""

    expected = f"a string or an integer of at most {MAX_NAME_CHARACTERS} characters"

    def load_column(self, value: Any) -> CategoricalColumn | None:
        if isinstance(value, list) and not set(map(type, value)) <= {str, NoneType}:
            value = [str(cell) if is_id(cell) else cell for cell in map(to_python_scalar, value)]
        clusters = super().load_column(value)
        if clusters and clusters.values[-1] is None:
            missing_rows = np.flatnonzero(clusters.codes == len(clusters.values) - 1)
            raise self._build_cell_errors(value, missing_rows)
        return clusters

    def to_json_schema(self) -> JsonSchema:
        return {"type": ["string", "integer", "null"], "maxLength": MAX_NAME_CHARACTERS}


class UniqueIds(ColumnField):
    """Loads as `Ids`, or as None when no record has one."""

    expected = f"a string or an integer of at most {MAX_NAME_CHARACTERS} characters"
    absent_value = UNSET

    def load_column(self, value: Any) -> Ids | None:
        if isinstance(value, list) and value[0] is UNSET and value.count(UNSET) == len(value):
            return None
        ids: Ids = self._load_list(value) if isinstance(value, list) else value
        if ids.max_length > MAX_NAME_CHARACTERS:
            self._reject_invalid_ids(ids.take(np.arange(len(ids.hashes))))
        if duplicates := dict(ids.find_duplicates()):
            raise _build_row_errors(
                list(duplicates), lambda row: _build_duplicate_id_error(duplicates[row])
            )
        return ids

    def _load_list(self, cells: list[Any]) -> Ids:
        if type(cells[0]) is str:  # usually all are strings, so skip the pass over their types
            with suppress(TypeError, UnicodeEncodeError):
                return Ids.from_list(cells, cells)
        if not set(map(type, cells)) <= {str, int}:
            cells = list(map(to_python_scalar, cells))
            self._reject_invalid_ids(cells)
        try:
            return Ids.from_list(cells, list(map(str, cells)))
        except ValueError:  # a lone surrogate, or an integer with thousands of digits
            self._reject_invalid_ids(cells)
            raise

    def _reject_invalid_ids(self, cells: list[Any]) -> None:
        if invalid_rows := [row for row, cell in enumerate(cells) if not is_id(cell)]:
            raise self._build_cell_errors(cells, invalid_rows)

    def to_json_schema(self) -> JsonSchema:
        return {"type": ["string", "integer"], "maxLength": MAX_NAME_CHARACTERS}


def is_id(cell: object) -> bool:
    if type(cell) is int:
        return cell.bit_length() < 1024 and len(str(cell)) <= MAX_NAME_CHARACTERS
    return _is_name_list([cell])


def _build_duplicate_id_error(record_id: object) -> ErrorDetail:
    return ErrorDetail(
        "repeated_id",
        f"Expected a unique id; an earlier record also has {format_value(record_id)}.",
        "Give turns or reruns of one case their own ids and a shared cluster. "
        "For two versions of a model, use compare.",
    )


def _is_name_list(cells: list[Any]) -> bool:
    try:
        return is_valid_string("".join(cells)) and max(map(len, cells)) <= MAX_NAME_CHARACTERS
    except TypeError:
        return False


def _to_floats(cells: Any) -> Floats:
    """Convert `cells`: null to NaN, a non-number to infinity. NumPy would accept "0.5" and True."""
    if not isinstance(cells, list):
        return np.asarray(cells, np.float64)
    try:
        numbers = msgspec.convert(cells, _FLOAT_LIST_TYPE)
    except msgspec.ValidationError, UnicodeEncodeError:
        numbers = list(map(_to_float, cells))
    return np.fromiter(numbers, np.float64, len(cells))


def _to_float(cell: object) -> float | None:
    try:
        return msgspec.convert(to_python_scalar(cell), float | None)
    except msgspec.ValidationError, UnicodeEncodeError:
        return math.inf


def _encode_categorical(cells: Any) -> CategoricalColumn:
    if isinstance(cells, CategoricalColumn):
        return cells
    code_by_value: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(code_by_value.__getitem__, cells), np.int64, len(cells))
    except TypeError:  # lists and dicts are unhashable, and every column rejects them
        hashable = [cell if isinstance(cell, str | int | float | None) else ... for cell in cells]
        return _encode_categorical(hashable)
    return CategoricalColumn(list(code_by_value), codes)


def _encode_binary(cells: Any) -> CategoricalColumn | None:
    """Use `cells` directly as codes if all are 0, 1, False or True. Otherwise return None."""
    try:
        codes = bytearray(cells)
    except TypeError, ValueError:
        return None
    if codes.strip(b"\0\1"):
        return None
    return CategoricalColumn((0, 1), np.frombuffer(codes, np.uint8))
