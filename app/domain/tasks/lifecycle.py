"""What a person can do to a task.

A running task's worker is fenced out at once. At its next heartbeat it ends the subprocesses.
"""

from dataclasses import asdict, replace
from typing import Any
from uuid import UUID

from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict, InvalidInput
from app.core.typed_json import from_json, to_json
from app.domain.preferences import stored_brain
from app.domain.tasks.budget import DEFAULT_COST_LIMIT_USD, Limits
from app.domain.tasks.events import record_event
from app.domain.tasks.models import Action, Step, Task, TaskState
from app.domain.tasks.publishing import publish_after_commit
from app.domain.tasks.questions import Question, answer_step
from app.domain.tasks.workflows import PAID, Input, Workflow
from app.integrations.brains import BrainChoice, or_stored


def submit(
    session: Session,
    workflow: Workflow[Input, Any],
    task_input: Input,
    limits: Limits | None = None,
    auto_resume: bool = False,
) -> Task:
    """Store a new task, which is published to the workers when the session commits."""
    stored = to_json(task_input, workflow.input)
    # Taken now, so that a resumed task finds its recorded calls whatever is chosen meanwhile.
    if "brain" in stored:
        asked = stored["brain"] and from_json(stored["brain"], BrainChoice)
        stored["brain"] = to_json(or_stored(asked, stored_brain(session)), BrainChoice | None)
    limits = limits or Limits()
    if is_default := workflow in PAID and limits.max_cost_usd is None:
        limits = replace(limits, max_cost_usd=DEFAULT_COST_LIMIT_USD)
    task = Task(
        kind=workflow.kind,
        workflow_version=workflow.version,
        queue=workflow.queue,
        input=stored,
        auto_resume=auto_resume,
        cost_limit_is_default=is_default,
        **asdict(limits),
    )
    session.add(task)
    return move(session, task, TaskState.QUEUED, "It was submitted.")


def pause(session: Session, task_id: UUID, actor: str) -> Task:
    task = _open_to(session, task_id, Action.PAUSE)
    return move(session, task, TaskState.PAUSED, f"{actor} paused it.")


def resume(session: Session, task_id: UUID, actor: str) -> Task:
    task = _open_to(session, task_id, Action.RESUME)
    task.error = None
    return move(session, task, TaskState.QUEUED, f"{actor} resumed it.")


def open_question(session: Session, task_id: UUID) -> Question:
    """Return the question that a task is waiting on, and lock the task."""
    return Question(**_open_to(session, task_id, Action.ANSWER).question or {})


def answer(session: Session, task_id: UUID, actor: str, text: str) -> Task:
    task = _open_to(session, task_id, Action.ANSWER)
    question = Question(**task.question or {})
    if question.choices and text not in question.choices:
        raise InvalidInput(f"Answer with one of: {', '.join(question.choices)}.")
    session.add(Step(task_id=task.id, name=answer_step(question.key), result={"answer": text}))
    return move(session, task, TaskState.QUEUED, f"{actor} answered: {text}")


def cancel(session: Session, task_id: UUID, actor: str) -> Task:
    task = _open_to(session, task_id, Action.CANCEL)
    return move(session, task, TaskState.CANCELLED, f"{actor} cancelled it.")


def discard(session: Session, task_id: UUID, actor: str) -> Task:
    """Unlike cancel, it is refused for a task that someone has set going again meanwhile."""
    task = _open_to(session, task_id, Action.DISCARD)
    return move(session, task, TaskState.CANCELLED, f"{actor} discarded it.")


def move(session: Session, task: Task, state: TaskState, why: str) -> Task:
    """The caller holds the row's lock."""
    task.state, task.question = state, None
    if state is TaskState.CANCELLED:
        task.finished_at, task.error = clock.now(), None
    if state is TaskState.QUEUED:
        publish_after_commit(session, task)
    session.flush()
    record_event(session, task.id, state, why)
    return task


def _open_to(session: Session, task_id: UUID, action: Action) -> Task:
    task = Task.get(session, task_id, lock=True)
    if action not in task.actions:
        possible = f" You can: {', '.join(task.actions)}." if task.actions else ""
        raise Conflict(f"Cannot {action} this task: its state is {task.state}.{possible}")
    return task
