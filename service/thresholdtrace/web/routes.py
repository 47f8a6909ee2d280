"""Browser routes: the workbench and the API documentation. Neither loads external resources."""

from functools import cache
from pathlib import Path

import flask_swagger_ui
from flask import Blueprint, Response, current_app, send_from_directory

from thresholdtrace.reports.renderers.html import STYLE_SOURCE
from thresholdtrace.web.openapi import generate_openapi_yaml
from thresholdtrace.web.tasks import TaskHandler
from thresholdtrace.web.workbench import dataset_summary, form, operation_results, threshold_update

REPORT_CSP = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_PAGE_CSP = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# The iframe that shows a report inherits the workbench's Content-Security-Policy.
_WORKBENCH_CSP = _PAGE_CSP.replace("style-src 'self'", f"style-src 'self' {STYLE_SOURCE}")
_DOCS_CSP = _PAGE_CSP.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'")
_SWAGGER_UI_DIRECTORY = Path(flask_swagger_ui.__file__).parent / "dist"

WORKBENCH_HANDLERS: dict[str, TaskHandler] = {
    "/workbench/survey": dataset_summary.handle_request,
    "/workbench/move": threshold_update.handle_request,
    **{f"/workbench/{name}": operation_results.handle_request for name in form.OPERATION_NAMES},
}
"""The handler of each POST route that only the workbench uses. These are not public API."""

pages = Blueprint("pages", __name__)
_get_openapi_yaml, _get_workbench_html = cache(generate_openapi_yaml), cache(form.render_page)


@pages.get("/")
def get_workbench_page() -> Response:
    return set_csp(Response(_get_workbench_html(), mimetype="text/html"), _WORKBENCH_CSP)


@pages.get("/docs")
def get_docs_page() -> Response:
    return set_csp(current_app.send_static_file("docs.html"), _DOCS_CSP)


@pages.get("/docs/<name>")
def get_docs_asset(name: str) -> Response:
    return send_from_directory(_SWAGGER_UI_DIRECTORY, name)


@pages.get("/openapi.yaml")
def get_openapi_document() -> Response:
    return Response(_get_openapi_yaml(), content_type="application/yaml; charset=utf-8")


def set_csp(response: Response, policy: str) -> Response:
    response.headers["Content-Security-Policy"] = policy
    return response
