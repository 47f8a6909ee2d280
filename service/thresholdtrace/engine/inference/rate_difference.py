"""Approximate bounds on the change in the error rate when records are removed, altered and added.

A labelled record that either version selects is in one of eight categories, by its states before
and after. The counts vary independently, and the change is a smooth function of them. Each count's
margin is multiplied by the gradient of the change, and the products add in quadrature. A record
that both versions share has a gradient near 0, which is the benefit of pairing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtri

from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.inference.design_effect import ClusterSizeStatistics
from thresholdtrace.engine.inference.evidence import BoundParameters
from thresholdtrace.engine.inference.sample_size import EPSILON, Z_POWER, solve_sample_scale
from thresholdtrace_schemas.columns import Bools, Floats
from thresholdtrace_schemas.types import CORRECT, WITHHELD, WRONG
lazy from thresholdtrace.engine.inference.clopper_pearson import compute_nested_bounds
lazy from thresholdtrace.engine.inference.fixed_sample_size import estimate_nested_trials

_BEFORE, _AFTER = np.array(
    [
        *((WRONG, WRONG), (CORRECT, CORRECT)),  # kept unchanged
        *((WRONG, CORRECT), (CORRECT, WRONG)),  # fixed, broken
        *((WRONG, WITHHELD), (CORRECT, WITHHELD)),  # removed
        *((WITHHELD, WRONG), (WITHHELD, CORRECT)),  # added
    ]
).T
_KEPT, _ALTERED, _REMOVED, _ADDED = slice(0, 2), slice(2, 4), slice(4, 6), slice(6, 8)

CATEGORY_MASKS = np.zeros((8, WITHHELD + 1, WITHHELD + 1), np.bool_)
CATEGORY_MASKS[np.arange(8), _BEFORE, _AFTER] = True

_STATES = np.array([_BEFORE, _AFTER])[..., None]
_SELECTED, _WRONG = (_STATES != WITHHELD) * 1.0, (_STATES == WRONG) * 1.0
"""Indicators by [before or after, category, 1]."""

_VARIANCE_WEIGHTS = np.array([0, 0, 4, 4, 1, 1, 1, 1])[:, None]
"""An altered answer has at least four times the variance of a removed or added record."""
_TUNING = 80
"""The default margin is tightest at a weighted count of about seven times this many records."""
_ONE_SIDED_ALPHA_SHARE = 0.85
"""The share of alpha for one direction, since a threshold search can tighten or loosen."""
_MIN_WEIGHTED_COUNT = 55
"""Below this the margin stays at about 3.5 standard errors, which uses almost none of alpha."""


class RateDifference(NamedTuple):
    """A `RateEstimator` for the change in the error rate. Fields are by [category, scope]."""

    counts: Floats
    design_effect: Floats
    is_possible: Bools
    """Whether the request allows the category, observed or not."""

    @property
    def effective_count(self) -> Floats:
        count: Floats = (self.counts / self.design_effect).sum(0)
        return count

    def take(self, scope_mask: Bools) -> RateDifference:
        return RateDifference._make(field[:, scope_mask] for field in self)

    def compute_bounds(self, parameters: BoundParameters, limit: float) -> tuple[Floats, Floats]:
        """Return the lower and upper bounds, which are meaningless if a version has no labels.

        `limit` is unused: unlike those of `Rate`, these bounds need not agree with another test.
        """
        observed = _compute_difference(self.counts)
        below, above = self._compute_margins(parameters, _compute_critical_value(parameters))
        lower, upper = np.maximum(observed - below, -1), np.minimum(observed + above, 1)
        if parameters.single_look and (is_nested := self._is_nested()).any():
            nested_counts = self.take(is_nested)._compute_nested_counts()
            lower[is_nested], upper[is_nested] = compute_nested_bounds(
                *nested_counts, parameters.alpha
            )
        return lower, upper

    def estimate_additional_count(
        self, limit: float, parameters: BoundParameters, is_minimum: bool = False
    ) -> Floats:
        assert not is_minimum, "an increase has only a maximum"
        critical_value = _compute_critical_value(parameters)
        reused_scale = 0 if parameters.single_look else 1
        variance = (_compute_gradient(self.counts) ** 2 * self.counts * self.design_effect).sum(0)

        def compute_margin(scale: Floats) -> Floats:
            scaled = self._replace(counts=self.counts * scale)
            # Only the new records add sampling error.
            noise: Floats = (
                Z_POWER * np.sqrt(variance) * np.sqrt(np.maximum(scale - reused_scale, 0)) / scale
            )
            above: Floats = scaled._compute_margins(parameters, critical_value)[1]
            return above + noise

        scale = solve_sample_scale(compute_margin, limit - _compute_difference(self.counts))
        # If no count varies, power jumps from 0 to 1 at the root, so add 1%.
        count: Floats = (np.maximum(scale, 1) * 1.01 - reused_scale) * self.effective_count
        if parameters.single_look and (is_nested := self._is_nested()).any():
            successes, trials = self.take(is_nested)._compute_nested_counts()
            nested_count = estimate_nested_trials(successes, trials, limit, parameters.alpha)
            count[is_nested] = nested_count * (self.effective_count[is_nested] / trials[0])
        return count

    def _compute_margins(self, parameters: BoundParameters, critical_value: Floats) -> Floats:
        """Return how far the true change may be below the observed one, and how far above."""
        effective_counts = self.counts / self.design_effect
        if parameters.single_look:
            z, below, above = _compute_byar_margins(effective_counts, parameters.alpha)
        else:
            z, below, above = _compute_mixture_margins(effective_counts, critical_value)
        weight = self.design_effect * self.is_possible
        # A category's gradient is 0 while one that it interacts with is unobserved, so the
        # gradient is also evaluated with z^2 / 4 pseudo-counts in every category.
        smoothed_counts = self.counts + weight * (z * z / 4)
        gradients = _compute_gradient(self.counts), _compute_gradient(smoothed_counts)
        up, down = np.maximum(np.maximum(*gradients), 0), np.maximum(-np.minimum(*gradients), 0)
        terms = np.maximum(np.array([down, up]) * above, np.array([up, down]) * below) * weight
        margins: Floats = np.sqrt((terms * terms).sum(1))
        return margins

    def _is_nested(self) -> Bools:
        """Return where one selection contains the other, with the same answers."""
        may_remove, may_add = self.is_possible[_REMOVED][0], self.is_possible[_ADDED][0]
        is_nested: Bools = (may_remove != may_add) & ~self.is_possible[_ALTERED][0]
        return is_nested

    def _compute_nested_counts(self) -> tuple[Floats, Floats]:
        """Return the successes and trials for `compute_nested_bounds`."""
        counts = self.counts / (self.design_effect * self.is_possible).max(0)
        kept, moved = counts[_KEPT], counts[_REMOVED] + counts[_ADDED]
        gained, lost = np.where(self.is_possible[_REMOVED][0], [kept, moved], [moved, kept])
        successes = np.array([moved.sum(0), gained[0], lost[0]])
        return successes, np.array([kept.sum(0) + moved.sum(0), gained.sum(0), lost.sum(0)])


def build_rate_difference(
    change: Change, statistics: ClusterSizeStatistics, groups: Sequence[int]
) -> RateDifference:
    """Return the estimator for all records and `groups`, from `statistics` of `CATEGORY_MASKS`."""
    is_possible = np.ones(statistics.counts.shape, np.bool_)
    is_possible[_ALTERED] = change.may_alter
    for categories, is_allowed in (_REMOVED, change.may_remove), (_ADDED, change.may_add):
        by_group = np.broadcast_to(is_allowed, len(change.contingency_table))
        is_possible[categories] = np.append(by_group.any(), by_group[list(groups)])
    return RateDifference(statistics.counts, statistics.compute_design_effect(), is_possible)


def _compute_critical_value(parameters: BoundParameters) -> Floats:
    # An entry can be fitted on either side of its baseline, so each after the first counts twice.
    return parameters._replace(free_entries=2 * parameters.free_entries - 1).log_critical_value


def _compute_rates(counts: Floats) -> tuple[Floats, Floats]:
    """Return the error rate and the labelled count (never 0) by [before or after, 1, scope]."""
    labelled = np.maximum(_SELECTED.mT @ counts, EPSILON)
    return _WRONG.mT @ counts / labelled, labelled


def _compute_difference(counts: Floats) -> Floats:
    before, after = _compute_rates(counts)[0][:, 0]
    difference: Floats = after - before
    return difference


def _compute_gradient(counts: Floats) -> Floats:
    """Return the derivative of the rate difference with respect to each category's count."""
    rate, labelled = _compute_rates(counts)
    before, after = (_WRONG - _SELECTED * rate) / labelled
    gradient: Floats = after - before
    return gradient


