"""Input files from any interface. Only `to_disk_file` and `list_files` access the file system."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_value

# Dot files, Excel's lock files, and the markers of Spark, Hive and Databricks.
_HIDDEN_NAME = re.compile(
    r"(\.|~\$).*|_SUCCESS|_(common_)?metadata|_(started|committed)_(vacuum)?\d+", re.DOTALL
)


class File(NamedTuple):
    name: str | None
    """The base name. None for a pipe, or for an upload part without a file name."""
    read: Callable[[], bytes]
    """Can be called repeatedly, so a reader need not keep every file's bytes in memory."""


def to_memory_file(data: bytes, name: str | None = None) -> File:
    return File(name, lambda: data)


def to_disk_file(path: str | os.PathLike[str], field: str) -> File:
    """Return a `File` for `path`, with read errors reported at `field`. Not for the service."""
    file_path = Path(path)

    def read() -> bytes:
        try:
            return file_path.read_bytes()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "invalid path"
            problem = f"Cannot read {format_value(file_path.name)}: {cause}."
            raise InvalidInput(ErrorDetail("unreadable", problem, path=(field,))) from None

    return File(os.fsencode(file_path.name).decode(errors="replace"), read)


def list_files(paths: Iterable[str | os.PathLike[str]], field: str) -> list[File]:
    """Return the files at `paths`, in order. A directory gives its non-hidden files, by name."""
    files = []
    for path in map(Path, paths):
        is_directory = os.path.isdir(path)  # noqa: PTH112 - never raises
        file_paths = _list_directory(path, field) if is_directory else [path]
        files += [to_disk_file(file_path, field) for file_path in file_paths]
    return files


def is_hidden(name: str) -> bool:
    return bool(_HIDDEN_NAME.fullmatch(name))


def _list_directory(directory: Path, field: str) -> list[Path]:
    name = format_value(directory.name)
    try:
        paths = sorted(path for path in directory.iterdir() if not is_hidden(path.name))
    except OSError as error:
        problem = f"Cannot read {name}: {error.strerror}."
    else:
        # Skipping a subdirectory would silently drop its records.
        if child := next(filter(Path.is_dir, paths), None):
            problem = f"The directory {name} contains a subdirectory, {format_value(child.name)}."
            remedy = "Pass the files or the subdirectories explicitly."
            raise InvalidInput(ErrorDetail("unreadable", problem, remedy, path=(field,)))
        if paths:
            return paths
        problem = f"The directory {name} contains no files."
    raise InvalidInput(ErrorDetail("unreadable", problem, path=(field,)))
