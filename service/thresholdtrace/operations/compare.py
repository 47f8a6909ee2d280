"""Compares two model versions on the same questions."""

import math
from fractions import Fraction
from typing import Annotated, Any

from marshmallow import validates_schema

from thresholdtrace.engine.counting.cumulative_counts import (
    SELECTORS,
    CumulativeCounts,
    compute_cumulative_counts,
)
from thresholdtrace.engine.counting.curve import Curve, build_selection_at
from thresholdtrace.engine.gate import compute_change_bounds
from thresholdtrace.engine.inference.evidence import TestSettings
from thresholdtrace.execution.change_analysis import (
    analyze_version_change,
    select_baseline,
    summarize_versions,
)
from thresholdtrace.execution.context import Operation, RequestContext
from thresholdtrace.execution.pairing import pair_versions
from thresholdtrace.execution.selection import build_audit_notice
from thresholdtrace_schemas import policy, requests
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput
from thresholdtrace_schemas.fields import ThresholdField
from thresholdtrace_schemas.results import (
    Result,
    Selection,
    Transition,
    TwoVersions,
    build_description,
)
from thresholdtrace_schemas.types import Rule


class CompareRequest(requests.Request):
    """Compare a new version of a model with the one in use, on the same questions."""

    baseline_records = requests.build_baseline_records_field()
    baseline_threshold = ThresholdField(
        "The threshold of the version in use.", label="Threshold in use"
    )
    threshold = ThresholdField(
        "The new version's threshold. Default: the one that matches the baseline's coverage.",
        allow_none=True,
        load_default=None,
        label="Proposed threshold",
    )
    unmatched = requests.build_unmatched_field()
    list_ids = requests.build_list_ids_field("moved")
    confidence = policy.build_confidence_field("The confidence level of each bound on the change.")

    @validates_schema
    def _validate_threshold(self, fields: dict[str, Any], **_: Any) -> None:
        is_strict = SELECTORS[fields["rule"]].inclusive_rule != fields["rule"]
        has_baseline_table = isinstance(fields["baseline_threshold"], dict)
        if fields["threshold"] is None and (is_strict or has_baseline_table):
            problem = "Required when the baseline threshold is a table, or the rule is > or <."
            raise ErrorDetail("required", problem, path=("threshold",)).to_validation_error()


class CompareResult(TwoVersions, Result):
    transition: Transition
    lower: Annotated[float | None, build_description("A one-sided bound on error_rate_change.")]
    upper: Annotated[float | None, build_description("A one-sided bound on error_rate_change.")]
    same_coverage: Annotated[
        Selection | None,
        build_description("Smallest new selection with the baseline's coverage. Observed."),
    ]
    same_error_rate: Annotated[
        Selection | None,
        build_description("Largest new selection within the baseline's rate. Observed."),
    ]


def run_compare(context: RequestContext) -> CompareResult:
    pairs = pair_versions(context)
    baseline = select_baseline(context, pairs)
    wrong, correct, unlabelled = baseline.get_counts(0).sum(0).tolist()
    counts = compute_cumulative_counts(pairs.candidate.records, context.rule)
    index = int(counts.answered.searchsorted(wrong + correct + unlabelled))
    same_coverage = _build_selection(counts, min(index, len(counts.answered) - 1), context.rule)
    same_error_rate = None
    if same_coverage and wrong + correct and counts.labelled[-1] == counts.answered[-1]:
        index = Curve(counts).find_last_within(Fraction(wrong, wrong + correct))
        same_error_rate = _build_selection(counts, index, context.rule)
    if context.request["threshold"] is None:
        if same_coverage is None:
            problem = "Required, since no record of the new version has a score."
            raise InvalidInput(ErrorDetail("required", problem, path=("threshold",)))
        context.request["threshold"] = same_coverage["threshold"]
    analysis = analyze_version_change(context, pairs, may_be_one_version=True, baseline=baseline)
    settings = TestSettings(context.request["confidence"], single_look=False)
    lower, upper = compute_change_bounds(analysis.change, settings, analysis.free_entry_count)
    baseline_notice, candidate_notice = (
        build_audit_notice(context, selections.records, selections.get_union_mask())
        for selections in analysis.version_selections
    )
    notices = [*analysis.iter_notices(), candidate_notice or baseline_notice]
    assert analysis.transition
    return {
        "transition": analysis.transition,
        "lower": lower,
        "upper": upper,
        "same_coverage": same_coverage,
        "same_error_rate": same_error_rate,
        **summarize_versions(context, pairs),
        **context.build_common_result(notices, pairs.candidate.records),
    }


def _build_selection(counts: CumulativeCounts, index: int, rule: Rule) -> Selection | None:
    """Return the selection at `index`. A strict `rule` needs the next looser score as threshold."""
    if index < 0:
        return None
    selection, selector = build_selection_at(counts, index), SELECTORS[rule]
    if selector.inclusive_rule != rule:
        score, *looser_scores = counts.thresholds[index : index + 2].tolist()
        next_float = math.nextafter(score, -selector.disabled_threshold)
        selection["threshold"] = looser_scores[0] if looser_scores else next_float
    return selection


OPERATION = Operation(
    name="compare",
    rank=3,
    workbench_rank=3,
    schema=CompareRequest(),
    result=CompareResult,
    run=run_compare,
    example={
        "baseline_records": [
            {"id": f"K{number}", "score": 10 * number, "correct": number not in (3, 5, 8)}
            for number in range(1, 9)
        ],
        "baseline_threshold": 30,
    },
    usage="new.csv --baseline-records old.csv --baseline-threshold 0.8",
)
