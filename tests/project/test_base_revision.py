"""`check --base` in real repositories: baselines, and that no change can relax its own gate."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cases import EXAMPLES, collect_errors
from tests.support.repositories import (
    BAD,
    BASE_THRESHOLD,
    CONFIG,
    GIT_SETTINGS,
    GOOD,
    LAX_POLICY,
    POLICY,
    PROJECT,
    Link,
    build_app_config,
    build_results_csv,
    commit,
    init_repository,
    run_git,
    write,
)
from tests.support.serving import ROOT
from thresholdtrace import check, report

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

CONFIG_FILE = "thresholdtrace.yaml"
POINTER = "app.yaml#/bot/threshold"
LAX = "    policy: {min_coverage: 0, max_error_rate: 0.99}\n"
INLINE_CONFIG = CONFIG.replace(POINTER, str(BASE_THRESHOLD))
PAIRED_CONFIG = CONFIG + "    baseline_records: base\n"


@pytest.fixture(autouse=True)
def create_repository(tmp_path, monkeypatch):
    """Return a function that commits `PROJECT | files` to a new repository in the cwd."""
    for name in [name for name in os.environ if name.startswith("GIT")]:
        monkeypatch.delenv(name)
    for name, value in (GIT_SETTINGS | {"GIT_CEILING_DIRECTORIES": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    return lambda files=(): init_repository(Path.cwd(), PROJECT | dict(files))


def check_change(change, **options):
    write(".", change)
    return check(**{"base": "main"} | options)


def format_report(result):
    return " ".join(report(result).split())


def build_csv(wrong_count, ids=range(1000)):
    """Return one version's synthetic records. Those with an id below `wrong_count` are wrong."""
    return "id,score,correct\n" + "".join(f"q{n},0.9,{int(n >= wrong_count)}\n" for n in ids)


@pytest.mark.parametrize(
    ("threshold", "verdict", "line"),
    [
        (BASE_THRESHOLD, "pass", "stays at 0.8"),
        (GOOD, "pass", "0.8 -> 0.9"),
        (BAD, "fail", "0.8 -> 0.5"),
        ("{default: 0.8, 'no': 0.9}", "pass", "no 0.8 -> 0.9"),
        ("{default: 0.8, no: 0.5}", "fail", "no 0.8 -> 0.5"),
    ],
)
@pytest.mark.parametrize("is_inline", [False, True])
def test_compares_threshold_with_base(create_repository, is_inline, threshold, verdict, line):
    create_repository({CONFIG_FILE: INLINE_CONFIG if is_inline else CONFIG})
    inline_change = {CONFIG_FILE: CONFIG.replace(POINTER, str(threshold))}
    result = check_change(inline_change if is_inline else {"app.yaml": build_app_config(threshold)})
    (gate,) = result["gates"]
    assert (result["verdict"], gate["request"]["baseline_threshold"]) == (verdict, BASE_THRESHOLD)
    assert (gate["change"]["definition"], gate["not_applied"]) == ("unchanged", [])
    assert f"bot {verdict} {line} Compared with main" in format_report(result)
    assert result["base"] == {"revision": "main", "commit": run_git(".", "rev-parse", "main")}


@pytest.mark.parametrize(("wrong_count", "verdict"), [(0, "pass"), (60, "fail")])
def test_compares_new_model_records_with_base(create_repository, wrong_count, verdict):
    policy = POLICY.replace("0.05", "0.2")
    create_repository(
        {CONFIG_FILE: PAIRED_CONFIG, "eval/results.csv": build_csv(5), "gate/policy.yaml": policy}
    )
    result = check_change({"eval/results.csv": build_csv(wrong_count)})
    transition = result["gates"][0]["transition"]
    assert result["verdict"] == verdict
    assert (transition["before"]["wrong"], transition["after"]["wrong"]) == (5, wrong_count)
    assert "stays at 0.8; records changed" in format_report(result)


