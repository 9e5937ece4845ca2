"""A brain whose calls are charged to a task and recorded, so that a resume repeats none."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict

from app.core.text import mask
from app.domain.tasks.models import CallKind
from app.domain.tasks.run import Paid, TaskRun
from app.integrations.brains.reply import Brain, Reply

_CALL_SECONDS = 300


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

        def perform() -> Paid:
            timeout = min(_CALL_SECONDS, self._run.budget.seconds_left)
            return Paid(asdict(self._connect().ask(prompt, self._asked[prompt], timeout)))

        return Reply(**self._run.call(CallKind.BRAIN, prompt, self._asked[prompt], perform))
