"""The gate's statistics, from counts to checks."""

import json
import math
import subprocess
import sys
from fractions import Fraction

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.stats import binom

from tests.support.simulation import (
    COVERAGE,
    DEFAULT,
    ERROR_RATE,
    INCREASE,
    LIMIT_NAMES,
    LOOSEN,
    SINGLE_LOOK,
    SWAP,
    TIGHTEN,
    ChangeType,
    build_change,
    build_table,
    compute_metric,
)
from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.gate import Limit, compute_change_bounds, evaluate_policy
from thresholdtrace.engine.inference.clopper_pearson import compute_exact_bounds
from thresholdtrace.engine.inference.evidence import TestSettings, evaluate_selections

pytestmark = pytest.mark.filterwarnings("error")

UNCHANGED = ChangeType()
both_settings = pytest.mark.parametrize("settings", [DEFAULT, SINGLE_LOOK])


def evaluate_limit(name, limit, table, settings=DEFAULT, change_type=SWAP, free_entries=1):
    change = build_change(table, change_type)
    return evaluate_policy(change, [Limit(name, limit)], settings, free_entries)[0]


def evaluate_error_rate(wrong, labelled, settings=DEFAULT, limit=0.05, **other_counts):
    table = build_table((wrong, labelled - wrong), **other_counts)
    return evaluate_limit(ERROR_RATE, limit, table, settings)


@pytest.mark.parametrize(
    ("wrong", "count", "upper"),
    [(0, 58, 0.050339), (0, 59, 0.049508), (1, 49, 0.093192), (4, 100, 0.089196), (3, 8, 0.710759)],
)
def test_matches_known_single_look_bounds(wrong, count, upper):
    assert evaluate_error_rate(wrong, count, SINGLE_LOOK).upper == pytest.approx(upper, abs=5e-7)
    coverage = evaluate_limit(
        COVERAGE, 0, build_table((0, count - wrong), withheld=wrong), SINGLE_LOOK
    )
    assert coverage.lower == pytest.approx(1 - upper, abs=5e-7)


@pytest.mark.parametrize("trials", [10_089, 10_090, 10**5, 10**9, 10**12])
@pytest.mark.parametrize("successes", [998, 999, 1000, 1001])
def test_computes_exact_bounds_where_scipy_inverts_wrongly(successes, trials):
    counts = np.array([successes, trials - successes])
    lower, upper = compute_exact_bounds(counts, np.full(2, trials), 0.05)
    assert binom.cdf(counts, trials, upper) == pytest.approx(0.05, rel=1e-3)
    assert binom.sf(counts - 1, trials, lower) == pytest.approx(0.05, rel=1e-3)


@pytest.mark.parametrize(
    ("settings", "wrong", "count", "verdict", "records_needed", "labels_needed"),
    [
        (DEFAULT, 0, 1, "inconclusive", 92, 91),
        (DEFAULT, 0, 91, "inconclusive", 92, 1),
        (DEFAULT, 0, 92, "pass", None, None),
        (DEFAULT, 20, 61, "fail", None, None),
        (DEFAULT, 3, 60, "inconclusive", None, None),
        (SINGLE_LOOK, 0, 58, "inconclusive", 59, 59),
        (SINGLE_LOOK, 0, 59, "pass", None, None),
        (SINGLE_LOOK, 20, 61, "fail", None, None),
        (SINGLE_LOOK, 4, 60, "inconclusive", None, None),
    ],
)
def test_distinguishes_too_few_labels_from_too_many_errors(
    settings, wrong, count, verdict, records_needed, labels_needed
):
    outcome = evaluate_error_rate(wrong, count, settings)
    assert (outcome.numerator, outcome.denominator, outcome.verdict) == (wrong, count, verdict)
    assert (outcome.records_needed, outcome.labels_needed) == (records_needed, labels_needed)


@pytest.mark.parametrize(("settings", "records_needed"), [(DEFAULT, 92), (SINGLE_LOOK, 59)])
def test_needs_records_but_no_labels_for_coverage(settings, records_needed):
    outcome = evaluate_limit(COVERAGE, 0.95, build_table(unlabelled=58), settings)
    assert (outcome.records_needed, outcome.labels_needed) == (records_needed, None)


def test_excludes_unlabelled_records_from_labels_needed():
    full, audited = (
        evaluate_error_rate(9, 300),
        evaluate_error_rate(9, 300, unlabelled=29_700, withheld=70_000),
    )
    assert audited.labels_needed == full.labels_needed == full.records_needed - 300
    assert audited.records_needed == pytest.approx(full.records_needed / 0.003, rel=0.03)


