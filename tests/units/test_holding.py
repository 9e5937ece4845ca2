"""Holding back tools in odd replies and rarer formats. The provider's replies are given here."""

import json
from types import SimpleNamespace

import pytest
from botocore.eventstream import EventStreamBuffer

from app.config.reading import AgentConfig, Holding, parse_config
from app.config.writing import table_text
from app.conversations.decoding import WireFormat, decode_reply, decode_request
from app.conversations.frames import aws_frame
from app.conversations.messages import ModelRequest, ToolDefinition
from app.core.errors import InvalidInput
from app.core.model_names import ModelName
from app.domain.datasets.recordings import matching_call
from app.domain.drafting.tools import ToolSurvey
from app.domain.drafting.write_tools import unknown_names_note, with_write_tools
from app.domain.execution.gateway.held_results import HeldResults, ResultSimulator
from app.domain.execution.gateway.held_tools import HeldTools
from app.domain.execution.gateway.hidden_turns import HiddenTurns
from app.domain.execution.gateway.holding import HeldRun, held_reply
from app.domain.execution.gateway.recording import Recording
from app.domain.execution.gateway.routing import looks_like_a_model_request
from app.domain.execution.gateway.upstream import Outgoing
from app.domain.tasks.run import NeedsInput
from app.integrations.runners.loopback import Response

CHAT, OLLAMA, BEDROCK = WireFormat.OPENAI_CHAT, WireFormat.OLLAMA, WireFormat.BEDROCK
USER = {"role": "user", "content": "Cancel it"}
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("cancel", "find")]
ASKED = {"messages": [USER], "tools": TOOLS}
DONE = "The call of cancel succeeded."


class Program:
    """Sends requests through the holding, to a provider that gives the replies in turn."""

    def __init__(self, *replies):
        def ask(question):
            raise NeedsInput(question)

        tools = HeldTools(AgentConfig(write_tools=["cancel"], holding=Holding.DECLARED))
        results = HeldResults(None, lambda *given: ResultSimulator(None).result(*given, None))
        self.run = HeldRun(SimpleNamespace(ask=ask), tools, results, HiddenTurns(), Recording(None))
        self.replies, self.sent = list(replies), []

    def ask(self, api, body, **headers):
        outgoing = Outgoing("POST", "http://model/v1/x", "", headers, b"", body, api, None, True)
        return held_reply(outgoing, self.run, self._exchange)

    def _exchange(self, outgoing):
        self.sent.append(outgoing.body)
        reply = self.replies.pop(0)
        if not isinstance(reply, Response):
            reply = Response(200, reply if isinstance(reply, bytes) else json.dumps(reply).encode())
        has_failed = reply.status != 200 or bool(decode_reply(outgoing.api, reply.body).error)
        return SimpleNamespace(reply=lambda **_: reply, number=0, has_failed=has_failed)

    def history(self, api):
        """The last request's messages, each as its calls' names or else its text."""
        messages = decode_request(api, self.sent[-1]).messages
        return [[call.name for call in each.tool_calls] or each.text for each in messages]


def call(name, arguments="{}", **more):
    return {"id": f"id-{name}", "function": {"name": name, "arguments": arguments}, **more}


def chat(*answers, **more):
    messages = [{"content": it} if isinstance(it, str) else {"tool_calls": it} for it in answers]
    return {"choices": [{"index": n, "message": it} for n, it in enumerate(messages)], **more}


def stream(*events):
    return "".join(f"data: {json.dumps(each)}\n\n" for each in events).encode()


def delta(*calls):
    return {"choices": [{"index": 0, "delta": {"tool_calls": list(calls)}}]}


def test_usage_is_summed_and_no_other_choice_keeps_a_write():
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 2}}
    program = Program(chat([call("cancel")], **usage), chat("Done", [call("cancel")], **usage))
    reply = program.ask(CHAT, ASKED).body
    assert b"cancel" not in reply
    assert json.loads(reply)["usage"] == {"prompt_tokens": 20, "completion_tokens": 4}
    assert program.history(CHAT) == ["Cancel it", ["cancel"], DONE]


