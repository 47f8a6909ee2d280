"""A column of cells that can report errors with their file and row."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from thresholdtrace.readers.locations import MAX_REPORTED_ROWS, CellLocation, add_cell_locations
from thresholdtrace.readers.series import to_text_series
from thresholdtrace_schemas.columns import Bools
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_expected

_CARDINALITY_SAMPLE_SIZE = 10_000


class Column(NamedTuple):
    name: str
    cells: pl.Series
    locate_row: Callable[[int], CellLocation]
    source: str = "records"
    """The first element of an error's path."""
    field: str = ""
    """The record field that the column supplies."""
    is_editable: bool = False
    has_decimal_comma: bool = False
    codes: NDArray[Any] | None = None
    """Each row's index into `cells`, if `cells` is deduplicated."""
    width: int = 1
    """The number of cells per row, if `cells` holds flattened lists."""

    def replace_cells(self, cells: pl.Series) -> Self:
        return self._replace(cells=cells)

    def select_rows(self, rows: pl.Series | None) -> Self:
        if rows is None:
            return self
        locate_row, cells = self.locate_row, self.cells.gather(rows)
        return self._replace(cells=cells, locate_row=lambda index: locate_row(rows[index]))

    def deduplicate(self) -> Self:
        """Return a column of the distinct cells as text, so that each is parsed only once."""
        if self.codes is not None:
            return self
        cells = self.cells
        if cells.dtype == pl.Boolean:
            values, cells = pl.Series(["false", "true"]), cells.cast(pl.UInt8)
        elif isinstance(cells.dtype, pl.Categorical):
            values = cells.dtype.categories.to_series()
        else:
            categorical = to_text_series(cells).cast(pl.Categorical(pl.Categories.random()))
            return self.replace_cells(categorical).deduplicate()
        codes = cells.to_physical().fill_null(len(values)).to_numpy()
        values = values.extend_constant(None, 1)
        # An unused category must neither become a group nor be rejected.
        is_used = np.zeros(len(values), np.bool_)
        is_used[codes] = True
        if not is_used[:-1].all():
            codes = (is_used.cumsum() - 1).astype(codes.dtype)[codes]
        return self._replace(cells=values.filter(is_used), codes=codes)

    def deduplicate_if_repetitive(self) -> Self:
        """Deduplicate unless most cells differ, as in free text, where memory use would triple."""
        sample = to_text_series(self.cells.head(_CARDINALITY_SAMPLE_SIZE))
        return self if sample.n_unique() > _CARDINALITY_SAMPLE_SIZE // 2 else self.deduplicate()

    def expand_to_rows(self, cell_values: pl.Series) -> pl.Series:
        return cell_values if self.codes is None else cell_values.gather(self.codes)

    def reject_cells(
        self, mask: pl.Series | Bools, build_detail: Callable[[str], ErrorDetail]
    ) -> None:
        """Raise one error for all cells in `mask`, if any, built from the text of the first."""
        if not mask.any():
            return
        is_invalid = mask.fill_null(False).to_numpy() if isinstance(mask, pl.Series) else mask
        indices = np.flatnonzero(is_invalid if self.codes is None else is_invalid[self.codes])
        first_index = int(indices[0] if self.codes is None else self.codes[indices[0]])
        rows = np.unique(indices // self.width)
        detail = build_detail(to_text_series(self.cells.slice(first_index, 1))[0] or "")
        is_record_field = self.source == "records" and self.field
        path = (self.source, int(rows[0]), self.field) if is_record_field else (self.source,)
        detail = detail.replace(path=path, count=len(rows))
        locations = list(map(self.locate_row, rows[:MAX_REPORTED_ROWS].tolist()))
        raise InvalidInput(add_cell_locations(detail, locations, [self.name]))

    def reject_values(self, mask: pl.Series | Bools, expected: str) -> None:
        self.reject_cells(
            mask, lambda text: ErrorDetail("bad_value", format_expected(expected, text))
        )
