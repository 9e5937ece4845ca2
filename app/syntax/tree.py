"""What matters of a program when looking for agents, in the same shape for every language."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import PurePosixPath


class Expr:
    """The base of all expressions. A plain instance is one of which nothing is known."""

    __slots__ = ()


UNKNOWN = Expr()
FALSE = Expr()
# Under which a table holds what was stored by a computed key, as in a cache.
ANY_KEY = "*"
DEFAULT_EXPORT = "default"
# Stands for the name of a call of the constructor of a base class.
SUPER = "super"


class Reach(Enum):
    """How a binding relates to earlier bindings of the same name."""

    ASSIGNED = auto()
    # By let or const, which end with their block.
    DECLARED = auto()
    # By append, += and the like, which leave the earlier value in force.
    ADDED = auto()


@dataclass(eq=False, slots=True)
class Binding:
    """One value that a name gets, with the position from which it holds."""

    value: Expr
    position: int
    block_end: int
    reach: Reach


@dataclass(eq=False, slots=True)
class LexicalScope:
    """The names that a module, class or function binds."""

    module: Module
    parent: LexicalScope | None = None
    owner: Function | Class | None = None
    bindings: dict[str, list[Binding]] = field(default_factory=dict)

    def owners(self) -> Iterator[Function | Class]:
        """Yield the functions and classes around this scope, innermost first."""
        scope: LexicalScope | None = self
        while scope and scope.owner:
            yield scope.owner
            scope = scope.parent


@dataclass(eq=False, slots=True)
class Name(Expr):
    """A use of a variable."""

    name: str
    scope: LexicalScope
    position: int


@dataclass(eq=False, slots=True)
class MemberAccess(Expr):
    """An attribute, whose key is a name, or an index."""

    owner: Expr
    key: str | Expr


@dataclass(eq=False, slots=True)
class CallExpression(Expr):
    """A call, with its arguments and its place."""

    callee: Expr
    scope: LexicalScope
    line: int
    position: int
    # The names of what it stands in: classes, functions, variables and keys.
    context: tuple[str, ...]
    arguments: list[Expr] = field(default_factory=list)
    keywords: dict[str, Expr] = field(default_factory=dict)
    spreads: list[Expr] = field(default_factory=list)
    is_super: bool = False

    @property
    def path(self) -> str:
        """The file that holds the call."""
        return self.scope.module.path

    @property
    def receiver(self) -> Expr:
        """The object whose method is called, or UNKNOWN for a plain function."""
        return self.callee.owner if isinstance(self.callee, MemberAccess) else UNKNOWN


@dataclass(eq=False, slots=True)
class Hole:
    """A variable in an f-string or a template literal, with its braces."""

    source: str
    value: Expr


@dataclass(frozen=True, slots=True)
class DocstringLayout:
    """How a part of a docstring is written."""

    quote: str
    is_raw: bool
    # What each of its lines but the first starts with.
    indent: str


@dataclass(eq=False, slots=True)
class StringLiteral(Expr):
    """A string literal, an f-string or a template literal."""

    path: str
    line: int
    # In the UTF-8 bytes of the module's code.
    start: int
    end: int
    parts: list[str | Hole]
    # Unique in its file, and the same when lines move. Empty where it cannot be rewritten.
    address: str = ""
    # Set where it is only a part of a docstring, without quotes of its own.
    within: DocstringLayout | None = None

    @property
    def static(self) -> str:
        """The text without its variables."""
        return "".join(part for part in self.parts if isinstance(part, str))

    @property
    def holes(self) -> list[Hole]:
        """The variables in the text."""
        return [part for part in self.parts if isinstance(part, Hole)]


@dataclass(eq=False, slots=True)
class Items(Expr):
    """A list, tuple, set or array."""

    items: list[Expr]


@dataclass(eq=False, slots=True)
class MappingLiteral(Expr):
    """A dictionary or an object literal."""

    entries: dict[str, Expr]
    spreads: list[Expr] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Joined(Expr):
    """Values that are joined by `+`, `/` or `%`."""

    operator: str
    parts: list[Expr]


@dataclass(eq=False, slots=True)
class Either(Expr):
    """One of several values, as from `or` or a conditional."""

    options: list[Expr]


@dataclass(eq=False, slots=True)
class Each(Expr):
    """Any item of a collection."""

    collection: Expr


@dataclass(eq=False, slots=True)
class OfType(Expr):
    """A value of which only the type is known."""

    annotation: Expr


@dataclass(eq=False, slots=True)
class ImportedName(Expr):
    """A module that a file imports, or one name from it."""

    importer: str
    module: str
    name: str | None = None


@dataclass(eq=False, slots=True)
class Function(Expr):
    """A function, method or lambda."""

    name: str
    line: int
    scope: LexicalScope
    returns: list[Expr] = field(default_factory=list)
    decorators: list[Expr] = field(default_factory=list)
    # Also those of the functions in it.
    calls: list[CallExpression] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    # Its docstring up to the first section, such as Args.
    description: StringLiteral | None = None

    @property
    def owner(self) -> Function | Class | None:
        """The function or class in which it is defined."""
        return self.scope.parent.owner if self.scope.parent else None

    @property
    def is_constructor(self) -> bool:
        """Whether it is its class's constructor."""
        return self.name in CONSTRUCTORS


