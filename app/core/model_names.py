"""Model names, as RATCHET_MODEL and ratchet.toml write them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from app.core.errors import InvalidInput

DEFAULT_LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"


class Provider(StrEnum):
    OPENAI = "openai"
    ANTHROPIC = "anthropic"
    LOCAL = "local"


@dataclass(frozen=True)
class ModelName:
    provider: Provider
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        provider, _, name = text.strip().partition(":")
        if provider not in list(Provider) or not name:
            raise InvalidInput(
                f"{text!r} is not a model that Ratchet can use. Write openai:NAME for any "
                "OpenAI-compatible endpoint, anthropic:NAME, or local:REPO_OR_FOLDER."
            )
        return cls(Provider(provider), name)

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"
