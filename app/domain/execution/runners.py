"""The runners, which give an agent a case and return its rollout."""

import shlex
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, Protocol
from urllib.parse import urlsplit
from uuid import uuid4

from app.config import CONFIG_FILE
from app.conversations import (
    ChatMessage,
    JsonObject,
    ModelReply,
    ModelRequest,
    Role,
    ToolDefinition,
    Usage,
    WireFormat,
    decode_request,
)
from app.core.errors import InvalidInput, Unavailable
from app.core.model_names import ModelName, ModelProvider
from app.core.settings import is_loopback
from app.core.text import digest
from app.domain.datasets import Case
from app.domain.execution.dialogue import Simulator, converse
from app.domain.execution.dry_run import DryRun, cut_off
from app.domain.execution.environment import Environment
from app.domain.execution.prompt_filling import conversation_messages, messages_for
from app.domain.execution.protocol import CommandRunner, InputHandling
from app.domain.execution.replay import Replay, changes_between
from app.domain.execution.rollouts import NOT_RUN, Ending, ModelStep, Rollout
from app.domain.execution.substitution import substitutions
from app.integrations.brains import BrainReply, Busy, Message, ModelProfile, Unreachable, allowance
from app.integrations.models import Models
from app.integrations.runners import CALLABLE_HOST
from app.slots import Prompt, Slot, SlotRole, Template, split_address

_LONGEST_REPLY = 4096
# A copy in the worktree, since Python puts a script's folder on the import path.
_HOST_FILE = ".ratchet_callable.py"


class CappedModel:
    """A model whose replies have a greatest length, so that the most a call can cost is known."""

    def __init__(self, models: Models, name: str) -> None:
        self._models, self.name = models, ModelName.parse(name)

    @property
    def was_reached(self) -> bool:
        """Whether its server has ever answered."""
        return self._models.client(self.name).was_reached

    def most_usd(
        self, messages: Sequence[Message], tools: Sequence[ToolDefinition] = ()
    ) -> float | None:
        """Return the most that a call can cost, or None for a model without a price."""
        if self.name.provider is ModelProvider.LOCAL:
            return 0.0
        endpoint = self._models.endpoint(self.name)
        return allowance(endpoint, messages, _LONGEST_REPLY, float("inf"), tools).worst_usd

    def refusal_usd(self) -> float | None:
        """Return the cost of a refused call: 0, or None for a model without a price."""
        return None if self.most_usd([]) is None else 0.0

    def ask(
        self,
        messages: Sequence[Message],
        seed: int,
        timeout: float,
        tools: Sequence[ToolDefinition] = (),
    ) -> BrainReply:
        """Return the model's reply."""
        longest = min(_LONGEST_REPLY, self.connect().reply_tokens)
        return self._models.client(self.name).ask(messages, seed, timeout, longest, tools)

    def failure(self, error: Unavailable, seconds: float, timeout: float) -> Rollout:
        """Return the rollout of a case whose request failed after so many seconds."""
        if seconds >= timeout:
            return Rollout(Ending.TIMED_OUT, error=f"gave no answer within {timeout:g} s")
        failed = Rollout(Ending.RETRYABLE, error=f"got no answer. {error}")
        if not isinstance(error, Busy):
            return failed
        # A server that was never reached may have a wrong URL.
        exists = not isinstance(error, Unreachable) or self.was_reached
        return replace(
            failed,
            cost_usd=self.refusal_usd(),
            retry_after=error.wait_seconds,
            is_outage=error.wait_seconds is None and exists,
        )

    def connect(self) -> ModelProfile:
        """Load the client, or a local model, so that no call is timed with that."""
        return self._models.client(self.name).profile


@dataclass(frozen=True)
class Version:
    """A revision of an agent, perhaps with another registry prompt."""

    revision: str
    # Served in place of the agent's own.
    prompt: str | None = None

    @property
    def name(self) -> str:
        """The name under which its rollouts are stored."""
        return self.revision if self.prompt is None else f"prompt {digest(self.prompt)}"


