"""Service settings, loaded from THRESHOLDTRACE_* environment variables."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from marshmallow import ValidationError
from marshmallow.validate import Range

from thresholdtrace.parsing.scalars import parse_scalar
from thresholdtrace_schemas.errors import (
    ErrorDetail,
    flatten_errors,
    format_as_field,
    format_expected,
    format_value,
)
from thresholdtrace_schemas.fields import Integer, StrictSchema, String

PREFIX = "THRESHOLDTRACE_"
_MIB = 2**20
_TIMEOUT_RANGE = Range(1, 86_400)
_MAX_DEFAULT_WORKERS = 8  # each may use `memory_bytes`, so a large host must opt in to more
_ORIGIN_PATTERN = re.compile(r"\*|[a-z][a-z0-9+.-]*://([a-z0-9._-]+|\[[0-9a-f:.]+\])(:\d+)?")


class InvalidSetting(ValueError):
    """The message names the variable and its expected value."""


class Settings(NamedTuple):
    host: str
    port: int
    workers: int
    tokens: tuple[bytes, ...]
    """Includes the tokens in `tokens_file`."""
    cors_origins: tuple[str, ...]
    max_body_bytes: int
    max_records: int
    max_listed_ids: int
    max_listed_bytes: int
    max_waiting: int
    memory_bytes: int
    work_seconds: int
    stall_seconds: int
    upload_seconds: int
    ignored: tuple[str, ...]
    """Names of the variables that start with `PREFIX` but are not settings."""


class _TokensField(String):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        tokens = os.fsencode(value).split(b",")
        return _validate_tokens(tokens, "separated by commas, none of them empty")


class _TokensFileField(String):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            lines = Path(value).read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
        except OSError as error:  # the message omits `value`: it may be a token, set by mistake
            problem = f"Cannot read the file: {error.strerror}."
            raise ErrorDetail("bad_setting", problem).to_validation_error() from None
        tokens = (line for line in map(bytes.strip, lines) if line and not line.startswith(b"#"))
        return _validate_tokens(tokens, "one on each line, and at least one")


def _validate_tokens(raw_tokens: Iterable[bytes], expected_layout: str) -> tuple[bytes, ...]:
    tokens = tuple(map(bytes.strip, raw_tokens))
    # An empty value is usually a secret that failed to load, so it must not disable authentication.
    if not tokens or not all(re.fullmatch(rb"[!-+\--~]+", token) for token in tokens):
        problem = f"Expected tokens of ASCII without spaces or commas, {expected_layout}."
        remedy = "Unset the variable to serve without tokens."
        raise ErrorDetail("bad_setting", problem, remedy).to_validation_error()
    return tokens


class _OriginsField(String):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        """Normalize the origins in `value` to the form that browsers send."""
        origins = value.lower().replace(",", " ").split()
        for origin in origins:
            if not _ORIGIN_PATTERN.fullmatch(origin.removesuffix("/")):
                problem = format_expected("origins with no path, like https://app.example", origin)
                raise ErrorDetail("bad_setting", problem).to_validation_error()
        default_port = r"^(http://.*):80$|^(https://.*):443$"
        return tuple(re.sub(default_port, r"\1\2", origin.removesuffix("/")) for origin in origins)


class _SettingsSchema(StrictSchema):
    host = String(
        "The address to listen on.",
        pattern=(r"[\w.:-]+", "a host name or an address"),
        load_default="127.0.0.1",
        metavar="ADDRESS",
    )
    port = Integer("The port to listen on.", validate=Range(0, 65_535), load_default=8000)
    workers = Integer(
        "Worker processes. Default: the container's CPU limit, or else the cores, up to 8.",
        validate=Range(1, 1024),
        required=False,
    )
    tokens = _TokensField(
        "Bearer tokens, separated by commas. With none, authentication is off.", load_default=()
    )
    tokens_file = _TokensFileField("A file with a token on each line.", load_default=())
    cors_origins = _OriginsField(
        "Origins allowed to call from a browser (CORS), separated by commas, or *.", load_default=()
    )
    max_body_bytes = Integer(
        "Size of one request body, after decompression.", validate=Range(1), load_default=128 * _MIB
    )
    max_records = Integer(
        "Rows in one request, over all its files.", validate=Range(1), load_default=2_000_000
    )
    max_listed_ids = Integer("Ids in one result.", validate=Range(1), load_default=10_000_000)
    max_listed_bytes = Integer(
        "Bytes of ids in one result.", validate=Range(1), load_default=256 * _MIB
    )
    max_waiting = Integer(
        "Large requests that each worker may queue.", validate=Range(0, 1024), load_default=8
    )
    memory_bytes = Integer(
        "Memory limit for one large request.",
        validate=Range(512 * _MIB, 2**50),
        load_default=900 * _MIB,
    )
    work_seconds = Integer(
        "Timeout for processing one large request.", validate=_TIMEOUT_RANGE, load_default=60
    )
    stall_seconds = Integer(
        "Timeout for each socket read or write.", validate=_TIMEOUT_RANGE, load_default=10
    )
    upload_seconds = Integer(
        "Timeout for receiving a whole request body.", validate=_TIMEOUT_RANGE, load_default=120
    )


VARIABLES = _SettingsSchema()


def load_settings(environment: Mapping[str, str]) -> Settings:
    raw_values, ignored = {}, []
    for variable in sorted(name for name in environment if name.startswith(PREFIX)):
        name, text = variable.removeprefix(PREFIX).lower(), environment[variable]
        # Kubernetes sets THRESHOLDTRACE_PORT=tcp://... and others for a Service of that name.
        if name == "port" and text.startswith("tcp://"):
            ignored.append(variable)
        elif name in VARIABLES.fields:
            raw_values[name] = parse_scalar(VARIABLES.fields[name], text)
        else:
            _reject_typo(variable, name)
            ignored.append(variable)
    try:
        values = VARIABLES.load(raw_values)
    except ValidationError as error:
        messages = (
            f"{PREFIX}{str(detail.path[0]).upper()}: {detail.format_message(format_as_field)}"
            for detail in flatten_errors(error.messages)
        )
        raise InvalidSetting("\n".join(messages)) from None
    values["tokens"] += values.pop("tokens_file")
    return Settings(**{"workers": count_usable_cores(), **values}, ignored=tuple(ignored))


def _reject_typo(variable: str, name: str) -> None:
    matches = get_close_matches(name, VARIABLES.fields, 1, 0.85)
    # Ignoring any name that contains "token" could leave the service unauthenticated.
    if matches := matches or (["tokens", "tokens_file"] if "token" in name else []):
        suggestions = " or ".join(PREFIX + match.upper() for match in matches)
        problem = f"Unknown setting {format_value(variable)}."
        raise InvalidSetting(f"{problem} Did you mean {suggestions}?")


def count_usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Return the default worker count. gunicorn would ignore the CPU quota in `cgroup`."""
    core_count = os.process_cpu_count() or 1
    for filenames in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # the other cgroup version, or a quota of "max"
            text = " ".join((cgroup / filename).read_text() for filename in filenames)
            quota, period = map(int, text.split())
            if quota > 0:
                return min(core_count, ceil(quota / period))
    return min(core_count, _MAX_DEFAULT_WORKERS)
