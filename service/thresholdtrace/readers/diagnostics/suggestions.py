"""Suggests options for a missing score or label column. A suggestion is never applied.

Following one must not produce a false pass, so a label is suggested only where a column's name or
values say what it means.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from thresholdtrace.readers.columns import cells
from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.columns.lists import flatten_list_column
from thresholdtrace.readers.columns.value_mapping import BOOLEAN_WORDS, GRADE_WORDS
from thresholdtrace.readers.multi_file_table import MultiFileTable, read_sample
from thresholdtrace.readers.names import Options, format_names, infer_label_option, normalize_name
from thresholdtrace.readers.raw_table import SAMPLE_COLUMNS, format_alternatives, format_conjunction
from thresholdtrace_schemas.columns import Floats
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption, format_value
from thresholdtrace_schemas.file_options import CLASS_OPTIONS, GROUND_TRUTH_OPTIONS, SCORE_OPTIONS

_MAX_CANDIDATES, _MAX_CLASS_OPTIONS, _MAX_VALUE_LENGTH = 3, 12, 12
_SUM_TOLERANCE = 0.021
_SCORE_NAME = re.compile("conf|prob|score|logit|certain|entropy|margin")
_PREDICTED_NAME = re.compile("pred|output|answer|guess|hat|response")
_EXPECTED_NAME = re.compile("true|truth|gold|target|label|expect|obs|actual|ref|^y$")


class ColumnSample(NamedTuple):
    """The first rows of one column."""

    name: str
    cells: pl.Series
    values: list[str]
    """The distinct non-blank cells."""
    numbers: Floats
    """Shape (rows, width). The width is 0 unless every cell is a number or a list of numbers."""

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1])

    @property
    def has_probabilities(self) -> bool:
        return bool(self.width) and not ((self.numbers < 0) | (self.numbers > 1.001)).any()

    @property
    def has_fractions(self) -> bool:
        return bool(self.width) and not all(value.isdecimal() for value in self.values)

    @property
    def is_categorical(self) -> bool:
        return len(self.values) > 1 and not self.has_fractions

    def matches(self, name_pattern: re.Pattern[str]) -> bool:
        return bool(name_pattern.search(normalize_name(self.name)))

    def __str__(self) -> str:
        limit = _MAX_VALUE_LENGTH
        values = (f"{value[:limit]}..." if value[limit:] else value for value in self.values[:2])
        return f"{format_value(self.name)} ({', '.join(map(format_value, values))})"


class Suggestion(NamedTuple):
    """Sentences to append to an error's problem and remedy, and the remedy's options."""

    observation: str
    remedy: str = ""
    options: Sequence[SuggestedOption] = ()


def add_suggestions(details: list[ErrorDetail], tables: Sequence[MultiFileTable]) -> InvalidInput:
    """Return `details` with suggestions. `tables` has the records, then any file of labels."""
    names, samples = zip(*map(_sample_columns, tables), strict=True)
    extended, undescribed = [], set(range(len(tables)))
    for detail in details:
        option, suggestions = detail.path[0], list[Suggestion]()
        if detail.code == "missing_column" and not detail.options:
            if option in SCORE_OPTIONS:
                suggestions += _suggest_score(samples[0])
            elif option in GROUND_TRUTH_OPTIONS:
                suggestions += _suggest_label(samples[0], samples[-1], tables[0].context.options)
        index = len(tables) - 1 if option in GROUND_TRUTH_OPTIONS else 0
        if index in undescribed and detail.code != "conflict":
            undescribed.remove(index)
            suggestions += _describe_file(tables[index], names[index])
        extended.append(_append_suggestions(detail, suggestions))
    columns = dict.fromkeys(name[:256] for group in names for name in group if name.strip())
    return InvalidInput(extended, list(columns)[:SAMPLE_COLUMNS])


def _append_suggestions(detail: ErrorDetail, suggestions: list[Suggestion]) -> ErrorDetail:
    return detail.replace(
        problem=" ".join(filter(None, [detail.problem, *(s.observation for s in suggestions)])),
        remedy=" ".join(filter(None, [detail.remedy, *(s.remedy for s in suggestions)])),
        options=(*detail.options, *(option for s in suggestions for option in s.options)),
    )


def _sample_columns(table: MultiFileTable) -> tuple[list[str], list[ColumnSample]]:
    """Return every column name, nested ones included, and the samples in the file's order."""
    context = table.context
    try:
        sample = read_sample(table.source, context.options, context.field, context.budget.max_bytes)
    except InvalidInput:
        return table.headings, []
    (raw_table,) = sample.tables
    has_decimal_comma = raw_table.has_decimal_comma
    samples = [
        _build_sample(Column(name, series, sample.locate_row, has_decimal_comma=has_decimal_comma))
        for index, series in sorted(raw_table.columns.items())
        if normalize_name(name := raw_table.names[index]) not in ("", "id")
    ]
    item_prefixes = tuple(s.name.split(".*")[0] + "." for s in samples if s.width > 1)
    samples = [s for s in samples if s.width > 1 or not s.name.startswith(item_prefixes)]
    return list(dict.fromkeys([*raw_table.names, *table.headings])), samples


