"""Prometheus metrics. They are read from Postgres, so every web process gives the same."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core.broker import Queue
from app.core.database import transaction
from app.domain.tasks import WORKFLOWS, Task, TaskState, recent_pulses
from app.domain.traces import EvidenceBudget
from app.operations.service import readiness


class ServiceMetrics(Collector):
    """The collector of the service's Prometheus metrics."""

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics of readiness, tasks, queues, spend and evidence."""
        ready = GaugeMetricFamily(
            "ratchet_ready", "1 where the check of /readyz passes", labels=["check"]
        )
        for check in readiness():
            ready.add_metric([check.name], check.ok)
        yield ready
        with transaction() as session:
            yield from [_tasks(session), *_queues(session), *_spend(session), *_evidence(session)]


def _tasks(session: Session) -> Metric:
    metric = GaugeMetricFamily("ratchet_tasks", "Tasks", labels=["kind", "state"])
    counts = {(kind, state): 0 for kind in WORKFLOWS for state in TaskState}
    for kind, state, count in session.execute(
        select(Task.kind, Task.state, func.count()).group_by(Task.kind, Task.state)
    ):
        counts[kind, state] = count
    for labels, count in counts.items():
        metric.add_metric(labels, count)
    return metric


def _queues(session: Session) -> list[Metric]:
    workers = GaugeMetricFamily("ratchet_workers", "Living workers", labels=["queue"])
    age = GaugeMetricFamily(
        "ratchet_oldest_queued_seconds",
        "Age of the oldest task that no worker has begun",
        labels=["queue"],
    )
    alive = Counter(pulse.role for pulse in recent_pulses(session))
    oldest = select(Task.queue, func.extract("epoch", func.now() - func.min(Task.created_at)))
    unbegun = oldest.where(Task.state == TaskState.QUEUED, Task.token == 0).group_by(Task.queue)
    ages = dict(session.execute(unbegun).all())
    for queue in Queue:
        workers.add_metric([queue], alive[queue])
        age.add_metric([queue], float(ages.get(queue, 0)))
    return [workers, age]


def _evidence(session: Session) -> list[Metric]:
    used = GaugeMetricFamily("ratchet_evidence_bytes", "Stored evidence", labels=["project_id"])
    limit = GaugeMetricFamily(
        "ratchet_evidence_budget_bytes", "The limit on it", labels=["project_id"]
    )
    for budget in session.scalars(select(EvidenceBudget)):
        used.add_metric([str(budget.project_id)], budget.used_bytes)
        limit.add_metric([str(budget.project_id)], budget.budget_bytes)
    return [used, limit]


def _spend(session: Session) -> list[Metric]:
    totals = select(func.sum(Task.calls), func.sum(Task.brain_calls), func.sum(Task.seconds))
    agent_calls, brain_calls, seconds = (total or 0 for total in session.execute(totals).one())
    calls = CounterMetricFamily("ratchet_calls", "Calls that tasks have made", labels=["to"])
    calls.add_metric(["agent"], agent_calls)
    calls.add_metric(["brain"], brain_calls)
    return [calls, CounterMetricFamily("ratchet_task_seconds", "Active time of tasks", seconds)]
