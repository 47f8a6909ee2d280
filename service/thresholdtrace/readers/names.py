"""Matches the column names in file options to those in a file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any
from unicodedata import normalize

from thresholdtrace_schemas.errors import format_value
from thresholdtrace_schemas.record_fields import RECORD_FIELDS

Options = dict[str, Any]
"""Loaded file options."""

DEFAULT_NAMES = {
    "score": ("score", "confidence"),
    "correct": ("correct", "is_correct"),
    "id": ("id",),
    **{name: (name,) for name in RECORD_FIELDS},
}
WEIGHT_COLUMN = "weight"
FILE_COLUMN = "_file"

_OPERATOR_PATTERN = re.compile(r"[!<>=]=|[<>=]")
_WRONG_PATTERN = re.compile("wrong|error|halluc|fail|inco|inacc|mis(match|take)|not.?(co|ok)")
_CORRECT_PATTERN = re.compile(r"corr?ec|right|pass|success|match|(\b|_)(acc(uracy)?|ok)(\b|_)")
_MAX_SPLITS = 32


def normalize_name(name: str) -> str:
    """Return a key for `name` that ignores case, outer whitespace and the line break style."""
    return normalize("NFC", name).strip().casefold().replace("\r\n", "\n").replace("\r", "\n")


def infer_label_option(name: str) -> str | None:
    """Return "correct" or "wrong" if `name` indicates what a true value means, else None."""
    if _WRONG_PATTERN.search(normalize_name(name)):
        return "wrong"
    return "correct" if _CORRECT_PATTERN.search(normalize_name(name)) else None


def find_column_indices(name: str, names: Sequence[str]) -> list[int]:
    """Return the indices of exact matches of `name` in `names`, or else of normalized matches."""
    key = normalize_name(name)
    indices = [index for index, other in enumerate(names) if normalize_name(other) == key]
    return [index for index in indices if names[index] == name] or indices


def get_named_columns(options: Options, option: str) -> list[str]:
    value = options.get(option, ())
    return [value] if isinstance(value, str) else list(value)


def get_default_names(options: Options, option: str) -> list[str]:
    """Return the column names that `option` defaults to, without those in `ignore_columns`."""
    ignored = set(map(normalize_name, options.get("ignore_columns", ())))
    return [name for name in DEFAULT_NAMES.get(option, ()) if name not in ignored]


def iter_condition_splits(condition: str) -> Iterator[tuple[str, str, str]]:
    """Yield each split of `condition` into (column, operator, value), the unsplit text first."""
    yield condition, "", ""
    for match in islice(_OPERATOR_PATTERN.finditer(condition, 1), _MAX_SPLITS):
        yield condition[: match.start()], match[0].replace("==", "="), condition[match.end() :]


def format_names(names: Sequence[str], max_count: int = 20) -> str:
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(map(format_value, names[:max_count])) + suffix


class NameSet:
    """A set of column names, some of which may be dotted paths into nested values."""

    def __init__(self, names: Iterable[str]) -> None:
        self.keys = set(map(normalize_name, names))
        self._children: dict[str, set[str]] = defaultdict(set)
        for name in self.keys:
            segments = name.split(".", _MAX_SPLITS)
            for depth in range(1, len(segments)):
                self._children[".".join(segments[:depth])].add(segments[depth])

    def __contains__(self, name: str) -> bool:
        return normalize_name(name) in self.keys

    def get_child_segments(self, name: str) -> set[str]:
        """Return the next segment of each dotted path that starts with `name`."""
        return self._children.get(normalize_name(name), set())

    def has_prefix(self, name: str) -> bool:
        return name in self or bool(self.get_child_segments(name))
