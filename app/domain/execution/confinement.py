"""What evaluated code may write, may only read, and may not see."""

import sys
from collections.abc import Sequence
from pathlib import Path

from app.core.account import ROOT_STORAGE
from app.core.settings import settings
from app.domain.projects.sources import Source
from app.integrations.runners.sandbox import Confinement
from app.stack.state import last_state


def confinement(source: Source, case_files: Sequence[str], writable: list[Path]) -> Confinement:
    home, sockets = settings().home, last_state().sockets
    repository = source.top_of(source.folder)
    ratchet = [Path(sys.prefix), Path(__file__).parents[3], settings().cache]
    return Confinement(
        writable=writable,
        read_only=[repository, home / "environments", *ratchet],
        # The keys, the database, and the holdout in the user's own folder and its history.
        hidden=[
            home,
            ROOT_STORAGE / "homes",
            *([Path(sockets)] if sockets else []),
            *source.histories,
            *(repository / path for path in case_files),
        ],
    )
