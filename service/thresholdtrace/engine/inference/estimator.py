"""The interface between a policy's limits and the statistics that test them."""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.inference.design_effect import compute_cluster_statistics
from thresholdtrace.engine.inference.evidence import BoundParameters
from thresholdtrace.engine.inference.rate import Rate
from thresholdtrace.engine.inference.rate_difference import CATEGORY_MASKS, build_rate_difference
from thresholdtrace_schemas.columns import Bools, Floats
from thresholdtrace_schemas.policy_limits import LimitDefinition
from thresholdtrace_schemas.types import WITHHELD


class RateEstimator(Protocol):
    """An estimate of a rate, or of a difference of rates. Each array has an element per scope."""

    @property
    def effective_count(self) -> Floats: ...

    def take(self, scope_mask: Bools) -> Self: ...

    def compute_bounds(self, parameters: BoundParameters, limit: float) -> tuple[Floats, Floats]:
        """Return the lower and upper one-sided bounds, to be compared with `limit`."""

    def estimate_additional_count(
        self, limit: float, parameters: BoundParameters, is_minimum: bool = False
    ) -> Floats:
        """Return how many more independent records give 80% power to meet `limit`.

        Observed rates are taken as true, and must be within `limit`. A single look starts from 0.
        """


def build_estimator(
    change: Change, limit: LimitDefinition, groups: Sequence[int]
) -> tuple[RateEstimator, Floats]:
    """Return the estimator for all records and each of `groups`, and its record counts."""
    statistics = compute_cluster_statistics(change, build_category_masks(limit), groups)
    if limit.is_increase:
        return build_rate_difference(change, statistics, groups), statistics.counts.sum(0)
    return Rate(*statistics.compute_effective_counts()), statistics.counts.sum(0)


def build_category_masks(limit: LimitDefinition) -> Bools:
    """Return which records `limit` counts, by [category, state before, state after]."""
    if limit.is_increase:
        return CATEGORY_MASKS
    masks = np.zeros((2, WITHHELD + 1, WITHHELD + 1), np.bool_)
    masks[0, :, list(limit.numerator)] = masks[1, :, list(limit.complement)] = True
    return masks
