"""Monitors, which check an agent's production traces on a schedule."""

from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, and_

from app.core.database import Json
from app.domain import production
from app.domain.agents import Agent
from app.domain.production import (
    CheckOptions,
    JudgedTrace,
    Monitor,
    MonitorSettings,
    MonitorView,
    Traffic,
    monitor_view,
)
from app.domain.tasks import Task
from app.integrations.brains import sealed_brain
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.monitors import (
    DEFAULTS,
    AnalyzeSchema,
    JudgedTracePageSchema,
    MonitorChangeSchema,
    MonitorPageSchema,
    MonitorQuerySchema,
    MonitorSchema,
    NewMonitorSchema,
)
from schemas.tasks import TaskSchema

_OF_AGENT = "/api/agents/{agent_id}/monitors"
_ONE = "/api/monitors/{monitor_id}"


@operation(f"POST {_OF_AGENT}", request=NewMonitorSchema, reply=MonitorSchema, status=201)
def add_monitor(context: Context, agent_id: UUID, enabled: bool, **given: Any) -> MonitorView:
    """Start monitoring an agent in one environment, hourly unless told otherwise.

    The agent needs a confirmed selector. There are no verdicts until a measurement is accepted.
    """
    agent = Agent.get(context.session, agent_id)
    monitor = production.add_monitor(context.session, agent, enabled, _settings(DEFAULTS | given))
    return monitor_view(context.session, monitor)


@operation(f"GET {_OF_AGENT}", request=PageQuerySchema, reply=MonitorPageSchema)
def list_agent_monitors(context: Context, agent_id: UUID, **paging: Any) -> Page[MonitorView]:
    """List an agent's monitors."""
    return _listed(context, Monitor.agent_id == Agent.get(context.session, agent_id).id, **paging)


@operation("GET /api/monitors", request=MonitorQuerySchema, reply=MonitorPageSchema)
def list_monitors(
    context: Context, project_id: UUID | None = None, **paging: Any
) -> Page[MonitorView]:
    """List monitors, each with its state, last check, gaps and latest material changes."""
    conditions = [Monitor.agent.has(project_id=project_id)] if project_id else []
    return _listed(context, *conditions, **paging)


@operation(f"GET {_ONE}", reply=MonitorSchema)
def get_monitor(context: Context, monitor_id: UUID) -> MonitorView:
    """Show a monitor's state, last check, gaps and latest material changes."""
    return monitor_view(context.session, Monitor.get(context.session, monitor_id))


@operation(f"POST {_ONE}", request=MonitorChangeSchema, reply=MonitorSchema)
def change_monitor(context: Context, monitor_id: UUID, **given: Any) -> MonitorView:
    """Change the given fields of a monitor. Another environment starts new series."""
    monitor = Monitor.get(context.session, monitor_id, lock=True)
    production.change_monitor(context.session, monitor, context.caller.name, _settings(given))
    return monitor_view(context.session, monitor)


@operation(f"POST {_ONE}/pause", reply=MonitorSchema)
def pause_monitor(context: Context, monitor_id: UUID) -> MonitorView:
    """Stop a monitor's automatic checks and collection."""
    monitor = Monitor.get(context.session, monitor_id, lock=True)
    production.pause_monitor(context.session, monitor, context.caller.name)
    return monitor_view(context.session, monitor)


@operation(f"POST {_ONE}/enable", reply=MonitorSchema)
def enable_monitor(context: Context, monitor_id: UUID) -> MonitorView:
    """Set a monitor going, after a pause or once what needed attention is mended."""
    monitor = Monitor.get(context.session, monitor_id, lock=True)
    production.enable_monitor(monitor)
    return monitor_view(context.session, monitor)


@operation(f"POST {_ONE}/remove", reply=MonitorSchema)
def remove_monitor(context: Context, monitor_id: UUID) -> MonitorView:
    """Remove a monitor for good, with its measurements and recommendations.

    Its earlier checks can still be read, since alerts and lessons link to them.
    """
    monitor = production.remove_monitor(context.session, monitor_id, context.caller.name)
    return monitor_view(context.session, monitor)


@operation(f"POST {_ONE}/analyze", request=AnalyzeSchema, reply=TaskSchema, status=202)
def analyze_now(context: Context, monitor_id: UUID, **options: Any) -> Task:
    """Start a check now, also of a paused monitor. The task's result names the check."""
    return production.analyze_now(
        context.session, Monitor.get(context.session, monitor_id), CheckOptions(**options)
    )


@operation(f"GET {_ONE}/judged-traces", request=PageQuerySchema, reply=JudgedTracePageSchema)
def list_judged_traces(context: Context, monitor_id: UUID, **paging: Any) -> Page[JudgedTrace]:
    """List a judge's scores of the monitor's sampled traces with its reasons, newest first."""
    monitor = Monitor.get(context.session, monitor_id)
    traffic = Traffic.of(monitor.agent, monitor.environment)
    its_own = (
        JudgedTrace.rubric.has(agent_id=monitor.agent_id),
        JudgedTrace.trace.has(and_(*traffic.conditions())),
    )
    return page(context.session, JudgedTrace, *its_own, newest_first=True, **paging)


def _settings(given: Json) -> MonitorSettings:
    settings = MonitorSettings(**given)
    return replace(settings, brain=sealed_brain(given["brain"])) if "brain" in given else settings


def _listed(context: Context, *conditions: ColumnElement[bool], **paging: Any) -> Page[MonitorView]:
    found = page(context.session, Monitor, Monitor.removed_at.is_(None), *conditions, **paging)
    return found.shown_as(partial(monitor_view, context.session))
