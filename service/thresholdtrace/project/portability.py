"""Finds what YAML 1.1 and 1.2 parsers, or an application and `check`, would read differently."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import yaml
from marshmallow import ValidationError

from thresholdtrace.parsing.scalars import parse_scalar, parse_table_entry
from thresholdtrace.parsing.threshold_yaml import format_threshold_yaml
from thresholdtrace.project.value_reference import Document, get_children
from thresholdtrace_schemas.errors import ErrorDetail, format_value
from thresholdtrace_schemas.fields import ThresholdField

_PORTABLE_VALUE = re.compile(
    r"null|Null|NULL|~|[-+]?(0|[1-9][0-9]*)|([-+]?[0-9]+\.[0-9]*|\.[0-9]+)([eE][-+][0-9]+)?"
)
# What PyYAML's resolver misses: YAML 1.1's one-letter booleans, and the numbers of YAML 1.2.
_OTHER_NON_STRING = re.compile(
    r"[yYnN]|0o[0-7]+|[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
)
_RESOLVER = yaml.resolver.Resolver()


def list_portability_edits(document: Document, keys: Sequence[str]) -> list[str]:
    """Return one sentence for each edit that the valid threshold at `keys` needs."""
    if document.extension == "toml":
        return []
    with suppress(ValidationError):  # JSON that is indented with tabs is not YAML
        details = _find_unportable_scalars(document.root, keys, document.extension == "json")
        return [document.locate_error(detail).problem for detail in details]
    return []


def _find_unportable_scalars(
    node: yaml.Node, keys: Sequence[str], is_json: bool
) -> Iterator[ErrorDetail]:
    for depth, key in enumerate(keys, 1):
        key_node, child = get_children(node)[key][-1]
        if isinstance(node, yaml.MappingNode):
            yield from _check_key(key_node, keys[:depth])
        node = child
    if isinstance(node, yaml.ScalarNode):
        yield from _check_value(node, parse_scalar(ThresholdField(), node.value), keys, is_json)
    for name, ((key_node, value_node),) in get_children(node).items():
        yield from _check_key(key_node, (*keys, name))
        value = parse_table_entry(value_node.value)
        yield from _check_value(value_node, value, (*keys, name), is_json)


def _check_key(node: yaml.Node, path: Sequence[str]) -> Iterator[ErrorDetail]:
    if isinstance(node, yaml.ScalarNode) and node.style is None:
        tag = _RESOLVER.resolve(yaml.ScalarNode, node.value, (True, False))
        if tag != _RESOLVER.DEFAULT_SCALAR_TAG or _OTHER_NON_STRING.fullmatch(node.value):
            problem = f"Write the key in quotes, as {json.dumps(node.value)}."
            yield ErrorDetail("portable_threshold", problem, path=tuple(path))


def _check_value(
    node: yaml.Node, value: object, path: Sequence[str], is_json: bool
) -> Iterator[ErrorDetail]:
    is_plain = isinstance(node, yaml.ScalarNode) and node.style is None
    if not (is_plain and (is_json or _PORTABLE_VALUE.fullmatch(node.value))):
        source_text = node.value if is_plain else format_value(node.value)
        problem = f"Replace {source_text} with {format_threshold_yaml(value, is_inline=True)}."
        yield ErrorDetail("portable_threshold", problem, path=tuple(path))
