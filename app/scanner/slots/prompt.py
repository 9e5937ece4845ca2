"""A prompt: plain text, or chat messages."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

# {name}, {name:>8}, {{ any.jinja }}, {% tags %}, ${name}, $name and %(name)s, but no {"a": 1}.
_VARIABLE = re.compile(
    r"\{\{-?\s*[#/]?[A-Za-z_][^{}\n:]*\}\}"
    r"|\{%[^\n]*?%\}"
    r"|\$?\{(?:[A-Za-z_][\w.\[\]]*|\d+)(?:![rsa])?(?::[^\s{}\"']*)?\}"
    r"|\$[A-Za-z_]\w*"
    r"|%\(\w+\)[sdrf]"
)
# Beside named variables these are far more likely to be plain text.
_POSITIONAL = re.compile(r"\{\}|%s\b")


@dataclass(frozen=True)
class Message:
    role: str
    content: str
    other_keys: dict[str, Any] = field(default_factory=dict, hash=False)


Chat = tuple[Message, ...]
Prompt = str | Chat


def full_text(prompt: Prompt) -> str:
    return prompt if isinstance(prompt, str) else "\n".join(message.content for message in prompt)


def variables(prompt: Prompt) -> set[str]:
    return {"".join(found.split()) for found in _VARIABLE.findall(full_text(prompt))}


def positional_variables(prompt: Prompt) -> set[str]:
    return set() if variables(prompt) else set(_POSITIONAL.findall(full_text(prompt)))


def fill(template: str, value: str) -> str:
    """Puts the value in place of every variable."""
    return _VARIABLE.sub(lambda _: value, template)


def instruction(prompt: Prompt) -> str:
    return prompt if isinstance(prompt, str) else prompt[_instruction_index(prompt)].content


def with_instruction(prompt: Prompt, text: str) -> Prompt:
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
