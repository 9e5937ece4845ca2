"""Verifies an earlier improvement again, on a holdout of traces that have arrived since."""

from dataclasses import replace
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import InvalidInput, RatchetError
from app.core.typed_json import from_json
from app.domain.changes import AttemptLog, AttemptStatus, TaskAttempts
from app.domain.datasets import Dataset, with_fresh_holdout
from app.domain.drafting import PreparedGo
from app.domain.evaluation import Evaluator, require_enough_cases
from app.domain.improvements import Improvement
from app.domain.search import SearchResult
from app.domain.tasks import GoInput, Task

_DOES_NOT_APPLY = (
    "The improvement's patch does not apply to the project's newest commit, so it was not run. "
    "If it is deployed, a monitor shows what it does in production."
)


def reverifying_input(session: Session, improvement_id: UUID) -> GoInput:
    """Store the fresh holdout, and return the input of a Go that tests only this improvement."""
    attempt = Improvement.get(session, improvement_id).attempt
    if attempt.evaluator_id is None:
        raise InvalidInput("A repair has a regression check, and no holdout.")
    evaluator = Evaluator.get(session, attempt.evaluator_id)
    drawn = (evaluator.draft and evaluator.draft.labels_of) or evaluator.dataset_id
    require_enough_cases(session, fresh := with_fresh_holdout(session, Dataset.get(session, drawn)))
    first = from_json(Task.get(session, attempt.task_id).input, GoInput)
    return replace(first, dataset_id=fresh.id, improvement_id=improvement_id)


def earlier_finalist(go: PreparedGo, improvement_id: UUID) -> SearchResult:
    """Return an earlier improvement's change as the only finalist, in place of a search."""
    with transaction() as session:
        earlier = Improvement.get(session, improvement_id).attempt
    try:
        revision = go.source.commit_patch(earlier.patch or b"")
    except RatchetError:
        return SearchResult([], _DOES_NOT_APPLY, [], has_searched=False)
    if failure := go.evaluation.failed_check(revision):
        return SearchResult([], f"The project's check {failure}", [], has_searched=False)
    log = AttemptLog(go.source.base.revision, TaskAttempts(go.task, go.evaluator.id))
    attempt = log.add(earlier.proposer, earlier.summary)
    attempt.revision, attempt.patch, attempt.earlier_attempt_id = (
        revision,
        earlier.patch,
        earlier.id,
    )
    log.settle(attempt, AttemptStatus.FINALIST, "It is tested again, on a fresh holdout.")
    return SearchResult([str(attempt.id)], None, [])
