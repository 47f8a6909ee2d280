"""Generates openapi.yaml from the schemas. `python -m thresholdtrace.web.openapi` prints it."""

import inspect
import json
import sys
from typing import Any

import yaml

from thresholdtrace.execution.context import Operation
from thresholdtrace.execution.executor import execute
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.reports import FORMATS, get_formats
from thresholdtrace.web.access_log import REQUEST_ID_PATTERN
from thresholdtrace.web.errors import PROBLEM_MEDIA_TYPE
from thresholdtrace.web.query import build_query_schema
from thresholdtrace_schemas import __version__
from thresholdtrace_schemas.fields import (
    JsonSchema,
    Nested,
    NumberList,
    StrictField,
    ThresholdField,
    ThresholdList,
)
from thresholdtrace_schemas.json_schema import Components
from thresholdtrace_schemas.records import RecordList
from thresholdtrace_schemas.results import Problem

_DESCRIPTION = (
    "Raising a confidence threshold can raise the error rate. These operations show which records "
    "a change removes and why the rate moves, and block bad changes. An undefined rate is null. "
    "Ignore result fields and codes that you do not know. A request's body may be sent with "
    "`Content-Encoding: gzip`."
)
_ERRORS = {
    400: "The body is not JSON, or is corrupt or truncated.",
    401: "The service requires a bearer token, and the request has no valid one.",
    408: "Reading the body timed out.",
    413: "The body is too large, or needs more memory or time than the service allows.",
    415: "The body is neither JSON nor multipart/form-data, or has an encoding other than gzip.",
    422: "The request is invalid, or exceeds a limit. `errors` has a pointer to each error.",
    431: "The request's headers are too large.",
    500: "An internal error. The service's log has a line with the response's `X-Request-ID`.",
    503: "The service is at capacity. Try again after `Retry-After` seconds.",
}
_ERROR_HEADERS = {
    401: ("WWW-Authenticate", "string", "A Bearer challenge, as in RFC 6750."),
    503: ("Retry-After", "integer", "In seconds."),
}
_HEADERS = {"X-Request-ID": {"$ref": "#/components/headers/RequestId"}}
_HEALTH_SCHEMA = {
    "type": "object",
    "required": ["status", "version"],
    "properties": {"status": {"type": "string", "enum": ["ok"]}, "version": {"type": "string"}},
}
_GET_ROUTES = {
    "/healthz": ("health", "Returns 200 while the service is up.", "application/json"),
    "/metrics": ("metrics", "Prometheus metrics, summed over all workers.", "text/plain"),
    # openapi-python-client warns about a YAML response, and omits it.
    "/openapi.yaml": ("specification", "This document, as application/yaml.", None),
    "/docs": ("docs", "This document, interactive.", "text/html"),
    "/": ("page", "The workbench: choose files, and try thresholds on them.", "text/html"),
}
_EXAMPLE_RECORDS = [
    {"id": f"K{number}", "score": (100 - 5 * number) / 100, "correct": number not in (2, 5, 7)}
    for number in range(1, 9)
]
_FILE_HELP = "One file or several: delimited text, JSON, JSON Lines, Parquet, xlsx or NumPy arrays."
_TABLE_HELP = "A table is default=0.8,tr=0.9,fi=off, or JSON or YAML, as text or a file."


class _NoAliasDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def generate_openapi_yaml() -> str:
    components = Components()
    paths = {f"/{name}": _build_post_path(OPERATIONS[name], components) for name in OPERATIONS}
    paths |= {path: _build_get_path(*route, components) for path, route in _GET_ROUTES.items()}
    errors = {f"Refused{status}": _build_error_response(status, components) for status in _ERRORS}
    id_help = f"The request id to log. Used if it matches {REQUEST_ID_PATTERN.pattern}."
    id_parameter = {"name": "X-Request-ID", "in": "header", **_build_header("string", id_help)}
    document = {
        "openapi": "3.1.0",
        "info": {"title": "thresholdtrace", "version": __version__, "description": _DESCRIPTION},
        "servers": [{"url": ".", "description": "Relative to this document, so any prefix works."}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {"RequestId": id_parameter},
            "headers": {"RequestId": _build_header("string", "The request id in the log.")},
            "responses": errors,
            "schemas": dict(sorted(components.schemas.items())),
        },
    }
    text = yaml.dump(document, Dumper=_NoAliasDumper, sort_keys=False, width=100)
    return "# Generated from the schemas by `make openapi`.\n" + text


def _build_header(json_type: str, description: str) -> JsonSchema:
    return {"description": description, "schema": {"type": json_type}}


