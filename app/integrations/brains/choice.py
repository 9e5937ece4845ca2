"""Which model is a task's brain, and how a request's choice is kept until the task runs."""

from typing import Any

from app.core.encryption import decrypt, encrypt
from app.core.model_names import ModelName
from app.core.settings import settings
from app.integrations.brains.prices import stated_prices
from app.integrations.models import HostedAccess


def sealed_brain(brain: dict[str, Any]) -> dict[str, Any]:
    """A request's `brain`, fit to be stored in a task's input."""
    stated_prices(brain.get("prices"))
    return {
        "model": brain["model"] and str(ModelName.parse(brain["model"])),
        "url": brain["url"],
        "encrypted_key": brain["key"] and encrypt(brain["key"]),
        "prices": brain.get("prices"),
    }


def chosen_brain(
    sealed: dict[str, Any] | None, fallback: str | None
) -> tuple[str | None, HostedAccess]:
    """The request's brain, else the service's. Where that names no model, the fallback.

    A URL and a key stay together, so that no request can send the service's key elsewhere.
    """
    if sealed:
        key = sealed["encrypted_key"] and decrypt(sealed["encrypted_key"])
        prices = sealed.get("prices") or settings().model_prices
        name, access = sealed["model"], HostedAccess(sealed["url"], key, prices, sealed["model"])
    else:
        name = settings().model
        access = HostedAccess(
            settings().model_url, settings().model_key, settings().model_prices, name
        )
    return name or fallback, access
