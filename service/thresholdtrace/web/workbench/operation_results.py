"""Runs an operation on the uploaded files, and returns its report and downloads."""

from typing import Any, NamedTuple

import msgspec

from thresholdtrace.execution.executor import execute
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.parsing.serialization import format_json
from thresholdtrace.reports import FORMATS, get_formats, render
from thresholdtrace.web.tasks import Outcome, Task
from thresholdtrace.web.workbench.form import parse_form
from thresholdtrace.web.workbench.reproduction import Reproduction

_DOWNLOAD_TITLES = {"html": "Report", "json": "JSON", "csv": "Moved records"}


class Download(NamedTuple):
    title: str
    filename: str
    media_type: str
    text: str


def handle_request(task: Task, body: bytes) -> tuple[bytes, Outcome]:
    """Render all downloads from one result, so that none can disagree with the report."""
    operation = OPERATIONS[task.operation.rpartition("/")[2]]
    request = parse_form(operation, body, task.boundary)
    del body
    result: Any = execute(operation, request, task.limits)
    reproduction = Reproduction(operation, request)
    del request
    downloads = [
        Download(
            title,
            operation.name + FORMATS[output_format].extension,
            FORMATS[output_format].media_type,
            render(operation.name, result, output_format).decode(),
        )
        for output_format, title in _DOWNLOAD_TITLES.items()
        if output_format in get_formats(operation.name)
    ]
    if (threshold := _get_downloadable_threshold(result)) is not None:
        text = format_json(threshold)
        downloads.append(Download("Threshold", "threshold.json", "application/json", text))
    if operation.name == "gate":
        text = reproduction.format_project_file()
        downloads.append(Download("Project file", "thresholdtrace.yaml", "application/yaml", text))
    response = {
        "verdict": result.get("verdict"),
        "certified_threshold": result.get("threshold"),
        "downloads": [download._asdict() for download in downloads],
        "command": reproduction.format_command(),
        "files": reproduction.paths,
    }
    outcome = Outcome(result["dataset"]["records"], [], response["verdict"])
    return msgspec.json.encode(response), outcome


def _get_downloadable_threshold(result: Any) -> Any:
    """Return the certified or proposed threshold in `result`, or None if it was blocked."""
    if "verdict" in result:
        return result["selection"]["threshold"] if result["passed"] else None
    transitions = result.get("transitions") or [result["transition"]]
    return transitions[-1]["after"]["threshold"]
