"""Finds the threshold or table with the highest coverage at a guaranteed error rate."""

from typing import Annotated, Any, NotRequired, TypedDict

from marshmallow import validates_schema
from marshmallow.validate import Range

from thresholdtrace.engine.certification import TableCertificate, certify_per_group, certify_total
from thresholdtrace.engine.certification.single_threshold import Certificate, certify_threshold
from thresholdtrace.engine.counting.cumulative_counts import (
    CumulativeCounts,
    compute_cumulative_counts,
)
from thresholdtrace.engine.counting.curve import detect_reversed_auroc, sample_points
from thresholdtrace.engine.counting.selections import Selections
from thresholdtrace.engine.counting.thresholds import get_group_thresholds
from thresholdtrace.engine.counting.transitions import build_selection
from thresholdtrace.engine.inference.evidence import TestSettings
from thresholdtrace.execution.context import DatasetVersion, Operation, RequestContext
from thresholdtrace.execution.selection import (
    RESERVED_GROUP_NAME_ERROR,
    apply_thresholds,
    has_score,
    iter_threshold_notices,
    require_even_audit,
    require_labels,
)
from thresholdtrace.messages.certificates import explain_certificate
from thresholdtrace.messages.notices import report_reversed_scores
from thresholdtrace_schemas import policy, requests
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
from thresholdtrace_schemas.fields import Boolean, Float, NumberList
from thresholdtrace_schemas.results import Notice, Selection, VerdictResult, build_description
from thresholdtrace_schemas.size_limits import MAX_TABLE_ENTRIES
from thresholdtrace_schemas.types import DEFAULT_GROUP_KEY, InclusiveRule, Threshold

_MAX_CURVE_POINTS = 100


class CertifyRequest(requests.Request):
    """Find the threshold, or the table, that answers most while an error rate is guaranteed."""

    rule = requests.build_rule_field(InclusiveRule, load_default=">=")
    max_error_rate = Float(
        "The true error rate to guarantee.",
        validate=Range(0, 1, min_inclusive=False, max_inclusive=False),
        label="Highest error rate",
    )
    confidence = policy.build_confidence_field("The confidence level of the guarantee.")
    min_coverage = requests.build_min_coverage_field()
    candidates = NumberList(
        "Consider only these thresholds, fixed before seeing the records.",
        min_length=1,
        allow_none=True,
        load_default=None,
        label="Only these thresholds",
    )
    single_look = policy.build_single_look_field("this request")
    table = Boolean(
        "Find a threshold for each group, with the total error rate guaranteed.",
        load_default=False,
        label="A threshold for each group, with the total guaranteed",
    )
    per_group = Boolean(
        "Find a threshold for each group, with the limit guaranteed in every group at once.",
        load_default=False,
        label="A threshold for each group, with each guaranteed",
    )

    @validates_schema
    def _validate_table_mode(self, fields: dict[str, Any], **_: Any) -> None:
        if fields["table"] and fields["per_group"]:
            problem = "table and per_group are mutually exclusive."
            remedy = "Give {} for the total error rate, or {} for each group's."
            options = SuggestedOption("table"), SuggestedOption("per_group")
            detail = ErrorDetail("conflict", problem, remedy, *options, path=("per_group",))
            raise detail.to_validation_error()


class CertifiedGroup(TypedDict):
    group: str | None
    selection: Annotated[
        Selection | None, build_description("Observed within the group. Null unless passed.")
    ]


class CertifyResult(VerdictResult):
    threshold: Annotated[Threshold | None, build_description("Unrounded. Null unless passed.")]
    selection: Annotated[
        Selection | None, build_description("Observed on all records. Null unless passed.")
    ]
    max_error_rate: float
    confidence: float
    min_coverage: float
    labels_needed: Annotated[
        int | None, build_description("If inconclusive: about how many more labels.")
    ]
    blocked_by: Annotated[
        str | None, build_description("min_coverage, max_error_rate or scores. Null on a pass.")
    ]
    method: str
    explanation: str
    points: Annotated[
        list[Selection], build_description("Observed single-threshold curve, downsampled.")
    ]
    groups: NotRequired[list[CertifiedGroup]]


