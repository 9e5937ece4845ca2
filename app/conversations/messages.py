"""What is said to a model and by it, in one form for all providers."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from app.conversations.usage import Usage


class Role(StrEnum):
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
