"""Tasks convert a complete request body to a response body, in a thread or a sandbox process."""

from collections.abc import Callable, Container
from typing import Any, NamedTuple

from thresholdtrace.execution.executor import execute
from thresholdtrace.execution.limits import SizeLimits
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.parsing.json_body import parse_json_body
from thresholdtrace.parsing.json_text import InvalidJson
from thresholdtrace.reports import FORMATS, get_report_builder, render
from thresholdtrace.web.errors import HttpError
from thresholdtrace.web.uploads import parse_upload


class Outcome(NamedTuple):
    """The parts of a result that the response status and the metrics depend on."""

    record_count: int
    directions: list[str]
    verdict: str | None


class Task(NamedTuple):
    handler: TaskHandler
    """A module-level function, so that it can be pickled for a sandbox."""
    operation: str
    """An operation name, or a workbench route."""
    boundary: str | None
    """The multipart boundary, or None for a JSON body."""
    output_format: str
    limits: SizeLimits


TaskHandler = Callable[[Task, bytes], tuple[bytes, Outcome]]


def run_operation(task: Task, body: bytes) -> tuple[bytes, Outcome]:
    """Return the rendered result and its outcome. Raise InvalidInput or HttpError on bad input."""
    operation = OPERATIONS[task.operation]
    if task.boundary is None:
        request = parse_json_request(body, operation.record_list_fields, operation.fields)
    else:
        request = parse_upload(body, task.boundary, operation.fields)
    del body
    limits = task.limits._replace(truncates_ids=not FORMATS[task.output_format].lists_every_id)
    result: Any = execute(operation, request, limits)
    del request
    get_transitions = get_report_builder(task.operation).get_transitions
    transitions = get_transitions(result) if get_transitions else []
    directions = [str(transition["direction"]) for transition in transitions]
    outcome = Outcome(result["dataset"]["records"], directions, result.get("verdict"))
    return render(task.operation, result, task.output_format), outcome


def parse_json_request(
    body: bytes, record_list_fields: Container[str], fields: Container[str]
) -> dict[str, Any]:
    try:
        return parse_json_body(body, record_list_fields, fields)
    except InvalidJson as error:
        raise HttpError(400, f"The body is not JSON. {error}") from None