@both_settings
def test_reports_group_labels_needed_and_total_records_needed(settings):
    change = build_change(np.array([build_table((9, 891)), build_table((1, 49), withheld=10)]))
    outcome = evaluate_policy(change, [Limit(ERROR_RATE, 0.05, [1])], settings)[1]
    assert outcome.labels_needed == evaluate_error_rate(1, 50, settings).labels_needed
    new_count = outcome.records_needed - (0 if settings.single_look else 960)
    assert binom.sf(outcome.labels_needed - 1, new_count, 50 / 960) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("settings", [DEFAULT, SINGLE_LOOK, None])
@pytest.mark.parametrize(
    ("table", "undefined"),
    [
        (build_table(removed=(1, 199)), [False, True, True]),
        (build_table(unlabelled=200), [False, True, True]),
        (build_table(added=(0, 200)), [False, False, True]),
    ],
)
def test_returns_inconclusive_for_undefined_rate(table, undefined, settings):
    limits = [Limit(COVERAGE, 0), Limit(ERROR_RATE, 0.99), Limit(INCREASE, 0.99)]
    outcomes = evaluate_policy(build_change(table), limits, settings)
    for outcome, is_undefined in zip(outcomes, undefined, strict=True):
        assert outcome.verdict == ("inconclusive" if is_undefined else "pass")
        if is_undefined:
            assert {outcome.observed, outcome.lower, outcome.upper, outcome.records_needed} == {
                None
            }
    assert compute_change_bounds(build_change(table), DEFAULT) == (None, None)


def test_passes_observed_decrease_and_fails_observed_increase():
    assert (
        evaluate_limit(INCREASE, 0.0, build_table((1, 3), removed=(2, 2)), None).verdict == "pass"
    )
    outcome = evaluate_limit(INCREASE, 0.0, build_table((1, 1), removed=(0, 2)), None)
    assert (outcome.verdict, outcome.observed, outcome.upper) == ("fail", 0.25, None)
    assert (outcome.baseline_numerator, outcome.baseline_denominator) == (1, 4)
    assert (outcome.numerator, outcome.denominator) == (1, 2)


@pytest.mark.parametrize(("extra", "verdict"), [(-1, "pass"), (0, "pass"), (1, "fail")])
def test_compares_observed_values_as_exact_decimals(extra, verdict):
    tenth = 10**14
    table = build_table((tenth, 4 * tenth), added=(2 * tenth + extra, 3 * tenth - extra))
    assert evaluate_limit(ERROR_RATE, 0.3, table, None).verdict == verdict
    assert evaluate_limit(INCREASE, 0.1, table, None).verdict == verdict
    table = build_table((0, 7 * tenth - extra), withheld=3 * tenth + extra)
    assert evaluate_limit(COVERAGE, 0.7, table, None).verdict == verdict


def test_fails_rate_that_exceeds_limit_but_rounds_to_it():
    outcome = evaluate_error_rate(1, 3, None, 1 / 3)
    assert (outcome.verdict, outcome.observed) == ("fail", outcome.limit)


@pytest.mark.parametrize("count", [10**3, 10**9, 10**15])
def test_agrees_with_certify_on_max_error_count(count):
    low, high = 0, count // 20
    while high - low > 1:
        middle = (low + high) // 2
        (passes,) = evaluate_selections(*np.array([[count - middle], [middle]]), 0.05, DEFAULT)
        low, high = (middle, high) if passes else (low, middle)
    at_max, above_max = evaluate_error_rate(low, count), evaluate_error_rate(high, count)
    assert (at_max.verdict, above_max.verdict) == ("pass", "inconclusive")
    assert at_max.upper <= 0.05 < above_max.upper


@pytest.mark.parametrize(("wrong", "count"), [(0, 100), (3, 200), (31, 1_000), (400, 2_000)])
def test_agrees_with_certify_on_limit_within_rounding_of_bound(wrong, count):
    upper, counts = evaluate_error_rate(wrong, count).upper, np.array([[count - wrong], [wrong]])
    for limit in (upper * (1 + np.outer([-1, 1], 0.1 ** np.arange(8, 17)))).ravel().tolist():
        outcome = evaluate_error_rate(wrong, count, limit=limit)
        assert (
            (outcome.verdict == "pass")
            == (outcome.upper <= limit)
            == evaluate_selections(*counts, limit, DEFAULT)
        )


