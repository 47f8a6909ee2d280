"""Supplies a gate's records and file options to the other commands."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from thresholdtrace.execution.context import Operation
from thresholdtrace.project.check import list_definitions, require_gates
from thresholdtrace.project.config import build_unknown_gate_error
from thresholdtrace.project.config_schema import BASE, GATE_SCHEMA, PathList, merge_options
from thresholdtrace.project.file_sources import FileTree
from thresholdtrace.project.gate_requests import open_baseline_records, open_records
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
from thresholdtrace_schemas.file_options import BASELINE_OPTIONS

_INTERPRETATION_FIELDS = "rule", "audited_at_random"
"""These are not file options, but the records would be misinterpreted without them."""


def apply_gate_defaults(
    config: Path, gate_name: str, operation: Operation[Any], request: Mapping[str, Any]
) -> dict[str, Any]:
    """Return `request` with the records and file options of `gate_name` as defaults."""
    gates = require_gates(FileTree(config.parent), config.name)
    if gate_name not in gates:
        raise InvalidInput(build_unknown_gate_error(gate_name, gates, "gate"))
    gate = gates[gate_name]
    defaults, fields = open_records(gate, gate.tree), gate.declared_fields
    defaults |= {name: fields[name] for name in _INTERPRETATION_FIELDS if name in fields}
    if operation.record_list_fields[1:] and "baseline_threshold" in request:
        has_baseline = request.keys() & {"baseline_records", *BASELINE_OPTIONS}
        if fields.get("baseline_records") == [BASE] and not has_baseline:
            problem = "The gate compares with the base's records, which only check --base can read."
            remedy = "Run that, or give the other version with {}."
            option = SuggestedOption("baseline_records")
            raise InvalidInput(ErrorDetail("required", problem, remedy, option, path=("gate",)))
        defaults |= open_baseline_records(gate, gate.tree, None)
    return merge_options(defaults, request)


def list_project_paths(config: Path, base: str | None = None) -> Iterator[str]:
    """Yield every path that the project reads, as defined on disk or at `base`."""
    yield str(config)
    for gate in list_definitions(config, base):
        with suppress(InvalidInput):
            for field, value in gate.declared_fields.items():
                if isinstance(GATE_SCHEMA.fields[field], PathList):
                    yield from (str(config.parent / path) for path in value)
                elif isinstance(value, str) and field.endswith(("policy", "threshold")):
                    yield str(config.parent / value.partition("#")[0])
