"""Seeded synthetic records, in several shapes."""

import msgspec
import numpy as np
import polars as pl

THRESHOLDS = [0.6, 0.8, 0.9]
MANY_THRESHOLDS = [n / 1000 for n in range(1000)]

SHAPES = {
    "plain": {},
    "heavy ties": {"score": pl.col("score").round(1)},
    "integer ids": {"id": pl.int_range(pl.len()).shuffle(1) * 7919},
    "long non-ASCII ids": {"id": "değerlendirme/評価/çalışma-kümesi/" + pl.col("id")},  # noqa: RUF001
    "1,000 groups": {"group": pl.format("tenant-{}", pl.int_range(pl.len()).shuffle(2) % 1000)},
    "null scores": {"score": pl.when(pl.int_range(pl.len()).shuffle(3) % 5 > 0).then("score")},
}


def generate_frame(size, shape="plain", groups=0, seed=0):
    """Scores are uniform, and a record is correct with a chance that grows with its score."""
    random = np.random.default_rng(seed)
    score = random.random(size)
    columns = {"score": score.round(6), "correct": random.random(size) < 0.5 + score / 2}
    table = pl.DataFrame(columns).select(pl.format("q{}", pl.int_range(size)).alias("id"), pl.all())
    if groups:
        table = table.with_columns(
            group="g" + pl.Series(random.integers(groups, size=size)).cast(str)
        )
    return table.with_columns(**SHAPES[shape])


def generate_body(table, /, **fields):
    """A JSON request with these records."""
    records = msgspec.Raw(table.write_json())
    return msgspec.json.encode(fields | {"records": records})
