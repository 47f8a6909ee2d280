"""Accuracy of the numbers, headings and advice in reports."""

import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cases import (
    EXAMPLE_RECORDS,
    build_repeated_records,
    collect_errors,
    get_notice_codes,
)
from tests.support.real_data import LLM11, MMLU, OPTIONS, needs_data
from thresholdtrace import certify, curve, gate, report, trace
from thresholdtrace.engine.counting.transitions import build_tally
from thresholdtrace.reports.formatting import format_rate_column

POLICY = {"min_coverage": 0.5, "max_error_rate": 0.05}


def render_single_line(result):
    return " ".join(report(result).split())


tally_strategy = st.builds(build_tally, st.integers(0, 10**5), st.integers(1, 10**5))


@given(st.lists(st.lists(tally_strategy, min_size=1, max_size=3), min_size=1, max_size=4))
def test_rounds_rate_column_correctly(cells):
    for texts, tallies in zip(format_rate_column(*cells), cells, strict=True):
        rates = [Fraction(100 * tally["wrong"], tally["count"]) for tally in tallies]
        assert len(set(texts)) == len(set(rates))
        for text, rate in zip(texts, rates, strict=True):
            digits = len(text[:-1].partition(".")[2])
            assert abs(Fraction(text[:-1]) - rate) <= Fraction(1, 2 * 10**digits)


@needs_data
def test_does_not_pad_rounded_rate_with_zeros():
    text = report(trace(LLM11, [0.5, 0.55, 0.6, 0.65], **OPTIONS[LLM11]))
    assert "14.522%" in text and "14.520%" not in text


def test_distinguishes_answers_from_labelled_answers():
    rows = build_repeated_records(0.9, 90, 10, 900) + build_repeated_records(0.5, 150, 6, 1314)
    text = render_single_line(trace(rows, [0.5, 0.9], audited_at_random=True))
    assert "Removed: 1,470 answers, 156 of them labelled" in text
    assert "answered coverage labelled correct" in text and "removed 1,470 156 150 6" in text


@needs_data
def test_starts_curve_report_with_min_coverage_and_targets():
    headline, body = report(curve(MMLU, coverages=[0.5], **OPTIONS[MMLU])).split("\n\n", 1)
    assert headline.startswith("Among thresholds that answer at least 5%")
    assert body.startswith("target")


def build_rising_groups():
    rows = build_repeated_records(0.9, 5, 6, group="hit")
    rows += build_repeated_records(0.1, 9, group="hit")
    for name in map(str, range(40)):
        rows += build_repeated_records(0.9, 900, 100, group=name)
        rows += build_repeated_records(0.1, 50, group=name)
    return rows


@pytest.mark.parametrize("output_format", ["text", "markdown", "html"])
def test_lists_most_affected_group_first(output_format):
    text = report(trace(build_rising_groups(), [0, 0.5]), output_format)
    assert text.index("54.55%") < text.index("9.52%")


def test_sorts_failed_checks_by_severity():
    policy = {"min_coverage": 0, "max_error_rate": 0.05, "per_group": True, "observed_only": True}
    assert (
        re.findall('fail: .* group "(.*)"', report(gate(build_rising_groups(), 0.5, policy)))[0]
        == "hit"
    )


@needs_data
def test_shows_group_counts_and_samples_ids_across_groups():
    text = report(trace(LLM11, [0.9, 0.99], **OPTIONS[LLM11]))
    assert re.search(r"sciq_test +\d+ -> \d+ +852 ", text)
    assert len(set(re.findall(r"(\w+)/\d+", text))) > 2


def test_shows_wrong_and_correct_ids_when_rows_are_sorted_by_label():
    rows = [{"id": f"r{index}", "score": 0, "correct": index >= 300} for index in range(1200)]
    assert re.search(
        "300 wrong: r0, .* 900 correct: r300, ", render_single_line(trace(rows, [0, 1]))
    )


def test_does_not_advise_more_records_for_coverage_failure():
    text = report(
        gate(build_repeated_records(0.9, 96, 4) + build_repeated_records(0.1, 900), 0.5, POLICY)
    )
    assert (
        "blocked by min_coverage: the coverage is 10%, against the minimum of 50%"
        in text.splitlines()[0]
    )
    advice = " ".join(text.partition("What would unblock it")[2].split())
    assert advice.startswith("More records like these will not pass. Answer more")


def test_advises_label_count_for_inconclusive_gate():
    result = gate(build_repeated_records(0.9, 98, 2), 0.5, POLICY)
    assert (
        f"What would unblock it Label about {result['checks'][1]['labels_needed']} more answers."
        in render_single_line(result)
    )


def test_names_min_coverage_when_it_blocks_certification():
    result = certify(build_repeated_records(0.9, 300) + build_repeated_records(0.1, 0, 9700), 0.05)
    assert report(result).startswith("FAIL  Blocked by min_coverage")
    assert "without it, a threshold that answers 300" in result["explanation"]


def test_certifies_candidates_when_only_their_selections_are_labelled():
    rows = build_repeated_records(0.9, 300) + build_repeated_records(0.3, unlabelled=3000)
    assert certify(rows, 0.05, candidates=[0.7, 0.8, 0.9])["threshold"] == 0.7
    assert "give candidates" in collect_errors(certify, rows, 0.05)["#/records/1/correct"]


def test_marks_certified_point_and_targets_and_links_to_transitions():
    certified = report(
        certify(
            build_repeated_records(0.912345678, 300) + build_repeated_records(0.1, 0, 300), 0.05
        ),
        "html",
    )
    assert "<li>certified: at 0.912345678, coverage 50.0%, 0 of 300 wrong" in certified
    assert "give round candidates" in certified
    assert "<li>error at most 25%: at 0.8, coverage 50.0%, 1 of 4" in report(
        curve(EXAMPLE_RECORDS, error_rates=[0.25]), "html"
    )
    page = report(trace(EXAMPLE_RECORDS, [0.6, 0.7, 0.8, 0.9]), "html")
    assert re.findall('href="#(.*?)"', page) == re.findall('<section id="(.*?)"', page) != []


@pytest.mark.parametrize(("operation", "fields"), [(curve, {}), (certify, {"max_error_rate": 0.1})])
def test_detects_reversed_score_only_when_significant(operation, fields):
    def collect_notices(count, **rule):
        return get_notice_codes(
            operation(
                build_repeated_records(0.9, count, 3 * count)
                + build_repeated_records(0.1, 3 * count, count),
                **fields,
                **rule,
            )
        )

    assert (collect_notices(50), collect_notices(50, rule="<="), collect_notices(1)) == (
        ["score_reversed"],
        [],
        [],
    )
