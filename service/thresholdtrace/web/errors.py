"""HTTP errors, serialized as RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any

import msgspec

from thresholdtrace_schemas.errors import InvalidInput, format_as_field, format_exception_location

PROBLEM_MEDIA_TYPE = "application/problem+json"
INTERNAL_ERROR_MESSAGE = "Internal error, not caused by the input. Report the X-Request-ID header."
CLIENT_CLOSED = 499
"""nginx's status for a request whose client disconnected. It is used in the log and metrics."""


class HttpError(Exception):
    """`extensions` are extra document members. `exception_location` is logged, but never sent."""

    def __init__(
        self,
        status: int,
        detail: str,
        extensions: dict[str, Any] | None = None,
        exception_location: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(status, detail, extensions, exception_location, headers)
        self.status, self.detail, self.exception_location = status, detail, exception_location
        self.extensions, self.headers = extensions or {}, headers or {}

    @property
    def title(self) -> str:
        is_standard = self.status != CLIENT_CLOSED
        return HTTPStatus(self.status).phrase if is_standard else "Client Closed Request"

    def to_json(self) -> bytes:
        document = {"type": "about:blank", "title": self.title, "status": self.status}
        return msgspec.json.encode(document | {"detail": self.detail} | self.extensions)


def build_validation_error(error: InvalidInput) -> HttpError:
    errors = [detail.to_document(format_as_field) for detail in error.details]
    message = f"{errors[0]['pointer']}: {errors[0]['detail']}"
    columns = {"columns": error.columns} if error.columns else {}
    return HttpError(422, message, {"errors": errors, **columns})


def build_unavailable_error(reason: str) -> HttpError:
    return HttpError(503, f"{reason} Try again shortly.", headers={"Retry-After": "2"})


def build_internal_error(error: BaseException) -> HttpError:
    location = format_exception_location(error)
    return HttpError(500, INTERNAL_ERROR_MESSAGE, exception_location=location)