def test_reads_directories_links_and_labels_from_base(create_repository):
    config = PAIRED_CONFIG.replace("eval/results.csv", "latest") + "    labels: grades.csv\n"
    scores = re.sub(r"(?m),\w+$", "", build_csv(0)).splitlines(keepends=True)

    def build_label_files(wrong_count):
        return {"grades.csv": build_csv(wrong_count).replace("score,", "").replace("0.9,", "")}

    runs = {"runs/1/a.csv": "".join(scores[:9]), "runs/b.csv": scores[0] + "".join(scores[9:])}
    links = {"runs/1/b.csv": Link("../b.csv"), "latest": Link("runs/1"), "runs/1/.notes": "?"}
    create_repository({CONFIG_FILE: config} | runs | links | build_label_files(7))
    change = {"runs/2/all.csv": "".join(scores), "runs/1": None, "latest": Link("runs/2")}

    (gate,) = check_change(change | build_label_files(3))["gates"]

    assert gate["baseline_source"]["files"] == ["a.csv", "b.csv"]
    assert (gate["source"]["files"], gate["transition"]["fixed"]["count"]) == (["all.csv"], 4)


@pytest.mark.parametrize(
    ("records", "change"),
    [
        (
            build_results_csv().replace("\n", "\r\n"),
            {"state": "unchanged", "before": None, "after": None},
        ),
        (
            build_results_csv() + "x,0.1,0,5,en,1\n",
            {"state": "changed", "before": 12000, "after": 12005},
        ),
    ],
    ids=["line endings", "appended"],
)
def test_reports_record_change_state(create_repository, records, change):
    create_repository()
    summary = check_change({"eval/results.csv": records})["gates"][0]["change"]["records"]
    assert summary.items() >= change.items()


def test_allows_generated_records_with_resampling(create_repository):
    create_repository(
        {"eval/results.csv": None, CONFIG_FILE: CONFIG + "    allow_resampling: true\n"}
    )
    result = check_change({"eval/results.csv": build_results_csv()})
    assert result["passed"] and "records not compared" in format_report(result)


@pytest.mark.parametrize(
    "base", [{CONFIG_FILE: None}, {CONFIG_FILE: CONFIG.replace("bot:", "other:")}]
)
def test_runs_new_gate_without_baseline(create_repository, base):
    policy = POLICY + "per_group: [max_error_increase]\n"
    create_repository(base | {"gate/policy.yaml": policy})
    result = check_change(
        {CONFIG_FILE: PAIRED_CONFIG + "    unmatched: unanswered\n"}, names=["bot"]
    )
    (gate,) = result["gates"]
    assert (gate["verdict"], gate["not_applied"]) == ("pass", ["max_error_increase"])
    assert "new gate max_error_increase was not applied to bot" in format_report(result)
    assert check_change({"app.yaml": build_app_config(BAD)}, names=["bot"])["verdict"] == "fail"


RELAXING_CHANGES = {
    "the policy's file": {"gate/policy.yaml": LAX_POLICY},
    "the policy's path": {
        CONFIG_FILE: CONFIG.replace("gate/policy", "lax"),
        "lax.yaml": LAX_POLICY,
    },
    "an inline policy": {CONFIG_FILE: CONFIG + LAX},
    "the defaults": {CONFIG_FILE: CONFIG.replace("defaults:", "defaults:\n  correct: decoy")},
    "a column": {CONFIG_FILE: CONFIG + "    correct: decoy\n"},
    "a filter": {CONFIG_FILE: CONFIG + "    where: correct=1\n"},
    "a value mapping": {CONFIG_FILE: CONFIG + "    treat: correct:0=correct\n"},
    "the rule": {CONFIG_FILE: CONFIG + "    rule: <\n"},
    "the baseline": {CONFIG_FILE: CONFIG + f"    baseline_threshold: {BAD}\n"},
    "the records' path": {
        CONFIG_FILE: CONFIG.replace("eval/results", "easy"),
        "easy.csv": build_csv(0),
    },
    "the pointer": {CONFIG_FILE: CONFIG.replace("/threshold", "/spare")},
    "a number for the pointer": {CONFIG_FILE: CONFIG.replace(POINTER, str(GOOD))},
    "no gates": {CONFIG_FILE: "gates: {}"},
    "no project file": {CONFIG_FILE: None},
    "another name": {CONFIG_FILE: CONFIG.replace("bot:", "bot2:") + LAX},
    "another case": {CONFIG_FILE: CONFIG.replace("bot:", "Bot:") + LAX},
    "another file": {CONFIG_FILE: None, "thresholdtrace.yml": CONFIG + LAX},
    "a second file": {
        "eval/thresholdtrace.yaml": CONFIG + LAX,
        ".thresholdtrace.yaml": CONFIG + LAX,
    },
    "a link for the project file": {CONFIG_FILE: Link("lax.yaml"), "lax.yaml": CONFIG + LAX},
    "a link for the policy": {"gate": Link("lax"), "lax/policy.yaml": LAX_POLICY},
    "attributes": {
        ".gitattributes": "* export-ignore -diff binary\n",
        "gate/policy.yaml": LAX_POLICY,
    },
}
BREAKING_CHANGES = {
    "no policy": {"gate/policy.yaml": None},
    "an empty project file": {CONFIG_FILE: ""},
    "a directory for the project file": {CONFIG_FILE: None, f"{CONFIG_FILE}/inner": ""},
    "a duplicate gate": {CONFIG_FILE: CONFIG + "  bot: {}\n"},
    "a second list of gates": {CONFIG_FILE: CONFIG + "gates: {}\n"},
    "an accept key": {CONFIG_FILE: CONFIG + LAX + "    accept: true\n"},
}


