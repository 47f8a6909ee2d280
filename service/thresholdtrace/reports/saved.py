"""Loads and renders results that this or an earlier release saved."""

import os
from collections.abc import Mapping
from pkgutil import iter_modules
from typing import Any

import msgspec

from thresholdtrace.files import File, to_disk_file
from thresholdtrace.parsing.json_text import InvalidJson, parse_json
from thresholdtrace.reports import builders, get_formats, get_report_builder, render
from thresholdtrace.reports.migrations import migrate_result
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_expected


def render_saved(
    operation: str, result: Any, output_format: str, use_colour: bool = False
) -> bytes:
    """Render a `result` from `load_saved`. It may have been edited, so errors are InvalidInput."""
    if output_format not in (formats := get_formats(operation)):
        expected = f"one of {', '.join(formats)} for a result of {operation}"
        problem = format_expected(expected, output_format)
        raise InvalidInput(ErrorDetail("bad_value", problem, path=("format",)))
    try:
        return render(operation, result, output_format, use_colour)
    except InvalidInput:
        raise
    except ArithmeticError, AssertionError, LookupError, TypeError, ValueError:
        raise _build_result_error("Its values are inconsistent.") from None


def load_saved(saved: Any) -> tuple[str, Any]:
    """Return the operation name and migrated result for `saved`: a result, a path or a `File`."""
    if isinstance(saved, str | os.PathLike):
        saved = to_disk_file(saved, "result")
    if isinstance(saved, File):
        try:
            saved = parse_json(saved.read())
        except InvalidJson as error:
            raise _build_result_error(str(error)) from None
    operations = [module.name for module in iter_modules(builders.__path__)]
    try:
        result = migrate_result(saved) if isinstance(saved, Mapping) else {}
        if (operation := result.get("operation")) not in operations:
            expected = f"its operation to be one of {', '.join(operations)}"
            raise _build_result_error(format_expected(expected, operation))
        msgspec.convert(result, get_report_builder(operation).result_type)
    except (msgspec.ValidationError, RecursionError, UnicodeError) as error:
        raise _build_result_error(f"{str(error)[:200]}.") from None
    return operation, result


def _build_result_error(reason: str) -> InvalidInput:
    problem = f"Expected a complete result in the json format. {reason}"
    return InvalidInput(ErrorDetail("bad_result", problem, path=("result",)))
