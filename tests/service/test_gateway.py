"""The gateway, between real SDKs and a scripted provider that keeps its own bill."""

import json
import threading
from contextlib import closing

import pytest

from app.core.errors import BillingRefused, Conflict
from app.domain.evaluation.throttle import Throttle
from app.domain.execution.rollouts import Ending, tool_uses
from app.domain.tasks.budget import BudgetSpent
from app.domain.tasks.run import NeedsInput
from tests.support.billing_provider import BillingProvider, Said
from tests.support.evaluations import Rig
from tests.support.examples import path_with_node
from tests.support.node_packages import node_modules

pytestmark = pytest.mark.usefixtures("database")

CALLABLE = 'callable = "agent:answer"\n'
OWN_KEY = "a-key-from-its-own-settings"

# Each function is a way to ask a model. All have the provider's URL and key in their own code.
PYTHON_CLIENTS = """
import asyncio, json, urllib.request
import aiohttp, anthropic, ollama, openai, requests
from google import genai

HI = [{"role": "user", "content": "Hi"}]
GPT = {"model": "gpt-4.1", "messages": HI}
CLAUDE = {"model": "claude-haiku-4-5", "messages": HI, "max_tokens": 9000}
GEMINI = {"model": "gemini-2.5-flash", "contents": "Hi"}
oai = openai.OpenAI(base_url=URL + "/v1", api_key=KEY)
claude = anthropic.Anthropic(base_url=URL, api_key=KEY)
google = genai.Client(api_key=KEY, http_options={"base_url": URL})
CHAT = URL + "/v1/chat/completions"
said = lambda body: body["choices"][0]["message"]["content"]

def chat(): return oai.chat.completions.create(**GPT).choices[0].message.content
def chat_stream():
    stream = oai.chat.completions.create(**GPT, stream=True)
    return "".join(it.choices[0].delta.content or "" for it in stream)
async def chat_async():
    async with openai.AsyncOpenAI(base_url=URL + "/v1", api_key=KEY) as client:
        return (await client.chat.completions.create(**GPT)).choices[0].message.content
def responses(): return oai.responses.create(model="gpt-4.1", input="Hi").output_text
def responses_stream():
    events = oai.responses.create(model="gpt-4.1", input="Hi", stream=True)
    return "".join(it.delta for it in events if it.type.endswith("text.delta"))
def messages(): return claude.messages.create(**CLAUDE).content[0].text
def messages_stream():
    with claude.messages.stream(**CLAUDE) as stream:
        return "".join(stream.text_stream)
def gemini(): return google.models.generate_content(**GEMINI).text
async def gemini_stream():
    stream = await google.aio.models.generate_content_stream(**GEMINI)
    return "".join([it.text async for it in stream])
def ollama_stream():
    stream = ollama.Client(URL).chat("house-model", HI, stream=True)
    return "".join(it.message.content for it in stream)
def with_requests(): return said(requests.post(CHAT, json=GPT).json())
def with_urllib(): return said(json.load(urllib.request.urlopen(CHAT, json.dumps(GPT).encode())))
async def with_aiohttp():
    async with aiohttp.ClientSession() as session, session.post(CHAT, json=GPT) as reply:
        return said(await reply.json())
def moderated():
    oai.moderations.create(input="Hi")
    claude.messages.count_tokens(model="claude-haiku-4-5", messages=HI)
    return chat()

def answer(name): return globals()[name]()
"""
NODE_CLIENTS = """
import http from "node:http";
import { createInterface } from "node:readline";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, streamText } from "ai";
import OpenAI from "openai";

const settings = { baseURL: `${ORIGIN}/v1`, apiKey: KEY };
const gpt = { model: "gpt-4.1", messages: [{ role: "user", content: "Hi" }] };
const said = (body) => body.choices[0].message.content;
const hi = (model) => ({ model, prompt: "Hi" });
const ways = {
  chat: async () => said(await new OpenAI(settings).chat.completions.create(gpt)),
  async chatStream() {
    let text = "";
    const stream = await new OpenAI(settings).chat.completions.create({ ...gpt, stream: true });
    for await (const chunk of stream) text += chunk.choices[0].delta.content ?? "";
    return text;
  },
  messages: () => new Anthropic({ ...settings, baseURL: ORIGIN }).messages
    .stream({ ...gpt, model: "claude-haiku-4-5", max_tokens: 9000 }).finalText(),
  vercel: async () => (await generateText(hi(createOpenAI(settings)("gpt-4.1")))).text,
  vercelStream: () => streamText(hi(createAnthropic(settings)("claude-haiku-4-5"))).text,
  async requestObject() {
    const options = { method: "POST", body: JSON.stringify(gpt) };
    const request = new Request(`${ORIGIN}/v1/chat/completions`, options);
    return said(await (await fetch(request)).json());
  },
  nodeHttp: () => new Promise((resolve) => {
    const { hostname, port } = new URL(ORIGIN);
    http.request({ hostname, port, path: "/v1/chat/completions", method: "POST" }, async (reply) =>
      resolve(said(JSON.parse(Buffer.concat(await reply.toArray()))))).end(JSON.stringify(gpt));
  }),
  // Ratchet's own variables, which Vercel's provider reads with /v1 and Anthropic's SDK without.
  served: async () => (await generateText(hi(createAnthropic()("claude-haiku-4-5")))).text,
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, input } = JSON.parse(line);
  console.log(JSON.stringify({ id, output: await ways[input]() }));
}
"""
# It has no SDK, starts at once, and hides every failure.
PLAIN = """
import json, urllib.request
def post(path, body):
    headers = {"Authorization": "Bearer " + KEY}
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request)
def ask(text, model="gpt-4.1", **more):
    try:
        body = {"model": model, "messages": [{"role": "user", "content": text}], **more}
        return json.load(post("/v1/chat/completions", body))["choices"][0]["message"]["content"]
    except (OSError, KeyError):
        return "Sorry."
answer = ask
"""


