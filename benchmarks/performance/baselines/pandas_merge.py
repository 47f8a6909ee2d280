"""Baseline for `compare`: merges two files on id and prints their contingency table."""

import sys

import numpy as np
import pandas as pd

candidate, baseline = (pd.read_csv(path, engine="pyarrow") for path in sys.argv[1:3])
merged = candidate.merge(baseline, on="id", suffixes=("_new", "_old"), validate="one_to_one")
candidate_state, baseline_state = (
    np.where(merged[f"score_{suffix}"] >= float(sys.argv[3]), merged[f"correct_{suffix}"], 2)
    for suffix in ("new", "old")
)
print(*(f"{count:,}" for count in np.bincount(3 * baseline_state + candidate_state)))
