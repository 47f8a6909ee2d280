"""Populations with a known true error rate at every threshold."""

import json
from typing import NamedTuple

import numpy as np

from thresholdtrace.engine.certification.single_threshold import certify_threshold
from thresholdtrace.engine.inference.evidence import TestSettings
from thresholdtrace_schemas.columns import CategoricalColumn, Records

CONFIDENCE = 0.95
EXCESS_RATE = 1e-6
"""How far the adversarial populations' error rate is above the limit."""


class Population(NamedTuple):
    """Equally likely members, each with a score and an error probability, and a limit."""

    name: str
    limit: float
    score: np.ndarray
    error_probability: np.ndarray

    def draw(self, rng, size):
        """Return the scores of `size` independent records, and which of them are correct."""
        members = rng.integers(len(self.score), size=size)
        return self.score[members], rng.random(size) >= self.error_probability[members]

    def evaluate(self, thresholds):
        """Return each threshold's true coverage (0 for None), and whether it is over the limit."""
        order = np.argsort(-self.score)
        errors = np.append(0, self.error_probability[order].cumsum())
        sort_keys = [-np.inf if threshold is None else -threshold for threshold in thresholds]
        count = (-self.score[order]).searchsorted(sort_keys, "right")
        return count / len(order), errors[count] > self.limit * count

    def compute_max_coverage(self):
        coverage, exceeds_limit = self.evaluate(np.unique(self.score))
        return coverage[~exceeds_limit].max(initial=0)


def build_records(score, correct):
    return Records(score, correct.astype(np.uint8))


def certify_sample(score, correct, limit, **request):
    return _certify_records(build_records(score, correct), limit, **request)


def _certify_records(records, limit, min_coverage=0.05, candidates=None, single_look=False):
    return certify_threshold(
        records,
        ">=",
        max_error_rate=limit,
        settings=TestSettings(CONFIDENCE, single_look),
        min_coverage=min_coverage,
        candidates=candidates,
    ).threshold


def simulate_certification(population, size, trial_count, rng, **request):
    """Return the share of trials in which the certified threshold exceeds the limit."""
    samples = (population.draw(rng, size) for _ in range(trial_count))
    thresholds = [certify_sample(*sample, population.limit, **request) for sample in samples]
    return population.evaluate(thresholds)[1].mean()


def simulate_reruns(population, look_sizes, trial_count, rng, **request):
    """Return the share of trials with a false certificate at any of `look_sizes`."""
    thresholds = []
    for _ in range(trial_count):
        score, correct = population.draw(rng, look_sizes[-1])
        thresholds += [
            certify_sample(score[:n], correct[:n], population.limit, **request) for n in look_sizes
        ]
    return population.evaluate(thresholds)[1].reshape(trial_count, -1).any(1).mean()


def simulate_clusters(population, cluster_count, trial_count, rng, *, is_declared=True):
    """Return the false certificate rate for clusters of 1 to 16 records with correlated errors."""
    thresholds = []
    for _ in range(trial_count):
        cluster = np.arange(cluster_count).repeat(2 ** rng.integers(5, size=cluster_count))
        members = rng.integers(len(population.score), size=len(cluster))
        correct = rng.random(cluster_count)[cluster] >= population.error_probability[members]
        records = build_records(population.score[members], correct)
        if is_declared:
            records = records._replace(cluster=CategoricalColumn(range(cluster_count), cluster))
        thresholds.append(_certify_records(records, population.limit))
    return population.evaluate(thresholds)[1].mean()


_RANK = (np.arange(100_000) + 0.5) / 100_000
"""From 0 for the best score to 1 for the worst."""


def _build_population(name, limit, error_probability, score_count=None):
    score = 1 - (
        _RANK if score_count is None else (np.floor(_RANK * score_count) + 0.5) / score_count
    )
    return Population(name, limit, score, np.broadcast_to(error_probability, _RANK.shape))


def build_adversarial_populations():
    """Return synthetic populations that are designed to cause false certificates."""
    wave = np.sin(8 * np.pi * _RANK)
    step = np.where(np.floor(_RANK * 10) % 2, -0.08, 0.08)
    return [
        _build_population("well ranked", 0.1, 0.4 * _RANK),
        _build_population("no signal", 0.1, 0.11),
        _build_population(
            "wrong at the very top", 0.1, np.where(_RANK < 0.03, 0.9, 0.25 * _RANK**2)
        ),
        _build_population("crosses the limit 7 times", 0.1, 0.1 + 0.09 * np.cos(8 * np.pi * _RANK)),
        _build_population("heavy ties (5 scores)", 0.1, 0.1 + EXCESS_RATE + 0.2 * (_RANK - 0.3), 5),
        _build_population("just above everywhere", 0.1, 0.1 + EXCESS_RATE),
        _build_population("just above, limit 0.5", 0.5, 0.5 + EXCESS_RATE),
        _build_population("just above, in waves", 0.1, 0.1 + EXCESS_RATE + 0.02 * wave),
        _build_population("just above, dirty and clean ties", 0.1, 0.1 + EXCESS_RATE + step, 10),
    ]


def build_certifiable_populations():
    """Return synthetic populations in which some threshold is within the limit."""
    return [
        _build_population("well ranked", 0.05, 0.5 * _RANK**2),
        _build_population("weakly ranked", 0.1, 0.02 + 0.25 * _RANK),
        _build_population("no signal, within the limit", 0.05, 0.02),
        _build_population(
            "wrong at the very top", 0.1, np.where(_RANK < 0.03, 0.6, 0.4 * _RANK**3)
        ),
        _build_population("only the top sixth is usable", 0.1, np.minimum(1.2 * _RANK, 0.8)),
        _build_population("20 scores", 0.1, 0.4 * _RANK, 20),
        _build_population("3 scores", 0.1, 0.4 * _RANK**2, 3),
    ]


def load_public_populations():
    """Return the records of each public file as a population."""
    # Imported here because only the benchmarks need them.
    import polars as pl

    from tests.support.real_data import IMAGENET, LLM11, MEDQA

    def build_population(name, limit, score, wrong):
        return Population(name, limit, np.array(score, float), np.array(wrong, float))

    images, answers = pl.read_csv(IMAGENET), pl.read_csv(LLM11, infer_schema=False)
    imagenet = images["confidence"], images["pred_label"] != images["true_label"]
    llm11 = answers["stated_confidence"].cast(pl.Float64), answers["correct"] == "FALSE"
    exams = json.loads(MEDQA.read_bytes())["predictions"]
    medqa = [exam["confidence"] for exam in exams], [not exam["is_correct"] for exam in exams]
    return [
        build_population("ImageNet", 0.05, *imagenet),
        build_population("ImageNet", 0.1, *imagenet),
        build_population("LLM-11", 0.2, *llm11),
        build_population("MedQA", 0.3, *medqa),
    ]
