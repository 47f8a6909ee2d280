"""Resolves a project's paths to files on disk or in a commit."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from pathlib import Path

from thresholdtrace.files import File, is_hidden, list_files, to_disk_file
from thresholdtrace.project.git import GIT_FAILED, Repository, TreeEntry, find_repository
from thresholdtrace.project.results import format_revision
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, format_value

_MAX_SYMLINKS = 40


class FileTree:
    """The files on disk. Paths are relative to `directory`, which contains the project file."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def format_path(self, path: str) -> str:
        return path

    def has_path(self, path: str) -> bool:
        return os.path.lexists(self.directory / path)

    def get_file(self, path: str, field: str) -> File:
        return to_disk_file(self._resolve_path(path, field), field)

    def list_files(self, paths: Sequence[str], field: str) -> list[File]:
        return list_files([self._resolve_path(path, field) for path in paths], field)

    def _resolve_path(self, path: str, field: str) -> Path:
        return self.directory / path


class _RepositoryTree(FileTree):
    """Resolves `..` lexically, since a change could replace the preceding directory with a link."""

    def __init__(self, directory: Path, repository: Repository) -> None:
        super().__init__(directory)
        self._repository = repository

    def is_in_repository(self, path: str) -> bool:
        return self._normalize_path(path).is_relative_to(self._repository.root)

    def _normalize_path(self, path: str) -> Path:
        return Path(os.path.normpath(self.directory / path))

    def _build_read_error(self, path: str, field: str, reason: str) -> InvalidInput:
        problem = f"Cannot read {format_value(self.format_path(path), 200)}: {reason}."
        return InvalidInput(ErrorDetail("unreadable", problem, path=(field,)))


class WorkingTree(_RepositoryTree):
    """The change's files on disk. Their symbolic links must stay inside the repository."""

    def _resolve_path(self, path: str, field: str) -> Path:
        full_path, root = self._normalize_path(path), self._repository.root
        paths = [full_path]
        with suppress(OSError):
            paths += [child for child in full_path.iterdir() if not is_hidden(child.name)]
        for target in map(_resolve_links, paths) if self.is_in_repository(path) else ():
            if not target.is_relative_to(root) or target.is_relative_to(root / ".git"):
                raise self._build_read_error(path, field, "a link points outside the working tree")
        return full_path


class CommitTree(_RepositoryTree):
    """The files of a commit. Paths outside the repository are read from disk."""

    def __init__(self, directory: Path, repository: Repository, revision: str) -> None:
        super().__init__(directory, repository)
        self.commit = repository.resolve_commit(revision)
        self.name = format_revision(revision, self.commit)

    def list_deleted_files(self) -> Iterator[tuple[CommitTree, str]]:
        """Yield each file that the change deletes or moves, as its directory and its name."""
        for path in self._repository.list_deleted_paths(self.commit):
            tree = copy(self)
            tree.directory = path.parent
            yield tree, path.name

    def format_path(self, path: str) -> str:
        return f"{self.name}:{path}" if self.is_in_repository(path) else path

    def has_path(self, path: str) -> bool:
        if not self.is_in_repository(path):
            return super().has_path(path)
        return self._find_entry(path, "config") is not None

    def get_file(self, path: str, field: str) -> File:
        if not self.is_in_repository(path):
            return super().get_file(path, field)
        entry = self._find_entry(path, field)
        if entry is None or entry.kind != "file":
            reason = "it is a directory" if entry else "it was not committed"
            raise self._build_read_error(path, field, reason)
        name = os.fsencode(self._normalize_path(path).name).decode(errors="replace")
        return File(name, partial(self._repository.read_blob, entry))

    def list_files(self, paths: Sequence[str], field: str) -> list[File]:
        return [file for path in paths for file in self._expand_path(path, field)]

    def _expand_path(self, path: str, field: str) -> list[File]:
        if not self.is_in_repository(path):
            return super().list_files([path], field)
        entry = self._find_entry(path, field)
        if entry is None or entry.kind == "file":
            return [self.get_file(path, field)]
        names = sorted(name for name in self._repository.list_tree(entry.id) if not is_hidden(name))
        if not names:
            raise self._build_read_error(path, field, "the directory contains no files")
        return [self.get_file(f"{path.rstrip('/')}/{name}", field) for name in names]

    def _find_entry(self, path: str, field: str) -> TreeEntry | None:
        """Return the entry at `path`, following symbolic links as this commit stores them."""
        repository = self._repository
        parts = list(self._normalize_path(path).relative_to(repository.root).parts)
        stack, link_count = [TreeEntry("tree", self.commit)], 0
        while parts:
            name, parent = parts.pop(0), stack[-1]
            entry = repository.list_tree(parent.id).get(name) if parent.kind == "tree" else None
            if name == ".." and len(stack) > 1:
                stack.pop()
            elif name in ("..", "/") or link_count > _MAX_SYMLINKS:
                raise self._build_read_error(path, field, "a link points outside the repository")
            elif entry is None:
                return None
            elif entry.kind == "submodule":
                raise self._build_read_error(path, field, "it is in a submodule")
            elif entry.kind == "link":
                parts[:0] = Path(os.fsdecode(repository.read_blob(entry))).parts
                link_count += 1
            else:
                stack.append(entry)
        return stack[-1]


def open_trees(revision: str, directory: Path) -> tuple[CommitTree, WorkingTree]:
    """Return the base's and the change's trees. A link that replaces `directory` is ignored."""
    cwd, real_path = Path.cwd(), _resolve_links(directory)
    logical_cwd = Path(os.environ.get("PWD", ""))
    is_valid = logical_cwd.is_absolute() and _resolve_links(logical_cwd) == cwd
    prefixes = [logical_cwd, cwd] if is_valid else [cwd]
    paths = [*(Path(os.path.normpath(prefix / directory)) for prefix in prefixes), real_path]
    nearest_directory = next(filter(os.path.isdir, (real_path, *real_path.parents)))
    for repository in _list_repositories(cwd, nearest_directory):
        if path := _find_path_under_root(repository.root, paths):
            base_tree = CommitTree(path, repository, revision)
            if base_tree.has_path(".") or not _is_in_nested_repository(path, repository.root):
                return base_tree, WorkingTree(path, repository)
    problem = "The project is not in a git repository."
    raise InvalidInput(ErrorDetail(GIT_FAILED, problem, path=("base",)))


def _list_repositories(cwd: Path, directory: Path) -> Iterator[Repository]:
    """Yield the repository of `cwd` first, since a change can create another at `directory`."""
    with suppress(InvalidInput):
        yield find_repository(cwd)
    yield find_repository(directory)


def _find_path_under_root(root: Path, paths: Sequence[Path]) -> Path | None:
    """Return the first of `paths` under `root`, following links up to `root` and none below it."""
    for path in paths:
        for ancestor in (*reversed(path.parents), path):
            if _resolve_links(ancestor) == root:
                return root / path.relative_to(ancestor)
    return None


def _is_in_nested_repository(directory: Path, root: Path) -> bool:
    ancestors = (path for path in (directory, *directory.parents) if root in path.parents)
    return any(os.path.lexists(path / ".git") for path in ancestors)


def _resolve_links(path: Path) -> Path:
    return Path(os.path.realpath(path))
