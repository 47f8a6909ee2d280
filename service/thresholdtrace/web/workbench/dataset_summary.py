"""Reads the uploaded files once, and returns all that the page needs until an option changes."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypedDict

import msgspec

from thresholdtrace.engine.counting.cumulative_counts import (
    SELECTORS,
    CumulativeCounts,
    compute_cumulative_counts,
    count_by_cell,
)
from thresholdtrace.engine.counting.curve import detect_reversed_auroc, iter_group_counts
from thresholdtrace.execution.context import Operation, RequestContext
from thresholdtrace.execution.executor import execute
from thresholdtrace.execution.limits import SizeLimits
from thresholdtrace.execution.selection import build_audit_notice, has_score
from thresholdtrace.messages.notices import report_reversed_scores
from thresholdtrace.reports.escape import escape
from thresholdtrace.reports.formatting import format_group_label
from thresholdtrace.web.errors import build_validation_error
from thresholdtrace.web.tasks import Outcome, Task
from thresholdtrace.web.workbench import charts
from thresholdtrace.web.workbench.form import parse_form
from thresholdtrace_schemas.columns import Records
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
from thresholdtrace_schemas.file_options import FILE_OPTIONS
from thresholdtrace_schemas.requests import Request
from thresholdtrace_schemas.results import Result
from thresholdtrace_schemas.size_limits import MAX_ITEMS
from thresholdtrace_schemas.types import Rule
lazy from thresholdtrace.readers import build_preview  # only the sandbox imports polars

_MAX_POINTS, _MAX_TOTAL_GROUP_POINTS = 200, 20_000
_LAYOUT_OPTIONS = ("labels", "records_at", "sheet", "encoding", "no_header")


class ScoreCounts(TypedDict):
    """Record counts by distinct score, for one group or, without groups, for all records."""

    name: str | None
    scores: list[float]
    """In ascending order."""
    counts: list[list[int]]
    """Indexed by [label, score]."""
    unscored: list[int]
    """Indexed by label."""


class GroupSummary(charts.Charts):
    name: str | None
    label: str
    record_count: int


class DatasetSummary(Result):
    scale: charts.Scale
    charts: charts.Charts
    groups: list[GroupSummary]
    score_counts: list[ScoreCounts]
    score_type: str


def handle_request(task: Task, body: bytes) -> tuple[bytes, Outcome]:
    request = parse_form(_OPERATION, body, task.boundary)
    del body
    preview = _try_build_preview(request, task.limits)
    try:
        summary = execute(_OPERATION, request, task.limits)
    except InvalidInput as error:
        http_error = build_validation_error(error)
        http_error.extensions["preview"] = preview  # the user needs its columns to fix the error
        raise http_error from None
    response_body = msgspec.json.encode({"preview": preview, "summary": summary})
    return response_body, Outcome(summary["dataset"]["records"], [], None)


def _try_build_preview(request: Mapping[str, Any], limits: SizeLimits) -> Any:
    # Incomplete options must not hide the columns that the user needs to complete them.
    for option_names in (FILE_OPTIONS.fields, _LAYOUT_OPTIONS):
        with suppress(InvalidInput):
            values = {name: request[name] for name in option_names if name in request}
            options, source = FILE_OPTIONS.load_request(values), request["records"].source
            return build_preview(source, options, max_bytes=limits.max_unpacked_bytes)
    return None


def _build_summary(context: RequestContext) -> DatasetSummary:
    records, rule = context.records, SELECTORS[context.rule].inclusive_rule
    _check_plottable(records)
    total_counts = compute_cumulative_counts(records, rule)
    names = records.group.values if records.group else []
    group_counts = list(iter_group_counts(records, rule))
    is_audit = context.request["audited_at_random"]
    scale = charts.compute_scale(total_counts, rule, is_audit)
    max_group_points = min(_MAX_POINTS, _MAX_TOTAL_GROUP_POINTS // max(len(names), 1))
    notices = (
        report_reversed_scores(detect_reversed_auroc(total_counts), rule),
        build_audit_notice(context, records, has_score(records)),
    )
    unscored_counts = _count_unscored(records)
    groups = zip(names or [None], group_counts or [total_counts], unscored_counts, strict=True)
    return {
        "scale": scale,
        "charts": charts.build_charts(total_counts, scale, context.rule, is_audit, _MAX_POINTS),
        "groups": [
            {
                "name": name,
                "label": escape(format_group_label(name)),
                "record_count": counts.record_count,
                **charts.build_charts(counts, scale, context.rule, is_audit, max_group_points),
            }
            for name, counts in zip(names, group_counts, strict=True)
        ],
        "score_counts": [_build_score_counts(*group, rule) for group in groups],
        "score_type": records.score_type.__name__,
        **context.build_common_result(notices),
    }


def _check_plottable(records: Records) -> None:
    if not has_score(records).any():
        problem, remedy = "No record has a score.", "Check the column in {}."
        option = SuggestedOption("score")
        raise InvalidInput(ErrorDetail("no_scores", problem, remedy, option, path=("score",)))
    if records.group and (group_count := len(records.group.values)) > MAX_ITEMS:
        problem = f"The page takes at most {MAX_ITEMS:,} groups; got {group_count:,}."
        remedy = "Name a column with fewer values, or use the command line."
        raise InvalidInput(ErrorDetail("too_large", problem, remedy, path=("group",)))


def _count_unscored(records: Records) -> list[list[int]]:
    """Return the number of records without a score, indexed by [group, label]."""
    mask, group_count = ~has_score(records), len(records.group.values) if records.group else 1
    cells = records.label[mask] + (3 * records.group.codes[mask] if records.group else 0)
    repeats = None if records.repeats is None else records.repeats[mask]
    counts: list[list[int]] = count_by_cell(cells, 3 * group_count, repeats).reshape(-1, 3).tolist()
    return counts


def _build_score_counts(
    name: str | None, counts: CumulativeCounts, unscored: list[int], rule: Rule
) -> ScoreCounts:
    ascending = slice(None, None, int(SELECTORS[rule].loosening_sign))
    return {
        "name": name,
        "scores": counts.thresholds[ascending].tolist(),
        "counts": charts.count_by_score(counts)[:, ascending].tolist(),
        "unscored": unscored,
    }


_OPERATION = Operation(
    name="survey",
    rank=0,
    schema=Request(),
    result=DatasetSummary,
    run=_build_summary,
    example={},
    usage="",
)
