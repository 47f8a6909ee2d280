"""Baseline methods that certify a threshold. Each returns the threshold, or None."""

import math
import warnings

import numpy as np
from scipy.special import betaincc

from tests.support.populations import CONFIDENCE


def run_sgr(score, correct, limit, alpha=1 - CONFIDENCE):
    """Run Geifman and El-Yaniv's binary search, keeping ties whole and returning only a pass."""
    order = np.argsort(-score)
    sort_keys, errors = -score[order], (1 - correct[order].astype(int)).cumsum()
    step_count = max(math.ceil(math.log2(len(score))), 1)
    low, high, threshold = 0, len(score), None
    for _ in range(step_count):
        middle = max((low + high + 1) // 2, 1)
        count = sort_keys.searchsorted(sort_keys[middle - 1], "right")
        wrong = errors[count - 1]
        if wrong < count and betaincc(wrong + 1, count - wrong, limit) <= alpha / step_count:
            low, threshold = middle, float(-sort_keys[count - 1])
        else:
            high = middle
    return threshold


def run_mapie(score, correct, limit):
    """Run MAPIE's defaults without the grid points that select nothing, which void the run."""
    grid = np.linspace(0, 0.99, 100)
    grid = grid[grid <= score.max()]
    return calibrate_mapie(score, correct, limit, grid, "bonferroni_holm").best_predict_param


def run_mapie_fixed_sequence(score, correct, limit):
    """Test from the top 30% of `score` downwards, one percentile at a time."""
    grid = np.unique(np.quantile(score, np.linspace(0, 0.7, 71), method="lower"))
    return calibrate_mapie(score, correct, limit, grid, "fixed_sequence").best_predict_param


def calibrate_mapie(features, correct, limit, grid, fwer_method, predict_proba=None):
    """Return a calibrated controller. Without `predict_proba`, `features` are the scores."""
    # Imported here because the tests use only SGR, and run without MAPIE.
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        predict_proba or (lambda scores: np.column_stack([1 - scores, scores])),
        "precision",
        target_level=1 - limit,
        confidence_level=CONFIDENCE,
        list_predict_params=grid,
        fwer_method=fwer_method,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # MAPIE warns whenever it certifies nothing, or everything
        controller.calibrate(features, correct.astype(int))
    return controller