def run_certify(context: RequestContext) -> CertifyResult:
    records, request, rule = context.records, context.request, context.rule
    notices: list[Notice | None] = [*_validate_labels(context)]
    counts = compute_cumulative_counts(records, rule)
    certificate, threshold = _find_certificate(context, counts)
    notices.append(report_reversed_scores(detect_reversed_auroc(counts), rule))
    selections, selection = None, None
    if threshold is not None:
        selections = Selections(records, rule, [threshold])
        label_counts = selections.get_counts(0).sum(0).tolist()
        selection = build_selection(threshold, label_counts, counts.record_count)
    result: CertifyResult = {
        "passed": certificate.verdict == "pass",
        "verdict": certificate.verdict,
        "threshold": threshold,
        "selection": selection,
        "max_error_rate": request["max_error_rate"],
        "confidence": request["confidence"],
        "min_coverage": request["min_coverage"],
        "labels_needed": certificate.labels_needed,
        "blocked_by": _get_blocking_constraint(certificate),
        "method": certificate.method,
        "explanation": explain_certificate(certificate, request, records),
        "points": sample_points(counts, _MAX_CURVE_POINTS),
        **context.build_common_result(notices),  # type: ignore[typeddict-item]
    }
    if records.group:
        result["groups"] = [{"group": name, "selection": None} for name in records.group.values]
        if selections:
            thresholds = get_group_thresholds(threshold, records.group.values)
            group_counts, sizes = selections.get_counts(0).tolist(), selections.group_sizes.tolist()
            for index, group in enumerate(result["groups"]):
                selection = build_selection(thresholds[index], group_counts[index], sizes[index])
                group["selection"] = selection
    return result


def _validate_labels(context: RequestContext) -> list[Notice]:
    """Require a label on every selectable record, or an even audit. Return threshold notices."""
    if candidates := context.request["candidates"]:
        selections = apply_thresholds(
            context, {("candidates", index): value for index, value in enumerate(candidates)}
        )
        require_even_audit(context, context.records, selections.get_union_mask())
        return list(iter_threshold_notices(selections))
    records, is_scored = context.records, has_score(context.records)
    require_labels(context, DatasetVersion(records), is_scored, SuggestedOption("candidates"))
    require_even_audit(context, records, is_scored)
    return []


def _find_certificate(
    context: RequestContext, counts: CumulativeCounts
) -> tuple[Certificate | TableCertificate, Threshold | None]:
    records, request = context.records, context.request
    parameters = {name: request[name] for name in ("max_error_rate", "min_coverage", "candidates")}
    parameters["settings"] = TestSettings(request["confidence"], request["single_look"])
    if not (request["table"] or request["per_group"]):
        certificate = certify_threshold(
            records, context.rule, cumulative_counts=counts, **parameters
        )
        return certificate, certificate.threshold
    names = _require_table_groups(context, "table" if request["table"] else "per_group")
    certify_table = certify_total if request["table"] else certify_per_group
    table = certify_table(records, context.rule, **parameters)
    if table.thresholds is None:
        return table, None
    keys = (DEFAULT_GROUP_KEY if name is None else name for name in names)
    return table, {DEFAULT_GROUP_KEY: table.default} | dict(
        zip(keys, table.thresholds, strict=True)
    )


def _require_table_groups(context: RequestContext, field: str) -> list[str | None]:
    """Return the group names, or raise InvalidInput at `field` if a table cannot hold them."""
    names = list(context.records.group.values) if context.records.group else []
    entry_count = len({*names, None})
    if not names:
        problem, remedy = "No record has a group.", "Give each record a {}."
        detail = ErrorDetail("no_groups", problem, remedy, SuggestedOption("group"))
    elif DEFAULT_GROUP_KEY in names:
        detail = RESERVED_GROUP_NAME_ERROR
    elif entry_count > MAX_TABLE_ENTRIES:
        problem = f"Expected at most {MAX_TABLE_ENTRIES:,} table entries; got {entry_count:,}."
        detail = ErrorDetail("too_large", problem, "Use fewer groups.")
    else:
        return names
    raise InvalidInput(detail.prefix_path(field))


def _get_blocking_constraint(certificate: Certificate | TableCertificate) -> str | None:
    if certificate.verdict == "pass":
        return None
    if certificate.cause == "no_scores":
        return "scores"
    if certificate.without_min_coverage or certificate.cause.startswith("coverage"):
        return "min_coverage"
    return "max_error_rate"


OPERATION = Operation(
    name="certify",
    rank=5,
    workbench_rank=2,
    schema=CertifyRequest(),
    result=CertifyResult,
    run=run_certify,
    example={"max_error_rate": 0.8, "candidates": [0.6], "single_look": True},
    usage="results.csv --max-error-rate 0.05",
)
