"""Joins what the code shows with what ratchet.toml declares."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from app.scanner.config import CONFIG_FILE, AgentConfig, read_config
from app.scanner.files import python_files
from app.scanner.found import FoundAgent, PromptSite, Scan, Skipped
from app.scanner.sdk_calls import find_sdk_agents


def scan(folder: Path) -> Scan:
    root = folder.resolve()
    declarations = read_config(root)
    detected: list[FoundAgent] = []
    skipped: list[Skipped] = []
    for file in python_files(root):
        for found in [file] if isinstance(file, Skipped) else find_sdk_agents(root, *file):
            if isinstance(found, Skipped):
                skipped.append(found)
            else:
                detected.append(found)
    declared = [_declare(name, config, detected) for name, config in declarations.items()]
    sites = {(agent.path, agent.line) for agent in declared}
    undeclared = [agent for agent in detected if (agent.path, agent.line) not in sites]
    names = Counter(agent.name for agent in (*declared, *undeclared))
    distinct = [
        agent if names[agent.name] == 1 else replace(agent, name=f"{agent.path}:{agent.name}")
        for agent in undeclared
    ]
    return Scan([*declared, *distinct], skipped)


def _declare(name: str, config: AgentConfig, detected: list[FoundAgent]) -> FoundAgent:
    """A declaration refines the detected agent of its name, its script or its prompt file."""
    scripts = {word.strip("'\"").removeprefix("./") for word in (config.run or "").split()}
    matches = (
        [agent for agent in detected if agent.name == name]
        or [agent for agent in detected if agent.path in scripts]
        or [
            agent
            for agent in detected
            if any(site.path in config.prompts for site in agent.prompts)
        ]
    )
    agent = matches[0] if matches else FoundAgent(name, CONFIG_FILE, 1, "declared")
    prompts = [PromptSite(path) for path in dict.fromkeys(config.prompts)] or agent.prompts
    return replace(
        agent, name=name, prompts=prompts, model=config.model or agent.model, config=config
    )
