"""What evaluated code starts with: its dependencies, and only the variables that it was granted."""

import os
import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from app.core.encryption import keyed_digest
from app.core.errors import InvalidInput
from app.core.model_names import ModelName, Provider
from app.core.processes import Processes
from app.core.settings import settings
from app.core.text import digest, mask
from app.domain.evaluation.confinement import confinement
from app.domain.evaluation.copies import Copies
from app.domain.projects.sources import Source
from app.integrations.models import Models
from app.integrations.runners.one_off import failure_of
from app.integrations.runners.pipes import Command
from app.integrations.runners.pythons import loaned_venv, shell_python_serves, venv_in
from app.integrations.runners.sandbox import sandbox_prefix
from app.scanner.config import CONFIG_FILE, AgentConfig

_ALWAYS_PASSED = (
    "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
)  # fmt: skip
_MODEL_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL")
_INSTALLER_PREFIXES = (
    "PIP_",
    "UV_",
    "NPM_CONFIG_",
    "POETRY_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)
_LOCK_FILES = (
    "pyproject.toml", "uv.lock", "poetry.lock", "Pipfile.lock", "requirements.txt",
    "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock",
)  # fmt: skip


@dataclass(repr=False)
class Environment:
    source: Source
    config: AgentConfig
    granted: dict[str, str]
    models: Models
    processes: Processes
    # The user's PATH, and the packages that a Python on it must have to run this agent.
    path: str
    packages: list[str]
    # Their paths in the repository, whether git holds them or not.
    case_files: list[str]
    copies: Copies
    _variables: dict[str, str] = field(default_factory=dict)

    @property
    def secrets(self) -> list[str]:
        return [*self.granted.values(), *self.models.keys]

    @property
    def notes(self) -> list[str]:
        provided = _MODEL_VARIABLES if self.config.model else ()
        unset = [name for name in self.config.env if name not in (*self.granted, *provided)]
        return [f"{CONFIG_FILE} grants {', '.join(unset)}, which is not set."] if unset else []

    @property
    def fingerprint(self) -> str | None:
        """Stands for what shapes the agent's answers beside its commit, if anything does."""
        hosted = (
            self.config.model and ModelName.parse(self.config.model).provider is Provider.OPENAI
        )
        parts = [self.granted, self.copies.blobs, hosted and self.models.hosted.url]
        return keyed_digest(digest(parts)) if any(parts) else None

    def prepare(self) -> dict[str, str]:
        """Runs the setup and starts the agent's model, once. Returns the agent's variables."""
        self._variables = self._variables or self._make_variables()
        return self._variables

    def furnish(self, worktree: Path) -> None:
        """Adds what the agent needs and git does not hold."""
        self.prepare()
        self.copies.add_to(worktree, except_for=self.config.prompt_paths)
        for name in ("node_modules", ".venv"):
            if (self._dependencies / name).exists() and not os.path.lexists(worktree / name):
                (worktree / name).symlink_to(self._dependencies / name)

    def command(self, line: str, worktree: Path) -> Command:
        roots = [worktree, *([worktree / "src"] if (worktree / "src").is_dir() else [])]
        placed = {
            "PYTHONPATH": os.pathsep.join(map(str, roots)),
            # Keeps git from finding a repository that happens to hold Ratchet's home.
            "GIT_CEILING_DIRECTORIES": str(settings().home),
        }
        sandbox = self._sandbox(self.source.top_of(worktree))
        return Command(line, worktree, {**self.prepare(), **placed}, sandbox)

    def _sandbox(self, *writable: Path) -> list[str]:
        return sandbox_prefix(confinement(self.source, self.case_files, list(writable)))

    def _make_variables(self) -> dict[str, str]:
        variables = {**self._basics(), "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
        if environment := self._venv():
            variables["VIRTUAL_ENV"] = str(environment)
            variables["PATH"] = f"{environment / 'bin'}{os.pathsep}{self.path}"
            # Otherwise `uv run` would point the user's environment at a worktree.
            variables["UV_NO_SYNC"] = "1"
        if self.config.model:
            endpoint = self.models.endpoint(ModelName.parse(self.config.model))
            values = (endpoint.url, endpoint.sdk_key, endpoint.model)
            variables.update(zip(_MODEL_VARIABLES, values, strict=True))
        return variables

    def _basics(self) -> dict[str, str]:
        passed = {name: os.environ[name] for name in _ALWAYS_PASSED if name in os.environ}
        return {**passed, "PATH": self.path, **self.granted}

    def _venv(self) -> Path | None:
        if own := venv_in(self._dependencies):
            return own
        serves = shell_python_serves(
            self.config.run or "", self.path, self.packages, settings().home
        )
        return None if serves else loaned_venv()

    @cached_property
    def _dependencies(self) -> Path:
        """The folder that holds the virtual environment or node_modules, if any does."""
        if not self.config.setup or venv_in(self.source.folder):
            return self.source.folder
        locks = [repr(self.source.read(name)) for name in _LOCK_FILES]
        key = digest([str(self.source.project_id), self.config.setup, locks])[:16]
        target = settings().home / "environments" / key
        target.parent.mkdir(exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.with_suffix(".complete").exists():
                self._set_up(self.config.setup, target)
                target.with_suffix(".complete").touch()
        return target / self.source.base.prefix

    def _set_up(self, line: str, target: Path) -> None:
        shutil.rmtree(target, ignore_errors=True)
        folder = self.source.export(self.source.base.revision, target, without=self.case_files)
        installers = {
            name: value
            for name, value in os.environ.items()
            if name.upper().startswith(_INSTALLER_PREFIXES)
        }
        # Installers keep their caches and interpreters all over the user's home.
        sandbox = self._sandbox(target, Path.home())
        command = Command(line, folder, {**installers, **self._basics()}, sandbox)
        if failure := failure_of(command, self.processes):
            raise InvalidInput(
                f"The setup command `{line}` {mask(failure, self.secrets)}\n"
                f"Correct `setup` in {CONFIG_FILE}, or give the project a .venv."
            )
