"""Builds a gate's checks: one per limit and scope, and one per changed group without records."""

from collections.abc import Iterator
from itertools import compress
from typing import Annotated, Literal, TypedDict

from thresholdtrace.engine.certification import is_certified
from thresholdtrace.engine.counting.cumulative_counts import SELECTORS
from thresholdtrace.engine.counting.thresholds import (
    GroupNameList,
    find_absent_groups,
    find_changed_groups,
    get_group_thresholds,
    is_default_used,
)
from thresholdtrace.engine.gate import CheckOutcome, Limit, evaluate_policy
from thresholdtrace.engine.inference.evidence import TestSettings
from thresholdtrace.execution.change_analysis import ChangeAnalysis
from thresholdtrace.execution.context import RequestContext
from thresholdtrace.messages.checks import (
    UNUSED_DEFAULT_EXPLANATION,
    GateSummary,
    explain_absent_group,
    explain_check,
)
from thresholdtrace_schemas.policy import get_group_limits
from thresholdtrace_schemas.policy_limits import LIMIT_DEFINITIONS, LimitDefinition, LimitName
from thresholdtrace_schemas.results import build_description
from thresholdtrace_schemas.types import DEFAULT_GROUP_KEY, Verdict

UnmeasuredCheckName = Literal["group_present", "portable_threshold"]


class Check(TypedDict):
    """One limit on all records or on one group, or another reason to block the change."""

    name: Literal[LimitName, UnmeasuredCheckName]
    scope: Literal["all", "group"]
    group: str | None
    limit: float | None
    observed: float | None
    lower: Annotated[float | None, build_description("One-sided bound at the policy's confidence.")]
    upper: Annotated[float | None, build_description("One-sided bound at the policy's confidence.")]
    verdict: Verdict
    records_needed: Annotated[
        int | None, build_description("Total sample size for an 80% chance to pass.")
    ]
    labels_needed: Annotated[
        int | None, build_description("Additional labelled answers in that sample.")
    ]
    effective_count: Annotated[
        float | None, build_description("Effective sample size, with clusters.")
    ]
    explanation: str


def build_checks(
    context: RequestContext,
    analysis: ChangeAnalysis,
    comparison: ChangeAnalysis,
    summary: GateSummary,
) -> list[Check]:
    """Return the checks on all records, then those on each group, then `group_present` checks.

    A limit on an increase is evaluated on `comparison`, and every other limit on `analysis`.
    """
    absolute_limits = _build_limits(context, analysis, is_increase=False)
    increase_limits = _build_limits(context, comparison, is_increase=True)
    checks = [
        *_evaluate_limits(context, analysis, absolute_limits, increase_limits, summary),
        *_evaluate_limits(context, comparison, increase_limits, absolute_limits, summary),
    ]
    checks.sort(key=lambda check: (check["scope"] != "all", check["group"] is None, check["group"]))
    return [*checks, *_iter_absent_group_checks(context, comparison)]


def build_inconclusive_check(
    name: UnmeasuredCheckName, group: str | None, explanation: str
) -> Check:
    """Return a check that blocks the gate and has no measurements."""
    return {
        "name": name,
        "scope": "all" if group is None else "group",
        "group": group,
        "limit": None,
        "observed": None,
        "lower": None,
        "upper": None,
        "verdict": "inconclusive",
        "records_needed": None,
        "labels_needed": None,
        "effective_count": None,
        "explanation": explanation,
    }


def _get_group_names(analysis: ChangeAnalysis) -> GroupNameList:
    group = analysis.change.records.group
    return group.values if group else ()


def _build_limits(
    context: RequestContext, analysis: ChangeAnalysis, is_increase: bool
) -> list[Limit]:
    policy, names = context.request["policy"], _get_group_names(analysis)
    baseline = get_group_thresholds(context.request["baseline_threshold"], names)
    candidate = get_group_thresholds(context.request["threshold"], names)

    def list_groups(definition: LimitDefinition) -> list[int]:
        # A disabled group has no error rate, and one disabled in the baseline has no increase.
        return [
            index
            for index in range(len(names))
            if definition.includes_withheld
            or (candidate[index] is not None and (baseline[index] is not None or not is_increase))
        ]

    group_limit_names = get_group_limits(policy)
    return [
        Limit(name, policy[name], list_groups(definition) if name in group_limit_names else ())
        for name, definition in LIMIT_DEFINITIONS.items()
        if name in policy and definition.is_increase == is_increase
    ]


def _evaluate_limits(
    context: RequestContext,
    analysis: ChangeAnalysis,
    limits: list[Limit],
    other_limits: list[Limit],
    summary: GateSummary,
) -> Iterator[Check]:
    policy, names, settings = context.request["policy"], _get_group_names(analysis), None
    if not policy["observed_only"]:
        settings = TestSettings(policy["confidence"], policy["single_look"])
    other_check_count = sum(1 + len(limit.groups) for limit in other_limits)
    for outcome in evaluate_policy(
        analysis.change, limits, settings, analysis.free_entry_count, other_check_count
    ):
        has_certificate = settings is not None and _has_certificate(context, outcome, settings)
        if has_certificate:
            upper = min(outcome.upper or 1, outcome.limit)
            outcome = outcome._replace(
                verdict="pass", upper=upper, records_needed=None, labels_needed=None
            )
        group_name = None if outcome.group is None else names[outcome.group]
        yield {
            "name": outcome.name,
            "scope": "all" if outcome.group is None else "group",
            "group": group_name,
            "limit": outcome.limit,
            "observed": outcome.observed,
            "lower": outcome.lower,
            "upper": outcome.upper,
            "verdict": outcome.verdict,
            "records_needed": outcome.records_needed,
            "labels_needed": outcome.labels_needed,
            "effective_count": outcome.effective_count,
            "explanation": explain_check(outcome, group_name, summary, has_certificate),
        }


def _has_certificate(context: RequestContext, check: CheckOutcome, settings: TestSettings) -> bool:
    """Return whether `check` is an inconclusive total error rate of a table that `certify` returns.

    `certify` already corrects for its search, so such a table needs no widened bound.
    """
    if (check.name, check.group, check.verdict) != ("max_error_rate", None, "inconclusive"):
        return False
    table, records = context.request["threshold"], context.records
    if not isinstance(table, dict) or records.group is None:
        return False
    thresholds = get_group_thresholds(table, records.group.values)
    return is_certified(records, context.rule, thresholds, check.limit, settings)


def _iter_absent_group_checks(
    context: RequestContext, comparison: ChangeAnalysis
) -> Iterator[Check]:
    baseline, candidate = context.request["baseline_threshold"], context.request["threshold"]
    names = find_absent_groups(context.records, [candidate, baseline])
    for name in compress(names, find_changed_groups(baseline, candidate, names)):
        yield build_inconclusive_check("group_present", name, explain_absent_group(name))
    before, after = (get_group_thresholds(table, [None])[0] for table in (baseline, candidate))
    if baseline is None or after in (None, before) or is_default_used(context.records, candidate):
        return
    # Two versions' scores may be on different scales, so any new default could be looser.
    selector = SELECTORS[context.rule]
    if before is None or comparison.change.may_alter or selector.selects(before, after):
        yield build_inconclusive_check(
            "group_present", DEFAULT_GROUP_KEY, UNUSED_DEFAULT_EXPLANATION
        )
