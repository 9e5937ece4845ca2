"""A project's files at one commit, in Ratchet's mirror. The user's folder is only ever read."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from app.core.errors import Conflict, FolderAway, InvalidInput
from app.core.processes import Processes
from app.core.settings import settings
from app.core.text import first_of
from app.domain.projects.models import Project
from app.domain.projects.registry import folder_of, mirror_folder, remote_of, whole_commit
from app.domain.projects.worktrees import scratch_folder
from app.integrations.git import (
    Mirror,
    NewCommit,
    Remote,
    TreeEntry,
    blob_id,
    commit_of,
    find_checkout,
    history_folder,
)


@dataclass(frozen=True)
class BaseCommit:
    """The commit that a task works from."""

    revision: str
    prefix: str
    is_snapshot: bool
    uncommitted: list[str]

    @property
    def notes(self) -> list[str]:
        """Messages for the user about what the commit leaves out."""
        if not self.uncommitted:
            return []
        names = first_of(self.uncommitted, 5)
        return [
            f"Ratchet used the committed HEAD ({self.revision[:8]}), without your uncommitted "
            f"changes to {names}."
        ]


def take_base(project: Project, processes: Processes) -> BaseCommit:
    """Copy the project's newest commit, or a snapshot of its folder, into the mirror."""
    folder, mirror = folder_of(project), _mirror(project)
    if remote := remote_of(project):
        return BaseCommit(mirror.fetch_remote(remote, processes), "", False, [])
    if checkout := find_checkout(folder):
        mirror.fetch(checkout.top, checkout.head)
        return BaseCommit(checkout.head, checkout.prefix, False, checkout.uncommitted[:100])
    return BaseCommit(mirror.snapshot(folder, leave_out=settings().home), "", True, [])


def scanned_base(project: Project) -> tuple[BaseCommit, bool] | None:
    """Return the commit that was last scanned, and whether the folder's HEAD has left it."""
    if project.revision is None:
        return None
    if remote_of(project):
        return BaseCommit(project.revision, "", False, []), False
    if checkout := find_checkout(folder_of(project)):
        base = BaseCommit(project.revision, checkout.prefix, False, checkout.uncommitted[:100])
        return base, checkout.head != project.revision
    return BaseCommit(project.revision, "", True, []), False


class ProjectSource:
    """A project's files at its base commit, and the commits made from it.

    Paths are relative to the project's folder, which may lie deep in its repository.
    """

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
        """The name of its folder, or of the folder that a clone would make."""
        return self._remote.name if self._remote else self.folder.name

    @property
    def nested_repositories(self) -> list[str]:
        """The paths of submodules and the like, whose files are not in the commit."""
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
        """The paths that are symbolic links."""
        return [path for path in self.paths if self._entries[self.base.prefix + path].is_link]

    def read(self, path: str) -> bytes | None:
        """Return a file's content in the base commit, or None. A symbolic link is refused."""
        entry = self._entries.get(self._in_repository(path))
        if entry and entry.is_link:
            raise InvalidInput(f"{path} is a symbolic link. Name the file that it points to.")
        return self._mirror.read(entry) if entry else None

    def paths_holding(self, words: str) -> list[str]:
        """Return the project's text files that hold these words, in upper or lower case."""
        prefix, paths = self.base.prefix, self._mirror.paths_holding(self.base.revision, words)
        return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]

    def copies_of(self, blobs: Collection[str], paths: Collection[str]) -> list[str]:
        """Return the repository paths of these files, of their copies, and of these blobs."""
        named = {self._in_repository(path) for path in paths}
        wanted = {*blobs, *(self._entries[path].blob for path in named & self._entries.keys())}
        wanted.discard(blob_id(b""))
        return sorted(
            named | {path for path, entry in self._entries.items() if entry.blob in wanted}
        )

    def commit(self, files: Mapping[str, bytes | None]) -> str:
        """Commit these contents on top of the base. None deletes a file."""
        changes = {
            self.base.prefix + path: (self._entries.get(self.base.prefix + path), content)
            for path, content in files.items()
        }
        return self._mirror.commit_files(self.base.revision, changes)

    def patch(self, revision: str) -> bytes:
        """Return the diff from the base to a revision."""
        return self._mirror.diff(self.base.revision, revision)

    def commit_patch(self, patch: bytes) -> str:
        """Commit a patch on top of the base, and return the new revision."""
        return self.commit_all([NewCommit(patch)])

    def commit_all(self, commits: Sequence[NewCommit]) -> str:
        """Make these commits one after another on top of the base, and return the last."""
        return self._mirror.commit_all(self.base.revision, commits)

    def push(self, revision: str, remote: Remote, branch: str, processes: Processes) -> None:
        """Push a commit to a branch of a remote."""
        self._mirror.push(revision, remote, branch, processes)

    def export(self, revision: str, target: Path, without: Collection[str] = ()) -> Path:
        """Write a revision's files to `target`, and return the project's folder within it."""
        self._mirror.export(revision, target, self._entries.keys() & without)
        return target / self.base.prefix

    @contextmanager
    def worktree(self, revision: str, without: Collection[str] = ()) -> Iterator[Path]:
        """Export a revision to a scratch folder, and yield the project's folder within it."""
        with scratch_folder() as target:
            yield self.export(revision, target, without)

    def top_of(self, folder: Path) -> Path:
        """Return the top of the repository or export in which this is the project's folder."""
        return [folder, *folder.parents][self.base.prefix.count("/")]

    def _in_repository(self, path: str) -> str:
        """Return a path relative to the repository's top. One outside it starts with `..`."""
        return os.path.relpath(self.folder / path, self.top_of(self.folder))

    @cached_property
    def _entries(self) -> dict[str, TreeEntry]:
        return self._mirror.entries(self.base.revision)

    def _had_files(self) -> bool:
        return not self._mirror.has(self.base.revision) or bool(self.paths)

    def _obtain_base(self, project: Project, processes: Processes) -> None:
        """Fetch the base commit, which another worker took into a mirror of its own."""
        if self._remote:
            self._mirror.fetch_remote(self._remote.at(self.base.revision), processes)
            return
        checkout = None if self.base.is_snapshot else find_checkout(self.folder)
        if checkout:
            self._mirror.fetch(checkout.top, self.base.revision)
        elif take_base(project, processes).revision != self.base.revision:
            raise Conflict(f"{self.folder} has changed since this task began. Start it again.")


def _mirror(project: Project) -> Mirror:
    return Mirror(mirror_folder(project))


def base_at(project: Project, name: str, processes: Processes) -> BaseCommit:
    """Return the commit that a branch, tag or hash names. HEAD is what Go would work from."""
    if name == "HEAD":
        return take_base(project, processes)
    if remote := remote_of(project):
        name = whole_commit(mirror_folder(project), name)
        remote.at(name).check()
        at_name = Project(
            id=project.id,
            git_url=project.git_url,
            encrypted_credentials=project.encrypted_credentials,
            git_ref=name,
        )
        return take_base(at_name, processes)
    folder = folder_of(project)
    if (checkout := find_checkout(folder)) is None:
        raise InvalidInput(f"{folder} is not in a git commit, so it has no revision but HEAD.")
    if (revision := commit_of(checkout.top, name)) is None:
        whole_commit(checkout.top, name)  # Raises for a short hash that several commits share.
        raise InvalidInput(
            f"{checkout.top} has no branch, tag or commit {name}. A shallow clone must fetch it."
        )
    return BaseCommit(revision, checkout.prefix, False, [])
