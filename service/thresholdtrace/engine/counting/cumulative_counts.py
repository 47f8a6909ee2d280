"""The only comparison of scores with thresholds, and the counting kernel.

Thresholds are sorted strictest first. A record's *bucket* is the index of the first threshold that
selects it, so threshold `i` selects buckets 0 to `i`, and equal scores always share a bucket.
Records that no threshold selects, including unscored ones, are in one extra, last bucket.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresholdtrace_schemas.columns import (
    Bools,
    CategoricalColumn,
    Floats,
    Integers,
    Labels,
    Records,
)
from thresholdtrace_schemas.types import UNLABELLED, WRONG, InclusiveRule, Rule

Indices = NDArray[np.integer[Any]]

ALL_ROWS = slice(None)


class Selector(NamedTuple):
    selects: np.ufunc
    """Called as `selects(score, threshold)`. False for NaN."""
    loosening_sign: float
    """The direction in which a threshold moves to select more records: -1 or +1."""
    inclusive_rule: InclusiveRule
    """The variant of the rule that selects a score equal to the threshold."""

    @property
    def disabled_threshold(self) -> float:
        """The threshold that selects nothing. Its negative selects every scored record."""
        return -self.loosening_sign * np.inf


SELECTORS: dict[Rule, Selector] = {
    ">=": Selector(np.greater_equal, -1, ">="),
    ">": Selector(np.greater, -1, ">="),
    "<=": Selector(np.less_equal, 1, "<="),
    "<": Selector(np.less, 1, "<="),
}


class CumulativeCounts(NamedTuple):
    """The selection at each of `thresholds`, strictest first. Counts include `repeats`."""

    thresholds: Floats
    answered: Integers
    """Selected records, labelled or not: the numerator of coverage."""
    labelled: Integers
    """Selected records with a label: `Tally.count`."""
    wrong: Integers
    record_count: int
    """The denominator of coverage."""


def assign_buckets(
    scores: Floats, thresholds: Floats, rule: Rule, group_indices: Integers | None = None
) -> Indices:
    """Return each score's bucket, by a vectorised binary search.

    `thresholds` has one row, or one for each value of `group_indices`, sorted strictest first.
    """
    selector, (group_count, threshold_count) = SELECTORS[rule], thresholds.shape
    width = 1 << threshold_count.bit_length()
    padded = np.full((group_count, width), -selector.disabled_threshold)
    padded[:, :threshold_count] = thresholds
    offsets = 0 if group_indices is None else group_indices * width
    index_type = np.min_scalar_type(width).type
    position, step = index_type(0), width
    while step := step // 2:
        pivots = padded.ravel()[step - 1 :].take(offsets + position)
        position += ~selector.selects(scores, pivots) * index_type(step)
    buckets: Indices = np.minimum(position, threshold_count)
    return buckets


def count_by_cell(cells: Indices, cell_count: int, repeats: Integers | None) -> Integers:
    # Weights are summed as floats, which is exact because the sum of `repeats` is below 2**53.
    return np.bincount(cells, repeats, cell_count).astype(np.int64, copy=False)


def accumulate_label_counts(
    cells: Indices, shape: tuple[int, int], labels: Labels, repeats: Integers | None
) -> Integers:
    """Return cumulative counts by [group, bucket, label]. `cells` is a flat index into `shape`."""
    flat_indices = np.multiply(cells, 3, dtype=np.int64)
    flat_indices += labels
    counts = count_by_cell(flat_indices, shape[0] * shape[1] * 3, repeats).reshape(*shape, 3)
    return counts.cumsum(1, out=counts)


def argsort_by_strictness(scores: Floats, rule: Rule) -> Integers:
    """Return row indices in the order that a loosening threshold selects them, unscored last."""
    return _compute_sort_keys(scores, rule).argsort()


def split_rows_by_group(group: CategoricalColumn) -> list[Integers]:
    """Return each group's row indices, in input order."""
    # NumPy uses radix sort for narrow integers, which is ten times as fast.
    order = group.codes.astype(np.min_scalar_type(len(group.values))).argsort(kind="stable")
    return np.split(order, np.bincount(group.codes, minlength=len(group.values)).cumsum()[:-1])


def compute_cumulative_counts(
    records: Records, rule: Rule, rows: Integers | slice = ALL_ROWS
) -> CumulativeCounts:
    """Return the selection at each distinct score in `rows`, if any. `rule` is `>=` or `<=`."""
    labels = records.label[rows]
    repeats = None if records.repeats is None else records.repeats[rows]
    keys = _compute_sort_keys(records.score[rows], rule)
    sorted_keys, weights = _sort_with_weights(keys, repeats)
    # Unscored rows sort last, and do not count as a tie.
    tie_ends = np.flatnonzero(
        np.append(sorted_keys[1:] != sorted_keys[:-1], sorted_keys[-1:] < np.inf)
    )
    distinct_keys = sorted_keys.take(tie_ends)

    def accumulate_counts(mask: Bools) -> Integers:
        masked_repeats = None if repeats is None else repeats[mask]
        masked_keys, weights = _sort_with_weights(keys.compress(mask), masked_repeats)
        buckets = distinct_keys.searchsorted(masked_keys)
        return count_by_cell(buckets, len(distinct_keys) + 1, weights)[:-1].cumsum()

    answered = tie_ends + 1 if weights is None else weights.cumsum().take(tie_ends)
    is_unlabelled = labels == UNLABELLED
    labelled = answered - accumulate_counts(is_unlabelled) if is_unlabelled.any() else answered
    wrong = accumulate_counts(labels == WRONG)
    record_count = len(keys) if repeats is None else int(repeats.sum())
    # Adding zero turns -0.0 into 0.0: they tie, and row order would decide which one is shown.
    thresholds = SELECTORS[rule].loosening_sign * distinct_keys + 0.0
    return CumulativeCounts(thresholds, answered, labelled, wrong, record_count)


def _compute_sort_keys(scores: Floats, rule: Rule) -> Floats:
    """Return keys, lowest for the best score. NaN becomes inf: one NaN slows a sort fivefold."""
    keys: Floats = SELECTORS[rule].loosening_sign * scores
    return np.fmin(keys, np.inf, out=keys)


def _sort_with_weights(keys: Floats, weights: Integers | None) -> tuple[Floats, Integers | None]:
    if weights is None:
        return np.sort(keys), None  # five times as fast as argsort
    order = keys.argsort()
    return keys[order], weights[order]
