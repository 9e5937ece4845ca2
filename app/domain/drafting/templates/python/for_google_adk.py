"""Runs an agent of Google's ADK, in a new session."""

from __future__ import annotations

import inspect
from typing import Any

from .adapter import Adapter
from .inputs import as_text, split_input


class GoogleADK(Adapter):
    remembers = False

    def run_methods(self) -> list[tuple[Any, str]]:
        from google.adk.runners import Runner

        return [(Runner, "run"), (Runner, "run_async")]

    def intercepted(self, arguments: tuple[Any, ...]) -> Any:
        return arguments[0].agent

    async def run(self, agent: Any, case_input: Any, options: dict[str, Any]) -> Any:
        from google.adk.runners import InMemoryRunner
        from google.genai.types import Content, Part

        message, given = split_input(case_input, ["state"])
        runner = InMemoryRunner(agent=agent, app_name="app")
        session = runner.session_service.create_session(
            app_name="app", user_id="user", state=given.get("state")
        )
        session = await session if inspect.isawaitable(session) else session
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
