"""A task's own requests to models. They are charged and recorded, so a resume repeats none."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

from app.conversations import ToolDefinition
from app.core.model_names import ModelName, ModelProvider
from app.core.retries import LONGEST_WAIT_SECONDS, Backoff
from app.core.text import digest, mask as mask_values, storable
from app.domain.tasks.budget import Meter
from app.domain.tasks.models import CallKind
from app.domain.tasks.pricing import require_prices
from app.domain.tasks.run import Paid, TaskRun
from app.integrations.brains import (
    PROBE,
    PROBE_TOKENS,
    BrainReply,
    Busy,
    Message,
    ModelProfile,
    RequestBudget,
    RequestRefused,
    Unreachable,
    allowance,
)
from app.integrations.models import Models

_CALL_SECONDS = 300
# After so long without a reply, the task's progress names the model.
_OVERDUE_SECONDS, _PROBE_OVERDUE_SECONDS = 10, 3
# Rate limits are counted by the minute, so the pauses together outlast one.
_BACKOFF = Backoff((0.5, 2, 5, 10, 20, 30), jitter=0, server_may_shorten=True)
# A server that was never reached more likely has a wrong URL than an outage.
_PAUSES_WHEN_NEVER_REACHED = 3
# Time for the client to report a silent server, which is an outage and no failed proposal.
_GRACE_SECONDS = 2


class ToolsRefused(Exception):
    """The server did not take a request that offers tools."""


@dataclass(frozen=True)
class _Refusal:
    refusal: str


_RESPONSE = cast(type[BrainReply | _Refusal], BrainReply | _Refusal)


class MeteredBrain:
    """A task's brain. It masks credentials, keeps to the budget, and waits out outages."""

    def __init__(
        self, run: TaskRun, models: Models, model: ModelName, mask: Callable[[str], str]
    ) -> None:
        self.model = model
        # True until its server refuses a request with tools.
        self.takes_tools = True
        self._run = run
        self._models = models
        self._mask = mask
        self._asked: Counter[str] = Counter()
        self._counting = threading.Lock()

    @cached_property
    def profile(self) -> ModelProfile:
        """The model's sizes. They are kept, so that a resumed task writes the same prompts."""
        if self.model.provider is ModelProvider.OLLAMA:
            # It tells a model's context only once a call has loaded the model.
            self.check()
        step = f"profile of {digest(str(self.model))}"
        return self._run.step(step, lambda _: self._models.client(self.model).profile, ModelProfile)

    def check(self) -> None:
        """Load a local model, or make one tiny call to a hosted one. Raises if that fails."""
        self.load()
        check_models(self._run, self._models, [str(self.model)])

    def load(self) -> None:
        """Start a local model, which then lives as long as this thread."""
        if self.model.provider is ModelProvider.LOCAL:
            self._models.endpoint(self.model)

    def ask(
        self,
        prompt: str | Sequence[Message],
        *,
        repeat: int | None = None,
        max_tokens: int | None = None,
        tools: Sequence[ToolDefinition] = (),
        within: Meter | None = None,
    ) -> BrainReply:
        """Return the model's reply.

        The same prompt again is a new call, unless it comes with the same `repeat`. `within` is
        the meter of the agent's call that waits for this one.
        """
        given = [Message(role="user", content=prompt)] if isinstance(prompt, str) else prompt
        messages: list[Message] = [
            {**each, "content": self.masked(each["content"])} for each in given
        ]
        request = self._request(messages, max_tokens, tools)
        if repeat is None:
            with self._counting:
                self._asked[digest(request)] += 1
                repeat = self._asked[digest(request)]
        allowed = RequestBudget(0, None)
        # A resume must not load a local model only to read back what it said.
        if not self._run.has_call(CallKind.BRAIN, request, repeat):
            require_prices(self._run, self._models, [str(self.model)])
            endpoint, wanted = (
                self._models.endpoint(self.model),
                max_tokens or self.profile.reply_tokens,
            )
            left_usd = float("inf") if within else self._run.budget.usd_left
            allowed = allowance(endpoint, messages, wanted, left_usd, tools)
        pay = partial(self._pay, messages, tools, repeat, allowed)
        reply = self._run.call(
            CallKind.BRAIN, request, repeat, pay, allowed.worst_usd, _RESPONSE, within
        )
        if isinstance(reply, _Refusal):
            raise ToolsRefused(reply.refusal)
        return reply

    def masked(self, text: str) -> str:
        """Return a text as the model would get it, with credentials hidden."""
        return self._mask(mask_values(storable(text), self._models.keys))

    def _request(
        self, messages: list[Message], max_tokens: int | None, tools: Sequence[ToolDefinition]
    ) -> list[object]:
        """Return what identifies a call in the task's record."""
        return [str(self.model), messages, max_tokens, *(tool.name for tool in tools)]

    def _pay(
        self,
        messages: list[Message],
        tools: Sequence[ToolDefinition],
        seed: int,
        allowed: RequestBudget,
    ) -> Paid[BrainReply | _Refusal]:
        client = self._models.client(self.model)
        ask = partial(client.ask, messages, seed, max_tokens=allowed.max_tokens, tools=tools)
        try:
            with self._run.waits.on(f"the model {client.endpoint.title}", _OVERDUE_SECONDS):
                reply = _ask_through_outages(self._run, ask, _CALL_SECONDS, client.was_reached)
        except RequestRefused as refusal:
            if not tools:
                raise
            return Paid(_Refusal(str(refusal)), None if allowed.worst_usd is None else 0.0)
        return Paid(reply, reply.cost_usd, reply.tokens)


