"""A prompt in a YAML, JSON or TOML file: text or a list of messages.

A change is spliced into the source, so that comments and layout stay as they were.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

import yaml

from app.slots import toml_text, yaml_text
from app.slots.address import join_keys
from app.slots.prompt import Chat, Prompt, PromptMessage
from app.syntax import TextRange, json_children, locate_in_json


class DataPlace:
    """The prompt under some keys of a data file. Raises ValueError if there is none."""

    def __init__(self, path: str, keys: tuple[str, ...], source: str) -> None:
        self._format, self._keys, self._source = format_of(path), keys, source
        self._path = path
        value = load(self._format, source)
        for depth, key in enumerate(keys):
            if key not in entries_of(value):
                raise ValueError(f"there is no key {join_keys(keys[: depth + 1])}")
            value = entries_of(value)[key]
        if isinstance(value, dict) and value:
            example = join_keys([*keys, next(iter(entries_of(value)))])
            raise ValueError(
                f"it is no text or list of messages. Name a key, as in {path}#{example}"
            )
        self.prompt: Prompt = value if isinstance(value, str) else _as_chat(value)
        self.line = source.count("\n", 0, self._start()) + 1

    def _start(self) -> int:
        if self._format == "toml":
            return toml_text.locate(self._source, self._keys).start
        if self._format == "json":
            return locate_in_json(self._source, self._keys).start
        return int(yaml_text.locate(self._source, self._keys).start_mark.index)

    def rewritten(self, prompt: Prompt) -> Iterator[str]:
        """Yield ways to write the file with this prompt, the least changed first."""
        source, keys = self._source, self._keys
        if not isinstance(prompt, str):
            yield self._with_chat(prompt)
        elif self._format == "toml":
            yield from toml_text.rewritten(source, keys, prompt)
        elif self._format == "yaml":
            yield from yaml_text.rewritten(source, keys, prompt)
        else:
            span = locate_in_json(source, keys)
            for is_ascii in (False, True):
                yield (
                    source[: span.start]
                    + json.dumps(prompt, ensure_ascii=is_ascii)
                    + source[span.end :]
                )

    def _with_chat(self, chat: Chat) -> str:
        assert not isinstance(self.prompt, str)
        source = self._source
        if _without_content(chat) != _without_content(self.prompt):
            if self._format == "toml":
                raise ValueError("messages in TOML can be reworded, but not added or removed")
            layout = (_json_layout if self._format == "json" else _yaml_layout)(source, self._keys)
            source = _splice_chat(source, layout, self.prompt, chat)
        for index, message in enumerate(chat):
            source = _reworded(
                self._path, (*self._keys, str(index), "content"), source, message.content
            )
        return source


def _without_content(chat: Chat) -> list[object]:
    return [(message.role, message.other_keys) for message in chat]


def _reworded(path: str, keys: tuple[str, ...], source: str, text: str) -> str:
    place = DataPlace(path, keys, source)
    for attempt in [source] if place.prompt == text else place.rewritten(text):
        with suppress(ValueError):
            if DataPlace(path, keys, attempt).prompt == text:
                return attempt
    raise ValueError("a message would not read back as it was written")


def format_of(path: str) -> str:
    """Return a data file's format: yaml, json or toml."""
    return path.rpartition(".")[2].lower().replace("yml", "yaml")


# A file is read once for each prompt in it.
@lru_cache(maxsize=4)
def load(data_format: str, source: str) -> Any:
    """Parse a data file, or raise ValueError. The result is cached, so it must not be changed."""
    try:
        if data_format == "yaml":
            return yaml.safe_load(source)
        return json.loads(source) if data_format == "json" else tomllib.loads(source)
    except (yaml.YAMLError, ValueError) as error:
        reason = re.sub(r"\s+", " ", str(error).replace('"<unicode string>", ', ""))
        raise ValueError(f"it is not valid {data_format.upper()}: {reason}") from None


def entries_of(value: Any) -> dict[str, Any]:
    """Return the entries of a dictionary or list by key. A list's keys are its indexes."""
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else []
    )
    return {str(key): item for key, item in items}


def is_chat(value: Any) -> bool:
    """Return whether a value is a list of messages, each with a role and text."""
    try:
        return bool(_as_chat(value))
    except ValueError:
        return False


@dataclass(frozen=True)
class _ChatLayout:
    items: list[TextRange]
    separator: str
    render: Callable[[PromptMessage], str]


def _as_chat(document: Any) -> Chat:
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


def _splice_chat(source: str, layout: _ChatLayout, old: Chat, chat: Chat) -> str:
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


def _json_layout(source: str, keys: Sequence[str]) -> _ChatLayout:
    messages = json_children(source, locate_in_json(source, keys).start)
    return _bracketed_layout(source, [span for _, span in messages])


def _bracketed_layout(source: str, items: list[TextRange]) -> _ChatLayout:
    """New messages copy the first one's line breaks and indentation."""
    head, first = source[: items[0].start], source[items[0].start : items[0].end]
    inner = first[1:-1]
    opening, closing = inner[: len(inner) - len(inner.lstrip())], inner[len(inner.rstrip()) :]

    def render(message: PromptMessage) -> str:
        role, content = yaml_text.quote(message.role), yaml_text.quote(message.content)
        return f'{{{opening}"role": {role},{opening or " "}"content": {content}{closing}}}'

    return _ChatLayout(items, "," + (head[len(head.rstrip()) :] or " "), render)


def _yaml_layout(source: str, keys: Sequence[str]) -> _ChatLayout:
    sequence = yaml_text.locate(source, keys)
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
        content = yaml_text.quote(message.content)
        return f"role: {message.role}{newline}{' ' * len(dash)}content: {content}"

    return _ChatLayout(items, newline + dash, render)
