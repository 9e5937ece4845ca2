"""One call that defines an agent: its prompts, and the call that it really stands for.

A function that takes its instructions as an argument is a factory or a wrapper. Where its callers
give it different instructions, each caller is an agent. Otherwise the function's own call is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from app.scanner.detection.recognition import Recognised
from app.scanner.found import PromptSite
from app.scanner.prompts.finder import PromptFinder, Prompts, Role
from app.scanner.resolution.callers import callers_of
from app.scanner.resolution.names import final_values
from app.scanner.resolution.options import options
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Document, Foreign, Term, Value
from app.scanner.syntax.tree import Call, Expr, Function, Member, Text, last_name

_DEEPEST_FACTORY = 3
_MOST_CALLERS = 200
_RUNS_AGENT = {
    "run",
    "arun",
    "run_sync",
    "run_stream",
    "run_streamed",
    "print_response",
    "generate",
}
# A shorter one is a sample question.
_SHORTEST_TASK = 120


@dataclass
class Definition:
    recognised: Recognised
    # The framework's own call, and the call that is reported.
    call: Call
    site: Call
    # The call of each function between the two.
    assumed: dict[Function, Call] = field(default_factory=dict)
    prompts: Prompts = field(default_factory=Prompts)


def option_calls(resolver: Resolver, definition: Definition) -> list[Term]:
    """The calls that give an agent its options. From here on, the resolver assumes them."""
    recognised, calls = definition.recognised, [Term(definition.call)]
    resolver.assumed = dict(definition.assumed)
    resolver.begin()
    outer = definition.call
    for subclass in resolver.lineage(recognised.subclass) if recognised.subclass else []:
        constructor = resolver.constructor(subclass)
        if constructor and constructor not in resolver.assumed:
            resolver.assumed[constructor] = outer
            outer = next((call for call in constructor.calls if call.is_super), outer)
            calls.append(Term(outer))
    return [*calls, *filter(None, [recognised.partial])]


def find_prompts(resolver: Resolver, definition: Definition) -> Prompts:
    framework, subclass = definition.recognised.framework, definition.recognised.subclass
    finder = PromptFinder(resolver)
    for call in option_calls(resolver, definition):
        # A subclass has positions of its own.
        by_name_only = subclass and call.expr is definition.call
        paths = [path for path in framework.prompts if not (by_name_only and path[0].isdecimal())]
        finder.add(options(resolver, call, paths), Role.SYSTEM)
        finder.add(options(resolver, call, framework.messages), Role.USER)
    scopes = [of.scope for of in resolver.lineage(subclass)] if subclass else []
    fields = [
        value
        for scope in scopes
        for name in framework.prompts
        for value in final_values(scope, name)
    ]
    marked = decorated(resolver, definition.call, framework.decorators)
    finder.add(resolver.each([*fields, *marked]), Role.SYSTEM)
    finder.add(_in_default_files(resolver, definition), Role.SYSTEM)
    if finder.found.has_instructions and not finder.found.system:
        for hint in list(resolver.hints):
            finder.add(list(resolver.documents.hinted(hint, definition.site.path)), Role.SYSTEM)
    return finder.found


def task_prompts(resolver: Resolver, agent: Call) -> list[PromptSite]:
    """What an agent is run with. Without instructions, that is all there is to improve."""
    finder = PromptFinder(resolver)
    for call in agent.scope.module.calls:
        if last_name(call.callee) in _RUNS_AGENT:
            resolver.begin()
            given = [call.receiver, *call.arguments[:2]]
            for runner, task in pairwise(given):
                if _is_made_by(resolver, runner, agent):
                    finder.add(resolver.values(Term(task)), Role.USER)
    return [site for site in finder.found.best if len(site.text) >= _SHORTEST_TASK]


def decorated(resolver: Resolver, agent: Call, methods: Sequence[str]) -> list[Function]:
    """The functions under @agent.METHOD."""
    found = []
    for function in agent.scope.module.functions if methods else []:
        for mark in function.decorators:
            mark = mark.callee if isinstance(mark, Call) else mark
            if (
                isinstance(mark, Member)
                and mark.key in methods
                and _is_made_by(resolver, mark.owner, agent)
            ):
                found.append(function)
    return found


def _is_made_by(resolver: Resolver, expr: Expr, call: Call) -> bool:
    values = resolver.values(Term(expr))
    return any(isinstance(value, Foreign) and value.origin is call for value in values)


def _in_default_files(resolver: Resolver, definition: Definition) -> list[Value]:
    files, found = definition.recognised.framework.default_files, []
    for given in definition.call.keywords.values() if files else []:
        match given:
            case Member(owner=Member(key=str(name)), key=Text(static=key)) if name in files:
                if not any(isinstance(value, Document) for value in resolver.values(Term(given))):
                    found += resolver.members(
                        resolver.documents.named(files[name], definition.call.path), key
                    )
    return found


def real_definitions(resolver: Resolver, definition: Definition) -> list[Definition]:
    definition.prompts = find_prompts(resolver, definition)
    if len(definition.assumed) >= _DEEPEST_FACTORY:
        return [definition]
    for function in list(resolver.open_functions)[:2]:
        resolver.assumed = {}
        uses = [
            use
            for caller in callers_of(resolver, function)[:_MOST_CALLERS]
            if caller not in function.calls
            for use in real_definitions(resolver, _as_called_by(definition, function, caller))
        ]
        instructed = {
            tuple(use.prompts.system): use for use in reversed(uses) if use.prompts.system
        }
        if len(instructed) > 1 and not _has_own_instructions(definition, list(instructed.values())):
            return list(instructed.values())
        for use in uses:
            definition.prompts.system |= use.prompts.system
            definition.prompts.user |= (
                {} if len(uses) > 1 and definition.prompts.user else use.prompts.user
            )
            definition.prompts.has_instructions |= use.prompts.has_instructions
        if len(uses) == 1:
            definition.assumed = uses[0].assumed
    return [definition]


def _as_called_by(definition: Definition, function: Function, caller: Call) -> Definition:
    assumed = {**definition.assumed, function: caller}
    return Definition(definition.recognised, definition.call, caller, assumed)


def _has_own_instructions(definition: Definition, uses: list[Definition]) -> bool:
    """Its callers only fill in a prompt that is longer than what they add."""
    shared = set(definition.prompts.system).intersection(*(use.prompts.system for use in uses))
    added = (
        sum(len(site.text) for site in use.prompts.system if site not in shared) for use in uses
    )
    return sum(len(site.text) for site in shared) > max(added)
