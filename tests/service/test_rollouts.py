"""One Go of an agent with a tool, under the default limits. Its model and brain are scripted."""

import json
from contextlib import closing

import pytest

from tests.support.billing_provider import BillingProvider, Said
from tests.support.browsing import Visitor
from tests.support.mcp_clients import connected
from tests.support.projects import as_csv, write_files
from tests.support.scripted_model import ScriptedModel

AGENT = """
import json, urllib.request
def look_up(order):
    return f"<b>parcel {order}</b> is {'late' if order % 2 else 'delivered'}"
def answer(text):
    messages = [
        {"role": "system", "content": open("prompt.txt").read()},
        {"role": "user", "content": text},
    ]
    while True:
        body = json.dumps({"model": "gpt-4.1", "messages": messages}).encode()
        message = json.load(urllib.request.urlopen(URL, body))["choices"][0]["message"]
        if not message.get("tool_calls"):
            return message["content"]
        (call,) = message["tool_calls"]
        result = look_up(**json.loads(call["function"]["arguments"]))
        messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": result}]
"""
CONFIG = '[agents.desk]\ncallable = "agent:answer"\nprompts = ["prompt.txt"]\ncases = "cases.csv"\n'
CASES = [(f"Where is order {n}?", "late" if n % 2 else "delivered") for n in range(1000, 1200)]


def desk_model(request):
    """It believes its tool only when it is told to. Each request costs about 4 cents."""
    system, user, *rest = (each["content"] for each in request.body["messages"])
    if not rest:
        return Said(call=("look_up", {"order": int(user[-5:-1])}), reasoning=4000)
    return Said(rest[-1].split()[-1] if "Trust" in system else "delivered")


@pytest.fixture(scope="module")
def go(ratchet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    with closing(BillingProvider()) as provider, closing(ScriptedModel()) as brain:
        provider.script = desk_model
        brain.script = lambda _: "```\nTrust the tool.\n```"
        files = {
            "agent.py": f"URL = '{provider.url}/chat/completions'\n{AGENT}",
            "prompt.txt": "Answer.",
            "cases.csv": as_csv(CASES),
            "ratchet.toml": CONFIG,
        }
        write_files(folder, files)
        task = ratchet.go(folder, brain=brain.as_brain)
    rollouts = ratchet.items(f"/api/tasks/{task['id']}/rollouts", limit=1000)
    return task, rollouts, provider.bill, json.dumps(brain.requests)


def test_go_plans_within_the_default_limit_and_says_what_it_expects(ratchet, go):
    task, _, bill, _ = go
    assert (task["limits"]["max_cost_usd"], task["result"]["outcome"]) == (10, "verified")
    # The holdout stops early, so it spends well under what it set aside.
    assert 2 < bill <= 10
    assert task["spent"]["cost_usd"] == pytest.approx(bill)
    assert task["spent"]["by_kind"]["agent"]["unpriced_calls"] == 0
    events = ratchet.items(f"/api/tasks/{task['id']}/events")
    assert any("cost about $" in event["message"] for event in events)


def test_each_run_is_listed_and_the_brain_reads_the_steps(go):
    task, rollouts, bill, asked = go
    assert len(rollouts) == task["spent"]["calls"]
    assert sum(each["cost_usd"] or 0 for each in rollouts) == pytest.approx(bill)
    held = next(each for each in rollouts if each["split"] == "holdout")
    (call,) = held["tool_calls"]
    assert (call["name"], call["arguments"]) == ("look_up", {"order": int(held["input"][-5:-1])})
    assert call["result"].endswith(held["expected"])
    assert "Tool call: look_up" in asked


def test_no_holdout_rollout_reaches_a_brain_a_lesson_mcp_or_a_read_key(ratchet, go):
    task, rollouts, _, asked = go
    held = [each for each in rollouts if each["split"] == "holdout"]
    path, one = f"/api/tasks/{task['id']}/rollouts", f"/api/rollouts/{held[0]['id']}"
    reader = ratchet.client(ratchet.post("/api/keys", {"name": "r", "scope": "read"})["key"])
    project_id = ratchet.get(f"/api/datasets/{task['result']['dataset_id']}")["project_id"]
    listed = reader.get(path, params={"limit": 1000}).json()["items"]
    assert len(listed) == len(rollouts) - len(held) > 0
    assert reader.get(path, params={"case_id": held[0]["case_id"]}).json()["items"] == []
    assert reader.get(path, params={"split": "holdout"}).status_code == 403
    assert reader.get(one).status_code == 403
    with connected(ratchet) as tools:
        assert "only counts" in tools.refusal("get_rollout", rollout_id=held[0]["id"])
        assert not tools("list_rollouts", task_id=task["id"], case_id=held[0]["case_id"])["items"]
    seen = asked + json.dumps([listed, ratchet.items(f"/api/projects/{project_id}/lessons")])
    orders = {each["input"][-5:-1] for each in held}
    assert [it for it in orders if f"order {it}" in seen or f"parcel {it}" in seen] == []


def test_the_page_shows_both_conversations_of_a_case(ratchet, go):
    task = go[0]
    (won, *_) = ratchet.items(
        f"/api/improvements/{task['result']['improvement_id']}/cases", outcome="won"
    )
    visitor, link = Visitor(ratchet), f"/rollouts/{won['candidate']['rollout_id']}"
    assert link in visitor.visit(f"/improvements/{task['result']['improvement_id']}").response.text
    text = visitor.visit(link).text
    assert (
        text.index("Baseline") < text.index("Answer.") < text.index("Attempt") < text.index("Trust")
    )
    assert text.count(f"<b>parcel {won['input'][-5:-1]}</b> is late") == 2
    assert "look_up" in visitor.visit(f"/tasks/{task['id']}/rollouts").text
