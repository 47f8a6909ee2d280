"""Aligns the records of two versions by id."""

from collections.abc import Callable
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
lazy import polars as pl  # a single-version request never needs it

from thresholdtrace.engine.counting.thresholds import GroupNameList, normalize_group_names
from thresholdtrace.execution.context import DatasetVersion, RequestContext
from thresholdtrace.messages.formatting import format_count, format_list
from thresholdtrace_schemas.columns import Bools, CategoricalColumn, Integers, Records
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption, format_value
from thresholdtrace_schemas.ids import Ids
from thresholdtrace_schemas.record_fields import RECORD_FIELDS, SHARED_FIELDS
from thresholdtrace_schemas.results import Unmatched
from thresholdtrace_schemas.types import WRONG, Id

_ABSENT = -1
_MAX_EXAMPLES = 5


class Pairs(NamedTuple):
    """Two versions with the same rows: the candidate's, then those that only the baseline has."""

    baseline: DatasetVersion
    candidate: DatasetVersion
    unmatched: Unmatched
    skips_half_labelled: bool = False
    """Whether an answer that only one version labels counts as unlabelled, or is an error."""


class PairedRows(NamedTuple):
    """Each pair's row index in the baseline (`old`) and the candidate (`new`), or `_ABSENT`."""

    baseline: Integers
    candidate: Integers

    @property
    def is_paired(self) -> Bools:
        return (self.baseline != _ABSENT) & (self.candidate != _ABSENT)

    @property
    def is_in_baseline(self) -> Bools:
        is_present: Bools = self.baseline != _ABSENT
        return is_present

    def filter(self, mask: Bools) -> PairedRows:
        return PairedRows(self.baseline[mask], self.candidate[mask])


def pair_versions(context: RequestContext) -> Pairs:
    baseline, candidate = context.request["baseline_records"], context.records
    baseline_ids = _require_ids(baseline, "baseline_records")
    candidate_ids = _require_ids(candidate, "records")
    rows, unmatched = match_ids(baseline_ids, candidate_ids)
    is_paired = rows.is_paired
    if not is_paired.any() or (context.request["unmatched"] == "refuse" and not is_paired.all()):
        raise InvalidInput(_build_unmatched_error(baseline_ids, candidate_ids, rows))
    if context.request["unmatched"] == "drop":
        rows = rows.filter(is_paired)
    return align_versions(baseline, candidate, rows, unmatched)


def align_versions(
    baseline: Records,
    candidate: Records,
    rows: PairedRows,
    unmatched: Unmatched,
    requires_agreement: bool = True,
) -> Pairs:
    """Return both versions in the order of `rows`.

    Without `requires_agreement`, a pair takes the candidate's `group`, `cluster` and `repeats`.
    """
    baseline_ids = _require_ids(baseline, "baseline_records")
    candidate_ids = _require_ids(candidate, "records")

    def get_pair_ids(indices: Integers) -> list[Id]:
        is_in_candidate = rows.candidate[indices] != _ABSENT  # these pairs come first
        ids = candidate_ids.take(rows.candidate[indices[is_in_candidate]])
        return ids + baseline_ids.take(rows.baseline[indices[~is_in_candidate]])

    def merge_column(field: str) -> Any:
        names, (left, right) = _get_comparable_columns([baseline, candidate], field)
        left, right = left[rows.baseline], right[rows.candidate]
        if requires_agreement:
            is_different = (left != right) & ~(np.isnan(left) & np.isnan(right)) & rows.is_paired
            reject_pairs(is_different, f"have a different {field} in each version", get_pair_ids)
        values = np.where(rows.candidate == _ABSENT, left, right)
        return values if names is None else _drop_unused_categories(names, values)

    shared: dict[str, Any] = {"id": candidate_ids._replace(take=get_pair_ids)}
    for field in SHARED_FIELDS:
        if getattr(baseline, field) is not None or getattr(candidate, field) is not None:
            shared[field] = merge_column(field)

    def align_version(records: Records, field: str, indices: Integers) -> DatasetVersion:
        aligned = records.take(indices)._replace(**shared)
        # A record that this version lacks is never selected, so its label is never counted.
        aligned.score[indices == _ABSENT], aligned.label[indices == _ABSENT] = np.nan, WRONG
        return DatasetVersion(aligned, field, indices)

    aligned_baseline = align_version(baseline, "baseline_records", rows.baseline)
    return Pairs(aligned_baseline, align_version(candidate, "records", rows.candidate), unmatched)


def reject_pairs(
    is_invalid: Bools,
    description: str,
    get_pair_ids: Callable[[Integers], list[Id]],
    remedy: str = "Use the same value in both versions.",
) -> None:
    if is_invalid.any():
        indices = np.flatnonzero(is_invalid)
        examples = format_list(list(map(format_value, get_pair_ids(indices[:_MAX_EXAMPLES]))))
        problem = f"{len(indices):,} of the pairs {description}, such as {examples}."
        raise InvalidInput(
            ErrorDetail("pairs_disagree", problem, remedy, path=("baseline_records",))
        )


