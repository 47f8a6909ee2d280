"""Scan a sheet's XML for what calamine reports only after allocating the sheet, or not at all."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

_BLOCK_BYTES = 2**20
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^>]*+(?<!/)>')
_FORMULA_CELL = re.compile(
    rb"<(?:\w+:)?c( [^>]*+)>\s*+<(?:\w+:)?f\b([^>]*+)>[^<]*+(?:</(?:\w+:)?f>\s*+)?"
    rb"(?:<(?:\w+:)?v>([^<]*+))?"
)
_RANGE = re.compile(rb' r(?:ef)?="([A-Z]{1,3})(\d{1,7})(?::([A-Z]{1,3})(\d{1,7}))?"')
_UNREFERENCED_CELL = re.compile(rb'<(?:\w+:)?c(?=[\s/>])(?![^>]*? r=")')
_ROW_OR_CELL = re.compile(rb"(<(?:\w+:)?(row|c))(?=[\s/>])([^>]*+)>")
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Z]{0,3})(\d{1,7})["']""")
_MERGE = re.compile(rb"mergeCell( [^>]*+)")
_FULL_CALC_ON_LOAD = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


class CellRange(NamedTuple):
    """An inclusive range with 1-based rows and 0-based columns."""

    top: int
    left: int
    bottom: int
    right: int


class SheetMetadata:
    """A sheet's extent, merged ranges and formulas, from one streaming pass over its XML."""

    def __init__(self, archive: ZipFile, path: str) -> None:
        self.cell_count = self.height = self.width = 0
        self.bottom_cell = self.rightmost_cell = ""
        self.merges: list[CellRange] = []
        self._formulas: dict[int, list[tuple[int, bytes | None]]] = {}
        self._needs_calculation = bool(_FULL_CALC_ON_LOAD.search(archive.read("xl/workbook.xml")))
        self._row_number = self._column_index = 0
        for block in _iter_blocks(archive, path):
            if _UNREFERENCED_CELL.search(block):
                self._row_number = max(self._row_number, self.height)
                block = _ROW_OR_CELL.sub(self._add_reference, block)
            self._update_extent(block)
            self.merges += filter(None, map(_parse_range, _MERGE.findall(block)))
            if b"<f" in block or b":f" in block:
                self._record_formulas(block)

    def find_uncalculated_rows(self, column: int, header_row: int) -> list[int]:
        """Return the rows of `column` below `header_row` whose formulas were never calculated.

        openpyxl writes no value for them. XlsxWriter writes 0 for all, and sets fullCalcOnLoad.
        """
        formulas = [item for item in self._formulas.get(column, ()) if item[0] > header_row]
        if self._needs_calculation and all(value in (None, b"", b"0") for _, value in formulas):
            return [row for row, _ in formulas]
        return [row for row, value in formulas if value is None]

    def _add_reference(self, tag: re.Match[bytes]) -> bytes:
        """Return `tag` with a cell's optional `r` attribute, which defaults to the next column."""
        tag_start, name, attributes = tag.groups()
        reference = _REFERENCE.search(attributes)
        if name == b"row":
            self._row_number = int(reference[2]) if reference else self._row_number + 1
            self._column_index = -1
            return tag[0]
        self._column_index = _parse_column(reference[1]) if reference else self._column_index + 1
        letters = _format_column(self._column_index)
        attributes = _REFERENCE.sub(b"", attributes)
        return b'%b r="%b%d"%b>' % (tag_start, letters, self._row_number, attributes)

    def _update_extent(self, block: bytes) -> None:
        if cells := _FILLED_CELL.findall(block):
            self.cell_count += len(cells)
            rows = dict(cells)  # the last row number in each column
            right = max(rows, key=_parse_column)
            if (width := _parse_column(right) + 1) > self.width:
                self.width, self.rightmost_cell = width, (right + rows[right]).decode()
            bottom = max(rows, key=lambda column: int(rows[column]))
            if (height := int(rows[bottom])) > self.height:
                self.height, self.bottom_cell = height, (bottom + rows[bottom]).decode()

    def _record_formulas(self, block: bytes) -> None:
        for cell, formula, value in _FORMULA_CELL.findall(block):
            if position := _parse_range(cell):
                result_range = (b't="array"' in formula and _parse_range(formula)) or position
                # Two bytes are enough to tell whether the value is absent, empty or zero.
                prefix = value[:2] if value or b't="str"' in cell else None
                for column in range(result_range.left, result_range.right + 1):
                    self._formulas.setdefault(column, []).append((position.top, prefix))


def get_sheet_path(archive: ZipFile, index: int) -> str:
    """Return the path in `archive` of the sheet at `index`."""
    sheet = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")[index]
    link_id = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == link_id)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _iter_blocks(archive: ZipFile, path: str) -> Iterator[bytes]:
    """Yield the XML at `path` in blocks that end on a row boundary."""
    with archive.open(path) as sheet:
        remainder = b""
        while chunk := sheet.read(max(_BLOCK_BYTES, len(remainder))):
            block, end, remainder = (remainder + chunk).rpartition(b"row>")
            yield block + end
        yield remainder


def _parse_range(attributes: bytes) -> CellRange | None:
    if not (match := _RANGE.search(attributes)):
        return None
    left, right = _parse_column(match[1]), _parse_column(match[3] or match[1])
    return CellRange(int(match[2]), left, int(match[4] or match[2]), right)


def _parse_column(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number - 1


def _format_column(index: int) -> bytes:
    prefix = _format_column(index // 26 - 1) if index >= 26 else b""
    return prefix + bytes([ord("A") + index % 26])
