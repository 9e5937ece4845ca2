"""Scans a project: it joins what the code shows with what ratchet.toml declares."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from app.config import CONFIG_FILE, AgentConfig, read_config
from app.core.errors import InvalidInput
from app.core.text import storable
from app.scanner.codebase import Codebase
from app.scanner.detection.additions import with_later_additions
from app.scanner.detection.detector import Detector
from app.scanner.detection.pipelines import with_pipelines
from app.scanner.detection.teams import with_teams, yaml_agents
from app.scanner.found import FoundAgent, PromptSite, Scan, Skipped
from app.scanner.resolution.callers import possible_users
from app.scanner.systems import with_systems
from app.scanner.variables import imported_providers, provider_variables
from app.slots import Slot, SlotKind, full_text, split_address

# Up to here it costs little to report a syntax error in a file that shows no sign of an agent.
_SMALL_PROJECT_FILES = 200


def scan(folder: Path, name: str | None = None) -> Scan:
    """Return the agents in a folder. `name` is the project folder's, where this is a copy."""
    root = folder.resolve()
    declarations = read_config(root)
    codebase = Codebase(root, name or root.name)
    detector = Detector(codebase)
    resolver = detector.resolver
    detected = with_teams(resolver, with_later_additions(resolver, detector.agents()))
    detected += yaml_agents(resolver, detected)
    detected = with_systems(with_pipelines(resolver, detected))
    for path in codebase.sources if len(codebase.sources) <= _SMALL_PROJECT_FILES else []:
        codebase.module(path)
        codebase.release_memory()
    declared = []
    for declared_name, config in declarations.items():
        # One that another declaration names is not free to be matched by its script.
        free = [
            agent
            for agent in detected
            if agent.name == declared_name or agent.name not in declarations
        ]
        declared.append(_declare(codebase, declared_name, config, free))
    taken = {(agent.path, agent.line, agent.anchor) for agent in declared}
    undeclared = [
        agent for agent in detected if (agent.path, agent.line, agent.anchor) not in taken
    ]
    skipped = [Skipped(*entry) for entry in sorted(codebase.skipped.items())]
    imported = imported_providers(codebase)
    by_key = {agent.key: agent for agent in (*declared, *undeclared)}
    agents = []
    for agent in (*declared, *undeclared):
        keys = [node.agent for node in agent.system.nodes] if agent.system else []
        run = [agent, *(by_key[key] for key in keys if key in by_key)]
        names = (name for each in run for name in provider_variables(each, imported))
        agents.append(replace(agent, variables=list(dict.fromkeys(names))))
    teams = [agent for agent in agents if agent.members]
    return Scan([agent for agent in agents if not agent.members], skipped, teams)


def distinct_names(agents: Sequence[FoundAgent], taken: Collection[str] = ()) -> list[str]:
    """Return a unique name for each agent, adding part of its path or a number if needed."""
    paths_by_name = defaultdict(set)
    for agent in agents:
        paths_by_name[agent.name].add(agent.path)
    used, names = set(taken), []
    for agent in agents:
        others = paths_by_name[agent.name] - {agent.path}
        is_clear = agent.name not in taken and (agent.config or not others)
        stem = storable(agent.name if is_clear else f"{_tail(agent.path, others)}:{agent.name}")
        numbered = chain([stem], (f"{stem}~{number}" for number in count(2)))
        names.append(next(name for name in numbered if name not in used))
        used.add(names[-1])
    return names


def _tail(path: str, others: Collection[str]) -> str:
    parts = path.split("/")
    tails = ("/".join(parts[-depth:]) for depth in range(1, len(parts)))
    return next(
        (tail for tail in tails if not any(f"/{other}".endswith(f"/{tail}") for other in others)),
        path,
    )


