"""Count the cells in each row of delimited text, and map rows to line numbers.

polars reports neither, and it pads a truncated row.
"""

import io
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresholdtrace.readers.raw_table import build_error
from thresholdtrace_schemas.columns import Integers

_QUOTE, _NEWLINE = b'"\n'
_BLOCK_BYTES = 2**18
_ALIGNMENT_SPACES = re.compile(rb'("[^"\n]*+")|^ ++|(?<= ) ++| ++(?=\r?$)', re.MULTILINE)
_QUOTED_CELL = rb'"(?:[^"]++|"")*+"'


class MeasuredText(NamedTuple):
    data: bytes
    separator: bytes
    is_quoted: bool
    """True if quotes enclose cells, False if they are literal characters."""
    widths: Integers
    last_line_indices: Integers | None
    """The index of each row's last line, or None if every line is a row."""
    first_line_number: int
    """The 1-based line number in the file at which `data` starts."""

    def get_line_number(self, row: int) -> int:
        if self.last_line_indices is None or not row:
            return self.first_line_number + int(row)
        return self.first_line_number + int(self.last_line_indices[row - 1]) + 1

    def get_tail(self, row: int) -> bytes:
        """Return `data` from `row` onwards. The scan runs backwards, one line at a time."""
        start = len(self.data) - self.data.endswith(b"\n")
        for _ in range(self.get_line_number(len(self.widths)) - self.get_line_number(row)):
            start = self.data.rfind(b"\n", 0, start)
        return self.data[start + 1 :]

    def select_empty_rows(self, rows: Integers) -> Integers:
        """Return the `rows` that contain only separators, quotes and whitespace."""
        if not len(rows):
            return rows
        ends = np.concatenate([*_iter_offsets(self.data, _NEWLINE), [len(self.data)]])
        ends = ends if self.last_line_indices is None else ends[self.last_line_indices]
        spans = zip(np.where(rows, ends[rows - 1], 0), ends[rows], strict=True)
        padding = self.separator + b'" \t\r\n'
        return rows.compress([not self.data[start:end].strip(padding) for start, end in spans])

    def has_width(self, width: int) -> bool:
        """Return whether every non-empty row has `width` cells."""
        ragged_rows = np.flatnonzero(self.widths != width)
        return len(self.select_empty_rows(ragged_rows)) == len(ragged_rows)


def measure_rows(
    data: bytes,
    separator: bytes,
    width: int,
    first_line_number: int,
    check_row_count: Callable[[int], None],
) -> MeasuredText:
    """Measure `data`, calling `check_row_count` before any memory is allocated per row."""

    def measure(data: bytes, is_quoted: bool) -> MeasuredText:
        widths, last_lines = _count_cells(data, separator, is_quoted, check_row_count)
        return MeasuredText(data, separator, is_quoted, widths, last_lines, first_line_number)

    repaired = data
    if (invalid_offset := _find_invalid_quote(data, separator)) is not None:
        repaired = _repair_quotes(data, separator)
        invalid_offset = _find_invalid_quote(repaired, separator)
    # Many tools never quote TSV cells, so in TSV a quote may be a literal character.
    if invalid_offset is not None and separator != b"\t":
        raise build_error(
            "open_quote",
            f"Row {first_line_number + repaired.count(_NEWLINE, 0, invalid_offset)}: "
            "a quoted cell has a missing or misplaced closing quote.",
            'Close it, and escape any " inside it as "". If the file is truncated, fetch it again.',
        )
    if invalid_offset is not None or _QUOTE not in data:
        text = measure(data, is_quoted=False)
    elif separator == b"\t":
        unquoted = measure(data, is_quoted=False)
        text = _choose_quoting(unquoted, measure(repaired, is_quoted=True), width)
    else:
        text = measure(repaired, is_quoted=True)
    if separator == b" " and not text.has_width(width):
        text = measure(_remove_alignment_spaces(text.data), text.is_quoted)
    return text


def _choose_quoting(unquoted: MeasuredText, quoted: MeasuredText, width: int) -> MeasuredText:
    """Return the parse whose rows have `width` cells. Raise if both do, with different rows."""
    if not unquoted.has_width(width):
        return quoted
    if not quoted.has_width(width):
        return unquoted
    if (last_lines := quoted.last_line_indices) is not None:
        row = int(np.argmax(last_lines != np.arange(len(last_lines))))
        raise build_error(
            "open_quote",
            f"Row {quoted.get_line_number(row)}: a quote opens a multi-line cell, "
            "but each of its lines is also a valid row.",
            "Save the file with commas, or as JSON Lines.",
        )
    return quoted


