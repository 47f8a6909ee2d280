"""The `compare` report: the transition between versions, its bounds, and other thresholds."""

from thresholdtrace.messages.formatting import format_exact_percent
from thresholdtrace.operations.compare import CompareResult
from thresholdtrace.reports.builders import versions
from thresholdtrace.reports.builders.footer import build_baseline_section, build_footer
from thresholdtrace.reports.builders.transition import build_selection_table
from thresholdtrace.reports.document import (
    DisplayLimits,
    Paragraph,
    ReportBuilder,
    ReportDocument,
    Section,
)


def build_report(result: CompareResult, display_limits: DisplayLimits) -> ReportDocument:
    headline = versions.format_version_headline(result["transition"], display_limits.arrow)
    blocks = versions.build_version_blocks(result, display_limits)
    if result["lower"] is not None and result["upper"] is not None:
        lower, upper = map(versions.format_change, (result["lower"], result["upper"]))
        bounds = Paragraph(
            f"On new traffic the change is at least {lower}, and at most {upper}, each at "
            f"{format_exact_percent(result['request']['confidence'])} confidence."
        )
        blocks.insert(2, bounds)
    sections = [Section(None, blocks), *_build_alternatives(result), *build_footer(result)]
    sections.append(build_baseline_section(result["baseline_dataset"], result["baseline_source"]))
    return ReportDocument(None, headline, sections)


def _build_alternatives(result: CompareResult) -> list[Section]:
    alternatives = [
        ("same coverage", result["same_coverage"]),
        ("same error rate", result["same_error_rate"]),
    ]
    rows = [(f"{name}, at {point['threshold']}", point) for name, point in alternatives if point]
    if not rows:
        return []
    table = build_selection_table("observed", rows, result)
    caveat = "These are observed, not guaranteed. To choose a threshold, use certify."
    return [Section("Thresholds for the new version", [table, Paragraph(caveat, is_aside=True)])]


BUILDER = ReportBuilder(
    CompareResult, build_report, get_transitions=lambda result: [result["transition"]]
)