CONSTRUCTORS = ("__init__", "constructor")


@dataclass(eq=False, slots=True)
class Parameter(Expr):
    """A parameter of a function."""

    function: Function
    name: str
    # None where it can be given by name only.
    index: int | None
    default: Expr = UNKNOWN
    annotation: Expr = UNKNOWN
    takes_other_keywords: bool = False
    # What `Annotated` says of it, and what its function's docstring says.
    description: Expr = UNKNOWN
    documented: StringLiteral | None = None


@dataclass(eq=False, slots=True)
class Class(Expr):
    """A class definition."""

    name: str
    line: int
    scope: LexicalScope
    bases: list[Expr]
    docstring: StringLiteral | None = None
    # The annotated names, which a dataclass takes in this order.
    fields: list[str] = field(default_factory=list)
    # What `Annotated` says of each field.
    descriptions: dict[str, Expr] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class This(Expr):
    """The `self`, `cls` or `this` of a class."""

    owner: Class


class Module:
    """One source file's scopes, calls and string literals."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.scope = LexicalScope(self)
        self.scopes = [self.scope]
        self.calls: list[CallExpression] = []
        self.texts: dict[str, StringLiteral] = {}
        self.star_imports: list[ImportedName] = []
        # A line that the grammar could not read, in a file that is otherwise sound.
        self.unread_line: int | None = None

    @cached_property
    def functions(self) -> list[Function]:
        """All functions, including methods and nested ones."""
        return [scope.owner for scope in self.scopes if isinstance(scope.owner, Function)]

    @cached_property
    def classes(self) -> list[Class]:
        """All classes, including nested ones."""
        return [scope.owner for scope in self.scopes if isinstance(scope.owner, Class)]

    @cached_property
    def imported(self) -> set[str]:
        """The names of the modules that it imports."""
        bindings = (
            each for scope in self.scopes for named in scope.bindings.values() for each in named
        )
        return {each.value.module for each in bindings if isinstance(each.value, ImportedName)}

    @cached_property
    def calls_by_name(self) -> dict[str, list[CallExpression]]:
        """Its calls, by the last name of what each calls."""
        found: dict[str, list[CallExpression]] = {}
        for call in self.calls:
            found.setdefault(SUPER if call.is_super else last_name(call.callee), []).append(call)
        return found

    @cached_property
    def decorated_by(self) -> dict[str, list[tuple[Expr, Function]]]:
        """For each METHOD, the functions under @owner.METHOD with their owners."""
        found: dict[str, list[tuple[Expr, Function]]] = {}
        for function in self.functions:
            for mark in function.decorators:
                match mark.callee if isinstance(mark, CallExpression) else mark:
                    case MemberAccess(owner=owner, key=str(method)):
                        found.setdefault(method, []).append((owner, function))
        return found

    def calls_named(self, names: Iterable[str]) -> list[CallExpression]:
        """Return the calls of any of these names, in source order."""
        calls = (call for name in names for call in self.calls_by_name.get(name, []))
        return sorted(calls, key=lambda call: call.position)

    def aliases(self, names: Collection[str]) -> set[str]:
        """Return these names, and every name that may be bound to one of them."""
        found, pending = set(names), list(self._bound_to.keys() & names)
        while pending:
            new = self._bound_to.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found

    @cached_property
    def _bound_to(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for scope in self.scopes:
            for name, bindings in scope.bindings.items():
                for source in (each for bound in bindings for each in _sources(bound.value)):
                    found.setdefault(last_name(source), set()).add(name)
        found.pop("", None)
        return found


def _sources(value: Expr) -> list[Expr]:
    match value:
        case Class(bases=inner) | Either(options=inner):
            return [source for each in inner for source in _sources(each)]
        case CallExpression(callee=callee, arguments=arguments):
            return arguments[:1] if last_name(callee) == "partial" else []
    return [value]


def import_name(path: str) -> str:
    """Return the word by which other files import this one."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index") else file.stem


def last_name(expr: Expr) -> str:
    """Return an expression's last name: Agent, for both agents.Agent and Agent[Context]."""
    match expr:
        case Name(name=name) | MemberAccess(key=str(name)) | ImportedName(name=str(name)):
            return name
        case MemberAccess(owner=inner) | CallExpression(callee=inner):
            return last_name(inner)
    return ""
