"""Builds the project file's JSON Schema for editors, and prints it when run as a module."""

import json
import sys

from thresholdtrace.project.config_schema import (
    GATE_NAME,
    GATE_SCHEMA,
    PATH,
    PathList,
    PolicyOrPath,
    ThresholdOrPointer,
)
from thresholdtrace_schemas.fields import Choice, JsonSchema, StrictField, String, StringList
from thresholdtrace_schemas.json_schema import Components

_SCALAR = {"type": ["string", "number", "boolean"]}
"""Scalars are read as text, so a column may be named 1 or true."""


class _ProjectFileComponents(Components):
    def build_field_schema(self, field: StrictField) -> JsonSchema:
        schema = super().build_field_schema(field)
        if field not in GATE_SCHEMA.fields.values():
            return schema
        metadata: JsonSchema = {
            key: schema.pop(key) for key in ("description", "default") if key in schema
        }
        return {"anyOf": [*schema.get("anyOf", [schema]), *_list_extra_types(field)], **metadata}


def _list_extra_types(field: StrictField) -> list[JsonSchema]:
    """Return the types that `field` accepts only in a project file. Null removes a default."""
    schemas: list[JsonSchema] = []
    match field:
        case ThresholdOrPointer():
            entry = {"anyOf": [{"type": ["number", "null"]}, {"const": "off"}]}
            schemas = [PATH.to_json_schema(), {"type": "object", "additionalProperties": entry}]
        case PathList() | PolicyOrPath():
            schemas = [PATH.to_json_schema()]
        case StringList():
            schemas = [_SCALAR, {"type": "array", "items": _SCALAR}]
            schemas.append({"type": "object", "additionalProperties": _SCALAR})
        case String() if not isinstance(field, Choice):
            schemas = [_SCALAR]
    return [*schemas, {"type": "null"}]


def build_editor_schema() -> str:
    components = _ProjectFileComponents("#/definitions/")
    gate = components.add_request(GATE_SCHEMA)
    del components.schemas["Gate"]["required"]  # any of them may come from the defaults
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "thresholdtrace.yaml",
        "type": "object",
        "required": ["gates"],
        "properties": {
            "defaults": {"description": "Fields for each gate that lacks them.", "allOf": [gate]},
            "gates": {
                "description": "The gates, by name.",
                "type": "object",
                "minProperties": 1,
                "propertyNames": GATE_NAME.to_json_schema(),
                "additionalProperties": gate,
            },
        },
        "additionalProperties": False,
        "definitions": components.schemas,
    }
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    sys.stdout.write(build_editor_schema())
