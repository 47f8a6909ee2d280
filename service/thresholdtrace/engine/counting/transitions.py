"""What a change keeps, removes, adds and alters, and its effect on the error rate."""

from collections.abc import Sequence
from math import fsum
from typing import NamedTuple, cast

import numpy as np

from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.counting.selections import Selections
from thresholdtrace.engine.counting.thresholds import GroupNameList, get_group_thresholds
from thresholdtrace_schemas.columns import Integers
from thresholdtrace_schemas.results import Part, Reason, Selection, Step, Tally, Transition
from thresholdtrace_schemas.types import CORRECT, WITHHELD, WRONG, Direction, Threshold

LabelCounts = Sequence[int]
"""Wrong, correct and unlabelled records, as Python integers so that products cannot overflow."""


class TransitionCounts(NamedTuple):
    """A transition's counts by [group, label]. Ungrouped records form one group."""

    before: Integers
    after: Integers
    kept: Integers
    """By the labels after the change."""
    record_counts: Integers
    """By group only, as are `fixed` and `broken`."""
    fixed: Integers | None = None
    broken: Integers | None = None
    """None unless two versions are compared."""


class _ScopeCounts(NamedTuple):
    """`TransitionCounts` for one group, or summed over all groups."""

    before: LabelCounts
    after: LabelCounts
    kept: LabelCounts
    record_count: int
    fixed: int = 0
    broken: int = 0

    @property
    def removed(self) -> Tally:
        net_fixed = self.fixed - self.broken
        return build_tally(
            self.before[0] - self.kept[0] - net_fixed, self.before[1] - self.kept[1] + net_fixed
        )

    @property
    def added(self) -> Tally:
        return build_tally(self.after[0] - self.kept[0], self.after[1] - self.kept[1])


def count_transition(selections: Selections, start: int, end: int) -> TransitionCounts:
    before, after = selections.get_counts(start), selections.get_counts(end)
    # Within a group, one of the two selections contains the other.
    return TransitionCounts(before, after, np.minimum(before, after), selections.group_sizes)


def count_change(change: Change) -> TransitionCounts:
    table = change.contingency_table
    return TransitionCounts(
        before=table[:, :WITHHELD].sum(2),
        after=table[:, :, :WITHHELD].sum(1),
        kept=table[:, :WITHHELD, :WITHHELD].sum(1),
        record_counts=table.sum((1, 2)),
        fixed=table[:, WRONG, CORRECT],
        broken=table[:, CORRECT, WRONG],
    )


def build_tally(wrong: int, correct: int) -> Tally:
    count = wrong + correct
    rate = wrong / count if count else None
    return {"count": count, "correct": correct, "wrong": wrong, "error_rate": rate}


def build_selection(
    threshold: Threshold | None, counts: LabelCounts, record_count: int
) -> Selection:
    """Return a selection whose coverage includes unlabelled records and whose tally does not."""
    wrong, correct, unlabelled = counts
    coverage = (wrong + correct + unlabelled) / record_count
    return {"threshold": threshold, **build_tally(wrong, correct), "coverage": coverage}


