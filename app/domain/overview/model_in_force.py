"""Which model a task gets when its request names none, and testing it."""

from dataclasses import replace
from urllib.parse import urlsplit

from sqlalchemy.orm import Session

from app.core.broker import Queue
from app.core.database import Json
from app.core.encryption import keyed_digest
from app.core.errors import Conflict
from app.core.model_names import DEFAULT_LOCAL_MODEL, EXAMPLE_MODELS, ModelName, ModelProvider
from app.core.settings import settings
from app.domain.preferences import Preferences
from app.domain.tasks import MODEL_TEST, ModelTestInput, Task, submit
from app.integrations.brains import stated_prices


def model_in_force(session: Session) -> Json:
    """As in ModelChoiceSchema."""
    preferences, given = Preferences.read(session), settings()
    test = Task.get(session, preferences.brain_test_id) if preferences.brain_test_id else None
    always = {
        "environment_model": given.model,
        "default_local_model": DEFAULT_LOCAL_MODEL,
        "example_models": EXAMPLE_MODELS,
        "test": test
        if test and (preferences.brain or test.input["of"] == _fingerprint())
        else None,
    }
    if not (stored := preferences.brain):
        return always | {
            "source": "environment" if given.model else "none",
            "model": given.model,
            "url": given.model and _without_credentials(given.model_url),
            "has_key": bool(given.model and given.model_key),
        }
    price = stated_prices(stored.prices).get(stored.model or "")
    return always | {
        "source": "stored",
        "model": stored.model,
        "url": stored.url,
        "has_key": bool(stored.encrypted_key),
        "input_price": price and price.input,
        "output_price": price and price.output,
        "set_by": preferences.brain_set_by,
        "set_at": preferences.brain_set_at,
    }


def start_test(session: Session) -> Task:
    preferences = Preferences.lock(session)
    name = preferences.brain.model if preferences.brain else settings().model
    if not name:
        raise Conflict("No model is set, so there is none to test. Choose one first.")
    # A download must not hold up the monitors' checks.
    is_local = ModelName.parse(name).provider is ModelProvider.LOCAL
    workflow = replace(MODEL_TEST, queue=Queue.SEARCHES) if is_local else MODEL_TEST
    task = submit(session, workflow, ModelTestInput(preferences.brain, _fingerprint()))
    preferences.brain_test_id = task.id
    return task


def _fingerprint() -> str:
    """A test says nothing about the environment of a later start."""
    given = settings()
    return keyed_digest(str((given.model, given.model_url, given.model_key)))


def _without_credentials(url: str | None) -> str | None:
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    return url and f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
