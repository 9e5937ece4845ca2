"""An agent's page, its secrets and twins, live tasks, and forms that are refused or unchanged."""

import json
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from app.domain.changes import Undecided
from tests.support.assessing import Assessed, run, trace_id
from tests.support.browser import chromium
from tests.support.browsing import Visitor
from tests.support.projects import as_csv, commit_all, fruit_cases, write_files

SHOP = '''\
import os
import requests
from agents import Agent, function_tool

ORDERS = {}
GREETING = "Greet every customer by name."

@function_tool
def lookup(order: str) -> str:
    """Find an order."""
    return ORDERS.get(order, "")

@function_tool
def refund(order: str) -> str:
    """Pay an order back."""
    return requests.post(os.environ["SHOP_URL"], json=order).text

clerk = Agent(name="clerk", instructions="Help with <b>orders</b>.", tools=[lookup, refund])
'''
ENV_FILE = '\ufeff# Keys\r\n\r\nexport SHOP_URL="http://shop/#a" # ours\r\nPEM="one\r\ntwo"\r\n'


@pytest.fixture(scope="module")
def admin(ratchet):
    return Visitor(ratchet)


@pytest.fixture
def clerk(ratchet, folder):
    commit_all(write_files(folder, {"shop.py": SHOP, "cases.csv": as_csv(fruit_cases(60))}))
    return ratchet.agent(folder)


def add_task(ratchet, agent, state, question=None):
    """It is a row that no worker takes."""
    given = {"project_id": agent["project_id"], "agent_id": agent["id"], "goal": "quality"}
    ((task_id,),) = ratchet.sql(
        "INSERT INTO tasks (id, created_at, kind, workflow_version, queue, input, auto_resume, "
        "state, token, calls, brain_calls, seconds, question, lease_expires_at) "
        "VALUES (gen_random_uuid(), now(), 'optimize', 0, 'searches', %s, false, %s, 1, 0, 0, 0, "
        "%s, now() + interval '1 hour') RETURNING id",
        *(json.dumps(given), state, question and json.dumps(question)),
    )
    return task_id


def stored(ratchet, project_id):
    query = "SELECT name FROM project_secrets WHERE project_id = %s ORDER BY name"
    return [name for (name,) in ratchet.sql(query, project_id)]


def test_the_plan_says_what_go_would_do_and_stores_nothing(ratchet, admin, clerk):
    path, project = f"/agents/{clerk['id']}", f"/projects/{clerk['project_id']}"
    page = admin.visit(f"{path}/plan")
    for told in (
        "cases.csv, a file in the project. 60 cases:",
        "exact, since the expected answers are labels",
        "clerk in shop.py",
        "refund May write Held back",
        "lookup Only reads Runs",
        "It gets no value for OPENAI_API_KEY",
        "Its code reads SHOP_URL, which it is not granted",
    ):
        assert told in page.text
    assert f"{project}/secrets" in page.links
    assert ratchet.get(f"/api{project}/datasets")["items"] == []
    assert ratchet.get(f"/api{path}/activity")["items"] == []

    admin.visit(f"{project}/secrets").press("Store", values="OPENAI_API_KEY=k\nSHOP_URL=u")
    admin.visit(path).press("Grant", name="SHOP_URL")
    assert "secrets" not in [it["topic"] for it in ratchet.get(f"/api{path}/plan")["missing"]]

    listed = admin.visit(path).press("Save", prompts="shop.py#GREETING")
    assert "Greet every customer by name." in listed.text
    assert ratchet.get(f"/api{path}/plan")["slots"] == ["shop.py#GREETING"]


def test_a_newcomer_is_led_through_secrets_and_cases_to_the_entry_agent(ratchet, admin, folder):
    desk = 'desk = Agent(name="desk", instructions="Route the customer.", handoffs=[clerk])\n'
    commit_all(write_files(folder, {"shop.py": SHOP + desk}))
    project = Assessed(ratchet, folder)
    ratchet.finish(ratchet.post(f"{project.path}/detect"))
    (entry,) = [agent for agent in project.all("agents") if agent["name"] == "desk"]
    path, home = f"/agents/{entry['id']}", f"/projects/{project.id}"
    assert "This agent asks for OPENAI_API_KEY" in admin.visit(path).text

    page = admin.visit(f"{home}/secrets").press("Store", values="OPENAI_API_KEY=k\nSHOP_URL=u")
    assert "SHOP_URL Stored desk By a person" in page.press("Grant to desk").text
    assert "This agent asks for" not in admin.visit(path).text

    page = admin.visit(f"{home}/datasets")
    assert "It writes cases for desk" in page.text
    page = page.press("Upload", files={"file": ("mine.csv", as_csv(fruit_cases(60)))})
    (link,) = [each for each in page.links if each.startswith(path)]
    assert admin.visit(link).form("Go")["dataset_id"] == project.all("datasets")[0]["id"]


