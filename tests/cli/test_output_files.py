"""The command never destroys an input, leaves a partial file or keeps a stale pass."""

import resource
import subprocess
from pathlib import Path

import pytest
import ruamel.yaml
import yaml

from tests.support.cases import run_command_line
from tests.support.serving import COMMAND

RECORDS = "score,correct,repeats,group\n" + "".join(
    f"0.8,1,500,{group}\n" for group in ("en", "no", "08", "1e3")
)
GATE = "gate", "results.csv", "--threshold=0.8", "--min-coverage=0.4", "--max-error-rate=0.1"
TRACE = "trace", "--thresholds=0.5,0.9"
CERTIFY = "certify", "results.csv", "--max-error-rate=0.1"


@pytest.fixture(autouse=True)
def records_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("results.csv").write_text(RECORDS)
    return Path("results.csv")


def run_command(*arguments, **options):
    options = {"stdout": subprocess.DEVNULL} | options
    return subprocess.run([*COMMAND, *arguments], stderr=subprocess.DEVNULL, **options).returncode


@pytest.mark.parametrize(
    "content",
    [
        "model: large\nanswering: {min_confidence: 0.7}\n",
        "temperature: 0.7\nmax_tokens: 500\n",
        "# agreed with the pilot's owner\n0.7\n",
        "[0.7, 0.9]\n",
    ],
)
def test_save_threshold_keeps_file_with_other_content(content):
    Path("app.yaml").write_text(content)
    exit_code, _, stderr = run_command_line(*CERTIFY, "--save-threshold=app.yaml")
    assert exit_code == 2 and "more than a threshold" in stderr
    assert Path("app.yaml").read_text() == content


@pytest.mark.parametrize("content", ["", "0.7\n", "default: 0.7\n'# a': 0.9\n", "en: 0.7\n"])
def test_save_threshold_replaces_threshold_through_link(content):
    target = Path("target.yaml")
    target.write_text(content)
    target.chmod(0o640)
    Path("link.yaml").symlink_to(target)
    assert run_command_line(*CERTIFY, "--save-threshold=link.yaml")[0] == 0
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("0.8\n", 0o640)


def test_saved_table_has_null_default_and_parses_identically_in_both_yaml_versions():
    exit_code, stdout, _ = run_command_line(*CERTIFY, "--table", "--save-threshold=table.yaml")
    assert exit_code == 0 and "serves any other group, is off" in stdout
    text = Path("table.yaml").read_text()
    expected = {"default": None, "08": 0.8, "1e3": 0.8, "en": 0.8, "no": 0.8}
    assert yaml.safe_load(text) == ruamel.yaml.YAML(typ="safe", pure=True).load(text) == expected
    assert all(line.startswith('"') for line in text.splitlines())


def test_failed_write_leaves_existing_file_intact():
    assert run_command(*GATE, "--report=report.html") == 0
    original_content = Path("report.html").read_bytes()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert run_command(*GATE, "--report=report.html", preexec_fn=limit_file_size) == 2
    assert Path("report.html").read_bytes() == original_content
    assert sorted(path.name for path in Path().iterdir()) == ["report.html", "results.csv"]


def test_rejects_output_that_is_an_input(records_path):
    Path("hard.csv").hardlink_to(records_path)
    Path("soft.csv").symlink_to(records_path)
    Path("parts").mkdir()
    Path("parts/part.csv").symlink_to("../results.csv")
    assert run_command(*TRACE, "results.csv", "--report=hard.csv") == 2
    assert run_command(*TRACE, "results.csv", "--report=soft.csv") == 2
    assert run_command(*TRACE, "parts", "--report=results.csv") == 2
    with records_path.open() as file:
        assert run_command(*TRACE, "-", "--report=results.csv", stdin=file) == 2
    with records_path.open("a") as file:
        assert run_command(*TRACE, "results.csv", stdout=file) == 2
    assert records_path.read_text() == RECORDS


@pytest.mark.parametrize("bad_argument", ["--score=missing", "--no-such-flag", "--confidence=7"])
def test_bad_input_removes_earlier_passing_reports(bad_argument):
    paths = [Path(f"report.{extension}") for extension in ("txt", "md", "json", "xml", "html")]
    flags = [f"--report={path}" for path in paths]
    assert run_command(*GATE, *flags) == 0
    assert all(path.exists() for path in paths)
    assert run_command(*GATE, *flags, bad_argument) == 2
    assert not any(path.exists() for path in paths)


def test_bad_input_keeps_inputs_and_unrelated_files():
    assert run_command(*GATE, "--report=saved.json") == 0
    Path("notes.txt").write_text("Ask whether this can pass.")
    assert run_command("report", "saved.json", "--report=saved.json", "--report=notes.txt") == 2
    assert Path("saved.json").exists() and Path("notes.txt").exists()
