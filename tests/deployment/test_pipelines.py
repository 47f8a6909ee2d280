"""Runs the shell scripts of action.yml and examples/pipelines as each platform would."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
import venv
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.support.fake_comment_api import serve_comment_api
from tests.support.repositories import (
    GIT_SETTINGS,
    LAX_POLICY,
    commit,
    init_repository,
    run_git,
    write,
)
from tests.support.serving import ROOT, serve

RECIPES = ROOT / "examples" / "pipelines"
POLICY = "min_coverage: 0.3\nmax_error_rate: 0.05\nmax_error_increase: 0.01\n"
CONFIG = """\
gates:
  bot: {records: gate/records.csv, threshold: gate/threshold.txt, policy: gate/policy.yaml}
"""
HEADER = "score,correct,repeats\n"
# Verdict: (synthetic records, exit code), for a threshold change from 0.8 to 0.9.
CASES = {
    "pass": (HEADER + "0.95,1,990\n0.95,0,10\n0.85,1,800\n0.85,0,200\n", 0),
    "fail": (HEADER + "0.95,1,800\n0.95,0,200\n0.85,1,1000\n", 1),
    "inconclusive": (HEADER + "0.95,1,5\n0.85,1,5\n", 3),
    "error": (HEADER + "0.95,perhaps,1\n", 2),
}
INVALID_LABEL = "perhaps"

parametrize_case = pytest.mark.parametrize("case", CASES)
pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["bash", "curl", "git"])), reason="needs bash, curl and git"
)


def load_yaml(path):
    return yaml.safe_load(path.read_text())


def run_process(command, cwd, **variables):
    # A developer's proxy, git settings or module path must not reach a recipe.
    prefixes = "GIT", "GATE", "PYTHON"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    overrides = {"no_proxy": "*", "PIP_NO_INDEX": "1", **GIT_SETTINGS}
    return subprocess.run(
        command,
        cwd=cwd,
        env=inherited | overrides | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )


def write_gate(directory, case, policy=POLICY, threshold="0.9"):
    gate = directory / "gate"
    gate.mkdir(parents=True, exist_ok=True)
    (gate / "records.csv").write_text(CASES[case][0])
    (gate / "policy.yaml").write_text(policy)
    (gate / "threshold.txt").write_text(f"{threshold}\n")
    return gate


def clone_change(directory, case, extra_files=()):
    """Return a shallow clone that moves the threshold from 0.8 to 0.9 and relaxes its policy."""
    origin = directory / "origin"
    write_gate(origin, case, threshold="0.8")
    init_repository(origin, {"thresholdtrace.yaml": CONFIG})
    write_gate(origin, case, policy=LAX_POLICY)
    commit(origin, dict(extra_files))
    run_git(directory, "clone", "--depth=1", origin.as_uri(), "change")
    return directory / "change"


def create_venv(directory):
    """Create a venv with the installed dependencies, but without an editable thresholdtrace."""
    venv.create(directory, symlinks=True)
    (packages,) = directory.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return directory


@pytest.mark.parametrize(
    ("schema", "file"),
    [
        ("github-actions", ROOT / "action.yml"),
        ("github-workflows", RECIPES / "github-workflow.yml"),
        ("gitlab-ci", RECIPES / "gitlab-ci.yml"),
    ],
    ids=["action", "workflow", "gitlab"],
)
def test_validates_yaml_against_platform_schema(schema, file):
    checker = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}"]
    process = run_process([*checker, file], ROOT)
    assert process.returncode == 0, process.stdout


PULL_REQUEST = {"pull_request": {"number": 7, "base": {"ref": "main"}}}


class FakeRunner:
    """A fake GitHub runner, with only the features that the action's steps use."""

    def __init__(self, temp_directory):
        self.temp_directory = temp_directory
        self.action = load_yaml(ROOT / "action.yml")
        self.steps = {step["id"]: step for step in self.action["runs"]["steps"]}
        self.context = {"steps.python.outputs.python-path": sys.executable}
        self.context |= {
            f"inputs.{name}": specification.get("default", "")
            for name, specification in self.action["inputs"].items()
        }

    @staticmethod
    def expand_expressions(templates, context):
        return {
            name: re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context.get(match[1], ""), text)
            for name, text in templates.items()
        }

    def run_step(self, name, workspace, context, event=PULL_REQUEST, **variables):
        """Run the step `name`, and add its outputs to `context` even if it fails."""
        step = self.steps[name]
        assert step["shell"] == "bash"
        assert "${{" not in step["run"], "an expression in a script would run as code"
        write(self.temp_directory, {"outputs": "", "summary": "", "event": json.dumps(event)})
        platform = {
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_EVENT_NAME": next(iter(event), "push"),
            "GITHUB_EVENT_PATH": self.temp_directory / "event",
            "GITHUB_OUTPUT": self.temp_directory / "outputs",
            "GITHUB_SHA": "",
            "GITHUB_STEP_SUMMARY": self.temp_directory / "summary",
            "GITHUB_WORKSPACE": workspace,
            "RUNNER_TEMP": self.temp_directory,
        }
        process = run_process(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            workspace,
            **platform | variables | self.expand_expressions(step.get("env", {}), context),
        )
        for line in (self.temp_directory / "outputs").read_text().splitlines():
            key, value = line.split("=", 1)
            context[f"steps.{name}.outputs.{key}"] = value
        return process, (self.temp_directory / "summary").read_text()

    def run_gate(self, workspace, inputs, **options):
        assert inputs.keys() <= self.action["inputs"].keys()
        context = self.context | {f"inputs.{name}": value for name, value in inputs.items()}
        process, summary = self.run_step("gate", workspace, context, **options)
        declared = {name: output["value"] for name, output in self.action["outputs"].items()}
        return process, self.expand_expressions(declared, context), summary


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    runner = FakeRunner(tmp_path_factory.mktemp("runner temp"))
    runner.run_step("prepare", runner.temp_directory, runner.context)
    create_venv(Path(runner.context["steps.prepare.outputs.venv"]))
    process, _ = runner.run_step("install", runner.temp_directory, runner.context)
    assert process.returncode == 0, process.stdout
    return runner


