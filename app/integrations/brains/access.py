"""Which model is a task's brain, and which URL and key each of its models gets.

A URL and a key always stay together, so that no key goes to another's server.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NotRequired, TypedDict
from urllib.parse import quote, urlsplit

from app.core.encryption import decrypt, encrypt
from app.core.errors import InvalidInput
from app.core.model_names import ModelName, ModelProvider
from app.core.settings import ProviderAccess, is_loopback, settings
from app.integrations.brains.endpoint import (
    AWS_HOST,
    DEFAULT_URLS,
    MAIN_SETTING,
    Endpoint,
    key_step,
    url_step,
)
from app.integrations.brains.prices import Price, stated_prices

# These run on the user's own machines, and need no key.
SELF_HOSTED = (ModelProvider.OLLAMA, ModelProvider.VLLM)
# One gateway at RATCHET_MODEL_URL may serve both of these APIs.
_GATEWAY_PROVIDERS = {ModelProvider.OPENAI, ModelProvider.ANTHROPIC}
# These have no address that is the same for everyone.
EXAMPLE_URLS = {
    ModelProvider.AZURE: "https://RESOURCE.openai.azure.com",
    ModelProvider.BEDROCK: "https://bedrock-runtime.us-east-1.amazonaws.com",
}


@dataclass(frozen=True)
class HostedAccess:
    """The URL and key that were given with the brain, and those for other providers."""

    url: str | None
    key: str | None = field(repr=False)
    # As RATCHET_MODEL_PRICES.
    prices: str | None = None
    # The model that was named with the key, which tells whose key it is.
    named_with: str | None = None
    providers: Mapping[ModelProvider, ProviderAccess] = field(default_factory=dict)

    @property
    def keys(self) -> list[str]:
        """All keys, for masking."""
        return list(filter(None, [self.key, *(each.key for each in self.providers.values())]))

    def endpoint(self, model: ModelName) -> Endpoint:
        """Return a model's endpoint. Raises InvalidInput, naming a wrong setting."""
        access, setting = self._access_for(model)
        url = access.url or DEFAULT_URLS.get(model.provider)
        if url is None:
            raise InvalidInput(
                f"{model} needs {url_step(setting, 'a URL')}, such as "
                f"{EXAMPLE_URLS[model.provider]}."
            )
        if not _is_web_address(url):
            raise InvalidInput(
                f"{url_step(setting, 'The URL')} of {model} must look like "
                "http://localhost:11434/v1."
            )
        if not access.url and not access.key and model.provider not in SELF_HOSTED:
            raise InvalidInput(
                f"{model} needs {key_step(setting, 'a key')}, or "
                f"{url_step(setting, 'the URL of a server of your own')}."
            )
        key = access.key and access.key.strip()
        if key and not (key.isascii() and key.isprintable()):
            raise InvalidInput(
                f"{key_step(setting, 'The key')} of {model} must be plain ASCII, without line "
                "breaks."
            )
        url = _base_url(model, url)
        return Endpoint(model.name, url, key, model.provider, self._price(model, url), setting)

    def url_of(self, model: ModelName) -> str | None:
        """Return the URL that was given for a model, or that of a self-hosted one."""
        try:
            url = self._access_for(model)[0].url
        except InvalidInput:
            return None
        return url or (DEFAULT_URLS[model.provider] if model.provider in SELF_HOSTED else None)

    def _access_for(self, model: ModelName) -> tuple[ProviderAccess, str]:
        """Return a model's URL and key, with the start of their variables' names."""
        main, provider = ProviderAccess(self.url, self.key), model.provider
        own, own_setting = self.providers.get(provider), f"RATCHET_{provider.upper()}"
        owner = (
            ModelName.parse(self.named_with).provider if self.named_with else ModelProvider.LOCAL
        )
        is_given = bool(self.url or self.key)
        if owner is provider and (is_given or not own):
            return main, MAIN_SETTING
        if own:
            return own, own_setting
        if owner is ModelProvider.LOCAL:
            # No hosted model was named with the key, so it is for the one that a task uses.
            if self.url or provider not in SELF_HOSTED:
                return main, MAIN_SETTING
        elif self.url and {owner, provider} == _GATEWAY_PROVIDERS:
            return main, MAIN_SETTING
        elif self.key and provider not in SELF_HOSTED:
            raise InvalidInput(
                f"The model's key is for {self.named_with}, so Ratchet does not send it to "
                f"{model}. {key_step(own_setting, 'Give that model a key of its own')}."
            )
        return ProviderAccess(None, None), own_setting

    def _price(self, model: ModelName, url: str) -> Price | None:
        prices = stated_prices(self.prices)
        # Ollama passes the models that it calls "cloud" on to its own service.
        is_free = (
            model.provider in SELF_HOSTED
            and is_loopback(urlsplit(url).hostname or "")
            and not model.name.endswith("cloud")
        )
        return prices.get(str(model), prices.get(model.name, Price(0, 0) if is_free else None))


