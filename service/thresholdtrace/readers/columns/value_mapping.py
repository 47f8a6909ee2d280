"""The option `treat`: rules that map cell text to a meaning, and override the built-in parsing."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from thresholdtrace.readers.columns import cells
from thresholdtrace.readers.columns.column import Column
from thresholdtrace.readers.names import normalize_name
from thresholdtrace.readers.raw_table import build_error, format_alternatives
from thresholdtrace.readers.series import to_text_series
from thresholdtrace_schemas.errors import SuggestedOption, format_expected, format_value
from thresholdtrace_schemas.file_options import SCORE_OPTIONS

CORRECT, WRONG, BLANK, LITERAL, ABSENT = "correct", "wrong", "blank", "literal", "absent"
"""The named meanings. Any other meaning is a number, as text. `TEXT=TEXT` means `LITERAL`."""
_VALUE_BY_MEANING = {CORRECT: "", WRONG: "", BLANK: "", LITERAL: None, ABSENT: "(absent)"}
"""The value that replaces a mapped cell in comparisons. None keeps the cell's own value."""

BOOLEAN_WORDS = {
    **dict.fromkeys(("true", "1", "1,0", "yes", "y", "doğru"), True),
    **dict.fromkeys(("false", "0", "0,0", "no", "n", "yanliş"), False),
}
GRADE_WORDS = {"correct": True, "pass": True, "incorrect": False, "wrong": False, "fail": False}

_MAX_SCOPE_SPLITS = 32


class Rule(NamedTuple):
    argument: str
    """The unparsed `[COLUMN:]TEXT=MEANING`."""
    scope: str | None
    """The normalized column name, or None for every score and label column."""
    text: str
    """Normalized by `_normalize_texts`."""
    meaning: str


class ValueMapping(NamedTuple):
    """The meanings for one column, by normalized text."""

    meanings: Mapping[str, str]
    treat_prefix: str = ""
    """`COLUMN:` if a rule that an error suggests must be scoped to this column."""

    def get_meanings(self, column: Column) -> pl.Series:
        """Return the meaning of each cell in `column`, or null if it has none."""
        if not self.meanings:
            return pl.Series(dtype=pl.String).clear(len(column.cells))
        meanings = dict(self.meanings)
        for word in () if column.is_editable else ("nan", "null"):  # how a typed null is displayed
            if meanings.get(word, LITERAL) != LITERAL:
                meanings.setdefault("", meanings[word])
        texts = _normalize_texts(column)
        return texts.replace_strict(meanings, default=None, return_dtype=pl.String)

    def parse_numbers(self, column: Column) -> NDArray[Any]:
        """Parse like `cells.parse_numbers`. A cell with a non-numeric meaning becomes NaN."""
        if not self.meanings:
            return cells.parse_numbers(column, self.treat_prefix)
        meanings = self.get_meanings(column).replace(LITERAL, None)
        unmapped = to_text_series(column.cells).set(meanings.is_not_null(), None)
        parsed = cells.parse_numbers(column.replace_cells(unmapped), self.treat_prefix)
        mapped = meanings.cast(pl.Float64, strict=False).to_numpy()
        return np.where(np.isnan(mapped), parsed, mapped)

    def map_values(
        self, column: Column, number_pattern: str = cells.NUMBER_PATTERN
    ) -> tuple[pl.Series, pl.Series]:
        """Return the normalized values of `column` with mapped cells replaced, and the meanings."""
        meanings = self.get_meanings(column)
        values = cells.normalize_values(column, number_pattern)
        cells.reject_error_values(column.replace_cells(values), meanings.is_null())
        if self.meanings:
            replacements = meanings.replace(_VALUE_BY_MEANING)
            values = replacements.zip_with(replacements.is_not_null(), values)
        return values, meanings


