"""Pulls with this process as the worker. It needs the `database` fixture."""

from uuid import uuid4

from sqlalchemy import select

from app.core import clock
from app.core.database import transaction
from app.domain.connections import registry, windows
from app.domain.connections.acquiring import acquire
from app.domain.connections.models import Connection
from app.domain.tasks import lifecycle
from app.domain.tasks.inputs import PullInput
from app.domain.tasks.run import TaskRun, claim
from app.domain.tasks.workflows import PULL
from app.domain.traces.models import Trace
from tests.support.traces import new_project


def new_task():
    with transaction() as session:
        task = lifecycle.submit(
            session, PULL, PullInput(uuid4(), uuid4(), clock.now(), clock.now(), 1)
        )
    return TaskRun(claim(task.id))


class Connected:
    """A new project with a connection to a fake."""

    def __init__(self, fake, **changes):
        self.fake, self.project_id = fake, new_project()
        with transaction() as session:
            given = fake.as_connection | changes
            provider, edit = given.pop("provider"), registry.ConnectionEdit(**given)
            self.id = registry.add_connection(session, self.project_id, provider, edit).id

    def change(self, **changes):
        with transaction() as session:
            registry.change_connection(
                session, Connection.get(session, self.id), registry.ConnectionEdit(**changes)
            )

    def next_window(self):
        with transaction() as session:
            return windows.next_window(session, Connection.get(session, self.id))

    def pull(self, max_traces=100, window=None, task=None):
        run = task or new_task()
        acquisition = acquire(run, self.id, window or self.next_window(), max_traces)
        with transaction() as session:
            lifecycle.cancel_task(session, run.id, "Test")
        return acquisition

    def stored(self):
        with transaction() as session:
            traces = session.scalars(select(Trace).where(Trace.project_id == self.project_id))
            return {trace.trace_id: trace for trace in traces}

    def holds(self, held):
        """Whether exactly these runs are stored, each of them whole."""
        sizes = {trace_id: trace.span_count for trace_id, trace in self.stored().items()}
        return sizes == {run.id: run.calls + 1 for run in held}
