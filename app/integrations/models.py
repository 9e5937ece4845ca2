"""Turns model names into endpoints and clients for one task."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.core.errors import InvalidInput
from app.core.model_names import ModelName, ModelProvider
from app.core.next_steps import NextStep
from app.core.processes import Processes
from app.integrations.brains import Endpoint, HostedAccess, Price
from app.integrations.local_models import launch

if TYPE_CHECKING:
    from app.integrations.brains import ModelClient


class Models:
    """A task's endpoints and clients. Each local model is started once, and then shared."""

    def __init__(self, processes: Processes, hosted: HostedAccess, folder: Path) -> None:
        self._processes = processes
        self.hosted = hosted
        self._folder = folder
        self._local: dict[str, Endpoint] = {}
        self._clients: dict[ModelName, ModelClient] = {}
        self._connecting = threading.Lock()
        self._key_user: ModelName | None = None
        self._prices: dict[ModelName, Price] = {}

    @property
    def keys(self) -> list[str]:
        """The keys of all hosted models, for masking."""
        return self.hosted.keys

    def endpoint(self, model: ModelName) -> Endpoint:
        """Return where a model can be called. A local one is started first."""
        if model.provider is not ModelProvider.LOCAL:
            return self._hosted_endpoint(model)
        path = self._folder / Path(model.name).expanduser()
        name = str(path) if path.exists() else model.name
        if name not in self._local:
            self._local[name] = launch(name, self._processes)
        return self._local[name]

    def set_price(self, model: ModelName, price: Price) -> None:
        """Give a hosted model the price that a person named while the task ran."""
        with self._connecting:
            self._prices[model] = price
            if client := self._clients.get(model):
                client.endpoint = replace(client.endpoint, price=price)

    def served_endpoint(self, model: ModelName) -> Endpoint:
        """Return the endpoint of a model that an agent's own code is to call."""
        if model.provider is ModelProvider.BEDROCK:
            raise InvalidInput(
                f"Ratchet cannot serve {model} to an agent's code, since Bedrock has an API of its "
                "own. Remove `model`, and grant the agent its AWS variables through `env`."
            )
        return self.endpoint(model)

    def client(self, model: ModelName) -> "ModelClient":
        """Return the task's one client for a model, which keeps what it learns of its limits."""
        from app.integrations.brains import ModelClient  # Slow to load.

        with self._connecting:
            if model not in self._clients:
                self._clients[model] = ModelClient(self.endpoint(model))
            return self._clients[model]

    def _hosted_endpoint(self, model: ModelName) -> Endpoint:
        """A key that was named with no model and no URL may go to one provider only."""
        endpoint = self.hosted.endpoint(model)
        if endpoint.key and endpoint.key == self.hosted.key and not self.hosted.url:
            first = self._key_user = self._key_user or model
            if first.provider is not model.provider:
                variable = f"RATCHET_{model.provider.upper()}_KEY"
                own = NextStep.SET_VARIABLE.link("Give each provider its own", variable=variable)
                raise InvalidInput(f"One key cannot be that of both {first} and {model}. {own}.")
        return replace(endpoint, price=self._prices.get(model, endpoint.price))
