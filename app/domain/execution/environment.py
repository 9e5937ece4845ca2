"""What evaluated code starts with: its dependencies, and only the variables that it was granted."""

import os
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from app.config import CONFIG_FILE, AgentConfig
from app.core.encryption import keyed_digest
from app.core.errors import InvalidInput
from app.core.model_names import ModelName, ModelProvider
from app.core.processes import Processes
from app.core.settings import settings
from app.core.text import digest, mask
from app.domain.execution.dependencies import Dependencies, Installed
from app.domain.execution.gateway.server import Gateway, GatewayRoute
from app.domain.execution.grants import (
    TRACING_OFF,
    Copies,
    is_barred_from_files,
    passed_variables,
    proxy_passwords,
    with_loopback_exempt,
    write_files,
)
from app.domain.execution.installation import Installation, InstallationFailed, installer_variables
from app.domain.execution.run_service import AgentIdentity, serve
from app.domain.execution.sandboxing import confinement
from app.domain.projects import ProjectSource
from app.domain.secrets import names_in, secret_values, values_in, with_values
from app.domain.tasks import LeaseLost
from app.integrations.brains import Endpoint, model_variables
from app.integrations.manifests import joined
from app.integrations.models import Models
from app.integrations.runners import Command, LoopbackServer, failure_of
from app.integrations.sandbox import Confinement
from app.slots import Slot, full_text, split_address

_NOT_RUN = "The application was not run, only its prompt."
_REPLAYED = "The application was not run, only a replay of its recorded model requests."
_REPLAY = (
    "The application was not run: Ratchet sent its recorded requests to {model}, and answered tool "
    "calls from the recording. Its code, and models that it calls on the side, were not measured."
)
_PROMPT_ONLY = (
    "The application was not run: Ratchet sent the prompt to {model} itself. Tools, retrieval and "
    f"the code around the prompt were not measured. For those, add `run` or `callable` to "
    f"{CONFIG_FILE}."
)


def prefaced(verdict: str, words: str) -> str:
    """Return a verdict with words put first, or second if it says that no application was run."""
    caveat = next((f"{it} " for it in (_NOT_RUN, _REPLAYED) if verdict.startswith(it)), "")
    return f"{caveat}{words} {verdict.removeprefix(caveat)}"


