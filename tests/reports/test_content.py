"""Report content. See test_escaping.py and test_size.py for escaping and size limits."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thresholdtrace
from tests.support.cases import EXAMPLE_FILE, EXAMPLES
from tests.support.real_data import LLM11, OPTIONS, needs_data
from thresholdtrace.execution.executor import execute
from thresholdtrace.execution.limits import SizeLimits
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.reports import get_formats, render

CLAIM = json.loads((EXAMPLES / "claim.json").read_text())
LIMITS = {"min_coverage": 0.2, "max_error_rate": 0.5, "max_error_increase": 0}
HUMAN_FORMATS = ("text", "markdown", "html")


def render_report(output_format, operation="trace", records=EXAMPLE_FILE, **fields):
    result = getattr(thresholdtrace, operation)(records, **fields)
    return thresholdtrace.report(result, output_format)


def normalize_text(text):
    """Strip tags and Markdown syntax from `text`, collapse whitespace, and unify arrows."""
    text = re.sub(r"<style>.*?</style>|</?[a-z][^>]*>|[|*`]", " ", text, flags=re.S)
    return " ".join(text.replace("->", "→").split())


def render_gate(output_format, baseline=0.8, threshold=0.9, observed_only=True):
    policy = LIMITS | {"observed_only": observed_only}
    return render_report(
        output_format, "gate", threshold=threshold, baseline_threshold=baseline, policy=policy
    )


def build_records(*rows):
    """Build records from (score, correct, repeats) or (score, correct, repeats, group) tuples."""
    return [dict(zip(("score", "correct", "repeats", "group"), row, strict=False)) for row in rows]


@pytest.mark.parametrize("output_format", HUMAN_FORMATS)
def test_orders_headline_counts_reason_and_ids(output_format):
    text = normalize_text(render_report(output_format, thresholds=[0.8, 0.9]))
    parts = [
        "0.8 → 0.9: 50% fewer answers, and the error rate rises from 25% to 50%",
        "at 0.8 4 50.0% 3 1 25% removed 2 2 0 0% at 0.9 2 25.0% 1 1 50%",
        "cleaner than",
        "K3",
        "sha256:",
    ]
    indices = [text.index(part) for part in parts]
    assert indices == sorted(indices)


@pytest.mark.parametrize(
    ("thresholds", "headline"),
    [
        ([0.6, 0.8], "0.6 -> 0.8: 50% fewer answers, and the error rate falls from 37.5% to 25%"),
        (
            [0.9, 0.85],
            "0.90 -> 0.85: 50% more answers, and the error rate falls from 50% to 33.33%",
        ),
        ([0.85, 0.7], "0.85 -> 0.70: 100% more answers, and the error rate stays at 33.33%"),
        ([0.8, 0.8], "0.8 -> 0.8: the same answers, and the error rate stays at 25%"),
        ([0.9, 1], "0.9 -> 1.0: no answers, so the error rate is undefined"),
        ([1, 0.9], "1.0 -> 0.9: the error rate goes from undefined to 50%"),
        ([0.6, 0.8, 0.9], "The error rate rises in 1 of 2 steps, at 0.8 -> 0.9 (25% to 50%)"),
        ([0.6, 0.8, 1], "The error rate rises in none of 2 steps"),
    ],
)
def test_formats_trace_headline(thresholds, headline):
    assert render_report("text", thresholds=thresholds).splitlines()[0] == headline


def test_formats_unequal_rates_differently():
    records = build_records((0.9, True, 9 * 10**13), (0.9, False, 10**13), (0.1, True, 1))
    headline = render_report("text", records=records, thresholds=[0, 0.5]).splitlines()[0]
    rate_before, rate_after = re.search(r"rises from (\S+) to (\S+)", headline).groups()
    assert rate_before != rate_after
    assert " 0% fewer" not in headline


@needs_data
@pytest.mark.parametrize("output_format", HUMAN_FORMATS)
def test_explains_rise_caused_by_group_mix(output_format):
    text = normalize_text(
        render_report(output_format, records=LLM11, thresholds=[0.9, 0.99], **OPTIONS[LLM11])
    )
    assert "0.90 → 0.99: 29% fewer answers, and the error rate rises from 13.93% to 14.47%" in text
    assert "the rate fell 2.56 points; the shift towards harder groups added 3.11 points" in text
    assert "17.76% → 14.17% against total" in text
    assert "6,566 from 72,185 rows" in text
    assert "llm=gemini-2.5-pro" in text


@pytest.mark.parametrize("output_format", HUMAN_FORMATS)
def test_prioritizes_groups_opposing_total_or_losing_most_answers(output_format):
    rows = [(0.9, False, 1, "z-against"), (0.9, True, 9, "z-against"), (0.1, False, 1, "z-against")]
    rows += [(0.9, True, 1, "z-loses"), (0.1, True, 2, "z-loses")]
    for group in map(str, range(30)):
        rows += [(0.9, False, 50, group), (0.9, True, 50, group), (0.1, True, 20, group)]
    text = normalize_text(
        render_report(output_format, records=build_records(*rows), thresholds=[0, 0.5])
    )
    assert re.search(r"z-loses [^a-z]* loses most answers.* z-against [^a-z]* against total", text)
    assert "of 32 groups" in text


@pytest.mark.parametrize("output_format", HUMAN_FORMATS)
def test_lists_wrong_ids_first_and_renders_truncated_result_identically(output_format):
    records = [
        {"id": f"r{index}", "score": index % 2, "correct": index < 900} for index in range(2000)
    ]
    result = thresholdtrace.trace(records, thresholds=[0, 1])
    expected = thresholdtrace.report(result, output_format)
    truncated = execute(
        OPERATIONS["trace"],
        {"records": records, "thresholds": [0, 1]},
        SizeLimits(truncates_ids=True),
    )
    assert len(truncated["transitions"][0]["removed"]["ids"]) == 400
    assert thresholdtrace.report(truncated, output_format) == expected
    assert re.search(
        r"550 wrong:? r900\b.*450 correct:? r0\b.*--format json", normalize_text(expected)
    )


def test_takes_counts_from_tallies_not_id_lists():
    records = build_records((0.9, True, 5), (0.1, False, 700), (0.1, True, 300))
    text = normalize_text(render_report("text", records=records, thresholds=[0, 0.5]))
    assert "Removed: 1,000 answers 700 wrong: 2 300 correct: 3 The records" in text
    assert "Removed:" not in render_report(
        "text", records=records, thresholds=[0, 0.5], list_ids="none"
    )


@pytest.mark.parametrize("output_format", HUMAN_FORMATS)
def test_shows_notices(output_format):
    result = thresholdtrace.trace(EXAMPLE_FILE, thresholds=[80, 90])
    text = normalize_text(thresholdtrace.report(result, output_format))
    assert normalize_text(result["notices"][0]["detail"]) in text


@pytest.mark.parametrize("output_format", [*HUMAN_FORMATS, "junit"])
def test_shows_removed_ids_for_blocked_gate(output_format):
    text = normalize_text(render_gate(output_format))
    assert "Threshold 0.9 is blocked by max_error_increase" in text
    assert re.search("K3.{1,4}K4", text)


@pytest.mark.parametrize("output_format", HUMAN_FORMATS)
def test_does_not_describe_inconclusive_gate_as_failure(output_format):
    text = normalize_text(render_gate(output_format, observed_only=False))
    assert "blocked: too little evidence for 3 of 3 checks" in text
    assert "fail" not in text.lower()


@pytest.mark.parametrize("output_format", HUMAN_FORMATS)
def test_shows_pointer_and_ids_of_verify_finding(output_format):
    text = normalize_text(render_report(output_format, "verify", claim=CLAIM))
    assert re.search("#/transitions/0/removed/ids.*Missing: K3. Unexpected: K1.", text)


@pytest.mark.parametrize("output_format", HUMAN_FORMATS)
def test_shows_worst_reversal_and_recommends_certify(output_format):
    text = normalize_text(render_report(output_format, "curve", error_rates=[0.3]))
    assert "The worst reversal: 0.8 → 0.9" in text
    assert re.search("observed figures.*To choose a threshold, use certify", text)
    assert "error at most 30% 0.8 4 50.0% 1 25%" in text
    assert "0.3275" in text


@pytest.mark.parametrize(
    ("rows", "headline"),
    [
        ([(0.9, True, 1000), (0.1, False, 1000)], "PASS  Threshold 0.9 answers 50.0% of records"),
        ([(0.9, False, 1000)], "FAIL  No threshold can be certified"),
        ([(0.9, True, 10)], "INCONCLUSIVE  Too little evidence to certify"),
    ],
)
def test_formats_certify_headline(rows, headline):
    assert render_report("text", "certify", build_records(*rows), max_error_rate=0.05).startswith(
        headline
    )


def test_adds_only_ansi_codes_when_colour_is_enabled():
    result = thresholdtrace.verify(EXAMPLE_FILE, claim=CLAIM)
    plain, coloured = (render("verify", result, "text", use_colour) for use_colour in (False, True))
    assert b"\x1b[31mFAIL" in coloured
    assert re.sub(rb"\x1b\[\d+m", b"", coloured) == plain


def test_imports_text_renderer_without_heavy_dependencies():
    code = "import sys, thresholdtrace.reports.renderers.text; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jinja2", "polars", "scipy"} & set(modules)


def test_breaks_plot_line_at_undefined_rate():
    page = render_report("html", thresholds=[0.6, 0.8, 1, 0.9, 0.85])
    lines = re.findall(r'<polyline points="([^"]*)"', page)
    assert [len(line.split()) for line in lines] == [2, 2]


def test_sizes_bar_segments_in_proportion_to_counts():
    segments = re.findall(
        r'width="([\d.]+)%"[^>]*><title>([^<]*)', render_report("html", thresholds=[0.6, 0.8])
    )
    assert segments == [
        ("37.5", "kept, correct: 3"),
        ("12.5", "kept, wrong: 1"),
        ("25.0", "removed, correct: 2"),
        ("25.0", "removed, wrong: 2"),
    ]


@pytest.mark.parametrize(
    ("fields", "failures"),
    [
        ({"baseline": 0.6, "threshold": 0.8}, []),
        ({}, ["fail"]),
        ({"observed_only": False}, ["inconclusive"] * 3),
    ],
)
def test_reports_non_passing_checks_as_junit_failures_with_stable_names(fields, failures):
    suite = ElementTree.fromstring(render_gate("junit", **fields)).find("testsuite")
    assert [case.get("name") for case in suite.iter("testcase")] == list(LIMITS)
    assert [failure.get("type") for failure in suite.iter("failure")] == failures
    assert all(failure.get("message") in failure.text for failure in suite.iter("failure"))
    assert (suite.get("tests"), suite.get("failures")) == ("3", str(len(failures)))


@st.composite
def draw_request(draw):
    scores = st.sampled_from([0.0, 1e-300, 0.1, 0.5, 0.5000000000000001, 1.0, -3e20])
    record_strategy = st.fixed_dictionaries(
        {
            "score": scores | st.none(),
            "correct": st.sampled_from([True, False, True, False, None]),
            "repeats": st.sampled_from([1, 1, 1, 2, 10**13]),
        },
        optional={"group": st.sampled_from("ab")},
    )
    policy = LIMITS | {"observed_only": draw(st.booleans())}
    table = st.fixed_dictionaries({"default": scores | st.none(), "a": scores | st.none()})
    claim = {"before": {"threshold": draw(scores), "count": 1}, "after": {"threshold": 0}}
    fields = {
        "trace": {"thresholds": draw(st.lists(scores | table, min_size=2, max_size=4))},
        "gate": {
            "threshold": draw(scores | table),
            "baseline_threshold": draw(scores),
            "policy": policy,
        },
        "verify": {"claim": {"transitions": [claim]}},
        "curve": {"error_rates": [0], "coverages": [1]},
        "certify": {"max_error_rate": 0.5, "table": draw(st.booleans())},
        "compare": {"baseline_threshold": draw(scores), "threshold": draw(scores | table)},
    }
    operation = draw(st.sampled_from(list(fields)))
    records = draw(st.lists(record_strategy, min_size=1, max_size=6))
    if operation == "compare" or (operation == "gate" and draw(st.booleans())):
        records = [record | {"id": index} for index, record in enumerate(records)]
        baseline_records = [
            record | {"score": draw(scores), "correct": record["correct"] and draw(st.booleans())}
            for record in records
        ]
        fields[operation] |= {
            "baseline_records": baseline_records[len(baseline_records) // 3 :],
            "unmatched": "unanswered",
        }
    return operation, {"records": records, "audited_at_random": True, **fields[operation]}


@settings(max_examples=300)
@given(draw_request())
def test_renders_any_result_in_all_formats_with_matching_junit_verdict(request):
    operation, fields = request
    try:
        result = getattr(thresholdtrace, operation)(**fields)
    except thresholdtrace.InvalidInput:
        return  # non-uniform label rates, or a threshold table for records without groups
    for output_format in get_formats(operation):
        text = thresholdtrace.report(result, output_format)
        assert output_format == "csv" or result["dataset"]["fingerprint"] in text
        assert not re.search(r"\b(None|nan|inf)\b", text)
        if output_format == "junit":
            assert (ElementTree.fromstring(text).find(".//failure") is None) == result["passed"]
