import json
import os
import pty
import subprocess
import sys

import pytest

from tests.support.cases import EXAMPLE_FILE, EXAMPLES, run_command_line
from tests.support.serving import COMMAND
from thresholdtrace import __version__, trace
from thresholdtrace.cli.commands import operation
from thresholdtrace.cli.main import main

POLICY = EXAMPLES / "policy.yaml"
LIMITS = "--min-coverage", 0.1, "--max-error-rate", 0.5


@pytest.fixture
def run_main(capfd):
    """Return a function that runs the command in-process, which is faster than a subprocess."""

    def run_main(*arguments):
        try:
            exit_code = main(list(map(str, arguments)))
        except SystemExit as error:
            exit_code = error.code
        return exit_code, *capfd.readouterr()

    return run_main


def test_prints_same_json_as_http_for_standard_input(service):
    file = EXAMPLE_FILE.read_bytes()
    exit_code, stdout, stderr = run_command_line(
        "trace", "-", "--thresholds", "0.8,0.9", "--format", "json", stdin=file
    )
    assert (exit_code, stderr) == (0, "")
    http_body = service.upload("/trace", file, thresholds="0.8,0.9").body + b"\n"
    assert stdout.encode() == http_body.replace(b'"files":["records"]', b'"files":[]')


@pytest.mark.parametrize(
    ("text", "thresholds"),
    [
        ("0.1:0.4:0.1", [0.1, 0.2, 0.3, 0.4]),
        ("0:0.99:0.01", [float(f"0.{n:02}") for n in range(100)]),
        ("0.9:0.7:-0.1,1", [0.9, 0.8, 0.7, 1]),
        ("0:1:0.4", [0, 0.4, 0.8]),
        ("-1,-1e-3, .5", [-1, -0.001, 0.5]),
        ("80%, 90.1 %", [0.8, 0.901]),
        ("0.8 0.9;1", [0.8, 0.9, 1]),
        ("50%:60%:5%", [0.5, 0.55, 0.6]),
        ("0,1", [0, 1]),
        ("80, 90", [80, 90]),
        ("[0.8, 0.9]", [0.8, 0.9]),
    ],
)
def test_parses_thresholds_and_ranges_as_exact_decimals(run_main, text, thresholds):
    _, stdout, _ = run_main("trace", EXAMPLE_FILE, "--thresholds", text, "--format", "json")
    assert json.loads(stdout) == trace(EXAMPLE_FILE, thresholds)


@pytest.mark.parametrize(
    ("arguments", "expected_exit_code"),
    [
        (("gate", "--threshold", 0.8, "--baseline-threshold", 0.6, "--policy", POLICY), 0),
        (("gate", "--threshold", 0.9, "--baseline-threshold", 0.8, "--policy", POLICY), 1),
        (("gate", "--threshold", 0.8, *LIMITS), 3),
        (("gate", "--threshold", 0.8, *LIMITS, "--observed-only"), 0),
        (("verify", "--claim", EXAMPLES / "claim.json"), 1),
        (("curve", "--error-rates", 0.3), 0),
        (("certify", "--max-error-rate", 0.8, "--candidates", 0.6, "--single-look"), 0),
        (("certify", "--max-error-rate", 0.05), 3),
    ],
)
@pytest.mark.parametrize("output_format", ["text", "json", "markdown", "html"])
def test_exits_with_verdict_code_in_every_format(
    run_main, arguments, expected_exit_code, output_format
):
    exit_code, stdout, stderr = run_main(*arguments, EXAMPLE_FILE, "--format", output_format)
    assert (exit_code, stderr) == (expected_exit_code, "") and stdout


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("trace", EXAMPLE_FILE), "--thresholds: Required"),
        (
            ("trace", EXAMPLE_FILE, "--thresholds", "0.8,nan"),
            "--thresholds item 2: Expected a finite number",
        ),
        (("trace", EXAMPLE_FILE, "--thresholds", "0:1:1e-300"), "at most 1,000"),
        (("trace", EXAMPLE_FILE, "--thresholds", "1:0:0.1"), "leads from its start to its end"),
        (("trace", EXAMPLE_FILE, "--thresholds", "0:1"), "start:end:step"),
        (
            ("trace", EXAMPLE_FILE, "--thresholds", "0,1", "--rule", "<", "--rule", ">"),
            "got it 2 times",
        ),
        *[
            (("trace", EXAMPLE_FILE, "--thresholds", text), "decimal comma")
            for text in (
                "0,8, 0,9",
                "0,80, 0,90",
                "0,8;0,9",
                "0,8,0,9",
                "0,5:0,9:0,1",
                "default=0,8",
            )
        ],
        (("trace", EXAMPLE_FILE, "--thresholds", "0,8", "--thresholds", "0,9"), "decimal comma"),
        (("gate", EXAMPLE_FILE, "--threshold", "0,8", *LIMITS), "decimal comma"),
        (("curve", EXAMPLE_FILE, "--error-rates", "0,05"), "decimal comma"),
        (("trace", EXAMPLE_FILE, "--treshold", "0,1"), "Did you mean --thresholds?"),
        (("gaet",), "Did you mean gate?"),
        (("trace", "--thresholds", "0,1"), "Name a FILE"),
        (("verify", "-", "--claim", "-"), "only once"),
        (
            ("trace", EXAMPLE_FILE, "--thresholds", "0,1", "--list-ids", "none", "--format", "csv"),
            "--list-ids moved",
        ),
        (("report", POLICY), "Expected a complete result"),
        (("trace", EXAMPLE_FILE, "--thresholds", "0,1", "--format", "junit"), "invalid choice"),
        (("trace", EXAMPLE_FILE, "--thresholds", "0,1", "--report", "a.pdf"), ".md, .html"),
        (
            ("trace", EXAMPLE_FILE, "--thresholds", "0,1", "--report", POLICY / "a.md"),
            "Cannot write",
        ),
        (("trace", EXAMPLE_FILE, "--thresholds", "0,1", "--\x1b[2J"), r"--\x1b[2J"),
        (("trace", "absent.csv", "--thresholds", "0,1"), 'Cannot read "absent.csv"'),
        (("trace", EXAMPLES, "--thresholds", "0,1"), "contains a subdirectory"),
        (
            ("gate", EXAMPLE_FILE, "--threshold", 1),
            "policy min_coverage (--min-coverage): Required",
        ),
        (("gate", EXAMPLE_FILE, "--threshold", 1, "--policy", POLICY, "--per-group"), "never both"),
        (("verify", EXAMPLE_FILE, "--claim", EXAMPLE_FILE), "--claim: Expected JSON"),
        (("verify", EXAMPLE_FILE, "--claim", "a.json", "--report", "./a.json"), "is an input"),
        (("serve", "--port", "http"), "PORT: Expected a whole number"),
        ((), "COMMAND"),
    ],
)
def test_exits_2_with_message_on_invalid_input(run_main, arguments, expected_message):
    exit_code, stdout, stderr = run_main(*arguments)
    assert (
        (exit_code, stdout) == (2, "") and expected_message in stderr and "Traceback" not in stderr
    )


