"""Applies a request's thresholds to its records, and validates one against the other."""

from collections.abc import Iterator, Mapping

import numpy as np

from thresholdtrace.engine.counting.curve import detect_reversed_scores
from thresholdtrace.engine.counting.dataset import detect_near_miss, detect_scale_mismatch
from thresholdtrace.engine.counting.selections import Selections
from thresholdtrace.engine.counting.thresholds import (
    find_absent_groups,
    normalize_group_names,
    to_table,
)
from thresholdtrace.engine.inference.label_sampling import detect_uneven_sampling
from thresholdtrace.execution.context import DatasetVersion, RequestContext
from thresholdtrace.messages import notices
from thresholdtrace.messages.formatting import format_list
from thresholdtrace_schemas.columns import Bools, Records
from thresholdtrace_schemas.errors import (
    MAX_ERROR_DETAILS,
    ErrorDetail,
    ErrorPath,
    InvalidInput,
    SuggestedOption,
    format_value,
)
from thresholdtrace_schemas.ids import get_ids
from thresholdtrace_schemas.results import Notice
from thresholdtrace_schemas.types import DEFAULT_GROUP_KEY, UNLABELLED, Threshold, ThresholdTable

RESERVED_GROUP_NAME_ERROR = ErrorDetail(
    "bad_table",
    'A group is named "default", which a threshold table reserves for all other groups.',
    "Rename that group.",
)


def apply_thresholds(
    context: RequestContext,
    thresholds: Mapping[ErrorPath, Threshold],
    version: DatasetVersion | None = None,
) -> Selections:
    """Apply `thresholds`, keyed by request path, and require labels on the selected records."""
    version = version or DatasetVersion(context.records)
    for path, threshold in thresholds.items():
        if isinstance(threshold, dict) and (detail := _validate_table(threshold, version.records)):
            raise InvalidInput(detail.prefix_path(*path))
    selections = Selections(version.records, context.rule, list(thresholds.values()))
    require_labels(context, version, selections.get_union_mask())
    return selections


def _validate_table(table: ThresholdTable, records: Records) -> ErrorDetail | None:
    """Return an error if `table` cannot be applied to the groups of `records`."""
    if not records.group:
        table_keys = format_list([format_value(name) for name in table])
        problem = f"The threshold is a table with entries {table_keys}, but no record has a group."
        remedy = "Give each record a {}, or use a single number."
        return ErrorDetail("no_groups", problem, remedy, SuggestedOption("group"))
    if DEFAULT_GROUP_KEY in records.group.values:
        return RESERVED_GROUP_NAME_ERROR.prefix_path(DEFAULT_GROUP_KEY)
    if DEFAULT_GROUP_KEY in table:
        return None
    entries, names = to_table(table), records.group.values
    missing_groups = [
        "records with no group" if name is None else format_value(name)
        for name, key in zip(names, normalize_group_names(names), strict=True)
        if key not in entries
    ]
    if not missing_groups:
        return None
    problem = (
        f"The table has no entry for {format_list(missing_groups)}, and no {DEFAULT_GROUP_KEY}."
    )
    remedy = f"Add a {DEFAULT_GROUP_KEY}, which may be off, or an entry for each group."
    return ErrorDetail("no_default", problem, remedy)


def require_labels(
    context: RequestContext,
    version: DatasetVersion,
    is_selected: Bools,
    narrowing_option: SuggestedOption | None = None,
) -> None:
    """Reject unlabelled selected records, suggesting `narrowing_option` to select fewer."""
    if context.request["audited_at_random"]:
        return
    rows = (is_selected & (version.records.label == UNLABELLED)).nonzero()[0]
    if not len(rows):
        return
    reported_rows = rows[:MAX_ERROR_DETAILS]
    indices = reported_rows if version.rows is None else version.rows[reported_rows]
    ids = get_ids(version.records.id, reported_rows)
    remedy = "Label it or, only if the labelled records were drawn at random, set {}."
    options = [SuggestedOption("audited_at_random")]
    if narrowing_option:
        remedy += " If only the best scores have labels, give {} that select no others."
        options.append(narrowing_option)
    raise InvalidInput(
        ErrorDetail(
            "unlabelled",
            f"Record {format_value(record_id)} is selected but unlabelled ({len(rows):,} in all).",
            remedy,
            *options,
            path=(version.field, index, "correct"),
            count=len(rows),
        )
        for index, record_id in zip(indices.tolist(), ids, strict=True)
    )


def has_score(records: Records) -> Bools:
    return ~np.isnan(records.score)


def build_audit_notice(context: RequestContext, records: Records, mask: Bools) -> Notice | None:
    """Return a notice if the labelling rate varies significantly among the records in `mask`."""
    is_audit = context.request["audited_at_random"]
    if not is_audit or not (deviation := detect_uneven_sampling(records, context.rule, mask)):
        return None
    names = records.group.values if records.group else ()
    return notices.report_uneven_audit(deviation, names, "cluster" if records.cluster else "record")


def require_even_audit(context: RequestContext, records: Records, mask: Bools) -> None:
    if notice := build_audit_notice(context, records, mask):
        remedy = (
            "Bounds need labels sampled at one rate: label all, or sample again. If the rates "
            "differ by design, send only the labelled records, each with its whole-number weight "
            "as {} and in a {} of its own."
        )
        options = SuggestedOption("repeats"), SuggestedOption("cluster")
        detail = ErrorDetail("uneven_audit", notice["detail"], remedy, *options)
        raise InvalidInput(detail.prefix_path("audited_at_random"))


def iter_threshold_notices(selections: Selections) -> Iterator[Notice]:
    """Yield a notice for each indication that the thresholds or the rule are unintended."""
    records, rule = selections.records, selections.rule
    if near_miss := detect_near_miss(selections):
        yield notices.report_near_miss(near_miss)
    if mismatch := detect_scale_mismatch(selections):
        yield notices.report_scale_mismatch(mismatch)
    if absent_groups := find_absent_groups(records, selections.thresholds):
        yield notices.report_absent_groups(absent_groups)
    if notice := notices.report_reversed_scores(detect_reversed_scores(records, rule), rule):
        yield notice
