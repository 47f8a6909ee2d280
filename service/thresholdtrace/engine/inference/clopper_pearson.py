"""One-sided confidence bounds for a single look, each at level `alpha`."""

import numpy as np
from scipy.special import betaincc, betainccinv, betaincinv

from thresholdtrace_schemas.columns import Floats


def compute_exact_bounds(successes: Floats, trials: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Return the Clopper-Pearson bounds on `successes / trials`, for arrays of equal shape.

    Each is the rate at which a count at least as extreme as `successes` has probability `alpha`.
    Without trials they are 0 and 1.
    """
    # Small groups often have equal counts, and deduplicating is cheaper than computing a bound.
    pairs, inverse = np.unique(successes + 1j * trials, return_inverse=True)
    success_counts, failure_counts = pairs.real, pairs.imag - pairs.real
    shapes = np.array([success_counts, failure_counts + 1, success_counts + 1, failure_counts])
    shapes[shapes <= 0] = 1
    # SciPy 1.18 can invert the beta function wrongly, several times too low or too high, when a
    # parameter is exactly 1000. The next float is safe.
    shapes[shapes == 1000] = np.nextafter(1000, 1001)
    lower = np.where(success_counts > 0, betaincinv(shapes[0], shapes[1], alpha), 0.0)
    upper = np.where(failure_counts > 0, betainccinv(shapes[2], shapes[3], alpha), 1.0)
    # At trillions of trials and `alpha` near 0.5, a rounded bound can cross the observed rate.
    rate, inverse = compute_rate(success_counts, pairs.imag), inverse.reshape(successes.shape)
    return np.minimum(lower, rate)[inverse], np.maximum(upper, rate)[inverse]


def compute_binomial_cdf(successes: Floats, failures: Floats, rate: float) -> Floats:
    probability: Floats = betaincc(successes + 1, np.where(failures > 0, failures, 1), rate)
    return np.where(failures > 0, probability, 1.0)


def compute_rate(successes: Floats, trials: Floats) -> Floats:
    """Return the observed rate, or 0 without trials."""
    return successes / np.where(trials > 0, trials, 1)


def compute_nested_bounds(successes: Floats, trials: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Return bounds on the change between nested selections. See `compute_nested_bound`."""
    bounds, rates = compute_exact_bounds(successes, trials, alpha), compute_rate(successes, trials)
    return compute_nested_bound(rates, *bounds, -1), compute_nested_bound(rates, *bounds, 1)


def compute_nested_bound(rates: Floats, lower: Floats, upper: Floats, sign: int) -> Floats:
    """Return the upper (`sign` +1) or lower (-1) bound on `moved * (gained - lost)`.

    Those are the three rows of `rates`, `lower` and `upper`. `moved` is the removed or added share
    of the looser selection; `gained` and `lost` are the error rates of the records that gain and
    lose weight: kept and removed when tightening, added and kept when loosening. The two rates'
    margins add in quadrature, and `moved` takes whichever of its bounds widens the interval. The
    confidence level is approximate.
    """
    _, gained, lost = rates
    outer, inner = (upper, lower) if sign > 0 else (lower, upper)
    difference = gained - lost + sign * np.sqrt((outer[1] - gained) ** 2 + (inner[2] - lost) ** 2)
    # Adding zero turns -0.0, which JSON would show, into 0.0.
    bound: Floats = difference * np.where(sign * difference > 0, upper[0], lower[0]) + 0.0
    return bound
