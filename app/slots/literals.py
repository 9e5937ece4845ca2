"""A prompt in a string literal of Python, a notebook, TypeScript or JavaScript.

It reads as the text that the program gets, with each variable as it is written: {name} or ${name}.
Any other brace is plain text, and is escaped when the literal is written.
"""

import difflib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from app.core.text import Decoded
from app.slots.prompt import Prompt
from app.syntax import (
    DocstringLayout,
    Hole,
    Language,
    StringLiteral,
    Unreadable,
    code_cells,
    escape,
    is_notebook,
    language_of,
    read_source,
    unescape_python,
)

Parts = list[str | Hole]

_OPENING = re.compile(r"(\w*)('''|\"\"\"|'|\")")
_PIECE = re.compile(r"""(?<!\w)[fFrRuU]{0,2}(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""")
# A shorter one may turn up further on by chance.
_SHORTEST_MOVED_PIECE = 12
_NEXT_PIECE = re.compile(r"['\"][ \t]*(?:#[^\n]*)?\r?\n([ \t]*)\w{0,2}['\"]")


@dataclass(frozen=True)
class _Style:
    old: str
    newline: str
    encoding: str


class LiteralPlace:
    """The prompt in one string literal. Raises ValueError if there is no such literal."""

    def __init__(self, path: str, selector: str, file: Decoded) -> None:
        try:
            texts = _texts(path, file.text)
        except Unreadable as reason:
            raise ValueError(f"its file cannot be read ({reason})") from None
        if selector not in texts:
            longest = sorted(texts, key=lambda name: -len(texts[name].static))
            close = difflib.get_close_matches(selector, texts, n=1) or longest
            example = f". Name one of its strings, such as {path}#{close[0]}" if close else ""
            raise ValueError(f"{'there is no such string' if selector else 'it is code'}{example}")
        self._path, self._file, self._text = path, file, texts[selector]
        self.holes = _holes_by_spelling(self._text)
        spellings = {hole.source: spelling for spelling, hole in self.holes.items()}
        self.prompt: Prompt = "".join(
            part if isinstance(part, str) else spellings[part.source] for part in self._text.parts
        )
        self.line = self._text.line

    def rewritten(self, prompt: Prompt) -> Iterator[str]:
        """Yield ways to write the file with this prompt, the least changed first."""
        assert isinstance(prompt, str)
        parts, source = self._parts(prompt), self._file.text
        if not is_notebook(self._path):
            yield from self._spliced(source, self._text.start, parts, self._file.encoding)
            return
        start = self._text.start
        for cell in code_cells(source):
            length = len(cell.code.encode(errors="replace"))
            if start < length:
                old = source[cell.span.start : cell.span.end]
                for code in self._spliced(cell.code, start, parts, "utf-8"):
                    yield source[: cell.span.start] + _as_cell(code, old) + source[cell.span.end :]
                return
            start -= length + 1

    def _parts(self, prompt: str) -> list[str | Hole]:
        if not self.holes:
            return [prompt]
        spellings = "|".join(map(re.escape, sorted(self.holes, key=len, reverse=True)))
        pieces = re.split(f"({spellings})", prompt)
        if dropped := self.holes.keys() - pieces[1::2]:
            raise ValueError(f"it drops the variable {', '.join(sorted(dropped))}")
        return [self.holes[piece] if index % 2 else piece for index, piece in enumerate(pieces)]

    def _spliced(
        self, code: str, start: int, parts: list[str | Hole], encoding: str
    ) -> Iterator[str]:
        encoded, end = code.encode(), start + self._text.end - self._text.start
        before, old, after = (
            piece.decode() for piece in (encoded[:start], encoded[start:end], encoded[end:])
        )
        style = _Style(old, "\r\n" if "\r\n" in code else "\n", encoding)
        if self._text.within:
            yield before + _docstring_part(parts, self._text.within, style) + after
            return
        is_python = language_of(self._path) is Language.PYTHON
        for literal in (_python_literals if is_python else _typescript_literals)(parts, style):
            yield before + literal + after


# A file is read once for each slot in it.
@lru_cache(maxsize=8)
def _texts(path: str, source: str) -> dict[str, StringLiteral]:
    return read_source(path, source).texts


