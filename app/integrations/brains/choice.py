"""Which model is a task's brain, and how a request's choice is kept until the task runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from app.core.encryption import decrypt, encrypt
from app.core.model_names import ModelName, ModelProvider
from app.core.settings import settings
from app.core.typed_json import from_json
from app.integrations.brains.access import HostedAccess, ProviderAccess
from app.integrations.brains.prices import stated_prices


@dataclass(frozen=True)
class SealedAccess:
    """A provider's URL and its encrypted key."""

    url: str | None
    encrypted_key: str | None


@dataclass(frozen=True)
class BrainChoice:
    """The brain that a request or a person chose. Its keys are encrypted, so it can be stored."""

    model: str | None
    url: str | None
    encrypted_key: str | None
    # As RATCHET_MODEL_PRICES.
    prices: str | None = None
    # For a judge or an agent's model of another provider.
    providers: dict[str, SealedAccess] = field(default_factory=dict)

    @property
    def has_only_providers(self) -> bool:
        """Whether it gives access to other providers, and leaves the brain itself open."""
        return bool(self.providers) and not (self.model or self.url or self.encrypted_key)


def sealed_brain(brain: Mapping[str, Any] | None) -> BrainChoice | None:
    """Return the choice in a request's `brain` field, with its keys encrypted."""
    if not brain:
        return None
    stated_prices(brain.get("prices"))
    return BrainChoice(
        brain["model"] and str(ModelName.parse(brain["model"])),
        brain["url"],
        brain["key"] and encrypt(brain["key"]),
        brain.get("prices"),
        {
            name: SealedAccess(each["url"], each["key"] and encrypt(each["key"]))
            for name, each in (brain.get("providers") or {}).items()
        },
    )


def or_stored(choice: BrainChoice | None, stored: BrainChoice | None) -> BrainChoice | None:
    """Return a request's brain, or the stored one where it names only other providers or none."""
    if choice and stored and choice.has_only_providers:
        prices = ",".join(filter(None, (stored.prices, choice.prices)))
        return replace(stored, prices=prices or None, providers=choice.providers)
    return choice or stored


def chosen_brain(
    choice: BrainChoice | None, fallback: str | None
) -> tuple[str | None, HostedAccess]:
    """Return the request's brain, else the service's. Where that names no model, the fallback.

    A URL and a key stay together, so that no request can send the service's key elsewhere.
    """
    choice = choice and from_json(choice, BrainChoice)
    given = settings()
    name, main = given.model, ProviderAccess(given.model_url, given.model_key)
    prices = given.model_prices
    providers = {
        ModelProvider(provider): ProviderAccess(**each)
        for provider, each in given.providers.items()
    }
    if choice:
        prices = choice.prices or prices
        providers |= {ModelProvider(key): _opened(each) for key, each in choice.providers.items()}
        if not choice.has_only_providers:
            name, main = choice.model, _opened(choice)
    return name or fallback, HostedAccess(main.url, main.key, prices, name or fallback, providers)


def _opened(sealed: SealedAccess | BrainChoice) -> ProviderAccess:
    return ProviderAccess(sealed.url, sealed.encrypted_key and decrypt(sealed.encrypted_key))
