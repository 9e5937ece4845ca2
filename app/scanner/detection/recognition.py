"""Recognises the calls that belong to a framework, also under an alias or through a subclass."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from app.scanner.frameworks import ConstructKind, Framework, known_frameworks, rows_called_as
from app.scanner.resolution.options import is_given
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import UNRESOLVED, Foreign, Term, Value
from app.syntax import FALSE, CallExpression, Class, Language, Name, language_of, last_name


@dataclass(frozen=True)
class Recognised:
    """The framework that a call belongs to, and how that is known."""

    framework: Framework
    # The full name of what is called, such as agno.agent.Agent.
    called: str
    subclass: Class | None = None
    # A functools.partial that gave some of the options.
    partial: Term | None = None
    # Only the name of the client speaks for it.
    is_guess: bool = False


def is_promising(language: Language, content: bytes, imported: set[bytes]) -> bool:
    """Return whether a file's bytes show a framework. Most files then need no parsing."""
    by_package, anywhere = _marks(language)
    packages = {word.partition(b"_")[0] for word in imported} & by_package.keys()
    return any(mark in content for package in packages for mark in by_package[package]) or any(
        mark in content for mark in anywhere
    )


@cache
def _marks(language: Language) -> tuple[dict[bytes, set[bytes]], set[bytes]]:
    by_package: dict[bytes, set[bytes]] = {}
    anywhere = set()
    for row in known_frameworks():
        for package in row.packages(language):
            word = package.lstrip("@").replace("-", "_").replace("/", "_").replace(".", "_")
            marks = by_package.setdefault(word.rstrip("*").partition("_")[0].encode(), set())
            # In Python a chain is joined by |, and starts with a template.
            marks |= {
                ("PromptTemplate" if name == "pipe" else name).encode() for name in row.last_names
            }
        if row.any_client and row.packages(language):
            anywhere |= {".".join(call.split(".")[-2:]).encode() for call in row.calls}
    # One mark stands for all that contain it.
    return by_package, {
        mark for mark in anywhere if not any(other in mark for other in anywhere - {mark})
    }


@cache
def known_names() -> frozenset[str]:
    """Return the last name of every framework's calls."""
    return frozenset(name for row in known_frameworks() for name in row.last_names)


def recognise(resolver: Resolver, call: CallExpression) -> Recognised | None:
    """Return the framework that a call belongs to, or None."""
    language = language_of(call.path)
    assert language
    callees = resolver.values(Term(call.callee))
    found = [each for callee in callees for each in constructors(resolver, callee, language)]
    if not found and not isinstance(call.callee, Name):
        names = [callee.name for callee in callees if isinstance(callee, Foreign)]
        found = list(_on_unknown_client(call, names, language))
    return next((each for each in found if _has_what_it_needs(resolver, call, each)), None)


def _on_unknown_client(
    call: CallExpression, names: list[str], language: Language
) -> Iterator[Recognised]:
    """A client that was passed in, or wrapped by a tracing library, is known by its methods."""
    for row in (row for name in names for row in rows_called_as(name)):
        if row.any_client:
            yield Recognised(row, UNRESOLVED)
        elif (
            row.client_name
            and re.search(row.client_name, last_name(call.receiver), re.IGNORECASE)
            and any(row.is_from(name, language) for name in call.scope.module.imported)
        ):
            yield Recognised(row, UNRESOLVED, is_guess=True)


def _has_what_it_needs(resolver: Resolver, call: CallExpression, recognised: Recognised) -> bool:
    row = recognised.framework
    if call.keywords.get(row.off_switch) is FALSE:
        return False
    # The options of a known client's call may be in a ** that could not be followed.
    is_sure = (
        row.kind == ConstructKind.MODEL_CALL
        and recognised.called != UNRESOLVED
        and bool(call.spreads)
    )
    return not row.needs or is_sure or any(is_given(resolver, call, name) for name in row.needs)


def constructors(resolver: Resolver, callee: Value, language: Language) -> list[Recognised]:
    """Return the framework calls that a value stands for, also as a subclass or partial."""
    match callee:
        case Foreign(
            name="functools.partial()",
            made_by=Term(expr=CallExpression(arguments=[first, *_])) as made,
        ):
            inner = [each for each in resolver.values(made.at(first)) if each != callee]
            return [
                Recognised(each.framework, each.called, each.subclass, made)
                for value in inner
                for each in constructors(resolver, value, language)
            ]
        case Foreign(name=name):
            return [
                Recognised(row, name) for row in rows_called_as(name) if row.owns(name, language)
            ]
        case Term(expr=Class() as subclass):
            bases = [base for of in resolver.lineage(subclass) for base in resolver.each(of.bases)]
            return [
                Recognised(each.framework, each.called, subclass)
                for base in bases
                if isinstance(base, Foreign)
                for each in constructors(resolver, base, language)
            ]
    return []
