"""Reproduces a workbench request as a shell command or as a gate in a project file."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from thresholdtrace.execution.context import Operation
from thresholdtrace.execution.inputs import UnreadSource
from thresholdtrace.files import File
from thresholdtrace.parsing.serialization import format_yaml
from thresholdtrace.project.config_schema import BASE
from thresholdtrace_schemas.errors import format_flag
from thresholdtrace_schemas.fields import (
    Nested,
    StrictField,
    StringList,
    ThresholdField,
    ThresholdList,
)
from thresholdtrace_schemas.file_options import FileOptionField
from thresholdtrace_schemas.records import RecordList

_FileField = RecordList | FileOptionField


class Reproduction:
    """`request` must be valid. `paths` lists its files, relative to the working directory."""

    def __init__(self, operation: Operation[Any], request: Mapping[str, Any]) -> None:
        self._operation, fields = operation, operation.fields
        self.paths: list[str] = []
        self._options = {
            name: self._assign_paths(name, value) if isinstance(fields[name], _FileField) else value
            for name, value in request.items()
            if value != fields[name].load_default
        }

    def format_command(self) -> str:
        """Return the command, quoted for a POSIX shell."""
        options = dict(self._options)
        first_line = shlex.join(["thresholdtrace", self._operation.name, *options.pop("records")])
        return " \\\n  ".join([first_line, *_iter_flags(self._operation.fields, options)])

    def format_project_file(self) -> str:
        return format_yaml({"gates": {"pilot": self._options}})

    def _assign_paths(self, field_name: str, files: UnreadSource | Sequence[File]) -> list[str]:
        """Return a path for each of `files`. Browsers send only names, which may collide."""
        start_index = len(self.paths)
        for file in files.source if isinstance(files, UnreadSource) else files:
            name = PurePosixPath(file.name or "").name or field_name
            path = f"./{name}" if name.startswith(("-", "~")) or name == BASE else name
            if path.casefold() in map(str.casefold, self.paths):
                path = f"{field_name}-{len(self.paths) + 1}/{name}"
            self.paths.append(path)
        return self.paths[start_index:]


def _iter_flags(fields: Mapping[str, StrictField], options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        field = fields[name]
        if isinstance(field, Nested):
            yield from _iter_flags(field.schema.fields, value)
        elif isinstance(value, bool):
            yield from [format_flag(name)] if value else []
        else:
            for text in _format_flag_values(field, value):
                yield format_flag(name) + ("=" if text.startswith("-") else " ") + shlex.quote(text)


def _format_flag_values(field: StrictField, value: Any) -> list[str]:
    """Return one string for each occurrence of the flag for `field`."""
    if isinstance(field, StringList | _FileField):
        return list(value)
    if isinstance(field, ThresholdList):
        return [text for threshold in value for text in _format_flag_values(field.inner, threshold)]
    if isinstance(field, ThresholdField):
        return [json.dumps(value, ensure_ascii=False)]  # JSON can represent any group name
    return [",".join(map(str, value)) if isinstance(value, list) else str(value)]
