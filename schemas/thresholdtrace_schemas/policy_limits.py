"""The limits that a policy can set. The policy schema, the gate and reports derive from them."""

from dataclasses import dataclass
from typing import Literal

from thresholdtrace_schemas.types import CORRECT, UNLABELLED, WITHHELD, WRONG

LimitName = Literal["min_coverage", "max_error_rate", "max_error_increase"]


@dataclass(frozen=True, kw_only=True)
class LimitDefinition:
    """A bound on the rate `numerator / (numerator + complement)`, or on its increase."""

    description: str
    label: str
    numerator: tuple[int, ...]
    """The record states that the rate counts."""
    complement: tuple[int, ...]
    """The other states in its denominator."""
    is_minimum: bool = False
    is_increase: bool = False
    """Whether it bounds the change from the baseline. Only the error rate supports this."""
    is_required: bool = False
    subject: str
    """The name of the quantity in reports."""
    numerator_name: str
    """The name of the numerator in reports, such as "wrong" in "3 wrong of 80 answers"."""
    remedy: str
    """The advice to report when more records would not meet the limit."""

    @property
    def includes_withheld(self) -> bool:
        """If false, the rate is undefined for a disabled group, and more labels narrow it."""
        return WITHHELD in (*self.numerator, *self.complement)


LIMIT_DEFINITIONS: dict[LimitName, LimitDefinition] = {
    "min_coverage": LimitDefinition(
        description="The minimum share of all records that must be answered.",
        label="Least share answered",
        numerator=(WRONG, CORRECT, UNLABELLED),
        complement=(WITHHELD,),
        is_minimum=True,
        is_required=True,
        subject="coverage",
        numerator_name="answered",
        remedy="Answer more: loosen the threshold, or agree on a lower min_coverage.",
    ),
    "max_error_rate": LimitDefinition(
        description="The maximum error rate among the answered records.",
        label="Highest error rate",
        numerator=(WRONG,),
        complement=(CORRECT,),
        is_required=True,
        subject="error rate",
        numerator_name="wrong",
        remedy="Make fewer errors: look for a threshold with certify, improve the answers, or "
        "agree on a higher max_error_rate.",
    ),
    "max_error_increase": LimitDefinition(
        description="The maximum increase in the error rate over the baseline, as a difference.",
        label="Largest rise in the error rate",
        numerator=(WRONG,),
        complement=(CORRECT,),
        is_increase=True,
        subject="change in the error rate",
        numerator_name="wrong",
        remedy="Keep what is in use, try a change that does not raise the error rate, or agree on "
        "a higher max_error_increase.",
    ),
}
