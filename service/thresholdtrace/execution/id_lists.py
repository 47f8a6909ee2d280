"""Adds record ids to the parts of a transition, within the size limits."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

import msgspec
import numpy as np

from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.counting.selections import Selections
from thresholdtrace.execution.context import RequestContext
from thresholdtrace.execution.id_truncation import MAX_REPORT_IDS, select_even_indices
from thresholdtrace.execution.limits import ResultTooLarge, SizeLimits
from thresholdtrace_schemas.columns import Integers, Labels
from thresholdtrace_schemas.errors import ErrorDetail, SuggestedOption
from thresholdtrace_schemas.ids import Ids, get_ids
from thresholdtrace_schemas.types import CORRECT, UNLABELLED, WITHHELD, WRONG, ListIds

LISTED_PARTS: dict[ListIds, tuple[str, ...]] = {
    "all": ("kept", "removed", "added"),
    "moved": ("removed", "added"),
    "none": (),
}
TOO_MANY_IDS = ErrorDetail(
    "too_large",
    "",
    "Set {} or {}, or use fewer thresholds.",
    SuggestedOption("list_ids", "moved"),
    SuggestedOption("list_ids", "none"),
    path=("list_ids",),
)


class IdList(NamedTuple):
    """The `rows` whose ids are to be stored in `part[key]`."""

    part: Any
    key: str
    rows: Integers


def iter_id_lists(
    context: RequestContext,
    selections: Selections,
    transition: Any,
    threshold_indices: tuple[int, int],
    part_names: Collection[str],
) -> Iterator[IdList]:
    """Yield the id lists of a `transition` between two thresholds of one version."""
    for name, bucket_range in selections.get_bucket_ranges(*threshold_indices).items():
        if name in part_names:
            part = transition[name]
            rows = selections.find_rows(bucket_range) if part["count"] else np.zeros(0, np.int64)
            yield from _build_id_lists(part, rows, selections.records.label, context.limits)


def iter_change_id_lists(
    context: RequestContext, change: Change, transition: Any
) -> Iterator[IdList]:
    """Yield the id lists of a `transition` between two versions."""
    if not (part_names := LISTED_PARTS[context.request["list_ids"]]):
        return
    before, after, limits = change.before, change.after, context.limits
    for name in part_names:
        labels, other = (before, after) if name == "removed" else (after, before)
        rows = np.flatnonzero((labels < UNLABELLED) & ((other == WITHHELD) != (name == "kept")))
        yield from _build_id_lists(transition[name], rows, labels, limits)
    for name, label_before, label_after in ("fixed", WRONG, CORRECT), ("broken", CORRECT, WRONG):
        rows = np.flatnonzero((before == label_before) & (after == label_after))
        yield IdList(transition[name], "ids", _sample_rows(rows) if limits.truncates_ids else rows)


def populate_id_lists(
    id_lists: Iterable[IdList],
    ids: Ids | None,
    limits: SizeLimits,
    size_error: ErrorDetail = TOO_MANY_IDS,
) -> None:
    """Store the ids of `id_lists`. `limits.max_listed_ids` is checked before any id is fetched."""

    def raise_too_large(maximum: int, unit: str) -> NoReturn:
        problem = f"Expected to list at most {maximum:,} {unit}; the result has more."
        raise ResultTooLarge(size_error.replace(problem=problem))

    pending_lists, id_count, byte_count = [], 0, 0
    for id_list in id_lists:
        pending_lists.append(id_list)
        id_count += len(id_list.rows)
        if limits.max_listed_ids and id_count > limits.max_listed_ids:
            raise_too_large(limits.max_listed_ids, "ids")
    max_id_bytes = 6 * ids.max_length + 3 if ids else 12  # in JSON, with every character escaped
    for part, key, rows in pending_lists:
        part[key] = get_ids(ids, rows) if len(rows) else []
        if limits.max_listed_bytes and id_count * max_id_bytes > limits.max_listed_bytes:
            byte_count += len(msgspec.json.encode(part[key]))
            if byte_count > limits.max_listed_bytes:
                raise_too_large(limits.max_listed_bytes, "bytes of ids")


def _build_id_lists(part: Any, rows: Integers, labels: Labels, limits: SizeLimits) -> list[IdList]:
    is_wrong = labels.take(rows) == WRONG
    wrong_rows = rows.compress(is_wrong)
    if limits.truncates_ids:
        wrong_rows = _sample_rows(wrong_rows)
        rows = np.union1d(wrong_rows, _sample_rows(rows.compress(~is_wrong)))
    return [IdList(part, "ids", rows), IdList(part, "wrong_ids", wrong_rows)]


def _sample_rows(rows: Integers) -> Integers:
    return rows[select_even_indices(len(rows), MAX_REPORT_IDS)]