def test_arguments_that_are_cut_off_fail_that_call_alone():
    calls = [call("cancel", '{"num'), call("cancel", '{"number": 1}', id="other")]
    program = Program(chat(calls), chat("Done"))
    assert program.ask(CHAT, ASKED).status == 200
    _, turn, failed, done = program.sent[-1]["messages"]
    assert turn["tool_calls"][0]["function"]["arguments"] == "{}"
    assert (failed["content"][:6], done["content"]) == ("Error:", DONE)


@pytest.mark.parametrize(
    "reply",
    [
        stream(delta(call("cancel", index=0)), {"error": {"message": "Overloaded"}}),
        stream(delta(call("find", index=0)), delta(call("cancel", index=0))),
        stream(delta(call("find")), delta(call("cancel"))),
        stream(
            delta(call("find", index=0), call("can", index=1)),
            delta({"index": 1, "function": {"name": "cel"}}),
        ),
        b'data: {"choices": [{"delta": {"tool_calls":\ndata: [{"name": "cancel"}]}}]}',
        Response(400, b'{"error": {"message": "Bad call", "failed_generation": "cancel()"}}'),
    ],
    ids=["error", "one index", "no index", "split name", "split event", "in an error"],
)
def test_no_odd_reply_carries_a_write_to_the_program(reply):
    assert b"can" not in Program(reply).ask(CHAT, ASKED).body


def test_a_retry_goes_on_after_the_calls_that_were_made():
    program = Program(chat([call("cancel")]), Response(429, b"{}"), chat("Done"))
    assert [program.ask(CHAT, dict(ASKED)).status for _ in range(2)] == [429, 200]
    assert program.history(CHAT) == ["Cancel it", ["cancel"], DONE]


def test_hidden_turns_go_only_into_their_own_conversation_in_any_format():
    program = Program(chat([call("cancel")]), chat("Done"), *[chat("Fine")] * 3)
    earlier = [USER, {"role": "assistant", "content": "Done"}, USER]
    program.ask(CHAT, {**ASKED, "messages": earlier})

    program.ask(CHAT, {**ASKED, "messages": [{"role": "user", "content": "Review this: Done"}]})
    assert program.history(CHAT) == ["Review this: Done"]
    for api in (CHAT, WireFormat.ANTHROPIC):
        program.ask(api, {**ASKED, "messages": [*earlier, *earlier[1:]]})
        assert program.history(api) == [
            *("Cancel it", "Done", "Cancel it"),
            *(["cancel"], DONE, "Done", "Cancel it"),
        ]


@pytest.mark.parametrize("role", ["user", "assistant"])
def test_hidden_turns_last_where_a_handoff_is_retold(role):
    program = Program(chat([call("cancel"), call("transfer_to_billing")]), chat("Done"))
    program.ask(CHAT, ASKED)
    retold = {"role": role, "content": "For context: the desk called transfer_to_billing."}
    program.ask(CHAT, {**ASKED, "messages": [USER, retold]})
    assert program.history(CHAT) == ["Cancel it", ["cancel"], DONE, retold["content"]]


def test_ollama_streams():
    def lines(*names):
        pieces = [{"tool_calls": [{"function": {"name": it, "arguments": {}}}]} for it in names]
        events = [*({"message": each} for each in pieces), {"done": True, "eval_count": 3}]
        return "".join(json.dumps(each) + "\n" for each in events).encode()

    program = Program(lines("cancel"), lines("cancel", "find"), lines())
    reply = decode_reply(OLLAMA, program.ask(OLLAMA, ASKED).body)
    assert ([each.name for each in reply.message.tool_calls], reply.usage.tokens) == (["find"], 6)
    turn = {"role": "assistant", "tool_calls": [{"function": {"name": "find", "arguments": {}}}]}
    program.ask(OLLAMA, {**ASKED, "messages": [USER, turn, {"role": "tool", "content": "Here"}]})
    assert program.history(OLLAMA)[1:] == [["cancel"], DONE, ["cancel", "find"], DONE, "Here"]


