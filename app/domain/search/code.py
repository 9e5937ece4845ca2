"""An agent's code, as an editor is shown it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from app.core.errors import InvalidInput
from app.domain.agents.ownership import is_owned
from app.domain.execution.environment import Environment
from app.domain.projects.sources import Source
from app.domain.search.protected import Protected
from app.domain.search.protocols import Files
from app.scanner.syntax.modules import decode_source

_LISTED_PATHS = 200
_READ_FILES = 300


@dataclass(frozen=True)
class Code:
    """The base commit, with `changes` on top."""

    environment: Environment
    owned_paths: Sequence[str]
    changes: Files = field(default_factory=dict)

    @property
    def source(self) -> Source:
        return self.environment.source

    @cached_property
    def protected(self) -> Protected:
        sealed = [*self.environment.case_files, *self.environment.quoting_files]
        return Protected(self.source, self.environment.config, sealed)

    @cached_property
    def paths(self) -> list[str]:
        paths = {*self.source.paths, *self.changes}
        return sorted(path for path in paths if self.changes.get(path, b"") is not None)

    @cached_property
    def editable(self) -> list[str]:
        links = set(self.source.links)
        return [
            path
            for path in self.paths
            if self.owns(path) and path not in links and not self.protected.role_of(path)
        ]

    def owns(self, path: str) -> bool:
        return is_owned(path, self.owned_paths)

    def read(self, path: str) -> bytes | None:
        """None also for a link and a case file, so that no edit can probe them."""
        if path in self.changes:
            return self.changes[path]
        if path not in self._readable:
            return None
        return self.source.read(path)

    def listing(self, about: str, room: int, mask: Callable[[str], str]) -> str:
        """Whole files as far as there is room, first those that have most to do with `about`."""
        words = set(re.findall(r"\w{4,}", about.lower()))
        named_first = sorted(self.editable, key=lambda path: path.split("/")[-1] not in about)
        texts = {path: text for path in named_first[:_READ_FILES] if (text := self._text(path))}

        def relevance(path: str) -> tuple[bool, int]:
            shared = words.intersection(re.findall(r"\w{4,}", f"{path} {texts[path]}".lower()))
            return path.split("/")[-1] in about, len(shared)

        shown = {}
        for path in sorted(texts, key=relevance, reverse=True):
            if len(texts[path]) <= room:
                room -= len(texts[path])
                text = mask(texts[path]).replace("\r\n", "\n").removesuffix("\n")
                shown[path] = f'<file path="{path}">\n{text}\n</file>'
        others = [path for path in self.paths if path not in shown and path in self._readable]
        rest = f"Files that are not shown: {', '.join(others[:_LISTED_PATHS]) or 'none'}."
        return "\n".join([*shown.values(), rest])

    @cached_property
    def _readable(self) -> set[str]:
        return set(self.source.paths).difference(self.source.links, self.protected.case_files)

    def _text(self, path: str) -> str | None:
        content = self.read(path) or b""
        try:
            return None if b"\0" in content else decode_source(path, content).text
        except InvalidInput:
            return None
