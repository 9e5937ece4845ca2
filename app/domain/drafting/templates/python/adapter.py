"""What a runner knows about a framework. This class serves those without one of their own."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from .conversation import CONVERSATION
from .functions import placed_input
from .inputs import as_text
from .values import fields_of


class Adapter:
    """Runs an agent by the first usual method that it has."""

    # Whether the agent object keeps its conversation, so that each case needs a new one.
    remembers = True

    def run_methods(self) -> list[tuple[Any, str]]:
        """Return the classes and methods by which a program runs an agent."""
        return []

    def intercepted(self, arguments: tuple[Any, ...]) -> Any:
        """Return the agent among the arguments of such a method."""
        return arguments[0]

    def prepare(self, modules: list[ModuleType]) -> None:
        """Learn from the project's modules, once they are loaded."""

    def run(self, agent: Any, case_input: Any, options: dict[str, Any]) -> Any:
        """Run the agent. `options` are the keywords with which the project's own code ran it."""
        if hasattr(agent, "signature"):
            names = list(agent.signature.input_fields)
            return dict(agent(**_by_name(names, CONVERSATION.as_transcript(case_input))))
        for name in ("run", "invoke", "chat", "step", "__call__"):
            if method := getattr(agent, name, None):
                if next(iter(fields_of(method)), None) == "task":
                    # smolagents forgets the earlier turns unless it is told otherwise.
                    goes_on = CONVERSATION.is_continued and "reset" in fields_of(method)
                    given = placed_input(method, as_text(case_input))
                    return method(**given, **({"reset": False} if goes_on else {}))
                return method(as_text(case_input))
        raise TypeError(f"Ratchet knows no way to run a {type(agent).__name__}.")


def _by_name(names: list[str], case_input: Any) -> dict[str, Any]:
    if isinstance(case_input, dict) and case_input.keys() == set(names):
        return case_input
    if len(names) != 1:
        raise TypeError(f"A case's input must be an object with the keys {', '.join(names)}.")
    return {names[0]: case_input}
