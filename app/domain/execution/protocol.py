"""Asks an agent about one case at a time, in JSON lines.

One at a time for each process, because only then is each crash or timeout known to belong to
one case. Cases run side by side in processes of their own.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from app.conversations import (
    Usage,
    amount,
    arguments_of,
    count,
    decode_usage,
    object_at,
    objects,
    string,
)
from app.core.processes import Processes
from app.core.text import as_text
from app.domain.execution.rollouts import Ending, Rollout, ToolUse
from app.integrations.runners import Command, OutputCapReached, Pipes

_OUTPUT_CAP = 8 * 2**20
_FIRST_WAIT_SECONDS = 5.0
# SIGKILL and SIGTERM, as Python and as a shell report them.
_KILLED_CODES = (-9, -15, 137, 143)
_WAS_CLOSED = "answered only after its input was closed, so its conversation starts again"


# Gives the cost of a model's usage, or None.
Pricer = Callable[[str | None, Usage], float | None]


@dataclass
class InputHandling:
    """How an agent treats its input. All its processes share what one of them has shown.

    Some agents read all their input before they answer, and some exit after one answer. Both
    are noticed, and then get a process for each case.
    """

    # How long to wait for an answer before closing the agent's input. None: never close it.
    wait_seconds: float | None = None
    has_needed_closing: bool = False
    answers_once: bool = False
    # Whether each conversation needs a process of its own, as it does unless the agent says no.
    needs_new_process: bool = True

    @classmethod
    def unknown(cls, timeout: float) -> "InputHandling":
        """Return the starting assumption for an agent that has not run yet."""
        return cls(wait_seconds=min(_FIRST_WAIT_SECONDS, timeout / 3))


class CommandRunner:
    """An agent's process, which is kept for as long as it keeps answering."""

    def __init__(
        self,
        processes: Processes,
        timeout: float,
        handling: InputHandling | None = None,
        price: Pricer = lambda *_: None,
    ) -> None:
        self._processes = processes
        self._timeout, self._price = timeout, price
        self._pipes: Pipes | None = None
        # Whether the last line was a turn of a conversation.
        self._is_turn = False
        self._handling = handling or InputHandling.unknown(timeout)
        # Whether the last case's process exited before it had read anything.
        self.failed_to_start = False

    @property
    def pid(self) -> int | None:
        """The id of the process, while there is one."""
        return pipes.pid if (pipes := self._pipes) else None

    @property
    def has_taken_input(self) -> bool:
        """Whether there is a process that has started up and read from its input."""
        return pipes.has_taken_input if (pipes := self._pipes) else False

    def ask(self, command: Command, case_id: str, case_input: Any, **context: Any) -> Rollout:
        """Send a case to the process, starting one if needed, and return what came of it.

        `context` has the further keys of a conversation's line.
        """
        self._is_turn = bool(context)
        line = json.dumps({"id": case_id, "input": case_input, **context})
        reused = self._pipes is not None
        pipes = self._pipes = self._pipes or Pipes(command, self._processes, _OUTPUT_CAP)
        started = time.monotonic()
        try:
            pipes.send(line.encode() + b"\n")
            answer = self._await_answer(pipes, case_id, started)
        except OutputCapReached:
            answer = Rollout(Ending.FLOODED, error="printed over 8 MiB for one case", log=pipes.log)
        self.failed_to_start = answer.ending is Ending.EXITED and not pipes.has_taken_input
        if answer.ending in (Ending.EXITED, Ending.KILLED, Ending.TIMED_OUT, Ending.FLOODED):
            self.stop(grace_seconds=0)
            if pipes.exit_code == 0 and self._learns_from_clean_exit(pipes, reused):
                return replace(answer, ending=Ending.RETRYABLE)
        elif pipes.input_open:
            self._handling.wait_seconds = None
            if self._handling.answers_once:
                self.stop()
        else:
            # It may only be slow to start, so wait much longer once before deciding.
            longer = min(2 * (time.monotonic() - started), self._timeout * 0.6)
            self._handling.wait_seconds = (
                0
                if self._handling.has_needed_closing or not self._handling.wait_seconds
                else longer
            )
            was_known, self._handling.has_needed_closing = self._handling.has_needed_closing, True
            self.stop()
            if self._is_turn and not was_known:
                # What it remembered of the conversation has ended with its process.
                return replace(answer, ending=Ending.RETRYABLE, output=None, error=_WAS_CLOSED)
        return answer

    def begin_case(self, is_conversation: bool) -> None:
        """End the process if its state could pass into or out of a conversation."""
        if (is_conversation or self._is_turn) and self._handling.needs_new_process:
            self.stop()

    def stop(self, grace_seconds: float = 1) -> None:
        """End the process, if there is one."""
        if self._pipes:
            self._pipes.close(grace_seconds)
            self._pipes = None

    def kill(self) -> None:
        """Kill the process, from another thread than the one that is asking."""
        if pipes := self._pipes:
            pipes.kill()

    def _learns_from_clean_exit(self, pipes: Pipes, reused: bool) -> bool:
        """Return whether the exit came from how it reads input, and allow for that from now on."""
        if reused:
            self._handling.answers_once = True
            return True
        if not (pipes.input_open or pipes.has_printed or self._handling.has_needed_closing):
            # It quits at the end of its input, also while it is still working on a case.
            self._handling.wait_seconds = None
            return True
        return False

    def _await_answer(self, pipes: Pipes, case_id: str, started: float) -> Rollout:
        if (wait_seconds := self._handling.wait_seconds) is not None:
            if answer := self._read_answer(pipes, case_id, started + wait_seconds):
                return answer
            pipes.close_input()
        # An agent that waits for the end of its input gets its full time from then on.
        if answer := self._read_answer(pipes, case_id, time.monotonic() + self._timeout):
            return answer
        if pipes.exit_code is None:
            return Rollout(
                Ending.TIMED_OUT, error=f"gave no answer within {self._timeout:g} s", log=pipes.log
            )
        if pipes.exit_code in _KILLED_CODES:
            return Rollout(Ending.KILLED, error="was killed before it answered", log=pipes.log)
        error = f"exited with code {pipes.exit_code} without answering"
        return Rollout(Ending.EXITED, error=error, log=pipes.log)

    def _read_answer(self, pipes: Pipes, case_id: str, deadline: float) -> Rollout | None:
        while (line := pipes.read_line(deadline)) is not None:
            reply = _as_reply(line, case_id)
            if reply.get("error") or "output" in reply:
                if self._is_turn:
                    self._handling.needs_new_process = reply.get("new_process") is not False
                return _rollout_in(reply, pipes, self._price)
            if line:
                pipes.keep_in_log(line + b"\n")
        return None


