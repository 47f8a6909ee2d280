"""Converts request schemas and result types to JSON Schema, for OpenAPI 3.1 and for editors."""

from typing import Any

import msgspec
from marshmallow import missing

from thresholdtrace_schemas.fields import (
    JsonSchema,
    List,
    Nested,
    StrictField,
    StrictSchema,
    ThresholdField,
)

_TABLE_ANNOTATIONS = {
    "description": "A threshold for each group. Null disables a group, and `default` applies to "
    "every group that is not listed.",
    "examples": [{"default": 0.8, "tr": 0.9, "fi": None}],
}


class Components:
    """A registry of named schemas. Requests forbid additional properties; results allow them."""

    def __init__(self, prefix: str = "#/components/schemas/") -> None:
        self.schemas: dict[str, JsonSchema] = {}
        self._prefix = prefix

    def add_request(self, schema: StrictSchema) -> JsonSchema:
        definition: JsonSchema = {
            "type": "object",
            "description": type(schema).__doc__,
            "required": [name for name, field in schema.fields.items() if field.required],
            "properties": {
                name: self.build_field_schema(field) for name, field in schema.fields.items()
            },
        }
        definition = {keyword: value for keyword, value in definition.items() if value}
        definition["additionalProperties"] = False
        return self.add_component(type(schema).__name__, definition)

    def add_result(self, result_type: Any) -> JsonSchema:
        (reference,), components = msgspec.json.schema_components(
            [result_type], ref_template=self._prefix + "{name}"
        )
        for name, definition in components.items():
            self.add_component(name, definition)
        return reference

    def add_component(self, name: str, definition: JsonSchema) -> JsonSchema:
        if self.schemas.setdefault(name, definition) != definition:
            raise ValueError(f"Two different schemas are named {name}.")
        return {"$ref": self._prefix + name}

    def build_field_schema(self, field: StrictField) -> JsonSchema:
        definition = (
            self.add_request(field.schema) if isinstance(field, Nested) else field.to_json_schema()
        )
        if isinstance(field, ThresholdField):
            number, table = definition["anyOf"]
            definition = {
                "anyOf": [number, self.add_component("ThresholdTable", table | _TABLE_ANNOTATIONS)]
            }
        if isinstance(field, List) and "type" in definition:
            definition["items"] = self.build_field_schema(field.inner)
        if field.allow_none and "type" in definition:
            definition["type"] = [definition["type"], "null"]
        elif field.allow_none and definition:
            definition = {"anyOf": [*definition.get("anyOf", [definition]), {"type": "null"}]}
        if field.description:
            definition["description"] = field.description
        if field.load_default not in (missing, None, ()):
            definition["default"] = field.load_default
        return definition
