"""The texts that Ratchet's source shows to people."""

import ast
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
_SENTENCE = re.compile(r"[a-z]{2} [a-z]{2}")


@dataclass(frozen=True)
class Sentence:
    path: str
    line: int
    # With {} in place of each value.
    text: str
    # "message", "field" for a field's description, or "help" for a command's or a tool's.
    kind: str

    def __repr__(self):
        return f"{self.path}:{self.line}: {self.text}"


@cache
def source_sentences():
    return [
        sentence
        for folder in ("app", "workers", "schemas")
        for path in sorted((ROOT / folder).rglob("*.py"))
        if "migrations" not in path.parts
        for sentence in _sentences(
            ast.parse(path.read_text(encoding="utf-8")), str(path.relative_to(ROOT)), "message"
        )
    ]


def _sentences(node, path, kind):
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.FunctionDef) and _shows_its_docstring(node):
        yield Sentence(path, node.lineno, " ".join(ast.get_docstring(node).split()), "help")
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("about", "or_null"):
        kind = "field"
    children = list(ast.iter_child_nodes(node))
    text = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
    if isinstance(node, ast.JoinedStr):
        text = "".join(it.value if isinstance(it, ast.Constant) else "{}" for it in children)
        children = [it for it in children if not isinstance(it, ast.Constant)]
    if _SENTENCE.search(text):
        yield Sentence(path, node.lineno, " ".join(text.split()), kind)
    for child in children:
        yield from _sentences(child, path, kind)


def _shows_its_docstring(function):
    decorators = " ".join(map(ast.unparse, function.decorator_list))
    is_public = re.search(r"\boperation\(|\.(command|group)\(", decorators)
    return is_public and ast.get_docstring(function)
