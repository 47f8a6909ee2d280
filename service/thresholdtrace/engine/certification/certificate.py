"""The request and the result of certifying a table."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thresholdtrace.engine.certification import sort_keys
from thresholdtrace.engine.certification.single_threshold import Cause
from thresholdtrace.engine.certification.tested_thresholds import TableCounts, TestedThresholds
from thresholdtrace.engine.inference.evidence import (
    BoundParameters,
    TestSettings,
    compute_min_label_count,
)
from thresholdtrace.engine.inference.rate import Rate
from thresholdtrace.engine.inference.sample_size import MAX_SAMPLE_SIZE
from thresholdtrace_schemas.columns import Floats, Records
from thresholdtrace_schemas.types import Rule, Verdict, to_exact_fraction


class TableCertificate(NamedTuple):
    verdict: Verdict
    thresholds: list[float | None] | None
    """By group, with None for a disabled group. None unless the verdict is a pass."""
    cause: Cause
    nearest: TableCounts | None
    """The certified table, else the most significant with `min_coverage`, else the loosest."""
    method: str
    labels_needed: int | None
    """For `too_few_labels`, about how many new labelled answers within `nearest` would
    certify it."""
    min_label_count: int
    """The smallest sample that passes with zero errors: in total, or in each group."""
    without_min_coverage: TableCounts | None
    """Unless the verdict is a pass, a table that lacks only `min_coverage`."""
    default: float | None = None
    """The certified table's `default`: the null group's entry if there is one, else None."""


class TableRequest(NamedTuple):
    records: Records
    """With sort keys as scores."""
    rule: Rule
    limit: float
    settings: TestSettings
    min_coverage: float
    candidates: Floats | None
    """As sort keys, strictest first."""

    @property
    def alpha(self) -> float:
        return 1 - self.settings.confidence

    @property
    def min_answered(self) -> int:
        answered = to_exact_fraction(self.min_coverage) * self.records.count_records()
        return max(math.ceil(answered), 1)

    def compute_min_label_count(self, alpha: float) -> int:
        confidence = min(1 - alpha, math.nextafter(1, 0))
        return compute_min_label_count(self.limit, self.settings._replace(confidence=confidence))

    def estimate_labels_needed(self, selections: TestedThresholds, alpha: float) -> int | None:
        """Return how many new labels would certify all `selections`, if all are below the limit."""
        if (selections.compute_z_scores(self.limit) <= 0).any():
            return None
        rate = Rate(selections.effective_wrong, selections.effective_correct)
        # A single look's threshold search needs about as many labels as the mixture test.
        parameters = BoundParameters(alpha, False, np.ones(len(selections.thresholds), np.int64))
        growth = rate.estimate_additional_count(self.limit, parameters) / rate.effective_count
        growth = growth + 1 if self.settings.single_look else growth * ~selections.passes
        # New labels are distributed like existing ones, so all selections grow by the maximum.
        return math.ceil(min(max(growth.max() * selections.labelled.sum(), 1), MAX_SAMPLE_SIZE))


def build_table_request(
    records: Records,
    rule: Rule,
    limit: float,
    settings: TestSettings,
    min_coverage: float,
    candidates: Sequence[float] | None,
) -> TableRequest:
    keys = None if candidates is None else np.unique(sort_keys.encode_thresholds(candidates, rule))
    records = sort_keys.encode_scores(records, rule)
    return TableRequest(records, rule, limit, settings, min_coverage, keys)


def build_pass_certificate(
    request: TableRequest, table: Floats, counts: TableCounts, method: str, min_label_count: int
) -> TableCertificate:
    """Return the certificate for `table`, whose last entry is the default."""
    table = sort_keys.disable_unsupported_default(table, request.records)
    *thresholds, default = sort_keys.decode_thresholds(table, request.rule)
    return TableCertificate(
        "pass", thresholds, "certified", counts, method, None, min_label_count, None, default
    )
