"""The size limits of every interface. Limits specific to the service are in its settings."""

MAX_NAME_CHARACTERS = 256
"""In an id or a group name."""

MAX_REPEATS = 10**15
"""Summed over all records. It keeps every count exact as a 64-bit float."""

MAX_GROUP_TRANSITIONS = 100_000
"""Groups times transitions."""

MAX_REPEATED_BYTES = 64 * 2**20
"""The threshold tables and group names that one result repeats from its request, as JSON."""

MAX_ITEMS = 1_000
"""Thresholds, candidates, targets, points, claimed transitions, and groups under `per_group`."""

MAX_TABLE_ENTRIES = 10_000
"""In a table of thresholds."""
