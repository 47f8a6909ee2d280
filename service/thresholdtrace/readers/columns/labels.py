"""Derives the field `correct` from a label column, a condition, or predicted and expected."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from thresholdtrace.readers.columns import cells, conditions
from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.columns.resolution import ColumnReference
from thresholdtrace.readers.columns.value_mapping import (
    BLANK,
    BOOLEAN_WORDS,
    CORRECT,
    GRADE_WORDS,
    WRONG,
    ValueMapping,
)
from thresholdtrace.readers.names import format_names
from thresholdtrace.readers.raw_table import build_error
from thresholdtrace.readers.series import to_float64
from thresholdtrace_schemas.columns import Bools, CategoricalColumn, Integers
from thresholdtrace_schemas.errors import (
    ErrorDetail,
    SuggestedOption,
    format_expected,
    format_value,
)
from thresholdtrace_schemas.types import UNLABELLED

_LABEL_BY_CODE = (False, True, None)
_LABEL_BY_MEANING = {CORRECT: True, WRONG: False, BLANK: None}
_PLACEHOLDERS = "-", "--", "\N{EM DASH}", "?", "missing", "(missing)", "(null)", "nil"
"""Manually entered missing values. One that is in both columns would count as a correct answer."""


class ClassPredictions(NamedTuple):
    names: Sequence[str]
    """The column name of each class. Empty if the classes have only indices."""
    class_count: int
    predicted_indices: Integers


class Answers(NamedTuple):
    """A `predicted` or `expected` column, with each cell's normalized value and `treat` meaning."""

    column: Column
    values: pl.Series
    meanings: pl.Series

    def expand_mask(self, cell_mask: pl.Series) -> Bools:
        return self.column.expand_to_rows(cell_mask.fill_null(False)).to_numpy()

    def has_meaning(self, meaning: str) -> Bools:
        return self.expand_mask(self.meanings == meaning)

    @property
    def classes(self) -> pl.Series:
        return self.values.filter(self.values != "").unique(maintain_order=True)


def parse_answers(column: Column, mapping: ValueMapping, may_have_codes: bool) -> Answers:
    """Normalize `column`. If `may_have_codes`, text such as 00417 is not parsed as a number."""
    is_text = may_have_codes and not column.cells.dtype.is_numeric()
    column = column.deduplicate_if_repetitive()
    number_pattern = cells.PLAIN_DECIMAL_PATTERN if is_text else cells.NUMBER_PATTERN
    values, meanings = mapping.map_values(column, number_pattern)
    return Answers(column, cells.encode_booleans(values), meanings)


def parse_labels(
    option: str, reference: ColumnReference, column: Column, mapping: ValueMapping
) -> CategoricalColumn:
    """Parse `column` for `option`, "correct" or "wrong". "wrong" does not invert `GRADE_WORDS`."""
    column = column.deduplicate()
    if reference.operator:
        meanings = mapping.get_meanings(column)
        results = _evaluate_condition(option, reference, column, mapping)
        labels = [None if result is None else result == (option == "correct") for result in results]
    else:
        values, meanings = mapping.map_values(column)
        labels = _parse_label_words(option, column, cells.normalize_case(values), meanings, mapping)
    labels = list(map(_LABEL_BY_MEANING.get, meanings, labels, strict=True))
    return CategoricalColumn(labels, np.asarray(column.codes))


def _parse_label_words(
    option: str, column: Column, words: pl.Series, meanings: pl.Series, mapping: ValueMapping
) -> list[bool | None]:
    booleans = {word: value == (option == "correct") for word, value in BOOLEAN_WORDS.items()}
    label_by_word = dict.fromkeys(cells.BLANK_WORDS) | GRADE_WORDS | booleans
    mapped = [text for text, meaning in mapping.meanings.items() if meaning in (CORRECT, WRONG)]
    grades = pl.concat([words, pl.Series(mapped, dtype=pl.String)]).cast(pl.Float64, strict=False)
    max_grade: float = grades.filter(grades.is_finite()).max() or 0  # type: ignore[assignment]
    is_unknown = ~words.is_in(list(label_by_word))
    # On a scale that exceeds 1, the values 0 and 1 are grades, not booleans.
    is_grade = words.is_in(["0", "1"]) & meanings.is_null() & (max_grade > 1)
    invalid_texts = column.cells.filter(is_unknown | is_grade).head(100).to_list()
    for mask in (is_unknown, is_grade):
        column.reject_cells(
            mask, lambda text: _build_label_error(text, invalid_texts, option, column, max_grade)
        )
    return [label_by_word[word] for word in words]


