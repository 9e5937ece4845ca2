"""Settings, read from the environment. docs/reference.md describes each."""

from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.core.errors import InvalidInput

DEFAULT_PORT = 8321


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RATCHET_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("ratchet"))
    cache: Path = Field(default_factory=lambda: user_cache_path("ratchet"))
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=1, le=65535)
    url: str | None = None
    allowed_hosts: str = ""
    auth: Literal["on", "off"] = "on"
    sandbox: Literal["auto", "off"] = "auto"
    projects_dir: Path | None = None
    database_url: str | None = Field(default=None, repr=False)
    redis_url: str | None = Field(default=None, repr=False)
    loop_key: str | None = Field(default=None, validation_alias="LOOP_KEY", repr=False)
    secret_key: str | None = Field(default=None, repr=False)
    lease_seconds: float = Field(default=30, gt=0, allow_inf_nan=False)
    model: str | None = None
    model_url: str | None = None
    model_key: str | None = Field(default=None, repr=False)

    @field_validator("home", "cache", "projects_dir")
    @classmethod
    def _absolute(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser().resolve()

    @property
    def extra_hosts(self) -> set[str]:
        """The names in RATCHET_ALLOWED_HOSTS, without ports."""
        entries = self.allowed_hosts.replace(",", " ").split()
        return {host_name(entry.rpartition("://")[2]) for entry in entries}

    @property
    def is_private(self) -> bool:
        """Whether only this machine can reach the service."""
        return is_loopback(self.host) and not self.extra_hosts


@cache
def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"RATCHET_{problem['loc'][0]}".upper()
        raise InvalidInput(f"{name} is not valid: {problem['msg'].lower()}.") from None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def host_name(address: str) -> str:
    try:
        return urlsplit(f"//{address}").hostname or ""
    except ValueError:
        return ""


def require_safe_auth(host: str) -> None:
    if settings().auth == "off" and (not is_loopback(host) or settings().extra_hosts):
        raise InvalidInput(
            "RATCHET_AUTH=off works on loopback only, with no RATCHET_ALLOWED_HOSTS, since "
            "whoever can write to Ratchet can run code. Unset it."
        )
