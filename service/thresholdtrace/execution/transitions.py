"""Builds complete transitions: the engine's counts, an explanation and the id lists."""

from collections.abc import Collection, Iterable, Sequence

from thresholdtrace.engine.counting.selections import Selections
from thresholdtrace.engine.counting.transitions import (
    TransitionCounts,
    build_transition,
    count_transition,
)
from thresholdtrace.execution.context import RequestContext
from thresholdtrace.execution.id_lists import TOO_MANY_IDS, iter_id_lists, populate_id_lists
from thresholdtrace.messages.transitions import explain_transition
from thresholdtrace_schemas.columns import Records
from thresholdtrace_schemas.errors import ErrorDetail
from thresholdtrace_schemas.results import Transition
from thresholdtrace_schemas.types import UNLABELLED, Threshold

type IndexPairs = Sequence[tuple[int, int]]
"""The indices of each transition's start and end thresholds."""


def build_explained_transition(
    counts: TransitionCounts, start: Threshold, end: Threshold, records: Records
) -> Transition:
    group_names = records.group.values if records.group else None
    transition = build_transition(counts, start, end, group_names)
    has_unlabelled = counts.before[:, UNLABELLED].any() or counts.after[:, UNLABELLED].any()
    noun = "labelled answer" if has_unlabelled else "answer"
    transition["explanation"] = explain_transition(transition, noun)
    return transition


def check_transitions_size(
    context: RequestContext, thresholds: Sequence[Threshold], index_pairs: IndexPairs, field: str
) -> None:
    """Raise ResultTooLarge if the transitions for `index_pairs` would exceed a size limit."""
    context.check_result_size(len(index_pairs), "transitions")
    names = context.records.group.values if context.records.group else ()
    repeated_values = ((thresholds[start], thresholds[end], names) for start, end in index_pairs)
    context.check_repeated_size(repeated_values, field)


def trace_transitions(
    context: RequestContext,
    selections: Selections,
    index_pairs: IndexPairs,
    listed_parts: Iterable[Collection[str]],
    size_error: ErrorDetail = TOO_MANY_IDS,
) -> list[Transition]:
    """Return a transition for each of `index_pairs`, with id lists on its `listed_parts`."""
    records, thresholds = selections.records, selections.thresholds
    transitions = [
        build_explained_transition(
            count_transition(selections, start, end), thresholds[start], thresholds[end], records
        )
        for start, end in index_pairs
    ]
    id_lists = (
        id_list
        for transition, indices, parts in zip(transitions, index_pairs, listed_parts, strict=True)
        if parts
        for id_list in iter_id_lists(context, selections, transition, indices, parts)
    )
    populate_id_lists(id_lists, records.id, context.limits, size_error)
    return transitions
