"""Real git repositories in temporary folders, with a small synthetic project."""

import os
import shutil
import subprocess
from pathlib import Path

# A developer's git settings must not reach these.
GIT_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

POLICY = "min_coverage: 0.2\nmax_error_rate: 0.05\nmax_error_increase: 0.02\n"
LAX_POLICY = "min_coverage: 0\nmax_error_rate: 0.99\n"
GOOD, BASE_THRESHOLD, BAD = 0.9, 0.8, 0.5
CONFIG = """\
defaults:
  policy: gate/policy.yaml
gates:
  bot:
    records: eval/results.csv
    threshold: app.yaml#/bot/threshold
"""


def build_results_csv(wrong_at_the_top=20):
    """1% are wrong from 0.8 up, and half below. `decoy` would make any threshold look good."""
    rows = [(0.95, 1, 2000 - wrong_at_the_top), (0.95, 0, wrong_at_the_top)]
    rows += [(0.85, 1, 1980), (0.85, 0, 20), (0.6, 1, 1000), (0.6, 0, 1000)]
    return "id,score,correct,repeats,group,decoy\n" + "".join(
        f"{group}{at},{score},{correct},{repeats},{group},1\n"
        for group in ("en", "no")
        for at, (score, correct, repeats) in enumerate(rows)
    )


def build_app_config(threshold):
    return f"bot:\n  threshold: {threshold}\n  spare: {GOOD}\n"


PROJECT = {
    "thresholdtrace.yaml": CONFIG,
    "gate/policy.yaml": POLICY,
    "eval/results.csv": build_results_csv(),
    "app.yaml": build_app_config(BASE_THRESHOLD),
}


class Link(str):
    """In `write`, a symbolic link to this path."""


def write(directory, files):
    """None deletes. Whatever was in a name's place gives way."""
    for name, content in files.items():
        path = Path(directory, name)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        elif content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def run_git(directory, *words):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT")}
    done = subprocess.run(
        ["git", "-c", "user.name=test", "-c", "user.email=test@invalid", *map(str, words)],
        cwd=directory,
        env=inherited | GIT_SETTINGS,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(directory, files=None):
    write(directory, files or {})
    run_git(directory, "add", "--all")
    run_git(directory, "commit", "--allow-empty", "--message=Change")


def init_repository(directory, files=None):
    """A repository whose branch main holds the files, with the branch change checked out."""
    directory.mkdir(parents=True, exist_ok=True)
    run_git(directory, "init", "--template=", "--initial-branch=main")
    commit(directory, files)
    run_git(directory, "switch", "--create", "change")
    return directory