def _build_label_error(
    text: str, invalid_texts: list[str], option: str, column: Column, max_grade: float
) -> ErrorDetail:
    problem = format_expected("a label such as true/false, 1/0 or pass/fail", text)
    if max_grade > 1 and text.strip() in ("0", "1", "0.0", "1.0"):
        problem = f"The column has grades up to {max_grade:g}, "
        problem += f"so {format_value(text)} is not a boolean."
    if other_texts := [other for other in invalid_texts if other != text]:
        problem += f" Also unrecognized: {format_names(other_texts, 5)}."
    options = cells.suggest_treat_rules(text, CORRECT, WRONG, BLANK)
    remedy = "Map the value with {}, {} or {}."
    if max_grade > 0 and cells.is_number(text.strip()):
        min_grade = math.ceil(0.8 * max_grade) if max_grade > 1 else 0.5
        options.insert(0, SuggestedOption(option, f"{column.name}>={min_grade}"))
        remedy = "Give a condition such as {}, or map each value, as in {}, {} or {}."
    return ErrorDetail("bad_label", problem, remedy, *options)


def _evaluate_condition(
    option: str, condition: ColumnReference, column: Column, mapping: ValueMapping
) -> list[bool | None]:
    if compare := conditions.ORDERING_OPERATORS.get(condition.operator):
        limit = conditions.parse_ordering_operand(condition, option)
        if conditions.is_time_condition(condition):
            numbers = conditions.parse_comparable_times(column, condition)
        else:
            numbers = to_float64(mapping.parse_numbers(column))
        is_match, is_blank = compare(numbers, limit), np.isnan(numbers)
    else:
        values, meanings = mapping.map_values(column)
        values = cells.encode_booleans(values)
        operand = conditions.parse_equality_operand(condition, column)
        is_blank_word = cells.is_one_of(values, cells.BLANK_WORDS) & meanings.is_null()
        is_blank = ((is_blank_word & (values != operand)) | (values == "")).to_numpy()
        distinct_values = values.filter(~is_blank).unique(maintain_order=True)
        _validate_operand(option, condition, operand, distinct_values)
        is_match = (values == operand).to_numpy() == (condition.operator == "=")
    return np.where(is_blank, np.array(None), is_match).tolist()  # type: ignore[no-any-return]


def _validate_operand(
    option: str, condition: ColumnReference, operand: str, values: pl.Series
) -> None:
    """Reject an `operand` that looks like a typo, which could make every record correct.

    It may be missing from the distinct `values` if there is only one, as in a run with zero errors.
    """
    if not operand:
        problem = f"{format_value(str(condition))} lacks a value, and blank cells stay unlabelled."
        remedy = "To label blank cells, give {} or {}."
        options = cells.suggest_treat_rules(f"{condition.name}:", CORRECT, WRONG)
        raise build_error("bad_value", problem, remedy, *options, field=option)
    is_similar = cells.normalize_case(values) == cells.normalize_case(pl.Series([operand]))
    if len(variants := values.filter(is_similar & (values != operand))):
        problem = f"The column {format_value(condition.name)} contains {format_value(variants[0])},"
        problem += f" which differs from {format_value(operand)} only in case."
        remedy = "Case matters: use the same spelling in the condition and the column."
        raise build_error("bad_value", problem, remedy, field=option)
    is_numeric = values.str.contains(cells.NUMBER_PATTERN)
    is_other_type = len(values) and not (is_numeric == cells.is_number(operand.strip())).any()
    if operand not in values and (is_other_type or (len(values) > 1 and not is_numeric.all())):
        problem = conditions.format_no_match(condition, values)
        remedy = "Correct the condition, or map those values with {}."
        raise build_error("bad_value", problem, remedy, SuggestedOption("treat"), field=option)