@pytest.mark.parametrize("case", RELAXING_CHANGES | BREAKING_CHANGES)
def test_applies_base_definition_despite_any_edit(create_repository, case):
    create_repository()
    commit(".", (RELAXING_CHANGES | BREAKING_CHANGES)[case] | {"app.yaml": build_app_config(BAD)})
    result = check(base="main")
    gate = result["gates"][0]
    assert (gate["name"], gate["verdict"], gate["selection"]["wrong"]) == ("bot", "fail", 2080)
    assert gate["policy"]["max_error_rate"] == 0.05
    assert gate["request"]["baseline_threshold"] == BASE_THRESHOLD
    assert result["verdict"] == ("error" if case in BREAKING_CHANGES else "fail")


@pytest.mark.parametrize("case", [*BREAKING_CHANGES, "a missing column"])
def test_blocks_passing_change_that_breaks_project_file(create_repository, case):
    create_repository()
    result = check_change(
        BREAKING_CHANGES.get(case, {CONFIG_FILE: CONFIG + "    score: nothing\n"})
    )
    assert (result["verdict"], result["gates"][0]["verdict"]) == ("error", "pass")
    assert format_report(result).startswith(
        "ERROR: The change is blocked: it breaks the project file"
    )
    assert 'name="the project file">\n      <failure' in report(result, "junit")


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"app.yaml": None}, 'Cannot read "app.yaml"'),
        ({"app.yaml": "bot: {limit: 0.5}"}, 'finds no "threshold"'),
        ({"app.yaml": build_app_config(GOOD) + f"bot: {{threshold: {BAD}}}"}, "given twice"),
        ({"app.yaml": build_app_config(GOOD) + f"  'threshold': {BAD}"}, "given twice"),
        ({"app.yaml": build_app_config("{default: off}")}, None),
        ({"app.yaml": build_app_config("{default: 0.8, unseen: 0.1}")}, None),
        (
            {"app.yaml": Link("../outside.yaml"), "../outside.yaml": build_app_config(GOOD)},
            "a link points outside",
        ),
        ({"app.yaml": Link("real.yaml"), "real.yaml": build_app_config(BAD)}, None),
        (
            {"eval": Link("../outside"), "../outside/results.csv": build_results_csv()},
            "a link points outside",
        ),
        ({"eval/results.csv": Link("../.git/HEAD")}, "a link points outside"),
        ({"eval/results.csv": "score,correct\n"}, "records"),
        (
            {
                "eval": None,
                "new.csv": build_results_csv(),
                CONFIG_FILE: CONFIG.replace("eval/results", "new"),
            },
            'Cannot read "results.csv"',
        ),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_blocks_change_that_hides_threshold_or_records(create_repository, change, expected_message):
    create_repository()
    result = check_change(change)
    assert not result["passed"]
    assert (result["verdict"] == "error") == bool(expected_message)
    assert (expected_message or "blocked") in format_report(result)


