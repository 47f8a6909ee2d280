"""The error rate at every threshold, computed from cumulative counts in linear time."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thresholdtrace.engine.counting.cumulative_counts import (
    SELECTORS,
    CumulativeCounts,
    compute_cumulative_counts,
    split_rows_by_group,
)
from thresholdtrace.engine.counting.transitions import build_selection
from thresholdtrace_schemas.columns import Records
from thresholdtrace_schemas.results import Areas, LookUp, Selection
from thresholdtrace_schemas.types import Rule, to_exact_fraction

_MAX_REVERSED_AUROC = 0.45
_STANDARD_ERRORS = 3
_MIN_REVERSAL_RECORDS = 13
"""With fewer records, even an AUROC of 0 is within `_STANDARD_ERRORS` of 0.5."""
_SUBSAMPLE_ROWS = 2048


def build_selection_at(counts: CumulativeCounts, index: int) -> Selection:
    wrong, labelled = int(counts.wrong[index]), int(counts.labelled[index])
    label_counts = wrong, labelled - wrong, int(counts.answered[index]) - labelled
    return build_selection(float(counts.thresholds[index]), label_counts, counts.record_count)


def sample_points(counts: CumulativeCounts, max_points: int) -> list[Selection]:
    """Return the selections at evenly spaced indices, including the first and the last."""
    size = len(counts.thresholds)
    if size <= max_points:
        return [build_selection_at(counts, index) for index in range(size)]
    return [
        build_selection_at(counts, i * (size - 1) // (max_points - 1)) for i in range(max_points)
    ]


def iter_group_counts(records: Records, rule: Rule) -> Iterator[CumulativeCounts]:
    for rows in split_rows_by_group(records.group) if records.group else ():
        yield compute_cumulative_counts(records, rule, rows)


def _count_misranked_pairs(counts: CumulativeCounts) -> float:
    """Count the pairs in which a wrong record outranks a correct one. A tie counts as half."""
    wrong, correct = counts.wrong, counts.labelled - counts.wrong
    trapezoid_sum = float((np.diff(correct).astype(np.float64) * (wrong[1:] + wrong[:-1])).sum())
    return (trapezoid_sum + int(correct[0]) * int(wrong[0])) / 2


def detect_reversed_auroc(counts: CumulativeCounts) -> float | None:
    """Return the AUROC if wrong records significantly outrank correct ones (Mann-Whitney test)."""
    auroc, margin = _estimate_auroc(counts)
    return auroc if auroc < min(_MAX_REVERSED_AUROC, 0.5 - margin) else None


def detect_reversed_scores(records: Records, rule: Rule) -> float | None:
    """Return `detect_reversed_auroc`, without sorting every score if a subsample rules it out."""
    rule = SELECTORS[rule].inclusive_rule
    if records.count_records() < _MIN_REVERSAL_RECORDS:
        return None
    if records.repeats is None and (stride := len(records.score) // _SUBSAMPLE_ROWS) > 1:
        subsample_counts = compute_cumulative_counts(records, rule, slice(None, None, stride))
        auroc, margin = _estimate_auroc(subsample_counts)
        if auroc - margin > _MAX_REVERSED_AUROC:
            return None
    return detect_reversed_auroc(compute_cumulative_counts(records, rule))


def _estimate_auroc(counts: CumulativeCounts) -> tuple[float, float]:
    """Return the AUROC, and `_STANDARD_ERRORS` times its standard error under random ranking."""
    if not len(counts.wrong) or counts.wrong[-1] in (0, counts.labelled[-1]):
        return 0.5, math.inf
    labelled, wrong = int(counts.labelled[-1]), int(counts.wrong[-1])
    pair_count = wrong * (labelled - wrong)
    auroc = max(1 - _count_misranked_pairs(counts) / pair_count, 0.0)
    return auroc, _STANDARD_ERRORS * math.sqrt((labelled + 1) / (12 * pair_count))


class Curve:
    """Exact queries on error rates. Leading thresholds with no labelled record are skipped."""

    def __init__(self, counts: CumulativeCounts) -> None:
        self.counts = counts
        self._start = start = int(counts.labelled.searchsorted(1))
        self._wrong, self._labelled = counts.wrong[start:], counts.labelled[start:]
        self._rates = self._wrong / self._labelled
        # Keys sort as the rates do, and are equal only for equal rates. Floats suffice below 2**26
        # records; above that, keys are arbitrary-precision integers.
        self._has_integer_keys = counts.record_count >= 2**26
        self._keys: NDArray[Any] = self._rates
        if self._has_integer_keys:
            self._keys = self._compute_key(
                self._wrong.astype(object), self._labelled.astype(object)
            )
        self._suffix_minima = np.minimum.accumulate(self._keys[::-1])[::-1].copy()

    def find_largest_within(self, error_rates: Sequence[float]) -> list[LookUp]:
        return [
            self._build_lookup(target, self.find_last_within(to_exact_fraction(target)))
            for target in error_rates
        ]

    def find_smallest_covering(self, coverages: Sequence[float]) -> list[LookUp]:
        return [
            self._build_lookup(target, self._find_first_covering(target)) for target in coverages
        ]

    def find_worst_reversal(self, min_coverage: float) -> tuple[float, float] | None:
        """Return (looser, stricter) thresholds of the largest rise. Ties go to higher coverage."""
        first = max(self._find_first_covering(min_coverage) - self._start, 0)
        keys, minima = self._keys[first:], self._suffix_minima[first:]
        rises = keys - minima
        max_rise = rises.max(initial=0)
        if not max_rise:
            return None
        # Rounding can misorder rises within `tolerance`, so those are compared as exact fractions.
        tolerance = 2 if self._has_integer_keys else 2**-50
        indices = np.flatnonzero((rises >= max_rise - tolerance) & (rises > 0))
        is_distinct = (np.diff(keys[indices]) != 0) | (np.diff(minima[indices]) != 0)
        indices = indices[np.append(is_distinct, True)]
        looser_indices = self._suffix_minima.searchsorted(minima[indices], "right") - 1
        pairs = zip(looser_indices.tolist(), (indices + first).tolist(), strict=True)
        _, looser, stricter = max(
            (self._get_exact_rate(stricter) - self._get_exact_rate(looser), looser, stricter)
            for looser, stricter in pairs
        )
        thresholds = self.counts.thresholds[self._start :]
        return float(thresholds[looser]), float(thresholds[stricter])

    def compute_areas(self) -> Areas:
        """Return the areas over scored, labelled records. A tie is one step of each curve."""
        if not len(self._labelled):
            return {"aurc": None, "excess_aurc": None, "augrc": None, "auroc": None}
        count, wrong = int(self._labelled[-1]), int(self._wrong[-1])
        correct = count - wrong
        increments = np.diff(self._labelled, prepend=0).astype(np.float64)
        aurc = float((increments * self._rates).sum()) / count
        optimal_aurc = (wrong - correct * _sum_reciprocals(correct, count)) / count
        misranked = _count_misranked_pairs(self.counts)
        return {
            "aurc": aurc,
            "excess_aurc": max(aurc - optimal_aurc, 0.0),
            "augrc": (misranked + wrong * wrong / 2) / (count * count),
            "auroc": max(1 - misranked / (correct * wrong), 0.0) if correct and wrong else None,
        }

    def _compute_key(self, wrong: Any, labelled: Any) -> Any:
        return (wrong << 210) // labelled if self._has_integer_keys else wrong / labelled

    def _get_exact_rate(self, index: int) -> Fraction:
        return Fraction(int(self._wrong[index]), int(self._labelled[index]))

    def find_last_within(self, limit: Fraction) -> int:
        """Return the index of the largest selection whose error rate is at most `limit`, or -1."""
        key = self._compute_key(limit.numerator, limit.denominator)
        index = int(self._suffix_minima.searchsorted(key, "right")) - 1
        if index >= 0 and self._get_exact_rate(index) > limit:  # same key, but just above `limit`
            index = int(self._suffix_minima.searchsorted(key, "left")) - 1
        return index + self._start if index >= 0 else -1

    def _find_first_covering(self, coverage: float) -> int:
        min_answered = math.ceil(to_exact_fraction(coverage) * self.counts.record_count)
        return int(self.counts.answered.searchsorted(min_answered))

    def _build_lookup(self, target: float, index: int) -> LookUp:
        is_in_range = 0 <= index < len(self.counts.thresholds)
        selection = build_selection_at(self.counts, index) if is_in_range else None
        return {"target": target, "selection": selection}


def _sum_reciprocals(start: int, end: int) -> float:
    """Sum 1/i for start < i <= end: directly up to 1000, then by the asymptotic series."""
    middle = min(max(start, 1000), end)
    head = float((1 / np.arange(start + 1, middle + 1)).sum())
    a, b = 1 / middle, 1 / end
    return head + math.log1p((end - middle) * a) + (b - a) / 2 + (a**2 - b**2) / 12
