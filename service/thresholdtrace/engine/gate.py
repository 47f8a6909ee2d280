"""Evaluate a policy's limits on all records and on individual groups."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.inference.estimator import build_estimator
from thresholdtrace.engine.inference.evidence import BoundParameters, TestSettings
from thresholdtrace.engine.inference.sample_size import compute_sample_size
from thresholdtrace_schemas.columns import Floats
from thresholdtrace_schemas.policy_limits import LIMIT_DEFINITIONS, LimitDefinition, LimitName
from thresholdtrace_schemas.types import Verdict, to_exact_fraction


class Limit(NamedTuple):
    """A limit with one check for each *scope*: all records, then each group code in `groups`."""

    name: LimitName
    value: float
    groups: Sequence[int] = ()

    @property
    def definition(self) -> LimitDefinition:
        return LIMIT_DEFINITIONS[self.name]

    @property
    def sign(self) -> int:
        return -1 if self.definition.is_minimum else 1


class CheckOutcome(NamedTuple):
    """One check. Fields derived from bounds are None without bounds, or if `observed` is None."""

    name: LimitName
    group: int | None
    """None for all records."""
    limit: float
    numerator: int
    denominator: int
    """After the change: answered over all records, or wrong over labelled records."""
    baseline_numerator: int
    baseline_denominator: int
    """For an increase, wrong over labelled records before the change; else 0."""
    observed: float | None
    lower: float | None
    upper: float | None
    verdict: Verdict
    records_needed: int | None
    """The total sample size for 80% power. For a single look, the size of a new sample."""
    labels_needed: int | None
    """For a check on errors, the number of new labelled answers in this scope for 80% power."""
    effective_count: float | None
    """The effective sample size. None without clusters."""
    is_widened: bool
    """Whether the free entries of a table widened these bounds."""


def evaluate_policy(
    change: Change,
    limits: Sequence[Limit],
    settings: TestSettings | None,
    free_entries: int = 1,
    other_check_count: int = 0,
) -> list[CheckOutcome]:
    """Return the checks on all records, then by group. Without `settings`, use observed values.

    A check passes if its bound meets the limit, and fails if the opposite bound, at
    `alpha / check_count`, violates it. A value equal to the limit meets it. Anything else is
    inconclusive, as is every check on an undefined rate.
    """
    check_count = other_check_count + sum(1 + len(limit.groups) for limit in limits)
    outcomes = [
        outcome
        for limit in limits
        for outcome in _evaluate_limit(change, limit, settings, free_entries, check_count)
    ]
    return sorted(outcomes, key=lambda outcome: -1 if outcome.group is None else outcome.group)


def compute_change_bounds(
    change: Change, settings: TestSettings, free_entries: int = 1
) -> tuple[float | None, float | None]:
    """Return the gate's bounds on the error rate change; None if either rate is undefined."""
    (outcome,) = evaluate_policy(change, [Limit("max_error_increase", 1.0)], settings, free_entries)
    return outcome.lower, outcome.upper


class _TestResult(NamedTuple):
    """The fields of `CheckOutcome` that follow `observed`."""

    lower: float | None = None
    upper: float | None = None
    verdict: Verdict = "inconclusive"
    records_needed: int | None = None
    labels_needed: int | None = None
    effective_count: float | None = None
    is_widened: bool = False


def _evaluate_limit(
    change: Change, limit: Limit, settings: TestSettings | None, free_entries: int, check_count: int
) -> Iterator[CheckOutcome]:
    terms = _count_rate_terms(change, limit)
    # For an increase, a/b - c/d = (ad - cb) / bd.
    is_increase = limit.definition.is_increase
    fractions = [(a * d - c * b, b * d) if is_increase else (a, b) for a, b, c, d in terms]
    slack_signs = _compute_slack_signs(limit, fractions)
    if settings is None:
        results = [_test_observed_value(sign) for sign in slack_signs.tolist()]
    else:
        entries = np.ones(len(terms), np.int64)
        entries[0] = 1 if settings.single_look else free_entries
        parameters = BoundParameters(1 - settings.confidence, settings.single_look, entries)
        results = _test_bounds(change, limit, slack_signs, parameters, check_count)
    scopes = zip((None, *limit.groups), terms, fractions, results, strict=True)
    for group, (a, b, c, d), (numerator, denominator), result in scopes:
        observed = numerator / denominator if denominator else None
        yield CheckOutcome(limit.name, group, limit.value, a, b, c, d, observed, *result)


