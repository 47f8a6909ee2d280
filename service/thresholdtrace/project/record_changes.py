"""Compares a gate's records with the base's, and decides which versions the policy compares."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any, Literal, NamedTuple

import numpy as np

from thresholdtrace.engine.counting.selections import Selections
from thresholdtrace.engine.counting.transitions import build_selection
from thresholdtrace.execution.inputs import LoadedInputs
from thresholdtrace.execution.limits import UNLIMITED
from thresholdtrace.execution.pairing import PairedRows, align_versions, match_ids
from thresholdtrace.messages.formatting import format_count
from thresholdtrace.operations.gate import Versions
from thresholdtrace.project.config import GateDefinition
from thresholdtrace.project.file_sources import CommitTree, FileTree
from thresholdtrace.project.gate_requests import open_records
from thresholdtrace.project.record_matching import ContentMatch
from thresholdtrace.project.results import RecordsChange
from thresholdtrace_schemas.columns import Records
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption
from thresholdtrace_schemas.file_options import FILE_OPTIONS
from thresholdtrace_schemas.requests import Request
from thresholdtrace_schemas.results import Selection, Unmatched
from thresholdtrace_schemas.types import UNLABELLED, Rule, Threshold


class RecordHistory(NamedTuple):
    """One gate's records at the base and in the change. Only changed records are loaded."""

    state: Literal["unchanged", "changed", "unknown"]
    baseline: Records | None = None
    candidate: Records | None = None
    cause: str = ""
    """Why the base's records are unknown."""

    def summarize(self) -> RecordsChange:
        before = self.baseline and self.baseline.count_records()
        after = self.candidate and self.candidate.count_records()
        return RecordsChange(state=self.state, before=before, after=after)


class Permissions(NamedTuple):
    """What may differ from the base's records."""

    gate_name: str
    is_accepted: bool
    drops_are_unanswered: bool


def load_history(baseline: GateDefinition, gate: GateDefinition, tree: FileTree) -> RecordHistory:
    """Read the records of `baseline` at the base, and those of `gate` in `tree`."""
    assert isinstance(baseline.tree, CommitTree)
    try:
        paths = [*baseline.fields["records"], *gate.fields["records"]]
        if not all(map(baseline.tree.is_in_repository, paths)):
            return RecordHistory("unknown", cause="They are outside the repository.")
        base_fields, fields = open_records(baseline, baseline.tree), open_records(gate, tree)
        if _hash_inputs(base_fields) == _hash_inputs(fields):
            return RecordHistory("unchanged")
        before, after = _read_records(base_fields), _read_records(fields)
    except InvalidInput as error:
        return RecordHistory("unknown", cause=error.details[0].problem)
    if before.fingerprint == after.fingerprint:
        return RecordHistory("unchanged")
    return RecordHistory("changed", before, after)


def choose_versions(baseline: Records, candidate: Records, permissions: Permissions) -> Versions:
    """Return the versions to evaluate, or raise InvalidInput for a change that needs permission."""
    if baseline.id and candidate.id:
        rows, unmatched = match_ids(baseline.id, candidate.id)
        if rows.is_paired.any():
            return _choose_by_id(baseline, candidate, rows, unmatched, permissions)
        if not permissions.is_accepted:
            before, after = baseline.count_records(), candidate.count_records()
            problem = f"None of the base's {before:,} ids is among the change's {after:,}."
            raise _build_error("records_dropped", problem, "Restore the ids", permissions)
    return _choose_by_content(baseline, candidate, permissions)


def summarize_selection(records: Records, rule: Rule, threshold: Threshold) -> Selection | None:
    if isinstance(threshold, dict) and not records.group:
        return None
    counts = Selections(records, rule, [threshold]).get_counts(0).sum(0).tolist()
    return build_selection(threshold, counts, records.count_records())


