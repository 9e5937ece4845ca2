"""Tells a handoff from a tool. A model asks for both in the same way."""

import re
from collections.abc import Iterable

_PREFIXES = ("transfer_to_", "transfer_back_to_", "handoff_to_")
# The handoffs of Google's ADK and of CrewAI, each with the argument that names the agent.
_BY_ARGUMENT = {
    "transfer_to_agent": "agent_name",
    "delegate_work_to_coworker": "coworker",
    "ask_question_to_coworker": "coworker",
}


def handoff_tool(agent: str) -> str:
    """Return the usual name of the tool that hands off to an agent."""
    return _PREFIXES[0] + re.sub(r"[^a-z0-9]", "_", agent.lower())


def is_handoff(tool: str, agents: Iterable[str]) -> bool:
    """Return whether a tool hands off to one of these agents.

    The name alone does not tell: `transfer_to_savings` may move money.
    """
    agents = list(agents)
    return (tool in _BY_ARGUMENT and len(agents) > 1) or handoff_target(tool, agents) is not None


def is_named_like_a_handoff(tool: str) -> bool:
    """Return whether a tool has a name that frameworks give their handoffs."""
    return tool in _BY_ARGUMENT or tool.startswith(_PREFIXES)


def handoff_target(tool: str, agents: Iterable[str], arguments: object = None) -> str | None:
    """Return the agent to which a call hands off, or None if it names none of these."""
    named = [tool.removeprefix(prefix) for prefix in _PREFIXES if tool.startswith(prefix)]
    if tool in _BY_ARGUMENT and isinstance(arguments, dict):
        named.insert(0, str(arguments.get(_BY_ARGUMENT[tool], "")))
    by_letters = {_letters(agent): agent for agent in agents}
    return next(
        (by_letters[key] for key in map(_letters, named) if key and key in by_letters), None
    )


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