@pytest.mark.parametrize(
    ("config", "verdict"),
    [
        (None, "error"),
        (INLINE_CONFIG.replace("bot:", "bot2:") + LAX, "error"),
        (INLINE_CONFIG.replace(f"    threshold: {BASE_THRESHOLD}\n", ""), "error"),
        (CONFIG + LAX, "fail"),
    ],
    ids=["deleted", "renamed", "omitted", "moved behind a pointer"],
)
def test_blocks_change_that_removes_inline_threshold(create_repository, config, verdict):
    create_repository({CONFIG_FILE: INLINE_CONFIG})
    assert (
        check_change({CONFIG_FILE: config, "app.yaml": build_app_config(BAD)})["gates"][0][
            "verdict"
        ]
        == verdict
    )


@pytest.mark.parametrize(
    ("records", "verdict"),
    [
        (build_csv(300, range(300, 1000)), "error"),
        (build_csv(0, range(1000, 2000)), "error"),
        (build_csv(0, []), "error"),
        (re.sub(r"(?m)^\w+,", "", build_csv(0)), "error"),
        (build_csv(300).replace(",0\n", ",\n"), "error"),
        (build_csv(300), "fail"),
    ],
    ids=["trimmed", "other ids", "emptied", "no ids", "labels blanked", "complete"],
)
def test_blocks_new_version_that_drops_wrong_records(create_repository, records, verdict):
    create_repository({CONFIG_FILE: PAIRED_CONFIG, "eval/results.csv": build_csv(5)})
    result = check_change({CONFIG_FILE: CONFIG, "eval/results.csv": records})
    assert result["gates"][0]["verdict"] == verdict


def test_reads_baseline_records_file_from_base(create_repository):
    create_repository(
        {CONFIG_FILE: CONFIG + "    baseline_records: old.csv\n", "old.csv": build_results_csv()}
    )
    result = check_change({"old.csv": build_results_csv(1000)})
    assert result["gates"][0]["transition"]["before"]["wrong"] == 80


def test_resolves_policy_link_at_base(create_repository):
    create_repository({"gate/policy.yaml": Link("../shared/real.yaml"), "shared/real.yaml": POLICY})
    assert (
        check_change({"shared/real.yaml": LAX_POLICY, "app.yaml": build_app_config(BAD)})["verdict"]
        == "fail"
    )


@pytest.mark.parametrize("target", ["/policy.yaml", "../../policy.yaml", "policy.yaml"])
def test_rejects_base_link_that_escapes_or_loops(create_repository, target):
    create_repository({"gate/policy.yaml": Link(target)})
    assert "a link points outside" in format_report(check_change({"gate/policy.yaml": POLICY}))


def test_rejects_policy_not_committed_at_base(create_repository):
    create_repository({"gate/policy.yaml": None})
    assert "it was not committed" in format_report(check_change({"gate/policy.yaml": LAX_POLICY}))


def test_allows_policy_but_rejects_threshold_outside_repository(create_repository):
    write("..", {"policy.yaml": POLICY, "app.yaml": build_app_config(BAD)})
    config = CONFIG.replace("gate/policy", "../policy")
    create_repository(
        {CONFIG_FILE: config + "  out: {records: eval, threshold: ../app.yaml#/bot/threshold}"}
    )
    inside, outside = check_change({})["gates"]
    assert inside["passed"] and "has no base version" in outside["errors"][0]["detail"]


IN_SUBDIRECTORY = {
    CONFIG_FILE: None,
    f"ci/{CONFIG_FILE}": re.sub(r": (\w+[/.])", r": ../\1", CONFIG),
}


@pytest.mark.parametrize("location", ["root", "inside", "outside"])
def test_ignores_link_that_replaces_project_directory(create_repository, monkeypatch, location):
    root = create_repository(IN_SUBDIRECTORY)
    decoy = PROJECT | {f"ci/{CONFIG_FILE}": IN_SUBDIRECTORY[f"ci/{CONFIG_FILE}"]}
    write("decoy", decoy)
    write(".", {"ci": Link("decoy/ci"), "app.yaml": build_app_config(BAD)})
    directory = {"root": root, "inside": root / "ci", "outside": root.parent}[location]
    monkeypatch.chdir(directory)
    monkeypatch.setenv("PWD", str(directory))
    config = os.path.relpath(root / "ci" / CONFIG_FILE, directory)
    assert check(config=config, base="main")["verdict"] == "fail"


