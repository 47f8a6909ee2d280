"""JSON logging and request metrics. Neither records a path, a query string, a token or a body."""

import os
import re
import sys
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

import msgspec

from thresholdtrace.web.metrics import METHODS, Metrics

LOG_FIELDS_KEY = "thresholdtrace.log"
"""The WSGI environ key of the dict that becomes the request's log line."""

REQUEST_ID_PATTERN = re.compile(r"[A-Za-z0-9._-]{1,64}")
_POLLED_ROUTES = {"/healthz", "/metrics"}


def log_event(**fields: Any) -> None:
    """Write `fields` to stderr as one JSON line. A closed or full stderr raises no error."""
    line = msgspec.json.encode({"time": round(time.time(), 3), **fields})
    with suppress(OSError, AttributeError):
        sys.stderr.write(line.decode() + "\n")


def resolve_request_id(header: str | None = None) -> str:
    return header if header and REQUEST_ID_PATTERN.fullmatch(header) else os.urandom(12).hex()


class RouteLabels:
    """Maps request paths to a fixed set of metric labels."""

    def __init__(self, rules: Collection[str]) -> None:
        self.labels = sorted({*rules, "unmatched"})
        self._static_rules = {rule for rule in rules if "<" not in rule}
        self._rule_by_prefix = {rule.partition("<")[0]: rule for rule in rules if "<" in rule}

    def get_label(self, path: str) -> str:
        if path in self._static_rules:
            return path
        matches = (rule for prefix, rule in self._rule_by_prefix.items() if path.startswith(prefix))
        return next(matches, "unmatched")


def add_telemetry_middleware(app: Callable[..., Any], metrics: Metrics, routes: RouteLabels) -> Any:
    """Wrap the WSGI `app` to log and count every response, including those that Flask generates."""

    def handle(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        start_time, method = time.perf_counter(), environ["REQUEST_METHOD"]
        fields = environ[LOG_FIELDS_KEY] = {
            "request_id": resolve_request_id(environ.get("HTTP_X_REQUEST_ID")),
            "method": method if method in METHODS else "other",
            "route": routes.get_label(environ["PATH_INFO"]),
        }

        def record_response(status: str, headers: list[tuple[str, str]], *exc_info: Any) -> Any:
            seconds, status_code = time.perf_counter() - start_time, status[:3]
            metrics.record_request(fields["route"], fields["method"], status_code, seconds)
            if status_code != "200" or fields["route"] not in _POLLED_ROUTES:
                log_event(**fields, status=int(status_code), duration_ms=round(seconds * 1000, 2))
            headers += ("X-Request-ID", fields["request_id"]), ("X-Content-Type-Options", "nosniff")
            return start_response(status, headers, *exc_info)

        body: Iterable[bytes] = app(environ, record_response)
        return body

    return handle
