"""The sandbox's rules for evaluated code, and what a task asks where there is no sandbox."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from app.core.settings import settings
from app.domain.projects import ProjectSource, private_folder
from app.domain.tasks import Question, TaskRun
from app.integrations.sandbox import (
    Confinement,
    chosen_sandbox,
    docker_sockets,
    installed_paths,
    login_files,
    ratchets_secrets,
    session_sockets,
    shared_folders,
    shell_files,
)
from app.stack import last_state

_RATCHETS_KEY = re.compile(rb"\b(LOOP_KEY|RATCHET_(SECRET_KEY|DATABASE_URL|REDIS_URL))\s*=")
_CHOICES = {"yes": "Edit the code, and run it without a sandbox", "no": "Leave the code as it is"}


def confinement(
    source: ProjectSource,
    case_files: Sequence[Path],
    writable: Sequence[Path],
    uses_docker: bool = False,
) -> Confinement:
    """Return the sandbox's rules for evaluated code. The first writable folder is its own."""
    repository = source.top_of(source.folder)
    # Only `setup` may write to the user's home. It needs the logins for private dependencies.
    is_setup = Path.home() in writable
    env_files = _env_files(source)
    return Confinement(
        private=private_folder(writable[0]),
        writable=[*writable, *settings().sandbox_writable_paths],
        throwaway=shared_folders(),
        read_only=[repository, settings().home / "environments", *installed_paths()],
        hidden=[
            *ratchets_secrets(),
            *([Path(sockets)] if (sockets := last_state().sockets) else []),
            *shell_files(),
            *session_sockets(),
            *([] if is_setup else login_files()),
            *([] if uses_docker else docker_sockets()),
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


def announce_missing_sandbox(task: TaskRun) -> list[str]:
    """Say so at once if there is no sandbox. Returns the same as notes for the task's result."""
    if not chosen_sandbox().is_missing:
        return []
    note = f"{_warning()} Ratchet edits no code until you accept that, as RATCHET_SANDBOX=off does."
    task.announce("no sandbox", note)
    return [note]


def may_edit_code(task: TaskRun) -> bool:
    """Return whether code that a model wrote may run. Without a sandbox, a person decides."""
    if not chosen_sandbox().is_missing:
        return True
    text = f"{_warning()} An edit could then win by reading the answers. Edit the code anyway?"
    return task.ask(Question("no sandbox", text, _CHOICES)) == "yes"


def _warning() -> str:
    return (
        f"There is no sandbox: {'; '.join(chosen_sandbox().refusals)}. Evaluated code can read the "
        "holdout and Ratchet's keys."
    )