def _count_cells(
    data: bytes, separator: bytes, is_quoted: bool, check_row_count: Callable[[int], None]
) -> tuple[Integers, Integers | None]:
    """Return `widths` and `last_line_indices` for `MeasuredText`."""
    syntax_bytes = separator + (b'\n"' if is_quoted else b"\n")
    syntax = data.translate(None, bytes(range(256)).translate(None, syntax_bytes))
    tokens = np.frombuffer(syntax if data.endswith(b"\n") else syntax + b"\n", np.uint8)
    is_quoted_newline = np.zeros(0, np.bool_)
    if is_quoted:
        is_quote = tokens == _QUOTE
        is_inside_quotes = np.logical_xor.accumulate(is_quote)
        is_quoted_newline = is_inside_quotes[tokens == _NEWLINE]
        tokens = tokens[~(is_inside_quotes | is_quote)]
    is_row_end = tokens == _NEWLINE
    width, row_count = int(is_row_end.argmax()) + 1, int(np.count_nonzero(is_row_end))
    check_row_count(row_count)
    last_lines = np.flatnonzero(~is_quoted_newline) if is_quoted_newline.any() else None
    if len(is_row_end) == row_count * width and is_row_end[width - 1 :: width].all():
        return np.broadcast_to(width, row_count), last_lines  # a view, so it allocates nothing
    return np.diff(np.flatnonzero(is_row_end), prepend=-1), last_lines


def _iter_offsets(data: bytes, byte: int) -> Iterator[NDArray[np.intp]]:
    buffer = np.frombuffer(data, np.uint8)
    for start in range(0, len(buffer), _BLOCK_BYTES):
        yield np.flatnonzero(buffer[start : start + _BLOCK_BYTES] == byte) + start


def _find_invalid_quote(data: bytes, separator: bytes) -> int | None:
    """Return the offset of the first opening quote whose span is not a whole cell."""
    if _QUOTE not in data:
        return None
    buffer = np.frombuffer(data, np.uint8)
    is_boundary = np.zeros(256, np.bool_)
    is_boundary[list(separator + b'"\r\n')] = True
    unpaired = np.zeros(0, np.int64)
    for offsets in _iter_offsets(data, _QUOTE):
        quotes = np.append(unpaired, offsets)
        paired, unpaired = np.split(quotes, [len(quotes) // 2 * 2])
        starts, ends = paired[::2], paired[1::2]
        is_valid = is_boundary[buffer.take(starts - 1, mode="clip")]
        is_valid &= is_boundary[buffer.take(ends + 1, mode="clip")]
        if not is_valid.all():
            return int(starts[is_valid.argmin()])
    return int(unpaired[0]) if len(unpaired) else None


def _repair_quotes(data: bytes, separator: bytes) -> bytes:
    r"""Rewrite `5" disk`, `, "padded" ,` and the `\"` of R and Spark as RFC 4180 cells."""
    padding = b"" if separator == b" " else b" *+"
    parts = {b"sep": re.escape(separator), b"quoted": _QUOTED_CELL, b"pad": padding}
    # One match consumes all preceding valid cells, so the loop runs once per invalid cell.
    pattern = re.compile(
        rb'(?:(?:%(quoted)b\r?|[^"%(sep)b\n]*+)[%(sep)b\n])*+'
        rb'(?P<cell>%(pad)b(?P<padded>%(quoted)b)%(pad)b|"(?P<escaped>(?:[^"\\]++|\\.)*+)"'
        rb'|(?P<unquoted>[^"%(sep)b\r\n]++"[^%(sep)b\r\n]*+))(?![^%(sep)b\r\n])' % parts,
        re.DOTALL,
    )
    output, view, start = io.BytesIO(), memoryview(data), 0
    while match := pattern.match(data, start):
        content = match["unquoted"] or (match["escaped"] or b"").replace(b'\\"', b'"')
        output.write(view[start : match.start("cell")])
        output.write(match["padded"] or b'"%b"' % content.replace(b'"', b'""'))
        start = match.end()
    output.write(view[start:])
    return output.getvalue()


def _remove_alignment_spaces(data: bytes) -> bytes:
    source, output = io.BytesIO(data), io.BytesIO()
    while lines := source.readlines(_BLOCK_BYTES):
        output.write(_ALIGNMENT_SPACES.sub(rb"\1", b"".join(lines)))
    return output.getvalue()
