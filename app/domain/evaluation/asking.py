"""Gets an agent's answer to one case: reserved, recorded, and asked again after an outage."""

import json
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from app.core.database import Json
from app.core.encryption import decrypt, encrypt
from app.core.text import as_text, digest, mask, shorten, storable
from app.domain.evaluation.models import Case
from app.domain.evaluation.results import Result
from app.domain.execution.environment import Environment
from app.domain.execution.runner_pool import RunnerPool
from app.domain.execution.runners import Runner, Version
from app.domain.execution.throttle import TRIES, Throttle, retry_pause
from app.domain.tasks.models import CallKind
from app.domain.tasks.run import Paid, TaskRun
from app.integrations.runners.command import Ending

_KEPT_CHARACTERS = 4000
# The keys that decide what an agent answers. Another scorer can reuse its recorded answers.
_RUNNER_KEYS = ("run", "callable", "prompts", "setup", "copy", "env", "model", "timeout")


@dataclass(frozen=True)
class Question:
    version: Version
    case: Case
    # Which of the case's independent runs.
    run: int = 0


@dataclass(frozen=True)
class Unscored:
    result: Result
    # As the agent gave it: of any type, whole and unmasked.
    output: Any


class Asker:
    def __init__(self, task: TaskRun, environment: Environment, concurrency: int) -> None:
        self._task, self._environment = task, environment
        self.runners = RunnerPool(environment)
        self._throttle = Throttle(concurrency, task.pause)
        keys = [getattr(environment.config, key) for key in _RUNNER_KEYS]
        self._setting = digest([keys, environment.files, environment.agent.memory_digest])

    def has_asked(self, question: Question, second_try: bool = False) -> bool:
        return self._task.has_call(CallKind.AGENT, self._request(question), TRIES * second_try)

    def ask(self, question: Question, second_try: bool = False) -> Unscored:
        has_been_killed = second_try
        for tries_made in range(TRIES):
            recorded = self._attempt(question, TRIES * second_try + tries_made)
            ending = Ending(recorded["result"]["ending"])
            # A kill may have come from outside, as at a shutdown. A second is the agent's fault.
            if ending is not Ending.RETRYABLE and (ending is not Ending.KILLED or has_been_killed):
                break
            has_been_killed |= ending is Ending.KILLED
        sealed = recorded["sealed_output"]
        output = json.loads(decrypt(sealed)) if sealed else recorded["output"]
        result = Result(**{**recorded["result"], "ending": ending})
        if ending is Ending.ANSWERED:
            text = mask(as_text(output), self._environment.secrets)
            result = replace(result, output=self._kept(text), whole_outputs=(text,))
        return Unscored(result, output)

    def _request(self, question: Question) -> list[Any]:
        version = question.version
        return [
            self._setting,
            version.revision,
            version.prompt,
            str(question.case.id),
            question.run,
        ]

    def _attempt(self, question: Question, attempt: int) -> Json:
        request = self._request(question)
        if recorded := self._task.recorded_call(CallKind.AGENT, request, attempt):
            return recorded
        with self._throttle.turn(), self.runners.runner(question.version) as runner:
            pay, most_usd = (
                partial(self._pay, runner, question),
                runner.most_usd(question.case.input),
            )
            recorded = self._task.call(CallKind.AGENT, request, attempt, pay, most_usd)
            if recorded["result"]["ending"] != Ending.RETRYABLE:
                self._throttle.succeeded()
            else:
                tries_made = (attempt + 1) % TRIES
                self._throttle.refused(retry_pause(tries_made, recorded["retry_after"]))
        return recorded

    def _pay(self, runner: Runner, question: Question) -> Paid:
        case = question.case
        answer = runner.ask(f"case-{case.id.hex[:12]}", case.input, question.run)
        self._environment.require_open()
        latency_ms = None
        if answer.ending is Ending.ANSWERED and answer.seconds is not None:
            latency_ms = round(1000 * max(answer.seconds - answer.paused_seconds, 0), 3)
        result = {
            "ending": answer.ending,
            "score": None,
            "error": answer.error and self._kept(answer.error),
            "log": self._kept(answer.log),
            "latency_ms": latency_ms,
            "cost_usd": answer.cost_usd,
            "tokens": answer.tokens,
        }
        recorded = {"result": result, "retry_after": answer.retry_after}
        return Paid({**recorded, **self._stored(answer.output)}, answer.cost_usd, answer.tokens)

    def _stored(self, output: Any) -> Json:
        """Masking would change a score, so an output that holds a secret is encrypted instead."""
        text = json.dumps(output)
        secrets = [json.dumps(secret)[1:-1] for secret in self._environment.secrets]
        # Postgres has no NaN in its JSON.
        if mask(text, secrets) != text or "NaN" in text or "Infinity" in text:
            return {"output": None, "sealed_output": encrypt(text)}
        return {"output": output, "sealed_output": None}

    def _kept(self, text: str) -> str:
        return str(storable(shorten(mask(text, self._environment.secrets), _KEPT_CHARACTERS)))
