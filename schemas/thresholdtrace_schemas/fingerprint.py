"""The fingerprint of a set of records. Users store it, so the hashed bytes must never change.

It is the SHA-256 of a sequence of length-prefixed parts, which the manual lists.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from thresholdtrace_schemas.columns import CategoricalColumn, Records
from thresholdtrace_schemas.ids import Ids
from thresholdtrace_schemas.record_fields import RECORD_FIELDS

PATTERN = ("sha256:[0-9a-f]{64}", 'a fingerprint: "sha256:" and 64 hexadecimal digits')

_COLUMN_ORDER = list(dict.fromkeys(["repeats", "group", "id", *RECORD_FIELDS]))


def compute_fingerprint(records: Records) -> str:
    digest = hashlib.sha256()
    for part in _iter_parts(records):
        digest.update(memoryview(part).nbytes.to_bytes(8, "little"))
        digest.update(part)
    return "sha256:" + digest.hexdigest()


def _iter_parts(records: Records) -> Iterator[Any]:
    """Yield the parts to hash. Skip all-default columns, so explicit defaults hash the same."""
    yield from (b"thresholdtrace records 1", records.score.astype("<f8", copy=False), records.label)
    for name in _COLUMN_ORDER:
        column = getattr(records, name)
        if isinstance(column, Ids):
            yield from () if column.is_positional() else (b"id", _encode_ids(column))
        elif column is not None and (tag := RECORD_FIELDS[name].fingerprint_tag):
            yield tag
            if isinstance(column, CategoricalColumn):
                yield from _encode_categories(column)
            else:
                yield column.astype(column.dtype.newbyteorder("<"), copy=False)


def _encode_categories(column: CategoricalColumn) -> tuple[bytes, Any]:
    # 0xFF is a safe terminator, because it never occurs in UTF-8.
    names = b"".join([name.encode() + b"\xff" for name in column.values if name is not None])
    return names, column.codes.astype("<u4")


def _encode_ids(ids: Ids) -> bytes:
    if ids.joined.count(0) < len(ids.hashes):
        return ids.joined
    # An id contains NUL, which is also the separator, so escape it as modified UTF-8 does.
    return b"\0".join(text.encode().replace(b"\0", b"\xc0\x80") for text in ids.texts)
