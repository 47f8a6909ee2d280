"""A mixed-effects logistic model with a random intercept and a random slope for each group.

The fixed effects are an intercept, a slope on `x`, and a slope on `x` standardised within the
group, for scores that are not on one scale. The random effect variances are estimated too. The
guarantee does not depend on this model: a poor fit only lowers coverage.
"""

from typing import NamedTuple

import numpy as np

from thresholdtrace_schemas.columns import Bools, Floats, Integers

_PRIOR_MEAN = np.array([0, 0.5, 0.2])
_PRIOR_PRECISION = np.diag([0.1, 2.0, 2.0])
"""A weak prior on the fixed effects: errors are more probable at worse ranks."""
_PRIOR_VARIANCE = np.array([1.0, 0.25]) ** 2
"""The initial variances of the random intercept and slope."""
_PRIOR_GROUP_COUNT = 1.0
"""The weight of `_PRIOR_VARIANCE`, in groups."""
_PRIOR_RECORD_COUNT = 5
"""The weight of the pooled variance of `x` in each group's variance, in records."""
_MIN_SLOPE = 0.05
"""Slopes must be positive, because a threshold selects a group's best scores first."""
_DAMPING = 0.01
"""Added to each record's curvature, or Newton's steps overshoot in groups with few errors."""
_ITERATIONS = 8


class GroupCoefficients(NamedTuple):
    """By group, the log odds of an error as an increasing linear function of `x`."""

    intercept: Floats
    slope: Floats

    def predict_log_odds(self, group: Integers, x: Floats) -> Floats:
        return self.intercept[group] + self.slope[group] * x


def compute_sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def fit_logistic_model(
    group: Integers, x: Floats, wrong: Bools, weight: Floats, group_count: int
) -> GroupCoefficients:
    """Fit by Newton's method, updating the variances at each step. Empty groups have no effect."""
    mean, std = _estimate_group_moments(group, x, weight, group_count)
    z = (x - mean[group]) / std[group]
    ones, zeros = np.ones(group_count), np.zeros(group_count)
    # By [group, intercept or slope in z, fixed effect].
    design = np.array([[ones, mean, zeros], [zeros, std, ones]]).transpose(2, 0, 1)
    errors = weight[wrong].sum()
    model = GroupCoefficients(ones * np.log((errors + 1) / (weight.sum() - errors + 1)), zeros)
    random_effect_variance = _PRIOR_VARIANCE
    for _ in range(_ITERATIONS):
        hessian, linear_term = _compute_quadratic_terms(group, z, wrong, weight, model)
        model, random_effect_variance = _update_model(
            hessian, linear_term, design, random_effect_variance
        )
    slope = np.maximum(model.slope, _MIN_SLOPE * std) / std
    return GroupCoefficients(model.intercept - slope * mean, slope)


def _estimate_group_moments(
    group: Integers, x: Floats, weight: Floats, group_count: int
) -> tuple[Floats, Floats]:
    """Return each group's mean and standard deviation of `x`, shrunk towards the pooled ones."""
    size = np.bincount(group, weight, group_count)
    total = np.bincount(group, weight * x, group_count)
    squares = np.bincount(group, weight * (x - total[group] / size[group]) ** 2, group_count)
    dof = np.maximum(size - 1, 0)
    within = (squares.sum() + 1) / (dof.sum() + 1)
    between = max((weight * x**2).sum() / (size.sum() + 1) - within, 0.01)
    variance = (squares + _PRIOR_RECORD_COUNT * within) / (dof + _PRIOR_RECORD_COUNT)
    # The floor prevents division by almost zero in a huge group of equal scores.
    return total / (size + within / between), np.sqrt(np.maximum(variance, 1e-6))


def _compute_quadratic_terms(
    group: Integers, z: Floats, wrong: Bools, weight: Floats, model: GroupCoefficients
) -> tuple[Floats, Floats]:
    """Return each group's H and r in the log likelihood `r't - t'Ht / 2`, expanded at `model`."""
    log_odds = model.predict_log_odds(group, z)
    probability = compute_sigmoid(log_odds)
    curvature = weight * (probability * (1 - probability) + _DAMPING)
    target = curvature * log_odds + weight * (wrong - probability)
    terms = curvature, curvature * z, curvature * z * z, target, target * z
    sums = np.array([np.bincount(group, term, len(model.slope)) for term in terms], np.float64).T
    return sums[:, [[0, 1], [1, 2]]], sums[:, 3:, None]


def _update_model(
    hessian: Floats, linear_term: Floats, design: Floats, variance: Floats
) -> tuple[GroupCoefficients, Floats]:
    """Return the posterior mode given the random effect `variance`, and the updated variance."""
    precision = np.diag(1 / variance)
    posterior_covariance = np.linalg.inv(hessian + precision)
    # Integrating out the random effects leaves three equations for the fixed effects.
    projection = design.transpose(0, 2, 1) @ precision @ posterior_covariance
    fixed_effects = np.linalg.solve(
        (projection @ hessian @ design).sum(0) + _PRIOR_PRECISION,
        (projection @ linear_term).sum(0)[:, 0] + _PRIOR_PRECISION @ _PRIOR_MEAN,
    )
    means = design @ fixed_effects
    coefficients = (posterior_covariance @ (linear_term + (means / variance)[..., None]))[..., 0]
    # MacKay's update: squared random effects over the effective degrees of freedom.
    dof = (1 - posterior_covariance.diagonal(axis1=1, axis2=2) / variance).sum(0)
    squares = ((coefficients - means) ** 2).sum(0)
    variance = (squares + _PRIOR_GROUP_COUNT * _PRIOR_VARIANCE) / (dof + _PRIOR_GROUP_COUNT)
    return GroupCoefficients(*coefficients.T), variance
