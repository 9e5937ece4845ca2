"""A shop's support agent with a planted weakness, its traffic, and a scripted model for all roles.

Customers who copy their order number from an email write it as #A10042. The model passes that to
`get_order`, which fails. Mostly it tries again without the sign, and sometimes it gives up. The
line CURE in the prompt ends that. The scripts are no models, and show only that the parts fit.
"""

import json
import re
from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

from app.conversations import ToolCall
from app.core import clock
from app.integrations.trace_formats.span import nanoseconds
from tests.support.projects import commit_all, write_files
from tests.support.traces import otlp_span, push

PROMPT = """\
You are the support agent of {shop}. Look up the order before you answer, and be brief.
Refund an order only when the customer asks for that.
"""
CURE = "Leave out any # sign before an order number when you call a tool."
CRITERION = "Does every tool call succeed, and does the answer tell the customer of their order?"
SHOP = "Tea & Kettles"
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": description,
            "parameters": {"type": "object", "properties": {"number": {"type": "string"}}},
        },
    }
    for name, description in {"get_order": "Look up an order.", "refund": "Refund it."}.items()
]
_TOOLS_CODE = """\
def get_order(number):
    if not number.startswith("A"):
        return "Error: unknown order"
    return json.dumps({"order_id": number, "state": ["packed", "shipped"][int(number[1:]) % 2]})


def refund(number):
    return json.dumps({"order_id": number, "state": "refunded"})
"""
_AGENT = f"""\
import json
import os
import sys
import urllib.request
from pathlib import Path

TOOLS = {TOOLS!r}


{_TOOLS_CODE}

def ask(messages):
    body = {{"model": "scripted", "messages": messages, "tools": TOOLS}}
    headers = {{"Content-Type": "application/json"}}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["choices"][0]["message"]


def answer(text, history):
    prompt = Path("prompt.txt").read_text().format(shop={SHOP!r})
    messages = [{{"role": "system", "content": prompt}}, *history]
    messages.append({{"role": "user", "content": text}})
    while (reply := ask(messages)).get("tool_calls"):
        messages.append(reply)
        for call in reply["tool_calls"]:
            tool = {{"get_order": get_order, "refund": refund}}[call["function"]["name"]]
            result = tool(**json.loads(call["function"]["arguments"]))
            messages.append({{"role": "tool", "tool_call_id": call["id"], "content": result}})
    return reply["content"]


for line in sys.stdin:
    case = json.loads(line)
    output = answer(case["input"], case.get("history", []))
    print(json.dumps({{"id": case["id"], "output": output, "new_process": False}}), flush=True)
"""
_CONFIG = """\
[agents.support]
{runner}
prompts = ["prompt.txt"]
"""
RUNS = 'run = "python3 agent.py"\nmodel = "openai:scripted"\nwrite_tools = ["refund"]'
_REQUESTS = (
    "Where is my order {number}? It should have come by now.",
    "Has {number} left your warehouse yet, or is it still with you?",
    "The teapot of {number} came in pieces, and I would like a refund.",
)
_OPENING = "I have a question about a parcel, and my customer number is {customer}."
_WHICH = "Which order do you mean?"
_NUMBER = re.compile(r"(#?)(A\d{5,})")
_tools = {"json": json}
exec(_TOOLS_CODE, _tools)


def shop_project(folder, runner=RUNS):
    """A repository with the agent and no case file. `runner` is its lines in ratchet.toml."""
    config = _CONFIG.format(runner=runner)
    write_files(folder, {"agent.py": _AGENT, "prompt.txt": PROMPT, "ratchet.toml": config})
    commit_all(folder)
    return folder


@dataclass(frozen=True)
class Customer:
    """One session. A quarter hit the weakness, and a fifth give their order in a second turn."""

    number: int

    @property
    def hits_the_weakness(self):
        return self.number % 4 == 0

    @property
    def turns(self):
        order = f"{'#' * self.hits_the_weakness}A{10_000 + self.number}"
        request = _REQUESTS[self.number % len(_REQUESTS)].format(number=order)
        opening = _OPENING.format(customer=700_000 + self.number)
        return [opening, request] if self.number % 5 == 0 else [request]


def agent_model(messages):
    """The agent's model: a text, or a list of tool calls."""
    at = max(index for index, message in enumerate(messages) if message["role"] == "user")
    if not (order := _NUMBER.search(messages[at]["content"])):
        return _WHICH
    sign, number = order.groups()
    results = [message["content"] for message in messages[at:] if message["role"] == "tool"]
    if not results:
        return [
            ToolCall(
                "get_order", {"number": number if CURE in messages[0]["content"] else sign + number}
            )
        ]
    if results[-1].startswith("Error"):
        tries_again = sign and len(results) == 1 and int(number[1:]) % 28
        return (
            [ToolCall("get_order", {"number": number})]
            if tries_again
            else "I cannot find that order."
        )
    state = json.loads(results[-1])["state"]
    if "refund" in messages[at]["content"] and state != "refunded":
        return [ToolCall("refund", {"number": number})]
    return f"Your order {number} is {state}."


