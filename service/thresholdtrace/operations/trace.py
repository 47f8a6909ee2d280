"""Traces which records each threshold change moves, and why the error rate changes."""

from typing import Any

from marshmallow import validates_schema

from thresholdtrace.execution.context import Operation, RequestContext
from thresholdtrace.execution.id_lists import LISTED_PARTS
from thresholdtrace.execution.selection import (
    apply_thresholds,
    build_audit_notice,
    iter_threshold_notices,
)
from thresholdtrace.execution.transitions import check_transitions_size, trace_transitions
from thresholdtrace_schemas import requests
from thresholdtrace_schemas.errors import ErrorDetail, ErrorPath, SuggestedOption
from thresholdtrace_schemas.fields import ThresholdField, ThresholdList
from thresholdtrace_schemas.results import TraceResult
from thresholdtrace_schemas.types import Threshold


class TraceRequest(requests.Request):
    """Show which records each threshold change moves, and why the error rate changes."""

    thresholds = ThresholdList(
        "Two or more thresholds, applied in order. Each may be stricter, looser or the same.",
        min_length=1,
        label="Thresholds",
    )
    baseline_threshold = ThresholdField(
        "Compare each of the thresholds with this one, and not with the one before.",
        allow_none=True,
        load_default=None,
        label="Threshold in use",
    )
    list_ids = requests.build_list_ids_field("all")

    @validates_schema(skip_on_field_errors=False)
    def _validate_threshold_count(self, fields: dict[str, Any], **_: Any) -> None:
        if len(fields.get("thresholds", ())) == 1 and fields.get("baseline_threshold", 0) is None:
            problem = "Expected at least 2 thresholds; got 1."
            remedy = "Give another, or a {} to compare it with."
            option = SuggestedOption("baseline_threshold")
            detail = ErrorDetail("bad_value", problem, remedy, option, path=("thresholds",))
            raise detail.to_validation_error()


def run_trace(context: RequestContext) -> TraceResult:
    request, baseline = context.request, context.request["baseline_threshold"]
    thresholds: dict[ErrorPath, Threshold] = {
        ("thresholds", index): value for index, value in enumerate(request["thresholds"])
    }
    if baseline is not None:
        thresholds = {("baseline_threshold",): baseline, **thresholds}
    index_pairs = [(end - 1 if baseline is None else 0, end) for end in range(1, len(thresholds))]
    check_transitions_size(context, list(thresholds.values()), index_pairs, "thresholds")
    selections = apply_thresholds(context, thresholds)
    listed_parts = [LISTED_PARTS[request["list_ids"]]] * len(index_pairs)
    audit_notice = build_audit_notice(context, context.records, selections.get_union_mask())
    return {
        "transitions": trace_transitions(context, selections, index_pairs, listed_parts),
        **context.build_common_result([*iter_threshold_notices(selections), audit_notice]),
    }


OPERATION = Operation(
    name="trace",
    rank=1,
    workbench_rank=4,
    schema=TraceRequest(),
    result=TraceResult,
    run=run_trace,
    example={"thresholds": [0.8, 0.9]},
    usage="results.csv --thresholds 0.6,0.8,0.9",
)
