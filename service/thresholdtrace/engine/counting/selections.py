"""The counts and rows of the selections at several thresholds, and of their differences."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from thresholdtrace.engine.counting.cumulative_counts import (
    SELECTORS,
    Indices,
    accumulate_label_counts,
    assign_buckets,
)
from thresholdtrace.engine.counting.thresholds import build_threshold_matrix
from thresholdtrace_schemas.columns import Bools, Integers, Labels, Records
from thresholdtrace_schemas.types import UNLABELLED, WITHHELD, Rule, Threshold

BucketRange = tuple[Integers, Integers]
"""By group, the start (inclusive) and stop (exclusive) of a range of buckets."""


class Selections:
    """Assign records to buckets in one pass, after which a threshold's counts are a lookup.

    Numbers select nested sets of records. Tables do so only within a group, so with a table each
    group has its own order of `thresholds`. Methods take indices into `thresholds`.
    """

    def __init__(self, records: Records, rule: Rule, thresholds: Sequence[Threshold]) -> None:
        self.records, self.rule, self.thresholds = records, rule, thresholds
        self.cuts = build_threshold_matrix(records, rule, thresholds)
        sign = SELECTORS[rule].loosening_sign
        self.sorted_thresholds = sign * np.sort(sign * self.cuts)
        self._last_buckets: Integers = (sign * self.cuts).argsort().argsort()
        """By [group, threshold], the last bucket that the threshold selects."""
        self.group_indices = records.group.codes if records.group and len(self.cuts) > 1 else None
        self._buckets = assign_buckets(
            records.score, self.sorted_thresholds, rule, self.group_indices
        )
        self.bucket_count = len(thresholds) + 1

    @cached_property
    def cells(self) -> Indices:
        """Each record's flat index into [group, bucket]."""
        groups = self.group_indices
        return self._buckets if groups is None else groups * self.bucket_count + self._buckets

    @cached_property
    def _cumulative_counts(self) -> Integers:
        records, cells, shape = self.records, self._buckets, (1, self.bucket_count)
        if records.group:
            cells = records.group.codes * self.bucket_count + cells
            shape = len(records.group.values), self.bucket_count
        return accumulate_label_counts(cells, shape, records.label, records.repeats)

    def get_counts(self, index: int) -> Integers:
        """Return the selection's counts by [group, label]. Ungrouped records form one group."""
        counts = self._cumulative_counts
        return counts[np.arange(len(counts)), self._last_buckets[:, index]]

    @cached_property
    def group_sizes(self) -> Integers:
        sizes: Integers = self._cumulative_counts[:, -1].sum(1)
        return sizes

    def get_selection_mask(self, index: int) -> Bools:
        groups = self.group_indices
        last_buckets = self._last_buckets[:, index].astype(self._buckets.dtype)
        return self._buckets <= (last_buckets if groups is None else last_buckets.take(groups))

    def get_union_mask(self) -> Bools:
        return self._buckets < len(self.thresholds)

    def get_states(self, index: int) -> Labels:
        """Return each record's label if it is selected, else `WITHHELD`."""
        return np.maximum(self.records.label, ~self.get_selection_mask(index) * np.uint8(WITHHELD))

    def get_bucket_ranges(self, start: int, end: int) -> dict[str, BucketRange]:
        """Return the buckets of a transition's parts. In each group, removed or added is empty."""
        before, after = self._last_buckets[:, start] + 1, self._last_buckets[:, end] + 1
        kept = np.minimum(before, after)
        return {"kept": (kept * 0, kept), "removed": (kept, before), "added": (kept, after)}

    def find_rows(self, buckets: BucketRange) -> Integers:
        """Return the labelled rows in `buckets`, in input order, without scanning other rows."""
        order, offsets = self._rows_by_cell
        ranges = zip(offsets, buckets[0].tolist(), buckets[1].tolist(), strict=True)
        chunks = [order[offset[start] : offset[stop]] for offset, start, stop in ranges]
        rows = np.concatenate(chunks)
        rows.sort()
        return rows

    @cached_property
    def _rows_by_cell(self) -> tuple[Integers, list[list[int]]]:
        """The selected, labelled rows sorted by cell, and the offset of each [group, bucket]."""
        cell_count = len(self.cuts) * self.bucket_count
        rows = np.flatnonzero(self.get_union_mask() & (self.records.label != UNLABELLED))
        cells = self.cells.take(rows).astype(np.min_scalar_type(cell_count))
        order = cells.argsort(kind="stable")  # linear time for narrow integers
        offsets = cells.searchsorted(np.arange(cell_count, dtype=cells.dtype), sorter=order)
        return rows.take(order), offsets.reshape(-1, self.bucket_count).tolist()
