"""Model names, as RATCHET_MODEL and ratchet.toml write them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from app.core.errors import InvalidInput

DEFAULT_LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"


class ModelProvider(StrEnum):
    """Who serves a model."""

    OPENAI = "openai"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    AZURE = "azure"
    BEDROCK = "bedrock"
    MISTRAL = "mistral"
    DEEPSEEK = "deepseek"
    OPENROUTER = "openrouter"
    OLLAMA = "ollama"
    VLLM = "vllm"
    LOCAL = "local"


HOSTED_PROVIDERS = tuple(each for each in ModelProvider if each is not ModelProvider.LOCAL)

# The names that messages and forms suggest. A test holds them, and those in the manual, against
# the SDKs' lists of models that are ending.
EXAMPLE_MODELS = {
    ModelProvider.OPENAI: "gpt-6.2-sol",
    ModelProvider.ANTHROPIC: "claude-sonnet-5-5",
    ModelProvider.GEMINI: "gemini-3.8-flash",
    ModelProvider.AZURE: "gpt-6.2-sol",
    ModelProvider.BEDROCK: "us.anthropic.claude-sonnet-5-5",
    ModelProvider.MISTRAL: "mistral-large-latest",
    ModelProvider.DEEPSEEK: "deepseek-v4-pro",
    ModelProvider.OPENROUTER: "anthropic/claude-sonnet-5.5",
    ModelProvider.OLLAMA: "qwen3:32b",
    ModelProvider.VLLM: "Qwen/Qwen3-32B",
}
EXAMPLE_CHEAP_MODEL = "gpt-6-luna"


@dataclass(frozen=True)
class ModelName:
    """A model's provider and name, written as PROVIDER:NAME."""

    provider: ModelProvider
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read PROVIDER:NAME. Raises InvalidInput."""
        provider, _, name = text.strip().partition(":")
        if provider not in list(ModelProvider) or not name:
            others = ", ".join(HOSTED_PROVIDERS[1:])
            raise InvalidInput(
                f"{text!r} is not a model that Ratchet can use. Write openai:NAME for any "
                f"OpenAI-compatible endpoint, PROVIDER:NAME for one of {others}, or "
                "local:REPO_OR_FOLDER."
            )
        return cls(ModelProvider(provider), name)

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"
