"""JSON and YAML files that hold a list of messages.

A changed list is spliced into the source, so that comments and layout stay as they were.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher

import yaml

from app.scanner.slots.prompt import Chat, Message

_JSON_GAP = re.compile(r"[\s,]*")
# YAML reads these as line breaks or refuses them, unless they are escaped.
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class _Item:
    start: int
    end: int
    content_start: int
    content_end: int


@dataclass(frozen=True)
class _Layout:
    items: list[_Item]
    separator: str
    render: Callable[[Message], str]


def parse_chat(source: str, is_json: bool) -> Chat:
    """Raises ValueError, with the reason, when the source is not a list of messages."""
    try:
        document = json.loads(source) if is_json else yaml.safe_load(source)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    if not isinstance(document, list) or not document:
        raise ValueError("it does not hold a list of messages")
    messages = []
    for number, item in enumerate(document, 1):
        other_keys = dict(item) if isinstance(item, dict) else {}
        role, content = other_keys.pop("role", None), other_keys.pop("content", None)
        if not isinstance(role, str) or not isinstance(content, str):
            raise ValueError(f"message {number} needs a `role` and a `content`, both text")
        messages.append(Message(role, content, other_keys))
    return tuple(messages)


def splice_chat(source: str, is_json: bool, chat: Chat) -> str:
    old = parse_chat(source, is_json)
    layout = _json_layout(source) if is_json else _yaml_layout(source)
    items = layout.items
    pieces = []
    for message, index in zip(chat, _origins(old, chat), strict=True):
        gap = source[items[index - 1].end : items[index].start] if index else layout.separator
        if index is None:
            text = layout.render(message)
        elif message == old[index]:
            text = source[items[index].start : items[index].end]
        else:
            item = items[index]
            before, after = (
                source[item.start : item.content_start],
                source[item.content_end : item.end],
            )
            text = before + _quote(message.content) + after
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


def _json_layout(source: str) -> _Layout:
    decoder, items = json.JSONDecoder(), []
    position = _skip(source, source.index("[") + 1)
    while source[position] != "]":
        start, position, content = position, _skip(source, position + 1), (0, 0)
        while source[position] != "}":
            key, position = decoder.raw_decode(source, position)
            value_start = _skip(source, source.index(":", position) + 1)
            _, position = decoder.raw_decode(source, value_start)
            content = (value_start, position) if key == "content" else content
            position = _skip(source, position)
        items.append(_Item(start, position + 1, *content))
        position = _skip(source, position + 1)
    return _bracketed_layout(source, items)


def _bracketed_layout(source: str, items: list[_Item]) -> _Layout:
    """New messages copy the first one's line breaks and indentation."""
    head, first = source[: items[0].start], source[items[0].start : items[0].end]
    inner = first[1:-1]
    opening, closing = inner[: len(inner) - len(inner.lstrip())], inner[len(inner.rstrip()) :]

    def render(message: Message) -> str:
        role, content = _quote(message.role), _quote(message.content)
        return f'{{{opening}"role": {role},{opening or " "}"content": {content}{closing}}}'

    return _Layout(items, "," + (head[len(head.rstrip()) :] or " "), render)


def _yaml_layout(source: str) -> _Layout:
    sequence = yaml.compose(source, yaml.SafeLoader)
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
        content = {key.value: value for key, value in mapping.value}["content"]
        end = end_of(mapping)
        if not sequence.flow_style:
            end += len(re.split("[\r\n]", source[end:], maxsplit=1)[0])
        items.append(
            _Item(mapping.start_mark.index, end, content.start_mark.index, end_of(content))
        )
    if sequence.flow_style:
        return _bracketed_layout(source, items)
    newline = "\r\n" if "\r\n" in source else "\n"
    dash = " " * sequence.start_mark.column + "- "

    def render(message: Message) -> str:
        return f"role: {message.role}{newline}{' ' * len(dash)}content: {_quote(message.content)}"

    return _Layout(items, newline + dash, render)


def _skip(source: str, position: int) -> int:
    gap = _JSON_GAP.match(source, position)
    return gap.end() if gap else position


def _quote(text: str) -> str:
    """A JSON string, which is a YAML string too."""
    quoted = json.dumps(text, ensure_ascii=False)
    return _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found.group()):04x}", quoted)
