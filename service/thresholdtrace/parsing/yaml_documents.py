"""Parses small YAML and JSON documents: policies, threshold tables and project files.

Each YAML scalar is parsed by the type of its field, because PyYAML resolves 1e-3 to a string and
the language code `no` to false.
"""

import re
from functools import lru_cache
from typing import Any

import yaml

from thresholdtrace.parsing.json_text import InvalidJson, mark_duplicate_keys, parse_json
from thresholdtrace.parsing.scalars import parse_scalar, parse_table_entry
from thresholdtrace_schemas.errors import ErrorDetail
from thresholdtrace_schemas.fields import (
    List,
    Nested,
    StrictField,
    String,
    StringList,
    ThresholdField,
)

_STRING_FIELD = String()
_MERGE_TAG = "tag:yaml.org,2002:merge"


class _Loader(yaml.BaseLoader):
    """A loader whose only implicit tag is that of the merge key."""


_Loader.add_implicit_resolver(_MERGE_TAG, re.compile("<<$"), ["<"])


def decode_document(field: StrictField, data: bytes) -> Any:
    try:
        return parse_json(data)
    except InvalidJson:
        return convert_node(field, compose_yaml(data))


def compose_yaml(data: bytes) -> yaml.Node:
    try:
        root: yaml.Node | None = yaml.compose(data, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        location = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = f"Expected one YAML or JSON document; parsing failed{location}."
        raise ErrorDetail("bad_document", problem).to_validation_error() from None
    if root is None:
        problem = "Expected YAML or JSON; this is empty."
        raise ErrorDetail("bad_document", problem).to_validation_error()
    return root


def get_members(node: yaml.MappingNode) -> list[tuple[str, yaml.Node]]:
    return [(get_key_text(key), value) for key, value in get_pairs(node)]


def get_key_text(key: yaml.Node) -> str:
    return key.value if isinstance(key, yaml.ScalarNode) else "?"


def get_pairs(node: yaml.MappingNode) -> list[tuple[yaml.Node, yaml.Node]]:
    """Return the pairs of `node`, then those merged by `<<`. Keep duplicates within one mapping."""
    pairs: list[tuple[yaml.Node, yaml.Node]] = []
    stack, visited, seen_keys = [node], set(), set()
    while stack:
        if (mapping := stack.pop()) not in visited:
            visited.add(mapping)
            new_pairs = [
                (key, value)
                for key, value in mapping.value
                if key.tag != _MERGE_TAG and get_key_text(key) not in seen_keys
            ]
            pairs += new_pairs
            seen_keys |= {get_key_text(key) for key, _ in new_pairs}
            stack += reversed(_get_merged_mappings(mapping))
    return pairs


def _get_merged_mappings(node: yaml.MappingNode) -> list[yaml.MappingNode]:
    merges = [(key, value) for key, value in node.value if key.tag == _MERGE_TAG]
    if not merges:
        return []
    key, value = merges[-1]
    mappings = value.value if isinstance(value, yaml.SequenceNode) else [value]
    if merges[1:] or not all(isinstance(mapping, yaml.MappingNode) for mapping in mappings):
        line = key.start_mark.line + 1
        problem = f"Expected one <<, with a mapping or a list of them; line {line} has another."
        raise ErrorDetail("bad_document", problem).to_validation_error()
    return mappings


def convert_node(field: StrictField, node: yaml.Node) -> Any:
    """Return the value of `node`, recursing only as deep as `field` to bound alias expansion."""
    match node, field:
        case yaml.MappingNode(), Nested():
            fields = field.schema.fields
            return mark_duplicate_keys(
                [(k, convert_node(fields.get(k, _STRING_FIELD), v)) for k, v in get_members(node)]
            )
        case yaml.MappingNode(), ThresholdField():
            entries = [(name, _convert_table_entry(value)) for name, value in get_members(node)]
            return mark_duplicate_keys(entries)
        case yaml.MappingNode(), StringList():
            return [
                f"{key}={value.value}" if isinstance(value, yaml.ScalarNode) else None
                for key, value in get_members(node)
            ]
        case yaml.MappingNode(), _:
            return {}
        case yaml.SequenceNode(), List():
            return [convert_node(field.inner, item) for item in node.value]
        case yaml.SequenceNode(), _:
            return _build_placeholder_list(len(node.value))
        case yaml.ScalarNode(style=None), _:
            return parse_scalar(field, node.value) if node.value else None
    return node.value


@lru_cache(64)
def _build_placeholder_list(length: int) -> tuple[None, ...]:
    """Return a list for a field to reject. It is shared, since aliases can repeat a long one."""
    return (None,) * length


def _convert_table_entry(node: yaml.Node) -> Any:
    """Convert `node`. An empty value may be a typo, so it stays "" and disables no group."""
    if isinstance(node, yaml.ScalarNode):
        return parse_table_entry(node.value)
    return convert_node(_STRING_FIELD, node)