def test_pins_actions_and_keeps_reports_of_blocked_gate(runner):
    for step in runner.steps.values():
        assert "uses" not in step or re.fullmatch(r"actions/[\w/-]+@[0-9a-f]{40}", step["uses"])
    names = list(runner.steps)
    assert names.index("save") < names.index("gate")
    assert "continue-on-error" not in runner.steps["gate"]
    assert all("!cancelled()" in runner.steps[name]["if"] for name in ("comment", "keep"))


def test_sets_library_path_in_each_step(runner):
    library_directory = Path(sys.executable).parent.parent / "lib"
    for name in ("install", "gate", "comment"):
        variables = runner.expand_expressions(runner.steps[name]["env"], runner.context)
        assert variables["LD_LIBRARY_PATH"].split(":")[0] == str(library_directory)


def test_derives_cache_key_from_requirements(runner, tmp_path):
    def build_key(pins):
        context = dict(runner.context)
        write(tmp_path, {"requirements.txt": pins})
        runner.run_step("prepare", tmp_path, context, GITHUB_ACTION_PATH=tmp_path)
        return context["steps.prepare.outputs.key"]

    assert build_key("numpy==1") == build_key("numpy==1") != build_key("numpy==2")


INPUTS = {
    "records": "gate/records.csv",
    "policy": "gate/policy.yaml",
    "threshold": "0.9",
    "baseline-threshold": "0.8",
}


@parametrize_case
def test_action_uses_target_branch_policy_and_always_reports(runner, tmp_path, case):
    _, step = load_yaml(RECIPES / "github-workflow.yml")["jobs"]["gate"]["steps"]
    inputs = {name: json.dumps(value) for name, value in step["with"].items()}

    process, outputs, summary = runner.run_gate(clone_change(tmp_path, case), inputs)

    assert process.returncode == CASES[case][1], process.stdout
    assert (outputs["verdict"], outputs["passed"]) == (case, json.dumps(case == "pass"))
    assert case.upper() in summary.splitlines()[0]
    assert summary == Path(outputs["reports"], "gate.md").read_text()
    (gate,) = json.loads(Path(outputs["reports"], "gate.json").read_text())["gates"]
    if case == "error":
        assert INVALID_LABEL in summary and INVALID_LABEL in process.stdout
    else:
        assert (gate["request"]["baseline_threshold"], gate["request"]["threshold"]) == (0.8, 0.9)
        assert float(outputs["coverage"]) == 0.5
        assert float(outputs["error-rate"]) == {"pass": 0.01, "fail": 0.2}.get(case, 0)


