"""From pushed traces and no case file to a verified change. Every model is scripted."""

import pytest

from tests.support.assessing import Assessed, run
from tests.support.browsing import Visitor
from tests.support.commands import Commands
from tests.support.shop_support import CURE, ShopScript, push_sessions, shop_project


def assessed_shop(ratchet, folder, model, customers, **options):
    """Return the project, and the issue that an assessment finds in its traffic."""
    model.script = ShopScript()
    agent = ratchet.agent(shop_project(folder, **options))
    ratchet.post(f"/api/agents/{agent['id']}/edit", {"selector": {"service": "shop"}})
    project = Assessed(ratchet, folder)
    push_sessions(ratchet, project.id, customers)
    project.assess(limit=1000, diagnose=False)
    return project, project.issue("tool_error")


def cases_of(ratchet, dataset_id):
    return ratchet.items(f"/api/datasets/{dataset_id}/cases", limit=1000)


def test_an_application_that_does_not_start_is_replayed_and_verified_again(ratchet, folder, model):
    runner = 'run = "auto"\nmodel = "openai:scripted"'
    project, issue = assessed_shop(ratchet, folder, model, range(120), runner=runner)
    variables = {"RATCHET_MODEL": "openai:scripted", "RATCHET_MODEL_URL": model.url}

    Commands(ratchet).run("optimize", "--issue", issue["id"][:8], **variables)
    task = ratchet.items("/api/tasks", state="needs_input")[0]
    assert "Or answer `replay`" in task["question"]["text"]
    ratchet.post(f"/api/tasks/{task['id']}/answer", {"answer": "replay"})
    task = ratchet.finish(task)

    result = task["result"]
    assert (result or {}).get("outcome") == "verified", (task["error"], task["question"], result)
    assert result["reason"].startswith("The application was not run, only a replay")
    assert "replay = true" in result["drafted"]["toml"]
    assert {attempt["proposer"] for attempt in ratchet.attempts(task)} == {"reflection"}
    cured = [it for it in model.requests if CURE in it["messages"][0]["content"] and "tools" in it]
    assert cured[0]["messages"][0]["content"].startswith("You are the support agent of Tea & Ket")
    first = {case["group"]: case for case in cases_of(ratchet, result["dataset_id"])}
    talk = first["customer-20"]
    assert (talk["part"], len(talk["turns"])) == ("issue", 2)
    assert [(call["name"], call["is_error"]) for call in talk["recorded_calls"]] == [
        ("get_order", True),
        ("get_order", False),
        ("refund", False),
    ]

    improvement = f"/improvements/{result['improvement_id']}"
    page = Visitor(ratchet).visit(improvement)
    assert "a fresh holdout needs" in page.press("Verify again on new traces").text
    # Twenty of these customers were seen before.
    push_sessions(ratchet, project.id, range(100, 180))
    project.assess(limit=1000, diagnose=False)
    again = ratchet.finish(ratchet.post(f"/api{improvement}/verify"))["result"]
    assert (again["outcome"], again["holdout"]["use"]) == ("verified", 1), again
    held = [case for case in cases_of(ratchet, again["dataset_id"]) if case["split"] == "holdout"]
    assert min(int(case["group"].removeprefix("customer-")) for case in held) >= 120


@pytest.fixture
def traced(ratchet):
    """Return a function that pushes runs to a new project, and gives the route for its cases."""

    def push(*runs):
        project = Assessed(ratchet).push(*runs)
        body = {"name": "support", "selector": {"agent": "support"}}
        return (
            f"/api/agents/{ratchet.post(f'{project.path}/agents', body)['id']}/datasets/from-traces"
        )

    return push


def test_a_focus_or_a_spread_is_mixed_with_ordinary_runs(ratchet, traced):
    def asking(number):
        is_rare = number % 25 == 0
        text = f"{'Export my invoices' if is_rare else 'Reset my password'}, ticket {number}"
        score = {"gen_ai.evaluation.name": "helpful", "gen_ai.evaluation.score.value": number % 10}
        return run(number, text=text, error="boom" if number <= 7 else None, **score)

    route = traced(*map(asking, range(1, 201)))

    def drawn(part, **body):
        cases = cases_of(ratchet, ratchet.post(route, body)["id"])
        assert {case["part"] for case in cases} == {part, "ordinary"}
        return cases, [int(case["input"].split()[-1]) for case in cases if case["part"] == part]

    cases, failed = drawn("error", errors=True)
    assert (len(cases), sorted(failed)) == (67, [1, 2, 3, 4, 5, 6, 7])
    cases, low = drawn("low_score", score_key="helpful", below=2, limit=20)
    assert (len(cases), len(low), {number % 10 for number in low}) == (20, 10, {0, 1})
    cases, _ = drawn("rare_kind", limit=20)
    assert (len(cases), sum("invoices" in case["input"] for case in cases)) == (20, 8)
    assert "are: helpful" in ratchet.api.post(route, json={"score_key": "x"}).json()["message"]


def test_traces_without_content_name_the_setting_that_records_it(ratchet, traced):
    refusal = ratchet.api.post(traced(run(1, text=""))).json()["message"]
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in refusal
