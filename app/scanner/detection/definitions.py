"""One call that defines an agent, and the prompts that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from app.scanner.detection.recognition import Recognised
from app.scanner.found import PromptSite
from app.scanner.frameworks import ConstructKind, Framework
from app.scanner.prompts import FoundPrompts, PromptFinder, PromptRole
from app.scanner.resolution.names import final_values
from app.scanner.resolution.options import options
from app.scanner.resolution.resolver import Assumed, Resolver
from app.scanner.resolution.values import Document, Foreign, Term, Value
from app.syntax import CallExpression, Expr, Function, MemberAccess, StringLiteral

_RUNS_AGENT = (
    "run", "arun", "run_sync", "run_stream", "run_streamed", "print_response", "generate",
)  # fmt: skip
# A shorter one is a sample question.
_SHORTEST_TASK = 120


@dataclass
class AgentDefinition:
    """A call that defines an agent, with the calls that lead to it."""

    recognised: Recognised
    # The framework's own call, and the call that is reported.
    call: CallExpression
    site: CallExpression
    # The call of each function between the two.
    assumed: Assumed = field(default_factory=dict)
    prompts: FoundPrompts = field(default_factory=FoundPrompts)
    # Where it has no instructions of its own, the callers that give it some.
    instructed_by: list["AgentDefinition"] = field(default_factory=list)

    @property
    def framework(self) -> Framework:
        """The framework whose call it is."""
        return self.recognised.framework

    @property
    def is_model_call(self) -> bool:
        """Whether it calls a model directly, through a provider's SDK."""
        return self.framework.kind == ConstructKind.MODEL_CALL

    @property
    def function(self) -> Function | None:
        """The function that is the agent, where a model is called directly."""
        owners = self.site.scope.owners() if self.is_model_call else ()
        return next((each for each in owners if isinstance(each, Function) and each.name), None)


def option_calls(resolver: Resolver, definition: AgentDefinition) -> list[Term]:
    """Return the calls that give an agent its options, and make the resolver assume them."""
    recognised, calls = definition.recognised, [Term(definition.call)]
    resolver.begin(definition.assumed)
    outer = definition.call
    for subclass in resolver.lineage(recognised.subclass) if recognised.subclass else []:
        constructor = resolver.constructor(subclass)
        if constructor and constructor not in resolver.assumed:
            resolver.assumed[constructor] = outer
            outer = next((call for call in constructor.calls if call.is_super), outer)
            calls.append(Term(outer))
    return [*calls, *filter(None, [recognised.partial])]


def find_prompts(resolver: Resolver, definition: AgentDefinition) -> FoundPrompts:
    """Return the prompts that a definition is given."""
    framework, subclass = definition.framework, definition.recognised.subclass
    finder = PromptFinder(resolver)
    for call in option_calls(resolver, definition):
        # A subclass has positions of its own.
        by_name_only = subclass and call.expr is definition.call
        paths = [path for path in framework.prompts if not (by_name_only and path[0].isdecimal())]
        finder.add(options(resolver, call, paths), PromptRole.SYSTEM)
        finder.add(options(resolver, call, framework.messages), PromptRole.USER)
    scopes = [of.scope for of in resolver.lineage(subclass)] if subclass else []
    fields = [
        value
        for scope in scopes
        for name in framework.prompts
        for value in final_values(scope, name)
    ]
    marked = decorated(resolver, definition.call, framework.decorators)
    finder.add(resolver.each([*fields, *marked]), PromptRole.SYSTEM)
    finder.add(_in_default_files(resolver, definition), PromptRole.SYSTEM)
    if finder.found.has_instructions and not finder.found.system:
        for hint in list(resolver.hints):
            finder.add(
                list(resolver.documents.hinted(hint, definition.site.path)), PromptRole.SYSTEM
            )
    return finder.found


def task_prompts(resolver: Resolver, agent: CallExpression) -> list[PromptSite]:
    """Return the long texts that an agent is run with, for one without instructions."""
    finder = PromptFinder(resolver)
    for call in resolver.calls_named(agent.scope.module, _RUNS_AGENT):
        for runner, task in pairwise([call.receiver, *call.arguments[:2]]):
            if _is_made_by(resolver, runner, agent):
                finder.add(resolver.values(Term(task)), PromptRole.USER)
    return [site for site in finder.found.best if len(site.text) >= _SHORTEST_TASK]


def decorated(resolver: Resolver, agent: CallExpression, methods: Sequence[str]) -> list[Function]:
    """Return the functions that are decorated with `@agent.METHOD`."""
    return [
        function
        for method in (methods if not resolver.is_out_of_steps else ())
        for owner, function in agent.scope.module.decorated_by.get(method, [])
        if _is_made_by(resolver, owner, agent)
    ]


def _is_made_by(resolver: Resolver, expr: Expr, call: CallExpression) -> bool:
    values = resolver.values(Term(expr))
    return any(isinstance(value, Foreign) and value.origin is call for value in values)


def _in_default_files(resolver: Resolver, definition: AgentDefinition) -> list[Value]:
    files, call, found = definition.framework.default_files, definition.call, []
    for given in call.keywords.values():
        match given:
            case MemberAccess(owner=MemberAccess(key=str(name)), key=StringLiteral(static=key)) if (
                name in files
            ):
                if not any(isinstance(value, Document) for value in resolver.values(Term(given))):
                    found += resolver.members(resolver.documents.named(files[name], call.path), key)
    return found
