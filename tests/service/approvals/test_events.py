from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta, timezone
from itertools import permutations

import pytest

from tests.support.traces import otlp_span, push


def test_the_first_events_make_one_project_and_are_traces_of_their_agent(loop):
    event = {"agent": "Support Bot", "reward": 0.5, "input": {"q": "a\0b"}, "error": "It broke"}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: loop.post("/api/events", event), range(6)))

    (project,) = loop.items("/api/projects")
    (agent,) = loop.items(f"/api/projects/{project['id']}/agents")
    traces = loop.items(f"/api/projects/{project['id']}/traces", agent_id=agent["id"])
    assert [(it["status"], it["scores"], it["environment"], it["latency_ms"]) for it in traces] == [
        ("error", {"reward": 0.5}, "production", None)
    ] * 6
    listed = loop.items("/api/events", agent="support-bot")[0]
    assert (listed["agent"], listed["error"]) == ("support-bot", "It broke")
    assert "a\ufffdb" in listed["input"]


def test_a_bad_event_is_refused_by_field_and_its_list_is_not_stored(loop):
    def refusal(body):
        response = loop.api.post(
            "/api/events", content=body, headers={"Content-Type": "application/json"}
        )
        assert response.status_code == 422, body
        return response.json()["errors"]

    for reward in ('"0.5"', "true", "NaN", "-Infinity", "1e999", "9" * 400, "[1]"):
        assert list(refusal(f'{{"agent": "bot", "reward": {reward}}}')) == ["reward"]
    assert list(refusal('{"agent": "bot", "error": 1}')) == ["error"]
    assert list(refusal('{"agent": "!!"}')) == ["agent"]
    assert refusal('[{"agent": "bot"}, {"agent": "bot", "reward": false}]') == {
        "1": {"reward": ["Must be a number, not a boolean."]}
    }
    assert loop.api.post("/api/events", json=[{"agent": "bot"}] * 10_001).status_code == 422
    assert loop.post("/api/events", []) == {"stored": 0, "known": 0}
    assert loop.items("/api/projects") == []


def test_odd_values_beside_the_reward_do_not_cost_an_event(loop):
    odd = ('"input": NaN', '"output": {"x": 1e999}', r'"error": "\u0000\ud800"', '"error": ""')
    body = ",".join(f'{{"agent": "bot", "reward": 5e-324, {field}}}' for field in odd)
    loop.post("/api/events", content=f"[{body}]", headers={"Content-Type": "application/json"})
    assert len(loop.items("/api/events")) == 4
    assert (loop.health()["rewards"], loop.health()["error_rate"]) == (4, 0.25)


def test_an_event_that_is_sent_again_under_its_id_counts_once(loop):
    event = {"agent": "bot", "reward": 1, "id": "run-1"}
    assert loop.post("/api/events", event) == {"stored": 1, "known": 0}
    assert loop.post("/api/events", [event, {**event, "agent": "other"}]) == {
        "stored": 1,
        "known": 1,
    }


def test_events_are_paged_and_filtered(loop):
    loop.report([0.9], occurred_at=(loop.clock.now() - timedelta(hours=3)).isoformat())
    loop.report([0.1, 0.2, 0.3])
    loop.report([0.7], "other")

    def rewards(**query):
        return [event["reward"] for event in loop.items("/api/events", **query)]

    assert rewards(limit=3, cursor=loop.get("/api/events", limit=3)["next_cursor"]) == [0.1, 0.9]
    since = (loop.clock.now() - timedelta(hours=1)).isoformat()
    assert rewards(agent="bot", since=since) == [0.3, 0.2, 0.1]
    assert rewards(failing=True) == [0.1]
    assert (len(rewards(agent="", since="")), rewards(agent="nobody")) == (5, [])
    unescaped = (loop.clock.now() - timedelta(hours=1)).astimezone(timezone(timedelta(hours=5)))
    assert len(loop.api.get(f"/api/events?since={unescaped.isoformat()}").json()["items"]) == 4
    assert len(rewards(since="0001-01-01T00:00:00+14:00")) == 5


def test_namesakes_get_a_prefix_and_an_agent_key_stays_in_its_project(loop):
    shop, bank = (loop.post("/api/projects", {"name": name})["id"] for name in ("Shop", "Bank"))
    assert "several projects" in loop.api.post("/api/events", json={"agent": "bot"}).text
    loop.post("/api/prompts/bot", {"text": "The shop's"}, headers={"X-Ratchet-Project": shop})
    at_bank = loop.agent_key(bank)

    assert at_bank.get("/api/prompts/bot").status_code == 404
    for name in ("bot", "bank-bot"):
        assert at_bank.post("/api/events", json={"agent": name}).status_code == 201
    elsewhere = {"X-Ratchet-Project": shop}
    assert at_bank.post("/api/events", json={"agent": "bot"}, headers=elsewhere).status_code == 403
    healths = loop.items("/api/health/agents")
    assert [(it["agent"], it["events"]) for it in healths] == [("bank-bot", 2), ("bot", 0)]


def test_a_slug_outlasts_its_agents_name(loop):
    agent_id = loop.post("/api/prompts/bot", {"text": "Hello"})["agent_id"]
    loop.post(f"/api/agents/{agent_id}/edit", {"name": "Renamed"})
    loop.post("/api/events", [{"agent": name} for name in ("bot", "Renamed", "New", "new")])
    assert (loop.health()["agent_id"], loop.health()["events"]) == (agent_id, 2)
    assert loop.health("new")["events"] == 2


