"""The Python library. Each function returns the same result as the service, as a plain dict."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol, TypedDict, Unpack

from marshmallow import missing

from thresholdtrace.api.arguments import convert_arguments
from thresholdtrace.api.signatures import expand_signature
from thresholdtrace.execution.context import Operation
from thresholdtrace.execution.executor import execute
from thresholdtrace.operations import certify as _certify
from thresholdtrace.operations import compare as _compare
from thresholdtrace.operations import curve as _curve
from thresholdtrace.operations import gate as _gate
from thresholdtrace.operations import trace as _trace
from thresholdtrace.operations import verify as _verify
from thresholdtrace.operations.certify import CertifyResult
from thresholdtrace.operations.compare import CompareResult
from thresholdtrace.operations.curve import CurveResult
from thresholdtrace.operations.gate import GateResult
from thresholdtrace.operations.verify import VerifyResult
from thresholdtrace.project import DEFAULT_CONFIG
from thresholdtrace.project.results import CheckResult
from thresholdtrace.reports import FormatName
from thresholdtrace.reports.saved import load_saved, render_saved
from thresholdtrace_schemas.errors import InvalidInput
from thresholdtrace_schemas.results import PolicyFields, Result, Selection, TraceResult, Transition
from thresholdtrace_schemas.types import InclusiveRule, ListIds, Rule, UnmatchedMode, Verdict
lazy from thresholdtrace.project import check as _check  # PyYAML takes 20 ms to load

__all__ = [
    "CertifyResult",
    "CheckResult",
    "CompareResult",
    "CurveResult",
    "GateResult",
    "InvalidInput",
    "PolicyFields",
    "Rule",
    "Selection",
    "TraceResult",
    "Transition",
    "Verdict",
    "VerifyResult",
    "certify",
    "check",
    "compare",
    "curve",
    "gate",
    "report",
    "trace",
    "verify",
]


class _DataFrame(Protocol):
    """A pandas or polars DataFrame, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


_Path = str | os.PathLike[str]
_Table = _Path | Sequence[_Path] | Mapping[str, Any] | _DataFrame
_Records = Sequence[Mapping[str, Any]] | _Table
_Threshold = float | Mapping[str, float | None] | _Path
_Columns = str | Sequence[str]
_Pairs = _Columns | Mapping[str, object]


class FileOptions(TypedDict, total=False):
    """The options for reading files or a table. None selects an option's default."""

    score: str | None
    probabilities: _Columns | None
    logits: _Columns | None
    correct: str | None
    wrong: str | None
    predicted: str | None
    expected: str | None
    id: _Columns | None
    group: str | None
    repeats: str | None
    cluster: str | None
    ignore_columns: _Columns | None
    score_is_confidence: bool | None
    labels: _Table | None
    where: _Pairs | None
    treat: _Pairs | None
    records_at: str | None
    sheet: str | None
    encoding: str | None
    no_header: bool | None


class TwoVersionOptions(FileOptions, total=False):
    """Adds options that override `FileOptions` for the baseline records."""

    baseline_score: str | None
    baseline_probabilities: _Columns | None
    baseline_logits: _Columns | None
    baseline_correct: str | None
    baseline_wrong: str | None
    baseline_predicted: str | None
    baseline_expected: str | None
    baseline_labels: _Table | None
    baseline_where: _Pairs | None


@expand_signature(_trace.OPERATION)
def trace(
    records: _Records,
    thresholds: Collection[_Threshold],
    *,
    baseline_threshold: _Threshold | None = None,
    rule: Rule = ">=",
    list_ids: ListIds = "all",
    audited_at_random: bool = False,
    **options: Unpack[FileOptions],
) -> TraceResult:
    """Return which records move between `thresholds`, and why the error rate changes."""
    return _run_operation(_trace.OPERATION, locals())


