"""A brain whose calls are charged to a task and recorded, so that a resume repeats none."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict

from app.core.text import mask
from app.domain.tasks.models import CallKind
from app.domain.tasks.run import Paid, TaskRun
from app.integrations.brains.reply import Brain, Busy, Reply

_CALL_SECONDS = 300
_RETRY_PAUSES = (0.5, 2, 5)


class MeteredBrain:
    def __init__(self, run: TaskRun, connect: Callable[[], Brain], secrets: list[str]) -> None:
        self._run = run
        self._connect = connect
        self._secrets = secrets
        self._asked: Counter[str] = Counter()

    def check(self) -> None:
        self._connect().check()

    def ask(self, prompt: str) -> Reply:
        prompt = mask(prompt, self._secrets)
        self._asked[prompt] += 1
        repeat = self._asked[prompt]
        return Reply(
            **self._run.call(CallKind.BRAIN, prompt, repeat, lambda: self._pay(prompt, repeat))
        )

    def _pay(self, prompt: str, seed: int) -> Paid:
        deadline = time.monotonic() + min(_CALL_SECONDS, self._run.budget.seconds_left)
        pauses = list(_RETRY_PAUSES)
        while True:
            try:
                return Paid(asdict(self._ask_while_held(prompt, seed, deadline)))
            except Busy:
                if not pauses or time.monotonic() + pauses[0] >= deadline:
                    raise
                time.sleep(pauses.pop(0))

    def _ask_while_held(self, prompt: str, seed: int, deadline: float) -> Reply:
        """A request cannot be killed like a subprocess, so a stopped task just leaves it behind."""
        brain = self._connect()
        self._run.lease.write()
        pool = ThreadPoolExecutor(1)
        reply = pool.submit(brain.ask, prompt, seed, max(deadline - time.monotonic(), 0.1))
        pool.shutdown(wait=False)
        while not wait([reply], timeout=1).done:
            self._run.lease.write()
            self._run.budget.require_time()
        return reply.result()
