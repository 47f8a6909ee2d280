"""Writes a subcommand's result to standard output and to report files."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from thresholdtrace.cli.output_files import (
    validate_output_path,
    validate_standard_output,
    write_atomically,
)
from thresholdtrace.cli.parser import Parser
from thresholdtrace.reports import FORMATS, get_formats, render
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_expected


def add_output_flags(parser: Parser, formats: Sequence[str]) -> Any:
    group = parser.add_argument_group("output")
    extensions = ", ".join(FORMATS[name].extension for name in formats)
    group.add_argument("--format", choices=formats, default="text", help="Default: text.")
    group.add_argument(
        "--report",
        action="append",
        default=[],
        metavar="PATH",
        help=f"Also write a report, by its extension: {extensions}. Repeatable.",
    )
    return group


class Output:
    """Created before the records are read, so that an invalid output path fails early."""

    def __init__(self, operation: str, flags: Namespace, inputs: Iterable[str]) -> None:
        self._operation, self._stdout_format, inputs = operation, flags.format, list(inputs)
        formats = {FORMATS[name].extension: name for name in get_formats(operation)}
        if self._stdout_format not in formats.values():
            problem = format_expected(f"one of {', '.join(formats.values())}", self._stdout_format)
            raise InvalidInput(ErrorDetail("bad_value", problem, path=("format",)))
        validate_standard_output(inputs)
        self._report_formats = {
            path: formats[validate_output_path(path, "report", list(formats), inputs)]
            for path in map(Path, flags.report)
        }

    @property
    def lists_every_id(self) -> bool:
        formats = self._stdout_format, *self._report_formats.values()
        return any(FORMATS[name].lists_every_id for name in formats)

    def write_result(self, result: Any, render: Any = render) -> None:
        use_colour = bool(sys.stdout and sys.stdout.isatty()) and not os.environ.get("NO_COLOR")
        stdout_content = render(self._operation, result, self._stdout_format, use_colour)
        reports = {
            path: render(self._operation, result, output_format)
            for path, output_format in self._report_formats.items()
        }
        errors = []
        for path, content in reports.items():  # one failed write must not leave the others stale
            try:
                write_atomically(path, content, "report")
            except InvalidInput as error:
                errors += error.details
        if errors:
            raise InvalidInput(errors)
        _write_stdout(stdout_content)


def _write_stdout(output: bytes) -> None:
    """Write `output` to standard output. A broken pipe must not change the exit code."""
    if sys.stdout is None:
        return
    try:
        sys.stdout.buffer.writelines([output, b"" if output.endswith(b"\n") else b"\n"])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
