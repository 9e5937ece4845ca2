"""A brain whose calls are charged to a task and recorded, so that a resume repeats none."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property, partial

from app.conversations import ToolDefinition
from app.core.model_names import ModelName, ModelProvider
from app.core.text import digest, mask as mask_values, storable
from app.domain.tasks.model_requests import ask_through_outages, check_models
from app.domain.tasks.models import CallKind
from app.domain.tasks.pricing import require_prices
from app.domain.tasks.run import Paid, TaskRun
from app.integrations.brains import (
    BrainReply,
    Message,
    ModelProfile,
    RequestBudget,
    RequestRefused,
    allowance,
)
from app.integrations.models import Models

_CALL_SECONDS = 300


class ToolsRefused(Exception):
    """The server did not take a request that offers tools."""


class MeteredBrain:
    def __init__(
        self, run: TaskRun, models: Models, model: ModelName, mask: Callable[[str], str]
    ) -> None:
        self.model = model
        # Until its server has shown otherwise.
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
        return ModelProfile(
            **self._run.step(step, lambda _: asdict(self._models.client(self.model).profile))
        )

    def check(self) -> None:
        """Load a local model, or make one tiny call to a hosted one. Raises if that fails."""
        if self.model.provider is ModelProvider.LOCAL:
            self._models.endpoint(self.model)
        check_models(self._run, self._models, [str(self.model)])

    def ask(
        self,
        prompt: str | Sequence[Message],
        *,
        repeat: int | None = None,
        max_tokens: int | None = None,
        tools: Sequence[ToolDefinition] = (),
    ) -> BrainReply:
        """The same prompt again is a new call, unless it comes with the same `repeat`."""
        given = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        messages = [{**each, "content": self.masked(each["content"])} for each in given]
        request = self._request(messages, max_tokens, tools)
        if repeat is None:
            with self._counting:
                self._asked[digest(request)] += 1
                repeat = self._asked[digest(request)]
        allowed = RequestBudget(0, None)
        # A resume must not load a local model only to read back what it said.
        if not self._run.has_call(CallKind.BRAIN, request, repeat):
            require_prices(self._run, self._models, [str(self.model)])
            endpoint, wanted = self._models.endpoint(self.model), self.profile.reply_tokens
            left_usd = self._run.budget.usd_left
            allowed = allowance(endpoint, messages, max_tokens or wanted, left_usd, tools)
        pay = partial(self._pay, messages, tools, repeat, allowed)
        recorded = self._run.call(CallKind.BRAIN, request, repeat, pay, allowed.worst_usd)
        if "refusal" in recorded:
            raise ToolsRefused(recorded["refusal"])
        return BrainReply(**recorded)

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
    ) -> Paid:
        client = self._models.client(self.model)
        ask = partial(client.ask, messages, seed, max_tokens=allowed.max_tokens, tools=tools)
        try:
            reply = ask_through_outages(self._run, ask, _CALL_SECONDS, client.was_reached)
        except RequestRefused as refusal:
            if not tools:
                raise
            return Paid({"refusal": str(refusal)}, None if allowed.worst_usd is None else 0.0)
        return Paid(asdict(reply), reply.cost_usd, reply.tokens)


def open_brain(
    task: TaskRun, models: Models, name: str, mask: Callable[[str], str]
) -> MeteredBrain:
    """Connects, or starts a local model, only when it is first asked."""
    return MeteredBrain(task, models, ModelName.parse(name), mask)