class Runner(Protocol):
    """Runs one version of an agent on one case at a time."""

    @property
    def process(self) -> CommandRunner | None:
        """The agent's process, or None where none of its code runs."""

    def most_usd(self, case: Case) -> float | None:
        """Return the most that the case can cost, where that is known beforehand."""

    def ask(self, case: Case, seed: int, simulator: Simulator | None) -> Rollout:
        """Run the case, which may be a whole conversation, and return its unscored rollout."""

    def kill(self) -> None:
        """Stop the case, from another thread than the one that is asking."""

    def close(self) -> None:
        """Release what the runner holds."""


class _ProgramRunner:
    """A command or a Python callable, in a worktree and a process of its own."""

    def __init__(self, environment: Environment, version: Version, handling: InputHandling) -> None:
        self._environment, config = environment, environment.config
        line, files = config.run or "", {}
        if config.callable:
            line = f"exec {environment.python} {_HOST_FILE} {shlex.quote(config.callable)}"
            files[_HOST_FILE] = CALLABLE_HOST.read_bytes()
        with ExitStack() as opened:
            folder = opened.enter_context(environment.worktree(version.revision, files))
            command = environment.command(line, folder, version.prompt)
            self._route = opened.enter_context(environment.connect(command))
            self._process = CommandRunner(
                environment.processes, config.timeout, handling, self._reported_cost
            )
            opened.callback(self._process.stop)
            self._opened = opened.pop_all()

    @property
    def process(self) -> CommandRunner:
        return self._process

    def most_usd(self, case: Case) -> None:
        return None

    def ask(self, case: Case, seed: int, simulator: Simulator | None) -> Rollout:
        self._process.begin_case(case.is_conversation)
        recording = self._route.record(case)
        case_id, command = f"case-{case.id.hex[:12]}", self._route.command

        def complete(rollout: Rollout) -> Rollout:
            recording.finish()
            return recording.complete(rollout)

        if not case.is_conversation:
            return complete(self._process.ask(command, case_id, case.input))
        # Each run has a session of its own, also of the same case.
        session, numbers = str(uuid4()), count(1)

        def ask_turn(message: Any, history: list[JsonObject]) -> Rollout:
            turn_id = f"{case_id}-{next(numbers)}"
            return self._process.ask(command, turn_id, message, session=session, history=history)

        return converse(case, simulator, self._environment.config.max_turns, ask_turn, complete)

    def dry_run(self, case: Case) -> DryRun:
        """Start on a case without a network, and stop at the first request to a model."""
        config, requests = self._environment.config, list[ModelRequest]()

        def intercept(request: ModelRequest) -> None:
            requests.append(request)
            self._process.kill()

        self._route.intercept = intercept
        message = (case.turns or [case.user])[0] if case.is_conversation else case.input
        with cut_off(self._route.command, config.write_tools, bool(config.model)) as (
            command,
            port,
        ):
            if case.is_conversation:
                rollout = self._process.ask(
                    command, "dry-run", message, session=str(uuid4()), history=[]
                )
            else:
                rollout = self._process.ask(command, "dry-run", message)
            self._process.stop(grace_seconds=0)
        offered = [tool.name for tool in requests[0].tools] if requests else None
        return DryRun(offered, port.was_reached or self._route.has_refused, rollout.ending)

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


class _PromptRunner:
    """Sends the prompt to the model. None of the application runs."""

    process = None

    def __init__(self, environment: Environment, version: Version, model: CappedModel) -> None:
        self._model, self._timeout = model, environment.config.timeout
        self._task, self._max_turns = environment.gateway.task, environment.config.max_turns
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

    def most_usd(self, case: Case) -> float | None:
        if case.is_conversation:
            return None
        try:
            return self._model.most_usd(messages_for(self._prompts, case.input, self._values))
        except InvalidInput:
            return None

    def ask(self, case: Case, seed: int, simulator: Simulator | None) -> Rollout:
        try:
            if case.is_conversation:
                return converse(case, simulator, self._max_turns, partial(self._ask_turn, seed))
            return self._send(messages_for(self._prompts, case.input, self._values), seed)
        except InvalidInput as error:
            return Rollout(Ending.ERROR, error=f"cannot be asked: {error}")

    def _ask_turn(self, seed: int, message: Any, history: list[JsonObject]) -> Rollout:
        """Send one turn. Each is reserved by itself, since a conversation's length is unknown."""
        messages = conversation_messages(self._prompts, history, message, self._values)
        meter, usd = self._task.meter(), self._model.most_usd(messages) or 0
        held = meter.reserve(lambda funds: usd if usd <= funds.left else None, usd)
        answer = NOT_RUN
        try:
            answer = self._send(messages, seed)
            return answer
        finally:
            tokens = None if answer.tokens is None else int(answer.tokens)
            meter.pay(held, tokens, answer.cost_usd, usd if answer.cost_usd is None else 0)

    def _send(self, messages: list[Message], seed: int) -> Rollout:
        started = time.monotonic()
        try:
            reply = self._model.ask(messages, seed, self._timeout)
        except Unavailable as error:
            return self._model.failure(error, time.monotonic() - started, self._timeout)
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

    def kill(self) -> None:
        """A request cannot be killed. It ends at its timeout."""

    def close(self) -> None:
        """It holds nothing."""


