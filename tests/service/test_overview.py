"""The stored model's rules, and what waits for a person."""

from uuid import uuid4

import pytest
from marshmallow import ValidationError

from app.core import clock
from app.core.database import transaction
from app.core.typed_json import from_json
from app.domain.approvals.models import Cycle, HealthRecord
from app.domain.changes.models import Attempt
from app.domain.improvements.models import Improvement
from app.domain.notifications.alerts import raise_alert
from app.domain.overview import summaries
from app.domain.production.models import Attention, Monitor
from app.domain.prompts.models import RegisteredAgent
from app.domain.secrets.known import known_secrets
from app.domain.tasks.models import Task, TaskState
from app.integrations.brains.access import BrainChoice, chosen_brain
from tests.support.in_process import held_task, new_agent, stored
from tests.support.production import call, live_fixture  # noqa: F401

HOSTED = {"provider": "openai", "name": "a", "url": "http://127.0.0.1:9/v1", "test": False}
KEY = "the-stored-models-key"


@pytest.fixture
def chosen(database):
    yield call("set_model", HOSTED | {"api_key": KEY, "input_price": 1.25, "output_price": 10})
    call("clear_model")


def brain_of(task_input):
    return chosen_brain(from_json(held_task(task_input).input["brain"], BrainChoice), None)


def needs_of(agent_id):
    found = call("list_needs", {"limit": 100})["items"]
    return [need for need in found if need["agent_id"] == str(agent_id)]


def test_a_task_takes_the_requests_model_else_the_stored_one(chosen):
    assert (chosen["source"], chosen["has_key"], chosen["input_price"]) == ("stored", True, 1.25)
    name, access = brain_of({"brain": None})
    assert (name, access.url, access.key) == ("openai:a", HOSTED["url"], KEY)
    own = {"model": "openai:b", "url": "http://127.0.0.1:10/v1", "encrypted_key": None}
    name, access = brain_of({"brain": own})
    assert (name, access.url, access.key) == ("openai:b", own["url"], None)
    with transaction() as session:
        assert KEY in known_secrets(session, new_agent().project_id)


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"name": "b"}, KEY),
        ({"url": "http://127.0.0.1:10/v1"}, None),
        ({"provider": "anthropic"}, None),
    ],
)
def test_a_stored_key_never_follows_to_another_server(chosen, change, key):
    call("set_model", HOSTED | change)
    assert brain_of({"brain": None})[1].key == key


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"url": None}, "api_key"),
        ({"url": "http://me:secret@127.0.0.1:9/v1"}, "url"),
        ({"url": "localhost:11434"}, "url"),
        ({"name": None}, "name"),
        ({"api_key": "two\nlines"}, "api_key"),
        ({"input_price": 1}, "input_price"),
        ({"provider": "local"}, "url"),
    ],
)
def test_a_model_that_cannot_work_is_refused_by_field(database, change, field):
    with pytest.raises(ValidationError) as refusal:
        call("set_model", HOSTED | change)
    assert list(refusal.value.messages) == [field]
    assert call("get_model")["source"] != "stored"


def test_needs_come_in_order_and_an_alert_does_not_repeat_one(live):
    live.released(before=100, after=200)
    live.check()
    task = held_task({"agent_id": str(live.agent_id)})
    with transaction() as session:
        Task.get(session, task.id).state = TaskState.INTERRUPTED
        monitor = Monitor.get(session, live.monitor_id)
        monitor.attention, monitor.problem = Attention.CREDENTIALS, "The key was refused."
        raise_alert(session, key=uuid4().hex, kind="x", title="T", text="", agent_id=live.agent_id)

    found = needs_of(live.agent_id)

    assert [need["kind"] for need in found] == ["interrupted", "regression", "monitor", "alert"]
    assert len(call("list_alerts", {"agent_id": str(live.agent_id)})["items"]) == 2
    for need in found:
        assert call(need["show"], **need["arguments"])["id"] == need["subject_id"]
    call("discard_task", task_id=task.id)
    call("acknowledge_alerts_up_to", alert_id=found[-1]["subject_id"])
    live.on("pause_monitor")
    assert [need["kind"] for need in needs_of(live.agent_id)] == ["regression"]


def test_only_the_latest_verified_improvement_of_a_goal_waits(database):
    agent = new_agent()

    def improvement(goal, verified=True):
        blank = dict.fromkeys(("proposer", "summary", "reason", "base_revision"), "")
        attempt = stored(Attempt(task_id=held_task().id, number=1, status="finalist", **blank))
        verdict = {"goal": goal, "verified": verified, "reason": "", "compared_cases": {}}
        return str(stored(Improvement(agent_id=agent.id, attempt_id=attempt.id, **verdict)).id)

    improvement("quality")
    quality, cost = improvement("quality"), improvement("cost")
    improvement("quality", verified=False)
    assert [need["subject_id"] for need in needs_of(agent.id)] == [cost, quality]
    with transaction() as session:
        Improvement.get(session, quality).selected_at = agent.created_at
    assert [need["subject_id"] for need in needs_of(agent.id)] == [cost]


def test_with_many_traces_health_is_that_of_the_last_cycle(live, monkeypatch):
    def summary():
        found = call("list_agent_summaries", {"limit": 1000})
        (own,) = (each for each in found["items"] if each["agent_id"] == str(live.agent_id))
        return own["status"], own["events"], bool(found["as_of"])

    live.traffic(-2, -1, count=10, failing=5)
    assert summary() == ("critical", 10, False)
    with transaction() as session:
        slug = session.get(RegisteredAgent, live.agent_id).slug
    read = {"is_scheduled": False, "checked_at": clock.now(), "agents": {}}
    cycle = stored(Cycle(task_id=held_task().id, **read))
    stored(HealthRecord(cycle_id=cycle.id, agent=slug, status="healthy", events=7))
    assert summary() == ("critical", 10, False)
    monkeypatch.setattr(summaries, "MOST_COUNTED", 9)
    assert summary() == ("healthy", 7, True)
