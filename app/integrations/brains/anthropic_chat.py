"""A brain behind Anthropic's Messages API."""

from typing import Any, cast

import anthropic

from app.integrations.brains.capped_client import CappedClient
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.reply import Reply
from app.integrations.brains.sdk_chat import Request, SdkChat, is_count

_SYSTEM_ROLES = ("system", "developer")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


class AnthropicChat(SdkChat):
    sdk = anthropic

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._client = anthropic.Anthropic(
            # This SDK adds the version to each path itself.
            base_url=endpoint.url.rstrip("/").removesuffix("/v1"),
            api_key=endpoint.sdk_key,
            max_retries=0,
            open_telemetry=False,
            http_client=CappedClient(),
        )

    def _list_models(self) -> None:
        self._client.with_options(timeout=10, max_retries=1).models.with_raw_response.list()

    def _complete(self, request: Request) -> Reply:
        system = [each["content"] for each in request.messages if each["role"] in _SYSTEM_ROLES]
        turns = [each for each in request.messages if each["role"] not in _SYSTEM_ROLES]
        message = self._client.messages.create(
            model=self.endpoint.model,
            system="\n\n".join(system) or anthropic.omit,
            messages=cast(Any, turns),
            max_tokens=request.max_tokens,
            extra_body=request.parameters,
            timeout=request.timeout,
        )
        fresh, cached, stored, written = (
            getattr(message.usage, f"{name}_tokens", None)
            for name in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        return self._reply(
            "".join(block.text for block in message.content if block.type == "text"),
            message.stop_reason in _CUT_OFF,
            # Unlike OpenAI's, its count of input leaves out the cache.
            sum(filter(is_count, (fresh, cached, stored))) if is_count(fresh) else None,
            written,
            cached,
        )
