"""Settings, read from the environment. docs/reference.md describes each."""

from functools import cache
from ipaddress import ip_address
from pathlib import Path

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
    database_url: str | None = Field(default=None, repr=False)
    redis_url: str | None = Field(default=None, repr=False)
    loop_key: str | None = Field(default=None, validation_alias="LOOP_KEY", repr=False)
    secret_key: str | None = Field(default=None, repr=False)
    lease_seconds: float = Field(default=30, gt=0, allow_inf_nan=False)
    model: str | None = None
    model_url: str | None = None
    model_key: str | None = Field(default=None, repr=False)

    @field_validator("home", "cache")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()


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
