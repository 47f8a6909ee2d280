"""Upgrades results that earlier releases saved."""

from collections.abc import Mapping
from typing import Any

_ADDED_IN_FORMAT_2: dict[str, dict[str, Any]] = {
    "dataset": {"version": "0.1.0", "request": {}},
    "policy": {
        "explanation": "Evaluated by version 0.1.0, on bounds for a single look, if on any."
    },
    "method": {"labels_needed": None, "blocked_by": None, "points": []},
    "records_needed": {"labels_needed": None, "effective_count": None},
    "kept": {"removal_effect": None, "addition_effect": None},
    "rows": {"files": [], "sheet": None},
}
"""Defaults for the fields that 0.1 lacks, keyed by a field that identifies the parent object."""

_OPERATIONS_BY_KEY = {
    "transitions": "trace",
    "checks": "gate",
    "same_coverage": "compare",
    "worst_reversal": "curve",
    "method": "certify",
    "findings": "verify",
    "gates": "check",
}
"""Formats 1 and 2 do not name their operation, but each of these keys occurs in only one."""


def migrate_result(result: Mapping[str, Any]) -> Mapping[str, Any]:
    if "version" not in result:
        result = _add_format_2_fields(result)
    operations = [name for key, name in _OPERATIONS_BY_KEY.items() if key in result]
    if "operation" not in result and len(operations) == 1:
        return {**result, "operation": operations[0]}
    return result


def _add_format_2_fields(value: Any) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return list(map(_add_format_2_fields, value))
    if not isinstance(value, Mapping):
        return value
    defaults = dict(item for key in value for item in _ADDED_IN_FORMAT_2.get(key, {}).items())
    return defaults | {key: _add_format_2_fields(child) for key, child in value.items()}
