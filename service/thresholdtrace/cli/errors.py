"""Formats errors with the names of the command-line flags."""

import shlex
from collections.abc import Iterable

from thresholdtrace_schemas.errors import (
    ErrorDetail,
    ErrorPath,
    SuggestedOption,
    format_flag,
    format_pointer,
    format_value,
)
from thresholdtrace_schemas.policy import Policy


def _format_option(option: SuggestedOption) -> str:
    """Return `option` as a flag that is safe to paste into a shell."""
    field, value = option
    if not isinstance(value, str):
        return format_flag(field)
    quoted_value = shlex.quote(value[:200]) if value.isprintable() else format_value(value)
    separator = "=" if value.startswith("-") else " "
    return format_flag(field) + separator + quoted_value


def format_errors(details: Iterable[ErrorDetail]) -> list[str]:
    return [
        _format_prefix(detail.path) + detail.format_message(_format_option) for detail in details
    ]


def _format_prefix(path: ErrorPath) -> str:
    """Return the prefix that locates `path`. An error in a file already names its row."""
    match path:
        case () | ("records" | "result" | "names", *_) | ("baseline_records", int(), *_):
            return ""
        case ("gates" | "defaults", *_):  # the message has the project file's line number
            return ""
        case ("policy", str(name)) if name in Policy().fields:  # given in a file, or as a flag
            return f"policy {name} ({format_flag(name)}): "
        case ("policy", *keys):
            return " ".join(["policy", *(format_value(str(key))[1:-1] for key in keys)]) + ": "
        case ("claim", _, *_):
            return f"--claim {format_pointer(path[1:])}: "
    locations = (
        f"item {key + 1}" if isinstance(key, int) else f"entry {format_value(key)}"
        for key in path[1:]
    )
    return " ".join([format_flag(path[0]), *locations]) + ": "