@both_settings
def test_has_zero_margin_only_if_no_record_can_change(settings):
    outcome = evaluate_limit(
        INCREASE, 0.0, build_table((2, 3)), settings, UNCHANGED, free_entries=5
    )
    assert (outcome.verdict, outcome.is_widened) == ("pass", False)
    assert (outcome.lower, outcome.upper) == (0, 0)
    for change_type in TIGHTEN, LOOSEN, ChangeType(True, True), ChangeType(may_alter=True):
        for kept in (2, 48), (0, 50), (50, 0):
            lower, upper = compute_change_bounds(
                build_change(build_table(kept), change_type), settings
            )
            assert lower < 0 < upper


def test_uses_change_type_of_each_group():
    table = build_table((5, 95))
    base_change = build_change(np.array([table] * 3))
    may_remove, may_add = np.array([[True, False, False], [False, True, False]])
    change = Change(
        base_change.records, base_change.before, base_change.after, may_remove, may_add, False
    )
    outcomes = evaluate_policy(change, [Limit(INCREASE, 0.01, [0, 1, 2])], DEFAULT)
    expected = [(3 * table, ChangeType(True, True)), (table, TIGHTEN), (table, LOOSEN)]
    for outcome, arguments in zip(outcomes, [*expected, (table, UNCHANGED)], strict=True):
        assert (outcome.lower, outcome.upper) == pytest.approx(
            compute_change_bounds(build_change(*arguments), DEFAULT)
        )


@both_settings
def test_treats_disjoint_selections_as_independent_samples(settings):
    table = build_table(removed=(1_000, 9_000), added=(2_000, 8_000))
    lower, upper = compute_change_bounds(build_change(table), settings)
    standard_error = math.sqrt((0.1 * 0.9 + 0.2 * 0.8) / 10_000)
    min_z, max_z = (1.6, 1.75) if settings.single_look else (3, 3.6)
    assert min_z < (upper - 0.1) / standard_error < max_z
    assert min_z < (0.1 - lower) / standard_error < max_z


@pytest.mark.parametrize(
    "table",
    [
        build_table((390, 1_830), (60, 240), (100, 200), 90, 30),
        build_table((100, 100), (900, 100), (100, 900), 500, 10),
        build_table((1_000, 2_000), fixed=40, broken=70),
    ],
)
def test_matches_bootstrap_margin_in_single_look(table):
    table = table * 1_000
    samples = np.random.default_rng(0).multinomial(table.sum(), table.ravel() / table.sum(), 50_000)
    low, high = np.quantile(compute_metric(INCREASE, samples.reshape(-1, 4, 4)), [0.05, 0.95])
    bounds = compute_change_bounds(build_change(table), SINGLE_LOOK)
    assert bounds == pytest.approx((low, high), abs=0.015 * (high - low))


@pytest.mark.parametrize(
    ("table", "change_type"),
    [
        (build_table((480, 1_920), removed=(120, 480)), TIGHTEN),
        (build_table((120, 2_280), added=(30, 570)), LOOSEN),
        (build_table((390, 1_830), (60, 240), (60, 240), 90, 90), SWAP),
    ],
)
def test_has_default_margin_of_three_standard_errors_at_3000_records(table, change_type):
    samples = np.random.default_rng(0).multinomial(3_000, table.ravel() / 3_000, 50_000)
    standard_error = compute_metric(INCREASE, samples.reshape(-1, 4, 4)).std()
    upper = compute_change_bounds(build_change(table, change_type), DEFAULT)[1]
    assert 2.5 < upper / standard_error < 3.25


def compute_reference_upper_bound(counts):
    """Apply the documented formula, by finite differences, to `counts` in `build_table` order."""

    def compute_change(counts):
        return compute_metric(INCREASE, build_table(*np.reshape(counts[:6], (3, 2)), *counts[6:]))

    kept, removed, added, altered = np.reshape(counts, (4, 2)).sum(1)
    before, after = kept + altered + removed, kept + altered + added
    weighted_count = max((removed + added + 4 * altered) * before / after, 55)
    log_term = math.log(1 + math.sqrt(1 + weighted_count / 80) / 1.7 / 0.05)
    z = math.sqrt(2 * (1 + 80 / weighted_count) * log_term)
    terms = []
    for count, delta in zip(counts, np.eye(8) * 1e-4, strict=True):
        above = z * z / 3 + z * math.sqrt(count + z * z / 36)
        below = count and count * (1 - math.exp(-z / math.sqrt(count) - z * z / 6 / count))
        gradients = [
            (compute_change(point + delta) - compute_change(point)) / 1e-4
            for point in (counts, counts + z * z / 4)
        ]
        terms.append(max(max(gradient * above, -gradient * below) for gradient in gradients))
    return compute_change(counts) + math.hypot(*terms)


