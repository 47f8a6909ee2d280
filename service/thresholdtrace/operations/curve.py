"""Computes the error rate and coverage at every threshold."""

from typing import Annotated, NotRequired

from marshmallow.validate import Range

from thresholdtrace.engine.counting.cumulative_counts import compute_cumulative_counts
from thresholdtrace.engine.counting.curve import (
    Curve,
    detect_reversed_auroc,
    iter_group_counts,
    sample_points,
)
from thresholdtrace.engine.counting.selections import Selections
from thresholdtrace.execution.context import DatasetVersion, Operation, RequestContext
from thresholdtrace.execution.selection import build_audit_notice, has_score, require_labels
from thresholdtrace.execution.transitions import trace_transitions
from thresholdtrace.messages.notices import report_reversed_scores
from thresholdtrace_schemas import requests
from thresholdtrace_schemas.fields import Float, Integer, NumberList
from thresholdtrace_schemas.results import (
    Areas,
    LookUp,
    Result,
    Selection,
    Transition,
    build_description,
)
from thresholdtrace_schemas.size_limits import MAX_ITEMS
from thresholdtrace_schemas.types import InclusiveRule


class CurveRequest(requests.Request):
    """Show how the observed error rate moves over all thresholds."""

    rule = requests.build_rule_field(InclusiveRule, load_default=">=")
    max_points = Integer(
        "The maximum number of points to return.", validate=Range(2, MAX_ITEMS), load_default=200
    )
    error_rates = NumberList(
        "Find the largest selection within each of these error rates.",
        Float(validate=Range(0, 1)),
        load_default=(),
    )
    coverages = NumberList(
        "Find the smallest selection that reaches each of these coverages.",
        Float(validate=Range(0, 1)),
        load_default=(),
    )
    min_coverage = requests.build_min_coverage_field()


class CurveFigures(Areas):
    coverage_at_error_rate: Annotated[
        list[LookUp], build_description("Largest selection per error rate.")
    ]
    error_rate_at_coverage: Annotated[
        list[LookUp], build_description("Smallest selection per coverage.")
    ]


class GroupCurve(CurveFigures):
    """Coverage is relative to the group's record count."""

    group: str | None
    records: int


class CurveResult(CurveFigures, Result):
    points: Annotated[
        list[Selection], build_description("Per score, strictest first, downsampled.")
    ]
    worst_reversal: Annotated[
        Transition | None, build_description("The tightening that raises the rate most.")
    ]
    groups: NotRequired[list[GroupCurve]]


def run_curve(context: RequestContext) -> CurveResult:
    records, request, rule = context.records, context.request, context.rule
    error_rates, coverages = request["error_rates"], request["coverages"]
    require_labels(context, DatasetVersion(records), has_score(records))
    context.check_result_size(max(len(error_rates) + len(coverages), 1), "targets")

    def summarize_curve(curve: Curve) -> CurveFigures:
        return {
            "coverage_at_error_rate": curve.find_largest_within(error_rates),
            "error_rate_at_coverage": curve.find_smallest_covering(coverages),
            **curve.compute_areas(),
        }

    total_counts = compute_cumulative_counts(records, rule)
    curve, worst_reversal = Curve(total_counts), None
    if thresholds := curve.find_worst_reversal(request["min_coverage"]):
        selections = Selections(records, rule, thresholds)
        (worst_reversal,) = trace_transitions(context, selections, [(0, 1)], listed_parts=[()])
    notices = [
        report_reversed_scores(detect_reversed_auroc(total_counts), rule),
        build_audit_notice(context, records, has_score(records)),
    ]
    result: CurveResult = {
        "points": sample_points(total_counts, request["max_points"]),
        "worst_reversal": worst_reversal,
        **summarize_curve(curve),
        **context.build_common_result(notices),  # type: ignore[typeddict-item]
    }
    if records.group:
        group_counts = iter_group_counts(records, rule)
        result["groups"] = [
            {"group": name, "records": counts.record_count, **summarize_curve(Curve(counts))}
            for name, counts in zip(records.group.values, group_counts, strict=True)
        ]
    return result


OPERATION = Operation(
    name="curve",
    rank=4,
    schema=CurveRequest(),
    result=CurveResult,
    run=run_curve,
    example={"max_points": 3, "error_rates": [0.25]},
    usage="results.csv --error-rates 0.01,0.05",
)
