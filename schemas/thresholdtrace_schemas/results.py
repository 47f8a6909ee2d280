"""The types that results share. Results are plain dicts; these types also generate openapi.yaml."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from thresholdtrace_schemas.policy_limits import LimitName
from thresholdtrace_schemas.types import Direction, Id, Rule, Threshold, Verdict

Reason = Literal[
    "empty_before",
    "empty_after",
    "answers_changed",
    "removed_and_added",
    "nothing_moved",
    "removed_cleaner",
    "removed_dirtier",
    "removed_equal",
    "added_cleaner",
    "added_dirtier",
    "added_equal",
]


def build_description(text: str) -> Meta:
    return Meta(description=text)


class Tally(TypedDict):
    """Labelled records, with repeats counted."""

    count: int
    correct: int
    wrong: int
    error_rate: Annotated[float | None, build_description("wrong / count. Null when count is 0.")]


class Selection(Tally):
    """The records that a threshold selects. The threshold of a disabled group is null."""

    threshold: Threshold | None
    coverage: Annotated[
        float, build_description("The share of all records that is selected, labelled or not.")
    ]


class Part(Tally):
    """The kept, removed or added records. `list_ids` decides which parts have lists."""

    ids: NotRequired[Annotated[list[Id], build_description("In input order.")]]
    wrong_ids: NotRequired[Annotated[list[Id], build_description("Those of `ids` that are wrong.")]]


class Altered(TypedDict):
    """Kept records whose answer changed from wrong to correct, or the reverse."""

    count: int
    ids: NotRequired[list[Id]]


class Step(TypedDict):
    before: Selection
    after: Selection
    error_rate_change: Annotated[
        float | None, build_description("After minus before. Null when either is.")
    ]
    direction: Annotated[
        Direction, build_description("Of the error rate, computed from integer counts.")
    ]
    reason: Reason


class GroupTransition(Step):
    """A transition within one group. Coverage is relative to the group's records."""

    group: str | None
    removed: Tally
    added: Tally


Effect = Annotated[float | None, build_description("A part of error_rate_change.")]


class Transition(Step):
    """Kept and removed partition `before`; kept and added partition `after`.

    `fixed`, `broken` and `answer_effect` are present when two versions are compared.
    """

    kept: Part
    removed: Part
    added: Part
    fixed: NotRequired[Altered]
    broken: NotRequired[Altered]
    removal_effect: Effect
    answer_effect: NotRequired[Effect]
    addition_effect: Effect
    explanation: Annotated[str, build_description("Why the rate moved, in plain sentences.")]
    groups: NotRequired[
        Annotated[list[GroupTransition], build_description("By name, with null last.")]
    ]
    mix_effect: NotRequired[Effect]
    within_effect: NotRequired[Effect]


class Dataset(TypedDict):
    records: Annotated[int, build_description("Coverage's denominator.")]
    unscored: int
    unlabelled: int
    min_score: float | None
    max_score: float | None
    fingerprint: Annotated[str, build_description("Equal for the same records in the same order.")]


class Source(TypedDict):
    """How the files were read. An option that was not used is omitted."""

    rows: Annotated[int, build_description("Records in the files, before `where`.")]
    files: list[str]
    sheet: str | None
    columns: Annotated[
        dict[str, str | list[str]], build_description("What each option named or defaulted to.")
    ]
    where: list[str]
    treat: list[str]
    labels: NotRequired[str]
    labels_joined_by: NotRequired[Literal["id", "position"]]
    ignore_columns: NotRequired[list[str]]
    skipped_rows: NotRequired[
        Annotated[int, build_description("Title rows above the files' headers.")]
    ]
    row_names: NotRequired[
        Annotated[bool, build_description("The first cell of each row was skipped.")]
    ]
    records_at: NotRequired[str]
    encoding: NotRequired[str]
    no_header: NotRequired[bool]


class Unmatched(TypedDict):
    """How many ids only one version has."""

    baseline_only: int
    new_only: int


class TwoVersions(TypedDict):
    unmatched: Unmatched
    baseline_dataset: Dataset
    baseline_source: Source | None


class LookUp(TypedDict):
    target: float
    selection: Selection | None


class Areas(TypedDict):
    """Over the scored, labelled records. Null without any."""

    aurc: Annotated[
        float | None, build_description("Mean, over records, of the error rate at their score.")
    ]
    excess_aurc: Annotated[float | None, build_description("aurc minus that of a perfect ranking.")]
    augrc: Annotated[
        float | None, build_description("Area under wrong/total against selected/total.")
    ]
    auroc: Annotated[float | None, build_description("P(a correct record outranks a wrong one).")]


class Notice(TypedDict):
    code: str
    detail: str


class Result(TypedDict):
    operation: Annotated[str, build_description("The operation that made this result.")]
    version: Annotated[str, build_description("The version of thresholdtrace.")]
    request: Annotated[
        dict[str, Any], build_description("With its defaults, and without records or a claim.")
    ]
    rule: Rule
    dataset: Dataset
    source: Annotated[
        Source | None, build_description("Null unless the records came as files or a table.")
    ]
    notices: list[Notice]


class TraceResult(Result):
    """A saved trace result is also a valid claim."""

    transitions: Annotated[
        list[Transition], build_description("One per consecutive pair of thresholds.")
    ]


class VerdictResult(Result):
    passed: bool
    verdict: Verdict


class _RequiredLimits(TypedDict):
    min_coverage: float
    max_error_rate: float


class PolicyFields(_RequiredLimits, total=False):
    """A policy. In a result it has its defaults filled in."""

    max_error_increase: float
    confidence: float
    observed_only: bool
    single_look: bool
    per_group: bool | list[LimitName]
    fingerprint: str


class Finding(TypedDict):
    """A difference between a claim and the records."""

    code: Literal[
        "value_differs", "ids_differ", "not_a_partition", "not_conserved", "different_records"
    ]
    pointer: Annotated[str, build_description("A JSON Pointer into the claim.")]
    detail: str
    step: NotRequired[
        Annotated[list[Threshold], build_description("The two thresholds of its transition.")]
    ]
    group: NotRequired[str | None]
    claimed: NotRequired[Any]
    actual: NotRequired[Any]
    missing: NotRequired[
        Annotated[list[Id], build_description("The first 1,000 ids that the claim lacks.")]
    ]
    missing_total: NotRequired[int]
    unexpected: NotRequired[
        Annotated[list[Id], build_description("The first 1,000 that do not belong.")]
    ]
    unexpected_total: NotRequired[int]


class OfferedOption(TypedDict):
    field: str
    value: str | bool | None


class FaultDocument(TypedDict):
    """One error. If the remedy names options, its parts are included for clients to reformat."""

    pointer: Annotated[
        str, build_description("A JSON Pointer into the request, like #/records/3/score.")
    ]
    detail: Annotated[
        str, build_description("The expected value, the actual value and the suggested fix.")
    ]
    code: str
    problem: NotRequired[str]
    remedy: NotRequired[Annotated[str, build_description("With a {} for each of `options`.")]]
    options: NotRequired[list[OfferedOption]]


class Problem(TypedDict):
    """An error response, as in RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    errors: NotRequired[
        Annotated[list[FaultDocument], build_description("On a 422: the first 20 errors.")]
    ]
    columns: NotRequired[
        Annotated[list[str], build_description("A file's columns, when one must be named.")]
    ]
