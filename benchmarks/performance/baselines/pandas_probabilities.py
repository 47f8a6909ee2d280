"""Baseline for `trace` on a CSV with one probability column per class."""

import sys

import pandas as pd

frame = pd.read_csv(sys.argv[1], engine="pyarrow")
probabilities = frame.drop(columns="label").to_numpy()
score = probabilities.max(axis=1)
correct = probabilities.argmax(axis=1) == frame["label"].to_numpy()
for threshold in map(float, sys.argv[2].split(",")):
    kept = correct[score >= threshold]
    print(f"{threshold} {len(kept):,} {len(kept) - kept.sum():,}")
