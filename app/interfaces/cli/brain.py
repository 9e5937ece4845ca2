"""The brain that this shell names. The detached service does not see the shell."""

from app.core.model_names import ModelName
from app.core.settings import settings
from app.interfaces.cli.client import Json


def shell_brain() -> Json | None:
    if settings().model:
        ModelName.parse(str(settings().model))
    brain = {"model": settings().model, "url": settings().model_url, "key": settings().model_key}
    return brain if any(brain.values()) else None
