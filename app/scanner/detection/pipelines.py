"""Finds code that runs several agents in turn: a function, a CrewAI flow or a Mastra workflow."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from app.scanner.detection.additions import files_near
from app.scanner.detection.links import in_sequence
from app.scanner.detection.references import agents_in, agents_run_by, items_in, position_of
from app.scanner.detection.teams import team_of
from app.scanner.found import AgentReference, FoundAgent, FoundLink, Position
from app.scanner.graph import LinkKind
from app.scanner.resolution.options import option
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Foreign, Term
from app.scanner.systems import AgentIndex
from app.syntax import CallExpression, Class, Function, Module, last_name

_RUN = rb"\b(a?run|a?invoke|kickoff|generate|stream)\w*\("
_SIGN = re.compile(rb"createWorkflow\(|\A(?>.*?%b){2}" % _RUN, re.DOTALL)
# Code that runs an agent and then its judge measures the application, and is no part of it.
_MEASURES = re.compile(
    r"(^|[/_.])(eval|bench|test|harness|grad|scor)[a-z]*([/_.]|$)", re.IGNORECASE
)
_FLOW_MARKS = ("start", "listen", "router")
_ADDS_STEPS = ("then", "step", "parallel", "branch", "foreach", "dountil", "dowhile")


@dataclass(frozen=True)
class _Pipeline:
    name: str
    position: Position
    line: int
    anchor: str
    links: list[FoundLink]


def with_pipelines(resolver: Resolver, agents: list[FoundAgent]) -> list[FoundAgent]:
    """Return the agents, and a team for each pipeline that joins what no other agent does."""
    codebase, index = resolver.codebase, AgentIndex(agents)
    found: list[tuple[_Pipeline, list[FoundAgent]]] = []
    for path in files_near(codebase, agents, _SIGN) if len(agents) > 1 else []:
        module = codebase.module(path)
        resolver.begin_file()
        resolver.begin({})
        with codebase.skipping_on_error(path):
            for pipeline in _pipelines_in(resolver, index, module) if module else ():
                targets = (link.target for link in pipeline.links)
                members = index.find_all(
                    [each for each in targets if not isinstance(each, str)], path
                )
                found += [(pipeline, members)] if len(members) > 1 else []
        codebase.release_memory()
    if not found:
        return agents
    joined = [index.reached_from(agent) for agent in agents if agent.links]
    teams = []
    for pipeline, members in sorted(found, key=lambda each: -len(each[1])):
        keys = {member.key for member in members}
        if not any(keys <= reached for reached in joined):
            joined.append({key for member in members for key in index.reached_from(member)})
            team = team_of(
                members, pipeline.name, pipeline.position, pipeline.line, pipeline.anchor
            )
            teams.append(replace(team, links=pipeline.links))
    return [*agents, *sorted(teams, key=lambda team: (team.path, team.line))]


def _pipelines_in(resolver: Resolver, index: AgentIndex, module: Module) -> Iterator[_Pipeline]:
    """Yield what may be a pipeline. Of two that run the same agents, the first is kept."""
    for call in resolver.calls_named(module, ["createWorkflow"]):
        name = next(
            iter([*resolver.strings(option(resolver, Term(call), "id")), *call.context]), ""
        )
        links = list(_workflow_links(resolver, call))
        yield _Pipeline(
            name or "workflow", position_of(call), call.line, ".".join(call.context), links
        )
    flows = [of for of in module.classes if "Flow" in map(last_name, of.bases)]
    for flow in flows:
        links = list(_flow_links(resolver, flow))
        yield _Pipeline(flow.name, (module.path, -flow.line), flow.line, flow.name, links)
    for function in module.functions:
        owner = function.owner
        # Without an input it is a demonstration, which no case can be given to.
        takes_input = function.parameters and not function.is_constructor
        is_public = function.name and function.name[0] != "_" and not isinstance(owner, Function)
        measures = _MEASURES.search(f"{module.path}/{function.name}")
        if takes_input and is_public and owner not in flows and not measures:
            run = index.find_all(agents_run_by(resolver, function), module.path)
            # One that calls a model itself is listed as an agent.
            if not any((each.path, each.line) == (module.path, function.line) for each in run):
                anchor = f"{owner.name}.{function.name}" if owner else function.name
                links = list(in_sequence([agent.reference for agent in run]))
                name = owner.name if owner else function.name
                yield _Pipeline(name, (module.path, -function.line), function.line, anchor, links)


def _flow_links(resolver: Resolver, flow: Class) -> Iterator[FoundLink]:
    """A step listens to other steps, or to a label that a router returns."""
    methods = [each for each in flow.scope.module.functions if each.owner is flow]
    for method in methods:
        for mark in (each for each in method.decorators if last_name(each) in _FLOW_MARKS):
            if last_name(mark) == "start":
                yield FoundLink(LinkKind.RUNS, method.name)
            given = mark.arguments if isinstance(mark, CallExpression) else []
            # As in or_(first, second).
            given = [each for one in given for each in getattr(one, "arguments", [one])]
            heard = {*map(last_name, given), *resolver.strings(resolver.each(given))}
            for other in methods:
                if heard & {other.name, *resolver.strings(resolver.each(other.returns))}:
                    yield FoundLink(LinkKind.NEXT, method.name, other.name)
            yield from _run_in(method.name, agents_run_by(resolver, method))


def _workflow_links(resolver: Resolver, workflow: CallExpression) -> Iterator[FoundLink]:
    before: list[AgentReference | str] = []
    for call in resolver.calls_named(workflow.scope.module, _ADDS_STEPS):
        builders = resolver.values(Term(call.receiver))
        if not any(isinstance(each, Foreign) and each.origin is workflow for each in builders):
            continue
        given = items_in(resolver, resolver.each(call.arguments[:1]))
        parts: list[AgentReference | str] = []
        for step in [each.made_by for each in given if isinstance(each, Foreign) and each.made_by]:
            # As in createStep(agent).
            wrapped = [each for each in option(resolver, step, "0") if isinstance(each, Foreign)]
            if agents := agents_in(resolver, [*wrapped]):
                parts += agents
                continue
            parts.append(name := next(iter(resolver.strings(option(resolver, step, "id"))), "step"))
            for value in option(resolver, step, "execute"):
                if isinstance(value, Term) and isinstance(value.expr, Function):
                    yield from _run_in(name, agents_run_by(resolver, value.expr))
        for part in parts:
            yield from (FoundLink(LinkKind.NEXT, part, each) for each in before)
            yield from [] if before else [FoundLink(LinkKind.RUNS, part)]
        before = parts or before


def _run_in(step: str, agents: list[AgentReference]) -> list[FoundLink]:
    return [FoundLink(LinkKind.RUNS, agent, step) for agent in agents]
