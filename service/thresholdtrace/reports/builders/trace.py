"""The `trace` report: one transition in full, or an overview and the highest-priority ones."""

from collections.abc import Sequence
from itertools import batched
from operator import itemgetter

from thresholdtrace.messages.formatting import format_count, format_rates
from thresholdtrace.reports.builders.footer import build_footer
from thresholdtrace.reports.builders.transition import (
    build_blocks,
    format_headline,
    format_threshold_change,
)
from thresholdtrace.reports.document import (
    Block,
    DisplayLimits,
    Paragraph,
    Plot,
    ReportBuilder,
    ReportDocument,
    Section,
    Table,
    describe_truncation,
)
from thresholdtrace.reports.formatting import format_coverage, format_rate_column, format_thresholds
from thresholdtrace_schemas.results import TraceResult, Transition


def build_report(result: TraceResult, display_limits: DisplayLimits) -> ReportDocument:
    transitions, footer = result["transitions"], build_footer(result)
    if (count := len(transitions)) == 1:
        blocks = build_blocks(transitions[0], result, display_limits, with_plot=True)
        headline = format_headline(transitions[0], display_limits)
        return ReportDocument(None, headline, [Section(None, blocks), *footer])
    ranked = sorted(range(count), key=lambda index: _get_priority(transitions[index]), reverse=True)
    rises = [transitions[index] for index in ranked if transitions[index]["direction"] == "rises"]
    listed = sorted(ranked[: display_limits.max_rows])
    detailed = sorted(ranked[: display_limits.max_transitions])
    anchors = {index: f"step-{index + 1}" for index in detailed}
    table = _build_overview_table([transitions[index] for index in listed], display_limits.arrow)
    overview: list[Block] = [
        Plot([transitions[0]["before"], *(t["after"] for t in transitions)], rises),
        table._replace(anchors=list(map(anchors.get, listed))),
        *describe_truncation(len(listed), count, "steps, rises before others"),
    ]
    if len(detailed) < count:
        note = f"Told in full below: {format_count(len(detailed), 'step')}."
        overview.append(Paragraph(note, is_aside=True))
    sections = [Section(None, overview)]
    for index, anchor in anchors.items():
        heading = format_headline(transitions[index], display_limits)
        blocks = build_blocks(transitions[index], result, display_limits)
        sections.append(Section(heading, blocks, is_collapsible=index != ranked[0], anchor=anchor))
    headline = _summarize_rises(rises, count, display_limits.arrow)
    return ReportDocument(None, headline, sections + footer)


def _get_priority(transition: Transition) -> tuple[bool, bool, float]:
    """Return a sort key: reversals rank highest, then other rises, then the largest changes."""
    return (
        transition["reason"] == "removed_cleaner",
        transition["direction"] == "rises",
        abs(transition["error_rate_change"] or 0),
    )


def _summarize_rises(rises: Sequence[Transition], transition_count: int, arrow: str) -> str:
    headline = f"The error rate rises in {len(rises) or 'none'} of {transition_count:,} steps"
    if not rises:
        return headline
    worst, qualifier = rises[0], "at"
    if len(rises) > 1:
        qualifier = "most on tightening at" if worst["reason"] == "removed_cleaner" else "most at"
    rates = " to ".join(format_rates(worst["before"], worst["after"]))
    return f"{headline}, {qualifier} {format_threshold_change(worst, arrow)} ({rates})"


def _build_overview_table(transitions: Sequence[Transition], arrow: str) -> Table:
    pairs = [(transition["before"], transition["after"]) for transition in transitions]
    selections = [selection for pair in pairs for selection in pair]
    coverages = [format_coverage(selection["coverage"]) for selection in selections]
    join_pair = f" {arrow} ".join
    columns = {
        "step": list(map(join_pair, batched(format_thresholds(*selections), 2, strict=True))),
        "coverage": list(map(join_pair, batched(coverages, 2, strict=True))),
        "error": list(map(join_pair, format_rate_column(*pairs))),
        "direction": [str(transition["direction"]) for transition in transitions],
    }
    return Table.from_columns(columns)._replace(transitions=transitions)


BUILDER = ReportBuilder(TraceResult, build_report, get_transitions=itemgetter("transitions"))
