"""Type aliases and constants shared by the schemas, the engine and callers."""

from collections.abc import Collection
from fractions import Fraction
from typing import Literal

Rule = Literal[">=", ">", "<=", "<"]
InclusiveRule = Literal[">=", "<="]
Verdict = Literal["pass", "fail", "inconclusive"]
Direction = Literal["rises", "falls", "unchanged", "undefined"]
ListIds = Literal["all", "moved", "none"]
UnmatchedMode = Literal["refuse", "unanswered", "drop"]
Id = str | int

WRONG, CORRECT, UNLABELLED = 0, 1, 2
"""Label codes. They are hashed into the fingerprint."""
WITHHELD = 3
"""The state of a record that a threshold does not select. Otherwise its state is its label."""

ThresholdTable = dict[str, float | None]
"""A threshold for each group. None disables a group."""
Threshold = float | ThresholdTable

DEFAULT_GROUP_KEY = "default"
"""The table key that applies to the null group, and to every group that is not listed."""


def to_exact_fraction(limit: float) -> Fraction:
    """Return the shortest decimal form of `limit` as a fraction, so 0.1 is exactly 1/10."""
    return Fraction(repr(limit))


def combine_verdicts(verdicts: Collection[Verdict]) -> Verdict:
    """Return the most severe of `verdicts`."""
    order: tuple[Verdict, ...] = "fail", "inconclusive", "pass"
    return next(verdict for verdict in order if verdict in verdicts)
