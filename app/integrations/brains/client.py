"""A client for one model of any provider, on pydantic-ai. It neither retries nor charges a task.

This module is slow to load, so import it where a model is first needed.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pydantic_ai import ModelResponse, ModelSettings, ToolDefinition as OfferedTool
from pydantic_ai.direct import model_request
from pydantic_ai.models import ModelRequestParameters

from app.conversations import (
    ModelReply,
    ProviderError,
    ToolDefinition,
    WireFormat,
    api_of,
    decode_error,
    decode_reply,
)
from app.core.errors import RatchetError
from app.core.model_names import ModelProvider
from app.integrations.brains import failures, limits
from app.integrations.brains.catalogue import open_model
from app.integrations.brains.endpoint import (
    DEFAULT_URLS,
    LEAST_USEFUL_TOKENS,
    Endpoint,
    likely_tokens,
)
from app.integrations.brains.history import history_of, tool_turn
from app.integrations.brains.profile import ModelProfile, profile_of
from app.integrations.brains.reply import (
    PROBE,
    PROBE_TOKENS,
    BrainReply,
    Busy,
    Message,
    RequestRefused,
    Unreachable,
)
from app.integrations.brains.transport import CappedTransport, Overrun, exchange

# A server may have to load the model first.
_PROBE_SECONDS = 90
_MOST_ADJUSTMENTS = 5
_LISTING_PROVIDERS = (
    ModelProvider.OPENAI,
    ModelProvider.VLLM,
    ModelProvider.OLLAMA,
    ModelProvider.LOCAL,
)


@dataclass(frozen=True)
class _Request:
    messages: Sequence[Message]
    tools: Sequence[ToolDefinition]
    seed: int
    max_tokens: int
    deadline: float


class _Refused(Exception):
    """A server's refusal in its own words, beside the error that a user would see."""

    def __init__(self, error: RatchetError, said: str) -> None:
        self.error, self.said = error, said


