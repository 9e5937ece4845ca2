"""An agent's files, as an editor may see and change them."""

import os
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from app.domain.agents import is_owned
from app.domain.browsing import ReadableFiles, excerpts, places_in_traceback
from app.domain.changes.harness import (
    OF_THE_SCORER,
    SCORER_ROLE,
    Harness,
    ProtectedFiles,
    find_harness,
)
from app.domain.execution import Environment
from app.domain.projects import ProjectSource
from app.integrations.case_files import is_named_like_cases
from app.syntax import language_of

# New contents by path, against the base commit. None deletes a file.
Files = Mapping[str, bytes | None]

_LISTED_PATHS = 200
_READ_FILES = 300


@dataclass(frozen=True)
class AgentCode:
    """An agent's files at the base commit, with `changes` on top."""

    environment: Environment
    owned_paths: Sequence[str]
    changes: Files = field(default_factory=dict)

    @property
    def source(self) -> ProjectSource:
        """The project's repository."""
        return self.environment.source

    @cached_property
    def protected(self) -> ProtectedFiles:
        """The tests, cases and settings that no change may touch."""
        sealed = [*self.environment.case_files, *self.environment.quoting_files]
        return ProtectedFiles(self.source, self.environment.config, sealed)

    @cached_property
    def harness(self) -> Harness:
        """The files that run and score the agent."""
        return find_harness(self.source, self.environment.config, self.owned_paths)

    @cached_property
    def paths(self) -> list[str]:
        """The paths of all files."""
        paths = {*self.source.paths, *self.changes}
        return sorted(path for path in paths if self.changes.get(path, b"") is not None)

    @cached_property
    def editable(self) -> list[str]:
        """The paths of the files that a change may touch."""
        links = set(self.source.links)
        return [
            path
            for path in self.paths
            if self.owns(path) and path not in links and not self.role_of(path)
        ]

    def role_of(self, path: str) -> str | None:
        """Return what the file is, if it takes part in judging a change and so must not change."""
        if role := self.protected.role_of(path):
            return role
        role = self.harness.roles.get(path)
        return role and f"part of the harness ({role})"

    def owns(self, path: str) -> bool:
        """Return whether the path is among the agent's own."""
        return is_owned(path, self.owned_paths)

    def read(self, path: str) -> bytes | None:
        """Return a file's content. None also for a link or a case file, which must not leak."""
        if path in self.changes:
            return self.changes[path]
        if path not in self._readable:
            return None
        return self.source.read(path)

    def readable(self, mask: Callable[[str], str]) -> ReadableFiles:
        """Return the files that a model may see. The scorer's are not among them."""
        config = self.environment.config
        own = [path for path in self.editable if language_of(path) or path in config.prompt_paths]
        code = b"".join(self.read(path) or b"" for path in own[:_READ_FILES])
        # A table that the agent's code names is its knowledge, and no test of it.
        own += [
            path
            for path in self.editable
            if os.fsencode(path.rpartition("/")[2]) in code and not is_named_like_cases(path)
        ]
        scorer = (path for path in self.paths if self.protected.role_of(path) == SCORER_ROLE)
        helpers = (path for path, role in self.harness.roles.items() if role == OF_THE_SCORER)
        hidden = [*self.protected.case_files, *scorer, *helpers]
        return ReadableFiles(self.source, mask, own=own, hidden=hidden, changes=self.changes)

    def listing(self, about: str, room: int, files: ReadableFiles) -> str:
        """Return whole files as far as there is room, first those most to do with `about`.

        The code that a traceback in `about` names is shown too, also where it may not be changed.
        """
        frames = places_in_traceback(files, about)
        for_frames = room // 3 if frames else 0
        room -= for_frames
        words = set(re.findall(r"\w{4,}", about.lower()))
        named_first = sorted(self.editable, key=lambda path: path.split("/")[-1] not in about)
        texts = {path: text for path in named_first[:_READ_FILES] if (text := files.text(path))}

        def relevance(path: str) -> tuple[bool, int]:
            shared = words.intersection(re.findall(r"\w{4,}", f"{path} {texts[path]}".lower()))
            return path.split("/")[-1] in about, len(shared)

        shown = {}
        for path in sorted(texts, key=relevance, reverse=True):
            if len(texts[path]) <= room:
                room -= len(texts[path])
                text = texts[path].removesuffix("\n")
                shown[path] = f'<file path="{path}">\n{text}\n</file>'
        named = excerpts(
            files, (each for each in frames if each.path not in shown), room + for_frames
        )
        others = [path for path in files.paths if path not in shown]
        rest = f"Files that are not shown: {', '.join(others[:_LISTED_PATHS]) or 'none'}."
        return "\n".join(filter(None, [*shown.values(), named, rest]))

    @cached_property
    def _readable(self) -> set[str]:
        return set(self.source.paths).difference(self.source.links, self.protected.case_files)


def pack_files(files: Files) -> dict[str, str | None]:
    """Return changed files as text that JSON can hold."""
    return {path: None if new is None else b64encode(new).decode() for path, new in files.items()}


def unpack_files(stored: Mapping[str, str | None]) -> dict[str, bytes | None]:
    """Return the files that `pack_files` was given."""
    return {path: None if text is None else b64decode(text) for path, text in stored.items()}
