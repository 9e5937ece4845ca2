"""Starts the ratchet command. It is installed as the top-level module agent_ratchet_launcher.

Many projects set PYTHONPATH=. and have an `app`, `workers` or `schemas` of their own, which would
hide Ratchet's. So this file imports nothing of Ratchet until it has cleaned the import path.
"""

import os
import sys
from pathlib import Path

_PACKAGES = ("app", "workers", "schemas")
# In a checkout, and in an install.
_THIS_FILE = ("app/interfaces/cli/launcher.py", "agent_ratchet_launcher.py")


def _could_hide_ratchet(entry: str) -> bool:
    folder = Path(entry)
    if not folder.is_absolute():
        # The service's processes have other working folders.
        return True
    if any((folder / name).exists() for name in _THIS_FILE):
        return False
    return any((folder / name).exists() or (folder / f"{name}.py").exists() for name in _PACKAGES)


def main() -> None:
    """Put the user's packages behind Ratchet's, here and in child processes, and run."""
    entries = os.environ.pop("PYTHONPATH").split(os.pathsep) if "PYTHONPATH" in os.environ else []
    dropped = {Path(entry).resolve() for entry in entries if _could_hide_ratchet(entry)}
    # They move to the end, since Ratchet's own folder may be among them.
    sys.path.sort(key=lambda entry: Path(entry).resolve() in dropped)
    if kept := [entry for entry in entries if not _could_hide_ratchet(entry)]:
        os.environ["PYTHONPATH"] = os.pathsep.join(kept)

    from app.interfaces.cli.main import main as run_command

    run_command()
