"""Bulk operations on ids, compared with naive implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cases import collect_errors
from thresholdtrace import trace
from thresholdtrace_schemas.ids import Ids


def build_ids(cells):
    return Ids.from_list(cells, list(map(str, cells)))


def build_records(cells):
    return [{"id": cell, "score": 1, "correct": True} for cell in cells]


@given(st.lists(st.text("ab\0ğ", max_size=2), min_size=1, max_size=12))
def test_finds_duplicates_at_any_index(cells):
    expected = [(row, cell) for row, cell in enumerate(cells) if cell in cells[:row]]
    assert list(build_ids(cells).find_duplicates()) == expected


def test_ignores_hash_collisions_between_distinct_ids():
    ids = build_ids(["a", "b", "a"])._replace(hashes=np.zeros(3, np.uint64))
    assert list(ids.find_duplicates()) == [(2, "a")]


def test_suggests_cluster_and_compare_for_duplicate_id():
    (detail,) = collect_errors(trace, build_records("aa"), [0, 1]).values()
    assert "cluster" in detail and "compare" in detail


@pytest.mark.parametrize("row_count", [1, 9, 10, 11, 100, 1234])
def test_distinguishes_positional_ids_from_similar_ids(row_count):
    def get_fingerprint(records):
        return trace(records, [0, 1])["dataset"]["fingerprint"]

    positions = list(range(1, row_count + 1))
    fingerprint_without_ids = get_fingerprint([{"score": 1, "correct": 1}] * row_count)
    assert get_fingerprint(build_records(positions)) == fingerprint_without_ids
    for row in {0, row_count // 2, row_count - 1}:
        for similar_id in (-row, f"0{row + 1}", f"{row + 1}0000", ""):
            ids = [*positions[:row], similar_id, *positions[row + 1 :]]
            assert get_fingerprint(build_records(ids)) != fingerprint_without_ids
