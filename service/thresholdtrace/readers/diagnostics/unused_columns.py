"""Rejects a column that is not read although it could change the result."""

from collections.abc import Sequence

import polars as pl

from thresholdtrace.readers.columns import cells
from thresholdtrace.readers.columns.resolution import ResolvedColumns
from thresholdtrace.readers.multi_file_table import MultiFileTable
from thresholdtrace.readers.names import WEIGHT_COLUMN, Options, normalize_name
from thresholdtrace.readers.raw_table import build_error
from thresholdtrace_schemas.errors import SuggestedOption, format_value
from thresholdtrace_schemas.record_fields import RECORD_FIELDS

_UNSUPPORTED_FIELDS = "sample_weight", "label_probability"
_RECORDS_ONLY_FIELDS = RECORD_FIELDS.keys() - {"group"}
"""Ignoring a group cannot pass a change, since whatever needs groups fails without them."""


def reject_unused_columns(
    tables: Sequence[MultiFileTable], resolved: ResolvedColumns, options: Options, has_verdict: bool
) -> None:
    """Raise InvalidInput unless each such column is named by an option or ignored."""
    # A condition only filters rows, so it does not account for a column.
    used_names = [
        column.name for option in resolved.keys() - {"where"} for column in resolved[option]
    ]
    known_names = set(map(normalize_name, [*used_names, *options["ignore_columns"]]))
    for table in tables:
        for name in table.headings:
            if normalize_name(name) not in known_names and (
                problem := _describe_risk(table, name, resolved, has_verdict)
            ):
                remedy = "If it has another meaning, give {}."
                option = SuggestedOption("ignore_columns", name)
                raise build_error(
                    "unused_column", problem, remedy, option, field=table.context.field
                )


def _describe_risk(
    table: MultiFileTable, name: str, resolved: ResolvedColumns, has_verdict: bool
) -> str | None:
    field = normalize_name(name)
    is_weight = field == WEIGHT_COLUMN and has_verdict and _has_numbers(table, name)
    if is_weight or field in _UNSUPPORTED_FIELDS:
        return (
            f"The column {format_value(name)} looks like sampling weights or probabilities, which "
            "are not supported. Unweighted rates would be wrong for such a sample."
        )
    if table.context.field == "labels" and field in _RECORDS_ONLY_FIELDS and field not in resolved:
        return f"The labels have the column {format_value(name)}, which belongs in the records."
    return None


def _has_numbers(table: MultiFileTable, name: str) -> bool:
    values = cells.normalize_values(table.reread([name]).get_column(name))
    numbers = values.str.strip_chars("%").str.replace(",", ".").cast(pl.Float64, strict=False)
    return bool(numbers.is_finite().any())
