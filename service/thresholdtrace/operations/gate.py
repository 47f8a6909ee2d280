"""Evaluates a threshold or a model version against a policy that was fixed beforehand."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, NotRequired

from marshmallow import ValidationError, validates_schema

from thresholdtrace.engine.counting.transitions import build_selection, count_change
from thresholdtrace.execution.change_analysis import (
    analyze_threshold_change,
    analyze_version_change,
    summarize_versions,
)
from thresholdtrace.execution.context import Operation, RequestContext
from thresholdtrace.execution.gate_checks import Check, build_checks, build_inconclusive_check
from thresholdtrace.execution.pairing import Pairs, pair_versions
from thresholdtrace.execution.selection import require_even_audit
from thresholdtrace.messages.checks import GateSummary, explain_assumptions
from thresholdtrace.messages.notices import report_identical_versions
from thresholdtrace_schemas import requests
from thresholdtrace_schemas.columns import Records
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
from thresholdtrace_schemas.fields import Nested, ThresholdField
from thresholdtrace_schemas.policy import Policy
from thresholdtrace_schemas.results import (
    Dataset,
    PolicyFields,
    Selection,
    Source,
    Transition,
    Unmatched,
    VerdictResult,
    build_description,
)
from thresholdtrace_schemas.size_limits import MAX_ITEMS
from thresholdtrace_schemas.types import UNLABELLED, combine_verdicts

__all__ = ["Check", "GateResult", "Versions", "build_inconclusive_check", "evaluate_gate"]


class GateRequest(requests.Request):
    """Decide whether a threshold, or a new version, may ship under a policy fixed beforehand."""

    threshold = ThresholdField("The threshold to ship.", label="Proposed threshold")
    baseline_threshold = ThresholdField(
        "The threshold in use now.", allow_none=True, load_default=None, label="Threshold in use"
    )
    policy = Nested(Policy, "The limits that the threshold must meet.", label="Limits")
    baseline_records = requests.build_baseline_records_field(required=False)
    unmatched = requests.build_unmatched_field()
    list_ids = requests.build_list_ids_field("moved")

    @validates_schema
    def _validate_baseline(self, fields: dict[str, Any], **_: Any) -> None:
        needs_baseline = {
            ("policy", "max_error_increase"): "max_error_increase" in fields["policy"],
            ("baseline_records",): "baseline_records" in fields,
            ("list_ids",): fields["list_ids"] == "all",
        }
        paths = [path for path, is_needed in needs_baseline.items() if is_needed]
        if paths and fields["baseline_threshold"] is None:
            problem = "This option requires a baseline threshold."
            remedy = "Give {}, the threshold in use now."
            option = SuggestedOption("baseline_threshold")
            detail = ErrorDetail("no_baseline", problem, remedy, option)
            raise ValidationError([detail.prefix_path(*path) for path in paths])
        if fields["unmatched"] == "drop":
            problem = (
                "A gate cannot drop unmatched ids: a version that crashes on hard questions would "
                "look better."
            )
            option = SuggestedOption("unmatched", "unanswered")
            detail = ErrorDetail("unsafe", problem, "Use {}.", option, path=("unmatched",))
            raise detail.to_validation_error()


class GateResult(VerdictResult):
    """`unmatched` and the baseline's fields are present only when two versions are compared."""

    explanation: Annotated[str, build_description("What a pass assumes.")]
    policy: PolicyFields
    selection: Selection
    checks: list[Check]
    transition: Annotated[
        Transition | None, build_description("From the baseline; null without one.")
    ]
    unmatched: NotRequired[Unmatched]
    baseline_dataset: NotRequired[Dataset]
    baseline_source: NotRequired[Source | None]


class Versions(NamedTuple):
    """The paired records, if any, on which each kind of limit is evaluated."""

    evaluated: Pairs | None = None
    """For `min_coverage` and `max_error_rate`. None uses the request's own records."""
    compared: Pairs | None = None
    """For `max_error_increase` and the transition. None compares two thresholds of one version."""
    may_be_one_version: bool = False


