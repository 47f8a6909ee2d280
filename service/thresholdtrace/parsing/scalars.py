"""Parses a string by field type. Unparseable text is returned unchanged for the field to reject."""

import re
from typing import Any

from thresholdtrace.parsing.json_text import mark_duplicate_keys
from thresholdtrace.parsing.numbers import (
    parse_number,
    parse_number_list,
    parse_number_or_percentage,
)
from thresholdtrace_schemas.errors import ErrorDetail, format_expected
from thresholdtrace_schemas.fields import Boolean, Float, NumberList, StrictField, ThresholdField
from thresholdtrace_schemas.policy import LimitSelection

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_NULL_LITERALS = ("off", "null", "~")


def parse_scalar(field: StrictField, text: str) -> Any:
    match field:
        case Float():
            return parse_number(text)
        case Boolean():
            return _BOOLEANS.get(text.strip().lower(), text)
        case LimitSelection():
            return _BOOLEANS.get(text.strip().lower(), re.findall(r"[^\s,\[\]\"']+", text))
        case ThresholdField():
            return _parse_table(text) if "=" in text else parse_number_or_percentage(text)
        case NumberList():
            return parse_number_list(text)
    return text


def parse_table_entry(text: str) -> float | str | None:
    return None if text.strip().lower() in _NULL_LITERALS else parse_number_or_percentage(text)


def _parse_table(text: str) -> dict[str, Any]:
    """Parse a table like `default=0.8,tr=0.9,fi=off`. A name with a comma requires JSON instead."""
    entries = []
    # Do not split at a comma followed only by digits: it is a decimal comma, rejected below.
    for entry in re.split(r"[;\n]|,(?!\d+%?\s*(?:[,;\n]|$))", text.strip()):
        name, separator, value = entry.rpartition("=")
        if not separator or "=" in name:
            expected = "a table such as default=0.8,tr=0.9,fi=off, with a comma between entries"
            raise ErrorDetail("bad_table", format_expected(expected, entry)).to_validation_error()
        entries.append((name.strip(), parse_table_entry(value)))
    return mark_duplicate_keys(entries)
