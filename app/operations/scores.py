"""Scores that come apart from their trace."""

from uuid import UUID

from app.core.database import Json
from app.domain.access import Scope
from app.domain.projects import Project
from app.domain.traces import IngestCounts, store_scores
from app.integrations.trace_formats import Score
from app.operations.operation import Context, operation
from schemas.traces import OutcomeSchema, ScoresSchema


@operation(
    "POST /api/projects/{project_id}/scores",
    request=ScoresSchema,
    reply=OutcomeSchema,
    scope=Scope.AGENT,
    is_audited=False,
)
def add_scores(context: Context, project_id: UUID, scores: list[Json]) -> IngestCounts:
    """Score traces, also before they arrive.

    A score replaces an earlier one of the same trace, key, span and source.
    """
    project = Project.get(context.session, project_id)
    return store_scores(context.session, project.id, [Score(**score) for score in scores])
