"""Asks an agent about one case at a time, in JSON lines.

One at a time, because only then is each call reserved before it is made, and each crash or
timeout known to belong to one case.
"""

import json
import time
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from app.core.processes import Processes
from app.core.text import as_text
from app.integrations.runners.pipes import Command, OutputCapReached, Pipes

_OUTPUT_CAP = 8 * 2**20
_FIRST_PATIENCE = 5.0
# SIGKILL and SIGTERM, as Python and as a shell report them.
_KILLED_CODES = (-9, -15, 137, 143)


class Ending(StrEnum):
    ANSWERED = "answered"
    RETRYABLE = "retryable"
    ERROR = "error"
    EXITED = "exited"
    KILLED = "killed"
    TIMED_OUT = "timed_out"
    FLOODED = "flooded"


@dataclass(frozen=True)
class Answer:
    ending: Ending
    output: Any = None
    error: str | None = None
    log: str = ""
    cost_usd: float | None = None


class CommandRunner:
    """Keeps the agent's process for as long as it keeps answering.

    Some agents read all their input before they answer, and some exit after one answer. Both
    are noticed, and then get a process for each case.
    """

    def __init__(self, processes: Processes, timeout: float) -> None:
        self._processes = processes
        self._timeout = timeout
        self._pipes: Pipes | None = None
        # How long to wait for an answer before closing the agent's input. None: never close it.
        self._patience: float | None = min(_FIRST_PATIENCE, timeout / 3)
        self._has_needed_closing = False
        self._answers_once = False

    def ask(self, command: Command, case_id: str, case_input: Any) -> Answer:
        reused = self._pipes is not None
        pipes = self._pipes = self._pipes or Pipes(command, self._processes, _OUTPUT_CAP)
        started = time.monotonic()
        try:
            pipes.send(json.dumps({"id": case_id, "input": case_input}).encode() + b"\n")
            answer = self._await_answer(pipes, case_id, started)
        except OutputCapReached:
            answer = Answer(Ending.FLOODED, error="printed over 8 MiB for one case", log=pipes.log)
        if answer.ending in (Ending.EXITED, Ending.KILLED, Ending.TIMED_OUT, Ending.FLOODED):
            self.stop(grace_seconds=0)
            if pipes.exit_code == 0 and self._learns_from_clean_exit(pipes, reused):
                return replace(answer, ending=Ending.RETRYABLE)
        elif pipes.input_open:
            self._patience = None
            if self._answers_once:
                self.stop()
        else:
            # It may only be slow to start, so wait much longer once before deciding.
            longer = min(2 * (time.monotonic() - started), self._timeout * 0.6)
            self._patience = 0 if self._has_needed_closing or not self._patience else longer
            self._has_needed_closing = True
            self.stop()
        return answer

    def stop(self, grace_seconds: float = 1) -> None:
        if self._pipes:
            self._pipes.close(grace_seconds)
            self._pipes = None

    def _learns_from_clean_exit(self, pipes: Pipes, reused: bool) -> bool:
        """Whether it ended through a habit, which is now allowed for, and not over this case."""
        if reused:
            self._answers_once = True
            return True
        if not (pipes.input_open or pipes.has_printed or self._has_needed_closing):
            # It quits at the end of its input, also while it is still working on a case.
            self._patience = None
            return True
        return False

    def _await_answer(self, pipes: Pipes, case_id: str, started: float) -> Answer:
        if self._patience is not None:
            if answer := _read_answer(pipes, case_id, started + self._patience):
                return answer
            pipes.close_input()
        # An agent that waits for the end of its input gets its full time from then on.
        if answer := _read_answer(pipes, case_id, time.monotonic() + self._timeout):
            return answer
        if pipes.exit_code is None:
            return Answer(
                Ending.TIMED_OUT, error=f"gave no answer within {self._timeout:g} s", log=pipes.log
            )
        if pipes.exit_code in _KILLED_CODES:
            return Answer(Ending.KILLED, error="was killed before it answered", log=pipes.log)
        error = f"exited with code {pipes.exit_code} without answering"
        return Answer(Ending.EXITED, error=error, log=pipes.log)


def _read_answer(pipes: Pipes, case_id: str, deadline: float) -> Answer | None:
    while (line := pipes.read_line(deadline)) is not None:
        reply = _as_reply(line, case_id)
        if reply.get("error"):
            ending = Ending.RETRYABLE if reply.get("retryable") is True else Ending.ERROR
            error = f"reported an error: {as_text(reply['error'])}"
            return Answer(ending, error=error, log=pipes.log, cost_usd=_cost(reply))
        if "output" in reply:
            return Answer(Ending.ANSWERED, reply["output"], log=pipes.log, cost_usd=_cost(reply))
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


def _cost(reply: dict[str, Any]) -> float | None:
    cost = reply.get("cost_usd")
    if isinstance(cost, bool) or not isinstance(cost, int | float):
        return None
    return float(cost) if 0 <= cost < 1e12 else None
