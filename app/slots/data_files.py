"""A prompt in a YAML, JSON or TOML file: text or a list of messages, at the top or under a key."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import yaml

from app.slots import toml_text, yaml_text
from app.slots.address import join_keys
from app.slots.chat_files import as_chat, json_layout, splice_chat, yaml_layout
from app.slots.prompt import Chat, Prompt
from app.syntax import locate_in_json


class DataPlace:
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
        self.prompt: Prompt = value if isinstance(value, str) else as_chat(value)
        self.line = source.count("\n", 0, self._start()) + 1

    def _start(self) -> int:
        if self._format == "toml":
            return toml_text.locate(self._source, self._keys).start
        if self._format == "json":
            return locate_in_json(self._source, self._keys).start
        return int(yaml_text.locate(self._source, self._keys).start_mark.index)

    def rewritten(self, prompt: Prompt) -> Iterator[str]:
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
            layout = (json_layout if self._format == "json" else yaml_layout)(source, self._keys)
            source = splice_chat(source, layout, self.prompt, chat)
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
    return path.rpartition(".")[2].lower().replace("yml", "yaml")


# A file is read once for each prompt in it.
@lru_cache(maxsize=4)
def load(data_format: str, source: str) -> Any:
    """Raises ValueError, with the reason. The result is shared, so it must not be changed."""
    try:
        if data_format == "yaml":
            return yaml.safe_load(source)
        return json.loads(source) if data_format == "json" else tomllib.loads(source)
    except (yaml.YAMLError, ValueError) as error:
        reason = re.sub(r"\s+", " ", str(error).replace('"<unicode string>", ', ""))
        raise ValueError(f"it is not valid {data_format.upper()}: {reason}") from None


def entries_of(value: Any) -> dict[str, Any]:
    """A list's keys are its indexes."""
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else []
    )
    return {str(key): item for key, item in items}


def is_chat(value: Any) -> bool:
    try:
        return bool(as_chat(value))
    except ValueError:
        return False
