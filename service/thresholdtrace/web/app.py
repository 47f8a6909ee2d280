"""The Flask app: operation routes, workbench routes, the health check and metrics."""

import os
from collections.abc import Callable
from functools import partial

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.wsgi import wrap_file

from thresholdtrace.operations import OPERATIONS
from thresholdtrace.reports import FORMATS
from thresholdtrace.web import errors, routes
from thresholdtrace.web.access_log import LOG_FIELDS_KEY, RouteLabels, add_telemetry_middleware
from thresholdtrace.web.auth import TokenAuthenticator, add_cors_headers
from thresholdtrace.web.errors import HttpError
from thresholdtrace.web.metrics import METRICS_MEDIA_TYPE, Metrics
from thresholdtrace.web.query import parse_query
from thresholdtrace.web.request_body import RequestBody
from thresholdtrace.web.server.dispatcher import Dispatcher
from thresholdtrace.web.server.spool import Content
from thresholdtrace.web.settings import Settings, load_settings
from thresholdtrace.web.tasks import run_operation
from thresholdtrace_schemas import __version__
from thresholdtrace_schemas.errors import InvalidInput


def create_app(settings: Settings | None = None) -> Flask:
    """Create the app. Workers that are forked afterwards share `app.extensions["metrics"]`."""
    settings = settings or load_settings(os.environ)
    app = Flask(__name__, static_folder="workbench/static")
    app.url_map.merge_slashes = False  # `curl --fail` treats a redirect as success
    dispatcher, authenticator = Dispatcher(settings), TokenAuthenticator(settings.tokens)

    def handle_operation(operation: str, body: RequestBody) -> Response:
        output_format, fail_status = parse_query(operation, body.environ.get("QUERY_STRING", ""))
        content, outcome = dispatcher.dispatch(run_operation, operation, output_format, body)
        metrics.record_outcome(operation, outcome)
        body.environ[LOG_FIELDS_KEY].update(records=outcome.record_count, verdict=outcome.verdict)
        status = 200 if outcome.verdict in (None, "pass") else fail_status
        return _build_response(content, status, output_format)

    def handle_workbench_request(route: str, body: RequestBody) -> Response:
        content, _ = dispatcher.dispatch(routes.WORKBENCH_HANDLERS[route], route, "json", body)
        return _build_response(content, 200, "json")

    def handle_post(view: Callable[[RequestBody], Response]) -> Response:
        body = RequestBody(request.environ, settings)
        try:
            authenticator.require_token(body.environ)
            return view(body)
        except (HttpError, InvalidInput) as error:
            response = _build_error_response(error)
            response.call_on_close(body.drain)
            return response

    views = {f"/{name}": partial(handle_operation, name) for name in OPERATIONS}
    views |= {path: partial(handle_workbench_request, path) for path in routes.WORKBENCH_HANDLERS}
    for route, view in views.items():
        app.add_url_rule(route, route, partial(handle_post, view), methods=["POST"])

    @app.get("/healthz")
    def get_health() -> dict[str, str]:
        return {"status": "ok", "version": __version__}

    @app.get("/metrics")
    def get_metrics() -> Response:
        return Response(metrics.render_text(), content_type=METRICS_MEDIA_TYPE)

    app.register_blueprint(routes.pages)
    app.register_error_handler(Exception, _build_error_response)
    if settings.cors_origins:
        app.after_request(partial(add_cors_headers, settings.cors_origins))
    route_labels = RouteLabels([rule.rule for rule in app.url_map.iter_rules()])
    metrics = app.extensions["metrics"] = Metrics(route_labels.labels, settings.workers)
    app.wsgi_app = add_telemetry_middleware(app.wsgi_app, metrics, route_labels)  # type: ignore[method-assign]
    return app


def _build_response(content: Content, status: int, output_format: str) -> Response:
    media_type = FORMATS[output_format].media_type
    if isinstance(content, bytes):
        response = Response(content, status, content_type=media_type)
    else:
        chunks = wrap_file(request.environ, content, 2**18)
        response = Response(chunks, status, content_type=media_type, direct_passthrough=True)
        response.content_length = os.fstat(content.fileno()).st_size
    return routes.set_csp(response, routes.REPORT_CSP) if output_format == "html" else response


def _build_error_response(error: Exception) -> Response:
    if isinstance(error, InvalidInput):
        error = errors.build_validation_error(error)
    elif isinstance(error, HTTPException):
        allowed_methods = error.valid_methods if isinstance(error, MethodNotAllowed) else None
        error = HttpError(
            error.code or 500,
            f"{error.name}. The routes are described at /docs.",
            headers={"Allow": ", ".join(sorted(allowed_methods))} if allowed_methods else None,
        )
    elif not isinstance(error, HttpError):
        error = errors.build_internal_error(error)
    if error.exception_location:
        request.environ[LOG_FIELDS_KEY]["fault"] = error.exception_location
    status = f"{error.status} {error.title}"
    return Response(error.to_json(), status, error.headers, content_type=errors.PROBLEM_MEDIA_TYPE)
