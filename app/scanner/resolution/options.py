"""The options that a call was given, however they were put together."""

import re
from collections.abc import Iterable

from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Document, Foreign, Term, Value
from app.slots import entries_of
from app.syntax import CallExpression, Language, MappingLiteral, language_of


def option(resolver: Resolver, call: Term, path: str) -> list[Value]:
    """Return the values of one option of a call. `path` is written as in frameworks.toml."""
    assert isinstance(call.expr, CallExpression)
    if path == ".":
        return resolver.values(call.at(call.expr.receiver))
    is_python = language_of(call.expr.path) is Language.PYTHON
    first, *rest = path.split(".")
    if first.isdecimal():
        found = resolver.each(call.expr.arguments[int(first) :][:1], call.frame)
    elif first in call.expr.keywords:
        found = resolver.argument(call, first)
    else:
        holders = call.expr.spreads if is_python else call.expr.arguments[:1]
        found = _entries(resolver, resolver.each(holders, call.frame), first, is_python)
    for key in rest if found else ():
        found = _entries(resolver, found, key, is_python)
    return found


def options(resolver: Resolver, call: Term, paths: Iterable[str]) -> list[Value]:
    """Return the values of several options of a call."""
    return [value for path in paths for value in option(resolver, call, path)]


def is_given(resolver: Resolver, call: CallExpression, name: str) -> bool:
    """Return whether a call is given an option, even if its value is unknown."""
    holders = resolver.each([*call.spreads, *call.arguments[:1]])
    tables = [
        each.expr
        for each in holders
        if isinstance(each, Term) and isinstance(each.expr, MappingLiteral)
    ]
    keys = {*call.keywords, *(key for table in tables for key in table.entries)}
    return bool(keys & {name, _camel(name)}) or bool(option(resolver, Term(call), name))


def entries(resolver: Resolver, holders: list[Value], key: str) -> list[Value]:
    """Return what some tables hold under a key, in either language's spelling."""
    return _entries(resolver, holders, key, is_python=False)


def _entries(resolver: Resolver, holders: list[Value], key: str, is_python: bool) -> list[Value]:
    keys = [key] if is_python else list(dict.fromkeys([key, _camel(key)]))
    found: list[Value] = []
    for holder in holders:
        for each in keys:
            # Anything can be looked up in a foreign object, which says nothing about the option.
            if isinstance(holder, Foreign):
                found += resolver.argument(holder.made_by, each) if holder.made_by else []
            elif not isinstance(holder, Document) or each in entries_of(
                resolver.documents.value_at(holder)
            ):
                found += resolver.members([holder], each)
    return found


def _camel(name: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name)
