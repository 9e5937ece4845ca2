"""Recognises the calls that belong to a framework, also under an alias or through a subclass."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from app.scanner.frameworks import Framework, Kind, frameworks
from app.scanner.resolution.options import is_given
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import UNRESOLVED, Foreign, Term, Value
from app.scanner.syntax.tree import (
    Call,
    Class,
    Either,
    Expr,
    Language,
    Module,
    Name,
    language_of,
    last_name,
)


@dataclass(frozen=True)
class Recognised:
    framework: Framework
    # The full name of what is called, such as agno.agent.Agent.
    called: str
    subclass: Class | None = None
    # A functools.partial that gave some of the options.
    partial: Term | None = None


def is_promising(language: Language, content: bytes, imported: set[bytes]) -> bool:
    """A quick test on a file's bytes, which spares most files the parser."""
    by_package, anywhere = _marks(language)
    packages = {word.partition(b"_")[0] for word in imported} & by_package.keys()
    return any(mark in content for package in packages for mark in by_package[package]) or any(
        mark in content for mark in anywhere
    )


@cache
def _marks(language: Language) -> tuple[dict[bytes, set[bytes]], set[bytes]]:
    by_package: dict[bytes, set[bytes]] = {}
    anywhere = set()
    for row in frameworks():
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
    return frozenset(name for row in frameworks() for name in row.last_names)


def aliases(module: Module, names: Iterable[str]) -> set[str]:
    """These names, and those that the module binds to one of them. Some will prove to be others."""
    found, count = set(names), 0
    derived = [
        (name, sources)
        for scope in module.scopes
        for name, bindings in scope.bindings.items()
        if (
            sources := {last_name(each) for bound in bindings for each in _sources(bound.value)}
            - {""}
        )
    ]
    while count < len(found):
        count = len(found)
        found |= {name for name, sources in derived if not sources.isdisjoint(found)}
    return found


def _sources(value: Expr) -> list[Expr]:
    match value:
        case Class(bases=inner) | Either(options=inner):
            return [source for each in inner for source in _sources(each)]
        case Call(callee=callee, arguments=arguments):
            return arguments[:1] if last_name(callee) == "partial" else []
    return [value]


def recognise(resolver: Resolver, call: Call) -> Recognised | None:
    language = language_of(call.path)
    assert language
    callees = resolver.values(Term(call.callee))
    found = [each for callee in callees for each in constructors(resolver, callee, language)]
    # A client that was passed in, or wrapped by a tracing library, is known by its methods.
    if not found and not isinstance(call.callee, Name):
        names = [callee.name for callee in callees if isinstance(callee, Foreign)]
        found = [
            Recognised(row, UNRESOLVED)
            for row in frameworks()
            if row.any_client and any(map(row.is_called_as, names))
        ]
    for each in found:
        needs = each.framework.needs
        is_sure = (
            each.framework.kind == Kind.MODEL_CALL and each.called != UNRESOLVED and call.spreads
        )
        if not needs or is_sure or any(is_given(resolver, call, name) for name in needs):
            return each
    return None


def constructors(resolver: Resolver, callee: Value, language: Language) -> list[Recognised]:
    match callee:
        case Foreign(
            name="functools.partial()", made_by=Term(expr=Call(arguments=[first, *_])) as made
        ):
            inner = [each for each in resolver.values(made.at(first)) if each != callee]
            return [
                Recognised(each.framework, each.called, each.subclass, made)
                for value in inner
                for each in constructors(resolver, value, language)
            ]
        case Foreign(name=name):
            return [Recognised(row, name) for row in frameworks() if row.owns(name, language)]
        case Term(expr=Class() as subclass):
            bases = [base for of in resolver.lineage(subclass) for base in resolver.each(of.bases)]
            return [
                Recognised(each.framework, each.called, subclass)
                for base in bases
                if isinstance(base, Foreign)
                for each in constructors(resolver, base, language)
            ]
    return []
