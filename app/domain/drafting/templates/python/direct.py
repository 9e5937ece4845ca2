"""Imports the agent's module, and gives each case to the agent or to a function that runs it."""

from __future__ import annotations

import importlib
import inspect
import io
import sys
from contextlib import redirect_stdout
from typing import Any

from .adapter import Adapter
from .conversation import CONVERSATION
from .functions import called, placed_turn
from .outputs import plain
from .project import finished, project_modules
from .values import Unbuilt


class Imported:
    """`names` lead from the module to the agent. A class or function on the way is called."""

    def __init__(self, module: str, names: list[str], adapter: Adapter) -> None:
        self.module, self.names, self.adapter = importlib.import_module(module), names, adapter
        adapter.prepare(project_modules(module))
        # A list of messages in a module, or in one of its objects, must not reach the next case.
        own = [each for each in vars(self.module).values() if type(each).__module__ == module]
        holders = [vars(self.module), *(getattr(each, "__dict__", {}) for each in own)]
        self._lists = [
            (holder, name, value, list(value))
            for holder in holders
            for name, value in holder.items()
            if type(value) is list
        ]

    def answer(self, case_input: Any, session: str | None = None, history: Any = None) -> Any:
        """Run one case, or one turn of it, and return the agent's output."""
        CONVERSATION.begin_turn(session, history)
        for holder, name, value, items in [] if CONVERSATION.is_continued else self._lists:
            holder[name], value[:] = value, items
        Unbuilt.uses.clear()
        output = self._run(case_input)
        if Unbuilt.uses:
            raise TypeError(Unbuilt.uses[0])
        return output

    def _run(self, case_input: Any) -> Any:
        raise NotImplementedError

    def _find(self) -> Any:
        found: Any = self.module
        for name in self.names:
            found = self._made(found) if inspect.isclass(found) else found
            if inspect.isroutine(found):
                break
            found = found if name == "__init__" else getattr(found, name)
        return found

    def _made(self, maker: Any) -> Any:
        return finished(called(maker, vars(self.module), {}))


class AgentObject(Imported):
    """An agent object, or what makes one, which its framework's adapter runs."""

    def _run(self, case_input: Any) -> Any:
        if "found" not in CONVERSATION.kept:
            CONVERSATION.kept["found"] = self._new_agent()
        return plain(self.adapter.run(CONVERSATION.kept["found"], case_input, {}))

    def _new_agent(self) -> Any:
        if self.adapter.remembers and len(self.names) == 1:
            importlib.reload(self.module)
        agent = self._find()
        agent = self._made(agent) if inspect.isroutine(agent) or inspect.isclass(agent) else agent
        return agent[0] if type(agent) is tuple else agent


class AgentFunction(Imported):
    """A function of the project that takes an input and runs the agent."""

    def _run(self, case_input: Any) -> Any:
        # A method keeps its object through a conversation.
        function = CONVERSATION.kept["found"] = CONVERSATION.kept.get("found") or self._find()
        printed = io.StringIO()
        try:
            with redirect_stdout(printed):
                given = placed_turn(function, case_input)
                output = plain(called(function, vars(self.module), given))
        finally:
            sys.stderr.write(printed.getvalue())
        if output is None and printed.getvalue().strip():
            return printed.getvalue().strip()
        if output is None or any(hasattr(output, name) for name in ("run", "invoke", "nodes")):
            raise TypeError(f"{function.__name__} returned {type(output).__name__}, and no answer.")
        return output
