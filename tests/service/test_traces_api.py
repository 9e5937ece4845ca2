import json
from datetime import timedelta

import pytest
from sqlalchemy import select

from app.core import clock
from app.core.database import transaction
from app.domain.traces.models import Selector, Trace
from tests.support.traces import new_project, otlp_span, push, span, store, stored_trace


def add_project(ratchet):
    project = ratchet.post("/api/projects", {"name": "shop"})
    return project["id"], f"/api/projects/{project['id']}"


@pytest.fixture(scope="module")
def shop(ratchet):
    """The path of a project with four traces, whose ids are 1 to 4."""
    project, path = add_project(ratchet)
    support = {"gen_ai.agent.name": "support", "metadata": '{"stage": "live", "q": 0.2}'}
    asked = {"input.value": json.dumps(["100% 退款"])}
    failure = {"code": 2, "message": "Order Z999 not found"}
    production = {"service.name": "shop", "deployment.environment": "production"}
    push(
        ratchet.api,
        project,
        otlp_span(trace=1, attributes=support, status=failure),
        otlp_span(trace=2, attributes={"metadata": '{"q": 0.9}', "session.id": "s-7"}),
        otlp_span(2, 1, trace=2, attributes=asked, status={"code": 2}),
        otlp_span(2, 1, trace=3),
        resource=production,
    )
    push(ratchet.api, project, otlp_span(trace=4), resource={"service.name": "billing"})
    return path


def numbers(page):
    return [int(trace["trace_id"], 16) for trace in page["items"]]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ({"status": "error"}, [1]),
        ({"has_errors": True}, [1, 2]),
        ({"complete": False}, [3]),
        ({"service": "billing"}, [4]),
        ({"environment": "production", "name": "span 1"}, [1, 2]),
        ({"attribute": "stage=live"}, [1]),
        ({"score_key": "q"}, [1, 2]),
        ({"score_key": "q", "max_score": 0.5}, [1]),
        ({"min_latency_ms": 100}, [1, 2, 4]),
        ({"since": "2001-01-01T00:00:00Z", "until": "2002-01-01T00:00:00Z"}, []),
        ({"q": "z999"}, [1]),
        ({"q": "退款"}, [2]),
        ({"q": "%"}, [2]),
        ({"q": "' OR 1=1 --"}, []),
        ({"q": "s-7"}, [2]),
    ],
)
def test_traces_are_filtered_and_searched(ratchet, shop, query, wanted):
    assert sorted(numbers(ratchet.get(f"{shop}/traces", **query))) == wanted


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({"cursor": "7"}, "cursor"),
        ({"min_score": 1}, "score_key"),
        ({"since": "2026-01-01T00:00:00"}, "since"),
        ({"q": "\0"}, "q"),
    ],
)
def test_a_bad_filter_is_refused_by_field(ratchet, shop, query, field):
    assert list(ratchet.api.get(f"{shop}/traces", params=query).json()["errors"]) == [field]


def test_pages_hold_every_trace_once_also_when_they_start_together(ratchet, shop):
    first = ratchet.get(f"{shop}/traces", limit=3)
    second = ratchet.get(f"{shop}/traces", limit=3, cursor=first["next_cursor"])
    assert (numbers(first) + numbers(second), second["next_cursor"]) == ([4, 3, 2, 1], None)


def test_a_traces_spans_come_in_pages(ratchet, shop):
    first = ratchet.get(f"{shop}/traces/{2:032x}", limit=1)
    second = ratchet.get(f"{shop}/traces/{2:032x}", limit=1, cursor=first["next_cursor"])
    assert [it["name"] for it in first["spans"] + second["spans"]] == ["span 1", "span 2"]
    assert (second["span_count"], second["next_cursor"]) == (2, None)


def test_an_unknown_trace_is_not_found_whatever_its_id(ratchet, shop):
    for trace_id in ("none", "a/b", "%00"):
        assert "no trace" in ratchet.api.get(f"{shop}/traces/{trace_id}").json()["message"]


