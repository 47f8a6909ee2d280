"""Heuristics that detect a comparison that matches no value, or more values than intended."""

from collections.abc import Iterator, Sequence

from thresholdtrace.readers.columns import cells
from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.columns.conditions import parse_equality_operand
from thresholdtrace.readers.columns.labels import Answers
from thresholdtrace.readers.columns.resolution import ColumnReference
from thresholdtrace.readers.columns.value_mapping import CORRECT, WRONG
from thresholdtrace.readers.names import format_names
from thresholdtrace.readers.raw_table import build_error
from thresholdtrace.readers.series import to_text_series
from thresholdtrace_schemas.errors import SuggestedOption, format_value
from thresholdtrace_schemas.results import Notice


def reject_unrelated_columns(predicted: Answers, expected: Answers) -> None:
    """Reject disjoint values, such as class names and indices, which make every answer wrong."""
    left, right = predicted.classes, expected.classes
    has_mapped_label = predicted.meanings.is_in([CORRECT, WRONG]).any()
    if len(left) and len(right) and not has_mapped_label and not left.is_in(right.implode()).any():
        samples = (
            f"{format_value(answers.column.name)} holds {format_names(values[:1_000].to_list(), 3)}"
            for answers, values in ((predicted, left), (expected, right))
        )
        problem = f"The two columns have no value in common: {', but '.join(samples)}."
        remedy = "Use the same representation in both, or map names to numbers with {}."
        option = SuggestedOption("treat")
        raise build_error("unrelated_columns", problem, remedy, option, field="expected")


def find_imprecise_conditions(
    conditions: Sequence[tuple[ColumnReference, Column]],
) -> Iterator[Notice]:
    """Yield a notice where `=` or `!=` matches several spellings, or `!=` matches no row."""
    for condition, column in conditions:
        if condition.operator not in ("=", "!="):
            continue
        column = column.deduplicate_if_repetitive()
        values = cells.encode_booleans(cells.normalize_values(column))
        is_match = values == parse_equality_operand(condition, column)
        spellings = to_text_series(column.cells).filter(is_match).str.strip_chars().unique().sort()
        subject = f"The condition {format_value(str(condition))}"
        if spellings.is_empty():
            detail = f"{subject} leaves out no row. Check its spelling."
            yield Notice(code="where_unmatched", detail=detail)
        elif spellings.str.contains(cells.NUMBER_PATTERN).sum() > 1:
            detail = (
                f"{subject} compares numbers by value, so it matches "
                f"{format_names(spellings.to_list(), 5)}. If these differ, rename them in the file."
            )
            yield Notice(code="where_spellings", detail=detail)
