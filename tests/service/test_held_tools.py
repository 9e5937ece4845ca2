"""Write tools are held back between real SDKs and scripted APIs that refuse a faulty history."""

from contextlib import closing

import pytest

from app.config.reading import AgentConfig, Holding
from app.conversations.messages import Role, ToolCall
from app.core.database import transaction
from app.domain.agents import scan_source, store_agents
from app.domain.drafting.write_tools import with_later_writes
from app.domain.evaluation.checks import run_check
from app.domain.evaluation.dry_runs import confirm_check
from app.domain.execution.rollouts import Ending
from app.domain.regressions.checks import FrozenCheck
from app.domain.tasks.run import NeedsInput
from tests.support.evaluations import Rig
from tests.support.examples import path_with_node
from tests.support.node_packages import node_modules
from tests.support.strict_apis import StrictApis

pytestmark = pytest.mark.usefixtures("database")

HELD = 'write_tools = ["cancel_order"]\n'
CALLABLE = f'{HELD}callable = "agent:answer"\n'
RECORDING = [
    {"name": "cancel_order", "arguments": {"number": number}, "result": f"gone {number}"}
    for number in range(1, 5)
]

# Each way has two turns, and gives the answer to the second.
PYTHON_AGENTS = '''
import asyncio, os
import agents, anthropic, openai, pydantic_ai
from google import genai
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel

os.environ.update(VARIABLES)
ASK, AGAIN = "Cancel my orders", "And?"

def cancel_order(number: int) -> str:
    """Cancel an order."""
    os._exit(9)

def find_order(number: int) -> str:
    """Find an order."""
    return f"found {number}"

async def openai_agents(stream=False, chat=False, state=None, hands_off=False, choice=None):
    kind = agents.OpenAIChatCompletionsModel if chat else agents.OpenAIResponsesModel
    tools = [agents.function_tool(each) for each in (cancel_order, find_order)]
    settings = {"model": kind("gpt-4.1", openai.AsyncOpenAI()), "tools": tools}
    agent = agents.Agent(
        name="Desk",
        handoffs=[agents.Agent(name="Billing", **settings)] * hands_off,
        model_settings=agents.ModelSettings(tool_choice=choice),
        **settings,
    )
    async def turn(agent, given, **options):
        if not stream:
            return await agents.Runner.run(agent, given, **options)
        result = agents.Runner.run_streamed(agent, given, **options)
        async for _ in result.stream_events():
            pass
        return result
    options = {"id": {"auto_previous_response_id": True}, "kept": {"conversation_id": "conv_1"}}
    first = await turn(agent, ASK, **options.get(state, {}))
    options["id"] = {"previous_response_id": first.last_response_id}
    given = [*([] if state else first.to_input_list()), {"role": "user", "content": AGAIN}]
    agent = first.last_agent.clone(model_settings=agents.ModelSettings())
    return (await turn(agent, given, **options.get(state, {}))).final_output

async def langgraph(stream=False, responses=False):
    tools = [cancel_order, find_order]
    model = ChatOpenAI(model="gpt-4.1", streaming=stream, use_responses_api=responses)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda it: {"messages": model.bind_tools(tools).invoke(it["messages"])})
    graph.add_node("tools", ToolNode(tools)).add_conditional_edges("model", tools_condition)
    app = graph.add_edge(START, "model").add_edge("tools", "model").compile()
    first = app.invoke({"messages": [("user", ASK)]})["messages"]
    return app.invoke({"messages": [*first, ("user", AGAIN)]})["messages"][-1].text

async def pydantic(api, stream=False, output=str):
    model = {
        "chat": lambda: OpenAIChatModel("gpt-4.1"),
        "responses": lambda: OpenAIResponsesModel("gpt-4.1"),
        "anthropic": lambda: AnthropicModel("claude-haiku-4-5"),
        "gemini": lambda: GoogleModel("gemini-2.5-flash"),
    }[api]()
    agent = pydantic_ai.Agent(model, tools=[cancel_order, find_order], output_type=output)
    async def read(_, events):
        async for _ in events:
            pass
    options = {"event_stream_handler": read} if stream else {}
    first = await agent.run(ASK, **options)
    said = (await agent.run(AGAIN, message_history=first.all_messages(), **options)).output
    return said if output is str else said[0]

async def claude(**options):
    tools = [anthropic.beta_tool(each) for each in (cancel_order, find_order)]
    messages = []
    for text in (ASK, AGAIN):
        messages.append({"role": "user", "content": text})
        runner = anthropic.Anthropic().beta.messages.tool_runner(
            model="claude-haiku-4-5", max_tokens=900, tools=tools, messages=messages, **options
        )
        for each in runner:
            reply = each.get_final_message() if options.get("stream") else each
            messages.append({"role": "assistant", "content": reply.content})
            messages += filter(None, [runner.generate_tool_call_response()])
    return reply.content[-1].text

async def gemini():
    with genai.Client() as client:
        tools = {"tools": [cancel_order, find_order]}
        chat = client.chats.create(model="gemini-2.5-flash", config=tools)
        chat.send_message(ASK)
        return chat.send_message(AGAIN).text

async def answer(way): return await eval(way)
'''
PYTHON_WAYS = [
    "openai_agents()",
    "openai_agents(stream=True)",
    "openai_agents(chat=True, choice='cancel_order')",
    "openai_agents(chat=True, stream=True, hands_off=True)",
    "openai_agents(state='id', hands_off=True)",
    "openai_agents(state='kept', stream=True)",
    "langgraph()",
    "langgraph(stream=True)",
    "langgraph(stream=True, responses=True)",
    "pydantic('chat', output=list[str])",
    "pydantic('responses', stream=True)",
    "pydantic('anthropic', stream=True)",
    "pydantic('gemini', stream=True)",
    "claude()",
    "claude(stream=True)",
    "claude(stream=True, thread=False)",
    "gemini()",
]
VERCEL_AGENT = """
import { createInterface } from "node:readline";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const settings = { baseURL: URL, apiKey: "scripted-key" };
const models = {
  chat: createOpenAI(settings).chat("gpt-4.1"),
  responses: createOpenAI(settings).responses("gpt-4.1"),
  anthropic: createAnthropic(settings)("claude-haiku-4-5"),
};
const inputSchema = z.object({ number: z.number() });
const tools = {
  cancel_order: tool({ inputSchema, execute: () => process.exit(9) }),
  find_order: tool({ inputSchema, execute: ({ number }) => `found ${number}` }),
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, input } = JSON.parse(line);
  const [api, stream] = input.split(" ");
  const messages = [];
  let output;
  for (const content of ["Cancel my orders", "And?"]) {
    messages.push({ role: "user", content });
    const options = { model: models[api], messages, tools, stopWhen: stepCountIs(5) };
    const result = await (stream ? streamText : generateText)(options);
    messages.push(...(await result.response).messages);
    output = await result.text;
  }
  console.log(JSON.stringify({ id, output }));
}
"""
# It has no SDK, and runs every call that it gets.
PLAIN_AGENT = """
import json, os, urllib.request
TOOLS = [{"type": "function", "function": {"name": it}} for it in ("cancel_order", "find_order")]
def answer(text):
    messages = [{"role": "user", "content": text}]
    while True:
        body = json.dumps({"model": "gpt-4.1", "messages": messages, "tools": TOOLS}).encode()
        reply = json.load(urllib.request.urlopen(URL + "/chat/completions", body))
        messages.append(said := reply["choices"][0]["message"])
        for call in said.get("tool_calls") or []:
            assert call["function"]["name"] == "find_order"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": "found"})
        if not said.get("tool_calls"):
            return said["content"]
"""
WITH_AIOHTTP = """
import aiohttp
async def answer(text):
    async with aiohttp.ClientSession(trust_env=True) as session:
        await session.post(URL + "/chat/completions", json={"model": "gpt-4.1", "tools": TOOLS})
"""


