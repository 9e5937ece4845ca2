"""Keeps a reply small enough for a model's context, and says what it left out."""

import base64
import json
from typing import Any

from app.core.database import Json
from app.operations.operation import File

LARGEST_REPLY = 40_000
_FILE_PART = LARGEST_REPLY // 2
# Ever harsher limits on a text's characters and a list's items.
_CUTS = ((16_000, 200), (4000, 100), (1000, 50), (200, 20), (100, 5), (100, 1))
CUT_NOTE = (
    "This reply was too large, so long texts and lists in it were cut. Ask for less, or read it "
    "whole over REST."
)


def compact(reply: Any) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def fits(reply: Any) -> bool:
    return len(compact(reply)) <= LARGEST_REPLY


def cut_to_fit(reply: Json) -> Json:
    cut = reply
    for characters, items in _CUTS:
        if fits(cut := _cut(reply, characters, items)):
            break
    return cut


def part_of(file: File, offset: int) -> Json:
    """A patch is of no use once cut, so a file comes in parts."""
    try:
        encoding, content = "text", file.content.decode()
    except UnicodeDecodeError:
        encoding, content = "base64", base64.b64encode(file.content).decode()
    size = _FILE_PART
    while not fits([file.name, content[offset : offset + size + 100]]):
        size //= 2
    end = offset + size
    return {
        "name": file.name,
        "encoding": encoding,
        "content": content[offset:end],
        "next_offset": end if content[end:] else None,
    }


def _cut(value: Any, characters: int, items: int) -> Any:
    if isinstance(value, str) and len(value) > characters:
        return f"{value[:characters]}… [{len(value) - characters:,} more characters]"
    if isinstance(value, list):
        return [_cut(item, characters, items) for item in value[:items]]
    if isinstance(value, dict):
        # No schema has this many fields, so only users' own keys are dropped.
        kept = list(value.items())[: max(items, 60)]
        return {key[:200]: _cut(item, characters, items) for key, item in kept}
    return value
