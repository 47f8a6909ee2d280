"""Grouped populations with a known true error rate for every table."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from tests.support.populations import CONFIDENCE, EXCESS_RATE
from thresholdtrace.engine.certification import certify_total
from thresholdtrace.engine.certification.single_threshold import certify_threshold
from thresholdtrace.engine.counting.cumulative_counts import (
    argsort_by_strictness,
    compute_cumulative_counts,
)
from thresholdtrace.engine.inference.evidence import TestSettings, compute_log_e_value
from thresholdtrace_schemas.columns import CategoricalColumn, Records

_MEMBER_COUNT = 100_000


class Population(NamedTuple):
    """Equally likely members, each with a group, a score and an error probability."""

    name: str
    limit: float
    group: np.ndarray
    score: np.ndarray
    error_probability: np.ndarray

    def draw(self, rng, size):
        members = rng.integers(len(self.score), size=size)
        correct = rng.random(size) >= self.error_probability[members]
        return build_records(self.group[members], self.score[members], correct)

    def draw_copies(self, rng, size):
        """Return `size` clusters, each of one to eight copies of a record."""
        return _add_clusters(self.draw(rng, size), rng.integers(1, 9, size))

    def draw_skewed_clusters(self, rng, size):
        """Return `size` clusters. One in ten has ten copies, and those contain all the errors."""
        is_large = rng.random(size) < 0.1
        # The large clusters contain 1 / 1.9 of the records.
        records = self._replace(error_probability=1.9 * self.error_probability).draw(rng, size)
        return _add_clusters(
            records._replace(label=records.label | ~is_large), np.where(is_large, 10, 1)
        )

    def evaluate(self, records, thresholds, default=None):
        """Return, by group, the shares of all members that are answered, and answered wrongly."""
        table = np.full(self.group.max() + 1, default, float)
        table[records.group.values] = np.array(thresholds, float)
        answered = self.score >= table[self.group]
        weights = answered, answered * self.error_probability
        return [np.bincount(self.group, weight) / len(self.score) for weight in weights]


def build_records(group, score, correct):
    names, codes = np.unique(group, return_inverse=True)
    label = np.asarray(correct, np.uint8)
    return Records(np.asarray(score, float), label, group=CategoricalColumn(names.tolist(), codes))


def _add_clusters(records, repeats):
    row_count = len(repeats)
    return records._replace(
        repeats=repeats, cluster=CategoricalColumn(range(row_count), np.arange(row_count))
    )


def run_certification(mode, records, limit, *, rule=">=", single_look=False, **request):
    """Call the engine function `mode`, with the defaults of a certify request."""
    request = {"min_coverage": 0.05, "candidates": None} | request
    settings = TestSettings(CONFIDENCE, single_look)
    return mode(records, rule, max_error_rate=limit, settings=settings, **request)


def certify_table(records, limit, mode=certify_total, **request):
    """Return `(thresholds, default)` like the baselines; all None if nothing is certified."""
    certificate = run_certification(mode, records, limit, **request)
    return certificate.thresholds or [None] * len(records.group.values), certificate.default


def certify_common_threshold(records, limit, **request):
    threshold = run_certification(certify_threshold, records, limit, **request).threshold
    return [threshold] * len(records.group.values), threshold


def fit_table_in_sample(records, limit, *, may_disable):
    """Return the table with approximately the highest log e-value on `records`, and the value."""
    codes, tables = records.group.codes, []
    order = argsort_by_strictness(records.score, ">=")
    groups = range(len(records.group.values))
    group_counts = [
        compute_cumulative_counts(records, ">=", order[codes[order] == group]) for group in groups
    ]
    for rate in limit * np.array([0.1, 0.4, 0.7]):
        gain, loss = np.log((1 - rate) / (1 - limit)), np.log(limit / rate)
        table, correct, wrong = [], np.zeros(1), np.zeros(1)
        for counts in group_counts:
            log_ratios = gain * counts.labelled - (gain + loss) * counts.wrong
            best = log_ratios.argmax()
            # An entry raises the log critical value by about 1, so disable a group that adds less.
            is_enabled = log_ratios[best] > 1 or not may_disable
            table.append(float(counts.thresholds[best]) if is_enabled else None)
            correct += is_enabled * (counts.labelled[best] - counts.wrong[best])
            wrong += is_enabled * counts.wrong[best]
        tables.append((table, float(compute_log_e_value(correct, wrong, limit)[0])))
    return max(tables, key=lambda result: result[1])


@cache
def build_flat_population(group_count, limit=0.1):
    """Return a population just above `limit` under every table, so any certificate is false."""
    members = np.arange(_MEMBER_COUNT)
    error_probability = np.full(_MEMBER_COUNT, limit + EXCESS_RATE)
    return Population(
        f"flat, {group_count} groups",
        limit,
        members % group_count,
        members / _MEMBER_COUNT,
        error_probability,
    )


def build_ranked_population(
    name, limit, shares, *, seed, offset_std=1.0, slope_std=0.0, scale_std=0.0, score_count=None
):
    """Return a population in which one latent variable sets the score and the error log odds.

    `offset_std`, `slope_std` and `scale_std` set the variation between groups in the intercept, the
    slope and the score scale. `score_count` rounds scores to that many distinct values.
    """
    rng = np.random.default_rng(seed)
    group = rng.choice(len(shares), _MEMBER_COUNT, p=shares / np.sum(shares))
    offset, slope, shift, stretch = rng.standard_normal((4, len(shares)))[:, group]
    latent = rng.standard_normal(_MEMBER_COUNT)
    error_probability = expit(-1.5 + offset_std * offset - np.exp(slope_std * slope) * latent)
    score = scale_std * shift + np.exp(scale_std * stretch / 4) * latent
    if score_count:
        score = np.ceil(ndtr(score + 1) * score_count) / score_count
    return Population(name, limit, group, score, error_probability)


def build_held_out_populations():
    """Return synthetic populations that were not used to tune the method's constants."""
    return [
        build_ranked_population("a hundred groups", 0.12, np.ones(100), seed=1),
        build_ranked_population(
            "different scales", 0.12, np.ones(8), seed=2, offset_std=0.3, scale_std=2
        ),
        build_ranked_population(
            "different slopes", 0.12, np.ones(6), seed=3, offset_std=0.5, slope_std=0.8
        ),
        build_ranked_population("heavy ties", 0.12, np.ones(10), seed=4, score_count=5),
        build_ranked_population("very unequal sizes", 0.12, np.arange(1, 201) ** -1.5, seed=5),
    ]


