"""Renders a self-contained HTML file with no scripts and no network requests."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from thresholdtrace.reports.document import DisplayLimits, RenderContext
from thresholdtrace.reports.escape import escape
from thresholdtrace.reports.renderers import charts

DISPLAY_LIMITS = DisplayLimits(
    max_transitions=12,
    max_rows=100,
    max_points=11,
    max_groups=25,
    max_ids=30,
    max_entries=50,
    full_explanation=True,
)

_STYLE = (files(__package__) / "templates" / "report.css").read_text("utf-8")

STYLE_SOURCE = f"'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'"
"""The Content-Security-Policy hash source that allows the inline style sheet."""


def render(result: object, context: RenderContext) -> str:
    report = context.builder.build_report(result, DISPLAY_LIMITS)
    return _load_template().render(report=report, operation=context.operation)


@cache
def _load_template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=lambda value: escape(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "escape_text": escape,
        "get_type_name": lambda block: type(block).__name__,
        "format_integer": "{:,}".format,
    }
    environment.globals |= {"charts": charts, "style": Markup(_STYLE), "style_source": STYLE_SOURCE}
    return environment.get_template("report.html")
