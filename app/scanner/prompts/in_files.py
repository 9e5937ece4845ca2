"""Finds the prompts in a text, YAML, JSON or TOML file."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from typing import Any

from app.core.errors import InvalidInput
from app.scanner.found import PromptSite
from app.scanner.resolution.documents import Documents
from app.scanner.resolution.values import Document
from app.slots import Slot, entries_of, full_text, is_chat, join_address, join_keys

Keys = tuple[str, ...]

# In the order of how much they say.
_PROMPT_KEYS = (
    "system", "instruction", "backstory", "prompt", "template", "persona", "goal", "role",
)  # fmt: skip
# With YAML's anchors, a few lines can stand for billions.
_MOST_ENTRIES = 10_000
_MOST_PROMPTS = 20
_DEEPEST = 8


def prompts_in(
    documents: Documents, document: Document, hints: list[str]
) -> Iterator[tuple[PromptSite, bool]]:
    """Each with whether it is a list of messages."""
    data, content = documents.data(document.path), documents.content(document.path)
    for keys in [()] if data is None else _keys(data, document.keys, hints):
        address = join_address(document.path, join_keys(keys))
        try:
            slot = Slot(address, content)
        except InvalidInput:
            continue
        site = PromptSite(document.path, slot.line, address, full_text(slot.prompt))
        yield site, not isinstance(slot.prompt, str)


def _keys(data: Any, followed: Keys, hints: list[str]) -> list[Keys]:
    """Where the code's own keys could not all be followed, the strings that it passed stand in."""
    if _is_prompt(reduce(lambda value, key: entries_of(value).get(key), followed, data)):
        return [followed]
    entries = islice(_entries(data, ()), _MOST_ENTRIES)
    leaves = [
        keys for keys, value in entries if _is_prompt(value) and _holds_in_order(keys, followed)
    ]
    if not followed or (leaves and leaves[0][: len(followed)] != followed):
        for hint in hints:
            wanted = tuple(re.split(r"[./]", hint))
            leaves = [keys for keys in leaves if _holds_in_order(keys, wanted)] or leaves
    if len(leaves) == 1:
        return leaves
    ranked = [keys for word in _PROMPT_KEYS for keys in leaves if word in keys[-1].lower()]
    return list(dict.fromkeys(ranked))[:_MOST_PROMPTS]


def _entries(value: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    yield keys, value
    if len(keys) < _DEEPEST and not _is_prompt(value):
        for key, inner in entries_of(value).items():
            yield from _entries(inner, (*keys, key))


def _is_prompt(value: Any) -> bool:
    return isinstance(value, str) or is_chat(value)


def _holds_in_order(keys: Keys, wanted: Keys) -> bool:
    rest = iter(keys)
    return all(key in rest for key in wanted)
