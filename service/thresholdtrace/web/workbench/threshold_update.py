"""Handles a threshold change: runs `trace` on aggregated records, and formats the result."""

from typing import Any

import msgspec
import numpy as np

from thresholdtrace.execution.executor import execute
from thresholdtrace.messages.formatting import format_rates
from thresholdtrace.operations import trace
from thresholdtrace.reports.builders.transition import format_headline
from thresholdtrace.reports.escape import escape
from thresholdtrace.reports.formatting import count_answered, format_coverage
from thresholdtrace.reports.renderers.html import DISPLAY_LIMITS
from thresholdtrace.web.tasks import Outcome, Task, parse_json_request
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
from thresholdtrace_schemas.records import DecodedColumns
from thresholdtrace_schemas.results import Selection, Step, Tally, Transition

# The engine's error identifies a record, but an aggregated record is not in the user's files.
_UNLABELLED_ERROR = ErrorDetail(
    "unlabelled",
    "These thresholds select records that have no label.",
    "Make them stricter, label those records, or set {} if that is so.",
    SuggestedOption("audited_at_random"),
    path=("thresholds",),
)


def handle_request(task: Task, body: bytes) -> tuple[bytes, Outcome]:
    """Handle `body`, which is a `trace` request plus the dataset summary's `score_type`."""
    request = parse_json_request(body, ["records"], [*trace.OPERATION.fields, "score_type"])
    score_type = request.pop("score_type", None)
    if isinstance(request.get("records"), DecodedColumns) and score_type in ("float16", "float32"):
        request["records"].score_type = np.dtype(score_type).type
    try:
        result = execute(trace.OPERATION, request | {"list_ids": "none"}, task.limits)
    except InvalidInput as error:
        is_unlabelled = error.details[0].code == "unlabelled"
        raise (InvalidInput(_UNLABELLED_ERROR) if is_unlabelled else error) from None
    record_count = result["dataset"]["records"]
    response = _format_transition(result["transitions"][0], record_count)
    return msgspec.json.encode(response), Outcome(record_count, [], None)


def _format_transition(transition: Transition, record_count: int) -> dict[str, Any]:
    before, after = transition["before"], transition["after"]
    tallies = transition["kept"], transition["removed"], transition["added"]
    before_rate, after_rate, *rates = format_rates(before, after, *tallies)
    kept, removed, added = map(_format_tally, tallies, rates, strict=True)
    response = _format_change(transition, before_rate, after_rate)
    response["before"]["answered"] = count_answered(before, record_count)
    response["after"]["answered"] = count_answered(after, record_count)
    return response | {
        "headline": escape(format_headline(transition, DISPLAY_LIMITS)),
        "explanation": escape(transition["explanation"]),
        "parts": {"kept": kept, "removed": removed, "added": added},
        "groups": [
            _format_change(group, *format_rates(group["before"], group["after"]))
            for group in transition.get("groups", ())
        ],
    }


def _format_change(transition: Step, before_rate: str, after_rate: str) -> dict[str, Any]:
    return {
        "direction": transition["direction"],
        "is_reversal": transition["reason"] == "removed_cleaner",
        "before": _format_selection(transition["before"], before_rate),
        "after": _format_selection(transition["after"], after_rate),
    }


def _format_tally(tally: Tally, rate_text: str) -> dict[str, Any]:
    return {"count": tally["count"], "wrong": tally["wrong"], "rate_text": rate_text}


def _format_selection(selection: Selection, rate_text: str) -> dict[str, Any]:
    return _format_tally(selection, rate_text) | {
        "coverage_text": format_coverage(selection["coverage"]),
        "coverage": selection["coverage"],
        "error_rate": selection["error_rate"],
    }
