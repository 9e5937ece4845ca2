"""Writes lessons. A write that fails is retried by the tick, and never fails its caller."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from sqlalchemy import exists, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, aliased

from app.core import clock
from app.core.database import transaction
from app.core.locks import hold
from app.core.offers import without_marks
from app.core.retries import Backoff
from app.core.text import shorten, storable
from app.domain.memory.models import (
    Lesson,
    LessonDraft,
    LessonEvidence,
    LessonKind,
    LessonVersion,
    LessonWording,
    PendingLesson,
)
from app.domain.secrets import masker_for

log = logging.getLogger(__name__)

_LONGEST_TITLE, _LONGEST_TEXT, _LONGEST_UNCERTAINTY = 200, 4000, 1000
_BACKOFF = Backoff.exponential(first=2, longest=3600)
_RETRIES_A_TICK = 20


def improvement_key(improvement_id: UUID | str) -> str:
    """Return the key of the lesson about an improvement."""
    return f"improvement:{improvement_id}"


def write_lesson(
    session: Session,
    *,
    key: str,
    project_id: UUID,
    agent_id: UUID | None,
    kind: LessonKind,
    title: str,
    text: str,
    uncertainty: str,
    evidence: Sequence[LessonEvidence],
    keep_first: bool = False,
) -> None:
    """Add a version under the key, unless it would say the same as the newest.

    With `keep_first`, it begins with the text and evidence of the first version, or of the latest
    that gave the holdout's verdict. Read keys and brains see lessons, so the caller must leave
    holdout cases out.
    """
    masker = masker_for(session, project_id)
    wording = LessonWording(
        kind,
        masker.excerpt(storable(title), _LONGEST_TITLE),
        masker.excerpt(storable(without_marks(text)), _LONGEST_TEXT),
        masker.excerpt(storable(uncertainty), _LONGEST_UNCERTAINTY),
        # Ids as text, which is how stored ones are read back and compared.
        [LessonEvidence(each.kind, str(each.id)) for each in evidence],
    )
    draft = LessonDraft(agent_id, wording, keep_first)
    # The caller's own rows go first, so that a fault in them is not taken for one of memory.
    session.flush()
    try:
        with session.begin_nested():
            pending = PendingLesson(project_id=project_id, key=key, draft=draft, due_at=clock.now())
            session.add(pending)
            session.flush()
            _write_or_postpone(session, pending)
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        log.error("The lesson %s could not even be queued: %s", key, type(error.orig).__name__)


def retry_pending_lessons() -> None:
    """Try again to write the pending lessons that are due."""
    due = (
        select(PendingLesson)
        .where(PendingLesson.due_at <= clock.now())
        .order_by(PendingLesson.position)
        .limit(1)
        .with_for_update(skip_locked=True)
    )
    for _ in range(_RETRIES_A_TICK):
        with transaction() as session:
            if (pending := session.scalar(due)) is None:
                return
            _write_or_postpone(session, pending)


def _write_or_postpone(session: Session, pending: PendingLesson) -> None:
    """Write a pending lesson, unless an earlier one under its key is still pending."""
    other = aliased(PendingLesson)
    is_behind = exists().where(
        other.project_id == pending.project_id,
        other.key == pending.key,
        other.position < pending.position,
    )
    if not session.scalar(select(is_behind)):
        try:
            with session.begin_nested():
                _add_version(session, pending.project_id, pending.key, pending.draft)
                session.delete(pending)
            return
        except DBAPIError as error:
            if error.connection_invalidated:
                raise
            cause = type(error.orig).__name__
            log.warning("The lesson %s was not written, and will be: %s", pending.key, cause)
            pending.failures += 1
    pending.due_at = clock.now() + timedelta(seconds=_BACKOFF.seconds(pending.failures))


def _add_version(session: Session, project_id: UUID, key: str, draft: LessonDraft) -> None:
    hold(session, f"lesson {project_id} {key}")
    keyed = select(Lesson).where(Lesson.project_id == project_id, Lesson.key == key)
    lesson = session.scalar(keyed.execution_options(populate_existing=True))
    wording = draft.wording
    if lesson is None:
        lesson = Lesson(project_id=project_id, agent_id=draft.agent_id, key=key, version=0)
    elif draft.keep_first:
        wording = _after_first(session, lesson, wording)
    if all(getattr(lesson, name) == value for name, value in vars(wording).items()):
        return
    for name, value in vars(wording).items():
        setattr(lesson, name, value)
    lesson.version += 1
    lesson.updated_at = clock.now()
    session.add(lesson)
    session.flush()
    session.add(LessonVersion(lesson_id=lesson.id, version=lesson.version, **vars(wording)))


def _after_first(session: Session, lesson: Lesson, wording: LessonWording) -> LessonWording:
    is_verdict = LessonVersion.kind.in_([LessonKind.VERIFIED, LessonKind.NOT_VERIFIED])
    first = session.scalars(
        select(LessonVersion)
        .where(LessonVersion.lesson_id == lesson.id, (LessonVersion.version == 1) | is_verdict)
        .order_by(LessonVersion.version.desc())
        .limit(1)
    ).one()
    if first.text == wording.text:
        return wording
    half = _LONGEST_TEXT // 2 - 1
    added = [each for each in wording.evidence if each not in first.evidence]
    text = f"{shorten(first.text, half)}\n\n{shorten(wording.text, half)}"
    return replace(wording, text=text, evidence=[*first.evidence, *added])
