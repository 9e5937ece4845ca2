"""What evaluated code may write, may only read, and may not see."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from app.core.settings import settings
from app.domain.projects import ProjectSource, private_folder
from app.integrations.sandbox import Confinement, places
from app.stack import last_state

_RATCHETS_KEY = re.compile(rb"\b(LOOP_KEY|RATCHET_(SECRET_KEY|DATABASE_URL|REDIS_URL))\s*=")


def confinement(
    source: ProjectSource,
    case_files: Sequence[Path],
    writable: Sequence[Path],
    uses_docker: bool = False,
) -> Confinement:
    """The first writable folder is the command's own, such as its worktree."""
    repository = source.top_of(source.folder)
    # Only `setup` may write to the user's home. It needs the logins for private dependencies.
    is_setup = Path.home() in writable
    env_files = _env_files(source)
    return Confinement(
        private=private_folder(writable[0]),
        writable=[*writable, *settings().sandbox_writable_paths],
        throwaway=places.shared_folders(),
        read_only=[repository, settings().home / "environments", *places.installation()],
        hidden=[
            *places.ratchets_secrets(),
            *([Path(sockets)] if (sockets := last_state().sockets) else []),
            *places.shell_files(),
            *places.session_sockets(),
            *([] if is_setup else places.logins()),
            *([] if uses_docker else places.docker_sockets()),
            # Landlock leaves the others readable, but an admin key would open the holdout.
            *filter(_sets_a_key_of_ratchets, env_files),
            *source.histories,
            *case_files,
        ],
        removed=env_files,
    )


def _env_files(source: ProjectSource) -> list[Path]:
    """Return the user's .env files. The agent's worktree has a copy of each granted one."""
    committed = {path.rpartition("/")[0] for path in source.paths}
    folders = {source.folder / name for name in committed if name.count("/") < 3}
    folders |= {source.folder, source.top_of(source.folder), Path.home()}
    names = (folder / name for folder in folders for name in (".env", ".env.local"))
    return list(filter(os.path.isfile, names))


def _sets_a_key_of_ratchets(file: Path) -> bool:
    try:
        return bool(_RATCHETS_KEY.search(file.read_bytes()))
    except OSError:
        return False
