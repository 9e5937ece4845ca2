"""One cause, and the next step that each interface gives for it."""

from tests.support.browsing import Visitor
from tests.support.commands import Commands
from tests.support.mcp_clients import connected
from tests.support.projects import write_files


def test_a_failed_task_and_a_refusal_give_each_interface_its_own_next_step(ratchet):
    project = ratchet.post("/api/projects", {"name": "next steps"})
    agent = ratchet.post(f"/api/projects/{project['id']}/agents", {"name": "router"})
    path, commands, admin = f"/api/agents/{agent['id']}", Commands(ratchet), Visitor(ratchet)
    task = ratchet.finish(ratchet.post(f"{path}/datasets/from-brain"))
    refused = ratchet.api.post(f"{path}/monitors", json={"environment": "production"}).json()

    assert task["error"] == "Ratchet has no model. Choose one (POST /api/model)."
    assert [step["code"] for step in task["next_steps"]] == ["choose_model"]
    assert refused["code"] == "invalid_input"
    assert [step["route"] for step in refused["next_steps"]] == [f"POST {path}/edit"]

    assert "Choose one (set RATCHET_MODEL" in commands.run("tasks", "show", task["id"]).output
    said = commands.refusal("monitors", "add", "router", "--project", project["id"])
    assert said.endswith("(`ratchet agents edit AGENT --service NAME`).")

    with connected(ratchet) as tools:
        assert tools("get_task", task_id=task["id"])["error"].endswith("(the tool set_model).")
        said = tools.refusal("add_monitor", agent_id=agent["id"], environment="production")
        assert said.endswith("(the tool edit_agent).")

    page = admin.visit(f"/tasks/{task['id']}")
    assert 'Ratchet has no model. <a href="/settings/model">Choose one</a>.' in page.response.text
    assert "next:" not in page.text + admin.visit(f"/agents/{agent['id']}/activity").text
    assert "ratchet.toml" in admin.visit("/help").text


def test_a_browser_answers_the_question_for_cases_without_typing_an_id(ratchet, tmp_path):
    write_files(tmp_path, {"p.txt": "Sort.", "ratchet.toml": '[agents.a]\nprompts = ["p.txt"]'})
    task, admin = ratchet.go(tmp_path), Visitor(ratchet)
    datasets = f"/projects/{ratchet.agent(tmp_path)['project_id']}/datasets"
    assert datasets in admin.visit(f"/tasks/{task['id']}").links

    few = ratchet.api.post(f"/api{datasets}", files={"file": ("few.csv", "input,expected\na,b")})
    page = admin.visit(f"/tasks/{task['id']}")
    assert f'value="{few.json()["id"]}"' in page.response.text
    page.press("Use this dataset", answer=few.json()["id"])
    assert "few.csv is too small" in ratchet.finish(task)["question"]["text"]
