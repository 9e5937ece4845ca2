"""What a sandboxed command may write, may only read and may not see, and the paths for that."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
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


class Access(StrEnum):
    """What a sandboxed command may do with a path."""

    # Writes succeed and vanish with the process. Read-only in a sandbox that cannot do that.
    THROWAWAY = "throwaway"
    READ = "read"
    WRITE = "write"
    HIDDEN = "hidden"
    # Hidden only by a sandbox that can make it look absent. Libraries such as python-dotenv fail
    # on a file that they see and cannot open.
    REMOVED = "removed"


@dataclass(frozen=True)
class Confinement:
    """A command's access to paths. The deepest rule applies, and all else is read-only."""

    # Holds the command's own HOME and TMPDIR, if it cannot write to the real ones.
    private: Path
    writable: Sequence[Path] = ()
    read_only: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    throwaway: Sequence[Path] = ()
    removed: Sequence[Path] = ()

    def rules(self) -> dict[Path, Access]:
        """Return the rules for the paths that exist now, outermost first, with links resolved."""
        rules: dict[Path, Access] = {}
        for access, paths in (
            (Access.REMOVED, self.removed),
            (Access.READ, self.read_only),
            (Access.THROWAWAY, self.throwaway),
            (Access.WRITE, [*self.writable, self.private]),
            (Access.HIDDEN, self.hidden),
        ):
            rules.update(dict.fromkeys(_existing(paths), access))
        return dict(sorted(rules.items(), key=lambda rule: len(rule[0].parts)))


@dataclass(frozen=True)
class Launcher:
    """How one sandbox applies a confinement."""

    # These go before the command.
    arguments: list[str]
    # The folders in which the command can then create files.
    open_folders: list[Path]


def _existing(paths: Iterable[Path]) -> list[Path]:
    # Unlike Path.exists, this does not raise for a folder that the account may not enter.
    found = [path.resolve() for path in paths if os.path.exists(path)]  # noqa: PTH110
    # An account without a home folder has / for one.
    return [path for path in found if path != path.parent]


def installed_paths() -> list[Path]:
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
    """Return the shell's start-up files and history."""
    return [Path.home() / name for name in _SHELL_FILES]


def login_files() -> list[Path]:
    """Return the user's credentials for git hosts and package registries."""
    return [Path.home() / name for name in _LOGINS]


def session_sockets() -> list[Path]:
    """Return the sockets of services that would run a command outside the sandbox."""
    session = Path(f"/run/user/{os.getuid()}")
    system = [Path("/run/systemd/private"), Path("/run/dbus")]
    return [session / "bus", session / "systemd", *system, Path(f"/tmp/tmux-{os.getuid()}")]


def docker_sockets() -> list[Path]:
    """Return the sockets of Docker and Podman."""
    return [Path(name).expanduser() for name in _DOCKER_SOCKETS]


def _store_sockets() -> Iterator[Path]:
    query = parse_qs(urlsplit(settings().database_url or "").query)
    for host in query.get("host", []):
        yield Path(host, f".s.PGSQL.{query.get('port', ['5432'])[0]}")
    queue = urlsplit(settings().redis_url or "")
    if queue.scheme in ("unix", "redis+socket"):
        yield Path(unquote(queue.path))
