"""Backslash escapes in the string literals of Python and JavaScript."""

import re
import unicodedata

_SHARED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\n": ""}
_PYTHON = {**_SHARED, "a": "\a", "\\": "\\", "'": "'", '"': '"'}
_IN_PYTHON = re.compile(
    r"\\(?:(?P<hex>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(?P<octal>[0-7]{1,3})"
    r"|N\{(?P<name>[^}]+)\}|(?P<other>.))",
    re.DOTALL,
)
_IN_JAVASCRIPT = re.compile(
    r"\\(?:(?P<hex>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|u\{[0-9a-fA-F]{1,6}\})|(?P<octal>[0-7]{1,3})"
    r"|(?P<other>.))",
    re.DOTALL,
)
_WRITTEN = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def unescape_python(source: str, is_raw: bool) -> str:
    """Return the text that the inside of a Python string literal stands for."""
    source = _with_plain_newlines(source)
    return source if is_raw else _IN_PYTHON.sub(_python_character, source)


def unescape_javascript(source: str) -> str:
    """Return the text that the inside of a JavaScript string literal stands for."""
    text = _IN_JAVASCRIPT.sub(_javascript_character, _with_plain_newlines(source))
    # Two escapes may be the halves of one character.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def escape(text: str, encoding: str, wide: str, keep: str = "") -> str:
    """Escapes backslashes, and what is invisible or beyond the file's encoding.

    `wide` formats a code point above U+FFFF, which each language spells its own way.
    """

    def written(character: str) -> str:
        if character in keep:
            return character
        if character in _WRITTEN:
            return _WRITTEN[character]
        if character.isprintable() and character.encode(encoding, "ignore"):
            return character
        code = ord(character)
        return wide.format(code) if code > 0xFFFF else f"\\u{code:04x}"

    return "".join(map(written, text))


def _with_plain_newlines(source: str) -> str:
    return source.replace("\r\n", "\n").replace("\r", "\n")


def _python_character(found: re.Match[str]) -> str:
    try:
        if found["name"]:
            return unicodedata.lookup(found["name"])
    except KeyError:
        return found[0]
    return _PYTHON.get(found["other"], found[0]) if found["other"] else _numbered(found)


def _javascript_character(found: re.Match[str]) -> str:
    return _SHARED.get(found["other"], found["other"]) if found["other"] else _numbered(found)


def _numbered(found: re.Match[str]) -> str:
    code = int(found["hex"][1:].strip("{}"), 16) if found["hex"] else int(found["octal"], 8)
    return chr(code) if code < 0x110000 else found[0]
