"""A nested family of tables, fitted to the training set only.

The family has a table for each log odds *cutoff*. That table gives every group its loosest
threshold at which the predicted log odds of an error are at most the cutoff.
"""

from typing import NamedTuple

import numpy as np

from thresholdtrace.engine.certification.data_split import TrainingSet
from thresholdtrace.engine.certification.logistic_model import GroupCoefficients, fit_logistic_model
from thresholdtrace.engine.certification.sort_keys import is_returned_table
from thresholdtrace_schemas.columns import CategoricalColumn, Floats, Integers, Records


class TableFamily(NamedTuple):
    model: GroupCoefficients
    """By group, with the default last."""
    sort_keys: Floats
    """The distinct sort keys of the training set."""
    x: Floats
    """The model's input, indexed by how many `sort_keys` a threshold selects. Uses only ranks."""
    thresholds: Floats
    """The values that a table's entries can take, strictest first: `sort_keys`, or candidates."""

    def predict_log_odds(self, group: Integers, thresholds: Floats) -> Floats:
        x = self.x[self.sort_keys.searchsorted(thresholds, "right")]
        return self.model.predict_log_odds(group, x)

    def compute_record_cutoffs(self, group: Integers, sort_keys: Floats) -> Floats:
        """Return the cutoff of the first table that selects each record, or NaN if none does."""
        x = np.append(self.x[self.sort_keys.searchsorted(self.thresholds, "right")], np.nan)
        return self.model.predict_log_odds(group, x[self.thresholds.searchsorted(sort_keys)])

    def build_table(self, cutoff: float) -> Floats:
        """Return the table at `cutoff`, with the default last."""
        group, thresholds = np.arange(len(self.model.slope)), self.thresholds
        # Binary search, because inverting the model at `cutoff` could round a tie the other way.
        low, high = np.zeros_like(group), np.full_like(group, len(thresholds))
        for _ in range(len(thresholds).bit_length()):
            middle = (low + high + 1) // 2
            is_within = self.predict_log_odds(group, thresholds[middle - 1]) <= cutoff
            low, high = np.where(is_within, middle, low), np.where(is_within, high, middle - 1)
        table: Floats = np.append(np.nan, thresholds)[low]
        return table

    def find_cutoff(self, table: Floats, records: Records) -> float | None:
        """Return the lowest cutoff that gives `table`, which has no default and is not all NaN."""
        enabled = np.flatnonzero(~np.isnan(table))
        cutoff = float(self.predict_log_odds(enabled, table[enabled]).max())
        return cutoff if is_returned_table(self.build_table(cutoff), table, records) else None


def fit_family(
    training: TrainingSet, group: CategoricalColumn, candidates: Floats | None = None
) -> TableFamily:
    """Fit the better of two rank transforms: errors may vanish at the best scores, or plateau."""
    sort_keys, ranks = np.unique(training.sort_key, return_inverse=True)
    weight = np.bincount(ranks, training.weight)
    quantiles = (np.append(0, weight.cumsum() - weight / 2) + 0.5) / (weight.sum() + 1)

    def fit_model(x: Floats) -> tuple[float, GroupCoefficients, Floats]:
        _, codes, wrong, weight = training
        model = fit_logistic_model(codes, x[ranks + 1], wrong, weight, len(group.values) + 1)
        log_odds = model.predict_log_odds(codes, x[ranks + 1])
        log_loss = (weight * (np.logaddexp(0, log_odds) - wrong * log_odds)).sum()
        return float(log_loss), model, x

    # Both transforms have a mean of about 0 and a variance of about 1, as the priors assume.
    transforms = 0.55 * np.log(quantiles / (1 - quantiles)), -np.log1p(-quantiles) - 1
    _, model, x = min(map(fit_model, transforms), key=lambda fit: fit[0])
    thresholds = sort_keys if candidates is None else candidates
    return TableFamily(_fill_untrained_groups(model, training, group), sort_keys, x, thresholds)


def _fill_untrained_groups(
    model: GroupCoefficients, training: TrainingSet, group: CategoricalColumn
) -> GroupCoefficients:
    """Copy the default's (null group's) coefficients to every group that is not in `training`.

    Otherwise a group's threshold would depend on whether it occurs in the held-out records.
    """
    indices = np.arange(len(model.slope))
    default = indices[-2] if group.values[-1] is None else indices[-1]
    source = np.where(np.isin(indices, training.group), indices, default)
    return GroupCoefficients(model.intercept[source], model.slope[source])
