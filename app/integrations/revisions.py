"""Asks repositories what a revision's name stands for. It changes nothing in them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from app.integrations.git import GitFailed, git

_HASH = re.compile(r"[0-9a-fA-F]{4,64}")
_FULL_LENGTHS = (40, 64)
_DIRTY = re.compile(r"[-+.]dirty\Z")
_SECONDS = 5
# A partial clone would else ask its remote for an object that it lacks.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1"}


def is_dirty(revision: str) -> bool:
    return bool(_DIRTY.search(revision))


class Revisions:
    def __init__(self, repositories: Sequence[Path]) -> None:
        self._repositories = repositories
        self._resolved: dict[str, str] = {}

    def resolve(self, name: str) -> str:
        """A short hash gives its commit, if there is exactly one. Other names stay as they are."""
        if not _HASH.fullmatch(name):
            return name
        if len(name) in _FULL_LENGTHS:
            return name.lower()
        if name not in self._resolved:
            commits = {
                found
                for repository in self._repositories
                for found in self._ask(repository, "rev-parse", f"--disambiguate={name}")
                if self._ask(repository, "cat-file", "-t", found) == ["commit"]
            }
            self._resolved[name] = commits.pop() if len(commits) == 1 else name
        return self._resolved[name]

    def match(self, one: str, other: str) -> bool:
        """Uncommitted changes can be anything, so a dirty revision does not even match itself."""
        if is_dirty(one) or is_dirty(other):
            return False
        shorter, longer = sorted((one.lower(), other.lower()), key=len)
        return one == other or (
            longer.startswith(shorter) and self.resolve(one) == self.resolve(other)
        )

    def tree_of(self, name: str) -> str | None:
        """None where no repository has that commit."""
        commit = self.resolve(name)
        if not _HASH.fullmatch(commit) or len(commit) not in _FULL_LENGTHS:
            return None
        for repository in self._repositories:
            for tree in self._ask(repository, "rev-parse", "--verify", f"{commit}^{{tree}}"):
                return tree
        return None

    @staticmethod
    def _ask(repository: Path, *arguments: str) -> list[str]:
        with suppress(GitFailed):
            return git(repository, *arguments, env=_OFFLINE, seconds=_SECONDS).decode().split()
        return []
