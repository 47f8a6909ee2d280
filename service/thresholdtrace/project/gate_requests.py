"""Builds a `gate` request from a gate's baseline and candidate definitions."""

from collections.abc import Mapping
from typing import Any

from thresholdtrace.execution.inputs import UnreadSource
from thresholdtrace.project.config import GateDefinition
from thresholdtrace.project.config_schema import BASE, GATE_SCHEMA, PathList
from thresholdtrace.project.file_sources import CommitTree, FileTree
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_value
from thresholdtrace_schemas.file_options import BASELINE_OPTIONS, BASELINE_PREFIX, FILE_OPTIONS
from thresholdtrace_schemas.policy_limits import LimitName
from thresholdtrace_schemas.types import Threshold

RECORD_KEYS = ["records", *FILE_OPTIONS.fields]

_INCREASE_LIMIT: LimitName = "max_error_increase"
_BASELINE_ONLY_ITEMS = ("list_ids", "all"), ("unmatched", "unanswered")


def open_records(gate: GateDefinition, tree: FileTree) -> dict[str, Any]:
    """Return the `records` of `gate` in `tree`, and their file options."""
    return _open_fields(gate, RECORD_KEYS, tree)


def open_baseline_records(
    gate: GateDefinition, tree: FileTree, baseline_gate: GateDefinition | None
) -> dict[str, Any]:
    """Return the records and file options of the second version, if `gate` has one.

    A `baseline_records` file is part of the definition, so it comes from `gate.tree`, not `tree`.
    """
    if "baseline_records" not in gate.declared_fields:
        return _open_fields(gate, list(BASELINE_OPTIONS), tree)
    if gate.declared_fields["baseline_records"] != [BASE]:
        return _open_fields(gate, ["baseline_records", *BASELINE_OPTIONS], gate.tree)
    if baseline_gate is None:
        return {}
    with baseline_gate.locate_errors():
        for path in baseline_gate.declared_fields.get("records", ()):
            _require_in_repository(baseline_gate.tree, path, "records")
    fields = {
        BASELINE_PREFIX + name: value
        for name, value in open_records(baseline_gate, baseline_gate.tree).items()
        if BASELINE_PREFIX + name in GATE_SCHEMA.fields
        and (_is_path_field(name) or value != gate.declared_fields.get(name))
    }
    return fields | _open_fields(gate, list(BASELINE_OPTIONS), baseline_gate.tree)


def read_committed_threshold(gate: GateDefinition) -> Threshold:
    if isinstance(reference := gate.declared_fields.get("threshold"), str):
        with gate.locate_errors():
            _require_in_repository(gate.tree, reference.partition("#")[0], "threshold")
    return gate.get_threshold()


def build_gate_request(
    gate: GateDefinition,
    records_gate: GateDefinition,
    tree: FileTree,
    threshold: Threshold,
    baseline_fields: Mapping[str, Any],
) -> tuple[dict[str, Any], list[LimitName]]:
    """Return the request and the limits that it omits. `records_gate` defines its records."""
    request = {
        name: value
        for name, value in gate.fields.items()
        if not name.startswith(BASELINE_PREFIX) and name not in (*RECORD_KEYS, "allow_resampling")
    }
    request |= open_records(records_gate, tree) | {"threshold": threshold}
    if baseline_fields:
        return request | dict(baseline_fields), []
    # Remove whatever the `gate` operation rejects without a baseline.
    policy = {name: value for name, value in request["policy"].items() if name != _INCREASE_LIMIT}
    if isinstance(limit_names := policy["per_group"], list):
        policy["per_group"] = [name for name in limit_names if name != _INCREASE_LIMIT] or False
    request = dict(item for item in request.items() if item not in _BASELINE_ONLY_ITEMS)
    request["policy"] = policy
    return request, [_INCREASE_LIMIT] if _INCREASE_LIMIT in gate.fields["policy"] else []


def _is_path_field(name: str) -> bool:
    return isinstance(GATE_SCHEMA.fields[name], PathList)


def _open_fields(gate: GateDefinition, names: list[str], tree: FileTree) -> dict[str, Any]:
    """Return the fields in `names` that `gate` declares, with paths resolved to files in `tree`."""
    with gate.locate_errors():
        fields = {key: gate.declared_fields[key] for key in names if key in gate.declared_fields}
        for name in filter(_is_path_field, list(fields)):
            files = tree.list_files(fields[name], name)
            fields[name] = UnreadSource(files) if name.endswith("records") else files
    return fields


def _require_in_repository(tree: FileTree, path: str, field: str) -> None:
    """Reject a `path` that is read from disk, where baseline and candidate would be equal."""
    if isinstance(tree, CommitTree) and not tree.is_in_repository(path):
        problem = f"{format_value(path)} is outside the repository, so it has no base version."
        raise InvalidInput(ErrorDetail("unreadable", problem, "Commit it.", path=(field,)))
