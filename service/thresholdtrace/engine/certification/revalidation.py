"""Repeat the certification of a table, for a gate whose own bound is widened by free entries."""

from collections.abc import Sequence

import numpy as np

from thresholdtrace.engine.certification import sort_keys
from thresholdtrace.engine.certification.certificate import TableRequest, build_table_request
from thresholdtrace.engine.certification.data_split import split_records
from thresholdtrace.engine.certification.held_out_test import (
    COMMON_ALPHA_DIVISOR,
    evaluate_fitted_tables,
    run_full_sample_test,
    run_held_out_test,
)
from thresholdtrace.engine.certification.per_group import count_testable_groups, evaluate_groups
from thresholdtrace.engine.certification.single_threshold import compute_effective_counts
from thresholdtrace.engine.certification.table_family import fit_family
from thresholdtrace.engine.certification.tested_thresholds import (
    TestedThresholds,
    evaluate_thresholds,
)
from thresholdtrace.engine.counting.cumulative_counts import accumulate_label_counts
from thresholdtrace.engine.inference.evidence import TestSettings
from thresholdtrace_schemas.columns import Bools, Floats, Records
from thresholdtrace_schemas.types import CORRECT, WRONG, Rule


def is_certified(
    records: Records,
    rule: Rule,
    thresholds: Sequence[float | None],
    max_error_rate: float,
    settings: TestSettings,
) -> bool:
    """Return whether `thresholds` pass the tests of `certify_total` or `certify_per_group`.

    Every table that they return does, for any `min_coverage` and `candidates`; an empty one never.
    """
    if rule not in (">=", "<="):
        return False
    request = build_table_request(records, rule, max_error_rate, settings, 0, None)
    table, group = sort_keys.encode_thresholds(thresholds, rule), sort_keys.get_groups(records)
    selected = request.records.score <= table[group.codes]
    cells = group.codes * 2 + ~selected
    counts = accumulate_label_counts(cells, (len(table), 2), records.label, records.repeats)
    correct, wrong = counts[:, 0, CORRECT], counts[:, 0, WRONG]
    is_below_limit = wrong < max_error_rate * (correct + wrong)
    if not is_below_limit.any():
        return False
    if (is_below_limit | np.isnan(table)).all() and _is_certified_per_group(request, table):
        return True
    # Clusters only reduce the e-value, so unadjusted counts reject most tables cheaply.
    if not run_full_sample_test(request, *np.array([[correct.sum()], [wrong.sum()]], float)):
        return False
    return _is_certified_common(request, table) or _is_certified_fitted(request, table, selected)


def _is_certified_per_group(request: TableRequest, table: Floats) -> bool:
    pairs = zip(evaluate_groups(request, count_testable_groups(request)), table, strict=True)
    return all(np.isnan(threshold) or _is_passing(group, threshold) for group, threshold in pairs)


def _is_certified_common(request: TableRequest, table: Floats) -> bool:
    records = request.records
    if not sort_keys.is_returned_table(table[:1].repeat(len(table) + 1), table, records):
        return False
    tested = evaluate_thresholds(records, request.limit, request.settings, COMMON_ALPHA_DIVISOR)
    return _is_passing(tested, table[0])


def _is_certified_fitted(request: TableRequest, table: Floats, selected: Bools) -> bool:
    records = request.records
    training, held_out = split_records(records)
    if not run_held_out_test(
        request, *_count_selected(records._replace(repeats=held_out), selected)
    ):
        return False
    family = fit_family(training, sort_keys.get_groups(records))
    # If any candidates put `table` in the family then its own thresholds do, since omitting the
    # other candidates only omits steps.
    rounded_family = family._replace(thresholds=np.unique(table[~np.isnan(table)]))
    if rounded_family.find_cutoff(table, records) is None:
        return False
    if run_full_sample_test(request, *_count_selected(records, selected), is_rounded=True):
        return True
    if (cutoff := family.find_cutoff(table, records)) is None:
        return False
    return _is_passing(evaluate_fitted_tables(request, family, training, held_out), cutoff)


def _is_passing(tested: TestedThresholds, threshold: float) -> bool:
    return bool(tested.select_at(np.array([threshold])).passes.any())


def _count_selected(records: Records, selected: Bools) -> tuple[Floats, Floats]:
    """Return the effective correct and wrong counts of the `selected` rows."""
    tied_records = records._replace(score=np.zeros(len(selected)))
    return compute_effective_counts(tied_records, "<=", np.flatnonzero(selected))[1:]
