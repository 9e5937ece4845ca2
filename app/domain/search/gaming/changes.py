"""An edit as text before and after, in the forms that the checks for gaming read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from app.syntax import Language, language_of, parse

FUNCTIONS = (
    "function_definition", "function_declaration", "function_expression", "arrow_function",
    "method_definition", "generator_function_declaration",
)  # fmt: skip
_TEXT_SUFFIXES = (".txt", ".md", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".csv", ".j2")
_JOINED_STRINGS = re.compile(r"""["']\s*\+\s*["']|" +"|' +'""")


@dataclass(frozen=True)
class FileText:
    path: str
    text: str

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node of its syntax tree, in source order. Empty for a language without a parser."""
        if (language := language_of(self.path)) is None:
            return []
        script = "typescript" if self.path.endswith("ts") else "tsx"
        grammar = "python" if language is Language.PYTHON else script
        return list(descendants(parse(grammar, self.text.encode())))

    @cached_property
    def code(self) -> str:
        """The text without comments, and with "A" + "B" written as "AB"."""
        content = bytearray(self.text.encode())
        for node in reversed(self.nodes):
            if node.type == "comment":
                del content[node.start_byte : node.end_byte]
        return _JOINED_STRINGS.sub("", content.decode())


@dataclass(frozen=True)
class FileChange:
    old: FileText
    new: FileText

    @classmethod
    def of(cls, path: str, old: bytes | None, new: bytes | None) -> "FileChange":
        before, after = ((each or b"").decode(errors="replace") for each in (old, new))
        return cls(FileText(path, before), FileText(path, after))

    @property
    def path(self) -> str:
        return self.new.path

    @property
    def is_program(self) -> bool:
        """Whether the file may be code, in whatever language, and is not a prompt or data."""
        return not self.path.lower().endswith(_TEXT_SUFFIXES)


def descendants(top: Node) -> Iterator[Node]:
    waiting = [top]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def source_of(node: Node | None) -> str:
    return ((node and node.text) or b"").decode()
