"""What calls of the language and of common libraries give back, as far as it matters here."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from app.scanner.resolution.values import Foreign, Term, Value, is_function
from app.syntax import (
    UNKNOWN,
    CallExpression,
    Each,
    Either,
    Expr,
    Items,
    MappingLiteral,
    MemberAccess,
    OfType,
    last_name,
)

if TYPE_CHECKING:
    from app.scanner.resolution.resolver import Resolver

_KEEPS_ITEMS = {"copy", "deepcopy", "freeze", "cast", "list", "tuple", "values", "slice", "all"}
_WRAPS_FUNCTIONS = re.compile(r"traceable|observe|op|track|task|retry|\w*cache|memoize")


def built_in_result(resolver: Resolver, term: Term, call: CallExpression) -> list[Value]:
    """Return what a well-known call gives back, or nothing for any other call."""
    if (same := _same_as(call)) is UNKNOWN:
        return _passed_through(resolver, term, call)
    return [each for each in resolver.values(term.at(same)) if not isinstance(each, Foreign)]


def _same_as(call: CallExpression) -> Expr:
    """A plainer expression with the call's value."""
    receiver, arguments = call.receiver, call.arguments
    match last_name(call.callee):
        case name if name in _KEEPS_ITEMS:
            return Either([receiver, *arguments[-1:]])
        case "filter":
            return receiver
        case "dict":
            return MappingLiteral(call.keywords, arguments + call.spreads)
        # Either part of a name such as "anthropic/claude" stands for the whole.
        case "split" if arguments and getattr(arguments[0], "static", "") in ("/", ":"):
            return Items([receiver, receiver])
        case "get_runtime" if arguments:
            return MappingLiteral({"context": OfType(arguments[0])})
        case "gather":
            return Items(arguments)
        case "items" | "entries":
            return Items([Items([UNKNOWN, Each(Either([receiver, *arguments]))])])
        case "field" | "Field" if factory := call.keywords.get("default_factory"):
            return CallExpression(factory, call.scope, call.line, call.position, call.context)
    return UNKNOWN


def _passed_through(resolver: Resolver, term: Term, call: CallExpression) -> list[Value]:
    """The calls that may give back an argument, which may be from outside the project."""
    first, second = call.arguments[:1], call.arguments[1:2]
    match last_name(call.callee):
        case "get" | "getenv" | "pop" if first:
            held = resolver.values(term.at(MemberAccess(call.receiver, first[0])))
            known = [each for each in held if not isinstance(each, Foreign)]
            return known + resolver.each(second, term.frame)
        case "field" | "Field":
            return resolver.argument(term, "default", 0)
        # In inputs | prompt | model, the chain that matters starts at the prompt.
        case "pipe":
            return list(filter(_is_prompt_template, resolver.each(first, term.frame)))
        # As tracing libraries do to a client, a function or a whole module.
        case name if name.startswith("wrap"):
            wrapped = resolver.each(first, term.frame)
            return [each for each in wrapped if isinstance(each, Foreign) or is_function(each)]
        case name if _WRAPS_FUNCTIONS.fullmatch(name):
            return list(filter(is_function, resolver.each(first, term.frame)))
    return []


def _is_prompt_template(value: Value) -> bool:
    return isinstance(value, Foreign) and "PromptTemplate" in value.name
