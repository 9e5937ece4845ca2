"""Editors, as RATCHET_EDITOR and a request name them."""

import re
from dataclasses import dataclass
from typing import Self

from app.core.errors import InvalidInput
from app.integrations.editors.claude import CLAUDE
from app.integrations.editors.codex import CODEX
from app.integrations.editors.program import Program
from schemas.editors import EDITOR_FORMS, EDITOR_NAME

PROGRAMS = {program.name: program for program in (CLAUDE, CODEX)}


@dataclass(frozen=True)
class EditorName:
    """An editor and its model, such as `claude:opus`."""

    # None for the brain itself.
    program: Program | None
    model: str | None

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """Read a name. No name means the brain itself. Raises InvalidInput."""
        if text and not re.match(EDITOR_NAME, text):
            raise InvalidInput(f"{text!r} is not an editor. Write {EDITOR_FORMS}.")
        name, _, model = (text or "").partition(":")
        return cls(PROGRAMS.get(name), model or None)
