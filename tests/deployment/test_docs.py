"""Runs the examples in the README and the manual, and compares with the documented output."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.support.cases import EXAMPLE_RECORDS, EXAMPLES
from tests.support.serving import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These need a cluster, a CI system or a git repository. Other tests cover their features.
SKIPPED_PAGES = "run-the-service", "pipelines", "gate-a-repository", "project"
RUNNABLE_PAGES = [page for page in PAGES if page.stem not in SKIPPED_PAGES]
COMMAND_PATTERN = re.compile(r"^(?:thresholdtrace|curl) (?:'[^']*'|\\\n|[^\n])*", re.MULTILINE)


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def iter_objects(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for child in value if isinstance(value, list) else ():
        yield from iter_objects(child)


def run_commands(page, url):
    """Yield each command's stdout. Its exit code must be 0, or N if it has `# exits with N`."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in COMMAND_PATTERN.findall("".join(extract_code_blocks(page, "sh"))):
        process = subprocess.run(
            ["sh", "-c", command.replace("http://127.0.0.1:8000", url)],
            env=os.environ | {"PATH": path, "no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=60,
        )
        match = re.search(r"# exits with (\d+)", command)
        assert process.returncode == (int(match[1]) if match else 0), (command, process.stderr)
        yield process.stdout


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize(
    "page",
    [
        page
        for page in RUNNABLE_PAGES
        if COMMAND_PATTERN.search(page.read_text()) or extract_code_blocks(page, "python")
    ],
    ids=lambda page: page.stem,
)
def test_runs_page_examples(page, service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES, "examples")
    pl.DataFrame(EXAMPLE_RECORDS).with_columns(segment=pl.lit("all")).write_parquet(
        "answers.parquet"
    )
    namespace = {}
    for code in extract_code_blocks(page, "python"):
        exec(re.sub(r"(?m)^(\S.*?)  # (.*)", r"assert (\1) == (\2)", code), namespace)
    outputs = list(run_commands(page, service.url))
    results = [json.loads(output) for output in outputs if output.startswith("{")]
    for expected in extract_code_blocks(page, "json"):
        assert json.loads(expected) in iter_objects(results)
    for expected in extract_code_blocks(page, "text"):
        assert any(expected in output for output in outputs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_resolves_links_and_anchors(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