def _as_reply(line: bytes, case_id: str) -> dict[str, Any]:
    if case_id.encode() not in line:
        return {}
    try:
        reply = json.loads(line.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return reply if isinstance(reply, dict) and reply.get("id") == case_id else {}


def _rollout_in(reply: dict[str, Any], pipes: Pipes, price: Pricer) -> Rollout:
    cost_usd, tokens = _totals(reply.get("usage") or [], price)
    stated_usd, stated_tokens = amount(reply.get("cost_usd")), count(reply.get("tokens"))
    paused_ms = 1000 * (amount(reply.get("paused_seconds")) or 0)
    rollout = Rollout(
        Ending.ANSWERED,
        output=reply.get("output"),
        log=pipes.log,
        latency_ms=round(max(1000 * pipes.seconds_at_work - paused_ms, 0), 3),
        paused_ms=paused_ms,
        cost_usd=cost_usd if stated_usd is None else stated_usd,
        tokens=tokens if stated_tokens is None else stated_tokens,
        retry_after=amount(reply.get("retry_after")),
        reported_calls=tuple(map(_reported_call, objects(reply.get("tool_calls")))),
    )
    if not reply.get("error"):
        return rollout
    ending = Ending.RETRYABLE if reply.get("retryable") is True else Ending.ERROR
    error = f"reported an error: {as_text(reply['error'])}"
    return replace(rollout, ending=ending, output=None, error=error, latency_ms=None)


def _reported_call(call: dict[str, Any]) -> ToolUse:
    """Read one of an answer's `tool_calls`, also in the form of OpenAI or LangChain."""
    named = object_at(call, "function") or call
    arguments = arguments_of(named.get("arguments", named.get("args")))
    error = call.get("error") or call.get("is_error") is True
    result = call.get("result", None if error is True else error or None)
    return ToolUse(
        string(named.get("name")),
        arguments,
        None if result is None else as_text(result),
        is_error=bool(error) or isinstance(arguments, str),
        step=None,
    )


def _totals(reported: Any, price: Pricer) -> tuple[float | None, int | None]:
    """Return the cost and tokens of the `usage` that an agent reports, if all of it is known."""
    calls = objects(reported if isinstance(reported, list) else [reported])
    usages = [(string(call.get("model")) or None, decode_usage(call)) for call in calls]
    known = [(model, usage) for model, usage in usages if usage]
    if not known or len(known) < len(calls):
        return None, None
    costs = [price(model, usage) for model, usage in known]
    total = None if None in costs else sum(filter(None, costs), 0.0)
    return total, sum(usage.tokens for _, usage in known)