def build_random_group_populations():
    """Return synthetic populations whose groups are independent of the errors."""
    return [
        build_ranked_population(
            f"{group_count} groups that mean nothing",
            0.12,
            np.ones(group_count),
            seed=6,
            offset_std=0,
        )
        for group_count in (3, 20, 100)
    ]


def load_public_populations():
    """Return the records of each public file as a population."""
    # Imported here because most users of this module do not need them.
    import polars as pl

    from tests.support.real_data import DATA, LLM11

    def build_population(name, limit, rows, group):
        codes = np.unique(rows[group].to_list(), return_inverse=True)[1]
        score, wrong = (rows[column].cast(pl.Float64).to_numpy() for column in ("score", "wrong"))
        return Population(f"{name}, by `{group}`", limit, codes, score, wrong)

    answers = pl.read_csv(LLM11, infer_schema=False).with_columns(
        score="stated_confidence", wrong=pl.col("correct") == "FALSE"
    )
    jobs = pl.read_csv(DATA / "yardstick-hpc" / "hpc_cv.csv").with_columns(
        score=pl.max_horizontal("VF", "F", "M", "L"), wrong=pl.col("pred") != pl.col("obs")
    )
    return [
        build_population("LLM-11", 0.1, answers, "qset"),
        build_population("LLM-11", 0.2, answers, "qset"),
        build_population("its gemini-2.5-pro", 0.15, answers.filter(llm="gemini-2.5-pro"), "qset"),
        build_population("LLM-11", 0.15, answers, "llm"),
        build_population("yardstick-hpc", 0.15, jobs, "pred"),
    ]
