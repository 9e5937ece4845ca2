"""Which client speaks to which provider."""

from pkgutil import resolve_name

from app.core.model_names import Provider
from app.integrations.brains.endpoint import Endpoint
from app.integrations.brains.reply import Brain

# By name, since each SDK takes seconds to load.
_CLIENTS = {
    Provider.OPENAI: "openai_chat:OpenAIChat",
    Provider.ANTHROPIC: "anthropic_chat:AnthropicChat",
    Provider.LOCAL: "openai_chat:OpenAIChat",
}


def connect(endpoint: Endpoint) -> Brain:
    """A client that neither retries nor charges a task. `open_brain` gives one that does."""
    brain: Brain = resolve_name(f"{__package__}.{_CLIENTS[endpoint.provider]}")(endpoint)
    return brain
