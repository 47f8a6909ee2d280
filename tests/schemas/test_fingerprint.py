"""Users store fingerprints, so the expected values here must never be edited."""

import hashlib
import struct

import pytest

from tests.support.cases import EXAMPLE_RECORDS
from thresholdtrace import trace

ALL_FIELD_RECORDS = [
    {"id": "ğ", "score": 0.5, "correct": True, "group": "tr", "repeats": 3},
    {"id": 17, "score": None, "correct": None},
    {"id": "c\0", "score": -0.0, "correct": 0, "group": "en"},
]


def get_fingerprint(records):
    return trace(records, [2, 3])["dataset"]["fingerprint"]


def test_matches_stored_fingerprint_of_example_records():
    assert (
        get_fingerprint(EXAMPLE_RECORDS)
        == "sha256:e92432aec9ef78b97c1b4de148bd84c49c6f66eddbcbd994e497880d164bc0c0"
    )


def test_matches_documented_byte_layout():
    parts = [
        b"thresholdtrace records 1",
        struct.pack("<dQd", 0.5, 0x7FF8 << 48, 0.0),
        bytes([1, 2, 0]),
        *(b"repeats", struct.pack("<3q", 3, 1, 1)),
        *(b"group", b"en\xfftr\xff", struct.pack("<3I", 1, 2, 0)),
        *(b"id", "ğ".encode() + b"\x0017\x00c\xc0\x80"),
    ]
    digest = hashlib.sha256(b"".join(struct.pack("<Q", len(part)) + part for part in parts))
    assert get_fingerprint(ALL_FIELD_RECORDS) == "sha256:" + digest.hexdigest()


@pytest.mark.parametrize("row", range(3))
@pytest.mark.parametrize(
    "change",
    [{"id": "z"}, {"score": 0.5000000000000001}, {"group": ""}, {"group": "TR"}, {"repeats": 2}],
)
def test_changes_with_any_field(row, change):
    changed = [
        record | change if index == row else record
        for index, record in enumerate(ALL_FIELD_RECORDS)
    ]
    assert get_fingerprint(changed) != get_fingerprint(ALL_FIELD_RECORDS)


def test_changes_with_labels_order_and_id_boundaries():
    def build_records(*ids, correct=True):
        return [{"id": record_id, "score": 1, "correct": correct} for record_id in ids]

    inputs = [
        build_records("ab", "c"),
        build_records("a", "bc"),
        build_records("c", "ab"),
        build_records(1, 2),
        build_records(2, 1),
        build_records("01", 2),
    ]
    inputs += [build_records(1, 2, correct=False), build_records(1, 2, correct=None)]
    assert len(set(map(get_fingerprint, inputs))) == len(inputs)


@pytest.mark.parametrize(
    "overrides",
    [{"id": 1}, {"id": "1"}, {"group": None}, {"repeats": 1}, {"score": 1.0, "correct": 1}],
)
def test_ignores_equivalent_record_representations(overrides):
    record = {"score": 1, "correct": True}
    assert get_fingerprint([record | overrides]) == get_fingerprint([record])


def test_encodes_clusters_last_and_like_groups():
    records = [
        {"id": "x", "score": 1, "correct": 1, "cluster": 7},
        {"id": "y", "score": 1, "correct": 1, "cluster": "10"},
    ]
    parts = [
        *(b"thresholdtrace records 1", struct.pack("<2d", 1, 1), bytes([1, 1]), b"id", b"x\0y"),
        *(b"cluster", b"10\xff7\xff", struct.pack("<2I", 1, 0)),
    ]
    digest = hashlib.sha256(b"".join(struct.pack("<Q", len(part)) + part for part in parts))
    assert get_fingerprint(records) == "sha256:" + digest.hexdigest()


def test_hashes_group_names_before_unicode_normalization():
    def build_records(*names):
        return [{"score": 1, "correct": True, "group": name} for name in names]

    assert get_fingerprint(build_records("é", "e\N{COMBINING ACUTE ACCENT}")) != get_fingerprint(
        build_records("é", "é")
    )