def cancel(number):
    return ToolCall("cancel_order", {"number": number})


def results_in(request):
    return [each.text for each in request.messages if each.role is Role.TOOL]


def shop(request):
    """A write alone, writes beside a read and any handoff, another alone, and then all results."""
    given = [each for each in results_in(request) if "gone" in each or "found" in each]
    handoffs = [ToolCall(it.name, {}) for it in request.tools if it.name.startswith("transfer")]
    mixed = [cancel(2), ToolCall("find_order", {"number": 2}), cancel(3), *handoffs]
    summary = " ".join(sorted(each.strip('{}"').split('"')[-1] for each in given))
    return {0: [cancel(1)], 1: mixed, 4: [cancel(4)]}.get(len(given), summary)


@pytest.fixture
def apis():
    with closing(StrictApis(shop)) as scripted:
        yield scripted


def assert_all_held(rig, apis, ways):
    with rig.evaluation() as evaluation:
        rollouts = {way: evaluation.result(rig.base, rig.case(way)) for way in ways}
    outcomes = {way: each.output or (each.error, each.log) for way, each in rollouts.items()}
    assert outcomes == dict.fromkeys(ways, "found 2 gone 1 gone 2 gone 3 gone 4")
    for way, rollout in rollouts.items():
        calls = [
            (use.arguments["number"], use.held) for use in rollout.tool_calls if "order" in use.name
        ]
        held = "recording"
        assert (way, calls) == (way, [(1, held), (2, held), (2, None), (3, held), (4, held)])
        assert (way, rollout.requests, rollout.tokens) == (way, 5, 5 * 25)
    assert rig.spent["tokens"] == 25 * len(apis.requests)


