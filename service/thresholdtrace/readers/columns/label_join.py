"""Joins a separate file of labels to the records."""

from collections import Counter
from typing import Any

import polars as pl

from thresholdtrace.readers.columns import cells
from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.columns.resolution import resolve_option
from thresholdtrace.readers.formats.frames import has_reordered_index
from thresholdtrace.readers.multi_file_table import MultiFileTable
from thresholdtrace.readers.names import Options, format_names, normalize_name
from thresholdtrace.readers.raw_table import ReadBudget, ReadContext, build_error
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption, format_value

_ID_OPTION = SuggestedOption("id")


def read_labels(options: Options, budget: ReadBudget, records: MultiFileTable) -> MultiFileTable:
    """Read the labels, ignoring a `sheet` or `records_at` that exists only in `records`."""
    budget.rows = 0
    initial_bytes = budget.bytes
    try:
        return MultiFileTable(options["labels"], ReadContext(options, budget, "labels"))
    except InvalidInput as error:
        option: Any = error.details[0].path[0]
        is_location_option = option in ("sheet", "records_at") and option in options
        if not (is_location_option and records.get_setting(option)):
            raise
    budget.bytes = initial_bytes
    return read_labels({key: options[key] for key in options if key != option}, budget, records)


class LabelJoin:
    """A left join of `records` to `labels` on the id columns, or by position if there are none."""

    def __init__(
        self,
        labels: MultiFileTable,
        records: MultiFileTable,
        record_ids: list[Column],
        options: Options,
    ) -> None:
        self._labels, self._records = labels, records
        id_names = [column.name for column in record_ids] or options["id"]
        try:
            references = resolve_option(options | {"id": id_names}, "id", labels.names)
        except InvalidInput as error:
            problem = (
                f"The labels cannot be joined on {format_names(id_names)}. "
                f"{error.details[0].problem} Their columns are {format_names(labels.headings)}."
            )
            remedy = "Give both files the same id columns."
            raise build_error("missing_column", problem, remedy, field="labels") from None
        label_ids = [labels.get_column(reference.name) for reference in references]
        self.label_rows = _match_ids(record_ids, label_ids) if record_ids else None
        """Each record's row index in `labels`, or null. None for a join by position."""
        if not record_ids:
            _require_same_rows(labels, records, label_ids)
            _require_same_order(labels, records)

    def get_column(self, name: str) -> Column:
        column, rows, records = self._labels.get_column(name), self.label_rows, self._records
        if rows is None:
            return column
        locate_label = column.locate_row
        return column.replace_cells(column.cells.gather(rows))._replace(
            locate_row=lambda row: (
                records.locate_row(row) if rows[row] is None else locate_label(rows[row])
            )
        )


def _require_same_rows(
    labels: MultiFileTable, records: MultiFileTable, label_ids: list[Column]
) -> None:
    if label_ids:
        problem = "The labels have ids, but the records have none."
        remedy = "Give both the same id column, or neither."
        raise build_error("missing_column", problem, remedy, field="labels")
    if labels.size != records.size:
        problem = (
            f"Without ids, each record needs one row of labels; got {records.size:,} records "
            f"and {labels.size:,} rows."
        )
        remedy = "Name the columns to join on with {}."
        raise build_error("unequal_lengths", problem, remedy, _ID_OPTION, field="labels")


def _require_same_order(labels: MultiFileTable, records: MultiFileTable) -> None:
    """Reject a join by position unless every column that both files have agrees in each row."""
    remedy = "Name the columns that identify a record in both files with {}."
    if has_reordered_index(records.source, labels.source):
        problem = "The records and the labels have the same index in different orders."
        raise build_error("unaligned_labels", problem, remedy, _ID_OPTION, field="labels")
    label_counts = Counter(map(normalize_name, labels.headings))
    record_counts = Counter(map(normalize_name, records.headings))
    shared_names = [
        name
        for name in records.headings
        if label_counts[normalize_name(name)] == record_counts[normalize_name(name)] == 1
        and name not in labels.context.labels
    ]
    if not shared_names:
        return
    tables = records.reread(shared_names), labels.reread(shared_names)
    for name in shared_names:
        record_values, label_values = (
            cells.encode_booleans(cells.normalize_values(table.get_column(name)))
            for table in tables
        )
        if (is_different := record_values != label_values).any():
            problem = (
                f"Without ids, labels are joined by position, but the column {format_value(name)} "
                f"differs between the two files in {is_different.sum():,} of {records.size:,} "
                f"rows, first at {labels.locate_row(is_different.arg_true()[0]).row} of the labels."
            )
            raise build_error("unaligned_labels", problem, remedy, _ID_OPTION, field="labels")


def _match_ids(record_ids: list[Column], label_ids: list[Column]) -> pl.Series:
    record_keys = _build_key_frame([cells.parse_id_part(column) for column in record_ids])
    label_keys = _build_key_frame([cells.parse_required_id_part(column) for column in label_ids])
    combined_ids = label_ids[0]._replace(
        name="/".join(column.name for column in label_ids),
        cells=label_keys.select(pl.concat_str(pl.all(), separator="/")).to_series(),
    )
    combined_ids.reject_cells(
        ~label_keys.select(pl.struct(pl.all()).is_first_distinct()).to_series(),
        lambda text: ErrorDetail(
            "repeated_label",
            f"An earlier row also labels {format_value(text)}.",
            "Keep one of them.",
        ),
    )
    indexed_keys = label_keys.with_row_index("row")
    rows = record_keys.join(indexed_keys, label_keys.columns, "left", maintain_order="left")["row"]
    combined_ids.reject_cells(
        ~indexed_keys["row"].is_in(rows.drop_nulls().implode()),
        lambda text: ErrorDetail(
            "label_without_record",
            f"No record has the id {format_value(text)}.",
            "Delete the row, or give the records that it labels.",
        ),
    )
    return rows


def _build_key_frame(parts: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(index): part.cast(pl.String) for index, part in enumerate(parts)})
