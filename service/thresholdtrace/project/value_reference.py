"""Resolves `FILE#POINTER` to a value and its line number in a YAML, JSON or TOML file.

The application loads the same file with its own parser, so any syntax that two parsers could read
differently is rejected.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import yaml
from marshmallow import ValidationError

from thresholdtrace.messages.formatting import format_list
from thresholdtrace.parsing.json_text import InvalidJson, parse_json
from thresholdtrace.parsing.yaml_documents import (
    compose_yaml,
    convert_node,
    get_key_text,
    get_pairs,
)
from thresholdtrace_schemas.errors import (
    DUPLICATE_KEY,
    ErrorDetail,
    InvalidInput,
    flatten_errors,
    format_expected,
    format_value,
)
from thresholdtrace_schemas.fields import StrictField

_PLAIN_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "map", "seq", "float")}
_OCTAL = re.compile(r"[-+]?0[0-9]+")


class Document:
    def __init__(self, name: str, data: bytes) -> None:
        self._name, self._data = name, data
        self.extension = name.lower().rpartition(".")[2]

    @cached_property
    def root(self) -> yaml.Node:
        return compose_yaml(self._data)

    def load_value(self, field: StrictField, keys: Sequence[str] = ()) -> Any:
        """Return the value at `keys`, deserialized by `field`."""
        with self.locate_errors():
            value = self._parse_data()
        for depth, key in enumerate(keys):
            with self.locate_errors(*keys[:depth]):
                value = _get_member(value, key)
        with self.locate_errors(*keys):
            if isinstance(value, yaml.Node):
                _require_unambiguous(value)
                value = convert_node(field, value)
            elif isinstance(value, dict):  # TOML has no null
                value = {key: None if entry == "off" else entry for key, entry in value.items()}
            return field.deserialize(value)

    @contextmanager
    def locate_errors(self, *keys: object) -> Iterator[None]:
        """Add the file and line to validation errors in the value at `keys`."""
        try:
            yield
        except ValidationError as error:
            details = flatten_errors(error.messages, keys)
            raise InvalidInput(map(self.locate_error, details)) from None

    def locate_error(self, detail: ErrorDetail) -> ErrorDetail:
        """Prefix `detail` with the file and the line of the deepest existing key in its path."""
        line = self._find_line(detail.path)
        location = _escape_text(self._name) + (f":{line}" if line else "")
        path = ".".join(_escape_text(str(key)) for key in detail.path)
        return detail.replace(problem=": ".join(filter(None, (location, path, detail.problem))))

    def _find_line(self, keys: Sequence[object]) -> int | None:
        line = None
        with suppress(ValidationError, LookupError):
            node = self.root
            for key in keys:
                key_node, node = get_children(node)[str(key)][-1]
                line = key_node.start_mark.line + 1
        return line

    def _parse_data(self) -> Any:
        if self.extension == "toml":
            try:
                return tomllib.loads(self._data.decode("utf-8-sig"))
            except (ValueError, RecursionError) as error:
                problem = f"Expected TOML; got {format_value(str(error), 200)}."
                raise ErrorDetail("bad_document", problem).to_validation_error() from None
        try:
            return parse_json(self._data)
        except InvalidJson as error:
            if self.extension == "json":
                problem = f"Expected JSON. {error}"
                raise ErrorDetail("bad_document", problem).to_validation_error() from None
        return self.root


def parse_value_reference(reference: str) -> tuple[str, list[str]]:
    """Split `FILE#POINTER` into a path and keys. `FILE` alone refers to the whole file."""
    path, _, pointer = reference.partition("#")
    if not path or not re.fullmatch(r"(/([^/~]|~[01])*)*", pointer):
        expected = "FILE#POINTER, such as config.yaml#/models/large/threshold"
        raise ErrorDetail("bad_pointer", format_expected(expected, reference)).to_validation_error()
    return path, [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]


def get_children(node: yaml.Node) -> dict[str, list[tuple[yaml.Node, yaml.Node]]]:
    """Return (key node, value node) pairs by key or index. A duplicate key has several."""
    if isinstance(node, yaml.SequenceNode):
        return {str(index): [(item, item)] for index, item in enumerate(node.value)}
    children: dict[str, list[tuple[yaml.Node, yaml.Node]]] = {}
    for key, value in get_pairs(node) if isinstance(node, yaml.MappingNode) else ():
        children.setdefault(get_key_text(key), []).append((key, value))
    return children


def _get_member(parent: Any, key: str) -> Any:
    if isinstance(parent, yaml.Node):
        children = get_children(parent)
        _require_no_tags(parent, *(node for pairs in children.values() for node, _ in pairs))
        parent = {
            name: DUPLICATE_KEY if pairs[1:] else pairs[0][1] for name, pairs in children.items()
        }
    elif isinstance(parent, list):
        parent = {str(index): item for index, item in enumerate(parent)}
    members = parent if isinstance(parent, dict) else {}
    if key not in members:
        hint = f" It has {format_list(list(map(format_value, members)), 10)}." if members else ""
        problem = f"The pointer finds no {format_value(key)} here.{hint}"
        raise ErrorDetail("bad_pointer", problem).to_validation_error()
    if members[key] is DUPLICATE_KEY:
        detail = ErrorDetail("repeated", "This key is given twice.", "Remove one.", path=(key,))
        raise detail.to_validation_error()
    return members[key]


def _require_unambiguous(node: yaml.Node) -> None:
    pairs = [pair for key_pairs in get_children(node).values() for pair in key_pairs]
    _require_no_tags(node, *(child for pair in pairs for child in pair))
    for value in (node, *(value for _, value in pairs)):
        if isinstance(value, yaml.ScalarNode) and _OCTAL.fullmatch(value.value):
            problem = f"Some parsers read {format_value(value.value)} as an octal number."
            raise ErrorDetail("bad_value", problem, "Remove the leading 0.").to_validation_error()


def _require_no_tags(*nodes: yaml.Node) -> None:
    if tagged := next((node for node in nodes if node.tag not in _PLAIN_TAGS), None):
        problem = f"Cannot interpret the tag {format_value(tagged.tag)}, which is parser-specific."
        raise ErrorDetail("bad_value", problem, "Use a literal value.").to_validation_error()


def _escape_text(text: str) -> str:
    return format_value(text[:200], 200)[1:-1]
