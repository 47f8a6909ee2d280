"""The `check` report: one row per gate, the definition changes, then each blocked gate in full."""

import json
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict, cast, get_type_hints

from thresholdtrace.messages.formatting import (
    format_count,
    format_list,
    format_rates,
    format_threshold,
)
from thresholdtrace.project.results import (
    CheckResult,
    CheckSummary,
    Edit,
    EvaluatedGate,
    GateChange,
    InvalidGate,
    format_revision,
)
from thresholdtrace.reports.builders import gate as gate_builder
from thresholdtrace.reports.document import (
    Block,
    DisplayLimits,
    Entry,
    EntryList,
    JUnitCase,
    Paragraph,
    ReportBuilder,
    ReportDocument,
    Section,
    Table,
    describe_truncation,
)
from thresholdtrace.reports.formatting import format_coverage
from thresholdtrace_schemas.results import FaultDocument, Transition
from thresholdtrace_schemas.types import DEFAULT_GROUP_KEY, Threshold

Gate = EvaluatedGate | InvalidGate

_VERDICT_ORDER = {"error": 0, "fail": 1, "inconclusive": 2, "pass": 3}
_LABELS = {"error": "bad input", "fail": "fail", "inconclusive": "inconclusive", "pass": "pass"}
_COMPARISON_MESSAGES = {
    "same_version": "No record was altered, so this is the same model version.",
    "new_version": "The records were compared with the base's as a new model version.",
    "not_compared": "Model versions were not compared: a new model would not be detected.",
}
_OVERVIEW_ROW_FACTOR = 8  # a gate's overview row matters more than a row of its own tables


def build_report(result: CheckResult, display_limits: DisplayLimits) -> ReportDocument:
    max_rows, arrow = display_limits.max_rows, display_limits.arrow
    gates = sorted(result["gates"], key=lambda gate: _VERDICT_ORDER[gate["verdict"]])
    listed = gates[: max_rows * _OVERVIEW_ROW_FACTOR]
    blocked = [gate for gate in gates if not gate["passed"]]
    detailed = blocked[: display_limits.max_transitions]
    anchors = [f"gate-{index}" if index < len(detailed) else None for index in range(len(listed))]
    rows = [(g["name"], _LABELS[g["verdict"]], _summarize_change(g, arrow)) for g in listed]
    overview = [
        Table(("gate", "verdict", "change"), rows, anchors=anchors),
        *describe_truncation(len(listed), len(gates), "gates, the worst first"),
        *_describe_record_changes(listed, max_rows),
        *_describe_base(result),
        *_build_notices(gates, display_limits.max_entries),
    ]
    sections = [Section(None, overview)]
    if result["errors"]:
        blocks = _describe_errors(result["errors"], display_limits.max_entries)
        sections.append(Section("The change breaks the project file", blocks))
    if notes := [note for gate in gates for note in _describe_definition(gate, display_limits)]:
        blocks = _build_paragraphs(notes, max_rows, "changed definitions")
        sections.append(Section("What the change does to the gates", blocks))
    for gate, anchor in zip(detailed, anchors, strict=False):
        first_section, *other_sections = _build_gate_sections(gate, display_limits)
        sections += [first_section._replace(anchor=anchor), *other_sections]
    if blocks := describe_truncation(len(detailed), len(blocked), "blocked gates are told in full"):
        sections.append(Section(None, blocks))
    if result["verdict"] == "error":  # renderers have no badge for it
        return ReportDocument(None, f"ERROR: {_format_headline(result)}", sections)
    return ReportDocument(result["verdict"], _format_headline(result), sections)


def build_cases(result: CheckResult, display_limits: DisplayLimits) -> Iterator[JUnitCase]:
    for gate in result["gates"]:
        if gate["verdict"] == "error":
            yield _build_error_case(f"{gate['name']}: input", gate["errors"])
        else:
            for case in gate_builder.build_cases(gate, display_limits):
                yield case._replace(name=f"{gate['name']}: {case.name}")
    if result["errors"]:
        yield _build_error_case("the project file", result["errors"])


