from datetime import datetime, timedelta
from uuid import uuid4

import pytest

from app.core import clock
from tests.support.assessing import Assessed, run, trace_id
from tests.support.commands import Commands
from tests.support.fake_providers import provider_fixture  # noqa: F401
from tests.support.fake_providers.server import Run
from tests.support.projects import commit_all, fruit_project, write_files
from tests.support.traces import CAPTURE_NAMES, otlp_span

LONG_AGO = "2020-01-01T00:00:00Z"
BOTS = """from agents import Agent
support = Agent(name="Support Agent", instructions="Look up the order before you answer.")
billing = Agent(name="billing", instructions="You handle refunds and invoices.")
"""


@pytest.fixture
def project(ratchet):
    return Assessed(ratchet)


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_a_capture_gives_the_tool_error_and_the_failed_runs_once(project, name):
    traces = project.push_capture(name)
    first = project.assess(since=LONG_AGO)
    for kind, scenario in (("tool_error", "recovered_tool_error"), ("failed_run", "run_raised")):
        found = {each["trace_id"] for each in project.below(project.issue(kind), "occurrences")}
        assert found == {it["trace_id"] for it in traces if it["scenario"].startswith(scenario)}
    issues = project.all("issues")
    assert {issue["kind"] for issue in issues} - {"low_score"} == {"tool_error", "failed_run"}
    (agent,) = project.all("agents")
    assert agent["name"].startswith("support")
    assert (agent["tools"], agent["selector_confirmed"]) == (["lookup_order"], False)
    assert agent["model"].startswith("gpt-4o-mini")

    again = project.assess(since=LONG_AGO)
    assert (again["new_issue_ids"], again["new_occurrences"], again["bindings"]) == ([], 0, [])
    assert (again["issue_ids"], project.all("issues")) == (first["issue_ids"], issues)


def test_simultaneous_assessments_give_one_issue_and_one_agent(ratchet, project):
    project.push(*(run(n, error=f"order {n} is lost") for n in range(1, 41)))
    results = [ratchet.finish(task)["result"] for task in [project.start() for _ in range(4)]]
    assert sum(result["new_occurrences"] for result in results) == 40
    assert project.issue("failed_run")["occurrence_count"] == 40
    assert len(project.all("agents")) == 1


def test_the_traces_are_chosen_by_limit_window_environment_agent_or_id(project):
    project.push(run(1), run(2, agent="billing"), run(3, now=True), run(4, now=True)[1:])
    project.push(run(5), resource={"service.name": "shop", "deployment.environment": "staging"})
    everything = project.assess()
    assert everything["traces"] == 4
    assert "Left out 1 trace that may still be running." in everything["notes"]
    assert "The limit took the newest 2 of 4 traces." in project.assess(limit=2)["notes"]
    billing = next(agent for agent in project.all("agents") if agent["name"] == "billing")
    lately = (clock.now() - timedelta(minutes=10)).isoformat()
    for choice in (
        {"since": lately},
        {"environment": "staging"},
        {"agent_id": billing["id"]},
        {"trace_ids": [trace_id(4)]},
    ):
        assert project.assess(**choice)["traces"] == 1
    assert "No trace lies in the window" in project.assess(until=LONG_AGO)["notes"][0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"trace_ids": ["nope"]}, "has no trace with the id nope"),
        ({"trace_ids": ["a"], "environment": "b"}, "environment: Leave it out"),
        ({"since": LONG_AGO, "until": LONG_AGO}, "since: Must be before"),
        ({"until": "0001-01-01T00:00:00Z"}, "until: Not a plausible time"),
        ({"since": "2199-01-01T00:00:00Z"}, "in the future"),
        ({"connection_id": trace_id(1)}, "has no connection"),
        ({"brain": {"model": "gpt"}}, "not a model"),
    ],
)
def test_an_impossible_request_starts_no_task(ratchet, project, body, message):
    response = ratchet.api.post(f"{project.path}/assess", json=body)
    assert response.status_code == 422
    assert message in response.json()["message"]


def test_code_is_detected_and_bound_and_its_recommendation_starts_go(ratchet, folder):
    project = Assessed(ratchet, fruit_project(folder))
    project.push(run(1, agent="Fruit Agent", **{"ratchet.score.quality": 0.1}))
    project.push(run(2, agent="Fruit Agent", error="boom"))
    project.assess()
    (agent,) = project.all("agents")
    assert (agent["name"], agent["model"], agent["tools"]) == ("fruit", "small-1", ["lookup"])
    assert agent["selector"] == {"service": "shop", "agent": "Fruit Agent"}

    fix, go = project.all("recommendations")
    assert fix["request"]["body"] == {"issue_id": project.issue("failed_run")["id"]}
    assert fix["available"]
    assert (go["available"], go["issue_ids"]) == (True, [project.issue("low_score")["id"]])
    started = ratchet.post(go["request"]["path"], go["request"]["body"])
    assert ratchet.post(f"/api/tasks/{started['id']}/cancel")["kind"] == "optimize"


@pytest.mark.parametrize("key", ["path", "git_url"])
def test_an_agent_in_the_code_takes_its_traces_from_every_instrumentation(ratchet, folder, key):
    commit_all(write_files(folder, {"bots.py": BOTS}))
    project = Assessed(ratchet, **{key: str(folder) if key == "path" else folder.as_uri()})
    for name in CAPTURE_NAMES:
        project.push_capture(name)
    assert project.assess(since=LONG_AGO)["outcome"] == "complete"
    selectors = {agent["name"]: agent["selector"] for agent in project.all("agents")}
    assert selectors == {"Support Agent": {"service": "support-agent"}, "billing": None}
    assert {issue["agent_name"] for issue in project.all("issues")} == {"Support Agent"}


