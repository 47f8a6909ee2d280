"""Nested selections with their effective counts and test results."""

from typing import NamedTuple

import numpy as np

from thresholdtrace.engine.certification import single_threshold
from thresholdtrace.engine.counting.cumulative_counts import ALL_ROWS
from thresholdtrace.engine.inference.evidence import TestSettings, evaluate_selections
from thresholdtrace_schemas.columns import Bools, Floats, Integers, Records


class TableCounts(NamedTuple):
    """The records that a table selects, over all groups."""

    answered: int
    labelled: int
    wrong: int


class TestedThresholds(NamedTuple):
    """The selection and test result at each of `thresholds`, strictest first."""

    thresholds: Floats
    answered: Integers
    labelled: Integers
    wrong: Integers
    effective_correct: Floats
    effective_wrong: Floats
    """The independent records that the test used: fewer with clusters, or after a split."""
    passes: Bools

    def take(self, indices: Integers) -> TestedThresholds:
        return TestedThresholds._make(column[indices] for column in self)

    def select_at(self, thresholds: Floats | None) -> TestedThresholds:
        """Return the non-empty selections at the sorted `thresholds`, or all if that is None."""
        if thresholds is None:
            return self
        indices = self.thresholds.searchsorted(thresholds, "right") - 1
        return self.take(indices[indices >= 0])._replace(thresholds=thresholds[indices >= 0])

    def select_loosest(self, mask: Bools) -> TestedThresholds:
        """Return the last selection where `mask` is true; empty if there is none."""
        return self.take(np.flatnonzero(mask)[-1:])

    def compute_z_scores(self, limit: float) -> Floats:
        return single_threshold.compute_z_scores(
            self.effective_correct, self.effective_wrong, limit
        )

    def sum_counts(self) -> TableCounts:
        """Return the total of the selections, which must be disjoint."""
        return TableCounts(
            int(self.answered.sum()), int(self.labelled.sum()), int(self.wrong.sum())
        )


def concatenate_selections(parts: list[TestedThresholds]) -> TestedThresholds:
    return TestedThresholds._make(map(np.concatenate, zip(*parts, strict=True)))


def evaluate_thresholds(
    records: Records,
    limit: float,
    settings: TestSettings,
    test_count: int,
    rows: Integers | slice = ALL_ROWS,
) -> TestedThresholds:
    """Run the test of `certify_threshold` at every distinct sort key in `rows`.

    The test is not tuned to `min_coverage` or to candidates, so that the gate can repeat it.
    """
    counts, correct, wrong = single_threshold.compute_effective_counts(records, "<=", rows)
    passes = evaluate_selections(correct, wrong, limit, settings, test_count=test_count)
    return TestedThresholds(*counts[:4], correct, wrong, passes)
