"""Certify a table that meets the limit in every group, with alpha divided among the groups."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from thresholdtrace.engine.certification import failure_analysis
from thresholdtrace.engine.certification.certificate import (
    TableCertificate,
    TableRequest,
    build_pass_certificate,
    build_table_request,
)
from thresholdtrace.engine.certification.sort_keys import get_groups
from thresholdtrace.engine.certification.tested_thresholds import (
    TestedThresholds,
    concatenate_selections,
    evaluate_thresholds,
)
from thresholdtrace.engine.counting.cumulative_counts import split_rows_by_group
from thresholdtrace.engine.inference import fixed_sample_test
from thresholdtrace.engine.inference.evidence import TestSettings
from thresholdtrace_schemas.columns import Records
from thresholdtrace_schemas.types import UNLABELLED, Rule

METHOD = "shared_risk"


def certify_per_group(
    records: Records,
    rule: Rule,
    *,
    max_error_rate: float,
    settings: TestSettings,
    min_coverage: float,
    candidates: Sequence[float] | None,
) -> TableCertificate:
    """Certify each group's loosest threshold that passes, or disable it. Ties are never split."""
    request = build_table_request(records, rule, max_error_rate, settings, min_coverage, candidates)
    test_count = count_testable_groups(request)
    groups = list(evaluate_groups(request, test_count))
    best = [group.select_loosest(group.passes) for group in groups]
    counts = concatenate_selections(best).sum_counts()
    min_label_count = request.compute_min_label_count(request.alpha / test_count)
    if counts.answered < request.min_answered:
        result = failure_analysis.build_inconclusive_certificate(METHOD, min_label_count, counts)
        return _analyze_failure(request, groups, result)
    thresholds = [group.thresholds[0] if len(group.thresholds) else np.nan for group in best]
    table = np.append(thresholds, np.nan)
    return build_pass_certificate(request, table, counts, METHOD, min_label_count)


def count_testable_groups(request: TableRequest) -> int:
    """Count the groups that share alpha: those large enough to pass with zero errors (Tarone)."""
    records = request.records
    is_usable = (records.label != UNLABELLED) & ~np.isnan(records.score)
    sizes = np.bincount(get_groups(records).codes, records.get_repeat_counts() * is_usable)

    def is_sufficient(count: int) -> bool:
        min_size = fixed_sample_test.compute_min_label_count(request.limit, request.alpha / count)
        return bool(np.count_nonzero(sizes >= min_size) <= count)

    return 1 + bisect_left(range(1, len(sizes)), True, key=is_sufficient)


def evaluate_groups(request: TableRequest, test_count: int) -> Iterator[TestedThresholds]:
    """Yield each group's test results at `alpha / test_count`, at the candidates if any."""
    for rows in split_rows_by_group(get_groups(request.records)):
        tested = evaluate_thresholds(
            request.records, request.limit, request.settings, test_count, rows
        )
        yield tested.select_at(request.candidates)


def _analyze_failure(
    request: TableRequest, groups: list[TestedThresholds], result: TableCertificate
) -> TableCertificate:
    if sum(group.answered.max(initial=0) for group in groups) < request.min_answered:
        return failure_analysis.analyze_low_coverage(request, result)
    nearest = _find_most_significant(request, groups)
    result = result._replace(nearest=nearest.sum_counts())
    if failure_analysis.is_per_group_infeasible(request, groups):
        return result._replace(verdict="fail", cause="errors_too_high")
    # With more labels, every group may become testable and share alpha.
    labels_needed = request.estimate_labels_needed(nearest, request.alpha / len(groups))
    return result._replace(labels_needed=labels_needed)


def _find_most_significant(
    request: TableRequest, groups: list[TestedThresholds]
) -> TestedThresholds:
    """Return the table with `min_coverage` that maximises the minimum z-score over groups."""
    z_scores = [group.compute_z_scores(request.limit) for group in groups]
    # A group takes its loosest threshold with a given z-score, whatever the stricter ones have.
    suffix_maxima = np.concatenate([np.maximum.accumulate(z[::-1])[::-1] for z in z_scores])
    increments = np.concatenate([np.diff(group.answered, prepend=0) for group in groups])
    order = np.argsort(-suffix_maxima)
    min_z = suffix_maxima[order[increments[order].cumsum().searchsorted(request.min_answered)]]
    pairs = zip(groups, z_scores, strict=True)
    return concatenate_selections([group.select_loosest(z >= min_z) for group, z in pairs])
