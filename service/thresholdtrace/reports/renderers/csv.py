"""Renders one CSV row per moved record, for spreadsheets."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from thresholdtrace.reports.document import RenderContext
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
from thresholdtrace_schemas.types import Id

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def render(result: Any, context: RenderContext) -> str:
    assert context.builder.get_transitions
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(("step", "part", "id", "label"))
    for number, transition in enumerate(context.builder.get_transitions(result), 1):
        for part, record_id, label in _iter_moved_records(transition):
            writer.writerow((number, part, _escape_formula(record_id), label))
    return output.getvalue()


def _iter_moved_records(transition: Any) -> Iterator[tuple[str, Id, str]]:
    if "ids" not in transition["removed"]:
        problem = "The csv format requires record ids, but the result has none."
        option = SuggestedOption("list_ids", "moved")
        raise InvalidInput(ErrorDetail("no_ids", problem, "Set {}.", option, path=("list_ids",)))
    for part in ("removed", "added"):
        wrong_ids = set(transition[part]["wrong_ids"])
        for record_id in transition[part]["ids"]:
            yield part, record_id, "wrong" if record_id in wrong_ids else "correct"
    for part, label in (("broken", "wrong"), ("fixed", "correct")):
        for record_id in transition.get(part, {}).get("ids", ()):
            yield part, record_id, label


def _escape_formula(value: Id) -> Id:
    """Prefix an apostrophe if a spreadsheet would evaluate `value` as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_PREFIXES)
    return f"'{value}" if is_formula else value
