"""Serializes thresholds and project files as lossless, human-editable JSON or YAML."""

import json

lazy import yaml  # it takes 20 ms to load


def format_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def format_yaml(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True).removesuffix("...\n")
