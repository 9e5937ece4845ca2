"""What Ratchet has learned about a project's agents."""

from typing import Any
from uuid import UUID

from sqlalchemy import func

from app.core import clock
from app.core.errors import InvalidInput
from app.domain.agents import Agent
from app.domain.memory import Lesson, LessonKind, LessonUse, LessonVersion, improvement_key
from app.domain.projects import Project
from app.domain.secrets import masker_for
from app.domain.tasks import Task
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.memory import (
    LessonPageSchema,
    LessonQuerySchema,
    LessonSchema,
    LessonUsePageSchema,
    LessonVersionPageSchema,
    RetirementSchema,
)


@operation(
    "GET /api/projects/{project_id}/lessons", request=LessonQuerySchema, reply=LessonPageSchema
)
def list_lessons(
    context: Context,
    project_id: UUID,
    q: str | None,
    agent_id: UUID | None,
    improvement_id: UUID | None,
    kind: str | None,
    state: str,
    **paging: Any,
) -> Page[Lesson]:
    """List or search a project's lessons, newest first, each in its newest version.

    Lessons advise, and verify nothing. Retired ones are left out unless `state` asks for them.
    """
    conditions = [Lesson.project_id == Project.get(context.session, project_id).id]
    if agent_id:
        if Agent.get(context.session, agent_id).project_id != project_id:
            raise InvalidInput("That agent belongs to another project.")
        conditions.append(Lesson.agent_id == agent_id)
    if improvement_id:
        conditions.append(Lesson.key == improvement_key(improvement_id))
    if kind:
        conditions.append(Lesson.kind == LessonKind(kind))
    if state != "all":
        conditions.append(Lesson.retired_at.is_(None) == (state == "active"))
    if q := (q or "").strip():
        has_words = Lesson.words.bool_op("@@")(func.plainto_tsquery("english", q))
        has_text = (Lesson.title + " " + Lesson.text).icontains(q, autoescape=True)
        conditions.append(has_words | has_text)
    return page(context.session, Lesson, *conditions, newest_first=True, **paging)


@operation("GET /api/lessons/{lesson_id}", reply=LessonSchema)
def get_lesson(context: Context, lesson_id: UUID) -> Lesson:
    """Show a lesson's newest version, with its evidence and uncertainty."""
    return Lesson.get(context.session, lesson_id)


@operation(
    "GET /api/lessons/{lesson_id}/versions", request=PageQuerySchema, reply=LessonVersionPageSchema
)
def list_lesson_versions(context: Context, lesson_id: UUID, **paging: Any) -> Page[LessonVersion]:
    """List a lesson's versions, newest first. A material change in production adds one."""
    own = LessonVersion.lesson_id == Lesson.get(context.session, lesson_id).id
    return page(context.session, LessonVersion, own, newest_first=True, **paging)


@operation("GET /api/lessons/{lesson_id}/uses", request=PageQuerySchema, reply=LessonUsePageSchema)
def list_lesson_uses(context: Context, lesson_id: UUID, **paging: Any) -> Page[LessonUse]:
    """List the tasks that recalled a lesson, and where the model used or rejected it, and why."""
    own = LessonUse.lesson_id == Lesson.get(context.session, lesson_id).id
    return page(context.session, LessonUse, own, newest_first=True, **paging)


@operation("GET /api/tasks/{task_id}/lessons", request=PageQuerySchema, reply=LessonUsePageSchema)
def list_task_lessons(context: Context, task_id: UUID, **paging: Any) -> Page[LessonUse]:
    """List the lesson versions that a task recalled, and those that its model used or rejected."""
    own = LessonUse.task_id == Task.get(context.session, task_id).id
    return page(context.session, LessonUse, own, **paging)


@operation("POST /api/lessons/{lesson_id}/retire", request=RetirementSchema, reply=LessonSchema)
def retire_lesson(context: Context, lesson_id: UUID, reason: str | None) -> Lesson:
    """Keep a wrong or outdated lesson from later tasks. Its versions and uses stay."""
    lesson = Lesson.get(context.session, lesson_id, lock=True)
    if lesson.retired_at is None:
        mask = masker_for(context.session, lesson.project_id)
        lesson.retired_at, lesson.retired_by = clock.now(), context.caller.name
        lesson.retired_reason = reason and mask(reason)
    return lesson


@operation("POST /api/lessons/{lesson_id}/restore", reply=LessonSchema)
def restore_lesson(context: Context, lesson_id: UUID) -> Lesson:
    """Let tasks recall a retired lesson again."""
    lesson = Lesson.get(context.session, lesson_id, lock=True)
    lesson.retired_at = lesson.retired_by = lesson.retired_reason = None
    return lesson
