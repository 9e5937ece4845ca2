"""Finds the agents that a project's code defines."""

from collections import Counter, deque
from dataclasses import dataclass, replace

from app.scanner.codebase import Codebase
from app.scanner.detection.definitions import AgentDefinition, find_prompts
from app.scanner.detection.description import describe, with_tools
from app.scanner.detection.factories import real_definitions
from app.scanner.detection.graphs import explore
from app.scanner.detection.recognition import (
    constructors,
    is_promising,
    known_names,
    recognise,
)
from app.scanner.found import FoundAgent, Position
from app.scanner.frameworks import ConstructKind
from app.scanner.resolution.callers import possible_users
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import UNRESOLVED, Namespace
from app.syntax import SUPER, CallExpression, Module, import_name, language_of


@dataclass(frozen=True)
class _Hit:
    agent: FoundAgent
    position: Position
    is_model_call: bool
    is_function: bool
    # By LangGraph's convention, a node takes the state first.
    looks_like_node: bool
    has_own_instructions: bool

    @property
    def identity(self) -> object:
        """The model calls of one function are one agent, and outside one those of one prompt."""
        if self.is_function:
            return "function", self.agent.path, self.agent.line
        if self.is_model_call and self.agent.prompts:
            return "prompt", self.agent.path, *self.agent.prompts
        return self.position