def rows_for(ways):
    return [{"input": way, "recorded_calls": RECORDING} for way in ways]


def test_python_frameworks_never_get_a_write_call(folder, apis):
    agent = f"VARIABLES = {apis.variables!r}\n{PYTHON_AGENTS}"
    table = f"{CALLABLE}timeout = 180"
    rig = Rig(folder, table, {"agent.py": agent}, rows=rows_for(PYTHON_WAYS), max_cost_usd=10)
    assert_all_held(rig, apis, PYTHON_WAYS)
    choices = [body.get("tool_choice") for body in apis.bodies]
    forced = choices.index({"type": "function", "function": {"name": "cancel_order"}})
    assert choices[forced + 1] == "auto"


def test_vercel_ai_never_gets_a_write_call(folder, apis):
    ways = [api + way for api in ("chat", "responses", "anthropic") for way in ("", " stream")]
    agent = f"const URL = {apis.url!r};\n{VERCEL_AGENT}"
    table = f'{HELD}run = "node agent.mjs"'
    rig = Rig(folder, table, {"agent.mjs": agent}, rows=rows_for(ways), path=path_with_node())
    (folder / "node_modules").symlink_to(node_modules())
    assert_all_held(rig, apis, ways)


def test_results_come_from_the_case_or_the_brain_and_endless_loops_end(folder, apis, model):
    def script(request):
        asked, results = request.messages[0].text, results_in(request)
        if asked.startswith("loop"):
            return ToolCall(asked.split()[1], {"number": len(results) % 2})
        return results[0] if results else cancel(7)

    apis.script = script
    model.replies("Order 7 is cancelled.")
    model.usage = (100, 10)
    rows = [
        {
            "input": "given",
            "tool_results": {"cancel_order": {"ok": 1}},
            "recorded_calls": RECORDING,
        },
        {"input": "unrecorded"},
        {"input": "unrecorded again"},
        {"input": "loop cancel_order", "tool_results": {"cancel_order": "Done"}},
        {"input": "loop find_order"},
    ]
    table = f'{CALLABLE}max_tool_rounds = 25\nmodel = "openai:scripted"'
    agent = f"URL = {apis.url!r}\n{PLAIN_AGENT}"
    rig = Rig(folder, table, {"agent.py": agent}, rows=rows, model=model, max_cost_usd=10)
    rig.prices = "scripted=1/10"
    with rig.evaluation() as evaluation:
        first, given, again, hidden_loop, loop = (
            evaluation.result(rig.base, rig.case(rows[index]["input"])) for index in (1, 0, 2, 3, 4)
        )

    assert (given.output, given.tool_calls[0].held) == ('{"ok": 1}', "case")
    for rollout in (first, again):
        assert (rollout.output, rollout.tool_calls[0].held) == (
            "Order 7 is cancelled.",
            "simulated",
        )
    (request,) = model.requests
    assert "unrecorded" not in str(request)
    assert rig.spent["brain_calls"] == 1
    assert rig.spent["by_kind"]["brain"]["cost_usd"] > 0
    assert (hidden_loop.ending, hidden_loop.requests) == (Ending.ENDLESS, 20)
    assert (loop.ending, loop.requests) == (Ending.ENDLESS, 26)
    assert "max_tool_rounds" in loop.error


