"""Which model is a task's brain, and how a request's choice is kept until the task runs."""

from typing import Any

from app.core.encryption import decrypt, encrypt
from app.core.model_names import ModelName, ModelProvider
from app.core.settings import settings
from app.integrations.brains.access import HostedAccess, ProviderAccess
from app.integrations.brains.prices import stated_prices

_Sealed = dict[str, Any]


def sealed_brain(brain: dict[str, Any]) -> _Sealed:
    """Return a request's `brain` with its keys encrypted, to be stored in a task's input."""
    stated_prices(brain.get("prices"))
    providers = {name: _sealed(each) for name, each in (brain.get("providers") or {}).items()}
    return {
        "model": brain["model"] and str(ModelName.parse(brain["model"])),
        **_sealed(brain),
        "prices": brain.get("prices"),
        **({"providers": providers} if providers else {}),
    }


def or_stored(sealed: _Sealed | None, stored: _Sealed | None) -> _Sealed | None:
    """Return a request's brain, or the stored one where it names only other providers or none."""
    if sealed and stored and _has_only_providers(sealed):
        prices = ",".join(filter(None, (stored["prices"], sealed["prices"])))
        return {**stored, "prices": prices or None, "providers": sealed["providers"]}
    return sealed or stored


def chosen_brain(sealed: _Sealed | None, fallback: str | None) -> tuple[str | None, HostedAccess]:
    """Return the request's brain, else the service's. Where that names no model, the fallback.

    A URL and a key stay together, so that no request can send the service's key elsewhere.
    """
    given, sealed = settings(), sealed or {}
    providers = {
        ModelProvider(name): ProviderAccess(**each) for name, each in given.providers.items()
    }
    providers |= {
        ModelProvider(name): _opened(each) for name, each in sealed.get("providers", {}).items()
    }
    name, main = given.model, ProviderAccess(given.model_url, given.model_key)
    if sealed and not _has_only_providers(sealed):
        name, main = sealed["model"], _opened(sealed)
    prices = sealed.get("prices") or given.model_prices
    return name or fallback, HostedAccess(main.url, main.key, prices, name or fallback, providers)


def _has_only_providers(sealed: _Sealed) -> bool:
    return "providers" in sealed and not any(map(sealed.get, ("model", "url", "encrypted_key")))


def _sealed(access: dict[str, Any]) -> _Sealed:
    return {"url": access["url"], "encrypted_key": access["key"] and encrypt(access["key"])}


def _opened(sealed: _Sealed) -> ProviderAccess:
    encrypted = sealed["encrypted_key"]
    return ProviderAccess(sealed["url"], encrypted and decrypt(encrypted))
