"""Writes the command's files without destroying an input or leaving a partial or stale file."""

import argparse
import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_expected, format_value

STANDARD_INPUT = "-"

_STDIN_DESCRIPTOR, _STDOUT_DESCRIPTOR = 0, 1
_PASSING_REPORT = re.compile(
    r'PASS  |### ✅ PASS|\{\s*"passed":\s*true,\s*"verdict"'
    r'|<\?xml[^>]*>\s*<testsuites [^>]*failures="0"[^>]*name="thresholdtrace"'
    r"|(?i:<!doctype html>).*<title>PASS: ",
    re.DOTALL,
)
"""The start of a passing report in each format that has a verdict."""


def validate_output_path(
    path: Path, field: str, extensions: Collection[str], inputs: Iterable[str]
) -> str:
    """Return the extension of `path`. Raise InvalidInput if writing it would alter `inputs`."""
    if path.suffix.lower() not in extensions:
        problem = format_expected(f"a name ending in {', '.join(extensions)}", path.name)
        raise InvalidInput(ErrorDetail("bad_value", problem, path=(field,)))
    # In a directory of records, the file would be read as records the next time.
    file_ids = set(map(_identify_file, (path, path.parent, Path(os.path.realpath(path)).parent)))
    if file_ids & set(_identify_inputs(inputs)):
        problem = f"{format_value(path.name)} is an input, or is in an input directory."
        raise InvalidInput(ErrorDetail("bad_value", problem, "Choose another name.", path=(field,)))
    return path.suffix.lower()


def validate_standard_output(inputs: Iterable[str]) -> None:
    """Raise InvalidInput if standard output is redirected to one of `inputs`."""
    is_redirected = os.path.isfile(_STDOUT_DESCRIPTOR)  # noqa: PTH113 - Path takes no descriptor
    if is_redirected and _identify_file(_STDOUT_DESCRIPTOR) in _identify_inputs(inputs):
        problem = "Standard output is redirected to an input file."
        raise InvalidInput(ErrorDetail("bad_value", problem, "Redirect it to another file."))


def write_atomically(path: Path, content: bytes, field: str) -> None:
    """Replace the file that `path` resolves to, keeping its permissions, or leave it intact."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".thresholdtrace-{secrets.token_hex(8)}")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            path.write_bytes(content)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file)
        temporary.replace(target)
    except OSError as error:
        problem = f"Cannot write {format_value(path.name)}: {error.strerror}."
        raise InvalidInput(ErrorDetail("unwritable", problem, path=(field,))) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def remove_passing_reports(arguments: Sequence[str]) -> None:
    """Delete each passing report at a `--report` path, after a run that gave no verdict.

    `arguments` may be invalid, so every other argument is treated as an input and is kept.
    """
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--report", action="append", nargs="?", default=[])
    flags, other_arguments = parser.parse_known_args(arguments)
    values = [text.partition("=")[2] if text.startswith("--") else text for text in other_arguments]
    inputs = {*map(_identify_file, values), _identify_file(_STDIN_DESCRIPTOR)}
    for path in (Path(os.path.realpath(name)) for name in flags.report if name):
        with suppress(OSError):
            if path.is_file() and _identify_file(path) not in inputs:
                with path.open(errors="replace") as file:
                    is_passing = _PASSING_REPORT.match(file.read(4096))
                if is_passing:
                    path.unlink()


def _identify_inputs(inputs: Iterable[str]) -> Iterator[object]:
    for name in inputs:
        yield _identify_file(_STDIN_DESCRIPTOR if name == STANDARD_INPUT else name)
        with suppress(OSError, ValueError):
            yield from map(_identify_file, Path(name).iterdir())


def _identify_file(file: Path | str | int) -> object:
    """Return a value that is equal for every name, link and descriptor of one file."""
    try:
        status = os.stat(file)  # noqa: PTH116 - it may be a descriptor
    except OSError, ValueError:
        return file if isinstance(file, int) or "\0" in str(file) else os.path.realpath(file)
    return status.st_dev, status.st_ino