def _build_sample(column: Column) -> ColumnSample:
    numbers = np.empty((0, 0))
    with suppress(InvalidInput):
        column = flatten_list_column(column)
        numbers = cells.parse_float64(column).reshape(-1, column.width)
    texts = cells.normalize_values(column.replace_cells(column.cells.head(1_000)))
    values = texts.filter(~cells.is_one_of(texts, cells.BLANK_WORDS)).unique(maintain_order=True)
    return ColumnSample(column.name, texts, values.to_list(), numbers)


def _format_samples(samples: Sequence[ColumnSample]) -> str:
    return " or ".join(map(str, samples))


def _suggest_score(samples: list[ColumnSample]) -> Iterator[Suggestion]:
    varying = [s for s in samples if s.values[1:] or len(s.values) == len(s.cells)]
    classes = _find_class_columns(samples)
    if lists := [s for s in varying if s.width > 1][:_MAX_CANDIDATES]:
        options = [
            SuggestedOption("probabilities" if s.has_probabilities else "logits", s.name)
            for s in lists
        ]
        remedy = f"If it has a number for each class, give {format_alternatives(options)}."
        yield Suggestion(f"A list of numbers is in {_format_samples(lists)}.", remedy, options)
    if classes:
        options = [SuggestedOption("probabilities", name) for name in classes[:_MAX_CLASS_OPTIONS]]
        rest = ", and the rest in the file's order" if classes[_MAX_CLASS_OPTIONS:] else ""
        remedy = f"For a probability for each class, give {format_conjunction(options)}{rest}."
        yield Suggestion(f"The columns {format_names(classes, 5)} add up to 1.", remedy, options)
    numeric = [s for s in varying if s.width == 1 and s.name not in classes]
    named = [s for s in numeric if s.matches(_SCORE_NAME)]
    if scores := (named or [s for s in numeric if s.has_fractions])[:_MAX_CANDIDATES]:
        options = [SuggestedOption("score", s.name) for s in scores]
        remedy = f"Name it: {format_alternatives(options)}."
        if scores[0].has_probabilities and "prob" in normalize_name(scores[0].name):
            remedy += " If it is the probability of class 1, give {}."
            options.append(SuggestedOption("probabilities", scores[0].name))
        yield Suggestion(f"The score could be {_format_samples(scores)}.", remedy, options)
    elif not (lists or classes):
        yield Suggestion("", "Name it with {}.", [SuggestedOption("score")])


def _find_class_columns(samples: list[ColumnSample]) -> list[str]:
    """Return the longest run of numeric columns that adds up to 1 in every sampled row."""
    columns = [s for s in samples if s.width == 1 and s.has_probabilities]
    if len({len(s.numbers) for s in columns}) != 1:
        return []
    matrix = np.nan_to_num(np.hstack([s.numbers for s in columns]))
    matrix = matrix[matrix.any(1)]

    def is_class(index: int, neighbour: int) -> bool:
        """Test the name too, since a column of zeros does not affect the sum."""
        prefixes = {re.sub(r"\d+", "", columns[i].name)[:2] for i in (index, neighbour)}
        return columns[index].has_fractions or len(prefixes) == 1

    for start in (index for index in range(len(columns) - 1) if is_class(index, index + 1)):
        errors = np.abs(matrix[:, start:].cumsum(1) - 1).max(0, initial=0)
        ends = (start + np.flatnonzero(errors < _SUM_TOLERANCE)).tolist()
        if ends := [end for end in ends if end > start and is_class(end, end - 1)]:
            return [s.name for s in columns[start : ends[-1] + 1]]
    return []


