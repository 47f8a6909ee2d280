"""Schemas for a `check` request and for a gate: the fields of `gate`, with paths for files."""

from collections.abc import Mapping
from typing import Any, cast

from thresholdtrace.operations import gate
from thresholdtrace.parsing.numbers import parse_number
from thresholdtrace.project import DEFAULT_CONFIG
from thresholdtrace_schemas.fields import (
    Boolean,
    List,
    Nested,
    StrictField,
    StrictSchema,
    String,
    StringList,
    ThresholdField,
)
from thresholdtrace_schemas.file_options import LABEL_OPTIONS, SCORE_OPTIONS, FileOptionField
from thresholdtrace_schemas.policy import Policy
from thresholdtrace_schemas.records import RecordList

BASE = "base"
"""The `baseline_records` value that selects the gate's `records` at the base revision."""

GATE_NAME = String(
    pattern=(
        r"[^\x00-\x20\x7f-\x9f-][^\x00-\x1f\x7f-\x9f]{0,63}",
        "a gate's name: one line of at most 64 characters, with no leading -",
    )
)
_PATH_PATTERN = r"[^\x00-\x1f]{1,1000}", "a path"
PATH = String(pattern=_PATH_PATTERN)

_MUTUALLY_EXCLUSIVE_OPTIONS = {
    **dict.fromkeys(SCORE_OPTIONS, SCORE_OPTIONS),
    **dict.fromkeys(("correct", "wrong"), LABEL_OPTIONS),
    **dict.fromkeys(("predicted", "expected"), ("correct", "wrong")),
}


class PathList(List):
    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(PATH, description, min_length=1, **options)
        self.expected = "the path of a file or a directory, or a list of them"

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        return super()._deserialize([value] if isinstance(value, str) else value, *args, **kwargs)


class ThresholdOrPointer(ThresholdField):
    expected = "a number, a table of thresholds by group, or FILE#POINTER"

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        is_path = isinstance(value, str) and isinstance(parse_number(value), str)
        return PATH.deserialize(value) if is_path else super()._deserialize(value, *args, **kwargs)


class PolicyOrPath(Nested):
    expected = "a policy, or the path of one"

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        is_path = isinstance(value, str)
        return PATH.deserialize(value) if is_path else super()._deserialize(value, *args, **kwargs)


def _to_config_field(field: StrictField) -> StrictField:
    match field:
        case RecordList() if not field.required:
            suffix = f"Paths, or `{BASE}` for the records at the base revision."
            return PathList(f"{field.description} {suffix}", required=False)
        case RecordList() | FileOptionField():
            suffix = "A path, or a list of them."
            return PathList(f"{field.description} {suffix}", required=field.required)
        case ThresholdField():
            suffix = "A number, a table, or FILE#POINTER into YAML, JSON or TOML."
            return ThresholdOrPointer(f"{field.description} {suffix}", required=field.required)
        case Nested():
            return PolicyOrPath(Policy, f"{field.description} The policy itself, or its path.")
    return field


def _build_schema(name: str, fields: Mapping[str, StrictField]) -> StrictSchema:
    return cast(StrictSchema, StrictSchema.from_dict(dict(fields), name=name)())


_ALLOW_RESAMPLING = Boolean(
    "States that each change may bring a fresh sample of the same model. Its records are then not "
    "compared with the base's, so a new model version is not detected.",
    load_default=False,
)
GATE_SCHEMA = _build_schema(
    "Gate",
    {name: _to_config_field(field) for name, field in gate.OPERATION.fields.items()}
    | {"allow_resampling": _ALLOW_RESAMPLING},
)
CHECK_SCHEMA = _build_schema(
    "CheckRequest",
    {
        "names": StringList("The gates to run. Default: all."),
        "config": String(
            "The project file.", pattern=_PATH_PATTERN, load_default=DEFAULT_CONFIG, metavar="PATH"
        ),
        "base": String(
            "The revision in use, such as origin/main. Its gate definitions apply to the change.",
            allow_none=True,
            load_default=None,
            metavar="REVISION",
        ),
        "accept": StringList(
            "Apply the change's definition of this gate, or allow its deletion. Repeatable.",
            metavar="NAME",
        ),
    },
)


def merge_options(defaults: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `defaults | overrides`, without the defaults that an override excludes."""
    excluded = {other for name in overrides for other in _MUTUALLY_EXCLUSIVE_OPTIONS.get(name, ())}
    return {name: defaults[name] for name in defaults if name not in excluded} | dict(overrides)
