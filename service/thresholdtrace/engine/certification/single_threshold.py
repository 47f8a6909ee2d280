"""Find the loosest threshold that can be certified, or the reason why none can."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from thresholdtrace.engine.counting.cumulative_counts import (
    ALL_ROWS,
    SELECTORS,
    CumulativeCounts,
    argsort_by_strictness,
    compute_cumulative_counts,
)
from thresholdtrace.engine.inference import design_effect
from thresholdtrace.engine.inference.evidence import (
    BoundParameters,
    TestSettings,
    compute_min_label_count,
    evaluate_selections,
    is_rate_below,
)
from thresholdtrace.engine.inference.rate import Rate
from thresholdtrace.engine.inference.sample_size import compute_sample_size
from thresholdtrace_schemas.columns import Bools, Floats, Integers, Records
from thresholdtrace_schemas.types import CORRECT, WRONG, Rule, Verdict, to_exact_fraction

Cause = Literal[
    "certified",
    "no_scores",  # fail or inconclusive: no threshold or candidate selects anything
    "coverage_unreached",  # inconclusive: the loosest threshold lacks `min_coverage`
    "coverage_too_low",  # fail: likewise
    "errors_too_high",  # fail: no threshold with `min_coverage` passes the test
    "too_few_labels",  # inconclusive: likewise
]

_COVERAGE_ALPHA_SHARE = 0.2
"""The share of a fail verdict's alpha for coverage. The remainder is for the error rate."""


class SelectionCounts(NamedTuple):
    threshold: float
    answered: int
    labelled: int
    wrong: int


class Certificate(NamedTuple):
    verdict: Verdict
    threshold: float | None
    """An observed score, or one of the candidates if given. None unless the verdict is a pass."""
    cause: Cause
    nearest: SelectionCounts | None
    """The certified selection, else the most significant with `min_coverage`, else the loosest."""
    method: str
    labels_needed: int | None
    """For `too_few_labels`, about how many new labelled answers within `nearest` would
    certify it."""
    min_label_count: int
    """The smallest sample that passes with zero errors."""
    without_min_coverage: SelectionCounts | None
    """Unless the verdict is a pass, the loosest selection that lacks only `min_coverage`."""
    records_needed: int | None = None
    """The total sample size that would contain `labels_needed`, as in `CheckOutcome`."""


def certify_threshold(
    records: Records,
    rule: Rule,
    *,
    max_error_rate: float,
    settings: TestSettings,
    min_coverage: float,
    candidates: Sequence[float] | None,
    cumulative_counts: CumulativeCounts | None = None,
) -> Certificate:
    """Certify the loosest threshold with `min_coverage` that passes the test of `max_error_rate`.

    Every distinct score is a threshold, so ties are never split. The verdict is `fail` if every
    threshold has significantly too many errors or too little coverage. Pass the result of
    `compute_cumulative_counts` as `cumulative_counts` to save a sort.
    """
    limit = max_error_rate
    if cumulative_counts is None or records.cluster:
        counts, correct, wrong = compute_effective_counts(records, rule)
    else:
        counts, correct, wrong = cumulative_counts, *_split_label_counts(cumulative_counts)
    if candidates is not None:
        counts, indices = _select_candidates(counts, rule, candidates)
        correct, wrong = correct[indices], wrong[indices]
    min_answered = math.ceil(to_exact_fraction(min_coverage) * counts.record_count)
    min_share = min(min_answered / int(counts.answered[-1]), 1) if len(correct) else 0
    passes = evaluate_selections(correct, wrong, limit, settings, min_share=min_share)
    loosest = _get_selection(counts, int(np.flatnonzero(passes)[-1])) if passes.any() else None
    method = "likelihood_ratio" if settings.single_look else "likelihood_ratio_mixture"
    min_labels = compute_min_label_count(limit, settings)
    if loosest and loosest.answered >= min_answered:
        threshold = loosest.threshold
        return Certificate("pass", threshold, "certified", loosest, method, None, min_labels, None)

    first = int(counts.answered.searchsorted(min_answered))
    # The 0 represents a threshold that selects none of these records, but may select others.
    answered = np.append(0, counts.answered[:first])
    lacks_coverage = _is_coverage_too_low(records, answered, min_coverage, settings)
    has_empty = candidates is None or len(correct) < len(set(candidates))
    # If `min_coverage` is 0, ignore that threshold: it is never rejected, so nothing would fail.
    fails = bool(lacks_coverage[0]) or (len(correct) > 0 and not (has_empty and min_coverage))
    start = np.count_nonzero(lacks_coverage[1:])
    fails &= _is_every_rate_too_high(correct[start:], wrong[start:], limit, min_coverage, settings)
    verdict: Verdict = "fail" if fails else "inconclusive"
    result = Certificate(verdict, None, "no_scores", None, method, None, min_labels, loosest)
    if not len(correct):
        return result
    if first == len(correct):
        fail_cause: Cause = "coverage_too_low" if lacks_coverage[-1] else "errors_too_high"
        cause: Cause = fail_cause if fails else "coverage_unreached"
        return result._replace(cause=cause, nearest=_get_selection(counts, -1))

    best = first + int(compute_z_scores(correct[first:], wrong[first:], limit).argmax())
    nearest = _get_selection(counts, best)
    result = result._replace(
        cause="errors_too_high" if fails else "too_few_labels", nearest=nearest
    )
    if nearest.wrong >= to_exact_fraction(limit) * nearest.labelled:
        return result
    rate = Rate(wrong[[best]], correct[[best]])
    sizes = _estimate_sample_size(rate, nearest.labelled, counts.record_count, limit, settings)
    return result._replace(records_needed=sizes[0], labels_needed=sizes[1])


