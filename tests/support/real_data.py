"""Public result files, kept outside the repository, with the values that they must give."""

import os
from pathlib import Path

import pytest

from tests.support.serving import ROOT

DATA = Path(os.environ.get("THRESHOLDTRACE_DATA", ROOT.parent / "shared" / "data"))

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="set THRESHOLDTRACE_DATA to the directory of public result files"
)

IMAGENET = DATA / "imagenet-senet154" / "gluon_senet154.csv"
MEDQA = DATA / "medqa-mistral" / "finetuned_results.json"
LLM11 = DATA / "llm11-confidence" / "llm-confidence-correct.csv"
HALUEVAL = DATA / "halueval-entropy" / "features.csv"
CI_CLAIMS = DATA / "ci-claims-claude" / "claude_L1_run01_20260427_085825.json"
MMLU = (
    DATA / "mmlu-falcon-logits" / "mmlu_Falcon-40b-q1500to2000_no_abst_raw_logits_first_prompt.txt"
)
HPC = DATA / "yardstick-hpc" / "hpc_cv.csv"
NANNYML = DATA / "nannyml-employment" / "employment_MA_reference.pq"
CIFAR10 = DATA / "cifar10-probabilities" / "cifar10_test_set_pyx.npy"
LM_EVAL = tuple(sorted((DATA / "lm-eval-choices").glob("*.jsonl")))

OPTIONS = {
    IMAGENET: {"predicted": "pred_label", "expected": "true_label"},
    MEDQA: {},
    LLM11: {
        "score": "stated_confidence",
        "where": ["llm=gemini-2.5-pro"],
        "id": ["qset", "question_id"],
        "group": "qset",
    },
    HALUEVAL: {
        "score": "mean_entropy",
        "wrong": "is_hallucination",
        "id": ["question_id"],
        "rule": "<=",
    },
    CI_CLAIMS: {
        "score": "prediction.confidence",
        "predicted": "prediction.code",
        "expected": "ground_truth.code",
        "id": ["paper_id"],
    },
    MMLU: {"score": "confidence_level", "correct": "grade", "treat": ["Unparseable=wrong"]},
    HPC: {"probabilities": ["VF", "F", "M", "L"], "expected": "obs"},
    NANNYML: {"probabilities": ["predicted_probability"], "expected": "employed"},
    CIFAR10: {
        "probabilities": [CIFAR10.stem],
        "labels": CIFAR10.with_name("cifar10_test_set_original_labels.npy"),
        "expected": "cifar10_test_set_original_labels",
    },
    LM_EVAL: {"logits": ["filtered_resps.*.0"], "correct": "acc", "id": ["_file", "doc_id"]},
}

# threshold: (wrong, count)
TALLIES = {
    IMAGENET: {0.9: (415, 10_705), 0.95: (66, 1_407)},
    MEDQA: {0.0: (608, 1_273), 0.5: (173, 583)},
    LLM11: {0.9: (780, 5_601), 0.99: (572, 3_952)},
    HALUEVAL: {0.02: (1, 98), 0.01: (1, 68)},
    CI_CLAIMS: {0.8: (6, 64), 2.0: (0, 0)},
    MMLU: {17.0: (193, 354), 17.5: (156, 274)},
    HPC: {0.6: (746, 2_959), 0.9: (66, 888)},
    NANNYML: {0.6: (9_173, 62_659), 0.9: (713, 25_046)},
    CIFAR10: {0.9: (243, 8_873), 0.99: (71, 7_659)},
    LM_EVAL: {0.8: (19, 40), 0.99: (3, 15)},
}
