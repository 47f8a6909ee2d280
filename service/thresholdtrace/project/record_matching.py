"""Matches two revisions' records by their contents, for records that ids cannot pair."""

from typing import Any

import numpy as np
lazy import polars as pl

from thresholdtrace.execution.context import DatasetVersion
from thresholdtrace.execution.pairing import Pairs
from thresholdtrace_schemas.columns import CategoricalColumn, Records
from thresholdtrace_schemas.record_fields import SHARED_FIELDS
from thresholdtrace_schemas.results import Unmatched
from thresholdtrace_schemas.types import UNLABELLED, WRONG


class ContentMatch:
    """Counts each combination of score, label and shared fields in both revisions."""

    def __init__(self, baseline: Records, candidate: Records) -> None:
        self._baseline, self._candidate = baseline, candidate
        frames = [_build_frame(baseline, "baseline"), _build_frame(candidate, "candidate")]
        combined = pl.concat(frames, how="diagonal")
        self._keys = combined.drop("label", "baseline", "candidate").columns
        self._counts = combined.group_by(*self._keys, "label", maintain_order=True).sum()

    def count_missing(self) -> int:
        """Count the baseline records that the candidate lacks. Their blank labels match any."""
        deficit = pl.col("baseline") - pl.col("candidate")
        labelled_deficit = deficit.clip(0).filter(pl.col("label") != UNLABELLED).sum()
        by_key = self._counts.group_by(self._keys).agg(
            missing=pl.max_horizontal(labelled_deficit, deficit.sum())
        )
        return int(by_key["missing"].sum())

    def count_added(self) -> int:
        size_change = self._candidate.count_records() - self._baseline.count_records()
        return size_change + self.count_missing()

    def build_pairs(self) -> Pairs:
        """Pair equal records. Every other record is unanswered in the revision that lacks it."""
        before, after = self._counts["baseline"].to_numpy(), self._counts["candidate"].to_numpy()
        common = np.minimum(before, after)
        repeats = np.array([common, before - common, after - common])
        partition, rows = repeats.nonzero()
        counts = self._counts[rows]
        columns = {name: _to_column(counts[name]) for name in (*self._keys, "label")}
        shared = Records(repeats=repeats[partition, rows], **columns)

        def build_version(records: Records, field: str, absent_partition: int) -> DatasetVersion:
            is_absent = partition == absent_partition
            aligned = shared._replace(
                score=np.where(is_absent, np.nan, shared.score),
                label=np.where(is_absent, np.uint8(WRONG), shared.label),
                fingerprint=records.fingerprint,
                score_type=records.score_type,
            )
            return DatasetVersion(aligned, field)

        baseline_only, candidate_only = repeats[1:].sum(1).tolist()
        return Pairs(
            build_version(self._baseline, "baseline_records", absent_partition=2),
            build_version(self._candidate, "records", absent_partition=1),
            Unmatched(baseline_only=baseline_only, new_only=candidate_only),
        )


def _build_frame(records: Records, count_name: str) -> pl.DataFrame:
    columns: dict[str, Any] = {count_name: records.get_repeat_counts()}
    for name in ("score", "label", *SHARED_FIELDS):
        if isinstance(column := getattr(records, name), CategoricalColumn):
            columns[name] = pl.Series(column.values, dtype=pl.String).gather(column.codes)
        elif column is not None and name != "repeats":
            columns[name] = column
    return pl.DataFrame(columns)


def _to_column(series: pl.Series) -> Any:
    if series.dtype != pl.String:
        return series.to_numpy()
    names = series.unique().sort(nulls_last=True)
    codes = series.replace_strict(names, pl.int_range(len(names), eager=True))
    return CategoricalColumn(names.to_list(), codes.to_numpy())