class _ReplayRunner:
    """Sends a case's recorded requests with a version's prompts. None of the application runs."""

    process = None

    def __init__(self, environment: Environment, version: Version, model: CappedModel) -> None:
        self._model, self._timeout = model, environment.config.timeout
        self._task, source = environment.gateway.task, environment.source
        with source.worktree(version.revision, environment.case_files) as folder:
            self._changes = changes_between(
                environment.config, source.read, lambda path: (folder / path).read_bytes()
            )
        if version.prompt and (active := environment.agent.prompt):
            self._changes += substitutions("", Template(active), active, version.prompt, SlotRole())
        model.connect()

    def most_usd(self, case: Case) -> None:
        return None

    def ask(self, case: Case, seed: int, simulator: Simulator | None) -> Rollout:
        started = 0.0

        def send(messages: Sequence[Message], tools: Sequence[ToolDefinition]) -> BrainReply:
            """Send one request. Each is reserved by itself, since their number is unknown."""
            nonlocal started
            meter, usd = self._task.meter(), self._model.most_usd(messages, tools) or 0
            held = meter.reserve(lambda funds: usd if usd <= funds.left else None, usd)
            started, reply = time.monotonic(), BrainReply("")
            try:
                reply = self._model.ask(messages, seed, self._timeout, tools)
                return reply
            except Busy:
                reply = BrainReply("", cost_usd=self._model.refusal_usd())
                raise
            finally:
                meter.pay(held, reply.tokens, reply.cost_usd, usd if reply.cost_usd is None else 0)

        replay = Replay(case, self._changes, self._model.name.name, send)
        try:
            return replay.run()
        except Unavailable as error:
            failure = self._model.failure(error, time.monotonic() - started, self._timeout)
            return replay.ended(failure)

    def kill(self) -> None:
        """A request cannot be killed. It ends at its timeout."""

    def close(self) -> None:
        """It holds nothing."""


class RunnerFactory:
    """Makes an agent's runners, which share what one of them learns of its input."""

    def __init__(self, environment: Environment) -> None:
        self._environment, config = environment, environment.config
        self._handling = (
            InputHandling() if config.callable else InputHandling.unknown(config.timeout)
        )
        self._model = CappedModel(environment.models, config.model) if config.model else None

    def dry_run(self, version: Version, case: Case) -> DryRun:
        """Make a dry run, in a process of its own."""
        # So that an answer counts also if it comes only once the input is closed.
        handling = replace(self._handling, has_needed_closing=True)
        runner = _ProgramRunner(self._environment, version, handling)
        with closing(runner):
            return runner.dry_run(case)

    def new(self, version: Version) -> Runner:
        """Return a new runner of a version."""
        self._environment.require_open()
        if not self._environment.config.is_prompt_only:
            return _ProgramRunner(self._environment, version, self._handling)
        if self._model is None:
            raise InvalidInput(f"The agent needs `run`, `callable` or `model` in {CONFIG_FILE}.")
        kind = _ReplayRunner if self._environment.config.replay else _PromptRunner
        return kind(self._environment, version, self._model)


def seems_hosted(environment: Environment) -> bool:
    """Return whether the agent's settings suggest a model on another machine."""
    config, granted = environment.config, environment.granted
    if config.model:
        is_hosted, urls = environment.has_hosted_model, [environment.model_url or ""]
    else:
        is_hosted = any(name.endswith("API_KEY") for name in granted)
        urls = [url for name, url in granted.items() if name.endswith(("BASE_URL", "API_BASE"))]
    return is_hosted and not any(map(_is_here, urls))


def _is_here(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False