def run_gate(context: RequestContext) -> GateResult:
    if "baseline_records" in context.request:
        pairs = pair_versions(context)
        return evaluate_gate(context, Versions(pairs, pairs))
    if context.request["unmatched"] != "refuse":
        problem, remedy = "This option requires two versions; got one.", "Remove it, or give {}."
        option = SuggestedOption("baseline_records")
        raise InvalidInput(ErrorDetail("unused", problem, remedy, option, path=("unmatched",)))
    return evaluate_gate(context, Versions())


def evaluate_gate(context: RequestContext, versions: Versions) -> GateResult:
    policy, (evaluated, compared, may_be_one_version) = context.request["policy"], versions
    records = evaluated.candidate.records if evaluated else context.records
    if details := list(_iter_policy_errors(context, records)):
        raise InvalidInput(details)
    if evaluated:
        analysis = analyze_version_change(context, evaluated, may_be_one_version)
    else:
        analysis = analyze_threshold_change(context, uses_baseline=compared is None)
    comparison, all_selections = analysis, list(analysis.version_selections)
    if compared and compared is not evaluated:
        comparison = analyze_version_change(context, compared, may_be_one_version)
        all_selections += comparison.version_selections
    for selections in all_selections:
        require_even_audit(context, selections.records, selections.get_union_mask())
    counts = count_change(analysis.change).after.sum(0).tolist()
    noun = "labelled answer" if counts[UNLABELLED] else "answer"
    summary = GateSummary(policy, noun, analysis.free_entry_count, records.cluster is not None)
    checks = build_checks(context, analysis, comparison, summary)
    verdict = combine_verdicts({check["verdict"] for check in checks})
    notices = list(analysis.iter_notices())
    if comparison.has_identical_versions and not may_be_one_version:
        notices.append(report_identical_versions())
    result: GateResult = {
        "passed": verdict == "pass",
        "verdict": verdict,
        "explanation": explain_assumptions(summary),
        "policy": policy,
        "selection": build_selection(context.request["threshold"], counts, records.count_records()),
        "checks": checks,
        "transition": comparison.transition,
        **context.build_common_result(notices, records),  # type: ignore[typeddict-item]
    }
    return {**result, **summarize_versions(context, compared)} if compared else result


def _iter_policy_errors(context: RequestContext, records: Records) -> Iterator[ErrorDetail]:
    """Yield an error for each policy setting that is incompatible with `records`."""
    policy, fingerprint = context.request["policy"], context.records.fingerprint
    if policy["per_group"] and not records.group:
        problem, remedy = "No record has a group.", "Give each record a {}, or remove {}."
        options = SuggestedOption("group"), SuggestedOption("per_group")
        yield ErrorDetail("no_groups", problem, remedy, *options, path=("policy", "per_group"))
    if policy["per_group"] and records.group and len(records.group.values) > MAX_ITEMS:
        problem = f"Expected at most {MAX_ITEMS:,} groups; got {len(records.group.values):,}."
        yield ErrorDetail("too_large", problem, path=("policy", "per_group"))
    if policy.get("fingerprint", fingerprint) != fingerprint:
        problem = f"The records' fingerprint is {fingerprint}, not the one that the policy pins."
        yield ErrorDetail("other_records", problem, path=("policy", "fingerprint"))


OPERATION = Operation(
    name="gate",
    rank=2,
    workbench_rank=1,
    schema=GateRequest(),
    result=GateResult,
    run=run_gate,
    example={
        "threshold": 0.8,
        "baseline_threshold": 0.6,
        "policy": {"min_coverage": 0.4, "max_error_rate": 0.3, "observed_only": True},
    },
    usage="results.csv --threshold 0.9 --baseline-threshold 0.8 --policy policy.yaml",
)