class ModelClient:
    """A client for one model, which adapts to its server's limits. It is thread-safe."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        # Whether its server was ever reached, which tells an outage from a wrong URL.
        self.was_reached = False
        self._transport = CappedTransport(endpoint.url)
        self._model = open_model(endpoint, self._transport)
        # What refusals have shown.
        self._has_other_limit_name = False
        self._context_tokens: int | None = None
        self._reply_tokens: int | None = None

    @cached_property
    def profile(self) -> ModelProfile:
        """The model's sizes as its server lists them, else as pydantic-ai knows them."""
        endpoint, listing = self.endpoint, limits.ListedModel()
        if (
            endpoint.provider in _LISTING_PROVIDERS
            and endpoint.url != DEFAULT_URLS[ModelProvider.OPENAI]
        ):
            listing = limits.read_listing(endpoint, self._transport)
        context = listing.context_tokens or self._context_tokens or self._model.context_window
        # Only vLLM refuses a request whose longest reply would not fit, so only it needs fitting.
        if endpoint.provider in (ModelProvider.VLLM, ModelProvider.OPENAI):
            self._context_tokens = self._context_tokens or listing.context_tokens
        return profile_of(endpoint.model, context, listing.parameters, endpoint.local)

    def probe(self) -> BrainReply:
        """Make one tiny real call. Raises for a wrong URL, name or key, and for lack of credit."""
        try:
            reply = self._adjusting(_Request(PROBE, (), 0, PROBE_TOKENS, _after(_PROBE_SECONDS)))
        except Unreachable:
            raise
        # An outage says nothing about the settings.
        except Busy:
            return BrainReply("")
        if reply is None:
            raise failures.not_a_model(self.endpoint)
        return reply

    def ask(
        self,
        messages: Sequence[Message],
        seed: int,
        timeout: float,
        max_tokens: int,
        tools: Sequence[ToolDefinition] = (),
    ) -> BrainReply:
        """Return the model's reply. One that is malformed or does not end has no text."""
        request = _Request(messages, tools, seed, max_tokens, _after(timeout))
        return self._adjusting(request) or BrainReply("")

    def _adjusting(self, request: _Request) -> BrainReply | None:
        """Send a request, and again where the server refuses its limit. Refusals cost nothing."""
        request = self._fitted(request)
        for _ in range(_MOST_ADJUSTMENTS):
            was_other_name = self._has_other_limit_name
            try:
                return self._send(request)
            except _Refused as refused:
                error, adjusted = refused.error, None
                # llama.cpp refuses tools with the status of an outage.
                if request.tools and isinstance(error, Busy) and "--jinja" in refused.said:
                    error = RequestRefused(str(error))
                if isinstance(error, RequestRefused):
                    adjusted = self._adjusted(request, refused.said, was_other_name)
            if adjusted is None:
                break
            request = adjusted
        raise error

    def _fitted(self, request: _Request) -> _Request:
        most = min(request.max_tokens, self._reply_tokens or request.max_tokens)
        if self._context_tokens:
            left = self._context_tokens - likely_tokens(request.messages, request.tools)
            most = min(most, max(left, LEAST_USEFUL_TOKENS))
        return replace(request, max_tokens=most)

    def _adjusted(self, request: _Request, refusal: str, was_other_name: bool) -> _Request | None:
        if limits.refuses_limit_name(refusal) and not was_other_name:
            self._model = open_model(self.endpoint, self._transport, other_limit_name=True)
            self._has_other_limit_name = True
            return request
        if context := limits.context_named_in(refusal):
            self._context_tokens = context
            fitted = self._fitted(request)
            # The estimate of the prompt was too low, if it gives the same limit again.
            most = fitted.max_tokens if fitted != request else request.max_tokens // 2
            return replace(request, max_tokens=most) if most >= LEAST_USEFUL_TOKENS else None
        if longest := limits.reply_limit_named_in(refusal, request.max_tokens):
            self._reply_tokens = longest
            return self._fitted(request)
        return None

    def _send(self, request: _Request) -> BrainReply | None:
        """Return None for a reply in no known format."""
        history, parsed, raised = history_of(request.messages), None, None
        settings = ModelSettings(max_tokens=request.max_tokens)
        if self.endpoint.local:
            settings["seed"] = request.seed
        tools = [
            OfferedTool(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in request.tools
        ]
        with exchange(request.deadline - time.monotonic()) as wire:
            try:
                parsed = asyncio.run(
                    model_request(
                        self._model,
                        history,
                        model_settings=settings,
                        model_request_parameters=ModelRequestParameters(function_tools=tools),
                        instrument=False,
                    )
                )
            # Each SDK has errors of its own, also for a usable reply that lacks a field. What
            # went over the wire decides.
            except Exception as error:
                raised = error
        if isinstance(wire.failure, Overrun):
            return BrainReply("", cut_off=True)
        if wire.failure:
            raise failures.no_reply(self.endpoint, wire.failure)
        if (response := wire.response) is None:
            raise failures.not_sent(self.endpoint, raised)
        self.was_reached = True
        reply = ModelReply(error=decode_error(response.content))
        if response.is_success:
            reply = decode_reply(
                api_of(response.url.path) or WireFormat.OPENAI_CHAT, response.content
            )
        if reply.error is None:
            return self._reply(reply, parsed)
        if _ran_out_while_reasoning(reply.error):
            return BrainReply("", cut_off=True)
        raise _Refused(
            failures.refusal(self.endpoint, response, reply.error, raised), response.text
        )

    def _reply(self, reply: ModelReply, parsed: ModelResponse | None) -> BrainReply | None:
        message, usage = reply.message, reply.usage
        if message is None and usage is None:
            return None
        return BrainReply(
            message.text if message else "",
            reply.is_cut_off,
            usage.tokens if usage else None,
            self.endpoint.cost(usage) if usage else 0.0 if self.endpoint.local else None,
            tool_turn(message, parsed) if message and message.tool_calls else None,
        )


def _after(seconds: float) -> float:
    return time.monotonic() + seconds


def _ran_out_while_reasoning(error: ProviderError) -> bool:
    """OpenAI reports that as a bad request."""
    return "output limit was reached" in error.message
