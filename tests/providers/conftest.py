"""Chooses the models: those whose keys are set with --real-providers, else a scripted one."""

import os
from contextlib import closing
from dataclasses import dataclass, field

import pytest

from app.conversations.messages import Role, ToolCall
from app.core.model_names import EXAMPLE_MODELS, ModelName
from app.integrations.brains.access import HostedAccess
from tests.support.provider_servers import KEY, ProviderServer


@dataclass(frozen=True)
class Hosted:
    name: str
    url: str | None
    key: str | None = field(repr=False)

    @property
    def endpoint(self):
        return HostedAccess(self.url, self.key).endpoint(ModelName.parse(self.name))


def real_models(variables):
    """A model for each provider that has a key, or a URL of its own."""
    models = []
    for provider, usual in EXAMPLE_MODELS.items():
        name = provider.upper()
        url = variables.get(f"RATCHET_{name}_URL")
        key = variables.get(f"RATCHET_{name}_KEY") or variables.get(f"{name}_API_KEY")
        if url or key:
            models.append(
                Hosted(f"{provider}:{variables.get(f'TEST_{name}_MODEL', usual)}", url, key)
            )
    return models


def pytest_configure(config):
    if config.getoption("real_providers") and not real_models(os.environ):
        raise pytest.UsageError("No provider's key is set. Set one, such as OPENAI_API_KEY.")


def pytest_generate_tests(metafunc):
    if not metafunc.config.getoption("real_providers"):
        return
    models = real_models(os.environ)
    applies = metafunc.definition.get_closest_marker("only_if")
    models = [model for model in models if not applies or applies.kwargs["holds"](model)]
    metafunc.parametrize("hosted", models, ids=lambda model: model.name)


@pytest.fixture
def hosted():
    """A scripted stand-in, so that these tests are known to work when someone brings a key."""
    with closing(ProviderServer()) as server:
        server.script = _scripted_reply
        yield Hosted(f"openai:{EXAMPLE_MODELS['openai']}", f"{server.root}/v1", KEY)


def _scripted_reply(sent):
    if sent.headers["authorization"] != f"Bearer {KEY}":
        return 401, {"error": {"message": "Incorrect API key provided"}}
    last = sent.decoded.messages[-1]
    if last.role is Role.TOOL:
        return f"It says: {last.text}"
    if any(tool.name == "cancel_order" for tool in sent.decoded.tools):
        return ToolCall("cancel_order", {"number": 7})
    return "ok"
