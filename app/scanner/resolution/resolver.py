"""Works out what an expression can be, without running anything.

It follows names, imports, attributes and the project's own functions, takes every branch, and gives
up after a fixed number of steps.
"""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from app.scanner.codebase import Codebase
from app.scanner.resolution.built_ins import built_in_result
from app.scanner.resolution.documents import Documents
from app.scanner.resolution.imports import Imports
from app.scanner.resolution.names import assignments, final_values
from app.scanner.resolution.values import (
    UNRESOLVED,
    Document,
    Foreign,
    Frame,
    Instance,
    Namespace,
    Term,
    Value,
)
from app.syntax import (
    ANY_KEY,
    CONSTRUCTORS,
    DEFAULT_EXPORT,
    FALSE,
    UNKNOWN,
    CallExpression,
    Class,
    Each,
    Either,
    Expr,
    Function,
    ImportedName,
    Items,
    MappingLiteral,
    MemberAccess,
    Module,
    Name,
    OfType,
    Parameter,
    StringLiteral,
    This,
    last_name,
)

_STEPS = 6000
_DEEPEST = 50
_MOST_VALUES = 40
# The steps for all questions about one file. After them, only what lies near is followed.
_STEPS_PER_FILE = 300_000
_STEPS_AFTER_FILE_LIMIT = 200
_POSITION = re.compile(r"[0-9]{1,4}")
# What frameworks hand to nodes, tools and instructions, and its attribute of the generic type.
_CONTEXTS = {
    "RunContext": "deps",
    "RunContextWrapper": "context",
    "Runtime": "context",
    "ToolRuntime": "context",
}
_PROPERTIES = {"property", "cached_property"}

_T = TypeVar("_T")
# Where no call is being followed, a function is taken to be called by this call, and the `self` of
# a class to be of the class that this call makes.
Assumed = dict[Function | Class, CallExpression]


