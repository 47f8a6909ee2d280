"""Confidence bounds and sample sizes for one binomial rate."""

from typing import NamedTuple

import numpy as np

from thresholdtrace.engine.inference import mixture_test
from thresholdtrace.engine.inference.evidence import BoundParameters
from thresholdtrace.engine.inference.sample_size import Z_POWER
from thresholdtrace_schemas.columns import Bools, Floats
lazy from thresholdtrace.engine.inference.clopper_pearson import compute_exact_bounds
lazy from thresholdtrace.engine.inference.fixed_sample_size import estimate_rate_trials


class Rate(NamedTuple):
    """A `RateEstimator` for `successes / (successes + failures)`, given effective counts."""

    successes: Floats
    failures: Floats

    @property
    def effective_count(self) -> Floats:
        return self.successes + self.failures

    def take(self, scope_mask: Bools) -> Rate:
        return Rate(self.successes[scope_mask], self.failures[scope_mask])

    def compute_bounds(self, parameters: BoundParameters, limit: float) -> tuple[Floats, Floats]:
        """Return the lower and upper bounds, which are 0 and 1 without records."""
        if parameters.single_look:
            return compute_exact_bounds(self.successes, self.effective_count, parameters.alpha)
        critical_value = parameters.log_critical_value
        lower, upper = mixture_test.compute_rate_bounds(*self, critical_value)
        # Despite rounding, `upper <= limit` must agree with `evaluate_selections`.
        if (np.abs(upper - limit) < 1e-6 * min(limit, 1 - limit)).any():
            log_e_value = mixture_test.compute_log_e_value(self.failures, self.successes, limit)
            above_limit = np.maximum(upper, np.nextafter(limit, 1))
            upper = np.where(log_e_value >= critical_value, np.minimum(upper, limit), above_limit)
        return lower, upper

    def estimate_additional_count(
        self, limit: float, parameters: BoundParameters, is_minimum: bool = False
    ) -> Floats:
        successes, failures = self
        if is_minimum:
            return Rate(failures, successes).estimate_additional_count(1 - limit, parameters)
        if parameters.single_look:
            return estimate_rate_trials(successes / self.effective_count, limit, parameters.alpha)
        return mixture_test.estimate_additional_count(
            failures, successes, min(limit, 1 - 2**-53), parameters.log_critical_value, Z_POWER
        )
