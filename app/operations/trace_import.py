"""Traces from files."""

import io
from uuid import UUID

from sqlalchemy import text

from app.core.database import transaction
from app.core.nesting import LARGEST_REQUEST
from app.core.text import storable
from app.domain.access import Scope
from app.domain.projects import Project
from app.domain.traces import store_batch
from app.integrations.file_parsing import InputFile
from app.integrations.trace_formats import ImportHints, ImportReport, read_trace_file
from app.operations.operation import Context, File, operation
from schemas.trace_import import TraceFileSchema, TraceImportSchema


@operation(
    "POST /api/projects/{project_id}/traces/import",
    request=TraceFileSchema,
    reply=TraceImportSchema,
    scope=Scope.AGENT,
)
def import_traces(context: Context, project_id: UUID, file: File, **hints: str) -> ImportReport:
    """Import a file of traces.

    It may be OTLP, an export of Langfuse, LangSmith, Phoenix or Braintrust, or CSV or JSON with
    one row a run. Importing it again adds nothing.
    """
    Project.get(context.session, project_id)
    # The request's own transaction only waits meanwhile, and Postgres would soon end it for that.
    context.session.execute(text("SET LOCAL idle_in_transaction_session_timeout = '1h'"))
    saved, report = InputFile(storable(file.name), lambda: io.BytesIO(file.content)), ImportReport()
    for batch in read_trace_file(saved, ImportHints(**hints), report, LARGEST_REQUEST):
        # A transaction each, so that live traces do not wait for the whole file.
        with transaction() as session:
            store_batch(session, project_id, batch, report)
    return report