@pytest.fixture
def provider():
    with closing(BillingProvider()) as scripted:
        yield scripted


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that retries would have waited."""
    asked = []

    def refused(_, seconds):
        asked.append(seconds)

    monkeypatch.setattr(Throttle, "refused", refused)
    return asked


def plain_rig(folder, provider, code="", table="", **options):
    agent = f"URL, KEY = {provider.origin!r}, {OWN_KEY!r}\n{PLAIN}\n{code}"
    return Rig(folder, CALLABLE + table, {"agent.py": agent}, **options)


def run_each(rig, names):
    with rig.evaluation() as evaluation:
        return {name: evaluation.result(rig.base, rig.case(name)) for name in names}


def assert_all_counted(rig, provider, rollouts):
    for name, rollout in rollouts.items():
        assert (name, rollout.output, rollout.error) == (name, "Hello there", None), rollout.log
        (step,) = rollout.steps
        assert (step.request.messages[-1].text, step.reply.message.text) == ("Hi", "Hello there")
        assert rollout.cost_usd == step.cost_usd > 0
    assert rig.spent["by_kind"]["agent"] == {
        "tokens": provider.tokens,
        "cost_usd": pytest.approx(provider.bill),
        "unpriced_calls": 0,
    }


def test_every_python_client_is_seen_and_priced_as_billed(folder, provider):
    free = {"/v1/moderations": {"results": []}, "/v1/messages/count_tokens": {"input_tokens": 1}}
    provider.script = lambda it: (
        (200, free[it.path]) if it.path in free else Said(cached=3000, reasoning=5000)
    )
    names = [
        "chat", "chat_stream", "chat_async", "responses", "responses_stream", "messages",
        "messages_stream", "gemini", "gemini_stream", "ollama_stream", "with_requests",
        "with_urllib", "with_aiohttp", "moderated",
    ]  # fmt: skip
    agent = f"URL, KEY = {provider.origin!r}, {OWN_KEY!r}\n{PYTHON_CLIENTS}"
    rows = [{"input": name} for name in names]
    rig = Rig(folder, CALLABLE, {"agent.py": agent}, rows=rows, max_cost_usd=10)
    rig.prices = "house-model=3/9"
    assert_all_counted(rig, provider, run_each(rig, names))
    assert provider.requests[0].headers["authorization"] == f"Bearer {OWN_KEY}"
    assert provider.requests[0].body.keys() == {"model", "messages"}


def test_every_node_client_is_seen_and_priced_as_billed(folder, provider, monkeypatch):
    provider.script = lambda _: Said(cached=3000, reasoning=5000)
    names = [
        "chat",
        "chatStream",
        "messages",
        "vercel",
        "vercelStream",
        "requestObject",
        "nodeHttp",
        "served",
    ]
    agent = f"const ORIGIN = {provider.origin!r}, KEY = {OWN_KEY!r};\n{NODE_CLIENTS}"
    table = (
        'run = "NODE_OPTIONS=--no-warnings node agent.mjs"\nmodel = "anthropic:claude-haiku-4-5"'
    )
    rows = [{"input": name} for name in names]
    rig = Rig(folder, table, {"agent.mjs": agent}, rows=rows, model=provider, path=path_with_node())
    (folder / "node_modules").symlink_to(node_modules())
    assert_all_counted(rig, provider, run_each(rig, names))
    assert provider.requests[-1].path == "/v1/messages"


def test_a_rollout_holds_each_tool_call_with_its_result_and_no_key(folder, provider):
    agent = f"""
