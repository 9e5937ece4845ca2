"""A brain behind any OpenAI-compatible chat endpoint, local models included."""

from typing import Any, cast

import openai

from app.integrations.brains.capped_client import CappedClient
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.reply import Reply
from app.integrations.brains.sdk_chat import Request, SdkChat


class OpenAIChat(SdkChat):
    sdk = openai

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key=endpoint.sdk_key,
            max_retries=0,
            http_client=CappedClient(),
        )

    def _list_models(self) -> None:
        self._client.with_options(timeout=10, max_retries=1).models.with_raw_response.list()

    def _complete(self, request: Request) -> Reply:
        completion = self._client.chat.completions.create(
            model=self.endpoint.model,
            messages=cast(Any, list(request.messages)),
            max_completion_tokens=request.max_tokens,
            seed=request.seed if self.endpoint.local else openai.omit,
            extra_body=request.parameters,
            timeout=request.timeout,
        )
        choice, usage = completion.choices[0], completion.usage
        return self._reply(
            str(choice.message.content or ""),
            choice.finish_reason == "length",
            getattr(usage, "prompt_tokens", None),
            getattr(usage, "completion_tokens", None),
            getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", None),
        )
