"""Builds the notices that a result reports about its records."""

from collections.abc import Iterator

from thresholdtrace.engine.counting.dataset import NearMiss, ScaleMismatch
from thresholdtrace.engine.counting.thresholds import GroupNameList
from thresholdtrace.engine.inference.label_sampling import LabelRateDeviation
from thresholdtrace.messages.formatting import (
    format_count,
    format_group_name,
    format_list,
    format_percents,
)
from thresholdtrace_schemas.results import Dataset, Notice
from thresholdtrace_schemas.types import Rule


def report_near_miss(miss: NearMiss) -> Notice:
    return Notice(
        code="near_threshold",
        detail=f"Left out by less than 32-bit rounding: {format_count(miss.record_count, 'record')}"
        f", such as the score {miss.score} at the threshold {miss.threshold}. Scores are compared "
        "exactly, so check that these are the values that the system compares.",
    )


def report_scale_mismatch(mismatch: ScaleMismatch) -> Notice:
    score_range = f"from {mismatch.min_score} to {mismatch.max_score}"
    location = f"{mismatch.thresholds} the scores, which run {score_range}"
    if mismatch.thresholds == "shares":
        location = f"from 0 to 1, but most scores are above 1: they run {score_range}"
    detail = f"Every threshold lies {location}. Are they on another scale?"
    return Notice(code="outside_scores", detail=detail)


def report_absent_groups(names: list[str]) -> Notice:
    return Notice(
        code="absent_group",
        detail=f"A table names {format_count(len(names), 'group')} that no scored record has: "
        f"{format_list(list(map(format_group_name, names)))}. Check the spelling and the case.",
    )


def report_similar_groups(names: list[str]) -> Notice | None:
    if not names:
        return None
    return Notice(
        code="similar_groups",
        detail="These count as separate groups, but differ only in case or outer spaces: "
        f"{format_list(list(map(format_group_name, sorted(names, key=str.casefold))), 6)}.",
    )


def report_identical_versions() -> Notice:
    return Notice(
        code="identical_versions",
        detail="Both versions have the same score and label for every id. Check that the baseline "
        "is the other version's file.",
    )


def report_missing_values(dataset: Dataset) -> Iterator[Notice]:
    if dataset["unscored"]:
        records = format_count(dataset["unscored"], "record")
        effect = "never selected, but counted in coverage's denominator"
        yield Notice(code="unscored", detail=f"No score on {records}: {effect}.")
    if dataset["unlabelled"]:
        records = format_count(dataset["unlabelled"], "record")
        effect = "left out of tallies and id lists, but counted in coverage"
        yield Notice(code="unlabelled", detail=f"No label on {records}: {effect}.")


def report_reversed_scores(auroc: float | None, rule: Rule) -> Notice | None:
    if auroc is None:
        return None
    direction, opposite_rule = ("lower", "<=") if rule.startswith(">") else ("higher", ">=")
    return Notice(
        code="score_reversed",
        detail=f"Wrong records plainly outrank correct ones (AUROC {auroc:.2f}). If a {direction} "
        f"score is better, use the rule {opposite_rule}. Else check what the labels mean.",
    )


def report_uneven_audit(deviation: LabelRateDeviation, groups: GroupNameList, unit: str) -> Notice:
    """Return the notice for `deviation`, whose counts are of `unit`: "record" or "cluster"."""
    if deviation.scores is None:
        location = f"in group {format_group_name(groups[deviation.group or 0])}"
    else:
        low, high = deviation.scores
        location = f"at score {low}" if low == high else f"at scores from {low} to {high}"
    inside_rate, outside_rate = format_percents(
        deviation.labelled / deviation.selected,
        deviation.labelled_elsewhere / deviation.selected_elsewhere,
    )
    inside = f"{deviation.labelled:,} of {format_count(deviation.selected, f'selected {unit}')}"
    outside = f"{deviation.labelled_elsewhere:,} of {deviation.selected_elsewhere:,}"
    return Notice(
        code="uneven_audit",
        detail=f"Labels were not sampled at one rate: {location} they cover {inside} "
        f"({inside_rate}), and elsewhere {outside} ({outside_rate}).",
    )
