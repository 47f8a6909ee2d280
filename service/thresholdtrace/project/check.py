"""Runs a project's gates and combines their verdicts."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from thresholdtrace.execution.limits import UNLIMITED, SizeLimits
from thresholdtrace.messages.formatting import format_list
from thresholdtrace.project import DEFAULT_CONFIG
from thresholdtrace.project.config import (
    GateDefinition,
    LocatedError,
    build_unknown_gate_error,
    read_project,
)
from thresholdtrace.project.config_schema import CHECK_SCHEMA
from thresholdtrace.project.file_sources import CommitTree, FileTree, open_trees
from thresholdtrace.project.gate_runner import GateRunner, serialize_errors
from thresholdtrace.project.results import Base, CheckResult, EvaluatedGate, InvalidGate, Outcome
from thresholdtrace_schemas import __version__
from thresholdtrace_schemas.errors import ErrorDetail, InvalidInput, SuggestedOption, format_value

_OUTCOMES_BY_SEVERITY: tuple[Outcome, ...] = "error", "fail", "inconclusive", "pass"


class _Project(NamedTuple):
    working_tree: FileTree
    candidate_gates: Mapping[str, GateDefinition]
    baseline_gates: Mapping[str, GateDefinition]
    base: Base | None = None
    errors: tuple[ErrorDetail, ...] = ()
    """Errors in the candidate project file. `baseline_gates` still run."""


def check(arguments: Mapping[str, Any], limits: SizeLimits = UNLIMITED) -> CheckResult:
    """Return every gate's result or errors. Raise InvalidInput only if no gate can run."""
    request = CHECK_SCHEMA.load_request(arguments)
    request |= {field: list(request[field]) for field in ("names", "accept")}
    tree, candidates, baselines, base, file_errors = _load_project(request)
    names, accepted = _select_gate_names(request, {**baselines, **candidates}), request["accept"]
    removed_names = [name for name in names if name in accepted and name not in candidates]
    if file_errors:
        removed_names = []
    results: list[EvaluatedGate | InvalidGate] = []
    details = list(file_errors)
    for name in (name for name in names if name not in removed_names):
        gate = GateRunner(baselines.get(name), candidates.get(name), tree, limits, name in accepted)
        change = gate.describe_change() if base else None
        if change and file_errors:
            change["definition"] = "unreadable"
        results.append(gate.build_result(change))
        details += gate.candidate_errors
    if not results:
        problem = "No gate is left to run, and at least one is required."
        raise InvalidInput(ErrorDetail("no_gates", problem, "Keep one, or remove this check."))
    outcomes = {result["verdict"] for result in results} | ({"error"} if details else set())
    verdict = next(outcome for outcome in _OUTCOMES_BY_SEVERITY if outcome in outcomes)
    gate_errors = [
        error for result in results if result["verdict"] == "error" for error in result["errors"]
    ]
    return {
        "passed": verdict == "pass",
        "verdict": verdict,
        "gates": results,
        "base": base,
        "let_go": removed_names,
        "errors": [error for error in serialize_errors(details) if error not in gate_errors],
        "operation": "check",
        "request": request,
        "version": __version__,
    }


def list_definitions(config: Path, base: str | None) -> Iterator[GateDefinition]:
    """Yield the readable gates on disk and at `base`. Errors are left for `check` to report."""
    with suppress(InvalidInput):
        yield from require_gates(FileTree(config.parent), config.name).values()
    with suppress(InvalidInput):
        if base is not None:
            yield from _read_base_project(open_trees(base, config.parent)[0], config.name).values()


def require_gates(tree: FileTree, file_name: str) -> dict[str, GateDefinition]:
    """Return the gates of `file_name`. Raise InvalidInput if it is missing or has none."""
    if not tree.has_path(file_name):
        path = os.path.relpath(tree.directory / file_name)
        problem = f"There is no project file {format_value(path, 200)}."
        raise InvalidInput(
            ErrorDetail("no_project", problem, "Write one, or give {}.", SuggestedOption("config"))
        )
    if gates := read_project(tree, file_name):
        return gates
    problem = f"{format_value(file_name)} has no gates, and at least one is required."
    raise InvalidInput(ErrorDetail("no_gates", problem, "Add one under gates."))


def _read_base_project(base_tree: CommitTree, file_name: str) -> dict[str, GateDefinition]:
    """Return the gates of `file_name` or, if `base_tree` lacks it, of a moved project file."""
    if base_tree.has_path(file_name):
        return read_project(base_tree, file_name)
    moved = [
        (tree, name)
        for tree, name in base_tree.list_deleted_files()
        if name in (file_name, DEFAULT_CONFIG) or _is_project_file(tree, name)
    ]
    if len(moved) > 1:
        paths = [format_value(os.path.relpath(tree.directory / name), 200) for tree, name in moved]
        problem = f"The change moves or deletes several project files: {format_list(paths)}."
        remedy = "Move one project in each change."
        raise LocatedError(ErrorDetail("ambiguous_project", problem, remedy))
    return read_project(*moved[0]) if moved else {}


def _is_project_file(tree: CommitTree, file_name: str) -> bool:
    with suppress(InvalidInput):
        return file_name.endswith((".yaml", ".yml")) and bool(read_project(tree, file_name))
    return False


def _load_project(request: Mapping[str, Any]) -> _Project:
    config = Path(request["config"])
    if request["base"] is None:
        if request["accept"]:
            problem, option = "There is no change to accept.", SuggestedOption("base")
            raise InvalidInput(ErrorDetail("unused", problem, "Give {}.", option, path=("accept",)))
        disk_tree = FileTree(config.parent)
        return _Project(disk_tree, require_gates(disk_tree, config.name), {})
    base_tree, tree = open_trees(request["base"], config.parent)
    base = Base(revision=request["base"], commit=base_tree.commit)
    try:
        baselines = _read_base_project(base_tree, config.name)
    except LocatedError as error:
        baselines, candidates = {}, require_gates(tree, config.name)
        if not candidates.keys() <= set(request["accept"]):
            problem = "The base's project file cannot be read, so the change cannot be evaluated."
            remedy = "To fix it, give {} for every gate."
            detail = ErrorDetail("bad_base", problem, remedy, SuggestedOption("accept"))
            raise LocatedError([*error.details[:5], detail]) from None
    if not baselines:
        return _Project(tree, require_gates(tree, config.name), {}, base)
    try:
        candidates = read_project(tree, config.name) if tree.has_path(config.name) else {}
    except InvalidInput as error:
        return _Project(tree, {}, baselines, base, tuple(error.details))
    return _Project(tree, candidates, baselines, base)


def _select_gate_names(request: Mapping[str, Any], gates: Mapping[str, object]) -> list[str]:
    if details := [
        build_unknown_gate_error(name, gates, field)
        for field in ("names", "accept")
        for name in request[field]
        if name not in gates
    ]:
        raise InvalidInput(details)
    return [name for name in gates if name in (request["names"] or gates)]
