"""Deserializes the project file's YAML nodes."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import yaml
from marshmallow import ValidationError

from thresholdtrace.parsing.yaml_documents import convert_node, get_members
from thresholdtrace.project.config_schema import GATE_SCHEMA, ThresholdOrPointer
from thresholdtrace_schemas.errors import ErrorDetail, build_unknown_field_error, format_expected

UNSET = object()
"""An explicit `null`, which removes a default. An empty value does not, since it may be a typo."""


def parse_mapping(node: yaml.Node, description: str) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        problem = format_expected(f"a mapping of {description}", node.value)
        raise ErrorDetail("bad_value", problem).to_validation_error()
    pairs = get_members(node)
    if duplicates := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        detail = ErrorDetail("repeated", "This key is given twice.", "Remove one.")
        raise ValidationError(dict.fromkeys(duplicates, detail))
    return dict(pairs)


def load_gate_fields(node: yaml.Node) -> dict[str, Any]:
    return map_nodes(parse_mapping(node, "a gate's fields"), _load_field)


def map_nodes(
    nodes: Mapping[str, yaml.Node], load: Callable[[str, yaml.Node], Any]
) -> dict[str, Any]:
    """Return `load(key, node)` for each key, or raise one ValidationError with every error."""
    values, errors = {}, {}
    for key, node in nodes.items():
        try:
            values[key] = load(key, node)
        except ValidationError as error:
            errors[key] = error.messages
    if errors:
        raise ValidationError(errors)
    return values


def _load_field(key: str, node: yaml.Node) -> Any:
    if key not in GATE_SCHEMA.fields:
        raise build_unknown_field_error(key, GATE_SCHEMA.fields).to_validation_error()
    field = GATE_SCHEMA.fields[key]
    match node, field:
        case yaml.ScalarNode(style=None, value="null" | "~"), _:
            return UNSET
        case yaml.ScalarNode(), ThresholdOrPointer() if "#" in node.value:
            value = node.value  # FILE#POINTER is not parsed as a table, even if it contains =
        case _:
            value = convert_node(field, node)
    return field.deserialize(value)
