"""The paths that every confinement is made of, whatever the project."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from platformdirs import user_data_path

from app.core.account import ROOT_STORAGE
from app.core.settings import settings

_PACKAGES = Path(__file__).parents[3]
# A shell's start-up files and history hold the keys that were exported in it.
_SHELL_FILES = (
    ".bashrc", ".bash_profile", ".bash_login", ".bash_history", ".profile", ".envrc",
    ".zshrc", ".zshenv", ".zprofile", ".zsh_history", ".config/fish", ".local/share/fish",
)  # fmt: skip
_LOGINS = (".ssh", ".gnupg", ".git-credentials", ".config/gh", ".pypirc")
_DOCKER_SOCKETS = (
    "/var/run/docker.sock", "/run/podman", "~/.docker/run", "~/.docker/desktop",
    f"/run/user/{os.getuid()}/docker.sock", f"/run/user/{os.getuid()}/podman",
)  # fmt: skip


def installation() -> list[Path]:
    """Return Ratchet's code and programs, which evaluated code may read and never change."""
    return [Path(sys.prefix), Path(sys.base_prefix), _PACKAGES, settings().cache]


def shared_folders() -> list[Path]:
    """Return the folders that applications expect to write to, and that all runs would share."""
    return [Path.home(), Path("/tmp"), Path("/var/tmp"), Path(tempfile.gettempdir())]


def ratchets_secrets() -> list[Path]:
    """Return the paths of Ratchet's keys, database and queue."""
    homes = [settings().home, user_data_path("ratchet"), ROOT_STORAGE / "homes"]
    return [*homes, _PACKAGES / ".env", *_store_sockets()]


def shell_files() -> list[Path]:
    return [Path.home() / name for name in _SHELL_FILES]


def logins() -> list[Path]:
    return [Path.home() / name for name in _LOGINS]


def session_sockets() -> list[Path]:
    """Return the sockets of services that would run a command outside the sandbox."""
    session = Path(f"/run/user/{os.getuid()}")
    system = [Path("/run/systemd/private"), Path("/run/dbus")]
    return [session / "bus", session / "systemd", *system, Path(f"/tmp/tmux-{os.getuid()}")]


def docker_sockets() -> list[Path]:
    return [Path(name).expanduser() for name in _DOCKER_SOCKETS]


def _store_sockets() -> Iterator[Path]:
    query = parse_qs(urlsplit(settings().database_url or "").query)
    for host in query.get("host", []):
        yield Path(host, f".s.PGSQL.{query.get('port', ['5432'])[0]}")
    queue = urlsplit(settings().redis_url or "")
    if queue.scheme in ("unix", "redis+socket"):
        yield Path(unquote(queue.path))
