"""The real SDKs under pydantic-ai, against scripted servers on loopback."""

import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from app.conversations.messages import Role, ToolCall, ToolDefinition, Usage
from app.core.errors import BillingRefused, InvalidInput, Unavailable
from app.core.model_names import (
    EXAMPLE_CHEAP_MODEL,
    EXAMPLE_MODELS,
    HOSTED_PROVIDERS,
    ModelName,
    ModelProvider,
)
from app.core.settings import ProviderAccess
from app.domain.changes.rewriting import UnusableReply, prompt_in
from app.integrations.brains.access import EXAMPLE_URLS, HostedAccess
from app.integrations.brains.client import ModelClient
from app.integrations.brains.endpoint import DEFAULT_URLS
from app.integrations.brains.profile import ModelProfile, profile_of
from app.integrations.brains.reply import BrainReply, Busy
from app.integrations.models import Models
from schemas import model_choice
from tests.support.provider_servers import KEY, SIGNATURE, ProviderServer

HI = [{"role": "user", "content": "Hi"}]
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYAAAAAYAAjCB0C8AAAAASUVORK5CYII="
)
# For each provider: where the request must go, and the header that must hold the key.
WIRE = {
    "openai": ("/chat/completions", "authorization"),
    "anthropic": ("/v1/messages", "authorization"),
    "gemini": ("/v1beta/models/gemini-3.8-flash:generateContent", "x-goog-api-key"),
    "azure": ("/openai/v1/responses", "api-key"),
    "bedrock": ("/model/us.anthropic.claude-sonnet-5-5/converse", "authorization"),
    "mistral": ("/v1/chat/completions", "authorization"),
    "deepseek": ("/v1/chat/completions", "authorization"),
    "openrouter": ("/api/v1/chat/completions", "authorization"),
    "ollama": ("/v1/chat/completions", "authorization"),
    "vllm": ("/v1/chat/completions", "authorization"),
}
every_provider = pytest.mark.parametrize("provider", HOSTED_PROVIDERS)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with closing(ProviderServer()) as started:
        yield started


def client_of(server, name, path="", prices=None):
    name = name if ":" in name else f"{name}:{EXAMPLE_MODELS[name]}"
    access = HostedAccess(server.root + path, KEY, prices, name)
    return ModelClient(access.endpoint(ModelName.parse(name)))


def ask(client, messages=HI, tools=()):
    return client.ask(messages, 1, 30, client.profile.reply_tokens, tools)


def error(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


@every_provider
def test_each_provider_gets_its_own_format_key_and_limit_and_nothing_of_the_shell(
    server, monkeypatch, provider
):
    for name in [
        "OPENAI_API_KEY",
        "OPENAI_ORG_ID",
        "OPENAI_PROJECT_ID",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "GOOGLE_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
    ]:
        monkeypatch.setenv(name, "of-the-shell")
    with closing(ProviderServer()) as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.root)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        client = client_of(server, provider, prices=f"{EXAMPLE_MODELS[provider]}=1/10")
        reply = client.ask([{"role": "system", "content": "Be brief."}, *HI], 1, 30, 700)

    (sent,), (path, header) = server.received, WIRE[provider]
    assert (reply, proxy.received) == (BrainReply("Hello", False, 110, pytest.approx(0.0002)), [])
    assert sent.path.partition("?")[0] == path
    assert sent.headers[header].removeprefix("Bearer ") == KEY
    assert "of-the-shell" not in str(sent)
    assert sent.decoded.max_tokens == 700
    assert [(each.role, each.text) for each in sent.decoded.messages] == [
        (Role.SYSTEM, "Be brief."),
        (Role.USER, "Hi"),
    ]


@every_provider
def test_a_failure_is_tried_once_and_an_image_stays_an_image(server, provider):
    server.script = lambda _: error(503, "down")
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}
    parts = [{"type": "text", "text": "What is it?"}, image]
    name = "deepseek:deepseek-flash" if provider == "deepseek" else provider

    with pytest.raises(Busy, match="down"):
        ask(client_of(server, name), [{"role": "user", "content": parts}])

    (sent,) = server.received
    assert re.fullmatch(r"What is it\?\s*\[(image|file)\]", sent.decoded.messages[-1].text)
    assert PIXEL in json.dumps(sent.body)