@expand_signature(_gate.OPERATION)
def gate(
    records: _Records,
    threshold: _Threshold,
    policy: Mapping[str, Any] | _Path,
    *,
    baseline_threshold: _Threshold | None = None,
    baseline_records: _Records | None = None,
    unmatched: UnmatchedMode = "refuse",
    rule: Rule = ">=",
    list_ids: ListIds = "moved",
    audited_at_random: bool = False,
    **options: Unpack[TwoVersionOptions],
) -> GateResult:
    """Evaluate `threshold` against `policy`. A blocked change does not raise: check `passed`."""
    return _run_operation(_gate.OPERATION, locals())


@expand_signature(_compare.OPERATION)
def compare(
    records: _Records,
    baseline_records: _Records | None = None,
    baseline_threshold: _Threshold | None = None,
    threshold: _Threshold | None = None,
    *,
    unmatched: UnmatchedMode = "refuse",
    confidence: float = 0.95,
    rule: Rule = ">=",
    list_ids: ListIds = "moved",
    audited_at_random: bool = False,
    **options: Unpack[TwoVersionOptions],
) -> CompareResult:
    """Return what changes when a candidate version, `records`, replaces `baseline_records`.

    `baseline_threshold` is required. With a `baseline_` file option, `baseline_records` may be
    omitted, and is then read from the same file as `records`.
    """
    return _run_operation(_compare.OPERATION, locals())


@expand_signature(_curve.OPERATION)
def curve(
    records: _Records,
    *,
    max_points: int = 200,
    error_rates: Collection[float] = (),
    coverages: Collection[float] = (),
    min_coverage: float = 0.05,
    rule: InclusiveRule = ">=",
    audited_at_random: bool = False,
    **options: Unpack[FileOptions],
) -> CurveResult:
    """Return the observed error rate over all thresholds. To choose a threshold, use `certify`."""
    return _run_operation(_curve.OPERATION, locals())


@expand_signature(_certify.OPERATION)
def certify(
    records: _Records,
    max_error_rate: float,
    *,
    confidence: float = 0.95,
    min_coverage: float = 0.05,
    candidates: Collection[float] | None = None,
    single_look: bool = False,
    table: bool = False,
    per_group: bool = False,
    rule: InclusiveRule = ">=",
    audited_at_random: bool = False,
    **options: Unpack[FileOptions],
) -> CertifyResult:
    """Find the highest-coverage threshold or table that guarantees `max_error_rate`, if any."""
    return _run_operation(_certify.OPERATION, locals())


@expand_signature(_verify.OPERATION)
def verify(
    records: _Records,
    claim: Mapping[str, Any] | _Path,
    *,
    tolerance: float = 0.0005,
    rule: Rule | None = None,
    audited_at_random: bool = False,
    **options: Unpack[FileOptions],
) -> VerifyResult:
    """Check `claim`, a full or partial trace, against `records`. A false claim does not raise."""
    return _run_operation(_verify.OPERATION, locals())


def check(
    names: str | Sequence[str] = (),
    *,
    config: _Path = DEFAULT_CONFIG,
    base: str | None = None,
    accept: str | Sequence[str] = (),
) -> CheckResult:
    """Run a project's gates. Neither a blocked change nor a gate with invalid input raises.

    Args:
        names: The gates to run. Default: all.
        config: The project file.
        base: The baseline git revision. The change is evaluated with its gate definitions.
        accept: The gates that may use their changed definition, or be removed.

    Raises:
        InvalidInput: No gate could be run; its `errors` say why.
    """
    path = os.fspath(config) if isinstance(config, os.PathLike) else config
    return _check.check({"names": names, "config": path, "base": base, "accept": accept})


def report(result: Mapping[str, Any] | _Path, format: FormatName = "text") -> str:
    """Render `result`, a dict or a saved file, as text, markdown, html, junit, csv or json."""
    return render_saved(*load_saved(result), format).decode()


def _run_operation[R: Result](operation: Operation[R], arguments: dict[str, Any]) -> R:
    """Run `operation` on a function's `arguments`. None omits a field that has no default."""
    arguments, fields = arguments.pop("options") | arguments, operation.schema.fields
    request = {
        name: value
        for name, value in arguments.items()
        if value is not None or name not in fields or fields[name].load_default is not missing
    }
    return execute(operation, convert_arguments(operation.fields, request))