def test_an_answer_grants_a_pasted_env_file_which_can_be_revoked(ratchet, admin, clerk):
    project_id = clerk["project_id"]
    question = {"key": f"variables {project_id} 0 1", "text": "What does it need?"}
    page = admin.visit(f"/tasks/{add_task(ratchet, clerk, 'needs_input', question)}")
    refused = page.press("Answer", answer=f"{ENV_FILE}oops no")
    assert "Line 6 is not NAME=value" in refused.text
    assert refused.form("Answer")["answer"].endswith("oops no")
    assert "answered: SHOP_URL PEM" in refused.press("Answer", answer=ENV_FILE).text

    page = admin.visit(f"/projects/{project_id}/secrets")
    assert "SHOP_URL Stored clerk By a person Revoke" in page.text
    ratchet.post(f"/api/agents/{clerk['id']}/revoke", {"name": "OPENAI_API_KEY"})
    revoking = next(it["values"] for it in page.forms if '"PEM"' in it["values"].get("_plan", ""))
    assert "PEM Stored No agent" in page.press("Revoke", revoking).text
    plan = {
        it["title"]: it["text"] for it in ratchet.get(f"/api/agents/{clerk['id']}/plan")["parts"]
    }
    assert plan["Secrets"] == "SHOP_URL."
    assert stored(ratchet, project_id) == ["PEM", "SHOP_URL"]


def test_a_refused_form_keeps_its_secrets(ratchet, admin):
    project = Assessed(ratchet)
    page = admin.visit(f"/projects/{project.id}/secrets").press("Store", values="A=1\nB='2")
    assert (page.status, page.form("Store")["values"]) == (422, "A=1\nB='2")
    page.press("Store", values=ENV_FILE)
    assert stored(ratchet, project.id) == ["PEM", "SHOP_URL"]

    typed = {"name": "m", "url": "http://127.0.0.1:9/v1", "api_key": "typed-key-0123"}
    page = admin.visit("/settings/model?provider=openai")
    page = page.press("Save and test", typed, input_price="1,5", output_price="2")
    assert (page.status, "typed-key-0123" in page.response.text) == (422, False)
    kept = page.form("Save and test")["api_key"]
    assert "all of it again" in page.press("Save and test", api_key=f"x{kept}").text
    try:
        saved = page.press("Save and test", input_price="1.5", test="false")
        assert ratchet.get("/api/model")["has_key"]
        assert saved.form("Save and test")["api_key"] == ""
    finally:
        ratchet.post("/api/model/clear")


def test_saving_what_is_there_already_says_no_change(ratchet, admin):
    project = Assessed(ratchet).push(run(1))
    agent = ratchet.post(f"{project.path}/agents", {"name": f"bot-{uuid4().hex[:8]}"})
    path, prompt = f"/agents/{agent['id']}", f"/prompts/{agent['name']}"
    ratchet.post(f"/api{prompt}", {"text": "One.\nTwo."})
    trace = f"/projects/{project.id}/traces/{trace_id(1)}"
    for page, button, typed in (
        (path, "Save", {"model": "m"}),
        (f"{path}/memory", "Save the note", {"key": "k", "text": "t"}),
        (f"{path}/rubric", "Save as a new version", {"criteria": "Is it kind?"}),
        (f"/projects/{project.id}/storage", "Set the budget", {"budget_bytes": str(5 * 2**30)}),
        (trace, "Add the score", {"key": "helpful", "value": "1"}),
        (prompt, "Save the draft", {"text": "One.\r\nThree."}),
    ):
        saved = admin.visit(page).press(button, typed)
        assert (saved.status, "No change" in saved.text) == (200, False), button
        assert "No change" in saved.press(button, typed).text, button
    draft = admin.visit(f"{prompt}?version=2")
    assert "No change" in draft.press("Save the draft", text="One.\r\nTwo.").text
    assert len(ratchet.get(f"/api{prompt}/versions")["items"]) == 2