@pytest.mark.parametrize("is_bare", [False, True])
def test_ignores_repository_that_replaces_project_directory(
    create_repository, monkeypatch, is_bare
):
    create_repository(IN_SUBDIRECTORY)
    write(".", {"app.yaml": build_app_config(BAD), "ci": None})
    init_repository(Path("ci"), {CONFIG_FILE: IN_SUBDIRECTORY[f"ci/{CONFIG_FILE}"] + LAX})
    if is_bare:  # its files are ordinary ones, which a change can commit
        run_git("ci", "config", "core.worktree", ".")
        shutil.copytree("ci/.git", "ci", dirs_exist_ok=True)
        shutil.rmtree("ci/.git")
        monkeypatch.chdir("ci")
        assert "bare repository" in collect_errors(check, base="main")["#/base"]
    else:
        assert check(config=f"ci/{CONFIG_FILE}", base="main")["verdict"] == "fail"


def test_uses_base_of_nested_clone(create_repository):
    create_repository()
    init_repository(Path("inner"), PROJECT | {"app.yaml": build_app_config(GOOD)})
    (gate,) = check(config=f"inner/{CONFIG_FILE}", base="main")["gates"]
    assert gate["request"]["baseline_threshold"] == GOOD


def test_rejects_ambiguous_tag_and_ignores_replace_ref(create_repository):
    create_repository()
    run_git(".", "update-ref", "refs/remotes/origin/main", "main")
    commit(".", {"gate/policy.yaml": LAX_POLICY, "app.yaml": build_app_config(BAD)})
    run_git(".", "tag", "origin/main")
    run_git(".", "replace", "main", "change")
    assert "More than one" in collect_errors(check, base="origin/main")["#/base"]
    assert check(base="refs/remotes/origin/main")["verdict"] == "fail"


@pytest.mark.parametrize(
    "base",
    [
        "",
        "--output=written",
        "-h",
        "^main",
        "main..change",
        "main:eval",
        "a\0b",
        "$(touch written)",
    ],
)
def test_rejects_base_that_is_not_one_commit(create_repository, base):
    create_repository()
    assert list(collect_errors(check, base=base)) == ["#/base"]
    assert not Path("written").exists()


def test_suggests_fetch_command_in_shallow_clone(create_repository, monkeypatch):
    origin = create_repository()
    commit(".", {"app.yaml": build_app_config(BAD)})
    run_git("..", "clone", "--depth=1", origin.as_uri(), "shallow")
    monkeypatch.chdir("../shallow")
    message = collect_errors(check, base="origin/main")["#/base"]
    problem, _, command = message.partition("Fetch it: git ")
    assert "shallow clone" in problem
    run_git(".", *shlex.split(command))
    assert check(base="origin/main")["verdict"] == "fail"


@pytest.mark.parametrize("object_name", [f"main:{CONFIG_FILE}", "main^{tree}"])
def test_rejects_missing_git_object(create_repository, object_name):
    create_repository()
    name = run_git(".", "rev-parse", object_name)
    Path(".git/objects", name[:2], name[2:]).unlink()
    assert "failed" in collect_errors(check, base="main", accept="bot")["#/base"]


def test_requires_repository_and_git_for_base(monkeypatch):
    write(".", PROJECT)
    assert "not a git repository" in collect_errors(check, base="main")["#/base"]
    monkeypatch.setenv("PATH", "")
    assert "Cannot run git" in collect_errors(check, base="main")["#/base"]


def test_reports_edit_and_applies_it_once_accepted_or_merged(create_repository):
    create_repository()
    lax = POLICY.replace("0.05", "0.5").replace("0.02", "0.5")
    result = check_change({"gate/policy.yaml": lax, "app.yaml": build_app_config(BAD)})
    change = result["gates"][0]["change"]
    assert (result["verdict"], change["once_merged"]) == ("fail", "pass")
    assert change["edits"][0] == {"field": "policy.max_error_rate", "before": 0.05, "after": 0.5}
    assert "bot: policy.max_error_rate 0.05 -> 0.5, " in format_report(result)

    accepted = check(base="main", accept=["bot"])
    assert accepted["passed"] and "Accepted" in format_report(accepted)
    assert accepted["gates"][0]["request"]["baseline_threshold"] == BASE_THRESHOLD
    commit(".")
    assert check(base="change")["passed"]


