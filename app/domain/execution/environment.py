"""What evaluated code starts with: its dependencies, and only the variables that it was granted."""

import os
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from app.core.encryption import keyed_digest
from app.core.errors import InvalidInput
from app.core.model_names import ModelName, Provider
from app.core.processes import Processes
from app.core.settings import settings
from app.core.text import digest, mask
from app.core.variables import from_environment
from app.domain.execution.confinement import confinement
from app.domain.execution.copies import Copies, write_files
from app.domain.execution.dependencies import installer_variables, set_up_once
from app.domain.execution.gateway.server import Channel, Gateway
from app.domain.execution.run_service import Identity, serve
from app.domain.projects.sources import Source
from app.domain.tasks.lease import LeaseLost
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.served import model_variables
from app.integrations.models import Models
from app.integrations.runners.loopback import LoopbackServer
from app.integrations.runners.one_off import failure_of
from app.integrations.runners.pipes import Command
from app.integrations.runners.pythons import loaned_venv, shell_python_serves, venv_in
from app.integrations.runners.tracing_switches import TRACING_OFF
from app.integrations.sandbox.confinement import Confinement
from app.scanner.config import CONFIG_FILE, AgentConfig
from app.scanner.slots.address import split_address
from app.scanner.slots.prompt import full_text
from app.scanner.slots.slot import Slot

_ALWAYS_PASSED = (
    "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
)  # fmt: skip
_PROMPT_ONLY = (
    "The application was not run: Ratchet sent the prompt to {model} itself. Tools, retrieval and "
    f"the code around the prompt were not measured. For those, add `run` or `callable` to "
    f"{CONFIG_FILE}."
)


