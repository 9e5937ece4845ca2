"""The user's own repositories: their state, their revisions, and adding a branch.

Only `add_branch` writes to one.
"""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from app.core.errors import Conflict, InvalidInput
from app.integrations.git.command import GitFailed, git_in
from app.integrations.git.mirror import Mirror, NewCommit
from app.integrations.git.remotes import Remote

_HASH = re.compile(r"[0-9a-fA-F]{4,64}")
_FULL_LENGTHS = (40, 64)
_DIRTY = re.compile(r"[-+.]dirty\Z")
_SECONDS = 5
# A partial clone would otherwise ask its remote for an object that it lacks.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1"}


@dataclass(frozen=True)
class Checkout:
    """The state of the git working tree that holds a project."""

    top: Path
    head: str
    # Where the project lies in the repository: empty, or ending in a slash.
    prefix: str
    uncommitted: list[str]


def find_checkout(folder: Path) -> Checkout | None:
    """Return the checkout that holds a folder, or None if no commit has any file of it."""
    git = git_in(folder)
    try:
        top = Path(git.rev_parse(show_toplevel=True))
    except GitFailed as error:
        if "not a git repository" in str(error):
            return None
        if "must be run in a work tree" in str(error):
            raise InvalidInput(
                f"{folder} holds git's history, and no files. Add it by its URL: {folder.as_uri()}"
            ) from None
        raise
    head = commit_of(folder, "HEAD")
    if head is None or not git.ls_tree(head):
        return None
    prefix = git.rev_parse(show_prefix=True)
    status = git.status("--porcelain", "-z", "--no-renames", "-unormal", "--", ".")
    changed = [entry[3:].removeprefix(prefix) for entry in status.split("\0") if entry]
    return Checkout(top, head, prefix, changed)


def related_checkouts(history: Path) -> list[Path]:
    """Return a repository's worktrees, and those of its remotes that lie on this machine."""
    try:
        worktrees = git_in(history).worktree("list", "--porcelain").splitlines()
        settings = git_in(history).config(local=True, list=True).splitlines()
    except GitFailed:
        return []
    names = [line.removeprefix("worktree ") for line in worktrees if line.startswith("worktree ")]
    for key, _, value in (line.partition("=") for line in settings):
        if key.startswith("remote.") and key.endswith(".url"):
            names.append(value.removeprefix("file://"))
    return list(filter(os.path.isdir, (history.parent / name for name in names)))


def history_folder(folder: Path) -> Path:
    """Return the folder of git's history: .git, except in a linked worktree or a submodule."""
    return folder / str(git_in(folder).rev_parse(git_common_dir=True))


def upstream_of(top: Path, name: str | None) -> tuple[Remote, str | None]:
    """Return a checkout's remote, and the branch there that its current branch follows."""
    git = git_in(top)
    shown = "%(HEAD)%00%(upstream:remotename)%00%(upstream:remoteref)"
    branches = [
        line.split("\0") for line in git.for_each_ref("refs/heads", format=shown).split("\n")
    ]
    _, followed, ref = next((each for each in branches if each[0] == "*"), ("", "", ""))
    known = git.remote().split()
    name = name or (followed if followed in known else "origin")
    if name not in known:
        others = f" It has {', '.join(known)}." if known else ""
        raise Conflict(f"{top} has no git remote {name} to push to.{others}")
    url = str(git.remote("get-url", "--push", "--", name))
    remote = Remote.parse(str((top / url).resolve()) if url.startswith(".") else url)
    return remote, ref.removeprefix("refs/heads/") if name == followed and ref else None


def is_dirty(revision: str) -> bool:
    """Return whether a revision's name marks uncommitted changes, as `abc123-dirty` does."""
    return bool(_DIRTY.search(revision))


class RevisionResolver:
    """Looks up revision names, such as short hashes, in a project's repositories."""

    def __init__(self, repositories: Sequence[Path]) -> None:
        self._repositories = repositories
        self._resolved: dict[str, str] = {}

    def resolve(self, name: str) -> str:
        """Return the full hash for an unambiguous short one, and any other name unchanged."""
        if not _HASH.fullmatch(name):
            return name
        if len(name) in _FULL_LENGTHS:
            return name.lower()
        if name not in self._resolved:
            commits = self.commits_starting(name)
            self._resolved[name] = commits.pop() if len(commits) == 1 else name
        return self._resolved[name]

    def commits_starting(self, start: str) -> set[str]:
        """Return the commits whose hash starts with these digits."""
        return {
            found
            for repository in self._repositories
            for found in self._ask(repository, "rev_parse", f"--disambiguate={start}")
            if self._ask(repository, "cat_file", "-t", found) == ["commit"]
        }

    def match(self, one: str, other: str) -> bool:
        """Return whether two names mean the same code.

        A dirty revision matches nothing, not even itself, since its changes are unknown.
        """
        if is_dirty(one) or is_dirty(other):
            return False
        shorter, longer = sorted((one.lower(), other.lower()), key=len)
        return one == other or (
            longer.startswith(shorter) and self.resolve(one) == self.resolve(other)
        )

    def tree_of(self, name: str) -> str | None:
        """Return the hash of a commit's files, or None if no repository has the commit."""
        commit = self.resolve(name)
        if not _HASH.fullmatch(commit) or len(commit) not in _FULL_LENGTHS:
            return None
        for repository in self._repositories:
            for tree in self._ask(repository, "rev_parse", "--verify", f"{commit}^{{tree}}"):
                return tree
        return None

    def holds(self, name: str, patch: bytes) -> bool:
        """Return whether a commit has every change of a patch, with a line of context around it."""
        tree = self.tree_of(name)
        for repository in self._repositories if tree else ():
            with tempfile.TemporaryDirectory() as folder, suppress(GitFailed):
                history = Path(git_in(repository).rev_parse(absolute_git_dir=True))
                variables = {**_OFFLINE, "GIT_DIR": ".", "GIT_INDEX_FILE": f"{folder}/index"}
                git = git_in(history, variables, seconds=_SECONDS)
                # A split index would be written into the repository.
                git(c="core.splitIndex=false").read_tree(tree)
                git.apply("--cached", "--check", "--reverse", "-C1", istream=patch)
                return True
        return False

    @staticmethod
    def _ask(repository: Path, command: str, *arguments: str) -> list[str]:
        with suppress(GitFailed):
            git = git_in(repository, _OFFLINE, seconds=_SECONDS)
            return str(getattr(git, command)(*arguments)).split()
        return []


