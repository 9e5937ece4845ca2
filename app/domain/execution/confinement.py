"""What evaluated code may write, may only read, and may not see."""

from collections.abc import Sequence
from pathlib import Path

from app.core.settings import settings
from app.domain.projects.sources import Source
from app.domain.projects.worktrees import private_folder
from app.integrations.sandbox import places
from app.integrations.sandbox.confinement import Confinement
from app.stack.state import last_state


def confinement(
    source: Source, case_files: Sequence[Path], writable: Sequence[Path], uses_docker: bool = False
) -> Confinement:
    """The first writable folder is the command's own, such as its worktree."""
    repository = source.top_of(source.folder)
    # Only `setup` may write to the user's home. It needs the logins for private dependencies.
    is_setup = Path.home() in writable
    folders = {repository, source.folder, Path.home()}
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
            *source.histories,
            *case_files,
        ],
        removed=[folder / ".env" for folder in folders if (folder / ".env").is_file()],
    )
