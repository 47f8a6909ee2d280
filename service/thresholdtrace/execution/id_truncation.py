"""Chooses the ids that a report shows when a list is too long."""

MAX_REPORT_IDS = 200
"""A report chooses among this many wrong ids of a part, and as many correct ids."""


def select_even_indices(size: int, max_count: int) -> list[int]:
    """Return evenly spaced indices from 0, so that a sorted file shows all of its groups."""
    count = min(size, max_count)
    return [index * size // count for index in range(count)]
