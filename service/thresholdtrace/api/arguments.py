"""Converts Python arguments to request fields. Unlike the service, the library opens paths."""

import os
from collections.abc import Mapping
from typing import Any

from thresholdtrace.execution.inputs import UnreadSource
from thresholdtrace.files import list_files, to_disk_file
from thresholdtrace.parsing.arguments import is_threshold_path, parse_arguments
from thresholdtrace_schemas.fields import Nested, StrictField, ThresholdField, ThresholdList
from thresholdtrace_schemas.file_options import FileOptionField
from thresholdtrace_schemas.records import RecordList


def convert_arguments(
    fields: Mapping[str, StrictField], arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """Resolve the paths and tables in `arguments`. Other values pass through to the schema."""
    return {
        name: _convert_argument(name, fields[name], value) if name in fields else value
        for name, value in arguments.items()
    }


def _convert_argument(name: str, field: StrictField, value: Any) -> Any:
    match field:
        case RecordList() if (source := _get_table_source(name, value)) is not None:
            return UnreadSource(source)
        case FileOptionField() if (source := _get_table_source(name, value)) is not None:
            return source
        case ThresholdList() if isinstance(value, list | tuple):
            return [_convert_argument(name, field.inner, item) for item in value]
        case ThresholdField() if isinstance(value, str) and not is_threshold_path(value):
            is_table = "=" in value or value.startswith("{")
            return _parse_bytes(name, field, value.encode(errors="replace")) if is_table else value
        case ThresholdField() | Nested() if _is_path(value):
            return _parse_bytes(name, field, to_disk_file(value, name).read())
    return value


def _parse_bytes(name: str, field: StrictField, data: bytes) -> Any:
    return parse_arguments({name: field}, {name: [data]})[name]


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _get_table_source(name: str, value: Any) -> Any:
    """Return `value` as files, a DataFrame, an Arrow table or a mapping of columns, else None."""
    if _is_path(value):
        return list_files([value], name)
    if isinstance(value, list | tuple):
        return list_files(value, name) if value and all(map(_is_path, value)) else None
    return value if isinstance(value, Mapping) or hasattr(type(value), "columns") else None
