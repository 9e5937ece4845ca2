"""Replaces a string in TOML source."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from app.syntax import TextRange, escape

_COMMENT_OR_STRING = re.compile(
    r'#[^\n]*|("""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|\'[^\']*\')', re.DOTALL
)


def locate(source: str, keys: Sequence[str]) -> TextRange:
    """Return the range of the string under these keys.

    tomllib gives no positions, so this tries each string that has the value.
    """
    value = _value_at(source, keys)
    if isinstance(value, list):
        return locate(source, [*keys, "0", "content"])
    for token in _COMMENT_OR_STRING.finditer(source):
        if token[1] and tomllib.loads(f"key = {token[1]}")["key"] == value:
            probe = (
                f"{source[: token.start()]}'{len(value)}{value[:1] == '1'}'{source[token.end() :]}"
            )
            try:
                if _value_at(probe, keys) != value:
                    return TextRange(*token.span())
            except (KeyError, ValueError):
                continue
    raise ValueError("its string was not found")


def rewritten(source: str, keys: Sequence[str], prompt: str) -> Iterator[str]:
    """Yield ways to write the source with this string, the least changed first."""
    span, newline = locate(source, keys), "\r\n" if "\r\n" in source else "\n"
    old = source[span.start : span.end]
    is_long = "\n" in prompt or old[:3] in ('"""', "'''")
    # TOML drops a line break right after the opening quotes.
    opening = newline * (is_long and (old[3:4] in ("\r", "\n") or "\n" in prompt))
    quoted = escape(prompt, "utf-8", "\\U{:08x}", "\n\t" * is_long)
    quoted = re.sub('"(?=""|\\Z)' if is_long else '"', r'\\"', quoted)
    forms = [("'", prompt)] * (old[0] == "'" and "'" not in prompt) + [('"', quoted)]
    for quote, text in forms:
        mark = quote * (3 if is_long else 1)
        yield (
            source[: span.start]
            + mark
            + opening
            + text.replace("\n", newline)
            + mark
            + source[span.end :]
        )


def _value_at(source: str, keys: Sequence[str]) -> Any:
    value: Any = tomllib.loads(source)
    for key in keys:
        value = value[int(key) if isinstance(value, list) else key]
    return value
