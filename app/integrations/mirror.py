"""Ratchet's own bare copy of a project, in which candidates are committed."""

import hashlib
import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from app.core.processes import Processes
from app.integrations.git import GitFailed, git, git_line
from app.integrations.remotes import Remote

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
_ANY_SUBMODULE = b"160000 " + b"1" * 40


@dataclass(frozen=True)
class Entry:
    mode: str
    blob: str

    @property
    def is_link(self) -> bool:
        return self.mode == _LINK_MODE


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


class Mirror:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(path.with_suffix(".lock"))
        with self._lock:
            if not (path / "info" / "attributes").exists():
                git(path.parent, "init", "--bare", "--template=", str(path), env=_NO_USER_SETTINGS)
                (path / "info").mkdir(exist_ok=True)
                (path / "info" / "exclude").write_text("\n".join(_NOT_SNAPSHOTTED) + "\n")
                (path / "info" / "attributes").write_text(_BYTE_EXACT)

    def has(self, revision: str) -> bool:
        try:
            self._git("cat-file", "-e", f"{revision}^{{tree}}")
        except GitFailed:
            return False
        return True

    def fetch(self, repository: Path, revision: str) -> None:
        """Takes the one commit. Its history is not needed, and may be huge."""
        with self._fetching():
            if not self.has(revision):
                source = ["--no-tags", "--depth=1", "--no-auto-gc", "--", str(repository)]
                git(self._path, "--git-dir=.", "fetch", *source, f"{revision}:refs/kept/{revision}")

    def fetch_remote(self, remote: Remote, processes: Processes) -> str:
        """Returns the commit that its ref names now."""
        with self._fetching():
            remote.fetch_into(self._path, processes)
            revision = self._git("rev-parse", "FETCH_HEAD^{commit}").decode().strip()
            self._git("update-ref", f"refs/kept/{revision}", revision)
        return revision

    def snapshot(self, folder: Path, leave_out: Path) -> str:
        """Commits a folder that has no commits of its own, without `leave_out` if that is in it."""
        nested = (f"{leave_out.relative_to(folder)}/",) if folder in leave_out.parents else ()
        with self._index() as index:
            in_folder = {**index, "GIT_DIR": str(self._path), "GIT_WORK_TREE": str(folder)}
            listed = git(folder, "ls-files", "-z", "--others", "--exclude-standard", env=in_folder)
            names = [
                name
                for name in listed.split(b"\0")[:-1]
                if not os.fsdecode(name).startswith(nested)
            ]
            files = b"\0".join(name for name in names if not name.endswith(b"/"))
            git(folder, "update-index", "--add", "-z", "--stdin", stdin=files, env=in_folder)
            # A repository within it is listed as a folder, and is recorded like a submodule.
            folders = (name[:-1] for name in names if name.endswith(b"/"))
            links = b"".join(b"%s\t%s\0" % (_ANY_SUBMODULE, name) for name in folders)
            self._git("update-index", "-z", "--index-info", stdin=links, env=index)
            return self._commit(index, "Snapshot", parents=[])

    def entries(self, revision: str, kind: str = "blob") -> dict[str, Entry]:
        entries = {}
        for line in self._git("ls-tree", "-r", "-z", revision).split(b"\0")[:-1]:
            description, name = line.split(b"\t", 1)
            mode, its_kind, blob = description.decode().split()
            if its_kind == kind:
                entries[os.fsdecode(name)] = Entry(mode, blob)
        return entries

    def nested_repositories(self, revision: str) -> list[str]:
        return list(self.entries(revision, kind="commit"))

    def read(self, entry: Entry) -> bytes:
        return self._git("cat-file", "blob", entry.blob)

    def paths_holding(self, revision: str, words: str) -> list[str]:
        """Return the text files that hold these words, in upper or lower case."""
        pattern = words.encode(errors="replace").replace(b"\0", b"")
        try:
            found = self._git("grep", "-zlIiF", "-f", "-", revision, "--", stdin=pattern)
        # That is how git says that it found none.
        except GitFailed:
            return []
        return [os.fsdecode(name).partition(":")[2] for name in found.split(b"\0")[:-1]]

    def commit_files(
        self, base: str, files: Mapping[str, tuple[Entry | None, bytes | None]]
    ) -> str:
        """Each path has its entry, if it is not new, and its content, if it is not removed."""
        changes = []
        for path, (entry, content) in files.items():
            blob = self._git("hash-object", "-w", "--stdin", stdin=content or b"").decode().strip()
            mode = entry.mode if entry else _FILE_MODE
            changes.append(os.fsencode(f"{0 if content is None else mode} {blob}\t{path}\0"))
        with self._index(base) as index:
            self._git("update-index", "-z", "--index-info", stdin=b"".join(changes), env=index)
            return self._commit(index, "Candidate", parents=[base])

    def commit_patch(self, base: str, patch: bytes) -> str:
        with self._index(base) as index:
            self._git("apply", "--cached", "--whitespace=nowarn", stdin=patch, env=index)
            return self._commit(index, "Candidate", parents=[base])

    def diff(self, base: str, revision: str) -> bytes:
        return self._git("diff-tree", "--patch", "--binary", base, revision)

    def export(self, revision: str, target: Path, without: Collection[str] = ()) -> None:
        """Writes the files alone, with no history."""
        target.mkdir(parents=True, exist_ok=True)
        with self._index(revision) as index:
            in_target = {**index, "GIT_DIR": str(self._path), "GIT_WORK_TREE": str(target)}
            if without:
                git(target, "update-index", "--force-remove", "--", *without, env=in_target)
            git(target, "checkout-index", "--all", "--force", env=in_target)

    def _commit(self, index: dict[str, str], message: str, parents: list[str]) -> str:
        tree = self._git("write-tree", env=index).decode().strip()
        ancestry = [argument for parent in parents for argument in ("-p", parent)]
        return git_line(
            self._path,
            "--git-dir=.",
            "commit-tree",
            *ancestry,
            "-m",
            message,
            tree,
            env={**_IDENTITY, **_NO_USER_SETTINGS},
        )

    @contextmanager
    def _fetching(self) -> Iterator[None]:
        """A fetch that was killed leaves its download, and a lock that stops all later ones."""
        with self._lock:
            for pattern in ("shallow.lock", "refs/kept/*.lock", "objects/pack/tmp_*"):
                for leftover in self._path.glob(pattern):
                    leftover.unlink()
            yield

    @contextmanager
    def _index(self, revision: str | None = None) -> Iterator[dict[str, str]]:
        """An index of one's own, since several tasks share the mirror."""
        with tempfile.TemporaryDirectory() as folder:
            variables = {"GIT_INDEX_FILE": f"{folder}/index", **_NO_USER_SETTINGS}
            if revision:
                self._git("read-tree", revision, env=variables)
            yield variables

    def _git(self, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        variables = {**_NO_USER_SETTINGS, **(env or {})}
        return git(self._path, "--git-dir=.", *arguments, stdin=stdin, env=variables)
