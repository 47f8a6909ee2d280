"""Test whether labels were sampled at one rate across the selected scores and groups.

If so, every assignment of labels to the selected records is equally likely, and the label count of
any subset is hypergeometric. Four families of subsets are each compared with their complement,
and they share `ALPHA` (Bonferroni).
"""

from typing import NamedTuple

import numpy as np

from thresholdtrace.engine.counting.cumulative_counts import (
    compute_cumulative_counts,
    count_by_cell,
)
from thresholdtrace_schemas.columns import Bools, Floats, Integers, Records
from thresholdtrace_schemas.types import UNLABELLED, Rule

ALPHA = 0.001

_QUANTILES = np.array([0, 1, 2, 4, 8, 16, 24, 32, 40, 48, 56, 60, 62, 63, 64]) / 64
"""The quantiles of the selection at which score ranges start and stop; finer towards the ends."""
_STARTS, _STOPS = np.triu_indices(len(_QUANTILES) - 1, 1)
"""All ranges except those that end at the last quantile, which are complements of others."""


class LabelRateDeviation(NamedTuple):
    """A subset of the selection whose label rate differs significantly from its complement's."""

    group: int | None
    """The group code, if the subset is a group."""
    scores: tuple[float, float] | None
    """The minimum and maximum score, if the subset is a range."""
    labelled: int
    selected: int
    labelled_elsewhere: int
    selected_elsewhere: int
    """All four count clusters if there are any, and otherwise records."""


def detect_uneven_sampling(
    records: Records, rule: Rule, selected: Bools
) -> LabelRateDeviation | None:
    """Return the most significant deviation in the label rate of the `selected` rows, if any.

    Ties are never split. An empty, fully labelled or fully unlabelled selection has no deviation.
    """
    unlabelled = (records.label == UNLABELLED) & selected
    if np.count_nonzero(unlabelled) in (0, np.count_nonzero(selected)):
        return None
    units = _get_sampling_units(records, np.flatnonzero(selected))
    counts = compute_cumulative_counts(units, rule)
    unit_count, label_count = int(counts.answered[-1]), int(counts.labelled[-1])
    if label_count in (0, unit_count):
        return None
    answered, labelled = np.append(0, counts.answered), np.append(0, counts.labelled)
    start, stop, range_test_counts = _build_score_ranges(answered, labelled)
    group_answered, group_labelled = _count_by_group(units)
    sizes = np.append(answered[stop] - answered[start], group_answered)
    observed = np.append(labelled[stop] - labelled[start], group_labelled)
    # Groups have a quarter of `ALPHA`, and so does each of the three families of ranges.
    group_test_counts = np.full(len(group_answered), 2 * np.count_nonzero(group_answered) or 1)
    log_p_values = _compute_log_p_values(observed, sizes, label_count, unit_count)
    log_p_values += np.log(4 * np.append(range_test_counts, group_test_counts))
    index = int(log_p_values.argmin())
    if log_p_values[index] >= np.log(ALPHA):
        return None
    size, subset_labelled = int(sizes[index]), int(observed[index])
    subset_counts = subset_labelled, size, label_count - subset_labelled, unit_count - size
    if index >= len(start):
        return LabelRateDeviation(index - len(start), None, *subset_counts)
    min_score, max_score = sorted(counts.thresholds[[start[index], stop[index] - 1]].tolist())
    return LabelRateDeviation(None, (min_score, max_score), *subset_counts)


