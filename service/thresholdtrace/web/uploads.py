"""Parses multipart/form-data bodies."""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.sansio.multipart import Data, Epilogue, Event, Field, File, MultipartDecoder, NeedData

from thresholdtrace.execution.inputs import UnreadSource
from thresholdtrace.files import to_memory_file
from thresholdtrace.parsing.arguments import parse_arguments
from thresholdtrace.web.errors import HttpError
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput
from thresholdtrace_schemas.fields import StrictField
from thresholdtrace_schemas.file_options import FileOptionField
from thresholdtrace_schemas.records import RecordList

_MAX_PARTS = 1_000
_CHUNK_BYTES = 2**18


def parse_upload(body: bytes, boundary: str, fields: Mapping[str, StrictField]) -> dict[str, Any]:
    """Return the request in `body`. A file part and a text part are parsed the same way."""
    files_by_field, arguments = defaultdict(list), defaultdict(list)
    for header, buffer in _split_parts(body, boundary):
        name, content = header.name or "", buffer.getvalue()
        if isinstance(fields.get(name), RecordList | FileOptionField):
            filename = header.filename if isinstance(header, File) else None
            files_by_field[name].append(to_memory_file(content, filename))
        else:
            arguments[name].append(content)
    if "records" not in files_by_field:
        problem = "Required: expected a part named records, as in -F records=@results.csv."
        raise InvalidInput(ErrorDetail("required", problem, path=("records",)))
    return parse_arguments(fields, arguments) | {
        name: UnreadSource(files) if isinstance(fields[name], RecordList) else files
        for name, files in files_by_field.items()
    }


def _split_parts(body: bytes, boundary: str) -> list[tuple[Field | File, io.BytesIO]]:
    # BytesIO grows in place and getvalue() does not copy, so `body` is copied only once.
    parts: list[tuple[Field | File, io.BytesIO]] = []
    try:
        for event in _iter_events(body, boundary):
            if isinstance(event, Field | File):
                parts.append((event, io.BytesIO()))
            elif isinstance(event, Data):
                parts[-1][1].write(event.data)
    except RequestEntityTooLarge:
        raise HttpError(413, f"Expected at most {_MAX_PARTS:,} form fields; got more.") from None
    except ValueError:
        raise HttpError(400, "The multipart body is malformed or truncated.") from None
    return parts


def _iter_events(body: bytes, boundary: str) -> Iterator[Event]:
    """Raise ValueError if the closing boundary is missing. Flask would return an empty form."""
    decoder = MultipartDecoder(boundary.encode("latin-1"), max_parts=_MAX_PARTS)
    for start in range(0, len(body) + _CHUNK_BYTES, _CHUNK_BYTES):
        decoder.receive_data(body[start : start + _CHUNK_BYTES] or None)
        while not isinstance(event := decoder.next_event(), NeedData):
            if isinstance(event, Epilogue):
                return
            yield event
    raise ValueError
