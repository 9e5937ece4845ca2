"""The ways to run one version of an agent on one case at a time."""

import shlex
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from app.config import CONFIG_FILE
from app.conversations import ChatMessage, ModelReply, Role, Usage, WireFormat, decode_request
from app.core.errors import InvalidInput, Unavailable
from app.core.text import digest
from app.domain.execution.environment import Environment
from app.domain.execution.model_calls import CappedModel
from app.domain.execution.prompt_filling import messages_for
from app.domain.execution.protocol import CommandRunner, Habits
from app.domain.execution.rollouts import Ending, Rollout
from app.domain.execution.steps import ModelStep
from app.integrations.brains import Busy, Unreachable
from app.integrations.runners import callable_host
from app.slots import Prompt, Slot, Template, split_address

# A copy in the worktree, since Python puts a script's folder on the import path.
_HOST_FILE = ".ratchet_callable.py"


@dataclass(frozen=True)
class Version:
    revision: str
    # Served in place of the agent's own.
    prompt: str | None = None

    @property
    def name(self) -> str:
        return self.revision if self.prompt is None else f"prompt {digest(self.prompt)}"


class Runner(Protocol):
    def most_usd(self, case_input: Any) -> float | None:
        """The most that the case can cost, where that is known beforehand."""

    def ask(self, case_id: str, case_input: Any, seed: int) -> Rollout: ...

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
            command = environment.command(line, folder, version.prompt)
            self._channel = opened.enter_context(environment.connect(command))
            self._process = CommandRunner(
                environment.processes, config.timeout, habits, self._reported_cost
            )
            opened.callback(self._process.stop)
            self._opened = opened.pop_all()

    def most_usd(self, case_input: Any) -> None:
        return None

    def ask(self, case_id: str, case_input: Any, seed: int) -> Rollout:
        recording = self._channel.record()
        rollout = self._process.ask(self._channel.command, case_id, case_input)
        recording.finish()
        return recording.complete(rollout)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self._opened.close()

    def _reported_cost(self, model: str | None, usage: Usage) -> float | None:
        served = self._environment.endpoint
        if served and (served.local or model in (None, served.model)):
            return served.cost(usage)
        providers = self._environment.gateway.providers
        return providers.cost(model, usage, served.url if served else None) if model else None


class PromptRunner:
    """Sends the prompt to the model. None of the application runs."""

    def __init__(self, environment: Environment, version: Version, model: CappedModel) -> None:
        self._model, self._timeout = model, environment.config.timeout
        self._values = environment.config.prompt_values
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
            return self._model.most_usd(messages_for(self._prompts, case_input, self._values))
        except InvalidInput:
            return None

    def ask(self, case_id: str, case_input: Any, seed: int) -> Rollout:
        started = time.monotonic()
        try:
            messages = messages_for(self._prompts, case_input, self._values)
            reply = self._model.ask(messages, seed, self._timeout)
        except InvalidInput as error:
            return Rollout(Ending.ERROR, error=f"cannot be asked: {error}")
        except Unavailable as error:
            if time.monotonic() - started >= self._timeout:
                return Rollout(Ending.TIMED_OUT, error=f"gave no answer within {self._timeout:g} s")
            failed = Rollout(Ending.RETRYABLE, error=f"got no answer. {error}")
            if isinstance(error, Busy):
                return replace(
                    failed,
                    cost_usd=self._model.refusal_usd(),
                    retry_after=error.wait_seconds,
                    is_outage=error.wait_seconds is None and self._exists(error),
                )
            return failed
        seconds = time.monotonic() - started
        body = {"model": self._model.name.name, "messages": messages}
        said = ModelReply(ChatMessage(Role.ASSISTANT, reply.answer), is_cut_off=reply.cut_off)
        step = ModelStep(
            decode_request(WireFormat.OPENAI_CHAT, body), said, "", seconds, reply.cost_usd
        )
        return Rollout(
            Ending.ANSWERED,
            output=reply.answer,
            log="The reply was cut off." if reply.cut_off else "",
            latency_ms=round(1000 * seconds, 3),
            cost_usd=reply.cost_usd,
            tokens=reply.tokens,
            requests=1,
            load_steps=lambda: [step],
        )

    def _exists(self, error: Busy) -> bool:
        """A server that was never reached more likely has a wrong URL than an outage."""
        return not isinstance(error, Unreachable) or self._model.was_reached

    def kill(self) -> None:
        """A request cannot be killed. It ends at its timeout."""

    def close(self) -> None:
        pass
