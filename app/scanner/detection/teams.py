"""Finds CrewAI's crews, tasks and agents.yaml, and the workflow agents of Google's ADK."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from app.scanner.detection.links import in_sequence
from app.scanner.detection.references import agents_in, position_of
from app.scanner.detection.tools import description_sites
from app.scanner.found import FoundAgent, FoundLink, Position, PromptSite, unique_names
from app.scanner.graph import LinkKind
from app.scanner.prompts import prompts_in
from app.scanner.resolution.documents import Documents
from app.scanner.resolution.options import option, options
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Document, Foreign, Term, Value
from app.slots import SlotKind, SlotRole, entries_of, join_keys, key_lines, split_address
from app.syntax import (
    CallExpression,
    Class,
    Items,
    MemberAccess,
    StringLiteral,
    import_name,
    last_name,
)

_WORKFLOWS = ("SequentialAgent", "ParallelAgent", "LoopAgent")
_SWARMS = ("create_swarm", "createSwarm")
_TASK_TEXTS = ("description", "expected_output")
_DEEPEST = 4
_AGENT_FILES = ("agents.yaml", "agents.yml")
_AGENT_KEYS = {"role", "goal", "backstory"}


@dataclass(frozen=True)
class _Task:
    name: str
    prompts: list[PromptSite]
    agents: list[FoundAgent]


def with_teams(resolver: Resolver, agents: list[FoundAgent]) -> list[FoundAgent]:
    """Return the agents, each with the texts of its tasks, and then the teams of two or more."""
    codebase, teams = resolver.codebase, []
    task_texts: dict[int, list[PromptSite]] = {}
    # What runs a team of one runs that agent.
    stands_for: dict[int, list[Position]] = {}
    for path in sorted(codebase.importers(["crewai", "adk", "swarm"])):
        module = codebase.module(path)
        resolver.begin_file()
        with codebase.skipping_on_error(path):
            for call in (
                resolver.calls_named(module, ["Crew", *_SWARMS, *_WORKFLOWS]) if module else []
            ):
                members, tasks = _parts(resolver, call, agents)
                for task in tasks:
                    for member in task.agents:
                        task_texts.setdefault(id(member), []).extend(task.prompts)
                if len(members) > 1:
                    teams.append(_team(resolver, call, members, tasks))
                elif members:
                    stands_for.setdefault(id(members[0]), []).append(position_of(call))
        codebase.release_memory()
    return [
        replace(
            each,
            prompts=list(dict.fromkeys(each.prompts + task_texts.get(id(each), []))),
            calls=each.calls + stands_for.get(id(each), []),
        )
        for each in agents
    ] + teams


def _parts(
    resolver: Resolver, call: CallExpression, agents: list[FoundAgent]
) -> tuple[list[FoundAgent], list[_Task]]:
    resolver.begin({})
    if _is_from(resolver, call, "google.adk"):
        return _members(resolver, option(resolver, Term(call), "sub_agents"), agents), []
    if last_name(call.callee) in _SWARMS:
        return _members(resolver, options(resolver, Term(call), ("0", "agents")), agents), []
    if not _is_from(resolver, call, "crewai"):
        return [], []
    members = _members(resolver, option(resolver, Term(call), "agents"), agents)
    tasks = list(_calls_in(resolver, option(resolver, Term(call), "tasks")))
    # @CrewBase collects the agents and tasks that the class's methods make.
    if owner := next((each for each in call.scope.owners() if isinstance(each, Class)), None):
        members = members or [
            each
            for each in agents
            if each.path == call.path and each.anchor.startswith(f"{owner.name}.")
        ]
        own = call.scope.module.calls_named(["Task"])
        tasks = tasks or [Term(each) for each in own if owner in each.scope.owners()]
    return members, [_task(resolver, each, members) for each in resolver.one_by_one(tasks)]


def _is_from(resolver: Resolver, call: CallExpression, package: str) -> bool:
    callees = resolver.values(Term(call.callee))
    return any(isinstance(each, Foreign) and each.name.startswith(package) for each in callees)


def _calls_in(resolver: Resolver, values: list[Value], depth: int = _DEEPEST) -> Iterator[Term]:
    """Yield the calls that made the items of a list. A workflow stands for its members."""
    for value in values if depth else []:
        match value:
            case Term(expr=Items(items=items), frame=frame):
                yield from _calls_in(resolver, resolver.each(items, frame), depth)
            case Foreign(made_by=Term(expr=CallExpression(callee=callee)) as made):
                yield from [] if last_name(callee) in _WORKFLOWS else [made]
                yield from _calls_in(resolver, option(resolver, made, "sub_agents"), depth - 1)


def _members(resolver: Resolver, values: list[Value], agents: list[FoundAgent]) -> list[FoundAgent]:
    calls = [
        term.expr for term in _calls_in(resolver, values) if isinstance(term.expr, CallExpression)
    ]
    places = dict.fromkeys((call.path, call.line) for call in calls)
    return [each for place in places for each in agents if (each.path, each.line) == place]


def _task(resolver: Resolver, task: Term, members: list[FoundAgent]) -> _Task:
    assert isinstance(task.expr, CallExpression)
    entries = [each for each in option(resolver, task, "config") if isinstance(each, Document)]
    match task.expr.keywords.get("config"):
        case MemberAccess(
            owner=MemberAccess(key="tasks_config"), key=StringLiteral(static=key)
        ) if not entries:
            default = resolver.documents.named("config/tasks.yaml", task.expr.path)
            entries = [Document(each.path, (key,)) for each in default]
    settings = [resolver.documents.value_at(entry) for entry in entries]
    settings = [each for each in settings if isinstance(each, dict)]
    named = [each.get("agent") for each in settings]
    given = _members(resolver, option(resolver, task, "agent"), members)
    by_name = [each for each in members if each.anchor.rpartition(".")[2] in named]
    agents = given or by_name or (members if len(members) == 1 else [])
    name, sites = next(reversed(task.expr.context), "task"), []
    for key in _TASK_TEXTS:
        stated = resolver.members(entries, key) if any(key in each for each in settings) else []
        label = name if key == "description" else f"{name}.{key}"
        role = SlotRole(SlotKind.TASK, label, agents[0].name if agents else None)
        sites += description_sites(resolver, [*option(resolver, task, key), *stated], role)
    labels = unique_names(site.role.name for site in sites)
    named_sites = [
        replace(site, role=replace(site.role, name=label))
        for site, label in zip(sites, labels, strict=True)
    ]
    return _Task(name, named_sites, agents)


def _team(
    resolver: Resolver, call: CallExpression, members: list[FoundAgent], tasks: list[_Task]
) -> FoundAgent:
    declared = resolver.strings(option(resolver, Term(call), "name"))
    around = [name for name in reversed(call.context) if name not in ("crew", "run", "main")]
    texts = [site for task in tasks for site in task.prompts]
    name = next(iter([*declared, *around]), import_name(call.path))
    team = team_of(members, name, position_of(call), call.line, ".".join(call.context))
    return replace(
        team,
        prompts=list(dict.fromkeys([*texts, *team.prompts])),
        links=list(_links(resolver, call, members, tasks)),
    )


def team_of(
    members: list[FoundAgent], name: str, position: Position, line: int, anchor: str
) -> FoundAgent:
    """Return a team with the prompts, tools and files of its members."""
    models = {member.model for member in members}
    return FoundAgent(
        name=name,
        path=position[0],
        line=line,
        framework=members[0].framework,
        anchor=anchor,
        prompts=list(dict.fromkeys(site for member in members for site in member.prompts)),
        model=models.pop() if len(models) == 1 else None,
        tools=list(dict.fromkeys(tool for member in members for tool in member.tools)),
        tool_paths=sorted({path for each in members for path in (each.path, *each.tool_paths)}),
        package=members[0].package,
        members=[member.name for member in members],
        calls=[position],
    )


def _links(
    resolver: Resolver, call: CallExpression, members: list[FoundAgent], tasks: list[_Task]
) -> Iterator[FoundLink]:
    resolver.begin({})
    if (name := last_name(call.callee)) in _WORKFLOWS:
        parts = agents_in(resolver, option(resolver, Term(call), "sub_agents"))
        if name == "ParallelAgent":
            yield from (FoundLink(LinkKind.RUNS, part) for part in parts)
        else:
            yield from in_sequence(parts + parts[:1] if name == "LoopAgent" else parts)
        return
    steps = unique_names(task.name for task in tasks)
    yield from in_sequence(steps)
    for step, task in zip(steps, tasks, strict=True):
        yield from (FoundLink(LinkKind.RUNS, each.reference, step) for each in task.agents)
    idle = [each for each in members if not any(each in task.agents for task in tasks)]
    managers = agents_in(resolver, option(resolver, Term(call), "manager_agent"))
    for agent in (*managers, *(each.reference for each in idle)):
        yield FoundLink(LinkKind.RUNS, agent)


def yaml_agents(resolver: Resolver, detected: list[FoundAgent]) -> Iterator[FoundAgent]:
    """Yield the agents in CrewAI's agents.yaml to which no detected code refers."""
    used = {split_address(site.slot) for agent in detected for site in agent.prompts}
    for path in sorted(
        path for name in _AGENT_FILES for path in resolver.codebase.by_name.get(name, [])
    ):
        with resolver.codebase.skipping_on_error(path):
            yield from _unused_entries(resolver.documents, path, used)


def _unused_entries(
    documents: Documents, path: str, used: set[tuple[str, str]]
) -> Iterator[FoundAgent]:
    unused = {
        name: entry
        for name, entry in entries_of(documents.data(path)).items()
        if entries_of(entry).keys() >= _AGENT_KEYS
        and not any((path, join_keys((name, key))) in used for key in _AGENT_KEYS)
    }
    lines = key_lines(documents.content(path), path) if unused else {}
    for name, entry in unused.items():
        prompts = [site for site, _ in prompts_in(documents, Document(path, (name,)), [])]
        model = entry.get("llm") if isinstance(entry.get("llm"), str) else None
        line = lines.get(name, 1)
        yield FoundAgent(name, path, line, "crewai", name, prompts, model, package="crewai")