def compute_effective_counts(
    records: Records, rule: Rule, rows: Integers | slice = ALL_ROWS
) -> tuple[CumulativeCounts, Floats, Floats]:
    """Return the cumulative counts, and each threshold's effective correct and wrong counts."""
    counts = compute_cumulative_counts(records, rule, rows)
    if records.cluster is None:
        return counts, *_split_label_counts(counts)
    order = argsort_by_strictness(records.score[rows], rule)
    repeats = np.ones(len(order)) if records.repeats is None else records.repeats[rows][order] * 1.0
    labels, ends = records.label[rows][order], repeats.cumsum().searchsorted(counts.answered)
    row_counts = repeats * (labels == WRONG), repeats * (labels == CORRECT)
    wrong, correct = design_effect.accumulate_cluster_statistics(
        records.cluster.codes[rows][order], *row_counts, ends
    ).compute_effective_counts()
    return counts, correct, wrong


def _split_label_counts(counts: CumulativeCounts) -> tuple[Floats, Floats]:
    wrong = counts.wrong.astype(np.float64)
    return counts.labelled - wrong, wrong


def _select_candidates(
    counts: CumulativeCounts, rule: Rule, candidates: Sequence[float]
) -> tuple[CumulativeCounts, Integers]:
    """Return the non-empty selections at `candidates`, and their indices in `counts`."""
    sign = SELECTORS[rule].loosening_sign
    keys = np.unique(sign * np.array(candidates, np.float64))
    indices = (sign * counts.thresholds).searchsorted(keys, "right") - 1
    thresholds, indices = sign * keys[indices >= 0], indices[indices >= 0]
    columns = counts.answered[indices], counts.labelled[indices], counts.wrong[indices]
    return CumulativeCounts(thresholds + 0.0, *columns, counts.record_count), indices


def _get_selection(counts: CumulativeCounts, index: int) -> SelectionCounts:
    values = counts.answered[index], counts.labelled[index], counts.wrong[index]
    return SelectionCounts(float(counts.thresholds[index]), *map(int, values))


def compute_z_scores(correct: Floats, wrong: Floats, limit: float) -> Floats:
    """Return each error rate's distance below `limit` in standard errors, times a constant."""
    labelled = correct + wrong
    z_scores: Floats = (limit * labelled - wrong) / np.sqrt(np.maximum(labelled, 1))
    return z_scores


def _is_coverage_too_low(
    records: Records, answered: Integers, min_coverage: float, settings: TestSettings
) -> Bools:
    """Return which `answered` counts are significantly below `min_coverage`."""
    cluster_size = design_effect.compute_max_cluster_size(records)
    alpha = (1 - settings.confidence) * _COVERAGE_ALPHA_SHARE
    withheld = (records.count_records() - answered) / cluster_size
    return is_rate_below(
        answered / cluster_size, withheld, min_coverage, alpha, settings.single_look
    )


def _is_every_rate_too_high(
    correct: Floats, wrong: Floats, limit: float, min_coverage: float, settings: TestSettings
) -> bool:
    # A false fail must reject one particular good threshold, so alpha needs no correction.
    alpha = (1 - settings.confidence) * (1 - _COVERAGE_ALPHA_SHARE if min_coverage else 1)
    if (wrong <= limit * (correct + wrong)).any():
        return False
    return bool(is_rate_below(correct, wrong, 1 - limit, alpha, settings.single_look).all())


def _estimate_sample_size(
    rate: Rate, labelled: int, record_count: int, limit: float, settings: TestSettings
) -> tuple[int, int]:
    """Return the total sample size and new label count that give one selection 80% power."""
    # A single look's threshold search needs about as many labels as the mixture test, and no closer
    # estimate is known for a test whose alternative depends on the sample size.
    parameters = BoundParameters(1 - settings.confidence, False, np.ones(1, np.int64))
    counts = np.array([labelled], np.float64)
    additional = rate.estimate_additional_count(limit, parameters) * (counts / rate.effective_count)
    if settings.single_look:
        additional += counts
    total, label_count = compute_sample_size(additional, counts, record_count, settings.single_look)
    return int(total[0]), int(label_count[0])
