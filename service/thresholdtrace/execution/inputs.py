"""Reads the files or tables of a request's `records` and `baseline_records`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

from thresholdtrace.execution.limits import SizeLimits
from thresholdtrace_schemas.errors import (
    ErrorDetail,
    InvalidInput,
    build_too_many_records_error,
    format_value,
)
from thresholdtrace_schemas.file_options import (
    BASELINE_OPTIONS,
    BASELINE_PREFIX,
    FILE_OPTIONS,
    LABEL_OPTIONS,
    SCORE_OPTIONS,
)

# Lazy, because a JSON request never needs polars.
lazy from thresholdtrace.readers import FileRecords, read_records
lazy from thresholdtrace.readers.names import find_column_indices, format_names

_CANDIDATE, _BASELINE = "records", BASELINE_PREFIX + "records"


class UnreadSource(NamedTuple):
    """Records that have not been read yet. No JSON value decodes to this type."""

    source: Any
    """A list of `File`, a DataFrame, an Arrow table or a mapping of columns."""


class LoadedInputs:
    """The records read from each `UnreadSource`. `columns` and `sources` are keyed by field."""

    def __init__(
        self,
        request: Mapping[str, Any],
        file_options: Mapping[str, Any],
        limits: SizeLimits,
        has_verdict: bool = False,
    ) -> None:
        self._limits, self._has_verdict = limits, has_verdict
        options = {key: value for key, value in file_options.items() if key in FILE_OPTIONS.fields}
        overrides = {
            key.removeprefix(BASELINE_PREFIX): value
            for key, value in file_options.items()
            if key not in options
        }
        candidate = request.get(_CANDIDATE)
        baseline = request.get(_BASELINE, candidate if overrides else None)
        if overrides and not isinstance(baseline, UnreadSource):
            reject_file_options([BASELINE_PREFIX + key for key in overrides], "the baseline is")
        self._reads_both = all(isinstance(value, UnreadSource) for value in (candidate, baseline))
        self._loaded: dict[str, FileRecords] = {}
        if isinstance(candidate, UnreadSource):
            self._loaded[_CANDIDATE] = self._read_source(candidate, options)
        if isinstance(baseline, UnreadSource):
            try:
                baseline_options = _merge_baseline_options(options, overrides)
                self._loaded[_BASELINE] = self._read_source(baseline, baseline_options)
            except InvalidInput as error:
                raise InvalidInput(map(_to_baseline_error, error.details), error.columns) from None
        self._validate_ignored_columns()
        self.notices = [notice for records in self._loaded.values() for notice in records.notices]
        self.columns = {field: records.columns for field, records in self._loaded.items()}
        self.sources = {field: records.source for field, records in self._loaded.items()}
        # Row numbers can pair two versions only if both are read from the same rows.
        if _BASELINE in self._loaded and (baseline is not candidate or "where" in overrides):
            for records in self._loaded.values():
                if not records.has_id_column:
                    records.columns.pop("id", None)
        elif _BASELINE in self._loaded:
            for columns in self.columns.values():
                columns.setdefault("id", list(range(1, len(columns["score"]) + 1)))

    def locate_errors(self, details: list[ErrorDetail]) -> Iterator[ErrorDetail]:
        """Yield `details`, adding the file, row and column to each one that points at a record."""
        candidate, baseline = self._loaded.get(_CANDIDATE), self._loaded.get(_BASELINE)
        baseline_details = [
            detail
            for detail in details
            if baseline and detail.path[:1] == (_BASELINE,) and detail.path[1:]
        ]
        other_details = [detail for detail in details if detail not in baseline_details]
        yield from candidate.add_locations(other_details) if candidate else other_details
        if baseline and baseline_details:
            renamed = (item.replace(path=(_CANDIDATE, *item.path[1:])) for item in baseline_details)
            yield from map(_to_baseline_error, baseline.add_locations(renamed))

    def _validate_ignored_columns(self) -> None:
        """Reject a name in `ignore_columns` that neither version has."""
        names = [name for records in self._loaded.values() for name in records.names]
        for records in self._loaded.values():
            for name in records.source.get("ignore_columns", ()):
                if not find_column_indices(name, names):
                    problem = f"No column is named {format_value(name)}."
                    problem += f" The columns are {format_names(names)}."
                    remedy = "Correct the name, or remove it."
                    raise InvalidInput(
                        ErrorDetail("missing_column", problem, remedy, path=("ignore_columns",))
                    )

    def _read_source(self, unread: UnreadSource, options: Mapping[str, Any]) -> FileRecords:
        max_rows, max_bytes = self._limits.max_records, self._limits.max_unpacked_bytes
        used_bytes = sum(loaded.unpacked_bytes for loaded in self._loaded.values())
        records = read_records(
            unread.source,
            FILE_OPTIONS.load_request(options),
            max_rows=max_rows,
            max_bytes=max_bytes and max(max_bytes - used_bytes, 1),
            is_treat_shared=self._reads_both,
            has_verdict=self._has_verdict,
        )
        row_count = sum(loaded.source["rows"] for loaded in (records, *self._loaded.values()))
        if max_rows and row_count > max_rows:
            raise build_too_many_records_error(max_rows)
        return records


def reject_file_options(names: Iterable[str], subject: str) -> NoReturn:
    problem = f"This option applies only to a file or a table, but {subject} a list."
    raise InvalidInput(ErrorDetail("unused", problem, "Remove it.", path=(name,)) for name in names)


def _merge_baseline_options(
    options: Mapping[str, Any], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Return `overrides` merged with the candidate's `options` that they do not conflict with."""
    replaced: set[str] = set()
    if overrides.keys() & SCORE_OPTIONS:
        replaced |= {*SCORE_OPTIONS}
    if overrides.keys() & {"correct", "wrong"}:
        replaced |= {*LABEL_OPTIONS}
    if overrides.keys() & {"predicted", "expected"}:
        replaced |= {"correct", "wrong"}
    inherited = {name: value for name, value in options.items() if name not in replaced}
    if "expected" not in inherited:  # one version's correctness labels do not apply to the other
        inherited.pop("labels", None)
    conditions, baseline_conditions = (
        FILE_OPTIONS.load_request({"where": values.get("where", ())})["where"]
        for values in (options, overrides)
    )
    columns = set(map(_parse_column_name, baseline_conditions))
    where = [condition for condition in conditions if _parse_column_name(condition) not in columns]
    return inherited | dict(overrides) | {"where": [*where, *baseline_conditions]}


def _parse_column_name(condition: str) -> str:
    return re.split("!?[=<>]", condition)[0].strip().casefold()


def _to_baseline_error(detail: ErrorDetail) -> ErrorDetail:
    def add_prefix(name: Any) -> Any:
        has_baseline_field = name == _CANDIDATE or f"{BASELINE_PREFIX}{name}" in BASELINE_OPTIONS
        return BASELINE_PREFIX + name if has_baseline_field else name

    return detail.replace(
        problem=f"In the baseline: {detail.problem}",
        path=(*map(add_prefix, detail.path[:1]), *detail.path[1:]),
        options=tuple(option._replace(field=add_prefix(option.field)) for option in detail.options),
    )
