"""Minimal baseline for `trace`. Its only validation is that ids are unique."""

import sys

if "--without-pyarrow" in sys.argv:  # as after a plain `pip install pandas`
    sys.modules["pyarrow"] = None

import pandas as pd

path = sys.argv[1]
if path.endswith((".csv", ".tsv")):
    engine = "c" if "--without-pyarrow" in sys.argv else "pyarrow"
    frame = pd.read_csv(path, sep="," if path.endswith(".csv") else "\t", engine=engine)
elif path.endswith(".parquet"):
    frame = pd.read_parquet(path)
elif path.endswith(".xlsx"):
    frame = pd.read_excel(path, engine="calamine")
else:
    frame = pd.read_json(path, lines=path.endswith(".jsonl"), precise_float=True)
if not frame["id"].is_unique:
    sys.exit("The id column has duplicates.")
for threshold in map(float, sys.argv[2].split(",")):
    correct = frame["correct"][frame["score"] >= threshold]
    print(f"{threshold} {len(correct):,} {len(correct) - correct.sum():,}")
