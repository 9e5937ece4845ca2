"""The project's code that an agent can reach: its tools, handoffs, sub-agents and helpers.

Names are followed across the files that the agent's file imports, without regard to scope. That
may take in too much, which is the safe side for deciding what a run could do.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from app.scanner import Codebase, PythonImports, TypeScriptImports
from app.syntax import language_of, parse

FUNCTIONS = ("function_definition", "function_declaration", "method_definition")
CLASSES = ("class_definition", "class_declaration")
ASSIGNMENTS = ("assignment", "variable_declarator", "assignment_expression")
NAMES = ("identifier", "property_identifier", "shorthand_property_identifier")
_ALIASES = ("aliased_import", "import_specifier", "export_specifier")
_PYTHON_IMPORT = re.compile(r"(?m)^\s*(?:from\s+([\w.]+)\s+)?import\s+(\([^)]*|.*)")
_NODE_IMPORT = re.compile(r"""(?:from|import|require)\s*\(?\s*["']([^"'\n]+)""")
_DEFAULT_IMPORT = re.compile(r"import\s+(\w+)\s*(?:,|from)")
_MOST_FILES = 300


def text_of(node: Node | None) -> str:
    """Return a node's source text."""
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, *names: str) -> Node | None:
    """Return the first of these fields that the node has. The two grammars name them apart."""
    return next(filter(None, map(node.child_by_field_name, names)), None)


def descendants(node: Node) -> Iterator[Node]:
    """Yield a node and all named nodes below it, in source order."""
    stack = [node]
    while stack:
        yield (current := stack.pop())
        stack += reversed(current.named_children)


def last_name(node: Node | None) -> str:
    """Return `c` for a.b.c, and "" for what does not end in a name."""
    found = re.search(r"[\w$]+$", text_of(node))
    return found[0] if found else ""


def first_name(node: Node | None) -> str:
    """Return `a` for a.b.c or @a.b, and "" for what does not start with a name."""
    found = re.match(r"@?([\w$]+)", text_of(node))
    return found[1] if found else ""


class ReachedCode:
    """The top-level statements that an agent's definition leads to, across its imports."""

    def __init__(self, codebase: Codebase, path: str, anchor: str) -> None:
        self._codebase = codebase
        self._python, self._typescript = PythonImports(codebase), TypeScriptImports(codebase)
        self._definitions: defaultdict[str, list[Node]] = defaultdict(list)
        self._aliases: dict[str, str] = {}
        # The top-level statements that define a name, or that add to what it holds.
        self._statements: defaultdict[str, list[Node]] = defaultdict(list)
        self._roots: dict[str, Node] = {}
        pending = [path]
        while pending and len(self._roots) < _MOST_FILES:
            if (file := pending.pop(0)) not in self._roots and language_of(file):
                pending += self._add_file(file)
        self.module_names = {PurePosixPath(file).stem for file in self._roots}
        own = self._roots[path].named_children if path in self._roots else []
        start = [each for each in self._statements[anchor.split(".")[0]] if each in own]
        self.statements = self._reached_from(start or own)

    def definitions(self, name: str) -> list[Node]:
        """Return the functions, classes and assignments that define this name, at any depth."""
        return [*self._definitions[name], *self._definitions[self._aliases.get(name, "")]]

    def _reached_from(self, start: list[Node]) -> list[Node]:
        reached, seen = list(start), set[str]()
        for statement in reached:
            used = [text_of(each) for each in descendants(statement) if each.type in NAMES]
            for name in dict.fromkeys([*used, *(self._aliases.get(each, "") for each in used)]):
                if name and name not in seen:
                    seen.add(name)
                    reached += [each for each in self._statements[name] if each not in reached]
        return reached

    def _add_file(self, path: str) -> list[str]:
        """Index the file, and return the project's files that it imports."""
        content = self._codebase.read(path) or b""
        is_python = path.endswith(".py")
        grammar = "python" if is_python else "typescript" if path.endswith("ts") else "tsx"
        root = self._roots[path] = parse(grammar, content)
        for node in descendants(root):
            if node.type in (*FUNCTIONS, *CLASSES, *ASSIGNMENTS):
                if name := last_name(field(node, "name", "left")):
                    self._definitions[name].append(node)
            elif node.type in _ALIASES and (alias := field(node, "alias")):
                self._aliases[text_of(alias)] = last_name(field(node, "name"))
        for statement in root.named_children:
            for name in _names_of(statement):
                self._statements[name].append(statement)
        text = content.decode(errors="replace")
        if is_python:
            found = [self._python.find(module, path) for module in _python_modules(text)]
        else:
            self._aliases |= dict.fromkeys(_DEFAULT_IMPORT.findall(text), "default")
            found = [self._typescript.find(module, path) for module in _NODE_IMPORT.findall(text)]
        return list(filter(None, found))


def _python_modules(text: str) -> Iterator[str]:
    for package, imported in _PYTHON_IMPORT.findall(text):
        prefix = package if package.endswith(".") or not package else f"{package}."
        yield from [package] if package else []
        yield from (prefix + name for name in re.findall(r"[\w.]+", imported))


def _names_of(statement: Node) -> list[str]:
    """`@agent.tool` and `agent.handoffs.append(other)` both belong to `agent`."""
    if statement.type.startswith("import"):
        return []
    if statement.type in (*FUNCTIONS, *CLASSES, *ASSIGNMENTS):
        return [first_name(field(statement, "name", "left"))]
    if statement.type == "decorator":
        return [first_name(statement)] if "." in text_of(statement).partition("(")[0] else []
    if statement.type in ("call", "call_expression"):
        arguments = field(statement, "arguments")
        given = [
            each for each in (arguments.named_children if arguments else []) if each.type in NAMES
        ]
        return [first_name(statement), *map(text_of, given)]
    inner = [name for each in statement.named_children for name in _names_of(each)]
    return [*inner, "default"] if text_of(statement).startswith("export default") else inner
