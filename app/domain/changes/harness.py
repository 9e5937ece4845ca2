"""Finds the files that measure or judge an agent, which no change may touch."""

import posixpath
import re
import shlex
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from app.config import CONFIG_FILE, AgentConfig, parse_config
from app.core.errors import InvalidInput
from app.domain.projects import ProjectSource
from app.domain.regressions import CHECK_PREFIX
from app.scanner import Codebase, PythonImports, TypeScriptImports, is_test
from app.syntax import Language, language_of

_FROM = re.compile(r"^[ \t]*from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*|.*)", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*import[ \t]+([\w., \t]+)", re.MULTILINE)
_BY_NAME = re.compile(r"""import_module\(\s*["']([\w.]+)""")
_SPECIFIER = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)""")
OF_THE_SCORER = "imported only by the scorer"

_RUNS_A_FILE = re.compile(
    r"python[\d.]*|node|tsx|ts-node|bun|deno|(ba|z)?sh|pytest|unittest|run|exec|env|npx"
)
# The file that is run comes after the value of such an option.
_TAKES_A_VALUE = re.compile(
    r"-[WXrnp]|--(require|import|(experimental-)?loader|env-file|tsconfig|with[\w-]*|python"
    r"|project|directory|package|extra|group)"
)
_STUB = re.compile(r"(^|[/_.-])(stub|mock|fake)s?([/_.-]|$)", re.IGNORECASE)
_NAMED_LIKE_A_HARNESS = re.compile(
    r"(^|[/_.-])(eval\w*|harness|runner|bench\w*|adapter|ratchet)([/_.-]|$)", re.IGNORECASE
)
_CALLS_A_MODEL = re.compile(
    r"completions\b|\b(messages|responses)\.(create|parse|stream)|generate_?[cC]ontent"
    r"|\b(generate|stream)(Text|Object)\b|\b(Agent|Chat[A-Z]\w+|a?completion)\("
)
SCORER_ROLE = "part of the scorer"
_SCRIPT = r"\.[cm]?[jt]sx?"
_TESTS = re.compile(
    rf"(.*/)?((spec|__snapshots__|__fixtures__)/.*|tests?(\.py|{_SCRIPT})"
    rf"|(test[-_][^/]*|[^/]*[-_]test){_SCRIPT})"
)
_SETTINGS = re.compile(
    r"\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|setup\.(cfg|py)|pyproject\.toml|(gnu)?makefile"
    r"|(site|user)customize\.py|.*\.pth|\.?(ruff\.toml|mypy\.ini)|\.flake8|\.coveragerc"
    r"|package(-lock)?\.json|.*\.lock|pnpm-lock\.yaml|requirements.*\.txt|tsconfig.*\.json"
    r"|(jest|vitest|vite|ava|playwright|babel|eslint)\.(config|setup|workspace)\..*|setuptests\..*"
    r"|\.(mocharc|npmrc|babelrc|eslintrc|env|git).*"
)
_OWN = re.compile(rf"{re.escape(CONFIG_FILE)}|\.ratchet|ratchet_runner\..*|{CHECK_PREFIX}.*")
_DEPENDENCIES = {"node_modules", ".venv", "venv", "__pycache__", ".github"}
_TEST_TOOLS = {"pytest", "_pytest", "pluggy"}


class ImportGraph:
    """Which of a project's files import which."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._python, self._typescript = PythonImports(codebase), TypeScriptImports(codebase)
        self._imports: dict[str, set[str]] = {}

    def text(self, path: str) -> str:
        """Return a file's text, which is empty if there is no such file."""
        return (self._codebase.read(path) or b"").decode(errors="replace")

    def reached_from(self, paths: Iterable[str]) -> set[str]:
        """Return those of the files that exist, and all that they import, directly or not."""
        reached = self._codebase.paths.intersection(paths)
        waiting = list(reached)
        while waiting:
            if (path := waiting.pop()) not in self._imports:
                self._imports[path] = self._codebase.paths.intersection(self._found_in(path))
            waiting += self._imports[path] - reached
            reached |= self._imports[path]
        return reached

    def file_of(self, module: str) -> str | None:
        """Return the file of a Python module that is imported from the project's folder."""
        return self._python.find(module, "")

    def _found_in(self, path: str) -> Iterator[str | None]:
        if language_of(path) is Language.TYPESCRIPT:
            names = _SPECIFIER.findall(self.text(path))
            yield from (self._typescript.find(name, path) for name in names)
        elif language_of(path) is Language.PYTHON:
            yield from (self._python.find(name, path) for name in _modules(self.text(path)))
            yield from (str(folder / "__init__.py") for folder in PurePosixPath(path).parents)


