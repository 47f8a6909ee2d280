"""Renders results as reports. A report contains only what is in the result.

`builders/` selects the content for each operation, and `renderers/` writes it in each format.
"""

from importlib import import_module
from typing import Any, Literal, NamedTuple

from thresholdtrace.reports.document import RenderContext, ReportBuilder

FormatName = Literal["text", "json", "markdown", "html", "junit", "csv"]


class Format(NamedTuple):
    media_type: str
    extension: str
    lists_every_id: bool = False
    requires: str = "build_report"  # the ReportBuilder field that the renderer calls


FORMATS: dict[str, Format] = {
    "text": Format("text/plain; charset=utf-8", ".txt"),
    "json": Format("application/json", ".json", lists_every_id=True),
    "markdown": Format("text/markdown; charset=utf-8", ".md"),
    "html": Format("text/html; charset=utf-8", ".html"),
    "junit": Format("application/xml", ".xml", requires="build_cases"),
    "csv": Format(
        "text/csv; charset=utf-8", ".csv", lists_every_id=True, requires="get_transitions"
    ),
}


def get_report_builder(operation: str) -> ReportBuilder[Any]:
    builder: ReportBuilder[Any] = import_module(f"{__name__}.builders.{operation}").BUILDER
    return builder


def get_formats(operation: str) -> list[str]:
    builder = get_report_builder(operation)
    return [name for name in FORMATS if getattr(builder, FORMATS[name].requires)]


def render(operation: str, result: Any, output_format: str, use_colour: bool = False) -> bytes:
    """Render `result` with the module named `output_format`, which is imported on demand."""
    context = RenderContext(operation, get_report_builder(operation), use_colour)
    output = import_module(f"{__name__}.renderers.{output_format}").render(result, context)
    return output if isinstance(output, bytes) else output.encode(errors="replace")