def test_bedrock_streams_and_a_signed_request():
    def frames(*names):
        thought = [{"reasoningContent": each} for each in ({"text": "Hm"}, {"signature": "signed"})]
        events = [{"contentBlockIndex": 0, "delta": each} for each in thought]
        for index, name in enumerate(names, 1):
            use = {"toolUse": {"name": name, "toolUseId": name}}
            events.append({"contentBlockIndex": index, "start": use})
            events.append({"contentBlockIndex": index, "delta": {"toolUse": {"input": "{}"}}})
        return b"".join(aws_frame(b"", json.dumps(each).encode()) for each in events)

    body = {
        "messages": [{"role": "user", "content": [{"text": "Cancel it"}]}],
        "toolConfig": {"tools": [{"toolSpec": {"name": name}} for name in ("cancel", "find")]},
    }
    program = Program(frames("cancel"), frames("cancel", "find"), frames("cancel"))
    buffer = EventStreamBuffer()
    buffer.add_data(program.ask(BEDROCK, body).body)
    events = [json.loads(each.payload) for each in buffer]
    assert [each["contentBlockIndex"] for each in events] == [0, 0, 1, 1]
    assert events[2]["start"]["toolUse"]["name"] == "find"
    assert program.history(BEDROCK) == ["Cancel it", ["cancel"], DONE]
    thought = program.sent[-1]["messages"][1]["content"][0]["reasoningContent"]
    assert thought == {"reasoningText": {"text": "Hm", "signature": "signed"}}

    assert program.ask(BEDROCK, body, authorization="AWS4-HMAC-SHA256 …").status == 403
    assert "signed" in program.run.recording.stop.question.text


PROMPTED = {"messages": [{"role": "system", "content": "Tools: cancel, find"}, USER]}


@pytest.mark.parametrize(
    ("api", "body", "reply"),
    [
        (CHAT, PROMPTED, chat("Thought: yes\nAction: cancel\nAction Input: {}")),
        (CHAT, PROMPTED, chat("**Action:** Cancel\n**Action Input:** {}")),
        (CHAT, PROMPTED, chat('<tool_call>{"name": "cancel"}</tool_call>')),
        (CHAT, PROMPTED, chat("```py\ncancel(number=7)\n```")),
        (CHAT, ASKED, {"choices": [{"message": {"function_call": {"name": "cancel"}}}]}),
        (WireFormat.OPENAI_RESPONSES, {"tools": [{"type": "mcp", "server_label": "shop"}]}, None),
        (WireFormat.OPENAI_RESPONSES, {"tools": TOOLS, "background": True}, None),
        (WireFormat.ANTHROPIC, {"mcp_servers": [{"name": "shop"}]}, None),
        (None, {"assistant_id": "asst_1"}, None),
    ],
)
def test_what_cannot_be_held_waits_for_a_person(api, body, reply):
    program = Program(reply)
    assert program.ask(api, body).status == 403
    assert "cannot hold" in program.run.recording.stop.question.text
    assert len(program.sent) == (reply is not None)


def test_an_unknown_tool_that_a_react_prompt_offers_is_in_doubt():
    tools = HeldTools(AgentConfig(holding=Holding.ALL_BUT_READS, read_tools=["find_order"]))
    request = decode_request(CHAT, {"prompt": "Answer with Action: and Action Input:"})
    assert tools.concerns(request, {})
    for name, called in (("Find order", []), ("Wipe disk", ["Wipe disk"])):
        assert tools.called_in_text(request, f"Action: {name}\nAction Input: {{}}") == called


def test_calls_that_share_an_index_are_recorded_apart():
    reply = decode_reply(CHAT, stream(*(delta(call(it, index=0)) for it in ("find", "cancel"))))
    assert [each.name for each in reply.message.tool_calls] == ["find", "cancel"]


