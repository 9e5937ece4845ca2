"""Takes the images and files out of a case's input, so that they never reach a model as text."""

import re
from typing import Any

from app.conversations import JsonObject, object_at, text_of

_DATA_URL = re.compile(r"data:image/[\w.+-]+;base64,")
_TEXT_PARTS = ("text", "input_text", "output_text")
# The types of OpenAI's and Anthropic's parts, each with the keys that may hold its data.
_ATTACHED_PARTS = {
    "image_url": ("image_url",),
    "input_image": ("image_url", "file_id"),
    "image": ("source",),
    "input_audio": ("input_audio",),
    "file": ("file",),
    "input_file": ("file_data", "file_id", "file_url"),
    "document": ("source",),
}
_PLACEHOLDER = "(attached)"


def is_attachment(value: Any) -> bool:
    part = object_at(value)
    keys = _ATTACHED_PARTS.get(str(part.get("type")), ())
    # Other data may have a `type` of "image" and a `source` too, but not Anthropic's object.
    return any(part.get(key) and (key != "source" or object_at(part, key)) for key in keys)


def split_attachments(value: Any) -> tuple[Any, list[JsonObject]]:
    """Return the input with each list of parts as its text, and the parts that are not text."""
    if is_attachment(value):
        return _PLACEHOLDER, [value]
    if isinstance(value, str) and _DATA_URL.match(value):
        return _PLACEHOLDER, [{"type": "image_url", "image_url": {"url": value}}]
    if isinstance(value, list) and value and all(is_attachment(it) or _is_text(it) for it in value):
        return text_of(list(filter(_is_text, value))), list(filter(is_attachment, value))
    if not isinstance(value, dict | list):
        return value, []
    split = list(map(split_attachments, value.values() if isinstance(value, dict) else value))
    rest, attached = [each for each, _ in split], [part for _, parts in split for part in parts]
    return dict(zip(value, rest, strict=True)) if isinstance(value, dict) else rest, attached


def _is_text(value: Any) -> bool:
    part = object_at(value)
    return part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str)
