"""The size of a new sample that gives a single look 80% power.

Observed rates are taken as true, and must put the value strictly below the limit.
"""

import numpy as np
from scipy.special import btdtrib, ndtri

from thresholdtrace.engine.inference.clopper_pearson import compute_nested_bound, compute_rate
from thresholdtrace.engine.inference.sample_size import EPSILON, Z_POWER, solve_sample_scale
from thresholdtrace_schemas.columns import Floats


def estimate_rate_trials(rate: Floats, limit: float, alpha: float) -> Floats:
    """Return the trials needed for the upper bound on `rate` to be at most `limit`.

    The probability of fewer than `a` successes before `b` failures at rate p is close to
    Phi(2 sqrt(a (1 - p)) - 2 sqrt(b p)) (Molenaar). Setting it to `alpha` at `limit` and to 80% at
    `rate` gives two linear equations in sqrt(a) and sqrt(b).
    """
    limit = min(max(limit, EPSILON), 1 - 2**-53)
    z_alpha, z_power = -ndtri(alpha) / 2, Z_POWER / 2
    sqrt_p, sqrt_q = np.sqrt(rate), np.sqrt(np.maximum(1 - rate, EPSILON))
    distance = np.maximum(limit**0.5 * sqrt_q - (1 - limit) ** 0.5 * sqrt_p, EPSILON)
    # Power is a sawtooth that jumps at each count of the rarer outcome, so round that count.
    if limit <= 0.5:
        a = np.ceil(((z_alpha * sqrt_p + z_power * limit**0.5) / distance) ** 2)
    else:
        b = np.ceil(((z_alpha * sqrt_q + z_power * (1 - limit) ** 0.5) / distance) ** 2)
        a = np.floor(((z_power + np.sqrt(b) * sqrt_p) / sqrt_q) ** 2)
    a = np.where(rate > 0, np.maximum(a, 1), 1)
    b = (z_alpha + np.sqrt(a * (1 - limit))) ** 2 / limit
    # One trial too few misses a whole jump, so solve exactly while the jumps are large.
    is_small = a <= 250
    distinct, inverse = np.unique(a[is_small], return_inverse=True)
    b[is_small] = btdtrib(distinct, 1 - alpha, limit)[inverse]
    trials: Floats = a - 1 + np.ceil(b)
    return trials


def estimate_nested_trials(successes: Floats, trials: Floats, limit: float, alpha: float) -> Floats:
    """Return the looser selection's size at which the upper bound on an increase meets `limit`.

    The rows of `successes` and `trials` are those of `compute_nested_bound`. The sample is scaled
    until the bound meets `limit` at the 80th percentile of sampling error.
    """
    rates = compute_rate(successes, trials)
    moved, gained, lost = rates
    observed = moved * (gained - lost)
    # The gradient of the bound with respect to each rate, where the bound equals `limit`.
    gradient = np.array([limit / np.maximum(moved, EPSILON), moved, -moved])
    covariance = compute_rate(gradient * rates * (1 - rates), trials)
    rate_shift = Z_POWER * covariance / np.sqrt((gradient * covariance).sum(0) + EPSILON**2)
    # A rate of 0 or 1 has no variance, so its adverse outcome is a lower number of trials.
    trial_shift = (rates % 1 == 0) * Z_POWER * np.sqrt(trials * (1 - trials / trials[0]))

    def compute_margin(scale: Floats) -> Floats:
        shifted_rates = np.minimum(np.maximum(rates + rate_shift / np.sqrt(scale), 0), 1)
        shifted_trials = np.maximum(scale * trials - np.sqrt(scale) * trial_shift, 0)
        lower, upper = _estimate_bounds(shifted_rates, shifted_trials, alpha)
        margin: Floats = compute_nested_bound(shifted_rates, lower, upper, 1) - observed
        return margin

    # If no count varies, power jumps from 0 to 1 at the root, so add 1%.
    size: Floats = np.ceil(trials[0] * solve_sample_scale(compute_margin, limit - observed) * 1.01)
    return size


def _estimate_bounds(rates: Floats, trials: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Return Clopper-Pearson bounds at a rate of 0 or 1, where they have a closed form.

    Elsewhere return Wilson bounds with a continuity correction, which are close and much faster.
    """
    z, successes, trials = -ndtri(alpha), rates * trials, trials + EPSILON

    def compute_wilson_bound(count: Floats, z: float) -> Floats:
        margin: Floats = z * np.sqrt(count * (trials - count) / trials + z * z / 4)
        return (count + z * z / 2 + margin) / (trials + z * z)

    bound_at_zero = -np.expm1(np.log(alpha) / trials)
    lower = compute_wilson_bound(np.maximum(successes - 0.5, 0), -z)
    upper = compute_wilson_bound(np.minimum(successes + 0.5, trials), z)
    return np.where(rates < 1, lower, 1 - bound_at_zero), np.where(rates > 0, upper, bound_at_zero)
