"""Decodes the resolved columns into record fields, and reports all fields' errors together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from thresholdtrace.readers.columns import cells, labels
from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.columns.resolution import ResolvedColumns
from thresholdtrace.readers.columns.scores import Scores, parse_scores
from thresholdtrace.readers.columns.value_mapping import BLANK, ValueMappings
from thresholdtrace.readers.diagnostics.comparisons import reject_unrelated_columns
from thresholdtrace.readers.diagnostics.scores import reject_class_probability_as_score
from thresholdtrace_schemas.columns import CategoricalColumn, Floats
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput
from thresholdtrace_schemas.file_options import SCORE_OPTIONS
from thresholdtrace_schemas.record_fields import RECORD_FIELDS, CellType
from thresholdtrace_schemas.records import DecodedColumns
from thresholdtrace_schemas.types import CORRECT

ColumnsByOption = dict[str, list[Column]]

_CELL_PARSERS: dict[CellType, Callable[[Column], Any]] = {
    "name": cells.parse_categories,
    "count": cells.parse_counts,
    "number": cells.parse_float64,
}


def decode_fields(
    resolved: ResolvedColumns,
    unfiltered: ColumnsByOption,
    rows: pl.Series | None,
    mappings: ValueMappings,
    score_is_confidence: bool,
) -> DecodedColumns:
    """Decode `rows` of the `unfiltered` columns, or all rows if None. No other row is parsed."""
    columns = {
        option: [column.select_rows(rows) for column in unfiltered[option]] for option in unfiltered
    }
    decoded, scores = DecodedColumns(), None
    details: list[ErrorDetail] = []
    with _collect_errors(details):
        option = next(option for option in SCORE_OPTIONS if option in columns)
        scores = parse_scores(option, columns[option], mappings)
        decoded["score"], decoded.score_type = scores.values, scores.source_dtype
    with _collect_errors(details):
        if "expected" not in columns:
            option = "wrong" if "wrong" in columns else "correct"
            (reference,), (column,) = resolved[option], columns[option]
            mapping = mappings.get_label_mapping(column)
            decoded["correct"] = labels.parse_labels(option, reference, column, mapping)
        elif scores:
            decoded["score"], decoded["correct"] = _compare_with_expected(
                scores, columns, unfiltered, mappings, score_is_confidence
            )
    for field in RECORD_FIELDS.keys() & columns:
        with _collect_errors(details):
            decoded[field] = _CELL_PARSERS[RECORD_FIELDS[field].cell_type](columns[field][0])
    with _collect_errors(details):
        if "id" in columns:
            decoded["id"] = cells.build_ids(list(map(cells.parse_required_id_part, columns["id"])))
        elif rows is not None:
            decoded["id"] = cells.build_ids([rows + 1])
    if details:
        raise InvalidInput(sorted(details, key=lambda detail: (detail.path[1:], detail.problem)))
    return decoded


@contextmanager
def _collect_errors(details: list[ErrorDetail]) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        details += error.details


def _compare_with_expected(
    scores: Scores,
    columns: ColumnsByOption,
    unfiltered: ColumnsByOption,
    mappings: ValueMappings,
    score_is_confidence: bool,
) -> tuple[Floats, CategoricalColumn]:
    """Return the scores, with NaN where `treat` maps the prediction to blank, and the labels."""

    def parse_answers(option: str, source: ColumnsByOption = columns) -> labels.Answers:
        (column,), may_have_codes = source[option], "predicted" in columns
        return labels.parse_answers(column, mappings.get_label_mapping(column), may_have_codes)

    expected = parse_answers("expected")
    if scores.classes and "predicted" not in columns:
        is_unscored = np.isnan(scores.values)
        return scores.values, labels.compare_classes(scores.classes, expected, is_unscored)
    predicted = parse_answers("predicted")
    correct = labels.compare_answers(predicted, expected)
    if not (correct.codes == CORRECT).any():
        reject_unrelated_columns(
            parse_answers("predicted", unfiltered), parse_answers("expected", unfiltered)
        )
    values = np.where(predicted.has_meaning(BLANK), np.nan, scores.values)
    if "score" in columns and not score_is_confidence:
        reject_class_probability_as_score(values, predicted, columns["score"][0].name)
    return values, correct
