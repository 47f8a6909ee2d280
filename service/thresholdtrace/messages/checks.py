"""Explains a gate's checks and the assumptions of a pass."""

from functools import lru_cache
from typing import NamedTuple

from thresholdtrace.engine.gate import CheckOutcome
from thresholdtrace.messages.formatting import (
    UNDEFINED,
    format_count,
    format_estimate,
    format_exact_percent,
    format_group_name,
    format_percent,
    format_percentage_points,
)
from thresholdtrace_schemas.policy_limits import LIMIT_DEFINITIONS, LimitName
from thresholdtrace_schemas.results import PolicyFields

_MAX_EDITS = 20
UNUSED_DEFAULT_EXPLANATION = (
    "The change loosens the table's default, and no scored record is served by the default, so "
    "there is no evidence on it. Add records of a group that the table does not name, switch "
    "the default off, or leave it as it was."
)


class GateSummary(NamedTuple):
    policy: PolicyFields
    noun: str
    """The unit of the counts: "answer" or "labelled answer"."""
    free_entry_count: int
    has_clusters: bool


class _LimitPhrases(NamedTuple):
    limit_type: str
    passing_bound: str
    failing_bound: str
    violation: str
    improvement: str


_MAXIMUM = _LimitPhrases("maximum", "at most", "at least", "above", "lower")
_MINIMUM = _LimitPhrases("minimum", "at least", "at most", "below", "higher")


def explain_assumptions(summary: GateSummary) -> str:
    policy = summary.policy
    if policy["observed_only"]:
        return (
            "Evaluated on the observed figures, with no bounds: the verdict is for these records "
            "only."
        )
    units = "clusters" if summary.has_clusters else "records"
    prefix = (
        f"A pass holds at {format_exact_percent(policy['confidence'])} confidence if the labels "
        f"are right and the {units} were drawn independently from the traffic to come"
    )
    if policy["single_look"]:
        return (
            f"{prefix}, the threshold and the sample size were fixed before anyone saw them, and "
            "this is the only run."
        )
    return (
        f"{prefix}; it allows for running the gate again as records are added, or for trying "
        "other thresholds on them."
    )


def explain_absent_group(group: str) -> str:
    return (
        f"The change gives group {format_group_name(group)} a new threshold, and no scored record "
        "is in that group, so there is no evidence on it. Add records of it, switch it off, leave "
        "it as it was, or correct its name."
    )


def explain_portability(edits: list[str]) -> str:
    remaining = f" And {len(edits) - _MAX_EDITS:,} more." if edits[_MAX_EDITS:] else ""
    return (
        "The application's parser may read this threshold differently, so the gate may not have "
        f"evaluated what ships. {' '.join(edits[:_MAX_EDITS])}{remaining}"
    )


def explain_check(
    check: CheckOutcome, group: str | None, summary: GateSummary, has_certificate: bool
) -> str:
    prefix = "The" if check.group is None else f"In group {format_group_name(group)}, the"
    value = UNDEFINED
    if check.observed is not None:
        value = format_check_value(check.name, check.observed, check.limit)
    subject, counts = LIMIT_DEFINITIONS[check.name].subject, _describe_counts(check, summary)
    text = f"{prefix} {subject} is {value} ({counts}){_explain_verdict(check, summary)}"
    if has_certificate:
        return f"{text} This very table is certified on these records."
    if check.is_widened and check.verdict != "pass":
        return (
            f"{text} The bound is widened for {summary.free_entry_count:,} choices in the table "
            "that could have been fitted to these records. For a table fixed beforehand, set "
            "single_look; to choose one, use certify."
        )
    return text


@lru_cache(4096)  # small groups often have equal values
def format_check_value(name: LimitName, value: float, limit: float) -> str:
    return _apply_unit(name, format_percent(value, limit))


def format_limit(name: LimitName, limit: float) -> str:
    value = _apply_unit(name, format_exact_percent(limit))
    return f"the {_get_phrases(name).limit_type} of {value}"


def _get_phrases(name: LimitName) -> _LimitPhrases:
    return _MINIMUM if LIMIT_DEFINITIONS[name].is_minimum else _MAXIMUM


def _apply_unit(name: LimitName, percent: str) -> str:
    return format_percentage_points(percent) if LIMIT_DEFINITIONS[name].is_increase else percent


def _describe_counts(check: CheckOutcome, summary: GateSummary) -> str:
    limit = LIMIT_DEFINITIONS[check.name]
    noun = "record" if limit.includes_withheld else summary.noun
    text = f"{check.numerator:,} {limit.numerator_name} of {format_count(check.denominator, noun)}"
    if limit.is_increase:
        text = (
            f"from {check.baseline_numerator:,} wrong of {check.baseline_denominator:,} "
            f"to {check.numerator:,} of {check.denominator:,}"
        )
    if check.effective_count is None or round(check.effective_count) >= check.denominator:
        return text
    return f"{text}, worth about {round(check.effective_count):,} independent ones"


def _explain_verdict(check: CheckOutcome, summary: GateSummary) -> str:
    phrases, limit = _get_phrases(check.name), format_limit(check.name, check.limit)
    if check.observed is None:
        return f", so there is no evidence that it meets {limit}."
    outcome = f"meets {limit}" if check.verdict == "pass" else f"is {phrases.violation} {limit}"
    if check.lower is None or check.upper is None:
        return f", which {outcome}."
    confidence = f"at {format_exact_percent(summary.policy['confidence'])} confidence"
    if check.verdict in ("pass", "fail"):
        relation = phrases.passing_bound if check.verdict == "pass" else phrases.failing_bound
        bound = check.upper if relation == "at most" else check.lower
        value = format_check_value(check.name, bound, check.limit)
        return f"; {confidence} it is {relation} {value}, which {outcome}."
    if check.records_needed is None:
        return (
            f". That is too little evidence to tell whether it meets {limit}. More records would "
            f"pass only if they showed a {phrases.improvement} figure."
        )
    remedy = _suggest_sample_size(check, check.records_needed, summary)
    return f". That is too little evidence to show {confidence} that it meets {limit}. {remedy}"


def _suggest_sample_size(check: CheckOutcome, record_count: int, summary: GateSummary) -> str:
    kind = "a fresh sample" if summary.policy["single_look"] else "a sample"
    sample = f"{kind} of {format_estimate(record_count, 'record')} in all"
    if check.labels_needed is None:
        return f"At these rates, {sample} would probably pass."
    labels = format_estimate(check.labels_needed, "more labelled answer")
    scope = "" if check.group is None else " in this group"
    return f"At these rates, {labels}{scope} would probably pass: {sample}."
