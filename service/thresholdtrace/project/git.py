"""Runs git. Objects are read raw, so no attribute or filter can alter them."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from thresholdtrace_schemas.errors import (
    ErrorDetail,
    InvalidInput,
    SuggestedOption,
    format_expected,
    format_value,
)

GIT_FAILED = "git_failed"

# A change can commit the files of a bare repository, which git would otherwise discover and use.
_GIT_COMMAND = "git", "--no-replace-objects", "-c", "safe.bareRepository=explicit"
# Hooks export these. Relative to another directory, they would hide the project at the base.
_LOCATION_VARIABLES = {
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}
_FIXED_VARIABLES = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "0"}
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\n(.+\n)*oid sha256:")

type _Kind = Literal["file", "tree", "link", "submodule"]
_KINDS_BY_MODE: dict[bytes, _Kind] = {b"040000": "tree", b"120000": "link", b"160000": "submodule"}


class TreeEntry(NamedTuple):
    kind: _Kind
    id: str


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.list_tree = cache(self._list_tree)

    def resolve_commit(self, revision: str) -> str:
        if revision.startswith("-") or not re.fullmatch(r"[^\x00-\x20]+", revision):
            problem = format_expected("a revision, such as origin/main", revision)
            raise InvalidInput(ErrorDetail("bad_value", problem, path=("base",)))
        arguments = "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        process = _run_git(self.root, "-c", "core.warnAmbiguousRefs=true", *arguments)
        if b"is ambiguous" in process.stderr:  # git would prefer a tag, which anyone may push
            problem = f"More than one tag, branch or commit is called {format_value(revision)}."
            option = SuggestedOption("base", "refs/remotes/origin/main")
            detail = ErrorDetail("ambiguous_revision", problem, "Use a full ref, as in {}.", option)
            raise InvalidInput(detail.prefix_path("base"))
        if process.returncode or not re.fullmatch(rb"[0-9a-f]{40,}\n", process.stdout):
            raise InvalidInput(self._build_missing_revision_error(revision))
        return process.stdout.decode().strip()

    def list_deleted_paths(self, commit: str) -> list[Path]:
        """Return the files of `commit` that the working tree no longer has."""
        arguments = "--name-only", "-z", "--no-renames", "--diff-filter=D", commit, "--"
        names = _read_output(self.root, "diff-index", *arguments).split(b"\0")[:-1]
        return [self.root / os.fsdecode(name) for name in names]

    def read_blob(self, entry: TreeEntry) -> bytes:
        data = _read_output(self.root, "cat-file", "blob", entry.id)
        is_lfs_pointer = _LFS_POINTER.match(data)
        return _read_output(self.root, "lfs", "smudge", stdin=data) if is_lfs_pointer else data

    def _list_tree(self, tree_id: str) -> dict[str, TreeEntry]:
        """Return the entries of `tree_id`. A commit's id stands for its root tree."""
        output = _read_output(self.root, "ls-tree", "-z", tree_id)
        return {
            os.fsdecode(name): TreeEntry(_KINDS_BY_MODE.get(mode, "file"), object_id.decode())
            for mode, object_id, name in re.findall(rb"(\d+) \w+ (\w+)\t([^\0]*)\0", output)
        }

    def _build_missing_revision_error(self, revision: str) -> ErrorDetail:
        output = _read_output(self.root, "rev-parse", "--is-shallow-repository")
        is_shallow = output.strip() == b"true"
        fetch = "git fetch --depth=1" if is_shallow else "git fetch"
        # The command includes `revision` only if that is safe to paste into a shell.
        if re.fullmatch(r"[0-9a-f]{40,}", revision):
            command = f"{fetch} origin {revision}"
        elif match := re.fullmatch(r"(?:refs/remotes/)?origin/(\w[\w./-]*)", revision):
            command = f"{fetch} origin {match[1]}:refs/remotes/origin/{match[1]}"
        elif re.fullmatch(r"(?!HEAD$)\w[\w./-]*", revision):
            command = f"{fetch} origin {revision}:{revision}"
        else:
            command = "git fetch --unshallow origin" if is_shallow else "git fetch origin"
        subject = "shallow clone" if is_shallow else "repository"
        problem = f"This {subject} has no commit {format_value(revision)}. Fetch it: {command}"
        return ErrorDetail("missing_revision", problem, path=("base",))


def find_repository(directory: Path) -> Repository:
    root = _read_output(directory, "rev-parse", "--show-toplevel").removesuffix(b"\n")
    return Repository(Path(os.fsdecode(root)))


def _read_output(cwd: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    process = _run_git(cwd, *arguments, stdin=stdin)
    if process.returncode:
        stderr = " ".join(process.stderr.decode(errors="replace").split())
        problem = f"git {arguments[0]} failed: {format_value(stderr, 400)}."
        raise InvalidInput(ErrorDetail(GIT_FAILED, problem, path=("base",)))
    return process.stdout


def _run_git(cwd: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    inherited = {key: value for key, value in os.environ.items() if key not in _LOCATION_VARIABLES}
    command, environment = [*_GIT_COMMAND, *arguments], inherited | _FIXED_VARIABLES
    try:
        return subprocess.run(command, cwd=cwd, env=environment, input=stdin, capture_output=True)
    except (OSError, ValueError) as error:
        problem = f"Cannot run git: {getattr(error, 'strerror', None) or 'invalid revision'}."
        raise InvalidInput(ErrorDetail(GIT_FAILED, problem, path=("base",))) from None