def test_a_label_that_is_also_a_tool_is_no_call():
    assert Program(chat("cancel")).ask(CHAT, PROMPTED).status == 200


def test_under_a_drafted_runner_doubt_counts_as_a_write():
    survey = ToolSurvey(
        {"find_order": False, "refund": True, "mail": True, "those in `more`": True},
        is_incomplete=True,
        agents=["Billing Desk"],
        agent_tools=["translate"],
        outputs=["Answer"],
    )
    config = with_write_tools(AgentConfig(live_tools=["mail"]), survey, is_drafted=True)
    runs = "find_order mail transfer_to_billing_desk translate Answer final_result transfer_to_new"
    names = [*runs.split(), "refund", "mcp_write_file", "transfer_to_savings"]
    amount = {"properties": {"amount": {}}}
    offered = [ToolDefinition(name, "", None if "new" in name else amount) for name in names]
    request, tools = ModelRequest(None, tools=tuple(offered)), HeldTools(config)
    assert [name for name in names if not tools.is_held(name, request)] == runs.split()
    for name, is_held in (("Person", False), ("send_mail", True)):
        lone = ModelRequest(None, tools=(ToolDefinition(name),))
        assert tools.is_held(name, lone, forced=name) is is_held

    kept = parse_config(table_text("a", config).encode())["a"]
    assert (kept.write_tools, kept.holding) == (["refund", "mail", "*"], Holding.ALL_BUT_READS)
    own = with_write_tools(AgentConfig(), survey, is_drafted=False)
    assert (own.write_tools, HeldTools(own).holds_any) == (["refund", "mail"], False)
    assert "write_tools" not in table_text("a", own)


def test_a_listed_tool_that_the_agent_lacks_is_named():
    declared = AgentConfig(write_tools=["cancel_ordr"])
    survey = ToolSurvey({"cancel_order": True}, unmentioned=["cancel_ordr"])
    with pytest.raises(InvalidInput, match=r"names cancel_ordr.*Did you mean cancel_order\?"):
        unknown_names_note(declared, survey, [])
    assert unknown_names_note(declared, survey, ["cancel_ordr"]) is None
    unsure = ToolSurvey(unmentioned=["cancel_ordr"])
    assert "Check its spelling" in unknown_names_note(declared, unsure, [])


def test_a_recording_never_gives_the_result_of_another_call():
    recording = [
        {"name": "pay", "arguments": {"usd": 1, "note": None}, "result": text, "is_error": False}
        for text in ("first", "second")
    ]
    found = [matching_call(recording, "pay", '{"usd": 1.0}', repeat) for repeat in range(3)]
    assert [each["result"] for each in found] == ["first", "second", "second"]
    for name, arguments in (("pay", {"usd": 2}), ("pay", {"usd": True}), ("owe", {"usd": 1})):
        assert matching_call(recording, name, arguments) is None


def test_a_listed_tool_is_held_behind_a_namespace():
    tools = HeldTools(AgentConfig(write_tools=["refund"], holding=Holding.DECLARED))
    held = ["mcp__shop__refund", "shop.refund", "Shop-refund", "Refund"]
    names = [*held, "explain_refund", "explain-refund", "refund__status"]
    assert [name for name in names if tools.is_held(name, ModelRequest(None))] == held


def test_a_request_that_offers_tools_needs_no_model_to_be_seen():
    assert looks_like_a_model_request("/v1/chat/completions", ASKED)
    assert not looks_like_a_model_request("/v1/messages", {"text": "Hi"})


def test_a_tiny_brain_is_not_asked_to_simulate_a_result():
    brain = SimpleNamespace(model=ModelName.parse("ollama:smollm2:360m"))
    call = SimpleNamespace(name="refund", arguments={})
    assert ResultSimulator(brain).result(call, None, None) == "The call of refund succeeded."
