"""The pydantic-ai model for each provider. An SDK takes seconds to load, so only one is loaded.

Every client gets its URL and key explicitly, and never retries by itself.
"""

import io
import re
from collections.abc import Callable
from typing import Any, cast

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.profiles.openai import OpenAIModelProfile

from app.core.model_names import ModelProvider
from app.integrations.brains.endpoint import AWS_HOST, DEFAULT_URLS, Endpoint
from app.integrations.brains.transport import CappedTransport

# OpenAI's newer models refuse `max_tokens`. Other servers refuse or ignore its successor.
_OPENAI_NAME = re.compile(r"gpt-(?!oss)|o\d|chatgpt|ft:")
# The transport holds the real deadline.
_SDK_SECONDS = 600


def open_model(
    endpoint: Endpoint, transport: CappedTransport, other_limit_name: bool = False
) -> Model:
    """Return the pydantic-ai model for an endpoint.

    `other_limit_name` swaps `max_tokens` and `max_completion_tokens` in a chat request.
    """
    if native := _NATIVE.get(endpoint.provider):
        return native(endpoint, transport)
    return _openai_compatible(endpoint, transport, other_limit_name)


def _http_client(transport: CappedTransport) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=transport, timeout=_SDK_SECONDS)


def _openai_compatible(
    endpoint: Endpoint, transport: CappedTransport, other_limit_name: bool
) -> Model:
    from openai import AsyncOpenAI, omit
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers import infer_provider_class

    url, kind = httpx2.URL(endpoint.url), endpoint.provider
    is_openai = endpoint.url.rstrip("/") == DEFAULT_URLS[ModelProvider.OPENAI]
    headers: dict[str, Any] = {"api-key": endpoint.sdk_key} if endpoint.is_azure else {}
    if not is_openai:
        # The SDK takes these from the environment, where they name an account at OpenAI.
        headers |= {"OpenAI-Organization": omit, "OpenAI-Project": omit}
    client = AsyncOpenAI(
        base_url=url.copy_with(query=None),
        api_key=endpoint.sdk_key,
        default_query=dict(url.params),
        default_headers=headers,
        max_retries=0,
        http_client=_http_client(transport),
    )
    # Mistral's own SDK would add nothing to this API, and llama.cpp has vLLM's habits.
    named = ModelProvider.VLLM if kind in (ModelProvider.MISTRAL, ModelProvider.LOCAL) else kind
    provider = cast(Any, infer_provider_class(named))(openai_client=client)
    if is_openai or (kind is ModelProvider.AZURE and not url.params and _needs_responses(endpoint)):
        return OpenAIResponsesModel(
            endpoint.model, provider=provider, settings=cast(Any, {"openai_store": False})
        )
    has_new_name = kind in (ModelProvider.OPENAI, ModelProvider.AZURE) and _OPENAI_NAME.match(
        endpoint.model
    )
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=bool(has_new_name) != other_limit_name,
        # A gateway may well serve them, so the server decides.
        openai_chat_function_tools_require_reasoning_off=False,
    )
    return OpenAIChatModel(endpoint.model, provider=provider, profile=profile)


def _needs_responses(endpoint: Endpoint) -> bool:
    """Return whether OpenAI's chat API refuses tools for this model while it reasons."""
    from pydantic_ai.providers.openai import OpenAIProvider

    known = OpenAIProvider.model_profile(endpoint.model) or {}
    return bool(known.get("openai_chat_function_tools_require_reasoning_off"))


def _anthropic(endpoint: Endpoint, transport: CappedTransport) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        # This SDK adds the version to each path itself.
        base_url=endpoint.url.rstrip("/").removesuffix("/v1"),
        api_key=endpoint.sdk_key,
        max_retries=0,
        open_telemetry=False,
        http_client=_http_client(transport),
    )
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client))


def _gemini(endpoint: Endpoint, transport: CappedTransport) -> Model:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(
        api_key=endpoint.sdk_key,
        base_url=endpoint.url.removesuffix("/v1beta/openai"),
        http_client=_http_client(transport),
        retry_options=HttpRetryOptions(attempts=1),
    )
    return GoogleModel(endpoint.model, provider=provider)


def _bedrock(endpoint: Endpoint, transport: CappedTransport) -> Model:
    """The key is a Bedrock API key. Without one, AWS's own hosts get this machine's credentials."""
    import boto3
    from botocore import UNSIGNED
    from botocore.awsrequest import AWSResponse
    from botocore.config import Config
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider
    from urllib3 import HTTPResponse

    def send(request: Any, **_: Any) -> Any:
        headers = httpx2.Headers(dict(request.headers))
        if endpoint.key:
            headers["Authorization"] = f"Bearer {endpoint.key}"
        got = transport.send(request.method, httpx2.URL(request.url), headers, request.body)
        body = HTTPResponse(io.BytesIO(got.content), preload_content=False)
        return AWSResponse(request.url, got.status_code, dict(got.headers), body)

    at_aws = AWS_HOST.fullmatch(httpx2.URL(endpoint.url).host)
    client = boto3.Session().client(
        "bedrock-runtime",
        endpoint_url=endpoint.url,
        region_name=at_aws["region"] if at_aws else "us-east-1",
        config=Config(
            signature_version="v4" if at_aws and not endpoint.key else UNSIGNED,
            retries={"total_max_attempts": 1},
            defaults_mode="standard",
        ),
    )
    client.meta.events.register("before-send", send)
    return BedrockConverseModel(endpoint.model, provider=BedrockProvider(bedrock_client=client))


_NATIVE: dict[ModelProvider, Callable[[Endpoint, CappedTransport], Model]] = {
    ModelProvider.ANTHROPIC: _anthropic,
    ModelProvider.GEMINI: _gemini,
    ModelProvider.BEDROCK: _bedrock,
}