def test_exits_70_on_internal_error_without_quoting_records(run_main, monkeypatch):
    monkeypatch.setattr(operation, "execute", lambda *_: {}["a secret"])
    exit_code, stdout, stderr = run_main("gate", EXAMPLE_FILE, "--threshold", 0.8, *LIMITS)
    assert (exit_code, stdout) == (70, "") and "KeyError" in stderr and "secret" not in stderr


def test_writes_reports_when_gate_blocks(run_main, tmp_path):
    paths = [
        tmp_path / "new" / f"gate.{extension}" for extension in ("json", "xml", "md", "html", "txt")
    ]
    reports = [f"--report={path}" for path in paths]
    exit_code, stdout, _ = run_main("gate", EXAMPLE_FILE, "--threshold", 0.8, *LIMITS, *reports)
    assert exit_code == 3 and json.loads(paths[0].read_text())["verdict"] == "inconclusive"
    assert "<failure" in paths[1].read_text() and paths[-1].read_text().strip() == stdout.strip()


def test_prints_version_and_help_examples(run_main):
    assert run_main("--version")[:2] == (0, f"thresholdtrace {__version__}\n")
    for name in ("trace", "gate", "compare", "verify", "curve", "certify", "report", "serve"):
        assert f"example:\n  thresholdtrace {name} " in run_main(name, "--help")[1]


def test_keeps_verdict_exit_code_on_broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["gate", EXAMPLE_FILE, "--threshold", 0.8, *LIMITS]
    process = subprocess.run(
        [*COMMAND, *map(str, arguments)], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (process.returncode, process.stderr) == (3, b"")


def test_shows_colour_and_progress_only_on_terminal(run_main):
    assert "\x1b" not in run_main("trace", EXAMPLE_FILE, "--thresholds", "0.8,0.9")[1]
    controller_fd, terminal_fd = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "trace", "-", "--thresholds", "0.8,0.9"],
        stdin=subprocess.PIPE,
        stdout=terminal_fd,
        stderr=terminal_fd,
        env=os.environ | {"NO_COLOR": ""},
    ) as process:
        os.close(terminal_fd)
        assert b"Reading records" in os.read(controller_fd, 100)  # it is waiting for its input
        process.communicate(EXAMPLE_FILE.read_bytes())
    assert b"\x1b[0m" in os.read(controller_fd, 65_536)
    os.close(controller_fd)


def test_reports_repeated_row_error_once(run_main, tmp_path):
    (tmp_path / "file").write_text("score,correct\n1,?\n1,1\n1,?\n1,?\n")
    (line,) = run_main("trace", tmp_path / "file", "--thresholds", "0,1")[2].splitlines()
    assert "Row 2, column" in line and "3 rows" in line and "--treat" in line


def test_defers_numpy_import_until_thread_limit_is_set():
    script = "import sys, thresholdtrace.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
