"""Runs an agent of the OpenAI Agents SDK."""

from __future__ import annotations

import typing
from types import ModuleType
from typing import Any

from .adapter import Adapter
from .inputs import as_text, is_chat, split_input
from .values import annotated_type, build, fields_of, updated


class OpenAIAgents(Adapter):
    """The adapter for the OpenAI Agents SDK."""

    remembers = False
    _context_type: Any = None

    def run_methods(self) -> list[tuple[Any, str]]:
        """Return the methods by which a program runs an agent."""
        from agents import Runner

        return [(Runner, name) for name in ("run", "run_sync", "run_streamed")]

    def intercepted(self, arguments: tuple[Any, ...]) -> Any:
        """Return the agent of an intercepted run."""
        return arguments[0] if arguments else None

    def prepare(self, modules: list[ModuleType]) -> None:
        """Find the type of the context that the project's tools take."""
        self._context_type = annotated_type(modules, "RunContextWrapper|ToolContext")

    async def run(self, agent: Any, case_input: Any, options: dict[str, Any]) -> Any:
        """Run the agent, with a context of the type that it expects."""
        import agents

        declared = typing.get_args(getattr(agent, "__orig_class__", None))
        kind = declared[0] if declared and declared[0] is not Any else self._context_type
        message, given = split_input(case_input, fields_of(kind))
        kept = {key: options[key] for key in ("max_turns", "run_config", "hooks") if key in options}
        try:
            return await agents.Runner.run(
                agent or options["starting_agent"],
                message if is_chat(message) else as_text(message),
                context=updated(options["context"], given)
                if "context" in options
                else build(kind, "context", given),
                **kept,
            )
        except (
            agents.InputGuardrailTripwireTriggered,
            agents.OutputGuardrailTripwireTriggered,
        ) as refusal:
            # A refusal is the application's answer, and no crash.
            return f"Refused by the guardrail {refusal.guardrail_result.guardrail.get_name()}."