def _require_ids(records: Records, field: str) -> Ids:
    if records.id is None:
        problem = "Two versions are paired by id, but these records have no ids."
        remedy = (
            "Add a column that identifies each question in both versions, and name it with {}. "
            "A row number works only if both files have the same questions in the same order."
        )
        raise InvalidInput(
            ErrorDetail("no_ids", problem, remedy, SuggestedOption("id"), path=(field,))
        )
    return records.id


def match_ids(baseline_ids: Ids, candidate_ids: Ids) -> tuple[PairedRows, Unmatched]:
    """Return a pair for every id: the candidate's in order, then those only in the baseline."""
    matches = _find_baseline_rows(baseline_ids, candidate_ids)
    is_paired, is_baseline_only = matches != _ABSENT, np.ones(len(baseline_ids.hashes), np.bool_)
    is_baseline_only[matches[is_paired]] = False
    baseline_only = np.flatnonzero(is_baseline_only)
    counts = Unmatched(baseline_only=len(baseline_only), new_only=int(np.count_nonzero(~is_paired)))
    candidate_rows = np.append(np.arange(len(matches)), np.full(len(baseline_only), _ABSENT))
    return PairedRows(np.append(matches, baseline_only), candidate_rows), counts


def _find_baseline_rows(baseline_ids: Ids, candidate_ids: Ids) -> Integers:
    """Return the baseline's row index for each of `candidate_ids`, or `_ABSENT`.

    Matching sorted hashes takes a quarter of the time of a join on the strings.
    """
    baseline, candidate = pl.Series(baseline_ids.texts), pl.Series(candidate_ids.texts)
    for seed in count():
        hashes = baseline.hash(seed).to_numpy()
        baseline_order = hashes.argsort()
        hashes = hashes[baseline_order]
        if (hashes[1:] != hashes[:-1]).all():  # a hash collision would hide one of the two ids
            break
    candidate_hashes = candidate.hash(seed).to_numpy()
    order, rows = candidate_hashes.argsort(), np.empty(len(candidate_hashes), np.int64)
    rows[order] = baseline_order.take(hashes.searchsorted(candidate_hashes[order]), mode="clip")
    return np.where((baseline.gather(rows) == candidate).to_numpy(), rows, _ABSENT)


def _build_unmatched_error(baseline_ids: Ids, candidate_ids: Ids, rows: PairedRows) -> ErrorDetail:
    def describe_ids(ids: Ids, indices: Integers, version_name: str) -> str:
        text = f"{format_count(len(indices), 'id')} only in {version_name}"
        examples = ", ".join(map(format_value, ids.take(indices[:_MAX_EXAMPLES])))
        return f"{text} (such as {examples})" if examples else text

    baseline_only = describe_ids(
        baseline_ids, rows.baseline[rows.candidate == _ABSENT], "the baseline"
    )
    candidate_only = describe_ids(
        candidate_ids, rows.candidate[rows.baseline == _ABSENT], "the new version"
    )
    problem = f"The versions' ids differ: {baseline_only}, and {candidate_only}."
    if rows.is_paired.any():
        remedy = "Run both on the same questions, or set {} to count a missing one as not answered."
        option, field = SuggestedOption("unmatched", "unanswered"), "unmatched"
    else:
        remedy = "No id is in both versions. Check that {} identifies the question, not the run."
        option, field = SuggestedOption("id"), "baseline_records"
    return ErrorDetail("unmatched", problem, remedy, option, path=(field,))


def _get_comparable_columns(
    versions: list[Records], field: str
) -> tuple[GroupNameList | None, list[Any]]:
    """Return the category names of `field`, if it is categorical, and each version's values."""
    if any(isinstance(getattr(records, field), CategoricalColumn) for records in versions):
        return _merge_categories(versions, field)
    absent_value = RECORD_FIELDS[field].column.absent_value
    default = np.nan if absent_value is None else absent_value
    return None, [
        np.full(len(records.score), default)
        if (column := getattr(records, field)) is None
        else column
        for records in versions
    ]


def _merge_categories(versions: list[Records], field: str) -> tuple[GroupNameList, list[Integers]]:
    """Return both versions' names, sorted with None last, and each version's codes into them."""
    baseline, candidate = columns = [
        getattr(records, field) or CategoricalColumn([None], np.zeros(len(records.score), np.int64))
        for records in versions
    ]
    if baseline.values == candidate.values:
        return baseline.values, [baseline.codes, candidate.codes]
    key_lists = [
        [name and key for name, key in zip(names, normalize_group_names(names), strict=True)]
        for names in (baseline.values, candidate.values)
    ]
    name_by_key = dict(zip(chain(*key_lists), [*baseline.values, *candidate.values], strict=True))
    sorted_keys = sorted(name_by_key, key=lambda key: (key is None, name_by_key[key]))
    code_by_key = {key: code for code, key in enumerate(sorted_keys)}
    return [name_by_key[key] for key in sorted_keys], [
        np.array([code_by_key[key] for key in keys])[column.codes]
        for keys, column in zip(key_lists, columns, strict=True)
    ]


def _drop_unused_categories(names: GroupNameList, codes: Integers) -> CategoricalColumn:
    is_used = np.bincount(codes, minlength=len(names)) > 0
    used_names = [names[code] for code in np.flatnonzero(is_used).tolist()]
    return CategoricalColumn(used_names, (is_used.cumsum() - 1)[codes])
