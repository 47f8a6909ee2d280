"""Parses flags and form fields. Each has a list of byte strings, which may be file contents."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from marshmallow import ValidationError

from thresholdtrace.parsing.json_text import InvalidJson, parse_json
from thresholdtrace.parsing.numbers import parse_number, parse_number_list
from thresholdtrace.parsing.scalars import parse_scalar
from thresholdtrace_schemas.claim import Claim
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, flatten_errors
from thresholdtrace_schemas.fields import (
    Nested,
    StrictField,
    StringList,
    ThresholdField,
    ThresholdList,
)
lazy from thresholdtrace.parsing.yaml_documents import decode_document  # PyYAML takes 20 ms to load

_MAX_POLICY_BYTES = 65_536
_MAX_THRESHOLD_BYTES = 2**22
_DOCUMENT_PATTERN = re.compile(r"\A\s*[{\[#]|^---|^[^:\n]+:(\s[^:\n]*)?(#.*)?$", re.MULTILINE)
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"


def parse_arguments(
    fields: Mapping[str, StrictField], arguments: Mapping[str, Sequence[bytes]]
) -> dict[str, Any]:
    """Parse `arguments` by their `fields`. Unknown names are kept for the schema to reject."""
    values, messages = {}, {}
    for name, raw_values in arguments.items():
        try:
            values[name] = _parse_argument(fields[name], raw_values) if name in fields else True
        except ValidationError as error:
            messages[name] = error.messages
        except InvalidJson as error:
            messages[name] = [ErrorDetail("bad_document", f"Expected JSON. {error}")]
        except UnicodeDecodeError as error:
            problem = f"Expected UTF-8 text; byte {error.start:,} is not."
            messages[name] = [ErrorDetail("bad_value", problem)]
    if messages:
        raise InvalidInput(flatten_errors(messages))
    return values


def is_threshold_path(threshold: str) -> bool:
    """Return whether `threshold` is the path of a threshold file. A number is never a path."""
    if isinstance(parse_number(threshold), float):
        return False
    is_file = os.path.isfile(threshold)  # noqa: PTH113 - a long table must not raise
    return is_file or threshold.lower().endswith((".json", ".yaml", ".yml"))


def _parse_argument(field: StrictField, raw_values: Sequence[bytes]) -> Any:
    if isinstance(field, StringList):
        return [data.decode() for data in raw_values]
    if isinstance(field, ThresholdList):
        if all(re.fullmatch(rb"0,\d+", data) for data in raw_values):
            raw_values = [b" ".join(raw_values)]  # joined, they are detected as decimal commas
        return [threshold for data in raw_values for threshold in _parse_thresholds(field, data)]
    if len(raw_values) > 1:
        problem = f"Expected this once; got it {len(raw_values)} times."
        raise ErrorDetail("repeated", problem).to_validation_error()
    data = raw_values[0]
    if isinstance(field, Claim):
        return parse_json(data)
    if isinstance(field, Nested):
        return _parse_document(field, data, _MAX_POLICY_BYTES)
    if isinstance(field, ThresholdField) and _is_document(data):
        return _parse_document(field, data, _MAX_THRESHOLD_BYTES)
    return parse_scalar(field, data.decode())


def _parse_thresholds(field: ThresholdList, data: bytes) -> list[Any]:
    if _is_document(data):
        document_field = field if data.lstrip().startswith(b"[") else field.inner
        document = _parse_document(document_field, data, _MAX_THRESHOLD_BYTES)
        return document if isinstance(document, list) else [document]
    if b"=" in data:
        return [parse_scalar(field.inner, data.decode())]
    return parse_number_list(data.decode(), min_count=2)


def _is_document(data: bytes) -> bool:
    return data.startswith(_BYTE_ORDER_MARKS) or bool(
        _DOCUMENT_PATTERN.search(data[:4096].decode(errors="ignore"))
    )


def _parse_document(field: StrictField, data: bytes, max_bytes: int) -> Any:
    if len(data) > max_bytes:
        problem = f"Expected at most {max_bytes:,} bytes; got {len(data):,}."
        raise ErrorDetail("too_large", problem).to_validation_error()
    return decode_document(field, data)
