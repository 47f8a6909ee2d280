"""Runs one gate. Unless it is accepted, the base's definition applies: no change can relax it."""

import shlex
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from thresholdtrace.execution.context import RequestContext
from thresholdtrace.execution.executor import execute
from thresholdtrace.execution.limits import SizeLimits
from thresholdtrace.execution.pairing import pair_versions
from thresholdtrace.messages.checks import explain_portability
from thresholdtrace.operations.gate import (
    OPERATION,
    GateResult,
    Versions,
    build_inconclusive_check,
    evaluate_gate,
)
from thresholdtrace.project.config import GateDefinition
from thresholdtrace.project.config_diff import diff_definitions
from thresholdtrace.project.config_schema import BASE
from thresholdtrace.project.file_sources import FileTree
from thresholdtrace.project.gate_requests import (
    RECORD_KEYS,
    build_gate_request,
    open_baseline_records,
    read_committed_threshold,
)
from thresholdtrace.project.git import GIT_FAILED
from thresholdtrace.project.record_changes import (
    Permissions,
    RecordHistory,
    choose_versions,
    load_history,
    summarize_selection,
)
from thresholdtrace.project.results import EvaluatedGate, GateChange, InvalidGate, RecordsChange
from thresholdtrace_schemas.errors import (
    ErrorDetail,
    InvalidInput,
    SuggestedOption,
    format_as_field,
)
from thresholdtrace_schemas.file_options import BASELINE_PREFIX
from thresholdtrace_schemas.results import FaultDocument
from thresholdtrace_schemas.types import Threshold, combine_verdicts


class _Proposal(NamedTuple):
    """The threshold that a change would deploy, and the gate that defines the records for it."""

    threshold: Threshold
    portability_edits: list[str]
    records_gate: GateDefinition


