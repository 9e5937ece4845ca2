"""A list of messages in JSON or YAML.

A changed list is spliced into the source, so that comments and layout stay as they were.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import yaml

from app.slots.prompt import Chat, PromptMessage
from app.slots.yaml_text import locate, quote
from app.syntax import TextRange, json_children, locate_in_json


@dataclass(frozen=True)
class ChatFileLayout:
    items: list[TextRange]
    separator: str
    render: Callable[[PromptMessage], str]


def as_chat(document: Any) -> Chat:
    """Raises ValueError, with the reason, when it is not a list of messages."""
    if not isinstance(document, list) or not document:
        raise ValueError("it is no text or list of messages")
    messages = []
    for number, item in enumerate(document, 1):
        other_keys = dict(item) if isinstance(item, dict) else {}
        role, content = other_keys.pop("role", None), other_keys.pop("content", None)
        if not isinstance(role, str) or not isinstance(content, str):
            raise ValueError(f"message {number} needs a `role` and a `content`, both text")
        messages.append(PromptMessage(role, content, other_keys))
    return tuple(messages)


def splice_chat(source: str, layout: ChatFileLayout, old: Chat, chat: Chat) -> str:
    """Adds and removes messages. Those that stay still have their old content."""
    items = layout.items
    pieces = []
    for message, index in zip(chat, _origins(old, chat), strict=True):
        gap = source[items[index - 1].end : items[index].start] if index else layout.separator
        text = (
            layout.render(message)
            if index is None
            else source[items[index].start : items[index].end]
        )
        pieces += [gap, text]
    return source[: items[0].start] + "".join(pieces[1:]) + source[items[-1].end :]


def _origins(old: Chat, new: Chat) -> list[int | None]:
    """For each new message, the old one whose source it keeps, apart from the content."""
    origins: list[int | None] = [None] * len(new)
    for _, old_start, old_end, start, end in SequenceMatcher(None, old, new, False).get_opcodes():
        for was, now in zip(range(old_start, old_end), range(start, end), strict=False):
            if (old[was].role, old[was].other_keys) == (new[now].role, new[now].other_keys):
                origins[now] = was
    return origins


def json_layout(source: str, keys: Sequence[str]) -> ChatFileLayout:
    messages = json_children(source, locate_in_json(source, keys).start)
    return _bracketed_layout(source, [span for _, span in messages])


def _bracketed_layout(source: str, items: list[TextRange]) -> ChatFileLayout:
    """New messages copy the first one's line breaks and indentation."""
    head, first = source[: items[0].start], source[items[0].start : items[0].end]
    inner = first[1:-1]
    opening, closing = inner[: len(inner) - len(inner.lstrip())], inner[len(inner.rstrip()) :]

    def render(message: PromptMessage) -> str:
        role, content = quote(message.role), quote(message.content)
        return f'{{{opening}"role": {role},{opening or " "}"content": {content}{closing}}}'

    return ChatFileLayout(items, "," + (head[len(head.rstrip()) :] or " "), render)


def yaml_layout(source: str, keys: Sequence[str]) -> ChatFileLayout:
    sequence = locate(source, keys)
    assert isinstance(sequence, yaml.SequenceNode)

    def end_of(node: yaml.Node) -> int:
        """A block's own end mark lies beyond the comments and blank lines that follow it."""
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            return end_of(
                node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
            )
        return len(source[: node.end_mark.index].rstrip())

    items = []
    for mapping in sequence.value:
        end = end_of(mapping)
        if end < mapping.start_mark.index:
            raise ValueError("no message can be added beside one that ends in a YAML alias")
        if not sequence.flow_style:
            end += len(re.split("[\r\n]", source[end:], maxsplit=1)[0])
        items.append(TextRange(mapping.start_mark.index, end))
    if sequence.flow_style:
        return _bracketed_layout(source, items)
    newline = "\r\n" if "\r\n" in source else "\n"
    dash = re.findall(r"(?m)^ *-", source[: items[0].start])[-1] + " "

    def render(message: PromptMessage) -> str:
        return f"role: {message.role}{newline}{' ' * len(dash)}content: {quote(message.content)}"

    return ChatFileLayout(items, newline + dash, render)
