"""The pages of tasks and improvements."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.assessing import Assessed, run
from tests.support.browsing import Visitor
from tests.support.projects import HeldProject, fruit_project, git
from tests.support.pushing import push_traffic
from tests.support.repairs import ScriptedFixer, run_fix, shop_project


@pytest.fixture(scope="module")
def go(ratchet, tmp_path_factory):
    folder = fruit_project(tmp_path_factory.mktemp("web") / "<b>fruit")
    agent = ratchet.agent(folder)
    task = ratchet.finish(ratchet.post(f"/api/agents/{agent['id']}/go", {"goal": "quality"}))
    return {"folder": folder, "agent": agent, "task": task}


def latest(ratchet, **query):
    return ratchet.get("/api/tasks", limit=1, **query)["items"][0]


def test_a_go_shows_its_search_and_leads_to_its_improvement(ratchet, go):
    visitor, task = Visitor(ratchet), go["task"]
    page = visitor.visit(f"/tasks/{task['id']}")
    assert "Verified: the change is better" in page.text
    assert f"/improvements/{task['result']['improvement_id']}" in page.links
    assert "<b>fruit" in page.text
    attempts = ratchet.attempts(task)
    assert all(each["summary"] in page.text for each in attempts)
    best = next(each for each in attempts if each["status"] == "finalist")
    assert 0 < best["baseline"]["score"] < best["validation"]["score"]
    assert f"/tasks/{task['id']}" in visitor.visit(f"/attempts/{best['id']}").path


def test_tasks_say_what_they_are_about_and_routine_ones_stay_apart(ratchet, go):
    routine = ratchet.finish(ratchet.post("/api/cycle"))
    visitor, path = Visitor(ratchet), f"/tasks/{routine['id']}"
    assert path not in visitor.visit("/tasks").links
    assert path in visitor.visit("/tasks?kind=routine").links
    assert f"/agents/{go['agent']['id']}" in visitor.visit("/tasks?kind=optimize").links
    subject = latest(ratchet, kind="optimize")["subject"]
    assert (subject["agent_name"], subject["goal"]) == ("fruit", "quality")
    assert "No such tasks" in visitor.visit("/tasks?kind=none").text


def test_an_improvement_is_selected_delivered_and_deployed_in_steps_of_their_own(ratchet, go):
    visitor, path = Visitor(ratchet), f"/improvements/{go['task']['result']['improvement_id']}"
    assert path in visitor.visit(f"/agents/{go['agent']['id']}/improvements").links
    page = visitor.visit(path)
    assert "Not selected" in page.text
    assert "least gain that counts" in page.text
    patch = next(link for link in page.links if link.startswith("/download/"))
    assert visitor.http.get(patch).content.startswith(b"diff --git")
    page = page.press("Select").press("Make the branch", name="better")
    assert "No deployment recorded" in page.text
    assert (
        page.form("Record deployment")["revision"]
        == git(go["folder"], "rev-parse", "better").strip()
    )
    page = page.press("Record deployment")
    assert "better in production" in page.text
    assert "Not observed" in page.text
    assert f"/agents/{go['agent']['id']}/production" in page.links


def test_a_gain_in_production_stays_shown_when_later_windows_hold_it(ratchet, go):
    agent, hour = f"/agents/{go['agent']['id']}", timedelta(hours=1)
    improvement = go["task"]["result"]["improvement_id"]
    released, project = datetime.now(UTC) - 2.5 * hour, go["agent"]["project_id"]
    push_traffic(ratchet, project, released - hour, released, "old", 300)
    push_traffic(ratchet, project, released, released + 2.5 * hour, "new", 100, count=200)
    ratchet.post(f"/api/improvements/{improvement}/select")
    # In an environment of its own, since another test deploys to production.
    selector = {"service": "shop", "environment_attribute": "service.name"}
    ratchet.post(f"/api{agent}/edit", {"selector": selector})
    release = {"release": "2", "revision": "new", "deployed_at": released.isoformat()}
    place = {"environment": "shop"}
    ratchet.post(f"/api{agent}/deployments", release | place | {"improvement_id": improvement})
    monitor = ratchet.post(f"/api{agent}/monitors", place | {"enabled": False})
    latency = {"metric": "latency_ms", "threshold": 20, "current_hours": 1, "reference_hours": 1}
    ratchet.post(f"/api/monitors/{monitor['id']}/measurements", latency | {"accepted": True})
    ratchet.finish(ratchet.post(f"/api/monitors/{monitor['id']}/analyze"))

    visitor = Visitor(ratchet)
    shown = "Mean latency in shop Improved From 302 ms to 102 ms. Since then: no real change."
    assert shown in visitor.visit(f"/improvements/{improvement}").text
    since = "No real change Since its last real change, after release 2"
    assert since in visitor.visit(f"{agent}/production").text


def test_only_an_admin_key_sees_the_cases_won_and_lost(ratchet, go):
    path = f"/improvements/{go['task']['result']['improvement_id']}"
    won = ratchet.get(f"/api{path}/cases", outcome="won")["items"][0]["input"]
    assert won in Visitor(ratchet).visit(path).text
    page = Visitor(ratchet, "read").visit(f"{path}?outcome=won")
    assert won not in page.response.text
    assert f"Won {go['task']['result']['holdout']['won']}" in page.text


def test_a_running_task_is_followed_and_steered(ratchet, folder):
    project = HeldProject(folder)
    task = ratchet.start_go(folder)
    project.wait_until_held()
    page = Visitor(ratchet).visit(f"/tasks/{task['id']}")
    assert "data-live" in page.response.text
    page = page.press("Pause")
    assert "repeats no finished work" in page.text
    page = page.press("Resume").press("Cancel")
    assert ratchet.task(task)["state"] == "cancelled"
    assert "data-live" not in page.response.text


def test_a_question_is_answered_or_given_up(ratchet, folder):
    rows = "".join(f"x {n},y {n},z {n}\n" for n in range(90))
    task = ratchet.go(fruit_project(folder, files={"cases.csv": f"a,b,c\n{rows}"}))
    page = Visitor(ratchet).visit(f"/tasks/{task['id']}")
    assert "This is needed" in page.press("Answer").text
    assert "The task goes on" in page.press("Answer", answer="a").text
    assert ratchet.finish(task)["question"]["key"] != task["question"]["key"]
    assert "Cancelled" in Visitor(ratchet).visit(page.path).press("Discard").text


def test_a_repair_shows_its_evidence_and_its_check_can_be_retired(ratchet, model, folder):
    ScriptedFixer(model)
    visitor, agent = Visitor(ratchet), ratchet.agent(shop_project(folder))
    detected = visitor.visit(f"/tasks/{latest(ratchet, kind='detect')['id']}")
    assert f"/agents/{agent['id']}" in detected.links
    assert "No improvements yet" in visitor.visit(f"/agents/{agent['id']}/improvements").text
    task, _ = run_fix(ratchet, model, agent)
    assert "the bug is repaired" in visitor.visit(f"/tasks/{task['id']}").text
    assert (
        "could not convert"
        in visitor.visit(f"/improvements/{task['result']['improvement_id']}").text
    )
    check = visitor.visit(f"/checks/{task['result']['check_id']}")
    assert "It is wrong." in check.press("Retire", reason="It is wrong.").text
    assert "Retired" in visitor.visit(f"/agents/{agent['id']}/improvements").text


def test_an_evaluation_and_an_assessment_say_what_they_found(ratchet, go):
    visitor, assessed = Visitor(ratchet), Assessed(ratchet)
    task = ratchet.finish(
        ratchet.post(f"/api/agents/{go['agent']['id']}/evaluate", {"min_score": 1})
    )
    assert "is below the minimum" in visitor.visit(f"/tasks/{task['id']}").text
    assessed.push(run(1, error="Boom"))
    task = ratchet.finish(assessed.start())
    assert "Found 1 issue in 1 trace" in visitor.visit(f"/tasks/{task['id']}").text