def test_a_selector_is_previewed_and_then_binds_old_traces(ratchet, shop):
    selector = {"service": "shop", "environment_attribute": "stage"}
    preview = ratchet.post(f"{shop}/selectors/preview", selector)
    assert (preview["matched"], preview["total"], len(preview["newest"])) == (3, 4, 3)
    assert preview["environments"] == [{"value": None, "traces": 2}, {"value": "live", "traces": 1}]
    agent = ratchet.post(f"{shop}/agents", {"name": "support", "selector": selector})
    live = ratchet.get(f"{shop}/traces", agent_id=agent["id"], environment="live")
    assert (numbers(live), live["items"][0]["environment"]) == ([1], "live")
    assert ratchet.api.post(f"{shop}/selectors/preview", json={}).status_code == 422


@pytest.mark.parametrize(
    ("selector", "is_selected"),
    [
        (Selector(), False),
        (Selector(service="shop", name="root", agent="support"), True),
        (Selector(service="shop", agent="billing"), False),
        (Selector(attributes={"team.name": "a'b", "beta": "true", "k8s.pod": "7"}), True),
        (Selector(attributes={"absent": "x"}), False),
    ],
)
def test_a_selector_means_the_same_in_a_query_and_in_hand(database, selector, is_selected):
    project = new_project()
    labels = {"metadata": {"team": {"name": "a'b"}, "beta": True}, "resource": {"k8s.pod": 7}}
    store(project, span(service="shop", **labels), span("a", "root", agent="support"))
    with transaction() as session:
        query = select(Trace.key).where(Trace.project_id == project, selector.condition())
        assert bool(session.scalar(query)) is is_selected
    assert selector.matches(stored_trace(project)) is is_selected


def test_scores_are_posted_and_those_that_are_no_numbers_are_named(ratchet):
    project, path = add_project(ratchet)
    push(ratchet.api, project, otlp_span())
    scores = [{"trace_id": f"{1:032x}", "key": "q", "value": value} for value in (0, "1", True)]
    reasons = [
        {"reason": "its value is a number in quotes, and text is no score", "count": 1},
        {"reason": "its value is not a finite number", "count": 1},
    ]
    wanted = {"stored": 1, "known": 0, "rejected": 2, "reasons": reasons}
    assert ratchet.post(f"{path}/scores", {"scores": scores}) == wanted
    assert ratchet.get(f"{path}/traces")["items"][0]["scores"] == {"q": 0}
    assert ratchet.sql("SELECT id FROM audit_entries WHERE action = 'add_scores'") == []


def test_a_json_body_of_too_many_values_is_refused_before_it_is_validated(ratchet):
    _, path = add_project(ratchet)
    refusal = ratchet.api.post(f"{path}/scores", json={"scores": [{}] * 60_000})
    assert (refusal.status_code, "100,000 JSON values" in refusal.text) == (413, True)


def test_a_full_project_refuses_asks_for_attention_and_recovers(ratchet):
    project, path = add_project(ratchet)
    assert ratchet.get(f"{path}/evidence")["budget_bytes"] == 2**30
    ratchet.post(f"{path}/evidence", {"budget_bytes": 10})
    assert push(ratchet.api, project, otlp_span()).status_code == 200
    for _ in range(2):
        refusal = push(ratchet.api, project, otlp_span(trace=2))
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "60")
        assert "budget" in refusal.json()["message"]
    checks = {check["name"]: check for check in ratchet.get("/api/diagnosis")["checks"]}
    state = ratchet.get(f"{path}/evidence")["state"]
    [gap] = ratchet.get(f"{path}/evidence/gaps")["items"]
    tomorrow = (clock.now() + timedelta(days=1)).isoformat()
    deletion = ratchet.post(f"{path}/evidence/delete", {"before": tomorrow})

    assert "shop" in checks["evidence"]["problem"]
    assert (state, gap["reason"], gap["requests"]) == ("needs_attention", "budget", 2)
    assert (deletion["traces"], ratchet.get(f"{path}/evidence")["state"]) == (1, "ok")
    assert push(ratchet.api, project, otlp_span(trace=2)).status_code == 200
    assert ratchet.post(f"{path}/evidence", {"budget_bytes": 2**20})["problem"] is None
