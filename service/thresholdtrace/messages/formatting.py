"""Formats numbers and names for use in sentences. Every displayed digit is accurate."""

from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache

from thresholdtrace_schemas.results import Tally
from thresholdtrace_schemas.types import DEFAULT_GROUP_KEY, Threshold

UNDEFINED = "undefined"

_MAX_DIGITS = 34  # two rates of at most 10**15 records differ by at least 10**-30
_MAX_FLOAT_COUNT = 2**26
_MAX_TABLE_ENTRIES = 4


def format_percent(rate: float | Fraction, *other_rates: float | Fraction) -> str:
    """Format `rate` with enough digits to differ from `other_rates`, 0% and 100%."""
    return format_percents(rate, *other_rates)[0]


def format_percents(*rates: float | Fraction) -> list[str]:
    """Format `rates` to two or more decimals, so that unequal rates, 0% and 100% all differ."""
    return [text.rstrip("0").rstrip(".") + "%" for text in format_hundredths(*rates)]


def format_hundredths(*rates: float | Fraction, min_digits: int = 2) -> list[str]:
    """Format `rates` like `format_percents`, but with trailing zeros and without the % sign."""
    distinct_count = len({*rates, 0, 1})
    numbers = [rate if type(rate) is float else _to_decimal(rate) for rate in (*rates, 0.0, 1.0)]
    for digits in range(min_digits, _MAX_DIGITS):
        texts = [f"{number:z.{digits}%}"[:-1] for number in numbers]
        if len(set(texts)) == distinct_count:
            break
    return texts[:-2]


def _to_decimal(rate: float | Fraction) -> Decimal:
    return Context(prec=50).divide(*rate.as_integer_ratio())


def compute_exact_rates(*tallies: Tally) -> list[float | Fraction]:
    """Return the defined error rates: fractions if the counts are too large for distinct floats."""
    if max([tally["count"] for tally in tallies]) < _MAX_FLOAT_COUNT:
        return [tally["wrong"] / tally["count"] for tally in tallies if tally["count"]]
    return [Fraction(tally["wrong"], tally["count"]) for tally in tallies if tally["count"]]


def format_rates(*tallies: Tally) -> list[str]:
    """Format the error rates of `tallies` with enough digits to distinguish unequal rates."""
    texts = iter(format_percents(*compute_exact_rates(*tallies)))
    return [next(texts) if tally["count"] else UNDEFINED for tally in tallies]


@lru_cache(16)  # a gate repeats its few limits in thousands of checks
def format_exact_percent(rate: float) -> str:
    """Format `rate` as a percentage without rounding: 0.055 becomes 5.5%."""
    return f"{Decimal(repr(rate)).scaleb(2):f}%"


def format_percentage_points(percentage: str) -> str:
    """Format `percentage` as a difference of rates: 1.5% becomes 1.5 points."""
    number = percentage.removesuffix("%")
    return f"{number} point" if number in ("1", "-1") else f"{number} points"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_estimate(count: int, noun: str) -> str:
    """Format an estimated `count`, which can be arbitrarily large."""
    return f"about {format_count(count, noun)}" if count <= 10**15 else f"more than 10^15 {noun}s"


def format_list(names: list[str], max_count: int = 5) -> str:
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix


def format_group_name(name: str | None) -> str:
    return "(no group)" if name is None else f'"{name}"'


def format_threshold(threshold: Threshold | None) -> str:
    """Format `threshold` unrounded, so that it can be copied. A long table shows only its size."""
    if not isinstance(threshold, dict):
        return "off" if threshold is None else repr(threshold)
    if len(threshold) > _MAX_TABLE_ENTRIES:
        groups = format_count(len(threshold) - (DEFAULT_GROUP_KEY in threshold), "group")
        return f"a table for {groups}"
    return ", ".join(f"{name} {format_threshold(value)}" for name, value in threshold.items())
