"""Analyzes the change from a baseline to a candidate threshold or model version."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.counting.cumulative_counts import SELECTORS
from thresholdtrace.engine.counting.dataset import summarize_dataset
from thresholdtrace.engine.counting.selections import Selections
from thresholdtrace.engine.counting.thresholds import count_free_entries
from thresholdtrace.engine.counting.transitions import count_change
from thresholdtrace.execution.context import RequestContext
from thresholdtrace.execution.id_lists import LISTED_PARTS, iter_change_id_lists, populate_id_lists
from thresholdtrace.execution.pairing import Pairs, reject_pairs
from thresholdtrace.execution.selection import apply_thresholds, iter_threshold_notices
from thresholdtrace.execution.transitions import build_explained_transition, trace_transitions
from thresholdtrace_schemas.columns import Bools, Floats, Records
from thresholdtrace_schemas.ids import get_ids
from thresholdtrace_schemas.results import Notice, Transition, TwoVersions
from thresholdtrace_schemas.types import UNLABELLED, Rule


class ChangeAnalysis(NamedTuple):
    change: Change
    transition: Transition | None
    """None without a baseline."""
    version_selections: list[Selections]
    """One item per version, with the candidate last."""
    free_entry_count: int
    has_identical_versions: bool = False

    def iter_notices(self) -> Iterator[Notice]:
        *baselines, candidate = self.version_selections
        yield from iter_threshold_notices(candidate)
        for baseline in baselines:
            for notice in iter_threshold_notices(baseline):
                yield {**notice, "detail": f"In the baseline: {notice['detail']}"}


def analyze_threshold_change(context: RequestContext, uses_baseline: bool) -> ChangeAnalysis:
    """Analyze the change from `baseline_threshold`, if any, to `threshold` on one version."""
    records, request = context.records, context.request
    has_baseline = uses_baseline and request["baseline_threshold"] is not None
    fields = ["baseline_threshold", "threshold"] if has_baseline else ["threshold"]
    selections = apply_thresholds(context, {(field,): request[field] for field in fields})
    last_index = len(fields) - 1
    before, after = selections.get_states(0), selections.get_states(last_index)
    start, end = selections.cuts[:, 0], selections.cuts[:, last_index]
    may_remove, may_add = _compare_thresholds(context.rule, records, start, end)
    change = Change(records, before, after, may_remove, may_add, may_alter=False)
    transition = None
    if has_baseline:
        context.check_result_size(1, "transitions")
        listed_parts = [LISTED_PARTS[request["list_ids"]]]
        (transition,) = trace_transitions(context, selections, [(0, 1)], listed_parts)
    return ChangeAnalysis(change, transition, [selections], _count_free_entries(context, records))


def select_baseline(context: RequestContext, pairs: Pairs) -> Selections:
    threshold = context.request["baseline_threshold"]
    return apply_thresholds(context, {("baseline_threshold",): threshold}, pairs.baseline)


def analyze_version_change(
    context: RequestContext,
    pairs: Pairs,
    may_be_one_version: bool,
    baseline: Selections | None = None,
) -> ChangeAnalysis:
    """Analyze the change from the baseline at `baseline_threshold` to the candidate at `threshold`.

    If `may_be_one_version`, identical records are assumed to come from one model. Otherwise they
    are only a sample on which two models agree. `baseline` is `select_baseline`'s result, if known.
    """
    start, end = context.request["baseline_threshold"], context.request["threshold"]
    baseline = baseline or select_baseline(context, pairs)
    candidate = apply_thresholds(context, {("threshold",): end}, pairs.candidate)
    records, before, after = candidate.records, baseline.get_states(0), candidate.get_states(0)
    is_half_labelled = (np.maximum(before, after) == UNLABELLED) & (before != after)
    if pairs.skips_half_labelled:
        before[is_half_labelled] = after[is_half_labelled] = UNLABELLED
    else:
        reject_pairs(
            is_half_labelled,
            "are answered by both versions and labelled in only one",
            lambda rows: get_ids(records.id, rows),
            "Label both answers, or neither.",
        )
    has_same_scores = np.array_equal(baseline.records.score, records.score, equal_nan=True)
    is_identical = has_same_scores and np.array_equal(baseline.records.label, records.label)
    thresholds = baseline.cuts[:, 0], candidate.cuts[:, 0]
    may_remove, may_add = _compare_thresholds(context.rule, records, *thresholds)
    if may_alter := not (is_identical and may_be_one_version):
        # With different scores, any record of an enabled group can be removed or added.
        disabled, shape = SELECTORS[context.rule].disabled_threshold, may_remove.shape
        may_remove, may_add = (np.broadcast_to(values != disabled, shape) for values in thresholds)
    change = Change(records, before, after, may_remove, may_add, may_alter)
    context.check_result_size(1, "transitions", records)
    transition = build_explained_transition(count_change(change), start, end, records)
    populate_id_lists(iter_change_id_lists(context, change, transition), records.id, context.limits)
    free_entry_count = _count_free_entries(context, records)
    return ChangeAnalysis(change, transition, [baseline, candidate], free_entry_count, is_identical)


def summarize_versions(context: RequestContext, pairs: Pairs) -> TwoVersions:
    return {
        "unmatched": pairs.unmatched,
        "baseline_dataset": summarize_dataset(pairs.baseline.records),
        "baseline_source": context.sources.get("baseline_records"),
    }


def _compare_thresholds(rule: Rule, records: Records, start: Floats, end: Floats) -> list[Bools]:
    """Return two masks by group: where `end` is stricter than `start`, and where it is looser."""
    sign = SELECTORS[rule].loosening_sign
    group_count = len(records.group.values) if records.group else 1
    masks = sign * end < sign * start, sign * end > sign * start
    return [np.broadcast_to(mask, group_count) for mask in masks]


def _count_free_entries(context: RequestContext, records: Records) -> int:
    request, group_names = context.request, records.group.values if records.group else ()
    return count_free_entries(request["baseline_threshold"], request["threshold"], group_names)