class Resolver:
    """Finds the possible values of expressions, within limits for each question and file."""

    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.documents = Documents(codebase, self)
        self._imports = Imports(codebase)
        self._active: set[Term] = set()
        self.assumed: Assumed = {}
        self.begin_file()

    def begin_file(self) -> None:
        """Start on a new file, with a fresh limit on steps."""
        self._spent = 0
        self.begin()

    @property
    def is_out_of_steps(self) -> bool:
        """Whether the current file has used up its steps."""
        return self._spent > _STEPS_PER_FILE

    def one_by_one(self, subjects: Iterable[_T]) -> Iterator[_T]:
        """Starts on a new question for each, as long as the file has steps left."""
        for subject in subjects:
            if self.is_out_of_steps:
                return
            self._spent += 1
            self.begin()
            yield subject

    def calls_named(self, module: Module, names: Iterable[str]) -> Iterator[CallExpression]:
        """Yield a module's calls of these names, each as a new question."""
        return self.one_by_one([] if self.is_out_of_steps else module.calls_named(names))

    def begin(self, assumed: Assumed | None = None) -> None:
        """Starts on a new question, with the same assumptions unless others are given."""
        self.assumed = self.assumed if assumed is None else dict(assumed)
        self._steps = _STEPS_AFTER_FILE_LIMIT if self.is_out_of_steps else _STEPS
        self._known: dict[Term, list[Value]] = {}
        # The functions whose arguments were wanted and not known.
        self.open_functions: dict[Function, None] = {}
        # The classes whose `self` was wanted, and may be of a subclass.
        self.open_classes: dict[Class, None] = {}
        # Strings that were passed on the way, which may name a file or a key.
        self.hints: dict[str, None] = {}

    def values(self, term: Term) -> list[Value]:
        """Return what an expression can be."""
        if term in self._known:
            return list(self._known[term])
        self._steps -= 1
        self._spent += 1
        if self._steps < 0 or term in self._active or len(self._active) > _DEEPEST:
            return []
        self._active.add(term)
        try:
            self._known[term] = list(dict.fromkeys(self._evaluate(term)))[:_MOST_VALUES]
            return list(self._known[term])
        finally:
            self._active.discard(term)

    def each(self, exprs: Iterable[Expr], frame: Frame | None = None) -> list[Value]:
        """Return what any of these expressions can be."""
        return [value for expr in exprs for value in self.values(Term(expr, frame))]

    def strings(self, values: Iterable[Value]) -> list[str]:
        """Return the texts of those values that are strings without variables."""
        texts = [value.expr for value in values if isinstance(value, Term)]
        return [text.static for text in texts if isinstance(text, StringLiteral) and not text.holes]

    def _evaluate(self, term: Term) -> list[Value]:
        match term.expr:
            case Name() as name:
                assigned = assignments(name)
                return self.each(assigned, term.frame) if assigned else [Foreign(name.name)]
            case Either(options=options):
                return self.each(options, term.frame)
            case ImportedName() as imported:
                return self._imported(imported)
            case MemberAccess() as member:
                return self._index(term, member)
            case Each(collection=collection):
                return self._items(self.values(term.at(collection)))
            case Parameter() as parameter:
                return self._parameter(parameter, term.frame)
            case OfType(annotation=annotation):
                return self._typed(annotation)
            case This(owner=owner):
                return [self._receiver(owner, term.frame)]
            case CallExpression() as call:
                return self._result(term, call)
        return [] if term.expr in (UNKNOWN, FALSE) else [term]

    def _imported(self, imported: ImportedName) -> list[Value]:
        module = self._imports.module(imported)
        is_whole_file = isinstance(module, Document) and imported.name == DEFAULT_EXPORT
        if not imported.name or is_whole_file:
            return [module]
        return self.members([module], imported.name)

    def _receiver(self, owner: Class, frame: Frame | None) -> Instance:
        for each in _outwards(frame):
            if each.receiver:
                return each.receiver
        if (made := self.assumed.get(owner)) and isinstance(made.callee, Class):
            return Instance(made.callee)
        self.open_classes[owner] = None
        return Instance(owner)

    def _index(self, term: Term, member: MemberAccess) -> list[Value]:
        owners = self.values(term.at(member.owner))
        match member, owners:
            # The method that reads an attribute may be the one that has just set it.
            case MemberAccess(owner=This(), key=str(key)), [Instance() as instance]:
                return self._attribute(instance, key, term.frame)
        if isinstance(member.key, str):
            return self.members(owners or [Foreign(UNRESOLVED)], member.key)
        owners = self.documents.as_documents(owners)
        if keys := self.strings(self.values(term.at(member.key))):
            return [value for key in keys for value in self.members(owners, key)]
        return self._items(owners)

    def _items(self, collections: list[Value]) -> list[Value]:
        """What is no collection stands for itself, as the class does in Agent[Context]."""
        found: list[Value] = []
        for collection in collections:
            match collection:
                case Term(expr=Items(items=items), frame=frame):
                    found += self.each(items, frame)
                case Term(expr=MappingLiteral(entries=entries), frame=frame):
                    found += self.each(entries.values(), frame)
                case _:
                    found.append(collection)
        return found

    def members(self, owners: Iterable[Value], key: str) -> list[Value]:
        """Return what any of the owners holds under a key or attribute."""
        return [value for owner in owners for value in self._member(owner, key)]

    def _member(self, owner: Value, key: str) -> list[Value]:
        match owner:
            case Term(expr=MappingLiteral(entries=entries, spreads=spreads), frame=frame):
                own = self.values(owner.at(entries.get(key) or entries.get(ANY_KEY, UNKNOWN)))
                return own + self.members(self.each(spreads, frame), key)
            case Term(expr=Items(items=items)) if _POSITION.fullmatch(key):
                return self.each(items[int(key) : int(key) + 1], owner.frame)
            # A member of an enumeration.
            case Term(expr=StringLiteral()) if key == "value":
                return [owner]
            case Term(expr=Class() as of):
                return self._attribute(Instance(of), key)
            case Instance():
                return self._attribute(owner, key)
            case Namespace():
                return self._export(owner, key)
            case Document(path=path, keys=keys):
                return [Document(path, (*keys, key))]
            case Foreign(name=name, made_by=made_by, origin=origin):
                given = self.argument(made_by, key) if made_by else []
                return given or [Foreign(f"{name}.{key}", None, origin)]
        return []

    def _export(self, namespace: Namespace, name: str) -> list[Value]:
        folder = namespace.path.removesuffix("__init__.py")
        module = None if namespace.path.endswith("/") else self.codebase.module(namespace.path)
        found = self.each(final_values(module.scope, name)) if module else []
        is_package = not folder or folder.endswith("/")
        if not found and is_package and (inner := self._imports.python.at(folder + name)):
            return [Namespace(inner, f"{namespace.imported_as}.{name}")]
        if module and not found:
            stars = [ImportedName(star.importer, star.module, name) for star in module.star_imports]
            # In CommonJS the names are those of the one exported object.
            exported = final_values(module.scope, DEFAULT_EXPORT)
            found = self.each(stars) or self.members(self.each(exported), name)
        return found or [Foreign(f"{namespace.imported_as}.{name}")]

    def lineage(self, of: Class) -> list[Class]:
        """The class, and its ancestors in the project."""
        classes = [of]
        for known in classes:
            bases = [base.expr for base in self.each(known.bases) if isinstance(base, Term)]
            classes += [base for base in bases if isinstance(base, Class) and base not in classes]
        return classes

    def constructor(self, of: Class) -> Function | None:
        """Return a class's own or inherited constructor, if the project defines it."""
        for known in self.lineage(of):
            for name in CONSTRUCTORS:
                for function in final_values(known.scope, name):
                    if isinstance(function, Function):
                        return function
        return None

    def _attribute(self, instance: Instance, key: str, outer: Frame | None = None) -> list[Value]:
        frame = Frame(self.constructor(instance.of), instance.made_by, instance, outer)
        lineage = self.lineage(instance.of)
        found: list[Value] = []
        # Without a constructor, as in a dataclass, the arguments become the attributes.
        if (made_by := instance.made_by) and not frame.function:
            fields = list(dict.fromkeys(name for of in reversed(lineage) for name in of.fields))
            found = self.argument(made_by, key, fields.index(key) if key in fields else None)
            # A ** may lack the key, which leaves the default in force.
            if found and not _may_leave_out(made_by, key):
                return found
        declared = (final_values(known.scope, key) for known in lineage)
        for value in self.each(next(filter(None, declared), []), frame):
            match value:
                case Term(expr=Function() as getter) if _is_property(getter):
                    found += self.each(getter.returns, Frame(getter, None, outer=frame))
                case _:
                    found.append(value)
        return found or [Foreign(f"{UNRESOLVED}.{key}")]

    def argument(self, call: Term, name: str, index: int | None = None) -> list[Value]:
        """Return the values of a call's argument, given by name or by position."""
        assert isinstance(call.expr, CallExpression)
        if name in call.expr.keywords:
            return self.values(call.at(call.expr.keywords[name]))
        if index is not None and index < len(call.expr.arguments):
            return self.values(call.at(call.expr.arguments[index]))
        return self.members(self.each(call.expr.spreads, call.frame), name)

    def _parameter(self, parameter: Parameter, frame: Frame | None) -> list[Value]:
        function = parameter.function
        calls = (each.call for each in _outwards(frame) if each.function is function and each.call)
        call = next(calls, None)
        if call is None and function in self.assumed:
            call = Term(self.assumed[function])
        given: list[Value] = []
        if call is None:
            self.open_functions[function] = None
        elif parameter.takes_other_keywords:
            assert isinstance(call.expr, CallExpression)
            return [call.at(MappingLiteral(call.expr.keywords, call.expr.spreads))]
        else:
            given = self.argument(call, parameter.name, parameter.index)
        return given or self.each([parameter.default], frame) or self._typed(parameter.annotation)

    def _typed(self, annotation: Expr) -> list[Value]:
        if isinstance(annotation, CallExpression):
            # Settings | None
            return self._typed(annotation.receiver)
        match annotation:
            case MemberAccess(owner=wrapper, key=Expr() as held) if last_name(wrapper) in _CONTEXTS:
                return [Term(MappingLiteral({_CONTEXTS[last_name(wrapper)]: OfType(held)}))]
        found: list[Value] = []
        for value in self.values(Term(annotation)):
            match value:
                case Term(expr=Class() as of):
                    found.append(Instance(of))
                case Foreign(name=name) if "." in name and not name.startswith("typing."):
                    found.append(Foreign(f"{name}()"))
        return found

    def _result(self, term: Term, call: CallExpression) -> list[Value]:
        given = (*call.arguments, *call.keywords.values())
        self.hints.update({text.static: None for text in given if isinstance(text, StringLiteral)})
        found: list[Value] = []
        for callee in self.values(term.at(call.callee)) or [Foreign(UNRESOLVED)]:
            match callee:
                case Term(expr=Function() as function, frame=outer):
                    found += self.each(function.returns, Frame(function, term, outer=outer))
                case Term(expr=Class() as of) | Instance(of=of):
                    found.append(Instance(of, term))
                case Foreign(name=name, origin=origin):
                    known = built_in_result(self, term, call) or self.documents.read_by(term)
                    found += known or [Foreign(f"{name}()", term, origin or call)]
                case Document():
                    found += built_in_result(self, term, call) or self.values(
                        term.at(call.receiver)
                    )
        return found


def _may_leave_out(call: Term, keyword: str) -> bool:
    assert isinstance(call.expr, CallExpression)
    return bool(call.expr.spreads) and keyword not in call.expr.keywords


def _is_property(function: Function) -> bool:
    return any(last_name(decorator) in _PROPERTIES for decorator in function.decorators)


def _outwards(frame: Frame | None) -> Iterator[Frame]:
    while frame:
        yield frame
        frame = frame.outer