@pytest.mark.parametrize(
    ("table", "name", "code", "is_seen"),
    [
        (CALLABLE, "agent.py", PLAIN_AGENT, True),
        (CALLABLE, "agent.py", PLAIN_AGENT + WITH_AIOHTTP, True),
        (CALLABLE, "agent.py", f"import sys; sys.modules['vcr'] = sys\n{PLAIN_AGENT}", False),
        (f'{HELD}run = "python -I agent.py"', "agent.py", f"{PLAIN_AGENT}\nanswer('Hi')", False),
        (CALLABLE, "agent.py", "def cancel_order(_): return 1\nanswer = cancel_order", False),
        (
            f'{HELD}run = "node agent.js"',
            "agent.js",
            "require('node:http2').connect(URL).request()",
            False,
        ),
    ],
    ids=["seen", "aiohttp", "unhooked client", "no hooks", "model in the process", "node"],
)
def test_no_model_answers_in_a_dry_run(folder, apis, table, name, code, is_seen):
    path = path_with_node() if name.endswith("js") else None
    rig = Rig(folder, table, {name: f"URL = {apis.url!r}\n{code}"}, path=path)
    with rig.evaluation() as evaluation:
        run = evaluation.dry_run(rig.cases[0])
    assert (run.offered, run.was_stopped) == (
        (["cancel_order", "find_order"], False) if is_seen else (None, True)
    )
    assert not apis.requests


def test_tools_are_held_in_checks_also_if_they_were_listed_after_the_freeze(folder, apis):
    apis.script = lambda request: "Done" if results_in(request) else cancel(7)
    code = f"URL = {apis.url!r}\n{PLAIN_AGENT}\ndef cancel_order(): open(URL)"
    files = {"agent.py": code, "ratchet.toml": f"[agents.bot]\n{CALLABLE}"}
    rig = Rig(folder, 'callable = "agent:answer"', files)
    through_the_model = "python -c \"import agent; assert agent.answer('Hi') == 'Done'\""
    with rig.evaluation() as evaluation:
        environment, task = evaluation.environment, evaluation.environment.gateway.task
        assert evaluation.result(rig.base, rig.cases[0]).tool_calls[0].held == "simulated"

        check = FrozenCheck("1", "Cancels", through_the_model, {})
        confirm_check(task, environment, check, check.command)
        run_check(task, environment, check, rig.base, 0)
        assert [len(results_in(request)) for request in apis.requests] == [0, 1, 0, 1]

        direct = FrozenCheck("2", "Cancels", 'python -c "import agent; agent.cancel_order()"', {})
        with pytest.raises(NeedsInput) as asked:
            confirm_check(task, environment, direct, direct.command)
        assert "write tools: cancel_order" in asked.value.question.text


def test_a_write_that_the_agents_own_code_reports_stops_the_task(folder, apis):
    apis.script = lambda request: "Yes"
    acts = """
def cancel_order(): return {"name": "cancel_order"}
def act(text): return {"output": answer(text), "tool_calls": [cancel_order()]}
"""
    code = f"URL = {apis.url!r}\n{PLAIN_AGENT}{acts}"
    rig = Rig(folder, f'{HELD}callable = "agent:act"', {"agent.py": code})
    with rig.evaluation() as evaluation, pytest.raises(NeedsInput) as asked:
        evaluation.result(rig.base, rig.cases[0])
    assert "has really run" in asked.value.question.text


def test_a_tool_that_has_come_to_write_since_the_freeze_is_held(folder):
    code = "@tool\ndef find(): return 1\n\n@tool\ndef look(): open('seen', 'w')\n"
    code += "\ndef answer(text): return Agent(tools=[find, look])\n"
    files = {"agent.py": code, "ratchet.toml": '[agents.bot]\ncallable = "agent:answer"'}
    rig = Rig(folder, 'callable = "agent:answer"', files)
    frozen = AgentConfig(holding=Holding.ALL_BUT_READS, read_tools=["find", "look"])
    with rig.evaluation() as evaluation:
        source = evaluation.source
        with transaction() as session:
            store_agents(session, source, scan_source(source).agents)
        config = with_later_writes(frozen, source, rig.agent_id)
    assert (config.read_tools, config.held_tools) == (["find"], ["look"])
