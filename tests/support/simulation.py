"""Vectorised simulation of the gate's bounds on synthetic samples.

A *table* is indexed by [state before, state after], as in `Change.contingency_table`. A *sample*
counts clusters by [cluster size, *table], and all records in a cluster are identical.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from thresholdtrace.engine.counting.change import Change
from thresholdtrace.engine.gate import Limit, evaluate_policy
from thresholdtrace.engine.inference.design_effect import ClusterSizeStatistics
from thresholdtrace.engine.inference.estimator import build_category_masks
from thresholdtrace.engine.inference.evidence import BoundParameters, TestSettings
from thresholdtrace.engine.inference.label_sampling import detect_uneven_sampling
from thresholdtrace.engine.inference.rate import Rate
from thresholdtrace.engine.inference.rate_difference import RateDifference
from thresholdtrace_schemas.columns import CategoricalColumn, Records
from thresholdtrace_schemas.policy_limits import LIMIT_DEFINITIONS
from thresholdtrace_schemas.types import CORRECT, UNLABELLED, WITHHELD, WRONG

LIMIT_NAMES = "min_coverage", "max_error_rate", "max_error_increase"
COVERAGE, ERROR_RATE, INCREASE = LIMIT_NAMES
DEFAULT, SINGLE_LOOK = TestSettings(0.95, False), TestSettings(0.95, True)
ALPHA = 0.05
LOOK_SIZES = np.arange(100, 3_001, 100)
"""The sample size at each of 30 repeated runs."""
_BATCH_SIZE = 50


class ChangeType(NamedTuple):
    may_remove: bool = False
    may_add: bool = False
    may_alter: bool = False


TIGHTEN, LOOSEN = ChangeType(may_remove=True), ChangeType(may_add=True)
SWAP = ChangeType(True, True, True)


class Clustering(NamedTuple):
    sizes: tuple[int, ...] = (1,)
    shares: tuple[float, ...] = (1.0,)
    """The share of clusters with each of `sizes`."""
    is_skewed: bool = False
    """Whether the records that are adverse to a check are concentrated in the largest clusters."""

    def compute_probabilities(self, probabilities, is_adverse):
        """Return cluster probabilities by [size, ...] that give a record these `probabilities`."""
        capacity = np.multiply(self.sizes, self.shares) / np.dot(self.sizes, self.shares)
        total = probabilities[is_adverse].sum()
        larger_capacity = capacity[::-1].cumsum()[::-1] - capacity
        adverse = (
            np.clip(total - larger_capacity, 0, capacity) if self.is_skewed else capacity * total
        )
        by_size = np.multiply.outer(adverse / (total or 1), probabilities * is_adverse)
        by_size += np.multiply.outer(
            (capacity - adverse) / (1 - total), probabilities * ~is_adverse
        )
        clusters = (by_size.T / self.sizes).T
        return clusters / clusters.sum()


UNCLUSTERED = Clustering()
_MIXED_SIZES = (1, 2, 4, 8, 16), (0.35, 0.25, 0.2, 0.12, 0.08)
CLUSTERINGS = {
    "none": UNCLUSTERED,
    "all of 5": Clustering((5,)),
    "1 to 16": Clustering(*_MIXED_SIZES),
    "1 to 16, harm in the largest": Clustering(*_MIXED_SIZES, is_skewed=True),
    "one in 20 is of 20, with all the harm": Clustering((1, 20), (0.95, 0.05), is_skewed=True),
}


def build_table(
    kept=(0, 0), removed=(0, 0), added=(0, 0), fixed=0, broken=0, unlabelled=0, withheld=0
):
    """Each pair is (wrong, correct). Both versions select `unlabelled`, and neither `withheld`."""
    table = np.zeros((4, 4), np.result_type(*kept, *removed, *added, fixed, broken, withheld))
    table[[WRONG, CORRECT], [WRONG, CORRECT]] = kept
    table[[WRONG, CORRECT], WITHHELD], table[WITHHELD, [WRONG, CORRECT]] = removed, added
    table[WRONG, CORRECT], table[CORRECT, WRONG] = fixed, broken
    table[UNLABELLED, UNLABELLED], table[WITHHELD, WITHHELD] = unlabelled, withheld
    return table


def build_change(tables, change_type=SWAP):
    """Return an ungrouped change for one table of counts, or a group for each of several."""
    group, before, after = np.reshape(tables, (-1, 4, 4)).nonzero()
    repeats = np.reshape(tables, (-1, 4, 4))[group, before, after]
    groups = CategoricalColumn(range(len(tables)), group) if np.ndim(tables) == 3 else None
    before, after = before.astype(np.uint8), after.astype(np.uint8)
    records = Records(np.zeros(len(group)), np.minimum(after, UNLABELLED), repeats, groups)
    may_remove, may_add = np.array([[change_type.may_remove], [change_type.may_add]])
    return Change(records, before, after, may_remove, may_add, change_type.may_alter)


def compute_metric(name, tables):
    """Return the value that the limit `name` bounds, for `tables` of counts or probabilities."""
    before, after = tables.sum(-1), tables.sum(-2)
    if name == COVERAGE:
        return 1 - after[..., WITHHELD] / after.sum(-1)
    with np.errstate(invalid="ignore"):
        rate_before = before[..., WRONG] / before[..., :UNLABELLED].sum(-1)
        rate_after = after[..., WRONG] / after[..., :UNLABELLED].sum(-1)
    return rate_after if name == ERROR_RATE else rate_after - rate_before


def draw_samples(rng, probabilities, trial_count, look_sizes):
    """Return counts by [trial, look, *probabilities.shape]. Each look extends the previous one."""
    shape = trial_count, len(look_sizes)
    increments = rng.multinomial(np.diff(look_sizes, prepend=0), probabilities.ravel(), shape)
    return increments.cumsum(1).reshape(*shape, *probabilities.shape)


def compute_bounds(name, samples, settings, change_type=SWAP, cluster_sizes=(1,), free_entries=1):
    """Return the gate's lower and upper bound for each sample; NaN if the metric is undefined."""
    shape, sizes = samples.shape[:-3], np.array(cluster_sizes, float)
    masks = build_category_masks(LIMIT_DEFINITIONS[name])
    flat = samples.reshape(-1, len(sizes), 16) * 1.0
    clusters = np.moveaxis(flat @ masks.reshape(-1, 16).T, -1, 0)
    max_size = (clusters.any(0) * sizes).max(1, initial=1)
    statistics = ClusterSizeStatistics(clusters @ sizes, clusters @ sizes**2, max_size)
    if name == INCREASE:
        may_remove, may_add, may_alter = change_type
        is_possible = np.tile(
            np.repeat([True, may_alter, may_remove, may_add], 2), (len(flat), 1)
        ).T
        estimator = RateDifference(
            statistics.counts, statistics.compute_design_effect(), is_possible
        )
    else:
        estimator = Rate(*statistics.compute_effective_counts())
    entries = np.full(len(flat), free_entries)
    parameters = BoundParameters(1 - settings.confidence, settings.single_look, entries)
    bounds = np.reshape(estimator.compute_bounds(parameters, 0), (2, *shape))
    return np.where(np.isnan(compute_metric(name, samples.sum(-3))), np.nan, bounds)


