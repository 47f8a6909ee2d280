"""The single-look test: one likelihood ratio, whose alternative is tuned to the sample size.

Its `alpha` covers all thresholds simultaneously, but not a second run at another sample size.
"""

import math

from thresholdtrace_schemas.columns import Bools, Floats

_MIN_TUNED_SHARE = 0.1
"""Tuning to selections below this share would cost the large ones more power than it gains."""


def evaluate_selections(
    correct: Floats, wrong: Floats, limit: float, alpha: float, min_share: float
) -> Bools:
    """Return which nested selections, strictest first, are significantly within `limit`."""
    # The proof lets the alternative depend on the last selection's size, but on no label or score.
    max_size = float(correct[-1] + wrong[-1])
    min_label_count = compute_min_label_count(limit, alpha)
    min_size = max(min_label_count, min_share * max_size, _MIN_TUNED_SHARE * max_size)
    # Power is optimal at one size, and falls equally at equal ratios above and below it.
    size = min(math.sqrt(min_size * max_size), max_size)
    critical_value = -math.log(alpha)
    gain, loss = _solve_log_ratios(limit, critical_value, size)
    return correct * gain - wrong * loss >= critical_value


def compute_min_label_count(limit: float, alpha: float) -> int:
    """Return the smallest sample that passes `limit` with zero errors, up to 10**18."""
    return math.ceil(min(math.log(alpha) / math.log1p(-limit), 1e18))


def _solve_log_ratios(limit: float, critical_value: float, size: float) -> tuple[float, float]:
    """Return the log likelihood ratio's gain per correct record and loss per wrong record.

    The alternative solves `size * KL(rate, limit) = critical_value`; no other lets `size` records
    pass with more errors. It is almost 0 if `size` records cannot pass even with zero errors.
    """

    # The alternative is limit * (1 - reduction). This form keeps precision at 10**15 records.
    def compute_log_ratios(reduction: float) -> tuple[float, float]:
        return math.log1p(reduction * limit / (1 - limit)), -math.log1p(-reduction)

    low, high = 0.0, 1 - 2**-53
    for _ in range(100):
        reduction = (low + high) / 2
        (gain, loss), rate = compute_log_ratios(reduction), limit * (1 - reduction)
        if size * ((1 - rate) * gain - rate * loss) < critical_value:
            low = reduction
        else:
            high = reduction
    return compute_log_ratios(high)