@every_provider
def test_a_tools_result_goes_back_with_the_reasoning_that_the_provider_signed(server, provider):
    client = client_of(server, provider)
    tool = ToolDefinition("read", "Reads.", {"type": "object", "properties": {}})
    server.script = lambda _: ToolCall("read", {"path": "a.py"})
    turn = json.loads(json.dumps(ask(client, tools=[tool]).tool_turn))
    result = {"role": "tool", "tool_call_id": turn["tool_calls"][0]["id"], "content": "print(1)"}
    server.script = lambda _: "Done"

    assert ask(client, [*HI, turn, result], [tool]).text == "Done"
    sent = server.received[-1]
    calls = [call for message in sent.decoded.messages for call in message.tool_calls]
    assert [(call.name, call.arguments) for call in calls] == [("read", {"path": "a.py"})]
    assert sent.decoded.messages[-1].role is Role.TOOL
    assert "print(1)" in sent.decoded.messages[-1].text
    if provider in ("anthropic", "gemini", "azure", "bedrock", "deepseek"):
        assert SIGNATURE in json.dumps(sent.body)


def test_openais_own_server_is_asked_through_responses_and_stores_nothing(server, monkeypatch):
    monkeypatch.setitem(DEFAULT_URLS, ModelProvider.OPENAI, f"{server.root}/v1")
    endpoint = HostedAccess(None, KEY).endpoint(ModelName.parse("openai:gpt-6.2-sol"))

    assert ask(ModelClient(endpoint)).text == "Hello"
    assert (server.received[0].path, server.received[0].body["store"]) == ("/v1/responses", False)


@pytest.mark.parametrize("provider", ["azure", "openai"])
@pytest.mark.parametrize(
    "path", ["", "/openai/deployments/prod", "/openai/deployments/prod/chat/completions"]
)
def test_azures_url_keeps_its_api_version(server, provider, path):
    assert ask(client_of(server, f"{provider}:prod", f"{path}?api-version=2024-10-21")).text

    (sent,) = server.received
    assert sent.path == "/openai/deployments/prod/chat/completions?api-version=2024-10-21"
    assert sent.headers["api-key"] == KEY


@pytest.mark.parametrize("name", ["mistral", "ollama", "deepseek", "openai:mistral-small"])
def test_servers_that_know_only_max_tokens_get_that(server, name):
    ask(client_of(server, name))
    assert [key for key in server.received[0].body if "tokens" in key] == ["max_tokens"]


@pytest.mark.parametrize(
    ("name", "field", "refusal"),
    [
        ("azure:prod", "max_tokens", error(400, "Unsupported parameter: 'max_tokens'.")),
        (
            "openai:gpt-alias",
            "max_completion_tokens",
            (422, {"detail": [{"type": "extra_forbidden", "loc": ["max_completion_tokens"]}]}),
        ),
    ],
)
def test_a_server_that_refuses_one_name_of_the_limit_gets_the_other(server, name, field, refusal):
    server.script = lambda sent: refusal if field in sent.body else "Hello"
    client = client_of(server, name)

    assert [ask(client).text, ask(client).text] == ["Hello", "Hello"]
    assert [sent.decoded.max_tokens for sent in server.received] == [16_000] * 3


@pytest.mark.parametrize(
    "refusal",
    [
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "max_tokens: 16000 > 8192, which is the maximum allowed for claude-3-5-haiku-20241022",
        "max_tokens is too large: 16000. This model supports at most 8192 completion tokens.",
    ],
)
def test_a_lower_limit_on_replies_is_learned_from_the_refusal(server, refusal):
    server.script = lambda sent: error(400, refusal) if sent.decoded.max_tokens > 8192 else "Hello"
    client = client_of(server, "deepseek")

    assert [ask(client).text, ask(client).text] == ["Hello", "Hello"]
    assert [sent.decoded.max_tokens for sent in server.received] == [16_000, 8192, 8192]


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("name", ["vllm:own", "openai:own"])
def test_a_reply_is_fitted_into_a_context_of_8k(server, name, is_listed):
    def vllm(sent):
        needed = len(sent.decoded.messages[0].text) // 2 + sent.decoded.max_tokens
        said = f"This model's maximum context length is 8192 tokens. You requested {needed}."
        return (400, {"object": "error", "message": said}) if needed > 8192 else "Hello"

    server.script = vllm
    if is_listed:
        server.pages["/v1/models"] = {"data": [{"id": "own", "max_model_len": 8192}]}
    client = client_of(server, name, "/v1")

    assert ask(client, [{"role": "user", "content": "x" * 9000}]).text == "Hello"
    assert client.profile.context_tokens == (8192 if is_listed else None)
    with pytest.raises(Unavailable, match="maximum context length"):
        ask(client, [{"role": "user", "content": "x" * 30_000}])


