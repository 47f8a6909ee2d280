"""Report blocks for the groups in one transition."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from thresholdtrace.messages.formatting import (
    format_count,
    format_percent,
    format_percentage_points,
)
from thresholdtrace.reports.builders.footer import get_group_heading
from thresholdtrace.reports.document import (
    Block,
    DisplayLimits,
    Paragraph,
    Table,
    describe_truncation,
)
from thresholdtrace.reports.formatting import (
    format_coverage,
    format_group_label,
    format_rate_column,
    format_thresholds,
    has_threshold_table,
    has_unlabelled,
)
from thresholdtrace_schemas.results import GroupTransition, Result, Selection, Transition

_OPPOSITE_DIRECTIONS = {
    "rises": ["falls"],
    "falls": ["rises"],
    "unchanged": ["rises", "falls"],
    "undefined": [],
}


def build_group_blocks(
    transition: Transition, result: Result, display_limits: DisplayLimits
) -> Iterator[Block]:
    groups, has_table = transition.get("groups", []), has_threshold_table(transition)
    if not (changed := [group for group in groups if _has_changed(group, has_table)]):
        return
    within_effect, mix_effect = transition["within_effect"], transition["mix_effect"]
    if within_effect is not None and mix_effect is not None and len(groups) > 1:
        yield Paragraph(_describe_effects(within_effect, mix_effect))
    shown = _select_most_affected(changed, transition, display_limits.max_groups)
    is_audited = has_unlabelled(transition, result["dataset"]["records"])
    pairs = [(group["before"], group["after"]) for group in shown]
    arrow = f" {display_limits.arrow} "

    def format_pairs(format_selection: Callable[[Selection], str]) -> list[str]:
        return [arrow.join(map(format_selection, pair)) for pair in pairs]

    columns = {}
    if has_table:
        columns["threshold"] = [arrow.join(format_thresholds(*pair)) for pair in pairs]
    if is_audited:
        columns["coverage"] = format_pairs(lambda selection: format_coverage(selection["coverage"]))
    columns["labelled" if is_audited else "answered"] = format_pairs("{0[count]:,}".format)
    for part in ("removed", "added"):
        if transition[part]["count"]:
            columns[part] = [f"{group[part]['count']:,}" for group in shown]
    columns["wrong"] = format_pairs("{0[wrong]:,}".format)
    columns["error"] = list(map(arrow.join, format_rate_column(*pairs)))
    if any(notes := [", ".join(_iter_notes(group, transition)) for group in shown]):
        columns["note"] = notes
    names = [format_group_label(group["group"]) for group in shown]
    table = Table.from_columns(columns, (get_group_heading(result), names))
    yield table._replace(transitions=shown)
    yield from describe_truncation(len(shown), len(changed), "groups, the worst hit first")
    if unchanged_count := len(groups) - len(changed):
        verb = "is" if unchanged_count == 1 else "are"
        yield Paragraph(f"{format_count(unchanged_count, 'group')} {verb} unchanged.")


def _has_changed(group: GroupTransition, has_table: bool) -> bool:
    return (
        _count_moved(group) != 0
        or group["before"]["coverage"] != group["after"]["coverage"]
        or group["reason"] == "answers_changed"
        or (has_table and group["before"]["threshold"] != group["after"]["threshold"])
    )


def _select_most_affected(
    groups: Sequence[GroupTransition], transition: Transition, max_groups: int
) -> list[GroupTransition]:
    """Select round-robin by rate increase, answers moved, opposition to the total, and loss."""

    def get_increase(group: GroupTransition) -> float:
        return group["error_rate_change"] or 0

    def measure_opposition(group: GroupTransition) -> tuple[bool, float]:
        is_opposite = group["direction"] in _OPPOSITE_DIRECTIONS[transition["direction"]]
        return is_opposite, abs(get_increase(group))

    keys = get_increase, _count_moved, measure_opposition, _compute_coverage_loss
    rankings = (sorted(groups, key=key, reverse=True)[:max_groups] for key in keys)
    selected = {group["group"]: group for group in chain.from_iterable(zip(*rankings, strict=True))}
    return sorted(list(selected.values())[:max_groups], key=get_increase, reverse=True)


def _count_moved(group: GroupTransition) -> int:
    return group["removed"]["count"] + group["added"]["count"]


def _compute_coverage_loss(group: GroupTransition) -> float:
    coverage_before = group["before"]["coverage"]
    return 1 - group["after"]["coverage"] / coverage_before if coverage_before else 0


def _iter_notes(group: GroupTransition, transition: Transition) -> Iterator[str]:
    if "fixed" in transition and group["direction"] == "rises":
        yield "got worse"
    elif group["direction"] in _OPPOSITE_DIRECTIONS[transition["direction"]]:
        yield "against total"
    if _compute_coverage_loss(group) > 0.5:
        yield f"loses {'most' if group['after']['coverage'] else 'all'} answers"


def _describe_effects(within_effect: float, mix_effect: float) -> str:
    def describe_effect(effect: float, if_positive: str, if_negative: str) -> str:
        magnitude = format_percentage_points(format_percent(abs(effect)))
        return f"{if_positive if effect > 0 else if_negative} {magnitude}"

    within = describe_effect(within_effect, "rose", "fell") if within_effect else "did not move"
    shift = describe_effect(mix_effect, "harder groups added", "easier groups took off")
    between = f"the shift towards {shift}" if mix_effect else "their changed shares added nothing"
    return f"Within groups the rate {within}; {between}."
