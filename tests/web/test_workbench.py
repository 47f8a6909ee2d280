"""The server side of the workbench: its form, the dataset summary and the downloads."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import thresholdtrace
from tests.support import synthetic
from tests.support.serving import NamedFile
from thresholdtrace.operations import OPERATIONS
from thresholdtrace_schemas.policy import Policy

SCORE_COLUMN, GROUP_COLUMN = '-it\'s $(a) "score"\n#1', "no"
GROUP_NAMES = {"g0": "a, b=c", "g1": "off", "g2": "0.5: é"}
FRAME = synthetic.generate_frame(900, groups=3).select(
    "id",
    pl.col("score").alias(SCORE_COLUMN),
    pl.when("correct").then(pl.lit("yes")).otherwise(pl.lit("n/a; no")).alias("null"),
    pl.col("group").replace(GROUP_NAMES).alias(GROUP_COLUMN),
)
CANDIDATE_FILE = NamedFile("-it's a $file #1.csv", FRAME.write_csv().encode())
BASELINE_FILE = NamedFile(
    CANDIDATE_FILE.name, FRAME.with_columns(pl.col("null").shuffle(1)).write_csv().encode()
)
FILE_OPTIONS = {
    "score": SCORE_COLUMN,
    "correct": "null",
    "group": GROUP_COLUMN,
    "treat": "n/a; no=wrong",
    "where": ["id!=q1", "id!=q2"],
}
TABLE = json.dumps({"default": -1e-05, "a, b=c": 0.7, "off": None, "0.5: é": 0.6})
GATE_FIELDS = {
    "threshold": TABLE,
    "baseline_threshold": -0.5,
    "min_coverage": "10.1%",
    "max_error_rate": 0.3,
    "max_error_increase": "1%",
    "per_group": "max_error_rate,max_error_increase",
}


def upload_dataset(service, text, **fields):
    return service.upload("/workbench/survey", text.encode(), **fields).json()


def run_in_shell(command, directory):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        ["sh", "-c", command], cwd=directory, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert process.returncode in (0, 1, 3), process.stderr
    return process.stdout


def save_downloads(service, directory, operation, fields):
    """Write the inputs and downloads to `directory`. Return the command and the downloads."""
    reply = service.upload(
        f"/workbench/{operation}", CANDIDATE_FILE, **FILE_OPTIONS, **fields
    ).json()
    downloads = {download["filename"]: download["text"].encode() for download in reply["downloads"]}
    files = dict(zip(reply["files"], (CANDIDATE_FILE.content, BASELINE_FILE.content), strict=False))
    for path, content in (files | downloads).items():
        (directory / path).parent.mkdir(exist_ok=True)
        (directory / path).write_bytes(content)
    return reply["command"], downloads


def test_offers_every_field_except_single_look_and_list_ids(service):
    names = set(re.findall(r'data-field="(\w+)"', service.get("/").body.decode()))
    schema_fields = {*OPERATIONS["compare"].fields, *OPERATIONS["certify"].fields, *Policy().fields}
    assert schema_fields - names == {"single_look", "list_ids"}


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        ("trace", {"thresholds": [-0.5, TABLE], "rule": ">"}),
        ("gate", GATE_FIELDS | {"observed_only": "true"}),
        ("certify", {"max_error_rate": "30%", "table": "true", "candidates": "-1 0.5 0.7"}),
        ("compare", {"baseline_records": BASELINE_FILE, "baseline_threshold": 0.5}),
    ],
)
def test_reproduces_downloads_with_generated_command(service, tmp_path, operation, fields):
    command, downloads = save_downloads(service, tmp_path, operation, fields)
    reports = {name: text for name, text in downloads.items() if name.startswith(operation)}
    run_in_shell(command + "".join(f" --report reproduced-{name}" for name in reports), tmp_path)
    assert len(reports) == (2 if operation == "certify" else 3)
    assert {name: (tmp_path / f"reproduced-{name}").read_bytes() for name in reports} == reports


@pytest.mark.parametrize(
    "baseline_fields",
    [{}, {"baseline_records": BASELINE_FILE}],
    ids=["one version", "two versions"],
)
def test_reproduces_gate_with_generated_project_file(service, tmp_path, baseline_fields):
    _, downloads = save_downloads(service, tmp_path, "gate", GATE_FIELDS | baseline_fields)
    (gate,) = json.loads(run_in_shell("thresholdtrace check --format json", tmp_path))["gates"]
    expected = json.loads(downloads["gate.json"])
    assert expected["policy"]["min_coverage"] == 0.101
    assert {name: gate[name] for name in expected} == expected


def test_omits_threshold_download_for_blocked_gate(service, tmp_path):
    _, blocked_downloads = save_downloads(
        service, tmp_path, "gate", GATE_FIELDS | {"max_error_rate": 0.01}
    )
    lenient_fields = {"threshold": TABLE, "min_coverage": 0.1, "max_error_rate": 0.5}
    _, passed_downloads = save_downloads(service, tmp_path, "gate", lenient_fields)
    assert "threshold.json" not in blocked_downloads
    assert json.loads(passed_downloads["threshold.json"]) == json.loads(TABLE)


def test_matches_curve_operation_in_dataset_summary(service):
    records = synthetic.generate_frame(1_000, groups=2)
    summary = upload_dataset(service, records.write_csv(), rule="<=")["summary"]
    assert summary["charts"]["points"] == thresholdtrace.curve(records, rule="<=")["points"]
    group_curve = thresholdtrace.curve(records.filter(group="g1"), rule="<=")
    assert summary["groups"][1]["points"] == group_curve["points"]


@pytest.mark.parametrize(("rule", "edge"), [(">=", 0.3), ("<", 0.3), (">", 0.28), ("<=", 0.28)])
def test_bins_score_on_edge_according_to_rule(service, rule, edge):
    text = "score,correct,repeats\n0,1,1\n0.3,0,7\n1,1,1\n"
    summary = upload_dataset(service, text, rule=rule)["summary"]
    wrong, correct, _ = summary["charts"]["histogram"]
    assert summary["scale"]["bin_edges"][wrong.index(7)] == edge
    assert correct[0] == correct[-1] == 1


@pytest.mark.parametrize(
    "scores", [(0, 0), (5, 5), (-17.3, -0.01), (1, 1 + 2**-52), (-1.7e308, 1.79e308), (0, 1e-300)]
)
def test_covers_extreme_scores_with_bin_edges(service, scores):
    text = "score,correct\n" + "".join(f"{score},1\n" for score in scores)
    edges = upload_dataset(service, text)["summary"]["scale"]["bin_edges"]
    assert edges[0] <= scores[0] <= scores[1] <= edges[-1]
    assert edges == sorted(set(edges)) and 10 < len(edges) < 60


def test_returns_preview_for_incomplete_options(service):
    problem = upload_dataset(service, "score,a,b\n0.9,x,y\n", predicted="a")
    assert [error["pointer"] for error in problem["errors"]] == ["#/expected"]
    assert problem["preview"]["rows"] == [["0.9", "x", "y"]]


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("id,score,correct\n1,,1\n", "score"),
        ("score,correct,group\n" + "".join(f"1,1,{index}\n" for index in range(1_001)), "group"),
    ],
    ids=["no scores", "too many groups"],
)
def test_rejects_unplottable_records_with_field_pointer(service, text, field):
    errors = upload_dataset(service, text)["errors"]
    assert [error["pointer"] for error in errors] == [f"#/{field}"]


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [("survey", b"{}", 415), ("gate", b"{}", 415), ("move", b"{", 400), ("move", b"{}", 422)],
)
def test_rejects_malformed_workbench_request(service, route, body, status):
    assert service.post(f"/workbench/{route}", body).status == status
