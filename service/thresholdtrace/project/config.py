"""Loads a project file. Each gate is validated separately, so an invalid one hides no other."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import yaml
from marshmallow import ValidationError

from thresholdtrace.messages.formatting import format_list
from thresholdtrace.operations import gate
from thresholdtrace.project.config_nodes import UNSET, load_gate_fields, map_nodes, parse_mapping
from thresholdtrace.project.config_schema import BASE, GATE_NAME, GATE_SCHEMA, merge_options
from thresholdtrace.project.file_sources import FileTree
from thresholdtrace.project.portability import list_portability_edits
from thresholdtrace.project.value_reference import Document, parse_value_reference
from thresholdtrace_schemas.errors import (
    ErrorDetail,
    InvalidInput,
    build_unknown_field_error,
    flatten_errors,
    format_value,
)
from thresholdtrace_schemas.file_options import BASELINE_OPTIONS
from thresholdtrace_schemas.types import Threshold

_SECTIONS = "defaults", "gates"


class LocatedError(InvalidInput):
    """Each detail names its file and line, and its path points into the project file."""


class GateDefinition:
    """One gate, as the project file in `tree` defines it."""

    def __init__(
        self,
        name: str,
        node: yaml.Node,
        defaults: Mapping[str, Any],
        document: Document,
        file_name: str,
        tree: FileTree,
    ) -> None:
        self.name, self.tree, self._file_name = name, tree, file_name
        self._node, self._defaults, self._document = node, defaults, document
        self._node_fields: dict[str, Any] | None = None
        self._references: dict[str, tuple[Document, list[str]]] = {}

    @cached_property
    def declared_fields(self) -> dict[str, Any]:
        """The gate's fields merged with the file's `defaults`. Required ones may be missing."""
        with self.locate_errors():
            self._node_fields = load_gate_fields(self._node)
        merged = merge_options(self._defaults, self._node_fields)
        return {name: value for name, value in merged.items() if value is not UNSET}

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The validated fields, with schema defaults and with a policy path resolved."""
        with self.locate_errors():
            loaded = GATE_SCHEMA.load(self.declared_fields)
            fields = {name: value for name, value in loaded.items() if value != ()}
            has_second_version = fields.keys() & {"baseline_records", *BASELINE_OPTIONS}
            is_paired_with_base = fields.get("baseline_records") == [BASE] or (
                fields["unmatched"] != "refuse" and not has_second_version
            )
            if fields["allow_resampling"] and is_paired_with_base:
                problem = (
                    "A fresh sample is not paired with the base's records, so `unmatched` and "
                    f"`baseline_records: {BASE}` cannot apply."
                )
                detail = ErrorDetail("conflict", problem, "Remove one.", path=("allow_resampling",))
                raise detail.to_validation_error()
        if isinstance(fields["policy"], str):
            fields["policy"] = self._read_reference("policy", fields["policy"], [], self.tree)
        return fields

    @property
    def has_inline_threshold(self) -> bool:
        return not isinstance(self.declared_fields.get("threshold"), str)

    def get_threshold(self, field: str = "threshold", tree: FileTree | None = None) -> Threshold:
        """Return the value of `field`, resolving a reference in `tree` (default: `self.tree`)."""
        fields = self.declared_fields if field in self.declared_fields else self.fields
        value: Threshold | str = fields[field]
        if not isinstance(value, str):
            return value
        with self.locate_errors(field):
            path, keys = parse_value_reference(value)
        threshold: Threshold = self._read_reference(field, path, keys, tree or self.tree)
        return threshold

    def list_portability_edits(self, tree: FileTree) -> list[str]:
        """Return the edits that make the threshold's file in `tree` portable between parsers."""
        if self.has_inline_threshold:
            return []
        path, keys = parse_value_reference(self.declared_fields["threshold"])
        if os.path.normpath(path) == self._file_name:
            return []
        return list_portability_edits(_read_document(tree, path, "threshold"), keys)

    @contextmanager
    def locate_errors(self, *path: str) -> Iterator[None]:
        """Add the file and line to errors in this gate or in a request that is built from it."""
        try:
            yield
        except ValidationError as error:
            details = flatten_errors(error.messages, path)
            raise LocatedError(map(self._locate_error, details)) from None
        except LocatedError:
            raise
        except InvalidInput as error:
            raise LocatedError(map(self._locate_error, error.details), error.columns) from None

    def _read_reference(self, field: str, path: str, keys: list[str], tree: FileTree) -> Any:
        self._references.pop(field, None)
        with self.locate_errors():
            document = _read_document(tree, path, field)
        try:
            value = document.load_value(gate.OPERATION.schema.fields[field], keys)
        except InvalidInput as error:
            details = (detail.replace(path=self._get_field_path(field)) for detail in error.details)
            raise LocatedError(details) from None
        self._references[field] = document, keys
        return value

    def _locate_error(self, detail: ErrorDetail) -> ErrorDetail:
        field, subpath = str(next(iter(detail.path), "")), detail.path[1:]
        field_path = self._get_field_path(field)
        if field in self._references:
            document, keys = self._references[field]
            located = document.locate_error(detail.replace(path=(*keys, *subpath)))
            return located.replace(path=field_path)
        if field.endswith("records"):  # the message already names the row
            subpath = ()
        return self._document.locate_error(detail.replace(path=(*field_path, *subpath)))

    def _get_field_path(self, field: str) -> tuple[str, ...]:
        if self._node_fields is not None and field in self._defaults.keys() - self._node_fields:
            return "defaults", field
        return ("gates", self.name) if field in ("", "base") else ("gates", self.name, field)


def read_project(tree: FileTree, file_name: str) -> dict[str, GateDefinition]:
    document = _read_document(tree, file_name, "config")
    try:
        with document.locate_errors():
            sections = parse_mapping(document.root, "gates and optional defaults")
            if unknown_keys := [key for key in sections if key not in _SECTIONS]:
                raise ValidationError(
                    {key: build_unknown_field_error(key, _SECTIONS) for key in unknown_keys}
                )
        with document.locate_errors("defaults"):
            defaults = load_gate_fields(sections["defaults"]) if "defaults" in sections else {}
        with document.locate_errors("gates"):
            gates_node = sections.get("gates")
            nodes = parse_mapping(gates_node, "names to gates") if gates_node else {}
            map_nodes(nodes, lambda name, _: GATE_NAME.deserialize(name))
    except InvalidInput as error:
        raise LocatedError(
            detail if detail.path and detail.path[0] in _SECTIONS else detail.replace(path=())
            for detail in error.details
        ) from None
    return {
        name: GateDefinition(name, node, defaults, document, file_name, tree)
        for name, node in nodes.items()
    }


def build_unknown_gate_error(name: str, gates: Mapping[str, object], field: str) -> ErrorDetail:
    gate_names = format_list(list(map(format_value, gates)), 20)
    problem = f"No gate is called {format_value(name)}. There are: {gate_names}."
    return ErrorDetail("unknown_gate", problem, path=(field,))


def _read_document(tree: FileTree, path: str, field: str) -> Document:
    return Document(tree.format_path(path), tree.get_file(path, field).read())