@pytest.mark.parametrize("seed", range(8))
def test_matches_documented_bound_on_increase(seed):
    rng = np.random.default_rng(seed)
    counts = rng.choice([0, 2, 30, 900], 8) + np.array([0, 50, 0, 0, 0, 0, 0, 0])
    table = build_table(*counts[:6].reshape(3, 2), *counts[6:])
    upper = compute_change_bounds(build_change(table), DEFAULT)[1]
    assert upper == pytest.approx(compute_reference_upper_bound(counts), abs=1e-6)


def test_widens_only_default_overall_checks_for_free_entries():
    change = build_change(
        np.array([build_table((10, 490), removed=(9, 50), withheld=100)] * 2), TIGHTEN
    )
    limits = [Limit(name, 0.05, [0, 1]) for name in LIMIT_NAMES]
    by_entries = [
        evaluate_policy(change, limits, DEFAULT, free_entries) for free_entries in (0, 1, 2, 20)
    ]
    assert by_entries[0] == by_entries[1]
    for with_1, with_2, with_20 in zip(*by_entries[1:], strict=True):
        assert (with_1.is_widened, with_2.is_widened) == (False, with_1.group is None)
        if with_1.group is None:
            assert with_20.lower < with_2.lower < with_1.lower < with_1.upper
            assert with_1.upper < with_2.upper < with_20.upper
        else:
            assert with_1 == with_20
    assert evaluate_policy(change, limits, SINGLE_LOOK, 20) == evaluate_policy(
        change, limits, SINGLE_LOOK
    )
    assert compute_change_bounds(change, DEFAULT, 20)[1] == pytest.approx(by_entries[3][2].upper)


@pytest.mark.parametrize(("settings", "wrong"), [(DEFAULT, 14), (SINGLE_LOOK, 11)])
def test_applies_bonferroni_correction_to_fail_verdicts(settings, wrong):
    group = build_table((wrong, 100 - wrong))
    assert evaluate_limit(ERROR_RATE, 0.05, group, settings).verdict == "fail"
    change = build_change(np.array([group, *[build_table((0, 1_000))] * 19]))
    outcome = evaluate_policy(change, [Limit(ERROR_RATE, 0.05, range(20))], settings)[1]
    assert (outcome.verdict, outcome.lower > 0.05) == ("inconclusive", True)


def test_orders_checks_by_group_and_includes_small_groups():
    change = build_change(
        np.array([build_table((0, 200)), build_table((0, 3)), build_table((0, 200))])
    )
    outcomes = evaluate_policy(
        change, [Limit(COVERAGE, 0.1, [2, 0]), Limit(ERROR_RATE, 0.05, [0, 1])], DEFAULT
    )
    assert [(outcome.group, outcome.name, outcome.verdict) for outcome in outcomes] == [
        (None, COVERAGE, "pass"),
        (None, ERROR_RATE, "pass"),
        (0, COVERAGE, "pass"),
        (0, ERROR_RATE, "pass"),
        (1, ERROR_RATE, "inconclusive"),
        (2, COVERAGE, "pass"),
    ]


def compute_reference_bounds(successes, trials, alpha):
    def compute_upper_bound(successes):
        low, high = 0.0, 1.0
        for _ in range(45):
            rate = (low + high) / 2
            terms = (
                math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k)
                for k in range(successes + 1)
            )
            low, high = (rate, high) if sum(terms) > alpha else (low, rate)
        return high

    return 1 - compute_upper_bound(trials - successes), compute_upper_bound(successes)


def compute_reference_increase_bounds(after, before, direction, alpha):
    kept, looser = (after, before)[::direction]
    moved = (looser[0] - kept[0], looser[1] - kept[1])
    first, second = (kept, moved)[::direction]
    p1, p2 = (wrong / count if count else 0 for wrong, count in (first, second))
    l1, u1 = compute_reference_bounds(*first, alpha)
    l2, u2 = compute_reference_bounds(*second, alpha)
    shares = compute_reference_bounds(moved[1], looser[1], alpha)
    low, high = p1 - p2 - math.hypot(p1 - l1, u2 - p2), p1 - p2 + math.hypot(u1 - p1, p2 - l2)
    return min(low * share for share in shares), max(high * share for share in shares)


