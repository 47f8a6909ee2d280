"""Writes a threshold as YAML that version 1.1 and 1.2 parsers read alike."""

from typing import Any

lazy import yaml


def format_threshold_yaml(threshold: Any, is_inline: bool = False) -> str:
    """Return a number, null or a table, with every key quoted and no final line break."""
    if not isinstance(threshold, dict):
        return _format_scalar(threshold)
    entries = [
        f"{_format_scalar(name)}: {_format_scalar(value)}" for name, value in threshold.items()
    ]
    return "{" + ", ".join(entries) + "}" if is_inline else "\n".join(entries)


def _format_scalar(value: object) -> str:
    style = '"' if isinstance(value, str) else None
    text = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=2**20)
    return text.removesuffix("...\n").rstrip("\n")
