"""Finds the agents that a project's code defines."""

from collections import deque
from dataclasses import dataclass, replace

from app.scanner.codebase import Codebase
from app.scanner.detection.binding import describe, owning_function
from app.scanner.detection.definitions import Definition, find_prompts, real_definitions
from app.scanner.detection.graphs import explore
from app.scanner.detection.recognition import (
    aliases,
    constructors,
    is_promising,
    known_names,
    recognise,
)
from app.scanner.found import FoundAgent
from app.scanner.frameworks import Kind
from app.scanner.resolution.callers import possible_users
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import UNRESOLVED, Namespace
from app.scanner.syntax.tree import Call, Module, language_of, last_name

Position = tuple[str, int]


@dataclass(frozen=True)
class _Hit:
    agent: FoundAgent
    position: Position
    is_model_call: bool
    # By LangGraph's convention, a node takes the state first.
    looks_like_node: bool


class Detector:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self.resolver = Resolver(codebase)
        self._names = set(known_names())
        self._hits: dict[str, list[_Hit]] = {}
        self._in_graphs: set[Position] = set()
        self._has_graph = False
        # Where each constructor that the project passes on or subclasses was found.
        self._exports: set[tuple[str, str]] = set()

    def agents(self) -> list[FoundAgent]:
        pending = deque(self._codebase.skim(is_promising))
        waiting = set(pending)
        while pending:
            path = pending.popleft()
            waiting.remove(path)
            for user in self._read(path):
                # A file is read again only for a name that was not known before.
                if user not in waiting:
                    pending.append(user)
                    waiting.add(user)
            self._codebase.release_memory()
        return self._distinct()

    def _read(self, path: str) -> list[str]:
        """Returns the files that may use a constructor through this one."""
        if (module := self._codebase.module(path)) is None:
            return []
        names = aliases(module, self._names)
        try:
            self._hits[path] = [
                hit
                for call in module.calls
                if call.is_super or last_name(call.callee) in names
                for hit in self._hits_of(call)
            ]
            return self._users(module, names)
        except RecursionError:
            self._codebase.skipped[path] = "nested too deeply"
            return []

    def _hits_of(self, call: Call) -> list[_Hit]:
        resolver = self.resolver
        resolver.assumed = {}
        resolver.begin()
        if (recognised := recognise(resolver, call)) is None:
            return []
        definition = Definition(recognised, call, call)
        if recognised.framework.kind == Kind.GRAPH:
            if call.is_super:
                return []
            nodes = explore(resolver, call)
            self._has_graph = True
            self._in_graphs |= nodes.calls
            hit = self._hit(definition)
            return [replace(hit, agent=replace(hit.agent, prompts=nodes.prompts))]
        if call.is_super:
            # A subclass is an agent by itself only where it writes the instructions.
            definition.prompts = find_prompts(resolver, definition)
            return [self._hit(definition)] if self._is_self_contained(definition) else []
        definitions = real_definitions(resolver, definition)
        return [self._hit(each) for each in definitions if self._is_agent(each)]

    def _is_self_contained(self, definition: Definition) -> bool:
        return bool(definition.prompts.system) and not self.resolver.open_functions

    def _is_agent(self, definition: Definition) -> bool:
        prompts, subclass = definition.prompts, definition.recognised.subclass
        if definition.recognised.framework.kind == Kind.MODEL_CALL:
            return bool(prompts.best or prompts.has_instructions)
        constructor = subclass and self.resolver.constructor(subclass)
        for call in constructor.calls if constructor else []:
            if call.is_super and any(
                hit.agent.prompts == prompts.best for hit in self._hits_of(call)
            ):
                return False
        return True

    def _hit(self, definition: Definition) -> _Hit:
        site, function = definition.site, owning_function(definition.site)
        return _Hit(
            describe(self.resolver, definition),
            (site.path, site.position),
            definition.recognised.framework.kind == Kind.MODEL_CALL,
            function is not None and function.parameter_names[:1] == ["state"],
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
                is_new = name not in self._names
                self._names.add(name)
                users += possible_users(
                    self._codebase, module.path, name, skip=() if is_new else self._hits
                )
        return users

    def _distinct(self) -> list[FoundAgent]:
        """A function that calls a model several times is one agent, and none within a graph."""
        hits = sorted(
            (hit for hits in self._hits.values() for hit in hits), key=lambda hit: hit.position
        )
        agents: dict[object, FoundAgent] = {}
        for hit in hits:
            agent, key = hit.agent, object()
            if not hit.is_model_call:
                key = hit.position
            elif hit.position in self._in_graphs or (self._has_graph and hit.looks_like_node):
                continue
            else:
                key = (agent.path, agent.line) if agent.anchor else (agent.path, *agent.prompts)
            first = agents.get(key, agent)
            agents[key] = replace(first, prompts=list(dict.fromkeys(first.prompts + agent.prompts)))
        return sorted(agents.values(), key=lambda agent: (agent.path, agent.line))