def _modules(code: str) -> Iterator[str]:
    yield from _BY_NAME.findall(code)
    for names in _IMPORT.findall(code):
        yield from re.findall(r"[\w.]+", names)
    for package, names in _FROM.findall(code):
        yield package
        # Each imported name may be a module of that package.
        start = package if package.endswith(".") else f"{package}."
        yield from (start + name for name in re.findall(r"\w+", names))


@dataclass(frozen=True)
class Harness:
    """The files that run and score an agent, as opposed to its application."""

    # The files that no edit may touch, each with what it is.
    roles: dict[str, str]
    # The files that are both harness and application. Edits of these are reviewed.
    mixed: set[str]


def find_harness(
    source: ProjectSource, config: AgentConfig, owned_paths: Collection[str]
) -> Harness:
    """Return an agent's harness, found by following the imports of its runner and scorer."""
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
            words = [word.strip("\"'") for word in command.split()]
        is_run = True
        for before, word in pairwise(["", *words]):
            if is_run and before in ("-c", "-lc", "-ec") and " " in word:
                yield from scripts_in(word)
            if word.startswith("-") or "=" in word:
                continue
            if is_run:
                module = word.replace(".", "/")
                yield from (posixpath.normpath(word), f"{module}.py", f"{module}/__main__.py")
            if not (is_run and _TAKES_A_VALUE.fullmatch(before)):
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


class ProtectedFiles:
    """The files by which a change is judged. No edit may touch them, whoever owns them."""

    def __init__(
        self, source: ProjectSource, config: AgentConfig, case_files: Iterable[str]
    ) -> None:
        prefix = source.base.prefix
        # Paths in the repository. Another agent's cases are as sealed as this one's.
        self.hidden = sorted({*case_files, *(prefix + name for name in _declared_cases(source))})
        self.case_files = [name[len(prefix) :] for name in self.hidden if name.startswith(prefix)]
        self._existing = set(source.paths)
        # A check such as `python agent.py --self-test` runs the very file that is to change.
        own = {*scripts_in(config.run), *config.prompt_paths}
        checks = {script for line in config.checks for script in scripts_in(line)} - own
        named = {
            "a case file": [*self.case_files, *filter(None, [config.cases])],
            SCORER_ROLE: [*config.scorer_files, *scripts_in(config.score_command)],
            "one of the project's checks": checks,
            "part of the setup": scripts_in(config.setup),
        }
        self._named = {path.casefold(): role for role, paths in named.items() for path in paths}

    def role_of(self, path: str) -> str | None:
        """Return why a path is protected, if it is. Upper and lower case count alike."""
        folded = path.casefold()
        parts = folded.split("/")
        if role := self._named.get(folded):
            return role
        if parts[-1].startswith(CHECK_PREFIX):
            return "a regression check"
        if any(map(_OWN.fullmatch, parts)):
            return "part of the evaluator"
        if is_test(folded) or _TESTS.fullmatch(folded):
            return "a test"
        if _SETTINGS.fullmatch(parts[-1]) or _DEPENDENCIES.intersection(parts[:-1]):
            return "part of the set-up of tests and dependencies"
        if path not in self._existing and self._hides_a_library(folded):
            return "a name that would hide one of Python's own modules, or pytest"
        return None

    def _hides_a_library(self, path: str) -> bool:
        module = re.fullmatch(r"(?:src/)?(\w+)(?:/__init__)?\.py", path)
        return bool(module and module[1] in {*sys.stdlib_module_names, *_TEST_TOOLS})


def _declared_cases(source: ProjectSource) -> list[str]:
    with suppress(InvalidInput):
        configs = parse_config(source.read(CONFIG_FILE) or b"").values()
        return [config.cases for config in configs if config.cases]
    return []