def test_the_rewards_of_ordinary_traces_count_beside_events_and_none_twice(loop):
    project = loop.post("/api/projects", {"name": "shop"})["id"]
    selectors = {
        "bot": {"service": "shop", "name": "span 1", "attributes": {"team": "a"}},
        "whole": {"service": "shop"},
    }
    for name, selector in selectors.items():
        loop.post(f"/api/projects/{project}/agents", {"name": name, "selector": selector})
    for trace, team in enumerate("aab", 1):
        span = otlp_span(trace=trace, attributes={"reward": 1.0, "team": team})
        assert push(loop.api, project, span).is_success
    score = {"trace_id": f"{1:032x}", "key": "reward", "value": 0.5}
    loop.post(f"/api/projects/{project}/scores", {"scores": [score]})
    loop.report([0, 0, 0])

    bot, whole = loop.items("/api/health/agents")
    assert (bot["events"], bot["avg_reward"]) == (5, 0.3)
    assert whole["events"] == 3
    assert len(loop.items("/api/events", agent="bot")) == 5
    assert len(loop.items(f"/api/projects/{project}/traces", agent_id=bot["agent_id"])) == 5


def test_events_fill_the_evidence_budget_and_go_with_a_deletion(loop):
    loop.report([1])
    evidence = f"/api/projects/{loop.items('/api/projects')[0]['id']}/evidence"
    loop.post(evidence, {"budget_bytes": 1})

    refused = loop.api.post("/api/events", json={"agent": "bot"})

    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "60")
    assert [gap["reason"] for gap in loop.items(f"{evidence}/gaps")] == ["budget"]
    loop.post(f"{evidence}/delete", {"before": loop.clock.now().isoformat()})
    assert loop.health()["events"] == 0


def test_each_threshold_holds_exactly_at_and_beside_its_boundary(loop):
    def events(rewards, errors=0):
        return [{"reward": reward, "error": n < errors} for n, reward in enumerate(rewards)]

    cases = {
        # As floats, these add up to less than 1.2.
        "at": (events([0.2] * 6 + [0.1, 0.3] * 2), "healthy"),
        "at-mixed": (events([0.7, 0.1, 0.1, 0.1, 0]), "healthy"),
        "just-below": (events([0.2] * 4 + [0.19999999999999998]), "underperforming"),
        "four-rewards": (events([0, 0, 0, 0, None]), "unknown"),
        "five-rewards": (events([0] * 5), "underperforming"),
        "no-rewards": (events([None] * 9), "unknown"),
        "errors-at": (events([1] * 100, errors=15), "healthy"),
        "errors-above": (events([1] * 99, errors=15), "critical"),
        "four-errors": (events([None] * 4, errors=4), "unknown"),
        "five-errors": (events([None] * 5, errors=5), "critical"),
        "huge": (events([1.7e308] * 5), "healthy"),
    }
    for agent, (its, _) in cases.items():
        loop.post("/api/events", [{"agent": agent, **event} for event in its])

    found = {health["agent"]: health for health in loop.items("/api/health/agents")}
    assert {agent: found[agent]["status"] for agent in found} == {
        agent: status for agent, (_, status) in cases.items()
    }
    assert (found["at"]["avg_reward"], found["no-rewards"]["avg_reward"]) == (0.2, None)
    assert loop.get("/api/stats")["agents"]["critical"] == 2
    loop.set(REWARD_THRESHOLD="0.21", ERROR_ESCALATE="0.14", CYCLE_MIN_EVENTS="4")
    assert [loop.health(it)["status"] for it in ("at", "errors-at", "four-rewards")] == [
        "underperforming",
        "critical",
        "underperforming",
    ]


def test_health_reads_the_last_24_hours(loop):
    loop.report([0] * 5)
    loop.clock.advance(hours=23, minutes=59)
    assert loop.health()["status"] == "underperforming"
    loop.clock.advance(minutes=1)
    assert (loop.health()["status"], loop.health()["error_rate"]) == ("unknown", None)


@pytest.mark.parametrize("order", list(permutations(["event", "root", "child"])), ids="-".join)
def test_a_run_that_comes_as_event_and_as_trace_counts_once(loop, order):
    project = loop.post("/api/projects", {"name": "shop"})["id"]
    loop.post(f"/api/projects/{project}/agents", {"name": "bot", "selector": {"service": "shop"}})
    trace_id, resource = f"{0xABC:032x}", {"service.name": "shop", "vcs.ref.head.revision": "r1"}
    event = {"agent": "bot", "id": trace_id.upper(), "reward": 0.25, "error": "Wrong", "input": "Q"}
    spans = {"root": otlp_span(trace=0xABC), "child": otlp_span(2, 1, trace=0xABC)}
    for part in order * 2:
        if part == "event":
            loop.post("/api/events", event | {"prompt_revision": "p1"})
        else:
            assert push(loop.api, project, spans[part], resource=resource).is_success

    (trace,) = loop.items(f"/api/projects/{project}/traces")
    assert (trace["trace_id"], trace["revision"], trace["complete"]) == (trace_id, "r1", True)
    assert (trace["status"], trace["scores"]) == ("error", {"reward": 0.25})
    assert trace["latency_ms"] > 0
    assert (loop.health()["events"], loop.health()["avg_reward"]) == (1, 0.25)
    (listed,) = loop.items("/api/events")
    assert (listed["input"], listed["error"], listed["prompt_revision"]) == ("Q", "Wrong", "p1")