def test_action_runs_project_file_that_only_base_has(runner, tmp_path):
    workspace = clone_change(tmp_path, "fail", {"thresholdtrace.yaml": None})
    assert runner.run_gate(workspace, {})[1]["verdict"] == "fail"


def test_action_uses_merge_queue_base_and_accept_input(runner, tmp_path):
    workspace = clone_change(tmp_path, "fail")
    event = {"merge_group": {"base_sha": run_git(tmp_path / "origin", "rev-parse", "main")}}
    _, outputs, summary = runner.run_gate(workspace, {"accept": "bot\n"}, event=event)
    assert (outputs["verdict"], "0.8 → 0.9" in summary) == ("pass", True)


def test_action_reports_missing_base_on_push(runner, tmp_path):
    workspace = clone_change(tmp_path, "pass", {"gate/policy.yaml": POLICY})
    assert "was not applied" in runner.run_gate(workspace, {}, event={})[2]


@pytest.mark.parametrize(("is_current", "expected_exit_code"), [(True, 0), (False, 2)])
def test_uses_unfetchable_base_only_if_it_is_the_event_base(
    runner, tmp_path, is_current, expected_exit_code
):
    workspace = clone_change(tmp_path, "pass")
    run_git(workspace, "fetch", "origin", "main:refs/remotes/origin/main")
    commit_id = run_git(workspace, "rev-parse", "origin/main") if is_current else "1" * 40
    shutil.rmtree(tmp_path / "origin")
    event = {"pull_request": {"number": 7, "base": {"ref": "main", "sha": commit_id}}}
    process, _, _ = runner.run_gate(workspace, {}, event=event)
    assert process.returncode == expected_exit_code, process.stdout


def test_comment_key_depends_on_every_gate_input_and_matrix_leg(runner):
    def build_key(changes):
        variables = runner.expand_expressions(
            runner.steps["comment"]["env"], runner.context | changes
        )
        return variables["COMMENT_KEY"]

    inputs = runner.action["inputs"].keys() - {"accept", "comment", "token", "artifact", "cache"}
    expressions = [*(f"inputs.{name}" for name in inputs), "toJSON(matrix)", "github.job"]
    keys = {build_key({}), *(build_key({expression: "x"}) for expression in expressions)}
    assert len(keys) == len(expressions) + 1


def test_action_blocks_when_base_fetch_fails(runner, tmp_path):
    workspace = clone_change(tmp_path, "pass")
    shutil.rmtree(tmp_path / "origin")
    process, _, summary = runner.run_gate(workspace, {})
    assert (process.returncode, "git fetch" in summary) == (2, True)


def test_action_reads_checkout_owned_by_another_user(runner, tmp_path):
    workspace, owner_variable = clone_change(tmp_path, "pass"), "GIT_TEST_ASSUME_DIFFERENT_OWNER"
    process, outputs, _ = runner.run_gate(workspace, {"base": "HEAD"}, **{owner_variable: "1"})
    assert outputs["verdict"] == "pass", process.stdout


def test_action_rejects_default_checkout_on_pull_request_target(runner, tmp_path):
    workspace = clone_change(tmp_path, "pass")
    head_commit = run_git(workspace, "rev-parse", "HEAD")
    event = {"GITHUB_EVENT_NAME": "pull_request_target", "GITHUB_SHA": head_commit}
    assert "does not contain the change" in runner.run_gate(workspace, {}, **event)[2]