def get_transitions(result: CheckResult) -> list[Transition]:
    """Return one transition per gate, so that CSV step numbers match the order of `gates`."""
    empty: dict[str, Any] = {part: {"ids": [], "wrong_ids": []} for part in ("removed", "added")}
    return [cast(Transition, gate.get("transition") or empty) for gate in result["gates"]]


def _format_headline(result: CheckResult) -> str:
    gates = result["gates"]
    total = format_count(len(gates), "gate")
    if result["passed"]:
        return f"{len(gates):,} of {total} {'pass' if gates[1:] else 'passes'}"
    names = [gate["name"] for gate in gates if gate["verdict"] == result["verdict"]]
    if not names:
        return "The change is blocked: it breaks the project file"
    verbs = {"error": ("has bad input", "have bad input"), "fail": ("fails", "fail")}
    singular, plural = verbs.get(result["verdict"], ("is inconclusive", "are inconclusive"))
    return f"{len(names):,} of {total} {plural if names[1:] else singular}: {format_list(names, 3)}"


def _summarize_change(gate: Gate, arrow: str) -> str:
    change, parts = gate["change"], []
    if gate["verdict"] != "error":
        request = gate["request"]
        parts.append(
            _describe_threshold(request["baseline_threshold"], request["threshold"], arrow)
        )
    if change and change["records"]["state"] == "changed":
        before, after = change["records"]["before"], change["records"]["after"]
        counts = f"{before:,} {arrow} {after:,} records"
        parts.append("records changed" if before == after else counts)
    elif change and change["records"]["state"] == "unknown" and change["definition"] != "new":
        parts.append("records not compared")
    if change and change["definition"] != "unchanged":
        is_new = change["definition"] == "new"
        parts.append("new gate" if is_new else f"definition {change['definition']}")
    return "; ".join(parts)


def _describe_threshold(before: Threshold | None, after: Threshold, arrow: str) -> str:
    if before is None:
        return f"at {format_threshold(after)}"
    if before == after:
        return f"stays at {format_threshold(after)}"
    if not (isinstance(before, dict) or isinstance(after, dict)):
        return f"{before} {arrow} {after}"
    tables = [
        value if isinstance(value, dict) else {DEFAULT_GROUP_KEY: value}
        for value in (before, after)
    ]
    entries = {
        name: [format_threshold(table.get(name, table.get(DEFAULT_GROUP_KEY))) for table in tables]
        for name in tables[0] | tables[1]
    }
    changes = [f"{name} {old} {arrow} {new}" for name, (old, new) in entries.items() if old != new]
    return format_list(changes, 2) or "the same thresholds"


def _describe_record_changes(gates: Sequence[Gate], max_rows: int) -> list[Block]:
    """Describe each gate's rates on the base's records and on the change's, where they differ."""
    sentences = []
    for gate in gates:
        if gate["verdict"] == "error" or not gate["change"]:
            continue
        records = gate["change"]["records"]
        parts = []
        if baseline := records.get("base_selection"):
            candidate = gate["selection"]
            baseline_rate, candidate_rate = format_rates(baseline, candidate)
            parts.append(
                f"On the base's records, the error rate is {baseline_rate} and coverage is "
                f"{format_coverage(baseline['coverage'])}; on the change's, {candidate_rate} and "
                f"{format_coverage(candidate['coverage'])}."
            )
        if "comparison" in records:
            parts.append(_COMPARISON_MESSAGES[records["comparison"]])
        if parts:
            sentences.append(f"{gate['name']}: {' '.join(parts)}")
    return _build_paragraphs(sentences, max_rows, "gates with changed records")


