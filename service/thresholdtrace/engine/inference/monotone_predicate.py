"""Evaluate an expensive, monotone predicate on millions of nested selections."""

from collections.abc import Callable

import numpy as np

from thresholdtrace_schemas.columns import Bools, Floats

_BLOCK_SIZE = 64
_BATCH_SIZE = 4096
"""Limits memory use: a predicate may allocate a few dozen floats for each element."""


def evaluate_monotone_predicate(
    predicate: Callable[[Floats, Floats], Bools], x: Floats, y: Floats
) -> Bools:
    """Return `predicate(x, y)`, which must be non-decreasing in `x` and non-increasing in `y`."""
    size = len(x)
    if size <= 4 * _BLOCK_SIZE:
        return predicate(x, y)
    # Where a block's best case and worst case agree, they decide the whole block.
    starts = np.arange(0, size, _BLOCK_SIZE)
    block_max, block_min = np.maximum.reduceat, np.minimum.reduceat
    worst_case = evaluate_monotone_predicate(predicate, block_min(x, starts), block_max(y, starts))
    best_case = evaluate_monotone_predicate(predicate, block_max(x, starts), block_min(y, starts))
    result = worst_case.repeat(_BLOCK_SIZE)[:size]
    undecided = np.flatnonzero((best_case & ~worst_case).repeat(_BLOCK_SIZE)[:size])
    for start in range(0, len(undecided), _BATCH_SIZE):
        indices = undecided[start : start + _BATCH_SIZE]
        result[indices] = predicate(x[indices], y[indices])
    return result
