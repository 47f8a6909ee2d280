"""Converts the table columns and rows that the file options select to record fields."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.columns.conditions import find_matching_rows
from thresholdtrace.readers.columns.fields import ColumnsByOption, decode_fields
from thresholdtrace.readers.columns.label_join import LabelJoin
from thresholdtrace.readers.columns.resolution import (
    ResolvedColumns,
    format_resolved_columns,
    resolve_columns,
)
from thresholdtrace.readers.columns.value_mapping import ABSENT, ValueMappings
from thresholdtrace.readers.diagnostics.comparisons import find_imprecise_conditions
from thresholdtrace.readers.diagnostics.scores import find_saturated_scores, reject_grade_as_score
from thresholdtrace.readers.diagnostics.suggestions import add_suggestions
from thresholdtrace.readers.diagnostics.totals import reject_totals_rows
from thresholdtrace.readers.diagnostics.unused_columns import reject_unused_columns
from thresholdtrace.readers.locations import MAX_REPORTED_ROWS, add_cell_locations
from thresholdtrace.readers.multi_file_table import MultiFileTable
from thresholdtrace.readers.names import FILE_COLUMN, Options
from thresholdtrace.readers.raw_table import build_no_records_error, format_conjunction
from thresholdtrace_schemas.columns import CategoricalColumn
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
from thresholdtrace_schemas.file_options import GROUND_TRUTH_OPTIONS, LABEL_OPTIONS, SCORE_OPTIONS
from thresholdtrace_schemas.results import Source

_FIELD_BY_OPTION = dict.fromkeys(SCORE_OPTIONS, "score") | dict.fromkeys(LABEL_OPTIONS, "correct")
_UNUSED_OPTION_PROBLEMS = {
    "sheet": "Only a workbook has sheets.",
    "records_at": "Only a JSON document has a path to its records.",
    "encoding": "Only a text file has an encoding.",
    "no_header": "Only delimited text and sheets have a first row that could be data.",
}


class FileRecords:
    """The decoded `columns`, the result's `source`, and the file location of each record."""

    def __init__(
        self,
        records: MultiFileTable,
        labels: MultiFileTable | None,
        options: Options,
        is_treat_shared: bool,
        has_verdict: bool,
    ) -> None:
        tables = [records, labels] if labels else [records]
        _reject_unused_options(options, tables)
        resolved, details = resolve_columns(options, *(table.names for table in tables))
        if details:
            raise add_suggestions(details, tables)
        columns, join = _load_columns(resolved, records, labels, options)
        reject_unused_columns(tables, resolved, options, has_verdict)
        conditions = list(zip(resolved.get("where", ()), columns.pop("where", ()), strict=True))
        rows = find_matching_rows(conditions)
        self._records, self._resolved, self._rows = records, resolved, rows
        answers = {option: columns[option] for option in columns if option in _FIELD_BY_OPTION}
        reject_totals_rows(records, [answers[option][0] for option in answers], rows)
        self.names = [name for table in tables for name in table.names]
        mappings = ValueMappings(options["treat"], answers, self.names, is_treat_shared)
        fields = decode_fields(resolved, columns, rows, mappings, options["score_is_confidence"])
        self.columns = fields
        if join and join.label_rows is not None:
            is_unmatched = join.label_rows.is_null()
            self._clear_labels(is_unmatched if rows is None else is_unmatched.gather(rows))
        self.notices = list(find_imprecise_conditions(conditions))
        if "logits" in resolved:
            self.notices += find_saturated_scores(fields["score"])
        if "score" in resolved and "score" not in options:
            reject_grade_as_score(fields["score"], fields["correct"], resolved["score"][0].name)
        # `expected` follows `predicted`, so errors in the field `correct` point to `expected`.
        self._origins = {
            group[0].field: (group[0].locate_row, [column.name for column in group])
            for group in columns.values()
        }
        self.has_id_column = "id" in resolved
        self.source = _build_source(resolved, tables, options)
        if join:
            self.source["labels_joined_by"] = "position" if join.label_rows is None else "id"
        self.unpacked_bytes = records.context.budget.bytes
        for table in tables:
            table.release()

    def add_locations(self, details: Iterable[ErrorDetail]) -> Iterator[ErrorDetail]:
        """Merge record errors in `details` by code and field, and add the file, row and column."""
        groups: dict[object, list[ErrorDetail]] = defaultdict(list)
        for detail in details:
            match detail.path:
                case ("records", int(), str(field)):
                    groups[detail.code, field].append(detail)
                case _:
                    groups[detail].append(detail)
        for key, group in groups.items():
            yield group[0] if isinstance(key, ErrorDetail) else self._merge_details(group)

    def _clear_labels(self, mask: pl.Series) -> None:
        """Make the records in `mask` unlabelled, even if `treat` maps empty cells to a label."""
        values, codes = self.columns["correct"]
        codes = np.where(mask.to_numpy(), np.uint32(len(values)), codes)
        self.columns["correct"] = CategoricalColumn([*values, None], codes)

    def _merge_details(self, details: list[ErrorDetail]) -> ErrorDetail:
        merged = details[0].replace(count=max(details[0].count, len(details)))
        if merged.code == "repeated_id":
            merged = self._add_repeated_id_remedy(merged)
        elif merged.code == "unlabelled" and "predicted" in self._resolved:
            merged = merged.replace(
                remedy="If an empty expected value means that there is nothing to find, give {}. "
                f"If it means that the record was not checked: {merged.remedy}",
                options=(SuggestedOption("treat", f"={ABSENT}"), *merged.options),
            )
        locate_row, names = self._origins.get(str(merged.path[2]), (self._records.locate_row, []))
        indices: list[Any] = [detail.path[1] for detail in details[:MAX_REPORTED_ROWS]]
        rows = indices if self._rows is None else self._rows[indices].to_list()
        return add_cell_locations(merged, list(map(locate_row, rows)), names)

    def _add_repeated_id_remedy(self, detail: ErrorDetail) -> ErrorDetail:
        id_names = [reference.name for reference in self._resolved["id"]]
        id_options = [SuggestedOption("id")]
        if len(self._records.files) > 1 and FILE_COLUMN not in id_names:
            id_options = [SuggestedOption("id", name) for name in (FILE_COLUMN, *id_names)]
        return detail.replace(
            remedy="If these are different cases, join several columns with "
            f"{format_conjunction(id_options)}, or read fewer rows with {{}}. If they are turns or "
            "reruns of one case, also name the column that they share with {}, or they would count "
            "as independent evidence. For two versions of a model, use compare.",
            options=(*id_options, SuggestedOption("where"), SuggestedOption("cluster")),
        )