def _compute_mixture_margins(counts: Floats, critical_value: Floats) -> tuple[Floats, ...]:
    """Return `z`, and how far below and above each of `counts` its mean may be.

    `z` is the boundary of a one-sided normal mixture at the weighted count of changed records.
    That count grows both as records are added and as the threshold moves from the baseline, so one
    boundary covers either. The margins approximate Poisson likelihood-ratio bounds at `z`.
    """
    before, after = _compute_rates(counts)[1][:, 0]
    size = np.maximum((_VARIANCE_WEIGHTS * counts).sum(0) * before / after, _MIN_WEIGHTED_COUNT)
    log_term = critical_value + np.log(1 + size / _TUNING) / 2 - np.log(2 * _ONE_SIDED_ALPHA_SHARE)
    z = np.sqrt(2 * np.logaddexp(0, log_term) * (1 + _TUNING / size))
    relative_margin = z / np.sqrt(counts + EPSILON)
    below = -counts * np.expm1(-relative_margin - relative_margin**2 / 6)
    return z, below, z * z / 3 + z * np.sqrt(counts + z * z / 36)


def _compute_byar_margins(counts: Floats, alpha: float) -> tuple[Floats, ...]:
    """Return `z` and the margins of a single look: Byar's approximation to exact Poisson bounds."""
    z = -ndtri(alpha)

    def compute_bound(count: Floats, z: float) -> Floats:
        bound: Floats = count * np.maximum(1 - 1 / (9 * count) + z / (3 * np.sqrt(count)), 0) ** 3
        return bound

    return z, counts - compute_bound(counts + EPSILON, -z), compute_bound(counts + 1, z) - counts
