"""What searches tried and proved, and how a person takes a verified change."""

from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from sqlalchemy import Uuid, any_, literal
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Session

from app.core.text import shorten
from app.domain.access import Scope
from app.domain.agents import Agent
from app.domain.changes import Attempt
from app.domain.datasets import Case
from app.domain.execution import (
    NOT_RUN,
    FirstDifference,
    Rollout,
    combine_repeats,
    first_difference,
    rollouts_by_id,
)
from app.domain.improvements import (
    BranchState,
    Improvement,
    branch_state,
    commits_of,
    deliver_branch,
    record_selection,
)
from app.domain.tasks import Task
from app.operations.activity import shown_attempt
from app.operations.extended import Extended
from app.operations.operation import Context, File, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.delivery import BranchSchema, PatchQuerySchema
from schemas.improvements import (
    AttemptPageSchema,
    AttemptSchema,
    ComparedCasePageSchema,
    ComparedCaseQuerySchema,
    ImprovementPageSchema,
    ImprovementSchema,
)

_SHOWN_CHARACTERS = 1000


@dataclass(frozen=True)
class HoldoutCaseResult:
    """What the baseline or a finalist did on one holdout case."""

    score: float | None
    reliability: float | None
    latency_ms: float | None
    cost_usd: float | None
    output: str | None
    error: str | None
    rollout_id: UUID | None


@dataclass(frozen=True)
class ComparedCase:
    """A holdout case with the results of both sides."""

    case_id: UUID
    input: Any
    expected: Any
    expected_tools: list[Any] | None
    outcome: str
    baseline: HoldoutCaseResult
    candidate: HoldoutCaseResult
    first_difference: FirstDifference | None


@operation("GET /api/tasks/{task_id}/attempts", request=PageQuerySchema, reply=AttemptPageSchema)
def list_attempts(context: Context, task_id: UUID, **paging: Any) -> Page[Extended]:
    """List what a search tried, and why each attempt ended."""
    task = Task.get(context.session, task_id)
    attempts = page(context.session, Attempt, Attempt.task_id == task.id, **paging)
    return attempts.shown_as(lambda attempt: shown_attempt(attempt, task))


@operation("GET /api/attempts/{attempt_id}", reply=AttemptSchema)
def get_attempt(context: Context, attempt_id: UUID) -> Extended:
    """Show one attempt, with its patch and its means on validation."""
    attempt = Attempt.get(context.session, attempt_id)
    return shown_attempt(attempt, Task.get(context.session, attempt.task_id))


@operation(
    "GET /api/agents/{agent_id}/improvements", request=PageQuerySchema, reply=ImprovementPageSchema
)
def list_improvements(context: Context, agent_id: UUID, **paging: Any) -> Page[Extended]:
    """List an agent's finalists, verified or not, and its repairs, newest first."""
    of_agent = Improvement.agent_id == Agent.get(context.session, agent_id).id
    found = page(context.session, Improvement, of_agent, newest_first=True, **paging)
    return found.shown_as(partial(_with_branch, context.session))


@operation("GET /api/improvements/{improvement_id}", reply=ImprovementSchema)
def get_improvement(context: Context, improvement_id: UUID) -> Extended:
    """Show an improvement, with its patch and its holdout result.

    `holdout` counts the cases that it won and lost. `trade_off` puts its quality, latency and cost
    beside those of the baseline and the other finalists.
    """
    return _with_branch(context.session, Improvement.get(context.session, improvement_id))


def _with_branch(session: Session, improvement: Improvement) -> Extended:
    state = branch_state(session, improvement)
    name = None if state is BranchState.DELETED else improvement.branch
    return Extended(improvement, branch=name, branch_state=state)


@operation(
    "GET /api/improvements/{improvement_id}/cases",
    request=ComparedCaseQuerySchema,
    reply=ComparedCasePageSchema,
    scope=Scope.ADMIN,
)
def list_compared_cases(
    context: Context, improvement_id: UUID, outcome: str | None, **paging: Any
) -> Page[ComparedCase]:
    """List the holdout cases that a finalist won, lost or tied, with both sides' results.

    It needs an admin key, also on loopback. Never show these rows to a model that proposes changes.
    """
    context.caller.require_holdout()
    compared = Improvement.get(context.session, improvement_id).compared_cases
    ids = [case_id for case_id, each in compared.items() if outcome in (None, each.outcome)]
    found = page(context.session, Case, Case.id == any_(literal(ids, ARRAY(Uuid))), **paging)

    def shown(case: Case) -> ComparedCase:
        each = compared[case.id]
        old, new = (_combined(context.session, ids) for ids in (each.baseline, each.candidate))
        difference = None
        if each.outcome in ("won", "lost"):
            # Of several runs, the loser's worst is set against the winner's best.
            is_lost = each.outcome == "lost"
            difference = first_difference(
                _best(old) if is_lost else old, new if is_lost else _best(new)
            )
        return ComparedCase(
            case.id,
            case.input,
            case.expected,
            case.expected_tools,
            each.outcome,
            _side(old),
            _side(new),
            difference,
        )

    return found.shown_as(shown)


def _combined(session: Session, rollout_ids: list[UUID]) -> Rollout:
    runs = rollouts_by_id(session, rollout_ids)
    return combine_repeats([runs[each] for each in rollout_ids] or [NOT_RUN])


def _best(rollout: Rollout) -> Rollout:
    return max(rollout.runs, key=lambda run: (run.text is not None, run.score or 0))


def _side(rollout: Rollout) -> HoldoutCaseResult:
    return HoldoutCaseResult(
        score=rollout.score,
        reliability=rollout.reliability,
        latency_ms=rollout.latency_ms,
        cost_usd=rollout.cost_usd,
        output=rollout.text and shorten(rollout.text, _SHOWN_CHARACTERS),
        error=rollout.error and shorten(rollout.error, _SHOWN_CHARACTERS),
        rollout_id=rollout.id,
    )


@operation("GET /api/improvements/{improvement_id}/patch", request=PatchQuerySchema, reply=None)
def get_patch(context: Context, improvement_id: UUID, with_test: bool) -> File:
    """Download an improvement's patch, byte for byte, for `git apply`."""
    improvement = Improvement.get(context.session, improvement_id)
    patch = improvement.attempt.patch or b""
    if with_test:
        patch = b"".join(each.patch for each in commits_of(context.session, improvement, with_test))
    return File(f"{improvement.id}.patch", patch)


@operation("POST /api/improvements/{improvement_id}/select", reply=ImprovementSchema)
def select_improvement(context: Context, improvement_id: UUID) -> Extended:
    """Record that a person chose a verified improvement. It changes no file, and deploys nothing.

    Then download its patch, or ask for a branch. Selecting it again changes nothing.
    """
    improvement = Improvement.get(context.session, improvement_id, lock=True)
    record_selection(improvement, context.caller.name)
    return _with_branch(context.session, improvement)


@operation(
    "POST /api/improvements/{improvement_id}/branch", request=BranchSchema, reply=ImprovementSchema
)
def create_branch(
    context: Context, improvement_id: UUID, name: str | None, with_test: bool
) -> Extended:
    """Add a branch with a selected improvement's tested commit to the project's repository.

    The working tree, index, HEAD and other branches stay as they are, and nothing is pushed. A
    project from a URL or without git takes the patch instead.
    """
    improvement = Improvement.get(context.session, improvement_id, lock=True)
    deliver_branch(context.session, improvement, name, with_test)
    return _with_branch(context.session, improvement)
