"""What the gateway has learned of the providers and models that one task's programs call."""

import threading
from functools import partial
from urllib.parse import urlsplit

from app.conversations import Usage, WireFormat
from app.domain.execution.gateway.estimates import ModelCosts
from app.domain.execution.gateway.routing import base_of
from app.domain.tasks import TaskRun, asked_price
from app.integrations.brains import Endpoint, Price, cost_of, stated_prices
from app.integrations.models import Models


class Providers:
    """The prices of the models that a task has called, and the servers that have answered."""

    def __init__(self, task: TaskRun, models: Models) -> None:
        self.task, self._models = task, models
        self._costs: dict[tuple[str, str], ModelCosts] = {}
        self._bases: tuple[str, ...] = ()
        self._answered: set[str] = set()
        self._lock = threading.Lock()

    def knows(self, url: str) -> bool:
        """Return whether a model has answered under the same base URL."""
        return url.startswith(self._bases)

    def has_answered(self, url: str) -> bool:
        return urlsplit(url).netloc in self._answered

    def note_answer(self, url: str) -> None:
        with self._lock:
            self._answered.add(urlsplit(url).netloc)
            if (base := base_of(url)) and base not in self._bases:
                self._bases += (base,)

    def costs(
        self, api: WireFormat, model: str | None, url: str, served: Endpoint | None
    ) -> ModelCosts:
        """Return a model's price. Raises NeedsInput where a person must first give one."""
        name = model or (served.model if served else "")
        key = urlsplit(url).netloc, name
        with self._lock:
            if key not in self._costs:
                if served and (served.local or name == served.model):
                    costs = ModelCosts(served.cost)
                else:
                    costs = ModelCosts(partial(self.cost, name, url=url, api=api))
                if not costs.is_priced and (price := asked_price(self.task, name, url)):
                    costs = ModelCosts(price.cost)
                self._costs[key] = costs
            return self._costs[key]

    def cost(
        self, model: str, usage: Usage, url: str | None = None, api: WireFormat | None = None
    ) -> float | None:
        """Return the cost at the price that the user stated for a model, or else at list price."""
        if usage.billed_usd is None and (price := self.stated_price(model)):
            return price.cost(usage)
        # The list tells the maker of a chat model by its name, but not that of an embedding model.
        return cost_of(
            f"openai:{model}" if api is WireFormat.OPENAI_EMBEDDINGS else model, usage, url
        )

    def stated_price(self, model: str) -> Price | None:
        stated = stated_prices(self._models.hosted.prices).items()
        return next(
            (price for name, price in stated if model in (name, name.partition(":")[2])), None
        )
