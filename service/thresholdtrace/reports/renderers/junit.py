"""Renders JUnit XML. Inconclusive is a failure, because a skipped test lets a pipeline pass."""

from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from thresholdtrace.reports.document import RenderContext
from thresholdtrace.reports.escape import escape
from thresholdtrace.reports.renderers import text


def render(result: Any, context: RenderContext) -> str:
    assert context.builder.build_cases
    cases = list(context.builder.build_cases(result, text.DISPLAY_LIMITS))
    failure_count = sum(case.verdict != "pass" for case in cases)
    totals = {"tests": str(len(cases)), "failures": str(failure_count), "errors": "0"}
    root = Element("testsuites", totals, name="thresholdtrace")
    suite_name = f"thresholdtrace.{context.operation}"
    suite = SubElement(root, "testsuite", totals, name=suite_name, skipped="0")
    for case in cases:
        # Doubling backslashes keeps an escaped newline distinct from a literal \n in a name.
        name, message = escape(case.name.replace("\\", "\\\\"), 10_000), escape(case.message)
        element = SubElement(suite, "testcase", classname=suite_name, name=name)
        if case.verdict == "pass":
            SubElement(element, "system-out").text = message
        else:
            # GitLab shows the element's text; other tools show its message attribute.
            failure = SubElement(element, "failure", type=case.verdict, message=message)
            details = text.render_sections(case.sections)
            failure.text = f"{case.verdict}: {message}\n\n{details}".rstrip()
    SubElement(suite, "system-out").text = text.render(result, context._replace(use_colour=False))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
