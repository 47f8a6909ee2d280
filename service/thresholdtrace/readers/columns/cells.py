"""Parses cells as numbers, comparable values, ids and categories, without applying `treat`."""

import re
from collections.abc import Iterable
from decimal import Context, Decimal
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.locations import CellLocation
from thresholdtrace.readers.series import to_float64, to_text_series
from thresholdtrace_schemas.columns import CategoricalColumn, Floats
from thresholdtrace_schemas.errors import (
    ErrorDetail,
    SuggestedOption,
    format_expected,
    format_value,
)
from thresholdtrace_schemas.ids import Ids

MISSING_MARKERS = ("na", "n/a", "nan", "null", "<na>", "nat", "undefined", "\\n")
"""What R, pandas, Python, JavaScript and databases write for a missing value, in lower case."""
BLANK_WORDS = ("", "none", *MISSING_MARKERS)

NUMBER_PATTERN = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$"
PLAIN_DECIMAL_PATTERN = r"^-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)$"
"""Excludes a leading zero, a plus sign and an exponent, which occur in codes such as 12E3."""
_CANONICAL_NUMBER_PATTERN = r"^(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])$"
_ERROR_VALUE_PATTERN = (  # Excel (#DIV/0!, #NAME?, #DEĞER!), LibreOffice and JavaScript
    r"^(#(N/A|YOK|NV|N/B|N/D|[¡¿]?[\p{Lu}/0_]{2,12}[!?])|Err:5\d\d|\[object Object\])$"
)
_THOUSANDS_PATTERN = r"^\s*[-+]?[1-9]\d{0,2},\d{3}\s*$"


def normalize_values(column: Column, number_pattern: str = NUMBER_PATTERN) -> pl.Series:
    """Return trimmed NFC text, with "" for a null and `number_pattern` matches canonicalized."""
    texts = to_text_series(column.cells).fill_null("")
    if texts.str.contains(r"^\s").any() or texts.str.contains(r"\s$").any():  # stripping copies
        texts = texts.str.strip_chars()
    if texts.str.len_bytes().sum() != texts.str.len_chars().sum():
        texts = texts.str.normalize("NFC")
    if column.has_decimal_comma:
        texts = texts.str.replace(r"^([-+]?[0-9]+),([0-9]+)$", "${1}.${2}")
    numbers = texts.filter(texts.str.contains(number_pattern))
    noncanonical = numbers.filter(~numbers.str.contains(_CANONICAL_NUMBER_PATTERN)).unique()
    if noncanonical.is_empty():
        return texts
    return texts.replace(noncanonical, pl.Series(list(map(_normalize_number, noncanonical))))


def _normalize_number(text: str) -> str:
    """Return `text` in canonical form, using Decimal since long numbers can round to one float."""
    value = Decimal(text).normalize(Context(prec=len(text), Emax=10**9, Emin=-(10**9)))
    return f"{value:f}" if value else "0"


def encode_booleans(values: pl.Series) -> pl.Series:
    """Replace "true" with "1" and "false" with "0", which programs write interchangeably."""
    for word, digit in (("true", "1"), ("false", "0")):
        if (is_match := is_one_of(values, [word])).any():
            values = values.clone().scatter(is_match.arg_true(), digit)
    return values


def is_number(text: str) -> bool:
    return bool(re.match(NUMBER_PATTERN, text))


def is_one_of(texts: pl.Series, words: Iterable[str]) -> pl.Series:
    """Match `texts` to `words`, ignoring case and outer whitespace, without copying `texts`."""
    return texts.str.contains(rf"(?i)^\s*({'|'.join(map(pl.escape_regex, words))})\s*$")


def normalize_case(values: pl.Series) -> pl.Series:
    """Return `values` in lower case, with LF for CRLF and i for the Turkish dotless i."""
    lowercase = values.str.to_lowercase().str.replace_all("\r\n", "\n", literal=True)
    return lowercase.str.replace_all("\N{LATIN SMALL LETTER DOTLESS I}", "i", literal=True)


def build_literal_column(texts: list[str]) -> Column:
    """Wrap the option values `texts` in a column, so that they are parsed like cells."""
    return Column("", pl.Series(texts, dtype=pl.String), lambda _: CellLocation(None, ""))


def reject_error_values(column: Column, mask: pl.Series | bool = True) -> None:
    """Reject cells in `mask` such as #N/A, which a free-text `column` would read as values."""
    if column.is_editable and column.cells.dtype == pl.String:
        column.reject_cells(
            column.cells.str.contains(_ERROR_VALUE_PATTERN) & mask,
            lambda text: ErrorDetail(
                "error_cell",
                f"Expected a value; got the error {format_value(text)}.",
                "Fix the formula or program that wrote the cell.",
            ),
        )


