"""Drafts which of an agent's tools are held back, and checks the names that ratchet.toml lists."""

import difflib
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from uuid import UUID

from app.config import ALL_OTHER_TOOLS, CONFIG_FILE, DRAFTED_RUN, AgentConfig, Holding
from app.conversations import is_handoff, is_same_tool
from app.core.database import transaction
from app.core.errors import InvalidInput
from app.core.text import first_of
from app.domain.agents import Agent
from app.domain.drafting.draft import AgentSnapshot
from app.domain.drafting.tools import ToolSurvey, survey_tools
from app.domain.evaluation import tools_with_code
from app.domain.execution import DryRun, write_files
from app.domain.projects import ProjectSource
from app.scanner import Codebase
from app.syntax import language_of

_MOST_NAMES = 30
_DATA_FILES = (".yaml", ".yml", ".json")


def find_tools(
    source: ProjectSource,
    agent: AgentSnapshot,
    starts: Sequence[tuple[str, str]] = (),
    written: Mapping[str, str] | None = None,
) -> ToolSurvey:
    """Find the tools that a run can reach, from the agent's definition and its own runner.

    `starts` are further files, each with a name in it, and `written` those of a drafted runner.
    """
    declared, survey = agent.declared, ToolSurvey(agents=list(agent.members))
    starts = [(agent.path or "", agent.anchor), *_own_runner(source, declared), *starts]
    starts = [(path, anchor) for path, anchor in dict.fromkeys(starts) if language_of(path)]
    listed = {*declared.write_tools, *declared.live_tools} - {ALL_OTHER_TOOLS}
    if starts or listed:
        with source.worktree(source.base.revision) as folder:
            write_files(folder, written or {})
            codebase = Codebase(folder, source.name)
            for path, anchor in starts:
                survey.add(survey_tools(codebase, path, anchor))
            survey.unmentioned = _unmentioned(codebase, source.paths, listed - {*survey.writes})
    if not survey.writes:
        # Where only the scanner sees tools, as in a YAML file, their code is unknown.
        survey.writes, survey.is_incomplete = dict.fromkeys(agent.tools, True), bool(agent.tools)
    for name in survey.writes:
        survey.writes[name] &= not (is_handoff(name, survey.agents) or name in survey.outputs)
    return survey


def with_write_tools(config: AgentConfig, survey: ToolSurvey, is_drafted: bool) -> AgentConfig:
    """Return the config with its write tools. They are held if declared, or the runner drafted."""
    found = [name for name, writes in survey.writes.items() if writes and " " not in name]
    if config.holding is Holding.DECLARED:
        return replace(config, agent_names=survey.agents)
    if config.holding is Holding.NONE and not is_drafted:
        return replace(config, write_tools=found)
    others = [ALL_OTHER_TOOLS] if survey.is_incomplete else []
    names = list(dict.fromkeys([*found, *config.write_tools, *others]))
    reads = [name for name in (*survey.writes, *survey.agent_tools) if not survey.writes.get(name)]
    return replace(
        config,
        holding=Holding.ALL_BUT_READS,
        write_tools=names,
        read_tools=[name for name in dict.fromkeys(reads) if name not in names],
        output_tools=survey.outputs,
        agent_names=survey.agents,
    )


def with_held_tools(config: AgentConfig, source: ProjectSource, agent: Agent) -> AgentConfig:
    """Return the config for running scripts that the brain writes, as Fix does."""
    snapshot = AgentSnapshot.of(agent)
    survey = find_tools(source, snapshot)
    unknown_names_note(snapshot.declared, survey, ())
    return with_write_tools(config, survey, snapshot.declared.run == DRAFTED_RUN)


def with_later_writes(config: AgentConfig, source: ProjectSource, agent_id: UUID) -> AgentConfig:
    """Return a frozen config that also holds the tools which only read then, and may write now."""
    if not config.read_tools:
        return config
    with transaction() as session:
        agent = AgentSnapshot.of(Agent.get(session, agent_id))
    later = [name for name, writes in find_tools(source, agent).writes.items() if writes]
    changed = [name for name in config.read_tools if name in later]
    return replace(
        config,
        write_tools=[*config.write_tools, *changed],
        read_tools=[name for name in config.read_tools if name not in changed],
    )


def unknown_names_note(
    declared: AgentConfig, survey: ToolSurvey, offered: Collection[str]
) -> str | None:
    """Raise InvalidInput for a listed tool that the agent lacks, or give a note where in doubt."""
    known = [name for name in dict.fromkeys([*survey.writes, *offered]) if " " not in name]
    for key in ("write_tools", "live_tools"):
        for name in getattr(declared, key):
            if name in survey.unmentioned and not any(is_same_tool(it, name) for it in known):
                close = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
                problem = f"{CONFIG_FILE}: `{key}` names {name}"
                # An agent that shows no tools at all may report calls by any name.
                if (survey.is_incomplete or not known) and not close:
                    return f"{problem}, which is not in the agent's code. Check its spelling."
                hint = f"Its tools are: {first_of(known, _MOST_NAMES)}."
                hint = f"Did you mean {close[0]}?" if close else hint
                raise InvalidInput(f"{problem}, which is no tool of the agent. {hint}")
    return None


def has_nothing_to_hold(
    source: ProjectSource, declared: AgentConfig, held: Collection[str], run: DryRun
) -> bool:
    """Return whether the agent answers without a connection, and has no code for a held tool.

    Such an agent at most reports calls. Only in Python and Node does a dry run see each connection.
    """
    is_hooked = any(language_of(path) for path, _ in _own_runner(source, declared))
    return is_hooked and not run.was_stopped and not tools_with_code(source, held)


def _own_runner(source: ProjectSource, declared: AgentConfig) -> list[tuple[str, str]]:
    """Return the project's files that `run` or `callable` names."""
    words = [(declared.callable or "").partition(":")[0]]
    with suppress(ValueError):
        words += shlex.split(declared.run or "")
    named = (
        path
        for word in words
        for path in (str(PurePosixPath(word)), f"{word.replace('.', '/')}.py")
    )
    return [(path, "") for path in named if path in source.paths]


def _unmentioned(codebase: Codebase, paths: Collection[str], names: set[str]) -> list[str]:
    """Return the names that stand in none of the project's source and settings."""
    for path in paths:
        if names and (language_of(path) or path.endswith(_DATA_FILES)):
            text = (codebase.read(path) or b"").decode(errors="replace")
            names = {name for name in names if not re.search(rf"\b{re.escape(name)}\b", text)}
    return sorted(names)
