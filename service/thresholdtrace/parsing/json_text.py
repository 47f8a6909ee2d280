"""Parses JSON with the nonstandard tokens that encoders emit: NaN, Infinity and lone surrogates."""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from thresholdtrace_schemas.errors import DUPLICATE_KEY

_SURROGATE = rb"\\u[dD][89a-fA-F][0-9a-fA-F]{2}"
_SURROGATE_PAIR = rb"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_VALID_STRING = rb'"(?:[^"\\]++|%b|(?!%b)\\.)*+"' % (_SURROGATE_PAIR, _SURROGATE)
# One match skips all standard JSON, so the number of matches equals that of nonstandard tokens.
_NEXT_NONSTANDARD_TOKEN = re.compile(
    rb'(?:[^"NI-]++|%b|-(?!I))*+(NaN|-?Infinity|"(?:[^"\\]++|\\.)*+")' % _VALID_STRING, re.DOTALL
)


class InvalidJson(ValueError):
    """The data is not valid JSON. The message gives the reason and, if known, the position."""


class DistinctKey:
    """A dict key for msgspec that compares by identity, so that duplicate keys are preserved."""

    def __init__(self, _: type, name: str) -> None:
        self.name = name


def replace_nonstandard_tokens(data: bytes, replace: Callable[[bytes], bytes]) -> bytearray:
    """Return `data` with `replace` applied to each NaN, Infinity and lone-surrogate string."""
    output, view, start = bytearray(), memoryview(data), 0
    while match := _NEXT_NONSTANDARD_TOKEN.match(data, start):
        output += view[start : match.start(1)]
        output += replace(match[1])
        start = match.end()
    output += view[start:]
    return output


def parse_json(data: bytes, last_key_wins: bool = False) -> Any:
    """Parse a small document. A duplicate key maps to `DUPLICATE_KEY` unless `last_key_wins`."""
    try:
        return json.loads(data, object_pairs_hook=None if last_key_wins else mark_duplicate_keys)
    except json.JSONDecodeError as error:
        raise InvalidJson(f"{error.msg}: line {error.lineno}, column {error.colno}.") from None
    except UnicodeDecodeError as error:
        raise InvalidJson(f"Byte {error.start:,} is not UTF-8.") from None
    except ValueError, RecursionError:
        reason = "It is nested too deeply, or holds a number with too many digits."
        raise InvalidJson(reason) from None


def mark_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key_counts = Counter(key for key, _ in pairs)
        mapping |= {key: DUPLICATE_KEY for key, count in key_counts.items() if count > 1}
    return mapping
