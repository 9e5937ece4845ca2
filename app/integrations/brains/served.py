"""The variables by which an agent's SDK finds a model that Ratchet serves it."""

from app.core.model_names import ModelProvider
from app.integrations.brains.endpoint import Endpoint


def model_variables(endpoint: Endpoint) -> dict[str, str]:
    """Return them as the SDKs read them. Anthropic's service also speaks OpenAI's API."""
    variables = {
        "OPENAI_BASE_URL": endpoint.url,
        "OPENAI_API_KEY": endpoint.sdk_key,
        "OPENAI_MODEL": endpoint.model,
    }
    if endpoint.provider is ModelProvider.ANTHROPIC:
        variables["ANTHROPIC_BASE_URL"] = endpoint.url.rstrip("/").removesuffix("/v1")
        variables["ANTHROPIC_API_KEY"] = endpoint.sdk_key
        variables["ANTHROPIC_MODEL"] = endpoint.model
    return variables
