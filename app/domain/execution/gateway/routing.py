"""Which requests come to the gateway, how a program is made to send them, and where they go."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from app.conversations import PATHS, api_of
from app.integrations.brains import Endpoint
from app.integrations.runners import Command

# The segment of a gateway's path that the original URL follows.
REDIRECTED = "to"

_HOOKS = Path(__file__).with_name("hooks")
# These patterns also run in JavaScript.
_PROVIDER_HOSTS = (
    r"^https://([^/]+\.)?(api\.(openai|anthropic|groq|deepseek|cohere|voyageai)\.com|openrouter\.ai"
    r"|api\.(mistral|x|together|fireworks|perplexity|cerebras|moonshot)\.ai|api\.together\.xyz"
    r"|openai\.azure\.com|services\.ai\.azure\.com|generativelanguage\.googleapis\.com"
    r"|[\w-]*aiplatform\.googleapis\.com|bedrock-(agent-)?runtime\.[\w-]+\.amazonaws\.com"
    r"|ai-gateway\.vercel\.sh|router\.huggingface\.co)/"
)
_OTHER_MODEL_PATHS = (
    r"(/images/(generations|edits|variations)|/audio/(speech|transcriptions|translations)"
    r"|/v\d/rerank|:(embedContent|batchEmbedContents)|/model/.+/invoke[\w-]*)$"
)
_FREE_PATHS = re.compile(
    r"(/moderations|/count[_-]tokens|:countTokens|/input_tokens|/tokenize|/api/show|/traces/ingest"
    r"|/files|/cancel|/conversations(/.*)?|/threads(/[^/]+/messages)?)$"
)
_BASE_URL_NAME = re.compile(
    r"(OPENAI|ANTHROPIC|GEMINI|MISTRAL|OLLAMA|OPENROUTER|GROQ|DEEPSEEK|LITELLM|LLM)\w*_"
    r"(URL|BASE|ENDPOINT|HOST)$"
)
_VERSION = re.compile(r".*/v\d\w*(/openai)?(?=/)")


def redirected(command: Command, address: str) -> Command:
    """Return the command with the hooks that send its model requests to the gateway's address."""
    node_option = f"--require {json.dumps(str(_HOOKS / 'preload.cjs'), ensure_ascii=False)} "
    prefixes = {"PYTHONPATH": f"{_HOOKS}{os.pathsep}", "NODE_OPTIONS": node_option}
    variables = {
        **command.variables,
        **{name: first + command.variables.get(name, "") for name, first in prefixes.items()},
        "RATCHET_GATEWAY": f"{address}/{REDIRECTED}",
        "RATCHET_GATEWAY_PATTERN": "|".join(
            [f"({'|'.join(PATHS.values())})/?$", "/moderations$", model_urls(command.variables)]
        ),
    }
    # A command that sets one of these itself, as `PYTHONPATH=. python a.py` does, keeps the hook.
    line = re.sub(
        r"(?<![^\s;&(])(PYTHONPATH|NODE_OPTIONS)=",
        lambda found: found[0] + shlex.quote(prefixes[found[1]]),
        command.line,
    )
    return replace(command, line=line, variables=variables)


def model_urls(variables: Mapping[str, str]) -> str:
    """Return a pattern for URLs that are known to be a model's, whatever their body holds."""
    bases = [
        "^" + re.sub(r"[^\w/:-]", r"\\\g<0>", url.rstrip("/")) + "/"
        for name, url in variables.items()
        if _BASE_URL_NAME.search(name) and url.startswith(("http://", "https://"))
    ]
    return "|".join([_PROVIDER_HOSTS, _OTHER_MODEL_PATHS, *bases])


def looks_like_a_model_request(path: str, body: Mapping[str, object]) -> bool:
    """Other services have such paths as /messages too, but name no model and offer no tools."""
    is_marked = "model" in body or "tools" in body or re.search("/(models?|deployments)/", path)
    return path.endswith("/moderations") or (bool(is_marked) and api_of(path) is not None)


def is_free(path: str) -> bool:
    """Return whether providers charge nothing for a request to this path."""
    return bool(_FREE_PATHS.search(path))


def base_of(url: str) -> str | None:
    """Return a model URL up to its version, such as https://host/v1/."""
    found = _VERSION.match(url)
    return found and f"{found[0]}/"


def served_url(endpoint: Endpoint, path: str) -> str:
    """Return the served model's URL for a path. SDKs differ on whether a base URL holds /v1."""
    base, _, query = endpoint.url.partition("?")
    rest = _VERSION.sub("", path, count=1)
    return base.rstrip("/") + rest + (f"?{query}" if query else "")