def build_transition(
    counts: TransitionCounts, start: Threshold, end: Threshold, groups: GroupNameList | None
) -> Transition:
    """Return the transition from `start` to `end`, without id lists or an explanation.

    The effects apply in order: removal, altered answers, addition. An empty selection has no error
    rate, so the change is None; with nothing kept, so are these effects.
    """
    columns = [column for column in counts if column is not None]
    total = _ScopeCounts(*(column.sum(0).tolist() for column in columns))
    step, kept = _build_step(total, start, end), build_tally(*total.kept[:2])
    net_fixed = total.fixed - total.broken
    kept_before = build_tally(kept["wrong"] + net_fixed, kept["correct"] - net_fixed)
    transition: Transition = {
        "before": step["before"],
        "after": step["after"],
        "kept": cast(Part, kept),
        "removed": cast(Part, total.removed),
        "added": cast(Part, total.added),
        "error_rate_change": step["error_rate_change"],
        "direction": step["direction"],
        "reason": step["reason"],
        "removal_effect": _compute_rate_change(step["before"], kept_before),
        "addition_effect": _compute_rate_change(kept, step["after"]),
        "explanation": "",
    }
    has_two_versions = counts.fixed is not None
    if has_two_versions:
        transition["fixed"], transition["broken"] = {"count": total.fixed}, {"count": total.broken}
        transition["answer_effect"] = _compute_rate_change(kept_before, kept)
    if groups:
        scopes = map(_ScopeCounts, *(column.tolist() for column in columns), strict=True)
        starts, ends = get_group_thresholds(start, groups), get_group_thresholds(end, groups)
        transition["groups"] = [
            {
                "group": name,
                **_build_step(scope, before, after),
                "removed": scope.removed,
                "added": scope.added,
            }
            for name, scope, before, after in zip(groups, scopes, starts, ends, strict=True)
        ]
        effects = _compute_group_effects(transition, has_two_versions)
        transition["mix_effect"], transition["within_effect"] = effects
    return transition


def _compute_rate_change(before: Tally, after: Tally) -> float | None:
    numerator = after["wrong"] * before["count"] - before["wrong"] * after["count"]
    denominator = before["count"] * after["count"]
    return numerator / denominator if denominator else None


def _build_step(scope: _ScopeCounts, start: Threshold | None, end: Threshold | None) -> Step:
    before = build_selection(start, scope.before, scope.record_count)
    after = build_selection(end, scope.after, scope.record_count)
    change = _compute_rate_change(before, after)
    direction: Direction = "undefined"
    if change is not None:
        direction = "rises" if change > 0 else "falls" if change < 0 else "unchanged"
    return {
        "before": before,
        "after": after,
        "error_rate_change": change,
        "direction": direction,
        "reason": _determine_reason(scope, before["count"], after["count"], direction),
    }


# Removing k records, r of them wrong, from n with E wrong raises the rate exactly when r/k < E/n.
_REMOVAL_REASONS: dict[Direction, Reason] = {
    "rises": "removed_cleaner",
    "falls": "removed_dirtier",
    "unchanged": "removed_equal",
}
_ADDITION_REASONS: dict[Direction, Reason] = {
    "rises": "added_dirtier",
    "falls": "added_cleaner",
    "unchanged": "added_equal",
}


def _determine_reason(
    scope: _ScopeCounts, count_before: int, count_after: int, direction: Direction
) -> Reason:
    kept_count = scope.kept[0] + scope.kept[1]
    if not count_before:
        return "empty_before"
    if not count_after:
        return "empty_after"
    if scope.fixed or scope.broken:
        return "answers_changed"
    if count_before > kept_count:
        return "removed_and_added" if count_after > kept_count else _REMOVAL_REASONS[direction]
    return _ADDITION_REASONS[direction] if count_after > kept_count else "nothing_moved"


def _compute_group_effects(
    transition: Transition, has_two_versions: bool
) -> tuple[float | None, float | None]:
    """Split the rate change into a mix effect (group shares) and a within effect (group rates).

    The mix effect holds each group at a reference rate: that at its looser threshold or, between
    two versions, its baseline rate if that is defined.
    """
    if transition["error_rate_change"] is None:
        return None, None
    mix_terms, within_terms = [], []
    for group in transition["groups"]:
        before, after = group["before"], group["after"]
        share_before = before["count"] / transition["before"]["count"]
        share_after = after["count"] / transition["after"]["count"]
        use_before = before["count"] > 0 if has_two_versions else before["count"] >= after["count"]
        reference, other_share = (before, share_after) if use_before else (after, share_before)
        mix_terms.append((share_after - share_before) * (reference["error_rate"] or 0))
        within_terms.append(other_share * (group["error_rate_change"] or 0))
    return fsum(mix_terms) + 0.0, fsum(within_terms) + 0.0
