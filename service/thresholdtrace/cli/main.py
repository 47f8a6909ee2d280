"""The entry point. It maps each exception to an exit code that no verdict uses."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from thresholdtrace.cli.exit_codes import (
    EXIT_BAD_INPUT,
    EXIT_INTERNAL_ERROR,
    EXIT_INTERRUPTED,
    print_error,
)
from thresholdtrace.cli.output_files import remove_passing_reports
from thresholdtrace.tuning import limit_blas_threads, tune_for_single_request
from thresholdtrace_schemas.errors import InvalidInput, format_exception_location
lazy from thresholdtrace.cli.commands import run_command
lazy from thresholdtrace.cli.errors import format_errors


def run_console_script() -> NoReturn:
    limit_blas_threads()
    if sys.argv[1:2] != ["serve"]:
        tune_for_single_request()
    os._exit(main())  # output is already flushed, and interpreter shutdown is slow


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    try:
        return run_command(arguments)
    except InvalidInput as error:
        print_error(*format_errors(error.details))
        if (error.details[0].code, error.details[0].path) == ("unwritable", ("report",)):
            return EXIT_BAD_INPUT  # a failed write leaves the existing file intact
        exit_code = EXIT_BAD_INPUT
    except KeyboardInterrupt:
        exit_code = EXIT_INTERRUPTED
    except SystemExit as error:
        if error.code == EXIT_BAD_INPUT:
            remove_passing_reports(arguments)
        raise
    except BaseException as error:  # Python's default exit code, 1, means "fail"
        print_error(f"internal error: {format_exception_location(error)}")
        exit_code = EXIT_INTERNAL_ERROR
    remove_passing_reports(arguments)
    return exit_code
