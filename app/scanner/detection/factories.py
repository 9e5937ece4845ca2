"""The calls that a framework's call really stands for.

A function that takes its instructions as an argument is a factory or a wrapper, and so is a class
that leaves them to its subclasses. Where the users give different instructions, each user is an
agent. Otherwise the call itself is.
"""

from app.scanner.detection.definitions import AgentDefinition, find_prompts
from app.scanner.resolution.callers import callers_of, subclasses_of
from app.scanner.resolution.resolver import Resolver
from app.syntax import CallExpression, Class, Function

_DEEPEST = 3
_MOST_FUNCTIONS = 2
_MOST_USERS = 200


def real_definitions(resolver: Resolver, definition: AgentDefinition) -> list[AgentDefinition]:
    """Return a definition for each user of a factory, or else the definition itself."""
    definition.prompts = find_prompts(resolver, definition)
    if len(definition.assumed) >= _DEEPEST:
        return [definition]
    has_own = bool(definition.prompts.system)
    classes = [of for of in definition.site.scope.owners() if of in resolver.open_classes]
    factories: list[Function | Class] = [*list(resolver.open_functions)[:_MOST_FUNCTIONS], *classes]
    for factory in factories:
        uses = _uses(resolver, definition, factory)
        instructed = [use for use in uses if use.prompts.system]
        if _is_around(factory, definition.site) and _are_separate_agents(definition, instructed):
            return _agents_among(uses)
        definition.instructed_by += [] if has_own else instructed
        for use in uses:
            is_first = len(uses) == 1 or not definition.prompts.user
            definition.prompts.take_over(use.prompts, with_user=is_first)
        if len(uses) == 1:
            definition.assumed = uses[0].assumed
    return [definition]


def _is_around(factory: Function | Class, site: CallExpression) -> bool:
    """Otherwise it only makes a value that is passed in, and its users are no agents."""
    owners = list(site.scope.owners())
    is_method = isinstance(factory, Function) and factory.owner in owners
    return factory in owners or is_method


def _uses(
    resolver: Resolver, definition: AgentDefinition, factory: Function | Class
) -> list[AgentDefinition]:
    resolver.begin({})
    if isinstance(factory, Function):
        users = [call for call in callers_of(resolver, factory) if call not in factory.calls]
    else:
        users = [_as_call(subclass) for subclass in subclasses_of(resolver, factory)]
    uses = []
    for user in resolver.one_by_one(users[:_MOST_USERS]):
        assumed = {**definition.assumed, factory: user}
        use = AgentDefinition(definition.recognised, definition.call, user, assumed)
        uses += real_definitions(resolver, use)
    return uses


def _as_call(subclass: Class) -> CallExpression:
    """It has no place among the calls, so its position is one that no call has."""
    return CallExpression(subclass, subclass.scope, subclass.line, -subclass.line, (subclass.name,))


def _are_separate_agents(factory: AgentDefinition, uses: list[AgentDefinition]) -> bool:
    """Not where they only fill in a prompt that is longer than what they add."""
    if len({tuple(use.prompts.system) for use in uses}) < 2:
        return False
    shared = set(factory.prompts.system).intersection(*(use.prompts.system for use in uses))
    added = (
        sum(len(site.text) for site in use.prompts.system if site not in shared) for use in uses
    )
    return sum(len(site.text) for site in shared) <= max(added)


def _agents_among(uses: list[AgentDefinition]) -> list[AgentDefinition]:
    """Uses with the same instructions are one agent, unless they are functions of their own."""
    agents: dict[object, AgentDefinition] = {}
    for use in (source for each in uses for source in _sources(each)):
        if use.function and use.prompts.has_instructions:
            agents.setdefault((use.function, *use.prompts.system), use)
        elif use.prompts.system:
            agents.setdefault(tuple(use.prompts.system), use)
    return list(agents.values())


def _sources(use: AgentDefinition) -> list[AgentDefinition]:
    """A wrapper that passes its instructions on stands for those who give them."""
    if not use.instructed_by or not use.is_model_call:
        return [use]
    return [source for each in use.instructed_by for source in _sources(each)]
