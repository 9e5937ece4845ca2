"""Requests that a task makes to a model: the first check of it, and waiting out an outage."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from app.core.model_names import ModelName, ModelProvider
from app.core.retries import LONGEST_WAIT_SECONDS, Backoff
from app.domain.tasks.models import CallKind
from app.domain.tasks.pricing import require_prices
from app.domain.tasks.run import Paid, TaskRun
from app.integrations.brains import PROBE, PROBE_TOKENS, BrainReply, Busy, Unreachable, allowance
from app.integrations.models import Models

# Rate limits are counted by the minute, so the pauses together outlast one.
_BACKOFF = Backoff((0.5, 2, 5, 10, 20, 30), jitter=0, server_may_shorten=True)
# A server that was never reached more likely has a wrong URL than an outage.
_PAUSES_WHEN_NEVER_REACHED = 3
# Time for the client to report a silent server, which is an outage and no failed proposal.
_GRACE_SECONDS = 2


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


def ask_through_outages(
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


def _probe(task: TaskRun, models: Models, model: ModelName) -> Paid:
    reply = _while_held(task, models.client(model).probe, float("inf"))
    return Paid({}, reply.cost_usd, reply.tokens)


def _while_held(task: TaskRun, ask: Callable[[], BrainReply], deadline: float) -> BrainReply:
    """A request cannot be killed like a subprocess, so a stopped task just leaves it behind."""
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
