"""The stored brain. A request's own brain overrides it, and it overrides the environment's."""

from contextlib import suppress

from marshmallow import ValidationError
from sqlalchemy.orm import Session

from app.core import clock
from app.core.encryption import decrypt, encrypt
from app.core.errors import InvalidInput
from app.core.model_names import ModelName, ModelProvider
from app.domain.preferences.models import Preferences
from app.integrations.brains import (
    EXAMPLE_URLS,
    SELF_HOSTED,
    BrainChoice,
    Price,
    stated_prices,
)
from app.integrations.local_models import require_local_extra


def stored_brain(session: Session) -> BrainChoice | None:
    """Return the brain that a person chose for the install."""
    return Preferences.read(session).brain


def store_brain(
    session: Session,
    model: ModelName,
    url: str | None,
    key: str | None,
    price: Price | None,
    actor: str,
) -> None:
    """Store the brain for new tasks.

    Without a key, the stored one is kept, unless it would then go to another server.
    """
    preferences = Preferences.lock(session)
    if model.provider is ModelProvider.LOCAL:
        require_local_extra(model.name)
    elif not key and (old := preferences.brain) and old.encrypted_key:
        is_same_server = (ModelName.parse(str(old.model)).provider, old.url) == (
            model.provider,
            url,
        )
        key = decrypt(old.encrypted_key) if is_same_server else None
    if model.provider in EXAMPLE_URLS and not url:
        raise ValidationError({"url": [f"Give the URL, such as {EXAMPLE_URLS[model.provider]}."]})
    if model.provider not in (ModelProvider.LOCAL, *SELF_HOSTED) and not (key or url):
        raise ValidationError({"api_key": ["Give a key, or the URL of a server of your own."]})
    prices = f"{model}={price.input:f}/{price.output:f}" if price else None
    stated_prices(prices)
    brain = BrainChoice(str(model), url, key and encrypt(key), prices)
    _replace(preferences, brain, actor)


def clear_brain(session: Session, actor: str) -> None:
    """Delete the stored brain, so that new tasks use the environment's."""
    _replace(Preferences.lock(session), None, actor)


def brain_secrets(session: Session) -> list[str]:
    """Return the stored brain's key for masking, if it can be decrypted."""
    with suppress(InvalidInput):
        return _keys(session)
    return []


def unreadable_brain_keys(session: Session) -> list[str]:
    """Name the stored brain's key if another RATCHET_SECRET_KEY encrypted it."""
    try:
        _keys(session)
    except InvalidInput:
        return ["the model's key"]
    return []


def _keys(session: Session) -> list[str]:
    brain = stored_brain(session)
    return [decrypt(brain.encrypted_key)] if brain and brain.encrypted_key else []


def _replace(preferences: Preferences, brain: BrainChoice | None, actor: str) -> None:
    preferences.brain, preferences.brain_test_id = brain, None
    preferences.brain_set_by, preferences.brain_set_at = actor, clock.now()
