"""Effective sample sizes, for clusters whose records may be copies of each other.

A cluster's size counts only the records that the estimate uses. Counts are divided by a design
effect, which is a mean cluster size. If all clusters have one size, each counts as one record.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresholdtrace.engine.counting.change import Change
from thresholdtrace_schemas.columns import Bools, Floats, Integers, Records

_PSEUDO_CLUSTERS = 3
"""A sample with no cluster of some category may plausibly have missed this many."""


class ClusterSizeStatistics(NamedTuple):
    """Statistics by [category, scope], for record categories such as wrong and correct."""

    counts: Floats
    size_sums: Floats
    """The sum, over those records, of the size of each record's cluster."""
    max_size: Floats
    """By scope, the size of the largest cluster; at least 1."""

    def compute_design_effect(self) -> Floats:
        """Return each category's mean cluster size per record, floored at the overall mean (Kish).

        A rare category may occur in the largest clusters although the sample has none there, so
        `_PSEUDO_CLUSTERS` of `max_size` are added to each category.
        """
        pseudo_count = _PSEUDO_CLUSTERS * self.max_size
        smoothed = (self.size_sums + pseudo_count * self.max_size) / (self.counts + pseudo_count)
        overall = self.size_sums.sum(0) / np.maximum(self.counts.sum(0), 1)
        design_effect: Floats = np.maximum(smoothed, overall)
        return design_effect

    def compute_effective_counts(self) -> Floats:
        """Return two categories' counts, scaled to have the variance of independent records."""
        first, second = self.compute_design_effect()
        # The rarer category contributes most of the variance, so its design effect weighs most.
        share = self.counts[0] / np.maximum(self.counts.sum(0), 1)
        effective_counts: Floats = self.counts / (first + share * (second - first))
        return effective_counts


def compute_cluster_statistics(
    change: Change, masks: Bools, groups: Sequence[int]
) -> ClusterSizeStatistics:
    """Return the statistics for all records, then for each of `groups`.

    `masks` defines disjoint categories by [category, state before, state after]. A cluster that
    spans groups is whole in the first scope, and split by group in the others.
    """
    by_group = np.tensordot(masks, change.contingency_table, ((1, 2), (1, 2))).astype(np.float64)
    counts = np.column_stack([by_group.sum(1), by_group[:, list(groups)]])
    records = change.records
    if records.cluster is None:
        return ClusterSizeStatistics(counts, counts, np.ones(counts.shape[1]))

    category = np.where(masks.any(0), masks.argmax(0), -1)[change.before, change.after]
    rows = np.flatnonzero(category >= 0)
    category, cluster = category[rows], records.cluster.codes[rows]
    repeats = records.get_repeat_counts()[rows] * 1.0
    size = _sum_by(cluster, repeats)[cluster]
    size_sums = _sum_by(category, repeats * size, len(masks))[:, None]
    max_size = np.array([size.max(initial=1)])
    if records.group is None or not len(groups):
        return ClusterSizeStatistics(counts, size_sums, max_size)

    group, group_count = records.group.codes[rows], len(records.group.values)
    subcluster = np.unique(cluster * np.int64(group_count) + group, return_inverse=True)[1]
    size = _sum_by(subcluster, repeats)[subcluster]
    by_group = _sum_by(category * group_count + group, repeats * size, len(masks) * group_count)
    size_sums = np.column_stack([size_sums, by_group.reshape(-1, group_count)[:, list(groups)]])
    max_by_group = np.ones(group_count)
    np.maximum.at(max_by_group, group, size)
    return ClusterSizeStatistics(counts, size_sums, np.append(max_size, max_by_group[list(groups)]))


def compute_max_cluster_size(records: Records) -> float:
    """Return a conservative design effect, which can only turn a fail into an inconclusive."""
    if records.cluster is None:
        return 1
    return float(np.bincount(records.cluster.codes, records.repeats).max())


def _sum_by(cells: Integers, values: NDArray[np.floating[Any]], cell_count: int = 0) -> Floats:
    return np.bincount(cells, values, cell_count).astype(np.float64, copy=False)


def accumulate_cluster_statistics(
    cluster: Integers, wrong: Floats, correct: Floats, ends: Integers
) -> ClusterSizeStatistics:
    """Return statistics of the per-row counts `wrong` and `correct` up to each row in `ends`."""
    order = cluster.argsort(kind="stable")
    is_cluster_start = np.diff(cluster[order], prepend=-1) != 0

    def accumulate_within_cluster(counts: Floats) -> Floats:
        totals = counts[order].cumsum()
        offsets = np.maximum.accumulate((totals - counts[order]) * is_cluster_start)
        cluster_totals = np.empty_like(totals)
        cluster_totals[order] = totals - offsets
        return cluster_totals

    labelled = wrong + correct
    size = accumulate_within_cluster(labelled)
    # A row's records join a cluster of `size`, and enlarge it for the cluster's earlier records.
    size_sums = [
        (counts * size + (accumulate_within_cluster(counts) - counts) * labelled).cumsum()[ends]
        for counts in (wrong, correct)
    ]
    totals = np.array([wrong.cumsum()[ends], correct.cumsum()[ends]])
    max_size = np.maximum(np.maximum.accumulate(size)[ends], 1)
    return ClusterSizeStatistics(totals, np.array(size_sums), max_size)
