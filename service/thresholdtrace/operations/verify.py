"""Verifies a trace from another implementation against the records."""

from itertools import chain, islice
from typing import Annotated, Any

from marshmallow import post_load
from marshmallow.validate import Range

from thresholdtrace.engine.counting.dataset import summarize_dataset
from thresholdtrace.engine.verify import ClaimComparison, Difference, get_listed_parts
from thresholdtrace.execution.context import Operation, RequestContext
from thresholdtrace.execution.selection import (
    apply_thresholds,
    build_audit_notice,
    iter_threshold_notices,
)
from thresholdtrace.execution.transitions import check_transitions_size, trace_transitions
from thresholdtrace.messages.findings import build_finding
from thresholdtrace_schemas import requests
from thresholdtrace_schemas.claim import Claim
from thresholdtrace_schemas.errors import ErrorDetail, ErrorPath
from thresholdtrace_schemas.fields import Float
from thresholdtrace_schemas.results import Finding, VerdictResult, build_description
from thresholdtrace_schemas.size_limits import MAX_ITEMS
from thresholdtrace_schemas.types import Threshold

_SELECTION_KEYS = "before", "after"
_CLAIM_TOO_LARGE = ErrorDetail(
    "too_large", "", "Verify fewer transitions at a time, or use the command line.", path=("claim",)
)


class VerifyRequest(requests.Request):
    """Check a trace that was made elsewhere against the records."""

    rule = requests.build_rule_field(
        description_suffix="Default: the claim's, else >=.", required=False
    )
    claim = Claim("A trace result. Every field except the thresholds is optional.")
    tolerance = Float(
        "The maximum absolute error of a claimed rate.",
        validate=Range(0, 1, max_inclusive=False),
        load_default=0.0005,
    )

    @post_load
    def _set_default_rule(self, fields: dict[str, Any], **_: Any) -> dict[str, Any]:
        return {"rule": fields["claim"].get("rule", ">="), **fields}


class VerifyResult(VerdictResult):
    checked: Annotated[int, build_description("How many values were compared.")]
    findings: Annotated[list[Finding], build_description("The first 1,000 findings.")]
    findings_total: int


def run_verify(context: RequestContext) -> VerifyResult:
    claim, tolerance = context.request["claim"], context.request["tolerance"]
    claimed = claim["transitions"]
    thresholds: dict[ErrorPath, Threshold] = {
        ("claim", "transitions", index, key, "threshold"): transition[key]["threshold"]
        for index, transition in enumerate(claimed)
        for key in _SELECTION_KEYS
    }
    index_pairs = [(2 * index, 2 * index + 1) for index in range(len(claimed))]
    check_transitions_size(context, list(thresholds.values()), index_pairs, "claim")
    selections = apply_thresholds(context, thresholds)
    context.limits = context.limits._replace(truncates_ids=False)  # compare complete id lists
    listed_parts = map(get_listed_parts, claimed)
    actual = trace_transitions(context, selections, index_pairs, listed_parts, _CLAIM_TOO_LARGE)
    comparison = ClaimComparison(tolerance)
    differences = chain(
        comparison.compare_header(claim, context.rule, summarize_dataset(context.records)),
        *(
            comparison.compare_transition(claimed[index], transition, ("transitions", index))
            for index, transition in enumerate(actual)
        ),
    )
    findings = [_locate_finding(item, claim, tolerance) for item in islice(differences, MAX_ITEMS)]
    context.check_repeated_size((finding.get("step") for finding in findings), "claim")
    finding_count = len(findings) + sum(1 for _ in differences)
    audit_notice = build_audit_notice(context, context.records, selections.get_union_mask())
    return {
        "passed": not finding_count,
        "verdict": "fail" if finding_count else "pass",
        "checked": comparison.checked,
        "findings": findings,
        "findings_total": finding_count,
        **context.build_common_result([*iter_threshold_notices(selections), audit_notice]),
    }


def _locate_finding(difference: Difference, claim: Any, tolerance: float) -> Finding:
    """Return the finding for `difference`, with its transition's thresholds and its group name."""
    finding, path = build_finding(difference, tolerance), difference.path
    if path[0] == "transitions":
        transition = claim["transitions"][path[1]]
        finding["step"] = [transition[key]["threshold"] for key in _SELECTION_KEYS]
        if path[2:3] == ("groups",):
            finding["group"] = transition["groups"][path[3]]["group"]
    return finding


OPERATION = Operation(
    name="verify",
    rank=6,
    schema=VerifyRequest(),
    result=VerifyResult,
    run=run_verify,
    example={
        "claim": {
            "transitions": [
                {
                    "before": {"threshold": 0.8, "error_rate": 0.25},
                    "after": {"threshold": 0.9, "error_rate": 0.5},
                    "removed": {"ids": ["K3", "K4"]},
                }
            ]
        }
    },
    usage="results.csv --claim trace.json",
)
