"""Writes text as a string literal, as like the one that it replaces as the text allows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from app.syntax import Hole, escape

Parts = list[str | Hole]

_OPENING = re.compile(r"(\w*)('''|\"\"\"|'|\")")
_NEXT_PIECE = re.compile(r"['\"][ \t]*(?:#[^\n]*)?\r?\n([ \t]*)\w{0,2}['\"]")


@dataclass(frozen=True)
class Style:
    old: str
    newline: str
    encoding: str


def python_literals(parts: Parts, style: Style) -> Iterator[str]:
    opening = _OPENING.match(style.old)
    assert opening
    prefix, quote = opening.groups()
    holes = "".join(part.source for part in parts if isinstance(part, Hole))
    is_raw, prefix = "r" in prefix.lower(), re.sub("[rR]", "", prefix)
    prefix = "f" if holes and prefix.lower() not in ("f", "t") else prefix
    has_lines = any("\n" in part for part in parts if isinstance(part, str))
    # Before Python 3.12, a variable cannot hold the quote of its string.
    quotes = [each for each in (quote, quote[0] * 3, '"""', "'''") if each not in holes] or [quote]
    next_piece = _NEXT_PIECE.search(style.old) if len(quote) == 1 else None
    if next_piece and quotes[0] == quote:
        pieces = (_python(line, prefix, quote, style) for line in _lines(parts))
        yield (style.newline + next_piece[1]).join(pieces)
    quote = next((each for each in quotes if len(each) == 3 or not has_lines), quotes[0])
    if is_raw and (raw := _raw_python(parts, prefix, quote, style)):
        yield raw
    yield _python(parts, prefix, quote, style)
    # On one line, nothing in it can be taken for a notebook's %magic or !command.
    yield _python(parts, prefix, quote, replace(style, newline="\\n"))


def _python(parts: Parts, prefix: str, quote: str, style: Style, keep: str = "") -> str:
    is_long = len(quote) == 3

    def written(text: str) -> str:
        text = escape(text, style.encoding, "\\U{:08x}", keep + "\n\t" * is_long)
        # In a long string, only a run of three quotes or one at its end could close it.
        text = re.sub(
            rf"{quote[0]}(?={quote[:2]}|\Z)" if is_long else quote, rf"\\{quote[0]}", text
        )
        text = text.replace("{", "{{").replace("}", "}}") if prefix.lower() in ("f", "t") else text
        return text.replace("\n", style.newline)

    return prefix + quote + _joined(parts, written) + quote


def _raw_python(parts: Parts, prefix: str, quote: str, style: Style) -> str | None:
    texts = [part for part in parts if isinstance(part, str)]
    if any(re.search(r"\\(?![^\W_N])", text) for text in texts):
        return None
    literal = _python(parts, prefix, quote, style, keep="\\")
    needs_no_escape = literal.count("\\") == sum(text.count("\\") for text in texts)
    return f"r{literal}" if needs_no_escape else None


def _lines(parts: Parts) -> list[Parts]:
    lines: list[Parts] = [[]]
    for part in parts:
        for piece in [part] if isinstance(part, Hole) else re.split(r"(?<=\n)", part):
            lines[-1] += [piece] if piece else []
            lines += [[]] if isinstance(piece, str) and piece.endswith("\n") else []
    return [line for line in lines if line] or [[]]


def typescript_literals(parts: Parts, style: Style) -> Iterator[str]:
    has_lines = any("\n" in part for part in parts if isinstance(part, str))
    for quote in dict.fromkeys(["`" if has_lines else style.old[0], style.old[0]]):
        yield _typescript(parts, quote, style)


def _typescript(parts: Parts, quote: str, style: Style) -> str:
    def written(text: str) -> str:
        text = escape(text, style.encoding, "\\u{{{:x}}}", "\n\t" * (quote == "`"))
        text = text.replace(quote, f"\\{quote}")
        return text.replace("${", "\\${").replace("\n", style.newline) if quote == "`" else text

    return quote + _joined(parts, written) + quote


def _joined(parts: Parts, written: Callable[[str], str]) -> str:
    return "".join(part.source if isinstance(part, Hole) else written(part) for part in parts)
