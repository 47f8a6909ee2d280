"""Explains the result of `certify`."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from thresholdtrace.engine.certification import TableCertificate
from thresholdtrace.engine.certification.single_threshold import Certificate
from thresholdtrace.messages.formatting import (
    format_count,
    format_estimate,
    format_exact_percent,
    format_percent,
)
from thresholdtrace_schemas.columns import Records
from thresholdtrace_schemas.types import to_exact_fraction


def explain_certificate(
    certificate: Certificate | TableCertificate, request: Mapping[str, Any], records: Records
) -> str:
    explainer, counts = _CertificateExplainer(request, records), certificate.nearest
    if counts is None or certificate.cause == "no_scores":
        return explainer.explain_empty_selection()
    if certificate.cause == "certified":
        return explainer.explain_pass(counts)
    if certificate.cause in ("coverage_too_low", "coverage_unreached"):
        text = explainer.explain_low_coverage(counts, is_significant=certificate.verdict == "fail")
    elif certificate.cause == "errors_too_high":
        text = explainer.explain_high_error_rate(counts)
    else:
        text = explainer.explain_insufficient_evidence(
            counts, certificate.labels_needed, certificate.min_label_count
        )
    if certificate.without_min_coverage:
        return f"{explainer.explain_coverage_constraint(certificate.without_min_coverage)} {text}"
    return text


class _CertificateExplainer:
    """Builds sentences from the request's parameters and the `counts` of one selection."""

    def __init__(self, request: Mapping[str, Any], records: Records) -> None:
        self._request, self._records, self._record_count = request, records, records.count_records()
        self._limit = format_exact_percent(request["max_error_rate"])
        self._confidence = f"{format_exact_percent(request['confidence'])} confidence"
        self._min_coverage = format_exact_percent(request["min_coverage"])
        self._kind = "threshold" if request["candidates"] is None else "candidate"
        if request["table"] or request["per_group"]:
            self._kind = "table"

    def explain_empty_selection(self) -> str:
        if self._request["candidates"] is None:
            return "No record has a score, so no threshold answers any. Check the score column."
        return (
            "No candidate answers any record. Check that records have scores, and that the "
            "candidates are on their scale."
        )

    def explain_pass(self, counts: Any) -> str:
        noun = "table" if self._kind == "table" else "threshold"
        guarantee = f"its true error rate is at most {self._limit}."
        if self._request["per_group"]:
            guarantee = f"every group that is on has a true error rate of at most {self._limit}."
        elif self._records.group:
            guarantee += " The guarantee is for the total, and not for each group."
        units = "clusters" if self._records.cluster else "records"
        single_look = ", and that this is the only run" if self._request["single_look"] else ""
        return (
            f"This {noun} {self._describe_selection(counts)}. At {self._confidence}, {guarantee} "
            "That allows for its being chosen on these records. It assumes right labels and "
            f"{units} drawn independently from the traffic to come{single_look}."
        )

    def explain_coverage_constraint(self, counts: Any) -> str:
        return (
            f"The minimum coverage of {self._min_coverage} is in the way: without it, a "
            f"{self._kind} that {self._describe_selection(counts)} has enough evidence."
        )

    def explain_low_coverage(self, counts: Any, is_significant: bool) -> str:
        has_candidates = self._request["candidates"]
        remedy = "a looser candidate" if has_candidates else "scores for more of the records"
        caveat = "" if is_significant else " That may be chance, in so few records."
        min_coverage = to_exact_fraction(self._request["min_coverage"])
        return (
            f"No {self._kind} reaches the minimum coverage of {self._min_coverage}: the loosest "
            f"{self._describe_coverage(counts, min_coverage)}.{caveat} That says nothing about the "
            f"error rate. A lower minimum coverage would help, or {remedy}."
        )

    def explain_high_error_rate(self, counts: Any) -> str:
        return (
            f"The error rate is too high. At {self._confidence}, it is above {self._limit} for "
            f"every {self._describe_search_space()}. The most promising one "
            f"{self._describe_selection(counts)}. More records like these are unlikely to help; "
            "better answers, a score that ranks them better or other limits would."
        )

    def explain_insufficient_evidence(
        self, counts: Any, labels_needed: int | None, min_label_count: int
    ) -> str:
        if labels_needed:
            labels = format_estimate(labels_needed, "more labelled answer")
            remedy = f"At these rates, {labels} would probably pass."
        elif not counts.labelled:
            remedy = "Labels for the best-scored answers would help."
        else:
            remedy = "More labelled records would help only if they showed a lower rate."
        if counts.labelled < min_label_count:
            min_labels = format_count(min_label_count, "labelled answer")
            remedy += f" Even with no errors, it takes at least {min_labels}."
        return (
            f"{remedy} There is too little evidence to show, at {self._confidence}, an error rate "
            f"of at most {self._limit} for any {self._describe_search_space()}. The most promising "
            f"one {self._describe_selection(counts)}."
        )

    def _describe_search_space(self) -> str:
        if not self._request["min_coverage"]:
            return self._kind
        return f"{self._kind} that answers at least {self._min_coverage} of records"

    def _describe_coverage(self, counts: Any, *other_rates: Fraction) -> str:
        coverage = format_percent(Fraction(counts.answered, self._record_count), *other_rates)
        total = format_count(self._record_count, "record")
        return f"answers {counts.answered:,} of {total} ({coverage})"

    def _describe_selection(self, counts: Any) -> str:
        coverage, labelled, wrong = self._describe_coverage(counts), counts.labelled, counts.wrong
        if not labelled:
            return f"{coverage}, none of them labelled"
        denominator = "" if labelled == counts.answered else f" of the {labelled:,} labelled"
        limit = to_exact_fraction(self._request["max_error_rate"])
        rate = format_percent(Fraction(wrong, labelled), limit)
        return f"{coverage}, with {wrong:,}{denominator} wrong ({rate})"
