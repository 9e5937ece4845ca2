"""The ignored files that an agent needs, read once, so that all revisions get the same."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput
from app.domain.secrets import is_env_file, read_env_file
from app.integrations.git import blob_id


class Copies:
    def __init__(
        self,
        folder: Path,
        names: list[str],
        stage: Path,
        cases: Collection[Path],
        case_blobs: Collection[str],
    ) -> None:
        self._stage = stage
        self.blobs: dict[str, str] = {}
        # The text of each .env file. The environment writes these itself.
        self.env_files: dict[str, str] = {}
        for name in names:
            try:
                for file in _files(folder / name):
                    path, blob = file.relative_to(folder), blob_id(file.read_bytes())
                    if is_env_file(name) and file == folder / name:
                        self.env_files[name], self.blobs[name] = read_env_file(file), blob
                    elif blob not in case_blobs and file not in cases:
                        (stage / path).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy2(file, stage / path)
                        self.blobs[path.as_posix()] = blob
            except OSError as error:
                raise InvalidInput(
                    f"Cannot copy {name}: {error.strerror}. Correct `copy` in {CONFIG_FILE}."
                ) from None

    def add_to(self, worktree: Path, except_for: Collection[str]) -> None:
        """A copied folder must not bring back a file that a candidate changed or removed."""
        for path in self.blobs.keys() - except_for - self.env_files.keys():
            if not os.path.lexists(worktree / path):
                (worktree / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self._stage / path, worktree / path)


def write_files(worktree: Path, files: Mapping[str, str | bytes]) -> None:
    for path, content in files.items():
        target = worktree / path
        if not target.parent.resolve().is_relative_to(worktree.resolve()):
            raise InvalidInput(f"Cannot write {path}, which leads out of the project.")
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():
            target.unlink()
        target.write_bytes(content.encode() if isinstance(content, str) else content)


def _files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        yield from (file for file in path.rglob("*") if file.is_file())
    else:
        yield path