def test_action_prefers_gate_inputs_to_project_file(runner, tmp_path):
    write_gate(tmp_path, "fail")
    write(
        tmp_path,
        {"thresholdtrace.yaml": CONFIG.replace("gate/pol", "pol"), "policy.yaml": LAX_POLICY},
    )
    process, outputs, summary = runner.run_gate(tmp_path, INPUTS)
    assert (process.returncode, outputs["error-rate"], "0.8 → 0.9" in summary) == (1, "0.2", True)
    assert "::warning::thresholdtrace.yaml is not read" in process.stdout


def test_action_reports_possibly_rounded_threshold(runner, tmp_path):
    write_gate(tmp_path, "pass")
    write(tmp_path, {"gate/records.csv": CASES["pass"][0] + f"{2 / 3},0,500\n{0.7 + 0.1},0,1\n"})

    def run_with_threshold(threshold):
        _, outputs, summary = runner.run_gate(tmp_path, INPUTS | {"threshold": threshold})
        return outputs["verdict"], summary

    verdict, summary = run_with_threshold(f"{2 / 3:.15g}")
    assert (verdict, '"0.6666666666666670"' in summary) == ("error", True)
    assert run_with_threshold(repr(2 / 3))[0] == "fail"
    assert run_with_threshold("0.6666666666666670")[0] != "error"
    assert "check that the thresholds are in quotes" in run_with_threshold(f"{0.7 + 0.1:.15g}")[1]


def test_action_disables_workflow_commands_in_log(runner, tmp_path):
    files = {"thresholdtrace.yaml": CONFIG.replace("bot", '"::add-mask::x"')}
    process, _, _ = runner.run_gate(clone_change(tmp_path, "pass", files), {}, event={})
    assert "\n::add-mask::x" in process.stdout
    assert re.fullmatch(r"(?s)::stop-commands::(\w{32})\n.*\n::\1::\n", process.stdout)


def test_action_posts_report(runner, tmp_path):
    write(tmp_path, {"gate.md": "The report"})
    context = runner.context | {"steps.gate.outputs.reports": str(tmp_path), "inputs.token": "bot"}
    with serve_comment_api() as github:
        process, _ = runner.run_step("comment", tmp_path, context, **github.variables)
    assert (process.stdout, github.list_bodies()) == ("", ["The report"])


