"""Find the header row of a sheet or of delimited text, and classify the rows around it."""

import re
from collections.abc import Sequence
from statistics import median_high

from thresholdtrace.readers.columns.cells import BLANK_WORDS
from thresholdtrace.readers.columns.value_mapping import BOOLEAN_WORDS, GRADE_WORDS
from thresholdtrace.readers.names import iter_condition_splits, normalize_name
from thresholdtrace.readers.raw_table import ReadContext, build_error
from thresholdtrace_schemas.errors import InvalidInput, SuggestedOption

Row = Sequence[str]

MAX_SEARCHED_ROWS = 100
TRAILING_ROW_COUNT = 10
"""The number of rows at the end of a table that are checked for totals."""

_EMPTY_ROW_MAPPING = "(empty row)=blank"
_NUMBER = re.compile(r"[-+%]?\d*+(?:[.,]\d++)?(?<=\d)([eE][-+]?\d+)?%?")
_VALUE_WORDS = {"true", "false", "na", "nan", "n/a", "null"}


def rank_header(cells: Row, context: ReadContext) -> tuple[int, bool]:
    """Return how many of the 2 required kinds of column `cells` names, and if no name is blank."""
    keys = set(map(normalize_name, cells))
    primary, secondary = context.scores.keys, context.labels.keys or context.ids.keys
    if context.field == "labels":
        # With no other known name in its row, "correct" is more likely a value than a name.
        primary = context.ids.keys | (context.labels.keys - {"correct"})
        secondary = context.labels.keys
    match_count = 1 + bool(keys & secondary) if keys & primary else 0
    # The first name may be blank, because data frame libraries do not name their index.
    return match_count, len(cells) > 1 and all(cell.strip() for cell in cells[1:])


def find_header_by_shape(rows: Sequence[Row]) -> int:
    """Return the index of the widest row above the first record, or else of that record."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    median = median_high(widths)
    widths = [min(width, median) for width in widths]
    # A title may contain a number too, but it is narrower than the records.
    start = next((i for i, row in enumerate(rows) if widths[i] == median and _has_values(row)), -1)
    if start < 0:
        return widths.index(median)
    min_width = max(median - 1, min(median, 2))
    candidates = [i for i in range(start) if widths[i] >= min_width and not _has_values(rows[i])]
    # Names may be numbers too: pandas writes a matrix's header as a blank cell and 0, 1, 2.
    has_blank_corner = start and widths[start - 1] >= median - 1 and not rows[start - 1][0].strip()
    return max(reversed(candidates), key=widths.__getitem__, default=start - has_blank_corner)


def _has_values(row: Row) -> bool:
    return any(
        _NUMBER.fullmatch(cell.strip()) or normalize_name(cell) in _VALUE_WORDS for cell in row
    )


def generate_column_names(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def get_first_filled_cell(row: Row) -> str:
    return next((cell for cell in row if cell.strip()), "")


def reject_records_above(
    names: Row, header_number: int, rows_above: Sequence[tuple[int, Row]], context: ReadContext
) -> None:
    """Raise if sorting moved a record above the header, where it would be skipped as a title.

    `rows_above` has the non-empty rows with their numbers. Sorting leaves no empty row among them.
    """
    for index, (number, cells) in enumerate(rows_above):
        if len(cells) != len(names):
            continue
        is_adjacent = header_number - number == len(rows_above) - index
        has_score, has_label = _detect_score_and_label(names, cells, context)
        if (has_score and has_label) or (is_adjacent and (has_score or has_label)):
            problem = f"Row {number} looks like a record, but is above the header."
            remedy = "Move it below the header or, if it is a title, delete it."
            raise build_error("record_above_header", problem, remedy)


def _detect_score_and_label(names: Row, cells: Row, context: ReadContext) -> tuple[bool, bool]:
    """Return whether `cells` has a valid score, and a valid label, in the columns `names`."""
    if any(n in context.ids and not cell.strip() for n, cell in zip(names, cells, strict=True)):
        return False, False
    scores, labels = _get_scores_and_labels(names, cells, context)
    has_score = any(map(_is_score, scores))
    if not _has_free_text_labels(context):
        return has_score, any(map(_is_label, labels))
    # Any text can be a class, but a title usually has one cell.
    has_several_cells = sum(bool(cell.strip()) for cell in cells) > 1
    is_score_valid = has_score or all(normalize_name(score) in BLANK_WORDS for score in scores)
    return has_score, any(labels) and has_several_cells and is_score_valid


def has_row_names(names: Row, rows: Sequence[Row], is_r_quoted: bool, context: ReadContext) -> bool:
    """Return whether the one extra cell in each of `rows` can only be a leading row name.

    R writes no column name for its row names, but an unnamed last column looks the same.
    """

    def count_valid_rows(offset: int) -> int:
        parts = (_get_scores_and_labels(names, row[offset:], context) for row in rows)
        return sum(
            all(map(_is_score, scores)) and (is_free_text or all(map(_is_label, labels)))
            for scores, labels in parts
        )

    is_free_text = _has_free_text_labels(context)
    unshifted_count = count_valid_rows(0)
    if 2 * unshifted_count < count_valid_rows(1):
        return True
    has_label_column = not is_free_text and any(name in context.labels for name in names)
    return is_r_quoted and not (has_label_column and unshifted_count)


def _get_scores_and_labels(names: Row, cells: Row, context: ReadContext) -> tuple[Row, Row]:
    named_cells = [(name, cell.strip()) for name, cell in zip(names, cells, strict=False)]
    return (
        [cell for name, cell in named_cells if name in context.scores],
        [cell for name, cell in named_cells if name in context.labels],
    )


def _has_free_text_labels(context: ReadContext) -> bool:
    """Return whether a label cell may contain something other than a word such as true or pass."""
    options = context.options
    label_option = options.get("correct") or options.get("wrong") or ""
    has_condition = len(list(iter_condition_splits(label_option))) > 1
    return has_condition or "expected" in options or bool(options["treat"])


def _is_score(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.lstrip("[(").partition(", ")[0]))


def _is_label(cell: str) -> bool:
    word = normalize_name(cell).removesuffix(".0").replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
    return word in BOOLEAN_WORDS or word in GRADE_WORDS


def is_empty_row_ambiguous(names: Row, context: ReadContext) -> bool:
    """Return whether a record with a blank score and label would be written as an empty row."""
    return "expected" not in context.options and all(
        name in context.scores or name in context.labels for name in names if name.strip()
    )


def is_empty_row_a_record(context: ReadContext) -> bool:
    return _EMPTY_ROW_MAPPING in map(normalize_name, context.options["treat"])


def build_empty_row_error(number: int) -> InvalidInput:
    return build_error(
        "empty_row",
        f"Row {number} is empty. With no id column, it may be a spacer or an unanswered record.",
        "Delete such rows or, if they are records, pass {}.",
        SuggestedOption("treat", _EMPTY_ROW_MAPPING),
    )
