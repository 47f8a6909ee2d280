"""Determine why no table was certified, and whether every table can be rejected.

A false `fail` must reject one particular good table, so the number of tables needs no correction.
Half of alpha is for that table's coverage, and half for its error rate.
"""

import math

import numpy as np

from thresholdtrace.engine.certification.certificate import TableCertificate, TableRequest
from thresholdtrace.engine.certification.single_threshold import certify_threshold
from thresholdtrace.engine.certification.tested_thresholds import (
    TableCounts,
    TestedThresholds,
    concatenate_selections,
)
from thresholdtrace.engine.inference.design_effect import compute_max_cluster_size
from thresholdtrace.engine.inference.evidence import is_rate_below


def build_inconclusive_certificate(
    method: str, min_label_count: int, passing_counts: TableCounts
) -> TableCertificate:
    without_min_coverage = passing_counts if passing_counts.answered else None
    return TableCertificate(
        "inconclusive",
        None,
        "too_few_labels",
        None,
        method,
        None,
        min_label_count,
        without_min_coverage,
    )


def analyze_low_coverage(request: TableRequest, result: TableCertificate) -> TableCertificate:
    """Update `result` when even the loosest table, which is one threshold, lacks `min_coverage`."""
    single = certify_threshold(
        request.records,
        "<=",
        max_error_rate=request.limit,
        settings=request.settings,
        min_coverage=request.min_coverage,
        candidates=None if request.candidates is None else request.candidates.tolist(),
    )
    if (loosest := single.nearest) is not None:
        counts = TableCounts(loosest.answered, loosest.labelled, loosest.wrong)
        result = result._replace(nearest=counts)
    if single.cause in ("no_scores", "coverage_too_low"):
        return result._replace(verdict=single.verdict, cause=single.cause)
    # Too many errors at every single threshold implies nothing about other tables.
    return result._replace(cause="coverage_unreached")


def is_per_group_infeasible(request: TableRequest, groups: list[TestedThresholds]) -> bool:
    """Return whether every table with `min_coverage` significantly exceeds the limit in a group."""
    alpha, single_look = request.alpha / 2 / len(groups), request.settings.single_look

    def compute_max_answered(group: TestedThresholds) -> int:
        correct, wrong = group.effective_correct, group.effective_wrong
        is_rejected = is_rate_below(correct, wrong, 1 - request.limit, alpha, single_look)
        return int(group.answered[~is_rejected].max(initial=0))

    max_answered = sum(compute_max_answered(group) for group in groups if len(group.thresholds))
    return max_answered < _compute_min_plausible_answered(request)


def is_total_infeasible(request: TableRequest, groups: list[TestedThresholds]) -> bool:
    """Return whether every table with `min_coverage` significantly exceeds the limit in total.

    The e-value is one likelihood ratio, whose log is a sum over groups. With a Lagrange multiplier
    on the coverage constraint, minimising in each group gives a lower bound for all those tables.
    """
    min_answered = _compute_min_plausible_answered(request)
    cluster_size = compute_max_cluster_size(request.records)
    critical_value = -math.log(request.alpha / 2)
    groups = [group for group in groups if len(group.thresholds)]
    labelled = sum(group.labelled[-1] for group in groups)
    labelled_share = labelled / sum(group.answered[-1] for group in groups)
    size = max(min_answered * labelled_share / cluster_size, 1)
    gain, loss = _compute_log_ratios(request.limit, critical_value, size)
    tested = concatenate_selections(groups)
    starts = np.cumsum([0] + [len(group.thresholds) for group in groups[:-1]])
    log_e_values = (gain * tested.wrong - loss * (tested.labelled - tested.wrong)) / cluster_size

    def compute_lower_bound(multiplier: float) -> float:
        group_minima = np.minimum.reduceat(log_e_values - multiplier * tested.answered, starts)
        return float(np.minimum(group_minima, 0).sum() + multiplier * min_answered)

    multipliers = gain * labelled_share / cluster_size * 0.7 ** np.arange(24)
    return any(compute_lower_bound(multiplier) >= critical_value for multiplier in multipliers)


def _compute_log_ratios(limit: float, critical_value: float, size: float) -> tuple[float, float]:
    """Return the gain per wrong and loss per correct, for a rate just detectable at `size`."""
    excess = min(math.sqrt(2 * critical_value * limit * (1 - limit) / size), (1 - limit) / 2)
    return math.log1p(excess / limit), -math.log1p(-excess / (1 - limit))


def _compute_min_plausible_answered(request: TableRequest) -> int:
    """Return the answered count below which coverage is significantly below `min_coverage`."""
    cluster_size = compute_max_cluster_size(request.records)
    answered = np.linspace(0, request.min_answered - 1, 256).round()
    counts = answered / cluster_size, (request.records.count_records() - answered) / cluster_size
    single_look = request.settings.single_look
    lacks_coverage = is_rate_below(*counts, request.min_coverage, request.alpha / 2, single_look)
    return int(answered[lacks_coverage].max(initial=-1)) + 1
