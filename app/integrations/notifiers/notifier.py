"""The types of a notifier, of the message that it sends, and of a failure to send."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any
from uuid import UUID

import httpx

from app.integrations.web_urls import web_url

# By the names of a notifier's fields. It holds credentials.
Target = Mapping[str, str]


@dataclass(frozen=True)
class Notification:
    """An alert as a channel is given it."""

    # The same at every attempt and in every channel.
    id: UUID
    kind: str
    title: str
    text: str
    link: str
    created_at: datetime
    project_id: UUID | None = None
    agent_id: UUID | None = None

    def within(self, limit: int, spell: Callable[[str], str] = str) -> str:
        """Return it as plain text of at most `limit` UTF-16 units, after escaping by `spell`.

        A long text is cut, and the link is kept.
        """
        ending = spell(f"\n\n{self.link}")
        body = "\n\n".join(filter(None, (self.title, self.text)))
        if _units(whole := spell(body) + ending) <= limit:
            return whole
        room, kept = limit - _units(f"…{ending}"), []
        for character in map(spell, body):
            if (room := room - _units(character)) < 0:
                break
            kept.append(character)
        return f"{''.join(kept)}…{ending}"


@dataclass(frozen=True)
class Post:
    """The HTTP request that sends one message."""

    url: str = field(repr=False)
    body: dict[str, Any]
    headers: dict[str, str] = field(default_factory=dict, repr=False)


class Fault(Enum):
    """What a failure to send is about, which decides what happens next."""

    PASSING = auto()
    # The receiver refuses this message, and may take others.
    MESSAGE = auto()
    # Nothing will get through until a person acts.
    CHANNEL = auto()


@dataclass(frozen=True)
class DeliveryFailure:
    """Why a message did not arrive, and how long the receiver asked to wait."""

    fault: Fault
    reason: str
    wait_seconds: float | None = None


@dataclass(frozen=True)
class ChannelField:
    """One setting of a kind of channel, with the environment variable that can give it."""

    name: str
    variable: str
    # Says what is wrong with a value, without quoting it.
    problem: Callable[[str], str | None]
    required: bool = True
    is_secret: bool = True


@dataclass(frozen=True)
class Notifier:
    """A kind of channel: its settings, and how to send to it."""

    kind: str
    title: str
    fields: tuple[ChannelField, ...]
    post: Callable[[Target, Notification], Post]
    # What may be shown of a target.
    destination: Callable[[Target], str]
    # Given a reply and what its status alone means, what it means for this service.
    interpret: Callable[[bytes, DeliveryFailure | None], DeliveryFailure | None] = (
        lambda _, failure: failure
    )
    seconds_between_messages: float = 0


def url_problem(text: str) -> str | None:
    """Return what is wrong with a URL, or None."""
    is_sound = web_url(text) is not None and len(text.split()) == 1
    return None if is_sound else "Must look like https://host/path."


def host_of(target: Target) -> str:
    """Return the host of a target's URL. The rest of a webhook's URL is often its secret."""
    return httpx.URL(target["url"]).netloc.decode()


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