def parse_numbers(column: Column, treat_prefix: str = "") -> NDArray[Any]:
    """Return floats of the column's precision, with NaN for a blank.

    `treat_prefix` is prepended to the `treat` rule that an error suggests.
    """
    cells = column.cells
    if cells.dtype.is_float() or cells.dtype.is_integer():
        return (cells if cells.dtype.is_float() else cells.cast(pl.Float64)).to_numpy()
    texts = to_text_series(cells)
    numbers = texts.cast(pl.Float64, strict=False)
    unparsed = (numbers.is_null() & texts.is_not_null()).arg_true()
    unparsed = unparsed.filter(~is_one_of(texts.gather(unparsed), BLANK_WORDS))
    if len(unparsed):
        numbers = numbers.scatter(unparsed, _parse_formatted_numbers(texts.gather(unparsed)))
        _reject_ambiguous_commas(column.replace_cells(texts), numbers.is_not_null())
        is_invalid = numbers.is_null() & ~is_one_of(texts, BLANK_WORDS)
        column.reject_cells(is_invalid, lambda text: _build_number_error(text, treat_prefix))
    return numbers.to_numpy()


def parse_float64(column: Column) -> Floats:
    return to_float64(parse_numbers(column))


def _parse_formatted_numbers(texts: pl.Series) -> pl.Series:
    """Parse decimal commas and percentages. "%" becomes "e-2", since 80.1 / 100 != 0.801."""
    texts = texts.str.strip_chars().str.replace("\N{MINUS SIGN}", "-", literal=True)
    is_percentage = texts.str.ends_with("%") != texts.str.starts_with("%")
    if is_percentage.any():
        texts = (texts.str.strip_chars("% \xa0\u202f") + "e-2").zip_with(is_percentage, texts)
    return texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _reject_ambiguous_commas(column: Column, is_numeric: pl.Series) -> None:
    texts = column.cells
    has_comma = texts.str.contains(",", literal=True) & is_numeric
    if not has_comma.any():
        return
    has_point = texts.str.contains(".", literal=True) & is_numeric
    if has_point.any():
        column.reject_cells(
            has_point if has_point.sum() < has_comma.sum() else has_comma,
            lambda text: ErrorDetail(
                "unclear_comma",
                f"The column has both decimal points and commas, so {format_value(text)} may "
                "contain a thousands separator.",
                "Use the same number format in the whole column.",
            ),
        )
    if column.has_decimal_comma:
        return
    if texts.filter(has_comma).str.contains(_THOUSANDS_PATTERN).all():
        column.reject_cells(
            has_comma,
            lambda text: ErrorDetail(
                "unclear_comma",
                f"The comma in {format_value(text)} may mark decimals or thousands.",
                "Write the number with a decimal point and no thousands separator.",
            ),
        )


def _build_number_error(text: str, treat_prefix: str) -> ErrorDetail:
    if text.startswith("["):
        remedy = "A list with a number for each class is read by {} or {}."
        options = [SuggestedOption("probabilities"), SuggestedOption("logits")]
    elif text.startswith("{"):
        remedy, options = "Name a field inside the object, after a dot.", []
    else:
        remedy = "Correct it or, if it is a missing value, give {}. {} can also map it to a number."
        options = [*suggest_treat_rules(treat_prefix + text, "blank"), SuggestedOption("treat")]
    return ErrorDetail("bad_value", format_expected("a number", text), remedy, *options)


def suggest_treat_rules(text: str, *meanings: str) -> list[SuggestedOption]:
    return [SuggestedOption("treat", f"{text[:256]}={meaning[:256]}") for meaning in meanings]


def parse_id_part(column: Column) -> pl.Series:
    """Return `column` as integers or unchanged text. Spreadsheets store integers as floats."""
    cells = column.cells
    if cells.dtype == pl.Float64 and ((cells == cells.round()) & (cells.abs() < 2**53)).all():
        cells = cells.cast(pl.Int64)
    return cells if cells.dtype.is_integer() else to_text_series(cells)


def parse_required_id_part(column: Column) -> pl.Series:
    reject_error_values(column)
    part = parse_id_part(column)
    detail = ErrorDetail("required", "Expected an id; the cell is empty.", "Fill it in.")
    column.reject_cells(part.is_null(), lambda _: detail)
    return part


def build_ids(parts: list[pl.Series]) -> Ids:
    """Join `parts` with "/". The ids stay in a polars Series, so that ten million fit in memory."""
    ids = pl.select(pl.concat_str(parts, separator="/")).to_series() if parts[1:] else parts[0]
    texts = ids.cast(pl.String)
    # `str.join` makes several copies of its input, so it runs on one block at a time.
    blocks = (texts.slice(start, 2**16) for start in range(0, len(texts), 2**16))
    return Ids(
        texts,
        b"\0".join([block.str.join("\0").cast(pl.Binary).item() for block in blocks]),
        texts.hash().to_numpy(),
        texts.str.len_bytes().max(),  # type: ignore[arg-type]
        # Not `gather`, which plans a query on each of possibly thousands of calls.
        lambda rows: ids[rows].to_list(),
    )


def parse_categories(column: Column) -> CategoricalColumn:
    column = column.deduplicate()
    reject_error_values(column)
    return CategoricalColumn(column.cells.to_list(), np.asarray(column.codes))


def parse_counts(column: Column) -> Floats:
    """Parse digits only, since "1.000" may be 1 or 1000. A null in a typed table is 1."""
    texts = to_text_series(column.cells).fill_null("" if column.is_editable else "1")
    expected = "plain digits, with no point or separator"
    column.reject_values(~texts.str.contains("^[0-9]+$"), expected)
    return texts.cast(pl.Float64).to_numpy()
