"""Asks a person before a task spends money that its limit on cost cannot see or price."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from itertools import count
from urllib.parse import urlsplit

from app.conversations import Usage
from app.core.errors import Conflict, InvalidInput
from app.core.model_names import ModelName, ModelProvider
from app.core.next_steps import NextStep
from app.domain.tasks.models import Question
from app.domain.tasks.run import TaskRun
from app.domain.tasks.workflows import ATTENDED
from app.integrations.brains import Price, stated_prices
from app.integrations.models import Models

_GO_ON = "unpriced"
_CHOICES = {"yes": "Go on, though the limit does not cover that", "no": "End this task"}


def require_prices(task: TaskRun, models: Models, names: Iterable[str | None]) -> None:
    """Ask for the price of each of these hosted models that has none, where the limit needs it."""
    for model in (ModelName.parse(name) for name in names if name):
        if model.provider is not ModelProvider.LOCAL:
            endpoint = models.endpoint(model)
            is_priced = endpoint.cost(Usage(1, 1)) is not None
            if not is_priced and (price := asked_price(task, model.name, endpoint.url)):
                models.set_price(model, price)


def asked_price(task: TaskRun, model: str, url: str) -> Price | None:
    """Return the price that a person gives for a model without one. None leaves it unpriced."""
    if not _must_ask(task, url):
        return None
    question = (
        f"Ratchet knows no price for the model {model} at {urlsplit(url).hostname}, so it cannot "
        f"keep to {_limit(task)}. Nothing has been spent on it. What does it cost? Answer "
        "with USD for a million input and output tokens, such as 1.25/10 or 0/0, or with "
        f"`{_GO_ON}` to go on without a limit on it. You can also "
        f"{NextStep.SET_MODEL_PRICE.link('state a price for good')}."
    )
    problem = ""
    for number in count(1):
        answer = task.ask(Question(f"price of {model} {number}", problem + question)).strip()
        if answer.lower() == _GO_ON:
            return None
        with suppress(InvalidInput):
            return stated_prices(f"model={answer.rpartition('=')[2]}")["model"]
        problem = "That answer is no price.\n"
    raise AssertionError


def allow_unpriced_request(task: TaskRun, url: str) -> None:
    """Ask before sending a provider a request that cannot be priced, such as for an image."""
    if _must_ask(task, url):
        fact = f"The agent sends requests to {url}, which Ratchet cannot price."
        _require_consent(task, f"unpriced requests to {urlsplit(url).hostname}", fact)


def allow_unseen_spend(task: TaskRun, key: str, fact: str) -> None:
    """Ask, under a limit that the user gave, before spending that Ratchet cannot see or bound."""
    if task.budget.limits.max_cost_usd is not None and not task.budget.cost_limit_is_default:
        _require_consent(task, key, fact)


def _require_consent(task: TaskRun, key: str, fact: str) -> None:
    text = f"{fact} So Ratchet cannot keep to {_limit(task)}. Go on?"
    if task.ask(Question(key, text, _CHOICES)) == "no":
        raise Conflict(f"{fact} The task was ended, since it could not keep to {_limit(task)}.")


def _must_ask(task: TaskRun, url: str) -> bool:
    """Return whether an unpriced model at this URL needs a person's answer.

    Under the default limit, a server on the user's own network is taken to be free.
    """
    budget = task.budget
    if budget.limits.max_cost_usd is None or not budget.cost_limit_is_default:
        return budget.limits.max_cost_usd is not None
    is_attended = task.kind in {workflow.kind for workflow in ATTENDED}
    return is_attended and not _is_private(urlsplit(url).hostname or "")


def _is_private(host: str) -> bool:
    try:
        return ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".internal", ".lan"))


def _limit(task: TaskRun) -> str:
    return f"the limit of ${task.budget.limits.max_cost_usd:g}"