def _choose_by_id(
    baseline: Records,
    candidate: Records,
    rows: PairedRows,
    unmatched: Unmatched,
    permissions: Permissions,
) -> Versions:
    common = rows.filter(rows.is_paired)
    baseline_labels, candidate_labels = (
        baseline.label[common.baseline],
        candidate.label[common.candidate],
    )
    is_relabelled = (baseline_labels != UNLABELLED) & (baseline_labels != candidate_labels)
    scores = baseline.score[common.baseline], candidate.score[common.candidate]
    is_same_version = np.array_equal(*scores, equal_nan=True) and not is_relabelled.any()
    dropped_count, is_strict = unmatched["baseline_only"], not permissions.is_accepted
    has_unanswered_drops = bool(dropped_count) and permissions.drops_are_unanswered
    if is_strict:
        if dropped_count and not has_unanswered_drops:
            problem = (
                f"The change drops {dropped_count:,} of the base's {len(baseline.score):,} ids, "
                f"and adds {unmatched['new_only']:,}."
            )
            raise _build_error("records_dropped", problem, "Restore them", permissions, True)
        if erased_count := np.count_nonzero(is_relabelled & (candidate_labels == UNLABELLED)):
            label_count = format_count(int(erased_count), "label")
            problem = f"The change erases {label_count} of the base's records."
            raise _build_error("labels_dropped", problem, "Restore them", permissions)

    def align_rows(selected_rows: PairedRows) -> Any:
        try:
            pairs = align_versions(baseline, candidate, selected_rows, unmatched, is_strict)
        except InvalidInput as error:
            (detail,) = error.details
            raise _build_error(detail.code, detail.problem, "Restore them", permissions) from None
        return pairs._replace(skips_half_labelled=True)

    compared = align_rows(rows.filter(rows.is_in_baseline) if has_unanswered_drops else common)
    if has_unanswered_drops:
        return Versions(align_rows(rows), compared)
    return Versions() if is_same_version else Versions(None, compared)


def _choose_by_content(baseline: Records, candidate: Records, permissions: Permissions) -> Versions:
    match = ContentMatch(baseline, candidate)
    missing_count, added_count = match.count_missing(), match.count_added()
    if not missing_count:
        return Versions()
    if not added_count and permissions.drops_are_unanswered:
        pairs = match.build_pairs()
        return Versions(pairs, pairs)
    if permissions.is_accepted:
        return Versions(None, match.build_pairs()) if added_count else Versions()
    problem = (
        f"The change drops or alters {missing_count:,} of the base's {baseline.count_records():,} "
        f"records, and has {added_count:,} that the base lacks."
    )
    if added_count:
        problem += " Without ids in both revisions, two model versions cannot be paired."
    fix = "Commit the records with ids first" if added_count else "Restore them"
    raise _build_error("records_dropped", problem, fix, permissions, not added_count)


def _build_error(
    code: str, problem: str, fix: str, permissions: Permissions, is_drop: bool = False
) -> InvalidInput:
    remedy = f"{fix} or, after a review of the records, give {{}}."
    options = [SuggestedOption("accept", permissions.gate_name)]
    if is_drop:
        remedy += " To count dropped records as not answered, set {} in the gate."
        options.append(SuggestedOption("unmatched", "unanswered"))
    return InvalidInput(ErrorDetail(code, problem, remedy, *options, path=("records",)))


def _read_records(fields: Mapping[str, Any]) -> Records:
    options = {name: value for name, value in fields.items() if name in FILE_OPTIONS.fields}
    inputs = LoadedInputs({"records": fields["records"]}, options, UNLIMITED)
    if "id" not in inputs.sources["records"]["columns"]:
        inputs.columns["records"].pop("id", None)  # row numbers do not identify a record
    records: Records = Request().load_request(inputs.columns)["records"]
    return records


def _hash_inputs(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return `fields` with each file replaced by its name and digest."""
    files = {"records": fields["records"].source, "labels": fields.get("labels", ())}
    return dict(fields) | {
        field: [(file.name, sha256(file.read()).digest()) for file in files[field]]
        for field in files
    }