def _base_url(model: ModelName, url: str) -> str:
    """Complete a URL as a provider's console shows it to the base of its OpenAI-style API."""
    parts = urlsplit(url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    has_version = "api-version=" in parts.query
    if model.provider is ModelProvider.AZURE or has_version:
        if path in ("", "/openai"):
            deployment = f"/openai/deployments/{quote(model.name, safe='')}"
            path = deployment if has_version else "/openai/v1"
    elif model.provider is ModelProvider.GEMINI:
        path = f"{path.removesuffix('/openai').removesuffix('/v1beta').removesuffix('/v1')}"
        path += "/v1beta/openai"
    elif model.provider is ModelProvider.BEDROCK:
        path = "" if AWS_HOST.fullmatch(parts.hostname or "") else path.removesuffix("/v1")
    elif not path and model.provider not in _GATEWAY_PROVIDERS:
        path = urlsplit(DEFAULT_URLS[model.provider]).path
    return parts._replace(path=path).geturl()


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_web and url.isprintable()


@dataclass(frozen=True)
class SealedAccess:
    """A provider's URL and its encrypted key."""

    url: str | None
    encrypted_key: str | None


@dataclass(frozen=True)
class BrainChoice:
    """The brain that a request or a person chose. Its keys are encrypted, so it can be stored."""

    model: str | None
    url: str | None
    encrypted_key: str | None
    # As RATCHET_MODEL_PRICES.
    prices: str | None = None
    # For a judge or an agent's model of another provider.
    providers: dict[str, SealedAccess] = field(default_factory=dict)

    @property
    def has_only_providers(self) -> bool:
        """Whether it gives access to other providers, and leaves the brain itself open."""
        return bool(self.providers) and not (self.model or self.url or self.encrypted_key)


class _AccessFields(TypedDict):
    url: str | None
    key: str | None


class BrainFields(_AccessFields):
    """A request's `brain` field, with its keys in plain text."""

    model: str | None
    prices: NotRequired[str | None]
    providers: NotRequired[dict[str, _AccessFields]]


def sealed_brain(brain: BrainFields | None) -> BrainChoice | None:
    """Return the choice in a request's `brain` field, with its keys encrypted."""
    if not brain:
        return None
    stated_prices(brain.get("prices"))
    return BrainChoice(
        brain["model"] and str(ModelName.parse(brain["model"])),
        brain["url"],
        brain["key"] and encrypt(brain["key"]),
        brain.get("prices"),
        {
            name: SealedAccess(each["url"], each["key"] and encrypt(each["key"]))
            for name, each in (brain.get("providers") or {}).items()
        },
    )


def or_stored(choice: BrainChoice | None, stored: BrainChoice | None) -> BrainChoice | None:
    """Return a request's brain, or the stored one where it names only other providers or none."""
    if choice and stored and choice.has_only_providers:
        prices = ",".join(filter(None, (stored.prices, choice.prices)))
        return replace(stored, prices=prices or None, providers=choice.providers)
    return choice or stored


def chosen_brain(
    choice: BrainChoice | None, fallback: str | None
) -> tuple[str | None, HostedAccess]:
    """Return the request's brain, else the service's. Where that names no model, the fallback.

    A URL and a key stay together, so that no request can send the service's key elsewhere.
    """
    given = settings()
    name, main = given.model, ProviderAccess(given.model_url, given.model_key)
    prices = given.model_prices
    providers = {ModelProvider(provider): each for provider, each in given.providers.items()}
    if choice:
        prices = choice.prices or prices
        providers |= {ModelProvider(key): _opened(each) for key, each in choice.providers.items()}
        if not choice.has_only_providers:
            name, main = choice.model, _opened(choice)
    return name or fallback, HostedAccess(main.url, main.key, prices, name or fallback, providers)


def _opened(sealed: SealedAccess | BrainChoice) -> ProviderAccess:
    return ProviderAccess(sealed.url, sealed.encrypted_key and decrypt(sealed.encrypted_key))
