"""The approval loop on a real stack. The brain and the example's model are scripted."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.clocks import MovedClock
from tests.support.commands import Commands
from tests.support.fake_receivers import FakeReceivers
from tests.support.installs import Install, free_port, wait_until
from tests.support.projects import PROMPT, RULES, fruit_project
from tests.support.scripted_model import ScriptedModel

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
BETTER = "Answer billing, technical or shipping.\n\nTicket: {ticket}"
FETCHES_ITS_PROMPT = """
from urllib.request import Request, urlopen
from contextlib import suppress
with suppress(OSError):
    key = {"X-Loop-Key": os.environ["RATCHET_KEY"]}
    fetched = urlopen(Request(os.environ["RATCHET_URL"] + "/api/prompts/fruit", headers=key))
    prompt = json.load(fetched)["text"]
    reply["output"] = answer(text)
"""


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    with FakeReceivers() as receivers, closing(ScriptedModel()) as brain:
        clock = MovedClock(folder)
        variables = {**clock.variables, **receivers.environment("telegram", "webhook")}
        install = Install(folder / "home", NEXUS_URL=brain.url, **variables)
        install.clock, install.receivers, install.brain = clock, receivers, brain
        try:
            yield install.up()
        finally:
            install.remove()


def route(messages):
    prompt = messages[0]["content"]
    if "billing" not in prompt:
        return "That depends."
    return "shipping" if "parcel" in prompt or "box" in prompt else "billing"


def test_the_example_agent_goes_round(install, model, tmp_path):
    def run_agent(url=install.state["url"]):
        variables = {"RATCHET_URL": url, "RATCHET_KEY": key, "OPENAI_BASE_URL": model.url}
        command = [sys.executable, EXAMPLES / "router_agent.py"]
        env = {**os.environ, "NO_PROXY": "*", **variables}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    commands, model.script = Commands(install), route
    install.brain.replies(f"<prompt>{BETTER}</prompt>")
    pushed = commands.json("prompts", "push", "router", EXAMPLES / "router_prompt.txt")
    project = pushed["project_id"]
    key = install.post("/api/keys", {"name": "x", "scope": "agent", "project_id": project})["key"]
    assert "version 1: 0 of 8" in run_agent()
    assert "underperforming" in commands.output("cycle", "health")

    install.clock.advance(minutes=60)
    (message,) = install.receivers.wait_for("telegram")
    (proposal,) = commands.json("proposals", "--state", "pending")["items"]
    assert f"{install.state['url']}/proposals/{proposal['id']}" in message["text"]
    assert install.receivers.wait_for("webhook")[0]["kind"] == "proposal"
    assert "+Answer billing" in commands.output("proposals", "show", proposal["id"][:8])
    assert "version 1: 0 of 8" in run_agent()

    assert "router v2 is active" in commands.output("proposals", "approve", proposal["id"])
    assert "version 2: 5 of 8" in run_agent()
    assert "version 2: 5 of 8" in run_agent(url=f"http://127.0.0.1:{free_port()}")

    install.clock.advance(hours=24)
    wait_until(lambda: install.get(f"/api/proposals/{proposal['id']}")["outcome"])
    assert "successful (verdict: insufficient_evidence)" in commands.output("proposals")
    assert "successful" in commands.output("cycle", "list")
    assert "router v1 is active" in commands.output("prompts", "rollback", "router")
    assert "+Answer billing" in commands.output("prompts", "diff", "router", 2)


def test_a_draft_is_first_tested_on_validation_cases_that_the_brain_never_saw(install, folder):
    fruit_project(folder, FETCHES_ITS_PROMPT, cases=40)
    go = install.go(folder, limits={"max_calls": 120})
    assert go["state"] == "succeeded", go["error"]
    cases = install.get(f"/api/datasets/{go['result']['dataset_id']}/cases")["items"]
    install.post("/api/prompts/fruit", {"text": PROMPT})
    install.post(
        "/api/events", [{"agent": "fruit", "reward": 0, "input": it["input"]} for it in cases]
    )
    install.brain.requests.clear()
    install.brain.replies(RULES)

    said = Commands(install).output("cycle")

    (proposal,) = install.get("/api/proposals", agent="fruit")["items"]
    validation = [case for case in cases if case["split"] == "validation"]
    test = proposal["test"]
    assert (proposal["state"], test["cases"], test["candidate"]) == ("pending", len(validation), 1)
    assert test["baseline"] == sum(it["expected"] == "red" for it in validation) / len(validation)
    assert test["summary"] in said
    cycle = install.get(f"/api/cycles/{proposal['cycle_id']}")
    assert (
        install.get("/api/alerts", kind="proposal")["items"][0]["created_at"] < cycle["finished_at"]
    )
    assert test["summary"] in install.get("/api/alerts", kind="proposal")["items"][0]["text"]
    asked = str(install.brain.requests)
    assert {case["split"] for case in cases if case["input"] in asked} == {"train"}
