"""The `gate` report: the verdict, the checks, the transition, and how to unblock the change."""

from collections.abc import Iterator, Sequence
from typing import cast

from thresholdtrace.messages.checks import format_check_value, format_limit
from thresholdtrace.messages.formatting import (
    format_estimate,
    format_group_name,
    format_list,
    format_threshold,
)
from thresholdtrace.operations.gate import Check, GateResult
from thresholdtrace.reports.builders import versions
from thresholdtrace.reports.builders.footer import build_baseline_section, build_footer
from thresholdtrace.reports.builders.transition import (
    build_blocks,
    build_selection_table,
    format_headline,
)
from thresholdtrace.reports.document import (
    Block,
    DisplayLimits,
    Entry,
    EntryList,
    JUnitCase,
    Paragraph,
    ReportBuilder,
    ReportDocument,
    Section,
    describe_truncation,
)
from thresholdtrace_schemas.policy_limits import LIMIT_DEFINITIONS, LimitName
from thresholdtrace_schemas.results import Transition

_VERDICT_ORDER = {"fail": 0, "inconclusive": 1, "pass": 2}
_REMEDIES: dict[str, str] = {
    **{str(name): limit.remedy for name, limit in LIMIT_DEFINITIONS.items()},
    "group_present": "Add scored records of each group that the change touches, switch the group "
    "off, or leave its threshold as it was.",
    "portable_threshold": "Edit the threshold's file as the check portable_threshold says.",
}


def build_report(result: GateResult, display_limits: DisplayLimits) -> ReportDocument:
    checks = sorted(result["checks"], key=_rank_check)
    overall = [check for check in checks if check["scope"] == "all"]
    per_group = [check for check in checks if check["scope"] != "all"]
    shown = sorted(overall + per_group[: display_limits.max_entries], key=_rank_check)
    blocks: list[Block] = [
        EntryList([Entry(c["verdict"], _format_name(c), c["explanation"], c) for c in shown]),
        *describe_truncation(len(shown), len(checks), "checks, the worst first"),
        Paragraph(_explain_method(result), is_aside=True),
    ]
    sections = [Section(None, blocks), *_build_details(result, display_limits)]
    sections += _build_advice(checks)
    return ReportDocument(result["verdict"], _describe_verdict(result), sections)


def _describe_verdict(result: GateResult) -> str:
    threshold = result["selection"]["threshold"]
    subject = "The table" if isinstance(threshold, dict) else f"Threshold {threshold}"
    if "unmatched" in result:
        subject = f"The new version at {format_threshold(threshold)}"
    checks = result["checks"]
    if result["passed"]:
        return f"{subject} may ship: {len(checks):,} of {len(checks):,} checks pass"
    deciding = sorted((c for c in checks if c["verdict"] == result["verdict"]), key=_rank_check)
    worst, summary = deciding[0], f"{len(deciding):,} of {len(checks):,} checks"
    if result["verdict"] == "inconclusive":
        names = format_list(list(dict.fromkeys(check["name"] for check in deciding)))
        if all(check["name"] == "portable_threshold" for check in deciding):
            return f"{subject} is blocked by {names}: parsers may read its file differently"
        return f"{subject} is blocked: too little evidence for {summary}, on {names}"
    summary += " fail" if deciding[1:] else " fails"
    assert worst["observed"] is not None and worst["limit"] is not None
    name = cast(LimitName, worst["name"])
    return (
        f"{subject} is blocked by {_format_name(worst)}: the {LIMIT_DEFINITIONS[name].subject} is "
        f"{format_check_value(name, worst['observed'], worst['limit'])}, against "
        f"{format_limit(name, worst['limit'])} ({summary})"
    )


def build_cases(result: GateResult, display_limits: DisplayLimits) -> Iterator[JUnitCase]:
    details = _build_details(result, display_limits)
    for check in result["checks"]:
        sections = details if check["scope"] == "all" else ()
        yield JUnitCase(_format_name(check), check["verdict"], check["explanation"], sections)


def get_transitions(result: GateResult) -> list[Transition]:
    return [result["transition"]] if result["transition"] else []


def _format_name(check: Check) -> str:
    if check["scope"] == "all":
        return check["name"]
    return f"{check['name']} in group {format_group_name(check['group'])}"


def _compute_excess(check: Check, value: float | None) -> float:
    """Return how far `value` violates the limit of `check`; negative if it is within the limit."""
    if value is None or check["limit"] is None:
        return 0
    is_minimum = LIMIT_DEFINITIONS[cast(LimitName, check["name"])].is_minimum
    return check["limit"] - value if is_minimum else value - check["limit"]


def _rank_check(check: Check) -> tuple[int, bool, float]:
    is_per_group = check["scope"] != "all"
    excess = _compute_excess(check, check["observed"]) if is_per_group else 0
    return _VERDICT_ORDER[check["verdict"]], is_per_group, -excess


def _explain_method(result: GateResult) -> str:
    for check in result["checks"]:
        excesses = (_compute_excess(check, bound) for bound in (check["lower"], check["upper"]))
        if check["verdict"] == "inconclusive" and min(excesses) > 0:
            return (
                f"{result['explanation']} To fail, a check must break its limit on a wider bound, "
                "which allows for there being several checks."
            )
    return result["explanation"]


def _build_details(result: GateResult, display_limits: DisplayLimits) -> list[Section]:
    transition, selection, footer = result["transition"], result["selection"], build_footer(result)
    if transition is None:
        row = f"at {format_threshold(selection['threshold'])}", selection
        return [Section(None, [build_selection_table("", [row], result)]), *footer]
    if "unmatched" not in result:
        blocks = build_blocks(transition, result, display_limits, with_plot=True)
        return [Section(format_headline(transition, display_limits), blocks), *footer]
    heading = versions.format_version_headline(transition, display_limits.arrow)
    blocks = versions.build_version_blocks(result, display_limits)
    baseline = build_baseline_section(result["baseline_dataset"], result["baseline_source"])
    return [Section(heading, blocks), *footer, baseline]


def _build_advice(checks: Sequence[Check]) -> list[Section]:
    """Return how to unblock the change. Advise more records only if all checks could then pass."""
    blocking = [check for check in checks if check["verdict"] != "pass"]
    if not blocking:
        return []
    failed = [check for check in blocking if check["verdict"] == "fail"]
    if unattainable := failed or [check for check in blocking if check["records_needed"] is None]:
        advice = [_REMEDIES[name] for name in dict.fromkeys(c["name"] for c in unattainable)]
        if any(check["limit"] is not None for check in unattainable):
            advice.insert(0, "More records like these will not pass.")
    else:
        records = format_estimate(max(check["records_needed"] or 0 for check in blocking), "record")
        advice = [f"Bring the sample to {records} in all, and run the gate again."]
        if label_count := max(check["labels_needed"] or 0 for check in blocking):
            advice.insert(0, f"Label {format_estimate(label_count, 'more answer')}.")
    return [Section("What would unblock it", [Paragraph(" ".join(advice))])]


BUILDER = ReportBuilder(GateResult, build_report, build_cases, get_transitions)
