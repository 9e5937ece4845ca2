"""Collects what the gateway sees during one run of a program, and adds it to the rollout."""

import threading
import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from app.conversations import FailureKind, ModelRequest, Role, ToolCall
from app.core.text import one_line, shorten
from app.domain.execution.rollouts import (
    BROKEN_MARK,
    Ending,
    HeldResult,
    ModelStep,
    Rollout,
)
from app.domain.tasks import Meter

T = TypeVar("T")

# Of a longer run, the first so many steps and the last one are kept. All are charged.
_MOST_STEPS = 300
# A program may answer as soon as it has read enough of a stream, before its usage has come.
_SETTLING_SECONDS = 5


@dataclass(frozen=True)
class RequestFailure:
    """Why a model request failed. `reason` completes "its model ..."."""

    kind: FailureKind
    reason: str
    started: float
    retry_after: float | None = None
    # Whether the provider is known to exist, so that waiting a minute may help.
    is_outage: bool = False


class Recording:
    """The model requests of one case, or of one command. Requests may come from several threads."""

    def __init__(self, meter: Meter, most_tool_rounds: int | None = None) -> None:
        self.meter = meter
        # Set once the program has gone on to another case.
        self.is_over = False
        self._most_tool_rounds, self._tool_rounds = most_tool_rounds, 0
        self._endless_loop: str | None = None
        # What must end or suspend the task: a limit, a question, or a provider's bill.
        self.stop: Exception | None = None
        self._steps: dict[int, ModelStep] = {}
        self._shared: dict[str, Any] = {}
        # By request, for as long as the same request has not succeeded since.
        self._failures: dict[Hashable, RequestFailure] = {}
        self._begun = self._in_flight = self._unpriced = 0
        self._has_reply = self._saw_mark = False
        self._paused_seconds = self._waited_seconds = 0.0
        self._change = threading.Condition()

    @contextmanager
    def request(self, body: bytes) -> Iterator[int]:
        """Count a request as in flight, and give the number of its step."""
        with self._change:
            self._saw_mark |= BROKEN_MARK.encode() in body
            self._in_flight += 1
            number = self._begun = self._begun + 1
        try:
            yield number
        finally:
            with self._change:
                self._in_flight -= 1
                self._change.notify_all()

    def admits(self, request: ModelRequest) -> bool:
        """Count a request that follows a tool's result, and return whether the run may go on."""
        with self._change:
            self._tool_rounds += any(each.role is Role.TOOL for each in request.messages[-1:])
            if (most := self._most_tool_rounds) and self._tool_rounds > most:
                self.end_loop(f"called tools over {most} times in one turn (`max_tool_rounds`)")
            return not (self._endless_loop or self.is_over)

    def end_loop(self, reason: str) -> None:
        """End the run as an endless loop. `reason` completes "its model ..."."""
        self._endless_loop = self._endless_loop or reason

    def fail(self, failure: RequestFailure) -> None:
        """Note a failure that no retry of the program's own makes good."""
        with self._change:
            self._failures[failure.reason] = failure

    def note_held(self, number: int, results: Sequence[tuple[ToolCall, HeldResult]]) -> None:
        """Add to a step the results of those of its calls that were held, given in order."""
        with self._change:
            if (step := self._steps.get(number)) and step.reply.message and results:
                left, held = list(results), []
                for call in step.reply.message.tool_calls:
                    is_next = bool(left) and left[0][0].name == call.name
                    held.append(left.pop(0)[1] if is_next else None)
                self._steps[number] = replace(step, held=tuple(held))

    def waited(self, seconds: float) -> None:
        """Note time spent waiting for room under the limit on cost, or for a simulated result."""
        with self._change:
            self._waited_seconds += seconds

    def add(
        self, number: int, step: ModelStep, failure: RequestFailure | None, *, is_shown: bool
    ) -> None:
        """Add a finished request. `is_shown` says whether it becomes a step of the rollout."""
        request = self._with_shared_parts(step.request)
        # An agent may retry on another model or provider, so only the conversation counts.
        key = tuple((each.role, each.text) for each in request.messages[-1:]) or step.url
        with self._change:
            self._unpriced += step.cost_usd is None
            if is_shown:
                if len(self._steps) > _MOST_STEPS:
                    del self._steps[max(self._steps)]
                self._steps[number] = replace(step, request=request)
            earlier = self._failures.pop(key, None)
            if failure:
                self._failures[key] = replace(failure, started=(earlier or failure).started)
                return
            self._has_reply |= is_shown
            if earlier and earlier.kind is FailureKind.OUTAGE:
                self._paused_seconds += max(time.monotonic() - step.seconds - earlier.started, 0)

    def finish(self) -> None:
        """Wait briefly for requests in flight, and raise what must stop the task."""
        with self._change:
            self._change.wait_for(lambda: not self._in_flight, _SETTLING_SECONDS)
            self._tool_rounds = 0
        if self.stop:
            raise self.stop

    def complete(self, rollout: Rollout) -> Rollout:
        """Return a program's own account of a case, with what the gateway saw of it."""
        with self._change:
            steps = [self._steps[number] for number in sorted(self._steps)]
            paused_ms = max(rollout.paused_ms, 1000 * (self._paused_seconds + self._waited_seconds))
            latency_ms = rollout.latency_ms
            if latency_ms is not None:
                latency_ms = round(max(latency_ms + rollout.paused_ms - paused_ms, 0), 3)
            is_priced = self._has_reply and not (self._unpriced or self._in_flight)
            cost_usd = (self.meter.cost_usd or 0.0) if is_priced else None
            mark = f"\nIts model was sent {BROKEN_MARK}." if self._saw_mark else ""
            rollout = replace(
                rollout,
                log=rollout.log + mark,
                latency_ms=latency_ms,
                paused_ms=paused_ms,
                # The program may know of more than passed here, such as a paid tool.
                cost_usd=_larger(rollout.cost_usd, cost_usd),
                tokens=_larger(rollout.tokens, self.meter.tokens),
                requests=len(steps),
                load_steps=lambda: steps,
            )
            return self._with_cause(rollout)

    def _with_cause(self, rollout: Rollout) -> Rollout:
        """Return the rollout as any failure of its model, however the agent reacted."""
        if self._endless_loop:
            error = f"was stopped in an endless loop: its model {self._endless_loop}"
            return replace(
                rollout, ending=Ending.ENDLESS, output=None, latency_ms=None, error=error
            )
        by_kind = {failure.kind: failure for failure in self._failures.values()}
        failure = by_kind.get(FailureKind.ACCESS) or by_kind.get(FailureKind.OUTAGE)
        if failure is None and rollout.ending is Ending.TIMED_OUT and self._waited_seconds > 1:
            reason = (
                "had to wait for a simulated result, or for other cases under the limit on cost"
            )
            failure = RequestFailure(FailureKind.OUTAGE, reason, 0)
        if failure:
            return replace(
                _failed(rollout, Ending.RETRYABLE, failure),
                retry_after=failure.retry_after,
                is_outage=failure.is_outage and failure.retry_after is None,
            )
        # Without one reply, an answer is the agent's apology, and its own error may hide the cause.
        failure = by_kind.get(FailureKind.NOT_FOUND) or by_kind.get(FailureKind.BAD_REQUEST)
        if failure and not self._has_reply and rollout.ending in (Ending.ANSWERED, Ending.ERROR):
            log = "\n".join(filter(None, [rollout.log, rollout.error]))
            return replace(_failed(rollout, Ending.ERROR, failure), log=log)
        return rollout

    def _with_shared_parts(self, request: ModelRequest) -> ModelRequest:
        """Return the request with the messages and tools that it repeats kept only once."""

        def shared(parts: tuple[T, ...]) -> tuple[T, ...]:
            return tuple(self._shared.setdefault(repr(part), part) for part in parts)

        if len(self._steps) > _MOST_STEPS:
            return request
        return replace(request, messages=shared(request.messages), tools=shared(request.tools))


def _failed(rollout: Rollout, ending: Ending, failure: RequestFailure) -> Rollout:
    error = f"got no answer from its model, which {shorten(one_line(failure.reason), 600)}"
    return replace(rollout, ending=ending, output=None, latency_ms=None, error=error)


def _larger(first: float | None, second: float | None) -> float | None:
    return max((each for each in (first, second) if each is not None), default=None)