@pytest.mark.parametrize("direction", [1, -1])
def test_matches_reference_implementation_in_single_look(direction):
    rng, seen = np.random.default_rng(1), set()
    limits = [Limit(COVERAGE, 0.2), Limit(ERROR_RATE, 0.3), Limit(INCREASE, 0.05)]
    for counts in (rng.integers(0, 30, (40, 4)) * (rng.random((40, 4)) < 0.6)).tolist():
        kept, moved, size = (counts[0], counts[1] + 1), counts[2:], 130
        table = build_table(kept, removed=moved, withheld=size - sum(kept) - sum(moved))
        change = build_change(table, TIGHTEN) if direction > 0 else build_change(table.T, LOOSEN)
        strict, loose = (kept[0], sum(kept)), (kept[0] + moved[0], sum(kept) + sum(moved))
        after, before = (strict, loose)[::direction]
        expected = [
            (after[1] / size, compute_reference_bounds, (after[1], size)),
            (after[0] / after[1], compute_reference_bounds, after),
            (
                float(Fraction(*after) - Fraction(*before)),
                compute_reference_increase_bounds,
                (after, before, direction),
            ),
        ]
        outcomes = evaluate_policy(change, limits, TestSettings(0.9, True))
        for outcome, (observed, compute_expected, arguments) in zip(
            outcomes, expected, strict=True
        ):
            lower, upper = compute_expected(*arguments, 0.1)
            corrected = compute_expected(*arguments, 0.1 / 3)
            if outcome.name == COVERAGE:
                passes, fails = lower >= outcome.limit, corrected[1] < outcome.limit
            else:
                passes, fails = upper <= outcome.limit, corrected[0] > outcome.limit
            assert outcome.observed == observed
            assert (outcome.lower, outcome.upper) == pytest.approx((lower, upper), abs=1e-9)
            assert outcome.verdict == ("pass" if passes else "fail" if fails else "inconclusive")
            seen.add((outcome.name, outcome.verdict))
    assert len(seen) == 9


COUNTS = st.one_of(st.integers(0, 3), st.integers(0, 300), st.integers(0, 10**14))
RATES = st.floats(0, 1)


@hypothesis.settings(max_examples=300)
@hypothesis.given(
    counts=st.lists(COUNTS, min_size=10, max_size=10),
    change_type=st.builds(ChangeType, st.booleans(), st.booleans(), st.booleans()),
    limits=st.tuples(RATES, RATES, RATES),
    confidence=st.floats(0.5, 1, exclude_min=True, exclude_max=True),
    single_look=st.booleans(),
    free_entries=st.sampled_from([1, 3, 10_000]),
)
def test_returns_finite_consistent_checks_for_any_input(
    counts, change_type, limits, confidence, single_look, free_entries
):
    kept, removed, added, altered = (np.reshape(counts[:8], (4, 2)).T * (True, *change_type)).T
    table = build_table(kept, removed, added, *altered, counts[8], counts[9] + 1)
    limits = list(map(Limit, LIMIT_NAMES, limits, strict=True))
    outcomes = evaluate_policy(
        build_change(table, change_type),
        limits,
        TestSettings(confidence, single_look),
        free_entries,
    )
    assert json.loads(json.dumps(outcomes, allow_nan=False)) == list(map(list, outcomes))
    for outcome in outcomes:
        if outcome.observed is not None:
            assert outcome.lower - 1e-15 <= outcome.observed <= outcome.upper + 1e-15
        if outcome.records_needed is not None:
            assert outcome.verdict == "inconclusive"
            assert table.sum() < outcome.records_needed <= 10**18
            assert outcome.name == COVERAGE or 0 < outcome.labels_needed <= outcome.records_needed


def test_computes_default_bounds_without_importing_scipy():
    program = """
import sys, numpy as np
from thresholdtrace.engine.inference import label_sampling
from thresholdtrace.engine.certification import single_threshold
from thresholdtrace.engine.counting import change
from thresholdtrace.engine import gate
records = single_threshold.Records(np.arange(8.0), np.array([0, 1] * 4, np.uint8))
is_allowed, settings = np.ones(1, bool), gate.TestSettings(0.95, False)
swap = change.Change(records, records.label, records.label, is_allowed, is_allowed, True)
for name in "min_coverage", "max_error_rate", "max_error_increase":
    gate.evaluate_policy(swap, [gate.Limit(name, 0.6)], settings, 3)
request = dict(max_error_rate=0.1, settings=settings, min_coverage=0.5, candidates=None)
single_threshold.certify_threshold(records, ">=", **request)
sys.exit("scipy" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