def _reject_unused_options(options: Options, tables: list[MultiFileTable]) -> None:
    details = [
        ErrorDetail("unused", problem, "Remove {}.", SuggestedOption(option), path=(option,))
        for option, problem in _UNUSED_OPTION_PROBLEMS.items()
        if options.get(option, False) is not False
        and not any(table.get_setting(option) for table in tables)
    ]
    if details:
        raise InvalidInput(details)


def _load_columns(
    resolved: ResolvedColumns,
    records: MultiFileTable,
    labels: MultiFileTable | None,
    options: Options,
) -> tuple[ColumnsByOption, LabelJoin | None]:
    """Return the `resolved` columns, not yet filtered by `where`, and the join to `labels`."""
    record_columns = {
        (option, name): records.get_column(name)
        for option, references in resolved.items()
        for name, _, _ in references
        if labels is None or (option not in GROUND_TRUTH_OPTIONS and name in records.names)
    }
    if not records.size:
        raise build_no_records_error()
    id_columns = [record_columns["id", reference.name] for reference in resolved.get("id", ())]
    join = LabelJoin(labels, records, id_columns, options) if labels else None

    def get_column(option: str, name: str) -> Column:
        column = record_columns.get((option, name)) or (join or records).get_column(name)
        field = "" if option == "where" else _FIELD_BY_OPTION.get(option, option)
        return column._replace(field=field)

    return {
        option: [get_column(option, reference.name) for reference in references]
        for option, references in resolved.items()
    }, join


def _build_source(
    resolved: ResolvedColumns, tables: list[MultiFileTable], options: Options
) -> Source:
    def format_setting(option: str) -> str:
        return ", ".join(next(filter(None, (table.get_setting(option) for table in tables)), ()))

    source = Source(
        rows=tables[0].size,
        files=list(filter(None, tables[0].files)),
        sheet=format_setting("sheet") or None,
        columns=format_resolved_columns(resolved),
        where=list(options["where"]),
        treat=list(options["treat"]),
    )
    if tables[1:]:
        source["labels"] = ", ".join(filter(None, tables[1].files)) or "(unnamed)"
    if path := format_setting("records_at"):
        source["records_at"] = path
    if encoding := format_setting("encoding"):
        source["encoding"] = encoding
    if options["no_header"]:
        source["no_header"] = True
    if options["ignore_columns"]:
        source["ignore_columns"] = list(options["ignore_columns"])
    if row_count := sum(part.skipped_row_count for table in tables for part in table.tables):
        source["skipped_rows"] = row_count
    if any(table.get_setting("row_names") for table in tables):
        source["row_names"] = True
    return source
