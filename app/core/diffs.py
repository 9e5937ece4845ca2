"""Reads the lines of a unified diff."""

from dataclasses import dataclass
from typing import Literal

DiffLineKind = Literal["file", "place", "added", "removed", ""]

_HEADERS = ("diff --git ", "index ", "+++ ", "--- ")
_KINDS: dict[str, DiffLineKind] = {"+": "added", "-": "removed", "@": "place"}


@dataclass(frozen=True)
class DiffLine:
    """A line of a patch. The kind of an unchanged line is empty."""

    kind: DiffLineKind
    text: str


def diff_lines(patch: str) -> list[DiffLine]:
    """Split git's patch, or the diff of one text, into its lines.

    A file's header ends at its first hunk. After that, `--- x` is the removed line `-- x`.
    """
    lines, is_in_hunks = [], False
    for text in patch.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        if text.startswith(("@@", "diff --git ")):
            is_in_hunks = text.startswith("@@")
        is_header = not is_in_hunks and text.startswith(_HEADERS)
        lines.append(DiffLine("file" if is_header else _KINDS.get(text[:1], ""), text))
    return lines
