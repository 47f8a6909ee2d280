"""Constants and solvers shared by the sample size estimates."""

from collections.abc import Callable

import numpy as np

from thresholdtrace_schemas.columns import Floats, Integers

Z_POWER = 0.8416212335729143
"""The standard normal quantile for 80% power."""
MAX_SAMPLE_SIZE = 10**18
"""A rate can be arbitrarily near its limit, so estimates are capped to fit in 64 bits."""
EPSILON = 1e-40
"""Prevents division by a difference that rounds to zero; too small to affect a result."""


def compute_sample_size(
    additional: Floats, scope_counts: Floats, record_count: int, is_new_sample: bool
) -> tuple[Integers, Integers]:
    """Return the total size that probably has `additional` new in-scope records, and that count.

    `scope_counts` of the existing `record_count` records are in scope. The total includes the
    existing records unless `is_new_sample`.
    """
    count, share = np.clip(np.ceil(additional), 1, MAX_SAMPLE_SIZE), scope_counts / record_count
    # The number in scope is itself random, so take the negative binomial's 80th percentile.
    draw_count = np.ceil((count + Z_POWER * np.sqrt(count * (1 - share))) / share)
    total = np.maximum(draw_count, record_count + 1) if is_new_sample else draw_count + record_count
    return np.minimum(total, MAX_SAMPLE_SIZE).astype(np.int64), count.astype(np.int64)


def solve_sample_scale(compute_margin: Callable[[Floats], Floats], slack: Floats) -> Floats:
    """Return the multiple of each sample size at which `compute_margin(scale) == slack`."""

    def compute_residual(log_scale: Floats) -> Floats:
        ratio = compute_margin(np.exp(log_scale)) / np.maximum(slack, EPSILON)
        return np.log(np.maximum(ratio, 0.25))

    # The margin falls as a power of the scale, between 1/2 and 2, so log-log secants converge fast.
    log_scale = np.zeros_like(slack)
    residual = compute_residual(log_scale)
    step = residual / 0.7
    for _ in range(4):
        log_scale = np.minimum(log_scale + step, np.log(MAX_SAMPLE_SIZE))
        previous_residual, residual = residual, compute_residual(log_scale)
        exponent = (previous_residual - residual) / np.copysign(np.abs(step) + EPSILON, step)
        step = residual / np.minimum(np.maximum(exponent, 0.4), 2)
    return np.exp(log_scale + step)
