"""Test the tables of a fitted family on the held-out records."""

import math

import numpy as np

from thresholdtrace.engine.certification.certificate import TableRequest
from thresholdtrace.engine.certification.data_split import TRAINING_SHARE, TrainingSet
from thresholdtrace.engine.certification.logistic_model import compute_sigmoid
from thresholdtrace.engine.certification.single_threshold import compute_effective_counts
from thresholdtrace.engine.certification.sort_keys import get_groups
from thresholdtrace.engine.certification.table_family import TableFamily
from thresholdtrace.engine.certification.tested_thresholds import TestedThresholds
from thresholdtrace.engine.inference import fixed_sample_test
from thresholdtrace.engine.inference.evidence import compute_log_critical_value, is_rate_below
from thresholdtrace_schemas.columns import Bools, Floats, Integers

COMMON_ALPHA_DIVISOR = 5
"""One threshold common to all groups, which needs no split, is tested at alpha divided by this."""
FITTED_ALPHA_SHARE = 1 - 1 / COMMON_ALPHA_DIVISOR
_MAX_ROUNDED_ENTRIES = 3
"""The gate cannot distinguish a table rounded to candidates from an overfitted one near the family,
so it is tested with up to this many free entries. With more, overfitted tables are seldom near."""


def evaluate_fitted_tables(
    request: TableRequest, family: TableFamily, training: TrainingSet, held_out: Integers
) -> TestedThresholds:
    """Test the tables of `family`. The result's thresholds are log odds cutoffs."""
    records = request.records
    cutoffs = family.compute_record_cutoffs(get_groups(records).codes, records.score)
    records = records._replace(score=cutoffs)
    counts, all_correct, all_wrong = compute_effective_counts(records, "<=")
    _, correct, wrong = compute_effective_counts(records._replace(repeats=held_out), "<=")
    # Fixed-sequence testing: from `start`, a table is tested only if all before it have passed.
    start = counts.thresholds.searchsorted(_choose_start_cutoff(request, family, training))
    passes = np.zeros(len(correct), np.bool_)
    passes[start:] = np.logical_and.accumulate(run_held_out_test(request, correct, wrong)[start:])
    is_rounded = request.candidates is not None
    passes &= run_full_sample_test(request, all_correct, all_wrong, is_rounded=is_rounded)
    return TestedThresholds(*counts[:4], correct, wrong, passes)


def run_held_out_test(request: TableRequest, correct: Floats, wrong: Floats) -> Bools:
    """Return which selections pass the exact binomial test, on which the guarantee depends."""
    return is_rate_below(wrong, correct, request.limit, request.alpha * FITTED_ALPHA_SHARE, True)


def run_full_sample_test(
    request: TableRequest, correct: Floats, wrong: Floats, *, is_rounded: bool = False
) -> Bools:
    """Return which selections pass the gate's single-threshold test on all records.

    The guarantee does not depend on it. It limits false passes over repeated runs, each of which
    draws a new split, and it lets the gate reject most tables without fitting a model.
    """
    alpha, single_look = request.alpha, request.settings.single_look
    if is_rounded and not single_look:
        free_entries = min(len(get_groups(request.records).values), _MAX_ROUNDED_ENTRIES)
        alpha = math.exp(-compute_log_critical_value(alpha, free_entries))
    return is_rate_below(wrong, correct, request.limit, alpha, single_look)


def _choose_start_cutoff(
    request: TableRequest, family: TableFamily, training: TrainingSet
) -> float:
    """Return the cutoff with the highest predicted z-score on the held-out records."""
    cutoffs = family.compute_record_cutoffs(training.group, training.sort_key)
    order = np.argsort(cutoffs, kind="stable")[: np.count_nonzero(~np.isnan(cutoffs))]
    if not len(order):
        return np.inf
    weight = training.weight[order]
    log_odds = family.predict_log_odds(training.group, training.sort_key)
    slack, size = request.limit - compute_sigmoid(log_odds)[order], weight.cumsum()
    best_index = int(((weight * slack).cumsum() / np.sqrt(size)).argmax())
    # A first table that is too small to pass even with zero errors would end the sequence.
    alpha = request.alpha * FITTED_ALPHA_SHARE
    min_labels = fixed_sample_test.compute_min_label_count(request.limit, alpha)
    min_index = size[:-1].searchsorted(1.2 * min_labels * TRAINING_SHARE / (1 - TRAINING_SHARE))
    return float(cutoffs[order[max(best_index, int(min_index))]])
