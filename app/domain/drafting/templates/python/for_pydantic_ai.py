"""Runs an agent of Pydantic AI."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from .adapter import Adapter
from .conversation import CONVERSATION
from .inputs import as_text, is_chat, split_input
from .values import annotated_type, build, fields_of, updated

_KEPT = ("model", "model_settings", "output_type", "toolsets", "usage_limits", "instructions")


class PydanticAI(Adapter):
    """The adapter for Pydantic AI."""

    remembers = False
    _context_type: Any = None

    def run_methods(self) -> list[tuple[Any, str]]:
        """Return the methods by which a program runs an agent."""
        from pydantic_ai import Agent

        names = ("run", "run_sync", "run_stream", "run_stream_sync", "run_stream_events", "iter")
        return [(Agent, name) for name in names if hasattr(Agent, name)]

    def prepare(self, modules: list[ModuleType]) -> None:
        """Find the type of the dependencies that the project's tools take."""
        self._context_type = annotated_type(modules, "RunContext")

    async def run(self, agent: Any, case_input: Any, options: dict[str, Any]) -> Any:
        """Run the agent, with dependencies of the type that it expects."""
        kind = getattr(agent, "deps_type", None) or agent._deps_type
        if kind in (type(None), object):
            kind = self._context_type
        message, given = split_input(case_input, fields_of(kind))
        deps = updated(options["deps"], given) if "deps" in options else build(kind, "deps", given)
        kept = {key: options[key] for key in _KEPT if key in options}
        if "run" in CONVERSATION.kept:
            deps, kept["message_history"] = CONVERSATION.kept["run"]
            deps = updated(deps, given)
        elif is_chat(message := CONVERSATION.as_chat(message)):
            kept["message_history"] = _history(message[:-1])
            message = message[-1].get("content")
        result = await agent.run(as_text(message), deps=deps, **kept)
        CONVERSATION.kept["run"] = deps, result.all_messages()
        return result


def _history(messages: list[dict[str, Any]]) -> list[Any]:
    from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart

    return [
        ModelResponse([TextPart(as_text(each.get("content")))])
        if each["role"] == "assistant"
        else ModelRequest.user_text_prompt(as_text(each.get("content")))
        for each in messages
    ]
