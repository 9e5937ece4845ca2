"""A prompt in a string literal of Python, a notebook, TypeScript or JavaScript.

It reads as the text that the program gets, with each variable as it is written: {name} or ${name}.
Any other brace is plain text, and is escaped when the literal is written.
"""

import difflib
import json
import re
from collections.abc import Iterator

from app.core.text import Decoded
from app.slots.prompt import Prompt
from app.slots.quoting import Style, python_literals, typescript_literals
from app.syntax import (
    Hole,
    Language,
    StringLiteral,
    Unreadable,
    code_cells,
    is_notebook,
    language_of,
    read_source,
)


class LiteralPlace:
    def __init__(self, path: str, selector: str, file: Decoded) -> None:
        try:
            texts = read_source(path, file.text).texts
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
        style = Style(old, "\r\n" if "\r\n" in code else "\n", encoding)
        is_python = language_of(self._path) is Language.PYTHON
        for literal in (python_literals if is_python else typescript_literals)(parts, style):
            yield before + literal + after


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
