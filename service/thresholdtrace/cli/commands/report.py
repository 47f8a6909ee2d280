"""`thresholdtrace report`: a saved result in any format."""

from argparse import Namespace

from thresholdtrace.cli.inputs import read_standard_input
from thresholdtrace.cli.output import Output, add_output_flags
from thresholdtrace.cli.output_files import STANDARD_INPUT
from thresholdtrace.cli.parser import Command, Parser
from thresholdtrace.reports import FORMATS
from thresholdtrace.reports.saved import load_saved, render_saved


def _add_flags(parser: Parser) -> None:
    parser.add_argument(
        "result", metavar="SAVED.json", help="A result saved with --format json, or -."
    )
    add_output_flags(parser, list(FORMATS))


def _execute(flags: Namespace) -> int:
    """Return 0 for any saved verdict, since this command evaluates nothing."""
    source = read_standard_input() if flags.result == STANDARD_INPUT else flags.result
    operation, result = load_saved(source)
    Output(operation, flags, [flags.result]).write_result(result, render_saved)
    return 0


COMMAND = Command(
    "report", "Show a saved result in any format.", "saved.json --format html", _add_flags, _execute
)
