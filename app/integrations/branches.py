"""Adds a branch to the user's repository: some objects and one new ref, and nothing else."""

import os
import tempfile
from pathlib import Path

from app.core.errors import Conflict, InvalidInput
from app.integrations.git import GitFailed, git, git_line
from app.integrations.mirror import Mirror


def add_branch(repository: Path, name: str, base: str, patch: bytes, revision: str) -> None:
    """Doing it again changes nothing. A branch that points elsewhere is never moved."""
    ref = f"refs/heads/{name}"
    _require_valid(repository, name)
    if (existing := commit_of(repository, ref)) == revision:
        return
    # A checkout can be on a branch that has no commit yet, and would move with it.
    checkouts = git_line(repository, "worktree", "list", "--porcelain").splitlines()
    if existing or f"branch {ref}" in checkouts:
        raise Conflict(f"The branch {name} exists, and Ratchet moves none. Choose another name.")
    if commit_of(repository, base) is None:
        raise Conflict(
            f"The commit {base[:8]}, on which this change was tested, is no longer in "
            f"{repository}. Fetch it, or take the patch."
        )
    try:
        git(repository, "unpack-objects", "-q", stdin=_packed(repository, base, patch, revision))
        # The empty old value makes git refuse a branch that has appeared meanwhile.
        create = "update-ref", "--no-deref", "-m", "ratchet: delivered", ref, revision, ""
        git(repository, *_without_configured_hooks(repository), *create)
    except GitFailed as error:
        raise Conflict(
            f"Cannot add the branch {name} to {repository}: {error.reason.splitlines()[0]}. "
            "Choose another name, or take the patch if the repository is read-only to Ratchet."
        ) from None


def commit_of(repository: Path, name: str) -> str | None:
    try:
        return git_line(
            repository, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
        )
    except GitFailed:
        return None


def _require_valid(repository: Path, name: str) -> None:
    try:
        # Git would expand a shorthand such as @{-1} to another branch's name.
        if git_line(repository, "check-ref-format", "--branch", name) == name != "@":
            return
    except GitFailed:
        pass
    raise InvalidInput(f"Git does not allow {name!r} as a branch's name. Try one like ratchet/fix.")


def _packed(repository: Path, base: str, patch: bytes, revision: str) -> bytes:
    """Builds the commit outside the repository, whose own settings could change it.

    It borrows the repository's objects, so it needs no worker's mirror and copies no files.
    """
    borrowed = repository / git_line(repository, "rev-parse", "--git-path", "objects")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "scratch.git"
        mirror = Mirror(scratch)
        (scratch / "objects" / "info" / "alternates").write_bytes(os.fsencode(borrowed) + b"\n")
        if mirror.commit_patch(base, patch) != revision:
            raise Conflict(f"The patch does not give the tested commit {revision[:8]} any more.")
        new = "".join(f"{file.parent.name}{file.name}\n" for file in scratch.glob("objects/??/*"))
        return git(scratch, "--git-dir=.", "pack-objects", "-q", "--stdout", stdin=new.encode())


def _without_configured_hooks(repository: Path) -> list[str]:
    """Newer versions of git also run hooks that are named in its settings."""
    keys = git_line(repository, "config", "--list", "--name-only").splitlines()
    hooks = [
        key.removesuffix(".event")
        for key in keys
        if key.startswith("hook.") and key.endswith(".event")
    ]
    return [word for hook in hooks for word in ("-c", f"{hook}.enabled=false")]