def add_branch(
    repository: Path, name: str, base: str, commits: Sequence[NewCommit], tested: str
) -> None:
    """Add a branch with these commits: some objects and one new ref, and nothing else.

    The first must be the tested one. It is safe to repeat, and no branch is ever moved.
    """
    git, ref = git_in(repository), f"refs/heads/{name}"
    _require_valid(repository, name)
    if commit_of(repository, base) is None:
        raise Conflict(
            f"The commit {base[:8]}, on which this change was tested, is no longer in "
            f"{repository}. Fetch it, or take the patch."
        )
    revision, pack = _packed(repository, base, commits, tested)
    if (existing := commit_of(repository, ref)) == revision:
        return
    # A checkout can be on a branch that has no commit yet, and would move with it.
    checkouts = git.worktree("list", "--porcelain").splitlines()
    if existing or f"branch {ref}" in checkouts:
        raise Conflict(f"The branch {name} exists, and Ratchet moves none. Choose another name.")
    try:
        git.unpack_objects(q=True, istream=pack)
        # The empty old value makes git refuse a branch that has appeared meanwhile.
        git(c=_without_configured_hooks(repository)).update_ref(
            ref, revision, "", no_deref=True, m="ratchet: delivered"
        )
    except GitFailed as error:
        raise Conflict(
            f"Cannot add the branch {name} to {repository}: {error.reason.splitlines()[0]}. "
            "Choose another name, or take the patch if the repository is read-only to Ratchet."
        ) from None


def branch_has(folder: Path, name: str, commit: str) -> bool | None:
    """Return whether a branch has a commit, or None without such a branch. Raises GitFailed."""
    git, ref = git_in(folder, _OFFLINE, seconds=_SECONDS), f"refs/heads/{name}"
    if ref not in git.for_each_ref(ref, format="%(refname)").split():
        return None
    return bool(commit_of(folder, commit) and git.for_each_ref(ref, contains=commit))


def commit_of(repository: Path, name: str) -> str | None:
    """Return the commit that a branch, tag or hash names, or None."""
    try:
        return str(
            git_in(repository).rev_parse("--verify", "--end-of-options", f"{name}^{{commit}}")
        )
    except GitFailed:
        return None


def _require_valid(repository: Path, name: str) -> None:
    try:
        # Git would expand a shorthand such as @{-1} to another branch's name.
        if git_in(repository).check_ref_format("--branch", name) == name != "@":
            return
    except GitFailed:
        pass
    raise InvalidInput(f"Git does not allow {name!r} as a branch's name. Try one like ratchet/fix.")


def _packed(
    repository: Path, base: str, commits: Sequence[NewCommit], tested: str
) -> tuple[str, bytes]:
    """Return the last commit, and the new objects as a pack.

    They are built in a scratch repository, since the user's settings could change them. That one
    borrows the user's objects, so it needs no worker's mirror and copies no files.
    """
    borrowed = repository / git_in(repository).rev_parse("--git-path", "objects")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "scratch.git"
        mirror = Mirror(scratch)
        (scratch / "objects" / "info" / "alternates").write_bytes(os.fsencode(borrowed) + b"\n")
        if mirror.commit_all(base, commits[:1]) != tested:
            raise Conflict(f"The patch does not give the tested commit {tested[:8]} any more.")
        revision = mirror.commit_all(tested, commits[1:])
        new = "".join(f"{file.parent.name}{file.name}\n" for file in scratch.glob("objects/??/*"))
        git = git_in(scratch, {"GIT_DIR": "."})
        return revision, bytes(
            git.pack_objects("-q", "--stdout", istream=new.encode(), stdout_as_string=False)
        )


def _without_configured_hooks(repository: Path) -> list[str]:
    """Return settings that disable the hooks which newer git reads from its configuration."""
    keys = git_in(repository).config(list=True, name_only=True)
    return [f"{hook}.enabled=false" for hook in re.findall(r"(?m)^(hook\..*)\.event$", keys)]
