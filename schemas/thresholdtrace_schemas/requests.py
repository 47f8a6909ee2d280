"""The request fields that operations share, for JSON bodies, files and Python calls alike."""

from typing import Any, get_args

from marshmallow.validate import Range

from thresholdtrace_schemas.fields import Boolean, Choice, Float, StrictSchema
from thresholdtrace_schemas.records import RecordList
from thresholdtrace_schemas.types import ListIds, Rule, UnmatchedMode


def build_rule_field(rule_type: Any = Rule, description_suffix: str = "", **options: Any) -> Choice:
    description = f"A record is selected when `score RULE threshold`. {description_suffix}".strip()
    return Choice(get_args(rule_type), description, label="Answer when the score is", **options)


def build_list_ids_field(default: ListIds) -> Choice:
    return Choice(
        get_args(ListIds), "Which parts of a transition list their ids.", load_default=default
    )


def build_min_coverage_field() -> Float:
    description = "The minimum observed coverage for a threshold to be considered."
    return Float(description, validate=Range(0, 1), load_default=0.05, label="Least share answered")


def build_baseline_records_field(**options: Any) -> RecordList:
    description = "The answers of the baseline version, paired with `records` by id."
    return RecordList(description, label="Results of the version in use", **options)


def build_unmatched_field() -> Choice:
    return Choice(
        get_args(UnmatchedMode),
        "For an id that only one version has: reject the request (refuse), count it as unanswered, "
        "or drop it.",
        load_default="refuse",
        label="Ids that only one version has",
    )


class Request(StrictSchema):
    records = RecordList("The answers, each with its score and label.", label="Results")
    rule = build_rule_field(load_default=">=")
    audited_at_random = Boolean(
        "States that labels were sampled at one rate across all selected scores and groups. "
        "Without it, every selected record needs a label.",
        load_default=False,
        label="Only a random sample was labelled",
    )
