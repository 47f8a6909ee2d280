"""The GitHub Action's main step: it runs `check`, or `gate` when it is given records.

Inputs are passed as environment variables, so that no shell interprets them.
"""

import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import textwrap
from decimal import Decimal
from pathlib import Path
from typing import Any

EXIT_BAD_INPUT, EXIT_INTERNAL_ERROR = 2, 70
EXIT_CODES = {"pass": 0, "fail": 1, "error": EXIT_BAD_INPUT, "inconclusive": 3}

_CHECKOUT = Path(__file__).resolve().parent.parent
_GATE_INPUTS = "records", "threshold", "baseline-threshold", "policy"
_CHECK_INPUTS = "config", "base", "accept"
# GitHub rounds an unquoted number to 15 digits, and drops the zeros that this leaves at its end.
_ROUNDED_DIGITS = range(12, 16)


class ActionError(Exception):
    """The action cannot run the gate. The message says why."""


def main() -> int:
    report_directory = Path(tempfile.mkdtemp(prefix="gate.", dir=os.environ["RUNNER_TEMP"]))
    artifact_name = f"thresholdtrace-{report_directory.suffix[1:]}"
    set_outputs({"reports": str(report_directory), "artifact": artifact_name})
    mark_workspace_safe()
    try:
        result, exit_code = run_command(report_directory)
    except ActionError as error:
        log_output(str(error))
        result, exit_code = {"verdict": "error", "passed": False}, EXIT_BAD_INPUT
        write_error_report(report_directory, str(error))
    set_outputs(build_outputs(result))
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("ab") as summary:
        summary.write((report_directory / "gate.md").read_bytes())
    return exit_code


