"""The default test: an e-value that averages likelihood ratios over alternatives below the limit.

The alternatives and their weights depend only on the limit. So the e-value is a supermartingale
both as records are added and as a threshold loosens, and by Ville's inequality it reaches
`1 / alpha` with probability at most `alpha` if the limit does not hold. Each `critical_value` here
is on the log scale.
"""

import numpy as np

from thresholdtrace.engine.inference.monotone_predicate import evaluate_monotone_predicate
from thresholdtrace_schemas.columns import Bools, Floats

EXPONENT = 0.75
"""Between 1, which tunes every limit to the same number of errors, and 1/2, which tunes it to the
same number of records. Any exponent up to 1 keeps the e-value increasing in the limit."""
STEPS = 2 * 0.5 ** np.arange(24)
"""The alternatives are `max(limit - STEPS * (limit * (1 - limit)) ** EXPONENT, 0)`.
Each is tuned to four times as many records as the previous one, up to 10**15."""
_TAIL = -np.diff(1 / np.arange(1, 21))
WEIGHTS = np.array([0.01, 0.02, 0.08, 0.62, 0.15, *(0.12 * _TAIL / _TAIL.sum())])
"""Chosen by simulation. The largest is on the step for a few hundred to a thousand labels."""

_LOG_WEIGHTS = np.log(WEIGHTS)
_MAX_REDUCTION = 1 - 2**-53
"""Keeps an alternative just above 0, so that a wrong record's log ratio is finite."""
_MAX_LOG_ODDS = 200.0
"""A bound beyond this is effectively 0 or 1."""


def compute_log_e_value(correct: Floats, wrong: Floats, limit: float) -> Floats:
    """Return the log e-value for a true error rate below `limit`, elementwise.

    It increases with `correct` and `limit`, decreases with `wrong`, and is 0 without records.
    """
    return _sum_log_terms(_compute_log_terms(correct, wrong, *_compute_log_ratios(limit)))[0]


def is_significant(correct: Floats, wrong: Floats, limit: float, critical_value: float) -> Bools:
    """Return which nested selections have a log e-value of at least `critical_value`."""
    gain, loss = _compute_log_ratios(limit)

    def is_critical(correct: Floats, wrong: Floats) -> Bools:
        return _sum_log_terms(_compute_log_terms(correct, wrong, gain, loss))[0] >= critical_value

    return evaluate_monotone_predicate(is_critical, correct, wrong)


def compute_rate_bounds(
    successes: Floats, failures: Floats, critical_value: Floats
) -> tuple[Floats, Floats]:
    """Return the rates below and above the success rate whose log e-value is `critical_value`.

    The lower bound is 0 without successes, and the upper bound is 1 without failures.
    """
    correct, wrong = np.concatenate([successes, failures]), np.concatenate([failures, successes])
    mask, critical_value = correct > 0, np.concatenate([critical_value, critical_value])
    odds = np.full(len(correct), np.inf)
    odds[mask] = np.exp(_solve_log_odds(correct[mask], wrong[mask], critical_value[mask]))
    return 1 / (1 + odds[: len(successes)]), 1 / (1 + 1 / odds[len(successes) :])


def estimate_additional_count(
    correct: Floats, wrong: Floats, limit: float, critical_value: Floats, z: float
) -> Floats:
    """Return how many more records raise the log e-value to `critical_value`; huge if none would.

    The new records have the observed error rate plus `z` standard errors.
    """
    gain, loss = _compute_log_ratios(limit)
    rate = (wrong / (correct + wrong))[:, None]
    # Each alternative's term is a quadratic in `root`, the square root of the number added.
    start = _compute_log_terms(correct, wrong, gain, loss) - critical_value[:, None]
    drift = gain - rate * (gain + loss)
    noise = z * np.sqrt(rate * (1 - rate)) * (gain + loss)
    clipped_drift = np.maximum(drift, 1e-60)
    discriminant = noise**2 - 4 * clipped_drift * np.minimum(start, 0)
    # The smallest root of any single term is a close upper bound on the root of their sum.
    root = ((noise + np.sqrt(discriminant)) / (2 * clipped_drift)).min(1, keepdims=True)
    for _ in range(4):
        residual, shares = _sum_log_terms(start + root * (drift * root - noise))
        slope = (shares * (2 * drift * root - noise)).sum(1)
        step = np.maximum(residual, 0) / np.maximum(slope, 1e-60)
        root = np.maximum(root - step[:, None], root / 4)
    count: Floats = root[:, 0] ** 2
    return count


