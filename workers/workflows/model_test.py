"""Asks the model in force for one word, in the way that every other task asks it."""

import time

from app.core.errors import InvalidInput, Unavailable
from app.core.model_names import ModelProvider
from app.core.next_steps import NextStep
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


def run(task: TaskRun[ModelTestInput]) -> ModelTestResult:
    """Test the model."""
    name, access = chosen_brain(task.input.brain, None)
    if not name:
        raise InvalidInput(
            f"The workers have no model. {NextStep.CHOOSE_MODEL.link('Choose one for them')}."
        )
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
