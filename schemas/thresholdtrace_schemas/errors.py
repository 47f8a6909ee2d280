"""Structured validation errors. Each interface formats them with its own option names."""

import json
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import islice
from typing import Any, NamedTuple, Self
from urllib.parse import quote
lazy import traceback

from marshmallow import ValidationError

from thresholdtrace_schemas.results import FaultDocument, OfferedOption

MAX_ERROR_DETAILS = 20
_MAX_DISPLAY_LENGTH = 60

DUPLICATE_KEY = object()
"""Sentinel that replaces the value of a duplicate key. Every field rejects it."""

ErrorPath = tuple[object, ...]


class SuggestedOption(NamedTuple):
    """A request field or file option that a remedy names, with an optional suggested value."""

    field: str
    value: str | bool | None = None


OptionFormatter = Callable[[SuggestedOption], str]


def format_as_keyword(option: SuggestedOption) -> str:
    field, value = option
    if value is None:
        return field
    return f"{field}={value is True or format_value(value, max_length=200)}"


def format_as_field(option: SuggestedOption) -> str:
    field, value = option
    return field if value is None else f"{field}: {format_value(value, max_length=200)}"


def format_flag(field: object) -> str:
    return "--" + format_value(str(field))[1:-1].replace("_", "-")


class ErrorDetail:
    """One validation error, at `path` in the request.

    `problem` may quote the input. `remedy` must not: it is a format string with a `{}` for each of
    `options`. `count` is the number of records that have this kind of error in the same field.
    """

    def __init__(
        self,
        code: str,
        problem: str,
        remedy: str = "",
        *options: SuggestedOption,
        path: ErrorPath = (),
        count: int = 1,
    ) -> None:
        self.code, self.problem, self.remedy, self.options = code, problem, remedy, options
        self.path, self.count = path, count

    def __repr__(self) -> str:
        message = self.format_message(format_as_keyword)
        return f"ErrorDetail({self.code!r}, {message!r}, path={self.path!r})"

    def replace(self, **changes: Any) -> Self:
        """Return a copy with the attributes in `changes` replaced."""
        updated = copy(self)
        vars(updated).update(changes)
        return updated

    def prefix_path(self, *prefix: object) -> Self:
        """Return a copy whose path starts with `prefix`."""
        return self.replace(path=(*prefix, *self.path))

    def to_validation_error(self) -> ValidationError:
        return ValidationError([self])

    def format_message(self, formatter: OptionFormatter) -> str:
        return f"{self.problem} {self.remedy.format(*map(formatter, self.options))}".rstrip()

    def to_document(self, formatter: OptionFormatter) -> FaultDocument:
        document = FaultDocument(
            pointer=format_pointer(self.path), detail=self.format_message(formatter), code=self.code
        )
        if self.options:
            document["problem"], document["remedy"] = self.problem, self.remedy
            document["options"] = [OfferedOption(field=f, value=v) for f, v in self.options]
        return document


class InvalidInput(ValueError):
    """The request is invalid. `errors` holds up to 20 `{"pointer", "detail", "code"}` dicts.

    `columns` lists a file's columns when the fix is to choose one of them.
    """

    def __init__(
        self, details: ErrorDetail | Iterable[ErrorDetail], columns: Sequence[str] = ()
    ) -> None:
        details = [details] if isinstance(details, ErrorDetail) else details
        self.details, self.columns = list(islice(details, MAX_ERROR_DETAILS)), list(columns)
        super().__init__(self.details, self.columns)

    @property
    def errors(self) -> list[FaultDocument]:
        return [detail.to_document(format_as_keyword) for detail in self.details]

    def __str__(self) -> str:
        return "\n".join(f"{error['pointer']}: {error['detail']}" for error in self.errors)


def format_pointer(path: Iterable[object]) -> str:
    """Return `path` as an RFC 6901 JSON Pointer in URI fragment form."""
    keys = (str(key)[:256].replace("~", "~0").replace("/", "~1") for key in path)
    return "#" + "".join("/" + quote(key, errors="replace") for key in keys)


def flatten_errors(messages: Any, path: ErrorPath = ()) -> Iterator[ErrorDetail]:
    """Yield an `ErrorDetail` for each leaf of marshmallow's nested `messages`."""
    if isinstance(messages, dict):
        for key, child in messages.items():
            yield from flatten_errors(child, path if key == "_schema" else (*path, key))
    elif isinstance(messages, list):
        for child in messages:
            yield from flatten_errors(child, path)
    elif isinstance(messages, ErrorDetail):
        yield messages.prefix_path(*path)
    else:  # a plain marshmallow validator reports a string
        yield ErrorDetail("invalid", messages, path=path)


def format_value(value: object, max_length: int = _MAX_DISPLAY_LENGTH) -> str:
    """Return untrusted `value` as one printable line, with a string truncated to `max_length`."""
    if value is DUPLICATE_KEY:
        return "this key more than once"
    if isinstance(value, str):
        text = json.dumps(value[:max_length], ensure_ascii=False)
        text = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
        return f"{text}... ({len(value):,} characters)" if len(value) > max_length else text
    if isinstance(value, int) and value.bit_length() > 128:
        return "a number with too many digits"
    if value is None or isinstance(value, int | float):
        return json.dumps(value)
    if isinstance(value, Mapping):
        return "an object"
    if isinstance(value, list | tuple):
        return f"a list of {len(value):,}"
    return reprlib.repr(value)


def format_expected(expected: str, value: object) -> str:
    return f"Expected {expected}; got {format_value(value)}."


def build_unknown_field_error(name: object, field_names: Iterable[str]) -> ErrorDetail:
    remedy = f"Remove it, or use one of: {', '.join(field_names)}."
    return ErrorDetail("unknown_field", f"Unknown field {format_value(name)}.", remedy)


def build_too_many_records_error(max_records: int) -> InvalidInput:
    problem = f"Expected at most {max_records:,} records; got more."
    remedy = "Aggregate identical records into one with repeats, or use the command line."
    return InvalidInput(ErrorDetail("too_many_records", problem, remedy, path=("records",)))


def format_exception_location(error: BaseException) -> str:
    """Return the type and last frames of `error`, without its message, which may quote a record."""
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    locations = (f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {' > '.join(locations)}"
