"""The brain that this shell names. The detached service does not see the shell."""

from app.core.model_names import ModelName
from app.core.settings import settings
from app.integrations.brains import stated_prices
from app.interfaces.cli.client import Json


def shell_brain() -> Json | None:
    if settings().model:
        ModelName.parse(str(settings().model))
    brain: Json = {
        "model": settings().model,
        "url": settings().model_url,
        "key": settings().model_key,
    }
    if settings().providers:
        brain["providers"] = settings().providers
    if stated_prices(settings().model_prices) and any(brain.values()):
        brain["prices"] = settings().model_prices
    return brain if any(brain.values()) else None
