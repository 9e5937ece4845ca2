"""Finds plain calls to a model's SDK in Python source, and the prompt files named beside them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

import tree_sitter_python
from tree_sitter import Language, Node, Parser

from app.scanner.found import FoundAgent, PromptSite, Skipped


@dataclass(frozen=True)
class Sdk:
    package: str
    call: re.Pattern[str]


SDKS = (
    Sdk("openai", re.compile(r"\.(chat\.completions|responses)\.(create|parse|stream)$")),
    Sdk("anthropic", re.compile(r"(?<!threads)\.messages\.(create|parse|stream)$")),
)
_PROMPT_FILE = re.compile(r"[\w./ -]+\.(txt|md|prompt|j2|jinja2?|json|ya?ml)")
_PROMPT_WORD = re.compile("prompt|system|instruction|persona|messages|template", re.IGNORECASE)
# Functions with these names say less about the agent than their file does.
_PLAIN_NAMES = {"main", "run", "call", "ask", "chat", "invoke", "__call__", "__init__"}


def find_sdk_agents(root: Path, path: str, source: bytes) -> Iterator[FoundAgent | Skipped]:
    """One agent for each function that calls a model."""
    if not any(sdk.package.encode() in source for sdk in SDKS):
        return
    tree = _parser().parse(source)
    if tree.root_node.has_error:
        yield Skipped(path, "a syntax error")
        return
    nodes = list(_walk(tree.root_node))
    imported = _imported_packages(nodes)
    prompts = _prompt_files(root, path, nodes)
    seen = set()
    for call in (node for node in nodes if node.type == "call"):
        called = re.sub(r"[\s\\]", "", _text(call.child_by_field_name("function")))
        for sdk in SDKS:
            if sdk.package in imported and sdk.call.search(called):
                name = _name(call, path)
                if name not in seen:
                    seen.add(name)
                    line = call.start_point.row + 1
                    yield FoundAgent(name, path, line, sdk.package, prompts, _model(call))


def _imported_packages(nodes: list[Node]) -> set[str]:
    modules: list[Node | None] = []
    for node in nodes:
        if node.type == "import_statement":
            modules += node.children_by_field_name("name")
        elif node.type == "import_from_statement":
            modules.append(node.child_by_field_name("module_name"))
    return {re.split(r"[.\s]", _text(module))[0] for module in modules}


def _name(call: Node, path: str) -> str:
    scope = call.parent
    while scope:
        if scope.type in ("function_definition", "class_definition"):
            name = _text(scope.child_by_field_name("name"))
            if name not in _PLAIN_NAMES:
                return name
        scope = scope.parent
    return PurePosixPath(path).stem


def _model(call: Node) -> str | None:
    arguments = call.child_by_field_name("arguments")
    for argument in arguments.named_children if arguments else []:
        if _text(argument.child_by_field_name("name")) == "model":
            return _literal(argument.child_by_field_name("value"))
    return None


def _prompt_files(root: Path, path: str, nodes: list[Node]) -> list[PromptSite]:
    """Files that exist, and that a statement about a prompt names in string literals."""
    found: dict[str, PromptSite] = {}
    for node in nodes:
        if not _PROMPT_FILE.fullmatch(_literal(node) or ""):
            continue
        statement = node
        while statement.parent and statement.parent.type not in ("module", "block"):
            statement = statement.parent
        if not _PROMPT_WORD.search(_text(statement)):
            continue
        # A path may be joined from several literals, as in HERE / "prompts" / "router.txt".
        parts = [
            text
            for earlier in _walk(statement)
            if earlier.start_byte <= node.start_byte and (text := _literal(earlier))
        ]
        if file := _existing_file(root, PurePosixPath(path).parent, parts):
            found[file] = PromptSite(file)
    return list(found.values())


def _existing_file(root: Path, folder: PurePosixPath, parts: list[str]) -> str | None:
    for start in range(max(0, len(parts) - 4), len(parts)):
        for parent in (folder, *folder.parents):
            try:
                file = root.joinpath(parent, *parts[start:]).resolve()
                if file.is_relative_to(root) and file.is_file():
                    return file.relative_to(root).as_posix()
            except (OSError, RuntimeError, ValueError):
                continue
    return None


def _literal(node: Node | None) -> str | None:
    if node is None or node.type != "string":
        return None
    inner = node.named_children[1:-1]
    return _text(inner[0]) if [child.type for child in inner] == ["string_content"] else None


def _walk(top: Node) -> Iterator[Node]:
    pending = [top]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_python.language()))
