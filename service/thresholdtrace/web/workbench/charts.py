"""Data for the workbench's charts: the score histogram, and error rate against coverage."""

import sys
from decimal import Decimal
from itertools import pairwise
from math import ceil, floor
from typing import TypedDict

import numpy as np

from thresholdtrace.engine.counting.cumulative_counts import (
    SELECTORS,
    CumulativeCounts,
    count_by_cell,
)
from thresholdtrace.engine.counting.curve import Curve, build_selection_at, sample_points
from thresholdtrace.messages.formatting import format_rates
from thresholdtrace.reports.formatting import format_coverage
from thresholdtrace_schemas.columns import Integers
from thresholdtrace_schemas.results import Selection
from thresholdtrace_schemas.types import Rule

_MAX_BINS = 50
# Relative to the magnitude of the scores. Floats could not resolve much narrower bins.
_MIN_RELATIVE_RANGE = Decimal("1e-9")
# Below this coverage a few records dominate the rate, so the y axis and reversals ignore it.
_MIN_COVERAGE = 0.05


class Scale(TypedDict):
    """The score axis, in round decimal numbers."""

    bin_edges: list[float]
    """Equally spaced."""
    step: float
    """The increment of a dragged threshold. It divides the bin width."""
    default_thresholds: tuple[float, float]
    """They select all records and about half of the records."""


class Reversal(TypedDict):
    coverages: tuple[float, float]
    explanation: str


class Charts(TypedDict):
    histogram: list[list[int]]
    """Indexed by [label, bin]."""
    points: list[Selection]
    """Strictest first."""
    max_error_rate: float
    reversal_indexes: list[int]
    """The points whose error rate exceeds that of the next, looser point."""
    largest_reversal: Reversal | None


def compute_scale(counts: CumulativeCounts, rule: Rule, is_audit: bool) -> Scale:
    low, high = sorted(map(_to_decimal, counts.thresholds[[0, -1]]))
    magnitude = max(abs(low), abs(high)) or Decimal(1)
    if high - low < magnitude * _MIN_RELATIVE_RANGE:
        low, high = low - magnitude / 10, high + magnitude / 10
    step = Decimal(1).scaleb(((high - low) / _MAX_BINS).adjusted())
    width = next(step * steps for steps in (1, 2, 5, 10) if step * steps * _MAX_BINS >= high - low)
    edge_indexes = range(floor(low / width), ceil(high / width) + 1)
    edges = [_to_float(index * width) for index in edge_indexes]
    usable_counts = counts if is_audit else _truncate_at_unlabelled(counts)
    last_index = max(len(usable_counts.answered) - 1, 0)
    median_index = counts.answered.searchsorted(counts.answered[last_index] / 2)
    loosest, median = map(_to_decimal, counts.thresholds[[last_index, median_index]])
    if last_index == len(counts.answered) - 1:  # otherwise rounding could select unlabelled records
        round_looser = floor if SELECTORS[rule].loosening_sign < 0 else ceil
        loosest, median = (round_looser(score / step) * step for score in (loosest, median))
    defaults = _to_float(loosest), _to_float(median)
    return {"bin_edges": edges, "step": float(step), "default_thresholds": defaults}


def build_charts(
    counts: CumulativeCounts, scale: Scale, rule: Rule, is_audit: bool, max_points: int
) -> Charts:
    usable_counts = counts if is_audit else _truncate_at_unlabelled(counts)
    points = [point for point in sample_points(usable_counts, max_points) if point["count"]]
    stable_points = [point for point in points if point["coverage"] >= _MIN_COVERAGE] or points
    return {
        "histogram": _compute_histogram(counts, scale, rule),
        "points": points,
        "max_error_rate": max((point["error_rate"] or 0 for point in stable_points), default=0),
        "reversal_indexes": [
            index
            for index, (strict, loose) in enumerate(pairwise(points))
            if strict["wrong"] * loose["count"] > loose["wrong"] * strict["count"]
        ],
        "largest_reversal": _find_largest_reversal(usable_counts),
    }


def count_by_score(counts: CumulativeCounts) -> Integers:
    """Return the number of records at each distinct score, indexed by [label, score]."""
    by_label = counts.wrong, counts.labelled - counts.wrong, counts.answered - counts.labelled
    return np.diff(by_label, prepend=0)


def _to_decimal(score: float) -> Decimal:
    return Decimal(repr(float(score)))


def _to_float(number: Decimal) -> float:
    return min(max(float(number), -sys.float_info.max), sys.float_info.max)


def _compute_histogram(counts: CumulativeCounts, scale: Scale, rule: Rule) -> list[list[int]]:
    inner_edges, selector = np.array(scale["bin_edges"][1:-1]), SELECTORS[rule]
    # A score equal to an edge goes to the side where a threshold at that edge would put it.
    uses_upper_bin = (selector.inclusive_rule == rule) == (selector.loosening_sign < 0)
    bins = inner_edges.searchsorted(counts.thresholds, "right" if uses_upper_bin else "left")
    bin_count = len(inner_edges) + 1
    return [count_by_cell(bins, bin_count, row).tolist() for row in count_by_score(counts)]


def _truncate_at_unlabelled(counts: CumulativeCounts) -> CumulativeCounts:
    """Drop the thresholds that select an unlabelled record, whose error rates are unreliable."""
    end = np.count_nonzero(counts.answered == counts.labelled)
    thresholds, answered, labelled, wrong, total = counts
    return CumulativeCounts(thresholds[:end], answered[:end], labelled[:end], wrong[:end], total)


def _find_largest_reversal(counts: CumulativeCounts) -> Reversal | None:
    if not (thresholds := Curve(counts).find_worst_reversal(_MIN_COVERAGE)):
        return None
    indexes = (int((counts.thresholds == threshold).argmax()) for threshold in thresholds)
    loose, strict = (build_selection_at(counts, index) for index in indexes)
    loose_rate, strict_rate = format_rates(loose, strict)
    explanation = (
        f"The largest reversal is shaded: answering {format_coverage(strict['coverage'])} "
        f"in place of {format_coverage(loose['coverage'])} "
        f"raises the error rate from {loose_rate} to {strict_rate}."
    )
    return {"coverages": (strict["coverage"], loose["coverage"]), "explanation": explanation}
