"""Finds the handoffs and tools that agents get after their definition.

Two agents that hand off to each other cannot be written otherwise: `faq.handoffs.append(triage)`.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.scanner.codebase import Codebase
from app.scanner.detection.description import with_tools
from app.scanner.detection.links import LINK_OPTIONS, links_to
from app.scanner.detection.references import agents_in
from app.scanner.detection.tools import tools_in
from app.scanner.found import FoundAgent
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Term
from app.scanner.systems import AgentIndex
from app.syntax import Expr, MappingLiteral, Module, Name, Reach, import_name

_TOOLS = ("tools", "functions")
_OPTIONS = {name.replace("_", "").lower(): name for name in (*LINK_OPTIONS, *_TOOLS)}
_ADDITION = re.compile(
    rb"\.(handoffs|sub_?agents|\w+guardrails|tools|functions)\s*(\+?=[^=]|\.(append|extend|insert|push))",
    re.IGNORECASE,
)


def with_later_additions(resolver: Resolver, agents: list[FoundAgent]) -> list[FoundAgent]:
    """Return the agents, with what is appended or assigned to their options."""
    codebase, index = resolver.codebase, AgentIndex(agents)
    by_key = {agent.key: agent for agent in agents}
    for path in files_near(codebase, agents, _ADDITION):
        module = codebase.module(path)
        resolver.begin_file()
        resolver.begin({})
        with codebase.skipping_on_error(path):
            for owner, name, added in resolver.one_by_one(_additions(module) if module else ()):
                references = agents_in(resolver, resolver.values(Term(owner)))
                for key in {agent.key for each in references if (agent := index.find(each, path))}:
                    agent, values = by_key[key], resolver.values(Term(added))
                    if name in _TOOLS:
                        by_key[key] = with_tools(agent, tools_in(resolver, values))
                    else:
                        links = links_to(resolver, values, LINK_OPTIONS[name])
                        by_key[key] = replace(agent, links=[*agent.links, *links])
        codebase.release_memory()
    return list(by_key.values())


def files_near(codebase: Codebase, agents: list[FoundAgent], sign: re.Pattern[bytes]) -> list[str]:
    """Return the files with a sign in them that define an agent, or may import one."""
    paths = {agent.path for agent in agents}
    names = {name for path in paths for name in (import_name(path), *path.split("/")[-2:-1])}
    near = (paths | codebase.importers(names)).intersection(codebase.sources)
    return [path for path in sorted(near) if sign.search(codebase.read(path) or b"")]


def _additions(module: Module) -> Iterator[tuple[Name, str, Expr]]:
    """The reader records `x.tools.append(t)` as the table {tools: [t]}, added to x."""
    for scope in module.scopes:
        for variable, bindings in scope.bindings.items():
            for binding in bindings:
                if binding.reach is Reach.ADDED and isinstance(binding.value, MappingLiteral):
                    for key, added in binding.value.entries.items():
                        if name := _OPTIONS.get(key.replace("_", "").lower()):
                            yield Name(variable, scope, binding.position), name, added
