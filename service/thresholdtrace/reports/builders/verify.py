"""The `verify` report: whether the claim matches the records, and each mismatch."""

from thresholdtrace.messages.formatting import format_count, format_group_name, format_threshold
from thresholdtrace.operations.verify import VerifyResult
from thresholdtrace.reports.builders.footer import build_footer
from thresholdtrace.reports.document import (
    JSON_HINT,
    Block,
    DisplayLimits,
    Entry,
    EntryList,
    Paragraph,
    ReportBuilder,
    ReportDocument,
    Section,
    describe_truncation,
    make_single_case_builder,
)
from thresholdtrace_schemas.results import Finding

_MAX_IDS_PER_FINDING = 10


def build_report(result: VerifyResult, display_limits: DisplayLimits) -> ReportDocument:
    checked, total = format_count(result["checked"], "value"), result["findings_total"]
    blocks: list[Block]
    if result["passed"]:
        headline = f"The claim matches the records: {checked} checked"
        blocks = [Paragraph("Only the values that the claim states were checked, not its prose.")]
    else:
        summary = f"{format_count(total, 'finding')}, from {checked} checked"
        headline = f"The claim does not match the records: {summary}"
        findings, hint = result["findings"], JSON_HINT
        shown = findings[: display_limits.max_entries]
        entries = [_build_entry(finding, display_limits) for finding in shown]
        if len(findings) != total:
            hint = f"The JSON result has the first {len(findings):,}."
        blocks = [EntryList(entries), *describe_truncation(len(shown), total, "findings", hint)]
    sections = [Section(None, blocks), *build_footer(result)]
    return ReportDocument(result["verdict"], headline, sections)


def _build_entry(finding: Finding, display_limits: DisplayLimits) -> Entry:
    sentences = [finding["detail"]]
    if "step" in finding:
        thresholds = f" {display_limits.arrow} ".join(map(format_threshold, finding["step"]))
        group = f", in group {format_group_name(finding['group'])}" if "group" in finding else ""
        sentences.insert(0, f"In the step {thresholds}{group}.")
    if "missing" in finding:
        for label, ids, total in (
            ("Missing", finding["missing"], finding["missing_total"]),
            ("Unexpected", finding["unexpected"], finding["unexpected_total"]),
        ):
            if shown := ids[: min(display_limits.max_ids, _MAX_IDS_PER_FINDING)]:
                suffix = f" and {total - len(shown):,} more" if total > len(shown) else ""
                sentences.append(f"{label}: {', '.join(map(str, shown))}{suffix}.")
    return Entry("fail", f"{finding['code']} at {finding['pointer']}", " ".join(sentences))


build_cases = make_single_case_builder("the claim matches the records", build_report)
BUILDER = ReportBuilder(VerifyResult, build_report, build_cases)
