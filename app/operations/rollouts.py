"""What an agent did on each case of a task, step by step."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.conversations import Role
from app.core.database import Json
from app.core.errors import NotFound
from app.core.short_ids import is_short_hash, only_match
from app.domain.changes import Attempt
from app.domain.datasets import Case, Split
from app.domain.execution import (
    ModelStep,
    RolloutRow,
    ToolUse,
    added_messages,
    calls_by_turn,
    rollout_of,
    unpacked,
)
from app.domain.tasks import Task
from app.operations.extended import Extended
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.rollouts import RolloutPageSchema, RolloutQuerySchema, WholeRolloutSchema


@operation("GET /api/tasks/{task_id}/rollouts", request=RolloutQuerySchema, reply=RolloutPageSchema)
def list_rollouts(
    context: Context,
    task_id: UUID,
    split: str | None,
    case_id: UUID | None,
    revision: str | None,
    **paging: Any,
) -> Page[Extended]:
    """List a task's runs of the agent in order, each with its output, score, tool calls and cost.

    Those of holdout cases are listed for an admin key only, also on loopback.
    """
    session = context.session
    if split == Split.HOLDOUT:
        context.caller.require_holdout()
    splits = [each for each in Split if split in (None, each)]
    if not context.caller.sees_holdout:
        splits = [each for each in splits if each is not Split.HOLDOUT]
    conditions = [
        RolloutRow.task_id == Task.get(session, task_id).id,
        select(Case).where(Case.id == RolloutRow.case_id, Case.split.in_(splits)).exists(),
        *([RolloutRow.case_id == case_id] if case_id else []),
        *([_has_revision(session, task_id, revision)] if revision else []),
    ]
    revisions = _revisions(session, task_id)
    found = page(session, RolloutRow, *conditions, **paging)
    return found.shown_as(lambda row: Extended(row, **_facts(session, row, revisions)))


@operation("GET /api/rollouts/{rollout_id}", reply=WholeRolloutSchema)
def get_rollout(context: Context, rollout_id: UUID) -> Extended:
    """Show one run of the agent, with each request to its model and each tool call.

    That of a holdout case needs an admin key, also on loopback.
    """
    session = context.session
    row = session.get(RolloutRow, rollout_id)
    if row is None or row.case_id is None:
        raise NotFound(f"There is no run with the id {rollout_id}.")
    if Case.get(session, row.case_id).split is Split.HOLDOUT:
        context.caller.require_holdout()
    revisions = _revisions(session, row.task_id)
    facts, steps = _facts(session, row, revisions), unpacked(row.steps)
    baselines = [revision for revision, attempt in revisions.items() if attempt is None]
    of_baseline = select(RolloutRow.id).where(
        RolloutRow.task_id == row.task_id,
        RolloutRow.case_id == row.case_id,
        RolloutRow.revision.in_([] if facts["is_baseline"] else baselines),
    )
    # The last try that was scored is the one that counted.
    counted_first = (RolloutRow.score.is_(None), RolloutRow.position.desc())
    baseline_id = session.scalar(of_baseline.order_by(*counted_first).limit(1))
    shown = _steps(steps, facts["tool_calls"])
    return Extended(row, **facts, steps=shown, baseline_rollout_id=baseline_id)


def _has_revision(session: Session, task_id: UUID, given: str) -> ColumnElement[bool]:
    """Return the condition for runs at a revision, which may be given as a short hash."""
    if is_short_hash(given):
        run = select(RolloutRow.revision).distinct().filter_by(task_id=task_id)
        matches = session.scalars(run.where(RolloutRow.revision.istartswith(given)))
        given = only_match(given, [each for each in matches if each], "revision") or given
    return RolloutRow.revision == given


def _revisions(session: Session, task_id: UUID) -> dict[str, int | None]:
    """Return the number of the attempt that made each revision, and None for the baseline."""
    attempts = session.execute(
        select(Attempt.base_revision, Attempt.revision, Attempt.number).filter_by(task_id=task_id)
    ).all()
    made: dict[str, int | None] = {revision: number for _, revision, number in attempts if revision}
    # Before the first attempt, the baseline is what the task ran first.
    first = select(RolloutRow.revision).filter_by(task_id=task_id).order_by(RolloutRow.position)
    baseline = attempts[0].base_revision if attempts else session.scalar(first.limit(1))
    return {**made, baseline or "": None}


def _facts(session: Session, row: RolloutRow, revisions: dict[str, int | None]) -> Json:
    case = Case.get(session, str(row.case_id))
    attempt = revisions.get(row.revision or "")
    calls = replace(rollout_of(row), load_steps=lambda: unpacked(row.steps)).tool_calls
    turns = zip(row.turns, calls_by_turn(row.turns, calls), strict=True)
    return {
        "split": case.split,
        "input": case.input,
        "expected": case.expected,
        "attempt": attempt,
        "is_baseline": row.revision in revisions and attempt is None,
        "tool_calls": calls,
        "expected_tools": case.expected_tools,
        "tags": case.tags,
        "turns": [{**vars(turn), "tool_calls": own} for turn, own in turns],
    }


def _steps(steps: list[ModelStep], uses: list[ToolUse]) -> list[Json]:
    """A result stands with its call, and is not shown again as a message of the next request."""
    results = {use.result for use in uses}
    return [
        {
            "model": step.reply.model or step.request.model,
            "url": step.url,
            "messages": [it for it in added if it.role is not Role.TOOL or it.text not in results],
            "tools": [tool.name for tool in step.request.tools],
            "reply": step.reply.message.text if step.reply.message else "",
            "reasoning": step.reply.message.reasoning if step.reply.message else "",
            "tool_calls": [use for use in uses if use.step == index],
            "is_cut_off": step.reply.is_cut_off,
            "error": step.reply.error and step.reply.error.message,
            "seconds": step.seconds,
            "tokens": step.reply.usage and step.reply.usage.tokens,
            "cost_usd": step.cost_usd,
        }
        for index, (step, added) in enumerate(zip(steps, added_messages(steps), strict=True))
    ]
