"""Certify a threshold, or one for each group. See docs/methods/tables.md for method and proof.

The table modules convert scores and thresholds to *sort keys*, signed so that the rule is always
`<=`. A table is an array with one such threshold for each group, or NaN if the group is disabled.
"""

from thresholdtrace.engine.certification.certificate import TableCertificate
from thresholdtrace.engine.certification.per_group import certify_per_group
from thresholdtrace.engine.certification.revalidation import is_certified
from thresholdtrace.engine.certification.tested_thresholds import TableCounts
from thresholdtrace.engine.certification.total import certify_total

__all__ = ["TableCertificate", "TableCounts", "certify_per_group", "certify_total", "is_certified"]