from agents import Agent, Runner, function_tool, set_default_openai_client
from openai import AsyncOpenAI
set_default_openai_client(AsyncOpenAI(base_url={provider.url!r}, api_key={OWN_KEY!r}))
@function_tool
def look_up(order: int) -> str:
    raise LookupError("no such order for " + {OWN_KEY!r})
bot = Agent("bot", instructions="Help.", tools=[look_up], model="gpt-4.1")
answer = lambda text: Runner.run(bot, text)
"""
    provider.script = lambda _: Said(
        call=("look_up", {"order": 7}) if len(provider.requests) == 1 else None
    )
    rig = Rig(folder, CALLABLE, {"agent.py": agent})
    (rollout,), (resumed,) = rig.run(), rig.run()
    (use,) = tool_uses(resumed.steps)
    assert (use.name, use.arguments, use.is_error) == ("look_up", {"order": 7}, True)
    assert OWN_KEY not in repr([rollout, rollout.steps])
    assert (rollout, rollout.requests, len(provider.requests)) == (resumed, 2, 2)

    provider.script = lambda _: (404, {"error": "Not Found"})
    assert "lack the Responses API" in rig.run(2)[1].error


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize("written", [300, 40_000], ids=["short replies", "one runs on"])
def test_no_run_passes_its_limit_and_the_figure_is_the_bill(folder, provider, concurrency, written):
    provider.script = lambda _: Said(written=written if len(provider.requests) % 9 == 0 else 3000)
    code = "answer = lambda text: [ask(text * 300) for _ in range(5)]"
    rig = plain_rig(folder, provider, code, f"concurrency = {concurrency}", max_cost_usd=1)
    with pytest.raises(BudgetSpent, match=r"\$1"):
        rig.run(30)
    assert 0.5 < provider.bill <= 1
    assert rig.spent["cost_usd"] == pytest.approx(provider.bill)


def test_a_reply_that_the_limit_cut_off_is_not_scored(folder, provider):
    provider.script = lambda _: Said(written=100_000)
    rig = plain_rig(folder, provider, max_cost_usd=0.1)
    with pytest.raises(BudgetSpent):
        rig.run()
    assert 0.09 < provider.bill <= 0.1
    assert rig.spent["cost_usd"] == pytest.approx(provider.bill)


def test_an_amendment_that_the_server_refuses_is_dropped(folder, provider):
    provider.script = lambda it: (
        (422, {"detail": "extra"}) if it.body.keys() & {"max_tokens", "stream_options"} else Said()
    )
    code = """
def answer(text):
    body = {"model": "gpt-4.1", "messages": [{"role": "user", "content": text}], "stream": True}
    return b"[DONE]" in post("/v1/chat/completions", body).read()
"""
    rig = plain_rig(folder, provider, code, max_cost_usd=0.5)
    assert [(each.output, each.cost_usd) for each in rig.run(2)] == [(True, None)] * 2
    assert rig.spent["by_kind"]["agent"]["unpriced_calls"] == 2
    assert sum("stream_options" in each.body for each in provider.requests) == 2


def test_a_limit_goes_under_the_name_that_the_server_asks_for(folder, provider):
    refusal = (400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
    provider.script = lambda it: refusal if "max_tokens" in it.body else Said(written=100_000)
    with pytest.raises(BudgetSpent):
        plain_rig(folder, provider, max_cost_usd=0.1).run()
    assert 0 < provider.bill <= 0.1


def test_a_stream_is_passed_on_piece_by_piece_and_charged_though_the_agent_leaves(folder, provider):
    has_answered = threading.Event()

    def pieces():
        yield b'data: {"choices": [{"delta": {"content": "first"}}]}\n\n'
        assert has_answered.wait(60)
        yield b'data: {"usage": {"prompt_tokens": 1000, "completion_tokens": 500}}\n\n'

    provider.script = lambda it: (
        (has_answered.set(), (200, {}))[1] if it.path == "/done" else pieces()
    )
    code = """
def answer(text):
    body = {"model": "gpt-4.1", "messages": [], "stream": True}
    with post("/v1/chat/completions", body) as reply:
        line = reply.readline().decode()
    post("/done", {})
    return line
