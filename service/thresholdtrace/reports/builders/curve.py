"""The `curve` report: the requested targets, the curve, and its worst reversal."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from thresholdtrace.messages.formatting import UNDEFINED, format_exact_percent, format_rates
from thresholdtrace.operations.curve import CurveResult, GroupCurve
from thresholdtrace.reports.builders import transition
from thresholdtrace.reports.builders.footer import build_footer, get_group_heading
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
)
from thresholdtrace.reports.formatting import (
    count_answered,
    format_coverage,
    format_group_label,
    format_rate_column,
    format_thresholds,
)
from thresholdtrace_schemas.results import Selection

_CAVEAT = Paragraph(
    "These are observed figures, so a threshold picked from them will tend to look better here "
    "than on new records. To choose a threshold, use certify."
)
_MAX_MARKERS = 6
_MAX_TARGETS_PER_GROUP = 2


def build_report(result: CurveResult, display_limits: DisplayLimits) -> ReportDocument:
    points, reversal, footer = result["points"], result["worst_reversal"], build_footer(result)
    if not points:
        return ReportDocument(None, "No record has a score, so there is no curve", footer)
    shown = _sample_points(points, display_limits.max_points)
    rows = list(zip(format_thresholds(*shown), shown, strict=True))
    markers = [(name, point) for name, point in _list_targets(result) if point][:_MAX_MARKERS]
    blocks: list[Block] = [
        *_build_target_table(result, display_limits.max_rows),
        Plot(points, [reversal] if reversal else [], is_curve=True, markers=markers),
        _CAVEAT,
        transition.build_selection_table("threshold", rows, result),
        *describe_truncation(len(shown), len(points), "points"),
    ]
    sections = [Section(None, blocks)]
    headline = "no tightening raises the error rate"
    if reversal:
        rate_before, rate_after = format_rates(reversal["before"], reversal["after"])
        headline = (
            f"tightening can raise the error rate: at worst from {rate_before} to {rate_after}"
        )
        blocks = transition.build_blocks(reversal, result, display_limits)
        blocks.append(Paragraph("Noise alone makes small reversals.", is_aside=True))
        change = transition.format_threshold_change(reversal, display_limits.arrow)
        sections.append(Section(f"The worst reversal: {change}", blocks))
    if min_coverage := result["request"].get("min_coverage"):
        minimum = format_exact_percent(min_coverage)
        headline = f"Among thresholds that answer at least {minimum}, {headline}"
    sections += _build_group_section(result, display_limits.max_rows)
    sections += [_build_ranking_section(result), *footer]
    return ReportDocument(None, headline if min_coverage else headline.capitalize(), sections)


def _sample_points(points: Sequence[Selection], max_points: int) -> Sequence[Selection]:
    """Return both endpoints, and the first point at or above each evenly spaced coverage."""
    if len(points) <= max_points:
        return points
    coverages = [point["coverage"] for point in points]
    grid = (coverages[-1] * index / (max_points - 1) for index in range(max_points - 1))
    indices = {len(points) - 1, *(bisect_left(coverages, coverage) for coverage in grid)}
    return [points[index] for index in sorted(indices)]


def _list_targets(curve: CurveResult | GroupCurve) -> list[tuple[str, Selection | None]]:
    lookups_by_prefix = {
        "error at most": curve["coverage_at_error_rate"],
        "coverage at least": curve["error_rate_at_coverage"],
    }
    return [
        (f"{prefix} {format_exact_percent(lookup['target'])}", lookup["selection"])
        for prefix, lookups in lookups_by_prefix.items()
        for lookup in lookups
    ]


def _build_target_table(result: CurveResult, max_rows: int) -> Iterator[Block]:
    def format_cells(point: Selection | None) -> tuple[str, ...]:
        if not point:
            return "none", "", "", "", ""
        answer_count = count_answered(point, result["dataset"]["records"])
        suffix = "" if answer_count == point["count"] else f" of {point['count']:,} labelled"
        return (
            *format_thresholds(point),
            f"{answer_count:,}",
            format_coverage(point["coverage"]),
            f"{point['wrong']:,}{suffix}",
            *format_rate_column([point])[0],
        )

    if targets := _list_targets(result):
        rows = [(name, *format_cells(point)) for name, point in targets[:max_rows]]
        yield Table(("target", "threshold", "answered", "coverage", "wrong", "error"), rows)
        yield from describe_truncation(len(rows), len(targets), "targets")


def _build_group_section(result: CurveResult, max_rows: int) -> Iterator[Section]:
    groups = result.get("groups", [])
    shown = sorted(groups, key=lambda group: group["aurc"] or 0, reverse=True)[:max_rows]
    if not shown:
        return
    columns = {
        "records": [f"{group['records']:,}" for group in shown],
        "AURC": [_format_area(group["aurc"]) for group in shown],
        "AUROC": [_format_area(group["auroc"]) for group in shown],
    }
    for index, (name, _) in enumerate(_list_targets(result)[:_MAX_TARGETS_PER_GROUP]):
        columns[name] = [_format_group_target(_list_targets(group)[index][1]) for group in shown]
    names = [format_group_label(group["group"]) for group in shown]
    table = Table.from_columns(columns, (get_group_heading(result), names))
    note = describe_truncation(len(shown), len(groups), "groups, the worst first")
    yield Section("By group", [table, *note])


def _format_group_target(point: Selection | None) -> str:
    if not point:
        return "none"
    coverage, error_rate = format_coverage(point["coverage"]), format_rates(point)[0]
    return f"{point['threshold']} ({coverage} answered, {error_rate} wrong)"


def _build_ranking_section(result: CurveResult) -> Section:
    areas = (
        ("AURC", result["aurc"], "mean error rate over all thresholds; lower is better"),
        ("excess AURC", result["excess_aurc"], "above that of a perfect ranking"),
        ("AUGRC", result["augrc"], "mean share of all records answered wrongly"),
        ("AUROC", result["auroc"], "chance that a correct record outranks a wrong one"),
    )
    pairs = [(name, f"{_format_area(area)} ({description})") for name, area, description in areas]
    return Section("How well the score ranks", [DefinitionList(pairs)], is_collapsible=True)


def _format_area(area: float | None) -> str:
    return UNDEFINED if area is None else f"{area:.4f}"


BUILDER = ReportBuilder(CurveResult, build_report)