@dataclass(repr=False)
class Environment:
    """Gives an agent's commands their worktree, dependencies, variables, sandbox and gateway."""

    source: ProjectSource
    config: AgentConfig
    # The variables under `env`, and those of the .env files under `copy`.
    granted: dict[str, str]
    models: Models
    processes: Processes
    gateway: Gateway
    # The user's PATH.
    path: str
    dependencies: Dependencies
    # Their paths in the repository, whether git holds them or not.
    case_files: list[str]
    # Other files that hold some holdout inputs. Only editors go without them.
    quoting_files: list[str]
    # The case files, their copies and their git histories, anywhere on this machine.
    case_copies: list[Path]
    copies: Copies
    agent: AgentIdentity
    # Ratchet's own, such as a drafted runner. They join each worktree.
    files: Mapping[str, str]
    _variables: dict[str, str] = field(default_factory=dict)
    _servers: dict[Path, LoopbackServer] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)
    _is_closed: bool = False

    @property
    def secrets(self) -> list[str]:
        """The values to mask in all that the agent or its checks print."""
        return [*self._granted_secrets, *self.models.keys, *self.gateway.seen_keys]

    @cached_property
    def _granted_secrets(self) -> list[str]:
        # A file's value stays secret where another file or the shell replaces it.
        files = [values_in(text, {}) for text in self.copies.env_files.values()]
        values = secret_values(self.granted, are_granted=True)
        values += [value for each in files for value in secret_values(each)]
        return list(dict.fromkeys([*values, *proxy_passwords()]))

    @property
    def notes(self) -> list[str]:
        """Notes for the task's result on what the agent did not get, or what was not run."""
        if self.config.is_prompt_only:
            note = _REPLAY if self.config.replay else _PROMPT_ONLY
            return [note.format(model=self.config.model)] if self.config.model else []
        model = self.config.model and ModelName.parse(self.config.model)
        provided = model_variables(Endpoint("", "", None, model.provider)) if model else {}
        unset = [name for name in self.config.env if name not in (*self.granted, *provided)]
        return [f"{name} is not set, so the agent did not get it." for name in unset]

    @property
    def fingerprint(self) -> str | None:
        """A hash of what shapes the agent's answers beside its commit, if anything does."""
        url = self.has_hosted_model and self.model_url
        named = {name: value for name, value in self.granted.items() if name in self.config.env}
        parts = [named, self.copies.blobs, url, self.agent.prompt]
        return keyed_digest(digest(parts)) if any(parts) else None

    @property
    def model_url(self) -> str | None:
        """The URL that was given for the agent's `model`."""
        name = self.config.model
        return self.models.hosted.url_of(ModelName.parse(name)) if name else None

    @property
    def has_hosted_model(self) -> bool:
        """Whether `model` names one that Ratchet does not run itself."""
        name = self.config.model
        return name is not None and ModelName.parse(name).provider is not ModelProvider.LOCAL

    @property
    def endpoint(self) -> Endpoint | None:
        """The model that Ratchet gives the agent, if `model` names one."""
        name = self.config.model
        find = self.models.endpoint if self.config.is_prompt_only else self.models.served_endpoint
        return find(ModelName.parse(name)) if name else None

    @property
    def python(self) -> str:
        """The name of Python on the agent's PATH."""
        return "python" if shutil.which("python", path=self.prepare()["PATH"]) else "python3"

    def qualified(self, verdict: str) -> str:
        """Return the verdict, which first says so if the application was not run."""
        first = _REPLAYED if self.config.replay else _NOT_RUN
        is_due = self.config.is_prompt_only and not verdict.startswith(first)
        return f"{first} {verdict}" if is_due else verdict

    def prepare(self) -> dict[str, str]:
        """Run the setup and start the agent's model, once. Return the agent's variables."""
        with self._lock:
            self._variables = self._variables or self._make_variables()
            return self._variables

    @contextmanager
    def worktree(
        self, revision: str, files: Mapping[str, str | bytes] | None = None
    ) -> Iterator[Path]:
        """Give a folder in which a revision can run: without case files, and with `files` added."""
        with self.source.worktree(revision, self.case_files) as folder:
            self.prepare()
            self.copies.add_to(folder, except_for=self.source.paths)
            self._write_env_files(folder)
            self._installed.link_into(folder)
            write_files(folder, {**self.files, **(files or {})})
            try:
                yield folder
            finally:
                if server := self._servers.pop(folder, None):
                    server.close()

    def command(self, line: str, worktree: Path, prompt: str | None = None) -> Command:
        """Return a sandboxed command in a worktree.

        `prompt` is served in place of the agent's own.
        """
        variables, roots = self.prepare(), self._installed.import_roots(worktree)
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
        return Command(line, worktree, {**variables, **placed}, sandbox)

    def connect(self, command: Command) -> AbstractContextManager[GatewayRoute]:
        """Give a program its address on the gateway, and the model that Ratchet serves it."""
        return self.gateway.connect(command, self.endpoint)

    @contextmanager
    def metered(self, command: Command, holds_tools: bool = True) -> Iterator[Command]:
        """Give the command to run once, with its model requests charged to the task."""
        with self.connect(command) as route:
            recording = route.record(holds_tools=holds_tools)
            yield route.command
            recording.finish()

    def require_open(self) -> None:
        """Raise LeaseLost once closed.

        Closing kills runs, so their endings must not be recorded.
        """
        if self._is_closed:
            raise LeaseLost

    def close(self) -> None:
        """Stop the gateway and the agent's other servers."""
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
        """Return the prompt to serve: the first slot's, unless the registry's is no copy of it."""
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
        variables["PATH"] = os.pathsep.join([*map(str, self._installed.programs), self.path])
        if venv := self._installed.venv:
            variables["VIRTUAL_ENV"] = str(venv)
            # Otherwise `uv run` would point the user's environment at a worktree.
            variables["UV_NO_SYNC"] = "1"
        if modules := self._installed.lent_modules:
            variables["NODE_PATH"] = str(modules)
        # Starts a local model, on a thread that outlives the cases.
        _ = self.endpoint
        return variables

    def _basics(self) -> dict[str, str]:
        return with_loopback_exempt({**passed_variables(), "PATH": self.path, **self.granted})

    def _write_env_files(self, worktree: Path) -> None:
        """Write the .env files without what Ratchet sets, which they could override."""
        for name, text in self.copies.env_files.items():
            barred = dict.fromkeys(filter(is_barred_from_files, names_in(text)))
            served = dict.fromkeys(model_variables(self.endpoint) if self.endpoint else ())
            path = joined(self.dependencies.layout.project, name)
            rewritten = with_values(text, {**barred, **served, **TRACING_OFF})
            write_files(self.source.top_of(worktree), {path: rewritten})

    @cached_property
    def _installed(self) -> Installed:
        return self.dependencies.install(self._install)

    def _install(self, installation: Installation, target: Path, needs_project: bool) -> None:
        target.mkdir(exist_ok=True)
        if needs_project:
            self.source.export(self.source.base.revision, target, without=self.case_files)
        write_files(target, installation.files)
        # Installers keep their caches and interpreters all over the user's home.
        sandbox = self._sandbox(target, Path.home())
        variables = {**installer_variables(), **self._basics()}
        variables["PATH"] = os.pathsep.join([self.path, *map(str, self.dependencies.node_folders)])
        command = Command(installation.line, target / installation.folder, variables, sandbox)
        if failure := failure_of(command, self.processes):
            what, advice = "Installing the dependencies", "Install them in the project yourself."
            if installation.line == self.config.setup:
                what = f"The setup command `{installation.line}`"
                advice = f"Correct `setup` in {CONFIG_FILE}, or give the project a .venv."
            raise InstallationFailed(f"{what} {mask(failure, self.secrets)}\n{advice}")