"""
    (rollout,) = plain_rig(folder, provider, code).run()
    assert "first" in rollout.output
    assert (rollout.requests, rollout.tokens, rollout.cost_usd) == (1, 1500, pytest.approx(0.006))


def test_a_model_without_a_price_is_a_question_before_anything_is_sent(folder, provider):
    rig = plain_rig(
        folder, provider, "answer = lambda text: ask(text, 'house-model')", max_cost_usd=1
    )
    with pytest.raises(NeedsInput) as asked:
        rig.run()
    assert "no price for the model house-model" in asked.value.question.text
    rig.answer(asked.value.question, "cheap")
    with pytest.raises(NeedsInput) as asked:
        rig.run()
    assert not provider.requests
    rig.answer(asked.value.question, "3/9")
    assert rig.run()[0].cost_usd == pytest.approx(provider.bill)


def test_spend_that_cannot_be_seen_is_a_question_under_a_given_limit(folder):
    rig = Rig(folder, CALLABLE, {"agent.py": "answer = str"}, max_cost_usd=1)
    with pytest.raises(NeedsInput) as asked:
        rig.run(5)
    assert "saw no request" in asked.value.question.text
    rig.answer(asked.value.question, "no")
    with pytest.raises(Conflict):
        rig.run(5)
    assert rig.spent["calls"] == 1


def test_a_request_that_is_not_understood_passes_unchanged_and_counts_as_unpriced(folder, provider):
    provider.script = lambda it: Said() if "chat" in it.path else (200, {"echo": it.raw.decode()})
    code = """
def answer(text):
    ask(text)
    post("/crm/messages", {"to": "someone"})
    return json.load(post("/v1/dreams?deep=1", {"ü": 1.50}))["echo"]
"""
    rig = plain_rig(folder, provider, code)
    (rollout,) = rig.run()
    assert (rollout.output, provider.requests[-1].path) == (
        json.dumps({"ü": 1.5}),
        "/v1/dreams?deep=1",
    )
    assert (rollout.requests, rollout.cost_usd) == (2, None)
    spent = rig.spent["by_kind"]["agent"]
    assert (spent["cost_usd"], spent["unpriced_calls"]) == (pytest.approx(provider.bill), 1)


def test_an_error_inside_a_200_is_an_outage_that_is_waited_out_once(folder, provider, pauses):
    provider.script = lambda _: (200, {"error": {"code": 429, "message": "Slow down"}})
    first, second = plain_rig(folder, provider).run(2)
    assert (first.ending, first.score, second.score) == (Ending.RETRYABLE, None, None)
    assert "Slow down" in first.error
    assert sum(pauses[:7]) > 60 > 10 > sum(pauses[7:])


def test_an_outage_counts_though_a_later_request_of_the_case_succeeds(folder, provider):
    provider.script = lambda it: (503, {}) if b"first" in it.raw else Said()
    (rollout,) = plain_rig(
        folder, provider, "answer = lambda _: ask('first') + ask('second')"
    ).run()
    assert rollout.is_missing


def test_an_empty_account_stops_at_once_and_a_refused_key_is_named(folder, provider):
    error = {"message": "You exceeded your current quota.", "code": "insufficient_quota"}
    provider.script = lambda _: (429, {"error": error})
    rig = plain_rig(folder, provider)
    with pytest.raises(BillingRefused, match="billing"):
        rig.run(5)
    assert len(provider.requests) == 1

    provider.script = lambda _: (400, {"error": {"message": f"API key not valid: {OWN_KEY}"}})
    (rollout,) = rig.run()
    assert rollout.score is None
    assert "refused the API key" in rollout.error
    assert OWN_KEY not in rollout.error


def test_the_agent_s_proxy_carries_requests_to_other_hosts_only(folder, provider, monkeypatch):
    with closing(BillingProvider()) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.origin)
        monkeypatch.setenv("http_proxy", proxy.origin)
        code = """
import httpx
def answer(text):
    body = {"model": "gpt-4.1", "messages": []}
    httpx.post("http://models.invalid/v1/chat/completions", json=body).raise_for_status()
    return ask(text)
"""
        (rollout,) = plain_rig(folder, provider, code, 'env = ["HTTP_PROXY"]').run()
    assert [it.path for it in proxy.requests] == ["http://models.invalid/v1/chat/completions"]
    assert (len(provider.requests), rollout.requests) == (1, 2)


def test_checks_and_scoring_commands_are_charged_too(folder, provider):
    table = """score_command = "python -c 'import agent; agent.ask(1); print(1)'"
checks = ["PYTHONPATH=. python -c 'import agent; agent.ask(2)'"]"""
    rig = plain_rig(folder, provider, table=table)
    with rig.evaluation() as evaluation:
        assert evaluation.failed_check(rig.base) is None
        assert evaluation.result(rig.base, rig.cases[0]).score == 1
    assert (len(provider.requests), rig.spent["cost_usd"]) == (3, pytest.approx(provider.bill))
    assert rig.spent["by_kind"]["judge"]["cost_usd"] > 0


def test_a_project_s_own_sitecustomize_still_runs(folder):
    files = {
        "sitecustomize.py": "import sys; sys.mark = 7",
        "agent.py": "import sys\nanswer = lambda _: sys.mark",
    }
    assert Rig(folder, CALLABLE, files).run()[0].output == 7
