"""The policy schema: the limits that a gate applies to a threshold."""

from typing import Any

from marshmallow import ValidationError, validates_schema
from marshmallow.validate import Range

from thresholdtrace_schemas import fingerprint
from thresholdtrace_schemas.errors import ErrorDetail, SuggestedOption
from thresholdtrace_schemas.fields import (
    Boolean,
    Choice,
    Float,
    JsonSchema,
    List,
    StrictSchema,
    String,
)
from thresholdtrace_schemas.policy_limits import LIMIT_DEFINITIONS, LimitDefinition, LimitName

LIMIT_NAMES = tuple(LIMIT_DEFINITIONS)

_UNREACHABLE_LIMITS = {
    name: int(limit.is_minimum)
    for name, limit in LIMIT_DEFINITIONS.items()
    if not limit.is_increase
}


class LimitSelection(List):
    """True for every limit, false for none, or a list of their names."""

    metavar = "LIMIT,..."

    def __init__(self, description: str, **options: Any) -> None:
        super().__init__(
            Choice(LIMIT_NAMES), description, min_length=1, max_length=len(LIMIT_NAMES), **options
        )
        self.expected = "true, false, or a list of limits such as [max_error_rate]"

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        return value if isinstance(value, bool) else super()._deserialize(value, *args, **kwargs)

    def to_json_schema(self) -> JsonSchema:
        names = super().to_json_schema() | {"items": self.inner.to_json_schema()}
        return {"anyOf": [{"type": "boolean"}, names]}


def build_confidence_field(description: str) -> Float:
    valid_range = Range(0.5, 1, min_inclusive=False, max_inclusive=False)
    return Float(description, validate=valid_range, load_default=0.95, label="Confidence")


def build_single_look_field(subject: str) -> Boolean:
    return Boolean(
        f"States that {subject} and the sample size were fixed before anyone saw the records, and "
        "that this is the only run. Bounds are then narrower.",
        load_default=False,
        label="Everything was fixed beforehand, and this is the only run",
    )


def _build_limit_field(limit: LimitDefinition) -> Float:
    valid_range = Range(0, 1, max_inclusive=limit.is_minimum)
    return Float(
        limit.description, validate=valid_range, required=limit.is_required, label=limit.label
    )


_LimitFields: Any = StrictSchema.from_dict(
    {name: _build_limit_field(limit) for name, limit in LIMIT_DEFINITIONS.items()}
)


class Policy(_LimitFields, StrictSchema):  # type: ignore[misc]
    """Limits fixed before seeing the records. A null value or a duplicate key is rejected."""

    confidence = build_confidence_field("The confidence level of each one-sided bound.")
    observed_only = Boolean(
        "Evaluate the observed rates without confidence bounds, for a fixed regression suite.",
        load_default=False,
        label="Judge only these records, with no bounds",
    )
    single_look = build_single_look_field("the threshold")
    per_group = LimitSelection(
        "Also apply every limit, or the listed limits, to each group.",
        load_default=False,
        label="Hold each group to the limits too",
    )
    fingerprint = String(
        "Reject the records unless they have this fingerprint.",
        pattern=fingerprint.PATTERN,
        required=False,
        label="Fingerprint of the records",
        metavar="SHA256",
    )

    @validates_schema
    def _validate_reachable_limits(self, policy: dict[str, Any], **_: Any) -> None:
        details = {
            name: ErrorDetail(
                "unreachable_limit",
                f"No sample can show that {name} is exactly {limit}.",
                "Relax it, or set {} to evaluate only these records.",
                SuggestedOption("observed_only"),
            )
            for name, limit in _UNREACHABLE_LIMITS.items()
            if policy.get(name) == limit and not policy["observed_only"]
        }
        if details:
            raise ValidationError(details)

    @validates_schema
    def _validate_compatible_options(self, policy: dict[str, Any], **_: Any) -> None:
        if policy["single_look"] and policy["observed_only"]:
            problem = "One option selects the confidence bounds, and the other disables them."
            options = SuggestedOption("single_look"), SuggestedOption("observed_only")
            detail = ErrorDetail("conflict", problem, "Give either {} or {}.", *options)
            raise detail.prefix_path("single_look").to_validation_error()
        if unset_limits := [name for name in get_group_limits(policy) if name not in policy]:
            problem = f"The list includes {unset_limits[0]}, which the policy does not set."
            remedy = "Set {}, or remove it from the list."
            detail = ErrorDetail("conflict", problem, remedy, SuggestedOption(unset_limits[0]))
            raise detail.prefix_path("per_group").to_validation_error()


def get_group_limits(policy: Any) -> list[LimitName]:
    """Return the names of the limits that `policy` applies to each group."""
    if policy["per_group"] is True:
        return [name for name in LIMIT_NAMES if name in policy]
    return list(policy["per_group"] or ())