def _docstring_part(parts: Parts, layout: DocstringLayout, style: _Style) -> str:
    quote = layout.quote
    literal = _python(parts, "", quote, style, keep="\\" * layout.is_raw)
    return re.sub(r"\n(?!\r?\n)", f"\n{layout.indent}", literal[len(quote) : -len(quote)])


def _holes_by_spelling(text: StringLiteral) -> dict[str, Hole]:
    """In f"{{name}} {name}" the variable reads as {name }, to be told from the plain text."""
    holes = {}
    for hole in {hole.source: hole for hole in text.holes}.values():
        spelling = hole.source.replace("\r\n", "\n")
        while spelling in text.static or spelling in holes:
            spelling = spelling[:-1] + " }"
        holes[spelling] = hole
    return holes


def _as_cell(code: str, old: str) -> str:
    """A cell's source in the form that it had: one string, or a list of lines."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", code) if old[0] == "[" else [code]
    quoted = [json.dumps(line, ensure_ascii="\\u" in old and old.isascii()) for line in lines]
    if old[0] != "[":
        return quoted[0]
    opening, closing = old[: old.index('"')], old[old.rindex('"') + 1 :]
    return opening + f",{opening[1:] or ' '}".join(quoted) + closing


def _python_literals(parts: Parts, style: _Style) -> Iterator[str]:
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
        separator = style.newline + next_piece[1]
        if prefix.lower() != "t":
            yield separator.join(_with_old_pieces(parts, quote, style))
        yield separator.join(_python(line, prefix, quote, style) for line in _lines(parts))
    quote = next((each for each in quotes if len(each) == 3 or not has_lines), quotes[0])
    if is_raw and (raw := _raw_python(parts, prefix, quote, style)):
        yield raw
    yield _python(parts, prefix, quote, style)
    # On one line, nothing in it can be taken for a notebook's %magic or !command.
    yield _python(parts, prefix, quote, replace(style, newline="\\n"))


def _with_old_pieces(parts: Parts, quote: str, style: _Style) -> Iterator[str]:
    """Yield the pieces of a string on several lines. Those that still fit stay as they are."""
    holes = {part.source: part for part in parts if isinstance(part, Hole)}
    rest = "".join(part if isinstance(part, str) else part.source for part in parts)

    def written(text: str) -> Iterator[str]:
        split = re.split(f"({'|'.join(map(re.escape, holes))})", text) if holes else [text]
        own: Parts = [holes[each] if index % 2 else each for index, each in enumerate(split)]
        for line in _lines(own) if text else []:
            has_holes = any(isinstance(each, Hole) for each in line)
            yield _python(line, "f" * has_holes, quote, style)

    for piece in _PIECE.findall(style.old):
        text = piece.lstrip("fFrRuU")[1:-1]
        text = unescape_python(text, is_raw="r" in piece[: piece.index(piece[-1])].lower())
        before, found, after = rest.partition(text) if text.strip() else ("", "", "")
        if found and (not before or len(text) >= _SHORTEST_MOVED_PIECE):
            yield from (*written(before), piece)
            rest = after
    yield from written(rest)


def _python(parts: Parts, prefix: str, quote: str, style: _Style, keep: str = "") -> str:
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


def _raw_python(parts: Parts, prefix: str, quote: str, style: _Style) -> str | None:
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


def _typescript_literals(parts: Parts, style: _Style) -> Iterator[str]:
    has_lines = any("\n" in part for part in parts if isinstance(part, str))
    for quote in dict.fromkeys(["`" if has_lines else style.old[0], style.old[0]]):
        yield _typescript(parts, quote, style)


def _typescript(parts: Parts, quote: str, style: _Style) -> str:
    def written(text: str) -> str:
        text = escape(text, style.encoding, "\\u{{{:x}}}", "\n\t" * (quote == "`"))
        text = text.replace(quote, f"\\{quote}")
        return text.replace("${", "\\${").replace("\n", style.newline) if quote == "`" else text

    return quote + _joined(parts, written) + quote


def _joined(parts: Parts, written: Callable[[str], str]) -> str:
    return "".join(part.source if isinstance(part, Hole) else written(part) for part in parts)