def test_the_size_of_a_model_sets_its_limits_and_not_where_it_runs(server):
    server.pages["/api/ps"] = {"models": [{"name": "qwen3:32b", "context_length": 4096}]}
    large = profile_of("/models/a.gguf", 32_768, 7 * 10**9, is_local=True)
    tiny = profile_of("/models/b.gguf", 8192, 360 * 10**6, is_local=True)

    assert (large, large.room(120_000, 5000)) == (ModelProfile(32_768, 16_000, False), 39_321)
    assert (tiny, tiny.room(120_000, 5000)) == (ModelProfile(8192, 300, True), 5000)
    assert client_of(server, "ollama").profile.room(48_000, 10_000) == 5000
    assert client_of(server, "ollama:smollm2:360m").profile.is_tiny
    assert client_of(server, "anthropic").profile.room(120_000, 5000) == 120_000


@pytest.mark.parametrize(
    ("usage", "billed"),
    [
        ({"total_tokens": 6100}, Usage(1000, 5100)),
        ({"prompt_tokens_details": {"cached_tokens": 900}}, Usage(1000, 100, 900)),
    ],
)
def test_hidden_reasoning_and_cached_input_are_priced_as_billed(server, usage, billed):
    counts = {"prompt_tokens": 1000, "completion_tokens": 100, **usage}
    server.script = lambda _: (200, {"choices": [{"message": {"content": "a"}}], "usage": counts})
    client = client_of(server, "openai")

    reply = ask(client)

    assert (reply.tokens, reply.cost_usd) == (billed.tokens, client.endpoint.cost(billed))
    assert reply.cost_usd != client.endpoint.cost(Usage(1000, 100))


@pytest.mark.parametrize(
    ("name", "reply", "kind", "words"),
    [
        ("openai", error(200, "Slow down", code=429), Busy, "429: Slow down"),
        ("openrouter", error(200, "Provider returned error"), Busy, "Provider returned"),
        ("openai", error(429, "Quota", code="insufficient_quota"), BillingRefused, "billing"),
        ("openai", error(200, "Quota", type="insufficient_quota"), BillingRefused, "billing"),
        ("deepseek", error(402, "Insufficient Balance"), BillingRefused, "billing"),
        ("anthropic", error(400, "Your credit balance is too low"), BillingRefused, "billing"),
        ("gemini", error(429, "Check your plan and billing details."), Busy, "429"),
    ],
)
def test_an_outage_is_told_from_a_lack_of_credit(server, name, reply, kind, words):
    server.script = lambda _: reply
    with pytest.raises(kind, match=words):
        ask(client_of(server, name))


@pytest.mark.parametrize(
    ("name", "reply", "words"),
    [
        ("openai", (404, "Not Found"), "was not found.*next:set_model_url"),
        ("ollama", error(404, "model 'x' not found"), "model 'x' not found"),
        ("mistral", error(400, "Invalid model: x"), "Invalid model: x.*the model's name"),
        ("gemini", error(400, "API key not valid."), "refused the key.*next:set_model_key"),
        ("openai", error(400, f"Incorrect API key provided: {KEY}"), "refused the key"),
        ("bedrock", (403, {"message": f"{KEY} has no access"}), r"\[secret\] has no access"),
        ("openai", (200, {"status": "ok"}), "that of its chat API"),
    ],
)
def test_the_probe_names_a_wrong_setting(server, name, reply, words):
    server.script = lambda _: reply
    with pytest.raises(Unavailable, match=words) as raised:
        client_of(server, name).probe()

    assert not isinstance(raised.value, Busy)
    assert [sent.decoded.max_tokens for sent in server.received] == [16]


def test_a_redirect_takes_no_key_to_another_server(server):
    with closing(ProviderServer()) as other:
        server.script, server.headers = lambda _: (307, {}), {"Location": f"{other.root}/messages"}
        with pytest.raises(Unavailable, match="redirects to another server"):
            ask(client_of(server, "anthropic"))
    assert other.received == []


@pytest.mark.parametrize(
    "message",
    [
        {"content": "<think>It is red.</think>\nred"},
        {"content": "A cherry, so it is red.\n</think>\n\nred"},
        {"content": "<think>Hm.</think>\n<think>It is red.</think>red"},
        {"content": "<thought>It is red.</thought>red"},
        {"content": "[THINK]It is red.[/THINK]red"},
        {"content": "<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>red"},
        {"content": "red", "reasoning_content": "It is red."},
        {"content": [{"type": "text", "text": "red"}]},
        {
            "content": [
                {"type": "thinking", "thinking": [{"type": "text", "text": "It is red."}]},
                {"type": "text", "text": "red"},
            ]
        },
    ],
)
def test_the_answer_comes_without_its_reasoning(server, message):
    server.script = lambda _: (200, {"choices": [{"message": message}]})
    assert ask(client_of(server, "openai")).answer == "red"


@pytest.mark.parametrize(
    "text", ["Reason between <think> and </think>, then answer.", "End it with `</think>` always."]
)
def test_an_answer_that_speaks_of_thinking_tags_stays_whole(text):
    assert BrainReply(text).answer == text


