"""Report blocks for a transition between two model versions."""

from collections.abc import Iterator
from typing import Any

from thresholdtrace.messages.formatting import (
    format_count,
    format_group_name,
    format_list,
    format_percent,
    format_percentage_points,
)
from thresholdtrace.reports.builders.transition import (
    build_blocks,
    describe_outcome,
    format_threshold_change,
)
from thresholdtrace.reports.document import Block, DisplayLimits, Paragraph, Table
from thresholdtrace.reports.formatting import format_coverage, has_unlabelled
from thresholdtrace_schemas.results import Transition


def format_version_headline(transition: Transition, arrow: str) -> str:
    baseline = format_coverage(transition["before"]["coverage"])
    candidate = format_coverage(transition["after"]["coverage"])
    outcome = describe_outcome(transition, f"it answers {candidate} of records against {baseline}")
    return f"The new version, {format_threshold_change(transition, arrow)}: {outcome}"


def build_version_blocks(result: Any, display_limits: DisplayLimits) -> list[Block]:
    """Build the blocks for a `result` with a `transition` and the fields of `TwoVersions`."""
    transition = result["transition"]
    paired = result["baseline_dataset"]  # `dataset` may also count records that were not compared
    blocks = build_blocks(transition, result | {"dataset": paired}, display_limits)
    chart, counts, explanation, *other_blocks = blocks
    tables = [_build_contingency_table(transition, paired["records"]), *_build_effects(transition)]
    notes = [*_describe_unmatched(result), *_describe_regressions(transition)]
    return [chart, counts, *tables, explanation, *notes, *other_blocks]


def _build_contingency_table(transition: Transition, record_count: int) -> Table:
    kept, removed, added = transition["kept"], transition["removed"], transition["added"]
    fixed, broken = transition["fixed"]["count"], transition["broken"]["count"]
    never_answered = record_count - kept["count"] - removed["count"] - added["count"]
    is_audited = has_unlabelled(transition, record_count)
    counts = {
        "was right": (kept["correct"] - fixed, broken, removed["correct"]),
        "was wrong": (fixed, kept["wrong"] - broken, removed["wrong"]),
        "was withheld": (added["correct"], added["wrong"], None if is_audited else never_answered),
    }
    rows = [(name, *("" if n is None else f"{n:,}" for n in row)) for name, row in counts.items()]
    return Table(("labelled" if is_audited else "", "now right", "now wrong", "now withheld"), rows)


def _build_effects(transition: Transition) -> Iterator[Table]:
    effects = {
        "no longer answered": transition["removal_effect"],
        "fixed or broken": transition["answer_effect"],
        "newly answered": transition["addition_effect"],
        "in all": transition["error_rate_change"],
    }
    rows = [(name, format_change(effect)) for name, effect in effects.items() if effect is not None]
    if len(rows) == len(effects):
        yield Table(("", "effect on the error rate"), rows)


def format_change(rate_change: float) -> str:
    return format_percentage_points(("+" if rate_change > 0 else "") + format_percent(rate_change))


def _describe_unmatched(result: Any) -> Iterator[Paragraph]:
    unmatched = result["unmatched"]
    if not any(unmatched.values()):
        return
    baseline_only = f"{format_count(unmatched['baseline_only'], 'id')} only in the baseline"
    candidate_only = f"{unmatched['new_only']:,} only in the new version"
    excluded = f"{candidate_only} were left out of the comparison."
    if result["request"]["unmatched"] != "unanswered":
        yield Paragraph(f"{baseline_only} and {excluded}")
    elif result["dataset"]["records"] > result["baseline_dataset"]["records"]:
        yield Paragraph(f"{baseline_only} count as not answered; {excluded}")
    else:
        yield Paragraph(f"{baseline_only} and {candidate_only} count as not answered by the other.")


def _describe_regressions(transition: Transition) -> Iterator[Paragraph]:
    if groups := [group for group in transition.get("groups", ()) if group["direction"] == "rises"]:
        groups.sort(key=lambda group: group["error_rate_change"] or 0, reverse=True)
        names = format_list([format_group_name(group["group"]) for group in groups])
        group_count = format_count(len(groups), "group")
        yield Paragraph(f"The error rate got worse in {group_count}: {names}.")
