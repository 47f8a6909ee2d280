"""Report blocks for one transition: the headline, counts, explanation, groups and ids."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from thresholdtrace.execution.id_truncation import MAX_REPORT_IDS, select_even_indices
from thresholdtrace.messages.formatting import format_count, format_percent, format_rates
from thresholdtrace.messages.transitions import describe_comparison, describe_unchanged_answers
from thresholdtrace.reports.builders.groups import build_group_blocks
from thresholdtrace.reports.document import (
    JSON_HINT,
    Block,
    DisplayLimits,
    IdBlock,
    IdList,
    Paragraph,
    Plot,
    SplitBar,
    Table,
)
from thresholdtrace.reports.formatting import (
    count_answered,
    format_coverage,
    format_rate_column,
    format_thresholds,
    has_threshold_table,
    has_unlabelled,
)
from thresholdtrace_schemas.results import Part, Result, Selection, Tally, Transition
from thresholdtrace_schemas.types import Id

_MAX_LABEL_LENGTH = 24


def get_moved_parts(transition: Transition) -> dict[str, Part]:
    parts = {"removed": transition["removed"], "added": transition["added"]}
    return {name: part for name, part in parts.items() if part["count"]}


def format_threshold_change(transition: Transition, arrow: str) -> str:
    return f" {arrow} ".join(format_thresholds(transition["before"], transition["after"]))


def format_headline(transition: Transition, display_limits: DisplayLimits) -> str:
    outcome = describe_outcome(transition, _describe_coverage_change(transition))
    return f"{format_threshold_change(transition, display_limits.arrow)}: {outcome}"


def describe_outcome(transition: Transition, coverage_clause: str) -> str:
    before, after, direction = transition["before"], transition["after"], transition["direction"]
    rate_before, rate_after = format_rates(before, after)
    if "." in rate_before and "." in rate_after:
        ((rate_before, rate_after),) = format_rate_column([before, after])
    if not after["count"]:
        # With audited records, a selection can have answers but no labels.
        noun = "labelled answers" if after["coverage"] else "answers"
        return f"no {noun}, so the error rate is {rate_after}"
    if not before["count"]:
        return f"the error rate goes from {rate_before} to {rate_after}"
    if direction == "unchanged":
        return f"{coverage_clause}, and the error rate stays at {rate_after}"
    return f"{coverage_clause}, and the error rate {direction} from {rate_before} to {rate_after}"


def _describe_coverage_change(transition: Transition) -> str:
    # Coverage, unlike the counts, includes unlabelled answers.
    change = transition["after"]["coverage"] / (transition["before"]["coverage"] or 1) - 1
    if not change:
        return "as many answers" if get_moved_parts(transition) else "the same answers"
    if change >= 2:
        return f"{change + 1:,.1f} times as many answers"
    percent = f"{abs(change):.0%}" if 0.01 <= abs(change) <= 0.99 else format_percent(abs(change))
    return f"{percent} {'more' if change > 0 else 'fewer'} answers"


def format_selection_labels(transition: Transition) -> tuple[str, str]:
    before, after = format_thresholds(transition["before"], transition["after"])
    if "fixed" in transition or max(len(before), len(after)) > _MAX_LABEL_LENGTH:
        return "before", "after"
    return f"at {before}", f"at {after}"


def build_blocks(
    transition: Transition, result: Result, display_limits: DisplayLimits, with_plot: bool = False
) -> list[Block]:
    before, after = transition["before"], transition["after"]
    before_label, after_label = format_selection_labels(transition)
    record_count = result["dataset"]["records"]
    moved = [
        (name, part, _count_moved_answers(transition, part, record_count))
        for name, part in get_moved_parts(transition).items()
    ]
    before_row = before_label, before, count_answered(before, record_count)
    after_row = after_label, after, count_answered(after, record_count)
    rises = [transition] if transition["direction"] == "rises" else []
    summary = None if display_limits.full_explanation else _summarize_reason(transition)
    return [
        SplitBar(transition),
        _build_tally_table("", [before_row, *moved, after_row]),
        Paragraph(summary or transition["explanation"]),
        *([Plot([before, after], rises)] if with_plot else []),
        *build_group_blocks(transition, result, display_limits),
        *_build_changed_ids(transition, display_limits.max_ids),
        *_build_moved_ids(moved, display_limits.max_ids),
    ]


def build_selection_table(
    title: str, selections: Sequence[tuple[str, Selection]], result: Result
) -> Table:
    record_count = result["dataset"]["records"]
    rows = [(name, point, count_answered(point, record_count)) for name, point in selections]
    return _build_tally_table(title, rows)


def _build_tally_table(title: str, rows: Sequence[tuple[str, Tally, int | None]]) -> Table:
    """Tabulate `rows` of (name, tally, answer count including unlabelled answers, if known)."""
    (error_rates,) = format_rate_column([tally for _, tally, _ in rows])
    tallies: list[Mapping[str, Any]] = [tally for _, tally, _ in rows]
    columns = {
        title: [name for name, _, _ in rows],
        "answered": ["" if count is None else f"{count:,}" for _, _, count in rows],
        "coverage": [format_coverage(t["coverage"]) if "coverage" in t else "" for t in tallies],
        "labelled": [f"{tally['count']:,}" for tally in tallies],
        "correct": [f"{tally['correct']:,}" for tally in tallies],
        "wrong": [f"{tally['wrong']:,}" for tally in tallies],
        "error": error_rates,
    }
    if columns["labelled"] == columns["answered"]:
        del columns["labelled"]
    return Table.from_columns(columns)


def _count_moved_answers(transition: Transition, part: Part, record_count: int) -> int | None:
    if not has_unlabelled(transition, record_count):
        return part["count"]
    if has_threshold_table(transition) or "fixed" in transition:
        return None
    # The selections are nested, so the difference of their sizes is the number moved.
    before, after = transition["before"], transition["after"]
    return abs(count_answered(after, record_count) - count_answered(before, record_count))


def _summarize_reason(transition: Transition) -> str | None:
    """Return a short explanation, or None if `transition` needs the full one."""
    moved, direction = get_moved_parts(transition), transition["direction"]
    if len(moved) != 1 or direction == "undefined" or transition["reason"] == "answers_changed":
        return None
    ((name, part),) = moved.items()
    verb = "left" if name == "removed" else "joined"
    return (
        f"The {name} answers were {describe_comparison(part, transition['before'])} "
        f"the set that they {verb}. {describe_unchanged_answers(transition)}"
    )


def _build_moved_ids(moved: list[tuple[str, Part, int | None]], max_ids: int) -> Iterator[IdBlock]:
    for name, part, answer_count in reversed(moved):  # added first: its wrong answers are new
        if "ids" in part:
            wrong_ids = set(part["wrong_ids"])
            correct_ids = [record_id for record_id in part["ids"] if record_id not in wrong_ids]
            categories = {
                "wrong": (part["wrong"], part["wrong_ids"]),
                "correct": (part["correct"], correct_ids),
            }
            size = format_count(part["count"], "labelled answer")
            if answer_count is not None:
                size = format_count(answer_count, "answer")
                if answer_count != part["count"]:
                    size += f", {part['count']:,} of them labelled"
            yield _build_id_block(f"{name.capitalize()}: {size}", categories, max_ids)


def _build_changed_ids(transition: Transition, max_ids: int) -> Iterator[IdBlock]:
    if transition["reason"] == "answers_changed" and "ids" in transition["broken"]:
        parts = {"newly wrong": transition["broken"], "fixed": transition["fixed"]}
        categories = {label: (part["count"], part["ids"]) for label, part in parts.items()}
        size = format_count(sum(part["count"] for part in parts.values()), "answer")
        yield _build_id_block(f"Changed: {size}", categories, max_ids)


def _build_id_block(
    title: str, categories: Mapping[str, tuple[int, Sequence[Id]]], max_ids: int
) -> IdBlock:
    id_lists = []
    for label, (count, ids) in categories.items():
        # Sample twice, so that a result already truncated to MAX_REPORT_IDS gives the same report.
        sample = [ids[index] for index in select_even_indices(len(ids), MAX_REPORT_IDS)]
        shown = [str(sample[index]) for index in select_even_indices(len(sample), max_ids)]
        id_lists += [IdList(f"{count:,} {label}", shown, len(shown) < len(ids))] if count else []
    note = f"At most {max_ids} ids of each kind, from all through the records. {JSON_HINT}"
    is_truncated = any(id_list.is_truncated for id_list in id_lists)
    return IdBlock(title, id_lists, note if is_truncated else "")
