"""The options for reading records from files or a table."""

from copy import copy
from typing import Any, ClassVar

from marshmallow import validates_schema

from thresholdtrace_schemas.errors import ErrorDetail, SuggestedOption
from thresholdtrace_schemas.fields import Boolean, StrictField, StrictSchema, String, StringList
from thresholdtrace_schemas.fields.scalars import Raw
from thresholdtrace_schemas.record_fields import RECORD_FIELDS, SHARED_FIELDS


class FileOptionField(Raw):
    """An option whose value is a file or a table. Each interface opens the value itself."""

    metavar = "PATH"

    def to_json_schema(self) -> dict[str, Any]:
        return {"type": "string", "format": "binary"}


def _build_column_field(description: str, label: str) -> String:
    return String(description, required=False, label=label, metavar="COLUMN")


def _build_columns_field(description: str, label: str) -> StringList:
    return StringList(description, label=label, metavar="COLUMN")


class _ColumnOptions(StrictSchema):
    score = _build_column_field("The score column. Default: score or confidence.", "Score")
    probabilities = _build_columns_field(
        "Instead: one column per class, a column of lists, or a column with the probability of "
        "class 1.",
        "Class probabilities",
    )
    logits = _build_columns_field(
        "Instead: the same layouts, holding logits or log-probabilities.", "Class logits"
    )
    correct = _build_column_field(
        "A column where true means correct, or a condition such as grade>=4. "
        "Default: correct or is_correct.",
        "True means right",
    )
    wrong = _build_column_field(
        "Instead: a column or a condition where true means wrong.", "True means wrong"
    )
    predicted = _build_column_field(
        "Instead: a column of predictions, each correct when it equals `expected`.", "Predicted"
    )
    expected = _build_column_field("The column of true answers.", "Expected")
    id = _build_columns_field(
        "The id column; repeat it to join several with /. Default: id, else the position.", "Id"
    )

    class Meta:
        include: ClassVar = {
            name: _build_column_field(
                f"{field.option_description} Default: {name}, if any.", field.option_label
            )
            for name, field in RECORD_FIELDS.items()
        }


class FileOptions(_ColumnOptions):
    ignore_columns = _build_columns_field(
        "A column not to use as the default for the field of the same name. Repeatable.",
        "Columns to ignore",
    )
    score_is_confidence = Boolean(
        "States that `score` is confidence in `predicted`, although it separates the two "
        "predicted classes as the probability of one class would.",
        load_default=False,
        label="The score is confidence in the prediction",
    )
    labels = FileOptionField(
        "A second file with the labels, joined on the id columns.",
        required=False,
        label="File of labels",
    )
    where = StringList(
        "Read only the rows that meet every condition, such as model=large or run>=3. Repeatable.",
        (r"[\s\S][^=<>]*[=<>][\s\S]*", "COLUMN=VALUE, or the same with !=, <, <=, > or >="),
        label="Only rows where",
        metavar="CONDITION",
    )
    treat = StringList(
        "How to read a cell: as correct, wrong, blank, absent, a number or itself. "
        "COLUMN:TEXT=MEANING applies to one column. Repeatable.",
        (r"[\s\S]*=[^=]+", "TEXT=MEANING, such as refused=wrong"),
        label="Read cells as",
        metavar="TEXT=MEANING",
    )
    records_at = String(
        "The dotted path of the list of records in a JSON document.",
        required=False,
        label="Path of the records in the JSON",
        metavar="NAME",
    )
    sheet = String(
        "A workbook's sheet. Default: the first visible one.",
        required=False,
        label="Sheet",
        metavar="NAME",
    )
    encoding = String(
        "The code page of text that is not Unicode, like cp1254.",
        required=False,
        label="Encoding",
        metavar="NAME",
    )
    no_header = Boolean(
        "The first row is data, and columns are named 1, 2, 3...",
        load_default=False,
        label="The first row is data",
    )

    @validates_schema
    def _validate_exclusive_options(self, options: dict[str, Any], **_: Any) -> None:
        for exclusive_names in (SCORE_OPTIONS, GROUND_TRUTH_OPTIONS):
            names = [name for name in exclusive_names if options.get(name, ()) not in ((), [])]
            if len(names) > 1:
                problem = "These options are mutually exclusive."
                remedy = "Give either {} or {}, not both."
                detail = ErrorDetail("conflict", problem, remedy, *map(SuggestedOption, names[:2]))
                raise detail.prefix_path(names[1]).to_validation_error()

    @validates_schema
    def _validate_comparison_columns(self, options: dict[str, Any], **_: Any) -> None:
        has_prediction = "predicted" in options or options["probabilities"] or options["logits"]
        for name, counterpart, has_counterpart in (
            ("predicted", "expected", "expected" in options),
            ("expected", "predicted", has_prediction),
        ):
            if name in options and not has_counterpart:
                remedy = "Name the column that {} is compared with."
                detail = ErrorDetail("required", "Required.", remedy, SuggestedOption(name))
                raise detail.prefix_path(counterpart).to_validation_error()

    @validates_schema
    def _validate_score_is_confidence(self, options: dict[str, Any], **_: Any) -> None:
        has_class_scores = any(options[name] for name in CLASS_OPTIONS)
        if options["score_is_confidence"] and (has_class_scores or "predicted" not in options):
            problem, remedy = "This option has no effect here.", "Use it only with {} and {}."
            suggested_options = SuggestedOption("score"), SuggestedOption("predicted")
            detail = ErrorDetail("unused", problem, remedy, *suggested_options)
            raise detail.prefix_path("score_is_confidence").to_validation_error()


CLASS_OPTIONS = ("probabilities", "logits")
SCORE_OPTIONS = ("score", *CLASS_OPTIONS)
GROUND_TRUTH_OPTIONS = ("correct", "wrong", "expected")
"""One of these is always in use, and a file of labels supplies it."""
LABEL_OPTIONS = ("correct", "wrong", "predicted", "expected")
FILE_OPTIONS = FileOptions()

BASELINE_PREFIX = "baseline_"
"""Prefix of the options that apply only to the baseline records."""


def _build_baseline_field(name: str) -> StrictField:
    field = copy(FILE_OPTIONS.fields[name])
    field.description = f"As `{name}`, for the baseline version."
    return field


BASELINE_OPTIONS = {
    BASELINE_PREFIX + name: _build_baseline_field(name)
    for name in (*SCORE_OPTIONS, *LABEL_OPTIONS, "labels", "where", *RECORD_FIELDS)
    if name not in SHARED_FIELDS
}
