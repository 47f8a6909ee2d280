"""marshmallow's scalar fields, without type coercion."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from marshmallow import fields
from marshmallow.validate import OneOf, Range, Regexp, Validator

from thresholdtrace_schemas.errors import format_value
from thresholdtrace_schemas.fields.base import JsonSchema, StrictField


def to_python_scalar(value: Any) -> Any:
    """Convert a NumPy scalar `value`, a float via its shortest decimal form: 0.7 stays 0.7."""
    if isinstance(value, np.floating):
        return float(str(value))
    return value.item() if isinstance(value, np.generic) else value


def is_valid_string(value: object) -> bool:
    """Return whether `value` is a string without lone surrogates."""
    return isinstance(value, str) and value.encode(errors="replace").decode() == value


class Float(StrictField, fields.Float):
    json_type = "number"
    metavar = "NUMBER"
    expected = "a finite number"

    def __init__(self, description: str = "", *, validate: Any = None, **options: Any) -> None:
        self._range = Range()
        if isinstance(validate, Range):
            self._range, validate = validate, None
        super().__init__(description, validate=validate, allow_nan=True, **options)
        if bounds := self._list_bounds():
            self.expected += ", " + " and ".join(f"{text} {bound:,}" for _, text, bound in bounds)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        value = to_python_scalar(value)
        number = self._validated(value) if isinstance(value, float | int) else math.nan
        if not math.isfinite(number):
            raise self.build_error(value)
        self._run_validator(self._range, number, value)
        return number

    def to_json_schema(self) -> JsonSchema:
        bounds = {keyword: bound for keyword, _, bound in self._list_bounds()}
        return super().to_json_schema() | bounds

    def _list_bounds(self) -> list[tuple[str, str, float]]:
        """Return the JSON Schema keyword, the message text and the value of each `Range` bound."""
        limits = self._range
        lower = ("minimum", "at least") if limits.min_inclusive else ("exclusiveMinimum", "above")
        upper = ("maximum", "at most") if limits.max_inclusive else ("exclusiveMaximum", "below")
        bounds = (*lower, limits.min), (*upper, limits.max)
        return [bound for bound in bounds if bound[2] is not None]


class Integer(Float):
    """As in JSON Schema, 2.0 is an integer. marshmallow's would reject that, or accept 1.9."""

    json_type = "integer"
    expected = "a whole number"

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if not (number := super()._deserialize(value, *args, **kwargs)).is_integer():
            raise self.build_error(value)
        return int(number)


class Boolean(StrictField, fields.Boolean):
    expected = "true or false"
    json_type = "boolean"

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(value, bool | np.bool_):
            raise self.build_error(to_python_scalar(value))
        return bool(value)


class String(StrictField, fields.String):
    expected = "text"
    json_type = "string"

    def __init__(
        self, description: str = "", *, pattern: tuple[str, str] | None = None, **options: Any
    ):
        """Accept only strings that fully match `pattern`, a (regex, description) pair, if given."""
        self._regex, self.expected = pattern or ("", self.expected)
        self._validator: Validator | None = pattern and Regexp(rf"(?:{self._regex})\Z")
        super().__init__(description, **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_valid_string(value):
            raise self.build_error(value)
        if self._validator:
            self._run_validator(self._validator, value, value)
        return str(value)

    def to_json_schema(self) -> JsonSchema:
        return super().to_json_schema() | ({"pattern": f"^{self._regex}$"} if self._regex else {})


class Choice(String):
    def __init__(self, choices: Sequence[str], description: str = "", **options: Any) -> None:
        metavar = "{" + ",".join(choices) + "}"
        super().__init__(description, metavar=metavar, **options)
        self._validator = OneOf(choices)
        self.choices, self.expected = choices, "one of " + ", ".join(map(format_value, choices))

    def to_json_schema(self) -> JsonSchema:
        return super().to_json_schema() | {"enum": list(self.choices)}


class Raw(StrictField, fields.Raw):
    def to_json_schema(self) -> JsonSchema:
        return {}
