"""An agent in production, with this process as service and worker. It needs `database`."""

from datetime import timedelta
from uuid import UUID, uuid4

import pytest
from sqlalchemy import select

from app.core import clock
from app.core.database import transaction
from app.domain.agents.models import Agent, AgentOrigin
from app.domain.changes.models import Attempt, AttemptStatus
from app.domain.improvements.models import Improvement
from app.domain.production.checks import schedule_checks
from app.domain.production.models import Monitor, MonitorCheck
from app.domain.tasks.execution import execute
from app.domain.tasks.models import Task, TaskState
from app.domain.tasks.workflows import OBSERVE
from app.domain.traces.models import Selector
from app.integrations.trace_formats.span import SpanStatus
from app.operations.catalogue import operations_by_name
from tests.support.clocks import MovedClock
from tests.support.in_process import perform
from tests.support.traces import new_project, span, store
from workers.workflows import observe

OLD, NEW, THIRD = "a" * 40, "b" * 40, "c" * 40
LATENCY = {
    "metric": "latency_ms",
    "threshold": 20,
    "current_hours": 24,
    "reference_hours": 24,
    "min_samples": 10,
    "accepted": True,
}


def call(name, body=None, **ids):
    """As a route would: the request is loaded, and the reply dumped."""
    ids = {name: UUID(str(value)) for name, value in ids.items()}
    return perform(operations_by_name()[name], body, "tester", **ids)


def work(task_id):
    execute(UUID(str(task_id)), OBSERVE, observe.run)
    return call("get_task", task_id=task_id)


@pytest.fixture(name="live")
def live_fixture(database, tmp_path, monkeypatch):
    moved = MovedClock(tmp_path)
    for name, value in moved.variables.items():
        monkeypatch.setenv(name, value)
    yield Live(moved)
    # Other tests share the database, and these would take their turns.
    with transaction() as session:
        for monitor in session.scalars(select(Monitor).filter_by(enabled=True)):
            monitor.enabled, monitor.next_check_at = False, None
        for check in session.scalars(select(MonitorCheck).filter_by(settled=False)):
            check.settled, check.task.state = True, TaskState.CANCELLED


class Live:
    """Times are given in hours from its start."""

    def __init__(self, moved, project_id=None):
        self.clock, self.start = moved, clock.now()
        self.project_id = project_id or new_project()
        with transaction() as session:
            agent = Agent(
                project_id=self.project_id,
                name="shop",
                origin=AgentOrigin.HAND,
                selector=Selector(service="shop"),
                selector_confirmed=True,
            )
            session.add(agent)
        self.agent_id = agent.id

    def at(self, hours):
        return self.start + timedelta(hours=hours)

    def move_to(self, hours):
        self.clock.move_to(self.at(hours))

    def traffic(self, since, until, revision=NEW, ms=100, count=30, failing=0, **fields):
        """Evenly spread, as are its failures, with latencies of `ms` to `ms` + 4."""
        fields = {"service": "shop", "environment": "production", "revision": revision} | fields
        spans = [
            span(
                trace=uuid4().hex,
                start=self.at(since + (until - since) * (n + 0.5) / count),
                ms=ms + n % 5,
                **{"status": SpanStatus.ERROR if n * failing % count < failing else SpanStatus.OK}
                | fields,
            )
            for n in range(count)
        ]
        store(self.project_id, *spans)
        return [each.trace_id for each in spans]

    def deploy(self, hours, revision=NEW, **fields):
        body = {"release": f"r-{revision[:3]}", "environment": "production", "revision": revision}
        body |= {"deployed_at": self.at(hours).isoformat()} if hours is not None else {}
        return call("record_deployment", body | fields, agent_id=self.agent_id)

    def deployments(self):
        return call("list_deployments", agent_id=self.agent_id)["items"]

    def watch(self, **fields):
        added = call("add_monitor", {"environment": "production"} | fields, agent_id=self.agent_id)
        self.monitor_id = added["id"]
        return added

    def on(self, name, /, **body):
        return call(name, body, monitor_id=self.monitor_id)

    def measure(self, **changes):
        return self.on("define_measurement", **LATENCY | changes)

    def released(self, before=200, after=100, **changes):
        """A deployment at hour 0, a day before it and two hours after it."""
        self.traffic(-24, 0, OLD, before)
        self.traffic(0, 2, NEW, after)
        self.move_to(2)
        deployment = self.deploy(0)
        self.watch()
        self.measure(**changes)
        return deployment

    def check(self, hours=None, **limits):
        """Analyzes now, and returns the observation."""
        if hours is not None:
            self.move_to(hours)
        task = work(self.on("analyze_now", **limits)["id"])
        assert task["state"] == "succeeded", task["error"]
        return call("get_observation", observation_id=task["result"]["observation_id"])

    def compared(self, hours=None, **limits):
        (comparison,) = self.check(hours, **limits)["comparisons"]
        return comparison

    def closed_windows(self):
        """Oldest first."""
        observations = reversed(self.on("list_observations")["items"])
        return [it for each in observations for it in each["comparisons"] if it["closes_window"]]

    def waiting(self):
        """The tasks of its monitor that were handed to workers, and not begun."""
        handed = Task.state == TaskState.QUEUED, Task.published_at.is_not(None)
        of_monitor = MonitorCheck.monitor_id == UUID(self.monitor_id)
        with transaction() as session:
            return list(
                session.scalars(select(Task.id).join(MonitorCheck).where(of_monitor, *handed))
            )

    def tick(self, hours=None):
        """Runs the checks that a tick starts for it."""
        if hours is not None:
            self.move_to(hours)
        schedule_checks()
        return [work(task_id) for task_id in self.waiting()]

    def alerts(self):
        """Oldest first. Most tests send traffic only where they look, so silence is left out."""
        found = call("list_alerts", {"project_id": self.project_id})["items"][::-1]
        return [alert for alert in found if alert["kind"] != "silence"]

    def silences(self):
        return call("list_alerts", {"project_id": self.project_id, "kind": "silence"})["items"]

    def needs(self):
        """The kinds of its items on the home page."""
        found = call("list_needs", {"limit": 100})["items"]
        return [need["kind"] for need in found if need["agent_id"] == str(self.agent_id)]

    def alert_kinds(self):
        return [alert["kind"] for alert in self.alerts()]

    def lessons(self):
        return call("list_lessons", project_id=self.project_id)["items"]

    def edit_agent(self, **changes):
        with transaction() as session:
            agent = Agent.get(session, self.agent_id)
            if changes.get("selector"):
                changes["selector"] = Selector(**changes["selector"])
            for name, value in changes.items():
                setattr(agent, name, value)

    def improvement(self, revision=NEW, selected=True):
        with transaction() as session:
            task = Task(
                kind="optimize", workflow_version=1, queue="searches", input={}, state="succeeded"
            )
            session.add(task)
            session.flush()
            attempt = Attempt(
                task_id=task.id,
                number=1,
                proposer="test",
                summary="A shorter prompt",
                status=AttemptStatus.FINALIST,
                reason="",
                base_revision=OLD,
                revision=revision,
            )
            improvement = Improvement(
                agent_id=self.agent_id,
                attempt=attempt,
                goal="latency",
                verified=True,
                reason="It was quicker.",
                compared_cases={},
                selected_at=clock.now() if selected else None,
            )
            session.add(improvement)
        return str(improvement.id)