def _describe_base(result: CheckResult) -> Iterator[Block]:
    gates, base = result["gates"], result["base"]
    if names := [gate["name"] for gate in gates if gate.get("not_applied")]:
        remedy = "" if base else " Give --base to compare with what is in use."
        omission = f"max_error_increase was not applied to {format_list(names)}"
        yield Paragraph(f"{omission}: there is no baseline.{remedy}")
    if result["let_go"]:
        yield Paragraph(f"Deleted, and let go by --accept: {format_list(result['let_go'])}.")
    if base:
        name, commit = format_revision(**base), base["commit"][:12]
        label = name if name == commit else f"{name} ({commit})"
        yield Paragraph(f"Compared with {label}.", is_aside=True)


def _build_notices(gates: Sequence[Gate], max_entries: int) -> Iterator[Block]:
    """Yield the notices of passing gates, which have no section of their own to show them in."""
    entries = [
        Entry("notice", f"{gate['name']}: {notice['code']}", notice["detail"])
        for gate in gates
        if gate["verdict"] == "pass"
        for notice in gate["notices"]
    ]
    if entries:
        yield EntryList(entries[:max_entries])
        yield from describe_truncation(max_entries, len(entries), "notices")


def _describe_definition(gate: Gate, display_limits: DisplayLimits) -> Iterator[str]:
    change, name = gate["change"], gate["name"]
    accept_flag = f"--accept {shlex.quote(name)}"
    if change and change["definition"] == "deleted":
        yield f"{name} is deleted, and still judges this change. To let it go, give {accept_flag}."
    elif change and change["definition"] in ("edited", "unreadable"):
        edits = [_format_edit(edit, display_limits.arrow) for edit in change["edits"]]
        summary = format_list(edits, display_limits.max_entries)
        summary = summary or "the two definitions cannot be compared"
        yield f"{name}: {summary}. {_describe_effective_definition(change, accept_flag)}"


def _describe_effective_definition(change: GateChange, accept_flag: str) -> str:
    if change["accepted"]:
        return "Accepted, so the new definition judged this change."
    text = "The base's definition judged this change. "
    text += f"The new one applies once merged, or with {accept_flag}."
    if change["once_merged"]:
        text += f" Its own verdict, with no baseline: {_LABELS[change['once_merged']]}."
    return text


def _format_edit(edit: Edit, arrow: str) -> str:
    def format_value(value: Any) -> str:
        if isinstance(value, list) and len(value) == 1:
            return format_value(value[0])
        return "not set" if value is None else json.dumps(value, ensure_ascii=False)

    return f"{edit['field']} {format_value(edit['before'])} {arrow} {format_value(edit['after'])}"


def _build_gate_sections(gate: Gate, display_limits: DisplayLimits) -> list[Section]:
    if gate["verdict"] == "error":
        blocks = _describe_errors(gate["errors"], display_limits.max_entries)
        return [Section(f"{gate['name']}: bad input", blocks)]
    _, headline, (checks, *other_sections) = gate_builder.build_report(gate, display_limits)
    return [Section(f"{gate['name']}: {headline}", checks.blocks), *other_sections]


def _describe_errors(errors: Sequence[FaultDocument], max_entries: int) -> list[Block]:
    return _build_paragraphs([error["detail"] for error in errors], max_entries, "errors")


def _build_paragraphs(texts: Sequence[str], max_count: int, description: str) -> list[Block]:
    note = describe_truncation(max_count, len(texts), description)
    return [*map(Paragraph, texts[:max_count]), *note]


def _build_error_case(name: str, errors: Sequence[FaultDocument]) -> JUnitCase:
    message, *other_messages = (error["detail"] for error in errors)
    return JUnitCase(name, "error", message, [Section(None, [*map(Paragraph, other_messages)])])


# msgspec cannot decode a union of TypedDicts, so a saved gate may have the fields of either type.
_SavedGate = TypedDict(  # type: ignore[misc]
    "_SavedGate",
    get_type_hints(EvaluatedGate) | get_type_hints(InvalidGate) | {"verdict": str},
    total=False,
)


class _SavedResult(CheckSummary):
    gates: list[_SavedGate]


BUILDER = ReportBuilder(
    cast(type[CheckResult], _SavedResult), build_report, build_cases, get_transitions
)
