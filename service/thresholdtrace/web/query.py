"""Query parameters: the response format, and the status for a verdict other than pass."""

from functools import cache
from urllib.parse import parse_qs

from thresholdtrace.operations import OPERATIONS
from thresholdtrace.parsing.arguments import parse_arguments
from thresholdtrace.reports import get_formats
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput
from thresholdtrace_schemas.fields import Choice, StrictSchema


@cache
def build_query_schema(operation: str) -> StrictSchema:
    description = "The response format. It never changes the status."
    fields = {"format": Choice(get_formats(operation), description, load_default="json")}
    if OPERATIONS[operation].has_verdict:
        description = "The status for a verdict other than pass. Use 200 if you read `passed`."
        fields["fail_status"] = Choice(("200", "409"), description, load_default="409")
    return StrictSchema.from_dict(dict(fields))()  # type: ignore[return-value]


def parse_query(operation: str, query_string: str) -> tuple[str, int]:
    """Return the `format` and `fail_status` parameters of `query_string`."""
    if not query_string:
        return "json", 409
    schema, query = build_query_schema(operation), parse_qs(query_string, keep_blank_values=True)
    arguments = {name: [value.encode() for value in values] for name, values in query.items()}
    parameters = schema.load_request(parse_arguments(schema.fields, arguments))
    if parameters.get("fail_status") == "200" and parameters["format"] != "json":
        problem = "fail_status=200 requires format=json, so that the caller can read `passed`."
        raise InvalidInput(ErrorDetail("unused", problem, path=("fail_status",)))
    return parameters["format"], int(parameters.get("fail_status", 409))
