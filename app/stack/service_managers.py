"""Registers a home with the user's service manager: systemd on Linux, launchd on macOS."""

import os
import plistlib
import shutil
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from platformdirs import user_config_path, user_data_path

from app.core.errors import Unavailable
from app.core.processes import python_module
from app.core.settings import settings
from app.core.text import digest

_COMMAND = python_module("app.stack.boot")
_RESTART_SECONDS = 10
_STOP_SECONDS = 90


class ServiceManager(ABC):
    """A program that starts Ratchet at boot or login, and again after a crash."""

    program: str

    @property
    @abstractmethod
    def file(self) -> Path:
        """Where this home's definition lies."""

    @abstractmethod
    def _definition(self) -> bytes: ...

    @abstractmethod
    def _register(self, start_now: bool) -> None: ...

    @abstractmethod
    def _unregister(self) -> None: ...

    def install(self, start_now: bool) -> None:
        """Write the definition and register it. A new one that is refused is taken away again."""
        is_new = not self.file.exists()
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(self._definition())
        try:
            self._register(start_now)
        except Unavailable:
            if is_new:
                self.file.unlink()
            raise

    def remove(self) -> bool:
        """Stop what the manager started, and delete the definition. Tell whether there was one."""
        if not self.file.exists():
            return False
        self._unregister()
        return True

    def _call(self, *arguments: str, check: bool = True) -> bool:
        command = [self.program, *arguments]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode and check:
            said = (finished.stderr or finished.stdout).strip()
            raise Unavailable(f"`{' '.join(command)}` failed: {said}")
        return finished.returncode == 0


class Systemd(ServiceManager):
    """A unit of the user's own systemd instance."""

    program = "systemctl"

    @property
    def file(self) -> Path:
        """The unit file."""
        return user_config_path("systemd") / "user" / f"{_name()}.service"

    def _definition(self) -> bytes:
        lines = [
            "[Unit]",
            "Description=Ratchet",
            "",
            "[Service]",
            # The colon keeps a $ in a path from being read as a variable.
            f"ExecStart={' '.join(map(_quoted, [f':{_COMMAND[0]}', *_COMMAND[1:]]))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in _variables().items()),
            "Restart=on-failure",
            f"RestartSec={_RESTART_SECONDS}",
            # Only the supervisor is signalled, so that Postgres stops after the workers.
            "KillMode=mixed",
            f"TimeoutStopSec={_STOP_SECONDS}",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("".join(f"{line}\n" for line in lines))

    def _register(self, start_now: bool) -> None:
        self._call("--user", "daemon-reload")
        self._call("--user", "enable", *(["--now"] if start_now else []), self.file.name)

    def _unregister(self) -> None:
        self._call("--user", "disable", "--now", self.file.name)
        self.file.unlink()
        self._call("--user", "daemon-reload")


class Launchd(ServiceManager):
    """A launch agent of the user."""

    program = "launchctl"

    @property
    def file(self) -> Path:
        """The property list."""
        return Path.home() / "Library" / "LaunchAgents" / f"{_name()}.plist"

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{_name()}"

    def _definition(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": _name(),
                "ProgramArguments": _COMMAND,
                "EnvironmentVariables": _variables(),
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": _RESTART_SECONDS,
                "ExitTimeOut": _STOP_SECONDS,
            }
        )

    def _register(self, start_now: bool) -> None:
        if self._is_loaded():
            if not start_now:
                return
            self._call("bootout", self._target)
        self._call("bootstrap", self._domain, str(self.file))

    def _unregister(self) -> None:
        if self._is_loaded():
            self._call("bootout", self._target)
        self.file.unlink()

    def _is_loaded(self) -> bool:
        return self._call("print", self._target, check=False)


def service_manager() -> ServiceManager:
    """Return the manager whose program is on PATH."""
    for manager in (Launchd(), Systemd()):
        if shutil.which(manager.program):
            return manager
    raise Unavailable(
        "This machine has neither systemctl nor launchctl. Have its own service manager run "
        "`ratchet up --foreground`."
    )


def _name() -> str:
    """Each home has a service of its own."""
    home = settings().home
    is_default = home == user_data_path("ratchet").resolve()
    return "ratchet" if is_default else f"ratchet-{digest(str(home))[:8]}"


def _variables() -> dict[str, str]:
    """Other accounts may read a definition, so the settings stay encrypted in the home."""
    return {
        "RATCHET_HOME": str(settings().home),
        "RATCHET_CACHE": str(settings().cache),
        # A manager's own PATH lacks uv, Node and the like.
        "PATH": os.environ.get("PATH", os.defpath),
    }


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r"}
    return f'"{word.translate(str.maketrans(escapes))}"'
