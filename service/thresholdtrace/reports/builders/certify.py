"""The `certify` report: the threshold or table, its guarantee, and its position on the curve."""

from collections.abc import Iterator

from thresholdtrace.messages.formatting import format_exact_percent, format_threshold
from thresholdtrace.operations.certify import CertifyResult
from thresholdtrace.reports.builders.footer import build_footer, get_group_heading
from thresholdtrace.reports.builders.transition import build_selection_table
from thresholdtrace.reports.document import (
    Block,
    DefinitionList,
    DisplayLimits,
    Paragraph,
    Plot,
    ReportBuilder,
    ReportDocument,
    Section,
    Table,
    describe_truncation,
    make_single_case_builder,
)
from thresholdtrace.reports.formatting import (
    format_coverage,
    format_group_label,
    format_rate_column,
    format_thresholds,
)
from thresholdtrace_schemas.results import Selection
from thresholdtrace_schemas.types import DEFAULT_GROUP_KEY, to_exact_fraction

_MAX_ROUND_THRESHOLD_LENGTH = 6


def build_report(result: CertifyResult, display_limits: DisplayLimits) -> ReportDocument:
    selection, max_error_rate = result["selection"], result["max_error_rate"]
    markers = [("certified", selection)] if selection else []
    blocks: list[Block] = [
        Paragraph(result["explanation"]),
        *_build_group_blocks(result, display_limits.max_rows),
        *_build_rounding_warning(result),
        Plot(result["points"], is_curve=True, markers=markers, max_error_rate=max_error_rate),
    ]
    if selection:
        name = "all groups" if "groups" in result else f"at {format_threshold(result['threshold'])}"
        blocks.insert(0, build_selection_table("observed", [(name, selection)], result))
    requested = (
        f"an error rate of at most {format_exact_percent(max_error_rate)} and "
        f"coverage of at least {format_exact_percent(result['min_coverage'])}, "
        f"at {format_exact_percent(result['confidence'])} confidence"
    )
    terms = DefinitionList([("asked for", requested), ("method", result["method"])])
    sections = [Section(None, blocks), Section("The terms", [terms], is_collapsible=True)]
    sections += build_footer(result)
    return ReportDocument(result["verdict"], _format_headline(result), sections)


def _format_headline(result: CertifyResult) -> str:
    request, limit = result["request"], format_exact_percent(result["max_error_rate"])
    kind = "table" if request.get("table") or request.get("per_group") else "threshold"
    guarantee = f"{'a total' if 'groups' in result else 'an'} error rate of at most {limit}"
    if request.get("per_group"):
        guarantee = f"an error rate of at most {limit} in every group that is on"
    if selection := result["selection"]:
        subject = "This table" if kind == "table" else f"Threshold {result['threshold']}"
        return (
            f"{subject} answers {format_coverage(selection['coverage'])} of records with "
            f"{guarantee}, at {format_exact_percent(result['confidence'])} confidence"
        )
    if result["blocked_by"] == "min_coverage":
        minimum = format_exact_percent(result["min_coverage"])
        return f"Blocked by min_coverage: no {kind} that answers at least {minimum} is certified"
    if result["blocked_by"] == "scores":
        return f"No {kind} answers any record"
    if result["verdict"] == "fail":
        return f"No {kind} can be certified for {guarantee}"
    return f"Too little evidence to certify a {kind} for {guarantee}"


def _build_group_blocks(result: CertifyResult, max_rows: int) -> Iterator[Block]:
    limit = to_exact_fraction(result["max_error_rate"])

    def format_note(selection: Selection) -> str:
        if selection["threshold"] is None:
            return "off"
        return "above the limit" if selection["wrong"] > limit * selection["count"] else ""

    groups = [(g["group"], g["selection"]) for g in result.get("groups", ()) if g["selection"]]
    shown = sorted(groups, key=lambda group: format_note(group[1]) or "~")[:max_rows]
    if not shown:
        return
    names = [format_group_label(name) for name, _ in shown]
    selections = [selection for _, selection in shown]
    rates = format_rate_column(*([selection] for selection in selections))
    columns = {
        "threshold": format_thresholds(*selections),
        "coverage": [format_coverage(selection["coverage"]) for selection in selections],
        "wrong": [f"{selection['wrong']:,} of {selection['count']:,}" for selection in selections],
        "observed error": [rate for (rate,) in rates],
        "note": list(map(format_note, selections)),
    }
    yield Table.from_columns(columns, (get_group_heading(result), names))
    yield from describe_truncation(
        len(shown), len(groups), "groups, first those above the limit or off"
    )
    if isinstance(table := result["threshold"], dict):
        default = format_threshold(table.get(DEFAULT_GROUP_KEY))
        yield Paragraph(f"The table's default, which serves any other group, is {default}.")
    if not result["request"].get("per_group"):
        yield Paragraph(
            "Only the total is guaranteed: a group's own figures are observed, and may be above "
            "the limit. For a promise about each group, set per_group."
        )


def _build_rounding_warning(result: CertifyResult) -> Iterator[Paragraph]:
    threshold = result["threshold"]
    values = threshold.values() if isinstance(threshold, dict) else [threshold]
    if any(len(format_threshold(value)) > _MAX_ROUND_THRESHOLD_LENGTH for value in values):
        yield Paragraph(
            "Use thresholds exactly as given: a rounded one is not certified. To get round ones, "
            "give round candidates, such as --candidates 0.5:0.99:0.01.",
            is_aside=True,
        )


build_cases = make_single_case_builder("a threshold is certified", build_report)
BUILDER = ReportBuilder(CertifyResult, build_report, build_cases)
