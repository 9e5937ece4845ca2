"""Which file of the project a path in the code means."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from itertools import islice, product
from typing import TYPE_CHECKING, Any

from app.core.errors import InvalidInput
from app.core.text import decode
from app.scanner.codebase import Codebase
from app.scanner.resolution.values import Document, Foreign, Term, Value
from app.slots import DATA_SUFFIXES, entries_of, format_of, load
from app.syntax import CallExpression, Expr, Joined, StringLiteral, language_of, last_name

if TYPE_CHECKING:
    from app.scanner.resolution.resolver import Resolver

TEXT_SUFFIXES = (
    ".md", ".txt", ".prompt", ".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".hbs", ".mustache",
    ".prompty", ".mdx", ".xml", ".rst",
)  # fmt: skip
_READS = re.compile(
    r"open|read|load|parse|template|^file$|from_?file|^string$|^str$|^dedent$", re.I
)
_JOINS_PATHS = {
    "join", "joinpath", "resolve", "absolute", "abspath", "normpath", "realpath", "with_name",
    "Path", "PurePath", "str", "URL", "fileURLToPath",
}  # fmt: skip
# Stands for a part of a path that is not known.
_GAP = "\0"
_MOST_SPELLINGS = 12
_DEEPEST = 8


class Documents:
    """Finds and reads the text and data files that code refers to."""

    def __init__(self, codebase: Codebase, resolver: Resolver) -> None:
        self._codebase, self._resolver = codebase, resolver

    def read_by(self, term: Term) -> list[Value]:
        """The file that a call such as open(…), ….read_text() or yaml.safe_load(…) reads."""
        call = term.expr
        assert isinstance(call, CallExpression)
        if not _READS.search(last_name(call.callee)):
            return []
        for source in (*islice(call.arguments or call.keywords.values(), 1), call.receiver):
            values = self._resolver.values(term.at(source))
            found: list[Value] = [value for value in values if isinstance(value, Document)]
            for spelling in [] if found else self._spell(values, _DEEPEST):
                found += self.named(spelling, call.path)
            if found:
                return found
        return []

    def as_documents(self, values: list[Value]) -> list[Value]:
        """A path that is indexed stands for its file, which some framework has loaded."""
        found: list[Value] = []
        for value in values:
            match value:
                case Term(expr=StringLiteral(path=near, static=spelling)):
                    found += self.named(spelling, near)
                case _:
                    found.append(value)
        return found

    def named(self, spelling: str, near: str) -> list[Document]:
        """The nearest file whose path ends as this does, whichever folder the code starts from."""
        if not spelling.lower().endswith(TEXT_SUFFIXES + DATA_SUFFIXES) or "\n" in spelling:
            return []
        tail = spelling.replace("\\", "/").rpartition(_GAP)[2]
        if tail.startswith("/") and _GAP not in spelling:
            return []
        parts = [
            part for part in posixpath.normpath(tail).split("/") if part not in ("", ".", "..")
        ]
        # The scanned folder may lie below the one that the path starts from.
        for start in range(len(parts)):
            for path in self._codebase.ending_in("/".join(parts[start:]), near)[:1]:
                if (not start or path == "/".join(parts[start:])) and not language_of(path):
                    return [Document(path)]
        return []

    def hinted(self, hint: str, near: str) -> list[Document]:
        """The file that load_prompt("triage") may mean."""
        guesses = (self.named(hint + suffix, near) for suffix in TEXT_SUFFIXES + DATA_SUFFIXES)
        likely = [
            document
            for guess in guesses
            for document in guess
            if re.search("prompt|instruction|template", document.path, re.IGNORECASE)
        ]
        return self.named(hint, near) or likely[:1]

    def content(self, path: str) -> bytes:
        """Return a file's bytes, which are empty if it cannot be read."""
        return self._codebase.read(path) or b""

    def data(self, path: str) -> Any:
        """Return a data file's parsed content. None for a text file or an invalid one."""
        if path.lower().endswith(DATA_SUFFIXES):
            try:
                return load(format_of(path), decode(self.content(path), path).text)
            except (InvalidInput, ValueError, RecursionError):
                self._codebase.skipped[path] = f"not valid {format_of(path).upper()}"
        return None

    def value_at(self, document: Document) -> Any:
        """Return the value under a document's keys."""
        value = self.data(document.path)
        for key in document.keys:
            value = entries_of(value).get(key)
        return value

    def _spell(self, values: list[Value], depth: int) -> list[str]:
        spellings: list[str] = []
        for value in values if depth else []:
            match value:
                case Term(expr=StringLiteral(parts=parts)):
                    pieces = [part if isinstance(part, str) else part.value for part in parts]
                    spellings += self._join(value, pieces, "", depth)
                case Term(expr=Joined(operator=operator, parts=sides)):
                    spellings += self._join(value, sides, "/" * (operator == "/"), depth)
                case Foreign(made_by=Term(expr=CallExpression() as call) as made_by):
                    if (name := last_name(call.callee)) in _JOINS_PATHS:
                        arguments = call.arguments[: 1 if name == "URL" else None]
                        spellings += self._join(made_by, [call.receiver, *arguments], "/", depth)
        return spellings[:_MOST_SPELLINGS]

    def _join(self, term: Term, pieces: Sequence[str | Expr], glue: str, depth: int) -> list[str]:
        choices = [
            [piece]
            if isinstance(piece, str)
            else self._spell(self._resolver.values(term.at(piece)), depth - 1) or [_GAP]
            for piece in pieces
        ]
        return [glue.join(chosen) for chosen in islice(product(*choices), _MOST_SPELLINGS)]
