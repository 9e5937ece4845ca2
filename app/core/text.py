"""Text as people save it, and as Postgres can store it."""

import codecs
import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from app.core.errors import InvalidInput

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_PLAIN_ASCII = re.compile(rb"[\t\n\r -~]+")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Masking a short value, such as "1" or "prod", would garble ordinary text.
_SHORTEST_SECRET = 8
MASK = "[secret]"


@dataclass(frozen=True)
class Decoded:
    """A file's text, with the encoding and byte order mark that it had."""

    text: str
    encoding: str
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """Encodes other text the way this was."""
        return self.mark + text.encode(self.encoding)


def decode(content: bytes, name: str) -> Decoded:
    """Return a file's text in whichever encoding it has. `name` is for the error."""
    mark, encoding = _mark(content), recognise_encoding(content) or "utf-8"
    try:
        return Decoded(content[len(mark) :].decode(encoding), encoding, mark)
    except UnicodeDecodeError as error:
        if not (mark == codecs.BOM_UTF8 or _is_damaged_utf8(content)):
            raise not_text(name) from None
        line = content.count(b"\n", 0, len(mark) + error.start) + 1
        raise InvalidInput(
            f"{name} is UTF-8 but for a stray byte in line {line}. Retype it."
        ) from None


def recognise_encoding(content: bytes) -> str | None:
    """Return Python's name for the encoding, with its byte order. None for binary data."""
    if mark := _mark(content):
        return _BYTE_ORDER_MARKS[mark]
    if _PLAIN_ASCII.fullmatch(content):
        return "utf-8"
    import chardet  # Slow to load, and most files are plain ASCII.

    found = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(content) + 1
    )["encoding"]
    # Text that is written back to an ASCII file may need more than ASCII.
    if found == "ascii" or _is_damaged_utf8(content):
        return "utf-8"
    return found and codecs.lookup(found).name


def not_text(name: str) -> InvalidInput:
    """Return the error for a file that is not text."""
    return InvalidInput(f"{name} is not text in an encoding that Ratchet knows. Save it as UTF-8.")


def encoding_note(name: str, encoding: str) -> str | None:
    """Return what to tell the user when the encoding was a guess."""
    if encoding.startswith("utf"):
        return None
    return f"{name} was read as {encoding}. If that is wrong, save it as UTF-8."


def _mark(content: bytes) -> bytes:
    return next((mark for mark in _BYTE_ORDER_MARKS if content.startswith(mark)), b"")


def _is_damaged_utf8(content: bytes) -> bool:
    """For one stray byte, a guess at another encoding would garble all the rest."""
    try:
        content.decode()
    except UnicodeDecodeError:
        text = content.decode(errors="replace")
        beyond_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
        return text.count("\ufffd") < beyond_ascii / 2
    return False


def storable(value: Any) -> Any:
    """Replaces NULs and lone surrogates, which Postgres refuses, throughout a JSON value."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value


def as_text(value: Any) -> str:
    """Return a text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def normalise(text: str) -> str:
    """Folds case, width and spacing. Splits hash this, so a change would move stored cases."""
    return one_line(unicodedata.normalize("NFKC", text).casefold())


def digest(value: Any) -> str:
    """Return the SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def mask(text: str, secrets: Iterable[str]) -> str:
    """Return a text with each of these secrets replaced. Very short ones are left."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    return text


def one_line(text: str) -> str:
    """Return a text with each run of whitespace as one space."""
    return " ".join(text.split())


def as_data(record: Any) -> str:
    """Return JSON on one line and without tags, so that it cannot pass for part of a prompt."""
    return json.dumps(record, ensure_ascii=False).replace("<", "\\u003c")


def first_of(items: Sequence[object], most: int) -> str:
    """Return the first items joined by commas, with an ellipsis if there are more."""
    return ", ".join(map(str, items[:most])) + (", …" if items[most:] else "")


def shorten(text: str, limit: int) -> str:
    """Return a text cut to a length, with an ellipsis."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 case" or "2 cases"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def after_reasoning(text: str) -> str:
    """Return what follows a model's reasoning. A closing tag inside a JSON string ends nothing."""
    if re.match(r'\s*(?:```\w*\s*)?\[?\s*\{\s*"', text):
        return text
    return re.split(r"</(?:think|thinking|thought|reasoning)>", text)[-1]
