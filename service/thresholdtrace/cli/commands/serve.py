"""`thresholdtrace serve`."""

import os
import textwrap
from argparse import Namespace
from importlib.util import find_spec

from marshmallow import missing

from thresholdtrace.cli.parser import Command, Parser
from thresholdtrace.web.settings import PREFIX, VARIABLES, InvalidSetting, load_settings
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput
lazy from thresholdtrace.web.server.application import serve

_FLAGS = "host", "port", "workers"


def _format_help(name: str) -> str:
    field = VARIABLES.fields[name]
    if field.load_default in (missing, ()):
        return field.description
    return f"{field.description} Default: {field.load_default}."


def _add_flags(parser: Parser) -> None:
    for name in _FLAGS:
        metavar = VARIABLES.fields[name].metavar
        parser.add_argument(f"--{name}", metavar=metavar, help=_format_help(name))
    entries = (f"{PREFIX + name.upper():33}{_format_help(name)}" for name in VARIABLES.fields)
    settings = (textwrap.fill(entry, 78, subsequent_indent=" " * 33) for entry in entries)
    parser.add_argument_group("settings, as environment variables", "\n".join(settings))


def _execute(flags: Namespace) -> int:
    if find_spec("fcntl") is None:
        problem = "The service needs Linux or macOS."
        remedy = "On Windows, run it in WSL or in the container. The other commands work here."
        raise InvalidInput(ErrorDetail("unsupported", problem, remedy))
    values = {PREFIX + name.upper(): getattr(flags, name) for name in _FLAGS}
    overrides = {name: value for name, value in values.items() if value is not None}
    try:
        serve(load_settings(os.environ | overrides))
    except InvalidSetting as error:
        raise InvalidInput(ErrorDetail("bad_setting", str(error))) from None
    return 0


COMMAND = Command("serve", "Run the HTTP service.", "--port 9000 --workers 2", _add_flags, _execute)
