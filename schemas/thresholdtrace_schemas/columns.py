"""Validated records in columnar form: the output of the schemas and the input of the engine."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thresholdtrace_schemas.ids import Ids

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Bools = NDArray[np.bool_]
Labels = NDArray[np.uint8]


class CategoricalColumn(NamedTuple):
    """A dictionary-encoded column: `codes` holds each row's index into the distinct `values`."""

    values: Sequence[Any]
    codes: NDArray[Any]


class Records(NamedTuple):
    """Columns with one entry per row, in input order. A column of only default values is None."""

    score: Floats
    """NaN where no answer was produced."""
    label: Labels
    repeats: Integers | None = None
    group: CategoricalColumn | None = None
    """Names are sorted, with None last. Codes are 64-bit."""
    cluster: CategoricalColumn | None = None
    """Encoded like `group`, but no name is None."""
    id: Ids | None = None
    fingerprint: str = ""
    score_type: type[np.floating[Any]] = np.float64
    """The input dtype of `score`. Narrower floats are widened via their shortest decimal form."""

    def count_records(self, rows: Bools | None = None) -> int:
        """Return the record count, including `repeats`, of all rows or of the mask `rows`."""
        if self.repeats is None:
            return len(self.score) if rows is None else int(np.count_nonzero(rows))
        return int(self.repeats.sum(where=True if rows is None else rows))

    def take(self, rows: Integers) -> Self:
        """Return every column at `rows`, except `id`. The fingerprint stays that of all records."""
        columns: Any = {
            name: CategoricalColumn(column.values, column.codes[rows])
            if isinstance(column, CategoricalColumn)
            else column[rows]
            for name, column in self._asdict().items()
            if isinstance(column, np.ndarray | CategoricalColumn)
        }
        return self._replace(id=None, **columns)

    def get_repeat_counts(self) -> Integers:
        return np.ones(len(self.score), np.int64) if self.repeats is None else self.repeats