class Detector:
    """Reads each promising file, and the files that use an agent's constructor through it."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self.resolver = Resolver(codebase)
        self._names = set(known_names())
        self._hits: dict[str, list[_Hit]] = {}
        # The files that were read, or will be.
        self._listed: set[str] = set()
        self._in_graphs: set[Position] = set()
        self._has_graph = False
        # By file and line, the functions whose callers are the agents.
        self._wrappers: set[tuple[str, int]] = set()
        # Where each constructor that the project passes on or subclasses was found.
        self._exports: set[tuple[str, str]] = set()

    def agents(self) -> list[FoundAgent]:
        """Return the agents that the code defines, by path and line."""
        pending = deque(self._codebase.skim(is_promising))
        self._listed, waiting = set(pending), set(pending)
        while pending:
            path = pending.popleft()
            waiting.remove(path)
            for user in self._read(path):
                if user not in waiting:
                    pending.append(user)
                    waiting.add(user)
                    self._listed.add(user)
            self._codebase.release_memory()
        return self._distinct()

    def _read(self, path: str) -> list[str]:
        """Returns the files that may use a constructor through this one."""
        if (module := self._codebase.module(path)) is None:
            return []
        names = module.aliases(self._names)
        self._hits[path] = []
        self.resolver.begin_file()
        for call in module.calls_named({SUPER, *names}):
            with self._codebase.skipping_on_error(path):
                self._hits[path] += self._hits_of(call)
        if self.resolver.is_out_of_steps:
            self._codebase.skipped[path] = "too intricate to follow in full"
        self.resolver.begin_file()
        with self._codebase.skipping_on_error(path):
            return self._users(module, names)
        return []

    def _hits_of(self, call: CallExpression) -> list[_Hit]:
        resolver = self.resolver
        resolver.begin({})
        if (recognised := recognise(resolver, call)) is None:
            return []
        definition = AgentDefinition(recognised, call, call)
        if recognised.framework.kind == ConstructKind.GRAPH:
            if call.is_super:
                return []
            nodes = explore(resolver, call)
            self._has_graph = True
            self._in_graphs |= nodes.calls
            hit = self._hit(definition)
            agent = replace(
                hit.agent, prompts=nodes.prompts, tool_paths=sorted(nodes.paths), links=nodes.links
            )
            agent = with_tools(agent, nodes.tools)
            model = nodes.models.pop() if len(nodes.models) == 1 else None
            return [replace(hit, agent=replace(agent, model=model))]
        if call.is_super:
            # A subclass is an agent by itself only where it writes the instructions.
            definition.prompts = find_prompts(resolver, definition)
            return [self._hit(definition)] if self._is_self_contained(definition) else []
        definitions = real_definitions(resolver, definition)
        for each in definitions:
            wrappers = each.assumed.keys() - {each.function} if each.site is not call else ()
            self._wrappers.update((of.scope.module.path, of.line) for of in wrappers)
        return [self._hit(each) for each in definitions if self._is_agent(each)]

    def _is_self_contained(self, definition: AgentDefinition) -> bool:
        return bool(definition.prompts.system) and not self.resolver.open_functions

    def _is_agent(self, definition: AgentDefinition) -> bool:
        prompts, subclass = definition.prompts, definition.recognised.subclass
        if definition.recognised.is_guess:
            return prompts.has_instructions
        if definition.is_model_call:
            return bool(prompts.best or prompts.has_instructions)
        constructor = subclass and self.resolver.constructor(subclass)
        for call in constructor.calls if constructor else []:
            if call.is_super and any(
                hit.agent.prompts == prompts.best for hit in self._hits_of(call)
            ):
                return False
        return True

    def _hit(self, definition: AgentDefinition) -> _Hit:
        site, function = definition.site, definition.function
        parameters = function.parameters if function else []
        return _Hit(
            describe(self.resolver, definition),
            (site.path, site.position),
            definition.is_model_call,
            is_function=function is not None,
            looks_like_node=bool(parameters) and parameters[0].name.lower().endswith("state"),
            has_own_instructions=bool(definition.prompts.system) and not definition.instructed_by,
        )

    def _users(self, module: Module, names: set[str]) -> list[str]:
        language, users = language_of(module.path), []
        assert language
        stars = self._names if module.star_imports else set()
        for name in sorted((module.scope.bindings.keys() & names) | stars):
            if (module.path, name) in self._exports:
                continue
            self.resolver.begin()
            values = self.resolver.members([Namespace(module.path, UNRESOLVED)], name)
            if any(constructors(self.resolver, value, language) for value in values):
                self._exports.add((module.path, name))
                # A file is read again only for a name that was not known before.
                skip = self._listed if name in self._names else frozenset()
                self._names.add(name)
                users += possible_users(self._codebase, module.path, name, skip)
        return users

    def _distinct(self) -> list[FoundAgent]:
        hits = (hit for hits in self._hits.values() for hit in hits if not self._is_a_part(hit))
        agents: dict[object, FoundAgent] = {}
        for hit in sorted(hits, key=lambda hit: hit.position):
            first, other = agents.get(hit.identity, hit.agent), hit.agent
            agents[hit.identity] = replace(
                first,
                prompts=list(dict.fromkeys(first.prompts + other.prompts)),
                tools=list(dict.fromkeys(first.tools + other.tools)),
                tool_paths=sorted({*first.tool_paths, *other.tool_paths}),
                descriptions=list(dict.fromkeys(first.descriptions + other.descriptions)),
                calls=list(dict.fromkeys(first.calls + other.calls)),
                links=list(dict.fromkeys(first.links + other.links)),
            )
        names = Counter((agent.path, agent.name) for agent in agents.values())
        found = [
            _named_by_variable(agent) if names[agent.path, agent.name] > 1 else agent
            for agent in agents.values()
        ]
        return sorted(found, key=lambda agent: (agent.path, agent.line))

    def _is_a_part(self, hit: _Hit) -> bool:
        """Whether it is a model call that belongs to a graph, or to the callers of its function."""
        is_wrapper = (hit.agent.path, hit.agent.line) in self._wrappers
        return hit.is_model_call and (
            hit.position in self._in_graphs
            or (self._has_graph and hit.looks_like_node)
            or (is_wrapper and not hit.has_own_instructions)
        )


def _named_by_variable(agent: FoundAgent) -> FoundAgent:
    """The name of their file does not tell two agents in it apart."""
    is_by_file = agent.name == import_name(agent.path)
    return (
        replace(agent, name=agent.anchor) if is_by_file and agent.anchor.isidentifier() else agent
    )