def _suggest_label(
    records: list[ColumnSample], labels: list[ColumnSample], options: Options
) -> list[Suggestion]:
    predicted = [s for s in records if s.is_categorical and s.matches(_PREDICTED_NAME)]
    expected = [s for s in labels if s.is_categorical and s.matches(_EXPECTED_NAME)]
    expected = [s for s in expected if "pred" not in normalize_name(s.name)]
    has_classes = any(options[name] for name in CLASS_OPTIONS) or (
        "score" not in options
        and (_find_class_columns(records) or any(s.width > 1 for s in records))
    )
    suggestions = [
        *(_suggest_expected(expected) if has_classes else _suggest_pair(predicted, expected)),
        *_suggest_label_column(labels),
    ]
    remedy = "Name the label with {} or {}, or two columns with {} and {}. {} takes a second file."
    fields = "correct", "wrong", "predicted", "expected", "labels"
    return suggestions or [Suggestion("", remedy, list(map(SuggestedOption, fields)))]


def _suggest_expected(samples: list[ColumnSample]) -> Iterator[Suggestion]:
    if samples := samples[:_MAX_CANDIDATES]:
        options = [SuggestedOption("expected", s.name) for s in samples]
        remedy = f"With a number for each class, give {format_alternatives(options)}."
        yield Suggestion(f"The true class could be {_format_samples(samples)}.", remedy, options)


def _suggest_pair(
    predicted: list[ColumnSample], expected: list[ColumnSample]
) -> Iterator[Suggestion]:
    for left, right in product(predicted[:_MAX_CANDIDATES], expected[:_MAX_CANDIDATES]):
        # Two copies of one column would make every record correct.
        if set(left.values) & set(right.values) and not left.cells.equals(right.cells):
            names = {"predicted": left.name, "expected": right.name}
            options = [SuggestedOption(option, name) for option, name in names.items()]
            remedy = "To compare them, give {} {}."
            yield Suggestion(f"{left} and {right} share values.", remedy, options)
            return


def _suggest_label_column(samples: list[ColumnSample]) -> Iterator[Suggestion]:
    def infer_option(sample: ColumnSample) -> str | None:
        words = set(map(normalize_name, sample.values[:2]))
        if words <= GRADE_WORDS.keys():
            return "correct"
        return infer_label_option(sample.name) if words <= BOOLEAN_WORDS.keys() else None

    candidates = [s for s in samples if 2 <= len(s.values) <= (2 if s.width else 4)]
    if candidates := list(filter(infer_option, candidates))[:_MAX_CANDIDATES]:
        options = [SuggestedOption(str(infer_option(s)), s.name) for s in candidates]
        observation = f"The label could be {_format_samples(candidates)}."
        yield Suggestion(observation, f"If it is, give {format_alternatives(options)}.", options)


def _describe_file(table: MultiFileTable, names: list[str]) -> Iterator[Suggestion]:
    subject = "The labels' columns" if table.context.field == "labels" else "The columns"
    yield Suggestion(f"{subject} are {format_names(names) or 'none'}.")
    has_numeric_name = any(re.fullmatch(r"-?\d+[.,]\d+([eE].\d+)?", name) for name in names)
    if table.tables[0].is_editable and has_numeric_name:
        remedy = "If the first row is data, give {} and name columns by number."
        yield Suggestion("", remedy, [SuggestedOption("no_header", True)])
    if options := table.tables[0].alternative_sources[:5]:
        remedy = f"The records may be elsewhere in the file: {format_alternatives(options)}."
        yield Suggestion("", remedy, options)