def open_brain(
    task: TaskRun, models: Models, name: str, mask: Callable[[str], str]
) -> MeteredBrain:
    """Return a task's brain. It connects, or starts a local model, when it is first asked."""
    return MeteredBrain(task, models, ModelName.parse(name), mask)


def check_models(task: TaskRun, models: Models, names: Iterable[str | None]) -> None:
    """Make one tiny call to each hosted model, once in a task, and charge it.

    Raises for a wrong URL, name or key. No call is made until every model has its settings.
    """
    parsed = [ModelName.parse(name) for name in dict.fromkeys(names) if name]
    hosted = {
        each: models.endpoint(each) for each in parsed if each.provider is not ModelProvider.LOCAL
    }
    for model, endpoint in hosted.items():
        worst_usd = allowance(endpoint, PROBE, PROBE_TOKENS, float("inf")).worst_usd
        task.call(CallKind.PROBE, str(model), 1, partial(_probe, task, models, model), worst_usd)
    # After the calls, since a misspelt model has no price either.
    require_prices(task, models, map(str, hosted))


def _ask_through_outages(
    task: TaskRun, ask: Callable[[float], BrainReply], seconds: float, was_reached: bool
) -> BrainReply:
    """Call `ask` with the seconds left, and again for over a minute while it raises Busy."""
    deadline = time.monotonic() + min(seconds, task.budget.seconds_left)
    tries, waited = 0, 0.0
    while True:
        try:
            return _while_held(task, partial(ask, max(deadline - time.monotonic(), 0.1)), deadline)
        except Busy as busy:
            tries += 1
            pause = _BACKOFF.seconds(tries, busy.wait_seconds)
            was_reached = was_reached or not isinstance(busy, Unreachable)
            if (
                waited >= sum(_BACKOFF.waits[: None if was_reached else _PAUSES_WHEN_NEVER_REACHED])
                or pause > LONGEST_WAIT_SECONDS
                or time.monotonic() + pause >= deadline
            ):
                raise
        task.pause(pause)
        # A server that keeps asking for no wait at all gets only the usual number of tries.
        waited += pause if pause >= 1 else _BACKOFF.seconds(tries)


def _probe(task: TaskRun, models: Models, model: ModelName) -> Paid[object]:
    client = models.client(model)
    with task.waits.on(f"the model {client.endpoint.title}", _PROBE_OVERDUE_SECONDS):
        reply = _while_held(task, client.probe, float("inf"))
    return Paid({}, reply.cost_usd, reply.tokens)


def _while_held(task: TaskRun, ask: Callable[[], BrainReply], deadline: float) -> BrainReply:
    """Wait for a reply while renewing the lease. A stopped task abandons the request."""
    task.lease.write()
    pool = ThreadPoolExecutor(1)
    reply = pool.submit(ask)
    pool.shutdown(wait=False)
    while not wait([reply], timeout=1).done:
        task.lease.write()
        task.budget.require_time()
        if time.monotonic() > deadline + _GRACE_SECONDS:
            return BrainReply(text="", cut_off=True)
    return reply.result()
