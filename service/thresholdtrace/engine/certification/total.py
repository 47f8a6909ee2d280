"""Certify the table with the highest coverage whose total error rate meets the limit."""

from collections.abc import Sequence

import numpy as np

from thresholdtrace.engine.certification import failure_analysis
from thresholdtrace.engine.certification.certificate import (
    TableCertificate,
    TableRequest,
    build_pass_certificate,
    build_table_request,
)
from thresholdtrace.engine.certification.data_split import split_records
from thresholdtrace.engine.certification.held_out_test import (
    COMMON_ALPHA_DIVISOR,
    FITTED_ALPHA_SHARE,
    evaluate_fitted_tables,
)
from thresholdtrace.engine.certification.per_group import evaluate_groups
from thresholdtrace.engine.certification.sort_keys import get_groups
from thresholdtrace.engine.certification.table_family import fit_family
from thresholdtrace.engine.certification.tested_thresholds import (
    TestedThresholds,
    evaluate_thresholds,
)
from thresholdtrace.engine.inference.evidence import TestSettings
from thresholdtrace_schemas.columns import Records
from thresholdtrace_schemas.types import Rule

METHOD = "held_out_family"


def certify_total(
    records: Records,
    rule: Rule,
    *,
    max_error_rate: float,
    settings: TestSettings,
    min_coverage: float,
    candidates: Sequence[float] | None,
) -> TableCertificate:
    """Certify a fitted table or one common threshold, whichever has the higher coverage.

    Tied scores are never split. At equal coverage, the common threshold is preferred.
    """
    request = build_table_request(records, rule, max_error_rate, settings, min_coverage, candidates)
    group, (training, held_out) = get_groups(records), split_records(request.records)
    family = fit_family(training, group, request.candidates)
    fitted = evaluate_fitted_tables(request, family, training, held_out)
    common = evaluate_thresholds(request.records, request.limit, settings, COMMON_ALPHA_DIVISOR)
    common = common.select_at(request.candidates)

    best_fitted = fitted.select_loosest(fitted.passes)
    best_common = common.select_loosest(common.passes)
    best = max(best_common, best_fitted, key=lambda tested: tested.answered.sum())
    counts = best.sum_counts()
    min_label_count = request.compute_min_label_count(request.alpha / COMMON_ALPHA_DIVISOR)
    if counts.answered < request.min_answered:
        result = failure_analysis.build_inconclusive_certificate(METHOD, min_label_count, counts)
        return _analyze_failure(request, common, fitted, result)
    if best is best_fitted:
        table = family.build_table(best.thresholds[0])
    else:
        table = best.thresholds.repeat(len(group.values) + 1)
    return build_pass_certificate(request, table, counts, METHOD, min_label_count)


def _analyze_failure(
    request: TableRequest,
    common: TestedThresholds,
    fitted: TestedThresholds,
    result: TableCertificate,
) -> TableCertificate:
    if common.answered.max(initial=0) < request.min_answered:
        return failure_analysis.analyze_low_coverage(request, result)
    options = [
        (_find_most_significant(request, tested), share)
        for tested, share in ((common, 1 / COMMON_ALPHA_DIVISOR), (fitted, FITTED_ALPHA_SHARE))
        if tested.answered.max(initial=0) >= request.min_answered
    ]
    nearest, share = max(options, key=lambda option: option[0].compute_z_scores(request.limit)[0])
    result = result._replace(nearest=nearest.sum_counts())
    if nearest.wrong[0] < request.limit * nearest.labelled[0]:
        labels_needed = request.estimate_labels_needed(nearest, request.alpha * share)
        return result._replace(labels_needed=labels_needed)
    if failure_analysis.is_total_infeasible(request, list(evaluate_groups(request, 1))):
        return result._replace(verdict="fail", cause="errors_too_high")
    return result


def _find_most_significant(request: TableRequest, tested: TestedThresholds) -> TestedThresholds:
    """Return the selection with the highest z-score among those with `min_coverage`."""
    has_coverage = tested.answered >= request.min_answered
    z_scores = np.where(has_coverage, tested.compute_z_scores(request.limit), -np.inf)
    return tested.select_loosest(z_scores == z_scores.max())