def _build_response(description: str, content: JsonSchema) -> JsonSchema:
    response: JsonSchema = {"description": description, "headers": _HEADERS}
    return response | ({"content": content} if content else {})


def _build_error_response(status: int, components: Components) -> JsonSchema:
    content = {PROBLEM_MEDIA_TYPE: {"schema": components.add_result(Problem)}}
    response = _build_response(_ERRORS[status], content)
    if status in _ERROR_HEADERS:
        name, json_type, description = _ERROR_HEADERS[status]
        response["headers"] = _HEADERS | {name: _build_header(json_type, description)}
    return response


def _build_get_path(
    name: str, summary: str, media_type: str | None, components: Components
) -> JsonSchema:
    is_health = name == "health"
    schema = components.add_component("Health", _HEALTH_SCHEMA) if is_health else {"type": "string"}
    response = _build_response(summary, {media_type: {"schema": schema}} if media_type else {})
    return {"get": {"operationId": name, "summary": summary, "responses": {"200": response}}}


def _build_post_path(operation: Operation[Any], components: Components) -> JsonSchema:
    example = {**operation.example, "records": _EXAMPLE_RECORDS}
    query = [
        {"name": name, "in": "query", "schema": schema, "description": schema.pop("description")}
        for name, field in build_query_schema(operation.name).fields.items()
        for schema in [components.build_field_schema(field)]
    ]
    json_content = {"schema": components.add_request(operation.schema), "example": example}
    upload_content = _build_upload_content(operation, components)
    content = {"application/json": json_content, "multipart/form-data": upload_content}
    post: JsonSchema = {
        "operationId": operation.name,
        "summary": inspect.getdoc(operation.schema),
        "security": [{}, {"token": []}],
        "parameters": [*query, {"$ref": "#/components/parameters/RequestId"}],
        "requestBody": {"required": True, "content": content},
        "responses": _build_responses(operation, execute(operation, example), components),
    }
    return {"post": post}


def _build_responses(operation: Operation[Any], result: Any, components: Components) -> JsonSchema:
    # The last digits of a bound depend on the machine, and this document must be reproducible.
    example = json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 6))
    json_content = {"schema": components.add_result(operation.result)}
    content: JsonSchema = {"application/json": json_content}
    for output_format in get_formats(operation.name):
        media_type = FORMATS[output_format].media_type.partition(";")[0]
        content.setdefault(media_type, {"schema": {"type": "string"}})
    success_content = content | {"application/json": json_content | {"example": example}}
    description = "A pass." if operation.has_verdict else "The result."
    responses = {"200": _build_response(description, success_content)}
    if operation.has_verdict:
        responses["409"] = _build_response("A fail, or inconclusive: the same document.", content)
    for status in _ERRORS:
        responses[str(status)] = {"$ref": f"#/components/responses/Refused{status}"}
    return dict(sorted(responses.items()))


def _build_upload_content(operation: Operation[Any], components: Components) -> JsonSchema:
    fields = operation.fields
    parts = {name: _build_part_schema(field, components) for name, field in fields.items()}
    parts["records"]["minItems"] = 1
    for name, value in operation.example.items():
        if name not in operation.record_list_fields:
            is_text = parts[name]["type"] == "string"
            parts[name]["examples"] = [_format_form_value(value) if is_text else value]
    # The baseline may be other rows or columns of the same files.
    required = [name for name in fields if fields[name].required and name != "baseline_records"]
    schema = {"type": "object", "required": required, "properties": parts}
    title = f"{operation.name.capitalize()}Upload"
    repeatable_names = (name for name, part in parts.items() if part["type"] == "array")
    return {
        "schema": components.add_component(title, schema | {"additionalProperties": False}),
        "encoding": {name: {"style": "form", "explode": True} for name in repeatable_names},
    }


def _build_part_schema(field: StrictField, components: Components) -> JsonSchema:
    if isinstance(field, RecordList):
        schema = {"type": "array", "items": {"type": "string", "format": "binary"}}
        return schema | {"description": f"{field.description} {_FILE_HELP}"}
    for field_type, syntax_help in (
        (ThresholdList, f"Separated by commas. Repeat the part to add a table. {_TABLE_HELP}"),
        (NumberList, "Separated by commas."),
        (ThresholdField, _TABLE_HELP),
        (Nested, "As text or a file."),
    ):
        if isinstance(field, field_type):
            return {"type": "string", "description": f"{field.description} {syntax_help}"}
    return components.build_field_schema(field) | field.to_json_schema()  # a form has no null


def _format_form_value(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else json.dumps(value)


if __name__ == "__main__":
    sys.stdout.write(generate_openapi_yaml())
