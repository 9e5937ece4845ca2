"""What is said to a model and by it, and its usage, in one form for all providers."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

_MOST = 1e12


@dataclass(frozen=True)
class Usage:
    """Token counts. The input includes all that is cached, and the output all reasoning."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    # The part of the writes that is kept for an hour, which costs more.
    cache_write_1h_tokens: int = 0
    input_audio_tokens: int = 0
    output_audio_tokens: int = 0
    web_searches: int = 0
    # Such as flex or priority, which have prices of their own.
    service_tier: str = ""
    # What the provider says that it charged, as OpenRouter does.
    billed_usd: float | None = None
    output_image_tokens: int = 0
    file_searches: int = 0

    @property
    def tokens(self) -> int:
        """The input and output together."""
        return self.input_tokens + self.output_tokens


def amount(value: Any) -> float | None:
    """Return a number that someone else reported, or None if it is no plausible amount."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < _MOST else None


def count(value: Any) -> int | None:
    """Return a count that someone else reported, or None if it is no plausible count."""
    number = amount(value)
    return None if number is None else int(number)


class Role(StrEnum):
    """Who a message is from."""

    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool."""

    name: str
    # The parsed JSON, or the text as it came where that is not JSON.
    arguments: Any
    id: str | None = None


@dataclass(frozen=True)
class ChatMessage:
    """One message of a conversation. An image or a file is named in the text, and left out."""

    role: Role
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    # For a tool's result: the call that it answers, by id or else by the tool's name.
    tool_call_id: str | None = None
    tool_name: str | None = None
    is_error: bool = False
    reasoning: str = ""


@dataclass(frozen=True)
class ToolDefinition:
    """A tool as it is offered to a model."""

    name: str
    description: str = ""
    parameters: Any = None


@dataclass(frozen=True)
class ModelRequest:
    """A request to a model."""

    model: str | None
    messages: tuple[ChatMessage, ...] = ()
    tools: tuple[ToolDefinition, ...] = ()
    # The limit on the reply that the request sets, and how many replies it asks for.
    max_tokens: int | None = None
    choices: int = 1


@dataclass(frozen=True)
class ProviderError:
    """An error that a provider reports, under any HTTP status."""

    message: str
    # The status that the body names, and the provider's own word, such as insufficient_quota.
    status: int | None = None
    code: str = ""


@dataclass(frozen=True)
class ModelReply:
    """A model's reply, whole or put together from a stream."""

    message: ChatMessage | None = None
    model: str | None = None
    usage: Usage | None = None
    is_cut_off: bool = False
    error: ProviderError | None = None
