"""What every editor gives back."""

import re
from dataclasses import dataclass, field

from app.core.text import shorten

_SUMMARY = re.compile(r"^[\s#*]*SUMMARY[*\s]*:[*\s]*(\S.*)$", re.MULTILINE | re.IGNORECASE)


class BadEdit(Exception):
    """The editor gave nothing usable. Its text says why, to a person and to the editor."""


@dataclass(frozen=True)
class Edit:
    # The editor's own words.
    said: str = ""
    # New contents by path. None deletes.
    files: dict[str, bytes | None] = field(default_factory=dict)
    # Why it is no edit at all.
    failure: str | None = None
    # Why it is an edit of a kind that is never taken, such as a new link.
    refusal: str | None = None

    @property
    def summary(self) -> str:
        stated = _SUMMARY.search(self.said)
        named = f"edit of {', '.join(self.files)}" if self.files else "code edit"
        return shorten(stated[1].strip() if stated else named, 120)
