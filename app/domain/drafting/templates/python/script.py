"""Starts the project's own script for each case, and gives it the case's input."""

from __future__ import annotations

import asyncio
import builtins
import inspect
import io
import queue
import runpy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, redirect_stdout
from typing import Any
from unittest.mock import patch

from .adapter import Adapter
from .conversation import CONVERSATION
from .inputs import as_text
from .outputs import plain
from .project import LOOP, finished, is_in_project


class Stop(BaseException):
    """Ends the script. It is no Exception, so that the script's handlers let it pass."""


class Script:
    """The script runs until it runs an agent, which then gets the case in place of its input.

    So the agent has the dependencies that the script built. A script without a known framework
    gets the case from input() or as its argument, and what it prints next is the answer.
    """

    def __init__(
        self, module: str, function: str | None, agent: str, takes_argument: bool, adapter: Adapter
    ) -> None:
        self.module, self.function, self.agent = module, function, agent
        self.takes_argument, self.adapter = takes_argument, adapter
        self._methods = adapter.run_methods()
        # Set while the script runs in a thread, where it waits in input() for the next turn.
        self._turns: queue.Queue[Any] | None = None
        self._replies: queue.Queue[Any] = queue.Queue()

    def answer(self, case_input: Any, session: str | None = None, history: Any = None) -> Any:
        """Run the script for one case, or one turn of it, and return the agent's output."""
        CONVERSATION.begin_turn(session, history)
        if not (CONVERSATION.has_turns and self._waits_for_input()):
            return self._run_script(case_input)
        if self._turns is None:
            self._turns = queue.Queue()
            threading.Thread(target=self._converse, args=[case_input], daemon=True).start()
        else:
            self._turns.put(case_input)
        if isinstance(reply := self._replies.get(), Exception):
            raise reply
        return reply

    def _waits_for_input(self) -> bool:
        return not (self._methods or self.takes_argument)

    def _converse(self, first_input: Any) -> None:
        try:
            reply = self._run_script(first_input)
        except Exception as error:
            reply = error
        self._turns = None
        self._replies.put(reply)

    def _run_script(self, case_input: Any) -> Any:
        self._input, self._is_given = case_input, self.takes_argument
        self._printed = io.StringIO()
        self._outcome: list[Any] = []
        argv = [self.module, *([as_text(case_input)] if self.takes_argument else [])]
        with ExitStack() as stack, ExitStack() as self._interception:
            stack.callback(lambda: sys.stderr.write(self._printed.getvalue()))
            stack.enter_context(redirect_stdout(self._printed))
            stack.enter_context(patch.object(sys, "argv", argv))
            stack.enter_context(patch.object(builtins, "input", self._typed))
            for owner, name in self._methods:
                replacement = self._replacement(getattr(owner, name))
                self._interception.enter_context(patch.object(owner, name, replacement))
            self._start()
        if self._outcome and isinstance(self._outcome[0], Exception):
            raise self._outcome[0]
        if self._outcome:
            return plain(self._outcome[0])
        if self._methods or not self._is_given or not self._printed.getvalue().strip():
            raise TypeError(f"{self.module} ended before it had given the case to an agent.")
        return self._printed.getvalue().strip()

    def _start(self) -> None:
        try:
            name = self.module if self.function else "__main__"
            variables = runpy.run_module(self.module, run_name=name, alter_sys=True)
            if self.function:
                finished(variables[self.function]())
        except SystemExit as ending:
            if ending.code and not self._outcome:
                raise RuntimeError(f"{self.module} exited with {ending.code}.") from None
        except BaseException as error:
            # A task group wraps what ends it, and a script's cleanup may fail.
            if not isinstance(error, Stop) and not self._outcome:
                raise

    def _typed(self, prompt: str = "") -> str:
        if self._is_given:
            if self._turns is None:
                raise Stop
            self._replies.put(self._printed.getvalue().strip())
            self._input = self._turns.get()
        self._is_given = True
        self._printed.seek(0)
        self._printed.truncate()
        return as_text(self._input)

    def _replacement(self, method: Any) -> Any:
        async def awaited(*arguments: Any, **options: Any) -> Any:
            await self._finish(self._chosen(arguments), _by_keyword(arguments, options))

        def called_plainly(*arguments: Any, **options: Any) -> Any:
            agent, options = self._chosen(arguments), _by_keyword(arguments, options)
            if not LOOP.is_running():
                self._end(lambda: finished(self._run(agent, options)))
            return Stream(lambda: self._finish(agent, options))

        def blocking(*arguments: Any, **options: Any) -> Any:
            stream = called_plainly(*arguments, **options)
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.new_event_loop().run_until_complete, stream.finish()).result()

        if inspect.iscoroutinefunction(method):
            return awaited
        is_async = method.__name__ in ("astream", "astream_events", "iter", "run_async")
        return called_plainly if is_async or "run_stream" in method.__name__ else blocking

    def _chosen(self, arguments: tuple[Any, ...]) -> Any:
        """Return the agent that is measured, where the script holds it, or else the one it runs."""
        self._interception.close()
        running = self.adapter.intercepted(arguments)
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            if is_in_project(frame.f_globals) and frame.f_globals is not globals():
                named = {**frame.f_globals, **frame.f_locals}.get(self.agent)
                if type(named) is type(running):
                    return named
        return running

    def _run(self, agent: Any, options: dict[str, Any]) -> Any:
        """A script that read the case may have put its own words around it."""
        own = options.get("input")
        is_wrapped = self._is_given and isinstance(own, str) and as_text(self._input) in own
        return self.adapter.run(agent, own if is_wrapped else self._input, options)

    async def _finish(self, agent: Any, options: dict[str, Any]) -> None:
        try:
            output = self._run(agent, options)
            output = await output if inspect.isawaitable(output) else output
        except Exception as error:
            output = error
        self._end(lambda: output)

    def _end(self, run: Any) -> None:
        try:
            self._outcome.append(run())
        except Exception as error:
            self._outcome.append(error)
        raise Stop


def _by_keyword(arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
    """After the agent, each framework takes the input, and LangGraph then its config."""
    return {**dict(zip(("input", "config"), arguments[1:])), **options}


class Stream:
    """Stands for a streamed run. The case runs as soon as the script reads it."""

    def __init__(self, finish: Any) -> None:
        self.finish = finish

    def stream_events(self) -> Stream:
        """Return this object, which also stands for the run's events."""
        return self

    def __aiter__(self) -> Stream:
        return self

    async def __anext__(self) -> None:
        await self.finish()

    __aenter__ = __anext__

    async def __aexit__(self, *_: Any) -> None:
        pass

    async def aclose(self) -> None:
        """Do nothing, since nothing is open."""
