"""Read Parquet files."""

import base64
import io
import re
from contextlib import suppress

import polars as pl

from thresholdtrace.readers.formats.frames import read_lazy_frame
from thresholdtrace.readers.raw_table import (
    RawTable,
    ReadContext,
    build_concatenation_error,
    build_damaged_error,
)

_READ_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
_ARROW_SCHEMA_KEY = b"ARROW:schema"
_UNSUPPORTED_TYPES = re.compile(rb"[+-]\d\d:(?!00)\d\d|ARROW:extension")


def read_parquet(data: bytes, context: ReadContext) -> RawTable:
    _reject_concatenated_files(data)
    try:
        frame = _scan_parquet(data)
        if not context.is_sample:
            context.budget.check_row_count(frame.select(pl.len()).collect().item())  # footer only
        return read_lazy_frame(frame, context)
    except _READ_ERRORS:
        raise build_damaged_error("Parquet file") from None


def _reject_concatenated_files(data: bytes) -> None:
    # polars reads only the last footer. The size check excludes a cell that contains the magic.
    for boundary in re.finditer(rb"\0PAR1PAR1", data):
        footer_size = int.from_bytes(data[boundary.start() - 3 : boundary.start() + 1], "little")
        if 0 < footer_size < boundary.start():
            raise build_concatenation_error("Parquet files")


def _scan_parquet(data: bytes) -> pl.LazyFrame:
    """Scan `data`, without the footer's optional Arrow schema if polars cannot use that.

    In any column, polars fails on a time zone such as +05:30, warns of pandas' periods, and panics
    on list views.
    """
    schema = pl.read_parquet_metadata(io.BytesIO(data)).get(_ARROW_SCHEMA_KEY.decode(), "")
    with suppress(ValueError, pl.exceptions.PanicException):
        if not _UNSUPPORTED_TYPES.search(base64.b64decode(schema)):
            frame = pl.scan_parquet(io.BytesIO(data))
            frame.collect_schema()
            return frame
    before, key, after = data.rpartition(_ARROW_SCHEMA_KEY)
    return pl.scan_parquet(io.BytesIO(b"".join([before, key.upper(), after])))
