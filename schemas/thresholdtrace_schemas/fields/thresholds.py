"""A threshold is a number, or a table with a number for each group."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

from marshmallow import ValidationError

from thresholdtrace_schemas.errors import ErrorDetail, format_expected, format_value
from thresholdtrace_schemas.fields.base import JsonSchema, StrictField, load_entries
from thresholdtrace_schemas.fields.lists import NumberList
from thresholdtrace_schemas.fields.scalars import Float, is_valid_string
from thresholdtrace_schemas.size_limits import MAX_ITEMS, MAX_NAME_CHARACTERS, MAX_TABLE_ENTRIES

_NUMBER = Float()
_ENTRY = Float(allow_none=True)
_ENTRY.expected = "a finite number, or null (as text, off) to switch the group off"


class ThresholdField(StrictField):
    expected = "a finite number, or a table of thresholds by group"
    metavar = "THRESHOLD"

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(value, Mapping):
            _validate_group_names(value)
            return load_entries(_ENTRY, value.items())
        try:
            return _NUMBER.deserialize(value)
        except ValidationError:
            raise self.build_error(value) from None

    def to_json_schema(self) -> JsonSchema:
        table = {
            "type": "object",
            "additionalProperties": {"type": ["number", "null"]},
            "minProperties": 1,
            "maxProperties": MAX_TABLE_ENTRIES,
        }
        return {"anyOf": [{"type": "number"}, table]}


class ThresholdList(NumberList):
    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(description, ThresholdField(), **options)
        self.expected = f"a list of {self.min_length} to {MAX_ITEMS:,} numbers or tables"


def _validate_group_names(table: Mapping[Any, Any]) -> None:
    if not 0 < len(table) <= MAX_TABLE_ENTRIES:
        problem = f"Expected a table of 1 to {MAX_TABLE_ENTRIES:,} entries; got {len(table):,}."
        raise ErrorDetail("bad_table", problem).to_validation_error()
    seen = set()
    for name in table:
        if not is_valid_string(name) or len(name) > MAX_NAME_CHARACTERS:
            expected = f"a group's name, as text of at most {MAX_NAME_CHARACTERS} characters"
            problem = format_expected(expected, name)
            raise ErrorDetail("bad_table", problem, path=(name,)).to_validation_error()
        if (normalized := normalize("NFC", name)) in seen:
            problem = (
                f"{format_value(name)} is in the table twice, with its accents encoded differently."
            )
            detail = ErrorDetail("bad_table", problem, "Remove one.", path=(name,))
            raise detail.to_validation_error()
        seen.add(normalized)
