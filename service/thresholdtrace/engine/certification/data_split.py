"""Split the labelled records into a training set, and a held-out set that tests the tables.

The split is seeded by the records' content and drawn in a canonical order, so row order,
aggregation, cluster names and the scale of the scores do not change it. It must be random: taking
a fixed share of a tie's errors would leak the held-out error count to the model.
"""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresholdtrace.engine.certification.sort_keys import get_groups
from thresholdtrace_schemas.columns import Bools, Floats, Integers, Records
from thresholdtrace_schemas.types import UNLABELLED, WRONG

TRAINING_SHARE = 0.3

Hashes = NDArray[np.uint64]


class TrainingSet(NamedTuple):
    """The training records, aggregated and ordered by `sort_key`."""

    sort_key: Floats
    group: Integers
    wrong: Bools
    weight: Floats
    """Each row's approximate effective count."""


def split_records(records: Records) -> tuple[TrainingSet, Integers]:
    """Return the training set, and how many of each row's records are held out."""
    rows = np.flatnonzero((records.label != UNLABELLED) & ~np.isnan(records.score))
    group, repeats = get_groups(records), records.get_repeat_counts()
    ranks = np.unique(records.score[rows], return_inverse=True)[1]
    keys = (ranks * len(group.values) + group.codes[rows]) * 2 + records.label[rows]
    if records.cluster is None:
        unit_counts = counts = _draw_training_counts(_hash_keys(keys), repeats[rows])
    else:
        unit_counts, counts = _draw_clusters(records.cluster.codes[rows], keys, repeats[rows])
    held_out = repeats.copy()
    held_out[rows] -= counts
    rows, keys, counts = rows[counts > 0], keys[counts > 0], counts[counts > 0]
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    weight = np.bincount(inverse, counts) * (unit_counts.sum() / max(int(counts.sum()), 1))
    rows = rows[first_indices]
    wrong = records.label[rows] == WRONG
    return TrainingSet(records.score[rows], group.codes[rows], wrong, weight), held_out


def _draw_clusters(
    cluster: Integers, keys: Integers, repeats: Integers
) -> tuple[Integers, Integers]:
    """Draw whole clusters. Return 1 for each training cluster, and each row's training count."""
    codes, cluster = np.unique(cluster, return_inverse=True)
    hashes = np.zeros(len(codes), np.uint64)
    np.add.at(hashes, cluster, _hash_keys(keys) * repeats.astype(np.uint64))
    is_training = _draw_training_counts(hashes, np.ones(len(codes), np.int64))
    return is_training, is_training[cluster] * repeats


def _draw_training_counts(hashes: Hashes, repeats: Integers) -> Integers:
    """Draw how many of each entry's `repeats` train. Entries with equal hashes are exchangeable."""
    order = hashes.argsort()
    hashes, repeats = hashes[order], repeats[order]
    is_run_start = np.ones(len(hashes), np.bool_)
    is_run_start[1:] = hashes[1:] != hashes[:-1]
    starts, run_indices = np.flatnonzero(is_run_start), is_run_start.cumsum() - 1
    totals = np.add.reduceat(repeats, starts)
    seed = hashlib.sha256(hashes[starts].astype("<u8").tobytes() + totals.astype("<i8").tobytes())
    draws = np.random.default_rng(int.from_bytes(seed.digest())).binomial(totals, TRAINING_SHARE)
    offsets = repeats.cumsum() - repeats
    counts = np.empty_like(repeats)
    counts[order] = np.clip((draws + offsets[starts])[run_indices] - offsets, 0, repeats)
    return counts


def _hash_keys(keys: Integers) -> Hashes:
    """Apply SplitMix64's mixer, a bijection. A sum of these identifies a cluster's content."""
    hashes = keys.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return hashes
