"""Renders the workbench's forms from schema fields, and parses submissions with the same fields."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from marshmallow import ValidationError

from thresholdtrace.execution.context import Operation
from thresholdtrace.messages.formatting import format_exact_percent
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.parsing.numbers import parse_number_or_percentage
from thresholdtrace.web.errors import HttpError
from thresholdtrace.web.uploads import parse_upload
from thresholdtrace_schemas.errors import (
    ErrorDetail,
    InvalidInput,
    SuggestedOption,
    format_expected,
)
from thresholdtrace_schemas.fields import Boolean, Choice, Float, Nested, StrictField, StringList
from thresholdtrace_schemas.file_options import (
    BASELINE_PREFIX,
    FILE_OPTIONS,
    GROUND_TRUTH_OPTIONS,
    SCORE_OPTIONS,
    FileOptionField,
)
from thresholdtrace_schemas.policy import LimitSelection
from thresholdtrace_schemas.records import RecordList
from thresholdtrace_schemas.requests import Request

OPERATION_NAMES = sorted(
    (name for name, operation in OPERATIONS.items() if operation.workbench_rank),
    key=lambda name: OPERATIONS[name].workbench_rank or 0,
)
"""The operations that the workbench offers, in tab order."""

_COMMON_FIELDS = Request().fields | FILE_OPTIONS.fields
# Dragging a threshold over the records is a search, so `single_look` never applies.
_HIDDEN_FIELDS = ("single_look", "list_ids")
_MUTUALLY_EXCLUSIVE_OPTIONS = SCORE_OPTIONS, GROUND_TRUTH_OPTIONS, ("correct", "wrong", "predicted")
_CHOICE_LABELS = {
    ">=": "at or above the threshold",
    ">": "above the threshold",
    "<=": "at or below the threshold",
    "<": "below the threshold",
    "refuse": "are refused",
    "unanswered": "count as unanswered",
    "drop": "are dropped",
}


class Control(NamedTuple):
    widget: str
    """Selects the markup in controls.html."""
    label: str
    description: str
    datalist: str
    """The id of the <datalist> that suggests values, if any."""
    conflicting_fields: list[str]
    default: str
    choices: Mapping[str, str]


def render_page() -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    forms = {"reading": _build_controls(_COMMON_FIELDS)}
    for name in OPERATION_NAMES:
        fields = _flatten_fields(OPERATIONS[name])
        specific_fields = {key: fields[key] for key in fields if key not in _COMMON_FIELDS}
        forms[name] = _build_controls(specific_fields)
    return environment.get_template("page.html").render(forms=forms)


def parse_form(operation: Operation[Any], body: bytes, boundary: str | None) -> dict[str, Any]:
    """Return the request in `body`. Policy fields are separate parts, and a rate may be `5%`."""
    if boundary is None:
        raise HttpError(415, "Expected multipart/form-data, as the page sends it.")
    fields = _flatten_fields(operation)
    request = parse_upload(body, boundary, fields)
    for name, value in request.items():
        if isinstance(fields.get(name), Float):  # every Float field on the page is a rate
            request[name] = _parse_rate(name, value)
    for name, field in operation.fields.items():
        if isinstance(field, Nested):
            request[name] = {key: request.pop(key) for key in field.schema.fields if key in request}
    return request


def _parse_rate(name: str, value: float | str) -> float | str:
    """Return `value` as a fraction. Unparsable text is returned as is, for its field to reject."""
    if isinstance(value, str):
        with suppress(ValidationError):
            return parse_number_or_percentage(value)
    elif 1 < value <= 100:
        problem = format_expected("a percentage, or a share from 0 to 1", value)
        remedy, suggestion = "Did you mean {}?", SuggestedOption(name, f"{value:.12g}%")
        raise InvalidInput(ErrorDetail("bad_value", problem, remedy, suggestion, path=(name,)))
    return value


def _flatten_fields(operation: Operation[Any]) -> dict[str, StrictField]:
    fields: dict[str, StrictField] = {}
    for name, field in operation.fields.items():
        fields |= field.schema.fields if isinstance(field, Nested) else {name: field}
    return fields


def _build_controls(fields: Mapping[str, StrictField]) -> dict[str, Control]:
    visible_names = (name for name in fields if name not in _HIDDEN_FIELDS)
    return {name: _build_control(name, fields[name]) for name in visible_names}


def _build_control(name: str, field: StrictField) -> Control:
    widget, choices = "text", {}
    match field:
        case RecordList() | FileOptionField():
            widget = "files"
        case Boolean():
            widget = "checkbox"
        case Choice(choices=values):
            widget = "select"
            choices = {value: _CHOICE_LABELS.get(value, value) for value in values}
        case LimitSelection(inner=Choice(choices=limits)):
            widget, choices = "checkbox-group", {limit: _get_labels()[limit] for limit in limits}
        case StringList():
            widget = "text-list"
    is_file_option = name.removeprefix(BASELINE_PREFIX) in FILE_OPTIONS.fields
    is_baseline_option = is_file_option and name not in _COMMON_FIELDS
    option_sets = (options for options in _MUTUALLY_EXCLUSIVE_OPTIONS if name in options)
    conflicts = [option for options in option_sets for option in options if option != name]
    prefix = f"In place of `{conflicts[0]}`:" if conflicts else "Instead:"
    description = field.description.replace("Instead:", prefix).replace(" Repeatable.", "")
    default = field.load_default
    return Control(
        widget,
        label=f"{field.label}, in the version in use" if is_baseline_option else field.label,
        description="" if is_baseline_option else re.sub("`(.*?)`", _format_label, description),
        datalist="columns" if field.metavar == "COLUMN" else "sheets" if name == "sheet" else "",
        conflicting_fields=conflicts,
        default=format_exact_percent(default) if isinstance(default, float) else "",
        choices=choices,
    )


def _format_label(match: re.Match[str]) -> str:
    """Return the quoted form label of the field that `match` names, or the name if it has none."""
    return f"“{_get_labels()[match[1]]}”" if match[1] in _get_labels() else match[1]


@cache
def _get_labels() -> dict[str, str]:
    return {name: field.label for name, field in _flatten_fields(OPERATIONS["gate"]).items()}
