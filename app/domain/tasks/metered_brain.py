"""A brain whose calls are charged to a task and recorded, so that a resume repeats none."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict
from functools import cached_property, partial

from app.core.model_names import ModelName, Provider
from app.core.text import digest, storable
from app.core.text import mask as mask_values
from app.domain.tasks.models import CallKind
from app.domain.tasks.run import Paid, TaskRun
from app.integrations.brains.allowance import Allowance, allowance
from app.integrations.brains.catalogue import connect
from app.integrations.brains.reply import Brain, Busy, Message, Reply
from app.integrations.models import Models
from app.integrations.providers.backoff import LONGEST_WAIT_SECONDS

_CALL_SECONDS = 300
# Time for the client to report a silent server, which is an outage and no failed proposal.
_GRACE_SECONDS = 2
_RETRY_PAUSES = (0.5, 2, 5)


class MeteredBrain:
    def __init__(
        self, run: TaskRun, models: Models, model: ModelName, mask: Callable[[str], str]
    ) -> None:
        self.model = model
        self._run = run
        self._models = models
        self._mask = mask
        self._asked: Counter[str] = Counter()
        self._counting = threading.Lock()

    @property
    def is_local(self) -> bool:
        return self.model.provider is Provider.LOCAL

    def check(self) -> None:
        self._client.check()

    def ask(
        self,
        prompt: str | Sequence[Message],
        *,
        repeat: int | None = None,
        max_tokens: int | None = None,
    ) -> Reply:
        """The same prompt again is a new call, unless it comes with the same `repeat`."""
        given = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        messages = [{**each, "content": self._masked(each["content"])} for each in given]
        request = [str(self.model), messages, max_tokens]
        if repeat is None:
            with self._counting:
                self._asked[digest(request)] += 1
                repeat = self._asked[digest(request)]
        allowed = Allowance(0, None)
        # A resume must not load a local model only to read back what it said.
        if not self._run.has_call(CallKind.BRAIN, request, repeat):
            endpoint = self._models.endpoint(self.model)
            allowed = allowance(endpoint, messages, max_tokens, self._run.budget.usd_left)
        pay = partial(self._pay, messages, repeat, allowed)
        return Reply(**self._run.call(CallKind.BRAIN, request, repeat, pay, allowed.worst_usd))

    @cached_property
    def _client(self) -> Brain:
        return connect(self._models.endpoint(self.model))

    def _masked(self, text: str) -> str:
        return self._mask(mask_values(storable(text), self._models.keys))

    def _pay(self, messages: list[Message], seed: int, allowed: Allowance) -> Paid:
        ask = partial(self._client.ask, messages, seed, max_tokens=allowed.max_tokens)
        reply = self._retrying(ask)
        cost = reply.cost_usd
        # A limit holds only if a reply that tells no usage keeps what was reserved for it.
        if cost is None and self._run.budget.limits.max_cost_usd is not None:
            cost = allowed.worst_usd
        return Paid(asdict(reply), cost, reply.tokens)

    def _retrying(self, ask: Callable[[float], Reply]) -> Reply:
        deadline = time.monotonic() + min(_CALL_SECONDS, self._run.budget.seconds_left)
        for usual_pause in _RETRY_PAUSES:
            try:
                return self._ask_while_held(ask, deadline)
            except Busy as busy:
                pause = usual_pause if busy.wait_seconds is None else busy.wait_seconds
                if pause > LONGEST_WAIT_SECONDS or time.monotonic() + pause >= deadline:
                    raise
            self._run.pause(pause)
        return self._ask_while_held(ask, deadline)

    def _ask_while_held(self, ask: Callable[[float], Reply], deadline: float) -> Reply:
        """A request cannot be killed like a subprocess, so a stopped task just leaves it behind."""
        self._run.lease.write()
        pool = ThreadPoolExecutor(1)
        reply = pool.submit(ask, max(deadline - time.monotonic(), 0.1))
        pool.shutdown(wait=False)
        while not wait([reply], timeout=1).done:
            self._run.lease.write()
            self._run.budget.require_time()
            if time.monotonic() > deadline + _GRACE_SECONDS:
                return Reply(text="", cut_off=True)
        return reply.result()


def open_brain(
    task: TaskRun, models: Models, name: str, mask: Callable[[str], str]
) -> MeteredBrain:
    """Connects, or starts a local model, only when it is first asked."""
    return MeteredBrain(task, models, ModelName.parse(name), mask)
