"""Critical values, and significance tests that dispatch on `single_look`."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresholdtrace.engine.inference import fixed_sample_test, mixture_test
from thresholdtrace.engine.inference.mixture_test import compute_log_e_value
from thresholdtrace.engine.inference.monotone_predicate import evaluate_monotone_predicate
from thresholdtrace.engine.inference.sample_size import MAX_SAMPLE_SIZE
from thresholdtrace_schemas.columns import Bools, Floats, Integers
lazy from thresholdtrace.engine.inference.clopper_pearson import compute_binomial_cdf


class TestSettings(NamedTuple):
    confidence: float
    single_look: bool
    """Whether the request and the sample size were fixed before the only run."""


class BoundParameters(NamedTuple):
    """The parameters of a one-sided confidence bound in each of several scopes."""

    alpha: float
    single_look: bool
    free_entries: Integers
    """By scope, how many thresholds may have been fitted to the records."""

    @property
    def log_critical_value(self) -> Floats:
        """By scope, the log e-value that the mixture test requires."""
        counts = self.free_entries.tolist()
        return np.array([compute_log_critical_value(self.alpha, count) for count in counts])

    def take(self, scope_mask: Bools) -> BoundParameters:
        return self._replace(free_entries=self.free_entries[scope_mask])


def evaluate_selections(
    correct: NDArray[Any],
    wrong: NDArray[Any],
    limit: float,
    settings: TestSettings,
    *,
    min_share: float = 0.0,
    test_count: int = 1,
) -> Bools:
    """Return which nested selections, strictest first, are significantly within `limit`.

    `alpha = (1 - confidence) / test_count` covers them all simultaneously. A selection without
    labels never passes. `min_share` is the smallest selection of interest, as a share of the last;
    only a single look uses it.
    """
    alpha = (1 - settings.confidence) / test_count
    if not len(correct):
        return np.zeros(0, np.bool_)
    if settings.single_look:
        return fixed_sample_test.evaluate_selections(correct, wrong, limit, alpha, min_share)
    return mixture_test.is_significant(correct, wrong, limit, compute_log_critical_value(alpha))


def is_rate_below(
    successes: Floats, failures: Floats, limit: float, alpha: float, single_look: bool
) -> Bools:
    """Return where the success rate is significantly below `limit`, at `alpha` for each element."""
    if limit in (0, 1):
        return (failures > 0) & (limit == 1)
    if not single_look:
        return mixture_test.is_significant(
            failures, successes, limit, compute_log_critical_value(alpha)
        )

    def is_significant(failures: Floats, successes: Floats) -> Bools:
        return compute_binomial_cdf(successes, failures, limit) < alpha

    return evaluate_monotone_predicate(is_significant, failures, successes)


def compute_min_label_count(limit: float, settings: TestSettings) -> int:
    """Return the smallest sample that passes `limit` with zero errors, up to `MAX_SAMPLE_SIZE`."""
    alpha = 1 - settings.confidence
    if settings.single_look:
        return fixed_sample_test.compute_min_label_count(limit, alpha)
    correct, wrong = np.ones(1), np.zeros(1)
    critical_value = np.array([compute_log_critical_value(alpha)])
    if compute_log_e_value(correct, wrong, limit) >= critical_value:
        return 1
    additional = mixture_test.estimate_additional_count(correct, wrong, limit, critical_value, 0)
    return math.ceil(min(1 + additional[0], MAX_SAMPLE_SIZE))


@lru_cache(256)
def compute_log_critical_value(alpha: float, free_entries: int = 1) -> float:
    """Return the log e-value that is exceeded with probability `alpha` under the null hypothesis.

    Each of `free_entries` adds a term with a tail no heavier than an exponential's, so this is the
    upper quantile of a gamma distribution. It is solved here to avoid importing SciPy (0.3 s).
    """
    neg_log_alpha = -math.log(alpha)
    if free_entries <= 1:
        return neg_log_alpha
    orders = np.arange(free_entries)
    log_factorials = np.log(np.maximum(orders, 1)).cumsum()
    # The log of the tail is concave, so Newton's method converges from any start.
    quantile, step = neg_log_alpha + free_entries, math.inf
    while abs(step) > 1e-9 * quantile:
        terms = orders * math.log(quantile) - log_factorials - quantile
        log_tail = np.logaddexp.reduce(terms)
        step = float(log_tail + neg_log_alpha) * math.exp(log_tail - terms[-1])
        quantile += step
    return quantile
