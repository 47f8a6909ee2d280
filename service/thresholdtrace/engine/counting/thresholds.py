"""Resolve a number or a threshold table to each group's threshold."""

import math
from collections.abc import Sequence
from itertools import compress
from unicodedata import normalize

import numpy as np

from thresholdtrace.engine.counting.cumulative_counts import SELECTORS
from thresholdtrace_schemas.columns import Floats, Records
from thresholdtrace_schemas.types import DEFAULT_GROUP_KEY, Rule, Threshold, ThresholdTable

GroupNameList = Sequence[str | None]

_MAX_EXEMPT_COMBINATIONS = 10
"""With one free entry, the default bounds have slack for this many choices of disabled groups."""


def to_table(threshold: Threshold | None) -> ThresholdTable:
    """Return `threshold` as a table with NFC-normalised keys. A number becomes the default."""
    if not isinstance(threshold, dict):
        return {DEFAULT_GROUP_KEY: threshold}
    return {normalize("NFC", name): value for name, value in threshold.items()}


def normalize_group_names(names: GroupNameList) -> list[str]:
    """Return `names` as keys of `to_table`. The null group maps to the default."""
    return [DEFAULT_GROUP_KEY if name is None else normalize("NFC", name) for name in names]


def get_group_thresholds(threshold: Threshold | None, names: GroupNameList) -> list[float | None]:
    """Return the threshold for each of `names`: None if it is disabled or no entry applies."""
    if not isinstance(threshold, dict):
        return [threshold] * len(names)
    entries = to_table(threshold)
    return [
        entries.get(name, entries.get(DEFAULT_GROUP_KEY)) for name in normalize_group_names(names)
    ]


def build_threshold_matrix(records: Records, rule: Rule, thresholds: Sequence[Threshold]) -> Floats:
    """Return `thresholds` by [group, threshold], or as a single row if none is a table."""
    if records.group and any(isinstance(threshold, dict) for threshold in thresholds):
        columns = [get_group_thresholds(table, records.group.values) for table in thresholds]
        matrix = np.array(columns, float).T
        matrix[np.isnan(matrix)] = SELECTORS[rule].disabled_threshold
    else:
        matrix = np.array([thresholds], float)
    if records.score_type is np.float64:
        return matrix
    # A threshold that was upcast from a lower-precision score must equal that score as it is read.
    with np.errstate(over="ignore"):
        downcast = matrix.astype(records.score_type)
    return np.where(downcast == matrix, downcast.astype(str).astype(float), matrix)


def find_absent_groups(records: Records, thresholds: Sequence[Threshold | None]) -> list[str]:
    """Return the groups that `thresholds` name but no scored record has, in table order."""
    names = dict.fromkeys(name for table in thresholds if isinstance(table, dict) for name in table)
    names.pop(DEFAULT_GROUP_KEY, None)
    if not names or not records.group:
        return []
    scored_groups = _find_scored_groups(records)
    return [name for name in names if normalize("NFC", name) not in scored_groups]


def _find_scored_groups(records: Records) -> set[str]:
    assert records.group
    names, codes = records.group
    has_score = np.bincount(codes, ~np.isnan(records.score)) > 0
    return set(normalize_group_names(list(compress(names, has_score.tolist()))))


def find_changed_groups(
    baseline: Threshold | None, threshold: Threshold, names: GroupNameList
) -> list[bool]:
    """Return, for each of `names`, whether `threshold` enables it and differs from `baseline`."""
    pairs = zip(
        get_group_thresholds(baseline, names), get_group_thresholds(threshold, names), strict=True
    )
    return [after is not None and after != before for before, after in pairs]


def is_default_used(records: Records, threshold: Threshold) -> bool:
    """Return whether the default of `threshold` applies to any scored record."""
    names = to_table(threshold).keys() - {DEFAULT_GROUP_KEY}
    return not records.group or not _find_scored_groups(records) <= names


def count_free_entries(
    baseline: Threshold | None, threshold: Threshold, groups: GroupNameList
) -> int:
    """Return how many entries of `threshold` could have been fitted to the records; at least 1.

    These are the enabled entries that differ from `baseline`. The choice of disabled groups can be
    fitted too, so `ceil(log(combination_count))` is added.
    """
    names = list(to_table(baseline) | to_table(threshold))
    changed_count = max(sum(find_changed_groups(baseline, threshold, names)), 1)
    before = get_group_thresholds(0.0 if baseline is None else baseline, groups)
    after = get_group_thresholds(threshold, groups)
    was_enabled = [value is not None for value in before]
    disabled_count = list(compress(after, was_enabled)).count(None)
    combination_count = math.comb(sum(was_enabled), disabled_count)
    if changed_count == 1 and (
        disabled_count == 1 or combination_count <= _MAX_EXEMPT_COMBINATIONS
    ):
        return 1
    return changed_count + math.ceil(math.log(combination_count))