def _get_sampling_units(records: Records, rows: Integers) -> Records:
    """Return the records in `rows` or, with clusters, one random record from each cluster.

    The draw does not depend on row order or aggregation. The drawn records are labelled
    independently, whether whole clusters or single records were audited.
    """
    if not records.cluster:
        return records.take(rows)
    group_keys = records.group.codes[rows] * 2 if records.group else 0
    tie_breaker = (records.label[rows] == UNLABELLED) + group_keys
    rows = rows[np.lexsort((tie_breaker, records.score[rows], records.cluster.codes[rows]))]
    positions = records.get_repeat_counts()[rows].cumsum()
    ends = positions[np.diff(records.cluster.codes[rows], append=-1) != 0]
    sizes = np.diff(ends, prepend=0)
    offsets = (np.random.default_rng(0).random(len(ends)) * sizes).astype(np.int64)
    return records.take(rows[positions.searchsorted(ends - offsets)])._replace(repeats=None)


def _count_by_group(units: Records) -> tuple[Integers, Integers]:
    """Return each group's total and labelled counts."""
    if units.group is None:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    cells = units.group.codes * 2 + (units.label != UNLABELLED)
    counts = count_by_cell(cells, 2 * len(units.group.values), units.repeats).reshape(-1, 2)
    return counts.sum(1), counts[:, 1]


def _build_score_ranges(answered: Integers, labelled: Integers) -> tuple[Integers, ...]:
    """Return each range's start and stop index in the cumulative counts, and Bonferroni factor."""
    # Boundaries depend only on scores. One that falls within a tie moves to its nearer end.
    target, size = _QUANTILES * answered[-1], len(answered)
    boundaries = np.maximum(answered.searchsorted(target), 1)
    boundaries -= target - answered[boundaries - 1] < answered[boundaries] - target
    pairs = np.unique(boundaries[_STARTS] * size + boundaries[_STOPS])
    start, stop = np.divmod(pairs[pairs % size > pairs // size], size)
    # A gap is a run of scores with no label: M labels leave M + 1 exchangeable gaps. An audit most
    # often omits the first or the last, so those two form a separate family.
    label_indices = np.flatnonzero(labelled[1:] != labelled[:-1])
    gap_start, gap_stop = np.append(0, label_indices + 1), np.append(label_indices, size - 1)
    gaps = [0, -1, int((answered[gap_stop] - answered[gap_start]).argmax())]
    test_counts = np.append(np.full(len(start), 2 * len(start)), [2, 2, labelled[-1] + 1])
    return np.append(start, gap_start[gaps]), np.append(stop, gap_stop[gaps]), test_counts


def _compute_log_p_values(
    observed: Integers, sizes: Integers, label_count: int, total: int
) -> Floats:
    """Return the log of a bound on the smaller hypergeometric tail at `observed` labels.

    The terms decay faster than a geometric series, whose sum is the bound. Factorials are split
    into a deviance and Stirling's remainder, since differences of log factorials lose all precision
    at large counts.
    """
    row_sums = np.array([sizes, sizes, total - sizes, total - sizes], np.float64)
    column_sums = np.array([[label_count], [total - label_count]] * 2, np.float64)
    elsewhere = label_count - observed
    cells = np.array([observed, sizes - observed, elsewhere, total - sizes - elsewhere], float)
    expected = np.maximum(row_sums * column_sums / total, 1e-300)
    residuals = cells - expected
    deviance = cells * np.log1p(np.where(cells > 0, residuals / expected, 0)) - residuals
    log_probability = (
        _compute_stirling_remainder(row_sums[1:3]).sum(0)
        + _compute_stirling_remainder(column_sums[:2]).sum()
        - _compute_stirling_remainder(np.array(total, np.float64))
        - (_compute_stirling_remainder(cells) + deviance).sum(0)
    )
    a, b, c, d = cells
    term_ratio = np.minimum(a * d / ((b + 1) * (c + 1)), b * c / ((a + 1) * (d + 1)))
    log_p_values: Floats = log_probability - np.log1p(-term_ratio)
    return log_p_values


def _compute_stirling_remainder(n: Floats) -> Floats:
    """Return ln(n!) - (n ln n - n), to within 0.005 (Gosper's form, made exact at 0)."""
    return np.log(2 * np.pi * n + np.where(n > 0, np.pi / 3, 1)) / 2
