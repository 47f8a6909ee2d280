"""Dispatches on the first argument to a subcommand."""

from typing import NoReturn

from thresholdtrace.cli.commands import check, operation, report, serve
from thresholdtrace.cli.parser import Parser, suggest_close_match
from thresholdtrace.operations import OPERATIONS
from thresholdtrace_schemas import __version__

_COMMANDS = {
    command.name: command
    for command in (
        *map(operation.build_command, OPERATIONS.values()),
        check.COMMAND,
        report.COMMAND,
        serve.COMMAND,
    )
}


def run_command(arguments: list[str]) -> int:
    name = arguments[0] if arguments else ""
    if name not in _COMMANDS:
        _exit_with_help_or_error(name)
    command = _COMMANDS[name]
    parser = Parser(f"thresholdtrace {name}", command.description, [f"{name} {command.usage}"])
    command.add_flags(parser)
    return command.execute(parser.parse_flags(arguments[1:]))


def _exit_with_help_or_error(name: str) -> NoReturn:
    commands = _COMMANDS.values()
    summaries = "\n".join(f"  {command.name:9}{command.description}" for command in commands)
    description = f"Trace, explain and gate threshold changes.\n\ncommands:\n{summaries}"
    examples = [f"{command.name} {command.usage}" for command in commands]
    parser = Parser("thresholdtrace", description, examples)
    parser.add_argument("--version", action="version", version=f"thresholdtrace {__version__}")
    parser.add_argument("command", metavar="COMMAND", help="One of the above. Each has a --help.")
    parser.parse_known_args([name] if name else [])
    parser.error(f"unknown command {name}.{suggest_close_match(name, list(_COMMANDS))}")
