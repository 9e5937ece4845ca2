"""An agent's overview, activity and memory in the web admin."""

import pytest

from tests.support.assessing import Assessed
from tests.support.browsing import Visitor
from tests.support.projects import RULES, as_csv, fruit_cases, fruit_project

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def bare(ratchet):
    return ratchet.post(f"{Assessed(ratchet).path}/agents", {"name": MARKUP, "model": "small"})


@pytest.mark.parametrize("scope", ["admin", "read"])
def test_an_agent_without_code_says_what_it_lacks_on_each_tab(ratchet, bare, scope):
    visitor, agent = Visitor(ratchet, scope), f"/agents/{bare['id']}"
    project = f"/projects/{bare['project_id']}"
    for path, hint in {
        agent: "has no code for this agent",
        f"{agent}/issues": "Fix needs code",
        f"{agent}/traces": "does not know yet",
        f"{agent}/activity": "Nothing has been tried",
        f"{agent}/memory": "No lessons",
        f"{project}/issues": "Press Assess",
        f"{project}/traces": "Connect traces",
        f"{project}/lessons": "No lessons",
    }.items():
        page = visitor.visit(path)
        assert hint in page.text
        assert MARKUP not in page.response.text


def test_editing_sets_only_what_changed_and_can_be_taken_back(ratchet, bare):
    path = f"/agents/{bare['id']}"
    page = Visitor(ratchet).visit(path).press("Save", tools="a\nb", model="")
    edited = ratchet.get(f"/api{path}")
    assert (edited["tools"], edited["model"]) == (["a", "b"], None)
    assert edited["edited"] == ["model", "name", "tools"]
    page = page.press("Reset").press("Exclude this agent")
    assert "Make it better" not in page.text
    assert "Make it better" in page.press("Include it again").text
    assert ratchet.get(f"/api{path}")["edited"] == ["name", "tools"]


def test_the_overview_links_to_the_prompt_in_the_registry(ratchet):
    headers = {"X-Ratchet-Project": Assessed(ratchet).id}
    prompt = ratchet.post("/api/prompts/web-linked", {"text": "Be brief."}, headers=headers)
    page = Visitor(ratchet).visit(f"/agents/{prompt['agent_id']}")
    assert f"/prompts/{prompt['agent']}" in page.links


def test_an_open_question_is_answered_on_the_overview(ratchet, folder):
    config = '[agents.fruit]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\n'
    agent = ratchet.agent(fruit_project(folder, files={"ratchet.toml": config}))
    for count in (90, 100):
        files = {"file": ("c.csv", as_csv(fruit_cases(count)))}
        ratchet.post(f"/api/projects/{agent['project_id']}/datasets", files=files)
    path = f"/agents/{agent['id']}"
    task = ratchet.finish(ratchet.post(f"/api{path}/go", {"goal": "quality"}))
    page = Visitor(ratchet).visit(path)
    assert "Needs an answer" in page.text
    answer = [*task["question"]["choices"]][-1]
    assert "The task goes on" in page.press("Answer", answer=answer).text
    ratchet.api.post(f"/api/tasks/{task['id']}/cancel")


def test_notes_are_added_found_and_forgotten(ratchet, bare):
    visitor, path = Visitor(ratchet), f"/agents/{bare['id']}/memory"
    visitor.visit(path).press("Save the note", key="ada", text=f"Prefers refunds {MARKUP}")
    assert "No notes match" in visitor.visit(f"{path}?recall=zebra").text
    found = visitor.visit(f"{path}?recall=refunds")
    assert f"Prefers refunds {MARKUP}" in found.text
    found.press("Forget")
    assert ratchet.get(f"/api{path}")["items"] == []


def test_a_go_shows_as_the_latest_result_with_its_attempts_and_lesson(ratchet, folder, model):
    agent, visitor = ratchet.agent(fruit_project(folder, cases=60)), Visitor(ratchet)
    path = f"/agents/{agent['id']}"
    model.replies(f"```\n{RULES}\n```")
    typed = {f"brain.{name}": value or "" for name, value in model.as_brain.items()}
    started = visitor.visit(path).press("Go", typed | {"limits.max_calls": "250"})
    task = ratchet.finish({"id": started.path.removeprefix("/tasks/")})
    overview = visitor.visit(path)
    assert "Go for quality Verified" in overview.text
    assert f"/improvements/{task['result']['improvement_id']}" in overview.links
    activity = visitor.visit(f"{path}/activity").text
    (attempt, *_) = ratchet.attempts(task)
    assert f"1 {attempt['summary']}" in activity

    lessons = visitor.visit(f"{path}/memory?kind=verified").links
    link = next(link for link in lessons if link.startswith("/lessons/"))
    lesson = visitor.visit(link)
    assert f"/tasks/{task['id']}" in lesson.links
    retired = lesson.press("Retire", reason="Outdated")
    assert link not in visitor.visit(f"{path}/memory").links
    assert link in visitor.visit(f"/projects/{agent['project_id']}/lessons?state=retired").links
    retired.press("Restore")
    assert link in visitor.visit(f"{path}/memory").links

    scored = ratchet.finish({"id": overview.press("Score").path.removeprefix("/tasks/")})
    assert (scored["kind"], scored["result"]["outcome"]) == ("evaluate", "passed")
    assert "Passed" in visitor.visit(path).text
