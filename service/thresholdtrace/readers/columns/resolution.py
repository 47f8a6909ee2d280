"""Resolves the file options to column names. An ambiguous name is an error, never a guess."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from thresholdtrace.readers.names import (
    Options,
    find_column_indices,
    format_names,
    get_default_names,
    get_named_columns,
    infer_label_option,
    iter_condition_splits,
    normalize_name,
)
from thresholdtrace.readers.raw_table import SAMPLE_COLUMNS, build_error, format_alternatives
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption, format_value
from thresholdtrace_schemas.file_options import CLASS_OPTIONS, GROUND_TRUTH_OPTIONS, SCORE_OPTIONS
from thresholdtrace_schemas.record_fields import RECORD_FIELDS

_CONDITION_OPTIONS = ("correct", "wrong", "where")
_ANSWER_OPTIONS = (*SCORE_OPTIONS, "predicted", *GROUND_TRUTH_OPTIONS)


class ColumnReference(NamedTuple):
    """A column name, with an optional condition on the column."""

    name: str
    operator: str = ""
    value: str = ""

    def __str__(self) -> str:
        return "".join(self)


ResolvedColumns = dict[str, list[ColumnReference]]
"""The columns of each option in use."""


def resolve_columns(
    options: Options, names: Sequence[str], label_names: Sequence[str] | None = None
) -> tuple[ResolvedColumns, list[ErrorDetail]]:
    """Resolve `options` against the records' `names` and the labels file's `label_names`."""
    score_option = next((key for key in SCORE_OPTIONS if get_named_columns(options, key)), "score")
    label_option = next((key for key in GROUND_TRUTH_OPTIONS if key in options), "correct")
    label_only_names = [name for name in label_names or () if not find_column_indices(name, names)]
    names_by_option = {
        label_option: names if label_names is None else label_names,
        "where": [*names, *label_only_names],
    }
    resolved: ResolvedColumns = {}
    details: list[ErrorDetail] = []
    for option in (score_option, "predicted", label_option, "id", *RECORD_FIELDS, "where"):
        try:
            if references := resolve_option(options, option, names_by_option.get(option, names)):
                resolved[option] = references
        except InvalidInput as error:
            details += error.details
    if not options["id"] and "id" in resolved and resolved["id"] == resolved.get("cluster"):
        del resolved["id"]  # the id of a conversation does not identify its turns
    in_records = resolved if label_names is None else resolved | {label_option: []}
    return resolved, details or _find_reused_column(in_records)


def resolve_option(options: Options, option: str, names: Sequence[str]) -> list[ColumnReference]:
    if texts := get_named_columns(options, option):
        return [_parse_reference(option, text, names) for text in texts]
    return _resolve_default(options, option, names)


def format_resolved_columns(resolved: ResolvedColumns) -> dict[str, str | list[str]]:
    return {
        option: list(map(str, columns)) if option in ("id", *CLASS_OPTIONS) else str(columns[0])
        for option, columns in resolved.items()
        if option != "where"
    }


def _parse_reference(option: str, text: str, names: Sequence[str]) -> ColumnReference:
    """Parse `text` with the longest match in `names`, since a name may contain an operator."""
    splits = list(iter_condition_splits(text)) if option in _CONDITION_OPTIONS else [(text, "", "")]
    for name, operator, value in sorted(splits, key=lambda split: -len(split[0])):
        indices = find_column_indices(name, names)
        if len(indices) > 1:
            problem = f"{len(indices)} columns are named {format_value(name)}."
            raise build_error("ambiguous_column", problem, "Rename one.", field=option)
        if indices:
            return ColumnReference(names[indices[0]], operator, value.strip())
    name, operator, value = splits[:2][-1]
    name_by_key = {normalize_name(other)[:100]: other for other in names[:SAMPLE_COLUMNS]}
    suggestions = [
        SuggestedOption(option, name_by_key[key] + operator + value)
        for key in get_close_matches(normalize_name(name)[:100], name_by_key, 1, 0.75)
        # "incorrect" is a close match for "correct", and would invert every label.
        if infer_label_option(key) == infer_label_option(name)
    ]
    problem = f"No column is named {format_value(name)}."
    remedy = "Did you mean {}?" if suggestions else ""
    raise build_error("missing_column", problem, remedy, *suggestions, field=option)


def _resolve_default(options: Options, option: str, names: Sequence[str]) -> list[ColumnReference]:
    defaults = get_default_names(options, option)
    matches = [name for name in names if normalize_name(name) in defaults] if defaults else []
    if len(matches) > 1:
        problem = f"The columns {format_names(matches, 5)} could each be the {option}."
        if len(set(matches)) < len(matches):
            raise build_error("ambiguous_column", problem, "Rename one.", field=option)
        suggestions = [SuggestedOption(option, name) for name in matches[:5]]
        remedy = f"Name one: {format_alternatives(suggestions)}."
        raise build_error("ambiguous_column", problem, remedy, *suggestions, field=option)
    if not matches and option in ("score", "correct"):
        problem = f"No column is named {' or '.join(defaults)}."
        if not defaults:
            problem = f"The default {option} columns are ignored, and no other is named."
        raise build_error("missing_column", problem, field=option)
    return list(map(ColumnReference, matches))


def _find_reused_column(resolved: ResolvedColumns) -> list[ErrorDetail]:
    """Find a column that is compared with itself or is its own label, and so is always correct."""
    option_by_name: dict[str, str] = {}
    for option in _ANSWER_OPTIONS:
        for name, operator, _ in resolved.get(option, ()):
            if name in option_by_name and not operator:
                problem = f"The column {format_value(name)} is named twice."
                options = SuggestedOption(option_by_name[name]), SuggestedOption(option)
                remedy = "Use different columns for {} and {}."
                return [ErrorDetail("conflict", problem, remedy, *options, path=(option,))]
            option_by_name[name] = option
    return []
