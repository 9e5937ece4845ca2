"""Runs a CrewAI crew. An agent runs with the crew that it belongs to."""

from __future__ import annotations

import re
from types import ModuleType
from typing import Any

from .adapter import Adapter
from .conversation import CONVERSATION
from .inputs import as_text, input_name

_VARIABLE = re.compile(r"\{([A-Za-z_][\w-]*)\}")


class CrewAI(Adapter):
    """The adapter for CrewAI."""

    def __init__(self) -> None:
        self._modules: list[ModuleType] = []

    def run_methods(self) -> list[tuple[Any, str]]:
        """Return the methods by which a program runs an agent."""
        from crewai import Crew

        return [(Crew, "kickoff"), (Crew, "kickoff_async")]

    def prepare(self, modules: list[ModuleType]) -> None:
        """Keep the project's modules, where an agent's crew is looked for."""
        self._modules = modules

    def run(self, agent: Any, case_input: Any, options: dict[str, Any]) -> Any:
        """Kick off the crew, with the case as its inputs. A crew has no history of its own."""
        case_input = CONVERSATION.as_transcript(case_input)
        crew = agent if hasattr(agent, "tasks") else self._crew_of(agent)
        if crew is None:
            return agent.kickoff(as_text(case_input))
        own = options.get("inputs") or options.get("input") or {}
        return crew.kickoff_async(inputs={**own, **_inputs(crew, case_input, own)})

    def _crew_of(self, agent: Any) -> Any:
        values = (each for module in self._modules for each in list(vars(module).values()))
        crews = (each for each in values if type(each).__name__ == "Crew")
        return next((each for each in crews if any(one is agent for one in each.agents)), None)


def _inputs(crew: Any, case_input: Any, own: dict[str, Any]) -> dict[str, Any]:
    """Return the case's values for the variables that the texts of the tasks and agents name."""
    texts = [text for task in crew.tasks for text in (task.description, task.expected_output)]
    texts += [text for each in crew.agents for text in (each.role, each.goal, each.backstory)]
    names = list(dict.fromkeys(_VARIABLE.findall(" ".join(texts))))
    # A script that read the case has written it into its tasks.
    if not names and any(as_text(case_input) in task.description for task in crew.tasks):
        return {}
    if not names:
        raise TypeError("No task of the crew names an input, such as {topic}.")
    if isinstance(case_input, dict) and case_input.keys() & set(names):
        return case_input
    name = input_name(names) or names[0]
    if missing := [each for each in names if each != name and each not in own]:
        raise TypeError(
            f"The crew also needs {', '.join(missing)}. Give each case an object as its input, "
            f"with the keys {', '.join(names)}."
        )
    return {name: as_text(case_input)}
