"""The providers that Ratchet knows."""

from app.core.errors import InvalidInput
from app.integrations.providers import braintrust, langfuse, langsmith, phoenix
from app.integrations.providers.source import TraceProvider

PROVIDERS = (
    langfuse.PROVIDER,
    langsmith.PROVIDER,
    phoenix.PROVIDER,
    braintrust.PROVIDER,
)


def provider_named(name: str) -> TraceProvider:
    """Return the provider with this name, in any case. Raises InvalidInput."""
    for provider in PROVIDERS:
        if provider.name == name.lower():
            return provider
    known = ", ".join(provider.name for provider in PROVIDERS)
    raise InvalidInput(f"The provider must be one of: {known}.")
