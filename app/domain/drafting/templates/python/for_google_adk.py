"""Runs an agent of Google's ADK, in a session for each case."""

from __future__ import annotations

import copy
import inspect
from typing import Any

from .adapter import Adapter
from .conversation import CONVERSATION
from .inputs import as_text, split_input


class GoogleADK(Adapter):
    """The adapter for Google's ADK."""

    remembers = False
    # The runner that the project's script made.
    _own: Any = None

    def run_methods(self) -> list[tuple[Any, str]]:
        """Return the methods by which a program runs an agent."""
        from google.adk.runners import Runner

        return [(Runner, "run"), (Runner, "run_async")]

    def intercepted(self, arguments: tuple[Any, ...]) -> Any:
        """Return the agent of an intercepted run."""
        self._own = arguments[0]
        return self._own.agent

    async def run(self, agent: Any, case_input: Any, options: dict[str, Any]) -> Any:
        """Run the agent in the case's session, and return its last text."""
        from google.adk.runners import InMemoryRunner
        from google.genai.types import Content, Part

        message, given = split_input(case_input, ["state"])
        if "session" not in CONVERSATION.kept:
            state = {**await self._own_state(options), **(given.get("state") or {})}
            runner = InMemoryRunner(agent=agent, app_name="app")
            made = runner.session_service.create_session(
                app_name="app", user_id="user", state=state
            )
            CONVERSATION.kept["session"] = runner, await _awaited(made)
            message = CONVERSATION.as_transcript(message)
        runner, session = CONVERSATION.kept["session"]
        content = Content(role="user", parts=[Part(text=as_text(message))])
        answer = None
        events = runner.run_async(user_id="user", session_id=session.id, new_message=content)
        async for event in events:
            if event.error_code and not event.content:
                raise RuntimeError(f"{event.error_code}: {event.error_message}")
            parts = (event.content.parts or []) if event.content and not event.partial else []
            answer = (
                "".join(part.text for part in parts if part.text and not part.thought) or answer
            )
        return answer or ""

    async def _own_state(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the state of the session in which the project's script would have run."""
        if self._own is None:
            return {}
        ids = {name: options[name] for name in ("user_id", "session_id")}
        sessions = self._own.session_service
        session = await _awaited(sessions.get_session(app_name=self._own.app_name, **ids))
        return copy.deepcopy(session.state) if session else {}


async def _awaited(value: Any) -> Any:
    """Before version 1 of the ADK, sessions were not asynchronous."""
    return await value if inspect.isawaitable(value) else value
