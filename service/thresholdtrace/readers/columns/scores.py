"""Reads each record's score, or computes it from a probability or a logit for each class."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.columns.labels import ClassPredictions
from thresholdtrace.readers.columns.lists import flatten_list_column
from thresholdtrace.readers.columns.value_mapping import ValueMappings
from thresholdtrace.readers.diagnostics.scores import reject_log_probability_as_logit
from thresholdtrace.readers.series import to_float64
from thresholdtrace_schemas.columns import Floats, Integers
from thresholdtrace_schemas.errors import ErrorDetail, SuggestedOption, format_expected

Numbers = NDArray[Any]
"""Floats of any precision, with NaN for a blank."""

_TOLERANCE = 1e-5
_BLOCK_SIZE = 2**19
_NUMPY_DTYPES: dict[Any, type[np.floating[Any]]] = {pl.Float32: np.float32, pl.Float16: np.float16}


class Scores(NamedTuple):
    values: Floats
    source_dtype: type[np.floating[Any]]
    classes: ClassPredictions | None = None


def parse_scores(option: str, columns: Sequence[Column], mappings: ValueMappings) -> Scores:
    """Parse the `columns` of `option`, which is "score", "probabilities" or "logits"."""
    if option == "score":
        numbers = mappings.get_score_mapping(columns[0]).parse_numbers(columns[0])
        return Scores(to_float64(numbers), _get_source_dtype(columns[0]))
    is_logit = option == "logits"
    columns = columns if columns[1:] else [flatten_list_column(columns[0])]
    arrays = [_parse_class_scores(column, mappings, is_logit) for column in columns]
    if len({array.dtype for array in arrays}) > 1:
        arrays = list(map(to_float64, arrays))
    width = sum(column.width for column in columns)
    if width > 1:
        predict = _predict_from_logits if is_logit else _predict_from_probabilities
        results = map(predict, _iter_row_blocks(arrays, width))
        scores, indices = map(np.concatenate, zip(*results, strict=True))
    elif is_logit:
        reject_log_probability_as_logit(arrays[0], columns[0].name, _TOLERANCE)
        scores, indices = _predict_from_binary_logits(arrays[0])
    else:
        scores, indices = _predict_from_binary_probabilities(arrays[0])
    names = [column.name for column in columns] if columns[1:] else []
    source_dtype = np.float64 if is_logit else _get_source_dtype(columns[0])
    return Scores(scores, source_dtype, ClassPredictions(names, max(width, 2), indices))


def _get_source_dtype(column: Column) -> type[np.floating[Any]]:
    return _NUMPY_DTYPES.get(column.cells.dtype.base_type(), np.float64)


def _parse_class_scores(column: Column, mappings: ValueMappings, is_logit: bool) -> Numbers:
    numbers = mappings.get_score_mapping(column).parse_numbers(column)
    if is_logit:
        column.reject_values(numbers == np.inf, "a finite number or minus infinity")
        return numbers
    column.reject_cells(
        (numbers < -_TOLERANCE) | (numbers > 1 + max(_TOLERANCE, np.finfo(numbers.dtype).eps)),
        lambda text: ErrorDetail(
            "bad_value",
            format_expected("a probability from 0 to 1", text),
            "Logits and log-probabilities go in {}.",
            SuggestedOption("logits"),
        ),
    )
    return numbers


def _iter_row_blocks(arrays: Sequence[Numbers], class_count: int) -> Iterator[Numbers]:
    matrices = [array.reshape(-1, class_count // len(arrays)) for array in arrays]
    block_rows = _BLOCK_SIZE // class_count + 1
    for start in range(0, len(matrices[0]), block_rows):
        yield np.hstack([matrix[start : start + block_rows] for matrix in matrices])


def _predict_from_probabilities(probabilities: Numbers) -> tuple[Floats, Integers]:
    """Return each row's maximum and its first index. NaN counts as 0; an all-NaN row scores NaN."""
    is_blank = np.isnan(probabilities)
    probabilities[is_blank] = 0
    indices = probabilities.argmax(1)
    scores = to_float64(probabilities[np.arange(len(probabilities)), indices]).clip(0, 1)
    scores[is_blank.all(1)] = np.nan
    return scores, indices


def _predict_from_logits(logits: Numbers) -> tuple[Floats, Integers]:
    """Return each row's softmax maximum and its index. NaN is -inf; an all -inf row scores NaN."""
    logits = np.fmax(to_float64(logits), -np.inf)
    with np.errstate(all="ignore"):
        return 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1), logits.argmax(1)


def _predict_from_binary_probabilities(probabilities: Numbers) -> tuple[Floats, Integers]:
    """Return max(p, 1 - p) and the class. Subtract in decimal: in floats, 1 - 0.07 != 0.93."""
    scores = to_float64(probabilities).clip(0, 1)
    is_negative_class = scores < 0.5
    decimals = pl.Series(scores[is_negative_class]).cast(pl.String).cast(pl.Decimal(38, 36))
    scores[is_negative_class] = (1 - decimals).cast(pl.String).cast(pl.Float64).to_numpy()
    return scores, (~is_negative_class).astype(np.int64)


def _predict_from_binary_logits(logits: Numbers) -> tuple[Floats, Integers]:
    with np.errstate(all="ignore"):
        return 1 / (1 + np.exp(-np.abs(to_float64(logits)))), (logits >= 0).astype(np.int64)