def _declare(
    codebase: Codebase, name: str, config: AgentConfig, detected: list[FoundAgent]
) -> FoundAgent:
    """A declaration refines the detected agent of its name, its prompt or its script."""
    scripts = {word.strip("'\"").removeprefix("./") for word in (config.run or "").split()}
    table = FoundAgent(
        name,
        CONFIG_FILE,
        1,
        "declared",
        prompts=[_site(codebase, address) for address in dict.fromkeys(config.prompts)],
        model=config.model,
        tool_paths=_callable_paths(codebase, config),
        config=config,
    )
    started = codebase.paths & {*scripts, *table.tool_paths}

    def likeness(agent: FoundAgent) -> tuple[bool, ...]:
        # A runner starts at the entry, whichever of its system's slots are to be rewritten.
        is_run = agent.is_entry and agent.system is not None and not config.is_prompt_only
        return (
            # With or without the end of its path, as distinct_names shows it.
            f"/{agent.path}:{agent.name}".endswith(f"/{name}") or agent.name == name,
            any(site.slot in config.prompts for site in agent.prompts),
            is_run and any(_meant(named, agent.slots) for named in table.prompts),
            is_run and agent.path in scripts,
            agent.path in scripts,
            any(site.path in config.prompts for site in agent.prompts),
            any(_meant(named, agent.descriptions) for named in table.prompts),
            is_run and not config.prompts and _is_started_by(codebase, agent, started),
        )

    agent = max(detected, key=likeness, default=None)
    return replace(refined(agent, table), name=name) if agent and any(likeness(agent)) else table


def _is_started_by(codebase: Codebase, entry: FoundAgent, scripts: set[str]) -> bool:
    """Return whether one of these scripts names the entry's variable or function."""
    name = entry.anchor.partition(".")[0]
    users = possible_users(codebase, entry.path, name) if name and scripts else []
    return not scripts.isdisjoint([entry.path, *users])


def refined(agent: FoundAgent, table: FoundAgent) -> FoundAgent:
    """A detected agent, with what its table in ratchet.toml says.

    Where the table lists `prompts`, these are all of its slots.
    """
    is_alone = table.config and table.config.is_prompt_only and not table.config.replay
    known = agent.prompts if is_alone else agent.slots
    sites = [site for named in table.prompts for site in _meant(named, known) or [named]]
    agent = replace(
        agent,
        model=table.model or agent.model,
        tool_paths=sorted({*agent.tool_paths, *table.tool_paths}),
        config=table.config,
    )
    if not sites:
        return agent
    return replace(
        agent,
        prompts=[site for site in dict.fromkeys(sites) if not site.role.is_description],
        descriptions=[site for site in dict.fromkeys(sites) if site.role.is_description],
        member_slots=[],
    )


def _meant(named: PromptSite, known: list[PromptSite]) -> list[PromptSite]:
    """Return the detected slots that an entry of `prompts` means.

    It may be an address, a name with or without its file, an agent's name for its instructions, or
    a file that holds more than prompts.
    """
    path, selector = split_address(named.slot)
    by_address = [site for site in known if site.slot == named.slot]
    in_file = [site for site in known if site.path == path]
    if by_address or (named.opens and not selector):
        return by_address
    if named.opens:
        # A function's name is also the address of its whole docstring.
        return [site for site in in_file if site.role.is_description and site.role.name == selector]
    if in_file and not selector:
        return in_file
    name, among = (selector, in_file) if selector else (named.slot, known)
    return [site for site in among if site.role.name == name] or [
        site for site in among if site.role.agent == name and site.role.kind is SlotKind.INSTRUCTION
    ]


def _site(codebase: Codebase, address: str) -> PromptSite:
    path, _ = split_address(address)
    with suppress(InvalidInput):
        if path in codebase.paths:
            slot = Slot(address, codebase.read(path) or b"")
            return PromptSite(path, slot.line, address, written=full_text(slot.plain))
    return PromptSite(path, 1, address, opens=False)


def _callable_paths(codebase: Codebase, config: AgentConfig) -> list[str]:
    module = (config.callable or "").partition(":")[0].removesuffix(".py").replace(".", "/")
    files = (f"{root}{module}{end}" for root in ("", "src/") for end in (".py", "/__init__.py"))
    return [file for file in files if file in codebase.paths][:1]
