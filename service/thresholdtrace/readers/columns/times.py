"""Parses ISO 8601 dates and times."""

import numpy as np
import polars as pl

from thresholdtrace.readers.columns import cells
from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.series import to_text_series
from thresholdtrace_schemas.columns import Floats

DATE_PATTERN = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
EXPECTED_TIME = "a date such as 2026-01-31 or a time such as 2026-01-31T09:30:00+01:00"

_TIME_PATTERN = (
    rf"^(?P<date>{DATE_PATTERN})"
    r"(?:[T ](?P<minute>[0-9]{2}:[0-9]{2})(?P<second>:[0-9]{2}(?:\.[0-9]+)?)?"
    r" ?(?:Z|UTC|(?P<offset>[-+][0-9]{2}(?::?[0-9]{2})?))?)?$"
)


def parse_times(column: Column) -> Floats:
    """Return microseconds since 1970, with NaN for a blank. A time without an offset is UTC."""
    texts = to_text_series(column.cells).str.strip_chars()
    parts = texts.str.extract_groups(_TIME_PATTERN).struct.unnest()
    timestamp = pl.concat_str(
        pl.col("date"),
        pl.lit("T"),
        pl.col("minute").fill_null("00:00"),
        pl.col("second").fill_null(":00"),
        pl.col("offset").fill_null("+00"),
    )
    times = parts.select(
        timestamp.str.to_datetime("%FT%T%.f%#z", time_unit="us", strict=False)
    ).to_series()
    is_blank = cells.is_one_of(texts, cells.BLANK_WORDS)
    column.reject_values(times.is_null() & ~is_blank, EXPECTED_TIME)
    return np.asarray(times.dt.epoch("us").cast(pl.Float64).to_numpy())
