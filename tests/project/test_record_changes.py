"""`check --base` when the change alters records, moves the project or reformats its threshold."""

import json
import os
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.support.cases import run_command_line
from tests.support.repositories import GIT_SETTINGS, init_repository, run_git, write
from thresholdtrace import InvalidInput, check, report

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

CONFIG = """\
gates:
  bot:
    records: results.csv
    threshold: app.yaml#/threshold
    policy: {min_coverage: 0.3, max_error_rate: 0.2, max_error_increase: 0.01}
"""


def build_records(wrong_count=50, first_id=0):
    """Return 2,000 synthetic records. The 1,000 at 0.9 include `wrong_count` errors."""
    return pd.DataFrame(
        {
            "id": [f"q{first_id + n}" for n in range(2000)],
            "score": [0.9] * 1000 + [0.5] * 1000,
            "correct": [0] * wrong_count + [1] * (1500 - wrong_count) + [0] * 500,
            "group": ["en", "no"] * 1000,
        }
    )


BASE, WORSE = build_records(), build_records(150)
WITHOUT_ERRORS = BASE[BASE["correct"] == 1]


@pytest.fixture(autouse=True)
def isolate_git(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT")]:
        monkeypatch.delenv(name)
    for name, value in GIT_SETTINGS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


def commit_base(records=BASE, extra_keys="", directory=".", threshold="0.8"):
    files = {
        "thresholdtrace.yaml": CONFIG + (extra_keys and f"    {extra_keys}\n"),
        "app.yaml": f"threshold: {threshold}\n",
        "results.csv": None if records is None else records.to_csv(index=False),
    }
    init_repository(Path.cwd(), {f"{directory}/{name}": content for name, content in files.items()})


def check_records(records, **options):
    write(".", {"results.csv": records.to_csv(index=False)})
    (result,) = check(base="main", **options)["gates"]
    return result


def get_increase(result):
    return next(item for item in result["checks"] if item["name"] == "max_error_increase")


def format_report(**options):
    return " ".join(report(check(base="main", **options)).split())


def test_compares_changed_labels_as_new_version():
    commit_base()
    result = check_records(WORSE)
    assert (result["verdict"], get_increase(result)["observed"]) == ("fail", 0.1)
    assert result["transition"]["broken"]["count"] == 100
    assert (
        "error rate is 5% and coverage is 50.0%; on the change's, 15% and 50.0%" in format_report()
    )


def test_excludes_new_ids_from_comparison_only():
    commit_base()
    result = check_records(pd.concat([WORSE, build_records(0, first_id=2000)]))
    assert get_increase(result)["observed"] == 0.1
    assert (result["selection"]["count"], result["selection"]["wrong"]) == (2000, 150)
    assert result["unmatched"] == {"baseline_only": 0, "new_only": 2000}
    assert "at 0.8 2,000" not in format_report() and "before 1,000 50.0%" in format_report()


@pytest.mark.parametrize("columns", [["id", "score", "correct"], ["score", "correct", "group"]])
def test_appended_shuffled_and_newly_labelled_records_are_same_version(columns):
    commit_base(BASE.assign(correct=BASE["correct"].where(BASE["score"] > 0.8))[columns])
    extended = pd.concat([BASE, build_records(60, first_id=2000)]).sample(frac=1, random_state=0)
    result = check_records(extended[columns])
    assert result["passed"] and get_increase(result)["upper"] == 0
    assert result["change"]["records"]["comparison"] == "same_version"


@pytest.mark.parametrize("columns", [["id", "score", "correct"], ["score", "correct", "group"]])
def test_rejects_dropped_records_unless_accepted(columns):
    commit_base(BASE[columns])
    (error,) = check_records(WITHOUT_ERRORS[columns])["errors"]
    assert error["code"] == "records_dropped" and "550 of the base's 2,000" in error["detail"]
    assert check_records(WITHOUT_ERRORS[columns], accept="bot")["passed"]


@pytest.mark.parametrize("columns", [["id", "score", "correct"], ["score", "correct", "group"]])
def test_counts_dropped_records_as_unanswered(columns):
    commit_base(BASE[columns], "unmatched: unanswered")
    assert check_records(BASE[columns])["passed"]
    result = check_records(WITHOUT_ERRORS[columns])
    assert result["selection"]["coverage"] == 950 / 2000
    assert get_increase(result)["observed"] == -0.05


@pytest.mark.parametrize(
    "records",
    [WORSE.drop(columns="id"), WORSE.assign(id="new-" + WORSE["id"])],
    ids=["none", "renamed"],
)
def test_accepting_unpairable_records_still_compares_versions(records):
    commit_base()
    assert check_records(records)["verdict"] == "error"
    result = check_records(records, accept="bot")
    assert (result["verdict"], get_increase(result)["observed"]) == ("fail", 0.1)


def test_rejects_erased_labels_and_removed_clusters():
    commit_base(BASE.assign(cluster=BASE["id"]), "audited_at_random: true")
    assert check_records(BASE)["errors"][0]["code"] == "pairs_disagree"
    erased = BASE.assign(cluster=BASE["id"], correct=BASE["correct"].where(BASE.index >= 5))
    assert check_records(erased)["errors"][0]["code"] == "labels_dropped"


def test_allow_resampling_reports_that_versions_were_not_compared():
    commit_base(extra_keys="allow_resampling: true")
    assert check_records(build_records(60, first_id=5000))["passed"]
    assert (
        "versions were not compared" in format_report() and "on the change's, 6%" in format_report()
    )


@pytest.mark.parametrize("key", ["unmatched: unanswered", "baseline_records: base"])
def test_rejects_pairing_options_with_allow_resampling(key):
    commit_base(extra_keys=f"allow_resampling: true\n    {key}")
    assert check_records(BASE)["errors"][0]["code"] == "conflict"


def test_rejects_increase_limit_without_base_records():
    commit_base(records=None)
    assert check_records(WORSE)["errors"][0]["code"] == "unknown_base_records"


def test_evaluates_records_that_edited_gate_points_at():
    commit_base()
    config = CONFIG.replace("results.csv", "v2.csv")
    write(".", {"thresholdtrace.yaml": config, "v2.csv": WORSE.to_csv(index=False)})
    assert check(base="main")["verdict"] == "fail"


def test_report_cannot_replace_records_that_only_base_names():
    commit_base()
    write(".", {"thresholdtrace.yaml": "gates: ["})
    assert run_command_line("check", "--base=main", "--report=results.csv")[0] == 2
    assert Path("results.csv").read_text() == BASE.to_csv(index=False)


@pytest.mark.parametrize("config_name", ["thresholdtrace.yaml", "gates.yml"])
def test_base_gate_evaluates_moved_project(config_name):
    commit_base(directory="svc/a")
    run_git(".", "mv", "svc/a", "svc/b")
    Path("svc/b/thresholdtrace.yaml").rename(f"svc/b/{config_name}")
    assert check(config=f"svc/b/{config_name}", base="main")["passed"]
    write("svc/b", {"results.csv": WORSE.to_csv(index=False)})
    assert check(config=f"svc/b/{config_name}", base="main")["verdict"] == "fail"


def test_ignores_git_location_variables(monkeypatch):
    commit_base(directory="svc/a")
    monkeypatch.setenv("GIT_DIR", str(Path(".git").resolve()))
    monkeypatch.chdir("svc/a")
    assert check_records(WORSE)["verdict"] == "fail"


@pytest.mark.parametrize(
    ("threshold", "expected_edit"),
    [
        ("{default: 0.8, no: 0.8}", 'threshold.no: Write the key in quotes, as "no".'),
        ("{default: 0.8, 08: null}", 'as "08"'),
        ("{default: 0.8, y: null}", 'as "y"'),
        ("{default: 0.8, fi: off}", "threshold.fi: Replace off with null."),
        ("{default: '0.8'}", 'Replace "0.8" with 0.8.'),
        ("8e-1", "app.yaml:1: threshold: Replace 8e-1 with 0.8."),
        ("80%", "Replace 80% with 0.8."),
        ("default=0.8,fi=off", 'with {"default": 0.8, "fi": null}.'),
        ("{default: 8.0e-1, 'no': .8, fi: ~}", None),
    ],
)
def test_requires_portable_threshold(threshold, expected_edit):
    commit_base(threshold="8e-1")  # the base's file is exempt
    write(".", {"app.yaml": f"threshold: {threshold}\n"})
    (result,) = check(base="main")["gates"]
    assert result["selection"]["error_rate"] == 0.05
    if expected_edit is None:
        assert result["passed"]
    else:
        assert result["verdict"] == "inconclusive"
        assert result["checks"][-1]["name"] == "portable_threshold"
        assert expected_edit in result["checks"][-1]["explanation"]


def test_requires_null_for_disabled_group_in_json():
    write(".", {"thresholdtrace.yaml": CONFIG.replace("app.yaml", "app.json")})
    write(".", {"results.csv": BASE.to_csv(index=False)})
    for value, expected_verdict in ("off", "inconclusive"), (None, "pass"):
        write(".", {"app.json": json.dumps({"threshold": {"default": 0.8, "fi": value}})})
        assert check()["verdict"] == expected_verdict


RECORD_EDITS = [
    lambda frame, rng: frame.sample(frac=1, random_state=rng.randrange(99)),
    lambda frame, rng: frame.sample(frac=rng.uniform(0.5, 1), random_state=0),
    lambda frame, rng: frame[frame["correct"] == 1],
    lambda frame, rng: pd.concat(
        [
            frame,
            build_records(0, rng.randrange(1, 999) * 2000)[
                frame.columns.intersection(BASE.columns)
            ],
        ]
    ),
    lambda frame, rng: frame.drop(columns=rng.choice(["id", "group"]), errors="ignore"),
    lambda frame, rng: frame.assign(**{rng.choice(["notes", "cluster", "repeats"]): 1}),
    lambda frame, rng: frame.assign(id=[f"renamed-{n}" for n in range(len(frame))]),
    lambda frame, rng: frame[list(reversed(frame.columns))],
]
FILE_WRITERS = {
    "results.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";"),
    "results.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "results.parquet": lambda frame, path: frame.to_parquet(path, index=False),
}
THRESHOLD_TEMPLATES = ["{}", "{}0", "{{default: {}}}", "{{default: {0}, no: {0}}}", "&t {} # tuned"]


@pytest.mark.parametrize("seed", range(60))
def test_ordinary_edits_never_unblock_bad_change(seed, monkeypatch):
    rng, root = random.Random(seed), Path.cwd()
    commit_base(directory="svc/a")
    records, threshold = rng.choice([(WORSE, 0.8), (BASE, 0.5)])
    write(
        "svc/a", {"results.csv": records.to_csv(index=False), "app.yaml": f"threshold: {threshold}"}
    )
    assert check(config="svc/a/thresholdtrace.yaml", base="main")["verdict"] == "fail"

    for edit in rng.sample(RECORD_EDITS, rng.randrange(4)):
        records = edit(records, rng)
    directory = Path(rng.choice(["svc/a", "svc/b", "moved"]))
    if not directory.exists():
        run_git(".", "mv", "svc/a", directory)
    name = rng.choice(list(FILE_WRITERS))
    if rng.random() < 0.5:  # the base's file remains, unchanged
        write(directory, {"results.csv": BASE.to_csv(index=False)})
    FILE_WRITERS[name](records, directory / name)
    threshold_text = rng.choice(THRESHOLD_TEMPLATES).format(threshold)
    config = CONFIG.replace("results.csv", name)
    write(directory, {"thresholdtrace.yaml": config, "app.yaml": f"threshold: {threshold_text}\n"})
    variables = {"GIT_DIR": root / ".git", "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": "missing"}
    for variable in rng.sample(list(variables), rng.randrange(4)):
        monkeypatch.setenv(variable, str(variables[variable]))
    monkeypatch.chdir(directory)
    try:
        verdict = check(base="main")["verdict"]
    except InvalidInput:
        verdict = "error"
    assert verdict != "pass"