def test_action_passes_inputs_literally_and_ignores_workspace_modules(runner, tmp_path):
    write_gate(tmp_path, "pass", policy=LAX_POLICY)
    column, name = "it's $(touch ran) *", "-my records.csv"
    (tmp_path / name).write_text(f"{column},ok,model\n0.95,1,big one\n0.1,0,big one\n1,0,small\n")
    for module in ("thresholdtrace", "json"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit(9)")
    options = f"--score={column}\n\n  --correct=ok  \n--where=model=big one\n"
    inputs = INPUTS | {"records": name, "baseline-threshold": "", "options": options}

    process, outputs, _ = runner.run_gate(tmp_path, inputs)

    assert (outputs["coverage"], outputs["error-rate"]) == ("0.5", "0.0"), process.stdout
    assert not (tmp_path / "ran").exists()


def test_action_outputs_empty_string_for_undefined_rate(runner, tmp_path):
    write_gate(tmp_path, "pass")
    process, outputs, _ = runner.run_gate(tmp_path, INPUTS | {"threshold": "0.99"})
    assert process.returncode == 1
    assert (outputs["coverage"], outputs["error-rate"]) == ("0.0", "")


@pytest.mark.parametrize(
    "change",
    [
        {"records": ""},
        {"threshold": ""},
        {"policy": ""},
        {"records": "--help"},
        {"options": "--help"},
        {"options": "--threshold=0.85"},
        {"accept": "bot"},
        {"baseline-threshold": "0.123456789012345"},
        dict.fromkeys(INPUTS, ""),
    ],
    ids=str,
)
def test_action_rejects_missing_or_conflicting_inputs(runner, tmp_path, change):
    write_gate(tmp_path, "pass")
    process, outputs, summary = runner.run_gate(tmp_path, INPUTS | change, event={})
    assert (process.returncode, outputs["verdict"], outputs["passed"]) == (2, "error", "false")
    assert "Nothing was judged" in summary


def load_gitlab_job():
    return load_yaml(RECIPES / "gitlab-ci.yml")["threshold-gate"]


def run_gitlab_lines(lines, cwd, **variables):
    return run_process(["bash", "-eo", "pipefail", "-c", "\n".join(lines)], cwd, **variables)


def test_gitlab_recipe_keeps_other_jobs_in_merge_request_pipeline():
    """A job with no rules is in a merge request's pipeline only if workflow:rules allows it."""
    first, duplicate, fallback = load_yaml(RECIPES / "gitlab-ci.yml")["workflow"]["rules"]
    assert [first] == load_gitlab_job()["rules"]
    assert ("$CI_OPEN_MERGE_REQUESTS" in duplicate["if"], duplicate["when"]) == (True, "never")
    assert fallback == {"when": "always"}


@pytest.fixture(scope="module")
def gitlab(tmp_path_factory):
    """The job's variables, after its before_script has installed this tree from a git URL."""
    source, image = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("image")
    for name in ("service", "schemas", "pipelines"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "requirements.txt"):
        shutil.copy(ROOT / name, source)
    init_repository(source)
    bin_directory = create_venv(image) / "bin"
    (bin_directory / "pip").write_text('#!/bin/sh\nexec python -m pip "$@" --no-build-isolation\n')
    (bin_directory / "pip").chmod(0o755)
    variables = {
        "GATE_GIT_URL": source.as_uri(),
        "GATE_GIT_COMMIT": run_git(source, "rev-parse", "HEAD"),
        "GATE_CHECKOUT": image / "checkout",
        "PIP_CACHE_DIR": image / "cache",
    }
    assert variables.keys() == load_gitlab_job()["variables"].keys()
    variables["PATH"] = f"{bin_directory}{os.pathsep}{os.environ['PATH']}"
    untrusted_paths = ["gate-reports/gate.md", f"{load_gitlab_job()['cache']['paths'][0]}/a.whl"]
    workspace = init_repository(
        tmp_path_factory.mktemp("change"), dict.fromkeys(untrusted_paths, "untrusted")
    )
    process = run_gitlab_lines(load_gitlab_job()["before_script"], workspace, **variables)
    assert process.returncode == 0, process.stdout
    assert (bin_directory / "thresholdtrace").exists()
    assert not any((workspace / name).exists() for name in untrusted_paths)
    ids = dict.fromkeys(("CI_PROJECT_ID", "CI_MERGE_REQUEST_PROJECT_ID"), "1")
    return variables | ids | {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}


@parametrize_case
def test_gitlab_job_uses_target_branch_policy(gitlab, tmp_path, case):
    job, workspace = load_gitlab_job(), clone_change(tmp_path, case)

    process = run_gitlab_lines(job["script"], workspace, **gitlab)
    with serve_comment_api() as api:
        variables = gitlab | api.variables | {"GATE_COMMENT_TOKEN": "user"}
        run_gitlab_lines(job["after_script"], workspace, **variables)

    assert process.returncode == CASES[case][1], process.stdout
    assert job["artifacts"]["when"] == "always"
    artifact_directory = workspace / job["artifacts"]["paths"][0]
    assert json.loads((artifact_directory / "gate.json").read_text())["verdict"] == case
    report = ElementTree.parse(workspace / job["artifacts"]["reports"]["junit"])
    assert (report.find(".//failure") is None) == (case == "pass")
    assert (INVALID_LABEL if case == "error" else "0.8 → 0.9") in api.list_bodies()[0]


def test_gitlab_job_ignores_target_branch_of_fork(gitlab, tmp_path):
    workspace = clone_change(tmp_path, "fail")
    run_git(tmp_path, "clone", "--bare", "origin", "upstream.git")
    run_git(tmp_path / "origin", "branch", "--force", "main", "change")
    fork = {"CI_PROJECT_ID": "2", "CI_MERGE_REQUEST_PROJECT_URL": (tmp_path / "upstream").as_uri()}
    assert run_gitlab_lines(load_gitlab_job()["script"], workspace, **gitlab | fork).returncode == 1


@parametrize_case
def test_argo_job_exits_with_verdict_code(tmp_path, case):
    template = load_yaml(RECIPES / "argo-analysis-template.yaml")["spec"]
    job = template["metrics"][0]["provider"]["job"]["spec"]
    assert (job["backoffLimit"], job["template"]["spec"]["restartPolicy"]) == (0, "Never")
    (container,) = job["template"]["spec"]["containers"]
    arguments = {"threshold": "0.9", "baseline-threshold": "0.8"}
    assert [argument["name"] for argument in template["args"]] == list(arguments)
    gate = write_gate(tmp_path, case)
    substitutions = {f"{{{{args.{name}}}}}": value for name, value in arguments.items()}
    substitutions |= {f"{mount['mountPath']}/": f"{gate}/" for mount in container["volumeMounts"]}
    placeholder_pattern = re.compile("|".join(map(re.escape, substitutions)))
    command = [
        placeholder_pattern.sub(lambda match: substitutions[match[0]], argument)
        for argument in container["command"]
    ]

    process = run_process(command, tmp_path, PATH=sysconfig.get_path("scripts"))

    assert process.returncode == CASES[case][1], process.stdout
    assert (INVALID_LABEL if case == "error" else case.upper()) in process.stdout


def call_with_curl(directory, url, **variables):
    # A line follows, because `set -e` ignores a failure in some kinds of command.
    script = (RECIPES / "curl.sh").read_text() + "echo shipped"
    process = run_process(["sh", "-ec", script], directory, GATE_URL=url, **variables)
    response_path = directory / "gate.json"
    return (
        process.returncode,
        response_path.read_text() if response_path.exists() else process.stdout,
    )


def call_from_flagger(directory, url, **variables):
    (hook,) = load_yaml(RECIPES / "flagger-canary.yaml")["spec"]["analysis"]["webhooks"]
    assert (hook["type"], hook["metadata"]["type"]) == ("pre-rollout", "bash")
    script = hook["metadata"]["cmd"].replace("@/gate/", "@gate/")
    process = run_process(["bash", "-c", script], directory, GATE_URL=url, **variables)
    return process.returncode, process.stdout


CALLERS = [call_with_curl, call_from_flagger]
parametrize_caller = pytest.mark.parametrize("call", CALLERS)


@parametrize_case
@parametrize_caller
def test_service_call_succeeds_only_on_pass(service, tmp_path, call, case):
    write_gate(tmp_path, case)
    exit_code, output = call(tmp_path, service.url)
    assert (exit_code == 0) == (case == "pass"), output
    if case == "error":
        assert INVALID_LABEL in output
    else:
        assert json.loads(output.splitlines()[0])["verdict"] == case


def test_service_call_fails_with_wrong_token_or_stopped_service(tmp_path):
    write_gate(tmp_path, "pass")
    with serve(workers=1, tokens="right") as server:
        for call in CALLERS:
            assert call(tmp_path, server.url, GATE_TOKEN="wrong")[0] != 0
            assert call(tmp_path, server.url, GATE_TOKEN="right")[0] == 0
    for call in CALLERS:
        assert call(tmp_path, server.url, GATE_TOKEN="right")[0] != 0


@contextmanager
def serve_fake_proxy(status, media_type):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Content-Type", media_type)
            self.send_header("Location", "/sign-in")
            self.end_headers()
            self.wfile.write(b"Please sign in")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@parametrize_caller
@pytest.mark.parametrize(
    ("status", "media_type"),
    [(302, "text/html"), (308, "application/json"), (202, "application/json"), (200, "text/html")],
)
def test_service_call_fails_on_redirect_or_sign_in_page(tmp_path, call, status, media_type):
    write_gate(tmp_path, "pass")
    with serve_fake_proxy(status, media_type) as url:
        exit_code, output = call(tmp_path, url)
    assert exit_code != 0
    assert "Please sign in" in output


def test_docs_contain_tested_curl_command():
    lines = (RECIPES / "curl.sh").read_text().splitlines()
    command = "\n".join(line for line in lines if not line.startswith("#"))
    assert command in (ROOT / "docs" / "reference" / "pipelines.md").read_text()
