"""Serializes the result unchanged."""

import msgspec

from thresholdtrace.reports.document import RenderContext


def render(result: object, context: RenderContext) -> bytes:
    return msgspec.json.encode(result)
