"""Asks the model in force for one word, in the way that every other task asks it."""

import re
import time

from app.core.errors import InvalidInput, Unavailable
from app.core.model_names import ModelProvider
from app.core.settings import settings
from app.core.text import mask, shorten
from app.domain.tasks import ModelTestInput, TaskRun, open_brain
from app.integrations.brains import chosen_brain
from app.integrations.models import Models
from schemas.task_results import ModelTestResult

_PROMPT = "Reply with one word: ready"
# Room for a model that reasons first.
_TOKENS = 1000
_TINY_TOKENS = 20
_VARIABLES = re.compile(r"RATCHET_MODEL(_KEY|_URL|)\b")
_IN_WORDS = {"": "the model's name", "_KEY": "the right key", "_URL": "the URL"}


def run(task: TaskRun[ModelTestInput]) -> ModelTestResult:
    """Test the model, and word a failure for the place where the model was set."""
    try:
        return _ask(task)
    except Unavailable as error:
        if not task.input.brain:
            raise
        # Setting a variable would not mend a stored model.
        raise Unavailable(_VARIABLES.sub(lambda found: _IN_WORDS[found[1]], str(error))) from None


def _ask(task: TaskRun[ModelTestInput]) -> ModelTestResult:
    name, access = chosen_brain(task.input.brain, None)
    if not name:
        raise InvalidInput("The workers have no model. Give them the service's RATCHET_MODEL.")
    models = Models(task.processes, access, settings().home)
    brain = open_brain(task, models, name, str)
    is_local = brain.model.provider is ModelProvider.LOCAL
    task.report("Downloading and loading the model" if is_local else "Reaching the model")
    brain.check()
    longest = _TINY_TOKENS if is_local and brain.profile.is_tiny else _TOKENS
    task.report("Asking the model")
    began = time.monotonic()
    reply = brain.ask(_PROMPT, max_tokens=longest)
    if not reply.answer:
        raise Unavailable(
            f"{name} answered without any text. Check that the URL is that of its chat API."
        )
    return ModelTestResult(
        model=name,
        answer=shorten(mask(reply.answer, models.keys), 200),
        seconds=time.monotonic() - began,
        price_known=reply.cost_usd is not None,
    )
