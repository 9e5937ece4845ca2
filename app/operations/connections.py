"""Connections to tracing providers, and pulls from them."""

from datetime import datetime
from typing import Any
from uuid import UUID

from app.core.database import Json
from app.domain import connections
from app.domain.connections import (
    Acquisition,
    Connection,
    ConnectionEdit,
    ConnectionTest,
    given_window,
    next_window,
    preview_traces,
    try_connection,
)
from app.domain.production import require_unmonitored, retry_with_new_credentials
from app.domain.projects import Project
from app.domain.tasks import PULL, PullInput, Task, submit
from app.domain.traces import Selector
from app.integrations.providers import PROVIDERS, TraceProvider
from app.operations.operation import Context, operation
from app.operations.paging import Page, page, page_at
from app.operations.traces import as_seen_by
from schemas.common import PageQuerySchema
from schemas.connections import (
    AcquisitionPageSchema,
    AcquisitionSchema,
    ConnectionChangeSchema,
    ConnectionPageSchema,
    ConnectionSchema,
    ConnectionTestSchema,
    NewConnectionSchema,
    PreviewRequestSchema,
    PreviewSchema,
    ProviderPageSchema,
    PullSchema,
)
from schemas.tasks import TaskSchema

_OF_PROJECT = "/api/projects/{project_id}/connections"
_ONE = "/api/connections/{connection_id}"


@operation("GET /api/providers", request=PageQuerySchema, reply=ProviderPageSchema)
def list_providers(context: Context, limit: int, cursor: str | None) -> Page[TraceProvider]:
    """List the providers that traces can be pulled from, and what each needs."""
    return page_at(list(PROVIDERS), int(cursor or 0), limit)


@operation(f"GET {_OF_PROJECT}", request=PageQuerySchema, reply=ConnectionPageSchema)
def list_connections(context: Context, project_id: UUID, **paging: Any) -> Page[Connection]:
    """List a project's connections."""
    project = Project.get(context.session, project_id)
    return page(context.session, Connection, Connection.project_id == project.id, **paging)


@operation(f"POST {_OF_PROJECT}", request=NewConnectionSchema, reply=ConnectionSchema, status=201)
def add_connection(context: Context, project_id: UUID, provider: str, **given: Any) -> Connection:
    """Connect a provider.

    That collects nothing. The credentials are encrypted, and never returned.
    """
    return connections.add_connection(
        context.session, project_id, provider, ConnectionEdit(**given)
    )


@operation(f"GET {_ONE}", reply=ConnectionSchema)
def get_connection(context: Context, connection_id: UUID) -> Connection:
    """Show a connection."""
    return Connection.get(context.session, connection_id)


@operation(f"POST {_ONE}", request=ConnectionChangeSchema, reply=ConnectionSchema)
def change_connection(context: Context, connection_id: UUID, **given: Any) -> Connection:
    """Change the given fields of a connection.

    A new URL needs the credentials again.
    """
    connection = Connection.get(context.session, connection_id, lock=True)
    if "credentials" in given:
        retry_with_new_credentials(context.session, connection.id)
    return connections.change_connection(context.session, connection, ConnectionEdit(**given))


@operation(f"POST {_ONE}/remove", reply=ConnectionSchema)
def remove_connection(context: Context, connection_id: UUID) -> Connection:
    """Remove a connection, with its credentials and its list of pulls.

    The traces that it brought stay.
    """
    connection = Connection.get(context.session, connection_id, lock=True)
    require_unmonitored(context.session, connection)
    context.session.delete(connection)
    return connection


@operation(f"POST {_ONE}/test", reply=ConnectionTestSchema)
def test_connection(context: Context, connection_id: UUID) -> ConnectionTest:
    """Check that the provider lets this connection read traces."""
    return try_connection(Connection.get(context.session, connection_id))


@operation(f"POST {_ONE}/preview", request=PreviewRequestSchema, reply=PreviewSchema)
def preview_connection(
    context: Context,
    connection_id: UUID,
    selector: Json | None,
    since: datetime | None,
    until: datetime | None,
    max_traces: int,
) -> Json:
    """Show which of the provider's newest traces a selector picks.

    It stores none of them.
    """
    connection = Connection.get(context.session, connection_id)
    chosen = Selector.of(selector) if selector else None
    found = preview_traces(connection, chosen, given_window(since, until), max_traces)
    return vars(found) | {"items": [as_seen_by(chosen or Selector(), one) for one in found.items]}


@operation(f"POST {_ONE}/pull", request=PullSchema, reply=TaskSchema, status=202)
def pull_traces(
    context: Context,
    connection_id: UUID,
    since: datetime | None,
    until: datetime | None,
    max_traces: int,
    auto_resume: bool,
) -> Task:
    """Start a task that stores the traces of a window, newest first.

    Without a window it completes the last one, or else pulls what is new since then, or else the
    past 7 days. The task's result describes the pull.
    """
    connection = Connection.get(context.session, connection_id)
    if since or until:
        window = given_window(since, until)
    else:
        window = next_window(context.session, connection)
    task_input = PullInput(
        connection.project_id, connection.id, window.start, window.end, max_traces
    )
    return submit(context.session, PULL, task_input, auto_resume=auto_resume)


@operation(f"GET {_ONE}/acquisitions", request=PageQuerySchema, reply=AcquisitionPageSchema)
def list_acquisitions(context: Context, connection_id: UUID, **paging: Any) -> Page[Acquisition]:
    """List what was pulled over a connection, newest first."""
    its_own = Acquisition.connection_id == Connection.get(context.session, connection_id).id
    return page(context.session, Acquisition, its_own, newest_first=True, **paging)


@operation("GET /api/acquisitions/{acquisition_id}", reply=AcquisitionSchema)
def get_acquisition(context: Context, acquisition_id: UUID) -> Acquisition:
    """Show a pull."""
    return Acquisition.get(context.session, acquisition_id)
