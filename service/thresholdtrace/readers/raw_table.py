"""The interface of the format readers: `ReadContext` is their input and `RawTable` their output."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from thresholdtrace.readers.names import (
    NameSet,
    Options,
    get_default_names,
    get_named_columns,
    iter_condition_splits,
)
from thresholdtrace_schemas.errors import (
    ErrorDetail,
    InvalidInput,
    SuggestedOption,
    build_too_many_records_error,
)
from thresholdtrace_schemas.file_options import CLASS_OPTIONS, GROUND_TRUTH_OPTIONS, SCORE_OPTIONS
from thresholdtrace_schemas.record_fields import RECORD_FIELDS

SAMPLE_ROWS, SAMPLE_COLUMNS = 200, 1_000
_OTHER_OPTIONS = ("predicted", *RECORD_FIELDS)


def format_record_number(index: int) -> str:
    return f"record {index + 1}"


class RawTable(NamedTuple):
    names: Sequence[str]
    """The names of all columns, as written in the file."""
    columns: dict[int, pl.Series]
    """The required columns, keyed by index in `names`."""
    locate_row: Callable[[int], str] = format_record_number
    """Maps a row index to its location in the file, such as "row 7"."""
    settings: Mapping[str, Any] = {}
    """The options that applied to this file, such as `sheet`, with their effective values."""
    alternative_sources: Sequence[SuggestedOption] = ()
    """The file's other sheets, or its other lists of records."""
    is_editable: bool = False
    """True for delimited text and sheets, which may contain totals rows and formula errors."""
    trailing_first_cells: Sequence[str] = ()
    """The first filled cell in each of the last rows, if `is_editable`."""
    has_decimal_comma: bool = False
    """Whether the comma in 1,234 is known to be a decimal separator."""
    skipped_row_count: int = 0
    """The number of non-empty rows above the header."""

    @property
    def row_count(self) -> int:
        return max(map(len, self.columns.values()), default=0)


class ReadBudget:
    """The service's row and byte limits, and the usage of the files read so far."""

    def __init__(self, max_rows: int | None, max_bytes: int | None) -> None:
        self.max_rows, self.max_bytes = max_rows, max_bytes
        self.rows = self.bytes = 0

    def check_row_count(self, row_count: int) -> None:
        if self.max_rows is not None and self.rows + row_count > self.max_rows:
            raise build_too_many_records_error(self.max_rows)

    def consume_bytes(self, size: int) -> None:
        self.bytes += size
        if self.max_bytes is not None and self.bytes > self.max_bytes:
            raise build_error(
                "too_large",
                f"The uncompressed size of the files exceeds {self.max_bytes:,} bytes.",
                "Remove unused columns, save as Parquet, or use the command line.",
            )


class ReadContext:
    """The columns that the options might use, so that a format can skip all others.

    `field` is "records" or "labels". With `is_sample`, the first rows of every column are read.
    """

    def __init__(
        self,
        options: Options,
        budget: ReadBudget,
        field: str,
        is_sample: bool = False,
        extra_names: Sequence[str] = (),
    ) -> None:
        self.options, self.budget = options, budget
        self.field, self.is_sample = field, is_sample
        ids = self._get_names("id")
        scores = self._get_names(*SCORE_OPTIONS) if field == "records" else []
        has_labels = field == "labels" or "labels" not in options
        labels = _extract_columns(self._get_names(*GROUND_TRUTH_OPTIONS) if has_labels else [])
        others = [*ids, *_extract_columns(options["where"]), *extra_names]
        if field == "records":
            others += [name for option in _OTHER_OPTIONS for name in self._get_names(option)]
        self.scores, self.labels = NameSet(scores), NameSet(labels)
        self.ids, self.other_columns = NameSet(ids), NameSet(others)
        self._required = NameSet(scores + labels + others)
        self.categorical_dtype = pl.Categorical(pl.Categories.random())
        """Shared by all files, so that their categorical columns can be concatenated."""

    def get_required_names(self, listed_names: Sequence[str] = ()) -> NameSet:
        """Return the names to read. A sample also reads `listed_names`, the file's columns."""
        if self.is_sample:
            return NameSet([*listed_names[:SAMPLE_COLUMNS], *self._required.keys])
        return self._required

    def get_required_indices(self, names: Sequence[str]) -> list[int]:
        required_names = self.get_required_names(names)
        return [index for index, name in enumerate(names) if name in required_names]

    def has_class_scores(self, name: str) -> bool:
        """Return whether a list in column `name` has one score per class. Other lists are text."""
        return self.is_sample or (name in self.scores and any(map(self.options.get, CLASS_OPTIONS)))

    def _get_names(self, *option_names: str) -> list[str]:
        names = [name for key in option_names for name in get_named_columns(self.options, key)]
        return names or get_default_names(self.options, option_names[0])


def _extract_columns(conditions: Iterable[str]) -> list[str]:
    return [column for condition in conditions for column, _, _ in iter_condition_splits(condition)]


def build_error(
    code: str, problem: str, remedy: str = "", *options: SuggestedOption, field: str = "records"
) -> InvalidInput:
    return InvalidInput(ErrorDetail(code, problem, remedy, *options, path=(field,)))


def build_no_records_error() -> InvalidInput:
    return build_error(
        "no_records", "There are no records. Expected at least one, with a score and a label."
    )


def build_damaged_error(format_name: str) -> InvalidInput:
    return build_error("damaged", f"The {format_name} is corrupt or truncated.", "Fetch it again.")


def build_concatenation_error(format_name: str) -> InvalidInput:
    return build_error(
        "joined_files",
        f"The file is a concatenation of several {format_name}, of which only one could be read.",
        "Pass them as separate files.",
    )


def format_alternatives(options: Sequence[SuggestedOption]) -> str:
    """Return a remedy's placeholders for `options`, of which the user passes one."""
    return " or ".join(["{}"] * len(options))


def format_conjunction(options: Sequence[SuggestedOption]) -> str:
    """Return a remedy's placeholders for `options`, all of which the user passes."""
    return " ".join(["{}"] * len(options))
