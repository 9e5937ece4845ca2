"""Finds where a function of the project is called."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from app.scanner.codebase import Codebase, nearest_first
from app.scanner.detection.recognition import aliases
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Term
from app.scanner.syntax.tree import Call, Class, Function, import_name, language_of, last_name

_MOST_FILES = 60


def possible_users(codebase: Codebase, path: str, name: str, skip: Iterable[str] = ()) -> list[str]:
    """Other files that may import this name from the file, or from its package."""
    importers = codebase.importers([import_name(path), PurePosixPath(path).parent.name, name])
    wanted = rf"{re.escape(name)}\b|import \*|export \*"
    return [
        user
        for user in nearest_first(importers.difference([path], skip), path)
        if language_of(user) is language_of(path) and codebase.mentions(user, wanted)
    ]


def callers_of(resolver: Resolver, function: Function) -> list[Call]:
    home, owner = function.scope.module, function.scope.parent and function.scope.parent.owner
    name = owner.name if owner and function.is_constructor else function.name
    if not name:
        return []
    is_local = isinstance(owner, Function) and not function.is_constructor
    users = [] if is_local else possible_users(resolver.codebase, home.path, name)[:_MOST_FILES]
    found = []
    for module in filter(None, (home, *map(resolver.codebase.module, users))):
        names = aliases(module, [name])
        for call in module.calls:
            if call.is_super or last_name(call.callee) in names:
                resolver.begin()
                if function in called_functions(resolver, call):
                    found.append(call)
    return found


def called_functions(resolver: Resolver, call: Call) -> list[Function]:
    found = []
    for callee in resolver.values(Term(call.callee)):
        match callee:
            case Term(expr=Function() as function):
                found.append(function)
            case Term(expr=Class() as of):
                found += filter(None, [resolver.constructor(of)])
    return found
