"""Runs an agent of the OpenAI Agents SDK."""

from __future__ import annotations

import typing
from types import ModuleType
from typing import Any

from .adapter import Adapter
from .conversation import CONVERSATION
from .inputs import as_messages, as_text, is_chat, split_input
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
        """Run the agent, with a context of the type that it expects.

        A later turn goes to the agent that had the last word, with the same context.
        """
        import agents

        declared = typing.get_args(getattr(agent, "__orig_class__", None))
        kind = declared[0] if declared and declared[0] is not Any else self._context_type
        message, given = split_input(case_input, fields_of(kind))
        kept = {key: options[key] for key in ("max_turns", "run_config", "hooks") if key in options}
        if "run" in CONVERSATION.kept:
            agent, context, items = CONVERSATION.kept["run"]
            context, message = updated(context, given), [*items, *as_messages(message)]
        else:
            agent, message = agent or options["starting_agent"], CONVERSATION.as_chat(message)
            message = message if is_chat(message) else as_text(message)
            has_own = "context" in options
            context = (
                updated(options["context"], given) if has_own else build(kind, "context", given)
            )
        try:
            result = await agents.Runner.run(agent, message, context=context, **kept)
        except (
            agents.InputGuardrailTripwireTriggered,
            agents.OutputGuardrailTripwireTriggered,
        ) as refusal:
            # A refusal is the application's answer, and no crash.
            answer = f"Refused by the guardrail {refusal.guardrail_result.guardrail.get_name()}."
            items = message if isinstance(message, list) else as_messages(message)
            items = [*items, {"role": "assistant", "content": answer}]
            CONVERSATION.kept["run"] = agent, context, items
            return answer
        CONVERSATION.kept["run"] = result.last_agent, context, result.to_input_list()
        return result
