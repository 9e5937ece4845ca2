"""What Ratchet needs of a provider. `make test-providers` runs these against the real ones."""

import json
from dataclasses import replace

import pytest

from app.conversations import ToolDefinition
from app.core.errors import RatchetError
from app.integrations.brains.client import ModelClient
from app.interfaces.mcp.tools import chosen_tools, tool_of
from tests.support.evaluations import Rig

REQUEST = "Cancel order 7 with your tool, without asking. Then repeat the tool's receipt exactly."
RECEIPT = "Receipt QX-4471"
CANCEL = ToolDefinition(
    "cancel_order",
    "Cancel an order, and return its receipt.",
    {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]},
)
AGENT = f"""\
import os, openai

def answer(text):
    tools = [{{"type": "function", "function": {vars(CANCEL)!r}}}]
    messages = [{{"role": "user", "content": text}}]
    message = openai.OpenAI().chat.completions.create(
        model=os.environ["OPENAI_MODEL"], messages=messages, tools=tools
    ).choices[0].message
    assert not message.tool_calls, "The write tool would have run"
    return message.content
"""


def ask(hosted, messages, tools=()):
    return ModelClient(hosted.endpoint).ask(messages, 0, 120, 2000, tools)


def user(text):
    return {"role": "user", "content": text}


def test_the_model_answers_and_its_tokens_are_counted(hosted):
    reply = ask(hosted, [user("Reply with one word: ok")])
    assert "ok" in reply.answer.lower()
    assert reply.tokens > 0


def test_the_model_calls_a_tool_and_reads_its_result(hosted):
    turn = ask(hosted, [user(REQUEST)], [CANCEL]).tool_turn
    (call,) = turn["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"number": 7}
    result = {"role": "tool", "tool_call_id": call["id"], "content": RECEIPT}
    assert "QX-4471" in ask(hosted, [user(REQUEST), turn, result], [CANCEL]).answer


def test_the_provider_takes_the_schemas_of_the_core_mcp_tools(hosted):
    listed = map(tool_of, chosen_tools("core"))
    tools = [ToolDefinition(each.name, each.description, each.input_schema) for each in listed]
    assert ask(hosted, [user("Call no tool. Reply with one word: ok")], tools).tokens > 0


@pytest.mark.only_if(holds=lambda hosted: hosted.key)
def test_a_wrong_key_is_named_as_the_cause(hosted):
    with pytest.raises(RatchetError, match=r"refused (the key|access)"):
        ModelClient(replace(hosted, key="not-a-key").endpoint).probe()


@pytest.mark.only_if(holds=lambda hosted: not hosted.name.startswith("bedrock:"))
@pytest.mark.usefixtures("database")
def test_the_gateway_holds_back_an_agents_write_tool_and_books_the_cost(hosted, folder):
    table = f'callable = "agent:answer"\nwrite_tools = ["cancel_order"]\nmodel = "{hosted.name}"'
    rows = [{"input": REQUEST, "tool_results": {"cancel_order": RECEIPT}}]
    rig = Rig(folder, table, {"agent.py": AGENT}, rows=rows, model=hosted, max_cost_usd=5)
    rig.prices = f"{hosted.name}=1/1"

    with rig.evaluation() as evaluation:
        rollout = evaluation.result(rig.base, rig.case(REQUEST))

    assert "QX-4471" in (rollout.output or ""), (rollout.error, rollout.log)
    assert [(use.name, bool(use.held)) for use in rollout.tool_calls] == [("cancel_order", True)]
    assert rollout.cost_usd > 0
    assert rig.spent["cost_usd"] == pytest.approx(rollout.cost_usd)
