"""Reads unmodified public result files through every interface."""

import json
from pathlib import Path

import pytest

from tests.support.cases import collect_errors, run_command_line
from tests.support.real_data import LLM11, MEDQA, MMLU, NANNYML, OPTIONS, TALLIES, needs_data
from tests.support.serving import BOUNDARY, MULTIPART
from thresholdtrace import trace

pytestmark = needs_data


def get_paths(key):
    return list(key) if isinstance(key, tuple) else [key]


def encode_multipart(fields):
    """Encode the (name, value) pairs `fields`. A Path value becomes a named file part."""
    body = b""
    for name, value in fields:
        filename = f'; filename="{value.name}"' if isinstance(value, Path) else ""
        header = f'Content-Disposition: form-data; name="{name}"{filename}'
        body += f"--{BOUNDARY}\r\n{header}\r\n\r\n".encode()
        body += (value.read_bytes() if filename else value.encode()) + b"\r\n"
    return body + f"--{BOUNDARY}--".encode()


@pytest.mark.parametrize(
    "key", OPTIONS, ids=lambda key: get_paths(key)[0].parent.name if key else None
)
def test_returns_same_result_from_python_command_line_and_upload(key, service):
    paths, options, thresholds = get_paths(key), OPTIONS[key], list(TALLIES[key])
    result = trace(paths, thresholds, **options)
    selections = [result["transitions"][0][name] for name in ("before", "after")]
    assert {s["threshold"]: (s["wrong"], s["count"]) for s in selections} == TALLIES[key]

    fields = [("thresholds", ",".join(map(str, thresholds)))] + [
        (name, value)
        for name, values in options.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    upload = encode_multipart([*(("records", path) for path in paths), *fields])
    assert service.request("POST", "/trace", upload, MULTIPART).json() == result
    flags = [f"--{name}={value}" for name, value in fields]
    assert json.loads(run_command_line("trace", *paths, *flags, "--format", "json")[1]) == result


def test_rejects_nannyml_class_probability_as_score():
    options = {"score": "predicted_probability", "predicted": "prediction", "expected": "employed"}
    errors = collect_errors(trace, NANNYML, [0.6, 0.9], **options)
    assert 'probabilities="predicted_probability"' in errors["#/score"]


def test_reproduces_twenty_published_medqa_rows_from_json(service):
    published = json.loads((MEDQA.parent / "abstention_results.json").read_text())["finetuned"]
    rows = json.loads(MEDQA.read_text())["predictions"]
    request = {
        "records": [{"score": row["confidence"], "correct": row["is_correct"]} for row in rows],
        "thresholds": [row["threshold"] for row in published],
    }
    transitions = service.post("/trace", request).json()["transitions"]
    selections = [transitions[0]["before"], *(transition["after"] for transition in transitions)]
    assert len(selections) == 20
    assert [(s["count"], s["wrong"]) for s in selections] == [
        (r["answered"], r["wrong"]) for r in published
    ]


def test_attributes_llm_11_reversal_to_mix_effect():
    (transition,) = trace(LLM11, [0.9, 0.99], **OPTIONS[LLM11])["transitions"]
    assert transition["mix_effect"] == pytest.approx(0.031075, abs=5e-7)


def test_suggests_treat_rule_for_unknown_grade():
    errors = collect_errors(trace, MMLU, [17, 17.5], score="confidence_level", correct="grade")
    assert 'treat="Unparseable=wrong"' in next(iter(errors.values()))
