"""Runs that raised under a root that does not show it."""

import pytest
from sqlalchemy import select, text, update

from app.core.database import transaction
from app.domain.traces.models import Trace
from app.integrations.trace_formats.span import SpanKind, SpanStatus
from app.migrations.versions.ratchet_0032_hidden_failures import _MARK
from tests.support.production import NEW, live_fixture  # noqa: F401
from tests.support.traces import new_project, span, store

pytestmark = pytest.mark.usefixtures("database")

RAISED = {"kind": SpanKind.AGENT, "status": SpanStatus.ERROR}


def test_they_are_told_from_runs_that_went_on_in_any_order_and_by_the_migration():
    runs = {
        "raised": [span("agent", "root", **RAISED)],
        "answered": [span("agent", "root", **RAISED)],
        "retried": [span("a", "root", ms=5, **RAISED), span("b", "root", kind=SpanKind.MODEL)],
        "in a tool": [span("tool", "root", kind=SpanKind.TOOL), span("agent", "tool", **RAISED)],
        "in a scorer": [span("judge", "root", is_scorer=True, **RAISED)],
    }
    project = new_project()
    for name, spans in runs.items():
        output = "Done." if name == "answered" else None
        store(project, span(trace=name, status=SpanStatus.OK, output=output))
        for each in spans:
            each.trace_id = name
            store(project, each)
    failed = select(Trace.trace_id).filter_by(project_id=project, has_hidden_failure=True)
    with transaction() as session:
        assert session.scalars(failed).all() == ["raised"]
        session.execute(
            update(Trace).filter_by(project_id=project).values(has_hidden_failure=False)
        )
        session.execute(text(_MARK))
        assert session.scalars(failed).all() == ["raised"]


def test_a_monitor_counts_them_as_failures(live):
    traces = live.traffic(0, 1, NEW, count=10)
    store(live.project_id, *(span("agent", "root", trace=each, **RAISED) for each in traces[:3]))
    live.watch()
    assert live.check(2)["summary"]["metrics"]["failure_rate"]["mean"] == pytest.approx(0.3)
