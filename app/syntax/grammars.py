"""tree-sitter's parsers, which also read syntax newer than the running Python."""

import ast
import warnings
from collections.abc import Iterator
from functools import cache

import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

_GRAMMARS = {
    "python": tree_sitter_python.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
}


def parse(grammar: str, code: bytes) -> Node:
    """Return the root of the syntax tree. `grammar` is python, typescript or tsx."""
    return Parser(_language(grammar)).parse(code).root_node


def errors_in(node: Node) -> Iterator[Node]:
    """Yield the innermost nodes that the grammar could not read."""
    if node.is_error or node.is_missing:
        yield node
    elif node.has_error:
        inner = [error for child in node.children for error in errors_in(child)]
        yield from inner or [node]


def is_valid_python(code: bytes) -> bool:
    """Return whether Python itself parses code that the grammar rejects."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code.decode())
    except (SyntaxError, ValueError, MemoryError):
        return False
    return True


@cache
def _language(grammar: str) -> Language:
    return Language(_GRAMMARS[grammar]())
