"""Number formatting for a report's tables and headings."""

import re
from collections.abc import Sequence

from thresholdtrace.messages.formatting import (
    UNDEFINED,
    compute_exact_rates,
    format_hundredths,
    format_percent,
    format_threshold,
)
from thresholdtrace_schemas.results import Selection, Step, Tally

_SHORT_DECIMAL = re.compile(r"(-?\d+)\.(\d{1,4})")


def format_rate_column(*cells: Sequence[Tally]) -> list[list[str]]:
    """Format error rates with one precision that distinguishes unequal rates within each cell."""
    cell_rates = [compute_exact_rates(*tallies) for tallies in cells]
    digits = max(
        (len(text.partition(".")[2]) for rates in cell_rates for text in format_hundredths(*rates)),
        default=2,
    )
    cell_texts = [format_hundredths(*rates, min_digits=digits) for rates in cell_rates]
    precision = max(
        (len(text.rstrip("0").partition(".")[2]) for texts in cell_texts for text in texts),
        default=0,
    )

    def format_cell(tallies: Sequence[Tally], texts: list[str]) -> list[str]:
        trimmed = (text[: text.index(".") + 1 + precision].rstrip(".") + "%" for text in texts)
        return [next(trimmed) if tally["count"] else UNDEFINED for tally in tallies]

    return list(map(format_cell, cells, cell_texts, strict=True))


def format_coverage(coverage: float) -> str:
    """Format `coverage` with one decimal, or more if it would otherwise round to 0% or 100%."""
    text = f"{coverage:.1%}"
    return format_percent(coverage) if text in ("0.0%", "100.0%") and 0 < coverage < 1 else text


def format_thresholds(*selections: Selection) -> list[str]:
    """Format thresholds without rounding, padding short decimals: 0.9 next to 0.99 is 0.90."""
    texts = [format_threshold(selection["threshold"]) for selection in selections]
    matches = list(map(_SHORT_DECIMAL.fullmatch, texts))
    digits = max((len(match[2]) for match in matches if match), default=0)
    return [
        f"{match[1]}.{match[2]:0<{digits}}" if match else text
        for text, match in zip(texts, matches, strict=True)
    ]


def count_answered(selection: Selection, record_count: int) -> int:
    """Count all answers in `selection`. Its `count` field excludes the unlabelled ones."""
    return max(round(selection["coverage"] * record_count), selection["count"])


def has_unlabelled(transition: Step, record_count: int) -> bool:
    selections = transition["before"], transition["after"]
    return any(
        count_answered(selection, record_count) > selection["count"] for selection in selections
    )


def has_threshold_table(transition: Step) -> bool:
    selections = transition["before"], transition["after"]
    return any(isinstance(selection["threshold"], dict) for selection in selections)


def format_group_label(name: str | None) -> str:
    return "(no group)" if name is None else name
