"""A project's files at one commit, in Ratchet's mirror. The user's folder is only ever read."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from app.core.errors import Conflict, FolderAway, InvalidInput
from app.core.processes import Processes
from app.core.settings import settings
from app.core.text import first_of
from app.domain.projects.models import Project
from app.domain.projects.registry import folder_of, remote_of
from app.domain.projects.worktrees import scratch_folder
from app.integrations.git import Mirror, TreeEntry, blob_id, find_checkout, history_folder


@dataclass(frozen=True)
class BaseCommit:
    """The commit that a task works from."""

    revision: str
    prefix: str
    is_snapshot: bool
    uncommitted: list[str]

    @property
    def notes(self) -> list[str]:
        if not self.uncommitted:
            return []
        names = first_of(self.uncommitted, 5)
        return [
            f"Ratchet used the committed HEAD ({self.revision[:8]}), without your uncommitted "
            f"changes to {names}."
        ]


def take_base(project: Project, processes: Processes) -> BaseCommit:
    folder, mirror = folder_of(project), _mirror(project)
    if remote := remote_of(project):
        return BaseCommit(mirror.fetch_remote(remote, processes), "", False, [])
    if checkout := find_checkout(folder):
        mirror.fetch(checkout.top, checkout.head)
        return BaseCommit(checkout.head, checkout.prefix, False, checkout.uncommitted[:100])
    return BaseCommit(mirror.snapshot(folder, leave_out=settings().home), "", True, [])


class ProjectSource:
    """Paths are relative to the project's folder, which may lie deep in its repository."""

    def __init__(self, project: Project, base: BaseCommit, processes: Processes) -> None:
        self.project_id = project.id
        self.folder = folder_of(project)
        self.base = base
        self._remote, self._mirror = remote_of(project), _mirror(project)
        # A drive that is not mounted leaves an empty folder.
        if not self._remote and not any(self.folder.iterdir()) and self._had_files():
            raise FolderAway(f"The folder of {project.name}, {self.folder}, is empty. Put it back.")
        if not self._mirror.has(base.revision):
            self._obtain_base(project, processes)

    @property
    def name(self) -> str:
        """That of its folder, or of the one that a clone would make."""
        return self._remote.name if self._remote else self.folder.name

    @property
    def nested_repositories(self) -> list[str]:
        """Submodules and the like, whose files are not in the commit."""
        prefix, paths = self.base.prefix, self._mirror.nested_repositories(self.base.revision)
        return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]

    @property
    def histories(self) -> list[Path]:
        """The folders on this machine, beside the mirror, that hold the project's commits."""
        if self._remote:
            return list(filter(None, [self._remote.local_folder]))
        return [] if self.base.is_snapshot else [history_folder(self.folder)]

    @property
    def paths(self) -> list[str]:
        """The project's files in the base commit, links included."""
        prefix = self.base.prefix
        return [path.removeprefix(prefix) for path in self._entries if path.startswith(prefix)]

    @property
    def repository_paths(self) -> Collection[str]:
        """All files of the base commit, relative to the repository's top."""
        return self._entries.keys()

    @property
    def links(self) -> list[str]:
        return [path for path in self.paths if self._entries[self.base.prefix + path].is_link]

    def read(self, path: str) -> bytes | None:
        entry = self._entries.get(self._in_repository(path))
        if entry and entry.is_link:
            raise InvalidInput(f"{path} is a symbolic link. Name the file that it points to.")
        return self._mirror.read(entry) if entry else None

    def paths_holding(self, words: str) -> list[str]:
        """Return the project's text files that hold these words, in upper or lower case."""
        prefix, paths = self.base.prefix, self._mirror.paths_holding(self.base.revision, words)
        return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]

    def copies_of(self, blobs: Collection[str], paths: Collection[str]) -> list[str]:
        """Repository paths of the named files, and of all with their content or such a blob."""
        named = {self._in_repository(path) for path in paths}
        wanted = {*blobs, *(self._entries[path].blob for path in named & self._entries.keys())}
        wanted.discard(blob_id(b""))
        return sorted(
            named | {path for path, entry in self._entries.items() if entry.blob in wanted}
        )

    def commit(self, files: Mapping[str, bytes | None]) -> str:
        """The base with these contents. None deletes a file, and a changed one keeps its mode."""
        changes = {
            self.base.prefix + path: (self._entries.get(self.base.prefix + path), content)
            for path, content in files.items()
        }
        return self._mirror.commit_files(self.base.revision, changes)

    def patch(self, revision: str) -> bytes:
        return self._mirror.diff(self.base.revision, revision)

    def commit_patch(self, patch: bytes) -> str:
        return self._mirror.commit_patch(self.base.revision, patch)

    def export(self, revision: str, target: Path, without: Collection[str] = ()) -> Path:
        """Returns the project's folder within the export."""
        self._mirror.export(revision, target, self._entries.keys() & without)
        return target / self.base.prefix

    @contextmanager
    def worktree(self, revision: str, without: Collection[str] = ()) -> Iterator[Path]:
        with scratch_folder() as target:
            yield self.export(revision, target, without)

    def top_of(self, folder: Path) -> Path:
        """The top of the repository or export in which this is the project's folder."""
        return [folder, *folder.parents][self.base.prefix.count("/")]

    def _in_repository(self, path: str) -> str:
        """It starts with .. for a file outside the repository."""
        return os.path.relpath(self.folder / path, self.top_of(self.folder))

    @cached_property
    def _entries(self) -> dict[str, TreeEntry]:
        return self._mirror.entries(self.base.revision)

    def _had_files(self) -> bool:
        return not self._mirror.has(self.base.revision) or bool(self.paths)

    def _obtain_base(self, project: Project, processes: Processes) -> None:
        """Another worker, with a mirror of its own, began this task."""
        if self._remote:
            self._mirror.fetch_remote(self._remote.at(self.base.revision), processes)
            return
        checkout = None if self.base.is_snapshot else find_checkout(self.folder)
        if checkout:
            self._mirror.fetch(checkout.top, self.base.revision)
        elif take_base(project, processes).revision != self.base.revision:
            raise Conflict(f"{self.folder} has changed since this task began. Start it again.")


def mirror_folder(project: Project) -> Path:
    return settings().home / "mirrors" / f"{project.id}.git"


def _mirror(project: Project) -> Mirror:
    return Mirror(mirror_folder(project))
