"""Compare a claimed trace with the actual one, value by value."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

from thresholdtrace_schemas.results import Dataset, Transition
from thresholdtrace_schemas.types import Id, to_exact_fraction

Fields = Mapping[str, Any]
"""An object from a result, in which any field may be omitted."""
Path = tuple[str | int, ...]

PARTS = ("kept", "removed", "added")
RATE_FIELDS = {"error_rate", "coverage", "error_rate_change"} | {
    f"{cause}_effect" for cause in ("mix", "within", "removal", "addition")
}
_ID_FIELDS = ("ids", "wrong_ids")
_COUNT_FIELDS = ("count", "correct", "wrong")


class FingerprintMismatch(NamedTuple):
    path: Path
    fingerprint: str


class ValueMismatch(NamedTuple):
    path: Path
    claimed: Any
    actual: Any


class IdMismatch(NamedTuple):
    path: Path
    missing: list[Id]
    unexpected: list[Id]


class DuplicateId(NamedTuple):
    path: Path
    id: str
    occurrence_count: int


class SharedIds(NamedTuple):
    path: Path
    parts: tuple[str, str]
    ids: set[str]


class IncompleteSelection(NamedTuple):
    path: Path
    selection: str
    part: str
    ids: set[str]


class InconsistentTally(NamedTuple):
    path: Path
    total: float
    correct: float
    wrong: float


class InconsistentSum(NamedTuple):
    path: Path
    key: str
    kept_counts: dict[str, float]
    """The kept count by each derivation. All should be equal."""


Difference = (
    FingerprintMismatch
    | ValueMismatch
    | IdMismatch
    | DuplicateId
    | SharedIds
    | IncompleteSelection
    | InconsistentTally
    | InconsistentSum
)


class ClaimComparison:
    """Rates may differ by `tolerance`, as exact decimals. All other values must be equal."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = to_exact_fraction(tolerance)
        self.checked = 0

    def compare_header(self, claim: Fields, rule: str, dataset: Dataset) -> Iterator[Difference]:
        claimed = dict(claim.get("dataset", {}))
        if "fingerprint" in claimed:
            self.checked += 1
            if claimed.pop("fingerprint") != dataset["fingerprint"]:
                yield FingerprintMismatch(("dataset", "fingerprint"), dataset["fingerprint"])
        yield from self._compare_fields(claimed, dataset, ("dataset",))
        if claim.get("rule", rule) != rule:
            yield from self._compare_fields({"rule": claim["rule"]}, {"rule": rule}, ())

    def compare_transition(
        self, claimed: Fields, actual: Transition, path: Path
    ) -> Iterator[Difference]:
        """Yield differences. `actual` must have id lists for `get_listed_parts(claimed)`."""
        # Actual values are consistent, so a claim that equals them needs no consistency checks.
        if differences := list(self._compare_fields(claimed, actual, path)):
            yield from differences
            yield from _check_partition(claimed, actual, path)
            yield from _check_sums(claimed, actual, path)

    def _compare_fields(self, claimed: Fields, actual: Fields, path: Path) -> Iterator[Difference]:
        for key, value in claimed.items():
            expected = actual.get(key)
            if type(value) is dict and key != "threshold":
                yield from self._compare_fields(value, actual[key], (*path, key))
            elif key == "groups":
                yield from self._compare_groups(value, expected or [], (*path, key))
            elif key not in ("explanation", "group"):
                # Thresholds are inputs, so they are not counted, but a group's must still match.
                self.checked += key != "threshold"
                if value == expected or (key in RATE_FIELDS and self._is_close(value, expected)):
                    continue
                if key in _ID_FIELDS:
                    yield from _compare_ids(value, actual[key], (*path, key))
                else:
                    yield ValueMismatch((*path, key), value, expected)

    def _is_close(self, claimed: float | None, actual: float | None) -> bool:
        if claimed is None or actual is None:
            return False
        return abs(to_exact_fraction(claimed) - to_exact_fraction(actual)) <= self._tolerance

    def _compare_groups(
        self, claimed: list[Fields], actual: list[Fields], path: Path
    ) -> Iterator[Difference]:
        groups_by_name = {group["group"]: group for group in actual}
        for index, group in enumerate(claimed):
            if (expected := groups_by_name.get(group["group"])) is None:
                self.checked += 1
                yield ValueMismatch((*path, index, "group"), group["group"], None)
            elif differences := list(self._compare_fields(group, expected, (*path, index))):
                yield from differences
                yield from _check_sums(group, expected, (*path, index))


def get_listed_parts(claimed: Fields) -> list[str]:
    """Return the parts of the transition `claimed` that have an id list."""
    return [part for part in PARTS if not claimed.get(part, {}).keys().isdisjoint(_ID_FIELDS)]


def _compare_ids(claimed: list[Id], actual: list[Id], path: Path) -> Iterator[Difference]:
    claimed_ids, actual_ids = ({str(id_): id_ for id_ in ids} for ids in (claimed, actual))
    if len(claimed_ids) < len(claimed):
        yield DuplicateId(path, *Counter(map(str, claimed)).most_common(1)[0])
    if claimed_ids.keys() != actual_ids.keys():
        missing = [id_ for text, id_ in actual_ids.items() if text not in claimed_ids]
        unexpected = [id_ for text, id_ in claimed_ids.items() if text not in actual_ids]
        yield IdMismatch(path, missing, unexpected)


def _check_partition(claimed: Fields, actual: Fields, path: Path) -> Iterator[Difference]:
    for key in _ID_FIELDS:
        listed_parts = [part for part in PARTS if key in claimed.get(part, ())]
        ids = {part: set(map(str, claimed[part][key])) for part in listed_parts}
        for first, second in combinations(ids, 2):
            if shared_ids := ids[first] & ids[second]:
                yield SharedIds((*path, second, key), (first, second), shared_ids)
        for selection, part in (("before", "removed"), ("after", "added")):
            if "kept" in ids and part in ids:
                selected_ids = set(map(str, actual["kept"][key] + actual[part][key]))
                if mismatched_ids := (ids["kept"] | ids[part]) ^ selected_ids:
                    yield IncompleteSelection((*path, part, key), selection, part, mismatched_ids)


def _check_sums(claimed: Fields, actual: Fields, path: Path) -> Iterator[Difference]:
    def get_claimed(part: str, key: str) -> Any:
        return claimed.get(part, {}).get(key)

    for part in ("before", "after", *PARTS):
        count, correct, wrong = (get_claimed(part, key) for key in _COUNT_FIELDS)
        if None not in (count, correct, wrong) and correct + wrong != count:
            yield InconsistentTally((*path, part), count, correct, wrong)
    for key in _COUNT_FIELDS:
        # kept = before - removed = after - added. An omitted part is 0 only if it really is empty.
        kept_counts = {"kept": get_claimed("kept", key)}
        for selection, part in (("before", "removed"), ("after", "added")):
            total, part_count = get_claimed(selection, key), get_claimed(part, key)
            if total is not None and (part_count is not None or not actual[part]["count"]):
                kept_counts[f"{selection} less {part}"] = total - (part_count or 0)
        kept_counts = {name: value for name, value in kept_counts.items() if value is not None}
        if len(set(kept_counts.values())) > 1:
            yield InconsistentSum(path, key, kept_counts)