def compare_answers(predicted: Answers, expected: Answers) -> CategoricalColumn:
    """Label a record correct if its normalized values are equal. A blank prediction is wrong."""
    placeholders = predicted.values.filter(cells.is_one_of(predicted.values, _PLACEHOLDERS))
    _reject_missing_markers(expected, *placeholders.unique())
    predicted_values = predicted.column.expand_to_rows(predicted.values)
    is_equal = predicted_values == expected.column.expand_to_rows(expected.values)
    return _encode_labels(is_equal.to_numpy(), expected, [expected, predicted])


def compare_classes(
    classes: ClassPredictions, expected: Answers, is_unscored: Bools
) -> CategoricalColumn:
    _reject_missing_markers(expected)
    indices = expected.column.expand_to_rows(_find_class_indices(classes, expected)).to_numpy()
    is_equal = (indices == classes.predicted_indices) & ~is_unscored
    return _encode_labels(is_equal, expected, [expected])


def _find_class_indices(classes: ClassPredictions, expected: Answers) -> pl.Series:
    """Return the class index of each `expected` value. All must be names, or all indices."""
    names = cells.normalize_values(cells.build_literal_column(list(classes.names)))
    names, values = cells.encode_booleans(names), expected.values
    lookups = [
        (names, values),
        (cells.normalize_case(names), cells.normalize_case(values)),
        (cells.encode_booleans(names.str.replace(r"^.*\.", "")), values),  # "p.cat" as "cat"
        (pl.int_range(classes.class_count, eager=True).cast(pl.String), values),
    ]
    results = (
        queries.replace_strict(keys, list(range(len(keys))), default=-1)
        for keys, queries in lookups
        if len(keys) and keys.is_unique().all()
    )
    indices = min(results, key=lambda result: ((result < 0) & (values != "")).sum())
    description = f"a class from 0 to {classes.class_count - 1:,}"
    if classes.names:
        description += (
            f", or one of {format_names(classes.names, 10)}, in the same form in all rows"
        )
    remedy = "Map each class to its index with {}, or name the column of predictions with {}."
    options = SuggestedOption("treat"), SuggestedOption("predicted")
    expected.column.reject_cells(
        (indices < 0) & (values != ""),
        lambda text: ErrorDetail(
            "unknown_class", format_expected(description, text), remedy, *options
        ),
    )
    return indices


def _reject_missing_markers(expected: Answers, *extra_markers: str) -> None:
    """Reject unmapped values such as NA, which would equal itself but may mean North America."""
    is_marker = cells.is_one_of(expected.values, [*cells.MISSING_MARKERS, *extra_markers])
    expected.column.reject_cells(
        is_marker & expected.meanings.is_null(),
        lambda text: ErrorDetail(
            "unclear_blank",
            f"{format_value(text)} may be a missing value or the name of a class.",
            "Specify which with {} or {}.",
            *cells.suggest_treat_rules(text, BLANK, text),
        ),
    )


def _encode_labels(is_equal: Bools, expected: Answers, columns: list[Answers]) -> CategoricalColumn:
    """Encode `is_equal`, overridden by the `treat` meanings in `columns`, with wrong over correct.

    A row whose `expected` cell is blank stays unlabelled.
    """
    codes = is_equal.astype(np.uint8)
    for meaning in (CORRECT, WRONG):
        for answers in columns:
            if (answers.meanings == meaning).any():
                codes[answers.has_meaning(meaning)] = meaning == CORRECT
    has_mapped_label = expected.meanings.is_in([CORRECT, WRONG]).fill_null(False)
    codes[expected.expand_mask((expected.values == "") & ~has_mapped_label)] = UNLABELLED
    return CategoricalColumn(_LABEL_BY_CODE, codes)
