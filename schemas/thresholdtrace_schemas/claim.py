"""The schema of a claim: a trace result from which fields may be omitted.

It is derived from the result types and validates only the type of each value, because an
impossible count or an unknown reason is a finding, not a malformed request.
"""

from contextlib import suppress
from typing import Any, get_args, get_type_hints

from marshmallow import post_load

from thresholdtrace_schemas import results
from thresholdtrace_schemas.errors import ErrorDetail
from thresholdtrace_schemas.fields import (
    Choice,
    Float,
    JsonSchema,
    List,
    Nested,
    Raw,
    StrictField,
    StrictSchema,
    String,
    ThresholdField,
)
from thresholdtrace_schemas.fields.columns import is_id
from thresholdtrace_schemas.size_limits import MAX_GROUP_TRANSITIONS, MAX_ITEMS
from thresholdtrace_schemas.types import Rule

_COMPARISON_FIELDS = {"fixed", "broken", "answer_effect"}
_UNCHECKED_FIELDS = ("source", "notices", "operation", "version", "request")


class _Number(Float):
    """Any finite number. An integer stays an `int` if a float represents it exactly."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        number = super()._deserialize(value, *args, **kwargs)
        return int(number) if type(value) is int and number == value else number


class _Id(StrictField):
    expected = "an id: a string or an integer"

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_id(value):
            raise self.build_error(value)
        return value

    def to_json_schema(self) -> JsonSchema:
        return {"type": ["string", "integer"]}


class _IdList(List):
    def __init__(self) -> None:
        super().__init__(_Id(), "In any order.", required=False)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        # Fast path for millions of ids: validate a list of only strings or only integers in bulk.
        if type(value) is list:
            with suppress(TypeError, UnicodeEncodeError):
                "".join(value).encode()
                return value
            if set(map(type, value)) == {int} and is_id(min(value)) and is_id(max(value)):
                return value
        return super()._deserialize(value, *args, **kwargs)


class _ClaimSchema(StrictSchema):
    @post_load(pass_original=True)
    def _restore_key_order(self, loaded: Any, original: Any, **_: Any) -> Any:
        """Order the keys as in `original`, so that findings follow the order of the claim."""
        return {key: loaded[key] for key in original}


def _build_schema(name: str, result_type: type, **overrides: StrictField) -> type[StrictSchema]:
    """Return a schema for `result_type`. Fields not in `overrides` are optional scalars."""
    fields: dict[str, Any] = {
        key: (_Number if {int, float} & {hint, *get_args(hint)} else String)(
            allow_none=True, required=False
        )
        for key, hint in get_type_hints(result_type).items()
        if key not in _COMPARISON_FIELDS
    }
    return _ClaimSchema.from_dict(fields | overrides, name=name)  # type: ignore[return-value]


_SELECTION = _build_schema("ClaimedSelection", results.Selection, threshold=ThresholdField())
_GROUP_SELECTION = _build_schema(
    "ClaimedGroupSelection", results.Selection, threshold=_Number(allow_none=True, required=False)
)
_TALLY = _build_schema("ClaimedTally", results.Tally)
_PART = _build_schema("ClaimedPart", results.Part, ids=_IdList(), wrong_ids=_IdList())
_GROUP = _build_schema(
    "ClaimedGroup",
    results.GroupTransition,
    group=String(allow_none=True),
    **{key: Nested(_GROUP_SELECTION, required=False) for key in ("before", "after")},
    **{key: Nested(_TALLY, required=False) for key in ("removed", "added")},
)
_TRANSITION = _build_schema(
    "ClaimedTransition",
    results.Transition,
    groups=List(Nested(_GROUP), max_length=MAX_GROUP_TRANSITIONS, required=False),
    **{key: Nested(_SELECTION) for key in ("before", "after")},
    **{key: Nested(_PART, required=False) for key in ("kept", "removed", "added")},
)
_CLAIM = _build_schema(
    "Claim",
    results.TraceResult,
    transitions=List(Nested(_TRANSITION), min_length=1, max_length=MAX_ITEMS),
    rule=Choice(get_args(Rule), required=False),
    dataset=Nested(_build_schema("ClaimedDataset", results.Dataset), required=False),
    **{name: Raw("Not checked.", allow_none=True, required=False) for name in _UNCHECKED_FIELDS},
)


class Claim(Nested):
    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(_CLAIM, description, **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        claim = super()._deserialize(value, *args, **kwargs)
        if not _has_verifiable_value(claim["transitions"]):
            problem = "The claim has nothing to check."
            remedy = "Add a count, rate, list, direction or reason besides the thresholds."
            raise ErrorDetail("empty_claim", problem, remedy).to_validation_error()
        return claim


def _has_verifiable_value(objects: list[dict[str, Any]]) -> bool:
    return any(
        _has_verifiable_value(value)
        if key == "groups"
        else not isinstance(value, dict) or _has_verifiable_value([value])
        for claimed in objects
        for key, value in claimed.items()
        if key not in ("threshold", "explanation", "group")
    )
