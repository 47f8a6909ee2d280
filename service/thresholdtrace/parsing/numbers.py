"""Parses numbers, percentages, ranges and lists of them from user input."""

import math
import re
from decimal import Decimal
from fractions import Fraction

from thresholdtrace_schemas.errors import ErrorDetail, format_expected, format_value
from thresholdtrace_schemas.size_limits import MAX_ITEMS

_DECIMAL = re.compile(r"[-+]?([0-9]{1,400}(\.[0-9]{0,400})?|\.[0-9]{1,400})([eE][-+]?[0-9]{1,3})?")
_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
_IGNORED_WHITESPACE = re.compile(r"\s+(?=[:%])|(?<=:)\s+")
_COMMA_BETWEEN_DIGITS = re.compile(r"\d,\d")
_DECIMAL_COMMA_PATTERN = re.compile(
    r";|(?<![,\s])\s+[^,\s]"  # something else separates the numbers
    r"|,0\d"  # 0,05
    r"|\b0,\d+[,:]0,\d"  # 0,8,0,9
    r"|\b0,\d+%?,\s|,\s+-?0,\d"  # 0,9, 1
    r"|^(-?\d+,\d+%?,\s+)+-?\d+,\d+%?$"  # 17,5, 18,5
)


def parse_number(text: str) -> float | str:
    """Return `text` as a float, or unchanged for its field to reject if it is not a number."""
    return float(text) if _DECIMAL.fullmatch(text.strip()) else text


def parse_number_or_percentage(text: str) -> float | str:
    """Parse `text` like `parse_number`, but also accept a percentage: 80.1% is exactly 0.801."""
    digits = text.strip().removesuffix("%").strip()
    if "%" in text and _DECIMAL.fullmatch(digits):
        return float(Decimal(digits).scaleb(-2))
    if re.fullmatch(r"[-+]?\d+,\d+", digits):
        raise _build_decimal_comma_error(text)
    return parse_number(text)


def parse_number_list(text: str, min_count: int = 1) -> list[float | str]:
    """Parse numbers and `start:end:step` ranges, separated by commas, semicolons or spaces.

    "0,9" is rejected as ambiguous, unless `min_count` rules out that it is one number.
    """
    text = _IGNORED_WHITESPACE.sub("", text.strip())
    if min_count < 2 and re.fullmatch(r"[-+]?0,\d+%?", text):
        raise _build_decimal_comma_error(text)
    if (
        "." not in text
        and _COMMA_BETWEEN_DIGITS.search(text)
        and _DECIMAL_COMMA_PATTERN.search(text)
    ):
        raise _build_decimal_comma_error(text)
    numbers: list[float | str] = []
    for token in _SEPARATOR.split(text, MAX_ITEMS) if text else ():
        numbers += _parse_range(token) if ":" in token else [parse_number_or_percentage(token)]
        if len(numbers) > MAX_ITEMS:
            problem = f"Expected at most {MAX_ITEMS:,} numbers; got more."
            raise ErrorDetail("bad_value", problem).to_validation_error()
    return numbers


def _build_decimal_comma_error(text: str) -> Exception:
    problem = f"{format_value(text)} seems to have a decimal comma."
    remedy = "Write numbers with a decimal point, as in 0.8 or 0.0."
    return ErrorDetail("decimal_comma", problem, remedy).to_validation_error()


def _parse_range(text: str) -> list[float]:
    """Expand `start:end:step` in exact arithmetic. The end is included if a step reaches it."""

    def build_error(expected: str) -> Exception:
        return ErrorDetail("bad_range", format_expected(expected, text)).to_validation_error()

    parts = list(map(parse_number_or_percentage, text.split(":", 3)))
    if len(parts) != 3 or not all(isinstance(p, float) and math.isfinite(p) for p in parts):
        raise build_error("a range as start:end:step, like 0.5:0.95:0.05")
    start, end, step = (Fraction(repr(part)) for part in parts)
    if step == 0 or (end - start) / step < 0:
        raise build_error("a range whose step leads from its start to its end")
    step_count = (end - start) // step
    if step_count >= MAX_ITEMS:
        raise build_error(f"a range of at most {MAX_ITEMS:,} numbers")
    return [float(start + index * step) for index in range(step_count + 1)]
