"""The result of `check`."""

from typing import Any, Literal, NotRequired, TypedDict

from thresholdtrace.operations.gate import GateResult
from thresholdtrace_schemas.policy_limits import LimitName
from thresholdtrace_schemas.results import FaultDocument, Selection
from thresholdtrace_schemas.types import Verdict

Outcome = Literal[Verdict, "error"]
"""`error` means invalid input."""


class Edit(TypedDict):
    """A field of a definition, such as `policy.max_error_rate`. Null means unset."""

    field: str
    before: Any
    after: Any


class RecordsChange(TypedDict):
    """`unknown` means missing or unreadable in one revision. Only `changed` has the counts."""

    state: Literal["unchanged", "changed", "unknown"]
    before: int | None
    after: int | None
    comparison: NotRequired[Literal["same_version", "new_version", "not_compared"]]
    """How `max_error_increase` treated records that are not unchanged."""
    base_selection: NotRequired[Selection | None]
    """The base's threshold on the base's records, if they changed."""


class GateChange(TypedDict):
    definition: Literal["unchanged", "new", "edited", "deleted", "unreadable"]
    edits: list[Edit]
    accepted: bool
    once_merged: Outcome | None
    """The outcome under an edited definition that does not apply yet, with no baseline."""
    records: RecordsChange


class _GateHeader(TypedDict):
    name: str
    change: GateChange | None
    """Null without a base."""


class EvaluatedGate(_GateHeader, GateResult):
    not_applied: list[LimitName]
    """The policy's limits that need a baseline, when there is none."""


class InvalidGate(_GateHeader):
    passed: bool
    verdict: Literal["error"]
    errors: list[FaultDocument]


class Base(TypedDict):
    revision: str
    commit: str


class CheckSummary(TypedDict):
    passed: bool
    verdict: Outcome
    base: Base | None
    let_go: list[str]
    """Gates that the change deletes, and that `accept` names."""
    errors: list[FaultDocument]
    """Errors that the change adds to the project file, which would block every later change."""
    operation: str
    request: dict[str, Any]
    version: str


class CheckResult(CheckSummary):
    gates: list[EvaluatedGate | InvalidGate]


def format_revision(revision: str, commit: str) -> str:
    return commit[:12] if revision == commit else revision.removeprefix("refs/remotes/")


def collect_errors(result: CheckResult) -> list[FaultDocument]:
    invalid_gates = (gate for gate in result["gates"] if gate["verdict"] == "error")
    return [*result["errors"], *(error for gate in invalid_gates for error in gate["errors"])]
