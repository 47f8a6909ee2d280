"""Read NumPy's .npy and .npz. An array is a view of the bytes, so nothing is unpickled."""

import io
import math
from contextlib import suppress
from tokenize import TokenError
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from thresholdtrace.readers.formats.frames import read_columns
from thresholdtrace.readers.raw_table import (
    RawTable,
    ReadContext,
    build_concatenation_error,
    build_damaged_error,
    build_error,
)
from thresholdtrace_schemas.errors import InvalidInput, format_value

_DEFAULT_NAME = "array"


def read_npy(data: bytes, stem: str | None, context: ReadContext) -> RawTable:
    name = stem or _DEFAULT_NAME
    array = _parse_array(data, name, context)
    fields = array.dtype.names
    return read_columns([(f, array[f]) for f in fields] if fields else [(name, array)], context)


def read_npz(archive: ZipFile, context: ReadContext) -> RawTable:
    names = [member.filename.removesuffix(".npy") for member in archive.infolist()]
    required_names = context.get_required_names(names)
    columns: list[tuple[str, Any]] = []
    for name, member in zip(names, archive.infolist(), strict=True):
        array = None
        if required_names.has_prefix(name):
            with suppress(*[InvalidInput] if context.is_sample else []):
                context.budget.consume_bytes(member.file_size)
                with archive.open(member) as stream:
                    array = _parse_array(stream.read(member.file_size + 1), name, context)
        columns.append((name, array))
    return read_columns(columns, context)


def _parse_array(data: bytes, name: str, context: ReadContext) -> NDArray[Any]:
    shape, is_fortran, dtype, start = _parse_header(data, name)
    if dtype.hasobject:
        raise build_error(
            "pickled_array",
            f"The array {format_value(name)} holds pickled Python objects, which are never loaded.",
            "Save it as numbers or text, with astype(float) or astype(str).",
        )
    if len(shape) not in (1, 2):
        problem = f"The array {format_value(name)} has {len(shape)} dimensions."
        raise build_error("bad_value", problem, "Save a row for each record: a vector or a matrix.")
    end = start + math.prod(shape) * dtype.itemsize
    if data.startswith(npy.MAGIC_PREFIX, end):
        raise build_concatenation_error("NumPy arrays")
    if end != len(data) or min(shape) < 0 or (shape[0] and end == start):
        raise build_damaged_error(f"array {format_value(name)}")
    if not context.is_sample:
        context.budget.check_row_count(shape[0])
    return np.ndarray(shape, dtype, data, start, order="F" if is_fortran else "C")


def _parse_header(data: bytes, name: str) -> tuple[tuple[int, ...], bool, np.dtype[Any], int]:
    """Return the shape, whether the order is Fortran, the dtype, and the offset of the values."""
    stream = io.BytesIO(data[: 2**16])
    try:
        version = npy.read_magic(stream)
        parse = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, is_fortran, dtype = parse(stream)
        if version == (3, 0) and dtype.names:  # the same layout as 2.0, in UTF-8 and not Latin-1
            dtype.names = tuple(field.encode("latin-1").decode() for field in dtype.names)
        return shape, is_fortran, dtype, stream.tell()
    except ValueError, TypeError, SyntaxError, TokenError:
        raise build_damaged_error(f"array {format_value(name)}") from None