def detect_false_verdicts(
    name, samples, true_value, settings, change_type=SWAP, cluster_sizes=(1,), free_entries=1
):
    """Return, by trial (the first axis), whether any look is a false pass, and a false fail.

    A false pass is of a limit just stricter than `true_value`; a false fail, of one just met.
    """
    lower, upper = compute_bounds(name, samples, settings, change_type, cluster_sizes, free_entries)
    misses = upper < true_value - 1e-12, lower > true_value + 1e-12
    passes, fails = misses[::-1] if name == COVERAGE else misses
    return np.array([passes, fails]).reshape(2, len(samples), -1).any(2)


def is_above_alpha(rates, trial_count, alpha=ALPHA):
    """Return whether the maximum of `rates` is significantly above `alpha`, at the 1% level."""
    count = round(np.max(rates) * trial_count)
    return count > 0 and betainc(count, trial_count - count + 1, alpha) < 0.01 / np.size(rates)


def _build_nested_tables(after, before, totals):
    """Return the tables of nested selections, each given by [..., wrong or correct]."""
    kept = np.minimum(after, before)
    tables = np.zeros((*kept.shape[:-1], 4, 4), kept.dtype)
    tables[..., [WRONG, CORRECT], [WRONG, CORRECT]] = kept
    tables[..., :UNLABELLED, WITHHELD] = before - kept
    tables[..., WITHHELD, :UNLABELLED] = after - kept
    tables[..., WITHHELD, WITHHELD] = (totals - np.maximum(after, before)).sum(-1)
    return tables


