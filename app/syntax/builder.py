"""What the readers of all languages share."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from tree_sitter import Node

from app.syntax.tree import (
    ANY_KEY,
    FALSE,
    UNKNOWN,
    Binding,
    CallExpression,
    Class,
    Either,
    Expr,
    Function,
    Hole,
    Items,
    LexicalScope,
    MappingLiteral,
    MemberAccess,
    Module,
    Name,
    Reach,
    StringLiteral,
    This,
)

_ADDS_ITEMS = {"append", "insert", "push", "unshift"}
_ADDS_COLLECTION = {"extend", "update"}


class Builder:
    """The base of each language's reader. A subclass reads a kind of node in `_on_KIND`."""

    _readers: ClassVar[dict[str, Callable[["Builder", Node], Expr | None]]]

    def __init_subclass__(cls) -> None:
        cls._readers = {
            name[4:]: getattr(cls, name) for name in dir(cls) if name.startswith("_on_")
        }

    def __init__(self, path: str, code: bytes, file_lines: Sequence[int] | None = None) -> None:
        self.module = Module(path)
        self.scope = self.module.scope
        self._code = code
        self._file_lines = file_lines
        self._context: tuple[str, ...] = ()
        self._addresses: Counter[str] = Counter()
        self._block_end = sys.maxsize
        self._in_hole = False
        self._names: list[tuple[str, StringLiteral]] = []

    def read_module(self, root: Node) -> Module:
        """Read a whole file."""
        self.read(root)
        # Last, so that a name never takes the address of another string.
        for name, text in self._names:
            if self.module.texts.setdefault(name, text) is text:
                text.address = name
        return self.module

    def read(self, node: Node | None) -> Expr:
        """Return the expression for a node, and record the names, calls and strings in it."""
        if node is None:
            return UNKNOWN
        if reader := self._readers.get(node.type):
            return reader(self, node) or UNKNOWN
        for child in node.named_children:
            self.read(child)
        return UNKNOWN

    def field(self, node: Node, name: str) -> Expr:
        """Read the child of a node that has this field name."""
        return self.read(node.child_by_field_name(name))

    def read_all(self, node: Node) -> list[Expr]:
        """Read each child of a node."""
        return [self.read(child) for child in self.children(node)]

    def read_under(self, name: str, node: Node | None) -> Expr:
        """Read the value of a variable, a key or a keyword of this name."""
        outer = self._context
        self._context = (*outer, name) if name else outer
        value = self.read(node)
        self._context = outer
        return value

    def read_first(self, node: Node) -> Expr:
        """Read each child of a node, and return the first."""
        return next(iter(self.read_all(node)), UNKNOWN)

    def read_block(self, node: Node) -> None:
        """Read a block, at whose end its declarations go out of scope."""
        outer, self._block_end = self._block_end, node.end_byte
        self.read_all(node)
        self._block_end = outer

    def _on_identifier(self, node: Node) -> Expr:
        return Name(self.source(node), self.scope, node.start_byte)

    def _on_false(self, _: Node) -> Expr:
        return FALSE

    @staticmethod
    def children(node: Node | None) -> list[Node]:
        """Return a node's named children, without comments."""
        return [child for child in node.named_children if child.type != "comment"] if node else []

    def source(self, node: Node | None) -> str:
        """Return a node's source text."""
        return self.between(node.start_byte, node.end_byte) if node else ""

    def source_of(self, node: Node, name: str) -> str:
        """Return the source text of the child that has this field name."""
        return self.source(node.child_by_field_name(name))

    def between(self, start: int, end: int) -> str:
        """Return the source text between two byte offsets."""
        return self._code[start:end].decode()

    def line(self, node: Node, below: int = 0) -> int:
        """Return the line of the file in which a node starts, or the one so many below it."""
        row = node.start_point[0] + below
        return self._file_lines[row] if self._file_lines else row + 1

    def bind(self, name: str, value: Expr, position: int, reach: Reach = Reach.ASSIGNED) -> None:
        """Record that a name in the current scope gets a value."""
        binding = Binding(value, position, self._block_end, reach)
        self.scope.bindings.setdefault(name, []).append(binding)

    def assign(self, target: Expr, value: Expr, position: int, reach: Reach) -> None:
        """Record an assignment to a name, an attribute or a key."""
        match target:
            case Name(name=name):
                self.bind(name, value, position, reach)
            case MemberAccess(owner=This(owner=owner), key=str(name)):
                binding = Binding(value, position, sys.maxsize, Reach.ADDED)
                owner.scope.bindings.setdefault(name, []).append(binding)
            case MemberAccess(owner=owner, key=str(name) | StringLiteral(static=name)):
                self.assign(owner, MappingLiteral({name: value}), position, Reach.ADDED)
            case MemberAccess(owner=owner):
                self.assign(owner, MappingLiteral({ANY_KEY: value}), position, Reach.ADDED)

    def new_call(self, callee: Expr, node: Node) -> CallExpression:
        """Record a call in its module and in each function around it."""
        call = CallExpression(callee, self.scope, self.line(node), node.end_byte, self._context)
        self.module.calls.append(call)
        for owner in self.scope.owners():
            if isinstance(owner, Function):
                owner.calls.append(call)
        return call

    def note_addition(self, call: CallExpression) -> None:
        """Record what a call such as `messages.append(x)` adds to a collection."""
        method = call.callee.key if isinstance(call.callee, MemberAccess) else None
        if method in _ADDS_ITEMS:
            self.assign(call.receiver, Items(call.arguments), call.position, Reach.ADDED)
        elif method in _ADDS_COLLECTION:
            added = Either([*call.arguments, MappingLiteral(call.keywords)])
            self.assign(call.receiver, added, call.position, Reach.ADDED)

    def new_text(self, node: Node, parts: list[str | Hole]) -> StringLiteral:
        """Record a string literal, with an address that stays valid when lines move."""
        text = StringLiteral(
            self.module.path, self.line(node), node.start_byte, node.end_byte, parts
        )
        # Counting the strings in a hole would let a rewrite of one text move another's address.
        if not self._in_hole:
            context = ".".join(self._context) or "text"
            self._addresses[context] += 1
            count = self._addresses[context]
            text.address = context if count == 1 else f"{context}~{count}"
            self.module.texts[text.address] = text
        return text

    def name_text(self, text: Expr, *names: str) -> None:
        """Give a string an address by these names below the current ones, if that is free."""
        if isinstance(text, StringLiteral):
            self._names.append((".".join((*self._context, *names)), text))

    def read_unaddressed(self, node: Node | None) -> Expr:
        """Read a node whose strings get no address, and so cannot be slots."""
        outer, self._in_hole = self._in_hole, True
        value = self.read(node)
        self._in_hole = outer
        return value

    def new_scope(self) -> LexicalScope:
        """Return a new scope within the current one."""
        scope = LexicalScope(self.module, self.scope)
        self.module.scopes.append(scope)
        return scope

    @contextmanager
    def inside(self, owner: Function | Class, is_named: bool = True) -> Iterator[None]:
        """Make a function or class the current scope until the block ends."""
        outer = self.scope, self._context, self._block_end
        self.scope, owner.scope.owner, self._block_end = owner.scope, owner, sys.maxsize
        self._context = (*self._context, owner.name) if is_named else self._context
        yield
        self.scope, self._context, self._block_end = outer

    @property
    def given_name(self) -> str:
        """The variable or key whose value is being read."""
        is_own = self._context and self._context[-1] != getattr(self.scope.owner, "name", None)
        return self._context[-1] if is_own else ""

    @property
    def enclosing_class(self) -> Class | None:
        """The innermost class around the current scope."""
        return next((owner for owner in self.scope.owners() if isinstance(owner, Class)), None)

    def note_return(self, value: Expr) -> None:
        """Record a value that the current function returns."""
        if isinstance(self.scope.owner, Function):
            self.scope.owner.returns.append(value)
