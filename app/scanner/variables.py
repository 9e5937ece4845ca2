"""The environment variables that an agent's code and its model's provider read."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from app.scanner.codebase import Codebase
from app.scanner.found import FoundAgent

EXAMPLE_ENV_FILES = (".env.example", ".env.sample", ".env.template", ".env.local.example")


@dataclass(frozen=True)
class _Provider:
    # Words in the project's imports, and in the name of a model or framework.
    imports: tuple[str, ...]
    named: str
    keys: tuple[str, ...]
    # Where its keys are sent, and what else a request needs. They go wherever a key goes.
    companions: tuple[str, ...]


def _provider(imports: str, named: str, keys: str, companions: str) -> _Provider:
    return _Provider(tuple(imports.split()), named, tuple(keys.split()), tuple(companions.split()))


def _usual_provider(name: str, imports: str = "", companions: str = "") -> _Provider:
    """Return one whose SDK reads NAME_BASE_URL, where LiteLLM reads NAME_API_BASE."""
    prefix = name.upper()
    return _provider(
        f"{name} langchain_{name} {imports}",
        name,
        f"{prefix}_API_KEY",
        f"{prefix}_BASE_URL {prefix}_API_BASE {companions}",
    )


_OPENAI = _provider(
    "openai langchain_openai",
    r"openai|^gpt|^o\d",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL OPENAI_API_BASE OPENAI_MODEL OPENAI_ORG_ID OPENAI_PROJECT_ID",
)
_PROVIDERS = (
    _OPENAI,
    _provider(
        "anthropic langchain_anthropic claude_agent_sdk",
        "anthropic|claude",
        "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_BASE_URL ANTHROPIC_API_BASE ANTHROPIC_API_URL",
    ),
    _provider(
        "AzureOpenAI AsyncAzureOpenAI AzureChatOpenAI AzureProvider ai-sdk/azure",
        "azure",
        "AZURE_OPENAI_API_KEY AZURE_OPENAI_AD_TOKEN AZURE_API_KEY",
        "AZURE_OPENAI_ENDPOINT OPENAI_API_VERSION AZURE_OPENAI_API_VERSION AZURE_API_BASE "
        "AZURE_API_VERSION AZURE_RESOURCE_NAME",
    ),
    _provider(
        "genai generativeai langchain_google_genai google.adk ai-sdk/google",
        "gemini|google",
        "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY",
        "GOOGLE_GEMINI_BASE_URL GEMINI_API_BASE GOOGLE_VERTEX_BASE_URL GOOGLE_GENAI_USE_VERTEXAI "
        "GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION",
    ),
    _provider(
        "bedrock langchain_aws AnthropicBedrock AsyncAnthropicBedrock BedrockModel",
        r"bedrock|^(\w+\.)?(anthropic|amazon|meta)\.",
        "AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN "
        "AWS_PROFILE",
        "AWS_REGION AWS_DEFAULT_REGION AWS_REGION_NAME AWS_ENDPOINT_URL "
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME AWS_BEDROCK_RUNTIME_ENDPOINT ANTHROPIC_BEDROCK_BASE_URL",
    ),
    _usual_provider("mistral", "mistralai langchain_mistralai", "MISTRAL_SERVER_URL"),
    _usual_provider("ollama", companions="OLLAMA_HOST"),
    *map(_usual_provider, ("groq", "openrouter", "deepseek", "fireworks", "cerebras", "xai")),
    _provider(
        "litellm LiteLlm",
        "litellm",
        "LITELLM_PROXY_API_KEY LITELLM_API_KEY",
        "LITELLM_PROXY_API_BASE LITELLM_API_BASE LITELLM_BASE_URL",
    ),
)
_READS_VARIABLE = re.compile(
    r"""(?:environ(?:\.get\(|\[)|getenv\(|process\.env\[)\s*["'](\w+)["']|process\.env\.(\w+)"""
)


def imported_providers(codebase: Codebase) -> list[_Provider]:
    """Return those that the project imports, or whose key its .env.example asks for."""
    examples = [path for name in EXAMPLE_ENV_FILES for path in codebase.by_name.get(name, [])]
    asked = b" ".join(codebase.read(path) or b"" for path in examples).decode(errors="replace")
    return [
        provider
        for provider in _PROVIDERS
        if codebase.importers(provider.imports)
        # Only the first: an AWS access key is more often for storage than for a model.
        or provider.keys[0] in asked
    ]


def provider_variables(agent: FoundAgent, imported: list[_Provider]) -> list[str]:
    """Return the variables of the agent's own provider, and of the imported ones."""
    words = [agent.model or "", agent.framework if agent.framework.endswith("-sdk") else ""]
    named = [each for each in _PROVIDERS if any(re.search(each.named, word) for word in words)]
    providers = [*named, *imported]
    # Frameworks that take a model's name as text send a bare or unknown name to OpenAI.
    if not named and all(each.keys[0].startswith("LITELLM") for each in imported):
        providers.append(_OPENAI)
    names = (name for provider in providers for name in (*provider.keys, *provider.companions))
    return list(dict.fromkeys(names))


def with_companions(names: Collection[str]) -> list[str]:
    """Return the names, and with each provider's key the variables of its URL.

    Without its URL, a key for a company's gateway would go to the provider itself.
    """
    providers = [each for each in _PROVIDERS if any(key in names for key in each.keys)]
    return list(dict.fromkeys([*names, *(name for each in providers for name in each.companions)]))


def lacking_keys(wanted: Collection[str], given: Collection[str], model: str | None) -> list[str]:
    """Return the usual key of each wanted provider that is given none.

    Where the model's name tells its provider, the others do not count.
    """
    providers = [each for each in _PROVIDERS if each.keys[0] in wanted]
    of_model = [each for each in providers if re.search(each.named, (model or "").lower())]
    return [each.keys[0] for each in of_model or providers if set(each.keys).isdisjoint(given)]


def variables_read(sources: Iterable[str]) -> list[str]:
    """Return the variables that these sources read by name, without Ratchet's own."""
    found = (match for source in sources for match in _READS_VARIABLE.findall(source))
    names = {python or node for python, node in found}
    return sorted(name for name in names if not name.startswith(("RATCHET_", "LOOP_KEY")))
