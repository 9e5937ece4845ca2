"""Writes lessons. A write that fails waits for the tick, and costs its caller nothing."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from uuid import UUID

from sqlalchemy import exists, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, aliased

from app.core import clock
from app.core.database import Json, transaction
from app.core.locks import hold
from app.core.retries import Backoff
from app.core.text import shorten, storable
from app.domain.memory.models import Lesson, LessonKind, LessonVersion, PendingLesson
from app.domain.secrets import masker_for

log = logging.getLogger(__name__)

_LONGEST = {"title": 200, "text": 4000, "uncertainty": 1000}
_BACKOFF = Backoff.exponential(first=2, longest=3600)
_RETRIES_A_TICK = 20


@dataclass(frozen=True)
class LessonEvidence:
    """A record that supports a lesson, such as a task, an improvement or an observation."""

    kind: str
    id: UUID | str


@dataclass(frozen=True)
class _Draft:
    agent_id: str | None
    # The fields of a version, but for its number.
    wording: Json
    keep_first: bool


def improvement_key(improvement_id: UUID | str) -> str:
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
    """Adds a version under the key, unless it would say the same as the newest.

    With `keep_first`, it begins with the text and evidence of the first version. Read keys and
    brains see lessons, so the caller must leave holdout cases out.
    """
    masker = masker_for(session, project_id)
    texts = {"title": title, "text": text, "uncertainty": uncertainty}
    wording = {
        **{name: masker.excerpt(storable(texts[name]), most) for name, most in _LONGEST.items()},
        "kind": kind,
        "evidence": [{"kind": each.kind, "id": str(each.id)} for each in evidence],
    }
    draft = _Draft(str(agent_id) if agent_id else None, wording, keep_first)
    # The caller's own rows go first, so that a fault in them is not taken for one of memory.
    session.flush()
    try:
        with session.begin_nested():
            pending = PendingLesson(
                project_id=project_id, key=key, draft=asdict(draft), due_at=clock.now()
            )
            session.add(pending)
            session.flush()
            _try(session, pending)
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        log.error("The lesson %s could not even be queued: %s", key, type(error.orig).__name__)


def retry_due() -> None:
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
            _try(session, pending)


def _try(session: Session, pending: PendingLesson) -> None:
    """Versions keep their order, so a write waits for the earlier ones under its key."""
    other = aliased(PendingLesson)
    is_behind = exists().where(
        other.project_id == pending.project_id,
        other.key == pending.key,
        other.position < pending.position,
    )
    if not session.scalar(select(is_behind)):
        try:
            with session.begin_nested():
                _add_version(session, pending.project_id, pending.key, _Draft(**pending.draft))
                session.delete(pending)
            return
        except DBAPIError as error:
            if error.connection_invalidated:
                raise
            cause = type(error.orig).__name__
            log.warning("The lesson %s was not written, and will be: %s", pending.key, cause)
            pending.failures += 1
    pending.due_at = clock.now() + timedelta(seconds=_BACKOFF.seconds(pending.failures))


def _add_version(session: Session, project_id: UUID, key: str, draft: _Draft) -> None:
    hold(session, f"lesson {project_id} {key}")
    keyed = select(Lesson).where(Lesson.project_id == project_id, Lesson.key == key)
    lesson = session.scalar(keyed.execution_options(populate_existing=True))
    wording = {**draft.wording, "kind": LessonKind(draft.wording["kind"])}
    if lesson is None:
        agent_id = UUID(draft.agent_id) if draft.agent_id else None
        lesson = Lesson(project_id=project_id, agent_id=agent_id, key=key, version=0)
    elif draft.keep_first:
        wording = _after_first(session, lesson, wording)
    if all(getattr(lesson, name) == value for name, value in wording.items()):
        return
    for name, value in wording.items():
        setattr(lesson, name, value)
    lesson.version += 1
    lesson.updated_at = clock.now()
    session.add(lesson)
    session.flush()
    session.add(LessonVersion(lesson_id=lesson.id, version=lesson.version, **wording))


def _after_first(session: Session, lesson: Lesson, wording: Json) -> Json:
    first = session.scalars(
        select(LessonVersion).where(
            LessonVersion.lesson_id == lesson.id, LessonVersion.version == 1
        )
    ).one()
    if first.text == wording["text"]:
        return wording
    half = _LONGEST["text"] // 2 - 1
    added = [each for each in wording["evidence"] if each not in first.evidence]
    return {
        **wording,
        "text": f"{shorten(first.text, half)}\n\n{shorten(wording['text'], half)}",
        "evidence": [*first.evidence, *added],
    }