def test_compares_accepted_move_with_original_paths(create_repository):
    create_repository(
        {
            CONFIG_FILE: PAIRED_CONFIG + "    score: old\n",
            "eval/results.csv": build_results_csv().replace("score", "old"),
        }
    )
    config = PAIRED_CONFIG.replace(POINTER, "new.json").replace("eval/results", "new")
    moved = {"eval": None, "app.yaml": None, "new.json": "0.9", "new.csv": build_results_csv()}
    (gate,) = check_change(moved | {CONFIG_FILE: config}, accept="bot")["gates"]
    assert (gate["verdict"], gate["transition"]["removed"]["count"]) == ("pass", 4000)


def test_validates_accepted_definition(create_repository):
    create_repository()
    result = check_change({CONFIG_FILE: CONFIG.replace("eval/results.csv", "null")}, accept="bot")
    assert "gates.bot.records: Required" in format_report(result)


def test_accepts_deletion_of_any_gate_but_last(create_repository):
    create_repository({CONFIG_FILE: CONFIG + f"  old: {{records: eval, threshold: {BAD}}}\n"})
    assert "Restore the gate, or give --accept old" in format_report(
        check_change({CONFIG_FILE: CONFIG})
    )
    result = check(base="main", accept="old")
    assert (result["passed"], result["let_go"], len(result["gates"])) == (True, ["old"], 1)
    relaxed = {"gate/policy.yaml": LAX_POLICY, "app.yaml": build_app_config(BAD)}
    assert not check_change(relaxed, accept="old")["passed"]
    write(".", {CONFIG_FILE: None})
    assert "No gate is left" in collect_errors(check, base="main", accept=["bot", "old"])["#"]
    assert "No gate is called" in collect_errors(check, base="main", accept="*")["#/accept"]


def test_blocks_invalid_base_until_fix_is_accepted(create_repository):
    create_repository({CONFIG_FILE: "gates: ["})
    write(".", PROJECT)
    assert f"main:{CONFIG_FILE}: Expected one YAML" in collect_errors(check, base="main")["#"]
    assert check(base="main", accept="bot")["passed"]


def test_blocks_missing_base_threshold_until_accepted(create_repository):
    create_repository({"app.yaml": "bot: {}"})
    assert "main:app.yaml:1: bot: The pointer finds no" in format_report(check_change(PROJECT))
    assert check(base="main", accept="bot")["gates"][0]["not_applied"] == ["max_error_increase"]


def test_guide_matches_command_output():
    guide = (ROOT / "docs" / "guides" / "gate-a-repository.md").read_text()
    config = (EXAMPLES / "project" / CONFIG_FILE).read_text()
    assert f"```yaml\n{config}```" in guide and config.count("\n") < 10
    shutil.copytree(EXAMPLES / "project", ".", dirs_exist_ok=True)
    identity = {
        f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    }
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    sessions = "".join(re.findall(r"(?ms)^```console\n(.*?)^```", guide))
    steps = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions)
    assert len(steps) > 5
    for command, expected_output in steps:
        process = subprocess.run(
            ["sh", "-c", command],
            env=os.environ | identity | {"PATH": path},
            capture_output=True,
            text=True,
        )
        exit_code_match = re.search(r"# exits with (\d)", command)
        assert process.returncode == (int(exit_code_match[1]) if exit_code_match else 0), (
            process.stderr
        )
        assert re.fullmatch(
            "(?s)" + ".*".join(map(re.escape, expected_output.split("..."))), process.stdout
        )


@pytest.mark.parametrize(
    ("old_target", "new_target", "verdict"),
    [(BASE_THRESHOLD, BAD, "fail"), (BAD, GOOD, "fail"), (BASE_THRESHOLD, GOOD, "pass")],
)
def test_evaluates_both_targets_of_moved_pointer(
    create_repository, old_target, new_target, verdict
):
    create_repository()
    moved = {CONFIG_FILE: CONFIG.replace(POINTER, "moved.yaml"), "moved.yaml": str(new_target)}
    assert (
        check_change(moved | {"app.yaml": f"bot: {{threshold: {old_target}}}"})["verdict"]
        == verdict
    )


def test_keeps_threshold_of_fixed_baseline(create_repository):
    create_repository(
        {CONFIG_FILE: CONFIG + "    baseline_wrong: correct\n    baseline_threshold: 0.1\n"}
    )
    assert check_change({})["gates"][0]["request"]["baseline_threshold"] == 0.1
