"""The subcommands' argument parser, and flags generated from schema fields."""

import argparse
import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple, NoReturn

from marshmallow import missing

from thresholdtrace.reports.escape import escape
from thresholdtrace_schemas.errors import format_flag
from thresholdtrace_schemas.fields import (
    Boolean,
    Nested,
    NumberList,
    StrictField,
    ThresholdField,
    ThresholdList,
)
from thresholdtrace_schemas.policy import LIMIT_NAMES, LimitSelection

_LIMIT_LIST = re.compile(rf"({'|'.join(LIMIT_NAMES)})(,[\w\s,]*)?")
_EXIT_HELP = "exit codes:\n  0 done or pass, 1 fail, 2 bad input, 3 inconclusive, 70 internal error"
_TABLE_HELP = "A table is default=0.8,tr=0.9,fi=off, or JSON, or the path of a JSON or YAML file."


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, examples: Sequence[str]) -> None:
        heading = "examples" if examples[1:] else "example"
        example_lines = "\n".join(f"  thresholdtrace {example}" for example in examples)
        super().__init__(
            prog,
            description=description,
            epilog=f"{heading}:\n{example_lines}\n\n{_EXIT_HELP}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.optional_value_flags: set[str] = set()
        """Flags that consume the next argument only if it lists limits; otherwise it is a file."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {escape(message)}\nSee {self.prog} --help.\n")

    def parse_flags(self, arguments: Sequence[str]) -> argparse.Namespace:
        tokens = [
            f"{token}=true"
            if token in self.optional_value_flags and not _LIMIT_LIST.fullmatch(next_token)
            else token
            for token, next_token in zip(arguments, [*arguments[1:], ""], strict=False)
        ]
        flags, unknown = self.parse_known_intermixed_args(tokens)
        if unknown:
            argument = next((token for token in unknown if token.startswith("-")), unknown[0])
            name = argument.partition("=")[0]
            hint = suggest_close_match(name, list(self._option_string_actions))
            self.error(f"unknown argument {name}.{hint}")
        return flags


class Command(NamedTuple):
    name: str
    description: str
    usage: str
    """An example's arguments."""
    add_flags: Callable[[Parser], None]
    execute: Callable[[argparse.Namespace], int]


def suggest_close_match(name: str, choices: Sequence[str]) -> str:
    matches = get_close_matches(name, choices, 1)
    return f" Did you mean {matches[0]}?" if matches else ""


def add_flag(parser: Parser, group: Any, name: str, field: StrictField) -> None:
    """Add the flag for `field` to `group`. Its parsed value is a list of strings, or None."""
    flag, help_text = format_flag(name), _format_help(field).replace("`", "").replace("%", "%%")
    if isinstance(field, Boolean):
        group.add_argument(flag, action="append_const", const="true", help=help_text)
    elif isinstance(field, LimitSelection):
        parser.optional_value_flags.add(flag)
        group.add_argument(flag, action="append", nargs="?", metavar=field.metavar, help=help_text)
    else:
        group.add_argument(flag, action="append", metavar=field.metavar, help=help_text)


def _format_help(field: StrictField) -> str:
    sentences = [field.description]
    if isinstance(field, NumberList):
        sentences.append("An item may be a range, START:END:STEP.")
    if isinstance(field, ThresholdList):
        sentences.append("Repeat the flag to add more, or a table.")
    if isinstance(field, ThresholdList | ThresholdField) and field.required:
        sentences.append(_TABLE_HELP)
    if field.load_default not in (missing, None, ()) and field.load_default is not False:
        sentences.append(f"Default: {field.load_default}.")
    if field.required and not isinstance(field, Nested):
        sentences.append("Required.")
    return " ".join(sentences)
