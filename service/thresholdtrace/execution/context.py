"""The definition of an operation, and the context of one validated request."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import msgspec

from thresholdtrace.engine.counting.dataset import find_similar_groups, summarize_dataset
from thresholdtrace.execution.limits import ResultTooLarge, SizeLimits
from thresholdtrace.messages.notices import report_missing_values, report_similar_groups
from thresholdtrace_schemas import __version__
from thresholdtrace_schemas.claim import Claim
from thresholdtrace_schemas.columns import Integers, Records
from thresholdtrace_schemas.errors import ErrorDetail
from thresholdtrace_schemas.fields import StrictField
from thresholdtrace_schemas.file_options import BASELINE_OPTIONS, FILE_OPTIONS
from thresholdtrace_schemas.records import RecordList
from thresholdtrace_schemas.requests import Request
from thresholdtrace_schemas.results import Notice, Result, Source
from thresholdtrace_schemas.types import Rule


class DatasetVersion(NamedTuple):
    """One version's records, and the request field that they came from."""

    records: Records
    field: str = "records"
    rows: Integers | None = None
    """Each record's index in `field`, if the records were reordered."""


@dataclass
class RequestContext:
    operation: Operation[Any]
    request: dict[str, Any]
    limits: SizeLimits
    sources: Mapping[str, Source]
    """Keyed by request field, for the records that were read from files or tables."""
    reader_notices: list[Notice]

    @property
    def records(self) -> Records:
        records: Records = self.request["records"]
        return records

    @property
    def rule(self) -> Rule:
        rule: Rule = self.request["rule"]
        return rule

    def check_result_size(
        self, item_count: int, item_name: str, records: Records | None = None
    ) -> None:
        """Raise ResultTooLarge if group count * `item_count` exceeds `limits.max_group_results`."""
        group, max_results = (records or self.records).group, self.limits.max_group_results
        if group and len(group.values) * item_count > max_results:
            problem = (
                f"Expected groups times {item_name} to be at most {max_results:,}; "
                f"got {len(group.values):,} times {item_count:,}."
            )
            remedy = f"Use fewer groups or fewer {item_name}."
            raise ResultTooLarge(ErrorDetail("too_large", problem, remedy, path=("records",)))

    def check_repeated_size(self, values: Iterable[object], field: str) -> None:
        """Raise ResultTooLarge if `values`, as JSON, exceed `limits.max_repeated_bytes`."""
        max_bytes = self.limits.max_repeated_bytes
        sizes = accumulate(len(msgspec.json.encode(value)) for value in values)
        if any(size > max_bytes for size in sizes):
            problem = (
                f"The result would repeat more than {max_bytes:,} bytes of threshold tables and "
                "group names."
            )
            remedy = "Use fewer transitions in one request, smaller tables or shorter names."
            raise ResultTooLarge(ErrorDetail("too_large", problem, remedy, path=(field,)))

    def build_common_result(
        self, notices: Iterable[Notice | None], paired_records: Records | None = None
    ) -> Result:
        """Return the fields of every result. `paired_records` replaces the request's records."""
        records = paired_records or self.records
        dataset = summarize_dataset(records)
        request = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in self.request.items()
            if not isinstance(self.operation.schema.fields[name], RecordList | Claim)
        }
        all_notices = [
            *notices,
            *self.reader_notices,
            report_similar_groups(find_similar_groups(records)),
            *report_missing_values(dataset),
        ]
        return {
            "rule": self.rule,
            "dataset": dataset,
            "source": self.sources.get("records"),
            "notices": list({item["detail"]: item for item in all_notices if item}.values()),
            "operation": self.operation.name,
            "request": request,
            "version": __version__,
        }


@dataclass(frozen=True)
class Operation[R: Result]:
    """The definition from which a route, subcommand, form and OpenAPI path are generated."""

    name: str
    rank: int
    """The sort key in lists of operations."""
    schema: Request
    result: type[R]
    run: Callable[[RequestContext], R]
    example: Mapping[str, Any]
    """An example request, without its records."""
    usage: str
    """Example command-line arguments, for `--help`."""
    workbench_rank: int | None = None
    """The sort key among the workbench's tabs, or None for no tab."""

    @cached_property
    def has_verdict(self) -> bool:
        return "verdict" in self.result.__annotations__

    @cached_property
    def record_list_fields(self) -> list[str]:
        """The names of the fields that hold records."""
        return [name for name, field in self.schema.fields.items() if isinstance(field, RecordList)]

    @cached_property
    def file_options(self) -> dict[str, StrictField]:
        return FILE_OPTIONS.fields | (BASELINE_OPTIONS if self.record_list_fields[1:] else {})

    @cached_property
    def fields(self) -> dict[str, StrictField]:
        """Every field that a flag, form field or keyword argument can set."""
        return self.schema.fields | self.file_options
