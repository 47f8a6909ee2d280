"""`--save-threshold`: writes a certified threshold without replacing any other content."""

import re
from pathlib import Path
from typing import Any

from thresholdtrace.cli.output_files import write_atomically
from thresholdtrace.files import to_disk_file
from thresholdtrace.parsing.serialization import format_json
from thresholdtrace.parsing.threshold_yaml import format_threshold_yaml
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_value
from thresholdtrace_schemas.fields import ThresholdField
from thresholdtrace_schemas.types import DEFAULT_GROUP_KEY
lazy from thresholdtrace.project.value_reference import Document

THRESHOLD_EXTENSIONS = ".json", ".yaml", ".yml"

_FIELD = "save_threshold"
_QUOTED_TEXT = re.compile(rb""""(?:[^"\\]|\\.)*"|'[^']*'""")


def save_threshold(path: Path, result: Any) -> None:
    """Write the threshold of `result` if it passed. An unsuitable `path` is an error either way."""
    group_names = {group["group"] for group in result.get("groups", ())}
    if path.is_file() and not _contains_only_threshold(path, group_names):
        file_name = format_value(path.name)
        problem = f"{file_name} exists and contains more than a threshold, so it is not replaced."
        remedy = "Choose another name, and copy the threshold from there."
        raise InvalidInput(ErrorDetail("not_a_threshold", problem, remedy, path=(_FIELD,)))
    if result["passed"]:
        threshold, is_json = result["threshold"], path.suffix.lower() == ".json"
        text = format_json(threshold) if is_json else format_threshold_yaml(threshold) + "\n"
        write_atomically(path, text.encode(), _FIELD)


def _contains_only_threshold(path: Path, group_names: set[str | None]) -> bool:
    data = to_disk_file(path, _FIELD).read()
    if not data.strip():
        return True
    try:
        threshold = Document(path.name, data).load_value(ThresholdField())
    except InvalidInput:
        return False
    has_comment = re.search(rb"(^|\s)#", _QUOTED_TEXT.sub(b"", data))
    # Any mapping of numbers loads as a table, even {temperature: 0.7, max_tokens: 500}.
    is_table = isinstance(threshold, dict)
    return not has_comment and (
        not is_table or DEFAULT_GROUP_KEY in threshold or threshold.keys() <= group_names
    )
