"""Finds where a function of the project is called, and where a class is extended."""

from collections.abc import Set
from pathlib import PurePosixPath

from app.core.folders import nearest_first
from app.scanner.codebase import Codebase
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import UNRESOLVED, Foreign, Term
from app.syntax import (
    SUPER,
    UNKNOWN,
    CallExpression,
    Class,
    Either,
    Function,
    Module,
    import_name,
    language_of,
    last_name,
)

_MOST_FILES = 60


def possible_users(
    codebase: Codebase, path: str, name: str, skip: Set[str] = frozenset()
) -> list[str]:
    """Return the other files that may import this name from the file or its package."""
    importers = codebase.importers([import_name(path), PurePosixPath(path).parent.name, name])
    return [
        user
        for user in nearest_first(importers - skip - {path}, path)
        if language_of(user) is language_of(path) and codebase.mentions(user, name)
    ]


def callers_of(resolver: Resolver, function: Function) -> list[CallExpression]:
    """Return the project's calls of a function."""
    owner = function.owner
    name = owner.name if owner and function.is_constructor else function.name
    if not name or resolver.is_out_of_steps:
        return []
    home = function.scope.module
    is_local = isinstance(owner, Function) and not function.is_constructor
    return [
        call
        for module in ([home] if is_local else _with_users(resolver.codebase, home, name))
        for call in resolver.calls_named(module, {SUPER, *module.aliases([name])})
        if function in called_functions(resolver, call)
        or _may_call_method(resolver, call, function)
    ]


def subclasses_of(resolver: Resolver, base: Class) -> list[Class]:
    """Return a class's subclasses in the project, children before grandchildren."""
    family = [base]
    for known in family:
        family += [child for child in _children_of(resolver, known) if child not in family]
    return family[1:]


def _children_of(resolver: Resolver, base: Class) -> list[Class]:
    if not base.name or resolver.is_out_of_steps:
        return []
    return [
        of
        for module in _with_users(resolver.codebase, base.scope.module, base.name)
        for of in resolver.one_by_one(module.classes)
        if any(isinstance(each, Term) and each.expr is base for each in resolver.each(of.bases))
    ]


def _with_users(codebase: Codebase, home: Module, name: str) -> list[Module]:
    users = possible_users(codebase, home.path, name)[:_MOST_FILES]
    return [home, *filter(None, map(codebase.module, users))]


def _may_call_method(resolver: Resolver, call: CallExpression, method: Function) -> bool:
    """On an object that was passed in, and is known by a base class, a protocol or not at all."""
    if not isinstance(method.owner, Class) or call.receiver is UNKNOWN:
        return False
    if declared := called_functions(resolver, call):
        bases, is_super = resolver.lineage(method.owner), isinstance(call.receiver, Either)
        return not is_super and any(
            each.owner in bases or _is_protocol(each.owner) for each in declared
        )
    is_unknown = all(
        isinstance(callee, Foreign) and callee.name.startswith(UNRESOLVED)
        for callee in resolver.values(Term(call.callee))
    )
    return is_unknown and _takes(method, call)


def _is_protocol(owner: Function | Class | None) -> bool:
    return isinstance(owner, Class) and "Protocol" in map(last_name, owner.bases)


def _takes(function: Function, call: CallExpression) -> bool:
    parameters = function.parameters
    return len(call.arguments) <= len(parameters) and (
        call.keywords.keys() <= {each.name for each in parameters}
        or any(each.takes_other_keywords for each in parameters)
    )


def called_functions(resolver: Resolver, call: CallExpression) -> list[Function]:
    """Return the project's functions and constructors that a call may run."""
    found = []
    for callee in resolver.values(Term(call.callee)):
        match callee:
            case Term(expr=Function() as function):
                found.append(function)
            case Term(expr=Class() as of):
                found += filter(None, [resolver.constructor(of)])
    return found
