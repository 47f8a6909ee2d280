"""The error for a missing default column suggests the options that read the file."""

import numpy as np
import pandas as pd
import pytest

from tests.support.cases import EXAMPLES
from tests.support.files import (
    WRITERS,
    build_named_file,
    capture_error,
    get_error_text,
    get_suggestions,
)

CLASS_SUGGESTIONS = [("probabilities", name) for name in ("billing", "refund", "shipping")]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("sklearn.csv", {}, [*CLASS_SUGGESTIONS, ("expected", "y_true")]),
        ("sklearn-binary.csv", {"probabilities": "y_proba"}, [("expected", "y_true")]),
        ("torch.npz", {}, [("logits", "logits"), ("expected", "targets")]),
        ("probs.npy", {}, [("probabilities", "probs")]),
        ("pandas.json", {}, [("predicted", "pred"), ("expected", "truth")]),
        ("r.txt", {}, [("score", "prob"), ("predicted", "pred"), ("expected", "obs")]),
        ("promptfoo.json", {}, [("records_at", "results.results")]),
        ("inspect.json", {}, [("records_at", "samples")]),
        ("intent_errors.json", {}, [("score", "intent_prediction.confidence")]),
        ("samples_intent.jsonl", {}, [("logits", "filtered_resps.*.0"), ("correct", "acc")]),
    ],
)
def test_suggests_options_for_tool_output(name, options, expected):
    file = build_named_file(name, (EXAMPLES / "tools" / name).read_bytes())
    suggestions = get_suggestions([file], **options)
    assert set(expected) <= set(suggestions) and suggestions[0] == expected[0]


@pytest.mark.parametrize("file_format", WRITERS)
def test_lists_candidate_columns_with_sample_values(file_format):
    rows = [{"n": n, "cost": 1.5, "conf": n / 4, "ok": ["no", "yes"][n % 2]} for n in (1, 2, 3)]
    message = get_error_text(WRITERS[file_format](rows))
    assert 'score could be "conf" ("0.25", "0.5").' in message
    assert 'label could be "ok" ("yes", "no").' in message


def test_truncates_error_for_hundreds_of_columns():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(300), 5)
    file = pd.DataFrame(probabilities).add_prefix("class ").to_csv()
    assert "295 more add up to 1" in get_error_text(file) and len(get_error_text(file)) < 1_200
    assert len(capture_error(file).columns) == 300


@pytest.mark.parametrize("index", [True, False])
def test_reads_pandas_integer_column_names_as_header(index):
    file = pd.DataFrame([[0.1, 0.9], [0.8, 0.2]]).assign(y=[1, 0]).to_csv(index=index)
    assert get_suggestions(file) == [
        ("probabilities", "0"),
        ("probabilities", "1"),
        ("expected", "y"),
    ]
