"""A prompt: plain text, or chat messages."""

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class PromptMessage:
    """One message of a chat prompt."""

    role: str
    content: str
    other_keys: dict[str, Any] = field(default_factory=dict, hash=False)


Chat = tuple[PromptMessage, ...]
Prompt = str | Chat


def full_text(prompt: Prompt) -> str:
    """Return all of a prompt's text, with a line break between messages."""
    return prompt if isinstance(prompt, str) else "\n".join(message.content for message in prompt)


def instruction(prompt: Prompt) -> str:
    """Return a text prompt, or the message of a chat prompt that instructs the model."""
    return prompt if isinstance(prompt, str) else prompt[_instruction_index(prompt)].content


def with_instruction(prompt: Prompt, text: str) -> Prompt:
    """Return the prompt with its instruction replaced."""
    if isinstance(prompt, str):
        return text
    index = _instruction_index(prompt)
    return (*prompt[:index], replace(prompt[index], content=text), *prompt[index + 1 :])


def _instruction_index(chat: Chat) -> int:
    """The system message. Without one, the last user message, since earlier ones are examples."""
    roles = [message.role for message in chat]
    for role in ("system", "developer"):
        if role in roles:
            return roles.index(role)
    return max((index for index, role in enumerate(roles) if role == "user"), default=0)
