"""Builds the findings of `verify` from the differences between a claim and the records."""

import json
from typing import Any

from thresholdtrace.engine import verify
from thresholdtrace.messages.formatting import (
    format_count,
    format_exact_percent,
    format_group_name,
    format_percentage_points,
)
from thresholdtrace_schemas.errors import format_pointer
from thresholdtrace_schemas.results import Finding
from thresholdtrace_schemas.size_limits import MAX_ITEMS, MAX_NAME_CHARACTERS


def build_finding(difference: verify.Difference, tolerance: float) -> Finding:
    code: Any
    extra_fields: Any = {}
    match difference:
        case verify.FingerprintMismatch(_, fingerprint):
            code = "different_records"
            detail = (
                "The claim was made from other records, or from these in another order. "
                f"These have the fingerprint {fingerprint}."
            )
        case verify.ValueMismatch(path, claimed, actual):
            claimed = claimed[:MAX_NAME_CHARACTERS] if isinstance(claimed, str) else claimed
            code, extra_fields = "value_differs", {"claimed": claimed, "actual": actual}
            detail = _describe_value_mismatch(str(path[-1]), claimed, actual, tolerance)
        case verify.IdMismatch(_, missing, unexpected):
            code = "ids_differ"
            detail = (
                f"The list lacks {format_count(len(missing), 'id')}, "
                f"and holds {len(unexpected):,} that should not be in it."
            )
            extra_fields = {
                "missing": missing[:MAX_ITEMS],
                "missing_total": len(missing),
                "unexpected": unexpected[:MAX_ITEMS],
                "unexpected_total": len(unexpected),
            }
        case verify.DuplicateId(_, id_text, count):
            code, detail = "not_a_partition", f'The list holds the id "{id_text}" {count:,} times.'
        case verify.SharedIds(_, (first, second), ids):
            code, detail = "not_a_partition", f"{first} and {second} share {_summarize_ids(ids)}."
        case verify.IncompleteSelection(_, selection_key, part_name, ids):
            code = "not_a_partition"
            detail = (
                f"kept and {part_name} do not make up the selection {selection_key} the step: "
                f"they are off by {_summarize_ids(ids)}."
            )
        case verify.InconsistentTally(_, total, correct, wrong):
            code = "not_conserved"
            detail = f"{correct:,} correct and {wrong:,} wrong do not make {total:,}."
        case verify.InconsistentSum(_, key, totals):
            code = "not_conserved"
            sums = ", ".join(f"{name} is {value:,}" for name, value in totals.items())
            detail = f"The claim's own figures for {key} do not add up: {sums}."
    finding: Finding = {"code": code, "pointer": format_pointer(difference.path), "detail": detail}
    finding.update(extra_fields)
    return finding


def _describe_value_mismatch(key: str, claimed: Any, actual: Any, tolerance: float) -> str:
    if key == "group":
        return f"No record is in the group {format_group_name(claimed)}."
    detail = f"The claim gives {key} as {json.dumps(claimed)}; it is {json.dumps(actual)}."
    if key not in verify.RATE_FIELDS:
        return detail
    if actual is None:
        return f"{detail} With nothing to divide by, it is undefined."
    points = format_percentage_points(format_exact_percent(tolerance))
    return f"{detail} The tolerance is {tolerance}, or {points}."


def _summarize_ids(ids: set[str]) -> str:
    return f'{format_count(len(ids), "id")}, such as "{min(ids)}"'
