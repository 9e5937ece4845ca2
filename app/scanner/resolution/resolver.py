"""Works out what an expression can be, without running anything.

It follows names, imports, attributes and the project's own functions, takes every branch, and gives
up after a fixed number of steps.
"""

import re
from collections.abc import Iterable, Iterator

from app.scanner.codebase import Codebase
from app.scanner.resolution.documents import Documents
from app.scanner.resolution.names import Imports, assignments, final_values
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
from app.scanner.syntax.tree import (
    ANY_KEY,
    CONSTRUCTORS,
    DEFAULT_EXPORT,
    UNKNOWN,
    Call,
    Class,
    Each,
    Either,
    Expr,
    Function,
    Imported,
    Items,
    Member,
    Name,
    Parameter,
    Table,
    Text,
    This,
    last_name,
)

_STEPS = 6000
_DEEPEST = 50
_MOST_VALUES = 40
# These give back their receiver or their last argument, for all that matters here.
_UNCHANGED = {"copy", "deepcopy", "freeze", "cast", "list", "tuple", "values", "slice", "filter"}
_WRAPS_FUNCTIONS = re.compile(r"traceable|observe|op|track|task|retry|\w*cache|memoize|wrap\w*")
_PROPERTIES = {"property", "cached_property"}


class Resolver:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.documents = Documents(codebase, self)
        self._imports = Imports(codebase)
        self._active: set[Term] = set()
        # A function is taken to be called by this call, where no call is being followed.
        self.assumed: dict[Function, Call] = {}
        self.begin()

    def begin(self) -> None:
        """Starts on a new question."""
        self._steps = _STEPS
        self._known: dict[Term, list[Value]] = {}
        # The functions whose arguments were wanted and not known.
        self.open_functions: dict[Function, None] = {}
        # Strings that were passed on the way, which may name a file or a key.
        self.hints: dict[str, None] = {}

    def values(self, term: Term) -> list[Value]:
        if term in self._known:
            return list(self._known[term])
        self._steps -= 1
        if self._steps < 0 or term in self._active or len(self._active) > _DEEPEST:
            return []
        self._active.add(term)
        try:
            self._known[term] = list(dict.fromkeys(self._evaluate(term)))[:_MOST_VALUES]
            return list(self._known[term])
        finally:
            self._active.discard(term)

    def each(self, exprs: Iterable[Expr], frame: Frame | None = None) -> list[Value]:
        return [value for expr in exprs for value in self.values(Term(expr, frame))]

    def strings(self, values: Iterable[Value]) -> list[str]:
        texts = [value.expr for value in values if isinstance(value, Term)]
        return [text.static for text in texts if isinstance(text, Text) and not text.holes]

    def _evaluate(self, term: Term) -> list[Value]:
        match term.expr:
            case Name() as name:
                assigned = assignments(name)
                return self.each(assigned, term.frame) if assigned else [Foreign(name.name)]
            case Either(options=options):
                return self.each(options, term.frame)
            case Imported() as imported:
                module = self._imports.module(imported)
                if not imported.name or (
                    isinstance(module, Document) and imported.name == DEFAULT_EXPORT
                ):
                    return [module]
                return self.members([module], imported.name)
            case Member() as member:
                return self._index(term, member)
            case Each(collection=collection):
                return self._items(self.values(term.at(collection)))
            case Parameter() as parameter:
                return self._parameter(parameter, term.frame)
            case This(owner=owner):
                receivers = (frame.receiver for frame in _outwards(term.frame) if frame.receiver)
                return [next(receivers, Instance(owner))]
            case Call() as call:
                return self._result(term, call)
        return [] if term.expr is UNKNOWN else [term]

    def _index(self, term: Term, member: Member) -> list[Value]:
        owners = self.values(term.at(member.owner))
        match member, owners:
            # The method that reads an attribute may be the one that has just set it.
            case Member(owner=This(), key=str(key)), [Instance() as instance]:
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
                case Term(expr=Table(entries=entries), frame=frame):
                    found += self.each(entries.values(), frame)
                case _:
                    found.append(collection)
        return found

    def members(self, owners: Iterable[Value], key: str) -> list[Value]:
        return [value for owner in owners for value in self._member(owner, key)]

    def _member(self, owner: Value, key: str) -> list[Value]:
        match owner:
            case Term(expr=Table(entries=entries, spreads=spreads), frame=frame):
                own = self.values(owner.at(entries.get(key) or entries.get(ANY_KEY, UNKNOWN)))
                return own + self.members(self.each(spreads, frame), key)
            case Term(expr=Items(items=items)) if key.isdecimal():
                return self.each(items[int(key) : int(key) + 1], owner.frame)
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
        if (
            not found
            and folder[-1:] in ("", "/")
            and (inner := self._imports.python.at(folder + name))
        ):
            return [Namespace(inner, f"{namespace.imported_as}.{name}")]
        if module and not found:
            stars = [Imported(star.importer, star.module, name) for star in module.star_imports]
            # In CommonJS the names are those of the one exported object.
            found = self.each(stars) or self.members(
                self.each(final_values(module.scope, DEFAULT_EXPORT)), name
            )
        return found or [Foreign(f"{namespace.imported_as}.{name}")]

    def lineage(self, of: Class) -> list[Class]:
        """The class, and its ancestors in the project."""
        classes = [of]
        for known in classes:
            bases = [base.expr for base in self.each(known.bases) if isinstance(base, Term)]
            classes += [base for base in bases if isinstance(base, Class) and base not in classes]
        return classes

    def constructor(self, of: Class) -> Function | None:
        for known in self.lineage(of):
            for name in CONSTRUCTORS:
                for function in final_values(known.scope, name):
                    if isinstance(function, Function):
                        return function
        return None

    def _attribute(self, instance: Instance, key: str, outer: Frame | None = None) -> list[Value]:
        frame = Frame(self.constructor(instance.of), instance.made_by, instance, outer)
        # Without a constructor, as in a dataclass, the keywords become the attributes.
        if (
            instance.made_by
            and not frame.function
            and (given := self.argument(instance.made_by, key))
        ):
            return given
        declared = (final_values(known.scope, key) for known in self.lineage(instance.of))
        found: list[Value] = []
        for value in self.each(next(filter(None, declared), []), frame):
            match value:
                case Term(expr=Function(decorators=marks) as getter) if _PROPERTIES.intersection(
                    map(last_name, marks)
                ):
                    found += self.each(getter.returns, Frame(getter, None, outer=frame))
                case _:
                    found.append(value)
        return found or [Foreign(f"{UNRESOLVED}.{key}")]

    def argument(self, call: Term, name: str, index: int | None = None) -> list[Value]:
        assert isinstance(call.expr, Call)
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
            assert isinstance(call.expr, Call)
            return [call.at(Table(call.expr.keywords, call.expr.spreads))]
        else:
            given = self.argument(call, parameter.name, parameter.index)
        return given or self.each([parameter.default], frame) or self._typed(parameter.annotation)

    def _typed(self, annotation: Expr) -> list[Value]:
        if isinstance(annotation, Call):
            # Settings | None
            return self._typed(annotation.receiver)
        found: list[Value] = []
        for value in self.values(Term(annotation)):
            match value:
                case Term(expr=Class() as of):
                    found.append(Instance(of))
                case Foreign(name=name) if "." in name and not name.startswith("typing."):
                    found.append(Foreign(f"{name}()"))
        return found

    def _result(self, term: Term, call: Call) -> list[Value]:
        literals = [
            text for text in (*call.arguments, *call.keywords.values()) if isinstance(text, Text)
        ]
        self.hints.update(dict.fromkeys(text.static for text in literals))
        found: list[Value] = []
        for callee in self.values(term.at(call.callee)) or [Foreign(UNRESOLVED)]:
            match callee:
                case Term(expr=Function() as function, frame=outer):
                    found += self.each(function.returns, Frame(function, term, outer=outer))
                case Term(expr=Class() as of) | Instance(of=of):
                    found.append(Instance(of, term))
                case Foreign(name=name, origin=origin):
                    known = self._built_in(term, call) or self.documents.read_by(term)
                    found += known or [Foreign(f"{name}()", term, origin or call)]
                case Document():
                    found += self._built_in(term, call) or self.values(term.at(call.receiver))
        return found

    def _built_in(self, term: Term, call: Call) -> list[Value]:
        name = last_name(call.callee)
        if _WRAPS_FUNCTIONS.fullmatch(name):
            wrapped = self.each(call.arguments[:1], term.frame)
            return [
                each
                for each in wrapped
                if isinstance(each, Term) and isinstance(each.expr, Function)
            ]
        if name == "dict":
            return [term.at(Table(call.keywords, call.arguments + call.spreads))]
        if name in _UNCHANGED:
            sources = [call.receiver, *(call.arguments[-1:] if name != "filter" else [])]
            return [
                value for value in self.each(sources, term.frame) if not isinstance(value, Foreign)
            ]
        if name in ("get", "getenv", "pop") and call.arguments:
            held = self.values(term.at(Member(call.receiver, call.arguments[0])))
            known = [value for value in held if not isinstance(value, Foreign)]
            return known + self.each(call.arguments[1:2], term.frame)
        if name in ("field", "Field"):
            return self.argument(term, "default", 0)
        return []


def _outwards(frame: Frame | None) -> Iterator[Frame]:
    while frame:
        yield frame
        frame = frame.outer