def is_good(case_input, run):
    """The rubric's answer for a run as a judge or a person sees it: `{output, steps}`."""
    if not (order := _NUMBER.search(str(case_input))):
        return run["output"] == _WHICH
    steps = run.get("steps", order[2])
    is_told = re.fullmatch(rf"Your order {order[2]} is \w+\.", str(run["output"]))
    return bool(is_told) and order[2] in steps and "Error" not in steps


class ShopScript:
    """The script of one ScriptedModel that is the agent's model, the judge and the brain.

    The brain's first rewrite quotes a customer. Later ones add CURE, if it was told of the issue or
    shown a failed call.
    """

    def __init__(self):
        self.brain_requests = []
        self._has_quoted = False

    def __call__(self, messages):
        first, last = messages[0]["content"] or "", messages[-1]["content"] or ""
        if first.startswith("You are a judge"):
            return self._judge(json.loads(last))
        if messages[0]["role"] == "system" and (SHOP in first or "RatchetBrokeThis" in first):
            return agent_model(messages)
        if "You simulate a tool" in last:
            return json.dumps({"state": "refunded"})
        if '"findings"' in first:
            return json.dumps({"findings": []})
        self.brain_requests.append(last)
        if "Write a rubric" in last:
            return json.dumps({"has_one_right_answer": False, "criteria": [CRITERION]})
        if "between two lines of ```" in last and (order := re.search(r"#A\d{5,}", last)):
            example = "" if self._has_quoted else f" So {order[0]} becomes {order[0][1:]}."
            self._has_quoted = True
            return f"```\n{PROMPT}{CURE}{example}\n```"
        return "I have nothing to add."

    @staticmethod
    def _judge(data):
        if "first" in data:
            lead = is_good(data["input"], data["second"]) - is_good(data["input"], data["first"])
            return json.dumps({"better": ("tie", "second", "first")[lead]})
        return json.dumps(
            {"reason": "By the rubric.", "score": int(is_good(data.get("input"), data))}
        )


def push_sessions(install, project_id, numbers, prompt=PROMPT, during=None, resource=None):
    """Push the traces of these customers, one a turn, between two times or over the past hour."""
    start, end = during or (clock.now() - timedelta(hours=1), clock.now())
    step = (end - start) / len(numbers)
    sessions = [
        session_spans(Customer(number), prompt, start + at * step)
        for at, number in enumerate(numbers)
    ]
    for first in range(0, len(sessions), 200):
        spans = [span for each in sessions[first : first + 200] for span in each]
        assert push(install.api, project_id, *spans, resource=resource).status_code == 200


def session_spans(customer, prompt, start):
    """The OTLP spans that the agent gives for one customer, by the GenAI conventions."""
    spans, history, clock_ns = [], [], nanoseconds(start)

    def span(trace, number, attributes, began=None, **fields):
        nonlocal clock_ns
        began, clock_ns = began or clock_ns, clock_ns + 10**6
        times = {"startTimeUnixNano": str(began), "endTimeUnixNano": str(clock_ns)}
        parent = 1 if number > 1 else None
        spans.append(
            otlp_span(number, parent, trace=trace, attributes=attributes, **times, **fields)
        )

    for text in customer.turns:
        trace, began, numbers = uuid4().int, clock_ns, iter(range(2, 100))
        asked = {"role": "user", "content": text}
        messages = [{"role": "system", "content": prompt.format(shop=SHOP)}, *history, asked]
        while True:
            reply = _as_message(agent_model(messages), len(messages))
            step = {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": "scripted",
                "input.value": json.dumps({"messages": messages, "tools": TOOLS}),
                "output.value": json.dumps(reply),
            }
            span(trace, next(numbers), step, name="chat")
            messages.append(reply)
            if reply["content"]:
                break
            (call,) = reply["tool_calls"]
            name, arguments = call["function"].values()
            result = _tools[name](**json.loads(arguments))
            failure = {"status": {"code": 2, "message": result}} if "Error" in result else {}
            used = {"gen_ai.tool.name": name, "input.value": arguments, "output.value": result}
            span(
                trace,
                next(numbers),
                used | {"gen_ai.tool.call.id": call["id"]},
                name=name,
                **failure,
            )
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        root = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": "support",
            "session.id": f"customer-{customer.number}",
            "input.value": text,
            "output.value": reply["content"],
        }
        span(trace, 1, root, began, name="support")
        history += [asked, reply]
    return spans


def _as_message(reply, number):
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    function = {"name": reply[0].name, "arguments": json.dumps(reply[0].arguments)}
    call = {"id": f"call{number}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}
