"""The conversation that the current case is a turn of. A case of one turn is one too."""

from __future__ import annotations

import uuid
from typing import Any

from .inputs import as_messages, as_text


class Conversation:
    """What lasts from one turn to the next, and is dropped when another case begins."""

    def __init__(self) -> None:
        self.id = ""
        self.history: list[Any] = []
        # The agent's own objects, such as its framework's session.
        self.kept: dict[str, Any] = {}
        self.has_turns = self.is_continued = False

    def begin_turn(self, session: str | None, history: list[Any] | None) -> None:
        """Note a new line of input."""
        self.has_turns, self.is_continued = bool(session), session == self.id
        self.id, self.history = session or str(uuid.uuid4()), history or []
        if not self.is_continued:
            self.kept = {}

    def as_chat(self, message: Any) -> Any:
        """Return the message after the earlier ones, or as it is if there are none."""
        return [*self.history, *as_messages(message)] if self.history else message

    def as_transcript(self, message: Any) -> Any:
        """Return the same as a text, for an agent that has no place for a history."""
        if not self.history:
            return message
        chat = self.as_chat(message)
        return "\n".join(f"{each['role'].title()}: {as_text(each['content'])}" for each in chat)


CONVERSATION = Conversation()
