"""Dataset statistics, and checks for thresholds that do not match the scores."""

import math
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np

from thresholdtrace.engine.counting.cumulative_counts import SELECTORS, Indices, assign_buckets
from thresholdtrace.engine.counting.selections import Selections
from thresholdtrace_schemas.columns import Floats, Integers, Records
from thresholdtrace_schemas.results import Dataset
from thresholdtrace_schemas.types import UNLABELLED

_MAX_PROBABILITY = 1.001  # allows for rounding


class ScaleMismatch(NamedTuple):
    thresholds: Literal["below", "above", "shares"]
    """All are below the scores, above them, or in [0, 1] while most scores are above 1."""
    min_score: float
    max_score: float


class NearMiss(NamedTuple):
    """Records that `threshold` excludes although their scores equal it in float32."""

    record_count: int
    score: float
    threshold: float


def summarize_dataset(records: Records) -> Dataset:
    """Return counts, including `repeats`, and the score range, which is None without scores."""
    min_score, max_score = _compute_score_range(records)
    return {
        "records": records.count_records(),
        "unscored": records.count_records(np.isnan(records.score)),
        "unlabelled": records.count_records(records.label == UNLABELLED),
        "min_score": None if math.isnan(min_score) else min_score,
        "max_score": None if math.isnan(max_score) else max_score,
        "fingerprint": records.fingerprint,
    }


def find_similar_groups(records: Records) -> list[str]:
    """Return the group names that differ from another only in case or surrounding whitespace."""
    names = [name for name in records.group.values if name is not None] if records.group else []
    keys = [name.strip().casefold() for name in names]
    counts = Counter(keys)
    return [name for name, key in zip(names, keys, strict=True) if counts[key] > 1]


def _compute_score_range(records: Records) -> tuple[float, float]:
    return float(np.fmin.reduce(records.score)), float(np.fmax.reduce(records.score))


def detect_scale_mismatch(selections: Selections) -> ScaleMismatch | None:
    thresholds = [value for value in selections.cuts.ravel().tolist() if math.isfinite(value)]
    if not thresholds:
        return None
    min_threshold, max_threshold, records = min(thresholds), max(thresholds), selections.records
    min_score, max_score = _compute_score_range(records)
    if min_threshold >= 0 and max_threshold <= 1 and max_score > _MAX_PROBABILITY:
        above_count = records.count_records(records.score > _MAX_PROBABILITY)
        if above_count > records.count_records(records.score <= _MAX_PROBABILITY):
            return ScaleMismatch("shares", min_score, max_score)
    is_probability = (
        min(min_threshold, min_score) >= 0 and max(max_threshold, max_score) <= _MAX_PROBABILITY
    )

    # One threshold just outside the score range is normal: often only its selection was logged.
    def is_single_threshold_near(score: float) -> bool:
        tolerance = max(max_score - min_score, abs(score) / 2) if is_probability else abs(score) / 4
        return min_threshold == max_threshold and abs(min_threshold - score) <= tolerance

    if max_threshold < min_score and not is_single_threshold_near(min_score):
        return ScaleMismatch("below", min_score, max_score)
    is_lower_better = SELECTORS[selections.rule].loosening_sign > 0
    if min_threshold > max_score and not (is_lower_better and is_single_threshold_near(max_score)):
        return ScaleMismatch("above", min_score, max_score)
    return None


def detect_near_miss(selections: Selections) -> NearMiss | None:
    """Compare each score, in float32, with the loosest threshold that excludes it."""
    records, thresholds = selections.records, selections.sorted_thresholds
    excluding = np.full((len(thresholds), selections.bucket_count), np.nan)
    excluding[:, 1:] = np.where(np.abs(thresholds) <= np.finfo(np.float32).max, thresholds, np.nan)

    def find_matches(scores: Floats, cells: Indices) -> Integers:
        with np.errstate(over="ignore"):
            downcast = scores.astype(np.float32)
        return np.flatnonzero(downcast == excluding.astype(np.float32).take(cells))

    rows = find_matches(records.score, selections.cells)
    if not len(rows):
        return None
    # A score equal to a strict rule's threshold is no near miss of it, but may be one of the next.
    groups = None if selections.group_indices is None else selections.group_indices[rows]
    rule = SELECTORS[selections.rule].inclusive_rule
    buckets = assign_buckets(records.score[rows], thresholds, rule, groups)
    cells = buckets if groups is None else groups * selections.bucket_count + buckets
    matches = find_matches(records.score[rows], cells)
    if not len(matches):
        return None
    rows, cells = rows[matches], cells[matches]
    count = len(rows) if records.repeats is None else int(records.repeats[rows].sum())
    index = records.score[rows].argmax()
    return NearMiss(count, float(records.score[rows[index]]), float(excluding.take(cells[index])))