def run_command(report_directory: Path) -> tuple[dict[str, Any], int]:
    # A change that adds a project file must not override the gate that the workflow defines.
    is_single_gate = any(map(get_input, _GATE_INPUTS))
    command, *arguments = build_gate_arguments() if is_single_gate else build_check_arguments()
    report_flags = [
        f"--report={report_directory}/gate.{suffix}" for suffix in ("json", "md", "xml")
    ]
    # Run from the checkout, since building a wheel would need tools that are not pinned.
    python_path = os.pathsep.join(str(_CHECKOUT / name) for name in ("service", "schemas"))
    process = subprocess.run(
        [sys.executable, "-P", "-m", "thresholdtrace", command, *report_flags, *arguments],
        env=os.environ | {"PYTHONPATH": python_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    log_output(process.stdout + process.stderr)
    # An exit code alone is not a verdict: --help exits with 0, and a broken Python with 1.
    if (report_directory / "gate.xml").exists():
        result = json.loads((report_directory / "gate.json").read_bytes())
        if process.returncode == EXIT_CODES[result["verdict"]]:
            if is_single_gate:
                warn_about_rounding(result, report_directory)
            return result, process.returncode
    write_error_report(report_directory, process.stderr)
    exit_code = EXIT_BAD_INPUT if process.returncode in (0, EXIT_BAD_INPUT) else EXIT_INTERNAL_ERROR
    return {"verdict": "error", "passed": False}, exit_code


def build_gate_arguments() -> list[str]:
    if name := next(filter(get_input, _CHECK_INPUTS), None):
        raise ActionError(f"The input {name} is for a project file. Give either that or records.")
    for name in ("threshold", "baseline-threshold"):
        reject_rounded_number(name, get_input(name))
    if Path("thresholdtrace.yaml").exists():
        print("::warning::thresholdtrace.yaml is not read, because this step is given records.")
    flags = [f"--{name}={get_input(name)}" for name in ("threshold", "policy")]
    if baseline := get_input("baseline-threshold"):
        flags.append(f"--baseline-threshold={baseline}")
    if not get_input("records"):
        raise ActionError(
            "The input records is empty. For a project file, remove the gate's inputs."
        )
    return ["gate", *flags, *get_input_lines("options"), "--", get_input("records")]


def build_check_arguments() -> list[str]:
    flags = [f"--accept={name}" for name in get_input_lines("accept")]
    if config := get_input("config"):
        flags.append(f"--config={config}")
    if base := get_input("base") or fetch_base():
        flags.append(f"--base={base}")
    return ["check", *flags, *get_input_lines("options")]


def fetch_base() -> str | None:
    """Fetch and return the target branch's tip. The merge base could have an outdated policy."""
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if "merge_group" in event:
        refspec = base = event_commit = str(event["merge_group"]["base_sha"])
    elif "pull_request" in event:
        branch = event["pull_request"]["base"]["ref"]
        event_commit = event["pull_request"]["base"].get("sha")
        base = f"refs/remotes/origin/{branch}"
        refspec = f"+refs/heads/{branch}:{base}"
    else:
        return None
    # On pull_request_target, the default checkout is a branch of the repository itself.
    is_default_checkout = run_git("rev-parse", "HEAD").stdout.strip() == os.environ["GITHUB_SHA"]
    if is_default_checkout and os.environ["GITHUB_EVENT_NAME"] == "pull_request_target":
        raise ActionError(
            "The checkout does not contain the change. Run this step on pull_request."
        )
    is_shallow = run_git("rev-parse", "--is-shallow-repository").stdout.strip() == "true"
    depth = ["--depth=1"] if is_shallow else []  # later steps may need a full clone's history
    process = run_git("fetch", "--quiet", "--no-tags", *depth, "--", "origin", refspec)
    if process.returncode:
        log_output(process.stderr)
        # A reused workspace may have the ref from an earlier job, with a policy since replaced.
        commit = run_git("rev-parse", "--verify", "--quiet", f"{base}^{{commit}}").stdout.strip()
        if commit != event_commit:
            raise ActionError(
                f"git fetch failed, and {base} in this workspace is missing or is not the event's "
                "base commit. Run the job again, or check out with fetch-depth: 0."
            )
    return base


def mark_workspace_safe() -> None:
    """Set git's `safe.directory`, since another user owns the checkout in a container job."""
    index = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    os.environ["GIT_CONFIG_COUNT"] = str(index + 1)
    os.environ[f"GIT_CONFIG_KEY_{index}"] = "safe.directory"
    os.environ[f"GIT_CONFIG_VALUE_{index}"] = os.environ["GITHUB_WORKSPACE"]


def reject_rounded_number(name: str, text: str) -> None:
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", text.strip()):
        number = Decimal(text)
        if len(number.as_tuple().digits) in _ROUNDED_DIGITS:
            padded = f"{number:.{15 - number.adjusted()}f}" if number.adjusted() < 15 else text
            raise ActionError(
                f"The input {name} is {text.strip()}, which GitHub may have rounded: it keeps 15 "
                "digits of an unquoted number. Put the number in quotes. If this is its exact "
                f'value, add trailing zeros: "{padded}".'
            )


def warn_about_rounding(result: dict[str, Any], report_directory: Path) -> None:
    """Warn of rounding that leaves a short number: 0.7999999999999999 becomes 0.8."""
    if any(notice["code"] == "near_threshold" for notice in result["notices"]):
        warning = (
            "Some scores miss a threshold by a rounding error. GitHub rounds an unquoted number "
            "to 15 digits, so check that the thresholds are in quotes."
        )
        print(f"::warning::{warning}")
        with (report_directory / "gate.md").open("a") as report:
            report.write(f"\n⚠️ {warning}\n")


def build_outputs(result: dict[str, Any]) -> dict[str, str]:
    gates = result.get("gates", [result])
    selection = gates[0].get("selection", {}) if len(gates) == 1 else {}
    rates = {"coverage": selection.get("coverage"), "error-rate": selection.get("error_rate")}
    return {
        "verdict": result["verdict"],
        "passed": json.dumps(result["passed"]),
        **{name: "" if value is None else str(value) for name, value in rates.items()},
    }


def write_error_report(report_directory: Path, message: str) -> None:
    quoted = textwrap.indent("\n".join(message[:10_000].splitlines()), "    ")
    text = f"### ❌ ERROR · Nothing was judged, so the change is blocked\n\n{quoted}\n"
    (report_directory / "gate.md").write_text(text, errors="replace")


def get_input(name: str) -> str:
    return os.environ.get("INPUT_" + name.upper().replace("-", "_"), "")


def get_input_lines(name: str) -> list[str]:
    return [line.strip() for line in get_input(name).split("\n") if line.strip()]


def run_git(*arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["git", *arguments], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        )
    except FileNotFoundError:
        raise ActionError("git is not installed. Install it before the checkout step.") from None


def log_output(text: str) -> None:
    """Print `text` with workflow commands (`::`) disabled, since it can quote any record."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}\n{text.rstrip()}\n::{token}::", flush=True)


def set_outputs(outputs: dict[str, str]) -> None:
    with Path(os.environ["GITHUB_OUTPUT"]).open("a") as file:
        file.writelines(f"{name}={value}\n" for name, value in outputs.items())


if __name__ == "__main__":
    sys.exit(main())
