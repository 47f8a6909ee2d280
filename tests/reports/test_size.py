"""Reports on the largest results stay short, and Markdown fits in a GitHub comment."""

import pytest

import thresholdtrace

POLICY = {"min_coverage": 0.5, "max_error_rate": 0.1, "max_error_increase": 0, "per_group": True}
MISMATCHED_TRANSITION = {
    "before": {"threshold": 0, "count": 1},
    "after": {"threshold": 1},
    "kept": {"ids": [0]},
}
TARGETS = [index / 1000 for index in range(1000)]
LARGEST_REQUESTS = {
    "1,000 groups": ("trace", 1000, {"thresholds": [0, 0.5]}),
    "20 steps": ("trace", 40, {"thresholds": TARGETS[::50]}),
    "999 steps": ("trace", 10, {"thresholds": TARGETS, "list_ids": "moved"}),
    "3,003 checks": ("gate", 1000, {"threshold": 0.5, "baseline_threshold": 0, "policy": POLICY}),
    "two tables": ("trace", 1000, {"thresholds": [{"default": 0}, {"default": 0.5}]}),
    "two versions": ("compare", 1000, {"baseline_threshold": 0, "threshold": 0.5}),
    "2,000 findings": ("verify", 1, {"claim": {"transitions": [MISMATCHED_TRANSITION] * 1000}}),
    "1,000 targets": (
        "curve",
        20,
        {"max_points": 1000, "error_rates": TARGETS, "coverages": TARGETS[1:]},
    ),
}


def render_reports(case, padding):
    operation, group_count, fields = LARGEST_REQUESTS[case]
    record_count = 100 if operation == "verify" else 3000
    records = [
        {
            "id": f"{index}{padding}",
            "score": index / record_count + 0.0001,
            "correct": index % 3 > 0,
            "group": f"{index % group_count}{padding}",
        }
        for index in range(record_count)
    ]
    if operation == "compare":
        fields = fields | {"baseline_records": [record | {"correct": True} for record in records]}
    result = getattr(thresholdtrace, operation)(records, **fields)
    return {
        output_format: thresholdtrace.report(result, output_format).encode()
        for output_format in ("text", "markdown", "html")
    }


@pytest.mark.parametrize("case", LARGEST_REQUESTS)
@pytest.mark.parametrize("unit", ["& ", "`", "😀", "\U000e0001"])
def test_fits_size_limits_with_longest_names(case, unit):
    reports = render_reports(case, unit * (250 // len(unit)))
    assert len(reports["markdown"]) <= 65_536
    assert len(reports["html"]) < 2_000_000


@pytest.mark.parametrize(
    ("case", "max_lines", "truncation_note"),
    [
        ("1,000 groups", 45, "6 of 1,000 groups"),
        ("999 steps", 350, "50 of 999 steps"),
        ("3,003 checks", 100, "13 of 3,003 checks"),
        ("2,000 findings", 50, "10 of 2,000 findings"),
        ("1,000 targets", 180, "50 of 1,999 targets"),
    ],
)
def test_truncates_text_and_reports_omitted_count(case, max_lines, truncation_note):
    text = render_reports(case, "")["text"].decode()
    assert text.count("\n") <= max_lines
    assert truncation_note in text


def test_uses_compact_limits_when_markdown_exceeds_max_bytes(monkeypatch):
    monkeypatch.setattr("thresholdtrace.reports.renderers.markdown.MAX_BYTES", 20_000)
    text = render_reports("20 steps", "😀" * 250)["markdown"]
    assert len(text) <= 20_000
    assert b"3 of 19 steps" in text
