"""The entry point of every interface: read, validate, compute. It never opens a file path."""

from collections.abc import Mapping
from typing import Any

from thresholdtrace.execution.context import Operation, RequestContext
from thresholdtrace.execution.inputs import LoadedInputs, UnreadSource, reject_file_options
from thresholdtrace.execution.limits import UNLIMITED, SizeLimits
from thresholdtrace_schemas.errors import InvalidInput, build_too_many_records_error
from thresholdtrace_schemas.records import DecodedColumns
from thresholdtrace_schemas.results import Result


def execute[R: Result](
    operation: Operation[R], fields: Mapping[str, Any], limits: SizeLimits = UNLIMITED
) -> R:
    """Run `operation` on `fields`, which may hold file options if it has an `UnreadSource`."""
    request = {name: value for name, value in fields.items() if name not in operation.file_options}
    file_options = {
        name: value for name, value in fields.items() if name not in request and value is not None
    }
    inputs, record_fields = None, operation.record_list_fields
    if any(isinstance(request.get(name), UnreadSource) for name in record_fields):
        # Validate the other fields first, so that a typo is reported before a slow read.
        other_fields = {name: value for name, value in request.items() if name not in record_fields}
        operation.schema.load_request(other_fields, partial=record_fields)
        inputs = LoadedInputs(request, file_options, limits, operation.has_verdict)
        request |= inputs.columns
    elif file_options:
        reject_file_options(file_options, "the records are")
    sources, notices = (inputs.sources, inputs.notices) if inputs else ({}, [])
    try:
        row_count = sum(_count_rows(request.get(name)) for name in record_fields)
        if limits.max_records and row_count > limits.max_records:
            raise build_too_many_records_error(limits.max_records)
        validated_request = operation.schema.load_request(request)
        return operation.run(RequestContext(operation, validated_request, limits, sources, notices))
    except InvalidInput as error:
        if inputs is None:
            raise
        raise type(error)(inputs.locate_errors(error.details), error.columns) from None


def _count_rows(records: object) -> int:
    if isinstance(records, DecodedColumns):
        return len(records["score"])
    return len(records) if isinstance(records, list) else 0