class ValueMappings:
    """The validated rules for `columns`, which has the score and label columns by option.

    If `is_shared`, a rule may be for a column that only the other version uses.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        columns: Mapping[str, Sequence[Column]],
        all_names: Sequence[str],
        is_shared: bool,
    ) -> None:
        self._scores = [column for option in SCORE_OPTIONS for column in columns.get(option, ())]
        self._labels = {key: columns[key][0] for key in columns if key not in SCORE_OPTIONS}
        self._columns = [*self._scores, *self._labels.values()]
        self._scopes = {normalize_name(column.name) for column in self._columns}
        self._rules = list(map(self._parse_rule, arguments))
        self._reject_conflicts()
        for rule in (rule for rule in self._rules if rule.scope is None):
            self._reject_ambiguous_scope(rule)
            if not is_shared:
                self._reject_invalid_scope(rule, all_names)

    def get_score_mapping(self, column: Column) -> ValueMapping:
        meanings = self.get_label_mapping(column).meanings
        label_only = CORRECT, WRONG, LITERAL, ABSENT
        usable = {text: meaning for text, meaning in meanings.items() if meaning not in label_only}
        return ValueMapping(usable, f"{column.name}:" if len(usable) < len(meanings) else "")

    def get_label_mapping(self, column: Column) -> ValueMapping:
        return ValueMapping(self._get_meanings(None) | self._get_meanings(column))

    def _get_meanings(self, column: Column | None) -> dict[str, str]:
        """Return the meanings that are scoped to `column`, or the unscoped ones if it is None."""
        scope = None if column is None else normalize_name(column.name)
        return {rule.text: rule.meaning for rule in self._rules if rule.scope == scope}

    def _parse_rule(self, argument: str) -> Rule:
        text, _, raw_meaning = argument.rpartition("=")
        splits = ((normalize_name(name), rest) for name, rest in _iter_scope_splits(text))
        scope, text = next((split for split in splits if split[0] in self._scopes), (None, text))
        text, meaning = _normalize_texts(cells.build_literal_column([text, raw_meaning]))
        if meaning == ABSENT and text != ABSENT:
            if "predicted" not in self._labels:
                problem = f"{format_value(argument)} applies only to a comparison of two columns."
                options = SuggestedOption("predicted"), SuggestedOption("expected")
                raise build_error("unused", problem, "Give {} and {}.", *options, field="treat")
        elif meaning not in (CORRECT, WRONG, BLANK) and not cells.is_number(meaning):
            if meaning != text or text in BOOLEAN_WORDS or text in GRADE_WORDS:
                expected = "correct, wrong, blank, absent, a number or, for a class name, itself"
                raise build_error(
                    "bad_value", format_expected(expected, raw_meaning), field="treat"
                )
            meaning = LITERAL
        label_names = [normalize_name(column.name) for column in self._labels.values()]
        if scope and scope not in label_names and meaning != BLANK and not cells.is_number(meaning):
            problem = f"{format_value(argument)} maps a score, which can only be a number or blank."
            raise build_error("bad_value", problem, field="treat")
        return Rule(argument, scope, text, meaning)

    def _reject_conflicts(self) -> None:
        first_rules: dict[tuple[str | None, str], Rule] = {}
        for rule in self._rules:
            first_rule = first_rules.setdefault((rule.scope, rule.text), rule)
            if first_rule.meaning != rule.meaning:
                problem = f"{format_value(first_rule.argument)} and {format_value(rule.argument)} "
                problem += "map the same text to two meanings."
                raise build_error("conflict", problem, "Remove one.", field="treat")

    def _reject_ambiguous_scope(self, rule: Rule) -> None:
        """Reject a `rule` such as `0=blank`, meant for scores, that would erase wrong labels."""
        is_blank = rule.text in cells.BLANK_WORDS
        if not (cells.is_number(rule.meaning) or (rule.meaning == BLANK and not is_blank)):
            return
        for option, label in self._labels.items():
            is_label = rule.text in BOOLEAN_WORDS or rule.text in GRADE_WORDS
            is_class = option == "expected" and cells.is_number(rule.text)
            if not (is_blank or is_label or is_class) or not self._matches_any(rule, [label]):
                continue
            if is_blank or rule.text in ("0", "1") or self._matches_any(rule, self._scores):
                names = self._scores[0].name, label.name
                options = [SuggestedOption("treat", f"{name}:{rule.argument}") for name in names]
                problem = f"{format_value(rule.argument)} would change both the score and "
                problem += f"{format_value(label.name)}."
                remedy = f"Specify the column: {format_alternatives(options)}."
                raise build_error("unclear_treat", problem, remedy, *options, field="treat")

    def _reject_invalid_scope(self, rule: Rule, all_names: Sequence[str]) -> None:
        """Reject a `rule` that has no effect because its column is misspelt or not mappable."""
        for name, rest in _iter_scope_splits(rule.argument.rpartition("=")[0]):
            if rest[:1].isspace() or self._matches_any(rule, self._columns):
                return
            unscoped = rule._replace(text=_normalize_texts(cells.build_literal_column([rest]))[0])
            is_new_text = all(other.text != unscoped.text for other in self._rules)
            is_column = normalize_name(name) in map(normalize_name, all_names)
            if is_column or (is_new_text and self._matches_any(unscoped, self._columns)):
                problem = f"{format_value(rule.argument)} is for {format_value(name)}, "
                problem += "which is not a score or label column."
                remedy = "Name a score or label column, or omit the column."
                raise build_error("unused", problem, remedy, field="treat")

    def _matches_any(self, rule: Rule, columns: Sequence[Column]) -> bool:
        """Return whether `rule` matches a cell in `columns` that no scoped rule overrides."""
        mapping = ValueMapping({rule.text: BLANK})
        return any(
            mapping.get_meanings(column.deduplicate_if_repetitive()).is_not_null().any()
            for column in columns
            if rule.text not in self._get_meanings(column) and not column.cells.dtype.is_nested()
        )


def _iter_scope_splits(text: str) -> Iterator[tuple[str, str]]:
    """Yield each split of `text` into COLUMN:TEXT."""
    for colon in islice(re.finditer(":", text), _MAX_SCOPE_SPLITS):
        yield text[: colon.start()], text[colon.end() :]


def _normalize_texts(column: Column) -> pl.Series:
    return cells.normalize_case(cells.normalize_values(column))
