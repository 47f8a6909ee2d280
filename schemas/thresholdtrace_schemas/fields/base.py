"""Base classes of the fields and schemas. Their errors are `ErrorDetail`s instead of strings."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields

from thresholdtrace_schemas.errors import (
    MAX_ERROR_DETAILS,
    ErrorDetail,
    InvalidInput,
    build_unknown_field_error,
    flatten_errors,
    format_expected,
)

JsonSchema = dict[str, Any]


class StrictField(fields.Field[Any]):
    """Base of every field. It does no type coercion.

    A field is required unless it has a `load_default`. `description` appears in every interface,
    `label` in the workbench, and `metavar` in `--help`.
    """

    expected = "a value"
    metavar = "TEXT"
    json_type: ClassVar[str]

    def __init__(
        self, description: str = "", *args: Any, label: str = "", metavar: str = "", **options: Any
    ) -> None:
        options.setdefault("required", "load_default" not in options)
        super().__init__(*args, **options)
        self.description, self.label, self.metavar = description, label, metavar or self.metavar

    def make_error(self, key: str, **kwargs: Any) -> ValidationError:
        if key == "required":
            problem = f"Required: expected {self.expected}."
            return ErrorDetail("required", problem).to_validation_error()
        return self.build_error(None if key == "null" else kwargs.get("input"))

    def build_error(self, value: object) -> ValidationError:
        return ErrorDetail("bad_value", format_expected(self.expected, value)).to_validation_error()

    def _run_validator(self, validator: Callable[[Any], Any], loaded: Any, value: Any) -> None:
        """Run `validator` on `loaded`. On failure, report `self.expected` and the input `value`."""
        try:
            validator(loaded)
        except ValidationError:
            raise self.build_error(value) from None

    def to_json_schema(self) -> JsonSchema:
        return {"type": self.json_type}


class StrictSchema(Schema):
    """Base of every schema. It reports non-object input and unknown fields as `ErrorDetail`s."""

    fields: dict[str, StrictField]  # type: ignore[assignment]

    def handle_error(self, error: ValidationError, data: Any, **kwargs: Any) -> None:
        if not isinstance(data, Mapping):
            raise ErrorDetail("bad_value", format_expected("an object", data)).to_validation_error()
        messages = error.normalized_messages()
        unknown_keys = islice((key for key in data if key not in self.fields), MAX_ERROR_DETAILS)
        raise ValidationError(
            {key: build_unknown_field_error(key, self.fields) for key in unknown_keys}
            | {key: messages[key] for key in (*self.fields, "_schema") if key in messages}
        )

    def load_request(self, data: Any, **options: Any) -> Any:
        """Load `data` as a top-level request, raising `InvalidInput` if validation fails."""
        try:
            return self.load(data, **options)
        except ValidationError as error:
            raise InvalidInput(flatten_errors(error.messages)) from None


class Nested(StrictField, fields.Nested):
    expected = "an object"
    metavar = "PATH"
    schema: StrictSchema

    def __init__(self, schema: type[StrictSchema], description: str = "", **options: Any) -> None:
        super().__init__(description, schema, **options)


def load_entries(field: StrictField, entries: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Return the values of `entries` loaded by `field`. Stop after `MAX_ERROR_DETAILS` errors."""
    loaded, messages = {}, {}
    for key, value in entries:
        try:
            loaded[key] = field.deserialize(value)
        except ValidationError as error:
            messages[key] = error.messages
            if len(messages) == MAX_ERROR_DETAILS:
                break
    if messages:
        raise ValidationError(messages)
    return loaded
