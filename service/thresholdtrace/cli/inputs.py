"""Parses flags into a request and opens their paths. `-` is standard input."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from thresholdtrace.cli.output_files import STANDARD_INPUT
from thresholdtrace.execution.inputs import UnreadSource
from thresholdtrace.files import File, list_files, to_disk_file, to_memory_file
from thresholdtrace.parsing.arguments import is_threshold_path, parse_arguments
from thresholdtrace_schemas.claim import Claim
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
from thresholdtrace_schemas.fields import Nested, StrictField, ThresholdField, ThresholdList
from thresholdtrace_schemas.file_options import FileOptionField
from thresholdtrace_schemas.records import RecordList


def get_inline_fields(field: StrictField) -> Mapping[str, StrictField]:
    """Return the nested fields of `field` that may be given as flags instead of a file."""
    return field.schema.fields if isinstance(field, Nested) and not isinstance(field, Claim) else {}


def list_input_paths(fields: Mapping[str, StrictField], flags: Namespace) -> Iterator[str]:
    for name, field in fields.items():
        yield from (text for text in getattr(flags, name) or () if _is_path(field, text))


def build_request(fields: Mapping[str, StrictField], flags: Namespace) -> dict[str, Any]:
    if list(list_input_paths(fields, flags)).count(STANDARD_INPUT) > 1:
        problem = "Standard input can be read only once."
        raise InvalidInput(ErrorDetail("repeated", problem, "Name a file."))
    texts_by_field = {name: texts for name in fields if (texts := getattr(flags, name))}
    request: dict[str, Any] = {}
    for name, texts in texts_by_field.items():
        if isinstance(fields[name], RecordList):
            request[name] = UnreadSource(_open_files(texts, name))
        elif isinstance(fields[name], FileOptionField):
            request[name] = _open_files(texts, name)
    contents = {
        name: [_read_argument(name, fields[name], text) for text in texts]
        for name, texts in texts_by_field.items()
        if name not in request
    }
    request |= parse_arguments(fields, contents)
    for name, field in fields.items():
        nested_fields = get_inline_fields(field)
        if nested_fields and (inline_values := build_request(nested_fields, flags)):
            if name in request:
                remedy = "Give a file or flags such as {}, never both."
                option = SuggestedOption(next(iter(inline_values)))
                detail = ErrorDetail("conflict", "It is given twice.", remedy, option, path=(name,))
                raise InvalidInput(detail)
            request[name] = inline_values
    return request


def _open_files(paths: Sequence[str], field: str) -> list[File]:
    files: list[File] = []
    for path in paths:
        files += [read_standard_input()] if path == STANDARD_INPUT else list_files([path], field)
    return files


def read_standard_input() -> File:
    return to_memory_file(sys.stdin.buffer.read() if sys.stdin else b"")


def _is_path(field: StrictField, text: str) -> bool:
    if isinstance(field, ThresholdField | ThresholdList):
        return is_threshold_path(text)
    return isinstance(field, RecordList | FileOptionField | Nested)


def _read_argument(name: str, field: StrictField, text: str) -> bytes:
    if not _is_path(field, text):
        return os.fsencode(text)
    return (read_standard_input() if text == STANDARD_INPUT else to_disk_file(text, name)).read()
