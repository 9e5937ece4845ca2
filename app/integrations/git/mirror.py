"""Ratchet's own bare copy of a project, in which candidates are committed."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from app.core.processes import Processes
from app.integrations.git.command import GitFailed, git_in
from app.integrations.git.remotes import ONE_COMMIT, Remote

if TYPE_CHECKING:
    from git import Git

# A fixed author and time make a commit depend on its content alone, on any worker.
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Ratchet"), ("EMAIL", "ratchet@localhost"), ("DATE", "@0 +0000"))
}
_NO_USER_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_BYTE_EXACT = "* -text -eol -filter -ident -working-tree-encoding !diff\n"
_NOT_SNAPSHOTTED = (
    "__pycache__/",
    ".venv/",
    "venv/",
    "node_modules/",
    ".env",
    ".*_cache/",
    ".DS_Store",
)
_FILE_MODE = "100644"
_LINK_MODE = "120000"
_ANY_SUBMODULE = "160000 " + "1" * 40


@dataclass(frozen=True)
class TreeEntry:
    """A file in a commit: its mode and the hash of its content."""

    mode: str
    blob: str

    @property
    def is_link(self) -> bool:
        """Whether it is a symbolic link."""
        return self.mode == _LINK_MODE


@dataclass(frozen=True)
class NewCommit:
    """A patch with the message and the Unix time that decide its commit's hash."""

    patch: bytes
    message: str = "Candidate"
    time: int = 0


