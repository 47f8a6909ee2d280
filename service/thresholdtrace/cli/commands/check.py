"""`thresholdtrace check`, and the `--gate` and `--config` flags of the other commands."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from thresholdtrace.cli.exit_codes import EXIT_BAD_INPUT, VERDICT_EXIT_CODES, print_error
from thresholdtrace.cli.output import Output, add_output_flags
from thresholdtrace.cli.parser import Command, Parser, add_flag
from thresholdtrace.cli.progress import show_progress
from thresholdtrace.execution.context import Operation
from thresholdtrace.execution.limits import SizeLimits
from thresholdtrace.parsing.arguments import parse_arguments
from thresholdtrace.project import DEFAULT_CONFIG
from thresholdtrace.project.config_schema import CHECK_SCHEMA
from thresholdtrace.project.results import collect_errors
from thresholdtrace.reports import get_formats
from thresholdtrace.reports.escape import escape
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
lazy from thresholdtrace.project.check import check
lazy from thresholdtrace.project.gate_options import apply_gate_defaults, list_project_paths


def add_gate_flags(parser: Parser) -> None:
    group = parser.add_argument_group("instead of FILE, from a project's gate")
    group.add_argument("--gate", metavar="NAME", help="Use its records and file options.")
    group.add_argument("--config", metavar="PATH", help=CHECK_SCHEMA.fields["config"].description)


def list_gate_paths(flags: Namespace) -> list[str]:
    if flags.gate is None:
        return []
    return list(list_project_paths(Path(flags.config or DEFAULT_CONFIG)))


def apply_gate_flags(operation: Operation[Any], flags: Namespace, request: dict[str, Any]) -> Any:
    if flags.gate is None:
        if flags.config is not None:
            detail = ErrorDetail("unused", "No gate is named.", "Give {}.", SuggestedOption("gate"))
            raise InvalidInput(detail.prefix_path("config"))
        return request
    return apply_gate_defaults(Path(flags.config or DEFAULT_CONFIG), flags.gate, operation, request)


def _add_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s [NAME ...] [options]"
    for name, field in CHECK_SCHEMA.fields.items():
        if name == "names":
            parser.add_argument(name, nargs="*", metavar="NAME", help=field.description)
        else:
            add_flag(parser, parser, name, field)
    add_output_flags(parser, get_formats("check"))


def _execute(flags: Namespace) -> int:
    fields = CHECK_SCHEMA.fields
    texts = {name: list(map(os.fsencode, getattr(flags, name) or ())) for name in fields}
    request = parse_arguments(fields, {name: values for name, values in texts.items() if values})
    loaded = CHECK_SCHEMA.load_request(request)
    output = Output("check", flags, list_project_paths(Path(loaded["config"]), loaded["base"]))
    with show_progress():
        result = check(request, SizeLimits(truncates_ids=not output.lists_every_id))
    output.write_result(result)
    if result["verdict"] != "error":
        return VERDICT_EXIT_CODES[result["verdict"]]
    if flags.format != "text" or not (sys.stdout and sys.stdout.isatty()):
        print_error(*(escape(error["detail"]) for error in collect_errors(result)))
    return EXIT_BAD_INPUT


COMMAND = Command(
    "check",
    f"Run the gates of {DEFAULT_CONFIG}, and combine their verdicts.",
    "--base origin/main --report gates.md",
    _add_flags,
    _execute,
)
