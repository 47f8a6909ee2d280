"""Builds a subcommand for each operation, with flags generated from its schema."""

import inspect
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from thresholdtrace.cli.commands.check import add_gate_flags, apply_gate_flags, list_gate_paths
from thresholdtrace.cli.exit_codes import VERDICT_EXIT_CODES
from thresholdtrace.cli.inputs import build_request, get_inline_fields, list_input_paths
from thresholdtrace.cli.output import Output, add_output_flags
from thresholdtrace.cli.output_files import validate_output_path
from thresholdtrace.cli.parser import Command, Parser, add_flag
from thresholdtrace.cli.progress import show_progress
from thresholdtrace.cli.threshold_file import THRESHOLD_EXTENSIONS, save_threshold
from thresholdtrace.execution.context import Operation
from thresholdtrace.execution.executor import execute
from thresholdtrace.execution.limits import SizeLimits
from thresholdtrace.reports import get_formats
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput
from thresholdtrace_schemas.file_options import BASELINE_OPTIONS, FILE_OPTIONS


def build_command(operation: Operation[Any]) -> Command:
    return Command(
        operation.name,
        inspect.getdoc(operation.schema) or "",
        operation.usage,
        partial(_add_flags, operation),
        partial(_execute, operation),
    )


def _add_flags(operation: Operation[Any], parser: Parser) -> None:
    parser.usage = "%(prog)s FILE... [options]"
    help_text = "Files or directories of records, or - for standard input."
    parser.add_argument("records", nargs="*", metavar="FILE", help=help_text)
    parameters = {key: field for key, field in operation.schema.fields.items() if key != "records"}
    baseline_options = BASELINE_OPTIONS if operation.record_list_fields[1:] else {}
    fields_by_title = {
        "parameters": parameters,
        **{
            f"the {name} as flags, instead of --{name}": get_inline_fields(field)
            for name, field in parameters.items()
        },
        "file options": FILE_OPTIONS.fields,
        "file options of the baseline version, by default from the same files": baseline_options,
    }
    for title, fields in fields_by_title.items():
        group = parser.add_argument_group(title)
        for name, field in fields.items():
            add_flag(parser, group, name, field)
    add_gate_flags(parser)
    output_group = add_output_flags(parser, get_formats(operation.name))
    parser.set_defaults(save_threshold=None)
    if "threshold" in operation.result.__annotations__:
        help_text = "On a pass, write the threshold or the table exactly, as .json or .yaml."
        output_group.add_argument("--save-threshold", type=Path, metavar="PATH", help=help_text)


def _execute(operation: Operation[Any], flags: Namespace) -> int:
    inputs = [*list_input_paths(operation.fields, flags), *list_gate_paths(flags)]
    output = Output(operation.name, flags, inputs)
    if flags.save_threshold:
        validate_output_path(
            flags.save_threshold, "save_threshold", THRESHOLD_EXTENSIONS, [*inputs, *flags.report]
        )
    with show_progress():
        request = apply_gate_flags(operation, flags, build_request(operation.fields, flags))
        if "records" not in request:
            problem = "Name a FILE of records, or - for standard input."
            raise InvalidInput(ErrorDetail("required", problem))
        for name, field in operation.fields.items():
            if get_inline_fields(field):
                request.setdefault(name, {})  # so that the error names the missing flags
        result = execute(operation, request, SizeLimits(truncates_ids=not output.lists_every_id))
    if flags.save_threshold:
        save_threshold(flags.save_threshold, result)
    output.write_result(result)
    return VERDICT_EXIT_CODES[result.get("verdict")]