def _count_rate_terms(change: Change, limit: Limit) -> list[list[int]]:
    """Return, by scope, the two numerators and denominators, in the order of `CheckOutcome`."""
    table, definition = change.contingency_table, limit.definition
    table = np.concatenate([table.sum(0)[None], table[list(limit.groups)]])
    before, after = table.sum(2), table.sum(1)
    terms = np.zeros((len(table), 4), np.int64)
    numerator = list(definition.numerator)
    denominator = [*definition.numerator, *definition.complement]
    terms[:, 0], terms[:, 1] = after[:, numerator].sum(1), after[:, denominator].sum(1)
    if definition.is_increase:
        terms[:, 2], terms[:, 3] = before[:, numerator].sum(1), before[:, denominator].sum(1)
    rows: list[list[int]] = terms.tolist()
    return rows


def _compute_slack_signs(limit: Limit, fractions: list[tuple[int, int]]) -> Floats:
    """Compare exactly: +1 within `limit`, 0 equal to it, -1 beyond it, NaN if undefined."""
    limit_numerator, limit_denominator = to_exact_fraction(limit.value).as_integer_ratio()
    differences = (
        limit_numerator * denominator - limit_denominator * numerator if denominator else None
        for numerator, denominator in fractions
    )
    signs = [difference and (1 if difference > 0 else -1) for difference in differences]
    return limit.sign * np.array(signs, np.float64)


def _test_observed_value(slack: float) -> _TestResult:
    return _TestResult(verdict="pass" if slack >= 0 else "fail" if slack < 0 else "inconclusive")


def _test_bounds(
    change: Change, limit: Limit, slack_signs: Floats, parameters: BoundParameters, check_count: int
) -> list[_TestResult]:
    definition, sign = limit.definition, limit.sign
    estimator, counts = build_estimator(change, definition, limit.groups)
    lower, upper = estimator.compute_bounds(parameters, limit.value)
    pass_bound, fail_bound = (upper, lower)[::sign]
    # Bounds are rounded and the observed value is exact, so the latter must agree.
    passes = (sign * pass_bound <= sign * limit.value) & (slack_signs >= 0)
    fails = (sign * fail_bound > sign * limit.value) & (slack_signs < 0)
    # The Bonferroni correction only widens a bound, so no other check can fail.
    if fails.any():
        corrected = parameters.take(fails)._replace(alpha=parameters.alpha / check_count)
        fail_bound = estimator.take(fails).compute_bounds(corrected, limit.value)[::sign][0]
        fails[fails] = sign * fail_bound > sign * limit.value

    records_needed, labels_needed = np.zeros((2, len(counts)), np.int64)
    if (underpowered := ~passes & (slack_signs > 0)).any():
        estimates, scope_counts = estimator.take(underpowered), counts[underpowered]
        additional = estimates.estimate_additional_count(
            limit.value, parameters.take(underpowered), definition.is_minimum
        ) * (scope_counts / estimates.effective_count)
        records_needed[underpowered], labels_needed[underpowered] = compute_sample_size(
            additional, scope_counts, int(change.contingency_table.sum()), parameters.single_look
        )

    has_clusters = change.records.cluster is not None
    columns = (
        np.isnan(slack_signs).tolist(),
        lower.tolist(),
        upper.tolist(),
        np.where(passes, "pass", np.where(fails, "fail", "inconclusive")).tolist(),
        [count or None for count in records_needed.tolist()],
        [
            None if definition.includes_withheld else count or None
            for count in labels_needed.tolist()
        ],
        estimator.effective_count.tolist() if has_clusters else [None] * len(counts),
        ((parameters.free_entries > 1) & (lower < upper)).tolist(),
    )
    return [
        _TestResult() if is_undefined else _TestResult(*fields)
        for is_undefined, *fields in zip(*columns, strict=True)
    ]
