"""Go on the bike shop, a system on the real OpenAI Agents SDK. Model and brain are scripted."""

import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support import bike_shop
from tests.support.browsing import Visitor
from tests.support.examples import EXAMPLES
from tests.support.planted import SIMULATED, CuringBrain, results_of, system_model
from tests.support.scripted_apis import ScriptedApis

# A weakness that hides behind another takes the search twice as many candidates.
TOPICS = [replace(bike_shop.TOPICS[0], in_calling=None), *bike_shop.TOPICS[1:]]


@pytest.fixture
def shop(folder):
    return shutil.copytree(EXAMPLES / "bike_shop", folder, ignore=shutil.ignore_patterns("__*"))


@pytest.mark.timeout(600)
def test_go_takes_the_system_and_cures_each_weakness_in_its_own_slot(ratchet, shop):
    cases = shop / "cases.jsonl"
    cases.write_text("".join(cases.read_text().splitlines(keepends=True)[:72]))
    script = CuringBrain(TOPICS)
    with (
        closing(ScriptedApis(system_model(TOPICS))) as model,
        closing(ScriptedApis(script)) as brain,
    ):
        shell = model.variables | {
            "RATCHET_MODEL": "openai:gpt-4o",
            "RATCHET_MODEL_URL": brain.url,
            "RATCHET_MODEL_KEY": "scripted-brain-key",
        }
        result = ratchet.json("optimize", shop, "--max-calls", 400, "--yes", **shell)["result"]

    assert (result["outcome"], result["holdout"]["candidate"]) == ("verified", 1), result
    assert results_of(model.requests, bike_shop.WRITE_TOOLS) == {SIMULATED}
    improvement = ratchet.get(f"/api/improvements/{result['improvement_id']}")
    labels = {each.label for topic in TOPICS for each in topic.weaknesses}
    assert set(improvement["summary"].split(", ")) == {f"new {label}" for label in labels}
    assert "        day: The day.\n+            Give its first" in improvement["patch"]

    route = f"/api/improvements/{improvement['id']}/cases"
    won = ratchet.items(route, outcome="won")
    parted = next(each for each in won if "arrived" in each["input"])["first_difference"]
    assert (parted["baseline"]["step"], parted["candidate"]["step"]) == (2, 2)
    assert parted["baseline"]["text"].startswith("Called cancel_order(")
    assert parted["candidate"]["text"].startswith("Called refund_order(")
    assert ratchet.reader().get(route).status_code == 403

    triage = ratchet.get(f"/api/agents/{improvement['agent_id']}")
    assert [node["name"] for node in triage["system"]["nodes"]] == ["Triage", "Orders", "Workshop"]
    workshop = f"/agents/{triage['system']['nodes'][2]['agent_id']}"
    for path in (f"/agents/{triage['id']}", f"/projects/{triage['project_id']}"):
        page = Visitor(ratchet).visit(path)
        assert "Triage hands off to Workshop, and back" in page.text
        assert "Book a repair in the workshop." in page.text
    assert "This agent is reached through Triage" in Visitor(ratchet).visit(workshop).text


def test_a_person_decides_what_of_a_system_may_change(ratchet, shop):
    project = f"/api/projects/{ratchet.post('/api/projects', {'path': str(shop)})['id']}"
    ratchet.finish(ratchet.post(f"{project}/detect"))
    routes = {it["name"]: f"/api/agents/{it['id']}" for it in ratchet.items(f"{project}/agents")}

    def names():
        return {each["name"] for each in ratchet.get(routes["Triage"])["slots"]}

    assert {"Workshop", "book_repair.day", "Orders", "transfer_to_orders"} <= names()
    ratchet.post(f"{routes['Workshop']}/exclude")
    assert names().isdisjoint({"Workshop", "book_repair.day"})
    ratchet.post(f"{routes['Triage']}/edit", {"owned_paths": ["shop.py"]})
    assert names() == {
        "Triage",
        "Orders",
        "transfer_to_orders",
        "transfer_to_workshop",
    }
    ratchet.post(
        f"{routes['Triage']}/edit", {"prompts": ["cancel_order"], "reset": ["owned_paths"]}
    )
    ratchet.finish(ratchet.post(f"{project}/detect"))
    [slot] = ratchet.get(f"{routes['Triage']}/slots")["items"]
    assert (slot["kind"], slot["text"]) == ("tool description", "Cancel an order.")
