"""The ways to run one version of an agent on one case at a time."""

import shlex
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from app.core.errors import InvalidInput, Unavailable
from app.domain.execution.environment import Environment
from app.domain.execution.model_calls import CappedModel, tokens_of, usd_of
from app.domain.execution.prompt_filling import messages_for
from app.integrations.brains.reply import Busy
from app.integrations.runners import callable_host
from app.integrations.runners.command import Answer, CommandRunner, Ending, Habits
from app.integrations.runners.model_meter import ModelMeter, model_variables
from app.integrations.runners.usage import Usage
from app.scanner.config import CONFIG_FILE
from app.scanner.slots.address import split_address
from app.scanner.slots.prompt import Prompt
from app.scanner.slots.slot import Slot
from app.scanner.slots.template import Template

# A copy in the worktree, since Python puts a script's folder on the import path.
_HOST_FILE = ".ratchet_callable.py"


@dataclass(frozen=True)
class Version:
    revision: str
    # Served in place of the agent's own.
    prompt: str | None = None


class Runner(Protocol):
    def most_usd(self, case_input: Any) -> float | None:
        """The most that the case can cost, where that is known beforehand."""

    def ask(self, case_id: str, case_input: Any, seed: int) -> Answer: ...

    def kill(self) -> None:
        """From another thread than the one that is asking."""

    def close(self) -> None: ...


class ProgramRunner:
    """A command or a Python callable, in a worktree and a process of its own."""

    def __init__(self, environment: Environment, version: Version, habits: Habits) -> None:
        self._environment, config = environment, environment.config
        line, files = config.run or "", {}
        if config.callable:
            line = f"exec {environment.python} {_HOST_FILE} {shlex.quote(config.callable)}"
            files[_HOST_FILE] = Path(callable_host.__file__).read_bytes()
        with ExitStack() as opened:
            folder = opened.enter_context(environment.worktree(version.revision, files))
            self._command = environment.command(line, folder, version.prompt)
            self._endpoint, self._meter = environment.endpoint, None
            if self._endpoint:
                self._meter = ModelMeter(self._endpoint, config.timeout, self._may_go_on)
                opened.enter_context(closing(self._meter))
                variables = {**self._command.variables, **model_variables(self._meter.endpoint)}
                self._command = replace(self._command, variables=variables)
            self._process = CommandRunner(environment.processes, config.timeout, habits)
            opened.callback(self._process.stop)
            self._opened = opened.pop_all()

    def most_usd(self, case_input: Any) -> None:
        return None

    def ask(self, case_id: str, case_input: Any, seed: int) -> Answer:
        if self._meter:
            self._meter.begin()
        answer = self._process.ask(self._command, case_id, case_input)
        if self._meter:
            answer = self._meter.complete(answer)
        if answer.tokens is None:
            answer = replace(answer, tokens=tokens_of(answer.usage))
        if answer.cost_usd is None:
            cost = usd_of(answer.usage, self._environment.models, self._endpoint)
            answer = replace(answer, cost_usd=cost)
        return answer

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self._opened.close()

    def _may_go_on(self, calls: Sequence[Usage]) -> bool:
        environment = self._environment
        spent = sum(usd_of([call], environment.models, self._endpoint) or 0 for call in calls)
        return not spent or spent < environment.usd_a_case()


class PromptRunner:
    """Sends the prompt to the model. None of the application runs."""

    def __init__(self, environment: Environment, version: Version, model: CappedModel) -> None:
        self._model, self._timeout = model, environment.config.timeout
        self._prompts: list[tuple[Prompt, Template]] = []
        with environment.source.worktree(version.revision, environment.case_files) as folder:
            for address in environment.config.prompts:
                slot = Slot(address, (folder / split_address(address)[0]).read_bytes())
                self._prompts.append((slot.plain, slot.template))
        registered = None if self._prompts else environment.agent.prompt
        if text := version.prompt or registered:
            self._prompts[:1] = [(text, Template(text))]
        if not self._prompts:
            raise InvalidInput(f"A prompt-only agent needs `prompts` in {CONFIG_FILE}.")
        model.connect()

    def most_usd(self, case_input: Any) -> float | None:
        try:
            return self._model.most_usd(messages_for(self._prompts, case_input))
        except InvalidInput:
            return None

    def ask(self, case_id: str, case_input: Any, seed: int) -> Answer:
        started = time.monotonic()
        try:
            reply = self._model.ask(messages_for(self._prompts, case_input), seed, self._timeout)
        except InvalidInput as error:
            return Answer(Ending.ERROR, error=f"cannot be asked: {error}")
        except Unavailable as error:
            if time.monotonic() - started >= self._timeout:
                return Answer(Ending.TIMED_OUT, error=f"gave no answer within {self._timeout:g} s")
            answer = Answer(Ending.RETRYABLE, error=f"got no answer. {error}")
            if isinstance(error, Busy):
                cost = self._model.refusal_usd()
                return replace(answer, retry_after=error.wait_seconds, cost_usd=cost)
            return answer
        return Answer(
            Ending.ANSWERED,
            reply.answer,
            log="The reply was cut off." if reply.cut_off else "",
            cost_usd=reply.cost_usd,
            tokens=reply.tokens,
            seconds=time.monotonic() - started,
        )

    def kill(self) -> None:
        """A request cannot be killed. It ends at its timeout."""

    def close(self) -> None:
        pass
