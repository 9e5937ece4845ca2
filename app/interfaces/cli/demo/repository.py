"""The example as a git repository in Ratchet's home, and checkouts of its revisions."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from app.config import CONFIG_FILE
from app.core.keys import make_home
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName
from app.core.settings import settings
from app.core.text import digest
from app.integrations.git import git_in

_BUNDLED = Path(__file__).parents[1] / "example"
# The user's settings could sign the commit, change line ends, or lack a name.
_PLAIN_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Ratchet" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "ratchet@localhost" for role in ("AUTHOR", "COMMITTER")},
}


def example_repository(model: ModelName) -> Path:
    """Return the example's repository, which is created on first use.

    The same example and model give the same project, so its holdout's uses are counted.
    """
    files = {
        file.relative_to(_BUNDLED).as_posix(): file.read_text("utf-8")
        for file in sorted(_BUNDLED.rglob("*"))
        if file.is_file() and "__pycache__" not in file.parts
    }
    named = json.dumps(str(model), ensure_ascii=False)
    files[CONFIG_FILE] = files[CONFIG_FILE].replace(f'"{DEFAULT_LOCAL_MODEL}"', named)
    make_home()
    folder = settings().home / "demo" / f"router-{digest(files)[:6]}"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.parent / ".lock"):
        if not folder.exists():
            _create(folder, files)
    return folder


@contextmanager
def checkout(repository: Path, revision: str) -> Iterator[Path]:
    """Yield a temporary checkout of a revision."""
    with tempfile.TemporaryDirectory(prefix="ratchet-demo-") as name:
        folder = Path(name)
        git = git_in(folder, _PLAIN_GIT)
        git.clone("--", repository, ".", no_checkout=True)
        git.checkout(revision, detach=True)
        yield folder


def _create(folder: Path, files: dict[str, str]) -> None:
    """Create the repository elsewhere and move it, so that an interruption leaves no half."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / folder.name
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text, "utf-8")
        git = git_in(draft, _PLAIN_GIT)
        git.init(initial_branch="main")
        git.add("--", *files, force=True)
        git.commit(message="Route support tickets")
        draft.rename(folder)
