"""Compares two definitions of a gate."""

from typing import Any

from thresholdtrace.project.config import GateDefinition
from thresholdtrace.project.results import Edit


def diff_definitions(baseline: GateDefinition, candidate: GateDefinition) -> list[Edit]:
    """Return the edits. A threshold that is inline in both is the gate's input, not an edit."""
    before, after = _flatten_fields(baseline), _flatten_fields(candidate)
    if baseline.has_inline_threshold and candidate.has_inline_threshold:
        del before["threshold"], after["threshold"]
    return [
        Edit(field=field, before=before.get(field), after=after.get(field))
        for field in before | after
        if before.get(field) != after.get(field)
    ]


def _flatten_fields(gate: GateDefinition) -> dict[str, Any]:
    policy = {f"policy.{name}": value for name, value in gate.fields["policy"].items()}
    return {name: value for name, value in gate.fields.items() if name != "policy"} | policy
