"""Evaluates conditions such as `grade>=4`, and finds the rows that `where` selects."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from thresholdtrace.readers.columns import cells
from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.columns.resolution import ColumnReference
from thresholdtrace.readers.columns.times import DATE_PATTERN, EXPECTED_TIME, parse_times
from thresholdtrace.readers.names import format_names
from thresholdtrace.readers.raw_table import build_error
from thresholdtrace.readers.series import to_text_series
from thresholdtrace_schemas.columns import Bools, Floats
from thresholdtrace_schemas.errors import InvalidInput, format_expected, format_value

ORDERING_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MICROSECONDS_PER_DAY = 86_400 * 10**6


def parse_equality_operand(condition: ColumnReference, column: Column) -> str:
    """Return the value that `=` or `!=` compares `column` with, or true if there is no operator."""
    operand = pl.Series([condition.value if condition.operator else "true"], dtype=pl.String)
    return str(cells.encode_booleans(cells.normalize_values(column.replace_cells(operand)))[0])


def parse_ordering_operand(condition: ColumnReference, option: str) -> float:
    literal = cells.build_literal_column([condition.value])
    try:
        (operand,) = _parse_comparable_numbers(literal, condition)
    except InvalidInput:
        operand = np.nan
    if not np.isfinite(operand):
        expected = f"a number, {EXPECTED_TIME}, after {condition.operator}"
        raise build_error("bad_value", format_expected(expected, condition.value), field=option)
    return float(operand)


def is_time_condition(condition: ColumnReference) -> bool:
    return bool(re.match(DATE_PATTERN, condition.value))


def parse_comparable_times(column: Column, condition: ColumnReference) -> Floats:
    """Return the times in `column` as microseconds, or as UTC days if `condition` has no time."""
    microseconds = parse_times(column)
    is_date = re.fullmatch(DATE_PATTERN, condition.value)
    return microseconds // _MICROSECONDS_PER_DAY if is_date else microseconds


def find_matching_rows(conditions: Sequence[tuple[ColumnReference, Column]]) -> pl.Series | None:
    """Return the rows that match all `conditions`. Several `=` on one column are alternatives."""
    if not conditions:
        return None
    is_match = np.ones(len(conditions[0][1].cells), np.bool_)
    equalities = [pair for pair in conditions if pair[0].operator not in ORDERING_OPERATORS]
    for name, column in {condition.name: column for condition, column in equalities}.items():
        column_conditions = [condition for condition, _ in equalities if condition.name == name]
        is_match &= _evaluate_equalities(column.deduplicate_if_repetitive(), column_conditions)
    rows = pl.Series(is_match).arg_true()
    # Only the remaining rows are parsed, so excluded rows (another model's, say) may contain text.
    for condition, column in conditions:
        if compare := ORDERING_OPERATORS.get(condition.operator):
            operand = parse_ordering_operand(condition, "where")
            numbers = _parse_comparable_numbers(column.select_rows(rows), condition)
            rows = rows.filter(compare(numbers, operand))
    if rows.is_empty():
        texts = [str(condition) for condition, _ in conditions]
        raise build_error("no_rows", f"No row meets {format_names(texts, 5)}.", field="where")
    return rows


def _evaluate_equalities(column: Column, conditions: Sequence[ColumnReference]) -> Bools:
    values = cells.encode_booleans(cells.normalize_values(column))
    included = {parse_equality_operand(c, column): c for c in conditions if c.operator != "!="}
    excluded = [parse_equality_operand(c, column) for c in conditions if c.operator == "!="]
    for operand, condition in included.items():
        if not (values == operand).any():  # or a typo in one alternative would go undetected
            sample = to_text_series(column.cells.head(1_000)).fill_null("")
            problem = format_no_match(condition, sample.unique(maintain_order=True))
            raise build_error("no_rows", problem, field="where")
    is_match = ~values.is_in(excluded) & (values.is_in(list(included)) if included else True)
    return column.expand_to_rows(is_match).to_numpy()


def format_no_match(condition: ColumnReference, distinct_values: pl.Series) -> str:
    return (
        f"No row has {format_value(condition.value)} in the column {format_value(condition.name)}. "
        f"It holds {format_names(distinct_values.head(1_000).to_list())}."
    )


def _parse_comparable_numbers(column: Column, condition: ColumnReference) -> Floats:
    if is_time_condition(condition):
        return parse_comparable_times(column, condition)
    try:
        return cells.parse_float64(column._replace(source="where"))
    except InvalidInput as error:  # `treat` does not apply to this column, so do not suggest it
        remedy = "Correct it, or exclude such rows with another condition."
        details = [detail.replace(remedy=remedy, options=()) for detail in error.details]
        raise InvalidInput(details) from None
