"""Settings, read from the environment. docs/reference/configuration.md describes each."""

from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, HttpUrl, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.core.errors import InvalidInput
from app.core.model_names import HOSTED_PROVIDERS

DEFAULT_PORT = 8321
MOST_WORKERS = 16


def _unprefixed(name: str, default: Any = None, **options: Any) -> Any:
    return Field(default=default, validation_alias=name, **options)


@dataclass(frozen=True)
class ProviderAccess:
    """A server's URL and its key. Without a URL it is the provider's own server."""

    url: str | None
    key: str | None = field(repr=False)


class Settings(BaseSettings):
    """Ratchet's settings. Each comes from RATCHET_NAME, unless it has an alias."""

    model_config = SettingsConfigDict(env_prefix="RATCHET_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("ratchet"))
    cache: Path = Field(default_factory=lambda: user_cache_path("ratchet"))
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=1, le=65535)
    url: str | None = None
    allowed_hosts: str = ""
    auth: Literal["on", "off"] = "on"
    sandbox: Literal["auto", "off", "bubblewrap", "landlock", "seatbelt"] = "auto"
    sandbox_writable: str = ""
    projects_dir: Path | None = None
    database_url: str | None = Field(default=None, repr=False)
    redis_url: str | None = Field(default=None, repr=False)
    flower_url: str | None = Field(default=None, repr=False)
    loop_key: str | None = Field(default=None, validation_alias="LOOP_KEY", repr=False)
    secret_key: str | None = Field(default=None, repr=False)
    lease_seconds: float = Field(default=30, gt=0, allow_inf_nan=False)
    workers: int = Field(default=1, ge=1, le=MOST_WORKERS)
    worker_cases: int = Field(default=32, ge=1, le=32)
    model: str | None = None
    model_url: str | None = None
    model_key: str | None = Field(default=None, repr=False)
    model_prices: str | None = None
    editor: str | None = None
    public_url: str | None = None

    # Each provider's own URL and key, for a model of another provider than the brain's.
    openai_url: str | None = None
    openai_key: str | None = Field(default=None, repr=False)
    anthropic_url: str | None = None
    anthropic_key: str | None = Field(default=None, repr=False)
    gemini_url: str | None = None
    gemini_key: str | None = Field(default=None, repr=False)
    azure_url: str | None = None
    azure_key: str | None = Field(default=None, repr=False)
    bedrock_url: str | None = None
    bedrock_key: str | None = Field(default=None, repr=False)
    mistral_url: str | None = None
    mistral_key: str | None = Field(default=None, repr=False)
    deepseek_url: str | None = None
    deepseek_key: str | None = Field(default=None, repr=False)
    openrouter_url: str | None = None
    openrouter_key: str | None = Field(default=None, repr=False)
    ollama_url: str | None = None
    ollama_key: str | None = Field(default=None, repr=False)
    vllm_url: str | None = None
    vllm_key: str | None = Field(default=None, repr=False)

    # The approval loop, under FORGE's names. Decimals, so that a threshold is exactly as written.
    cycle_enabled: bool = _unprefixed("CYCLE_ENABLED", True)
    cycle_minutes: float = _unprefixed("CYCLE_MINUTES", 60, gt=0, le=525_600)
    cycle_min_events: int = _unprefixed("CYCLE_MIN_EVENTS", 5, ge=1)
    reward_threshold: Decimal = _unprefixed("REWARD_THRESHOLD", Decimal("0.2"), max_digits=100)
    error_escalate: Decimal = _unprefixed("ERROR_ESCALATE", Decimal("0.15"), ge=0, le=1)
    trace_url: str | None = _unprefixed("TRACE_URL", repr=False)
    trace_key: str | None = _unprefixed("TRACE_KEY", repr=False)
    learn_url: str | None = _unprefixed("LEARN_URL", repr=False)
    learn_key: str | None = _unprefixed("LEARN_KEY", repr=False)
    nexus_url: str | None = _unprefixed("NEXUS_URL", repr=False)
    nexus_key: str | None = _unprefixed("NEXUS_KEY", repr=False)
    prompts_url: str | None = _unprefixed("PROMPTS_URL", repr=False)
    prompts_key: str | None = _unprefixed("PROMPTS_KEY", repr=False)
    relay_url: str | None = _unprefixed("RELAY_URL", repr=False)
    relay_key: str | None = _unprefixed("RELAY_KEY", repr=False)

    @field_validator(
        "public_url", "trace_url", "learn_url", "nexus_url", "prompts_url", "relay_url"
    )
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is not None:
            try:
                HttpUrl(url)
            except ValidationError:
                raise ValueError("it must be a URL that starts with http:// or https://") from None
        return url and url.strip()

    @field_validator("trace_key", "learn_key", "nexus_key", "prompts_key", "relay_key")
    @classmethod
    def _fit_for_a_header(cls, key: str | None) -> str | None:
        if key and not key.strip().isprintable():
            raise ValueError("it must not hold a line break or another control character")
        return key and key.strip()

    @field_validator("home", "cache", "projects_dir")
    @classmethod
    def _absolute(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser().resolve()

    @property
    def credentials(self) -> list[str]:
        """Every key among the settings."""
        return [value for name, value in self if name.endswith("_key") and value]

    @property
    def providers(self) -> dict[str, ProviderAccess]:
        """The URL and key of each provider for which either is set."""
        pairs = {
            str(name): ProviderAccess(getattr(self, f"{name}_url"), getattr(self, f"{name}_key"))
            for name in HOSTED_PROVIDERS
        }
        return {name: pair for name, pair in pairs.items() if pair.url or pair.key}

    @property
    def extra_hosts(self) -> set[str]:
        """The names in RATCHET_ALLOWED_HOSTS, without ports."""
        entries = self.allowed_hosts.replace(",", " ").split()
        return {host_name(entry.rpartition("://")[2]) for entry in entries}

    @property
    def sandbox_writable_paths(self) -> list[Path]:
        """The paths in RATCHET_SANDBOX_WRITABLE."""
        return [Path(name).expanduser() for name in self.sandbox_writable.split(":") if name]

    @property
    def is_private(self) -> bool:
        """Whether only this machine can reach the service."""
        return is_loopback(self.host) and not self.extra_hosts


@cache
def settings() -> Settings:
    """Return this process's settings. Raises InvalidInput for one that is not valid."""
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        place = str(problem["loc"][0])
        name = place if place.isupper() else f"RATCHET_{place.upper()}"
        cause = problem["msg"].removeprefix("Value error, ")
        raise InvalidInput(f"{name} is not valid: {cause[0].lower()}{cause[1:]}.") from None


def is_loopback(host: str) -> bool:
    """Return whether a host is this machine's loopback."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def host_name(address: str) -> str:
    """Return the host of HOST:PORT, or an empty text if it is malformed."""
    try:
        return urlsplit(f"//{address}").hostname or ""
    except ValueError:
        return ""


def require_safe_auth(host: str) -> None:
    """Raise if RATCHET_AUTH=off would expose the service beyond this machine."""
    if settings().auth == "off" and (not is_loopback(host) or settings().extra_hosts):
        raise InvalidInput(
            "RATCHET_AUTH=off works on loopback only, with no RATCHET_ALLOWED_HOSTS, since "
            "whoever can write to Ratchet can run code. Unset it."
        )