def test_joining_a_twin_keeps_all_of_both_and_counts_each_run_once(ratchet, admin, clerk, folder):
    project, path = Assessed(ratchet, folder), f"/api/agents/{clerk['id']}"
    ratchet.post(f"{path}/edit", {"selector": {"service": "staging"}})
    project.push(run(1, agent="clerk", error="Timed out"), resource={"service.name": "staging"})
    project.push(*(run(number, agent="front desk", error="Timed out") for number in (2, 3)))
    task = ratchet.finish(project.start())
    (twin,) = [each for each in project.all("agents") if each["id"] != clerk["id"]]
    old, slug = f"/api/agents/{twin['id']}", "/api/prompts/front-desk"
    named = {"X-Ratchet-Project": project.id}
    ratchet.post(slug, {"text": "Be brief."}, headers=named)
    ratchet.post("/api/events", {"agent": "front-desk", "reward": 1}, headers=named)
    ratchet.post(f"{old}/deployments", {"release": "7", "environment": "live", "revision": "abc"})
    for owner, text in ((path, "ours"), (old, "theirs")):
        ratchet.post(f"{owner}/memory", {"key": "note", "text": text})
        ratchet.post(f"{owner}/rubrics", {"criteria": [f"Is it {text}?"]})
    assert len(project.all("issues", kind="failed_run")) == 2

    page = admin.visit(f"/tasks/{task['id']}")
    assert "It may be clerk in your code: both use lookup" in page.text
    page = page.press("Join them")

    assert page.path == f"/agents/{clerk['id']}"
    ratchet.finish(ratchet.post(f"{project.path}/detect"))
    project.assess()
    assert [each["id"] for each in project.all("agents", inactive=True)] == [clerk["id"]]
    issue = project.issue("failed_run")
    assert (issue["agent_id"], issue["occurrence_count"]) == (clerk["id"], 3)
    assert admin.visit(f"/issues/{issue['id']}").form("Fix")
    assert len(project.all("traces", agent_id=clerk["id"])) == 4
    health = ratchet.get("/api/health/agents", agent=ratchet.get(f"{path}/prompt")["agent"])
    assert health["items"][0]["events"] == 4
    assert ratchet.api.get(slug, headers=named).json()["agent_id"] == clerk["id"]
    assert {each["text"] for each in ratchet.get(f"{old}/memory")["items"]} == {"ours", "theirs"}
    assert len(ratchet.get(f"{path}/rubrics")["items"]) == 2
    assert [each["release"] for each in ratchet.get(f"{path}/deployments")["items"]] == ["7"]


def test_pages_follow_a_task_while_a_person_reads_and_types(ratchet, clerk):
    task_id, path = add_task(ratchet, clerk, "running"), f"/agents/{clerk['id']}"
    ratchet.sql(
        "INSERT INTO attempts (id, created_at, task_id, number, proposer, summary, status, reason, "
        "base_revision, patch, validation_cases) VALUES (gen_random_uuid(), now(), %s, 1, "
        "'reflection', 'A new prompt', 'unfinished', %s, 'abc', %s, 0)",
        *(task_id, Undecided.UNMEASURED.value, b"-old\n+new words\n"),
    )

    def change(assignments, *values):
        ratchet.sql(f"UPDATE tasks SET {assignments} WHERE id = %s", *values, task_id)

    with chromium(ratchet.state["url"]) as browser:
        page, main = browser.page, browser.page.get_by_role("main")
        browser.visit(ratchet.post("/api/sign-in-links")["path"] + f"&next=/tasks/{task_id}")
        page.get_by_text("Diff").click()
        change("progress = %s", json.dumps({"stage": "Racing", "done": 7, "total": 9}))
        expect(main).to_contain_text("7 of 9")
        expect(page.get_by_text("+new words")).to_be_visible()

        browser.visit(f"{path}/activity")
        expect(main).to_contain_text("Measuring")
        assert "search ended" not in main.inner_text()

        browser.visit(path)
        expect(page.get_by_text("Help with <b>orders</b>.")).to_be_visible()
        browser.fill("details", "half a thought")
        change("state = 'cancelled', finished_at = now()")
        browser.sees("Latest result")
        browser.sees("Held back")
        expect(page.locator('[name="details"]')).to_have_value("half a thought")
        expect(page.locator('[name="details"]')).to_be_focused()
    assert ratchet.attempts({"id": task_id})[0]["is_pending"] is False
