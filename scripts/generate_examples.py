"""Writes the synthetic files that the guides use: python -m scripts.generate_examples"""

import numpy as np
import polars as pl

from tests.support.serving import ROOT

RECORD_COUNT = 3_000
LANGUAGE_SHARES = {"en": 0.55, "tr": 0.35, "fi": 0.1}
ERROR_RATES = {"en": (0.005, 0.08), "tr": (0.03, 0.9), "fi": (0.25, 0.9)}
"""The error probability at the highest score, and its increase at the lowest score."""


def main():
    rng = np.random.default_rng(0)
    language = rng.choice(list(LANGUAGE_SHARES), RECORD_COUNT, p=list(LANGUAGE_SHARES.values()))
    intercept, slope = np.array([ERROR_RATES[name] for name in language]).T
    uncertainty, draws = rng.random((2, RECORD_COUNT))
    v2_uncertainty = np.clip(uncertainty + rng.normal(0, 0.08, RECORD_COUNT), 0, 1)
    # The second version is better in Turkish, worse in English, and has lower scores.
    v2_slope = slope * np.select([language == "tr", language == "en"], [0.5, 1.6], 1)
    for name, score, error_rate in (
        ("assistant", 1 - uncertainty / 2, intercept + slope * uncertainty**2),
        ("assistant-v2", 0.8 - 0.7 * v2_uncertainty, intercept + v2_slope * v2_uncertainty**2),
    ):
        columns = {
            "id": [f"q{number}" for number in range(1, RECORD_COUNT + 1)],
            "group": language,
            "score": score.round(2),
            "correct": (draws >= error_rate).astype(int),
        }
        pl.DataFrame(columns).write_csv(ROOT / "examples" / f"{name}.csv")


if __name__ == "__main__":
    main()