@dataclass(repr=False)
class Environment:
    source: Source
    config: AgentConfig
    granted: dict[str, str]
    models: Models
    processes: Processes
    gateway: Gateway
    # The user's PATH, and the packages that a Python on it must have to run this agent.
    path: str
    packages: list[str]
    # Their paths in the repository, whether git holds them or not.
    case_files: list[str]
    # Other files that hold some holdout inputs. Only editors go without them.
    quoting_files: list[str]
    # The case files, their copies and their git histories, anywhere on this machine.
    case_copies: list[Path]
    copies: Copies
    agent: Identity
    # Ratchet's own, such as a drafted runner. They join each worktree.
    files: Mapping[str, str]
    _variables: dict[str, str] = field(default_factory=dict)
    _servers: dict[Path, LoopbackServer] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)
    _is_closed: bool = False

    @property
    def secrets(self) -> list[str]:
        return [*self.granted.values(), *self.models.keys, *self.gateway.seen_keys]

    @property
    def notes(self) -> list[str]:
        if self.config.is_prompt_only:
            return [_PROMPT_ONLY.format(model=self.config.model)] if self.config.model else []
        model = self.config.model and ModelName.parse(self.config.model)
        provided = model_variables(Endpoint("", "", None, model.provider)) if model else {}
        unset = [name for name in self.config.env if name not in (*self.granted, *provided)]
        return [f"{CONFIG_FILE} grants {', '.join(unset)}, which is not set."] if unset else []

    @property
    def fingerprint(self) -> str | None:
        """Stands for what shapes the agent's answers beside its commit, if anything does."""
        url = self.has_hosted_model and self.models.hosted.url
        parts = [self.granted, self.copies.blobs, url, self.agent.prompt]
        return keyed_digest(digest(parts)) if any(parts) else None

    @property
    def has_hosted_model(self) -> bool:
        name = self.config.model
        return name is not None and ModelName.parse(name).provider is not Provider.LOCAL

    @property
    def endpoint(self) -> Endpoint | None:
        name = self.config.model
        return self.models.endpoint(ModelName.parse(name)) if name else None

    @property
    def python(self) -> str:
        """The name under which the agent's PATH has it."""
        return "python" if shutil.which("python", path=self.prepare()["PATH"]) else "python3"

    def prepare(self) -> dict[str, str]:
        """Runs the setup and starts the agent's model, once. Returns the agent's variables."""
        with self._lock:
            self._variables = self._variables or self._make_variables()
            return self._variables

    @contextmanager
    def worktree(
        self, revision: str, files: Mapping[str, str | bytes] | None = None
    ) -> Iterator[Path]:
        """Without case files, furnished, and with these files on top."""
        with self.source.worktree(revision, self.case_files) as folder:
            self.furnish(folder)
            write_files(folder, files or {})
            try:
                yield folder
            finally:
                if server := self._servers.pop(folder, None):
                    server.close()

    def furnish(self, worktree: Path) -> None:
        """Adds what the agent needs and git does not hold."""
        self.prepare()
        self.copies.add_to(worktree, except_for=self.source.paths)
        for name in ("node_modules", ".venv"):
            if (self._dependencies / name).exists() and not os.path.lexists(worktree / name):
                (worktree / name).symlink_to(self._dependencies / name)
        write_files(worktree, self.files)

    def command(self, line: str, worktree: Path, prompt: str | None = None) -> Command:
        """`prompt` is served in place of the one that the worktree or the registry has."""
        roots = [worktree, *([worktree / "src"] if (worktree / "src").is_dir() else [])]
        server = self._server_for(worktree, prompt)
        placed = {
            "PYTHONPATH": os.pathsep.join(map(str, roots)),
            # Keeps git from finding a repository that happens to hold Ratchet's home.
            "GIT_CEILING_DIRECTORIES": str(settings().home),
            "RATCHET_URL": server.url,
            "RATCHET_KEY": server.key,
            "RATCHET_AGENT": self.agent.slug,
            "RATCHET_AGENT_ID": self.agent.id,
        }
        sandbox = self._sandbox(self.source.top_of(worktree))
        return Command(line, worktree, {**self.prepare(), **placed}, sandbox)

    def connect(self, command: Command) -> AbstractContextManager[Channel]:
        """Give a program its address on the gateway, and the model that Ratchet serves it."""
        return self.gateway.connect(command, self.endpoint)

    @contextmanager
    def metered(self, command: Command) -> Iterator[Command]:
        """Give the command to run once, with its model requests charged to the task."""
        with self.connect(command) as channel:
            recording = channel.record()
            yield channel.command
            recording.finish()

    def require_open(self) -> None:
        """Closing kills what still runs, so how that ended must not be recorded."""
        if self._is_closed:
            raise LeaseLost

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self.gateway.close()
            while self._servers:
                self._servers.popitem()[1].close()

    def _server_for(self, worktree: Path, prompt: str | None) -> LoopbackServer:
        with self._lock:
            for gone in [folder for folder in list(self._servers) if not folder.exists()]:
                if server := self._servers.pop(gone, None):
                    server.close()
            if worktree not in self._servers:
                text = self._prompt_in(worktree) if prompt is None else prompt
                self._servers[worktree] = LoopbackServer(partial(serve, self.agent, text))
            return self._servers[worktree]

    def _prompt_in(self, worktree: Path) -> str | None:
        """The first slot's, unless the registry holds a prompt that is no copy of that slot."""
        registered = self.agent.prompt
        for address in self.config.prompts[:1]:
            path = split_address(address)[0]
            with suppress(InvalidInput, OSError):
                was = full_text(Slot(address, self.source.read(path) or b"").plain)
                now = full_text(Slot(address, (worktree / path).read_bytes()).plain)
                if registered is None or (now != was and registered.strip() == was.strip()):
                    return now
        return registered

    def _sandbox(self, *writable: Path) -> Confinement:
        lines = [self.config.run, self.config.setup, self.config.score_command, *self.config.checks]
        uses_docker = "DOCKER_HOST" in self.granted or any("docker" in (x or "") for x in lines)
        return confinement(self.source, self.case_copies, writable, uses_docker)

    def _make_variables(self) -> dict[str, str]:
        variables = {**self._basics(), **TRACING_OFF, "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
        if any(name.upper().endswith("_PROXY") for name in self.granted):
            direct = variables.get("NO_PROXY") or variables.get("no_proxy") or "localhost"
            variables["NO_PROXY"] = variables["no_proxy"] = f"{direct},127.0.0.1"
        if environment := self._venv():
            variables["VIRTUAL_ENV"] = str(environment)
            variables["PATH"] = f"{environment / 'bin'}{os.pathsep}{self.path}"
            # Otherwise `uv run` would point the user's environment at a worktree.
            variables["UV_NO_SYNC"] = "1"
        # Starts a local model, on a thread that outlives the cases.
        _ = self.endpoint
        return variables

    def _basics(self) -> dict[str, str]:
        passed = from_environment(_ALWAYS_PASSED)
        return {**passed, "PATH": self.path, **self.granted}

    def _venv(self) -> Path | None:
        if own := venv_in(self._dependencies):
            return own
        line = self.config.run or ("" if shutil.which("python", path=self.path) else "python3")
        serves = shell_python_serves(line, self.path, self.packages, settings().home)
        return None if serves else loaned_venv()

    @cached_property
    def _dependencies(self) -> Path:
        """The folder that holds the virtual environment or node_modules, if any does."""
        if not self.config.setup or venv_in(self.source.folder):
            return self.source.folder
        return set_up_once(self.source, self.config.setup, self._set_up)

    def _set_up(self, line: str, target: Path) -> None:
        folder = self.source.export(self.source.base.revision, target, without=self.case_files)
        # Installers keep their caches and interpreters all over the user's home.
        sandbox = self._sandbox(target, Path.home())
        command = Command(line, folder, {**installer_variables(), **self._basics()}, sandbox)
        if failure := failure_of(command, self.processes):
            raise InvalidInput(
                f"The setup command `{line}` {mask(failure, self.secrets)}\n"
                f"Correct `setup` in {CONFIG_FILE}, or give the project a .venv."
            )
