"""Heuristics that detect a score that does not rank answers by confidence."""

from collections.abc import Iterator

import numpy as np

from thresholdtrace.readers.columns.labels import Answers
from thresholdtrace.readers.raw_table import build_error
from thresholdtrace_schemas.columns import CategoricalColumn, Floats
from thresholdtrace_schemas.errors import SuggestedOption, format_value
from thresholdtrace_schemas.results import Notice

_MIN_CLASS_SIZE = 10
"""Random scores separate two classes of this size with a probability of about 1 in 100,000."""


def reject_class_probability_as_score(scores: Floats, predicted: Answers, name: str) -> None:
    """Reject `scores` that separate two `predicted` classes, where a low score is confident too."""
    if predicted.values.head(1_000).n_unique() > 3 or len(classes := predicted.classes) != 2:
        return
    masks = (predicted.expand_mask(predicted.values == value) for value in classes)
    scores_by_class = [scores[mask & ~np.isnan(scores)] for mask in masks]
    if min(map(len, scores_by_class)) < _MIN_CLASS_SIZE:
        return
    low, high = sorted(scores_by_class, key=np.min)
    if low.max() < high.min() or low.min() < low.max() == high.min() < high.max():
        raise build_error(
            "chance_of_one_class",
            f"The scores in {format_value(name)} are at most {low.max():g} for one predicted class "
            f"and at least {high.min():g} for the other, so they look like the probability of one "
            "class, not confidence in the answer.",
            "Give {} instead of {} or, for a logit, {}. If they are confidence, set {}.",
            SuggestedOption("probabilities", name),
            SuggestedOption("score"),
            SuggestedOption("logits", name),
            SuggestedOption("score_is_confidence", True),
            field="score",
        )


def reject_grade_as_score(scores: Floats, correct: CategoricalColumn, name: str) -> None:
    """Reject `scores` equal to `correct`, as when a tool names its grade column "score".

    Any threshold between 0 and 1 would then show zero errors.
    """
    is_one, is_zero = scores == 1, scores == 0
    is_binary = (is_one | is_zero | np.isnan(scores)).all()
    if not is_binary or min(is_one.sum(), is_zero.sum()) < _MIN_CLASS_SIZE:
        return
    labels = np.array(correct.values, object)[correct.codes]
    if False not in labels[is_one] and True not in labels[is_zero]:
        problem = (
            f"The column {format_value(name)} is 1 for every correct record and 0 for every wrong "
            "one, so it looks like the grade, not confidence in the answer."
        )
        remedy = "Name the confidence column with {}. If it is this column, give {}."
        options = SuggestedOption("score"), SuggestedOption("score", name)
        raise build_error("grade_as_score", problem, remedy, *options, field="score")


def reject_log_probability_as_logit(logits: Floats, name: str, tolerance: float) -> None:
    """Reject binary `logits` with no positive value: a sigmoid would rank the lowest first."""
    if np.fmax.reduce(logits) <= tolerance:
        problem = (
            f"No value in {format_value(name)} is above 0, so it looks like the log-probability of "
            "each answer. Read as the logit of class 1, its ranking would be reversed."
        )
        options = SuggestedOption("score", name), SuggestedOption("logits")
        remedy = "Give {} instead of {}."
        raise build_error("log_probability", problem, remedy, *options, field="logits")


def find_saturated_scores(scores: Floats) -> Iterator[Notice]:
    saturated_count, scored_count = np.count_nonzero(scores == 1), np.count_nonzero(scores > 0)
    if 2 * saturated_count > scored_count:
        yield Notice(
            code="saturated_scores",
            detail=f"The logits are so far apart that {saturated_count:,} of {scored_count:,} "
            "scores round to 1.0, which loses their ranking. Give a column with the largest logit, "
            "or its margin over the second, as the option score.",
        )
