"""Turns model names into endpoints for one task."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from app.core.errors import InvalidInput
from app.core.model_names import ModelName, Provider
from app.core.processes import Processes
from app.integrations.brains.endpoint import DEFAULT_URLS, Endpoint
from app.integrations.brains.prices import stated_prices
from app.integrations.local_models.launch import launch


@dataclass(frozen=True)
class HostedAccess:
    url: str | None
    key: str | None = field(repr=False)
    # As RATCHET_MODEL_PRICES.
    prices: str | None = None
    # The model that was named with the key, which tells whose key it is.
    named_with: str | None = None

    def endpoint(self, model: ModelName) -> Endpoint:
        url, key = self.url, self.key
        if not url and not key:
            raise InvalidInput(
                f"{model} needs RATCHET_MODEL_KEY, or RATCHET_MODEL_URL for a server of your own."
            )
        if url and not _is_web_address(url):
            raise InvalidInput("RATCHET_MODEL_URL must look like http://localhost:11434/v1.")
        owner = self.named_with and ModelName.parse(self.named_with).provider
        if not url and owner in DEFAULT_URLS and owner is not model.provider:
            raise InvalidInput(
                f"RATCHET_MODEL_KEY is for {self.named_with}, so Ratchet does not send it to "
                f"{model}. Use models of one provider, or set RATCHET_MODEL_URL to a gateway. An "
                "agent can also get a key of its own through `env`, in place of `model`."
            )
        prices = stated_prices(self.prices)
        price = prices.get(str(model), prices.get(model.name))
        return Endpoint(model.name, url or DEFAULT_URLS[model.provider], key, model.provider, price)


class Models:
    """Starts each local model once, so that the agent and the brain can share it."""

    def __init__(self, processes: Processes, hosted: HostedAccess, folder: Path) -> None:
        self._processes = processes
        self.hosted = hosted
        self._folder = folder
        self._local: dict[str, Endpoint] = {}

    @property
    def keys(self) -> list[str]:
        return [self.hosted.key] if self.hosted.key else []

    def endpoint(self, model: ModelName) -> Endpoint:
        if model.provider is not Provider.LOCAL:
            return self.hosted.endpoint(model)
        path = self._folder / Path(model.name).expanduser()
        name = str(path) if path.exists() else model.name
        if name not in self._local:
            self._local[name] = launch(name, self._processes)
        return self._local[name]


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
