"""The files by which a change is judged. No edit may touch them, whoever owns them."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress

from app.config import CONFIG_FILE, AgentConfig, parse_config
from app.core.errors import InvalidInput
from app.domain.projects import ProjectSource
from app.domain.regressions import CHECK_PREFIX
from app.domain.search.harness import scripts_in
from app.scanner import is_test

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


class Protected:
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
        """Case is ignored, as some file systems do."""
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
