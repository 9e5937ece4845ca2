"""Tells the harness, which measures the agent, from the application, which may be improved."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from app.config import AgentConfig
from app.domain.projects import ProjectSource
from app.domain.search.imports import ImportGraph
from app.scanner import Codebase
from app.syntax import language_of

OF_THE_SCORER = "imported only by the scorer"

_RUNS_A_FILE = re.compile(
    r"python[\d.]*|node|tsx|ts-node|bun|deno|(ba|z)?sh|pytest|unittest|run|exec|env|npx"
)
_STUB = re.compile(r"(^|[/_.-])(stub|mock|fake)s?([/_.-]|$)", re.IGNORECASE)
_NAMED_LIKE_A_HARNESS = re.compile(
    r"(^|[/_.-])(eval\w*|harness|runner|bench\w*|adapter|ratchet)([/_.-]|$)", re.IGNORECASE
)
_CALLS_A_MODEL = re.compile(
    r"completions\b|\b(messages|responses)\.(create|parse|stream)|generate_?[cC]ontent"
    r"|\b(generate|stream)(Text|Object)\b|\b(Agent|Chat[A-Z]\w+|a?completion)\("
)


@dataclass(frozen=True)
class Harness:
    # The files that no edit may touch, each with what it is.
    roles: dict[str, str]
    # The files that are both harness and application. Edits of these are reviewed.
    mixed: set[str]


def find_harness(
    source: ProjectSource, config: AgentConfig, owned_paths: Collection[str]
) -> Harness:
    with source.worktree(source.base.revision) as folder:
        codebase = Codebase(folder, source.name)
        graph = ImportGraph(codebase)
        runners = _runners(config, graph, codebase.paths)
        scorers = {*config.scorer_files, *scripts_in(config.score_command)}
        of_runner, of_scorer = graph.reached_from(runners), graph.reached_from(scorers)
        # Detection found the agent's definition, prompts and tools in these.
        known = {*config.prompt_paths, *(set(owned_paths) - set(config.owns))}
        stubs = {path for path in source.paths if _STUB.search(path) and path not in known}
        core = known | {path for path in of_runner - stubs if _is_core(path, graph, config)}
        # An owner who names a single file takes it for a part of the application.
        core |= {path for path in config.owns if not _NAMED_LIKE_A_HARNESS.search(path)} - stubs
        if config.callable:
            core |= {path for path in runners if not _NAMED_LIKE_A_HARNESS.search(path)}
        if core.isdisjoint(of_runner):
            core |= runners
        leading_to_it = {path for path in of_runner - runners if graph.reached_from([path]) & core}
        application = graph.reached_from(core | leading_to_it)
    roles = {
        **dict.fromkeys(of_scorer - application, OF_THE_SCORER),
        **dict.fromkeys(of_runner - application, "imported only by the runner"),
        **dict.fromkeys(runners - application, "the runner"),
        **dict.fromkeys(stubs, "a stub"),
    }
    # A callable is called by Ratchet's own runner, so its file is usually application alone.
    mixed = {path for path in runners if config.run or _NAMED_LIKE_A_HARNESS.search(path)}
    return Harness(roles, mixed - roles.keys())


def scripts_in(line: str | None) -> Iterator[str]:
    """Yield the files that a command may run. Not those that it reads, as in `ruff check a.py`."""
    for command in re.split(r"&&|\|\|?|;|\n", line or ""):
        try:
            words = shlex.split(command)
        except ValueError:
            words = command.split()
        is_run = True
        for word in words:
            if word.startswith("-") or "=" in word:
                continue
            if is_run:
                module = word.replace(".", "/")
                yield from (posixpath.normpath(word), f"{module}.py", f"{module}/__main__.py")
            is_run = bool(_RUNS_A_FILE.fullmatch(posixpath.basename(word)))


def _runners(config: AgentConfig, graph: ImportGraph, paths: set[str]) -> set[str]:
    """Return the files in which a run starts."""
    if config.callable:
        module = config.callable.rpartition(":")[0]
        return paths.intersection([posixpath.normpath(module), graph.file_of(module)])
    lines = [config.run or ""]
    if re.search(r"\b(npm|pnpm|yarn|make)\b", lines[0]):
        # Their scripts may start any file that speaks the protocol.
        return {path for path in paths if language_of(path) and _reads_cases(graph.text(path))}
    lines += [
        graph.text(path)
        for path in paths.intersection(scripts_in(lines[0]))
        if not language_of(path)
    ]
    named = {name for line in lines for name in scripts_in(line)}
    # After `cd`, or with src/ on the import path, a name is only the end of a path.
    endings = tuple(f"/{name}" for name in named if language_of(name))
    found = paths & named
    is_complete = any(map(language_of, found))
    return found if is_complete else found | {path for path in paths if path.endswith(endings)}


def _reads_cases(code: str) -> bool:
    return "stdin" in code and "output" in code


def _is_core(path: str, graph: ImportGraph, config: AgentConfig) -> bool:
    """Return whether the file loads a prompt or calls a model."""
    code = graph.text(path)
    prompts = (posixpath.basename(name) for name in config.prompt_paths if not language_of(name))
    return any(name in code for name in prompts) or bool(_CALLS_A_MODEL.search(code))