def blob_id(content: bytes) -> str:
    """Return the hash that git gives a file with this content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


class Mirror:
    """A bare repository that stores files byte for byte. It is created on first use."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(path.with_suffix(".lock"))
        with self._lock:
            if not (path / "info" / "attributes").exists():
                git_in(path.parent, _NO_USER_SETTINGS).init("--template=", path, bare=True)
                (path / "info").mkdir(exist_ok=True)
                (path / "info" / "exclude").write_text("\n".join(_NOT_SNAPSHOTTED) + "\n")
                (path / "info" / "attributes").write_text(_BYTE_EXACT)

    def has(self, revision: str) -> bool:
        """Return whether the mirror holds the revision's files."""
        try:
            self._git().cat_file("-e", f"{revision}^{{tree}}")
        except GitFailed:
            return False
        return True

    def fetch(self, repository: Path, revision: str) -> None:
        """Copy one commit from a local repository, without its history, which may be huge."""
        with self._fetching():
            if not self.has(revision):
                git = git_in(self._path, {"GIT_DIR": "."})
                git.fetch(*ONE_COMMIT, "--", repository, f"{revision}:refs/kept/{revision}")

    def fetch_remote(self, remote: Remote, processes: Processes) -> str:
        """Copy the commit that the remote's ref names now, and return its hash."""
        with self._fetching():
            remote.fetch_into(self._path, processes)
            revision: str = self._git().rev_parse("FETCH_HEAD^{commit}")
            self._git().update_ref(f"refs/kept/{revision}", revision)
        return revision

    def snapshot(self, folder: Path, leave_out: Path) -> str:
        """Commit a folder that has no commits of its own, without `leave_out` if that is in it."""
        nested = (f"{leave_out.relative_to(folder)}/",) if folder in leave_out.parents else ()
        with self._with_index(work_tree=folder) as git:
            listed = git.ls_files(z=True, others=True, exclude_standard=True).split("\0")[:-1]
            names = [name for name in listed if not name.startswith(nested)]
            files = "\0".join(name for name in names if not name.endswith("/"))
            git.update_index("--add", "-z", "--stdin", istream=os.fsencode(files))
            # A repository within it is listed as a folder, and is recorded like a submodule.
            _stage(git, {name[:-1]: _ANY_SUBMODULE for name in names if name.endswith("/")})
            return _commit(git, "Snapshot")

    def entries(self, revision: str, kind: str = "blob") -> dict[str, TreeEntry]:
        """Return the revision's files, or its objects of another kind, by path."""
        entries = {}
        for line in self._git().ls_tree(revision, r=True, z=True).split("\0")[:-1]:
            description, name = line.split("\t", 1)
            mode, its_kind, blob = description.split()
            if its_kind == kind:
                entries[name] = TreeEntry(mode, blob)
        return entries

    def nested_repositories(self, revision: str) -> list[str]:
        """Return the paths of submodules and other repositories inside the revision."""
        return list(self.entries(revision, kind="commit"))

    def read(self, entry: TreeEntry) -> bytes:
        """Return a file's content."""
        return bytes(self._git().cat_file("blob", entry.blob, stdout_as_string=False))

    def paths_holding(self, revision: str, words: str) -> list[str]:
        """Return the text files that hold these words, in upper or lower case."""
        pattern = words.encode(errors="replace").replace(b"\0", b"")
        try:
            found = self._git().grep("-zlIiF", "-f", "-", revision, "--", istream=pattern)
        # That is how git says that it found none.
        except GitFailed:
            return []
        return [name.partition(":")[2] for name in found.split("\0")[:-1]]

    def commit_files(
        self, base: str, files: Mapping[str, tuple[TreeEntry | None, bytes | None]]
    ) -> str:
        """Commit changed files on top of `base`, and return the commit.

        Each path has its old entry, or None if it is new, and its content, or None to remove it.
        """
        with self._with_index(base) as git:
            changes = {}
            for path, (entry, content) in files.items():
                blob = git.hash_object(w=True, stdin=True, istream=content or b"")
                mode = entry.mode if entry else _FILE_MODE
                changes[path] = f"{0 if content is None else mode} {blob}"
            _stage(git, changes)
            return _commit(git, "Candidate", base)

    def commit_all(self, base: str, commits: Sequence[NewCommit]) -> str:
        """Make these commits one after another on top of `base`, and return the last."""
        with self._with_index(base) as git:
            for commit in commits:
                git.apply(cached=True, whitespace="nowarn", istream=commit.patch)
                date = f"@{commit.time} +0000"
                git.update_environment(GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
                base = _commit(git, commit.message, base)
            return base

    def push(self, revision: str, remote: Remote, branch: str, processes: Processes) -> None:
        """Push a commit to a branch of a remote."""
        remote.push_from(self._path, revision, branch, processes)

    def diff(self, base: str, revision: str) -> bytes:
        """Return the patch that turns `base` into `revision`."""
        git = self._git()
        return bytes(git.diff_tree(base, revision, patch=True, binary=True, stdout_as_string=False))

    def export(self, revision: str, target: Path, without: Collection[str] = ()) -> None:
        """Write the revision's files to a folder, with no history."""
        target.mkdir(parents=True, exist_ok=True)
        with self._with_index(revision, work_tree=target) as git:
            if without:
                git.update_index("--", *without, force_remove=True)
            git.checkout_index(all=True, force=True)

    @contextmanager
    def _fetching(self) -> Iterator[None]:
        """Hold the mirror's lock, and remove the files that a killed fetch left behind."""
        with self._lock:
            for pattern in ("shallow.lock", "refs/kept/*.lock", "objects/pack/tmp_*"):
                for leftover in self._path.glob(pattern):
                    leftover.unlink()
            yield

    @contextmanager
    def _with_index(
        self, revision: str | None = None, work_tree: Path | None = None
    ) -> Iterator["Git"]:
        """Yield git with a temporary index, since several tasks share the mirror."""
        with tempfile.TemporaryDirectory() as folder:
            git = self._git(work_tree)
            git.update_environment(GIT_INDEX_FILE=f"{folder}/index", **_IDENTITY)
            if revision:
                git.read_tree(revision)
            yield git

    def _git(self, work_tree: Path | None = None) -> "Git":
        if work_tree is None:
            return git_in(self._path, {**_NO_USER_SETTINGS, "GIT_DIR": "."})
        places = {"GIT_DIR": str(self._path), "GIT_WORK_TREE": str(work_tree)}
        return git_in(work_tree, _NO_USER_SETTINGS | places)


def _stage(git: "Git", modes_and_blobs: Mapping[str, str]) -> None:
    lines = "".join(f"{entry}\t{path}\0" for path, entry in modes_and_blobs.items())
    git.update_index("-z", "--index-info", istream=os.fsencode(lines))


def _commit(git: "Git", message: str, parent: str | None = None) -> str:
    return str(git.commit_tree(git.write_tree(), p=parent, m=message))
