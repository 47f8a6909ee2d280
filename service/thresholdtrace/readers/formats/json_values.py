"""Decode JSON that may contain NaN, Infinity or lone surrogates, and locate syntax errors."""

import json
import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Raw

from thresholdtrace.parsing.json_text import DistinctKey, replace_nonstandard_tokens
from thresholdtrace.readers.raw_table import build_error
from thresholdtrace_schemas.errors import InvalidInput, format_value

_NON_FINITE_TOKENS = {b"NaN": b"null", b"Infinity": b"1e999", b"-Infinity": b"-1e999"}
_DEEP_NESTING = re.compile(rb'(?:\[\s*+|\{\s*+"[^"]*+"\s*+:\s*+){1000}')
_DECODER, _OVERFLOW_DECODER = msgspec.json.Decoder(), msgspec.json.Decoder(float_hook=float)
_SHALLOW_DECODER = msgspec.json.Decoder(list[Raw] | dict[str, Raw])
_DOCUMENT_DECODER = msgspec.json.Decoder(list[Raw] | dict[DistinctKey, Raw], dec_hook=DistinctKey)


class MultipleValuesError(Exception):
    """The text continues after its first value, as JSON Lines does."""


def decode_document(data: bytes) -> Any:
    """Return the top-level list or object, with syntax-checked but undecoded `Raw` values."""
    document = _decode_with_repair(_DOCUMENT_DECODER.decode, data, line_offset=0)
    if isinstance(document, list):
        return document
    fields: dict[str, Raw] = {}
    for key, value in document.items():
        if key.name in fields and is_container(fields[key.name]):  # it may contain records
            problem = f"The document has the key {format_value(key.name)} twice."
            raise build_error("repeated_key", problem, "Merge the two, or remove one.")
        fields[key.name] = value
    return fields


def decode_container(raw: Raw) -> Any:
    """Decode one level of `raw`, or return None if it is neither a list nor an object."""
    return _SHALLOW_DECODER.decode(raw) if is_container(raw) else None


def is_container(raw: Raw) -> bool:
    return memoryview(raw)[0] in b"[{"


def decode_lines(data: bytes, line_offset: int = 0) -> list[Any]:
    values: list[Any] = _decode_with_repair(_decode_lines, data, line_offset)
    return values


def _decode_lines(data: Any) -> list[Any]:
    try:
        return _DECODER.decode_lines(data)
    except msgspec.ValidationError:  # a number overflows float64, so decode it as infinity
        return _OVERFLOW_DECODER.decode_lines(data)


def _decode_with_repair(
    decode: Callable[[Any], Any], data: Any, line_offset: int, is_repaired: bool = False
) -> Any:
    """Return `decode(data)`. On failure, replace NaN, Infinity and lone surrogates and retry."""
    try:
        return decode(data)
    except ValueError as error:
        if "trailing characters" in str(error):
            raise MultipleValuesError from None
        if is_repaired:
            raise _build_syntax_error(error, data, line_offset) from None
    repaired = replace_nonstandard_tokens(data, _repair_token)
    return _decode_with_repair(decode, repaired, line_offset, is_repaired=True)


def _repair_token(token: bytes) -> bytes:
    """Return `token` as valid JSON. Lone surrogates are escaped, so distinct strings stay so."""
    try:
        return _NON_FINITE_TOKENS.get(token) or msgspec.json.encode(
            json.loads(token).encode(errors="backslashreplace").decode()
        )
    except ValueError:
        return token


def _build_syntax_error(error: ValueError, data: bytes, line_offset: int) -> InvalidInput:
    offset = re.search(r"\(byte (\d+)\)", str(error))
    if not offset and _DEEP_NESTING.search(data):
        raise RecursionError  # the decoder's own depth limit depends on the stack size
    if not offset and "truncated" not in str(error):
        return build_error("not_json", "An integer in the JSON has too many digits.")
    row = line_offset + data.count(b"\n", 0, int(offset[1]) if offset else len(data) - 1) + 1
    cause = str(error).removeprefix("JSON is malformed: ").split(" (byte")[0].lower()
    remedy = "Correct it, and remove any comment." if offset else "Fetch the whole file again."
    return build_error("not_json", f"Row {row} is not JSON: {cause}.", remedy)