NEW = "Name the colour in one word."
NESTED = f"{NEW} Answer like this:\n```\nred\n```\nAdd nothing."


@pytest.mark.parametrize(
    ("reply", "instruction"),
    [
        (NEW, NEW),
        (f"Sure:\n```text\n{NEW}\n```\nGood luck!", NEW),
        (f"It said:\n```\nIt is red!\n```\nToo long. A better instruction:\n```\n{NEW}\n```", NEW),
        (f"```\nName the colour.\n```\nThat is vague, so:\n```\n{NEW}\n```", NEW),
        (f"The new prompt:\n```\n{NEW}\n```\nIt would answer:\n```\nred\n```", NEW),
        (f"```\nColour:\n```\nToo short. An improved prompt:\n```\n{NEW}\n```", NEW),
        (f"```\n{NESTED}\n```", NESTED),
        (f"````\n{NEW}\n```\nred\n```\n````", f"{NEW}\n```\nred\n```"),
        (f"```\n{NEW}\n```json\n{{}}\n```\n```", f"{NEW}\n```json\n{{}}\n```"),
        (f"```\n{NEW} Use no ``` marks.\n```", f"{NEW} Use no ``` marks."),
        (f"```\nIt is red!\n```\nHm.\n```\n{NEW}\n```", None),
        (f"It said ```It is red!``` and so:\n```\n{NEW}\n```", NEW),
        (f"```\nIt is red!\n```\nA better instruction:\n```\n{NEW}", None),
    ],
)
def test_a_rewrite_is_the_instruction_alone_or_a_failed_proposal(reply, instruction):
    if instruction:
        assert prompt_in(BrainReply(reply), "Name the colour.") == instruction
    else:
        with pytest.raises(UnusableReply):
            prompt_in(BrainReply(reply), "Name the colour.")


def test_a_key_goes_only_to_the_url_that_it_came_with():
    own = {
        ModelProvider.GEMINI: ProviderAccess(None, "of-gemini"),
        ModelProvider.OPENAI: ProviderAccess("http://127.0.0.1:1/v1", None),
    }
    access = HostedAccess("http://127.0.0.1:2/v1", "of-mistral", None, "mistral:large", own)

    def found(name):
        endpoint = access.endpoint(ModelName.parse(name))
        return endpoint.url, endpoint.key

    assert found("mistral:small") == ("http://127.0.0.1:2/v1", "of-mistral")
    assert found("gemini:flash") == (DEFAULT_URLS[ModelProvider.GEMINI], "of-gemini")
    assert found("openai:own") == ("http://127.0.0.1:1/v1", None)
    assert found("ollama:qwen") == (DEFAULT_URLS[ModelProvider.OLLAMA], None)
    with pytest.raises(InvalidInput, match="variable=RATCHET_ANTHROPIC_KEY"):
        found("anthropic:haiku")


def test_a_key_that_names_no_model_serves_one_provider_only():
    models = Models(None, HostedAccess(None, KEY), Path())
    models.endpoint(ModelName.parse("openai:a"))
    with pytest.raises(InvalidInput, match="both openai:a and anthropic:b"):
        models.endpoint(ModelName.parse("anthropic:b"))


def test_the_models_that_ratchet_suggests_have_a_price_and_are_not_ending():
    from openai.types.shared import chat_model

    ending = set(re.findall(r'"([\w.-]+)"', Path(chat_model.__file__).read_text().split('"""')[1]))
    root = Path(__file__).parents[2]
    patterns = ("README.md", "docs/**/*.md", "docs/**/*.py", "docs/**/*js", "app/**/*.html")
    pages = [page for pattern in (*patterns, "app/**/*.py") for page in root.glob(pattern)]
    named = {name for page in pages for name in re.findall(r"gpt-[\w.-]*\w", page.read_text())}

    assert "gpt-4o" in ending
    assert not ending & {*named, *EXAMPLE_MODELS.values(), EXAMPLE_CHEAP_MODEL}
    assert model_choice.HOSTED_PROVIDERS == HOSTED_PROVIDERS
    for provider, name in EXAMPLE_MODELS.items():
        model = ModelName(provider, name)
        endpoint = HostedAccess(EXAMPLE_URLS.get(provider), KEY, None, str(model)).endpoint(model)
        assert endpoint.cost(Usage(1, 1)) is not None, model


def test_no_sdk_loads_until_a_model_is_asked():
    code = (
        "import sys, app.interfaces.cli.doctor, app.domain.tasks.metered_brain;"
        "print({'pydantic_ai', 'openai', 'anthropic', 'boto3'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
