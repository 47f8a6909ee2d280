"""Exit codes and error output."""

import sys
from contextlib import suppress

VERDICT_EXIT_CODES = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}
EXIT_BAD_INPUT, EXIT_INTERNAL_ERROR, EXIT_INTERRUPTED = 2, 70, 130


def print_error(*messages: str) -> None:
    """Print `messages` to standard error. A closed stream must not change the exit code."""
    with suppress(OSError, AttributeError):
        sys.stderr.writelines(f"thresholdtrace: {message}\n" for message in messages)
        sys.stderr.flush()
