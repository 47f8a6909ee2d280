"""Runs each command in docs/guides/read-results.md on its synthetic file."""

import json
import re
import shlex

import pytest

from tests.support.serving import ROOT
from thresholdtrace.cli.main import main

GUIDE = (ROOT / "docs" / "guides" / "read-results.md").read_text()
COMMANDS = dict(re.findall(r"^\| (.+) \| `thresholdtrace (.+)` \|$", GUIDE, re.MULTILINE))


def test_finds_command_in_every_guide_row():
    assert len(COMMANDS) == GUIDE.count("\n| ") - 1


@pytest.mark.parametrize("tool", COMMANDS)
def test_reads_same_eight_records_from_each_tool_output(tool, monkeypatch, capsys):
    monkeypatch.chdir(ROOT / "examples" / "tools")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # `main` sets it; restore it after the test
    operation, *arguments = shlex.split(COMMANDS[tool])
    assert main([operation, *arguments]) == 0
    capsys.readouterr()
    assert main(["trace", *arguments, "--thresholds=0.5,0.78", "--format=json"]) == 0
    (transition,) = json.loads(capsys.readouterr().out)["transitions"]
    counts = [(transition[key]["wrong"], transition[key]["count"]) for key in ("before", "after")]
    assert counts == [(3, 8), (1, 4)]