def _compute_log_ratios(limit: float) -> tuple[Floats, Floats]:
    """Return, by alternative, the log likelihood ratio's gain per correct and loss per wrong."""
    # An alternative is limit * (1 - reduction). This form keeps precision at 10**15 records.
    scale = (1 - limit) ** EXPONENT * limit ** (EXPONENT - 1)
    reduction = np.minimum(STEPS * scale, _MAX_REDUCTION)
    return np.log1p(reduction * (limit / (1 - limit))), -np.log1p(-reduction)


def _compute_log_terms(correct: Floats, wrong: Floats, gain: Floats, loss: Floats) -> Floats:
    terms: Floats = correct[..., None] * gain - wrong[..., None] * loss + _LOG_WEIGHTS
    return terms


def _sum_log_terms(log_terms: Floats) -> tuple[Floats, Floats]:
    """Return the log-sum-exp and the softmax of `log_terms` over alternatives."""
    max_term = log_terms.max(-1, keepdims=True)
    # Negligible terms are clipped to avoid underflow, which is slow and may warn.
    terms = np.exp(np.maximum(log_terms - max_term, -100))
    total = terms.sum(-1, keepdims=True)
    return (max_term + np.log(total))[..., 0], terms / total


def _solve_log_odds(correct: Floats, wrong: Floats, target: Floats) -> Floats:
    """Return the log odds of the limit whose log e-value is `target`, by safeguarded Newton steps.

    Each element converges separately, so its result does not depend on the other elements.
    """
    low, high = np.log(wrong / correct + 1e-80), np.full(len(correct), _MAX_LOG_ODDS)
    x, solution = _compute_wilson_log_odds(correct, wrong, 2 * target + 3), np.empty(len(correct))
    indices = np.arange(len(correct))
    for iteration in range(130):
        log_e_value, slope = _compute_value_and_slope(correct, wrong, x)
        residual = log_e_value - target
        low, high = np.where(residual < 0, x, low), np.where(residual < 0, high, x)
        next_x = np.minimum(x - residual / np.maximum(slope, 1e-100), _MAX_LOG_ODDS)
        # Convergence is quadratic, so one more step from this tolerance is enough.
        is_active = (np.abs(residual) > 1e-4) & (high - low > 1e-13)
        # Newton can cycle at a kink, where an alternative leaves 0, so alternate with bisection.
        is_slow = is_active & (iteration > 6 and iteration % 2 == 1)
        should_bisect = (next_x < low) | (next_x > high) | is_slow
        solution[indices] = x = np.where(should_bisect, (low + high) / 2, next_x)
        if not is_active.any():
            break
        if not is_active.all():
            state = indices, correct, wrong, target, x, low, high
            indices, correct, wrong, target, x, low, high = (array[is_active] for array in state)
    return solution


def _compute_wilson_log_odds(correct: Floats, wrong: Floats, z_squared: Floats) -> Floats:
    """Return the log odds of Wilson's upper bound, as an initial estimate."""
    total = correct + wrong
    margin = z_squared / 2 + np.sqrt(z_squared * (correct * wrong / total + z_squared / 4))
    complement = correct**2 * (total + z_squared) / (total * (correct + margin))
    log_odds: Floats = np.minimum(np.log((wrong + margin) / complement), _MAX_LOG_ODDS)
    return log_odds


def _compute_value_and_slope(correct: Floats, wrong: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Return the log e-value at the limit whose log odds are `x`, and its derivative in `x`."""
    odds = np.exp(x)[:, None]
    complement = 1 / (1 + odds)
    limit = odds * complement
    reduction = np.minimum(STEPS * (complement**EXPONENT * limit ** (EXPONENT - 1)), _MAX_REDUCTION)
    increase = reduction * odds
    log_terms = _compute_log_terms(correct, wrong, np.log1p(increase), -np.log1p(-reduction))
    log_e_value, shares = _sum_log_terms(log_terms)
    reduction_slope = (reduction < _MAX_REDUCTION) * (EXPONENT * (complement - limit) - complement)
    gain_slope = correct[:, None] * increase / (1 + increase)
    loss_slope = wrong[:, None] * reduction / (1 - reduction)
    return log_e_value, (shares * (gain_slope + reduction_slope * (gain_slope - loss_slope))).sum(1)
