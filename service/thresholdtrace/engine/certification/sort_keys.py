"""Convert scores and thresholds to sort keys, and back."""

from collections.abc import Sequence

import numpy as np

from thresholdtrace.engine.counting.cumulative_counts import SELECTORS
from thresholdtrace_schemas.columns import CategoricalColumn, Floats, Records
from thresholdtrace_schemas.types import UNLABELLED, Rule


def encode_scores(records: Records, rule: Rule) -> Records:
    return records._replace(score=SELECTORS[rule].loosening_sign * records.score)


def encode_thresholds(thresholds: Sequence[float | None], rule: Rule) -> Floats:
    return SELECTORS[rule].loosening_sign * np.array(thresholds, np.float64)


def decode_thresholds(keys: Floats, rule: Rule) -> list[float | None]:
    # Adding zero turns -0.0 into 0.0: they tie, and row order would decide which one is shown.
    thresholds = SELECTORS[rule].loosening_sign * keys + 0.0
    return [None if np.isnan(threshold) else threshold for threshold in thresholds.tolist()]


def disable_unsupported_default(table: Floats, records: Records) -> Floats:
    """Return `table` with its default disabled, unless that selects a labelled, ungrouped record.

    `table` has an entry for each group of `records`, and the default last.
    """
    names, codes = get_groups(records)
    table = table.copy()
    if names[-1] is None:
        is_evidence = (codes == len(names) - 1) & (records.label != UNLABELLED)
        if not (records.score[is_evidence] <= table[-2]).any():
            table[-2] = np.nan
    table[-1] = table[-2] if names[-1] is None else np.nan
    return table


def is_returned_table(certified: Floats, table: Floats, records: Records) -> bool:
    """Return whether `table`, which has no default, is `certified` as certify would return it."""
    variants = certified, disable_unsupported_default(certified, records)
    return any(np.array_equal(variant[:-1], table, equal_nan=True) for variant in variants)


def get_groups(records: Records) -> CategoricalColumn:
    assert records.group is not None, "a table needs records with groups"
    return records.group
