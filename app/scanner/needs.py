"""What an agent needs beside its code: variables, dependencies and cases."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from app.scanner.codebase import Codebase, nearest_first
from app.scanner.found import FoundAgent

# As `run` in ratchet.toml, it leaves the runner to Go.
DRAFTED_RUN = "auto"


@dataclass(frozen=True)
class _Provider:
    # Words in the project's imports, and in the name of a model or framework.
    imports: tuple[str, ...]
    named: str
    variables: tuple[str, ...]


_OPENAI = _Provider(
    ("openai", "langchain_openai"),
    r"openai|^gpt|^o\d",
    ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_MODEL", "OPENAI_ORG_ID"),
)
_PROVIDERS = (
    _OPENAI,
    _Provider(
        ("anthropic", "langchain_anthropic", "claude_agent_sdk"),
        "anthropic|claude",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    ),
    _Provider(
        ("AzureOpenAI", "AsyncAzureOpenAI", "AzureChatOpenAI"),
        "azure",
        ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "OPENAI_API_VERSION"),
    ),
    _Provider(
        ("genai", "generativeai", "langchain_google_genai"),
        "gemini|google",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
    ),
    _Provider(("groq", "langchain_groq"), "groq", ("GROQ_API_KEY",)),
    _Provider(("mistralai", "langchain_mistralai"), "mistral", ("MISTRAL_API_KEY",)),
    _Provider(("openrouter",), "openrouter", ("OPENROUTER_API_KEY",)),
    _Provider(("ollama", "langchain_ollama"), "ollama", ("OLLAMA_HOST", "OLLAMA_BASE_URL")),
)
_READS_VARIABLE = re.compile(
    r"""(?:environ(?:\.get\(|\[)|getenv\(|process\.env\[)\s*["'](\w+)["']|process\.env\.(\w+)"""
)
_IN_A_VENV = "python3 -m venv .venv && .venv/bin/pip install --quiet"
# The first file that the project has decides.
_PYTHON_SETUPS = {
    "uv.lock": "uv sync --frozen",
    "poetry.lock": "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-root",
    "requirements.txt": f"{_IN_A_VENV} -r requirements.txt",
    "pyproject.toml": f"{_IN_A_VENV} .",
}
_NODE_SETUPS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "package.json": "npm install",
}
_TABLES = (".csv", ".tsv", ".jsonl", ".xlsx")
_NAMED_LIKE_CASES = re.compile(
    r"case|eval|dataset|example|golden|label|sample|benchmark|test|promptfoo|fine.?tun",
    re.IGNORECASE,
)
# Most YAML under tests/ or examples/ is settings or recorded traffic.
_YAML_CASES = re.compile(
    r"(?:(?:eval|promptfoo|dataset|cases|golden).*|(?:test|example|label|sample)[^/]*)\.ya?ml$",
    re.IGNORECASE,
)
_NOT_OURS = re.compile(r"(^|/)(\.|node_modules/|vendor/|site-packages/)")
_MOST_CASE_FILES = 20


def imported_providers(codebase: Codebase) -> list[_Provider]:
    return [provider for provider in _PROVIDERS if codebase.importers(provider.imports)]


def provider_variables(agent: FoundAgent, imported: list[_Provider]) -> list[str]:
    """Those of the provider that the agent names, and of those that the project imports."""
    words = [agent.model or "", agent.framework if agent.framework.endswith("-sdk") else ""]
    named = [each for each in _PROVIDERS if any(re.search(each.named, word) for word in words)]
    providers = dict.fromkeys([*named, *imported] or [_OPENAI])
    return [name for provider in providers for name in provider.variables]


def variables_read(sources: Iterable[str]) -> list[str]:
    found = (match for source in sources for match in _READS_VARIABLE.findall(source))
    names = {python or node for python, node in found}
    return sorted(name for name in names if not name.startswith(("RATCHET_", "LOOP_KEY")))


def setup_command(paths: Collection[str], is_python: bool) -> str | None:
    """What installs the dependencies, as the project's lock file or manifest suggests."""
    setups = _PYTHON_SETUPS if is_python else _NODE_SETUPS
    return next((command for name, command in setups.items() if name in paths), None)


def likely_case_files(paths: Iterable[str], near: str) -> list[str]:
    """By their names alone, those nearest to the agent first. Most JSON and YAML is settings."""
    tables = [
        path
        for path in paths
        if not _NOT_OURS.search(path)
        and (
            path.lower().endswith(_TABLES)
            or (path.lower().endswith(".json") and _NAMED_LIKE_CASES.search(path))
            or _YAML_CASES.search(path)
        )
    ]
    ranked = sorted(nearest_first(tables, near), key=lambda path: not is_named_like_cases(path))
    return ranked[:_MOST_CASE_FILES]


def is_named_like_cases(path: str) -> bool:
    return bool(_NAMED_LIKE_CASES.search(path))