def simulate_reuse(
    rng, name, clustering, trial_count, look_sizes, threshold_count, settings=DEFAULT
):
    """Return the false pass and false fail rates over `look_sizes` and `threshold_count`.

    The true error rate is 5% at every score, and thresholds are evenly spaced. The baseline is an
    extra threshold in the middle. For coverage, the thresholds select between 40% and 50%.
    """
    count = threshold_count + (name == INCREASE)
    coverages = (
        np.linspace(0.5, 0.4, count)[::-1] if name == COVERAGE else np.arange(1, count + 1) / count
    )
    probabilities = np.outer(np.diff([0, *coverages, 1]), [0.05, 0.95])
    is_adverse = np.zeros(probabilities.shape, bool)
    is_adverse[(-1, ...) if name == COVERAGE else (..., WRONG)] = True
    probabilities = clustering.compute_probabilities(probabilities, is_adverse)
    true_value = {COVERAGE: 0.5, ERROR_RATE: 0.05, INCREASE: 0}[name]
    baseline = count // 2 if name == INCREASE else count
    directions = {TIGHTEN: slice(baseline), LOOSEN: slice(baseline + 1, count)}
    false_verdicts = []
    for _ in range(trial_count // _BATCH_SIZE):
        selected = draw_samples(rng, probabilities, _BATCH_SIZE, look_sizes).cumsum(-2)
        before, totals = selected[..., [baseline], :], selected[..., -1:, :]
        samples = _build_nested_tables(selected, before, totals).swapaxes(2, 3)
        by_direction = [
            detect_false_verdicts(
                name, samples[:, :, indices], true_value, settings, change_type, clustering.sizes
            )
            for change_type, indices in directions.items()
            if indices.stop > (indices.start or 0)
        ]
        false_verdicts.append(np.any(by_direction, 0))
    return np.mean(false_verdicts, (0, 2))


def simulate_fitted_tables(
    rng, name, group_count, trial_count, group_size, free_entries, baseline=1.0
):
    """Return the false pass rate of overfitted thresholds, at a true error rate of 5% everywhere.

    Each group has about `group_size` records and 100 thresholds; `baseline` is the baseline's
    coverage. Thresholds maximise the favourable sampling error less a penalty on its variance.
    """
    rate, coverage = 0.05, np.arange(1, 101) / 100
    means = np.outer(np.diff(coverage, prepend=0), [rate, 1 - rate]) * group_size
    change_type = ChangeType(may_remove=True, may_add=baseline < 1)
    passes = []
    for _ in range(trial_count // _BATCH_SIZE):
        selected = rng.poisson(means, (_BATCH_SIZE, group_count, *means.shape)).cumsum(2)
        answered, before = selected.sum(-1), selected[:, :, round(baseline * 100) - 1]
        if name == COVERAGE:
            deviation = answered - coverage * answered[..., -1:]
            variance = coverage * (1 - coverage) * group_size
        else:
            deviation = rate * answered - selected[..., WRONG]
            variance = (
                rate * group_size * (abs(coverage - baseline) if name == INCREASE else coverage)
            )
        tables, true_coverages = [], []
        for penalty in 0, 0.02, 0.05, 0.1, 0.2, 0.4:
            best = (deviation - penalty * variance).argmax(2)
            after = np.take_along_axis(selected, best[..., None, None], 2)[:, :, 0]
            tables.append(_build_nested_tables(after, before, selected[:, :, -1]).sum(1)[:, None])
            true_coverages.append(coverage[best].mean(1))
        true_value = {COVERAGE: np.stack(true_coverages, 1), ERROR_RATE: rate, INCREASE: 0}[name]
        false_passes, _ = detect_false_verdicts(
            name, np.stack(tables, 1), true_value, DEFAULT, change_type, free_entries=free_entries
        )
        passes.append(false_passes)
    return np.mean(passes)


def simulate_group_selection(
    rng, group_count, enabled_count, trial_count, group_size, free_entries
):
    """Return the false pass rate of enabling the `enabled_count` groups with the fewest errors."""
    errors = rng.binomial(group_size, 0.05, (trial_count, group_count))
    wrong = np.sort(errors)[:, :enabled_count].sum(1)
    counts = np.column_stack([wrong, enabled_count * group_size - wrong])
    samples = _build_nested_tables(counts, counts, counts)[:, None]
    passes, _ = detect_false_verdicts(ERROR_RATE, samples, 0.05, DEFAULT, free_entries=free_entries)
    return passes.mean()


def draw_change(rng):
    """Return a table of probabilities and its change type. Broken answers are often rare."""
    change_types = TIGHTEN, LOOSEN, ChangeType(True, True), ChangeType(may_alter=True), SWAP
    change_type = change_types[rng.integers(5)]

    def split_share(share):
        rate = rng.choice([0, 0.01, 0.05, 0.2, 0.5])
        return share * rate, share * (1 - rate)

    kept = rng.choice([0.1, 0.5, 1] if change_type != SWAP else [0, 0.1, 0.5, 1])
    removed, added = rng.choice([0.01, 0.1, 0.5], 2) * change_type[:2]
    fixed, broken = rng.choice([0, 0.002, 0.01, 0.03, 0.1], 2) * kept * change_type.may_alter
    table = build_table(split_share(kept), split_share(removed), split_share(added), fixed, broken)
    return table / table.sum(), change_type


_RAISES_ERROR_RATE = build_table(removed=(0, 1), added=(1, 0), broken=1) > 0


def simulate_random_change(rng, clustering, trial_count, look_sizes, settings):
    """Return the false pass rate of one random change, at a limit just below its true increase."""
    table, change_type = draw_change(rng)
    probabilities = clustering.compute_probabilities(table, _RAISES_ERROR_RATE & (table < 0.5))
    samples = draw_samples(rng, probabilities, trial_count, look_sizes)
    true_value = compute_metric(INCREASE, table)
    passes, _ = detect_false_verdicts(
        INCREASE, samples, true_value, settings, change_type, clustering.sizes
    )
    return passes.mean()


def simulate_power(rng, pilot_count, trial_count, settings):
    """Return, by limit, the pass rate at each pilot's `records_needed`, if its rates are true."""
    pass_rates = {name: [] for name in LIMIT_NAMES}
    for _ in range(pilot_count):
        (table, change_type), size = draw_change(rng), int(rng.choice([30, 100, 300, 1_000]))
        label_rate = rng.choice([1, 1, 0.3])
        table = 0.8 * label_rate * table + build_table(
            unlabelled=0.8 * (1 - label_rate), withheld=0.2
        )
        pilot = draw_samples(rng, table, 1, [size])[0, 0]
        coverage = compute_metric(COVERAGE, pilot)
        limits = [
            Limit(COVERAGE, float(round(coverage * rng.choice([0.7, 0.95]), 3))),
            Limit(ERROR_RATE, float(rng.choice([0.01, 0.05, 0.1, 0.2, 0.4]))),
            Limit(INCREASE, float(rng.choice([0, 0.005, 0.02, 0.05]))),
        ]
        for check in evaluate_policy(build_change(pilot, change_type), limits, settings):
            if check.records_needed and check.records_needed < 10**15:
                reused = 0 * pilot if settings.single_look else pilot
                new_count = check.records_needed - reused.sum()
                samples = reused + draw_samples(rng, pilot / size, trial_count, [new_count])
                lower, upper = compute_bounds(check.name, samples, settings, change_type)
                passes = lower >= check.limit if check.name == COVERAGE else upper <= check.limit
                pass_rates[check.name].append(passes.mean())
    return pass_rates


def simulate_audits(rng, trial_count, label_rates, score_count=None, group_count=0, cluster_size=1):
    """Return the audit test's rejection rate when unit `i` is labelled at `label_rates[i]`.

    Units are ordered by score, in `score_count` equal ties, and assigned round-robin to
    `group_count` groups. Each unit is a cluster of `cluster_size` records.
    """
    unit_count = len(label_rates)
    unit = np.arange(unit_count).repeat(cluster_size)
    score = -(unit * (score_count or unit_count) // unit_count) * 1.0
    group = CategoricalColumn(range(group_count), unit % group_count) if group_count else None
    cluster = CategoricalColumn(range(unit_count), unit) if cluster_size > 1 else None
    rejections = 0
    for _ in range(trial_count):
        label = np.where(rng.random(unit_count) < label_rates, CORRECT, UNLABELLED)[unit]
        records = Records(score, label.astype(np.uint8), None, group, cluster)
        rejections += detect_uneven_sampling(records, ">=", np.ones(len(unit), bool)) is not None
    return rejections / trial_count


def build_uneven_designs(size, rate=0.1):
    """Return, by name, the `label_rates` and `group_count` of uneven audits of `size` records."""
    quantile = (np.arange(size) + 0.5) / size
    return {
        "loosest 10% unaudited": (rate * (quantile < 0.9), 0),
        "strictest 10% unaudited": (rate * (quantile > 0.1), 0),
        "middle 10% unaudited": (rate * (abs(quantile - 0.43) > 0.05), 0),
        "share falls from 15% to 5%": (rate * (1.5 - quantile), 0),
        "one group of 10 unaudited": (rate * (np.arange(size) % 10 > 0), 10),
    }


def compute_stopping_cdf(predicate, error_rate, max_count):
    """Return the exact probability that `predicate` has held within 1 to `max_count` labels."""
    probabilities, stop_probabilities = np.ones(1), []
    for count in range(1, max_count + 1):
        probabilities = np.convolve(probabilities, [1 - error_rate, error_rate])
        wrong = np.arange(count + 1.0)
        stops = predicate(count - wrong, wrong)
        stop_probabilities.append(probabilities[stops].sum())
        probabilities[stops] = 0
    return np.cumsum(stop_probabilities)