@dataclass
class GateRunner:
    """`baseline` is the base's definition and `candidate` the change's. At least one is set."""

    baseline: GateDefinition | None
    candidate: GateDefinition | None
    working_tree: FileTree
    limits: SizeLimits
    is_accepted: bool = False
    candidate_errors: list[ErrorDetail] = field(default_factory=list)
    """Errors of a `candidate` that does not apply yet. `describe_change` sets them."""
    _histories: dict[GateDefinition, RecordHistory] = field(default_factory=dict)

    @property
    def effective_definition(self) -> GateDefinition:
        gate = (self.candidate if self.is_accepted else None) or self.baseline or self.candidate
        assert gate
        return gate

    def build_result(self, change: GateChange | None) -> EvaluatedGate | InvalidGate:
        header = {"name": self.effective_definition.name, "change": change}
        try:
            result, records_change = self._evaluate_proposals()
        except InvalidInput as error:
            errors = serialize_errors(error.details)
            result = {"passed": False, "verdict": "error", "errors": errors}
            return cast(InvalidGate, header | result)
        if change:
            change["records"] = records_change
        return cast(EvaluatedGate, header | result)

    def describe_change(self) -> GateChange:
        change = GateChange(
            definition="new" if self.candidate else "deleted",
            edits=[],
            accepted=self.is_accepted,
            once_merged=None,
            records=self._load_history(self.effective_definition).summarize(),
        )
        if not (self.baseline and self.candidate):
            return change
        change["definition"] = "unreadable"
        with suppress(InvalidInput):
            change["edits"] = diff_definitions(self.baseline, self.candidate)
            change["definition"] = "edited" if change["edits"] else "unchanged"
        if change["definition"] != "unchanged" and not self.is_accepted:
            limits = self.limits._replace(truncates_ids=True)
            runner = GateRunner(None, self.candidate, self.working_tree, limits)
            try:
                change["once_merged"] = runner._evaluate_proposals()[0]["verdict"]
            except InvalidInput as error:
                change["once_merged"], self.candidate_errors = "error", error.details
        return change

    def _evaluate_proposals(self) -> tuple[dict[str, Any], RecordsChange]:
        # The baseline is read first, so that an error in `threshold` names the change's file.
        baseline_fields, proposal = self._build_baseline_fields(), self._get_proposal()
        result, records_change = self._evaluate_proposal(proposal, baseline_fields)
        # A change that points the gate at another threshold or other records deploys those, so they
        # must meet the base's policy too.
        if result["passed"] and (redirected := self._get_redirected_proposal(proposal)):
            return self._evaluate_proposal(redirected, baseline_fields)
        return result, records_change

    def _get_proposal(self) -> _Proposal:
        gate = self.effective_definition
        threshold_gate = self.candidate if gate.has_inline_threshold else gate
        if threshold_gate is None:
            problem = "The change has no threshold for this gate."
            remedy, option = "Restore the gate, or give {}.", SuggestedOption("accept", gate.name)
            with gate.locate_errors("threshold"):
                raise ErrorDetail("gone", problem, remedy, option).to_validation_error()
        threshold = threshold_gate.get_threshold(tree=self.working_tree)
        return _Proposal(threshold, threshold_gate.list_portability_edits(self.working_tree), gate)

    def _get_redirected_proposal(self, proposal: _Proposal) -> _Proposal | None:
        """Return what the candidate definition proposes, if that differs from `proposal`."""
        candidate, gate = self.candidate, self.effective_definition
        if not candidate or candidate is gate or self.candidate_errors:
            return None  # `candidate_errors` already block the change
        has_other_records = any(
            candidate.fields.get(name) != gate.fields.get(name) for name in RECORD_KEYS
        )
        redirected = _Proposal(
            candidate.get_threshold(),
            candidate.list_portability_edits(self.working_tree),
            candidate if has_other_records else gate,
        )
        return None if redirected == proposal else redirected

    def _evaluate_proposal(
        self, proposal: _Proposal, baseline_fields: dict[str, Any]
    ) -> tuple[dict[str, Any], RecordsChange]:
        gate, history = self.effective_definition, self._load_history(proposal.records_gate)
        records_change = history.summarize()
        request, not_applied = build_gate_request(
            gate, proposal.records_gate, self.working_tree, proposal.threshold, baseline_fields
        )

        def run_gate(context: RequestContext) -> GateResult:
            return evaluate_gate(context, self._choose_versions(context, history, records_change))

        with gate.locate_errors():
            result = execute(replace(OPERATION, run=run_gate), request, self.limits)
        if proposal.portability_edits:
            explanation = explain_portability(proposal.portability_edits)
            check = build_inconclusive_check("portable_threshold", None, explanation)
            result["checks"].append(check)
            result["passed"] = False
            result["verdict"] = combine_verdicts([result["verdict"], "inconclusive"])
        return {**result, "not_applied": not_applied}, records_change

    def _choose_versions(
        self, context: RequestContext, history: RecordHistory, summary: RecordsChange
    ) -> Versions:
        """Return the versions that `context` compares, and record that decision in `summary`."""
        gate, request = self.effective_definition, context.request
        is_paired_with_base = gate.fields.get("baseline_records") == [BASE]
        versions = Versions()
        if history.baseline and history.candidate and request["baseline_threshold"] is not None:
            if not (gate.fields["allow_resampling"] or is_paired_with_base):
                drops_are_unanswered = request["unmatched"] == "unanswered"
                permissions = Permissions(gate.name, self.is_accepted, drops_are_unanswered)
                versions = choose_versions(history.baseline, history.candidate, permissions)
            if self.baseline:
                with suppress(InvalidInput):  # a gate with a fixed baseline does not depend on it
                    summary["base_selection"] = summarize_selection(
                        history.baseline, context.rule, read_committed_threshold(self.baseline)
                    )
        if "baseline_records" in request:
            pairs = pair_versions(context)
            return Versions(pairs, pairs, may_be_one_version=is_paired_with_base)
        if self.baseline and history.state != "unchanged":
            if history.state == "unknown":
                self._require_known_history(context, history)
            is_compared = history.state == "changed" and not gate.fields["allow_resampling"]
            comparison: Any = "new_version" if versions.compared else "same_version"
            summary["comparison"] = comparison if is_compared else "not_compared"
        if versions.compared and not versions.compared.candidate.records.id:
            request["list_ids"] = "none"
        return versions

    def _require_known_history(self, context: RequestContext, history: RecordHistory) -> None:
        """Raise InvalidInput if `max_error_increase` could compare a new model with itself."""
        is_allowed = self.is_accepted or self.effective_definition.fields["allow_resampling"]
        if "max_error_increase" in context.request["policy"] and not is_allowed:
            problem = (
                "max_error_increase needs the base's records to detect a new model version, and "
                f"they cannot be read. {history.cause}"
            )
            remedy = (
                "Commit the records, and give {} for that change. If every change is evaluated on "
                "a fresh sample of one model, set {} in the gate."
            )
            accept = SuggestedOption("accept", self.effective_definition.name)
            options = accept, SuggestedOption("allow_resampling", True)
            raise InvalidInput(
                ErrorDetail("unknown_base_records", problem, remedy, *options, path=("records",))
            )

    def _load_history(self, gate: GateDefinition) -> RecordHistory:
        if not self.baseline:
            return RecordHistory("unknown")
        if gate not in self._histories:
            self._histories[gate] = load_history(self.baseline, gate, self.working_tree)
        return self._histories[gate]

    def _build_baseline_fields(self) -> dict[str, Any]:
        """Return the request's `baseline_` fields, which are empty if there is no baseline."""
        gate, tree = self.effective_definition, self.working_tree
        if self.baseline and not _has_fixed_baseline(gate):
            try:
                fields = {"baseline_threshold": read_committed_threshold(self.baseline)}
            except InvalidInput as error:
                # Without this exception, a gate that is invalid at the base could never be fixed.
                has_git_failed = any(detail.code == GIT_FAILED for detail in error.details)
                if not self.is_accepted or has_git_failed:
                    raise
            else:
                return fields | open_baseline_records(gate, tree, self.baseline)
        if "baseline_threshold" not in gate.fields or gate.fields.get("baseline_records") == [BASE]:
            return {}
        fields = {"baseline_threshold": gate.get_threshold("baseline_threshold")}
        return fields | open_baseline_records(gate, tree, None)


def _has_fixed_baseline(gate: GateDefinition) -> bool:
    """Return whether `gate` names a second version and its threshold, which has its own scale."""
    names = {name for name in gate.declared_fields if name.startswith(BASELINE_PREFIX)}
    return names > {"baseline_threshold"} and gate.declared_fields.get("baseline_records") != [BASE]


def serialize_errors(details: list[ErrorDetail]) -> list[FaultDocument]:
    return [detail.to_document(_format_option) for detail in details]


def _format_option(option: SuggestedOption) -> str:
    if option.field == "accept":  # only a reviewer may set it, so it is not a project file key
        return f"--accept {shlex.quote(str(option.value))}"
    return format_as_field(option)