def test_an_agent_is_known_by_its_root_and_where_a_provider_lost_the_service(ratchet, project):
    for name in ("support", "billing"):
        ratchet.post(f"{project.path}/agents", {"name": name})
    project.push(run(1), [otlp_span(trace=2, name="billing.workflow")]).assess()
    project.push(run(3), resource={"host.name": "pulled"}).assess()
    assert {agent["name"]: agent["selector"] for agent in project.all("agents")} == {
        "support": {"agent": "support"},
        "billing": {"service": "shop", "name": "billing.workflow"},
    }


def test_issues_go_to_the_agent_in_the_code_that_was_first_seen_in_traces(ratchet, folder):
    commit_all(write_files(folder, {"README.md": "No code yet."}))
    project = Assessed(ratchet, folder).push(run(1, error="boom"))
    project.assess()
    commit_all(write_files(folder, {"bots.py": BOTS}))
    assert project.assess()["new_issue_ids"] == []
    assert project.issue("failed_run")["agent_name"] == "Support Agent"


def test_code_that_cannot_be_read_costs_no_finding_in_the_traces(ratchet, folder):
    project = Assessed(ratchet, fruit_project(folder, files={"ratchet.toml": "[agents"}))
    result = project.push(run(1, error="boom")).assess()
    assert (result["outcome"], result["missing"][0]["what"]) == ("partial", "code")
    assert project.issue("failed_run")["occurrence_count"] == 1


def test_what_a_person_edited_or_excluded_is_left_alone(ratchet, project):
    ids = {
        name: ratchet.post(f"{project.path}/agents", {"name": name})["id"]
        for name in ("support", "billing", "triage")
    }
    change = "UPDATE agents SET edited = %s, excluded = %s WHERE id = %s"
    ratchet.sql(change, '["model", "tools"]', False, ids["support"])
    ratchet.sql(change, "[]", True, ids["billing"])
    ratchet.sql(change, '["selector"]', False, ids["triage"])
    project.push(run(1), run(2, agent="billing", error="boom"), run(3, agent="triage")).assess()
    bindings = "SELECT name, selector, model, tools FROM agents WHERE project_id = %s ORDER BY name"
    assert ratchet.sql(bindings, project.id) == [
        ("billing", None, None, []),
        ("support", {"service": "shop", "agent": "support"}, None, []),
        ("triage", None, None, []),
    ]
    assert project.all("issues") == []


def test_agents_named_by_a_random_id_are_one_agent(project):
    project.push(*(run(n, agent=str(uuid4())) for n in (1, 2, 3))).assess()
    assert [agent["selector"] for agent in project.all("agents")] == [{"service": "shop"}]


def test_an_issue_follows_its_traces_to_another_agent(ratchet, project):
    project.push(run(1, error="boom")).assess()
    issue = project.issue("failed_run")
    mine = ratchet.post(f"{project.path}/agents", {"name": "mine", "selector": {"service": "shop"}})
    assert project.assess()["new_issue_ids"] == []
    assert project.issue("failed_run") == {**issue, "agent_id": mine["id"], "agent_name": "mine"}


def test_an_occurrence_is_withdrawn_when_the_missing_root_arrives(project):
    root, *children = run(1)
    project.push(children).assess()
    assert project.issue("missing_root")["occurrence_count"] == 1
    project.push([root]).assess()
    issue = project.issue("missing_root")
    assert (issue["state"], issue["occurrence_count"]) == ("open", 0)
    assert project.below(issue, "occurrences")[0]["withdrawn"]


def test_an_outlier_that_changes_and_is_read_alone_stays_one(project):
    usage = {n: {"gen_ai.usage.input_tokens": 9000 if n == 1 else 100} for n in range(1, 11)}
    project.push(*(run(n, **tokens) for n, tokens in usage.items())).assess()
    project.push([otlp_span(9, 1)]).assess(trace_ids=[trace_id(1)])
    assert project.issue("token_outlier")["occurrence_count"] == 1


def test_a_provider_is_pulled_and_a_missing_key_keeps_the_rest(ratchet, project, provider):
    fake = provider("langfuse", [Run(clock.now() - timedelta(hours=2), error="no stock left")])
    for differences in ({"name": "keyless", "credentials": {}}, {}):
        ratchet.post(f"{project.path}/connections", fake.as_connection | differences)
    assert project.assess(pull=False)["traces"] == 0
    tomorrow = clock.now() + timedelta(days=1)
    result = project.assess(until=tomorrow.isoformat())
    pulled = ratchet.get(f"/api/acquisitions/{result['acquisition_ids'][1]}")
    assert datetime.fromisoformat(pulled["until"]) <= clock.now()
    (missing,) = result["missing"]
    assert (result["outcome"], missing["what"]) == ("partial", "provider")
    assert "keyless has no credentials" in missing["message"]
    assert "no stock left" in project.issue("failed_run")["title"]


def test_the_commands_assess_list_show_and_close(ratchet, project):
    project.push(run(1, error="[red]boom\x1b[2J"), run(2, tool_error="no such order"))
    commands = Commands(ratchet)
    report = commands.output("assess", project.name)
    assert "Assessed 2 traces" in report
    assert "1. Fix: Runs fail: [red]boom\ufffd[2J" in report
    short = project.issue("failed_run")["id"][:8]
    shown = commands.output("issues", "show", short)
    assert trace_id(1) in shown
    assert f"ratchet fix --issue {short}" in shown
    assert commands.json("issues", "close", short, "--note", "done")["triage_note"] == "done"
    listed = commands.json("issues", "--project", project.id)["items"]
    assert [issue["kind"] for issue in listed] == ["tool_error"]
