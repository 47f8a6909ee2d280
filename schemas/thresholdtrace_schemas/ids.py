"""Record ids. They are compared as text, so 7 and "7" are the same id.

A file's ids stay in polars memory, which can hold ten million. `Ids` therefore stores a few bulk
summaries, and creates Python objects only for the requested rows.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from thresholdtrace_schemas.types import Id

RowIndices = NDArray[np.int64]


class Ids(NamedTuple):
    texts: Any
    """Each id as text, in a list or a polars Series."""
    joined: bytes
    """The texts in UTF-8, separated by NUL bytes."""
    hashes: NDArray[Any]
    """Equal for equal texts."""
    max_length: int
    """An upper bound on the character count of each text."""
    take: Callable[[RowIndices], list[Id]]
    """Return the ids at the given row indices, with their input types."""

    @classmethod
    def from_list(cls, values: list[Any], texts: list[str]) -> Self:
        objects = np.fromiter(values, object, len(values))
        return cls(
            texts,
            "\0".join(texts).encode(),
            np.fromiter(map(hash, texts), np.int64, len(texts)),
            max(map(len, texts)),
            lambda rows: objects.take(rows).tolist(),
        )

    def find_duplicates(self) -> Iterator[tuple[int, Id]]:
        """Yield the row index and id of each row whose id occurs in an earlier row."""
        sorted_hashes = np.sort(self.hashes)
        duplicate_hashes = sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]]
        if not len(duplicate_hashes):
            return
        # Hashes can collide, so compare the few matching ids as text.
        rows, seen = np.flatnonzero(np.isin(self.hashes, duplicate_hashes)), set()
        for row, record_id in zip(rows.tolist(), self.take(rows), strict=True):
            if str(record_id) in seen:
                yield row, record_id
            seen.add(str(record_id))

    def is_positional(self) -> bool:
        """Return whether the ids are 1, 2, 3 and so on."""
        row_count = len(self.hashes)
        if self.texts[0] != "1" or self.texts[row_count - 1] != str(row_count):
            return False
        return self.joined == _join_positions(row_count)


def get_ids(ids: Ids | None, rows: RowIndices) -> list[Id]:
    """Return the ids at `rows`, or their 1-based positions if `ids` is None."""
    row_ids: list[Id] = ids.take(rows) if ids else (rows + 1).tolist()
    return row_ids


def _join_positions(row_count: int) -> bytes:
    """Return 1 to `row_count`, NUL-separated. Each block of 1,000 shares its leading digits."""
    suffixes = [b"", *(b"%03d\0" % number for number in range(1_000))]
    first_block = (b"%d\0" % number for number in range(1, min(row_count + 1, 1_000)))
    later_blocks = (
        (b"%d" % prefix).join(suffixes[: row_count - 1_000 * prefix + 2])
        for prefix in range(1, row_count // 1_000 + 1)
    )
    return b"".join([*first_block, *later_blocks])[:-1]
