"""Size limits on a request and its result."""

from typing import NamedTuple

from thresholdtrace_schemas.errors import InvalidInput
from thresholdtrace_schemas.size_limits import MAX_GROUP_TRANSITIONS, MAX_REPEATED_BYTES


class SizeLimits(NamedTuple):
    """None means unlimited."""

    max_records: int | None = None
    max_unpacked_bytes: int | None = None
    """Like `max_records`, a total over all of a request's files and lists."""
    max_listed_ids: int | None = None
    max_listed_bytes: int | None = None
    """Like `max_listed_ids`, a total over one result."""
    max_group_results: int = MAX_GROUP_TRANSITIONS
    """The maximum of group count * transition count, or group count * target count."""
    max_repeated_bytes: int = MAX_REPEATED_BYTES
    truncates_ids: bool = False
    """Whether to truncate each id list to the ids that a human-readable report chooses from."""


UNLIMITED = SizeLimits()


class ResultTooLarge(InvalidInput):
    """The request is valid, but its result exceeds a `SizeLimits` value."""
