"""Baseline methods for grouped records. Each returns a table as `(thresholds, default)`."""

import math

import numpy as np

from tests.support.certify_baselines import calibrate_mapie, run_sgr
from tests.support.populations import CONFIDENCE


def run_sgr_pooled(records, limit):
    """Run SGR with one threshold for all groups."""
    threshold = run_sgr(records.score, records.label, limit)
    return [threshold] * len(records.group.values), threshold


def run_sgr_per_group(records, limit):
    """Run SGR in each group, with a Bonferroni correction."""
    group_count = len(records.group.values)
    masks = (records.group.codes == group for group in range(group_count))
    alpha = (1 - CONFIDENCE) / group_count
    return [run_sgr(records.score[mask], records.label[mask], limit, alpha) for mask in masks], None


def run_logistic_mapie(records, limit):
    """Fit a ridge logistic model to a quarter of `records`, then run MAPIE's fixed sequence.

    The model has one slope on the score's rank and an offset for each group. The sequence starts
    at the top 30%, which was tuned on the public populations.
    """
    # Imported here because the tests use only SGR, and run without scikit-learn.
    from sklearn.linear_model import LogisticRegression

    score, group, correct = records.score, records.group.codes, records.label.astype(int)
    group_count, train_size = len(records.group.values), len(score) // 4
    train_scores = np.sort(score[:train_size])

    def compute_standardized_rank(score):
        midrank = (train_scores.searchsorted(score) + train_scores.searchsorted(score, "right")) / 2
        return (midrank / train_size - 0.5) * 12**0.5

    features = np.column_stack([compute_standardized_rank(score), np.eye(group_count)[group]])
    model = LogisticRegression().fit(features[:train_size], correct[:train_size])
    model.coef_[0, 0] = max(model.coef_[0, 0], 1e-3)
    probabilities = model.predict_proba(features[:train_size])[:, 1]
    # Quantiles fall on ties, which rounding must not split.
    grid = np.unique(np.quantile(probabilities, np.linspace(0, 0.7, 71), method="lower")) - 1e-12
    held_out = features[train_size:], correct[train_size:]
    controller = calibrate_mapie(*held_out, limit, grid, "fixed_sequence", model.predict_proba)
    if controller.best_predict_param is None:
        return [None] * group_count, None

    # Each group's threshold is the lowest score at which the model predicts at least `cutoff`.
    cutoff = min(controller.valid_predict_params)
    scores, slope, offsets = np.unique(score), model.coef_[0, 0], np.append(model.coef_[0, 1:], 0)
    ranks = (math.log(cutoff / (1 - cutoff)) - model.intercept_[0] - offsets) / slope
    indices = compute_standardized_rank(scores).searchsorted(ranks)
    *thresholds, default = np.append(scores, np.nan)[indices]
    return thresholds, default
